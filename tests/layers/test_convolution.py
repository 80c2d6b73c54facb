"""Convolutions and matrix products against NumPy."""

import numpy as np
import pytest
from support.neural import assert_close, channels_first, integers, normal
from support.one_layer import assert_same, assert_steps, inferred, ints, real, run

import pynn
from pynn import layers


def correlate(x, weights, stride, padding, dilation):
    """Channels last, with weights of (outputs, *taps, inputs)."""
    x = np.pad(x.astype(np.float64), [(0, 0), *padding, (0, 0)])
    taps = weights.shape[1:-1]
    reach = [n - (k - 1) * d for n, k, d in zip(x.shape[1:-1], taps, dilation, strict=True)]
    total = 0
    for tap in np.ndindex(taps):
        window = [
            slice(t * d, t * d + n, s)
            for t, d, n, s in zip(tap, dilation, reach, stride, strict=True)
        ]
        total = total + x[:, *window] @ weights[:, *tap].T
    return total


def spread(x, weights, stride, padding, dilation):
    """The transpose of `correlate`, with the same layouts."""
    taps = weights.shape[1:-1]
    reach = [(n - 1) * s + 1 for n, s in zip(x.shape[1:-1], stride, strict=True)]
    sizes = [n + (k - 1) * d for n, k, d in zip(reach, taps, dilation, strict=True)]
    total = np.zeros((len(x), *sizes, len(weights)))
    for tap in np.ndindex(taps):
        window = [
            slice(t * d, t * d + n, s)
            for t, d, n, s in zip(tap, dilation, reach, stride, strict=True)
        ]
        total[:, *window] += x @ weights[:, *tap].T
    return total[:, *(slice(a, n - b) for n, (a, b) in zip(sizes, padding, strict=True))]


WINDOWS = [
    {"stride": (1, 1), "padding": ((0, 0), (0, 0)), "dilation": (1, 1)},
    {"stride": (2, 3), "padding": ((1, 2), (0, 1)), "dilation": (1, 1)},
    {"stride": (4, 1), "padding": ((0, 1), (2, 0)), "dilation": (2, 3)},
]
VOLUME_WINDOW = {"stride": (2, 1, 3), "padding": ((1, 0), (0, 2), (1, 1)), "dilation": (1, 2, 1)}


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize(
    ("layer", "formula"),
    [(layers.Convolution2d, correlate), (layers.TransposeConvolution2d, spread)],
)
def test_images_are_filtered_in_both_layouts(layer, formula, window):
    x, weights, bias = normal(2, 7, 8, 3), normal(4, 3, 2, 3), normal(4)
    expected = formula(x, weights, **window) + bias
    assert_close(run(layer(**window), x, weights, bias), expected)
    planar = run(layer(**window, layout="NCHW"), channels_first(x), channels_first(weights), bias)
    assert_close(planar, channels_first(expected))


@pytest.mark.parametrize(
    ("layer", "formula", "output_axis"),
    [(layers.Convolution3d, correlate, 4), (layers.TransposeConvolution3d, spread, 3)],
)
def test_volumes_are_filtered_in_both_layouts(layer, formula, output_axis):
    x, weights, bias = normal(2, 4, 5, 6, 3), normal(4, 2, 3, 2, 3), normal(4)
    expected = np.maximum(formula(x, weights, **VOLUME_WINDOW) + bias, 0)
    stored = np.moveaxis(weights, 0, output_axis)
    descriptor = layer(**VOLUME_WINDOW, activation="relu")
    assert_close(run(descriptor, x, stored, bias), expected)
    planar = run(descriptor.replace(layout="NCDHW"), channels_first(x), stored, bias)
    assert_close(planar, channels_first(expected))


def test_weights_with_fewer_channels_form_groups():
    x, weights = normal(1, 5, 5, 4), normal(6, 2, 2, 2)
    halves = [
        correlate(x[..., 2 * i :][..., :2], weights[3 * i :][:3], **WINDOWS[0]) for i in (0, 1)
    ]
    assert_close(run(layers.Convolution2d(), x, weights), np.concatenate(halves, -1))


