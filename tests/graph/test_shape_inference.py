"""Arm NN 21.02's 49 shape-inference tests, under its names for them."""

from typing import NamedTuple

import numpy as np
import pytest

import pynn
from pynn import layers

INFER = "infer_and_validate"
VALIDATE = "validate_only"


class Case(NamedTuple):
    descriptor: layers.Descriptor
    inputs: list
    outputs: list
    weights: tuple = ()  # the shapes of the constants that follow the inputs
    inconsistent: bool = False  # it has shapes, but cannot run


def same(descriptor, inputs=1):
    return Case(descriptor, [(5, 7, 6, 2)] * inputs, [(5, 7, 6, 2)])


def lstm(descriptor, outputs):
    return Case(descriptor, [(2, 5), (2, 20), (2, 20)], outputs, ((2, 5, 3, 2),) * 12, True)


CASES = {
    "Abs": same(layers.Activation("abs")),
    "Addition": same(layers.Addition(), inputs=2),
    "ArgMinMax": Case(layers.ArgMinMax("min", axis=1), [(1, 3, 2, 4)], [(1, 2, 4)]),
    "BatchNormalization": Case(
        layers.BatchNormalization(layout="NCHW"), [(1, 2, 3, 2)], [(1, 2, 3, 2)], inconsistent=True
    ),
    "BatchToSpaceNd": Case(
        layers.BatchToSpaceNd((2, 2), [(0, 0), (0, 0)]), [(4, 2, 2, 1)], [(1, 4, 4, 1)]
    ),
    "Comparison": same(layers.Comparison("equal"), inputs=2),
    "Concat": Case(layers.Concat(axis=0), [(1, 2, 1)] * 2, [(2, 2, 1)]),
    "ConvertBf16ToFp32": same(layers.ConvertBf16ToFp32()),
    "ConvertFp32ToBf16": same(layers.ConvertFp32ToBf16()),
    "ConvertFp16ToFp32": same(layers.ConvertFp16ToFp32()),
    "ConvertFp32ToFp16": same(layers.ConvertFp32ToFp16()),
    "Convolution2d": Case(
        layers.Convolution2d(dilation=3, layout="NCHW"),
        [(1, 1, 10, 10)],
        [(1, 1, 4, 4)],
        weights=((1, 1, 3, 3),),
    ),
    "Debug": same(layers.Debug()),
    "DepthToSpace": Case(layers.DepthToSpace(2), [(1, 1, 1, 8)], [(1, 2, 2, 2)]),
    "DepthwiseConvolution2d": Case(
        layers.DepthwiseConvolution2d(stride=(1, 2), padding=[(1, 1), (0, 0)], dilation=0),
        [(8, 16, 2, 1)],
        [(8, 18, 1, 2)],
        weights=((2, 5, 3, 2),),
        inconsistent=True,
    ),
    "Dequantize": same(layers.Dequantize()),
    "DetectionPostProcess": Case(
        layers.DetectionPostProcess(
            num_classes=2,
            max_detections=3,
            max_classes_per_detection=1,
            detections_per_class=1,
            score_threshold=0.0,
            iou_threshold=0.5,
            use_regular_nms=True,
            scale_y=10.0,
            scale_x=10.0,
            scale_h=5.0,
            scale_w=5.0,
        ),
        [(1, 3, 4)] * 2,
        [(1, 3, 4), (1, 3), (1, 3), (1,)],
        weights=((1, 1, 3, 3),),
        inconsistent=True,
    ),
    "FakeQuantization": same(layers.FakeQuantization(min=1, max=1)),
    "Floor": same(layers.Floor()),
    "FullyConnected": Case(
        layers.FullyConnected(), [(1, 1, 2, 3)], [(1, 2)], weights=((1, 2),), inconsistent=True
    ),
    "Gather": Case(layers.Gather(axis=0), [(7, 6, 2), (2, 3)], [(2, 3, 6, 2)]),
    "InstanceNormalization": same(layers.InstanceNormalization(layout="NCHW")),
    "L2Normalization": same(layers.L2Normalization(layout="NCHW")),
    "LogSoftmax": same(layers.LogSoftmax()),
    "Lstm": lstm(layers.Lstm(activation="tanh"), [(2, 80), (2, 20), (2, 20), (2, 20)]),
    "Mean": Case(layers.Mean(axes=(0,)), [(5, 7, 6, 2)], [(7, 6, 2)]),
    "MemCopy": same(layers.MemCopy()),
    "MemImport": same(layers.MemImport()),
    "Merge": same(layers.Merge(), inputs=2),
    "Normalization": same(layers.Normalization(layout="NCHW")),
    "Permute": Case(layers.Permute((0, 2, 3, 1)), [(1, 2, 2, 3)], [(1, 3, 2, 2)]),
    "Pooling2d": Case(
        layers.Pooling2d("max", size=3, stride=(4, 2), padding=[(0, 0), (3, 3)], layout="NCHW"),
        [(1, 2, 8, 13)],
        [(1, 2, 2, 8)],
    ),
    "QLstm": lstm(layers.QLstm(), [(2, 20)] * 3),
    "Quantize": same(layers.Quantize()),
    "QuantizedLstm": lstm(layers.QuantizedLstm(), [(2, 20)] * 2),
    "Reshape": Case(
        layers.Reshape((1, 1, 1, 8)), [(2, 2, 2, 2)], [(1, 1, 1, 8)], inconsistent=True
    ),
    "Resize": Case(layers.Resize((6, 2), layout="NCHW"), [(1, 7, 6, 2)], [(1, 7, 6, 2)]),
    "Slice": Case(layers.Slice((1, 0, 1, 2), (2, 1, 2, 3)), [(3, 2, 3, 5)], [(2, 1, 2, 3)]),
    "SpaceToBatchNd": Case(
        layers.SpaceToBatchNd((2, 2), [(0, 0), (0, 0)]), [(1, 4, 4, 1)], [(4, 2, 2, 1)]
    ),
    "SpaceToDepth": Case(layers.SpaceToDepth(2), [(1, 2, 2, 2)], [(1, 1, 1, 8)]),
    "Splitter": Case(
        layers.Splitter(2, origins=(0, 0, 0, 1, 0, 0), sizes=(1, 2, 2) * 2),
        [(2, 2, 2)],
        [(1, 2, 2)] * 2,
    ),
    "Stack": Case(layers.Stack(axis=0), [(3, 2, 3)] * 2, [(2, 3, 2, 3)]),
    "StridedSlice": Case(
        layers.StridedSlice((0, 0, 0, 0), (3, 2, 3, 1), (2, 2, 2, 1)),
        [(3, 2, 3, 1)],
        [(2, 1, 2, 1)],
    ),
    "Switch": Case(layers.Switch(), [(3, 2, 3, 1)] * 2, [(3, 2, 3, 1)] * 2),
    "Transpose": Case(layers.Transpose((0, 3, 1, 2)), [(1, 2, 2, 3)], [(1, 3, 2, 2)]),
    # Arm NN's case of this name repeats its StridedSlice one, so this is a real layer instead.
    # Each size is (input - 1) * stride + kernel.
    "TransposeConvolution2d": Case(
        layers.TransposeConvolution2d(stride=(2, 1), layout="NCHW"),
        [(1, 2, 3, 4)],
        [(1, 5, 7, 5)],
        weights=((5, 2, 3, 2),),
    ),
}

