"""One convolution or fully connected layer on a back end, against the reference."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, Unpack

import numpy as np

from pynn import layers
from pynn._analysis.accuracy import Difference, Tolerance, difference, rounding_tolerance
from pynn._analysis.compute_library_names import backend_of
from pynn._base.dtypes import Array
from pynn._base.quantization import Quantization, integer_range
from pynn._base.tensor import Tensor
from pynn._display.report import Report, json_ready
from pynn._network import Network
from pynn.validate._data import (
    Operands,
    as_tensor,
    is_quantized,
    make_operands,
    read_array,
    stated_quantization,
    transposed,
)
from pynn.validate._options import (
    CONVOLUTION_METHODS,
    DEPTHWISE_METHODS,
    ConvolutionOptions,
    DepthwiseOptions,
    FullyConnectedOptions,
    resolve,
)

# Compute Library's tolerances on NEON, which the defaults never exceed.
_CEILINGS = {
    ("depthwise", "F16"): Tolerance(0.01, 0.2, 0.05),
    ("depthwise", "F32"): Tolerance(0.01, 0.002),
    ("convolution", "F16"): Tolerance(0.2, 0.2, 0.07),
    ("convolution", "F32"): Tolerance(0.01, 0.002),
    ("fully_connected", "F16"): Tolerance(0.2, 0.3, 0.07),
    ("fully_connected", "F32"): Tolerance(0.01, 0.1),
}
_WINOGRAD_CEILING = Tolerance(0.05, 0.002)
_MOSTLY = 0.9

# The first nine are Compute Library's, to the letter, for the scripts that read them.
_LABELS = {
    "threads": "Threads : ",
    "target": "Target : ",
    "type": "Data type : ",
    "input_dimensions": "Input dimensions(X,Y, Channels, Batch) : ",
    "weight_dimensions": "Weight dimensions(X,Y, Channels(same as input)) : ",
    "padding_and_stride": "Padding(top, bottom, left, right) (stride x, stride y) : ",
    "padding_mode": "Padding Mode: ",
    "convolution_method": "Convolution Method: ",
    "depth_multiplier": "Depth multiplier: ",
    "OFM": "Output channels : ",
    "num_outputs": "Number of outputs : ",
    "dilation": "Dilation(x, y) : ",
    "layout": "Data layout : ",
    "activation": "Activation : ",
    "seed": "Seed : ",
    "input_quantization": "Input quantization(scale, offset) : ",
    "weights_quantization": "Weights quantization(scale, offset) : ",
    "output_quantization": "Output quantization(scale, offset) : ",
}


def _shown(value: Any) -> str:
    if not isinstance(value, tuple):
        return str(np.float32(value) if isinstance(value, float) else value)
    if isinstance(value[0], tuple):
        return " ".join(map(_shown, value))
    return f"({','.join(map(_shown, value))})"


class LayerValidation(Report):
    """What `depthwise`, `convolution` or `fully_connected` found. It is true if it passed.

    Attributes
    ----------
    parameters
        The layer as it was built, with the padding and the scales that were chosen.
    kernel
        What computed it on the target.
    against
        "reference" or "reference_image".
    output, expected
        The target's result, and what it was compared with.
    difference
        The `worst` one, its `position`, the count of `failing` elements and the `tolerance`.
    warnings
        Why the run may have checked less than was asked for.
    """

    __module__ = "pynn.validate"

    def __init__(
        self,
        parameters: Mapping[str, Any],
        kernel: str,
        against: str,
        arrays: tuple[Array, Array],
        tolerance: Tolerance,
        warnings: Sequence[str],
    ) -> None:
        self.parameters = {name: parameters[name] for name in _LABELS if name in parameters}
        self.kernel = kernel
        self.against = against
        self.output, self.expected = arrays
        self.difference: Difference = difference(*arrays, tolerance)
        self.warnings = tuple(warnings)

    @property
    def passed(self) -> bool:
        """Whether the output is within the tolerance."""
        return self.difference.passed

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "parameters": json_ready(self.parameters),
            "kernel": self.kernel,
            "against": self.against,
            "output_shape": list(self.output.shape),
            "difference": json_ready(self.difference.to_dict()),
            "warnings": list(self.warnings),
        }

    def _blocks(self) -> list[str]:
        found, against = self.difference, self.against.replace("_", " ")
        return [
            *(_LABELS[name] + _shown(value) for name, value in self.parameters.items()),
            f"Kernel : {self.kernel}",
            f"Tolerance : {found.tolerance}",
            f"Worst difference : {found}",
            *(f"Warning: {warning}" for warning in self.warnings),
            f"{'PASSED' if self.passed else 'FAILED'}: {found.size - found.failing} of "
            f"{found.size} outputs agree with the {against}",
        ]


class _Case(NamedTuple):
    """A layer to validate, with its operands in the layer's own layout."""

    kind: str
    descriptor: layers.Descriptor
    operands: Operands
    parameters: dict[str, Any]
    method: Any = "auto"
    warnings: tuple[str, ...] = ()

    def network(self, quantization: Quantization | None = None) -> Network:
        network = Network()
        data, weights, bias = self.operands
        source = network.input("input", data.info)
        result = network.add(
            self.descriptor, source, weights, bias, name=self.kind, quantization=quantization
        )
        network.output("output", result)
        return network

    def reference(self, quantization: Quantization | None = None) -> Array:
        model = self.network(quantization).compile(backend="reference")
        return model.run({"input": self.operands.input})["output"]

    def in_float32(self) -> _Case:
        return self._replace(operands=Operands(*(Tensor(t.dequantize()) for t in self.operands)))


