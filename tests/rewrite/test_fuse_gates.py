"""The activations of a transformer's feed-forward block cost no pass of their own."""

import pytest
from support.formulas import Value, floats, kernels_of

import pynn
from pynn import layers

ROOT = 0.7978845608


def with_tanh(x, argument):
    return 0.5 * x * (1 + argument.activate("tanh"))


GELUS = {
    "exact": lambda x: x * (1 + (x / 2**0.5).unary("erf")) * 0.5,
    "by a power": lambda x: with_tanh(x, ROOT * (x + 0.044715 * x**3)),
    "by products": lambda x: with_tanh(x, ROOT * (x + 0.044715 * x * x * x)),
    "factored": lambda x: with_tanh(x, x * ROOT * (1 + 0.044715 * x * x)),
    "factored, by a square": lambda x: with_tanh(x, ROOT * x * (1 + 0.044715 * (x * x))),
}


def functions_left(formula):
    net = pynn.Network()
    net.output("y", formula(Value(net, net.input("x", (3, 9)))).slot)
    *_, last = net.passes().values()
    return [getattr(layer.descriptor, "function", None) for layer in last.layers[1:-1]]


@pytest.mark.parametrize("spelling", GELUS)
def test_each_spelling_of_gelu_is_one_layer(spelling):
    assert kernels_of(GELUS[spelling], floats(3, 9)) == ["elementwise"]
    assert functions_left(GELUS[spelling]) == ["gelu" if spelling == "exact" else "gelu_tanh"]


def test_another_cubic_is_not_gelu():
    assert "gelu_tanh" not in functions_left(lambda x: with_tanh(x, x * ROOT * (1 + 0.05 * x * x)))


@pytest.mark.parametrize("gate", [lambda x: x * x.activate("sigmoid"), GELUS["by a power"]])
def test_a_gated_unit_rides_on_its_two_products(gate):
    def formula(x):
        first, second = (x.add(layers.FullyConnected(), x, floats(9, 20, seed=i)) for i in (1, 2))
        return gate(first) * second

    kernels = kernels_of(formula, floats(3, 9))
    assert len(kernels) == 2
    assert all("gemm" in kernel for kernel in kernels)
