"""Saving quantized ONNX models, whose rounding the format cannot state."""

import warnings

import numpy as np
import pytest
from support.onnx_models import Const, floats, run_onnxruntime
from support.onnx_quantized import Builder, integers, scales
from support.tflite_writing import RESOLVERS, LiteRT, saved

import pynn


def every_value(dtype):
    return np.arange(256).astype(dtype).reshape(4, 64)


def errors_in_litert(proto, feeds, folder):
    with pytest.warns(UserWarning, match="cannot keep ONNX's rounding"):
        data = saved(pynn.read(proto.SerializeToString()), folder)
    (want,) = run_onnxruntime(proto, feeds)
    results = [LiteRT(data, resolver)(*feeds.values())[0] for resolver in RESOLVERS]
    return np.array(results, int) - want


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("step", [0.005819, 0.00431, 0.0331])
def test_a_concatenation_rescales_as_onnx_does(dtype, step, tmp_path):
    b, zero = Builder(), dtype(np.iinfo(dtype).min)
    parts = [b.real(every_value(dtype), each, zero) for each in (0.005717, step)]
    y = b.stored(b("Concat", *parts, axis=0), step, zero)
    np.testing.assert_array_equal(errors_in_litert(*b.build(y), tmp_path), 0)


@pytest.mark.parametrize("step", [1 / 128, 1 / 256, 0.003711])
def test_a_sigmoid_is_rounded_once(step, tmp_path):
    b = Builder()
    y = b("Sigmoid", b.real(every_value(np.uint8), 0.011, np.uint8(100)))
    errors = errors_in_litert(*b.build(b.stored(y, step, np.uint8(0))), tmp_path)
    np.testing.assert_array_equal(errors, 0)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_a_leaky_relu_is_rounded_once(dtype, tmp_path):
    b = Builder()
    y = b("LeakyRelu", b.real(every_value(dtype), 0.09505, dtype(107)), alpha=0.1)
    errors = errors_in_litert(*b.build(b.stored(y, 0.05915, dtype(17))), tmp_path)
    np.testing.assert_array_equal(errors, 0)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_an_average_at_another_scale_is_rounded_once(dtype, tmp_path):
    b = Builder()
    x = b.real(integers(dtype, 1, 4, 8, 8), 0.04724, dtype(38))
    y = b.stored(b("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2]), 0.04004, dtype(32))
    np.testing.assert_array_equal(errors_in_litert(*b.build(y), tmp_path), 0)


def test_quantized_weights_alone_give_no_warning(tmp_path):
    b = Builder()
    weights = b.real(Const(integers(np.int8, 6, 4)), 0.02, np.int8(0))
    proto, _ = b.build(b("MatMul", floats(2, 6), weights))
    with warnings.catch_warnings(action="error"):
        saved(pynn.read(proto.SerializeToString()), tmp_path)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose", "MatMul"])
def test_a_product_of_integers_with_a_float_result_is_written(operator, dtype, tmp_path):
    b = Builder()
    x = b.real(integers(dtype, 1, 4, 5, 4), 0.02, dtype(7))
    shape, axis = ((4, 4), 1) if operator == "MatMul" else ((4, 4, 3, 3), int(operator != "Conv"))
    weights = b.real(Const(integers(np.int8, *shape)), scales(4), np.zeros(4, np.int8), axis=axis)
    proto, feeds = b.build(b(operator, x, weights))
    data = saved(pynn.read(proto.SerializeToString()), tmp_path)
    (want,) = run_onnxruntime(proto, feeds)
    for resolver in RESOLVERS:
        np.testing.assert_allclose(LiteRT(data, resolver)(*feeds.values())[0], want, atol=1e-4)
