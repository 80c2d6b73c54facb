"""The options of compiling."""

import numpy as np
import pytest
from support.api import chain, countdown, identity

import pynn
from pynn import Quantization, layers

X = np.float32([[-1, 0, 1, 2]])


@pytest.mark.parametrize("backend", pynn.backends())
def test_backend_and_threads_are_reported(backend):
    model = chain().compile(backend=backend, threads=2)
    assert (model.backend, model.threads, model.stateful) == (backend, 2, False)
    assert model(X).tolist() == [[0, -1, -3, -5]]


def test_outputs_are_any_tensors():
    net = chain()
    named = net.compile(outputs=["shifted", net.tensors["doubled"]]).run({"x": X})
    assert {name: array.tolist() for name, array in named.items()} == {
        "shifted": [[-1, 1, 3, 5]],
        "doubled": [[-2, 0, 2, 4]],
    }
    everything = net.compile(outputs="all").outputs
    assert [port.name for port in everything] == ["doubled", "shifted", "relu", "negated"]


def test_tensor_numbers_find_inputs_and_outputs():
    net = chain()
    net.tensors["x"]._handle.identify(b"own name", 4)
    net.tensors["relu"]._handle.identify(b"relu", 7)
    model = net.copy().compile(outputs=[np.int32(7)])
    for key in ("x", "own name", 4):
        assert model.run({key: X})["relu"].tolist() == [[0, 1, 3, 5]]


def test_signature_selects_an_entry_point():
    net = countdown()
    net.add_signature("step", net.subgraphs[2])
    model = net.compile(signature="step")
    assert model.signatures == ("step",)
    assert model.run({"n": 5.0}) == {"next": 4}


@pytest.mark.parametrize("shapes", [(1000, 4), [(1000, 4)], {"x": [1000, 4]}])
def test_input_shapes_are_planned_when_loading(shapes):
    net = chain((None, 4))
    net.compile(memory_limit=200_000, backend="reference", input_shapes=shapes)
    with pytest.raises(pynn.LimitError):
        net.compile(memory_limit=15_000, backend="reference", input_shapes=shapes)


def test_input_shapes_can_resize_a_fixed_input():
    assert chain().compile(input_shapes=(1, 2))([1, 2]).tolist() == [[-3, -5]]


def test_float_edges_quantize_and_dequantize():
    net = identity((2,), "int8", Quantization(0.5, 3))
    assert net.compile(float_inputs=True)([1.1, -2.0]).tolist() == [5, -1]
    model = net.compile(float_outputs=True)
    assert (model.outputs[0].dtype, model.outputs[0].quantization) == (np.float32, None)
    assert model([5, -1]).tolist() == [1, -2]


def test_convolution_method_that_does_not_apply_is_refused():
    net = pynn.Network()
    x = net.input("x", (1, 4, 4, 2))
    net.output("y", net.add(layers.Convolution2d(), x, np.ones((1, 2, 2, 2))))
    assert net.compile(convolution_method="gemm")(np.ones(x.shape)).max() == 8
    with pytest.raises(pynn.Error, match=r"(?i)winograd"):
        net.compile(convolution_method="winograd")


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"thread": 2}, TypeError, "no option 'thread'"),
        ({"threads": 0}, pynn.InputError, "at least 1"),
        ({"threads": 1.5}, TypeError, "must be an int"),
        ({"backend": "gpu"}, pynn.InputError, "'reference'"),
        ({"outputs": ["nope"]}, pynn.InputError, "no tensor 'nope'"),
        ({"outputs": []}, pynn.InputError, "empty"),
        ({"outputs": chain().outputs}, pynn.ValidationError, "not in this network"),
        ({"signature": "nope"}, pynn.InputError, "no signature 'nope'"),
        ({"input_shapes": [(1, 4), (1, 4)]}, pynn.InputError, "2 shape"),
        ({"input_shapes": {"z": (1, 4)}}, pynn.InputError, "no input 'z'"),
        ({"memory_limit": -1}, pynn.InputError, "at least 1"),
        ({"convolution_method": "fft"}, pynn.InputError, "'winograd'"),
        ({"custom_ops": {"Op": 3}}, TypeError, "must be a function"),
    ],
)
def test_wrong_option_is_explained(options, kind, message):
    with pytest.raises(kind, match=message):
        chain().compile(**options)
