"""Integer recurrent, resizing and normalization layers against LiteRT's reference kernels."""

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from support.movement import assert_same, ints, quantized, run
from support.neural import integer_lstm_weights, integers, lstm_slots

import pynn
from pynn import layers


def table(kind, **fields):
    result = getattr(schema, f"{kind}T")()
    vars(result).update(fields)
    return result


def litert(operator, options, inputs, outputs, variables=(), intermediates=(), calls=1):
    """One operator's outputs. Input 0 is fed, `variables` start empty, and the rest are constant.

    `outputs` and `intermediates` give only types and quantization.
    """
    tensors, buffers = [], [table("Buffer")]

    def add(value, constant=False, variable=False):
        array = np.asarray(value)
        buffers.append(table("Buffer", data=array.ravel().view(np.uint8) if constant else None))
        tensor = table("Tensor", shape=array.shape, buffer=len(buffers) - 1, isVariable=variable)
        tensor.type = getattr(schema.TensorType, array.dtype.name.upper())
        if q := getattr(value, "quantization", None):
            scales = {"scale": [q.scale], "zeroPoint": [q.zero_point]}
            tensor.quantization = table("QuantizationParameters", **scales)
        tensors.append(tensor)
        return len(tensors) - 1

    node = table("Operator", builtinOptions=options)
    node.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
    node.inputs = [
        -1 if value is None else add(value, i > 0 and i not in variables, i in variables)
        for i, value in enumerate(inputs)
    ]
    node.outputs = [add(value) for value in outputs]
    node.intermediates = [add(value) for value in intermediates]
    graph = table("SubGraph", tensors=tensors, operators=[node], inputs=[0], outputs=node.outputs)
    number = getattr(schema.BuiltinOperator, operator)
    code = table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=number)
    model = table("Model", version=3, operatorCodes=[code], subgraphs=[graph], buffers=buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = Interpreter(
        model_content=bytes(builder.Output()),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.asarray(inputs[0]))
    for _ in range(calls):
        interpreter.invoke()
    return [interpreter.get_tensor(index) for index in node.outputs]


def empty(shape, dtype, scale, zero_point=0):
    return quantized(np.full(shape, zero_point), dtype, scale, zero_point)


@pytest.mark.parametrize("exponent", [-15, -13, -11, -9])
@pytest.mark.parametrize(
    "features", ["", "cifg", "peephole", "norm", "projection", "cifg norm projection"]
)
def test_the_int8_lstm(features, exponent):
    weights = lstm_slots(integer_lstm_weights(features, 0.03, 0.008, cells=23))
    x = integers((2, 40, 5), "int8", 0.03, 11)
    output = empty((2, 4 if "projection" in features else 23), "int8", 0.008, -9)
    cell = empty((2, 23), "int16", 2.0**exponent)
    options = table(
        "UnidirectionalSequenceLSTMOptions",
        fusedActivationFunction=schema.ActivationFunctionType.TANH,
        cellClip=3.0,
        projClip=0.7,
    )
    inputs = [x, *weights[:8], *weights[12:15], *weights[8:12], *weights[15:17], output, cell]
    inputs += weights[17:]
    scales = [4e-4, 5e-4, 6e-4, 7e-4]
    between = [empty(0, "int16", scale) for scale in scales] + [empty(0, "int8", 0.008, -9)]
    expected = litert("UNIDIRECTIONAL_SEQUENCE_LSTM", options, inputs, [output], (18, 19), between)
    layer = layers.UnidirectionalSequenceLstm("tanh", 3.0, 0.7, False, False, *scales, 0.008, -9)
    assert_same(run(layer, x, output, cell, *weights)[2], expected[0])


def test_the_uint8_lstm():
    x = integers((50, 5), "uint8", 2**-7, 128)
    # LiteRT fills a uint8 variable with 0 rather than with its zero point.
    output = quantized(np.zeros((50, 8)), "uint8", 2**-7, 128)
    cell = empty((50, 8), "int16", 2**-11)
    weights = integers((32, 13), "uint8", 0.03, 120)
    bias = integers((32,), "int32", 0.03 / 128, bound=9999)
    options = table(
        "LSTMOptions",
        fusedActivationFunction=schema.ActivationFunctionType.TANH,
        kernelType=schema.LSTMKernelType.BASIC,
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


def test_the_int8_svdf():
    x, state = integers((3, 9), "int8", 0.02, 5), empty((3, 24), "int16", 3e-4)
    features, time = integers((6, 9), "int8", 0.004), integers((6, 4), "int16", 2e-5)
    bias = integers((3,), "int32", 6e-9, bound=10**8)
    options = table(
        "SVDFOptions", rank=2, fusedActivationFunction=schema.ActivationFunctionType.RELU
    )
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
def test_resizing(dtype, grid, method, operator, options):
    x, size = integers((2, 7, 19, 5), dtype, 0.1), ints([30, 12])
    options = table(options, alignCorners=grid[0], halfPixelCenters=grid[1])
    expected = litert(operator, options, [x, size], [x])
    assert_same(run(layers.Resize(size, method, *grid), x), expected)


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", 0), ("uint8", 128)])
@pytest.mark.parametrize("channels", [1, 3, 200])
def test_l2_normalization(dtype, zero_point, channels):
    x, output = integers((300, channels), dtype, 0.1, 17), empty(0, dtype, 2**-7, zero_point)
    expected = litert("L2_NORMALIZATION", table("L2NormOptions"), [x], [output])
    actual = run(layers.L2Normalization(bound="norm"), x, quantization=output.quantization)
    assert_same(actual, expected)
