"""Convolution and the matrix layers on every back end, against the reference kernels."""

import numpy as np
import pytest
from support.backends import FAST_BACKENDS
from support.matrix import ARITHMETICS, Case, random_values

import pynn
from pynn import layers

CHANNELS = (1, 2, 3, 4, 7, 8, 16, 17, 24, 40, 65, 96)
CLAMPS = ("none", "relu", "relu6")

every_arithmetic = pytest.mark.parametrize("arithmetic", ARITHMETICS)


def random_padding(case, most):
    explicit = tuple((int(a), int(b)) for a, b in case.rng.integers(0, most + 1, (2, 2)))
    return case.pick("valid", "same", explicit)


def with_specials(case):
    """Scatter NaN and both infinities over the first input."""
    flat = case.values[0].reshape(-1)
    flat[case.rng.choice(flat.size, 3, replace=False)] = np.nan, np.inf, -np.inf


@every_arithmetic
@pytest.mark.parametrize("seed", range(20))
def test_convolution_matches_reference(arithmetic, seed):
    case = Case(seed, arithmetic)
    size, stride, dilation = (
        (case.pick(*choices), case.pick(*choices))
        for choices in ((1, 1, 2, 3, 5), (1, 1, 2, 3), (1, 1, 1, 2, 4))
    )
    image = [(k - 1) * d + case.pick(1, 2, 7, 12) for k, d in zip(size, dilation, strict=True)]
    groups, inputs = case.pick(1, 1, 1, 2, 3), case.pick(*CHANNELS[:8])
    descriptor = layers.Convolution2d(stride, random_padding(case, 4), dilation, case.pick(*CLAMPS))
    x = case.data((case.pick(1, 2), *image, groups * inputs))
    shape = (groups * case.pick(*CHANNELS), *size, inputs)
    y = case.weighted(descriptor, x, shape, constant=seed % 4 != 0, biased=seed % 5 != 0)
    case.check(y, convolution_method="gemm")


@pytest.mark.parametrize("arithmetic", ["float32", "uint8", "int16"])
@pytest.mark.parametrize(
    ("image", "shape"),
    [
        pytest.param((1, 50, 50, 8), (24, 1, 1, 8), id="many_strips"),
        pytest.param((1, 2, 1300, 2), (8, 2, 5, 2), id="rows_wider_than_a_strip"),
        pytest.param((1, 3, 3, 96), (256, 2, 2, 96), id="threads_share_the_weights"),
        pytest.param((1, 2, 2, 192), (216, 2, 2, 64), id="threads_share_the_groups"),
    ],
)
def test_convolution_divides_its_work(arithmetic, image, shape):
    case = Case(1, arithmetic)
    case.check(case.weighted(layers.Convolution2d(padding="same"), case.data(image), shape))


@pytest.mark.parametrize("filters", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("image", "size", "constant"),
    [
        pytest.param((1, 9, 11, 37), 3, True, id="odd_depth"),
        pytest.param((2, 7, 7, 64), 3, False, id="late_weights"),
        pytest.param((1, 3, 5, 40_000), 1, True, id="in_slices"),
    ],
)
def test_few_filters_are_multiplied_along_their_depth(filters, image, size, constant):
    case = Case(filters)
    descriptor = layers.Convolution2d(padding="same", activation="relu6")
    shape = (filters, size, size, image[3])
    y = case.weighted(descriptor, case.data(image), shape, constant=constant)
    with_specials(case)
    case.check(y, "float32_")
    for backend in FAST_BACKENDS:
        model = case.network.compile(backend=backend)
        tile = model.profile(*case.values, runs=1).steps[0].kernel.split("_")[2]
        assert filters > 2 or tile.endswith(("x2", "x3", "x4")), (backend, tile)


