"""Tensor, TensorInfo and Quantization."""

import pickle

import numpy as np
import pytest

import pynn
from pynn import Quantization, Tensor, TensorInfo, layers


def test_tensor_shares_memory_in_every_direction():
    array = np.zeros((2, 3), np.int8)
    tensor = Tensor(array, Quantization(0.5, 1))
    for view in (tensor.numpy(), np.asarray(tensor), np.from_dlpack(tensor)):
        assert np.shares_memory(view, array)
    assert not np.shares_memory(np.array(tensor), array)
    assert tensor.info == TensorInfo((2, 3), "int8", Quantization(0.5, 1))


def test_quantizing_rounds_halves_away_from_zero_and_saturates():
    values = [-1e9, -0.75, -0.25, 0.25, 0.75, np.nan, np.inf]
    tensor = Tensor.quantize(values, "int8", Quantization(0.5, 3))
    assert tensor.numpy().tolist() == [-128, 1, 2, 4, 5, 3, 127]
    assert tensor.dequantize().tolist() == [-65.5, -1, -0.5, 0.5, 1, 0, 62]


def test_quantizing_matches_the_quantize_layer():
    values = np.random.default_rng(0).normal(0, 3, 5000).astype(np.float32)
    values[:200] = (np.arange(-100, 100) + 0.5) * np.float32(0.05)
    q = Quantization(0.05, -7)
    net = pynn.Network()
    x = net.input("x", values.shape)
    net.output("y", net.add(layers.Quantize(), x, dtype="int8", quantization=q))
    np.testing.assert_array_equal(Tensor.quantize(values, "int8", q), net.compile()(values))


@pytest.mark.parametrize(
    ("low", "high", "dtype", "scale", "zero_point"),
    [
        (-1, 1.55, "uint8", 0.01, 100),
        (-1, 1.55, "int8", 0.01, -28),
        (1, 2.55, "uint8", 0.01, 0),
        (-32.767, 1, "int16", 0.001, 0),
        (0, 0, "uint8", 1, 0),
    ],
)
def test_range_covers_zero_exactly(low, high, dtype, scale, zero_point):
    assert Quantization.from_range(low, high, dtype) == Quantization(scale, zero_point)


def test_per_axis_quantizing_is_symmetric():
    tensor = Tensor.quantize([[1.27, -25.4], [-0.5, 10]], "int8", axis=-1)
    assert tensor.quantization == Quantization([0.01, 0.2], 0, axis=1)
    assert tensor.numpy().tolist() == [[127, -127], [-50, 50]]
    np.testing.assert_allclose(tensor.dequantize(), [[1.27, -25.4], [-0.5, 10]], rtol=1e-6)


@pytest.mark.parametrize(
    "value",
    [TensorInfo(None, None), TensorInfo((), "bfloat16"), Quantization([1, 2], [3, 4], 0)],
    ids=repr,
)
def test_descriptions_are_values(value):
    twin = pickle.loads(pickle.dumps(value))
    assert twin == value
    assert hash(twin) == hash(value)
    assert eval(repr(value), vars(pynn)) == value


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Quantization(0, 0), "positive"),
        (lambda: Quantization(1, 0.5), "integer"),
        (lambda: Quantization([1, 2], 0), "axis="),
        (lambda: Quantization([1, 2], [0, 0, 0], 0), "3 zero points"),
        (lambda: Quantization.from_range(1, 0, "int8"), "low <= high"),
        (lambda: TensorInfo((-1,)), "written None"),
        (lambda: TensorInfo((1,), "uint64"), "not one of pynn's data types"),
        (lambda: TensorInfo((1,), "float32", Quantization(1)), "only integer types"),
        (lambda: TensorInfo((1,), "int8", Quantization(1, 128)), "outside int8's range"),
        (lambda: TensorInfo((3,), "int8", Quantization([1, 2], 0, 0)), "do not fit shape"),
        (lambda: Tensor.quantize([1.0], "int8", axis=1), "no axis 1"),
    ],
)
def test_contradictions_are_refused(make, message):
    with pytest.raises(pynn.InputError, match=message):
        make()