def _output_quantization(
    case: _Case, options: SimpleNamespace, image: Array | None
) -> Quantization | None:
    """As stated, or else the one that spans the real outputs."""
    if not is_quantized(options):
        return None
    stated = stated_quantization(options.output_scale, options.output_offset, image)
    return stated or Tensor.quantize(case.in_float32().reference(), options.dtype).quantization


def _tolerance(case: _Case, options: SimpleNamespace, kernel: str, expected: Array) -> Tolerance:
    default = rounding_tolerance(expected)
    ceiling = _CEILINGS.get((case.kind, options.type), default)
    if "winograd" in kernel and options.type == "F32":
        ceiling = _WINOGRAD_CEILING
    if default.absolute > ceiling.absolute:
        default = ceiling
    given = options.rel_tolerance, options.abs_tolerance, options.tolerance_num
    return Tolerance(*(d if g is None or g < 0 else g for g, d in zip(given, default, strict=True)))


def _kernel_warnings(case: _Case, options: SimpleNamespace, kernel: str) -> list[str]:
    """Where what ran is not what the options suggest."""
    if kernel == "reference":
        alone = options.reference_image is None
        return [
            *(["the reference kernel ran, so it was compared with itself"] if alone else []),
            *(["the reference kernel has no choice of method"] if case.method != "auto" else []),
        ]
    if case.kind == "depthwise" and case.method != "auto" and is_quantized(options):
        return [
            f"{options.convolution_method} does not apply: "
            "8-bit depthwise convolution has one kernel for all filter sizes"
        ]
    if case.method == "direct":
        return [
            "Direct is the same kernel as GEMM, which reads its windows straight from the image"
        ]
    return []


def _data_warnings(expected: Array) -> list[str]:
    if expected.size == 1:
        return ["there is only one output, so little was checked; make the layer larger"]
    if np.unique(expected).size <= 1:
        return ["the outputs are all equal, so nothing was checked; change the ranges or scales"]
    limits = (-np.inf, np.inf) if expected.dtype.kind == "f" else integer_range(expected.dtype)
    if (share := np.isin(expected, limits).mean()) > _MOSTLY:
        return [f"{share:.0%} of the outputs are saturated, so little was checked"]
    return []


def _validate(case: _Case, options: SimpleNamespace) -> LayerValidation:
    backend = backend_of(options.target)
    shape: Any = case.in_float32().network().outputs[0].shape
    image = read_array(options, "reference_image", shape)
    quantization = _output_quantization(case, options, image)
    model = case.network(quantization).compile(
        backend=backend, threads=options.threads or None, convolution_method=case.method
    )
    output = model.run({"input": case.operands.input})["output"]
    steps = model.profile(case.operands.input, runs=1).steps
    kernel = next(step.kernel for step in steps if case.descriptor._type in step.types)
    if image is None:
        expected = case.reference(quantization)
    else:
        expected = as_tensor(image, options.dtype, quantization).numpy()

    parameters = vars(options) | case.parameters | {"threads": model.threads, "target": backend}
    data, weights, _ = (operand.quantization for operand in case.operands)
    for role, rule in (("input", data), ("weights", weights), ("output", quantization)):
        if rule is not None:
            parameters[f"{role}_quantization"] = rule.scale, rule.zero_point
    return LayerValidation(
        parameters,
        kernel,
        "reference" if image is None else "reference_image",
        (output, expected),
        _tolerance(case, options, kernel, expected),
        [*case.warnings, *_kernel_warnings(case, options, kernel), *_data_warnings(expected)],
    )


