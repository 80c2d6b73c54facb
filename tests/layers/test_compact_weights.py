"""Constants that are 4-bit or quantized in blocks, on the reference kernels."""

import pickle

import numpy as np
import pytest

import pynn
from pynn import Quantization, Tensor, layers

RANGES = {"int4": (-8, 7), "uint4": (0, 15), "int8": (-128, 127), "uint8": (0, 255)}


def in_blocks(shape, dtype, axis, size):
    """Random weights, and their real values by NumPy."""
    rng = np.random.default_rng(0)
    low, high = RANGES[dtype]
    stored = rng.integers(low, high + 1, shape).astype(dtype.replace("4", "8"))
    blocks = [-(-n // size) if i == axis else n for i, n in enumerate(shape)]
    scales = rng.normal(size=blocks).astype(np.float32)
    points = rng.integers(low, high + 1, blocks)
    whole = tuple(slice(n) for n in shape)
    real = (stored - points.repeat(size, axis)[whole]) * scales.repeat(size, axis)[whole]
    rule = Quantization(scales, points, axis, block_size=size)
    return Tensor(stored, rule, dtype=dtype), real.astype(np.float32)


def network_of(descriptor, *operands):
    net = pynn.Network()
    slots = [
        net.constant(value)
        if isinstance(value, Tensor)
        else net.input("x", value.shape, value.dtype)
        for value in operands
    ]
    net.output("y", net.add(descriptor, *slots))
    return net


def run(descriptor, *operands):
    inputs = [value for value in operands if not isinstance(value, Tensor)]
    return network_of(descriptor, *operands).compile(backend="reference")(*inputs)


@pytest.mark.parametrize("dtype", RANGES)
@pytest.mark.parametrize("axis", [0, 1])
def test_layers_read_the_real_values_of_blocks(dtype, axis):
    weights, real = in_blocks((7, 11), dtype, axis, 4)
    np.testing.assert_array_equal(weights.dequantize(), real)
    np.testing.assert_array_equal(run(layers.Dequantize(), weights), real)
    picks = np.int32([6, 0, 3])
    np.testing.assert_array_equal(run(layers.Gather(), weights, picks), real[picks])
    identity = np.eye(7, dtype=np.float32)
    for product in layers.FullyConnected(transpose_weights=False), layers.BatchMatMul():
        np.testing.assert_array_equal(run(product, identity, weights), real)


def test_4_bit_weights_may_have_a_scale_per_channel():
    stored = np.arange(-8, 7).reshape(3, 5)
    weights = Tensor(stored, Quantization([1, 2, 4], [0, 1, -8], axis=0), dtype="int4")
    real = (stored - [[0], [1], [-8]]) * [[1], [2], [4]]
    np.testing.assert_array_equal(run(layers.Gather(), weights, np.int32([0, 1, 2])), real)


@pytest.mark.parametrize("dtype", RANGES)
def test_a_constant_survives_copying_and_pickling(dtype):
    weights, _ = in_blocks((3, 5), dtype, 1, 2)
    net = pickle.loads(pickle.dumps(network_of(layers.Dequantize(), weights).copy()))
    value = net.layers[0].outputs[0].value
    assert value.info == weights.info == pickle.loads(pickle.dumps(weights.info))
    np.testing.assert_array_equal(value, weights)


@pytest.mark.parametrize("dtype", ["int4", "uint4"])
def test_quantizing_in_blocks_errs_by_half_a_step_of_each(dtype):
    real = np.random.default_rng(0).normal(size=(3, 10)) * np.repeat([1, 100, 0.01], 4)[:10]
    weights = Tensor.quantize(real, dtype, axis=-1, block_size=4)
    assert (weights.info.dtype_name, weights.quantization.scale.shape) == (dtype, (3, 3))
    steps = weights.quantization.scale.repeat(4, 1)[:, :10]
    assert np.all(steps[:, 8:] < 0.01)
    assert np.all(abs(weights.dequantize() - real) <= 0.501 * steps)


def test_other_layers_refuse_them_and_name_those_that_do_not():
    weights, _ = in_blocks((2, 4), "int8", 1, 2)
    with pytest.raises(pynn.UnsupportedError, match=r"quantized in blocks.*Dequantize"):
        run(layers.Transpose((1, 0)), weights)


def test_integer_products_refuse_blocks():
    weights, _ = in_blocks((4, 4), "int8", 1, 2)
    with pytest.raises(pynn.UnsupportedError, match="must then be float, not int8"):
        run(layers.FullyConnected(), np.zeros((1, 4), np.int8), weights)


def test_only_constants_can_be_in_blocks():
    weights, _ = in_blocks((2, 4), "int8", 1, 2)
    with pytest.raises(pynn.ValidationError, match="only a constant"):
        pynn.Network().input("x", weights.info)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Tensor([8], dtype="int4"), "holds -8 to 7"),
        (lambda: Tensor([0.5], dtype="uint4"), "holds integers"),
        (lambda: Quantization([[1.0]], block_size=2), "need axis="),
        (lambda: Quantization([1.0], axis=0, block_size=0), "positive block_size"),
        (lambda: Tensor(np.int8([1] * 5), Quantization([1, 1], 0, 0, block_size=2)), "do not fit"),
        (lambda: Tensor(np.int16([1]), Quantization([1], 0, 0, block_size=2)), "4-bit or 8-bit"),
    ],
)
def test_what_does_not_fit_is_refused(make, message):
    with pytest.raises(pynn.InputError, match=message):
        make()
