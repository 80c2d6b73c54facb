"""Pooling and resizing."""

from typing import Literal

from pynn.layers._descriptor import (
    Arithmetic,
    Clamp,
    Descriptor,
    Layout,
    Padding,
    Spatial,
    VolumeLayout,
)

__all__ = ["Pooling2d", "Pooling3d", "Resize"]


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
