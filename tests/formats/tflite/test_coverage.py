"""The documented operators are those that the reader maps, and each has a test."""

import ast
import re
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema
from support.tflite_builder import ModelBuilder

import pynn

HERE = Path(__file__).parent
PAGE = (HERE.parents[2] / "docs/reference/layers.md").read_text()
# The last cell of each row below the header, and the list that ends the page.
LISTS = re.findall(r"([^|\n]*)\|$", PAGE, re.M)[2:] + re.findall(r"their own:(.*)", PAGE)
DOCUMENTED = set(re.findall(r"\w[\w.]*\w", " ".join(LISTS)))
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


def operators_built(source):
    """The names that a test module passes to a call, which comments and docstrings are not."""
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    names = set()
    for call in calls:
        for node in (node for argument in call.args for node in ast.walk(argument)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                listed = isinstance(call.func, ast.Name) and call.func.id == "makes"
                names.update(node.value.split() if listed else [node.value])
    return names


def test_only_a_name_that_is_passed_to_a_call_counts():
    source = '"""ABS"""\n# NEG\nSKIPPED = {"EXP"}\nadd("COS")\nmakes("SIN LOG")\nfail("no TILE")'
    assert operators_built(source) & DOCUMENTED == {"COS", "SIN", "LOG"}


def test_every_documented_operator_is_built_by_a_test():
    modules = [path for path in HERE.glob("*.py") if path != Path(__file__)]
    built = set().union(*(operators_built(path.read_text()) for path in modules))
    assert len(DOCUMENTED) > 140
    assert DOCUMENTED - built == set()
