"""The layers that move data, against NumPy."""

import itertools

import numpy as np
import pytest
from support.one_layer import DTYPES, assert_same, inferred, ints, quantized, run, sample

import pynn
from pynn import layers


@pytest.mark.parametrize("dtype", [*DTYPES, "bool"])
def test_strided_copies_handle_every_type(dtype):
    x = (sample((3, 4, 2)) % 5).astype(dtype)
    assert_same(run(layers.Transpose(), x), x.T)


def test_transpose_and_permute_are_inverses_for_every_order():
    x = sample((2, 3, 1, 4))
    for order in itertools.permutations(range(4)):
        assert_same(run(layers.Transpose(order), x), x.transpose(order))
        assert_same(run(layers.Permute(), x, ints(order)), x.transpose(np.argsort(order)))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_split_and_concat_cut_and_join_unequal_parts(axis):
    x = sample((6, 6, 6), "int16")
    parts = np.split(x, [1, 1, 4], axis)
    assert_same(run(layers.Split(4, axis, (1, 0, -1, 2)), x), parts)
    assert_same(run(layers.Split(4), x, ints(axis), ints([1, 0, 3, 2])), parts)
    assert_same(run(layers.Split(3, axis), x), np.split(x, 3, axis))
    assert_same(run(layers.Concat(axis), *parts), x)


def test_split_takes_more_sizes_than_a_tensor_has_axes():
    x = sample((40,))
    assert_same(run(layers.Split(20), x, None, ints([2] * 20)), np.split(x, 20))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_unstack_and_stack_remove_and_add_an_axis(axis):
    x = sample((2, 3, 4))
    parts = list(np.moveaxis(x, axis, 0))
    assert_same(run(layers.Unstack(len(parts), axis), x), parts)
    assert_same(run(layers.Stack(axis), *parts), x)


def test_concat_joins_scalars_into_a_vector():
    assert_same(run(layers.Concat(), ints(4), ints(5)), ints([4, 5]))


def test_splitter_and_concat_place_views_at_their_origins():
    x = sample((3, 4))
    parts = [x[1:, 1:], x[:, :1], x[:1, 1:]]
    origins = (1, 1, 0, 0, 0, 1)
    assert_same(run(layers.Splitter(3, origins, (2, 3, 3, 1, 1, 3)), x), parts)
    assert_same(run(layers.Concat(origins=origins), *parts), x)


def test_concat_rescales_the_inputs_that_are_quantized_differently():
    same = quantized([0, 255], "uint8", 0.5, 100)
    other = quantized([0, 9, 11, 13, 255], "uint8", 1.25, 10)
    assert run(layers.Concat(), same, other).tolist() == [0, 255, 75, 97, 103, 108, 255]


@pytest.mark.parametrize("scales", [(1e30, 1e-30), (1e-30, 1e30)])
def test_scales_whose_ratio_is_beyond_float32_leave_the_bytes_alone(scales):
    x = quantized([[1, 2]], "int8", scales[0], 3)
    y = run(layers.Transpose(), x, dtype="int8", quantization=pynn.Quantization(scales[1], 3))
    assert y.tolist() == [[1], [2]]


@pytest.mark.parametrize("mode", ["constant", "reflect", "symmetric"])
@pytest.mark.parametrize("padding", [((2, 1), (0, 0), (1, 3)), ((0, 2), (1, 1), (0, 0))])
def test_pad_modes_match_numpy(mode, padding):
    x = sample((3, 2, 4))
    expected = np.pad(x, padding, mode)
    assert_same(run(layers.Pad(padding, mode=mode), x), expected)
    assert_same(run(layers.Pad(mode=mode), x, np.array(padding, np.int64)), expected)


def test_pad_value_is_real_unless_it_is_stored_or_an_input():
    x = quantized([1], "int8", 0.5, 3)
    before = [(1, 0)]
    assert run(layers.Pad(before), x).tolist() == [3, 1]
    assert run(layers.Pad(before, 4), x).tolist() == [11, 1]
    assert run(layers.Pad(before, 4, stored_value=True), x).tolist() == [4, 1]
    assert run(layers.Pad(before), x, None, quantized(-9, "int8", 0.5, 3)).tolist() == [-9, 1]


