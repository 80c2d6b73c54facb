"""What a saved .tflite file holds, beside its operators."""

import io
import pickle
import zipfile

import numpy as np
import pytest
from support.onnx_models import Const, graph, model, node
from support.onnx_quantized import Builder
from support.tflite_writing import (
    LiteRT,
    assert_survives,
    operators,
    saved,
    unpacked,
    versions,
)

import pynn
from pynn import demo, layers

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def small_cnn(shape=(1, 3, 8, 8)):
    net = pynn.Network()
    x = net.input("image", shape)
    for channels in 3, 4:
        convolution = layers.Convolution2d(padding=((1, 1), (1, 1)), layout="NCHW")
        x = net.add(convolution, x, floats(4, channels, 3, 3) / 4)
        x = net.add(layers.Activation("relu"), x)
    net.output("features", x)
    return net


def test_the_demo_model_gives_the_same_bits_after_a_round_trip(tmp_path):
    before = pynn.load(demo.MODEL)
    data = saved(pynn.read(demo.MODEL), tmp_path)
    port = before.inputs[0]
    x = RANDOM.integers(-128, 128, port.shape).astype(port.dtype)
    np.testing.assert_array_equal(pynn.load(data)(x), before(x))
    np.testing.assert_array_equal(LiteRT(data)(x), LiteRT(demo.MODEL.read_bytes())(x))
    assert versions(data)["CONV_2D"] == 3


def test_an_nchw_model_keeps_its_ports_around_an_nhwc_graph(tmp_path):
    data = assert_survives(small_cnn(), tmp_path, (floats(1, 3, 8, 8),))
    assert operators(data) == ["TRANSPOSE", "CONV_2D", "CONV_2D", "TRANSPOSE"]
    names = [tensor.name for tensor in unpacked(data).subgraphs[0].tensors]
    assert len(set(names)) == len(names)
    signature = LiteRT(data).interpreter.get_signature_list()["serving_default"]
    assert signature == {"inputs": ["image"], "outputs": ["features"]}


def test_channels_last_turns_the_ports(tmp_path):
    net, x = small_cnn(), floats(1, 3, 8, 8)
    data = saved(net, tmp_path, channels_last=True)
    assert operators(data) == ["CONV_2D", "CONV_2D"]
    (y,) = LiteRT(data)(x.transpose(0, 2, 3, 1).copy())
    np.testing.assert_allclose(y.transpose(0, 3, 1, 2), net.compile()(x), atol=1e-5)


def convolving(prepare, channels):
    b = Builder()
    x = prepare(b, b("Identity", floats(1, 3, 8, 6)))
    proto, feeds = b.build(b("Conv", x, Const(floats(5, channels, 2, 2))))
    return pynn.read(proto.SerializeToString()), *feeds.values()


def test_channels_last_sees_through_the_picking_of_channels(tmp_path):
    def swap(b, x):
        picked = [b("Gather", x, Const(channel), axis=1) for channel in (2, 1, 0)]
        return b("Concat", *(b("Unsqueeze", each, Const([1])) for each in picked), axis=1)

    net, x = convolving(swap, 3)
    (y,) = LiteRT(saved(net, tmp_path, channels_last=True))(x.transpose(0, 2, 3, 1).copy())
    np.testing.assert_allclose(y.transpose(0, 3, 1, 2), net.compile()(x), atol=1e-5)


@pytest.mark.parametrize("lowered", [False, True])
def test_channels_last_is_refused_for_an_input_of_unclear_layout(lowered, tmp_path):
    def unshuffle(b, x):
        x = b("Transpose", b("Reshape", x, Const([1, 3, 4, 2, 3, 2])), perm=[0, 1, 3, 5, 2, 4])
        return b("Reshape", x, Const([1, 12, 4, 3]))

    net, _ = convolving(unshuffle, 12)
    with pytest.raises(pynn.UnsupportedError, match=r"channels_last.*input 'in0'"):
        saved(net._lowered() if lowered else net, tmp_path, channels_last=True)


