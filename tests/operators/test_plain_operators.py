"""The operators in plain C that serve every back end give exactly the reference's results."""

import itertools

import numpy as np
import pytest

import pynn
from pynn import layers

RNG = np.random.default_rng(0)


def build(descriptor, *arrays):
    network = pynn.Network()
    inputs = [network.input(f"in{i}", array.shape, array.dtype) for i, array in enumerate(arrays)]
    results = network.add(descriptor, *inputs)
    for i, result in enumerate(results if isinstance(results, tuple) else (results,)):
        network.output(f"out{i}", result)
    return network


def check(descriptor, *arrays):
    network = build(descriptor, *arrays)
    model = network.compile(threads=2)
    np.testing.assert_equal(model(*arrays), network.compile(backend="reference")(*arrays))
    assert "reference" not in [step.kernel for step in model.profile(*arrays, runs=1).steps]


@pytest.mark.parametrize("layout", ["channels_last", "channels_first"])
@pytest.mark.parametrize("indexing", ["tensor", "column_major", "window"])
@pytest.mark.parametrize("seed", range(6))
def test_max_pooling_with_indices_keeps_the_first_largest_or_nan(layout, indexing, seed):
    rng = np.random.default_rng(seed)
    axes = 1 + seed % 3
    size, stride, dilation = (tuple(rng.integers(1, 4, axes).tolist()) for _ in range(3))
    padding = [tuple(pair) for pair in rng.integers(0, 4, (axes, 2)).tolist()]
    shape = (2, *[9] * axes, 700 if seed < 2 else 8)
    x = rng.choice(np.float32([np.nan, -np.inf, *range(-9, 9)]), shape)
    fields = {"padding": padding, "indexing": indexing, "layout": layout}
    check(layers.MaxPoolWithIndices(size, stride, dilation, **fields), x)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_cumulative_sums(dtype):
    x = RNG.standard_normal((3, 50, 7)) * (1 if dtype == "float32" else 2**29)
    for axis, exclusive, reverse in itertools.product((0, 1, -1), (False, True), (False, True)):
        check(layers.CumulativeSum(axis, exclusive, reverse), x.clip(-2e9, 2e9).astype(dtype))


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gathering_elements(dtype, axis):
    x = RNG.integers(-99, 99, (4, 30, 11)).astype(dtype)
    shape = list(x.shape)
    shape[axis] = 300
    indices = RNG.integers(-x.shape[axis], x.shape[axis], shape)
    check(layers.GatherElements(axis), x, indices)
    indices[1, 2, 3] = x.shape[axis]
    with pytest.raises(pynn.InputError, match="index"):
        build(layers.GatherElements(axis), x, indices).compile()(x, indices)


def test_elements_by_indices_that_cover_a_corner():
    x = RNG.standard_normal((4, 30, 11), np.float32)
    for shape in ((2, 50, 3), (1, 1, 1), (4, 300, 1)):
        indices = RNG.integers(-30, 30, shape, np.int32)
        check(layers.GatherElements(1), x, indices)
        check(layers.ScatterElements(axis=1), x, indices, RNG.standard_normal(shape, np.float32))


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64"])
@pytest.mark.parametrize(("batch_dims", "depth"), [(0, 1), (0, 2), (0, 4), (1, 1), (1, 3), (2, 2)])
def test_gathering_by_coordinates(dtype, batch_dims, depth):
    x = RNG.integers(-99, 99, (3, 5, 7, 4)).astype(dtype)
    sizes = np.array(x.shape[batch_dims : batch_dims + depth])
    indices = RNG.integers(-sizes, sizes, (3, 5, 41, depth))
    descriptor = layers.GatherNd(batch_dims=batch_dims, negative_indices=True)
    check(descriptor, x, indices)
    with pytest.raises(pynn.InputError, match="index"):
        build(layers.GatherNd(batch_dims=batch_dims), x, indices).compile()(x, indices)
    indices[2, 4, 40, -1] = sizes[-1]
    with pytest.raises(pynn.InputError, match="index"):
        build(descriptor, x, indices).compile()(x, indices)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [("update", "int8"), *itertools.product(("update", "add"), ("int32", "float32", "int64"))],
)
def test_scattering_keeps_the_order_of_repeated_indices(function, dtype):
    def values(*shape):
        return RNG.integers(-(2**62), 2**62, shape).astype(dtype)

    x = values(5, 7, 4)
    for depth in (1, 2, 3):
        sizes = np.array(x.shape[:depth])
        indices = RNG.integers(-sizes, sizes, (2, 150, depth))
        descriptor = layers.ScatterNd(function, negative_indices=True)
        check(descriptor, x, indices, values(2, 150, *x.shape[depth:]))
    for axis in (0, 1, -1):
        shape = list(x.shape)
        shape[axis] = 30
        indices = RNG.integers(-x.shape[axis], x.shape[axis], shape)
        check(layers.ScatterElements(function, axis), x, indices, values(*shape))
    indices[4, 6, 29] = -5
    arrays = x, indices, values(*shape)
    with pytest.raises(pynn.InputError, match="index"):
        build(layers.ScatterElements(function, -1), *arrays).compile()(*arrays)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "float32"])
