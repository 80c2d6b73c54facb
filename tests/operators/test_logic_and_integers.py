"""The fast operator for comparisons, logic, Select, plain integers, sine and cosine."""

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
        ("float32", "uint8"),
    ],
)
def test_casts_match_the_reference_out_of_range_too(source, target):
    arrays = draw([(70,)], source)
    if source == "float32":
        arrays[0][:8] = [2.0**31, -(2.0**31), 3e9, -3e9, 300.7, -0.9, 255.9, 2147483520]
    network = build(layers.Cast(), arrays, dtype=target)
    check(network, arrays, network.compile(backend="reference")(*arrays))


@pytest.mark.parametrize("function", ["sin", "cos"])
def test_sine_and_cosine_are_within_one_rounding_at_every_magnitude(function):
    rng = np.random.default_rng(0)
    spread = rng.standard_normal(20000) * 10.0 ** rng.uniform(-8, 9, 20000)
    special = [0, np.nan, np.inf, -np.inf, 3e38]
    angles = np.concatenate([spread, np.arange(-999, 999) * np.pi / 2, special]).astype("float32")
    model = build(layers.ElementwiseUnary(function), [angles]).compile()
    with np.errstate(invalid="ignore"):
        expected = getattr(np, function)(angles.astype("float64"))
    np.testing.assert_allclose(model(angles), expected, rtol=1e-7, atol=1e-15)
    assert model.profile(angles, runs=1).steps[0].kernel == "plain_elementwise"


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
