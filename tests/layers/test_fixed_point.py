"""Quantized elementwise layers and reductions give the integers of LiteRT's reference kernels."""

import numpy as np
import pytest
from support.one_layer import assert_same, run
from support.pointwise import integers, spanning
from support.tflite_builder import Fused, LiteRT, ModelBuilder, scale_of, table

import pynn
from pynn import layers

BYTES = ("int8", "uint8")
SIGNED = ("int8", "int16")
ALL = (*BYTES, "int16")
TRIALS = 4


def run_litert(operator, options, operands, dtype, quantization):
    """Runs one operator. Its options are None, or the name of their table and its fields."""
    model = ModelBuilder()
    inputs = [model.main.input(x.shape, x.dtype.name, scale_of(x.quantization)) for x in operands]
    output = model.main.output((), str(dtype), scale_of(quantization))
    model.main.add(operator, inputs, [output], options and table(options[0], **options[1]))
    # The reference resolver lacks ELU, which has only one kernel.
    return LiteRT(model.build(), reference=operator != "ELU")(*(x.numpy() for x in operands))[0]


def compare(layer, operator, options, operands, quantization, dtype=None):
    dtype = dtype or operands[0].numpy().dtype
    expected = run_litert(operator, options, operands, dtype, quantization)
    assert_same(run(layer, *operands, dtype=dtype, quantization=quantization), expected)


def random_quantization(random, dtype, size=1.0):
    low, high = size * 2 ** random.uniform(-1, 3, 2)
    return spanning(-low, high, dtype)


def operand(random, dtype, *shape, size=1.0):
    values = integers(dtype, *shape, seed=random.integers(1 << 30))
    return pynn.Tensor(values, random_quantization(random, dtype, size))


def each(cases):
    """Parametrizes over rows that end in their data types."""
    rows = [
        pytest.param(*row[:-1], dtype, id=f"{row[1]}-{dtype}") for row in cases for dtype in row[-1]
    ]
    return pytest.mark.parametrize(("layer", "operator", "options", "dtype"), rows)


@pytest.fixture
def random():
    return np.random.default_rng(1)


@each(
    [
        (layers.Activation("relu"), "RELU", None, ALL),
        (layers.Activation("relu6"), "RELU6", None, ALL),
        (layers.Activation("bounded_relu", 1, -1), "RELU_N1_TO_1", None, BYTES),
        (layers.Activation("bounded_relu", 1, 0), "RELU_0_TO_1", None, BYTES),
        (
            layers.Activation("leaky_relu", 0.25),
            "LEAKY_RELU",
            ("LeakyReluOptions", {"alpha": 0.25}),
            ALL,
        ),
        (layers.Activation("hard_swish"), "HARD_SWISH", None, BYTES),
        (layers.Activation("elu"), "ELU", None, ["int8"]),
        (layers.Activation("gelu"), "GELU", ("GeluOptions", {}), BYTES),
        (layers.Activation("gelu_tanh"), "GELU", ("GeluOptions", {"approximate": True}), BYTES),
        (layers.ElementwiseUnary("abs"), "ABS", None, SIGNED),
        (layers.ElementwiseUnary("exp"), "EXP", None, SIGNED),
        (layers.ElementwiseUnary("log"), "LOG", None, SIGNED),
        (layers.Quantize(), "QUANTIZE", None, ALL),
    ]
)
def test_functions_of_one_value_equal_litert(layer, operator, options, dtype, random):
    for _ in range(TRIALS):
        x, output = operand(random, dtype, 3000), random_quantization(random, dtype)
        if dtype == "int16":
            # Releases differ on the precision in which they divide the scales; this is exact.
            output = pynn.Quantization(2.0 ** np.round(np.log2(output.scale)), 0)
        compare(layer, operator, options, [x], output)


@each(
    [
        (layers.ElementwiseUnary("rsqrt"), "RSQRT", None, SIGNED),
        (layers.ElementwiseUnary("sqrt"), "SQRT", None, SIGNED),
    ]
)
def test_roots_equal_litert(layer, operator, options, dtype, random):
    for _ in range(TRIALS):
        x = operand(random, dtype, 3000)
        x = pynn.Tensor(
            np.maximum(x.numpy(), x.quantization.zero_point).astype(dtype), x.quantization
        )
        compare(layer, operator, options, [x], random_quantization(random, dtype))


