"""The Interpreter's protocol (resize, allocate, set, invoke, get) on one entry point."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pynn import Error, Model, Network, OutputSlot
from pynn._base.dtypes import Array
from pynn._base.tensor import Shape, matches
from pynn._core import call_into
from pynn._runtime.options import entry_point
from pynn.compat._shapes import compile_fixed
from pynn.compat._tflite_file import Subgraph
from pynn.compat._translate import raising


class _Loan:
    """The owner of a view, which lives for as long as the view or any slice of it."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__


class Variables:
    """The state that an interpreter's models share, held by the one that was used last."""

    def __init__(self) -> None:
        self._holder: Model | None = None

    def move_to(self, model: Model) -> Model:
        """Bring the state into `model`, and return that."""
        if model is not self._holder and model.stateful:
            if self._holder is not None:
                model.state = self._holder.state
            self._holder = model
        return model


class Graph:
    """The tensors of the main subgraph or of a signature's, by their numbers in the file.

    The model gives the outputs and whichever intermediates have been asked for. The first request
    for another one compiles a model that gives it too, and repeats the last call.
    """

    def __init__(
        self,
        network: Network,
        tensors: Subgraph,
        variables: Variables,
        options: dict[str, Any],
        preserve_all: bool,
    ) -> None:
        self.tensors = tensors
        self._network, self._variables, self._options = network, variables, options
        self._entry = entry_point(network, options["signature"])
        self._inputs = {slot.number or 0: slot for slot in self._entry.inputs}
        self._declared = {number: slot.shape for number, slot in self._inputs.items()}
        self._shapes = {n: tuple(tensors.details(n)["shape"].tolist()) for n in self._inputs}
        self._outputs = tuple(slot.number or 0 for slot in self._entry.outputs)
        self._kept = self._outputs
        if preserve_all:
            self._kept += tuple(sorted(self._computed - set(self._kept)))
        self._model: Model | None = None
        self._compiled_for: list[Shape] = []
        self._allocated = False
        self._buffers: dict[int, Array] = {}
        self._lent: set[int] = set()
        self._loans: set[weakref.ref[_Loan]] = set()
        self._last_inputs: Sequence[Array] | None = None
        self._results: dict[int, Array] = {}
        self._planned: dict[int, Shape] = {}
        # For the short paths, while the graph is allocated: the inputs if none has had a view, the
        # model if it also has no state, and the results if none of them is an input too.
        self.plain_inputs: dict[int, Array] = {}
        self._plain_model: Model | None = None
        self.plain_results: dict[int, Array] = {}

    @cached_property
    def _computed(self) -> set[int]:
        """The numbers of the tensors that a call computes."""
        layers = (layer for layer in self._entry.layers if layer.type not in ("Input", "Constant"))
        numbers = {s.number for layer in layers for s in layer.outputs if s.number is not None}
        return numbers - set(self._variable_tensors)

    @cached_property
    def _constants(self) -> dict[int | None, OutputSlot]:
        slots = (layer.outputs[0] for layer in self._entry.layers if layer.type == "Constant")
        return {slot.number: slot for slot in slots}

    @cached_property
    def _variable_tensors(self) -> dict[int, int]:
        """For each variable tensor, its position in a model's state."""
        found: dict[int, int] = {}
        for layer in self._entry.layers:
            if layer.type in ("ReadVariable", "AssignVariable"):
                slot = layer.outputs[0] if layer.outputs else layer.inputs[0].source
                if slot and slot.number is not None and self.tensors.is_variable(slot.number):
                    found.setdefault(slot.number, vars(layer.descriptor)["variable"])
        return found

    def _compile(self, shapes: list[Any], outputs: Sequence[int]) -> Model:
        # Finding tensors by number takes a walk over the whole graph.
        chosen = None if outputs == self._outputs else outputs or None
        with raising(RuntimeError):
            return self._network.compile(input_shapes=shapes, outputs=chosen, **self._options)

    def _ready(self, kind: type[Exception] = ValueError) -> Model:
        if self._model is None or not self._allocated:
            raise kind("the tensors are not allocated; call allocate_tensors() first")
        return self._variables.move_to(self._model)

    # ---- Shapes ----

    def resize(self, number: int, shape: tuple[int, ...], strict: bool) -> None:
        """Change an input's shape, from the next `allocate` on."""
        if shape == self._shapes.get(number):
            return
        signature = self.tensors.details(number)["shape_signature"].tolist()
        if number in self.tensors.outputs and number not in self._inputs:
            return  # older scripts resize the outputs too, which follow from the inputs
        if number not in self._inputs:
            raise ValueError(f"tensor {number} is not an input; those are {list(self._inputs)}")
        if any(size < 0 for size in shape):
            raise RuntimeError(f"the shape {shape} has a negative size")
        if strict and not matches(shape, [None if size == -1 else size for size in signature]):
            raise RuntimeError(f"a strict resize changes only the -1s of {signature}, not {shape}")
        self._shapes[number] = shape
        self._allocated, self._results = False, {}
        self._find_short_paths()

    def allocate(self) -> None:
        """Prepare for the present shapes. New dynamic sizes need no compiling."""
        if self._allocated:
            return
        shapes = [
            self._declared[number] if matches(shape, self._declared[number]) else shape
            for number, shape in self._shapes.items()
        ]
        if self._model is None or shapes != self._compiled_for:
            self._model, self._compiled_for = self._compile(shapes, self._kept), shapes
        for (number, shape), port in zip(self._shapes.items(), self._model.inputs, strict=True):
            if number not in self._buffers or self._buffers[number].shape != shape:
                self._buffers[number] = np.zeros(shape, port.dtype)
        self._last_inputs, self._results, self._planned = None, {}, {}
        self._allocated = True
        self._find_short_paths()
        self.reset_variable_tensors()

    def _find_short_paths(self) -> None:
        plain = self._allocated and not self._lent
        self.plain_inputs = self._buffers if plain else {}
        self._plain_model = (
            self._model if plain and self._model and not self._model.stateful else None
        )
        self.plain_results = self._results if self._buffers.keys().isdisjoint(self._kept) else {}

    def _planned_shape(self, number: int) -> Shape:
        """The shape that a call would give a computed tensor."""
        if number not in self._planned:
            model, numbers, shapes = self._ready(), self._kept, list(self._shapes.values())
            if number not in numbers or shapes != self._compiled_for:
                numbers = numbers if number in numbers else tuple(sorted(self._computed))
                with raising(RuntimeError):
                    model = compile_fixed(self._network, shapes, outputs=numbers, **self._options)
            self._planned |= {n: port.shape for n, port in zip(numbers, model.outputs, strict=True)}
        return self._planned[number]

    def details(self, number: int) -> dict[str, Any]:
        """The file's description of a tensor, with its present shape."""
        with raising(ValueError):
            details = self.tensors.details(number)
        shape: Shape = self._shapes.get(number)
        if shape is None and self._allocated and number in self._results:
            shape = self._results[number].shape
        elif shape is None and self._allocated and number in self._computed:
            shape = self._planned_shape(number)
        if shape is not None and None not in shape:
            details["shape"] = np.array(shape, np.int32)
            if -1 not in details["shape_signature"].tolist():
                details["shape_signature"] = details["shape"].copy()
        return details

    # ---- Values ----

    def write(self, number: int, value: Any) -> None:
        """Copy a value of exactly the right type and shape into an input or a variable tensor."""
        model, number = self._ready(), operator.index(number)
        if number not in self._buffers and number not in self._variable_tensors:
            raise ValueError(f"tensor {number} is not an input; those are {list(self._inputs)}")
        array, old = np.asarray(value), self.read(number)
        if array.dtype.type != old.dtype.type or array.shape != old.shape:
            raise ValueError(
                f"Cannot set tensor {number}: expected {old.dtype} {old.shape}, "
                f"found {array.dtype} {array.shape}"
            )
        if number in self._lent:
            old[...] = array
        elif number in self._buffers:  # the old array may be one of the last call's inputs
            self._buffers[number] = np.array(array, old.dtype, order="C")
        else:
            state = model.state
            model.state = state | {list(state)[self._variable_tensors[number]]: array}

    def invoke(self) -> None:
        """Run on the inputs as they are now."""
        if self._loans:
            self.require_no_views()
        model, inputs = self._plain_model, self._buffers
        if model is None:
            model = self._ready(RuntimeError)
            inputs = {n: a.copy() if n in self._lent else a for n, a in inputs.items()}
        try:  # `raising` would cost more than a small model's call
            self._last_inputs = call_into(model, inputs, self._results, self._kept)
        except Error as error:
            raise RuntimeError(str(error)) from error

    def read(self, number: int) -> Array:
        """A tensor's true value, which may be the interpreter's own array."""
        number = operator.index(number)
        if number in self._buffers and self._allocated:
            return self._buffers[number]
        if number in self._results:
            return self._results[number]
        if number in self._inputs or number in self._computed:
            self._ready()
            return self._compute(number)
        value: Array | None
        if number in self._variable_tensors:
            value = list(self._ready().state.values())[self._variable_tensors[number]]
        elif number in self._constants:
            value = np.asarray(self._constants[number].value)
        else:
            with raising(ValueError):
                value = self.tensors.constant(number)
        if value is None:
            raise ValueError(f"tensor {number} has no value, because nothing computes it")
        return value

    def _compute(self, number: int) -> Array:
        if self._last_inputs is None and number in self._kept:
            details = self.details(number)
            return np.zeros(details["shape"], details["dtype"])
        if self._last_inputs is None:
            raise ValueError(f"tensor {number} has no value until invoke() is called")
        if self._ready().stateful:
            raise ValueError(
                f"tensor {number} is an intermediate of a model with state; to read it, make the "
                "Interpreter with experimental_preserve_all_tensors=True"
            )
        kept = (*self._kept, number)
        model = self._compile(self._compiled_for, kept)
        with raising(RuntimeError):
            outputs = model(*self._last_inputs)
        self._results[number] = outputs[-1] if isinstance(outputs, tuple) else outputs
        self._model, self._kept = model, kept
        self._find_short_paths()
        return self._results[number]

    def lend(self, number: int) -> Array:
        """A view of a tensor. Writing to that of an input sets the input."""
        array = self.read(number)
        if number in self._buffers and number not in self._lent:
            array = self._buffers[number] = array.copy()
            self._lent.add(number)
            self._find_short_paths()
        loan = _Loan(array)
        self._loans.add(weakref.ref(loan, self._loans.discard))
        view: Array = np.asarray(loan).view(array.dtype)
        view.flags.writeable = number in self._buffers or number in self._results
        return view

    def require_no_views(self) -> None:
        """Refuse to outdate a view that the caller still holds."""
        if self._loans:
            raise RuntimeError(
                "an array from tensor() is still in use; keep the function that tensor() returns "
                "instead of its result, or take a copy with get_tensor()"
            )

    def reset_variable_tensors(self) -> None:
        """Reset the recurrent operators' state. Resource variables keep their values."""
        if self._allocated and self._ready().stateful and self._variable_tensors:
            model, reset = self._ready(), set(self._variable_tensors.values())
            state = enumerate(model.state.items())
            model.state = {name: value for i, (name, value) in state if i not in reset}