def test_pad_fills_around_an_empty_input():
    assert_same(run(layers.Pad([(1, 1), (0, 1)], 7), sample((0, 2))), np.full((2, 3), 7, "f4"))


def test_slice_copies_a_box():
    x = sample((3, 4, 5))
    assert_same(run(layers.Slice((1, 0, 2), (2, -1, 1)), x), x[1:, :, 2:3])
    assert_same(run(layers.Slice(), x, ints([0, 4, 1]), ints([1, -1, 3])), x[:1, 4:, 1:4])


@pytest.mark.parametrize("begin", [-1, 3, 2**31 - 1])
def test_slice_refuses_a_begin_that_arrives_out_of_range(begin):
    with pytest.raises(pynn.InputError, match="do not fit axis 0"):
        run(layers.Slice(size=(2,)), sample((4,)), ints([begin]))


def _strided_slice(key):
    """A NumPy index as begin, end and stride, and the masks."""

    def mask(test):
        return sum(1 << i for i, entry in enumerate(key) if test(entry))

    ranges = [e if isinstance(e, slice) else slice(e if isinstance(e, int) else 0, 0) for e in key]
    lists = [[r.start or 0 for r in ranges], [r.stop or 0 for r in ranges]]
    return [*lists, [r.step or 1 for r in ranges]], {
        "begin_mask": mask(lambda e: isinstance(e, slice) and e.start is None),
        "end_mask": mask(lambda e: isinstance(e, slice) and e.stop is None),
        "shrink_axis_mask": mask(lambda e: isinstance(e, int)),
        "ellipsis_mask": mask(lambda e: e is Ellipsis),
        "new_axis_mask": mask(lambda e: e is None),
    }


def _random_key(rng):
    def entry():
        if rng.random() < 0.25:
            return int(rng.integers(-3, 3))
        start, stop = (None if rng.random() < 0.4 else int(rng.integers(-6, 7)) for _ in range(2))
        return slice(start, stop, int(rng.choice([1, 1, 2, 3, -1, -2, 2**31 - 1, -(2**31)])))

    key = [entry() for _ in range(rng.integers(4))]
    for extra in (Ellipsis, None, None):
        if rng.random() < 0.4:
            key.insert(rng.integers(len(key) + 1), extra)
    return tuple(key)


def test_strided_slice_is_numpys_basic_indexing():
    rng = np.random.default_rng(0)
    x = sample((4, 3, 5))
    for _ in range(200):
        key = _random_key(rng)
        lists, masks = _strided_slice(key)
        assert_same(run(layers.StridedSlice(*lists, **masks), x), x[key])
        assert_same(run(layers.StridedSlice(**masks), x, *map(ints, lists)), x[key])


def test_strided_slice_offset_counts_the_end_from_the_begin():
    x = sample((10,))
    assert_same(run(layers.StridedSlice((-4,), (3,), offset=True), x), x[6:9])
    assert_same(run(layers.StridedSlice((2,), (-3,), (-1,), offset=True), x), x[2::-1])


def test_strided_slice_refuses_an_index_that_arrives_out_of_range():
    with pytest.raises(pynn.InputError, match="index 4 is out of range"):
        run(layers.StridedSlice(end=(0,), shrink_axis_mask=1), sample((4,)), ints([4]))


@pytest.mark.parametrize(("begin", "row", "column"), [((1, 1), 1, 1), ((-5, 99), 0, 2)])
def test_update_slice_moves_the_update_until_it_fits(begin, row, column):
    x = sample((4, 5))
    update = -sample((2, 3))
    expected = x.copy()
    expected[row : row + 2, column : column + 3] = update
    assert_same(run(layers.UpdateSlice(), x, update, ints(begin)), expected)


@pytest.mark.parametrize("multiples", [(2, 1, 3), (1, 4, 1), (1, 0, 2)])
def test_tile_repeats_each_axis(multiples):
    x = sample((2, 1, 3))
    assert_same(run(layers.Tile(multiples), x), np.tile(x, multiples))
    assert_same(run(layers.Tile(), x, ints(multiples)), np.tile(x, multiples))


