"""Quantized networks keep to TFLite's specification, and LiteRT runs them."""

import numpy as np
import pytest
from support.quantizing import dense, dtypes, normal, one_layer, run_litert, small_cnn, snr

import pynn
from pynn import Quantization, layers

PICTURES = normal(24, 8, 8, 3)
IMAGE = (1, 4, 4, 8)
ACTIVATIONS = ("relu", "relu6", "leaky_relu", "elu", "sigmoid", "tanh", "hard_swish", "gelu")
CASES = [
    *((layers.Activation(name, a=0.1 if name == "leaky_relu" else 1),) for name in ACTIVATIONS),
    *((layers.ElementwiseUnary(name),) for name in ("abs", "exp")),
    (layers.Convolution2d(padding=1, stride=2), normal(4, 3, 3, 8), normal(4)),
    (layers.Convolution2d(), normal(4, 1, 1, 4)),
    (layers.DepthwiseConvolution2d(padding="same"), normal(1, 3, 3, 16), normal(16)),
    (layers.TransposeConvolution2d(stride=2), normal(4, 2, 2, 8), normal(4)),
    (layers.FullyConnected(), normal(128, 5), normal(5)),
    (layers.BatchMatMul(), normal(1, 4, 8, 3)),
    *((kind(), normal(8)) for kind in (layers.Addition, layers.Subtraction, layers.Multiplication)),
    (layers.Division(), 1 + normal(8) ** 2),
    (layers.Maximum(), normal(8)),
    (layers.Minimum(), normal(8)),
    (layers.Prelu(), normal(8) / 4),
    (layers.Concat(axis=1), 3 * normal(*IMAGE)),
    (layers.Pooling2d("max", 2, 2),),
    (layers.Pooling2d("average", 2, 2),),
    (layers.Pooling2d("average", 4, 4),),
    (layers.Mean((1, 2)),),
    *((layers.Reduce(name, (1,)),) for name in ("sum", "max", "min")),
    (layers.Softmax(),),
    (layers.LogSoftmax(),),
    (layers.L2Normalization(),),
    (layers.Pad(((0, 0), (1, 1), (1, 1), (0, 0))),),
    (layers.Pad(((0, 0), (1, 1), (1, 1), (0, 0)), value=9),),
    (layers.Pad(((0, 0), (1, 1), (1, 1), (0, 0)), mode="reflect"),),
    *((layers.Resize((8, 8), method),) for method in ("bilinear", "nearest")),
    (layers.Reshape((1, 128)),),
    (layers.Transpose((0, 2, 1, 3)),),
    (layers.Slice((0, 1, 1, 0), (1, 2, 2, 8)),),
    (layers.Gather(axis=1), np.int32([2, 0])),
    (layers.Tile((1, 2, 1, 1)),),
    (layers.SpaceToDepth(2),),
    (layers.DepthToSpace(2),),
]


