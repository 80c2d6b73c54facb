"""Layers that read, write or find elements by index. One out of range raises `pynn.InputError`."""

from typing import Literal

from pynn.layers._descriptor import Descriptor, Ints

__all__ = [
    "Gather",
    "GatherElements",
    "GatherNd",
    "GatherSlices",
    "ScatterElements",
    "ScatterNd",
    "ScatterSlices",
    "SparseToDense",
    "Unique",
    "UniqueSlices",
    "Where",
]


class Gather(Descriptor):
    """Like `numpy.take`, from the data and the indices.

    Quantized data is dequantized if the output is a float type, as it is by default for data that
    is quantized per axis.

    Parameters
    ----------
    axis
        The axis that is indexed.
    batch_dims
        How many leading axes the data and the indices share.
    negative_indices
        Whether those count from the end, or else are out of range.
    """

    axis: int = 0
    batch_dims: int = 0
    negative_indices: bool = False


class GatherNd(Descriptor):
    """Picks slices of the data by the coordinates along the last axis of the indices.

    Its parameters are those of `Gather`.
    """

    batch_dims: int = 0
    negative_indices: bool = False


class ScatterNd(Descriptor):
    """Combines updates with the slices that `GatherNd` would pick, one after another.

    The inputs are the data (``None`` for zeros), the indices, the updates and, optionally, the
    shape.

    Parameters
    ----------
    function
        How an update is combined with what is there.
    shape
        Of the output, if there is no data.
    stored_values
        Treat quantized tensors as plain integers, as TFLite does, and not as real numbers.
    negative_indices
        Whether those count from the end, or else are out of range.
    """

    function: Literal["update", "add", "sub", "max", "min", "mul"] = "update"
    shape: Ints = ()
    stored_values: bool = False
    negative_indices: bool = False


class SparseToDense(Descriptor):
    """Writes values at listed coordinates over a default.

    The inputs are the indices, the shape (or ``None``), the values or one for all, and optionally
    the default (0).

    Parameters
    ----------
    shape
        Of the output, unless the second input gives it.
    """

    shape: Ints = ()


class Where(Descriptor):
    """Like `numpy.argwhere`: the coordinates of the elements that are not 0, as int64."""


class Unique(Descriptor):
    """A vector's distinct values in order of appearance, and each element's place among them."""


class GatherSlices(Descriptor):
    """StableHLO's gather: a box of `size` from the data for each vector of the indices.

    The vectors lie along `vector_axis`, and give a box's start on the `indexed_axes`. A box is
    moved as far as is needed for it to fit. It loses its `collapsed_axes`, and its others become
    the `window_axes` of the output, whose remaining axes are those of the indices.
    """

    window_axes: Ints = ()
    collapsed_axes: Ints = ()
    indexed_axes: Ints = ()
    vector_axis: int = 0
    size: Ints = ()


class ScatterSlices(Descriptor):
    """StableHLO's scatter, from the data, the indices and the updates.

    The updates are laid out as the output of `GatherSlices`. Those outside the data are left out.
    """

    function: Literal["update", "add", "sub", "max", "min", "mul"] = "update"
    window_axes: Ints = ()
    collapsed_axes: Ints = ()
    indexed_axes: Ints = ()
    vector_axis: int = 0


class GatherElements(Descriptor):
    """Like `numpy.take_along_axis`, without broadcasting. Negative indices count from the end."""

    axis: int = 0


class ScatterElements(Descriptor):
    """Combines updates with the elements that `GatherElements` would pick, one after another.

    The inputs are the data, the indices and the updates.
    """

    function: Literal["update", "add", "sub", "max", "min", "mul"] = "update"
    axis: int = 0


class UniqueSlices(Descriptor):
    """The index, inverse and counts of `numpy.unique` along an axis, as int64.

    Parameters
    ----------
    axis
        The axis whose slices are compared.
    sorted
        List the distinct slices in rising order, and not in that of their first appearance.
    """

    axis: int = 0
    sorted: bool = False