@pytest.mark.parametrize("seed", range(16))
def test_winograd_matches_reference(seed):
    case = Case(seed)
    image = case.pick((3, 3), (4, 9), (8, 8), (13, 6), (23, 26), (3, 270))
    inputs = case.pick(*CHANNELS[:9])
    descriptor = layers.Convolution2d(
        padding=random_padding(case, 3), activation=case.pick(*CLAMPS)
    )
    x = case.data((case.pick(1, 2), *image, inputs))
    y = case.weighted(descriptor, x, (case.pick(*CHANNELS), 3, 3, inputs), biased=seed % 5 != 0)
    case.check(y, "_winograd_", convolution_method="winograd")


@pytest.mark.skipif("avx2" not in pynn.backends(), reason="only AVX2 has integer Winograd")
@pytest.mark.parametrize(
    ("dtype", "zero_point", "image", "kernel"),
    [
        ("int8", 0, (2, 15, 18, 33), "4x4"),
        ("uint8", 29, (1, 11, 12, 144), "2x2"),
        ("uint8", 29, (1, 11, 12, 128), "4x4"),
        ("uint8", 0, (1, 11, 12, 64), "2x2"),
        ("uint8", range(118, 139), (1, 11, 12, 64), "4x4"),
        ("uint8", [128, 0, *range(119, 138)], (1, 11, 12, 64), "2x2"),
        ("int8", 0, (1, 11, 12, 227), "4x4"),
        ("int8", 0, (1, 11, 12, 228), "2x2"),
    ],
)
def test_integer_winograd_is_exact_up_to_its_limits(dtype, zero_point, image, kernel):
    case = Case(8, dtype)
    x = case.data(image)
    weights = random_values(case.rng, (21, 3, 3, image[3]), dtype)
    limits = np.iinfo(dtype)
    weights[0], weights[1], case.values[0][0, :6, :6] = limits.min, limits.max, limits.min
    rule = (np.ones(21), list(zero_point), 0) if np.ndim(zero_point) else (1.0, zero_point)
    y = case.network.add(
        layers.Convolution2d(padding="same"),
        x,
        pynn.Tensor(weights, pynn.Quantization(*rule)),
        quantization=pynn.Quantization(2e3 * image[3], limits.min + 128),
    )
    case.check(y, "int8_")
    profile = case.network.compile(backend="avx2").profile(*case.values, runs=1)
    assert profile.steps[0].kernel == f"int8_winograd_{kernel}_avx2"


@pytest.mark.parametrize(("inputs", "kernel"), [(1, "_gemm_"), (32, "_winograd_4x4")])
def test_winograd_is_chosen_only_where_it_saves_work(inputs, kernel):
    case = Case(0)
    x = case.data((1, 18, 18, inputs))
    case.check(case.weighted(layers.Convolution2d(), x, (32, 3, 3, inputs)), kernel)


@pytest.mark.parametrize("method", ["gemm", "winograd"])
@pytest.mark.parametrize("activation", ["none", "relu6"])
def test_nan_and_infinity_reach_only_their_own_windows(method, activation):
    case = Case(2)
    descriptor = layers.Convolution2d(padding="same", activation=activation)
    y = case.weighted(descriptor, case.data((2, 13, 14, 5)), (19, 3, 3, 5))
    with_specials(case)
    case.check(y, f"_{method}_", convolution_method=method)


@pytest.mark.parametrize(
    ("method", "kernel"), [("direct", "reference"), ("winograd", "_winograd_")]
)
def test_padding_is_not_multiplied_by_an_infinite_weight(method, kernel):
    case = Case(3)
    weights = random_values(case.rng, (4, 3, 3, 2), "float32")
    weights[1, 0, 0, 1] = np.inf
    y = case.network.add(layers.Convolution2d(padding="same"), case.data((1, 5, 5, 2)), weights)
    case.check(y, kernel, convolution_method=method)


@pytest.mark.parametrize(("padding", "kernel"), [("same", "reference"), ("valid", "depthwise")])
def test_depthwise_padding_is_not_multiplied_by_an_infinite_weight(padding, kernel):
    case = Case(3)
    weights = random_values(case.rng, (1, 3, 3, 4), "float32")
    weights[0, 0, 1, 1] = np.inf
    descriptor = layers.DepthwiseConvolution2d(padding=padding)
    case.check(case.network.add(descriptor, case.data((1, 5, 5, 4)), weights), kernel)


