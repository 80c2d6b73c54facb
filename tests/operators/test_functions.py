"""Elementary functions of float32 on every fast back end, against NumPy's in float64."""

import math

import numpy as np
import pytest
from support.backends import FAST_BACKENDS

import pynn
from pynn import layers

RNG = np.random.default_rng(0)
SPECIAL = [0, -0.0, 1, -1, np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-30, 0.5, -2, 3, -3]
FUNCTIONS = {
    **{name: getattr(np, name) for name in ("tan", "sinh", "cosh", "expm1", "log1p", "sign")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    "erf": np.vectorize(math.erf),
}


def assert_computes(descriptor, arrays, function, **tolerances):
    with np.errstate(all="ignore"):
        expected = function(*(array.astype("float64") for array in arrays))
        expected = np.where(np.isinf(expected.astype("float32")), expected * np.inf, expected)
    network = pynn.Network()
    inputs = [network.input(f"in{i}", array.shape) for i, array in enumerate(arrays)]
    network.output("out", network.add(descriptor, *inputs))
    for backend in FAST_BACKENDS:
        model = network.compile(backend=backend)
        np.testing.assert_allclose(model(*arrays), expected, err_msg=backend, **tolerances)
        assert model.profile(*arrays, runs=1).steps[0].kernel.startswith("float32_elementwise")


def spread(count=20000):
    return RNG.standard_normal(count) * 10.0 ** RNG.uniform(-8, 9, count)


@pytest.mark.parametrize("function", ["sin", "cos"])
def test_sine_and_cosine_are_within_one_rounding_at_every_magnitude(function):
    angles = np.concatenate([spread(), np.arange(-999, 999) * np.pi / 2, SPECIAL]).astype("float32")
    descriptor = layers.ElementwiseUnary(function)
    assert_computes(descriptor, [angles], getattr(np, function), rtol=1e-7, atol=1e-15)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_others_are_within_a_few_roundings(function):
    near_one = 1 + spread(2000) % 1e-3 * RNG.choice([-1, 1], 2000)
    values = [spread(), RNG.uniform(-90, 90, 5000), RNG.uniform(-3, 3, 5000), near_one, -near_one]
    x = np.concatenate([*values, SPECIAL]).astype("float32")
    assert_computes(layers.ElementwiseUnary(function), [x], FUNCTIONS[function], rtol=1e-6)


def test_powers_have_the_special_cases_of_c():
    x = np.concatenate([spread(500), SPECIAL]).astype("float32")
    y = np.concatenate([RNG.uniform(-4, 4, 50), SPECIAL]).astype("float32")
    for arrays in ([x[:, None], y[None, :]], [x[None, :], y[:, None]]):
        assert_computes(layers.ElementwiseBinary("power"), arrays, np.power, rtol=1e-6, atol=1e-44)
