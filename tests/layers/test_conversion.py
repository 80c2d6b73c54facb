"""The layers that change the data type, against NumPy."""

import itertools

import numpy as np
import pytest
from support.one_layer import assert_same, assert_steps, real, run
from support.pointwise import QUANTIZED, floats, integers, quantized, spanning

import pynn
from pynn import layers

PLAIN = ["bool", "uint8", "int16", "uint32", "int64", "float16", "float32", "float64", "complex64"]


def test_quantize_takes_ties_away_from_zero_and_saturates():
    x = np.float32([0.25, -0.25, 0.75, 1e9, -np.inf, np.nan])
    found = run(layers.Quantize(), x, dtype="int8", quantization=pynn.Quantization(0.5, 10))
    assert_same(found, np.int8([11, 9, 12, 127, -128, 10]))


def test_quantize_and_dequantize_per_axis():
    q = pynn.Quantization([0.5, 0.25], [0, 3], axis=0)
    x, stored = np.float32([[1, -2], [1, -2]]), np.int8([[2, -4], [7, -5]])
    assert_same(run(layers.Quantize(), x, dtype="int8", quantization=q), stored)
    assert_same(run(layers.Dequantize(), pynn.Tensor(stored, q)), x)


@pytest.mark.parametrize(("source", "target"), list(itertools.product(QUANTIZED, repeat=2)))
def test_quantize_converts_between_quantized_types(source, target):
    x, output = quantized(source, 200), spanning(-3, 5, target)
    found = run(layers.Quantize(), x, dtype=target, quantization=output)
    assert_steps(found, real(x), output)


def test_quantize_asks_for_its_output_to_be_declared():
    with pytest.raises(pynn.ValidationError, match="declare its type and quantization"):
        run(layers.Quantize(), floats(2))


@pytest.mark.parametrize("dtype", QUANTIZED)
def test_dequantize_gives_the_nearest_float(dtype):
    x = quantized(dtype, 100, low=-1)
    assert_same(run(layers.Dequantize(), x), real(x).astype(np.float32))


def test_fake_quantization_gives_arm_nns_codes():
    x = np.float32([-11, -5, 0, 5, 11])
    found = run(layers.FakeQuantization(-10, 10), x)
    assert_same(found, np.float32([0, 63, 127, 191, 255]))


@pytest.mark.parametrize(
    ("low", "high", "narrow", "expected"),
    [(-0.1, 63.65, False, [0, 0, 0.25, 63.75]), (-0.125, 63.375, True, [-0.25, 0, 0.25, 63.25])],
)
def test_fake_quantization_moves_its_range_to_hold_zero(low, high, narrow, expected):
    layer = layers.FakeQuantization(low, high, narrow_range=narrow, dequantize=True)
    assert_same(run(layer, np.float32([-1, 0.1, 0.26, 64])), np.float32(expected))


@pytest.mark.parametrize("layer", [layers.FakeQuantization(1, 0), layers.FakeQuantization(bits=40)])
def test_fake_quantization_checks_its_parameters(layer):
    with pytest.raises(pynn.ValidationError, match="expected"):
        run(layer, floats(2))


@pytest.mark.parametrize("source", PLAIN)
def test_cast_matches_numpy_between_all_types(source):
    x = np.float32([0, 0.75, 1, 2.5, 200]).astype(source)
    for target in PLAIN:
        assert_same(run(layers.Cast(), x, dtype=target), x.real.astype(target))


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (layers.Cast(), [-2, 2, 44, 127, 0]),
        (layers.Cast("nearest", saturate=True), [-3, 3, 127, 127, 0]),
        (layers.Cast("floor", saturate=True), [-3, 2, 127, 127, 0]),
    ],
)
def test_cast_rounds_and_overflows_as_asked(layer, expected):
    x = np.float32([-2.5, 2.5, 300, np.inf, np.nan])
    assert run(layer, x, dtype="int8").tolist() == expected


@pytest.mark.parametrize("target", ["uint8", "int32", "float32"])
def test_cast_narrows_int64_as_numpy_does(target):
    x = np.append(integers("int64", 20), 2**60 + 2**36 + 1)
    assert_same(run(layers.Cast(), x, dtype=target), x.astype(target))


def test_cast_ignores_quantization():
    x = quantized("uint8", 9)
    assert_same(run(layers.Cast(), x, dtype="float32"), x.numpy().astype(np.float32))


def test_float16_conversions_match_numpy():
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    assert_same(run(layers.ConvertFp16ToFp32(), halves), halves.astype(np.float32))
    x = floats(1000) ** 7
    assert_same(run(layers.ConvertFp32ToFp16(), x), x.astype(np.float16))


def test_bfloat16_keeps_eight_bits_with_ties_to_even():
    net = pynn.Network()
    narrow = net.add(layers.ConvertFp32ToBf16(), net.input("x", (4,)))
    net.output("y", net.add(layers.ConvertBf16ToFp32(), narrow))
    found = net.compile(backend="reference")(np.float32([255, 257, 259, -np.inf]))
    assert_same(found, np.float32([255, 256, 260, -np.inf]))


def test_bitcast_adds_or_takes_the_last_axis():
    x = floats(2, 3)
    as_bytes = x.view(np.uint8).reshape(2, 3, 4)
    assert_same(run(layers.Bitcast(), x, dtype="int32"), x.view(np.int32))
    assert_same(run(layers.Bitcast(), x, dtype="uint8"), as_bytes)
    assert_same(run(layers.Bitcast(), as_bytes, dtype="float32"), x)
    with pytest.raises(pynn.ValidationError, match="last size of 2"):
        run(layers.Bitcast(), x, dtype="int64")
