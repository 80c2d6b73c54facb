"""What a release promises: its interface, and that the files which it wrote keep their meaning.

To record a release, install it and run ``python -m support.released released/COMMIT`` in tests/.
"""

import argparse
import importlib
import inspect
import json
import pickle
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import pynn
from pynn import Quantization, _cli, demo, layers, testing
from support import api

MODULES = (
    "",
    ".bench",
    ".compat.pyarmnn",
    ".compat.tflite",
    ".demo",
    ".layers",
    ".testing",
    ".validate",
)
PLAIN = (bool, int, float, str, tuple, type(None))


def _parameters(value):
    """Each parameter's name, kind and default, which is left out unless it is a plain value."""
    if inspect.isclass(value) and issubclass(value, layers.Descriptor):
        empty = inspect.Parameter.empty
        found = [
            (name, "POSITIONAL_OR_KEYWORD", getattr(value, name, empty)) for name in value._fields
        ]
    else:
        try:
            parameters = inspect.signature(value).parameters.values()
        except (TypeError, ValueError):
            return []
        found = [(p.name, p.kind.name, p.default) for p in parameters]
    return [
        f"{name} {kind} "
        + (
            "required"
            if default is inspect.Parameter.empty
            else repr(default)
            if isinstance(default, PLAIN)
            else "optional"
        )
        for name, kind, default in found
    ]


def _public(owner):
    inherited = set(dir(tuple)) | set(dir(Exception)) | set(dir(int))
    names = getattr(owner, "__all__", None) or [n for n in dir(owner) if n not in inherited]
    return [name for name in names if not name.startswith("_")]


def python_interface():
    """The parameters of every public name, and of every public member of a public class."""
    interface = {"options": [f"{name} KEYWORD_ONLY optional" for name in _option_names()]}
    for suffix in MODULES:
        module = importlib.import_module(f"pynn{suffix}")
        for name in _public(module):
            value, path = getattr(module, name), f"pynn{suffix}.{name}"
            interface[path] = _parameters(value)
            if inspect.isclass(value) and layers.Descriptor not in value.__mro__[1:]:
                for member in _public(value):
                    interface[f"{path}.{member}"] = _parameters(getattr(value, member, None))
    return interface


def _option_names():
    return sys.modules[pynn.load.__module__].Options.__annotations__


def _flags(parser, path):
    flags = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield from _flags(command, f"{path} {name}")
        elif "--backend" in action.option_strings or not action.choices:  # those vary by CPU
            flags += action.option_strings
        else:
            flags += [
                f"{flag} {choice}" for flag in action.option_strings for choice in action.choices
            ]
    yield path, sorted(flags)


def command_interface():
    """The flags of every command, with each of their choices."""
    with mock.patch.object(_cli, "_parse_from", lambda parser, words: parser):
        return dict(_flags(_cli._parse([]), "pynn"))


def _quantized_convolution():
    rng = np.random.default_rng(0)
    net = pynn.Network()
    x = net.input("x", (1, 6, 6, 3), "int8", Quantization(0.05, -3))
    weights = pynn.Tensor(
        rng.integers(-127, 128, (4, 3, 3, 3)).astype("int8"),
        Quantization([0.01, 0.02, 0.03, 0.04], 0, 0),
    )
    convolution = layers.Convolution2d(padding="same", activation="relu")
    y = net.add(convolution, x, weights, rng.normal(size=4), quantization=Quantization(0.4, -100))
    y = net.add(layers.Reshape((1, 36)), net.add(layers.Pooling2d("max", 2, 2), y))
    weights = pynn.Tensor(rng.integers(-127, 128, (36, 5)).astype("int8"), Quantization(0.01))
    net.output("y", net.add(layers.FullyConnected(), y, weights, quantization=Quantization(2, 1)))
    return net


def _every_layer():
    net = pynn.Network()
    for name in _public(layers):
        kind = getattr(layers, name)
        if name not in ("Descriptor", "Input", "Output", "Constant") and all(
            hasattr(kind, field) for field in kind._fields
        ):
            net.add_layer(kind(), name)
    return net


def record(folder):
    """Write the interface, and each kind of file beside a golden file of its results."""
    folder.mkdir(parents=True)
    for name, interface in ("python", python_interface()), ("commands", command_interface()):
        rows = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in interface.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
    (folder / "layers.pickled").write_bytes(pickle.dumps(_every_layer()))

    def keep(name, model):
        testing.assert_golden(model, folder / f"{name}.npz", update=True)

    for name, net in ("float", api.colour_classifier()), ("int8", _quantized_convolution()):
        for release in None, "20.08":
            path = folder / f"{name}_{release or 'current'}.armnn"
            net.save(path, release)
            keep(path.stem, pynn.load(path))
    custom = pynn.Network()
    custom.output("y", custom.add(layers.Custom("Negate"), custom.input("x", (3,))))
    loaded = pynn.read(folder / "int8_current.armnn")
    for name, value in {
        "loaded_network": loaded,
        "loaded_model": pynn.load(demo.MODEL, threads=1, float_inputs=True, float_outputs=True),
        "built_network": _quantized_convolution(),
        "built_model": api.chain((None, 4)).compile(outputs=["relu"], input_shapes=[(2, 4)]),
        "stateful_network": api.accumulator(),
        "stateful_model": api.accumulator().compile(backend="reference"),
        "detector_network": api.detector(),
        "custom_model": custom.compile(custom_ops={"Negate": pynn.CustomOp(np.negative)}),
    }.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
        keep(name, value if isinstance(value, pynn.Model) else value.compile())


if __name__ == "__main__":
    record(Path(sys.argv[1]))