KNOWN_AXES = [(), (0,), (1,), (2,), (3,), (0, 1, 2, 3)]


def build(case, method):
    network = pynn.Network(shape_inference=method)
    sources = [network.input(f"input{i}", shape) for i, shape in enumerate(case.inputs)]
    sources += [network.constant(np.zeros(shape, np.float32)) for shape in case.weights]
    layer = network.add_layer(case.descriptor, "tested", input_count=len(sources))
    for source, destination in zip(sources, layer.inputs, strict=False):
        source.connect(destination)
    return network, layer


def declare(layer, shapes):
    for slot, shape in zip(layer.outputs, shapes, strict=True):
        slot.info = pynn.TensorInfo(shape, "float32")


def shapes_of(layer):
    return [slot.shape for slot in layer.outputs]


def masked(shape, known_axes):
    return tuple(size if axis in known_axes else None for axis, size in enumerate(shape))


@pytest.mark.parametrize("name", CASES)
def test_output_shapes_are_inferred_from_any_part_of_them(name):
    case = CASES[name]
    for network_method in (VALIDATE, INFER):
        _, layer = build(case, network_method)
        declare(layer, [None] * len(case.outputs))
        with pytest.raises(pynn.ValidationError, match="needs every dimension"):
            layer.validate_shapes(VALIDATE)
        layer.validate_shapes(INFER)
        assert shapes_of(layer) == case.outputs

        for known_axes in KNOWN_AXES:
            declared = [masked(shape, known_axes) for shape in case.outputs]
            declare(layer, declared)
            if declared == case.outputs:
                layer.validate_shapes(VALIDATE)
            else:
                with pytest.raises(pynn.ValidationError, match="needs every dimension"):
                    layer.validate_shapes(VALIDATE)
            layer.validate_shapes(INFER)
            assert shapes_of(layer) == case.outputs


