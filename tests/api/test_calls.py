"""Calling a model: by position and by name, into given arrays, and in batches."""

import numpy as np
import pytest
from support.api import chain, identity, sum_and_difference

import pynn
from pynn import layers

A, B = np.float32([[1, 2, 3], [4, 5, 6]]), np.ones((2, 3), np.float32)


@pytest.fixture(scope="module")
def model():
    return sum_and_difference().compile()


def test_call_gives_arrays_that_the_caller_owns(model):
    total, difference = model(A, B)
    model(B, A)
    np.testing.assert_array_equal([total, difference], [A + B, A - B])
    assert total.flags.owndata
    assert total.flags.writeable


def test_run_takes_and_gives_names(model):
    named = model.run({"b": B, "a": A})
    assert list(named) == ["sum", "difference"] == [port.name for port in model.outputs]
    np.testing.assert_array_equal(named["difference"], A - B)
    assert list(chain().compile().run({"x": np.zeros(4)})) == ["y"]


def test_out_receives_the_results(model):
    first, second = np.empty((2, 2, 3), np.float32)
    for call in (
        lambda: model(A, B, out=(first, second)),
        lambda: model(A.tolist(), B, out=[first, second]),
        lambda: model.run({"a": A, "b": B}, out={"subtract": second, "sum": first}).values(),
    ):
        first[:] = second[:] = 0
        assert list(map(id, call())) == [id(first), id(second)]
        np.testing.assert_array_equal([first, second], [A + B, A - B])
    assert identity(A.shape).compile()(A, out=first) is first


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros((2, 3)), "found an array of float64"),
        (np.zeros((3, 2), np.float32).T, "strided"),
        (np.broadcast_to(B, (2, 3)), "read-only"),
        (np.zeros((3, 2), np.float32), r"\(3, 2\)"),
        (A, "shares memory"),
        ((B, B), "1 output.*out= has 2"),
        ([[0.0] * 3], "found list"),
    ],
)
def test_unfit_out_is_refused(out, message):
    with pytest.raises(pynn.InputError, match=message):
        identity(A.shape).compile()(A, out=out)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model(A), r"takes 2 input\(s\) \('a', 'b'\), but got 1"),
        (lambda model: model({"a": A, "b": B}), "go to run"),
        (lambda model: model.run([A, B]), "takes a dict"),
        (lambda model: model.run({"a": A}), "missing input 'b'"),
        (lambda model: model.run({"a": A, "c": B}), "no input 'c'; the model has 'a', 'b'"),
    ],
)
def test_wrong_arguments_are_explained(model, call, message):
    with pytest.raises(pynn.InputError, match=message):
        call(model)


def test_keyword_inputs_point_to_run(model):
    with pytest.raises(TypeError, match="go to run"):
        model(a=A, b=B)


@pytest.mark.parametrize("leading", [1, None])
def test_any_batch_fits_a_leading_one_or_a_dynamic_size(leading):
    model = chain((leading, 3)).compile()
    for batch in (A, A[:1], np.tile(A, (3, 1)), A[:0]):
        np.testing.assert_array_equal(model(batch), -(2 * batch + 1))
    assert model(A[0]).shape == (1, 3)


def test_output_shape_may_depend_on_values():
    net = pynn.Network()
    net.output("y", net.add(layers.Where(), net.input("x", (3,), "bool")))
    model = net.compile()
    assert model([True, False, True]).tolist() == [[0], [2]]
    assert model([False] * 3).shape == (0, 1)


def test_many_inputs_and_outputs_keep_their_order_and_get_distinct_names():
    net = pynn.Network()
    for i in range(20):
        net.output("y", net.add(layers.Addition(), net.input("", ()), i))
    model = net.compile()
    named = model.run({port.name: 1.0 for port in model.inputs})
    assert [float(value) for value in named.values()] == list(range(1, 21))
    assert (model.inputs[1].name, model.outputs[1].name) == ("input_1", "y:1")