@pytest.mark.parametrize(("length", "k"), [(1, 1), (15, 15), (17, 1), (50, 2), (700, 99)])
def test_top_k_keeps_the_order_of_ties_and_puts_nan_first(dtype, length, k):
    x = RNG.integers(-(2**31), 2**31, (60, length)).astype(dtype)
    x[:20] = RNG.choice(x[0, :5], (20, length))
    x[20].sort()
    if dtype == "float32":
        x[30:] = RNG.choice([0.0, -0.0, -1, -np.inf], (30, length))
        x[50:] = RNG.choice([np.nan, -np.nan, np.inf, *range(20)], (10, length))
    check(layers.TopK(k), x)


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "int16", "float16", "float32", "int64", "float64"]
)
@pytest.mark.parametrize("shape", [(1,), (256,), (3, 171), (40, 1, 9, 2)])
def test_listing_what_is_not_zero(dtype, shape):
    rare = [-0.0, np.nan, 1e-7, 2] if "float" in dtype else [1, 0]
    rare += [np.iinfo(dtype).min] if "int" in dtype else []
    for share in (0.02, 0.9):
        x = np.where(RNG.random(shape) < share, RNG.choice(rare, shape), 0).astype(dtype)
        x.flat[-1] = 1
        check(layers.Where(), x)
        np.testing.assert_array_equal(build(layers.Where(), x).compile()(x), np.argwhere(x))


@pytest.mark.parametrize("axes", [(0,), (1,), (2,), (1, 2), (0, 1, 2)])
def test_reductions_with_wide_totals(axes):
    for dtype, function in itertools.product(
        ("int32", "int64"), ("sum", "mean", "max", "min", "prod")
    ):
        x = RNG.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (3, 19, 11), dtype) | 1
        check(layers.Reduce(function, axes), x)
    check(layers.Reduce("prod", axes), RNG.uniform(0.5, 1.6, (3, 19, 11)).astype(np.float32))


def test_layers_of_late_shapes_that_keep_the_order_are_plain_copies():
    network = pynn.Network()
    x = network.input("x", (40,), "float32")
    found = network.add(layers.Where(), x)
    flat = network.add(layers.Reshape((-1,)), found)
    network.output("y", network.add(layers.Concat(0), flat, network.constant(np.int64([7, 8]))))
    model = network.compile()
    for values in (np.float32(RNG.random(40) < 0.5), np.zeros(40, np.float32)):
        np.testing.assert_array_equal(model(values), [*np.flatnonzero(values), 7, 8])
    kernels = [step.kernel for step in model.profile(np.ones(40, np.float32), runs=1).steps]
    assert kernels == ["list_nonzero", "copy", "join"]


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_ranges(dtype):
    for bounds in ((3, 4, 1), (-7.3, 900, 1.1), (2**31 - 128, -(2**31), -(2**24))):
        check(layers.Range(), *(np.array(bound).astype(dtype) for bound in bounds))


@pytest.mark.parametrize("channels", [1, 8, 19])
def test_sampling_a_grid_in_groups_of_channels(channels):
    x = RNG.standard_normal((2, channels, 6, 7), np.float32)
    grid = RNG.uniform(-1.3, 1.3, (2, 5, 9, 2)).astype(np.float32)
    network = build(layers.GridSample(), x, grid)
    expected = network.compile(backend="reference")(x, grid)
    np.testing.assert_allclose(network.compile()(x, grid), expected, atol=1e-5)


@pytest.mark.parametrize("ratio", [0, 1, 3])
@pytest.mark.parametrize("centres", [False, True])
def test_averaging_regions(ratio, centres):
    x = RNG.standard_normal((2, 11, 17, 23), np.float32)
    x[0, 3, 0, 0] = x[1, 9, 8, 8] = np.inf
    regions, samples = RNG.uniform(-9, 50, (60, 4)).astype(np.float32), RNG.integers(0, 2, 60)
    descriptor = layers.RoiAlign((3, 5), "average", 0.5, ratio, centres)
    network = build(descriptor, x, regions, samples)
    model = network.compile(threads=2)
    expected = network.compile(backend="reference")(x, regions, samples)
    np.testing.assert_allclose(model(x, regions, samples), expected, atol=1e-5)
    assert model.profile(x, regions, samples, runs=1).steps[0].kernel == "float32_roi_align"
    samples[-1] = 2
    with pytest.raises(pynn.InputError, match="sample"):
        model(x, regions, samples)


@pytest.mark.parametrize("threshold", [0, 0.3, 0.9])
@pytest.mark.parametrize("centres", [False, True])
def test_suppression_chooses_the_same_boxes_among_empty_and_undefined_ones(threshold, centres):
    boxes = RNG.choice(np.float32([np.nan, np.inf, *range(30)]), (2, 203, 4))
    scores = RNG.random((2, 3, 203), np.float32)
    check(layers.ClassNonMaxSuppression(150, threshold, 0.1, centres), boxes, scores)
