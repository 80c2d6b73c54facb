"""The fast operator for layers that move data, against their reference kernels."""

import itertools

import numpy as np
import pytest

import pynn
from pynn import layers

DTYPES = ["int8", "int16", "float32", "int64"]


def check(descriptor, shapes, dtype, *constants, quantizations=None, kernel="strided_copy"):
    rng = np.random.default_rng(0)
    network = pynn.Network()
    inputs = [
        network.input(f"in{i}", shape, dtype, quantizations and quantizations[i])
        for i, shape in enumerate(shapes)
    ]
    network.add(descriptor, *inputs, *constants, name="tested")
    for slot in network.layers["tested"].outputs:
        network.output(f"out{slot.index}", slot)
    arrays = [rng.integers(-(2**31), 2**31, shape).astype(dtype) for shape in shapes]
    named = {f"in{i}": array for i, array in enumerate(arrays)}
    expected = network.compile(backend="reference").run(named)
    for threads in (1, 3):
        model = network.compile(threads=threads)
        np.testing.assert_equal(model.run(named), expected)
    assert [step.kernel for step in model.profile(*arrays).steps] == [kernel]


@pytest.mark.parametrize("dtype", DTYPES)
def test_transposes_at_below_and_above_each_square_and_band(dtype):
    for shape in itertools.product([2, 3, 4, 7, 8, 9, 16, 17, 35], [2, 4, 5, 8, 9, 16, 37]):
        check(layers.Transpose(), [shape], dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_transposes_in_every_order_are_shared_between_threads(dtype):
    for order in list(itertools.permutations(range(4)))[1:]:
        check(layers.Transpose(order), [(19, 37, 53, 2)], dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_second_element_is_taken_around_the_edges_of_each_piece(dtype):
    for width, first in itertools.product([7, 8, 9, 10, 11, 31, 32, 33, 34, 35, 67, 200], [0, 1]):
        check(layers.StridedSlice((0, first), (3, width), (1, 2)), [(3, width)], dtype)


@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 15, 16, 17, 33, 64, 65, 255, 256, 257, 600])
def test_cells_of_every_size_are_copied_and_filled(width):
    check(layers.Pad([(0, 0), (width, 1)], 5), [(3, width)], "uint8")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("descriptor", "shapes"),
    [
        (layers.Pad([(1, 2), (0, 3), (2, 0)], 7), [(40, 50, 45)]),
        (layers.Pad([(1, 2), (3, 3), (2, 1)], mode="reflect"), [(40, 50, 45)]),
        (layers.Pad([(1, 2), (3, 3), (2, 1)], mode="symmetric"), [(4, 3, 2)]),
        (layers.Concat(1), [(900, 3), (900, 100), (900, 1)]),
        (layers.Concat(origins=(0, 2, 0, 0)), [(3, 4), (3, 2)]),
        (layers.Stack(-1), [(5, 7)] * 3),
        (layers.Split(3, 1, (1, -1, 4)), [(6, 20, 3)]),
        (layers.Splitter(2, (0, 1, 1, 0), (2, 2, 3, 1)), [(4, 4)]),
        (layers.Unstack(3, 1), [(4, 3, 5)]),
        (layers.Slice((1, 2, 3), (2, 3, 4)), [(4, 6, 8)]),
        (layers.StridedSlice((0, -1, 1), (9, 0, 8), (2, -2, 3)), [(9, 8, 8)]),
        (layers.StridedSlice((0, 2), (3, 0), shrink_axis_mask=2), [(3, 4)]),
        (layers.Tile((2, 1, 3)), [(3, 4, 5)]),
        (layers.BroadcastTo((9, 10, 11)), [(10, 1)]),
        (layers.ReverseV2((0, 2)), [(9, 4, 10)]),
        (layers.ChannelShuffle(2), [(5, 5, 58)]),
        (layers.SpaceToDepth(2), [(2, 6, 8, 3)]),
        (layers.DepthToSpace(3, "NCHW"), [(2, 18, 9, 10)]),
        (layers.SpaceToBatchNd((2, 3), [(1, 0), (2, 2)]), [(2, 7, 8, 5)]),
        (layers.BatchToSpaceNd((2, 2), [(1, 0), (0, 1)]), [(8, 4, 5, 3)]),
    ],
    ids=repr,
)
def test_each_layer_matches_its_reference_kernel(descriptor, shapes, dtype):
    check(descriptor, shapes, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("descriptor", "shape", "kernel"),
    [
        (layers.Slice((0, 2, 0), (1, 3, 8)), (1, 6, 8), "view"),
        (layers.Slice((2, 1, 3), (1, 1, 4)), (4, 6, 8), "view"),
        (layers.StridedSlice((1, 2), (0, 0), shrink_axis_mask=3), (3, 4), "view"),
        (layers.StridedSlice((5,), (1,), (-1,)), (9,), "strided_copy"),
        (layers.StridedSlice((1,), (8,), (2,)), (9,), "strided_copy"),
        (layers.Unstack(3, 1), (1, 3, 5), "view"),
        (layers.Splitter(2, (1, 0, 2, 0), (1, 4, 2, 4)), (4, 4), "view"),
        (layers.Splitter(2, (2, 0, 0, 0), (2, 4, 2, 4)), (4, 4), "strided_copy"),
        (layers.Transpose((1, 0, 2)), (1, 3, 5), "view"),
    ],
    ids=repr,
)
def test_outputs_that_are_one_run_of_the_input_are_not_copied(descriptor, shape, kernel, dtype):
    check(descriptor, [shape], dtype, kernel=kernel)


@pytest.mark.parametrize(("count", "kernel"), [(5, "strided_copy"), (300, "indexed_copy")])
def test_gather_is_planned_for_a_few_constant_indices(count, kernel):
    check(layers.Gather(1), [(3, 4, 6)], "float32", np.arange(count) * 3 % 4, kernel=kernel)


@pytest.mark.parametrize(
    ("dtype", "kernel"),
    [("uint8", "strided_copy"), ("int8", "strided_copy"), ("int16", "reference")],
)
def test_concat_rescales_bytes_through_a_table(dtype, kernel):
    quantizations = [pynn.Quantization(0.3, 17), pynn.Quantization(0.41, 90)]
    check(layers.Concat(1), [(90, 3), (90, 40)], dtype, quantizations=quantizations, kernel=kernel)
