"""Compiled models and their streams.

Importing is much of the time to a first result. So what only inspects a network or converts an
input is imported where it is used.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

from pynn import _core
from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._base.files import Source, read_model
from pynn._base.tensor import Tensor, TensorInfo
from pynn._base.text import listing, unique_names
from pynn._runtime.options import Options, entry_point, for_core, resolve
from pynn._runtime.ports import Port, by_position, make_ports

if TYPE_CHECKING:
    from pynn._data.metadata import Metadata
    from pynn._graph.graph import Graph
    from pynn._graph.snapshot import Snapshot
    from pynn._runtime.profile import Profile


class MemoryUse(NamedTuple):
    """The bytes that a model holds.

    Attributes
    ----------
    constants
        Those that are in memory and not on disk, with the graph and its plans.
    packed
        Weights rearranged for the kernels. Models of one network share them, and each counts them.
    arena
        The tensors of recent calls, and the state of all streams.
    """

    constants: int
    packed: int
    arena: int


class _Callable(_core.Runner):
    """What a model and a stream have in common. Calling one is implemented in C."""

    _inputs: tuple[Port, ...]
    _outputs: tuple[Port, ...]
    _takes_batches: bool

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The inputs, in the order that a call takes them."""
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The outputs, in the order that a call gives them."""
        return self._outputs

    def _convert(self, inputs: Sequence[Any]) -> tuple[Array, ...]:
        from pynn._runtime.inputs import convert_inputs

        return convert_inputs(inputs, self._inputs, self._takes_batches)

    def _convert_and_execute(self, inputs: Sequence[Any], out: Any) -> tuple[Array, ...]:
        """The rest of a call whose arrays do not fit as they are."""
        from pynn._runtime.inputs import check_outputs

        arrays = self._convert(inputs)
        return self._execute(arrays, None if out is None else check_outputs(out, self._outputs))

    def run(
        self, inputs: Mapping[Any, Any], *, out: Mapping[Any, Array] | None = None
    ) -> dict[str, Array]:
        """Run on inputs given by name.

        Parameters
        ----------
        inputs
            A value for each input, under its name, or its tensor's own name or number.
        out
            Arrays to write into, one for each output, keyed in the same way.

        Returns
        -------
        dict
            The outputs by name, in the model's order.
        """
        if not isinstance(inputs, Mapping):
            raise InputError(
                "run() takes a dict of inputs; to pass them by position, call the model"
            )
        values = by_position(inputs, self._inputs, "input").values()
        arrays = None if out is None else tuple(by_position(out, self._outputs, "output").values())
        results = self(*values, out=arrays)
        several = results if isinstance(results, tuple) else (results,)
        return {port.name: array for port, array in zip(self._outputs, several, strict=True)}

    def reset(self) -> None:
        """Return the state to that of a freshly loaded model."""
        self._reset()

    def _described_variables(self) -> dict[str, TensorInfo]:
        variables = self._variables()
        names = unique_names((name for name, _ in variables), "variable")
        return {
            name: TensorInfo._from_core(info)
            for name, (_, info) in zip(names, variables, strict=True)
        }

    @property
    def state(self) -> dict[str, Array | None]:
        """A copy of every variable by name; None for one that is unassigned.

        Assign a dict like it to go back to that moment. Variables that it leaves out are reset.
        """
        return {name: self._get_variable(i) for i, name in enumerate(self._described_variables())}

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        variables = self._described_variables()
        if unknown := [name for name in state if name not in variables]:
            raise InputError(f"there is no variable {unknown[0]!r}; there are {listing(variables)}")
        before = self.state
        try:
            self._assign(variables, state)
        except InputError:
            self._assign(variables, before)
            raise

    def _assign(self, variables: dict[str, TensorInfo], state: Mapping[str, Any]) -> None:
        from pynn._runtime.inputs import to_type

        self._reset()
        for i, (name, info) in enumerate(variables.items()):
            if state.get(name) is None:
                continue
            if info.dtype_name is None:
                info = Tensor(state[name]).info
            try:
                array = to_type(state[name], info)
            except InputError as error:
                raise InputError(f"variable {name!r}: {error}") from None
            self._set_variable(i, info._to_core(), array)


class Stream(_Callable):
    """A model with recurrent state of its own, made by `Model.stream` and called like the model.

    Streams share their model's weights. Two calls at once on one stream raise.
    """

    __module__ = "pynn"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("cannot pickle a Stream; pickle its model and its .state")

    def __repr__(self) -> str:
        return f"<pynn.Stream with {len(self._variables())} variable(s)>"


class Model(_Callable):
    """A compiled network, made by `pynn.load` or `Network.compile`.

    ``model(*inputs, out=None)`` takes the inputs by position and returns one array, or a tuple
    for several. With ``out=``, it writes into the caller's array or tuple of arrays.

    A model may be called from many threads at once, works after ``fork``, and pickles without its
    state.
    """

    __module__ = "pynn"

    _handle: _core.Network  # private, so that nothing edits it
    _file: _core.Buffer | None
    _options: dict[str, Any]
    _token: bytes  # the same in every unpickled copy
    _metadata: Metadata | None = None

    @classmethod
    def _compile(
        cls, handle: _core.Network, file: _core.Buffer | None, options: dict[str, Any]
    ) -> Self:
        """Compile a network that nobody edits, which may still equal `file`."""
        self = _core.compile(cls, handle, **for_core(handle, options))
        self._handle, self._file, self._options, self._token = handle, file, options, os.urandom(16)
        self._inputs = make_ports(self._ports(False), "input")
        self._outputs = make_ports(self._ports(True), "output")
        self._takes_batches = self._traits()[3]
        return self

    @cached_property
    def _network(self) -> Graph:
        return _view(self._handle, self._file)

    @property
    def _graph(self) -> Graph:
        """The subgraph that a call runs, as it was written. It must not be edited."""
        return entry_point(self._network, self._options["signature"])

    @property
    def backend(self) -> str:
        """The back end in use, one of `pynn.backends()`."""
        return self._traits()[0]

    @property
    def threads(self) -> int:
        """How many threads one call may use."""
        return self._traits()[1]

    @property
    def stateful(self) -> bool:
        """Whether a call can change what later calls return."""
        return self._traits()[2]

    @property
    def signatures(self) -> tuple[str, ...]:
        """The names of the file's entry points, for the `signature` option."""
        return tuple(name for name, _ in self._handle.signatures())

    @property
    def memory(self) -> MemoryUse:
        """Bytes in use: `constants`, `packed` weights, and the `arena` of calls and state."""
        return MemoryUse(*self._memory(self._handle))

    @property
    def metadata(self) -> Metadata:
        """The labels, input scaling and files that came with the model."""
        from pynn._data.metadata import read_metadata

        if self._metadata is None:
            self._metadata = read_metadata(self._handle)
        return self._metadata

    def stream(self) -> Stream:
        """A new stream: its own recurrent state, over the same packed weights."""
        stream = self._open_stream(Stream)
        stream._inputs, stream._outputs = self._inputs, self._outputs
        stream._takes_batches = self._takes_batches
        return stream

    def profile(self, *inputs: Any, runs: int = 3) -> Profile:
        """Time each step of the model, without changing its state.

        Parameters
        ----------
        *inputs
            As for a call.
        runs
            How many calls to take each step's median time from.
        """
        from pynn._runtime.profile import measure

        return measure(self, self._convert(inputs), runs)

    def __copy__(self) -> Model:
        return (
            self._compile(self._handle.copy(), self._file, self._options) if self.stateful else self
        )

    def __deepcopy__(self, memo: object) -> Model:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        from pynn._graph.snapshot import take

        return Model._unpickle, (self._token, take(self._handle, self._file), self._options)

    @classmethod
    def _unpickle(cls, token: bytes, network: Snapshot, options: dict[str, Any]) -> Model:
        """Pickles name this method, so its name and arguments stay."""
        from pynn._graph.snapshot import restore

        model = _unpickled.pop(token, None) or cls._compile(*restore(network), options)
        model._token = token
        if not model.stateful and not options["custom_ops"]:
            _unpickled[token] = model
            for old in list(_unpickled)[:-_UNPICKLED_LIMIT]:
                _unpickled.pop(old, None)
        return model

    def _repr_html_(self) -> str:
        from pynn._analysis.summary import Summary

        return Summary(self._graph, self)._repr_html_()

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port.name!r} {port.info}" for port in ports[:4])
            + (", ..." if len(ports) > 4 else "")
            for ports in (self._inputs, self._outputs)
        )
        return f"<pynn.Model on {self.backend}, {self.threads} thread(s): {inputs} -> {outputs}>"