def test_tile_works_at_the_highest_rank():
    x = sample((2,) * 8, "int8")
    assert_same(run(layers.Tile((2,) * 8), x), np.tile(x, (2,) * 8))


@pytest.mark.parametrize("shape", [(), (3, 1), (2, 1, 4)])
def test_broadcast_to_repeats_new_axes_and_those_of_size_1(shape):
    x = sample(shape)
    assert_same(run(layers.BroadcastTo(), x, ints([2, 3, 4])), np.broadcast_to(x, (2, 3, 4)))


@pytest.mark.parametrize("axes", [(), (1,), (0, -1), (0, 1, 2)])
def test_reverse_flips_the_listed_axes(axes):
    x = sample((2, 3, 4))
    assert_same(run(layers.ReverseV2(), x, ints(axes)), np.flip(x, axes))


@pytest.mark.parametrize("axes", [(1, 0), (0, 2), (2, 1)])
def test_reverse_sequence_flips_each_sequences_start(axes):
    x = sample((4, 4, 4))
    lengths = [3, 0, 4, 1]
    expected = x.copy()
    view = np.moveaxis(expected, axes, (0, 1))
    for batch, length in enumerate(lengths):
        view[:length, batch] = view[:length, batch][::-1].copy()
    assert_same(run(layers.ReverseSequence(*axes), x, ints(lengths)), expected)
    with pytest.raises(pynn.InputError, match="length 1 is 5"):
        run(layers.ReverseSequence(*axes), x, ints([0, 5, 0, 0]))


def test_channel_shuffle_interleaves_the_groups():
    x = sample((2, 6, 3))
    assert_same(run(layers.ChannelShuffle(2, 1), x), x[:, [0, 3, 1, 4, 2, 5]])


def _in_layout(x, layout):
    return np.ascontiguousarray(np.moveaxis(x, -1, 1)) if layout == "NCHW" else x


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_space_and_depth_exchange_blocks(layout):
    x = sample((2, 4, 6, 3))
    folded = x.reshape(2, 2, 2, 3, 2, 3).transpose(0, 1, 3, 2, 4, 5).reshape(2, 2, 3, 12)
    x, folded = _in_layout(x, layout), _in_layout(folded, layout)
    assert_same(run(layers.SpaceToDepth(2, layout), x), folded)
    assert_same(run(layers.DepthToSpace(2, layout), folded), x)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize(
    ("shape", "block", "margins"),
    [
        ((2, 5, 4, 3), (2, 3), ((1, 0), (4, 1))),
        ((2, 5, 3), (3,), ((0, 1),)),
        ((1, 1, 1, 2), (4, 1), ((2, 1), (0, 0))),
    ],
)
def test_space_and_batch_exchange_positions(layout, shape, block, margins):
    x = sample(shape)
    padded = np.pad(x, [(0, 0), *margins, (0, 0)])
    batches = [padded[:, *map(slice, at, [None] * 2, block)] for at in np.ndindex(*block)]
    x, folded = _in_layout(x, layout), _in_layout(np.concatenate(batches), layout)
    assert_same(run(layers.SpaceToBatchNd(block, margins, layout), x), folded)
    assert_same(run(layers.BatchToSpaceNd(layout=layout), folded, ints(block), ints(margins)), x)


def test_space_to_batch_pads_with_the_zero_point():
    x = quantized([[[5]]], "uint8", 1.0, 128)
    assert run(layers.SpaceToBatchNd((2,), [(1, 0)]), x).ravel().tolist() == [128, 5]


