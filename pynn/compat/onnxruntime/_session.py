"""InferenceSession."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pynn
from pynn._base.dtypes import Array
from pynn._base.text import listing
from pynn._data.metadata import onnx_fields
from pynn.compat._translate import engine_options
from pynn.compat.onnxruntime._options import RunOptions, SessionOptions
from pynn.compat.onnxruntime._values import IOBinding, OrtValue, type_text
from pynn.compat.onnxruntime.capi import onnxruntime_pybind11_state as errors

PROVIDER = "CPUExecutionProvider"

_LOADING_ERRORS: dict[type[Exception], type[Exception]] = {
    FileNotFoundError: errors.NoSuchFile,
    pynn.FormatError: errors.InvalidProtobuf,
    pynn.UnsupportedError: errors.NotImplemented,
    pynn.ValidationError: errors.InvalidGraph,
}


class NodeArg(NamedTuple):
    """An input or output. A size is a number, a name or None."""

    name: str
    type: str
    shape: list[int | str | None]


class ModelMetadata(NamedTuple):
    """What a file says about itself."""

    custom_metadata_map: dict[str, str]
    description: str
    domain: str
    graph_description: str
    graph_name: str
    producer_name: str
    version: int


def _one_at_a_time(model: pynn.Model) -> Callable[..., Any]:
    """Any thread may call a session, but random operators give a model state."""
    lock = threading.Lock()

    def call(*inputs: Any) -> Any:
        with lock:
            return model(*inputs)

    return call


class InferenceSession:
    """Runs an .onnx model.

    Parameters
    ----------
    path_or_bytes
        The file's path or its bytes.
    sess_options
        A `SessionOptions`.
    providers, provider_options
        Any but the CPU's is passed over, with a warning.
    **options
        Those of `pynn.load` that leave the ports as they are, such as `memory_limit`. Others are
        ignored, as ONNX Runtime ignores them.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"expected a path or bytes, not {type(path_or_bytes).__name__}")
        self.set_providers(providers, provider_options)
        self._sess_options = settings = sess_options or SessionOptions()
        if settings.optimized_model_filepath or settings.enable_profiling:
            warnings.warn(
                "pynn writes no optimized model or profile; see Model.profile", stacklevel=2
            )
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        threads = settings.intra_op_num_threads if settings.intra_op_num_threads > 0 else None
        try:
            self._model = model = pynn.load(
                path_or_bytes, threads=threads, **engine_options(options)
            )
        except (pynn.Error, OSError) as error:
            raise _LOADING_ERRORS.get(type(error), errors.Fail)(str(error)) from error
        self._call = _one_at_a_time(model) if model.stateful else model
        self._input_names = [port.name for port in model.inputs]
        self._output_places = {port.name: i for i, port in enumerate(model.outputs)}
        self._fields = onnx_fields(model._handle)
        self._inputs_meta = [self._described(port) for port in model.inputs]
        self._outputs_meta = [self._described(port) for port in model.outputs]

    def _described(self, port: pynn.Port) -> NodeArg:
        names = dict(enumerate(self._fields.get(f"size_names.{port.name}", "").split("\0")))
        sizes = enumerate(port.shape or [None] * (len(names) - 1))
        shape = [(names.get(axis) or None) if size is None else size for axis, size in sizes]
        return NodeArg(port.name, type_text(port.info.dtype_name), shape)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """Compute the named outputs, or all for None."""
        if run_options is not None and run_options.terminate:
            raise errors.Fail("the call is refused, because its RunOptions have terminate set")
        in_order = [*input_feed] == self._input_names
        try:
            results = self._call(*(input_feed.values() if in_order else self._ordered(input_feed)))
        except pynn.Error as error:
            kind = errors.InvalidArgument if isinstance(error, pynn.InputError) else errors.Fail
            raise kind(str(error)) from error
        outputs = list(results) if type(results) is tuple else [results]
        if not output_names:
            return outputs
        try:
            return [outputs[self._output_places[name]] for name in output_names]
        except KeyError as error:
            known = listing(self._output_places)
            raise errors.InvalidArgument(f"there is no output {error}; see {known}") from None

    def _ordered(self, feed: Mapping[str, Any]) -> list[Any]:
        try:
            inputs = [feed[name] for name in self._input_names]
        except KeyError as error:
            raise ValueError(f"input {error} is missing from {listing(feed)}") from None
        if len(feed) > len(inputs):
            name = next(name for name in feed if name not in self._input_names)
            known = listing(self._input_names)
            raise errors.InvalidArgument(f"there is no input {name!r}; the model has {known}")
        return inputs

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, with values for arrays."""
        feed = {name: value.numpy() for name, value in input_dict_ort_values.items()}
        return [OrtValue(result) for result in self.run(output_names, feed, run_options)]

    def io_binding(self) -> IOBinding:
        """An empty binding."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """As `run`, with bound inputs and outputs."""
        if not iobinding._targets:
            raise RuntimeError("no output is bound")
        iobinding._store(self.run(list(iobinding._targets), iobinding._inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        """The inputs, in order."""
        return self._inputs_meta

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in order."""
        return self._outputs_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: an input that has an initializer is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        """What the file says about itself."""
        texts = ("doc_string", "domain", "graph_doc_string", "graph_name", "producer_name")
        description, domain, graph_description, graph_name, producer_name = (
            self._fields.get(name, "") for name in texts
        )
        return ModelMetadata(
            dict(self._model.metadata.properties),
            description,
            domain,
            graph_description,
            graph_name,
            producer_name,
            int(self._fields.get("model_version", 0)),
        )

    def get_session_options(self) -> SessionOptions:
        """Those that it was made with."""
        return self._sess_options

    def get_providers(self) -> list[str]:
        """Only the CPU's."""
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, Any]]:
        """The CPU has none."""
        return {PROVIDER: {}}

    def set_providers(
        self,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        """Warn of any but the CPU's."""
        for provider in providers or ():
            name = provider if isinstance(provider, str) else provider[0]
            if name != PROVIDER:
                warnings.warn(f"{name} is not available; pynn runs on the CPU", stacklevel=3)

    def disable_fallback(self) -> None:
        """There is only one provider."""

    enable_fallback = disable_fallback
