"""The operators that work element by element."""

import numpy as np
import pytest
from onnx import TensorProto
from support.onnx_models import Const, check, floats, run_reference

X = floats(3, 7) * 2
SPECIAL = np.float32([0, -0.0, 1e-20, -1e-6, 0.5, -0.999, 1, -1, 30, -30, np.inf, -np.inf, np.nan])
INTEGERS = np.int32([[-7, -1, 0, 5, 100]])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "operator",
    [
        *("Abs", "Ceil", "Floor", "Neg", "Round", "Sign", "Reciprocal", "Sqrt"),
        *("Exp", "Expm1", "Log", "Log1p", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan"),
        *("Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "IsNaN", "IsInf"),
    ],
)
def test_functions_of_one_value(operator, dtype):
    check(operator, np.append(X, SPECIAL).astype(dtype), opset=29, oracle=run_reference)


def test_erf():
    check("Erf", np.append(X, SPECIAL))


@pytest.mark.parametrize("negative", [0, 1])
@pytest.mark.parametrize("positive", [0, 1])
def test_infinities_by_sign(negative, positive):
    check("IsInf", SPECIAL, detect_negative=negative, detect_positive=positive)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize(
    "operator",
    [
        *("Add", "Sub", "Mul", "Div", "Max", "Min"),
        *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
    ],
)
def test_two_inputs_broadcast(operator, dtype):
    check(operator, INTEGERS.astype(dtype), Const([[-7], [2], [5]], dtype))


@pytest.mark.parametrize("operator", ["Sum", "Mean", "Max", "Min"])
@pytest.mark.parametrize("count", [1, 3])
def test_any_number_of_inputs(operator, count):
    check(operator, *[floats(2, 3, seed=i) for i in range(count)])


@pytest.mark.parametrize(("dtype", "fmod"), [(np.int32, 0), (np.int32, 1), (np.float32, 1)])
def test_mod_takes_the_sign_that_it_is_told_to(dtype, fmod):
    check("Mod", INTEGERS.astype(dtype), np.array([[3], [-3]], dtype), fmod=fmod)


@pytest.mark.parametrize("base", [np.float32, np.int64])
@pytest.mark.parametrize("exponent", [np.float32, np.int32])
def test_pow_has_the_type_of_its_base(base, exponent):
    check("Pow", np.array([1, 2, 9], base), np.array([[2], [1.5]]).astype(exponent))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64])
def test_bits(dtype):
    x, y = INTEGERS.astype(dtype), np.array([[0], [3], [7], [70], [-1]]).astype(dtype)
    for operator in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        check(operator, x, y)
    check("BitwiseNot", x)
    for direction in ("LEFT", "RIGHT"):
        check("BitShift", x, y, direction=direction, opset=28, oracle=run_reference)


def test_logic():
    x, y = np.array([True, False]), np.array([[True], [False]])
    for operator in ("And", "Or", "Xor"):
        check(operator, x, y)
    check("Not", x)
    check("Where", y, floats(3), Const(np.float32(7)))


@pytest.mark.parametrize("source", [np.float32, np.float16, np.int64, np.uint8, np.bool_])
@pytest.mark.parametrize("target", ["FLOAT", "DOUBLE", "FLOAT16", "INT32", "UINT8", "BOOL"])
def test_cast(source, target):
    check("Cast", np.array([0, 0.75, 2.5, 100]).astype(source), to=getattr(TensorProto, target))


def test_cast_like_and_bit_cast():
    check("CastLike", X, INTEGERS)
    check("BitCast", X, to=TensorProto.INT32, opset=26, oracle=run_reference)


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        *((name, {}) for name in ("Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "Mish")),
        *((name, {}) for name in ("HardSwish", "HardSigmoid", "LeakyRelu", "Elu", "Selu", "Celu")),
        *((name, {"alpha": 0.3}) for name in ("LeakyRelu", "Elu", "Celu", "ThresholdedRelu")),
        ("Selu", {"alpha": 2.0, "gamma": 3.0}),
        ("HardSigmoid", {"alpha": 0.5, "beta": 0.6}),
        ("Shrink", {"lambd": 1.5, "bias": 0.25}),
    ],
)
def test_activations(operator, attributes):
    check(operator, X, **attributes)


def test_activations_that_onnxruntime_lacks():
    check("Swish", X, alpha=0.5, opset=24, oracle=run_reference)
    check("Celu", X, alpha=-2.0, oracle=run_reference)


@pytest.mark.parametrize("x", [X, INTEGERS])
def test_piecewise_linear_activations_take_integers_too(x):
    check("Relu", x)
    check("PRelu", x, Const([2], x.dtype), oracle=run_reference)


@pytest.mark.parametrize("given", [Const, np.asarray])
@pytest.mark.parametrize("limits", [(-1, 2), (None, 2), (-1, None), (None, None), (2, -1)])
@pytest.mark.parametrize("x", [X, INTEGERS])
def test_clip(x, limits, given):
    check("Clip", x, *(None if limit is None else given(limit, x.dtype) for limit in limits))


def test_clip_has_attributes_before_opset_11():
    check("Clip", X, min=-0.5, opset=9)