@pytest.mark.parametrize(
    ("layer", "inputs", "outputs"),
    [
        (layers.Transpose(), [(None, 2)], [(2, None)]),
        (layers.Concat(1), [(None, 2, 5), (3, 4, None)], [(3, 6, 5)]),
        (layers.Concat(), [(None, 2), (3, 2)], [(None, 2)]),
        (layers.Stack(1), [(None, 4), (3, None)], [(3, 2, 4)]),
        (layers.Split(2, 0, (3, -1)), [(None, 2)], [(3, 2), (None, 2)]),
        (layers.Split(2, 1), [(5, 4), (), (2,)], [(None, None)] * 2),
        (layers.Unstack(2), [(None, 3)], [(3,), (3,)]),
        (layers.Pad([(1, 1), (2, 0)]), [(None, 2)], [(None, 4)]),
        (layers.Slice(size=(2, -1)), [(None, 4), (2,)], [(2, None)]),
        (layers.StridedSlice(shrink_axis_mask=1), [(4, 3, 2), (2,), (2,)], [(None, 2)]),
        (layers.Tile((2, 3)), [(None, 2)], [(None, 6)]),
        (layers.BroadcastTo((2, 3)), [None], [(2, 3)]),
        (layers.SpaceToDepth(), [(None, None, 4, 3)], [(None, None, 2, 12)]),
        (layers.SpaceToBatchNd(), [(1, 4, 4, 3), (2,)], [(None, None, None, 3)]),
    ],
    ids=repr,
)
def test_rules_keep_what_is_known(layer, inputs, outputs):
    assert inferred(layer, *inputs) == outputs


@pytest.mark.parametrize(
    ("layer", "shapes", "message"),
    [
        (layers.Transpose((0, 0)), [(2, 2)], "axis 0 twice"),
        (layers.Transpose((0,)), [(2, 2)], "expected 2"),
        (layers.Concat(), [(2, 2), (2, 3)], "input 1"),
        (layers.Concat(origins=(0, 1)), [(2,), (2,)], "overlap or leave gaps"),
        (layers.Concat(origins=(0, -2)), [(2,), (2,)], "negative"),
        (layers.Stack(), [(2,), (3,)], "input 1"),
        (layers.Splitter(2, (0, 3), (2, 2)), [(4,)], "do not fit"),
        (layers.Split(3), [(4,)], "does not divide"),
        (layers.Split(2, 0, (1, 2)), [(4,)], "add up to 3"),
        (layers.Unstack(3), [(4,)], "expected"),
        (layers.Pad([(-1, 0)]), [(4,)], "negative"),
        (layers.Pad([(4, 0)], mode="reflect"), [(4,)], "too short"),
        (layers.Pad([(0, 5)], mode="symmetric"), [(4,)], "too short"),
        (layers.Slice((3,), (2,)), [(4,)], "do not fit"),
        (layers.StridedSlice((0,), (1,), (0,)), [(4,)], "stride 0 is 0"),
        (layers.StridedSlice((0, 0), (1, 1)), [(4,)], "rank 1"),
        (layers.StridedSlice((0, 0), (1, 1), ellipsis_mask=3), [(4,)], "2 ellipses"),
        (layers.UpdateSlice((0,)), [(2,), (3,)], "do not fit"),
        (layers.Tile((-1,)), [(4,)], "multiply"),
        (layers.BroadcastTo((1,)), [(4,)], "does not broadcast"),
        (layers.BroadcastTo((4,)), [(1, 4)], "does not broadcast"),
        (layers.ReverseV2((0, -1)), [(4,)], "twice"),
        (layers.ChannelShuffle(0), [(4,)], "divide"),
        (layers.SpaceToDepth(3), [(1, 4, 4, 1)], "does not divide"),
        (layers.DepthToSpace(2), [(1, 4, 4, 2)], "does not divide"),
        (layers.SpaceToBatchNd((2, 2)), [(1, 4)], "too low"),
        (layers.BatchToSpaceNd((2,), [(2, 1)]), [(2, 1, 1)], "would be -1"),
    ],
    ids=repr,
)
def test_inconsistent_layers_are_refused(layer, shapes, message):
    with pytest.raises(pynn.ValidationError, match=message):
        run(layer, *map(sample, shapes))


def test_inputs_of_different_types_are_refused():
    with pytest.raises(pynn.ValidationError, match="is int32, expected float32"):
        run(layers.Concat(), sample((2,)), ints([1]))
