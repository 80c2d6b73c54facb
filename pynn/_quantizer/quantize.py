"""`pynn.quantize`: its arguments, and the order of its steps."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

from pynn._analysis.dataset import Dataset, Progress, with_channels_last
from pynn._analysis.probe import as_network
from pynn._analysis.quality import class_numbers
from pynn._base.errors import InputError
from pynn._base.files import Source
from pynn._base.guesses import warn_of_guess
from pynn._base.text import listing
from pynn._graph.views import Layer
from pynn._network import Network
from pynn._quantizer.calibrated import Calibrated
from pynn._quantizer.operators import keeps_scale, operator_of
from pynn._quantizer.precision import Precision, find_layers
from pynn._quantizer.preparation import prepare
from pynn._quantizer.search import Goal, Metric, Search
from pynn._runtime.ports import Port

Weights: TypeAlias = Literal["int8", "int4", "float16"]
Activations: TypeAlias = Literal["int8", "int16", "float32"]
PortType: TypeAlias = Literal["float32", "int8", "uint8", "int16"]

METRICS = ("agreement", "accuracy", "snr")
_BLOCK_UNIT = 32  # LiteRT's kernels take only its multiples


def _one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    """`value`, which may be given as a NumPy type."""
    chosen = value if isinstance(value, str) else getattr(value, "__name__", str(value))
    if chosen not in choices:
        raise InputError(f"{name} is {value!r}, expected one of {listing(choices)}")
    return str(chosen)


def _usual_precision(weights: Any, activations: Any, has_data: bool) -> Precision:
    weights = _one_of("weights", weights, get_args(Weights))
    if activations is None:
        activations = "int8" if has_data and weights == "int8" else "float32"
    usual = Precision(_one_of("activations", activations, get_args(Activations)), weights)
    if usual.is_integer and weights != "int8":
        raise InputError(f"{usual.activations} activations need int8 weights, not {weights}")
    if usual.is_integer and not has_data:
        raise InputError(
            f"{usual.activations} activations need calibration data to find their ranges: "
            "some dozens of realistic inputs"
        )
    return usual


def _port_types(ports: Any, usual: Precision) -> tuple[str, str]:
    pair = ports if isinstance(ports, tuple | list) else (ports, ports)
    if len(pair) != 2:
        raise InputError(f"ports is one type, or those of the inputs and the outputs, not {ports}")
    inputs, outputs = (_one_of("ports", dtype, get_args(PortType)) for dtype in pair)
    if not usual.is_integer and {inputs, outputs} != {"float32"}:
        raise InputError("integer ports need integer activations, and so calibration data")
    return inputs, outputs


def _kept_layers(network: Network, keep: Any, usual: Precision) -> dict[Layer, Precision]:
    if not isinstance(keep, Mapping):
        keep = dict.fromkeys([keep] if isinstance(keep, str) else keep, "float32")
    choices = usual.alternatives()
    return {
        layer: choices[_one_of(f"the type to keep {pattern!r} in", dtype, list(choices))]
        for pattern, dtype in keep.items()
        for layer in find_layers(network, pattern)
    }


def _metric(target: float | None, metric: Any, labels: Any, validation: Any) -> Metric:
    """The one that the arguments ask for, if they make sense together."""
    if target is None and any(given is not None for given in (metric, labels, validation)):
        raise InputError("metric, labels and validation serve a target; pynn.compare measures")
    if metric is None:
        metric = "agreement" if labels is None else "accuracy"
    if not callable(metric):
        _one_of("metric", metric, METRICS)
    if (metric == "accuracy") != (labels is not None):
        raise InputError("the metric 'accuracy' needs labels, and no other takes them")
    if target is not None and not math.isfinite(target):
        raise InputError(f"the target must be a finite number, not {target}")
    if target is not None and metric in ("agreement", "accuracy") and not 0 <= target <= 1:
        raise InputError(f"a target for {metric} is a share from 0 to 1, not {target:g}")
    checked: Metric = metric
    return checked


def _turned(ports: Sequence[Port], values: Sequence[Any]) -> list[Any]:
    """One call's values, with the channels of its images last."""
    pairs = zip(values, ports, strict=False)
    images = [with_channels_last(v, p) if len(p.shape or ()) > 3 else v for v, p in pairs]
    return [*images, *values[len(ports) :]]


