"""Each folder here records a release, whose interface and files must keep working."""

import json
import pickle
from pathlib import Path

import pytest
from support.released import command_interface, python_interface

import pynn
from pynn import layers, testing

HERE = Path(__file__).parent


def each(pattern):
    paths = sorted(HERE.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.name}")


def breaks(released, current):
    """The ways in which a call that fitted the `released` parameters may no longer fit."""
    old, new = ([text.split(" ", 2) for text in texts] for texts in (released, current))
    for position, (name, kind, default) in enumerate(old):
        candidates = new[position : position + 1] if kind.startswith("POSITIONAL") else new
        if not any(
            n == name and k in (kind, "POSITIONAL_OR_KEYWORD") and default in (d, "required")
            for n, k, d in candidates
        ):
            yield f"{name} is gone, has moved or has another default"
    for name, kind, default in new:
        if default == "required" and "VAR" not in kind and name not in [n for n, _, _ in old]:
            yield f"{name} is new and required"


@pytest.mark.parametrize(
    "current",
    [
        [],
        ["b POSITIONAL_OR_KEYWORD 0", "a POSITIONAL_OR_KEYWORD 1"],
        ["a POSITIONAL_OR_KEYWORD 2"],
        ["a KEYWORD_ONLY 1"],
        ["a POSITIONAL_OR_KEYWORD 1", "b KEYWORD_ONLY required"],
    ],
)
def test_a_break_is_noticed(current):
    assert list(breaks(["a POSITIONAL_OR_KEYWORD 1"], current))


@each("python.json")
def test_python_names_and_arguments_remain(path):
    current, released = python_interface(), json.loads(path.read_text())
    assert not released.keys() - current.keys()
    assert not [(name, text) for name in released for text in breaks(released[name], current[name])]


@each("commands.json")
def test_commands_and_flags_remain(path):
    current = command_interface()
    for command, flags in json.loads(path.read_text()).items():
        assert not set(flags) - set(current[command]), command


@each("*.armnn")
@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_saved_models_give_their_golden_results(path, backend):
    testing.assert_golden(pynn.load(path, backend=backend), path.with_suffix(".npz"))


@each("*.pickle")
def test_pickles_give_their_golden_results_and_pickle_again(path):
    value = pickle.loads(path.read_bytes())
    for copy in value, pickle.loads(pickle.dumps(value)):
        model = copy if isinstance(copy, pynn.Model) else copy.compile()
        testing.assert_golden(model, path.with_suffix(".npz"))


@each("layers.pickled")
def test_pickled_layers_keep_their_fields_and_defaults(path):
    network = pickle.loads(path.read_bytes())
    assert len(network.layers) > 60
    for layer in network.layers:
        assert layer.descriptor == getattr(layers, layer.name)()
