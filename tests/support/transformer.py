"""NumPy formulas for the layers of a transformer, in float64."""

import numpy as np


def standardize(x, axes, epsilon, centre=True):
    x = x.astype(np.float64)
    x = x - x.mean(axes, keepdims=True) if centre else x
    return x / np.sqrt((x**2).mean(axes, keepdims=True) + epsilon)


def in_layout(array, layout):
    """From the order BHSD."""
    return np.ascontiguousarray(np.einsum(f"BHSD->{layout}", array))


def attention_weights(layer, query, keys, mask=None, offsets=0, lengths=None, sinks=None):
    keys = np.repeat(keys.astype(np.float64), query.shape[1] // keys.shape[1], 1)
    scores = query @ keys.swapaxes(2, 3) * (layer.scale or query.shape[3] ** -0.5)
    if layer.softcap:
        scores = layer.softcap * np.tanh(scores / layer.softcap)
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    key = np.arange(keys.shape[2])
    ahead = key - np.reshape(offsets, (-1, 1, 1, 1)) - np.arange(query.shape[2])[:, None]
    right = 0 if layer.causal else layer.right_window
    hidden = (right >= 0) & (ahead > right) | (layer.left_window >= 0) & (
        -ahead > layer.left_window
    )
    if lengths is not None:
        hidden = hidden | (key >= np.reshape(lengths, (-1, 1, 1, 1)))
    powers = np.exp(np.where(hidden, -np.inf, scores))
    total = powers.sum(3, keepdims=True) + (0 if sinks is None else np.exp(sinks)[:, None, None])
    return powers / np.where(total == 0, 1, total)


def attention(layer, query, keys, values, *others, **named):
    """With all operands in the order BHSD."""
    weights = attention_weights(layer, query, keys, *others, **named)
    return weights @ np.repeat(values, query.shape[1] // values.shape[1], 1)


def rotary(x, angles, interleaved=False):
    """Rotates as many pairs as there are angles, as complex numbers."""
    pairs = angles.shape[-1]
    first = slice(0, 2 * pairs, 2) if interleaved else slice(0, pairs)
    second = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    turned = (x[..., first] + 1j * x[..., second]) * np.exp(1j * angles.astype(np.float64))
    result = x.astype(np.float64)
    result[..., first], result[..., second] = turned.real, turned.imag
    return result
