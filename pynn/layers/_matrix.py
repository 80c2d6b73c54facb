"""Convolutions and matrix products."""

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

__all__ = [
    "BatchMatMul",
    "Convolution2d",
    "Convolution3d",
    "DepthwiseConvolution2d",
    "FullyConnected",
    "TransposeConvolution2d",
    "TransposeConvolution3d",
]


class Convolution2d(Descriptor):
    """Correlates an image with one filter per output channel.

    The inputs are the image, the weights and an optional bias. The weights are OHWI, or OIHW
    under NCHW. If they have fewer input channels than the image, the channels form groups.
    """

    stride: Spatial = 1
    padding: Padding = "valid"
    dilation: Spatial = 1
    activation: Clamp = "none"
    layout: Layout = "NHWC"
    arithmetic: Arithmetic = "tflite-2.19"


class DepthwiseConvolution2d(Descriptor):
    """Filters each channel of an image by itself.

    The inputs are the image, the weights and an optional bias. The weights are (1, H, W, C * M)
    in both layouts, and output channel ``c * M + m`` comes from input channel ``c``.
    """

    stride: Spatial = 1
    padding: Padding = "valid"
    dilation: Spatial = 1
    activation: Clamp = "none"
    layout: Layout = "NHWC"
    arithmetic: Arithmetic = "tflite-2.19"


class Convolution3d(Descriptor):
    """Correlates a volume with one filter per output channel.

    The inputs are the volume, the weights, which are DHWIO in both layouts, and an optional bias.
    """

    stride: Spatial = 1
    padding: Padding = "valid"
    dilation: Spatial = 1
    activation: Clamp = "none"
    layout: VolumeLayout = "NDHWC"
    arithmetic: Arithmetic = "tflite-2.19"


class TransposeConvolution2d(Descriptor):
    """Spreads each pixel over a window of the output.

    The inputs are the image, the weights (OHWI, or OIHW under NCHW), an optional bias and an
    optional tensor that overrides `output_shape`.

    Parameters
    ----------
    padding
        What is cropped from the output.
    output_shape
        The whole shape, of which only the spatial sizes are read. If it is empty, a size is
        ``input * stride`` under "same" padding, and otherwise all that the taps reach.
    """

    stride: Spatial = 1
    padding: Padding = "valid"
    dilation: Spatial = 1
    output_shape: Ints = ()
    activation: Clamp = "none"
    layout: Layout = "NHWC"
    arithmetic: Arithmetic = "tflite-2.19"


class TransposeConvolution3d(Descriptor):
    """`TransposeConvolution2d` for volumes. The weights are DHWOI in both layouts."""

    stride: Spatial = 1
    padding: Padding = "valid"
    dilation: Spatial = 1
    output_shape: Ints = ()
    activation: Clamp = "none"
    layout: VolumeLayout = "NDHWC"
    arithmetic: Arithmetic = "tflite-2.19"


class FullyConnected(Descriptor):
    """Multiplies each row of the input by the weights, and adds an optional bias.

    Parameters
    ----------
    transpose_weights
        The weights are (outputs, inputs), as in TFLite, rather than (inputs, outputs).
    batch
        How the input divides into rows. "first_axis" takes axis 0 as the batch, as Arm NN does.
        "flatten" makes as many rows as the elements fill, as TFLite does. Both give rank 2.
        "keep_dims" changes only the last axis.
    quantize_input
        Rounds each run of 32 inputs to 8 bits, which is faster and less exact. It applies to 4-bit
        weights in blocks that are whole runs, and others leave the input as it is.
    """

    transpose_weights: bool = False
    activation: Clamp = "none"
    batch: Literal["first_axis", "flatten", "keep_dims"] = "first_axis"
    arithmetic: Arithmetic = "tflite-2.19"
    quantize_input: bool = False


class BatchMatMul(Descriptor):
    """Multiplies the matrices of x and y, broadcasting the other axes, and adds an optional bias.

    An int32 output of integer operands holds the sums unscaled.

    Parameters
    ----------
    transpose_x, transpose_y
        Transpose each matrix first. TFLite calls these adj_x and adj_y.
    adjoint_x, adjoint_y
        Replace each square matrix by its adjugate first, as Arm NN does.
    layout_x, layout_y
        The matrices are the last two axes, except that under "NHWC" an operand of rank 4 or more
        has them just before its last axis.
    """

    transpose_x: bool = False
    transpose_y: bool = False
    adjoint_x: bool = False
    adjoint_y: bool = False
    layout_x: Layout = "NCHW"
    layout_y: Layout = "NCHW"
    arithmetic: Arithmetic = "tflite-2.19"
