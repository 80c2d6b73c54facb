"""Layers whose windows slide along any number of axes."""

from typing import Literal

from pynn.layers._descriptor import Descriptor, Ints, Pairs

__all__ = ["MaxPoolWithIndices", "MaxUnpool", "ReduceWindow"]


class MaxPoolWithIndices(Descriptor):
    """The maximum of each window, and where it was. Of equal values the first counts.

    The input has a batch, channels, and as many spatial axes as `size` has entries. An empty
    `stride` or `dilation` is all 1. An odd element of "same" padding goes after, and one of
    "same_lower" before.

    The indices are int64 unless declared int32 or float32. They count the elements of the whole
    input ("tensor"), the same with its spatial axes reversed ("column_major"), or the taps of their
    own window ("window").
    """

    size: Ints = ()
    stride: Ints = ()
    dilation: Ints = ()
    padding: Pairs = ()
    padding_rule: Literal["explicit", "same", "same_lower"] = "explicit"
    indexing: Literal["tensor", "column_major", "window"] = "tensor"
    layout: Literal["channels_last", "channels_first"] = "channels_last"
    rounding: Literal["floor", "ceiling"] = "floor"


class MaxUnpool(Descriptor):
    """Puts values back, among zeros, at the indices of a `MaxPoolWithIndices` with these fields.

    A third input gives the output's shape. Otherwise each spatial size is ``stride`` times the
    input's under "same" padding, and else the smallest that pools to the input's.
    """

    size: Ints = ()
    stride: Ints = ()
    dilation: Ints = ()
    padding: Pairs = ()
    padding_rule: Literal["explicit", "same", "same_lower"] = "explicit"
    indexing: Literal["tensor", "column_major", "window"] = "tensor"
    layout: Literal["channels_last", "channels_first"] = "channels_last"


class ReduceWindow(Descriptor):
    """Combines the elements of each window with the one element of the second input.

    Each list has an entry for every axis, or is empty for all 1. There is no padding.
    """

    function: Literal["sum", "prod", "min", "max"] = "sum"
    size: Ints = ()
    stride: Ints = ()
    dilation: Ints = ()
