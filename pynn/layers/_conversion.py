"""Layers that change the data type.

Most convert to what their output declares: ``net.add(layers.Cast(), x, dtype="int32")``.
"""

from typing import Literal

from pynn.layers._descriptor import Arithmetic, Descriptor

__all__ = [
    "Bitcast",
    "Cast",
    "ConvertBf16ToFp32",
    "ConvertFp16ToFp32",
    "ConvertFp32ToBf16",
    "ConvertFp32ToFp16",
    "Dequantize",
    "DynamicQuantize",
    "FakeQuantization",
    "Quantize",
]


class Quantize(Descriptor):
    """Converts floats or quantized values to the output's declared type and quantization."""

    arithmetic: Arithmetic = "tflite-2.19"


class Dequantize(Descriptor):
    """Gives the real values of its input, in float32 unless another float type is declared."""


class DynamicQuantize(Descriptor):
    """Quantizes float32 values to the 256 steps that span them and 0, as ONNX does.

    The outputs are the stored uint8 values, the scale and the zero point.
    """


class FakeQuantization(Descriptor):
    """Rounds floats to evenly spaced levels, as quantizing them would.

    Parameters
    ----------
    min, max
        The range that the levels span.
    bits
        There are ``2 ** bits`` levels. From 2 to 16.
    narrow_range
        Leave out the lowest level.
    dequantize
        Give the levels' real values, as TFLite does, and not their numbers, as Arm NN does.
    """

    min: float = -6.0
    max: float = 6.0
    bits: int = 8
    narrow_range: bool = False
    dequantize: bool = False


class Cast(Descriptor):
    """Converts stored values to the output's declared type, ignoring any quantization.

    Parameters
    ----------
    rounding
        How a float becomes an integer. ``"nearest"`` takes ties away from zero. NaN becomes 0.
    saturate
        Clamp a value to the range of an integer type, as Arm NN does, and do not wrap it around.
        A float beyond the range of int32 is never wrapped.
    """

    rounding: Literal["truncate", "nearest", "floor"] = "truncate"
    saturate: bool = False


class Bitcast(Descriptor):
    """Reads the input's bytes as the output's declared type.

    A narrower type adds a last axis, and a wider one takes the last axis away.
    """


class ConvertFp16ToFp32(Descriptor):
    """Widens float16 to float32."""


class ConvertFp32ToFp16(Descriptor):
    """Rounds float32 to float16, with ties to even."""


class ConvertBf16ToFp32(Descriptor):
    """Widens bfloat16 to float32."""


class ConvertFp32ToBf16(Descriptor):
    """Rounds float32 to bfloat16, with ties to even."""
