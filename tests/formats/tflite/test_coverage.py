"""The documented operators are those that the reader maps, and each has a test."""

import re
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema
from support.tflite_builder import ModelBuilder

import pynn

HERE = Path(__file__).parent
PAGE = (HERE.parents[2] / "docs/layers.md").read_text()
# The last cell of each row below the header, and the list that ends the page.
LISTS = re.findall(r"([^|\n]*)\|$", PAGE, re.M)[2:] + re.findall(r"their own:(.*)", PAGE)
DOCUMENTED = set(re.findall(r"\w+", " ".join(LISTS)))
BUILTINS = {name for name in vars(schema.BuiltinOperator) if name.isupper()}
NOT_OPERATORS = {"CUSTOM", "PLACEHOLDER_FOR_GREATER_OP_CODES"}


def missing_as(name):
    """The name of the Custom layer that a builtin operator becomes, if it does."""
    model = ModelBuilder()
    model.main.add(name, [], [])
    try:
        layers = pynn.read(model.build()).layers
    except pynn.FormatError:  # its mapper has seen that it lacks operands
        return None
    return layers[0].descriptor.name


def test_a_builtin_is_documented_or_else_becomes_a_custom_layer():
    for name in BUILTINS - NOT_OPERATORS:
        newer = f"BUILTIN_{getattr(schema.BuiltinOperator, name)}"
        assert missing_as(name) in ([None] if name in DOCUMENTED else [name, newer]), name


def test_every_documented_operator_is_named_by_a_test():
    words = {word for path in HERE.glob("*.py") for word in re.findall(r"\w+", path.read_text())}
    assert len(DOCUMENTED) > 140
    assert set(DOCUMENTED) - words == set()
