"""Attention, rotary embedding and the normalizations of transformers equal the reference."""

import numpy as np
import pytest
from support.elementwise import Case, jobs
from support.transformer import in_layout

import pynn
from pynn import layers


def attend(layer, sizes, *others, case=None):
    """Checks one layer. The sizes are the heads, shared heads, queries, keys and both depths."""
    heads, shared, queries, keys, depth, value_depth = sizes
    case = case or Case()
    shapes = [(2, heads, queries, depth), (2, shared, keys, depth), (2, shared, keys, value_depth)]
    layouts = layer.query_layout, layer.key_layout, layer.value_layout
    operands = [
        case.input(in_layout(np.empty(shape), layout).shape)
        for shape, layout in zip(shapes, layouts, strict=True)
    ]
    return jobs(case.check(case.network.add(layer, *operands, *others), tolerance=5e-5))


@pytest.mark.parametrize(
    "sizes",
    [
        (1, 1, 1, 1, 1, 1),
        (3, 1, 1, 300, 64, 64),
        (1, 1, 1, 2200, 3, 2),
        (2, 2, 2, 129, 19, 83),
        (2, 2, 7, 40, 5, 1),
        (1, 1, 17, 1, 1, 7),
        (2, 1, 33, 97, 16, 21),
        (1, 1, 47, 200, 35, 11),
    ],
    ids=str,
)
@pytest.mark.parametrize("layout", ["BHSD", "BSHD", "SBHD", "BHDS"])
def test_attention_of_any_size_and_layout(sizes, layout):
    rows = layout.replace("BHDS", "BHSD")
    attend(layers.Attention(0, False, 0, -1, -1, rows, layout, layout, rows), sizes)


def masks(queries, keys):
    rng = np.random.default_rng(0)
    lowest = np.finfo(np.float32).min
    padded = np.tri(queries, keys, keys - queries, bool) & (np.arange(keys) >= [[[[0]]], [[[140]]]])
    return {
        "bias": rng.normal(size=(2, queries, keys)).astype(np.float32),
        "holes": rng.random((2, 1, 1, keys)) < 0.5,
        "causal and padded": padded,
        "minus infinity": np.where(padded, 0, -np.inf).astype(np.float32),
        "lowest float": np.where(padded, 0, lowest).astype(np.float32),
        "lowest holes": np.where(rng.random((queries, keys)) < 0.02, 0, lowest).astype(np.float32),
        "of queries": np.arange(queries)[:, None] % 2 == 1,
        "nothing": np.array(False),
    }


@pytest.mark.parametrize("queries", [1, 40])
@pytest.mark.parametrize("mask", masks(1, 1))
@pytest.mark.parametrize("fields", [{}, {"causal": True, "left_window": 20, "all_hidden": "nan"}])
def test_attention_with_masks(queries, mask, fields):
    given = masks(queries, 150)[mask]
    attend(layers.Attention(**fields), (2, 1, queries, 150, 4, 4), given, np.int32([90, 110]))


@pytest.mark.parametrize(("queries", "job"), [(1, "attention_few_rows"), (40, "attention")])
def test_attention_with_a_cap_windows_lengths_and_sinks(queries, job):
    layer = layers.Attention(0.3, softcap=2, left_window=140, right_window=3)
    others = np.ones((1, 250), bool), np.int64([-3, 200]), np.int32([7, 300]), np.float32([1, -2])
    assert attend(layer, (2, 1, queries, 300, 8, 8), *others) == [job]


@pytest.mark.parametrize("queries", [1, 20])
def test_nan_in_a_query_or_a_key_reaches_its_rows(queries):
    case = Case()
    operands = [case.input((3, 1, count, 8)) for count in (queries, 140, 140)]
    case.values[0][0, 0, 0, 3] = case.values[1][1, 0, 135, 0] = np.nan
    case.check(case.network.add(layers.Attention(), *operands), tolerance=5e-5)


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    ("size", "angles"), [(0, (5, 21)), (0, (2, 1, 5, 42)), (32, (3, 1, 16)), (2, ()), (2, (2,))]
)
def test_rotary_embedding(interleaved, size, angles):
    case = Case()
    operands = case.input((2, 3, 5, 42)), case.input(angles), case.input(angles)
    case.check(case.add(layers.RotaryEmbedding(interleaved, size), *operands), tolerance=1e-5)