def test_channels_last_leaves_an_nhwc_model_as_it_is(tmp_path):
    net = pynn.read(demo.MODEL)
    assert saved(net, tmp_path, channels_last=True) == saved(net, tmp_path)


def test_a_lowered_network_of_one_channel_can_still_be_turned():
    net = pynn.Network()
    x = net.input("image", (1, 1, 8, 6))
    net.output("y", net.add(layers.Convolution2d(layout="NCHW"), x, floats(4, 1, 3, 3)))
    assert net._lowered()._lowered(channels_last=True).inputs[0].shape == (1, 8, 6, 1)


def test_sizes_stay_dynamic_unless_they_are_fixed(tmp_path):
    net = small_cnn((None, 3, None, None))
    assert_survives(net, tmp_path, (floats(2, 3, 5, 6),), (floats(1, 3, 9, 4),))
    fixed = pynn.read(saved(net, tmp_path, input_shapes={"image": (2, 3, 5, 6)}))
    assert fixed.inputs[0].shape == (2, 3, 5, 6)


def test_the_sizes_in_the_file_suit_a_large_window(tmp_path):
    net = pynn.Network()
    x = net.input("x", (1, None, None, 1))
    net.output("y", net.add(layers.Convolution2d(), x, floats(1, 40, 1, 1)))
    assert_survives(net, tmp_path, (floats(1, 41, 2, 1),))


@pytest.mark.parametrize("largest", [0, 1])
def test_weights_are_aligned_inside_the_flatbuffer_or_after_it(largest):
    net, file, x = small_cnn(), io.BytesIO(), floats(1, 3, 8, 8)
    net._handle.write_tflite(file.write, False, (), largest)
    data = file.getvalue()
    for buffer in unpacked(data).buffers[1:]:
        assert (buffer.data is None) == bool(largest)
        start = np.frombuffer(data, np.uint8).ctypes.data
        assert (buffer.offset if largest else buffer.data.ctypes.data - start) % 16 == 0
    for got in LiteRT(data)(x)[0], pynn.load(data)(x):
        np.testing.assert_allclose(got, net.compile()(x), atol=1e-5)


