"""Pooling and resizing."""

from typing import Literal

from pynn.layers._descriptor import (
    Arithmetic,
    Clamp,
    Descriptor,
    Ints,
    Layout,
    Padding,
    Spatial,
    VolumeLayout,
)

__all__ = ["GridSample", "Interpolate", "Pooling2d", "Pooling3d", "Resize"]


class Pooling2d(Descriptor):
    """Reduces each window of each channel to one value.

    Parameters
    ----------
    kind
        The maximum, the mean, or the root of the mean square.
    stride
        0 gives a single output, which with `size` 0 is of the whole image.
    padding_method
        Whether padding is left out of the divisor or counts as zeros. A maximum never sees it.
    rounding
        Of the output size. A last window that would start past the input is dropped.
    """

    kind: Literal["max", "average", "l2"] = "max"
    size: Spatial = 1
    stride: Spatial = 1
    padding: Padding = "valid"
    padding_method: Literal["exclude", "ignore_value"] = "exclude"
    rounding: Literal["floor", "ceiling"] = "floor"
    activation: Clamp = "none"
    layout: Layout = "NHWC"
    arithmetic: Arithmetic = "tflite-2.19"


class Pooling3d(Descriptor):
    """`Pooling2d` for volumes."""

    kind: Literal["max", "average", "l2"] = "max"
    size: Spatial = 1
    stride: Spatial = 1
    padding: Padding = "valid"
    padding_method: Literal["exclude", "ignore_value"] = "exclude"
    rounding: Literal["floor", "ceiling"] = "floor"
    activation: Clamp = "none"
    layout: VolumeLayout = "NDHWC"
    arithmetic: Arithmetic = "tflite-2.19"


class Resize(Descriptor):
    """Samples an image on a new grid.

    Parameters
    ----------
    size
        The output's (height, width), unless a second input supplies it.
    align_corners
        The corner pixels of the input and the output coincide.
    half_pixel_centers
        A pixel lies at the middle of its cell rather than at its top left corner.
    arithmetic
        For quantized bilinear sampling. TFLite blends the stored integers, with 10-bit
        coordinates for int8 and int16. Arm NN blends real values.
    """

    size: Spatial = 0
    method: Literal["bilinear", "nearest"] = "bilinear"
    align_corners: bool = False
    half_pixel_centers: bool = False
    arithmetic: Literal["tflite", "armnn"] = "tflite"
    layout: Layout = "NHWC"


class Interpolate(Descriptor):
    """Resizes any axes, as ONNX's Resize does. The choices have the names that it gives them.

    The optional inputs are the `sizes`; or in their place a float scale for each of `axes`; and for
    "tf_crop_and_resize" the region, as all its starts and then all its ends, between 0 and 1.

    Parameters
    ----------
    axes
        Empty for all.
    coordinates
        Where an output lies in the input.
    nearest
        How the method "nearest" rounds that position. "simple" is the rule of ONNX's older
        versions: down where an axis grows, and up where it shrinks.
    aspect_ratio
        Whether all axes take the least or the greatest of the scales that `sizes` imply.
    antialias
        Widens the filter where an axis shrinks.
    exclude_outside
        Leaves out the taps beyond an edge, which otherwise repeat it.
    outside_value
        Of the outputs that the region puts outside the input.
    """

    sizes: Ints = ()
    axes: Ints = ()
    method: Literal["linear", "nearest", "cubic"] = "linear"
    coordinates: Literal[
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_half_pixel_for_nn",
        "tf_crop_and_resize",
    ] = "half_pixel"
    nearest: Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"] = (
        "round_prefer_floor"
    )
    aspect_ratio: Literal["stretch", "not_larger", "not_smaller"] = "stretch"
    cubic_coefficient: float = -0.75
    antialias: bool = False
    exclude_outside: bool = False
    outside_value: float = 0.0


class GridSample(Descriptor):
    """Reads an input (batch, channels, ...) at the positions of a grid (batch, ..., axes).

    A position lists its coordinates from the last axis to the first, each from -1 to 1.

    Parameters
    ----------
    outside
        What lies beyond the input.
    align_corners
        -1 and 1 are the centres of the outer elements rather than their edges.
    """

    method: Literal["linear", "nearest", "cubic"] = "linear"
    outside: Literal["zeros", "border", "reflection"] = "zeros"
    align_corners: bool = False
