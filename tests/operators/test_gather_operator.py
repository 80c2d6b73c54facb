"""Gather by indices that arrive at run time, against NumPy."""

import numpy as np
import pytest
from support.one_layer import quantized, real

import pynn
from pynn import layers


def compiled(descriptor, table, indices, threads=1, **result):
    network = pynn.Network()
    source = network.input("indices", indices.shape, indices.dtype)
    network.output("picked", network.add(descriptor, table, source, **result))
    return network.compile(threads=threads)


def gathered(descriptor, table, indices, **options):
    model = compiled(descriptor, table, indices, **options)
    assert [step.kernel for step in model.profile(indices).steps] == ["indexed_copy"]
    return model(indices)


@pytest.mark.parametrize("index_type", ["int32", "int64"])
@pytest.mark.parametrize("length", [1, 2, 3, 4, 7, 8, 16, 17, 64, 100, 257])
def test_slices_of_every_size_are_picked(index_type, length):
    rng = np.random.default_rng(length)
    table = rng.integers(0, 256, (3, 11, length), np.uint8)
    indices = rng.integers(-11, 11, (2, 150)).astype(index_type)
    found = gathered(layers.Gather(1, negative_indices=True), table, indices, threads=3)
    np.testing.assert_array_equal(found, np.take(table, indices, 1), strict=True)


def test_each_batch_has_its_own_indices():
    rng = np.random.default_rng(0)
    table, indices = rng.random((2, 3, 5, 4), np.float32), rng.integers(5, size=(2, 7))
    expected = [np.take(part, picks, 1) for part, picks in zip(table, indices, strict=True)]
    np.testing.assert_array_equal(gathered(layers.Gather(2, 1), table, indices), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize(("scale", "zero", "axis"), [(0.3, 9, None), ((0.1, 0.7), (3, 120), 0)])
def test_an_8_bit_table_is_dequantized(dtype, scale, zero, axis):
    table = quantized(np.arange(2 * 259).reshape(2, 259).astype(dtype), dtype, scale, zero, axis)
    indices = np.array([1, 0, 1], np.int32)
    found = gathered(layers.Gather(), table, indices, dtype="float32")
    np.testing.assert_array_equal(found, real(table)[indices].astype(np.float32), strict=True)


@pytest.mark.parametrize(
    ("index", "negative"), [(4, False), (-1, False), (-5, True), (2**32, True), (-(2**63), True)]
)
def test_a_bad_index_is_reported_and_the_model_stays_usable(index, negative):
    table, indices = np.arange(4, dtype=np.float32), np.array([0, index])
    model = compiled(layers.Gather(negative_indices=negative), table, indices)
    with pytest.raises(pynn.InputError, match=str(index)):
        model(indices)
    assert model(np.array([3, 1])).tolist() == [3, 1]
