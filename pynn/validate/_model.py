"""A whole model on a back end, against the reference layer by layer, or another engine."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pynn._analysis.accuracy import (
    Difference,
    Tolerance,
    difference,
    is_integer,
    peak_of,
    rounding_share,
)
from pynn._analysis.compute_library_names import backend_of, choose
from pynn._analysis.example_inputs import accepted_inputs, as_calls, in_order
from pynn._analysis.probe import (
    PORT_OPTIONS,
    Probe,
    activations,
    as_network,
    computing_options,
    is_real,
)
from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._base.files import Source
from pynn._base.text import listing
from pynn._display.plots import BLUE, GREY, RED, PlottedReport, add_legend, layer_labels, row_panels
from pynn._display.report import Bar, Table, json_ready
from pynn._graph.views import OutputSlot
from pynn._network import Network
from pynn._runtime.model import Model
from pynn._runtime.options import entry_point
from pynn._runtime.ports import Port
from pynn.validate._oracles import Oracle, litert_oracle, onnxruntime_oracle, reference_oracle

# A model's outputs inherit the rounding of all its layers.
_ACCUMULATION = 10
# Once a value has been rounded to another step, later layers magnify the difference.
_INEXACT_SHARE = 0.05
_SMALLEST_PLOTTED = 1e-9


class Check(NamedTuple):
    """One tensor's worst `difference` over all calls, with the layer and kernel that made it."""

    name: str
    type: str
    kernel: str
    dtype: str
    difference: Difference

    @property
    def passed(self) -> bool:
        """Whether it is within its tolerance."""
        return self.difference.passed

    @property
    def error(self) -> float:
        """The worst difference as a share of the tensor's largest magnitude."""
        return self.difference.worst / (self.difference.peak or 1)

    def to_dict(self) -> dict[str, Any]:
        """In JSON's types."""
        fields = self._asdict() | {"error": self.error, "difference": self.difference.to_dict()}
        ready: dict[str, Any] = json_ready(fields)
        return ready


def _error_bar(check: Check) -> Bar:
    """The worst difference, with a bar for the logarithm of the error."""
    error = min(max(check.error, _SMALLEST_PLOTTED), 1)
    return Bar(1 - math.log(error, _SMALLEST_PLOTTED), f"{check.difference.worst:.3g}")


class ModelValidation(PlottedReport):
    """What `model` found. It is true if it passed.

    Attributes
    ----------
    layers
        For each computed tensor in running order, its `name`, its layer's `type` and `kernel`,
        and its `difference`, `error` and `passed`. It is empty against another engine.
    outputs
        The same for the outputs of the model as a whole.
    backend, against, calls
        What was checked, against what, and on how many calls.
    warnings
        Why the run may have checked less than was asked for.
    """

    __module__ = "pynn.validate"

    def __init__(
        self,
        layers: Iterable[Check],
        outputs: Iterable[Check],
        backend: str,
        against: str,
        calls: int,
        warnings: Iterable[str],
    ) -> None:
        self.layers = tuple(layers)
        self.outputs = tuple(outputs)
        self.backend = backend
        self.against = against
        self.calls = calls
        self.warnings = tuple(warnings)

    @property
    def first_divergence(self) -> Check | None:
        """The first layer, or else output, that is beyond its tolerance."""
        return next((check for check in self.layers + self.outputs if not check.passed), None)

    @property
    def passed(self) -> bool:
        """Whether all layers and outputs are within their tolerances."""
        return self.first_divergence is None

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "backend": self.backend,
            "against": self.against,
            "calls": self.calls,
            "first_divergence": self.first_divergence and self.first_divergence.name,
            "layers": [check.to_dict() for check in self.layers],
            "outputs": [check.to_dict() for check in self.outputs],
            "warnings": list(self.warnings),
        }

    def _verdict(self) -> str:
        first = self.first_divergence
        if first is None:
            return f"PASSED: {self.backend} agrees with {self.against} on {self.calls} call(s)"
        what = "output" if first.type == "Output" else "layer"
        return (
            f"FAILED: the first {what} to diverge from {self.against} is {first.name!r}, "
            f"by {first.difference}"
        )

    def _blocks(self) -> list[str | Table]:
        rows = [
            (
                *(check.name, check.type, check.kernel, check.dtype),
                _error_bar(check),
                f"{check.difference.tolerance.absolute:.3g}",
                "ok" if check.passed else "DIVERGES",
            )
            for check in self.layers + self.outputs
        ]
        return [
            Table(("tensor", "layer", "kernel", "type", ">worst", ">allowed", "result"), rows),
            *(f"Warning: {warning}" for warning in self.warnings),
            self._verdict(),
        ]

    def _draw(self, figure: Any) -> None:
        checks = self.layers + self.outputs
        labels = layer_labels([c.type for c in checks], [c.name for c in checks])
        (panel,) = row_panels(figure, labels, [6])
        for passed, colour, name in ((True, BLUE, "agrees"), (False, RED, "diverges")):
            chosen = {i: min(c.error, 10) for i, c in enumerate(checks) if c.passed == passed}
            if chosen:
                panel.hlines(list(chosen), 0, list(chosen.values()), colour, alpha=0.4)
                panel.plot(list(chosen.values()), list(chosen), "o", color=colour, label=name)
        allowed = [c.difference.tolerance.absolute / (c.difference.peak or 1) for c in checks]
        panel.plot(allowed, range(len(checks)), "|", color=GREY, ms=10, mew=2, label="allowed")
        panel.set_xscale("symlog", linthresh=_SMALLEST_PLOTTED)
        panel.set_xticks([0, *np.logspace(-8, 0, 5)])
        panel.set(xlim=(-_SMALLEST_PLOTTED / 3, 15), title=f"{self.backend} against {self.against}")
        panel.set_xlabel("worst difference / largest magnitude (0 is identical)")
        add_legend(figure)


