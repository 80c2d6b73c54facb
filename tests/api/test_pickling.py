"""Pickling networks and models, loaded or built."""

import copy
import pickle

import numpy as np
import pytest
from support.api import accumulator, chain, countdown, identity

import pynn
from pynn import Quantization, layers

X = np.float32([[-1, 0, 1, 2]])


def again(value):
    return pickle.loads(pickle.dumps(value))


def described(net):
    return [
        (
            layer.name,
            layer.descriptor,
            [slot.source and slot.source.name for slot in layer.inputs],
            [(slot.name, slot.info) for slot in layer.outputs],
        )
        for subgraph in net.subgraphs
        for layer in subgraph.layers
    ]


@pytest.mark.parametrize(
    "net",
    [chain(), accumulator(), countdown(), identity((2,), "int8", Quantization([1, 2], 3, 0))],
)
def test_built_network_keeps_every_layer(net):
    assert described(again(net)) == described(net)


def test_unfinished_network_pickles():
    net = pynn.Network("validate_only")
    net.add_layer(layers.Concat(), input_count=3)
    assert again(net).shape_inference == "validate_only"
    assert len(again(net).layers[0].inputs) == 3


def test_loaded_network_pickles_with_its_edits(tmp_path):
    chain().save(tmp_path / "chain.armnn")
    net = pynn.read(tmp_path / "chain.armnn")
    (tmp_path / "chain.armnn").unlink()
    assert again(net.compile())(X).tolist() == [[0, -1, -3, -5]]
    net.tensors["shifted"].connect(net.layers["negated"].inputs[0])
    assert again(net).compile()(X).tolist() == [[1, -1, -3, -5]]


def test_model_keeps_its_options_and_ignores_later_edits():
    net = chain()
    model = net.compile(backend="reference", threads=3, outputs=[net.tensors["relu"]])
    net.layers["doubled"].remove()
    twin = again(model)
    assert (twin.backend, twin.threads, twin(X).tolist()) == ("reference", 3, [[0, 1, 3, 5]])


def test_worker_compiles_a_stateless_model_once():
    data = pickle.dumps(chain().compile())
    assert pickle.loads(data) is pickle.loads(data)


@pytest.mark.parametrize("duplicate", [again, copy.copy, copy.deepcopy])
def test_copies_of_a_stateful_model_start_afresh(duplicate):
    model = accumulator().compile()
    model([1, 1])
    assert [duplicate(model)([1, 1])[0] for _ in range(2)] == [11, 11]


def test_custom_operators_travel_with_their_model():
    net = pynn.Network()
    net.output("y", net.add(layers.Custom("Negate"), net.input("x", X.shape)))
    np.testing.assert_array_equal(again(net.compile(custom_ops={"Negate": np.negative}))(X), -X)


def test_parts_point_to_what_does_pickle():
    with pytest.raises(TypeError, match="its network"):
        pickle.dumps(chain().layers[0])
    with pytest.raises(TypeError, match=r"\.state"):
        pickle.dumps(accumulator().compile().stream())
