"""The forms that the format has taken since release 19.08."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.armnn_builder import (
    NHWC,
    Connection,
    Tables,
    build,
    constant,
    info,
    layer,
    single,
    uints,
)

import pynn

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
LIKE_X = info(X.shape)
TRUE, FALSE = np.uint8(1), np.uint8(0)


def subtraction(input_ids, output_ids, features, **options):
    """left - right, in layers whose indices and binding ids are not their positions."""
    layers = [
        layer("Output", 40, [7], name="difference", binding=5),
        layer("Subtraction", 7, [30, 12], [LIKE_X]),
        layer("Input", 12, [], [LIKE_X], name="right", binding=5),
        layer("Input", 30, [], [LIKE_X], name="left", binding=-8),
    ]
    return build(layers, input_ids, output_ids, features, **options)


@pytest.mark.parametrize(
    "ids",
    [([12, 30], [40], None), ([12, 30], [40], [0]), ([5, -8], [5], [1])],
    ids=["19.08", "indices", "bindings"],
)
def test_inputs_follow_the_list_of_ids_in_either_scheme(ids):
    model = pynn.load(subtraction(*ids))
    assert [port.name for port in model.inputs] == ["right", "left"]
    assert_array_equal(model(X, 3 * X), 2 * X)


def test_a_file_needs_no_identifier():
    model = pynn.load(subtraction([30, 12], [40], None, identifier=None))
    assert_array_equal(model(3 * X, X), 2 * X)


@pytest.mark.parametrize(
    ("kind", "inputs", "data_type", "expected"),
    [
        ("Abs", [-X], "Float32", X),
        ("Rsqrt", [X], "Float32", X**-0.5),
        ("Equal", [X, X % 3], "Boolean", X == X % 3),
        ("Greater", [X, 7 - X], "Boolean", X > 7 - X),
    ],
)
def test_deprecated_layers_are_read(kind, inputs, data_type, expected):
    model = pynn.load(single(kind, [LIKE_X] * len(inputs), info(X.shape, data_type)))
    assert_allclose(model(*inputs), expected, rtol=1e-6)


def test_resize_bilinear_names_the_width_first():
    file = single("ResizeBilinear", [info((1, 1, 2, 1))], info((1, 1, 4, 1)), [*uints(4, 1), NHWC])
    assert pynn.load(file)(np.float32([[[[0], [2]]]])).ravel().tolist() == [0, 1, 2, 2]


@pytest.mark.parametrize("kind", ["Concat", "Merger"])
@pytest.mark.parametrize("starts", [(0, 3), (3, 0)])
def test_concatenation_goes_by_its_origins_and_not_its_axis(kind, starts):
    origins = Tables([np.uint32([0, start])] for start in starts)
    file = single(kind, [LIKE_X] * 2, info((2, 6)), [*uints(0, 2, 2), origins])
    assert_array_equal(pynn.load(file)(X, -X), np.hstack([X, -X] if starts[0] == 0 else [-X, X]))


@pytest.mark.parametrize("form", ["embedded", "embedded in 21.08", "connected"])
def test_weights_are_embedded_or_connected(form):
    weights, bias = np.float32([[1, 2], [3, 4], [5, 6]]), np.float32([10, 20])
    if form == "connected":
        layers = [
            layer("Input", 0, [], [LIKE_X]),
            layer("Constant", 1, [], [info(weights.shape)], constant(weights)),
            layer("Constant", 2, [], [info(bias.shape)], constant(bias)),
            layer("FullyConnected", 3, [0, 1, 2], [info((2, 2))], [TRUE]),
            layer("Output", 4, [3]),
        ]
        file = build(layers, [0], [0], [1, 1, 1])
    else:
        fields = [TRUE], constant(weights), constant(bias)
        file = single(
            "FullyConnected", [LIKE_X], info((2, 2)), *fields, weights_layout=int("21.08" in form)
        )
    assert_array_equal(pynn.load(file)(X), X @ weights + bias)


def test_a_bias_that_is_not_enabled_is_not_added():
    fields = [FALSE], constant(X.T), constant(np.float32([10, 20]))
    assert_array_equal(
        pynn.load(single("FullyConnected", [LIKE_X], info((2, 2)), *fields))(X), X @ X.T
    )


@pytest.mark.parametrize("weights_layout", [0, 1])
def test_depthwise_weights_follow_the_layout_scheme(weights_layout):
    rng = np.random.default_rng(0)
    image = rng.integers(-9, 9, (1, 2, 4, 3)).astype(np.float32)
    old = rng.integers(-9, 9, (5, 3, 2, 4)).astype(np.float32)
    weights = old.transpose(2, 3, 1, 0).reshape(1, 2, 4, 15) if weights_layout else old
    fields = [*uints(0, 0, 0, 0, 1, 1, 1, 1), FALSE, NHWC], constant(weights)
    file = single(
        "DepthwiseConvolution2d",
        [info(image.shape)],
        info((1, 1, 1, 15)),
        *fields,
        weights_layout=weights_layout,
    )
    assert_array_equal(
        pynn.load(file)(image).ravel(), np.einsum("nhwi,mihw->im", image, old).ravel()
    )


def test_old_depthwise_scales_name_axis_0_but_belong_to_the_output_channels():
    weights = info((2, 2, 1, 1), "QSymmS8", [1, 2, 3, 4])
    layers = [
        layer("Input", 0, [], [info((1, 1, 1, 2), "QAsymmS8")]),
        layer("Constant", 1, [], [weights], constant(np.ones(4, np.int8), weights)),
        layer(
            "DepthwiseConvolution2d",
            2,
            [0, 1],
            [info((1, 1, 1, 4), "QAsymmS8")],
            [*uints(0, 0, 0, 0, 1, 1, 1, 1), FALSE, NHWC],
        ),
        layer("Output", 3, [2]),
    ]
    model = pynn.load(build(layers, [0], [0], [1, 0, 1]))
    assert model(np.int8([[[[1, 10]]]])).ravel().tolist() == [1, 2, 30, 40]


def test_a_transposed_convolution_may_be_labelled_a_convolution():
    fields = [*uints(0, 0, 0, 0, 1, 1), FALSE, NHWC], constant(X.reshape(1, 2, 3, 1))
    file = single(
        "TransposeConvolution2d", [info((1, 1, 1, 1))], info((1, 2, 3, 1)), *fields, label=7
    )
    assert_array_equal(pynn.load(file)(np.float32([[[[2]]]])).reshape(2, 3), 2 * X)


def test_absent_fields_and_descriptors_have_the_schemas_defaults():
    softmax = pynn.load(single("Softmax", [LIKE_X], LIKE_X, [np.float32(1)]))
    assert_allclose(softmax(X), np.exp(X) / np.exp(X).sum(-1, keepdims=True), rtol=1e-5)
    gather = pynn.load(single("Gather", [LIKE_X, info((1,), "Signed32")], info((1, 3))))
    assert_array_equal(gather(X, np.int32([1])), X[1:])


def test_a_constant_has_the_type_of_its_slot():
    layers = [
        layer("Constant", 0, [0], [info((2,), "Signed32")], constant(np.int32([4, 5]))),
        layer("Output", 1, [0]),
    ]
    result = pynn.load(build(layers, [], [1]))()
    assert (result.dtype, result.tolist()) == (np.int32, [4, 5])


@pytest.mark.parametrize(
    ("described", "expected"),
    [
        (info((2,), "QuantisedAsymm8", 0.5, 3), ((2,), "uint8", pynn.Quantization(0.5, 3))),
        (info((2,), "QuantisedSymm16", 0.25), ((2,), "int16", pynn.Quantization(0.25))),
        (info((2,), "QSymmS8", [1, 2]), ((2,), "int8", pynn.Quantization([1, 2], axis=0))),
        (info((2,), "Float16", 0.5, 3), ((2,), "float16")),
        (info((2,), "Signed32", 0), ((2,), "int32")),
        (info((1,), dimensionality=2), ((),)),
        (info((), dimensionality=0), (None,)),
        (info((0, 3), known=[False, True]), ((None, 3),)),
    ],
)
def test_tensors_are_described_as_the_file_says(described, expected):
    network = pynn.read(build([layer("Input", 0, [], [described])], [0], []))
    assert network.inputs[0].info == pynn.TensorInfo(*expected)


def test_an_input_slot_may_override_the_shape_of_its_source():
    as_column = [np.uint32(1), Connection(1), TRUE, info((2, 1))]
    layers = [
        layer("Input", 0, [], [LIKE_X]),
        layer("Input", 1, [], [info((2,))], name="column"),
        layer("Addition", 2, [0, as_column], [LIKE_X]),
        layer("Output", 3, [2]),
    ]
    result = pynn.load(build(layers, [0, 1], [3]))(X, np.float32([10, 20]))
    assert_array_equal(result, X + np.float32([[10], [20]]))


def test_slicing_away_every_axis_leaves_one():
    descriptor = [np.int32([1, 2]), np.int32([2, 3]), np.int32([1, 1]), None, None, np.int32(3)]
    assert pynn.load(single("StridedSlice", [LIKE_X], info((1,)), descriptor))(X).tolist() == [6]


def test_scatter_without_data_takes_a_shape_in_its_place():
    inputs = [info((1,), "Signed32"), info((2, 1), "Signed32"), info((2,))]
    model = pynn.load(single("ScatterNd", inputs, info((4,)), [np.int8(0), FALSE]))
    assert model(np.int32([4]), np.int32([[3], [1]]), np.float32([7, 8])).tolist() == [0, 8, 0, 7]
