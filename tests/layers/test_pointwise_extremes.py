"""Extreme descriptors, scales and values give a repeatable result or an error, never a crash."""

import random
import typing

import numpy as np
import pytest
from support.one_layer import assert_same, run

import pynn
from pynn import layers
from pynn.layers import _conversion, _elementwise, _reduction

TRIALS = 100
NAMES = [*_elementwise.__all__, *_conversion.__all__, *_reduction.__all__]
DTYPES = ["float32", "int8", "uint8", "int16"] * 3 + [
    "float16",
    "int32",
    "int64",
    "complex64",
    "bool",
]
SCALES = [1e-45, 1e-30, 1e-9, 2**-16, 2**-15, 2**-12, 2**-8, 2**-4, 0.02, 1.0, 77.0, 1e9, 3e38]
REALS = [0.0, -0.0, 1.0, -1.0, 0.3, 1e-45, 1e10, -1e19, 3e38, -3e38, np.inf, -np.inf, np.nan]
WHOLE = [0, 0, 1, 1, -1, -1, 2, 8, -(2**31), 2**31 - 1]
SHAPES = [(2, 5)] * 6 + [(), (1,), (5,), (2, 1), (0, 5), (2, 0), (3, 2, 5)]
TWO_INPUTS = {
    "Addition",
    "AddN",
    "Comparison",
    "Division",
    "ElementwiseBinary",
    "LogicalBinary",
    "Maximum",
    "Minimum",
    "Multiplication",
    "Prelu",
    "Select",
    "Subtraction",
}


def draw_descriptor(draw, kind):
    fields = {}
    for name, hint in typing.get_type_hints(kind).items():
        if typing.get_origin(hint) is typing.Literal:
            fields[name] = draw.choice(typing.get_args(hint))
        elif not name.startswith("_") and draw.random() < 0.5:
            choices = {bool: [True], float: REALS, int: WHOLE}.get(hint, [(i,) for i in WHOLE])
            fields[name] = draw.choice(choices)
    return kind(**fields)


def draw_quantization(draw, dtype):
    if dtype not in ("int8", "uint8", "int16") or draw.random() < 0.1:
        return None
    limits = np.iinfo(dtype)
    return pynn.Quantization(draw.choice(SCALES), draw.choice([0, 0, 0, limits.min, limits.max]))


def draw_tensor(draw, dtype):
    values = REALS
    if "int" in dtype:
        limits = np.iinfo(dtype)
        values = [limits.min, limits.min + 1, limits.max, 0, 1, 2, 100]
    shape = draw.choice(SHAPES)
    with np.errstate(over="ignore"):
        array = np.array(draw.choices(values, k=int(np.prod(shape))), dtype).reshape(shape)
    return pynn.Tensor(array, draw_quantization(draw, dtype))


def draw_operands(draw, name, dtype):
    operands = [draw_tensor(draw, dtype) for _ in range(2 if name in TWO_INPUTS else 1)]
    if name == "Select":
        operands.insert(0, draw_tensor(draw, "bool"))
    if name == "SegmentReduce":
        operands.append(np.int32(draw.choices([-5, 0, 1, 3], k=2)))
    return operands


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("Convert")])
def test_extremes_run_or_are_refused(name):
    draw = random.Random(name)
    runs = 0
    for _ in range(TRIALS):
        layer, dtype = draw_descriptor(draw, getattr(layers, name)), draw.choice(DTYPES)
        if getattr(layer, "count", 0) > 8:
            continue
        operands = draw_operands(draw, name, dtype)
        declared = {}
        if name != "TopK" and draw.random() < 0.7:
            target = draw.choice(DTYPES) if draw.random() < 0.3 else dtype
            declared = {"dtype": target, "quantization": draw_quantization(draw, target)}
        try:
            first = run(layer, *operands, **declared)
        except (pynn.ValidationError, pynn.UnsupportedError, pynn.InputError):
            continue
        results = [first, run(layer, *operands, **declared)]
        for a, b in zip(*(r if isinstance(r, list | tuple) else [r] for r in results), strict=True):
            assert_same(np.asarray(b), np.asarray(a))
        runs += 1
    assert runs > 0
