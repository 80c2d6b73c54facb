"""What a saved file holds, and what is refused."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.armnn_builder import DATA_TYPES, View, build, info, layer

import pynn
from pynn import Quantization
from pynn import layers as L

RELEASES = pytest.mark.parametrize("release", [None, "20.08"])


@pytest.fixture
def save(tmp_path):
    def saved(network, release=None):
        network.save(tmp_path / "model.armnn", release)
        return (tmp_path / "model.armnn").read_bytes()

    return saved


def chain(*descriptors, shape=(2, 3), dtype="float32", quantization=None, **options):
    network = pynn.Network()
    x = network.input("x", shape, dtype, quantization)
    for i, descriptor in enumerate(descriptors):
        x = network.add(descriptor, x, name=f"step{i}", **options)
    network.output("y", x)
    return network


def types_of(file):
    return [layer.type for layer in pynn.read(file).layers]


def depthwise(weights):
    network = pynn.Network()
    x = network.input("x", (1, 5, 6, 2))
    network.output("y", network.add(L.DepthwiseConvolution2d((1, 2), "same"), x, weights))
    return network


def test_the_current_form_connects_weights_and_spells_out_padding(save):
    weights = np.arange(48, dtype=np.float32).reshape(1, 2, 4, 6)
    graph = View(save(depthwise(weights)))
    assert [graph.child(3).scalar(i) for i in range(3)] == [1, 1, 1]
    table = graph.layer("DepthwiseConvolution2d")
    left_right_top_bottom_strides = [table.child(1).scalar(i) for i in range(6)]
    assert left_right_top_bottom_strides == [1, 1, 0, 1, 2, 1]
    assert len(table.child(0).tables(3)) == 2
    assert not table.has(2)
    stored = graph.layer("Constant").child(1)
    assert stored.child(0).vector(0).tolist() == [1, 2, 4, 6]
    assert_array_equal(stored.child(2).vector(0, "Float32"), weights.ravel())


def test_the_20_08_form_embeds_depthwise_weights_in_their_old_layout(save):
    weights = np.arange(48, dtype=np.float32).reshape(1, 2, 4, 6)
    graph = View(save(depthwise(weights), "20.08"))
    assert [graph.child(3).scalar(i) for i in range(3)] == [1, 0, 0]
    table = graph.layer("DepthwiseConvolution2d")
    assert len(table.child(0).tables(3)) == 1
    assert table.child(2).child(0).vector(0).tolist() == [3, 2, 2, 4]
    assert_array_equal(
        table.child(2).child(2).vector(0, "Float32"),
        weights.reshape(2, 4, 2, 3).transpose(3, 2, 0, 1).ravel(),
    )


def test_a_bias_states_the_product_of_the_scales(save):
    network = pynn.Network()
    x = network.input("x", (1, 1, 1, 1), "int8", Quantization(0.5, 1))
    weights = pynn.Tensor(np.ones((2, 1, 1, 1), np.int8), Quantization([2, 4], axis=0))
    network.output("y", network.add(L.Convolution2d(), x, weights, np.int32([1, 2])))
    table = View(save(network, "20.08")).layer("Convolution2d")
    assert table.child(2).child(0).scalar(1, "Int8") == DATA_TYPES["QSymmS8"]
    assert table.child(3).child(0).vector(4, "Float32").tolist() == [1, 2]


def test_a_sequence_lstm_has_the_one_type_of_int8_weights_that_arm_nn_takes(save):
    matrix = pynn.Tensor(np.ones((1, 1), np.int8), Quantization(0.5))
    weights = {}
    for gate in ["forget", "cell", "output"]:
        weights[f"input_to_{gate}_weights"] = weights[f"recurrent_to_{gate}_weights"] = matrix
        weights[f"{gate}_gate_bias"] = np.float32([0])
    network = pynn.Network()
    x, state = network.input("x", (1, 2, 1)), network.input("state", (1, 1))
    network.output(
        "y", network.add(L.UnidirectionalSequenceLstm(), x, state, state, inputs=weights)[2]
    )
    first = View(save(network)).layer("UnidirectionalSequenceLstm").child(2).child(0)
    assert first.child(0).scalar(1, "Int8") == DATA_TYPES["QAsymmS8"]


@RELEASES
def test_binding_ids_and_names_survive(save, release):
    layers = [
        layer("Input", 0, [], [info((2,))], name="first", binding=7),
        layer("Input", 1, [], [info((2,))], name="second", binding=-3),
        layer("Addition", 2, [0, 1], [info((2,))], name="sum"),
        layer("Output", 3, [2], name="once", binding=7),
        layer("Output", 4, [2], name="again", binding=100),
        layer("Output", 5, [0], name="through", binding=2),
    ]
    file = save(pynn.read(build(layers, [-3, 7], [100, 2, 7], [1])), release)
    assert (View(file).vector(1).tolist(), View(file).vector(2).tolist()) == ([-3, 7], [100, 2, 7])
    assert pynn.read(file).layers["sum"].type == "Addition"
    results = pynn.load(file).run({"first": np.float32([1, 2]), "second": np.float32([10, 20])})
    assert [(name, values.tolist()) for name, values in results.items()] == [
        ("again", [11, 22]),
        ("through", [1, 2]),
        ("once", [11, 22]),
    ]


@RELEASES
def test_saving_what_was_read_gives_the_same_bytes(save, release):
    first = save(depthwise(np.ones((1, 3, 3, 4), np.float32)), release)
    assert save(pynn.read(first), release) == first


def test_saving_leaves_the_network_as_it_was(save):
    network = chain(L.Squeeze((1,)), shape=(None, 1, 3))
    save(network)
    assert [layer.type for layer in network.layers] == ["Input", "Squeeze", "Output"]
    assert network.outputs[0].shape == (None, 3)


@pytest.mark.parametrize(("scale", "added"), [(6 / 255, []), (0.1, ["Activation"])])
def test_a_clamp_becomes_a_layer_only_if_it_can_take_effect(save, scale, added):
    network = chain(
        L.Pooling2d(activation="relu6"),
        shape=(1, 2, 2, 1),
        dtype="uint8",
        quantization=Quantization(scale),
    )
    assert types_of(save(network)) == ["Input", "Pooling2d", *added, "Output"]


@RELEASES
def test_an_open_batch_becomes_1_and_computed_shapes_become_constants(save, release):
    network = pynn.Network()
    x = network.input("x", (None, 2, 3))
    batch = network.add(L.Slice((0,), (1,)), network.add(L.Shape(), x))
    network.output("y", network.add(L.Reshape(), x, network.add(L.Concat(), batch, np.int32([6]))))
    file = save(network, release)
    assert types_of(file) == ["Input", "Reshape", "Output"]
    model = pynn.load(file)
    assert model.inputs[0].shape == (1, 2, 3)
    assert model(np.ones((4, 2, 3), np.float32)).shape == (4, 6)


@pytest.mark.parametrize("shape", [(None, None, 3), None])
def test_other_open_shapes_stay_open_where_the_release_can_say_so(save, shape):
    network = chain(L.Activation("relu"), shape=shape)
    assert pynn.read(save(network)).inputs[0].shape == shape
    with pytest.raises(pynn.UnsupportedError, match="not known in full"):
        save(network, "20.08")


@RELEASES
def test_layers_of_constants_are_computed_whatever_their_type(save, release):
    network = pynn.Network()
    sums = network.add(L.CumulativeSum(), np.float32([1, 2, 3]))
    network.output("y", network.add(L.Addition(), network.input("x", (3,)), sums))
    assert pynn.load(save(network, release))(np.zeros(3, np.float32)).tolist() == [1, 3, 6]


def test_every_layer_that_cannot_be_saved_is_listed(save):
    network = chain(
        L.CumulativeSum(), L.Activation("relu"), L.ElementwiseUnary("cos"), L.Custom("Mine")
    )
    with pytest.raises(pynn.UnsupportedError) as caught:
        save(network)
    assert caught.value.operators == ("CumulativeSum", "ElementwiseUnary", "Mine")
    for line in [
        "CumulativeSum layer 'step0'",
        "'step2': the format has no function 'cos'",
        "'step3'",
    ]:
        assert line in str(caught.value)
    assert "step1" not in str(caught.value)


def with_sources(descriptor, *sources, **options):
    network = pynn.Network()
    slots = [
        network.input(f"in{i}", s) if isinstance(s, pynn.TensorInfo) else s
        for i, s in enumerate(sources)
    ]
    network.output("y", network.add(descriptor, *slots, **options))
    return network


FLOATS, INDICES = pynn.TensorInfo((1, 2, 2, 1)), pynn.TensorInfo((4,), "int32")
ONES = np.ones((1, 2, 2, 1), np.float32)
REFUSED = {
    "no bfloat16 type": lambda: chain(L.Activation("relu"), dtype="bfloat16"),
    "constant of over 64 MiB": lambda: chain(L.ZerosLike(), shape=(2**15, 2**15)),
    "rank 7": lambda: chain(L.Activation("relu"), shape=(1,) * 7),
    "no function 'gelu_tanh'": lambda: chain(L.Activation("gelu_tanh")),
    "only if it is quantized": lambda: chain(L.ElementwiseUnary("neg"), dtype="int8"),
    "overflows differently": lambda: with_sources(L.Cast(), INDICES, dtype="uint8"),
    "rounds or overflows": lambda: with_sources(L.Cast("floor"), FLOATS, dtype="int32"),
    "constant for its begin": lambda: with_sources(L.Slice(size=(1, 1, 1, 1)), FLOATS, INDICES),
    "constant for its shape": lambda: with_sources(L.Reshape(), FLOATS, INDICES),
    "constant for its weights": lambda: with_sources(L.TransposeConvolution2d(), FLOATS, FLOATS),
    "no dilation": lambda: with_sources(L.TransposeConvolution2d(dilation=2), FLOATS, ONES),
    "no batch_dims": lambda: with_sources(L.Gather(1, 1), FLOATS, np.int32([[0]])),
    "as a float32": lambda: with_sources(L.Pad(((1, 1),)), INDICES, None, np.int32(2**24 + 1)),
    "'same' padding depends": lambda: chain(
        L.Pooling2d("max", 3, 2, "same"), shape=(1, None, 4, 1)
    ),
    "zero points only": lambda: chain(dtype="int8", quantization=Quantization([1, 2], [3, 4], 0)),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_would_change_is_refused_with_the_reason(save, reason):
    with pytest.raises(pynn.UnsupportedError, match=reason):
        save(REFUSED[reason]())


def test_state_is_refused(save):
    network = pynn.Network()
    variable = network.add_variable("count", np.float32([0]))
    network.output("y", network.add(L.ReadVariable(variable)))
    with pytest.raises(pynn.UnsupportedError, match="ReadVariable"):
        save(network)


def test_a_second_entry_point_is_refused(save):
    network = chain()
    network.add_signature("other", network.add_subgraph())
    with pytest.raises(pynn.UnsupportedError, match="signature 'other'"):
        save(network)


def test_an_inconsistent_network_is_refused_as_such(save):
    network = chain(L.Activation("relu"))
    network.layers["step0"].inputs[0].disconnect()
    with pytest.raises(pynn.ValidationError, match="not connected"):
        save(network)


def test_an_unknown_release_is_refused(save):
    with pytest.raises(pynn.InputError, match=r"expected '20\.08'"):
        save(chain(), "21.02")


def test_a_list_too_long_for_one_message_ends_with_a_count(save):
    with pytest.raises(pynn.UnsupportedError) as caught:
        save(chain(*[L.CumulativeSum()] * 100, L.Custom("Mine")))
    *lines, last = str(caught.value).splitlines()[1:]
    assert last.strip() == f"and {101 - len(lines)} more"
    assert caught.value.operators == ("CumulativeSum", "Mine")