@pytest.mark.parametrize("name", CASES)
def test_both_methods_refuse_a_contradicting_dimension(name):
    case = CASES[name]
    _, layer = build(case, VALIDATE)
    for slot, shape in enumerate(case.outputs):
        for axis in range(len(shape)):
            wrong = tuple(size + (i == axis) for i, size in enumerate(shape))
            for method in (VALIDATE, INFER):
                declare(layer, [*case.outputs[:slot], wrong, *case.outputs[slot + 1 :]])
                with pytest.raises(pynn.ValidationError) as raised:
                    layer.validate_shapes(method)
                for part in ("'tested'", f"output {slot}", f"axis {axis}", wrong, shape):
                    assert str(part) in str(raised.value)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.inconsistent])
def test_compiling_refuses_the_layers_that_only_have_shapes(name):
    network, layer = build(CASES[name], INFER)
    for slot in layer.outputs:
        network.output(f"output{slot.index}", slot)
    assert shapes_of(layer) == CASES[name].outputs
    with pytest.raises((pynn.ValidationError, pynn.UnsupportedError), match="'tested'"):
        network.compile()


@pytest.mark.parametrize(
    ("method", "shape"), [(INFER, (5, 7, 6, 2)), (VALIDATE, None)], ids=["on", "off"]
)
def test_network_options_decide_whether_reading_a_slot_infers_it(method, shape):
    _, layer = build(CASES["Abs"], method)
    declare(layer, [None])
    assert layer.outputs[0].info == pynn.TensorInfo(shape, "float32")


@pytest.mark.parametrize("method", [VALIDATE, INFER])
def test_constant_validates_to_its_own_shape(method):
    constant = pynn.Network(VALIDATE).constant(np.zeros((1, 1, 3, 3), np.float32))
    constant.layer.validate_shapes(method)
    assert constant.shape == (1, 1, 3, 3)


def test_rank_is_a_scalar():
    _, layer = build(Case(layers.Rank(), [(1, 1, 1, 1)], [()]), VALIDATE)
    declare(layer, [None])
    with pytest.raises(pynn.ValidationError, match="needs every dimension"):
        layer.validate_shapes(VALIDATE)
    layer.validate_shapes(INFER)
    assert shapes_of(layer) == [()]

    declare(layer, [()])
    for method in (VALIDATE, INFER):
        layer.validate_shapes(method)
        assert shapes_of(layer) == [()]
