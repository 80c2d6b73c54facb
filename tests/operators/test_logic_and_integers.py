"""The fast operator for comparisons, logic, Select, plain integers, float64 and casts."""

import numpy as np
import pytest
from support.pointwise import COMPARISONS

import pynn
from pynn import layers

SHAPES = [
    ((), (), ()),
    ((17,), (17,), (17,)),
    ((3, 1100), (), (3, 1)),
    ((2, 1, 5, 1), (3, 1, 33), (2, 3, 5, 33)),
    ((1, 70001), (2, 70001), (1,)),
    ((40, 1), (1, 2), (40, 2)),
]
ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
}


def draw(shapes, dtype):
    """Arrays of few values, so that some are equal, and with the type's extremes."""
    if dtype == "bool":
        values = [False, True]
    elif dtype == "complex64":
        values = [1 + 2j, -3j, np.nan, complex(5, np.inf)]
    elif dtype.startswith("float"):
        values = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -2.0]
    else:
        values = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 77]
    rng = np.random.default_rng(0)
    return [np.asarray(rng.choice(np.array(values, dtype), shape)) for shape in shapes]


def build(descriptor, arrays, quantizations=(None, None, None), dtype=None):
    network = pynn.Network()
    inputs = [
        network.input(f"in{i}", array.shape, array.dtype, quantizations[i])
        for i, array in enumerate(arrays)
    ]
    network.output("out", network.add(descriptor, *inputs, dtype=dtype))
    return network


def check(network, arrays, expected):
    model = network.compile(threads=2)
    np.testing.assert_array_equal(model(*arrays), np.asarray(expected), strict=True)
    assert [step.kernel for step in model.profile(*arrays, runs=1).steps] == ["plain_elementwise"]


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
@pytest.mark.parametrize("function", COMPARISONS)
def test_comparisons_broadcast_and_leave_nan_unordered(function, dtype):
    for shapes in SHAPES:
        arrays = draw(shapes[:2], dtype)
        check(build(layers.Comparison(function), arrays), arrays, COMPARISONS[function](*arrays))


@pytest.mark.parametrize("function", ["equal", "not_equal"])
def test_bools_are_compared_for_equality(function):
    for shapes in SHAPES:
        arrays = draw(shapes[:2], "bool")
        check(build(layers.Comparison(function), arrays), arrays, COMPARISONS[function](*arrays))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("function", COMPARISONS)
def test_quantized_comparisons_match_the_reference_on_every_pair(function, dtype):
    values = np.arange(256).astype(dtype)
    arrays = [values[:, None], values[None, :]]
    quantizations = [pynn.Quantization(0.002, 3), pynn.Quantization(0.005, 40)]
    network = build(layers.Comparison(function), arrays, quantizations)
    check(network, arrays, network.compile(backend="reference")(*arrays))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("function", ARITHMETIC)
def test_integer_arithmetic_wraps_around(function, dtype):
    for shapes in SHAPES:
        arrays = draw(shapes[:2], dtype)
        network = build(layers.ElementwiseBinary(function), arrays)
        check(network, arrays, ARITHMETIC[function](*arrays))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("function", ["div", "floor_div", "floor_mod"])
def test_integer_division_matches_the_reference_and_refuses_zero(function, dtype):
    values = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, -77, -7, -1, 1, 5, 77], dtype)
    arrays = [values[:, None], values[None, :].copy()]
    network = build(layers.ElementwiseBinary(function), arrays)
    check(network, arrays, network.compile(backend="reference")(*arrays))
    arrays[1][0, 3] = 0
    with pytest.raises(pynn.InputError, match="division by zero"):
        network.compile()(*arrays)


@pytest.mark.parametrize(
    ("function", "expected"),
    [("add", np.add), ("sub", np.subtract), ("mul", np.multiply), ("div", np.divide)],
)
def test_float64_arithmetic_broadcasts(function, expected):
    for shapes in SHAPES:
        arrays = draw(shapes[:2], "float64")
        with np.errstate(all="ignore"):
            check(build(layers.ElementwiseBinary(function), arrays), arrays, expected(*arrays))


@pytest.mark.parametrize("part", ["real", "imag"])
def test_parts_of_complex_numbers(part):
    arrays = draw([(70,)], "complex64")
    check(build(layers.ElementwiseUnary(part), arrays), arrays, getattr(arrays[0], part))


@pytest.mark.parametrize(("function", "expected"), [("and", np.logical_and), ("or", np.logical_or)])
def test_logic_broadcasts(function, expected):
    for shapes in SHAPES:
        arrays = draw(shapes[:2], "bool")
        check(build(layers.LogicalBinary(function), arrays), arrays, expected(*arrays))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "int64"])
def test_select_broadcasts_all_three_inputs(dtype):
    for shapes in SHAPES:
        arrays = draw(shapes[:1], "bool") + draw(shapes[1:], dtype)
        check(build(layers.Select(), arrays), arrays, np.where(*arrays))


def test_logical_not_inverts():
    arrays = draw([(70,)], "bool")
    check(build(layers.ElementwiseUnary("logical_not"), arrays), arrays, ~arrays[0])


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("bool", "int32"),
        ("int32", "int64"),
        ("int64", "int32"),
        ("float32", "int32"),
        *(("float32", target) for target in ("uint8", "int64", "bool", "float64", "complex64")),
        *((source, "float32") for source in ("float64", "bool", "int64", "complex64")),
        *((source, "bool") for source in ("int32", "int64")),
        ("bool", "int64"),
        ("uint8", "int32"),
        ("uint8", "int64"),
    ],
)
def test_casts_match_the_reference_out_of_range_too(source, target):
    arrays = draw([(70,)], source)
    if source == "float32":
        arrays[0][:8] = [2.0**31, -(2.0**31), 3e9, -3e9, 300.7, -0.9, 255.9, 2147483520]
    network = build(layers.Cast(), arrays, dtype=target)
    check(network, arrays, network.compile(backend="reference")(*arrays))


@pytest.mark.parametrize("function", ["any", "all"])
@pytest.mark.parametrize("axes", [(2,), (1,), (0, 1)])
def test_any_and_all_run_as_reductions_of_bytes(function, axes):
    rare = np.random.default_rng(0).random((3, 150, 70)) < 0.005
    mask = rare if function == "any" else ~rare
    network = pynn.Network()
    reduced = network.add(layers.Reduce(function, axes), network.input("mask", mask.shape, "bool"))
    network.output("reduced", reduced)
    model = network.compile()
    untidy = (mask * np.uint8(200)).view(bool)
    expected = getattr(mask, function)(axes)
    np.testing.assert_array_equal(model(untidy).view("uint8"), expected)
    assert "reference" not in [step.kernel for step in model.profile(mask, runs=1).steps]