@pytest.mark.parametrize("arithmetic", ["float32", "int8"])
@pytest.mark.parametrize("multiplier", [2, 3, 4, 9])
def test_a_depth_multiplier_repeats_each_channel(arithmetic, multiplier):
    case = Case(multiplier, arithmetic)
    x = case.data((2, 41, 39, 11))
    y = case.weighted(layers.DepthwiseConvolution2d(), x, (1, 3, 3, 11 * multiplier), axis=3)
    case.check(y, "_depthwise")


@pytest.mark.parametrize("backend", FAST_BACKENDS)
@pytest.mark.parametrize("outputs", [32, 56, 224])
def test_one_model_takes_inputs_whose_channels_make_different_groups(backend, outputs):
    rng, network = np.random.default_rng(0), pynn.Network()
    weights = random_values(rng, (outputs, 1, 1, 4), "float32")
    image = network.input("x", (1, 1, 9, None))
    network.output("y", network.add(layers.Convolution2d(), image, weights))
    model = network.compile(backend=backend)
    for groups in (1, 2, 4):
        x = random_values(rng, (9, groups, 4), "float32")
        expected = np.einsum("pgi,goi->pgo", x, weights.reshape(groups, -1, 4))
        got = model(x.reshape(1, 1, 9, -1))
        np.testing.assert_allclose(got.ravel(), expected.ravel(), 1e-4, 1e-4)


@pytest.mark.parametrize("method", ["gemm", "winograd"])
@pytest.mark.parametrize("activation", ["none", "relu"])
def test_residual_addition_and_activation_run_with_the_convolution(method, activation):
    case = Case(4)
    x = case.data((2, 9, 10, 72))
    descriptor = layers.Convolution2d(padding="same", activation=activation)
    y = case.network.add(layers.Addition(), x, case.weighted(descriptor, x, (72, 3, 3, 72)))
    y = case.network.add(layers.Activation("hard_swish"), y)
    case.check(y, f"_{method}_", convolution_method=method)


@pytest.mark.parametrize(
    ("arithmetic", "descriptor", "shape", "reason"),
    [
        ("int8", layers.Convolution2d(), (4, 3, 3, 4), "float32"),
        ("float32", layers.Convolution2d(), (4, 5, 5, 4), "3 x 3 filter"),
        ("float32", layers.Convolution2d(stride=2), (4, 3, 3, 4), "stride of 1"),
        ("float32", layers.Convolution2d(dilation=2), (4, 3, 3, 4), "dilation of 1"),
        ("float32", layers.Convolution2d(), (4, 3, 3, 2), "single group"),
    ],
)
def test_forced_winograd_says_why_it_does_not_apply(arithmetic, descriptor, shape, reason):
    case = Case(5, arithmetic)
    case.network.output("y", case.weighted(descriptor, case.data((1, 8, 8, 4)), shape))
    with pytest.raises(pynn.UnsupportedError, match=f"Winograd method needs .*{reason}"):
        case.network.compile(convolution_method="winograd")


def test_dilation_far_beyond_the_image_needs_no_huge_buffer():
    case = Case(6)
    descriptor = layers.Convolution2d(padding="same", dilation=10**7)
    case.check(case.weighted(descriptor, case.data((1, 4, 4, 4)), (4, 3, 3, 4)), "reference")


@every_arithmetic
@pytest.mark.parametrize("seed", range(6))
def test_3d_convolution_matches_reference(arithmetic, seed):
    case = Case(seed, arithmetic)
    size, stride, dilation = case.rng.integers(1, [[4], [3], [3]], (3, 3)).tolist()
    volume = [(k - 1) * d + case.pick(1, 2, 7) for k, d in zip(size, dilation, strict=True)]
    descriptor = layers.Convolution3d(tuple(stride), case.pick("same", "valid"), tuple(dilation))
    x = case.data((case.pick(1, 2), *volume, case.pick(*CHANNELS[:7])))
    shape = (*size, x.shape[4], case.pick(*CHANNELS))
    case.check(case.weighted(descriptor, x, shape, axis=4, constant=seed != 0))