@pytest.mark.parametrize(("circular", "positions"), [(False, [5, 1]), (True, [6, 15])])
def test_cache_update(circular, positions):
    case = Case()
    operands = case.input((2, 3, 5, 4)), case.input((2, 3, 2, 4)), np.int64(positions), np.int32(7)
    case.check(case.add(layers.CacheUpdate(2, circular), *operands), tolerance=0)


def test_cache_update_starts_from_an_empty_cache():
    case = Case()
    operands = case.input((2, 3, 0, 4)), case.input((2, 3, 2, 4)), np.int64([0, 3]), np.int32(7)
    assert jobs(case.check(case.add(layers.CacheUpdate(2), *operands), tolerance=0)) == [
        "cache_update"
    ]


@pytest.mark.parametrize("begin", [(0, 0, 0), (1, 40, 3), (-2, 900, 900)])
def test_update_slice_leaves_its_input_to_other_readers(begin):
    case = Case()
    cache, update = case.input((2, 300, 70)), case.input((1, 3, 64))
    first = case.add(layers.UpdateSlice(), cache, update, np.int32(begin))
    second = case.add(layers.UpdateSlice((1, 41, 0)), first, update)
    third = case.add(layers.UpdateSlice((0, 7, 1)), second, update)
    assert jobs(case.check(first, third, tolerance=0)) == ["update_slice"] * 3


@pytest.mark.parametrize("axis", [1, 2])
def test_a_carried_cache_is_updated_where_it_lies(axis):
    net = pynn.Network()
    past, begin = net.input("past", (2, 6, 6)), net.input("begin", (3,), "int32")
    shape = tuple(np.where(np.arange(3) == axis, 1, past.shape))
    present = net.add(layers.UpdateSlice(), past, net.input("update", shape), begin)
    net.output("present", present)
    net.output("total", net.add(layers.Reduce("sum", (0,)), present))
    stream = net.compile(carry={"present": "past"}).stream()
    expected = np.zeros(past.shape, np.float32)
    for position in (0, 1, 4, 1):
        update = np.random.default_rng(position).random(shape, np.float32) + expected.max()
        expected.swapaxes(0, axis)[position] = update.swapaxes(0, axis)[0]
        total = stream(np.int32(np.arange(3) == axis) * np.int32(position), update)
        np.testing.assert_array_equal(total, expected.sum(0))


@pytest.mark.parametrize("kind", [layers.LayerNormalization, layers.RmsNormalization])
@pytest.mark.parametrize("width", [1, 7, 64, 100, 9001])
def test_layer_normalization_at_any_width(kind, width):
    case = Case()
    x = case.input((2, 3, width))
    case.values[0][0, 1] += 50
    case.values[0][1, 2, -1] = np.nan
    case.check(
        case.add(kind(), x),
        case.add(kind(), x, case.constant((width,)), case.input((2, 1, width))),
        case.add(kind(), x, case.input((3, 1)), case.constant(())),
        case.add(kind(1), x, case.input((3, width))),
        tolerance=2e-5,
    )


def test_layer_normalization_takes_the_addition_before_it():
    case = Case()
    total = case.add(layers.Addition(), case.input((5, 37)), case.input((5, 37)))
    output = case.add(layers.LayerNormalization(), total, case.constant((37,)))
    assert jobs(case.check(output, tolerance=1e-5)) == ["layer_normalization"]


@pytest.mark.parametrize("groups", [0, 1, 3])
@pytest.mark.parametrize("pixels", [(), (7,), (20, 33)], ids=str)
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_group_normalization(groups, pixels, layout):
    case = Case()
    x = case.input((2, *pixels, 21) if layout == "NHWC" else (2, 21, *pixels))
    case.values[0][1] += 20
    layer = layers.GroupNormalization(groups, layout=layout)
    scaled = case.add(layer, x, case.constant((21,)), case.input((21,)))
    case.check(case.add(layer, x), scaled, tolerance=2e-5)
