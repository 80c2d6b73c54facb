"""Random operands for the tests of the layers that compute on single values."""

import numpy as np

import pynn

QUANTIZED = ["int8", "uint8", "int16"]
COMPARISONS = {
    "equal": np.equal,
    "not_equal": np.not_equal,
    "greater": np.greater,
    "greater_or_equal": np.greater_equal,
    "less": np.less,
    "less_or_equal": np.less_equal,
}


def floats(*shape, low=-4.0, high=4.0, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(np.float32)


def integers(dtype, *shape, seed=0):
    """Random values from the whole range of the type."""
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def spanning(low, high, dtype):
    """A quantization that covers a range, symmetrically for int16."""
    if np.dtype(dtype) == np.int16:
        return pynn.Quantization(float(np.float32(max(-low, high) / 32767)), 0)
    scale = float(np.float32((high - low) / 255))
    return pynn.Quantization(scale, int(np.iinfo(dtype).min - round(low / scale)))


def quantized(dtype, *shape, low=-4.0, high=4.0, seed=0):
    return pynn.Tensor(integers(dtype, *shape, seed=seed), spanning(low, high, dtype))
