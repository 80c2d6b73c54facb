"""Elementwise layers, alone, in chains and after a producer, equal the reference kernels."""

import numpy as np
import pytest
from support.elementwise import ACTIVATION_TYPES, Case, jobs

import pynn
from pynn import layers

UNARY_LAYERS = [
    *map(layers.Activation, ["relu", "relu6", "soft_relu", "sigmoid", "tanh", "hard_swish"]),
    *map(layers.Activation, ["gelu", "gelu_tanh", "abs", "square"]),
    *(layers.Activation(name, 0.75, -0.5) for name in ["bounded_relu", "leaky_relu", "elu"]),
    *(layers.Activation(name, 0.75, -0.5) for name in ["scaled_tanh", "linear"]),
    *map(layers.ElementwiseUnary, ["abs", "neg", "square", "exp"]),
]
FLOAT_LAYERS = [
    *map(layers.ElementwiseUnary, ["sqrt", "rsqrt", "log", "ceil", "round"]),
    layers.Activation("sqrt"),
    layers.Floor(),
]
BROADCASTS = [
    ((), ()),
    ((2, 5, 67), (2, 5, 67)),
    ((300, 3), (3,)),
    ((70, 24), (1, 24)),
    ((9, 33), (9, 1)),
    ((2, 4, 5, 17), (2, 1, 1, 17)),
    ((2, 1, 5, 1, 6), (3, 1, 4, 1)),
    ((7, 1), (1, 19)),
    ((5, 6, 1), (6, 1)),
    ((41,), ()),
]


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES)
def test_functions_of_one_input(dtype):
    case = Case(dtype, special=True)
    x = case.input((11, 97))
    chosen = UNARY_LAYERS + FLOAT_LAYERS if dtype == "float32" else UNARY_LAYERS
    chosen = chosen[::5] if dtype == "int16" else chosen  # each table has 2^16 entries
    case.check(*(case.add(layer, x) for layer in chosen))


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES)
@pytest.mark.parametrize("shapes", BROADCASTS, ids=str)
def test_arithmetic_with_any_broadcasting_in_either_order(dtype, shapes):
    case = Case(dtype, special=True)
    a, b = map(case.input, shapes)
    functions = ["add", "sub", "mul"]
    functions += ["squared_difference"] if dtype in ("float32", "int8") else []
    functions += ["div", "maximum", "minimum"] if dtype == "float32" else []
    case.check(
        *(case.binary(function, a, b) for function in functions),
        *(case.binary(function, b, a, "relu6") for function in functions),
    )


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES[1:])
def test_extremes_of_one_encoding(dtype):
    case = Case(dtype)
    encoding = case.quantization()
    a, b = case.input((5, 70), encoding), case.input((70,), encoding)
    case.check(case.network.add(layers.Maximum(), a, b), case.network.add(layers.Minimum(), b, a))


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES[:3])
@pytest.mark.parametrize("slopes", [(24,), (6, 1, 1), ()])
def test_prelu_matches_reference(dtype, slopes):
    case = Case(dtype, special=True)
    case.check(case.add(layers.Prelu(), case.input((6, 9, 24)), case.constant(slopes)))


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES)
def test_conversions_match_reference(dtype):
    case = Case(dtype, special=True)
    x = case.input((3, 45))
    add = case.network.add
    outputs = [
        add(layers.Quantize(), x, dtype=to, quantization=case.quantization(to, reach=3))
        for to in ACTIVATION_TYPES[1:]
    ]
    if dtype == "float32":
        outputs.append(add(layers.Cast(), x, dtype="float16"))
    else:
        outputs += [add(layers.Dequantize(), x), add(layers.Cast(), x, dtype="float32")]
    case.check(*outputs, tolerance=0)


def test_squares_and_cubes_match_reference():
    case = Case(special=True)
    x = case.input((5, 29))
    powers = [case.binary("power", x, np.array([n], np.float32)) for n in (2, 3, 3)]
    case.check(*powers[:2], case.add(layers.Activation("bounded_relu", 5, -3), powers[2]))


def test_the_magnitude_of_complex_numbers():
    case = Case(special=True)
    case.values.append(case.array((7, 66), special=True).view(np.complex64))
    x = case.network.input("input1", (7, 33), "complex64")
    case.check(case.add(layers.ElementwiseUnary("abs"), x), tolerance=0)


def test_float16_widens_exactly():
    case = Case("float16", special=True)
    case.check(case.network.add(layers.ConvertFp16ToFp32(), case.input((77,))), tolerance=0)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_a_diamond_of_one_8_bit_variable_is_one_table(dtype):
    case = Case(dtype)
    x = case.input((3, 500))
    gate = case.add(layers.Activation("sigmoid"), case.binary("add", x, case.constant(())))
    real = case.network.add(layers.Dequantize(), case.binary("mul", x, gate))
    y = case.add(layers.Quantize(), case.network.add(layers.ElementwiseUnary("sin"), real))
    assert jobs(case.check(y)) == ["lookup"]


def test_a_table_is_not_used_when_some_value_would_be_refused():
    network = pynn.Network()
    x = network.input("x", (4,), "int8")
    network.output("y", network.add(layers.Division(), np.array(100, np.int8), x))
    model = network.compile()
    np.testing.assert_array_equal(model(np.array([1, 2, -5, 100], np.int8)), [100, 50, -20, 1])
    with pytest.raises(pynn.Error, match="division by zero"):
        model(np.zeros(4, np.int8))


