"""Operators that ONNX has dropped, and those of ONNX Runtime that restate standard ones."""

import numpy as np
import pytest
from support.onnx_models import Const, check, floats, model, node

import pynn

X = floats(2, 3, 5, 6)


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("Affine", {"alpha": 2.0, "beta": -1.0}),
        ("Crop", {"border": [1, 2, 0, 1]}),
        ("Crop", {"border": [1, 2, 0, 0], "scale": [2, 3]}),
        ("ImageScaler", {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}),
        ("ParametricSoftplus", {"alpha": 2.0, "beta": 0.5}),
        ("Scale", {"scale": 3.0}),
        ("ScaledTanh", {"alpha": 2.0, "beta": 0.5}),
    ],
)
def test_dropped_operators(operator, attributes):
    check(operator, X, opset=9, **attributes)


def test_dynamic_slice():
    check("DynamicSlice", X, np.array([1, -4]), np.array([3, 9]), Const([1, 3]), opset=9)


def test_standard_operators_in_the_other_domain():
    check("com.microsoft.ExpandDims", X, Const(-2, np.int32))
    check("com.microsoft.GatherND", X, np.array([[1, 2], [0, 0]]))
    check("com.microsoft.Pad", X, Const([0, 0, 1, 2, 0, 1, 0, 1]), Const([2], np.float32))
    check("com.microsoft.Trilu", X, Const(1), upper=0)
    check("com.microsoft.TransposeMatMul", X, X, transB=1, alpha=0.5)


@pytest.mark.parametrize(
    ("activation", "attributes"),
    [
        ("Selu", {"activation_alpha": 1.5, "activation_gamma": 0.5}),
        ("Softsign", {}),
        ("ThresholdedRelu", {"activation_alpha": 0.3}),
        ("ParametricSoftplus", {"activation_alpha": 2.0, "activation_beta": 0.5}),
        ("HardSigmoid", {"activation_alpha": 0.3, "activation_beta": 0.4}),
    ],
)
def test_a_fused_activation_has_attributes_of_its_own(activation, attributes):
    inputs = floats(3, 4), Const(floats(4, 5)), Const(floats(5))
    check("com.microsoft.FusedGemm", *inputs, alpha=0.7, activation=activation, **attributes)


def test_a_model_that_was_laid_out_for_one_cpu_is_refused_with_the_remedy():
    proto = model([node("com.microsoft.nchwc.ReorderInput", "x", "y")], {"x": X}, "y")
    with pytest.raises(pynn.UnsupportedError, match="ORT_ENABLE_EXTENDED"):
        pynn.load(proto.SerializeToString())
