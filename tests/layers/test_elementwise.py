"""The layers that work element by element, against NumPy."""

import math

import numpy as np
import pytest
from support.one_layer import assert_same, assert_steps, real, run
from support.pointwise import COMPARISONS, QUANTIZED, floats, integers, quantized, spanning

import pynn
from pynn import layers

A, B = 1.5, -0.5
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "bounded_relu": lambda x: np.clip(x, B, A),
    "leaky_relu": lambda x: np.where(x > 0, x, A * x),
    "soft_relu": lambda x: np.logaddexp(0, x),
    "elu": lambda x: np.where(x > 0, x, A * np.expm1(x)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "scaled_tanh": lambda x: A * np.tanh(B * x),
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "linear": lambda x: A * x + B,
    "abs": np.abs,
    "square": np.square,
}
UNARY = {
    "abs": np.abs,
    "neg": np.negative,
    "sign": np.sign,
    "square": np.square,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.round,
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "squared_difference": lambda x, y: np.square(x - y),
    "floor_div": np.floor_divide,
    "floor_mod": np.mod,
}
REAL_BINARY = BINARY | {"div": np.divide, "power": np.power, "atan2": np.arctan2}


def activation(function, **options):
    constants = {} if function == "tanh" else {"a": A, "b": B}
    return layers.Activation(function, **constants, **options)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float16", 1e-3)])
@pytest.mark.parametrize("function", ACTIVATIONS)
def test_float_activations_follow_their_formulas(function, dtype, tolerance):
    x = floats(3, 40, low=-8, high=8).astype(dtype)
    found = run(activation(function), x)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, ACTIVATIONS[function](x.astype(float)), tolerance, tolerance)


@pytest.mark.parametrize("dtype", QUANTIZED)
@pytest.mark.parametrize("function", ACTIVATIONS)
def test_quantized_activations_take_any_output_quantization(function, dtype):
    x, output = quantized(dtype, 300, low=-7, high=8), spanning(-2, 5, dtype)
    found = run(activation(function, precise=True), x, quantization=output)
    assert_steps(found, ACTIVATIONS[function](real(x)), output)


@pytest.mark.parametrize(
    ("function", "scale", "zero"), [("sigmoid", 1 / 256, -128), ("tanh", 1 / 128, 0)]
)
def test_squashing_functions_choose_their_customary_quantization(function, scale, zero):
    x = quantized("int8", 100)
    expected = ACTIVATIONS[function](real(x))
    assert_steps(run(activation(function), x), expected, pynn.Quantization(scale, zero))


@pytest.mark.parametrize("function", ACTIVATIONS)
def test_activations_keep_nan(function):
    assert np.isnan(run(activation(function), np.float32([np.nan]))).all()


def test_a_huge_rescaling_saturates():
    x = pynn.Tensor(np.int8([-100, 0, 1, 100]), pynn.Quantization(1e15, 0))
    found = run(layers.Activation("leaky_relu", a=0.5), x, quantization=pynn.Quantization(1e-15, 0))
    assert_same(found, np.int8([-128, 0, 127, 127]))


def test_tanh_with_constants_points_to_scaled_tanh():
    with pytest.raises(pynn.ValidationError, match="scaled_tanh"):
        run(layers.Activation("tanh", a=2, b=3), floats(2))


@pytest.mark.parametrize("scale", [0.0, -1.0, math.inf, math.nan])
def test_arithmetic_refuses_a_scale_that_is_not_positive_and_finite(scale):
    # Only a file can state such a scale, since `Quantization` refuses it.
    stated = pynn.Quantization._from_core(np.float32(scale).tobytes(), np.int32(0).tobytes(), None)
    with pytest.raises(pynn.ValidationError, match="expected a positive number"):
        run(layers.Activation(), pynn.Tensor(np.int8([1]), stated))


@pytest.mark.parametrize("function", UNARY)
def test_float_unary_functions_match_numpy(function):
    x = np.append(floats(50), np.float32([0, 0.5, 1.5, -2.5, 1e30, np.inf, -np.inf, np.nan]))
    with np.errstate(all="ignore"):
        expected = UNARY[function](x.astype(float)).astype(np.float32)
    np.testing.assert_allclose(run(layers.ElementwiseUnary(function), x), expected, 2e-7)


