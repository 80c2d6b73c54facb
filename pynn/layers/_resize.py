"""Resizing."""

from typing import Literal

from pynn.layers._descriptor import Descriptor, Layout, Spatial

__all__ = ["Resize"]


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
