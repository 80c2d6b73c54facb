"""The operators that work along axes, matrix products, and random numbers."""

import numpy as np
import pytest
from onnx import TensorProto
from support.onnx_models import Const, check, compared, floats, model, one_node, run_reference

import pynn

X = floats(2, 3, 4)
TIES = np.int32([[3, 1, 3, -5], [0, 0, -5, -5]])
REDUCTIONS = [
    *("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceSumSquare"),
    *("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp"),
]


def load(operator, *inputs, **attributes):
    return pynn.load(model(*one_node(operator, *inputs, **attributes)).SerializeToString())


@pytest.mark.parametrize("operator", REDUCTIONS)
@pytest.mark.parametrize("keepdims", [0, 1])
def test_reductions(operator, keepdims):
    x = abs(X)
    check(operator, x, keepdims=keepdims)
    check(operator, x, Const([-1, 0]), keepdims=keepdims, known="nothing")
    check(operator, x, np.int64([1]), keepdims=keepdims)
    check(operator, x, axes=[1], keepdims=keepdims, opset=11)
    check(operator, x, np.int64([]), noop_with_empty_axes=1, oracle=run_reference)


def test_reductions_of_other_types_and_extremes():
    check("ReduceMax", TIES > 0, Const([1]))
    check("ReduceMin", TIES > -9, Const([1]))
    check("ReduceL2", TIES, Const([0]))
    check("ReduceLogSumExp", np.float32([[500, 501], [-np.inf, -np.inf]]), Const([1]))


@pytest.mark.parametrize("operator", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("last", [0, 1])
def test_searches_break_ties_either_way(operator, last):
    check(operator, TIES, axis=-1, select_last_index=last, known="nothing")
    check(operator, X, keepdims=0, select_last_index=last)


@pytest.mark.parametrize("largest", [0, 1])
def test_top_k(largest):
    check("TopK", TIES, np.int64([3]), largest=largest, outputs=2, known="nothing")
    check("TopK", X, Const([2]), axis=1, largest=largest, outputs=2)
    check("TopK", X, k=2, outputs=2, opset=9)


@pytest.mark.parametrize("operator", ["CumSum", "CumProd"])
@pytest.mark.parametrize("x", [X, X.astype(np.float64), TIES])
def test_running_results(operator, x):
    check(operator, x, Const(-1), opset=26, oracle=run_reference)
    check(operator, x, np.int32(1), exclusive=1, reverse=1, opset=26, oracle=run_reference)


def test_running_log_sum_exp():
    check("LogCumSumExp", X * 100, axis=1, opset=29, oracle=run_reference)


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("axis", [{}, {"axis": 0}, {"axis": 2}, {"axis": -2}])
@pytest.mark.parametrize("known", ["shape", "nothing"])
def test_softmax_merges_the_later_axes_before_opset_13(operator, opset, axis, known):
    check(operator, X, opset=opset, known=known, **axis)


# ---- Products ----


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("left", [(4,), (3, 4), (2, 1, 3, 4)])
@pytest.mark.parametrize("right", [(4,), (4, 5), (3, 4, 5)])
def test_matmul(left, right, dtype):
    check("MatMul", (floats(*left) * 3).astype(dtype), Const(floats(*right) * 3, dtype))


@pytest.mark.parametrize("bias", [None, (5,), (3, 1), ()])
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("factors", [{}, {"alpha": 0.5, "beta": -2.0}])
def test_gemm(bias, transposed, factors):
    c = None if bias is None else Const(np.ones(bias, np.float32).cumsum().reshape(bias))
    a, b = floats(3, 4), floats(4, 5)
    check("Gemm", a, Const(b.T if transposed else b), c, transB=transposed, **factors)
    check("Gemm", a.T if transposed else a, b, c, transA=transposed, **factors)


@pytest.mark.parametrize("operator", ["MatMul", "Gemm"])
def test_constant_weights_reach_the_packed_kernels(operator):
    x = floats(8, 32)
    (step,) = load(operator, x, Const(floats(32, 16))).profile(x).steps
    assert step.kernel != "reference"


def test_fused_products():
    a, b = floats(2, 4, 3), floats(5, 2, 4)
    check("com.microsoft.FusedMatMul", a, b, transA=1, transB=1, transBatchB=1, alpha=0.5)
    for activation, more in [
        ("Relu", {}),
        ("LeakyRelu", {"activation_alpha": 0.3}),
        ("HardSigmoid", {"activation_alpha": 0.3, "activation_beta": 0.4}),
    ]:
        check("com.microsoft.FusedGemm", floats(3, 4), floats(4, 5), activation=activation, **more)


def test_grouped_matmul():
    inputs = floats(3, 4), floats(2, 5, 4), np.int64([[0, 1], [1, 1], [1, 0]]), floats(2, 5)
    check("GroupedMatMul", *inputs, transB=1, opset=29, oracle=run_reference)


def test_determinant():
    check("Det", np.concatenate([floats(3, 4, 4), np.ones((1, 4, 4), np.float32)]))


# ---- Random numbers ----

MANY = np.zeros((100, 100), np.float32)


@pytest.mark.parametrize(
    ("operator", "attributes", "mean", "deviation"),
    [
        ("RandomNormal", {"shape": MANY.shape, "mean": 3.0, "scale": 2.0}, 3, 2),
        ("RandomNormalLike", {}, 0, 1),
        ("RandomUniform", {"shape": MANY.shape, "low": 1.0, "high": 4.0}, 2.5, 3 / 12**0.5),
        ("RandomUniformLike", {"dtype": TensorProto.DOUBLE}, 0.5, 1 / 12**0.5),
        ("Bernoulli", {}, 0.2, 0.4),
    ],
)
def test_draws_follow_their_distribution_and_their_seed(operator, attributes, mean, deviation):
    inputs = [] if "shape" in attributes else [MANY + 0.2]
    loaded = load(operator, *inputs, seed=5.0, **attributes)
    first = loaded(*inputs)
    assert (first.shape, first.dtype) == (MANY.shape, "f8" if "dtype" in attributes else "f4")
    np.testing.assert_allclose([first.mean(), first.std()], [mean, deviation], atol=deviation / 25)
    compared.add(operator)
    assert not np.array_equal(loaded(*inputs), first)
    assert np.array_equal(load(operator, *inputs, seed=5.0, **attributes)(*inputs), first)
    assert not np.array_equal(load(operator, *inputs, seed=6.0, **attributes)(*inputs), first)


def test_multinomial():
    logits = np.log(np.float32([[0.25, 0.75]]))
    classes = load("Multinomial", logits, sample_size=10_000)(logits)
    assert (classes.dtype, classes.shape) == (np.int32, (1, 10_000))
    assert classes.mean() == pytest.approx(0.75, abs=0.02)
    compared.add("Multinomial")


def test_dropout_drops_nothing_and_refuses_to_train():
    check("Dropout", X, Const(0.5, np.float32), Const(False), outputs=2)
    with pytest.raises(pynn.UnsupportedError, match="training mode"):
        load("Dropout", X, Const(0.5, np.float32), Const(True))