@pytest.mark.parametrize("dtype", QUANTIZED)
@pytest.mark.parametrize("function", UNARY)
def test_quantized_unary_functions_match_numpy(function, dtype):
    output = spanning(-5, 6, dtype)
    x = pynn.Tensor(np.arange(1, 128).astype(dtype), pynn.Quantization(1 / 64, 0))
    found = run(layers.ElementwiseUnary(function, precise=True), x, quantization=output)
    assert_steps(found, UNARY[function](real(x)), output)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
@pytest.mark.parametrize("function", ["abs", "neg", "sign", "square"])
def test_integer_unary_functions_wrap(function, dtype):
    x = np.append(integers(dtype, 20), np.array([0, np.iinfo(dtype).min], dtype))
    assert_same(run(layers.ElementwiseUnary(function), x), UNARY[function](x))


@pytest.mark.parametrize("function", ["abs", "real", "imag"])
def test_complex_numbers_become_floats(function):
    x = np.complex64([3 + 4j, -5 - 12j, complex(2.0**100, 0)])
    expected = getattr(np, function)(x.astype(complex)).astype(np.float32)
    assert_same(run(layers.ElementwiseUnary(function), x), expected)


def test_logical_layers_match_numpy():
    x, y = np.array([[True], [False]]), np.array([True, False])
    assert_same(run(layers.ElementwiseUnary("logical_not"), x), ~x)
    assert_same(run(layers.LogicalBinary("and"), x, y), x & y)
    assert_same(run(layers.LogicalBinary("or"), x, y), x | y)


def test_a_function_names_the_types_that_it_takes():
    with pytest.raises(pynn.ValidationError, match=r"is int32, expected float32.*function sin"):
        run(layers.ElementwiseUnary("sin"), np.int32([1]))


@pytest.mark.parametrize("function", REAL_BINARY)
def test_float_binary_functions_match_numpy(function):
    x, y = floats(2, 1, 5), floats(3, 1, seed=1)
    with np.errstate(invalid="ignore"):
        expected = REAL_BINARY[function](x, y)
    np.testing.assert_allclose(run(layers.ElementwiseBinary(function), x, y), expected, 1e-6)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64"])
@pytest.mark.parametrize("function", [*BINARY, "bitwise_xor"])
def test_integer_binary_functions_wrap_as_in_numpy(function, dtype):
    x, y = integers(dtype, 9, 1), integers(dtype, 7, seed=1) // 5 | 1
    expected = BINARY.get(function, np.bitwise_xor)(x, y)
    assert_same(run(layers.ElementwiseBinary(function), x, y), expected)


@pytest.mark.parametrize(
    ("function", "x", "y", "expected"),
    [
        ("div", [7, -7, 7, -(2**63)], [2, 2, -2, -1], [3, -3, -3, -(2**63)]),
        ("floor_mod", [-(2**63)], [-1], [0]),
        ("power", [2, -3, 0, 2, -1], [10, 3, 0, 64, 2**62 + 1], [1024, -27, 1, 0, -1]),
        ("right_shift", [-8, -8, 8, 8], [1, 99, 99, -1], [-4, -1, 0, 8]),
    ],
)
def test_integer_edge_cases(function, x, y, expected):
    assert run(layers.ElementwiseBinary(function), np.int64(x), np.int64(y)).tolist() == expected


@pytest.mark.parametrize(
    ("function", "y"), [("div", 0), ("floor_div", 0), ("floor_mod", 0), ("power", -1)]
)
def test_integers_without_a_result_are_refused(function, y):
    with pytest.raises(pynn.InputError, match=r"by zero|exponent"):
        run(layers.ElementwiseBinary(function), np.int32([4, 4]), np.int32([1, y]))


@pytest.mark.parametrize("dtype", QUANTIZED)
@pytest.mark.parametrize("span", [9, 1e-7])
@pytest.mark.parametrize(
    "function", ["add", "sub", "mul", "div", "maximum", "minimum", "squared_difference"]
)
def test_quantized_binary_functions_take_any_output_quantization(function, span, dtype):
    x, y = quantized(dtype, 20, 1), quantized(dtype, 15, low=-1, high=2.3, seed=1)
    output = spanning(-span, span, dtype)
    found = run(layers.ElementwiseBinary(function), x, y, quantization=output)
    with np.errstate(all="ignore"):
        expected = np.nan_to_num(REAL_BINARY[function](real(x), real(y)), posinf=1e9, neginf=-1e9)
    assert_steps(found, expected, output)


def test_quantized_division_by_zero_saturates():
    q = pynn.Quantization(0.5, 0)
    x, y = pynn.Tensor(np.int8([3, -3, 0]), q), pynn.Tensor(np.int8([0]), q)
    assert run(layers.Division(), x, y).tolist() == [127, -128, 0]


