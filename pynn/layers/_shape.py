"""Layers that change or report shapes, and those that make new tensors."""

from pynn.layers._descriptor import Descriptor, Ints

__all__ = [
    "BroadcastShapes",
    "Determinant",
    "ExpandDims",
    "Fill",
    "MatrixDiagonal",
    "MatrixSetDiagonal",
    "OneHot",
    "Range",
    "Rank",
    "Reshape",
    "Shape",
    "Squeeze",
    "Unsqueeze",
    "ZerosLike",
]


class Reshape(Descriptor):
    """The same bytes in another shape.

    Parameters
    ----------
    shape
        One size may be -1, for whatever fits. A second input overrides it.
    copy_zeros
        A size of 0 stands for the input's along that axis, as in ONNX.
    """

    shape: Ints = ()
    copy_zeros: bool = False


class Squeeze(Descriptor):
    """Removes axes of size 1.

    Parameters
    ----------
    axes
        By default, all of that size. A second input overrides them.
    """

    axes: Ints = ()


class Unsqueeze(Descriptor):
    """Adds axes of size 1.

    Parameters
    ----------
    axes
        Their places in the output. A second input overrides them.
    """

    axes: Ints = ()


class ExpandDims(Descriptor):
    """Adds an axis of size 1.

    Parameters
    ----------
    axis
        Its place in the output. A second input overrides it.
    """

    axis: int = 0


class Shape(Descriptor):
    """The input's shape as a vector: int32, unless the output is declared int64."""


class Rank(Descriptor):
    """The input's number of axes as a scalar: int32, unless the output is declared int64."""


class BroadcastShapes(Descriptor):
    """The shape that two shapes, given as integer vectors, broadcast to."""


class Fill(Descriptor):
    """One value throughout a shape. Optional inputs override the two fields, in their order.

    Parameters
    ----------
    shape
        Of the output.
    value
        A real number. The output has the type of the value input, or else float32.
    """

    shape: Ints = ()
    value: float = 0.0


class ZerosLike(Descriptor):
    """Real zeros in the input's shape and type."""


class Range(Descriptor):
    """Like `numpy.arange`, from three scalar inputs: start, limit and delta.

    Parameters
    ----------
    allow_empty
        Steps that lead away from the limit give no elements, and not an error.
    """

    allow_empty: bool = False


class OneHot(Descriptor):
    """Turns each index into a vector that is on there and off elsewhere.

    The inputs are the indices and, optionally, the depth and the values for on (1) and off (0).
    An index outside the depth turns nothing on.

    Parameters
    ----------
    depth
        The length of the vectors.
    axis
        Their axis in the output.
    """

    depth: int = 0
    axis: int = -1


class MatrixDiagonal(Descriptor):
    """Makes each vector along the last axis the diagonal of a square matrix of stored zeros."""


class MatrixSetDiagonal(Descriptor):
    """Replaces the diagonal of each matrix in the last two axes with the second input."""


class Determinant(Descriptor):
    """Like `numpy.linalg.det`."""
