"""Operators implemented in Python."""

import gc
import weakref

import numpy as np
import pytest

import pynn
from pynn import CustomOp, layers

X = np.float32([1, 2, 3])


def compiled(op, outputs=1, options=b""):
    net = pynn.Network()
    layer = net.add_layer(layers.Custom("Op", options, outputs), input_count=1)
    net.input("x", (None,)).connect(layer.inputs[0])
    for slot in layer.outputs:
        net.output(slot.name, slot)
    return net.compile(custom_ops={"Op": op} if op else None)


def test_missing_operator_is_listed():
    with pytest.raises(pynn.UnsupportedError) as caught:
        compiled(None)
    assert caught.value.operators == ("Op",)


def test_plain_function_needs_no_shape_rule():
    model = compiled(lambda x: np.tile(x, 2))
    assert model(X).tolist() == [1, 2, 3, 1, 2, 3]
    assert model(X[:1]).tolist() == [1, 1]


def test_shape_rule_and_options_serve_several_outputs():
    op = CustomOp(
        run=lambda x, options: (x[: options[0]], x.sum()),
        shapes=lambda shape, options: [(options[0],), ()],
        takes_options=True,
    )
    head, total = compiled(op, outputs=2, options=b"\x02")(X)
    assert (head.tolist(), total.tolist()) == ([1, 2], 6)


def test_operator_may_keep_and_change_its_inputs():
    kept = []

    def run(x):
        kept.append(x)
        x += 1
        return x

    assert compiled((run, lambda shape: shape))(X).tolist() == [2, 3, 4]
    gc.collect()
    assert (X.tolist(), kept[0].tolist()) == ([1, 2, 3], [2, 3, 4])


def test_exception_reaches_the_caller_and_the_model_stays_usable():
    model = compiled((lambda x: x * (1 / int(x[0])), lambda shape: shape))
    with pytest.raises(ZeroDivisionError):
        model(X - 1)
    assert model(X).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("run", "shapes", "message"),
    [
        (lambda x: x[:2], lambda shape: shape, r"expected shape \(3,\), found \(2,\)"),
        (lambda x: (x, x), lambda shape: shape, "expected 1 output"),
        (lambda x: None, lambda shape: shape, "returned 0"),
        (lambda x: x * 1j, lambda shape: shape, "complex64"),
        (lambda x: x, lambda shape: 3, "not a shape"),
        (lambda x: x, lambda shape: (None,), "known shape"),
    ],
)
def test_wrong_result_names_the_operator(run, shapes, message):
    with pytest.raises(pynn.InputError, match=f"custom operator 'Op': .*{message}"):
        compiled(CustomOp(run, shapes))(X)


def test_cycle_through_an_operator_is_collected():
    class Owner:
        def __init__(self):
            self.model = compiled(self.run)

        def run(self, x):
            return x

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None