@pytest.mark.parametrize("function", ["add", "sub", "mul"])
def test_complex_arithmetic_matches_numpy(function):
    x, y = np.complex64([[1 + 2j], [-3j]]), np.complex64([2 - 1j, 4])
    assert_same(run(layers.ElementwiseBinary(function), x, y), BINARY[function](x, y))


@pytest.mark.parametrize(
    ("layer", "function"),
    [
        (layers.Addition, "add"),
        (layers.Subtraction, "sub"),
        (layers.Multiplication, "mul"),
        (layers.Division, "div"),
        (layers.Maximum, "maximum"),
        (layers.Minimum, "minimum"),
    ],
)
def test_special_cases_apply_their_function_and_clamp(layer, function):
    x, y = floats(30), floats(30, seed=1)
    assert_same(run(layer("relu6"), x, y), np.clip(REAL_BINARY[function](x, y), 0, 6))


def test_floor_rounds_down():
    assert_same(run(layers.Floor(), floats(9)), np.floor(floats(9)))


@pytest.mark.parametrize(
    ("left", "right"), [((), ()), ((), (3,)), ((0, 3), (3,)), ((2, 1) * 4, (3, 1, 2, 1, 1, 1, 2))]
)
def test_scalars_empty_tensors_and_high_ranks_broadcast(left, right):
    x, y = floats(*left), floats(*right, seed=1)
    assert_same(run(layers.Subtraction(), x, y), np.asarray(x - y))


def test_inputs_must_broadcast_and_share_a_type():
    with pytest.raises(pynn.ValidationError, match=r"\(2, 3\) and \(2,\) do not broadcast"):
        run(layers.Addition(), floats(2, 3), floats(2))
    with pytest.raises(pynn.ValidationError, match="is int32, expected float32"):
        run(layers.Addition(), floats(2), np.int32([1, 2]))


def test_prelu_scales_negative_values():
    x, slopes = floats(4, 3), floats(3, seed=1)
    assert_same(run(layers.Prelu(), x, slopes), np.where(x >= 0, x, x * slopes))


@pytest.mark.parametrize("dtype", QUANTIZED)
def test_quantized_prelu_is_within_a_step(dtype):
    x, slopes = quantized(dtype, 40, 3), quantized(dtype, 3, low=-1, high=1, seed=1)
    output = spanning(-3, 5, dtype)
    expected = np.where(real(x) >= 0, real(x), real(x) * real(slopes))
    assert_steps(run(layers.Prelu(), x, slopes, quantization=output), expected, output)


@pytest.mark.parametrize(
    "make", [floats, lambda *shape, seed: integers("int32", *shape, seed=seed)]
)
def test_add_n_sums_in_order(make):
    x, y, z = (make(2, 5, seed=seed) for seed in range(3))
    assert_same(run(layers.AddN(), x, y, z), x + y + z)


def test_add_n_does_not_broadcast():
    with pytest.raises(pynn.ValidationError, match=r"expected \(2, 3\)"):
        run(layers.AddN(), floats(2, 3), floats(3))


@pytest.mark.parametrize(
    "values", [np.float32([-1, 0, np.inf, np.nan]), np.int64([2**62, 2**62 + 1, -1])]
)
@pytest.mark.parametrize("function", COMPARISONS)
def test_comparisons_match_numpy(function, values):
    x = values.reshape(-1, 1)
    assert_same(run(layers.Comparison(function), x, values), COMPARISONS[function](x, values))


@pytest.mark.parametrize("precise", [False, True])
def test_only_a_precise_comparison_tells_close_8_bit_values_apart(precise):
    x = pynn.Tensor(np.int8([1, 1]), pynn.Quantization(1e-4, 0))
    y = pynn.Tensor(np.int8([2, 4]), pynn.Quantization(0.5e-4, 0))
    assert run(layers.Comparison(precise=precise), x, y).tolist() == [True, not precise]


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64", "bool"])
def test_select_broadcasts_all_three_inputs(dtype):
    condition = np.array([True, False, True])
    x, y = floats(3, 1).astype(dtype), np.zeros((2, 1, 3), dtype)
    assert_same(run(layers.Select(), condition, x, y), np.where(condition, x, y))


def test_select_by_row_runs_along_the_first_axis():
    condition, x, y = np.array([True, False]), floats(2, 2, 2), floats(2, 2, 2, seed=1)
    assert_same(run(layers.Select(by_row=True), condition, x, y), np.stack([x[0], y[1]]))
