"""The normalizations and gated activations of transformers, against ONNX's own runtimes."""

import math

import numpy as np
import pytest
from support.neural import channels_first, sigmoid
from support.onnx_models import Const, check, floats, run_reference
from support.transformer import standardize

X, GAMMA, BETA = floats(2, 3, 8), floats(8), floats(8, seed=1)


def gives(*expected):
    """An oracle for what ONNX Runtime has only on GPUs."""
    return lambda *_: [np.float32(values) for values in expected]


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


@pytest.mark.parametrize("axis", [-1, 1])
def test_layer_normalizations_with_their_statistics(axis):
    gamma = Const(floats(*X.shape[axis:]))
    check("LayerNormalization", X, gamma, gamma, axis=axis, epsilon=0.1, outputs=3)
    check("SimplifiedLayerNormalization", X, gamma, axis=axis, outputs=2)
    check("RMSNormalization", X, gamma, axis=axis, opset=23)


def test_skip_layer_normalizations_give_their_sum():
    skip, bias = floats(1, 3, 8), Const(floats(8, seed=2))
    check("com.microsoft.SkipLayerNormalization", X, skip, GAMMA, BETA, bias, outputs=4)
    check("com.microsoft.SkipSimplifiedLayerNormalization", X, skip, GAMMA, bias, outputs=4)


@pytest.mark.parametrize("full", [False, True])
def test_embed_layer_normalization(full):
    ids, mask = np.int32([[4, 0, 2], [1, 3, 3]]), np.int32([[1, 1, 0], [1, 0, 0]])
    words, positions, segments = (Const(floats(rows, 8)) for rows in (5, 6, 2))
    operands = [ids, mask, words, positions, segments, GAMMA, BETA, mask, ids]
    for optional in () if full else (1, 4, 7, 8):
        operands[optional] = None
    check("com.microsoft.EmbedLayerNormalization", *operands, outputs=3)


def test_group_normalization_scales_groups_before_opset_21_and_channels_since():
    x = floats(2, 8, 3, 5)
    check("GroupNormalization", x, GAMMA, BETA, num_groups=2)
    plain = standardize(x.reshape(2, 2, -1), 2, 1e-5)
    expected = gives((plain * GAMMA[:2, None] + BETA[:2, None]).reshape(x.shape))
    check("GroupNormalization", x, GAMMA[:2], BETA[:2], num_groups=2, opset=18, oracle=expected)


@pytest.mark.parametrize("channels_last", [0, 1])
def test_group_norm_with_a_skip_and_an_activation(channels_last):
    x, skip, arrange = (
        floats(2, 3, 5, 8),
        floats(2, 8),
        np.asarray if channels_last else channels_first,
    )
    total = x + skip[:, None, None] + BETA
    y = standardize(total.reshape(2, 15, 2, 4), (1, 3), 1e-5).reshape(x.shape) * GAMMA + BETA
    fields = {"groups": 2, "channels_last": channels_last}
    expected = gives(arrange(y), arrange(total))
    operands = arrange(x), GAMMA, BETA, skip, BETA
    check(
        "com.microsoft.SkipGroupNorm", *operands, activation=0, outputs=2, oracle=expected, **fields
    )
    expected = gives(arrange(y * sigmoid(y)))
    operands = arrange(total), GAMMA, BETA
    check("com.microsoft.GroupNorm", *operands, activation=1, oracle=expected, **fields)


def test_mean_variance_normalization():
    x = floats(2, 3, 4, 5)
    check("MeanVarianceNormalization", x)
    check("MeanVarianceNormalization", x, axes=[1, 3])
    check("MeanVarianceNormalization", x, across_channels=1, normalize_variance=0, opset=8)


def test_gelus():
    check("Gelu", X)
    check("Gelu", X, approximate="tanh")
    check("com.microsoft.Gelu", X)
    check("com.microsoft.BiasGelu", X, BETA)
    check("com.microsoft.FastGelu", X, BETA)
    check("com.microsoft.QuickGelu", X)
    weights = floats(8, 8)
    expected = check("com.microsoft.FastGelu", X @ weights, BETA)
    check("com.microsoft.GemmFastGelu", X, Const(weights), BETA, oracle=gives(*expected))


def test_gated_activations():
    other = floats(2, 3, 8, seed=1)
    check("SwiGLU", X, other, alpha=0.5, opset=28, oracle=run_reference)
    check("GeGLU", X, other, opset=29, oracle=gives(gelu(X) * other))
    left, right = np.split(X + BETA, 2, -1)
    check("com.microsoft.BiasSplitGelu", X, BETA, oracle=gives(left * gelu(right)))
    check("com.microsoft.BiasAdd", X, BETA, other, oracle=gives(X + BETA + other))
