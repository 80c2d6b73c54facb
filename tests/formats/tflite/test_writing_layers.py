"""Each lowering gives in LiteRT what the layer's reference kernel gives."""

import numpy as np
import pytest
from support.tflite_writing import assert_survives

import pynn
from pynn import layers

RANDOM = np.random.default_rng(0)


def floats(*shape, low=-1.0, high=1.0):
    return RANDOM.uniform(low, high, shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


class Constant:
    def __init__(self, value):
        self.value = value


IMAGE = floats(2, 7, 8, 3)
VOLUME = floats(2, 4, 5, 6, 2)
ROWS = floats(2, 5, 6)
HEADS = floats(2, 4, 3, 8), floats(2, 2, 5, 8), floats(2, 2, 5, 8)
UNEVEN = ((1, 0), (2, 1))
FUNCTIONS = "erf expm1 log1p tan asin acos atan sinh cosh asinh atanh"

CASES = [
    (layers.Convolution2d(stride=2, padding=UNEVEN), IMAGE, Constant(floats(4, 3, 3, 3))),
    (layers.Convolution2d(padding=UNEVEN), IMAGE, Constant(floats(6, 3, 3, 1))),
    (layers.Convolution3d(padding=((1, 0), *UNEVEN)), VOLUME, Constant(floats(2, 2, 3, 2, 4))),
    (layers.TransposeConvolution2d(stride=2, padding=UNEVEN), IMAGE, Constant(floats(2, 3, 4, 3))),
    (layers.TransposeConvolution2d(dilation=2), IMAGE, Constant(floats(2, 2, 2, 3))),
    *(
        (
            layers.Pooling2d(
                kind, size=3, stride=2, padding=UNEVEN, rounding=rounding, padding_method=method
            ),
            IMAGE,
        )
        for kind in ("max", "average", "l2")
        for rounding in ("floor", "ceiling")
        for method in ("exclude", "ignore_value")
    ),
    (layers.Pooling3d("average", size=2, stride=(1, 2, 2)), VOLUME),
    (layers.FullyConnected(), floats(2, 5), Constant(floats(5, 3))),
    (layers.LayerNormalization(axis=1), ROWS, Constant(floats(6)), Constant(floats(6))),
    (layers.RmsNormalization(), ROWS, Constant(floats(6))),
    (layers.GroupNormalization(groups=2), ROWS, Constant(floats(6)), Constant(floats(6))),
    (layers.InstanceNormalization(gamma=2, beta=1), IMAGE),
    (layers.Softmax(axis=1), ROWS),
    (layers.LogSoftmax(beta=2), ROWS),
    *((layers.ElementwiseUnary(name), ROWS * 0.9) for name in FUNCTIONS.split()),
    (layers.ElementwiseUnary("acosh"), floats(2, 3, low=1.1, high=50)),
    *(
        (layers.Activation(name, a=0.5, b=-0.25), ROWS)
        for name in ("bounded_relu", "soft_relu", "elu", "scaled_tanh", "linear")
    ),
    (layers.ElementwiseBinary("fmod"), ints(7, -7, 7, -7), ints(3, 3, -3, -3)),
    (layers.Prelu(), floats(2, 1, 3), Constant(floats(4, 1))),
    (layers.Comparison("less"), VOLUME, floats(2)),
    *(
        (layers.Pad(((0, 0), (2, 1), (0, 3)), mode=mode), ROWS)
        for mode in ("constant", "reflect", "symmetric", "edge", "wrap")
    ),
    (layers.Split(4, axis=1, uneven=True), floats(2, 7)),
    (layers.ChannelShuffle(groups=2, axis=2), ROWS),
    (layers.DepthToSpace(2, by_channel=True), floats(1, 2, 3, 8)),
    (layers.SpaceToDepth(2, by_channel=True), floats(1, 4, 6, 3)),
    (layers.Gather(axis=1, negative_indices=True), ROWS, ints(-1, 0, 3)),
    (layers.GatherElements(axis=1), floats(2, 4), ints([3, -1], [0, 2])),
    *(
        (
            layers.ScatterElements(function=name, axis=1),
            floats(2, 4),
            ints([3, 3], [0, -1]),
            ROWS[0, :2, :2],
        )
        for name in ("update", "add", "max", "mul")
    ),
    (layers.Attention(causal=True), *HEADS),
    (layers.Attention(softcap=2, left_window=1), *HEADS, np.tri(3, 5, -1, dtype=bool)),
    (layers.Attention(causal=True), *HEADS, floats(3, 5), ints(2, 1), ints(5, 3), floats(4)),
    (layers.RotaryEmbedding(), HEADS[0], floats(3, 4), floats(3, 4)),
    (layers.RotaryEmbedding(interleaved=True, size=4), HEADS[0], floats(3, 4), floats(3, 4)),
    (layers.CacheUpdate(axis=2, circular=True), HEADS[1], floats(2, 2, 2, 8), ints(4, 1)),
    *(
        (
            layers.Recurrence(cell, reverse=reverse),
            floats(4, 2, 3 * gates),
            Constant(floats(3 * gates, 3)),
            floats(2, 3),
            None,
            None,
            None,
            ints(4, 2),
        )
        for cell, gates in (("rnn", 1), ("gru", 3), ("lstm", 4))
        for reverse in (False, True)
    ),
    *(
        (layers.Interpolate(sizes=(9, 4), axes=(1, 2), method=method, coordinates=rule), ROWS)
        for method in ("linear", "nearest", "cubic")
        for rule in ("half_pixel", "align_corners", "asymmetric")
    ),
    *(
        (layers.GridSample(method=method, outside=outside), IMAGE, floats(2, 3, 4, 2) * 1.4)
        for method in ("linear", "nearest", "cubic")
        for outside in ("zeros", "border", "reflection")
        if (method, outside) != ("cubic", "reflection")
    ),
    (layers.Dft(axis=1, onesided=True), floats(2, 6, 1)),
    (layers.Dft(axis=1, inverse=True, onesided=True), floats(2, 4, 2)),
    (layers.Dft(axis=1, inverse=True, length=8), floats(2, 5, 2)),
]


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: type(case[0]).__name__)
def test_a_layer_survives(case, dynamic, tmp_path):
    descriptor, *values = case
    net = pynn.Network()
    sources, inputs = [], []
    for value in values:
        if isinstance(value, np.ndarray):
            open_first = dynamic and not inputs
            shape = (None, *value.shape[1:]) if open_first else value.shape
            sources.append(net.input(f"in{len(inputs)}", shape, dtype=value.dtype))
            inputs.append(np.ascontiguousarray(value))
        else:
            sources.append(value and value.value)
    results = net.add(descriptor, *sources)
    for i, result in enumerate(results if isinstance(results, tuple) else [results]):
        net.output(f"out{i}", result)
    assert_survives(net, tmp_path, tuple(inputs))
    once = net._lowered()
    assert len(once._lowered().layers) <= len(once.layers)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize(
    "descriptor",
    [
        layers.Softmax(),
        layers.Activation("sigmoid"),
        layers.Activation("gelu"),
        layers.ElementwiseUnary("sin"),
        layers.Pooling2d("average", size=2),
        layers.Pooling2d("max", size=3, padding=UNEVEN),
        layers.LayerNormalization(),
    ],
    ids=lambda descriptor: type(descriptor).__name__,
)
def test_scales_that_litert_lacks_are_converted(descriptor, dtype, tmp_path):
    middle = 128 if dtype == "uint8" else 0
    steps = 256 if dtype == "int16" else 1
    net = pynn.Network()
    x = net.input(
        "x", IMAGE.shape, dtype=dtype, quantization=pynn.Quantization(0.02 / steps, middle)
    )
    net.output("y", net.add(descriptor, x, quantization=pynn.Quantization(0.03 / steps, middle)))
    assert_survives(net, tmp_path, ((IMAGE * 100 * steps + middle).astype(dtype),), atol=1)