@each(
    [
        (layers.Activation("sigmoid"), "LOGISTIC", None, ALL),
        (layers.Activation("tanh"), "TANH", None, ALL),
        (layers.Softmax(0.7), "SOFTMAX", ("SoftmaxOptions", {"beta": 0.7}), ALL),
        (layers.LogSoftmax(), "LOG_SOFTMAX", None, BYTES),
    ]
)
def test_functions_with_a_fixed_output_range_equal_litert(layer, operator, options, dtype, random):
    scale, zero = {"TANH": (1 / 128, 128), "LOG_SOFTMAX": (1 / 16, 255)}.get(operator, (1 / 256, 0))
    output = (1 / 32768, 0) if dtype == "int16" else (scale, zero + np.iinfo(dtype).min)
    operands = [operand(random, dtype, 300, 11, size=4.0 ** (i % 4 - 1)) for i in range(TRIALS)]
    operands += [pynn.Tensor(operands[0].numpy(), pynn.Quantization(2.0**e, 0)) for e in (-12, -11)]
    for x in operands:
        compare(layer, operator, options, [x], pynn.Quantization(*output))


@each(
    [
        (
            layers.Addition("relu"),
            "ADD",
            ("AddOptions", {"fused_activation_function": Fused.RELU}),
            ALL,
        ),
        (layers.Subtraction(), "SUB", ("SubOptions", {}), ALL),
        (
            layers.Multiplication("relu6"),
            "MUL",
            ("MulOptions", {"fused_activation_function": Fused.RELU6}),
            ALL,
        ),
        (layers.ElementwiseBinary("squared_difference"), "SQUARED_DIFFERENCE", None, ["int8"]),
        (layers.Prelu(), "PRELU", None, BYTES),
    ]
)
def test_functions_of_two_values_equal_litert(layer, operator, options, dtype, random):
    for _ in range(TRIALS):
        x, y = operand(random, dtype, 60, 50), operand(random, dtype, 60, 50)
        compare(layer, operator, options, [x, y], random_quantization(random, dtype, 2))


@each([(layers.Division(), "DIV", ("DivOptions", {}), BYTES)])
def test_division_equals_litert(layer, operator, options, dtype, random):
    # LiteRT shifts by more than 31 bits, and gives nonsense, where a quotient is far below a step.
    lowest = np.iinfo(dtype).min
    for _ in range(TRIALS):
        x, y = (
            pynn.Tensor(
                (random.integers(16, 256, 3000) + lowest).astype(dtype),
                pynn.Quantization(random.uniform(0.01, 0.03), zero_point),
            )
            for zero_point in (lowest, lowest + 15)
        )
        compare(layer, operator, options, [x, y], random_quantization(random, dtype))


@each(
    [
        (
            layers.Addition(power_of_two=True),
            "ADD",
            ("AddOptions", {"pot_scale_int16": True}),
            ["int16"],
        ),
        (
            layers.Subtraction(power_of_two=True),
            "SUB",
            ("SubOptions", {"pot_scale_int16": True}),
            ["int16"],
        ),
    ]
)
def test_sums_with_scales_that_are_powers_of_two_equal_litert(layer, operator, options, dtype):
    coarse, fine = pynn.Quantization(2**-10, 0), pynn.Quantization(2**-12, 0)
    x, y = (
        pynn.Tensor(integers(dtype, 500), coarse),
        pynn.Tensor(integers(dtype, 500, seed=1), fine),
    )
    compare(layer, operator, options, [x, y], coarse)
    compare(layer, operator, options, [y, x], coarse)


@each(
    [
        (layers.Comparison("equal"), "EQUAL", None, BYTES),
        (layers.Comparison("less"), "LESS", None, BYTES),
    ]
)
def test_comparisons_equal_litert(layer, operator, options, dtype, random):
    for _ in range(TRIALS):
        operands = [operand(random, dtype, 3000, size=0.05) for _ in range(2)]
        compare(layer, operator, options, operands, None, "bool")


@each(
    [
        (layers.Mean(), "MEAN", ("ReducerOptions", {}), ALL),
        (layers.Reduce("sum"), "SUM", ("ReducerOptions", {}), ["uint8"]),
        (layers.Reduce("prod"), "REDUCE_PROD", ("ReducerOptions", {}), SIGNED),
    ]
)
def test_reductions_equal_litert(layer, operator, options, dtype, random):
    for trial in range(TRIALS):
        operands = [
            operand(random, dtype, 1 + trial % 2, 400, 3, size=0.3),
            pynn.Tensor(np.int32([0, 2])),
        ]
        compare(layer, operator, options, operands, random_quantization(random, dtype))