@pytest.mark.filterwarnings("ignore:.*stay in float32")
@pytest.mark.parametrize("activations", ["int8", "int16"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: repr(case[0]))
def test_litert_runs_each_kind_of_layer(case, activations, tmp_path):
    network, data = one_layer(case[0], IMAGE, *case[1:]), normal(8, *IMAGE[1:], seed=1)
    small = pynn.quantize(network, data, activations=activations, ports=activations)
    if activations == "int8":
        assert "float32" not in dtypes(small).values()
    source, result = small.inputs[0], small.outputs[0]
    stored = pynn.Tensor.quantize(data[:1], activations, source.quantization).numpy()
    exact = network.compile()(data[:1])
    for found in (run_litert(small, tmp_path, stored), small.compile()(stored)):
        assert snr(exact, pynn.Tensor(found, result.quantization).dequantize()) > 25


def test_weights_biases_and_scales_are_as_specified():
    small = pynn.quantize(small_cnn(), PICTURES)
    for name, axis in (("stem", 0), ("depth", 3), ("point", 0), ("scores", 0)):
        data, weights, bias = (end.source for end in small.layers[name].inputs)
        assert (weights.dtype, weights.quantization.axis, bias.dtype) == (np.int8, axis, np.int32)
        assert weights.value.numpy().min() >= -127
        assert not np.any([weights.quantization.zero_point, bias.quantization.zero_point])
        product = data.quantization.scale * weights.quantization.scale
        np.testing.assert_allclose(bias.quantization.scale, product, rtol=1e-6)
    for name in ("both", "pool", "flat"):
        layer = small.layers[name]
        sources = {end.source.quantization for end in layer.inputs if end.source}
        assert sources == {layer.outputs[0].quantization}
    assert small.tensors["softmax"].quantization == Quantization(1 / 256, -128)


@pytest.mark.parametrize("ports", ["float32", "int8", "uint8", "int16", ("uint8", "float32")])
@pytest.mark.parametrize("activations", ["int8", "int16"])
def test_ports_have_the_types_asked_for_and_keep_their_names(ports, activations, tmp_path):
    network = small_cnn()
    small = pynn.quantize(network, PICTURES, ports=ports, activations=activations)
    model = small.compile(rounding="litert-2")
    [source], [result] = model.inputs, model.outputs
    assert (source.name, result.name) == ("x", "y")
    assert (source.dtype, result.dtype) == (ports if isinstance(ports, tuple) else (ports, ports))
    x = PICTURES[:1]
    x = (
        pynn.Tensor.quantize(x, source.dtype, source.quantization).numpy()
        if source.quantization
        else x
    )
    np.testing.assert_array_equal(run_litert(small, tmp_path, x), model(x))
    real = pynn.Tensor(model(x), result.quantization).dequantize()
    assert snr(network.compile()(PICTURES[:1]), real) > 25


def test_kept_layers_have_their_types(tmp_path):
    small = pynn.quantize(small_cnn(), PICTURES, keep={"de*": "int16", "Softmax": "float32"})
    expected = {"stem": "int8", "depth": "int16", "point": "int8", "softmax": "float32"}
    assert expected.items() <= dtypes(small).items()
    assert small.layers["depth"].inputs["bias"].source.dtype == np.int64
    found = small.compile(rounding="litert-2")(PICTURES[:1])
    np.testing.assert_allclose(run_litert(small, tmp_path, PICTURES[:1]), found, atol=1e-6)


def test_a_move_between_kept_layers_is_not_rounded():
    found = dtypes(pynn.quantize(small_cnn(), PICTURES, keep=["pool", "scores"]))
    assert [found[name] for name in ("both", "pool", "flat", "scores")] == [
        "int8",
        *["float32"] * 3,
    ]


@pytest.mark.parametrize(
    ("weights", "stored", "decibels"),
    [("int8", "int8", 40), ("int4", "int4", 20), ("float16", "float16", 70)],
)
def test_weights_alone_need_no_data(weights, stored, decibels, tmp_path):
    network, x = dense(normal(48, 64)), normal(4, 64, seed=1)
    small = pynn.quantize(network, weights=weights)
    [constant] = (layer.outputs[0] for layer in small.layers if layer.type == "Constant")
    assert constant.info.dtype_name == stored
    exact = network.compile()(x)
    assert snr(exact, small.compile()(x)) > decibels
    # LiteRT rounds the input of a layer with integer weights too.
    assert snr(exact, run_litert(small, tmp_path, x, reference=False)) > decibels - 5
    assert snr(small.compile()(x), pynn.load(tmp_path / "model.tflite")(x)) > 120


def test_int4_leaves_int8_to_what_has_no_whole_blocks_or_is_kept():
    network = dense(normal(64, 64), normal(40, 64, seed=1), normal(64, 40))
    small = pynn.quantize(network, weights="int4", block_size=64, keep={"fc1": "int8"})
    found = [small.layers[f"fc{i}"].inputs["weights"].source.info for i in range(3)]
    assert [info.dtype_name for info in found] == ["int4", "int8", "int8"]
    assert found[0].quantization.block_size == 64


@pytest.mark.parametrize("weights", ["int8", "int4", "float16"])
def test_an_embedding_shrinks(weights, tmp_path):
    table, ids = (
        normal(50, 32) * np.geomspace(1, 100, 50, dtype="f")[:, None],
        np.int32([[3, 0, 7]]),
    )
    network = pynn.Network()
    rows = network.add(layers.Gather(), table, network.input("ids", (1, 3), "int32"))
    network.output("y", rows)
    small = pynn.quantize(network, weights=weights)
    for found in (small.compile()(ids), run_litert(small, tmp_path, ids)):
        assert snr(table[ids], found) > (18 if weights == "int4" else 40)
    assert (tmp_path / "model.tflite").stat().st_size < 0.7 * table.nbytes


def test_a_channels_first_model_becomes_channels_last_inside(tmp_path):
    network = pynn.Network()
    y = network.input("x", (None, 3, 8, 8))
    for i, shape in enumerate([(8, 3, 3, 3), (4, 8, 3, 3)]):
        y = network.add(layers.Convolution2d(padding=1, layout="NCHW"), y, normal(*shape, seed=i))
        y = network.add(layers.Activation("relu"), y)
    network.output("y", y)
    data = normal(8, 3, 8, 8)
    small = pynn.quantize(network, data, input_shapes=(1, 3, 8, 8))
    assert (small.inputs[0].shape, small.outputs[0].shape) == ((1, 3, 8, 8), (1, 4, 8, 8))
    assert [layer.type for layer in small.layers].count("Transpose") == 2
    assert snr(network.compile()(data[:1]), run_litert(small, tmp_path, data[:1])) > 30
    turned = pynn.quantize(network, data, input_shapes=(1, 3, 8, 8), channels_last=True)
    for result, on_saving in ((small, False), (small, True), (turned, False)):
        result.save(tmp_path / "saved.tflite", channels_last=on_saving)
        saved = pynn.read(tmp_path / "saved.tflite")
        if on_saving or result is turned:
            assert (saved.inputs[0].shape, saved.outputs[0].shape) == ((1, 8, 8, 3), (1, 8, 8, 4))
            assert "Transpose" not in [layer.type for layer in saved.layers]
        report = pynn.compare(network, tmp_path / "saved.tflite", *data)
        assert [row.type for row in report.layers].count("Convolution2d") == 2
        assert min(row.snr for row in (*report.layers, *report.outputs)) > 30
