"""The shortcuts of the pooling kernels, over every value that they can meet."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.backends import FAST_BACKENDS

import pynn
from pynn import layers

pytestmark = pytest.mark.parametrize("backend", FAST_BACKENDS)


def pool(backend, descriptor, image, quantization=None):
    network = pynn.Network()
    source = network.input("x", image.shape, image.dtype, quantization)
    network.output("y", network.add(descriptor, source))
    return network.compile(backend=backend)(image)


@pytest.mark.parametrize("activation", ["none", "relu6"])
def test_a_float16_maximum_orders_every_value_and_keeps_every_nan(backend, activation):
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    shuffled = np.random.default_rng(0).permutation(values)
    others = np.roll(values, 1), shuffled, np.full_like(values, np.inf), -values
    image = np.stack([np.stack([values, other]) for other in others])[None]
    bounds = (0, 6) if activation == "relu6" else (-np.inf, np.inf)
    with np.errstate(invalid="ignore"):
        expected = image.astype(np.float32).max(axis=2, keepdims=True).clip(*bounds)
    found = pool(backend, layers.Pooling2d("max", (1, 2), activation=activation), image)
    np.testing.assert_array_equal(found.astype(np.float32), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("size", [(2, 2), (2, 3), (3, 3)])
@pytest.mark.parametrize("method", ["exclude", "ignore_value"])
def test_a_small_average_rounds_every_sum_away_from_zero(backend, dtype, size, method):
    """From each channel to the next one pixel rises by 1, so each window meets all its sums."""
    low, zero = np.iinfo(dtype).min, 37
    order = np.arange(9).reshape(1, 3, 3, 1)
    image = (low + (np.arange(9 * 255 + 1) + order) // 9).astype(dtype)

    def sums(values, padding):
        padded = np.pad(values, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=padding)
        return sliding_window_view(padded, size, (1, 2)).sum(axis=(-1, -2), dtype=np.int64)

    counted = method == "ignore_value"
    total, divisor = sums(image, zero * counted), sums(np.ones_like(image), counted)
    expected = np.sign(total) * ((2 * abs(total) + divisor) // (2 * divisor))
    descriptor = layers.Pooling2d("average", size, 1, 1, method)
    found = pool(backend, descriptor, image, pynn.Quantization(0.1, zero))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("width", [18, 19, 21])
def test_an_image_beyond_the_cache_is_pooled_in_strips(backend, stride, width):
    image = np.random.default_rng(0).integers(-128, 128, (1, 24, width, 2500), np.int8)
    padded = np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-128)
    rows = np.maximum.reduce([padded[:, y : y + 24 : stride] for y in range(3)])
    expected = np.maximum.reduce([rows[:, :, x : x + width : stride] for x in range(3)])
    found = pool(backend, layers.Pooling2d("max", 3, stride, 1), image, pynn.Quantization(0.1, 0))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("seed", range(24))
def test_volumes_are_pooled_as_by_the_reference(backend, seed):
    rng = np.random.default_rng(seed)
    kind, dtype = [("max", "float32"), ("average", "float32"), ("max", "int8")][seed % 3]
    size, stride = rng.integers(1, 6, 3), rng.integers(1, 4, 3)
    padding = rng.integers(0, size[:, None], (3, 2)).tolist()
    method, activation = rng.choice(["exclude", "ignore_value"]), rng.choice(["none", "relu6"])
    descriptor = layers.Pooling3d(
        kind, size.tolist(), stride.tolist(), padding, str(method), activation=str(activation)
    )
    x = rng.integers(-99, 99, (2, 6, 9, 8, 300 if seed < 3 else 5)).astype(dtype)
    network = pynn.Network()
    quantization = pynn.Quantization(0.1, 3) if dtype == "int8" else None
    network.output("y", network.add(descriptor, network.input("x", x.shape, dtype, quantization)))
    model = network.compile(backend=backend, threads=2)
    np.testing.assert_allclose(model(x), network.compile(backend="reference")(x), atol=1e-4)
    assert "_pool_" in model.profile(x, runs=1).steps[0].kernel