def random_chain(case, x, length):
    """Layers that read any earlier value, and operands that broadcast along random axes."""
    values = [x]
    for _ in range(length):
        kind = case.rng.integers(5)
        shape = tuple(size if case.rng.integers(2) else 1 for size in x.shape)
        if kind == 0:
            function = case.rng.choice(["relu6", "sigmoid", "tanh", "hard_swish"])
            values.append(case.add(layers.Activation(str(function)), values[-1]))
            continue
        if kind < 3:
            other = values[case.rng.integers(len(values))]
        else:
            other = case.input(shape) if kind == 3 else case.constant(shape)
        operands = (values[-1], other) if case.rng.integers(2) else (other, values[-1])
        function = str(case.rng.choice(["add", "sub", "mul"]))
        values.append(
            case.binary(function, *operands, "relu_n1_to_1" if function == "mul" else "none")
        )
    return values[-1]


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES[:3])
@pytest.mark.parametrize("seed", range(12))
def test_random_chains_match_reference(dtype, seed):
    case = Case(dtype, seed)
    x = case.input([(2, 3, 37, 24), (1, 3, 2500), (40, 50, 1), (1, 20, 30, 3)][seed % 4])
    case.check(random_chain(case, x, 2 + seed), tolerance=1e-4)


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES[:3])
@pytest.mark.parametrize("seed", range(6))
def test_a_convolution_takes_the_layers_after_it(dtype, seed):
    case = Case(dtype, seed)
    channels = [1, 24, 70][seed % 3]
    x = case.input((2, 9, 11, 4))
    y = case.add(layers.Convolution2d(), x, case.constant((channels, 1, 1, 4)), reach=20)
    assert len(case.check(random_chain(case, y, 1 + seed // 2), tolerance=1e-4)) == 1


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES[:3])
def test_swish_and_a_residual_are_one_step(dtype):
    case = Case(dtype, special=True)
    x, residual = case.input((130, 150)), case.input((130, 150))
    swish = case.binary("mul", case.add(layers.Activation("sigmoid"), x), x)
    y = case.add(layers.Activation("relu"), case.binary("add", swish, residual))
    assert len(case.check(y)) == 1


def test_a_value_that_is_read_again_is_not_overwritten():
    case = Case()
    x = case.add(layers.Softmax(), case.input((6, 3000)))
    first_row = case.add(layers.Slice((0, 0), (1, 3000)), x)
    y = case.add(layers.Softmax(), case.input((6, 40)))
    twice = case.add(layers.Softmax(), case.binary("add", y, y))
    case.check(
        case.add(layers.Softmax(), case.binary("sub", x, first_row)), case.binary("mul", twice, y)
    )


def test_more_live_values_than_buffers_split_the_chain():
    case = Case()
    x = case.input((5, 40))
    terms = [case.add(layers.Activation("tanh"), x)]
    for _ in range(6):
        terms.append(case.add(layers.Activation("tanh"), terms[-1]))
    total = terms.pop()
    while terms:
        total = case.binary("add", total, terms.pop())
    assert len(case.check(total)) > 1


class ExtremeCase(Case):
    """Scales far apart or powers of two, and zero points anywhere."""

    def quantization(self, dtype=None, reach=4):
        limits = np.iinfo(dtype or self.dtype)
        exponent = self.rng.choice([2, 12, 40]) * self.rng.uniform(-1, 1)
        scale = 2.0 ** (round(exponent) if self.rng.integers(2) else exponent)
        zero_point = self.rng.choice([limits.min, limits.max, 0, 0, 5])
        return pynn.Quantization(scale, int(zero_point))


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES[1:])
@pytest.mark.parametrize("seed", range(15))
def test_extreme_encodings_stay_exact(dtype, seed):
    case = ExtremeCase(dtype, seed)
    a, b = case.input((9, 70)), case.input((9, 70) if seed % 2 else (70,))
    wide = case.quantization("int16")
    case.check(
        *(case.binary(name, b, a) for name in ["add", "sub", "mul", "squared_difference"]),
        case.add(layers.Addition("relu", power_of_two=True), a, b),
        case.add(layers.Prelu(), a, b),
        case.add(layers.Mean((0,)), a),
        case.add(layers.Reduce("sum", (1,)), a),
        case.network.add(layers.Softmax(), a),
        case.network.add(layers.Quantize(), a, dtype="int16", quantization=wide),
        case.network.add(layers.Dequantize(), a),
        all_fast=False,
    )


@pytest.mark.parametrize("backend", pynn.backends())
@pytest.mark.parametrize("function", ["sin", "cos"])
def test_sinusoids_are_accurate_near_their_zeros_and_far_out(backend, function):
    quarters = np.arange(-6000, 6000) * np.pi / 2
    spread = np.random.default_rng(0).normal(size=(5, 2000)) * [[1e-20], [1], [100], [1e4], [1e30]]
    x = np.float32([*quarters, *spread.T.ravel(), np.nan, np.inf])
    net = pynn.Network()
    net.output("y", net.add(layers.ElementwiseUnary(function), net.input("x", x.shape)))
    with np.errstate(invalid="ignore"):
        expected = getattr(np, function)(x.astype(np.float64))
    np.testing.assert_allclose(net.compile(backend=backend)(x), expected, 4e-7, 1e-12)
