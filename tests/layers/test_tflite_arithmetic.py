"""Integer recurrent, resizing and normalization layers against LiteRT's reference kernels."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support.neural import integer_lstm_weights, integers, lstm_slots
from support.one_layer import assert_same, ints, quantized, run
from support.tflite_builder import Fused, LiteRT, ModelBuilder, scale_of, table

import pynn
from pynn import layers


def litert(operator, options, inputs, outputs, variables=(), intermediates=(), calls=1):
    """One operator's outputs. Input 0 is fed, `variables` start empty, and the rest are constant.

    `outputs` and `intermediates` give only types and quantization.
    """
    model = ModelBuilder()
    graph = model.main

    def described(value):
        return value.shape, value.dtype.name, scale_of(getattr(value, "quantization", None))

    def add(position, value):
        if position == 0:
            return graph.input(*described(value))
        if position in variables:
            return graph.tensor(*described(value), is_variable=True)
        return graph.constant(np.asarray(value), described(value)[2])

    graph.add(
        operator,
        [-1 if value is None else add(i, value) for i, value in enumerate(inputs)],
        [graph.output(*described(value)) for value in outputs],
        options,
        intermediates=[graph.tensor(*described(value)) for value in intermediates],
    )
    oracle = LiteRT(model.build())
    return [oracle(np.asarray(inputs[0])) for _ in range(calls)][-1]


def empty(shape, dtype, scale, zero_point=0):
    return quantized(np.full(shape, zero_point), dtype, scale, zero_point)


@pytest.mark.parametrize("exponent", [-15, -13, -11, -9])
@pytest.mark.parametrize(
    "features", ["", "cifg", "peephole", "norm", "projection", "cifg norm projection"]
)
def test_the_int8_lstm_equals_litert(features, exponent):
    weights = lstm_slots(integer_lstm_weights(features, 0.03, 0.008, cells=23))
    x = integers((2, 40, 5), "int8", 0.03, 11)
    output = empty((2, 4 if "projection" in features else 23), "int8", 0.008, -9)
    cell = empty((2, 23), "int16", 2.0**exponent)
    options = table(
        "UnidirectionalSequenceLSTMOptions",
        fused_activation_function=Fused.TANH,
        cell_clip=3.0,
        proj_clip=0.7,
    )
    inputs = [x, *weights[:8], *weights[12:15], *weights[8:12], *weights[15:17], output, cell]
    inputs += weights[17:]
    scales = [4e-4, 5e-4, 6e-4, 7e-4]
    between = [empty(0, "int16", scale) for scale in scales] + [empty(0, "int8", 0.008, -9)]
    expected = litert("UNIDIRECTIONAL_SEQUENCE_LSTM", options, inputs, [output], (18, 19), between)
    layer = layers.UnidirectionalSequenceLstm("tanh", 3.0, 0.7, False, False, *scales, 0.008, -9)
    assert_same(run(layer, x, output, cell, *weights)[2], expected[0])


def test_the_uint8_lstm_equals_litert():
    x = integers((50, 5), "uint8", 2**-7, 128)
    # LiteRT fills a uint8 variable with 0 rather than with its zero point.
    output = quantized(np.zeros((50, 8)), "uint8", 2**-7, 128)
    cell = empty((50, 8), "int16", 2**-11)
    weights = integers((32, 13), "uint8", 0.03, 120)
    bias = integers((32,), "int32", 0.03 / 128, bound=9999)
    options = table(
        "LSTMOptions",
        fused_activation_function=Fused.TANH,
        kernel_type=schema.LSTMKernelType.BASIC,
    )
    inputs = [x, output, weights, bias, cell]
    expected = litert("LSTM", options, inputs, [output, cell, x, cell], (1, 4), calls=20)

    gates = [0, 2, 1, 3]  # LiteRT's single matrix has the cell gate before the forget gate
    rows = weights.numpy().reshape(4, 8, 13)[gates]
    parts = [pynn.Tensor(part, weights.quantization) for part in (*rows[..., :5], *rows[..., 5:])]
    parts += [pynn.Tensor(part, bias.quantization) for part in bias.numpy().reshape(4, 8)[gates]]
    for _ in range(20):
        state = run(layers.QuantizedLstm(), x, cell, output, *parts)
        cell, output = map(pynn.Tensor, state, (cell.quantization, output.quantization))
    assert_same(state, [expected[1], expected[0]])


def test_the_int8_svdf_equals_litert():
    x, state = integers((3, 9), "int8", 0.02, 5), empty((3, 24), "int16", 3e-4)
    features, time = integers((6, 9), "int8", 0.004), integers((6, 4), "int16", 2e-5)
    bias = integers((3,), "int32", 6e-9, bound=10**8)
    options = table("SVDFOptions", rank=2, fused_activation_function=Fused.RELU)
    expected = litert("SVDF", options, [x, features, time, bias, state], [x], (4,), calls=3)
    for _ in range(3):
        stored, output = run(layers.Svdf(2, "relu"), x, state, features, time, bias)
        state = pynn.Tensor(stored, state.quantization)
    assert_same(output, expected[0])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("grid", [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize(
    ("method", "operator", "options"),
    [
        ("bilinear", "RESIZE_BILINEAR", "ResizeBilinearOptions"),
        ("nearest", "RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighborOptions"),
    ],
)
def test_resizing_equals_litert(dtype, grid, method, operator, options):
    x, size = integers((2, 7, 19, 5), dtype, 0.1), ints([30, 12])
    options = table(options, align_corners=grid[0], half_pixel_centers=grid[1])
    expected = litert(operator, options, [x, size], [x])
    assert_same(run(layers.Resize(size, method, *grid), x), expected)


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", 0), ("uint8", 128)])
@pytest.mark.parametrize("channels", [1, 3, 200])
def test_l2_normalization_equals_litert(dtype, zero_point, channels):
    x, output = integers((300, channels), dtype, 0.1, 17), empty(0, dtype, 2**-7, zero_point)
    expected = litert("L2_NORMALIZATION", table("L2NormOptions"), [x], [output])
    actual = run(layers.L2Normalization(bound="norm"), x, quantization=output.quantization)
    assert_same(actual, expected)