class _Worst(dict[Any, Difference]):
    """Each tensor's worst difference so far, with the caller's tolerances if there are any."""

    def __init__(self, share: float | None, steps: int | None) -> None:
        self._share, self._steps = share, steps

    def add(self, key: Any, actual: Array, expected: Array, share: float, steps: int) -> None:
        """Allow floats a `share` of their peak, and integers `steps`."""
        if is_integer(expected):
            tolerance = Tolerance(absolute=steps if self._steps is None else self._steps)
        else:
            share = share if self._share is None else self._share
            tolerance = Tolerance(absolute=share * peak_of(expected))
        if actual.shape == expected.shape:
            found = difference(actual, expected, tolerance)
        else:
            found = Difference(math.inf, (), math.nan, math.nan, 0, 1, 1, tolerance)
        self[key] = max(self.get(key, found), found, key=lambda d: (not d.passed, d.worst))


class _Layers:
    """Runs each layer on the target, from the inputs that the reference computed for it."""

    def __init__(self, network: Network, backend: str, worst: _Worst, **options: Any) -> None:
        tensors = activations(entry_point(network, options["signature"]))
        self._slots = [slot for slot in tensors if slot.layer.type != "Input"]
        self._worst = worst
        self._kernels: dict[tuple[str, str], set[str]] = {}
        if self._slots:
            cuts = list(filter(is_real, self._slots))
            self._reference = Probe(network, self._slots, backend="reference", **options)
            self._target = Probe(network, self._slots, cuts, backend=backend, **options)

    def add(self, inputs: Mapping[str, Array]) -> None:
        if not self._slots:
            return
        expected = self._reference.run(inputs)
        if not self._kernels:
            values = self._target.inputs(inputs, expected).values()
            for step in self._target.model.profile(*values, runs=1).steps:
                for layer in zip(step.layers, step.types, strict=True):
                    self._kernels.setdefault(layer, set()).add(step.kernel)
        for slot, actual in self._target.run(inputs, expected).items():
            self._worst.add(slot, actual, expected[slot], rounding_share(actual.dtype), 0)

    def _check(self, slot: OutputSlot) -> Check:
        kernel = " or ".join(sorted(self._kernels.get((slot.layer.name, slot.layer.type), ())))
        dtype = str(slot._known_info().dtype_name)
        return Check(slot.name, slot.layer.type, kernel, dtype, self._worst[slot])

    def checks(self) -> list[Check]:
        return [self._check(slot) for slot in self._slots]


def _stated_shapes(model: Model) -> dict[str, Any]:
    """The shapes that the option `input_shapes` gave, by name."""
    stated = zip(model._graph.inputs, model._options["input_shapes"], strict=False)
    names = {port.tensor_name: port.name for port in model.inputs}
    return {names[slot.name]: shape for slot, shape in stated if shape and slot.name in names}