def test_a_trailing_zip_is_kept(tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("labels.txt", "cat\ndog\n")
    data = saved(pynn.read(saved(small_cnn(), tmp_path) + archive.getvalue()), tmp_path)
    assert zipfile.ZipFile(io.BytesIO(data)).read("labels.txt") == b"cat\ndog\n"
    assert int.from_bytes(data[-6:-2], "little") == data.rindex(b"PK\x01\x02")


def test_a_variable_starts_from_its_first_value_and_is_kept(tmp_path):
    net = pynn.Network()
    total = net.add_variable("total", np.array([1, 2], np.float32))
    y = net.add(layers.Addition(), net.add(layers.ReadVariable(total)), net.input("x", (2,)))
    net.add(layers.AssignVariable(total), y)
    net.output("y", y)
    assert_survives(net, tmp_path, (floats(2),), (floats(2),), (floats(2),))


def test_float16_weights_stay_small(tmp_path):
    net = pynn.Network()
    weights = net.add(layers.Dequantize(), net.constant(floats(64, 64).astype(np.float16)))
    net.output("y", net.add(layers.BatchMatMul(), net.input("x", (2, 64)), weights))
    data = assert_survives(net, tmp_path, (floats(2, 64),))
    assert operators(data) == ["DEQUANTIZE", "FULLY_CONNECTED"]
    assert len(data) < 64 * 64 * 3


@pytest.mark.parametrize(
    ("zero_point", "expected"),
    [(0, ["FULLY_CONNECTED"]), (1, ["DEQUANTIZE", "RESHAPE", "FULLY_CONNECTED"])],
)
def test_weights_in_blocks_stay_4_bit(zero_point, expected, tmp_path):
    scales = RANDOM.uniform(0.01, 0.02, (64, 4)).astype(np.float16)
    blocks = pynn.Quantization(scales, zero_point, axis=1, block_size=32)
    weights = pynn.Tensor(RANDOM.integers(-8, 8, (64, 128)).astype(np.int8), blocks, dtype="int4")
    net = pynn.Network()
    product = layers.FullyConnected(transpose_weights=True)
    net.output("y", net.add(product, net.input("x", (2, 128)), weights))
    # LiteRT rounds the input of its own kernel to 8 bits.
    data = assert_survives(net, tmp_path, (floats(2, 128),), atol=1e-5 if zero_point else 0.03)
    assert operators(data) == expected
    assert len(data) < 64 * 128 * 1.1


def test_a_loop_becomes_a_while(tmp_path):
    x, start = floats(4, 3), floats(3)
    steps = [
        node("Gather", "x i", "row"),
        node("Add", "sum row", "next"),
        node("Less", "i two", "again"),
        node("Mul", "next next", "square"),
    ]
    body = graph(steps, {"i": np.int64(0), "go": np.True_, "sum": start}, "again next square")
    inputs = {"n": np.int64(4), "go": np.True_, "x": x, "start": start, "two": Const(2)}
    loop = node("Loop", "n go start", "total squares", body=body)
    net = pynn.read(model([loop], inputs, "total squares").SerializeToString())
    calls = [(np.array(n, np.int64), np.array(True), x, start) for n in (4, 1)]
    assert "WHILE" in operators(assert_survives(net, tmp_path, *calls))


def test_a_refusal_lists_the_layers_and_leaves_the_old_file(tmp_path):
    net = pynn.Network()
    net.output("a", net.add(layers.Determinant(), net.input("x", (2, 2)), name="first"))
    wide = net.input("wide", (2,), dtype="float64")
    net.output("b", net.add(layers.Softmax(), wide, name="second"))
    path = tmp_path / "model.tflite"
    path.write_bytes(b"old")
    with pytest.raises(pynn.UnsupportedError, match=r"(?s)'first'.*'second'.*float64") as caught:
        net.save(path)
    assert list(caught.value.operators) == ["Determinant", "Softmax"]
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_options_of_the_other_format_are_refused(tmp_path):
    with pytest.raises(pynn.InputError, match="release"):
        small_cnn().save(tmp_path / "model.tflite", "20.08")
    with pytest.raises(pynn.InputError, match="channels_last"):
        small_cnn().save(tmp_path / "model.armnn", channels_last=True)


def test_a_transposition_of_single_axes_copies_nothing(tmp_path):
    net = pynn.Network()
    x = net.input("x", (3, 1, 4))
    net.output("same", net.add(layers.Transpose((1, 0, 2)), x))
    net.output("moved", net.add(layers.Transpose((2, 0, 1)), x))
    data = assert_survives(net, tmp_path, (floats(3, 1, 4),))
    assert sorted(operators(data)) == ["RESHAPE", "TRANSPOSE"]


def test_an_onnx_operator_that_pynn_lacks_is_refused_even_after_pickling(tmp_path):
    proto = model([node("org.example.Twist", "x", "y")], {"x": floats(2)}, "y")
    net = pynn.read(proto.SerializeToString())
    for network in net, net.copy(), pickle.loads(pickle.dumps(net)):
        with pytest.raises(pynn.UnsupportedError, match=r"Twist.*pynn lacks this operator"):
            saved(network, tmp_path)


def test_a_custom_operator_is_written_whatever_its_options_hold(tmp_path):
    options = b"\x22\x05Twist"  # as the type of an ONNX node is encoded
    net = pynn.Network()
    y = net.add(layers.Custom("Twist", options), net.input("x", (2,)), shape=(2,), dtype="float32")
    net.output("y", y)
    assert bytes(unpacked(saved(net, tmp_path)).subgraphs[0].operators[0].customOptions) == options


def test_a_reshape_to_computed_sizes_keeps_two_of_them_dynamic(tmp_path):
    b = Builder()
    x = b("Identity", floats(2, 3, 8))
    target = b("Concat", b("Shape", x, end=2), Const([2, 4]), axis=0)
    proto, _ = b.build(b("Reshape", x, target), known="rank")
    proto.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 8
    net = pynn.read(proto.SerializeToString())
    assert_survives(net, tmp_path, (floats(2, 3, 8),), (floats(1, 5, 8),))
