"""Networks: graphs that can also be read, saved, drawn, pickled and compiled.

Pickles that version 0.1 wrote name this module's `read`.
"""

from __future__ import annotations

import os
from typing import Any, Self, Unpack

from pynn import _core
from pynn._base.errors import InputError
from pynn._base.files import Path, Source, read_model, replacing
from pynn._base.guesses import warn_of_guess
from pynn._base.text import listing
from pynn._graph import snapshot
from pynn._graph.graph import Graph
from pynn._graph.views import ShapeInference, Shared, validates_only
from pynn._runtime.model import Model
from pynn._runtime.options import Options, for_core, input_shapes_of, resolve


def _warn_of_other_rounding(network: Graph) -> None:
    names = [
        layer.name
        for graph in network.subgraphs
        for layer in graph.layers
        if vars(layer.descriptor).get("arithmetic") == "onnx"
        and layer.outputs[0].quantization is not None
    ]
    if names:
        warn_of_guess(
            f"a .tflite file cannot keep ONNX's rounding, which {len(names)} quantized layer(s) "
            f"have: {listing(names)}. Each may now be a step off, and later layers can magnify "
            "that, so check the file on your own data"
        )


class Network(Graph):
    """A graph of layers, to build, inspect, edit, save and compile.

    Parameters
    ----------
    shape_inference
        "infer_and_validate" infers the shapes that are not declared. "validate_only" requires
        them all, and checks them.
    """

    __module__ = "pynn"

    def __init__(self, shape_inference: ShapeInference = "infer_and_validate") -> None:
        super().__init__(_core.create_network(validates_only(shape_inference)), Shared(self._view))
        self._lookups = {}

    def compile(self, **options: Unpack[Options]) -> Model:
        """Prepare the network to run, with the options of `pynn.load`.

        Later edits of the network do not change the model.
        """
        self._require_main("compile")
        resolved = resolve(self._handle, lambda: self, options)
        return Model._compile(self._handle.copy(), self._shared.file, resolved)

    def passes(self, **options: Unpack[Options]) -> dict[str, Network]:
        """The network as each pass of the compiler leaves it, under the pass's name and in order.

        The options are those of `compile`. Which passes there are may change between releases.
        """
        self._require_main("compile")
        handle = self._handle.copy()
        settings = for_core(handle, resolve(self._handle, lambda: self, options))
        found: dict[str, _core.Network] = {}
        _core.compile(Model, handle, passes=found, **settings)
        return {name: Network._whole(copy) for name, copy in found.items()}

    def _lowered(self, channels_last: bool = False) -> Network:
        """A copy in which each layer is one TFLite operator, unless saving would refuse it."""
        self._require_main("save")
        return Network._whole(self._handle.lower_for_tflite(bool(channels_last)))

    def save(
        self,
        path: Path,
        release: str | None = None,
        *,
        channels_last: bool = False,
        input_shapes: Any = None,
    ) -> None:
        """Write a .tflite or .armnn file. A failure leaves any file that is already there whole.

        Parameters
        ----------
        path
            Its ending chooses the format.
        release
            For .armnn: "20.08" writes the form that this release of Arm NN reads. By default, the
            current one.
        channels_last
            For .tflite: inputs and outputs that are NCHW images become NHWC. By default they keep
            their layout, at the cost of a transposition each.
        input_shapes : list or dict
            For .tflite: fixes sizes that are dynamic, as for `pynn.load`, in the network's own
            layout. Microcontrollers and NPUs need that.

        Raises
        ------
        UnsupportedError
            Listing the layers that the format cannot express.

        Warns
        -----
        UserWarning
            If quantized layers round as ONNX does, which a .tflite file cannot say.
        """
        self._require_main("save")
        name = os.fsdecode(path)
        if name.lower().endswith(".armnn"):
            if channels_last or input_shapes is not None:
                raise InputError("channels_last and input_shapes apply only to .tflite files")
            data = self._handle.write_armnn(release)
            with replacing(path) as file:
                file.write(memoryview(data))
        elif name.lower().endswith(".tflite"):
            if release is not None:
                raise InputError("release applies only to .armnn files")
            shapes = (
                () if input_shapes is None else input_shapes_of(self._handle, input_shapes, set())
            )
            with replacing(path) as file:
                self._handle.write_tflite(file.write, channels_last, shapes)
            _warn_of_other_rounding(self)
        else:
            raise InputError(f"pynn writes only .tflite and .armnn files, so {name!r} is refused")

    def to_svg(self) -> str:
        """The graph as a notebook shows it: each layer's type, name, and output type and shape.

        A box's tooltip has its descriptor, constants and quantization. Only the first 1,000 layers
        are drawn.
        """
        from pynn._display.svg import to_svg

        return to_svg(self)

    def to_dot(self) -> str:
        """The graph in Graphviz's language, whatever its size."""
        from pynn._display.dot import to_dot

        return to_dot(self)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _repr_html_(self) -> str:
        from pynn._display.overview import to_html

        return to_html(self)

    def __reduce__(self) -> tuple[Any, ...]:
        self._require_main("pickle")
        return Network._unpickle, (snapshot.take(self._handle, self._shared.file),)

    @classmethod
    def _unpickle(cls, stored: snapshot.Snapshot) -> Self:
        """Pickles name this method, so its name and arguments stay."""
        return cls._whole(*snapshot.restore(stored))


def read(source: Source) -> Network:
    """Read a .tflite, .onnx or .armnn model as a network.

    Parameters
    ----------
    source
        A path, bytes or a binary file. The format is told from the content, which is copied.
        A path may lead into a MediaPipe bundle, as "hands.task/hand_detector.tflite" does.

    Raises
    ------
    FormatError
        If the file is damaged or of another kind.
    """
    return Network._whole(*read_model(source))
