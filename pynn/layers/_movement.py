"""Layers that move data. Where input and output are quantized differently, they requantize."""

from typing import Literal

from pynn.layers._descriptor import Descriptor, Ints, Layout, Pairs

__all__ = [
    "BatchToSpaceNd",
    "BroadcastTo",
    "ChannelShuffle",
    "Concat",
    "Debug",
    "DepthToSpace",
    "Dilate",
    "MemCopy",
    "MemImport",
    "Pad",
    "Permute",
    "ReverseSequence",
    "ReverseV2",
    "Slice",
    "SpaceToBatchNd",
    "SpaceToDepth",
    "Split",
    "Splitter",
    "Stack",
    "StridedSlice",
    "Tile",
    "Transpose",
    "Unstack",
    "UpdateSlice",
]


class MemCopy(Descriptor):
    """Passes its input on. Arm NN puts it between back ends."""


class MemImport(Descriptor):
    """Passes its input on. Arm NN puts it between back ends that share memory."""


class Debug(Descriptor):
    """Passes its input on, without the printing that Arm NN does."""


class Transpose(Descriptor):
    """Reorders the axes like `numpy.transpose`.

    Parameters
    ----------
    mappings
        Output axis ``i`` is input axis ``mappings[i]``. By default the axes are reversed. A second
        input overrides it.
    """

    mappings: Ints = ()


class Permute(Descriptor):
    """Reorders the axes, by the inverse of `Transpose`'s mappings.

    Parameters
    ----------
    mappings
        Input axis ``i`` becomes output axis ``mappings[i]``. By default the axes are reversed. A
        second input overrides it.
    """

    mappings: Ints = ()


class Concat(Descriptor):
    """Joins any number of inputs along one of their axes.

    Parameters
    ----------
    axis
        The axis that grows.
    origins
        In place of an axis: where each input starts in the output, as one flat list with a
        coordinate per axis, input after input. The inputs must tile the output.
    """

    axis: int = 0
    origins: Ints = ()


class Stack(Descriptor):
    """Joins any number of inputs of one shape along a new axis.

    Parameters
    ----------
    axis
        Its place in the output.
    """

    axis: int = 0


class Splitter(Descriptor):
    """Copies boxes out of its input. They may overlap, and need not cover it.

    Parameters
    ----------
    count
        The number of outputs.
    origins, sizes
        Flat lists with one number per axis, output after output.
    """

    count: int = 2
    origins: Ints = ()
    sizes: Ints = ()


class Split(Descriptor):
    """Cuts its input along an axis. Optional inputs override the axis and the sizes.

    Parameters
    ----------
    count
        The number of outputs.
    axis
        The axis to cut.
    sizes
        One for each output, of which one may be -1 for the rest. By default they are equal.
    uneven
        Equal sizes are rounded up, and the last is what remains.
    """

    count: int = 2
    axis: int = 0
    sizes: Ints = ()
    uneven: bool = False


class Unstack(Descriptor):
    """Undoes `Stack`.

    Parameters
    ----------
    count
        The number of outputs, which is the size of the axis.
    axis
        The axis that the outputs lack.
    """

    count: int = 2
    axis: int = 0


class Pad(Descriptor):
    """Like `numpy.pad`. Optional inputs override the padding and the value.

    Parameters
    ----------
    padding
        (before, after) for each axis.
    value
        The real number that the constant mode pads with.
    mode
        A mirror image leaves out the edge element if "reflect", and repeats it if "symmetric".
    stored_value
        For a quantized output, take `value` as the stored integer, as Arm NN does.
    """

    padding: Pairs = ()
    value: float = 0.0
    mode: Literal["constant", "reflect", "symmetric", "edge", "wrap"] = "constant"
    stored_value: bool = False


class Slice(Descriptor):
    """Copies a box out of its input. Optional inputs override the two fields.

    Parameters
    ----------
    begin
        Where the box starts along each axis.
    size
        Its size along each axis, or -1 to reach the end.
    """

    begin: Ints = ()
    size: Ints = ()


class StridedSlice(Descriptor):
    """NumPy's basic indexing. Optional inputs override the three lists.

    Parameters
    ----------
    begin, end, stride
        Entry ``i`` is ``begin[i]:end[i]:stride[i]``. The strides default to 1.
    begin_mask, end_mask
        Bit ``i`` leaves that end of entry ``i`` open.
    shrink_axis_mask, ellipsis_mask, new_axis_mask
        Bit ``i`` makes entry ``i`` the single index ``begin[i]``, ``...`` or ``None``.
    offset
        Whether each end counts from its begin.
    """

    begin: Ints = ()
    end: Ints = ()
    stride: Ints = ()
    begin_mask: int = 0
    end_mask: int = 0
    shrink_axis_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    offset: bool = False


class UpdateSlice(Descriptor):
    """The first input with a box overwritten by the second.

    Parameters
    ----------
    begin
        Where the box starts, moved as far as is needed for it to fit. A third input overrides it.
    """

    begin: Ints = ()


class Tile(Descriptor):
    """Like `numpy.tile`.

    Parameters
    ----------
    multiples
        One for each axis. A second input overrides them.
    """

    multiples: Ints = ()


class BroadcastTo(Descriptor):
    """Like `numpy.broadcast_to`.

    Parameters
    ----------
    shape
        Of the output. A second input overrides it.
    both_ways
        The shape broadcasts with the input's too, as in ONNX's Expand.
    """

    shape: Ints = ()
    both_ways: bool = False


class ReverseV2(Descriptor):
    """Like `numpy.flip`.

    Parameters
    ----------
    axes
        The axes to reverse. A second input overrides them.
    """

    axes: Ints = ()


class ReverseSequence(Descriptor):
    """Reverses the start of each sequence in a batch, for as long as the second input says.

    Parameters
    ----------
    sequence_axis, batch_axis
        Two different axes of the first input.
    """

    sequence_axis: int = 1
    batch_axis: int = 0


class ChannelShuffle(Descriptor):
    """Interleaves equal groups of channels.

    Parameters
    ----------
    groups
        How many there are.
    axis
        The axis of the channels.
    """

    groups: int = 1
    axis: int = -1


class SpaceToDepth(Descriptor):
    """Moves each square of pixels into the channels of one, by row, column and channel.

    Parameters
    ----------
    block
        The side of the squares.
    layout
        The order of the axes.
    by_channel
        Order a square by channel, row and column instead, as a pixel shuffle does.
    """

    block: int = 2
    layout: Layout = "NHWC"
    by_channel: bool = False


class DepthToSpace(Descriptor):
    """Undoes `SpaceToDepth`, and has its parameters."""

    block: int = 2
    layout: Layout = "NHWC"
    by_channel: bool = False


class SpaceToBatchNd(Descriptor):
    """Pads with zeros, then makes a batch of each position within a block.

    Optional inputs override the block and the padding.

    Parameters
    ----------
    block
        One size for each spatial axis.
    padding
        (before, after) for each spatial axis. By default there is none.
    layout
        The spatial axes follow the batch if "NHWC", and the channels if "NCHW".
    """

    block: Ints = ()
    padding: Pairs = ()
    layout: Layout = "NHWC"


class BatchToSpaceNd(Descriptor):
    """Undoes `SpaceToBatchNd`, and has its parameters, with `crops` to remove the padding."""

    block: Ints = ()
    crops: Pairs = ()
    layout: Layout = "NHWC"


class Dilate(Descriptor):
    """Spreads the elements apart, to `dilation` places from one another along each axis.

    A second input overrides `dilation`. A third holds the value for the gaps, which is otherwise 0.
    """

    dilation: Ints = ()
