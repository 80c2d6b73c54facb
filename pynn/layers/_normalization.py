"""Normalization."""

from typing import Literal

from pynn.layers._descriptor import Descriptor, Layout

__all__ = [
    "BatchNormalization",
    "GroupNormalization",
    "InstanceNormalization",
    "L2Normalization",
    "LayerNormalization",
    "Normalization",
    "RmsNormalization",
]


class BatchNormalization(Descriptor):
    """``(x - mean) / sqrt(variance + epsilon) * gamma + beta``.

    The inputs are x, then the mean, variance, beta and gamma of each channel.
    """

    epsilon: float = 1e-4
    layout: Layout = "NHWC"


class InstanceNormalization(Descriptor):
    """`BatchNormalization` with the mean and variance of each channel of each image."""

    gamma: float = 1.0
    beta: float = 0.0
    epsilon: float = 1e-12
    layout: Layout = "NHWC"


class L2Normalization(Descriptor):
    """Divides each vector of channels by its length. A rank below 4 counts as having leading 1s.

    Parameters
    ----------
    bound
        "squares" is Arm NN's ``x / sqrt(max(sum(x**2), epsilon))``. "norm" is TFLite's
        ``x / max(sqrt(sum(x**2)), 1e-6)``, in fixed point for an 8-bit output of scale 1/128.
    """

    epsilon: float = 1e-12
    bound: Literal["squares", "norm"] = "squares"
    layout: Layout = "NHWC"


class Normalization(Descriptor):
    """Local response normalization: ``x / (k + alpha * sum(x**2)) ** beta``.

    Parameters
    ----------
    size
        The sum reaches ``size // 2`` to either side. `alpha` is not divided by it.
    channels
        The sum is across neighbouring channels, or over a square within one channel.
    method
        "local_contrast" can be read and saved, but as in Arm NN it does not run.
    """

    size: int = 5
    alpha: float = 1.0
    beta: float = 0.5
    k: float = 1.0
    channels: Literal["across", "within"] = "across"
    method: Literal["local_brightness", "local_contrast"] = "local_brightness"
    layout: Layout = "NHWC"


class LayerNormalization(Descriptor):
    """``(x - mean) / sqrt(variance + epsilon) * gamma + beta`` over the axes from `axis` on.

    The inputs are x and, both optional, gamma and beta, which broadcast to it.
    """

    axis: int = -1
    epsilon: float = 1e-5


class RmsNormalization(Descriptor):
    """``x / sqrt(mean(x**2) + epsilon) * gamma + beta``, otherwise as `LayerNormalization`."""

    axis: int = -1
    epsilon: float = 1e-5


class GroupNormalization(Descriptor):
    """`LayerNormalization` over each group of consecutive channels of each batch.

    The inputs are x, of any rank from 2, and optionally the gamma and beta of each channel.

    Parameters
    ----------
    groups
        0 stands for as many as there are channels.
    """

    groups: int = 1
    epsilon: float = 1e-5
    layout: Layout = "NHWC"