def _tell_what_stays_float(calibrated: Calibrated, result: Network) -> None:
    if calibrated.usual.is_integer:
        floats = Counter(
            operator_of(layer)
            for layer, precision in calibrated.precisions({}).items()
            if not (precision.is_integer or layer in calibrated.kept or keeps_scale(layer))
        )
        if floats:
            kinds = ", ".join(f"{count} {kind}" for kind, count in floats.most_common())
            warn_of_guess(
                f"{floats.total()} layer(s) stay in float32, for want of a usable "
                f"{calibrated.usual.activations} form: {kinds}"
            )
        return
    layers = (layer for subgraph in result.subgraphs for layer in subgraph.layers)
    held = {layer.outputs[0].info.dtype_name for layer in layers if layer.type == "Constant"}
    if calibrated.usual.weights not in held:
        warn_of_guess(
            f"no layer has weights that can be, and are worth making, {calibrated.usual.weights}"
        )


def quantize(
    source: Source | Network,
    calibration: Any = None,
    *,
    weights: Weights = "int8",
    activations: Activations | None = None,
    ports: PortType | tuple[PortType, PortType] = "float32",
    keep: str | Iterable[str] | Mapping[str, str] = (),
    block_size: int = 32,
    target: float | None = None,
    metric: Metric | None = None,
    validation: Any = None,
    labels: Any = None,
    input_shapes: Any = None,
    channels_last: bool = False,
    progress: Progress | None = None,
    threads: int | None = None,
    custom_ops: Mapping[str, Any] | None = None,
) -> Network:
    """Quantize a float model by TFLite's specification. `pynn.compare` judges the result.

    Parameters
    ----------
    source
        What `pynn.read` takes, or a network, which is not changed.
    calibration
        Realistic data: an iterable of one call's inputs (an array, a tuple or a dict), or a folder
        of pictures, sounds or NumPy files.
    weights
        "int4" applies in blocks to fully connected layers and embeddings, and leaves the rest int8.
    activations
        By default "int8" if there is calibration data and the weights are int8, else "float32".
    ports
        The type of the float inputs and outputs, or a pair with that of each.
    keep
        Layers to keep in float32, or a dict from layers to their types, such as "int16". A layer is
        given by its name, its output's or its type's, in which * and ? stand for any text.
    block_size
        How many int4 weights share a scale: a multiple of 32.
    target
        The least score by `metric`. As few layers as needed to reach it are kept wider, and named
        in a warning.
    metric
        "agreement", the share of samples with the float model's top class; "accuracy", which is the
        default with `labels`; "snr", that of the worst output in dB; or a function that scores a
        model with float ports, higher being better.
    validation, labels
        The data to score on, by default `calibration`, and the right class of each sample.
    input_shapes
        As in `pynn.load`. The result has these shapes; microcontrollers and NPUs need them all.
    channels_last
        Give the result NHWC ports where the source has NCHW images. Data may have either layout.
    progress
        Wraps each long loop, as ``tqdm`` does.
    threads, custom_ops
        As in `pynn.load`.

    Returns
    -------
    Network
        To compile, or to save as .tflite.

    Raises
    ------
    InputError
        If the model is quantized already, the data does not fit, or the target is out of reach.
    """
    usual = _usual_precision(weights, activations, calibration is not None)
    port_types = _port_types(ports, usual)
    metric = _metric(target, metric, labels, validation)
    truth = None if labels is None else class_numbers(labels)
    if not isinstance(block_size, int) or block_size < 1 or block_size % _BLOCK_UNIT:
        raise InputError(f"block_size must be a multiple of {_BLOCK_UNIT}, not {block_size!r}")
    if target is not None and calibration is None and validation is None:
        raise InputError("a target needs calibration or validation data, to rank the layers by")

    options: dict[str, Any] = {"threads": threads, "custom_ops": custom_ops}
    network = prepare(as_network(source), usual.is_integer, input_shapes, channels_last)
    kept = _kept_layers(network, keep, usual)
    data = test_data = None
    if calibration is not None or validation is not None:
        model = network.compile(**options)
        adapt: Any = partial(_turned, model.inputs) if channels_last else tuple
        data = None if calibration is None else Dataset(calibration, model, progress, adapt)
        test_data = data if validation is None else Dataset(validation, model, None, adapt)
    calibrated = Calibrated(network, data, usual, kept, port_types, block_size, options)

    wider: dict[Layer, Precision] = {}
    if target is not None and test_data is not None:
        if not len(test_data):
            raise InputError("the validation data is empty")
        search = Search(calibrated, Goal(target, metric, test_data, truth), options)
        layers, dtype = search.widen(progress or iter)
        if layers:
            wider = dict.fromkeys(layers, usual.alternatives()[dtype])
            names = listing(layer.name for layer in layers)
            warn_of_guess(f"to reach the target, {len(layers)} layer(s) are {dtype}: {names}")
    result = calibrated.build(wider)
    _tell_what_stays_float(calibrated, result)
    return result
