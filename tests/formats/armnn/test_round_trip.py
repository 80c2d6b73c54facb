"""Every layer that can be saved gives the same outputs once it is read again."""

import zlib
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.neural import GATES

import pynn
from pynn import Quantization
from pynn import layers as L

RNG = np.random.default_rng(0)


class In(NamedTuple):
    """An input of the network. Floats lie in [0.1, 2) and plain integers in [0, 2)."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    quantization: Quantization | None = None


class Case(NamedTuple):
    descriptor: L.Descriptor
    sources: tuple[Any, ...]
    options: dict[str, Any]
    recent: bool  # release 20.08 cannot hold it
    exact: bool  # otherwise the layers that stand in may round floats differently


def case(descriptor, *sources, recent=False, exact=True, **options):
    return Case(descriptor, sources, options, recent, exact)


def floats(*shape):
    return RNG.uniform(-1, 1, shape).astype(np.float32)


def quantized(*shape, dtype="int8", scale=0.01, zero_point=0, axis=None):
    limits = np.iinfo("int8" if dtype == "int32" else dtype)
    if axis is not None:
        scale = RNG.uniform(0.5, 1.5, shape[axis]) * scale
    values = RNG.integers(limits.min + 1, limits.max, shape).astype(dtype)
    return pynn.Tensor(values, Quantization(scale, zero_point, axis))


def int8(*shape):
    return In(shape, "int8", Quantization(0.05, -3))


def int16(*shape):
    return In(shape, "int16", Quantization(2**-12))


def lstm_weights(make, gates=GATES, *, outputs=4, biases=floats, norms=None, peepholes=None):
    """The weights of 4 cells on 3 inputs."""
    weights = {"projection_weights": make(outputs, 4)} if outputs != 4 else {}
    for gate in gates:
        weights[f"input_to_{gate}_weights"] = make(4, 3)
        weights[f"recurrent_to_{gate}_weights"] = make(4, outputs)
        weights[f"{gate}_gate_bias"] = biases(4)
        if norms:
            weights[f"{gate}_layer_norm_weights"] = norms(4)
        if peepholes and gate != "cell":
            weights[f"cell_to_{gate}_weights"] = peepholes(4)
    return weights


def words(*shape):
    return quantized(*shape, dtype="int32", scale=2**-14)


def shorts(*shape):
    return quantized(*shape, dtype="int16", scale=2**-15)


def offset_bytes(*shape):
    return quantized(*shape, dtype="uint8", scale=2**-7, zero_point=128)


IMAGE, PLANES, VOLUME = In((2, 6, 4, 4)), In((2, 4, 6, 5)), In((1, 4, 5, 6, 2))
MATRIX, ROW, SCALAR = In((3, 4)), In((4,)), In(())
FLAGS = In((3, 4), "bool")
WIDE = {"quantization": Quantization(0.11, 5)}
STATE_BYTES = Quantization(2**-7, 128)

CASES = {
    "convolution": case(
        L.Convolution2d((2, 1), ((1, 0), (2, 3)), (1, 2)), IMAGE, floats(5, 3, 2, 4), floats(5)
    ),
    "convolution same relu6": case(
        L.Convolution2d(2, "same", activation="relu6"), IMAGE, 9 * floats(5, 3, 2, 4)
    ),
    "convolution NCHW": case(L.Convolution2d(layout="NCHW"), PLANES, floats(3, 4, 2, 3)),
    "convolution per axis": case(
        L.Convolution2d(activation="relu_n1_to_1"),
        int8(1, 4, 4, 3),
        quantized(5, 2, 2, 3, axis=0),
        floats(5),
        **WIDE,
    ),
    "convolution int16": case(
        L.Convolution2d(), int16(1, 3, 3, 2), quantized(2, 2, 2, 2), floats(2), recent=True
    ),
    "convolution hybrid": case(
        L.Convolution2d(), IMAGE, quantized(5, 2, 2, 4, axis=0), exact=False
    ),
    "convolution groups": case(
        L.Convolution2d(padding="same"),
        int8(1, 4, 4, 4),
        quantized(6, 3, 3, 2, axis=0),
        floats(6),
        **WIDE,
    ),
    "convolution of inputs": case(
        L.Convolution2d(), IMAGE, In((2, 3, 3, 4)), In((2,)), recent=True
    ),
    "depthwise": case(
        L.DepthwiseConvolution2d((1, 2), "same"), IMAGE, floats(1, 3, 2, 12), floats(12)
    ),
    "depthwise NCHW per axis": case(
        L.DepthwiseConvolution2d(layout="NCHW"),
        int8(1, 3, 4, 4),
        quantized(1, 2, 3, 6, axis=3),
        floats(6),
        **WIDE,
    ),
    "convolution3d": case(
        L.Convolution3d((1, 2, 3), "same", activation="relu"),
        VOLUME,
        floats(2, 3, 4, 2, 3),
        floats(3),
        recent=True,
    ),
    "transposed": case(
        L.TransposeConvolution2d((2, 3), ((1, 0), (0, 2))), IMAGE, floats(3, 3, 3, 4), floats(3)
    ),
    "transposed same": case(L.TransposeConvolution2d(2, "same"), IMAGE, floats(3, 3, 4, 4)),
    "transposed beyond its taps": case(
        L.TransposeConvolution2d(2, output_shape=(1, 8, 7, 2)),
        int8(1, 3, 3, 2),
        quantized(2, 3, 2, 2),
        floats(2),
        **WIDE,
    ),
    "dense": case(L.FullyConnected(), IMAGE, floats(96, 3), floats(3)),
    "dense flattening": case(L.FullyConnected(True, "relu", "flatten"), IMAGE, floats(3, 8)),
    "dense keeping axes": case(
        L.FullyConnected(True, batch="keep_dims"), int8(2, 3, 4), quantized(5, 4), floats(5), **WIDE
    ),
    "dense per axis": case(
        L.FullyConnected(True), int8(2, 4), quantized(5, 4, axis=0), floats(5), **WIDE
    ),
    "matmul": case(L.BatchMatMul(transpose_y=True), In((2, 5, 4)), MATRIX, recent=True),
    "matmul adjoint": case(L.BatchMatMul(adjoint_x=True), In((3, 3)), MATRIX, recent=True),
    "pooling same": case(L.Pooling2d("average", (3, 2), 2, "same", activation="relu6"), IMAGE),
    "pooling ceiling": case(
        L.Pooling2d(
            "l2", (2, 3), (3, 2), ((1, 0), (1, 1)), "ignore_value", "ceiling", layout="NCHW"
        ),
        PLANES,
    ),
    "pooling global": case(L.Pooling2d("max", 0, 0), int8(1, 3, 4, 2)),
    "pooling3d": case(
        L.Pooling3d("average", (1, 2, 3), (3, 2, 1), ((0, 0), (1, 0), (1, 2))), VOLUME, recent=True
    ),
    "resize": case(L.Resize(half_pixel_centers=True), int8(1, 3, 4, 2), np.int32([7, 5])),
    "resize as Arm NN": case(
        L.Resize((7, 5), align_corners=True, arithmetic="armnn"), int16(1, 3, 4, 2)
    ),
    "resize nearest": case(L.Resize((3, 9), "nearest", layout="NCHW"), PLANES),
    "batch normalization": case(
        L.BatchNormalization(0.1), IMAGE, floats(4), 2 + floats(4), floats(4), floats(4)
    ),
    "instance normalization": case(L.InstanceNormalization(2, 3, 0.1, "NCHW"), PLANES),
    "l2 normalization": case(L.L2Normalization(0.5), IMAGE),
    "l2 normalization as TFLite": case(
        L.L2Normalization(bound="norm"), int8(3, 8), quantization=Quantization(2**-7)
    ),
    "normalization": case(L.Normalization(3, 0.3, 0.6, 2, "within", layout="NCHW"), PLANES),
    "lstm": case(
        L.Lstm(cell_clip=0.5), In((2, 3)), In((2, 4)), In((2, 4)), inputs=lstm_weights(floats)
    ),
    "lstm with everything": case(
        L.Lstm("relu6", 3, 0.7),
        In((2, 3)),
        In((2, 5)),
        In((2, 4)),
        inputs=lstm_weights(floats, outputs=5, norms=floats, peepholes=floats),
    ),
    "lstm coupled": case(
        L.Lstm("sigmoid"),
        In((2, 3)),
        In((2, 4)),
        In((2, 4)),
        inputs=lstm_weights(floats, GATES[1:], peepholes=floats),
    ),
    "sequence lstm": case(
        L.UnidirectionalSequenceLstm(time_major=True),
        In((5, 2, 3)),
        In((2, 4)),
        In((2, 4)),
        inputs=lstm_weights(floats),
        recent=True,
    ),
    "qlstm": case(
        L.QLstm(0, 0, 0.001, 0.002, 0.003, 0.004, 0.007, 2),
        int8(2, 3),
        int8(2, 5),
        int16(2, 4),
        inputs=lstm_weights(quantized, outputs=5, biases=words, norms=shorts, peepholes=shorts),
    ),
    "quantized lstm": case(
        L.QuantizedLstm(),
        In((2, 3), "uint8", STATE_BYTES),
        In((2, 4), "int16", Quantization(2**-11)),
        In((2, 4), "uint8", STATE_BYTES),
        inputs=lstm_weights(offset_bytes, biases=words),
    ),
    "detection": case(
        L.DetectionPostProcess(2, 3, 1, 2, 0.2, 0.4, True, 10, 9, 5, 4),
        In((1, 6, 4)),
        In((1, 6, 3)),
        1.5 + floats(6, 4),
    ),
    **{
        f"activation {name}": case(L.Activation(name, 0.7, 0.3), int8(8, 8), recent=name == "gelu")
        for name in [
            "relu",
            "relu6",
            "bounded_relu",
            "leaky_relu",
            "soft_relu",
            "elu",
            "sigmoid",
            "scaled_tanh",
            "hard_swish",
            "gelu",
            "linear",
            "abs",
            "sqrt",
            "square",
        ]
    },
    "activation tanh": case(L.Activation("tanh"), int8(8, 8)),
    "activation int16": case(L.Activation("tanh"), int16(8, 8), quantization=Quantization(2**-15)),
    "activation of a scalar": case(L.Activation("sigmoid"), SCALAR),
    "prelu": case(L.Prelu(), int8(3, 4), quantized(4)),
    **{
        f"unary {name}": case(
            L.ElementwiseUnary(name), MATRIX, recent=name in ("log", "sin", "ceil")
        )
        for name in ["abs", "neg", "square", "sqrt", "rsqrt", "exp", "log", "sin", "floor", "ceil"]
    },
    "not": case(L.ElementwiseUnary("logical_not"), FLAGS, recent=True),
    "floor": case(L.Floor(), MATRIX),
    **{
        f"binary {name}": case(L.ElementwiseBinary(name), ROW, MATRIX, recent=name == "power")
        for name in ["add", "sub", "mul", "div", "maximum", "minimum", "power"]
    },
    "squared difference": case(L.ElementwiseBinary("squared_difference"), ROW, MATRIX, exact=False),
    **{
        kind.__name__: case(kind("relu"), int8(3, 4), quantized(4), **WIDE)
        for kind in [L.Addition, L.Subtraction, L.Multiplication, L.Maximum, L.Minimum]
    },
    "int32 with a clamp": case(L.Multiplication("relu6"), In((9, 2), "int32"), np.int32([-4, 9])),
    "Division": case(L.Division(), MATRIX, 3.0),
    "add_n": case(L.AddN(), MATRIX, MATRIX, MATRIX, exact=False),
    **{
        name: case(L.Comparison(name), In((5, 4), "int32"), In((4,), "int32"))
        for name in ["equal", "not_equal", "greater", "greater_or_equal", "less", "less_or_equal"]
    },
    **{name: case(L.LogicalBinary(name), FLAGS, FLAGS, recent=True) for name in ["and", "or"]},
    "quantize": case(L.Quantize(), MATRIX, dtype="uint8", **WIDE),
    "dequantize": case(L.Dequantize(), int16(3, 4)),
    "dequantize float16": case(L.Dequantize(), In((4,), "float16"), recent=True),
    "cast": case(L.Cast(), MATRIX, dtype="int32", recent=True),
    "to float16": case(L.ConvertFp32ToFp16(), MATRIX, recent=True),
    "from float16": case(L.ConvertFp16ToFp32(), In((4,), "float16"), recent=True),
    "softmax": case(L.Softmax(0.5, 1), IMAGE),
    "softmax int16": case(L.Softmax(), int16(3, 4), quantization=Quantization(2**-15)),
    "log_softmax": case(L.LogSoftmax(2, -2), IMAGE),
    **{
        f"reduce {name}": case(L.Reduce(name, (-1, 1)), IMAGE, recent=name != "mean")
        for name in ["sum", "mean", "max", "min", "prod"]
    },
    "mean": case(L.Mean(keep_dims=True), int8(1, 3, 4, 2), np.int32([1, 2])),
    "mean of all": case(L.Mean(), MATRIX),
    "mean of no axis": case(L.Mean(listed_only=True), MATRIX),
    "argmin": case(L.ArgMinMax("min"), IMAGE, np.int32(1)),
    "argmax to an int64 scalar": case(L.ArgMinMax("max"), ROW, dtype="int64", recent=True),
    "reshape": case(L.Reshape(), MATRIX, np.int32([2, -1])),
    "reshape to a scalar": case(L.Reshape(), In((1, 1))),
    "squeeze": case(L.Squeeze(), In((1, 3, 1))),
    "expand_dims": case(L.ExpandDims(1), MATRIX),
    **{
        kind.__name__: case(kind(), MATRIX)
        for kind in [L.MemCopy, L.MemImport, L.Debug, L.Shape, L.Rank, L.ZerosLike]
    },
    "fill": case(L.Fill((2, 3), 1.5)),
    "fill from constants": case(L.Fill(), np.int64([2, 3]), np.int32(7)),
    "transpose": case(L.Transpose((1, 2, 0, 3)), PLANES),
    "transpose reversing": case(L.Transpose(), PLANES),
    "permute": case(L.Permute((1, 2, 0, 3)), PLANES),
    "concat": case(L.Concat(-2), MATRIX, In((1, 4)), floats(2, 4)),
    "concat by origins": case(L.Concat(origins=(3, 0, 0, 0)), MATRIX, MATRIX),
    "stack": case(L.Stack(-1), MATRIX, MATRIX),
    "stack scalars": case(L.Stack(), SCALAR, SCALAR),
    "splitter": case(L.Splitter(2, (0, 0, 1, 2), (2, 2, 1, 2)), MATRIX),
    "split": case(L.Split(3, -1, (1, -1, 1)), MATRIX),
    "unstack": case(L.Unstack(3), MATRIX),
    "pad": case(L.Pad(((1, 0), (2, 3)), 0.5), int8(3, 4)),
    "pad from constants": case(L.Pad(), MATRIX, np.int32([[1, 0], [2, 3]]), np.float32(7)),
    **{
        f"pad {mode}": case(L.Pad(((1, 0), (2, 3)), mode=mode), MATRIX, recent=True)
        for mode in ["reflect", "symmetric"]
    },
    "slice": case(L.Slice((1, 1), (-1, 2)), MATRIX),
    "strided slice": case(L.StridedSlice((2, 3), (0, 0), (-1, -2), end_mask=2), MATRIX),
    "strided slice [None, ..., 1, 1:]": case(
        L.StridedSlice(
            (0, 0, 1, 1),
            (0, 0, 2, 0),
            end_mask=8,
            shrink_axis_mask=4,
            ellipsis_mask=2,
            new_axis_mask=1,
        ),
        PLANES,
    ),
    "strided slice to a scalar": case(L.StridedSlice((-1,), (0,), shrink_axis_mask=1), ROW),
    "tile": case(L.Tile((2, 3)), MATRIX, recent=True),
    "broadcast_to": case(L.BroadcastTo((2, 3, 4)), ROW, recent=True),
    "reverse": case(L.ReverseV2((-1,)), MATRIX, recent=True),
    "channel_shuffle": case(L.ChannelShuffle(2), IMAGE, recent=True),
    "space_to_depth": case(L.SpaceToDepth(2), IMAGE),
    "depth_to_space": case(L.DepthToSpace(2, "NCHW"), PLANES),
    "space_to_batch": case(L.SpaceToBatchNd((3, 2)), IMAGE),
    "space_to_batch of one axis": case(L.SpaceToBatchNd((2,), ((1, 0),)), In((2, 5, 3))),
    "batch_to_space": case(L.BatchToSpaceNd((1, 2), ((1, 0), (0, 2))), IMAGE),
    "gather": case(L.Gather(-2), PLANES, In((2, 3), "int32")),
    "gather one": case(L.Gather(), MATRIX, np.int64(2)),
    "gather and dequantize": case(L.Gather(), int8(3, 4), In((5,), "int32"), dtype="float32"),
    "gather_nd": case(L.GatherNd(), MATRIX, In((2,), "int32"), recent=True),
    "scatter_nd": case(L.ScatterNd("sub"), MATRIX, np.int32([[2]]), In((1, 4)), recent=True),
    "scatter_nd into zeros": case(
        L.ScatterNd("add", (5,)), None, In((4, 1), "int32"), ROW, recent=True
    ),
}


def network_of(case):
    network = pynn.Network()
    sources = [
        network.input(f"in{i}", *source) if isinstance(source, In) else source
        for i, source in enumerate(case.sources)
    ]
    results = network.add(case.descriptor, *sources, name="layer", **case.options)
    for i, result in enumerate(results if isinstance(results, tuple) else [results]):
        network.output(f"out{i}", result)
    return network


def inputs_of(name):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    inputs = {}
    for i, source in enumerate(CASES[name].sources):
        if not isinstance(source, In):
            continue
        if source.quantization is not None:
            limits = np.iinfo(source.dtype)
            values = rng.integers(limits.min, limits.max, source.shape)
        else:
            values = rng.uniform(0.1, 2, source.shape)
            values = values if source.dtype.startswith("float") else values.astype(int)
        inputs[f"in{i}"] = values.astype(source.dtype)
    return inputs


@pytest.mark.parametrize("release", [None, "20.08"])
@pytest.mark.parametrize("name", CASES)
def test_a_saved_layer_gives_the_same_outputs_or_is_too_recent(name, release, tmp_path):
    case, path = CASES[name], tmp_path / "layer.armnn"
    network = network_of(case)
    if release and case.recent:
        with pytest.raises(pynn.UnsupportedError, match=r"20\.08:\n.* layer 'layer'"):
            network.save(path, release)
        return

    network.save(path, release)

    original, again = network.compile(backend="reference"), pynn.load(path, backend="reference")
    expected, found = original.run(inputs_of(name)), again.run(inputs_of(name))
    assert list(found) == list(expected)
    for output, values in expected.items():
        assert (found[output].dtype, found[output].shape) == (values.dtype, values.shape)
        if case.exact:
            assert_array_equal(found[output], values)
        else:
            assert_allclose(found[output], values, rtol=1e-6, atol=1e-6)
    assert [port.quantization for port in again.outputs] == [
        port.quantization for port in original.outputs
    ]


@pytest.mark.parametrize("release", [None, "20.08"])
@pytest.mark.parametrize(
    ("descriptor", "inputs"), [(L.Merge(), 2), (L.Switch(), 2), (L.StandIn(2), 3)], ids=repr
)
def test_layers_that_do_not_run_are_saved(descriptor, inputs, release, tmp_path):
    network = pynn.Network()
    layer = network.add_layer(descriptor, "layer", input_count=inputs)
    for slot in layer.inputs:
        network.input(f"in{slot.index}", (2, 3)).connect(slot)
    for slot in layer.outputs:
        slot.info = pynn.TensorInfo((2, 3))
        network.output(f"out{slot.index}", slot)

    network.save(tmp_path / "layer.armnn", release)

    again = pynn.read(tmp_path / "layer.armnn").layers["layer"]
    assert again.descriptor == descriptor
    assert [slot.source.name for slot in again.inputs] == [f"in{i}" for i in range(inputs)]
    assert [slot.shape for slot in again.outputs] == [(2, 3)] * len(layer.outputs)
