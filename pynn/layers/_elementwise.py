"""Layers that work element by element.

Inputs broadcast as in NumPy. Integers without a quantization are plain numbers, which wrap around.
"""

from typing import Literal

from pynn.layers._descriptor import Arithmetic, Clamp, Descriptor

__all__ = [
    "Activation",
    "AddN",
    "Addition",
    "Comparison",
    "Division",
    "ElementwiseBinary",
    "ElementwiseUnary",
    "Floor",
    "LogicalBinary",
    "Maximum",
    "Minimum",
    "Multiplication",
    "Prelu",
    "Select",
    "Subtraction",
]


class Activation(Descriptor):
    """Applies an activation function.

    Parameters
    ----------
    function
        The function. ``"soft_relu"`` is ``log(1 + exp(x))``, and ``"gelu_tanh"`` approximates
        ``"gelu"``.
    a, b
        The constants of ``"bounded_relu"``, ``min(a, max(b, x))``; of ``"leaky_relu"`` and
        ``"elu"``, whose negative side is multiplied by `a`; of ``"scaled_tanh"``,
        ``a * tanh(b * x)``; and of ``"linear"``, ``a * x + b``.
    precise
        Compute int16 through real values, as Arm NN does, and not through TFLite's tables.
    """

    function: Literal[
        "relu",
        "relu6",
        "bounded_relu",
        "leaky_relu",
        "soft_relu",
        "elu",
        "sigmoid",
        "tanh",
        "scaled_tanh",
        "hard_swish",
        "gelu",
        "gelu_tanh",
        "linear",
        "abs",
        "sqrt",
        "square",
    ] = "relu"
    a: float = 1.0
    b: float = 0.0
    precise: bool = False
    arithmetic: Arithmetic = "tflite-2.19"


class Prelu(Descriptor):
    """Multiplies the negative values of its first input by the slopes in its second."""

    arithmetic: Arithmetic = "tflite-2.19"


class ElementwiseUnary(Descriptor):
    """Applies a mathematical function.

    Parameters
    ----------
    function
        The function. ``"round"`` takes ties to even. ``"abs"``, ``"real"`` and ``"imag"`` make
        floats of complex numbers.
    precise
        Compute quantized values through real ones, as Arm NN does, and not as TFLite does.
    """

    function: Literal[
        "abs",
        "neg",
        "sign",
        "square",
        "sqrt",
        "rsqrt",
        "exp",
        "log",
        "sin",
        "cos",
        "floor",
        "ceil",
        "round",
        "logical_not",
        "real",
        "imag",
        "erf",
        "expm1",
        "log1p",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "asinh",
        "acosh",
        "atanh",
    ] = "abs"
    precise: bool = False
    arithmetic: Arithmetic = "tflite-2.19"


class Floor(Descriptor):
    """Rounds down: the same as ``ElementwiseUnary("floor")``."""


class ElementwiseBinary(Descriptor):
    """Applies a function of two inputs.

    Parameters
    ----------
    function
        The function. ``"div"`` truncates plain integers. Dividing one by zero, or raising one to a
        negative power, raises `pynn.InputError`.
    activation
        A clamp of the result.
    power_of_two
        TFLite's ``pot_scale_int16``: where all three scales of an int16 sum or difference are
        powers of two, round the finer input by a shift before adding.
    """

    function: Literal[
        "add",
        "sub",
        "mul",
        "div",
        "maximum",
        "minimum",
        "power",
        "squared_difference",
        "floor_div",
        "floor_mod",
        "atan2",
        "bitwise_xor",
        "right_shift",
        "bitwise_and",
        "bitwise_or",
        "left_shift",
        "fmod",
    ] = "add"
    activation: Clamp = "none"
    power_of_two: bool = False
    arithmetic: Arithmetic = "tflite-2.19"


class _Special(Descriptor):
    activation: Clamp = "none"
    power_of_two: bool = False
    arithmetic: Arithmetic = "tflite-2.19"


class Addition(_Special):
    """Adds two inputs: `ElementwiseBinary` with the function ``"add"``."""


class Subtraction(_Special):
    """Subtracts its second input: `ElementwiseBinary` with the function ``"sub"``."""


class Multiplication(_Special):
    """Multiplies two inputs: `ElementwiseBinary` with the function ``"mul"``."""


class Division(_Special):
    """Divides by its second input: `ElementwiseBinary` with the function ``"div"``."""


class Maximum(_Special):
    """Takes the larger of two inputs: `ElementwiseBinary` with the function ``"maximum"``."""


class Minimum(_Special):
    """Takes the smaller of two inputs: `ElementwiseBinary` with the function ``"minimum"``."""


class AddN(Descriptor):
    """Sums any number of inputs of one shape."""


class Comparison(Descriptor):
    """Compares two inputs, giving bool.

    Parameters
    ----------
    function
        How the first input must stand to the second.
    precise
        Compare real values, as Arm NN does. TFLite first rounds those of 8-bit inputs to 1/256.
    """

    function: Literal[
        "equal", "not_equal", "greater", "greater_or_equal", "less", "less_or_equal"
    ] = "equal"
    precise: bool = False


class LogicalBinary(Descriptor):
    """Combines two bool inputs by `function`."""

    function: Literal["and", "or"] = "and"


class Select(Descriptor):
    """Takes its second input where its first is true, and otherwise its third.

    Parameters
    ----------
    by_row
        A condition of rank 1 runs along the first axis and not the last.
    """

    by_row: bool = False