def test_a_view_with_another_scale_keeps_the_bytes(tmp_path):
    net = pynn.Network()
    x = net.input("x", (None, 2), dtype="int8", quantization=pynn.Quantization(0.5, 3))
    for i, view in enumerate([layers.MemCopy(), layers.ExpandDims(0)]):
        net.output(f"y{i}", net.add(view, x, quantization=pynn.Quantization(2.0, 0)))
    assert_survives(net, tmp_path, (np.array([[1, -9], [100, 7]], np.int8),), atol=0)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("descriptor", [layers.FullyConnected(), layers.BatchMatMul()])
def test_integer_weights_without_a_scale_are_refused(descriptor, dtype, tmp_path):
    network = pynn.Network()
    x = network.input("x", (2, 8), dtype)
    network.output("y", network.add(descriptor, x, np.ones((8, 6), np.int8), name="product"))
    with pytest.raises(pynn.UnsupportedError, match="product"):
        network.save(tmp_path / "model.tflite")


def test_a_scale_of_nan_is_saved_as_it_is_and_refused_when_run(tmp_path):
    network = pynn.Network()
    shape = network.input("shape", (None,), "int32")
    steps = pynn.Quantization(0.123, 10)
    network.output("y", network.add(layers.Fill(), shape, dtype="uint8", quantization=steps))
    network.save(tmp_path / "model.armnn")
    whole = (tmp_path / "model.armnn").read_bytes()
    network = pynn.read(whole.replace(np.float32(0.123).tobytes(), np.float32("nan").tobytes()))
    network.save(tmp_path / "model.tflite")
    assert len(pynn.read(tmp_path / "model.tflite").layers) < 10
    with pytest.raises(pynn.Error, match="scale"):
        pynn.load(tmp_path / "model.tflite")(np.int32([2, 3]))
