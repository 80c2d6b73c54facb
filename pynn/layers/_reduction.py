"""Layers that work along an axis. A negative axis counts from the end."""

from typing import Literal

from pynn.layers._descriptor import Descriptor, Ints

__all__ = [
    "ArgMinMax",
    "CumulativeLogSumExp",
    "CumulativeProduct",
    "CumulativeSum",
    "LogSoftmax",
    "Mean",
    "Reduce",
    "SegmentReduce",
    "Softmax",
    "TopK",
]


class Softmax(Descriptor):
    """Gives ``exp(beta * x)`` over its sum along an axis.

    Parameters
    ----------
    beta
        The factor of the input.
    axis
        The axis along which the results sum to 1.
    precise
        Compute int16 through real values, as Arm NN does, and not through TFLite's tables.
    """

    beta: float = 1.0
    axis: int = -1
    precise: bool = False


class LogSoftmax(Descriptor):
    """Gives the logarithm of `Softmax`, whose parameters it has."""

    beta: float = 1.0
    axis: int = -1
    precise: bool = False


class Reduce(Descriptor):
    """Combines the values along some axes.

    Parameters
    ----------
    function
        How to combine them. ``"any"`` and ``"all"`` take bool. ``"max"`` and ``"min"`` pass over
        NaN, and the mean of plain integers is truncated.
    axes
        The axes, unless a second input supplies them. An empty list means all.
    keep_dims
        Keep each reduced axis, with size 1.
    listed_only
        No axes means none, as in TFLite.
    at_least_1d
        Give the shape ``(1,)`` in place of a scalar, as Arm NN does.
    precise
        Round a quantized product once, as Arm NN does, and not after each factor.
    """

    function: Literal["sum", "mean", "max", "min", "prod", "any", "all"] = "sum"
    axes: Ints = ()
    keep_dims: bool = False
    listed_only: bool = False
    at_least_1d: bool = False
    precise: bool = False


class Mean(Descriptor):
    """Averages along some axes: `Reduce` with the function ``"mean"``."""

    axes: Ints = ()
    keep_dims: bool = False
    listed_only: bool = False
    at_least_1d: bool = False
    precise: bool = False


class ArgMinMax(Descriptor):
    """Finds the position of the first extreme, as int32 unless the output is declared int64.

    Parameters
    ----------
    function
        Which extreme.
    axis
        The axis to search and remove, unless a second input supplies it.
    at_least_1d
        Give the shape ``(1,)`` in place of a scalar, as Arm NN does.
    """

    function: Literal["max", "min"] = "max"
    axis: int = -1
    at_least_1d: bool = False


class CumulativeSum(Descriptor):
    """Gives the running sums along an axis.

    Parameters
    ----------
    axis
        The axis, unless a second input supplies it.
    exclusive
        Leave each element out of its own sum.
    reverse
        Sum from the end.
    """

    axis: int = 0
    exclusive: bool = False
    reverse: bool = False


class CumulativeProduct(Descriptor):
    """Gives the running products along an axis. It has the parameters of `CumulativeSum`."""

    axis: int = 0
    exclusive: bool = False
    reverse: bool = False


class CumulativeLogSumExp(Descriptor):
    """Gives ``log(cumsum(exp(x)))`` without overflow. It has the parameters of `CumulativeSum`."""

    axis: int = 0
    exclusive: bool = False
    reverse: bool = False


class TopK(Descriptor):
    """Gives the largest values along the last axis, largest first, and then their positions.

    Parameters
    ----------
    k
        How many, unless a second input supplies that.
    """

    k: int = 1


class SegmentReduce(Descriptor):
    """Combines the slices of its first input to which its second gives the same segment number.

    Parameters
    ----------
    function
        How to combine them. A slice with a negative number is dropped.
    count
        The number of segments, unless a third input supplies it; or -1 for as many as are used.
    """

    function: Literal["sum", "prod", "max", "min"] = "sum"
    count: int = -1
