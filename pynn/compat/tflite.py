"""The Interpreter of ``tflite_runtime`` and ``ai_edge_litert``, running on pynn.

>>> from pynn.compat.tflite import Interpreter
"""

from __future__ import annotations

import enum as _enum
import os as _os
import typing as _typing

import numpy as _np

import pynn as _pynn
from pynn._core import copy_item as _copy_item
from pynn._core import replace_item as _replace_item
from pynn.compat import _tflite_file, _tflite_graph, _translate
from pynn.compat._translate import raising as _raising

if _typing.TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, NoReturn

    from pynn._base.dtypes import Array

__all__ = ["Delegate", "Interpreter", "OpResolverType", "SignatureRunner", "load_delegate"]


class OpResolverType(_enum.Enum):
    """Which kernels to use. BUILTIN_REF is pynn's reference back end; the rest its fastest."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: dict[str, Any] | None = None) -> NoReturn:
    """Raise the ValueError that makes a script fall back on the CPU."""
    raise ValueError(f"Failed to load delegate from {library}\npynn runs only on the CPU")


class Delegate:
    """A name for annotations. Making one raises as `load_delegate` does."""

    def __init__(self, library: str, options: dict[str, Any] | None = None) -> None:
        load_delegate(library, options)


class SignatureRunner:
    """One entry point of a model, from `Interpreter.get_signature_runner`."""

    def __init__(self, interpreter: Interpreter, signature_key: str) -> None:
        signatures = interpreter._file.signatures
        if signature_key not in signatures:
            raise ValueError(f"there is no signature {signature_key!r}; see {list(signatures)}")
        self._signature = signatures[signature_key]
        self._graph = interpreter._graph(self._signature.subgraph)

    def __call__(self, /, **inputs: Any) -> dict[str, Array]:
        """Run on arrays given by name, resizing the inputs to fit them."""
        numbers = self._signature.inputs
        if inputs.keys() != numbers.keys():
            raise ValueError(f"expected the inputs {list(numbers)}, found {list(inputs)}")
        for name, value in inputs.items():
            self._graph.resize(numbers[name], tuple(_np.shape(value)), strict=False)
        self._graph.allocate()
        for name, value in inputs.items():
            self._graph.write(numbers[name], value)
        self._graph.invoke()
        return {name: self._graph.read(n).copy() for name, n in self._signature.outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        """The inputs' details by name."""
        return {name: self._graph.details(n) for name, n in self._signature.inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        """The outputs' details by name."""
        return {name: self._graph.details(n) for name, n in self._signature.outputs.items()}


class Interpreter:
    """Runs a .tflite model. Tensors go by their numbers in the file.

    Parameters
    ----------
    model_path, model_content
        The file's path or its bytes.
    experimental_delegates
        Must be empty.
    num_threads
        By default 1, as in LiteRT.
    experimental_op_resolver_type
        An `OpResolverType`.
    experimental_preserve_all_tensors
        Keep every intermediate. Only a model with state needs this for `get_tensor`.
    **tuning
        Options of `pynn.load`: `backend`, `convolution_method`, `custom_ops`, `memory_limit`,
        `quantize_activations` and `rounding`. LiteRT's further ``experimental_`` options tune its
        delegates, and are ignored.
    """

    def __init__(
        self,
        model_path: str | _os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[Any] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        **tuning: Any,
    ) -> None:
        options = _translate.engine_options(tuning)
        if unknown := [n for n in tuning if n not in options and not n.startswith("experimental_")]:
            raise TypeError(f"Interpreter() got an unexpected keyword argument {unknown[0]!r}")
        if not isinstance(experimental_op_resolver_type, OpResolverType):
            raise ValueError(f"expected an OpResolverType, not {experimental_op_resolver_type!r}")
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise ValueError(f"num_threads must be an int of at least 1, not {num_threads!r}")
        if experimental_delegates:
            raise ValueError("pynn runs only on the CPU; leave experimental_delegates out")
        if bool(model_path) == bool(model_content):
            raise ValueError("give either model_path or model_content")
        with _raising(ValueError):
            source = _os.fsdecode(model_path) if model_path else model_content
            self._network = _pynn.read(source)  # type: ignore[arg-type]
            self._file = _tflite_file.File(self._network._shared.file)
        reference = experimental_op_resolver_type is OpResolverType.BUILTIN_REF
        self._options = {
            "threads": int(num_threads or 1),
            "backend": "reference" if reference else "auto",
            **options,
        }
        self._preserve_all = experimental_preserve_all_tensors
        self._variables = _tflite_graph.Variables()
        self._graphs: dict[int, _tflite_graph.Graph] = {}
        self._main = self._graph(0)

    def _graph(self, subgraph: int) -> _tflite_graph.Graph:
        if subgraph not in self._graphs:
            keys = (key for key, s in self._file.signatures.items() if s.subgraph == subgraph)
            signature = next(keys, None) if subgraph else None
            if subgraph and signature is None:
                raise ValueError(f"subgraph {subgraph} is not that of a signature")
            with _raising(ValueError):
                self._graphs[subgraph] = _tflite_graph.Graph(
                    self._network,
                    _tflite_file.Subgraph(self._file, subgraph),
                    self._variables,
                    self._options | {"signature": signature},
                    self._preserve_all,
                )
        return self._graphs[subgraph]

    def allocate_tensors(self) -> None:
        """Prepare for the inputs' present shapes. It costs nothing if they have not changed."""
        self._main.require_no_views()
        self._main.allocate()

    def resize_tensor_input(
        self, input_index: int, tensor_size: Sequence[int], strict: bool = False
    ) -> None:
        """Change an input's shape; with `strict`, only where its shape_signature has -1.

        An output's shape follows from the inputs', so resizing one has no effect.
        """
        self._main.require_no_views()
        sizes = _np.array(tensor_size, _np.int32)
        if sizes.ndim != 1:
            raise ValueError(f"expected a list of sizes, not {tensor_size!r}")
        self._main.resize(int(input_index), tuple(sizes.tolist()), strict)

    def get_input_details(self) -> list[dict[str, Any]]:
        """The inputs, described as by `get_tensor_details`."""
        return [self._main.details(number) for number in self._main.tensors.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        """The outputs, described as by `get_tensor_details`."""
        return [self._main.details(number) for number in self._main.tensors.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        """Every tensor of the file, in order.

        Each has the keys name, index, shape, shape_signature, dtype, quantization,
        quantization_parameters and sparsity_parameters.
        """
        with _raising(ValueError):
            tensors = _tflite_file.Subgraph(self._file, subgraph_index)
            details = self._graphs.get(subgraph_index, tensors).details
            return [details(number) for number in range(tensors.count)]

    # LiteRT marks these three as private, but tools call them.

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> dict[str, Any]:
        with _raising(ValueError):
            tensors = _tflite_file.Subgraph(self._file, subgraph_index)
            return self._graphs.get(subgraph_index, tensors).details(int(tensor_index))

    def _get_ops_details(self) -> list[dict[str, Any]]:
        with _raising(ValueError):
            return self._main.tensors.operators()

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": dict(signature.inputs), "outputs": dict(signature.outputs)}
            for key, signature in self._file.signatures.items()
        }

    def num_subgraphs(self) -> int:
        """How many subgraphs the file has."""
        return len(self._file.subgraphs)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copy a value of exactly its type and shape into an input or a variable tensor."""
        if not _replace_item(self._main.plain_inputs, tensor_index, value):
            self._main.write(tensor_index, value)

    def invoke(self) -> None:
        """Run the model."""
        self._main.invoke()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        """A copy of any tensor. An intermediate has its true value from the last call."""
        result = None if subgraph_index else _copy_item(self._main.plain_results, tensor_index)
        return self._graph(subgraph_index).read(tensor_index).copy() if result is None else result

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives a view of a tensor. Let go of each view before `invoke`."""
        return lambda: self._main.lend(tensor_index)

    def reset_all_variables(self) -> None:
        """Reset the variable tensors. As in LiteRT, resource variables keep their values."""
        self._main.reset_variable_tensors()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """The names of each signature's inputs and outputs."""
        return {
            key: {"inputs": list(signature.inputs), "outputs": list(signature.outputs)}
            for key, signature in self._file.signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """A function for one signature. Its key may be left out if it is the only one."""
        keys = list(self._file.signatures)
        if signature_key is None and len(keys) != 1:
            raise ValueError(f"give a signature_key, since the model has {len(keys)}: {keys}")
        return SignatureRunner(self, keys[0] if signature_key is None else signature_key)