def _view(handle: _core.Network, file: _core.Buffer | None) -> Graph:
    from pynn._graph.graph import Graph

    return Graph._whole(handle, file)


# Task queues unpickle a model for every task, so a worker keeps the latest few.
_UNPICKLED_LIMIT = 4
_unpickled: dict[bytes, Model] = {}


def backends() -> tuple[str, ...]:
    """The back ends that this CPU can run, fastest first. The last is "reference"."""
    return tuple(_core.backends())


def load(source: Source, **options: Unpack[Options]) -> Model:
    """Read a .tflite, .onnx or .armnn model and compile it: ``read(source).compile(**options)``.

    Parameters
    ----------
    source
        A path, bytes or a binary file. The format is told from the content.
    threads : int
        By default ``PYNN_THREADS``, or else the CPUs that this process may use.
    backend : str
        "auto", or a name from `backends`.
    outputs : list or "all"
        Any tensors, by name, number or slot, to give in place of the model's own outputs.
    signature : str
        Which entry point of a model with several.
    input_shapes : list or dict
        Shapes to plan for now, by position or by name.
    float_inputs, float_outputs : bool
        Quantize inputs and dequantize outputs, so that both are float32.
    custom_ops : dict
        Operator name to a `CustomOp` or a function.
    memory_limit : int
        In bytes. By default, what the machine or container allows.
    convolution_method : str
        Forces "gemm", "winograd", "direct", "depthwise_generic" or "depthwise_3x3".
    quantize_activations : bool
        For a dynamic-range model: round each layer's input to 8 bits too, as LiteRT does. That is
        faster on a CPU with 8-bit dot products, and less accurate.
    rounding : str
        Whose reference kernels the quantized layers match bit for bit: "tflite-2.19", the default,
        or "litert-2". Layers that follow ONNX's rules keep them.
    carry : "auto" or dict
        Outputs to feed back to inputs, such as a KV cache, as ``{output: input}``. They leave the
        model's ports and become its state. "auto" pairs them by their names.

    Raises
    ------
    FormatError
        If the file is damaged or of another kind.
    UnsupportedError
        Listing every operator that is missing.
    """
    handle, file = read_model(source)
    return Model._compile(handle, file, resolve(handle, partial(_view, handle, file), options))