@pytest.mark.parametrize("rows", [1, 3, 20])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", 0), ("uint8", 128), ("uint8", 100)])
def test_float_rows_times_8_bit_weights(rows, transposed, dtype, zero_point):
    case = Case(10)
    quantization = pynn.Quantization(case.rng.uniform(0, 1e-3, 90), zero_point, int(not transposed))
    values = random_values(case.rng, (90, 75) if transposed else (75, 90), dtype)
    bias = random_values(case.rng, (90,), "float32")
    descriptor = layers.FullyConnected(transposed, "relu")
    x = case.data((rows, 75))
    case.check(case.network.add(descriptor, x, pynn.Tensor(values, quantization), bias))


@every_arithmetic
@pytest.mark.parametrize("seed", range(10))
def test_transpose_convolution_matches_reference(arithmetic, seed):
    case = Case(seed, arithmetic)
    stride = (case.pick(1, 2, 3), case.pick(1, 2, 3))
    size = [step + case.pick(0, 1, 2) for step in stride]
    inputs = case.pick(*CHANNELS[:8])
    descriptor = layers.TransposeConvolution2d(
        stride, random_padding(case, 1), activation=case.pick(*CLAMPS)
    )
    x = case.data((case.pick(1, 2), *case.pick((3, 3), (4, 7), (11, 12), (3, 210)), inputs))
    y = case.weighted(descriptor, x, (case.pick(*CHANNELS[:9]), *size, inputs), constant=seed != 0)
    if arithmetic == "float32":
        with_specials(case)
        y = case.network.add(layers.Activation("sigmoid"), y)
    may_refuse = arithmetic == "float32" and seed == 0  # its weights, so nothing is fused with it
    case.check(y, steps=2 if may_refuse else 1)


@every_arithmetic
@pytest.mark.parametrize(
    ("size", "stride", "dilation"),
    [
        ((1, 1), (2, 2), 1),
        ((2, 3), (5, 2), 1),
        ((3, 3), (1, 1), (2, 3)),
        ((3, 4), (2, 4), (2, 6)),
        ((4, 2), (3, 5), (2, 3)),
        ((1, 160), (1, 80), 1),
    ],
    ids=str,
)
def test_transpose_convolution_with_gaps_between_its_taps(arithmetic, size, stride, dilation):
    case = Case(3, arithmetic)
    descriptor = layers.TransposeConvolution2d(stride, dilation=dilation, activation="relu6")
    case.check(case.weighted(descriptor, case.data((2, 4, 7, 5)), (19, *size, 5)))


