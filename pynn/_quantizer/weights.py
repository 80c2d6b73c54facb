"""Rounding weights and biases to integers."""

from __future__ import annotations

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.quantization import Quantization
from pynn._base.tensor import Tensor
from pynn._quantizer.filters import Filters

_LEAST_SCALE = 1e-20
_FINER = np.linspace(1, 0.7, 7, dtype=np.float32)
_LARGEST_BIAS = 2**30  # leaves room in 32 bits for the products
_LEAST_MULTIPLIER = 2**-24  # from a sum to the output; kernels shift by at most 31 bits
_FEW_CHANNELS = 16
_ROWS_AT_ONCE = 1 << 12


def _best_scales(rows: Array, candidates: Array) -> Array:
    """For each row, the candidate scale that leaves the least squared error in 4 bits."""
    best = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        errors = []
        for scales in candidates[part].T:
            steps = rows[part] / scales[:, None]
            steps -= np.rint(steps).clip(-8, 7)
            errors.append(np.einsum("ij,ij->i", steps, steps) * scales.astype(np.float64) ** 2)
        best[part] = np.choose(np.argmin(errors, axis=0), candidates[part].T)
    return best


def _cancel_errors(steps: Array, rounded: Array, axis: int) -> Array:
    """Round a few of the closest calls the other way, so that errors along `axis` add up to 0."""
    errors = rounded - steps
    excess = np.rint(errors.sum(axis, keepdims=True))
    ranks = np.argsort(np.argsort(-errors * np.sign(excess), axis), axis)
    return np.asarray((rounded - np.sign(excess) * (ranks < np.abs(excess))).clip(-127, 127))


def round_rows(
    rows: Array, least_scales: Array | float = 0, positions: int = 1
) -> tuple[Array, Array]:
    """Integers from -127 to 127, and a scale for each row.

    A filter's `positions` read neighbouring pixels, which are alike, so their errors are made to
    cancel. So are all those of a filter with few channels, which is likely to read a picture.
    """
    peaks = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    scales = np.maximum(np.maximum(peaks / 127, least_scales), _LEAST_SCALE).astype(np.float32)
    steps = rows / scales[:, None]
    rounded = np.rint(steps)
    if positions > 1:
        shape = len(rows), positions, -1
        rounded = _cancel_errors(steps.reshape(shape), rounded.reshape(shape), 1).reshape(
            rows.shape
        )
        if 1 < rows.shape[1] // positions <= _FEW_CHANNELS:
            rounded = _cancel_errors(steps, rounded, 1)
    return rounded.astype(np.int8), scales


def round_blocks(matrix: Array, block_size: int) -> Tensor:
    """4 bits, with a scale for each block of a row. TFLite's scales are positive float16."""
    blocks = matrix.reshape(-1, block_size)
    covering = np.maximum(blocks.max(axis=1) / 7, blocks.min(axis=1) / -8)
    limits = np.finfo(np.float16)
    candidates = (covering[:, None] * _FINER).clip(limits.smallest_subnormal, limits.max)
    scales = _best_scales(blocks, candidates.astype(np.float16).astype(np.float32))
    stored = np.rint(blocks / scales[:, None]).clip(-8, 7).astype(np.int8)
    quantization = Quantization(scales.reshape(len(matrix), -1), 0, 1, block_size=block_size)
    return Tensor(stored.reshape(matrix.shape), quantization, dtype="int4")


def integer_operands(
    filters: Filters, dtype: str, input_scale: float, output_scale: float, input_means: Array | None
) -> tuple[Tensor, Tensor]:
    """The int8 weights and the corrected bias of a layer whose activations are of `dtype`."""
    least = np.maximum(np.abs(filters.bias) / _LARGEST_BIAS, output_scale * _LEAST_MULTIPLIER)
    stored, scales = round_rows(filters.rows, least / input_scale, filters.positions)
    bias = filters.corrected_bias(stored * scales[:, None], input_means)
    bias_quantization = Quantization(scales.astype(np.float64) * input_scale, 0, 0)
    return (
        Tensor(filters.in_layer_order(stored), Quantization(scales, 0, filters.axis)),
        Tensor.quantize(bias, "int32" if dtype == "int8" else "int64", bias_quantization),
    )