@pytest.mark.parametrize("window", WINDOWS)
def test_depthwise_outputs_follow_their_input_channel(window):
    x, weights = normal(2, 7, 8, 3), normal(1, 3, 2, 6)
    planes = [correlate(x[..., [o // 2]], weights[..., [o]], **window) for o in range(6)]
    expected = np.concatenate(planes, -1)
    assert_close(run(layers.DepthwiseConvolution2d(**window), x, weights), expected)
    planar = run(layers.DepthwiseConvolution2d(**window, layout="NCHW"), channels_first(x), weights)
    assert_close(planar, channels_first(expected))


def test_same_padding_puts_the_odd_element_after():
    x, weights = normal(1, 6, 5, 2), normal(2, 3, 4, 2)
    expected = correlate(x, weights, (2, 2), ((0, 1), (1, 2)), (1, 1))
    assert_close(run(layers.Convolution2d(2, "same"), x, weights), expected)
    expected = spread(x, weights, (2, 2), ((0, 1), (1, 1)), (1, 1))
    assert_close(run(layers.TransposeConvolution2d(2, "same"), x, weights), expected)


def test_a_transposed_output_shape_comes_from_the_descriptor_or_at_run_time():
    x, weights, bias = normal(1, 3, 3, 2), normal(2, 3, 3, 2), normal(2)
    full = spread(x, weights, (2, 2), ((0, 0), (0, 0)), (1, 1))
    expected = np.pad(full, [(0, 0), (0, 1), (0, 0), (0, 0)]) + bias
    layer = layers.TransposeConvolution2d(2)
    assert_close(run(layer.replace(output_shape=(1, 8, 7, 2)), x, weights, bias), expected)
    assert_close(run(layer, x, weights, bias, ints([1, 8, 7, 2])), expected)
    assert inferred(layer, x.shape, weights.shape, (2,), (4,)) == [(1, None, None, 2)]


@pytest.mark.parametrize(("dtype", "scale"), [("int8", 0.02), ("uint8", 0.02), ("int16", 1e-4)])
def test_quantized_volumes_are_within_a_step_of_real_ones(dtype, scale):
    zero_point = 0 if dtype == "int16" else 9
    x = integers((1, 4, 5, 6, 3), dtype, scale, zero_point)
    weights = integers((2, 3, 2, 3, 2), "int8", [0.002, 0.003], axis=4)
    output = pynn.Quantization(scale * 3, zero_point)
    actual = run(layers.Convolution3d(**VOLUME_WINDOW), x, weights, quantization=output)
    expected = correlate(real(x), np.moveaxis(real(weights), 4, 0), **VOLUME_WINDOW)
    assert_steps(actual, expected, output, 1.5)


@pytest.mark.parametrize(
    ("batch", "inputs", "shape"),
    [("first_axis", 12, (2, 5)), ("flatten", 6, (4, 5)), ("keep_dims", 4, (2, 3, 5))],
)
def test_the_batch_rule_divides_the_input_into_rows(batch, inputs, shape):
    x, weights, bias = normal(2, 3, 4), normal(inputs, 5), normal(5)
    expected = (x.reshape(-1, inputs) @ weights + bias).reshape(shape)
    assert_close(run(layers.FullyConnected(batch=batch), x, weights, bias), expected)
    assert_close(run(layers.FullyConnected(True, batch=batch), x, weights.T, bias), expected)


def test_float_inputs_use_dequantized_weights():
    x, weights = (
        normal(2, 4).astype(np.float16),
        integers((3, 4), "int8", [0.01, 0.02, 0.03], axis=0),
    )
    actual = run(layers.FullyConnected(True), x, weights)
    assert actual.dtype == np.float16
    assert_close(actual, x @ real(weights).T, 1e-3)


def test_a_sum_of_no_products_is_the_bias():
    bias = normal(3)
    assert_same(
        run(layers.FullyConnected(), normal(2, 0), normal(0, 3), bias), np.tile(bias, (2, 1))
    )


@pytest.mark.parametrize("transpose_x", [False, True])
@pytest.mark.parametrize("transpose_y", [False, True])
def test_matrices_broadcast_and_transpose(transpose_x, transpose_y):
    x, y = normal(2, 1, 3, 4), normal(5, 4, 6)
    operands = x.swapaxes(-1, -2) if transpose_x else x, y.swapaxes(-1, -2) if transpose_y else y
    assert_close(run(layers.BatchMatMul(transpose_x, transpose_y), *operands), x @ y)


def test_matrices_may_lie_before_the_channels():
    x, y = normal(2, 3, 4, 5), normal(1, 4, 6, 5)
    actual = run(layers.BatchMatMul(layout_x="NHWC", layout_y="NHWC"), x, y)
    assert_close(actual, np.einsum("nikc,nkjc->nijc", x, y))


@pytest.mark.parametrize(("size", "rank"), [(1, 1), (2, 2), (5, 5), (4, 3), (4, 2), (3, 0)])
def test_the_adjoint_is_the_adjugate_even_of_a_singular_matrix(size, rank):
    x = np.round(2 * normal(2, size, rank)) @ np.round(2 * normal(2, rank, size, seed=1))
    expected = np.empty(x.shape)
    for i, j in np.ndindex(size, size):
        minor = np.delete(np.delete(x, i, 1), j, 2).astype(np.float64)
        expected[:, j, i] = (-1) ** (i + j) * np.linalg.det(minor)
    identity = np.eye(size, dtype=np.float32)
    assert_close(run(layers.BatchMatMul(adjoint_x=True), x, identity), expected)
    assert_close(run(layers.BatchMatMul(adjoint_y=True), identity, x), expected)


def test_an_int32_product_holds_the_sums():
    x, y = integers((3, 40), "int8", 0.1), integers((40, 2), "int8", 0.1)
    expected = x.numpy().astype(np.int32) @ y.numpy()
    assert_same(run(layers.BatchMatMul(), x, y, dtype="int32"), expected)


@pytest.mark.parametrize(
    ("layer", "shapes", "message"),
    [
        (layers.Convolution2d(), [(1, 4, 4, 3), (2, 2, 2, 2)], "do not fit 3 input channel"),
        (layers.Convolution3d(dilation=0), [(1, 2, 2, 2, 1), (1, 1, 1, 1, 1)], "dilation is 0"),
        (layers.TransposeConvolution2d(), [(1, 4, 4, 3), (2, 2, 2, 2)], r"expected \(2, 2, 2, 3\)"),
        (layers.TransposeConvolution2d(output_shape=(4, 4)), [(1, 2, 2, 1)] * 2, "expected 4"),
        (layers.TransposeConvolution2d(padding=9), [(1, 2, 2, 1)] * 2, "size would be -15"),
        (layers.FullyConnected(), [(2, 3, 4), (4, 5)], "take rows of 4"),
        (layers.FullyConnected(batch="flatten"), [(2, 3), (4, 5)], "take rows of 4"),
        (layers.FullyConnected(), [(2, 4), (4, 5), (4,)], "expected 5 element"),
        (layers.BatchMatMul(), [(2, 3), (4, 5)], r"3 column\(s\) but y has 4"),
        (layers.BatchMatMul(), [(2, 2, 2), (3, 2, 2)], "do not broadcast"),
        (layers.BatchMatMul(adjoint_x=True), [(2, 3), (3, 3)], "square"),
    ],
)
def test_inconsistent_layers_are_refused(layer, shapes, message):
    with pytest.raises(pynn.ValidationError, match=message):
        run(layer, *(normal(*shape) for shape in shapes))