@pytest.mark.parametrize("arithmetic", ["float32", "int8"])
@pytest.mark.parametrize("size", [(7, 8), (8, 9), (12, 15)])
def test_transpose_convolution_with_a_given_output_shape(arithmetic, size):
    case = Case(9, arithmetic)
    padding = "same" if size[0] < 9 else "valid"
    image = (1, 4, -(-size[1] // 2), 5) if size[0] < 9 else (1, 5, 7, 5)
    descriptor = layers.TransposeConvolution2d(2, padding, output_shape=(1, *size, 6))
    case.check(case.weighted(descriptor, case.data(image), (6, 3, 3, 5)))


@every_arithmetic
@pytest.mark.parametrize("seed", range(8))
def test_fully_connected_matches_reference(arithmetic, seed):
    case = Case(seed, arithmetic)
    rows, inputs, outputs = (
        case.pick(1, 1, 5, 61),
        case.pick(1, 7, 64, 300),
        case.pick(*CHANNELS, 250),
    )
    transposed = seed % 2 == 0
    descriptor = layers.FullyConnected(transposed, case.pick(*CLAMPS))
    shape = (outputs, inputs) if transposed else (inputs, outputs)
    x = case.data((rows, inputs))
    case.check(case.weighted(descriptor, x, shape, int(not transposed), constant=seed % 3 != 0))


@pytest.mark.parametrize("scale", [0.001, 0.4, 1.0, 1.5, 3.0, 1e12])
def test_multipliers_of_any_size_round_exactly(scale):
    case = Case(7)
    unit = pynn.Quantization(1.0, 0)
    x = case.source(case.rng.integers(-9, 9, (40, 2), np.int8), unit)
    weights = pynn.Tensor(
        case.rng.integers(-3, 4, (20, 2), np.int8),
        pynn.Quantization(np.r_[1e-30, 2.0 ** -np.arange(19)], 0, 0),
    )
    descriptor = layers.FullyConnected(transpose_weights=True)
    case.check(case.network.add(descriptor, x, weights, quantization=pynn.Quantization(scale, 3)))


@pytest.mark.parametrize("arithmetic", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize("seed", range(12))
def test_batch_matmul_matches_reference(arithmetic, seed):
    case = Case(seed, arithmetic)
    rows, depth, columns = case.pick(1, 9, 70), case.pick(1, 6, 70), case.pick(*CHANNELS)
    x_batch, y_batch = case.pick(((), ()), ((3,), ()), ((), (2,)), ((2, 1), (1, 3)), ((4,), (4,)))
    descriptor = layers.BatchMatMul(transpose_x=seed % 2 == 1, transpose_y=seed % 4 > 1)
    x = case.data((*x_batch, *((depth, rows) if descriptor.transpose_x else (rows, depth))))
    shape = (*y_batch, *((columns, depth) if descriptor.transpose_y else (depth, columns)))
    axis = -2 if descriptor.transpose_y else -1
    case.check(case.weighted(descriptor, x, shape, axis, constant=seed % 3 == 0, biased=False))


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16"])
@pytest.mark.parametrize("seed", range(8))
def test_lstm_matches_reference(dtype, seed):
    case = Case(seed)
    coupled, projected, peepholes = seed % 4 == 1, seed % 4 >= 2, seed == 3
    batch, steps, inputs, cells = 3, case.pick(1, 5, 27), case.pick(3, 20), case.pick(5, 70)
    outputs = 9 if projected else cells

    def tensor(shape, fixed_dtype, scale, zero_point=0, constant=True):
        if dtype == "float32":
            return case.source(random_values(case.rng, shape, dtype) / 4, constant=constant)
        values = random_values(case.rng, shape, "int8" if fixed_dtype == "int8" else "int16")
        quantization = pynn.Quantization(scale, zero_point)
        return case.source(values.astype(fixed_dtype), quantization, constant)

    def gates(*arguments):
        return [None if coupled and gate == 0 else tensor(*arguments) for gate in range(4)]

    unit, zero_point = (2.0**-7, -5) if dtype == "int8" else (2.0**-15, 0)
    descriptor = layers.UnidirectionalSequenceLstm(
        time_major=case.pick(False, True),
        reverse=case.pick(False, True),
        cell_clip=case.pick(0.0, 0.7),
        hidden_scale=unit,
        hidden_zero_point=zero_point,
    )
    shape = (steps, batch, inputs) if descriptor.time_major else (batch, steps, inputs)
    sources = [
        tensor(shape, dtype, unit, zero_point, constant=False),
        tensor((batch, outputs), dtype, unit, zero_point, constant=False),
        tensor((batch, cells), "int16", 2.0**-12, constant=False),
        *gates((cells, inputs), "int8", 0.004),
        *gates((cells, outputs), "int8", 0.002),
        *gates((cells,), "int32", unit * 0.004),
        *(tensor((cells,), "int16", 1e-5) if peepholes else None for _ in range(3)),
        tensor((outputs, cells), "int8", 0.003) if projected else None,
    ]
    case.check(case.network.add(descriptor, *sources))