def _same_padding(size: int, taps: int, stride: int, dilation: int) -> tuple[int, int]:
    total = max(0, (size - 1) // stride * stride + (taps - 1) * dilation + 1 - size)
    return total // 2, total - total // 2


def _window_case(kind: str, o: SimpleNamespace, filters: tuple[int, ...]) -> _Case:
    """A convolution whose weights, in a file, have the shape `filters` + (height, width)."""
    amounts = o.padding_top, o.padding_bottom, o.padding_left, o.padding_right
    mode = o.padding_mode or ("Manual" if any(amounts) else "Valid")
    ignored = any(amounts) and mode != "Manual"
    if mode == "Valid":
        amounts = 0, 0, 0, 0
    elif mode == "Same":
        rows = _same_padding(o.height, o.weights_height, o.stride_y, o.dilation_y)
        amounts = rows + _same_padding(o.width, o.weights_width, o.stride_x, o.dilation_x)

    o.input_scale, o.input_offset = o.scale, o.offset
    data, weights, bias = make_operands(
        o, (o.batch, o.channels, o.height, o.width), (*filters, o.weights_height, o.weights_width)
    )
    is_depthwise = kind == "depthwise"
    if o.layout == "NHWC":
        data = transposed(data, 0, 2, 3, 1)
    if o.layout == "NHWC" or is_depthwise:
        weights = transposed(weights, 0, 2, 3, 1)
    descriptor = (layers.DepthwiseConvolution2d if is_depthwise else layers.Convolution2d)(
        stride=(o.stride_y, o.stride_x),
        padding=(amounts[:2], amounts[2:]),
        dilation=(o.dilation_y, o.dilation_x),
        activation=o.activation,
        layout=o.layout,
    )
    parameters = {
        "input_dimensions": (o.width, o.height, o.channels, o.batch),
        "weight_dimensions": (o.weights_width, o.weights_height, o.channels),
        "padding_and_stride": (amounts, (o.stride_x, o.stride_y)),
        "padding_mode": mode,
        "dilation": (o.dilation_x, o.dilation_y),
    }
    method = (DEPTHWISE_METHODS if is_depthwise else CONVOLUTION_METHODS)[o.convolution_method]
    warnings = (f"the amounts of padding apply to Manual, not to {mode}",) if ignored else ()
    return _Case(kind, descriptor, Operands(data, weights, bias), parameters, method, warnings)


def depthwise(**options: Unpack[DepthwiseOptions]) -> LayerValidation:
    """Check one depthwise convolution on a back end.

    Parameters
    ----------
    **options
        Those that ``pynn validate depthwise --help`` lists, such as ``width=33, channels=19,
        depth_multiplier=2, padding_mode="Same", type="F16"``. An array may stand for a file.

    Raises
    ------
    InputError
        For an option that does not fit, or a target that this CPU lacks.
    UnsupportedError
        If `convolution_method` cannot compute the layer.
    """
    o = resolve(DepthwiseOptions, options)
    return _validate(_window_case("depthwise", o, (o.channels * o.depth_multiplier,)), o)


def convolution(**options: Unpack[ConvolutionOptions]) -> LayerValidation:
    """Check one convolution on a back end.

    Parameters
    ----------
    **options
        Those that ``pynn validate convolution --help`` lists, such as ``channels=16, OFM=32,
        convolution_method="Winograd"``.
    """
    o = resolve(ConvolutionOptions, options)
    return _validate(_window_case("convolution", o, (o.OFM, o.channels)), o)


def fully_connected(**options: Unpack[FullyConnectedOptions]) -> LayerValidation:
    """Check one fully connected layer on a back end.

    Parameters
    ----------
    **options
        Those that ``pynn validate fully-connected --help`` lists, such as ``width=256,
        num_outputs=10, type="QASYMM8"``.
    """
    o = resolve(FullyConnectedOptions, options)
    operands = make_operands(o, (o.batch, o.width), (o.num_outputs, o.width))
    descriptor = layers.FullyConnected(transpose_weights=True, activation=o.activation)
    parameters = {"input_dimensions": (o.width, 1, 1, o.batch)}
    return _validate(_Case("fully_connected", descriptor, operands, parameters), o)