def _output_limits(port: Port, oracle: Oracle) -> tuple[float, int]:
    """The share of their peak that a model's floats may be off by, and its integers' steps."""
    share = _ACCUMULATION * rounding_share(port.dtype)
    if oracle.inexact is None:
        return share, 0
    steps = 256**port.dtype.itemsize * _INEXACT_SHARE if port.quantization else 0
    return max(share, _INEXACT_SHARE), int(steps)


def model(
    source: Source | Network,
    *inputs: Any,
    target: str = "auto",
    against: str = "reference",
    seed: int = 0,
    tolerance: float | None = None,
    steps: int | None = None,
    threads: int | None = None,
    signature: str | None = None,
    custom_ops: Mapping[str, Any] | None = None,
    **options: Any,
) -> ModelValidation:
    """Check a model on a back end, layer by layer.

    Each layer gets the inputs that the reference computed for it, so an error shows where it
    arises and nowhere else. Then the whole model runs, with its layers fused, for its outputs.

    Parameters
    ----------
    source
        A path, bytes, a binary file or a network.
    *inputs
        One for each call: an array, or a tuple or dict of them. State carries over between calls.
        By default, `pynn.testing.random_inputs` with `seed`, and with open sizes above 1 if the
        model needs that.
    target
        A back end, "auto" for the fastest, or "NEON" for the best of Arm's.
    against
        "reference"; or, to compare only the outputs, "litert" (its reference kernels) or
        "onnxruntime".
    tolerance, steps
        What floats may differ by, as a share of their tensor's largest magnitude, and what integers
        may. By default, what the order of floating-point sums explains.
    threads, signature, custom_ops, **options
        As in `pynn.load`. `backend` is another name for `target`.
    """
    if not all(0 <= limit < math.inf for limit in (tolerance or 0, steps or 0)):
        raise InputError(f"tolerance and steps cannot be negative, but are {tolerance} and {steps}")
    against = choose("against", against, ("reference", "litert", "onnxruntime"))
    own_ports = [name for name in PORT_OPTIONS if options.get(name)]
    if own_ports and against != "reference":
        raise InputError(f"{against} runs a model as it is, so leave out {listing(own_ports)}")
    network, backend = as_network(source), backend_of(options.pop("backend", target))
    options.update(threads=threads, signature=signature, custom_ops=custom_ops)
    if against == "litert":
        options.setdefault("rounding", "litert-2")
    whole, worst = network.compile(backend=backend, **options), _Worst(tolerance, steps)
    samples = [
        arrays
        for sample in inputs or [accepted_inputs(whole, seed, _stated_shapes(whole))]
        for arrays in as_calls(whole, in_order(sample, whole.inputs))
    ]
    if not samples:
        raise InputError("the batch is empty, so there is nothing to check")
    layers = None
    if against == "litert":
        oracle = litert_oracle(network, whole, samples[0], signature)
    elif against == "onnxruntime":
        oracle = onnxruntime_oracle(source, network, samples[0])
    else:
        oracle = reference_oracle(network, **options)
        if not (options.get("float_inputs") or options.get("carry")):
            layers = _Layers(network, backend, worst, **computing_options(options))

    varied = False
    for arrays in samples:
        if layers:
            layers.add(arrays)
        results = zip(whole.outputs, whole.run(arrays).values(), oracle.run(arrays), strict=True)
        for port, actual, expected in results:
            worst.add(port.name, actual, expected, *_output_limits(port, oracle))
            varied = varied or expected.size == 1 or np.unique(expected).size > 1

    warnings = [] if varied else ["the outputs are all equal, so they check little"]
    if oracle.inexact and tolerance is None and steps is None:
        warnings.append(f"the outputs may differ by {_INEXACT_SHARE:.0%}, as {oracle.inexact}")
    if against == "reference" and not layers:
        warnings.append("only the outputs were compared, as the options change the model's inputs")
    if against == backend == "reference":
        warnings.append("the reference was compared with itself")
    ends = [
        Check(port.name, "Output", "", str(port.info.dtype_name), worst[port.name])
        for port in whole.outputs
    ]
    checks = layers.checks() if layers else ()
    return ModelValidation(checks, ends, backend, oracle.title, len(samples), warnings)
