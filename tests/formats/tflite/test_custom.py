"""Custom operators, and the operators and types that cannot run."""

import struct

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers
from support.tflite_builder import SAME, VALID, LiteRT, ModelBuilder, options
from support.tflite_cases import Case, Draw, Result, Stored, assert_close, ints, number, run

import pynn


def chain(*names, dtype="float32"):
    model = ModelBuilder()
    main = model.main
    value = main.input((3,), dtype)
    for name in names:
        main.add(name, [value], [value := main.tensor((3,), dtype)])
    main.outputs.append(value)
    return model


def detection_case(**changes):
    d = Draw()
    settings = {
        "max_detections": 4,
        "max_classes_per_detection": 1,
        "num_classes": 3,
        "nms_score_threshold": 0.1,
        "nms_iou_threshold": 0.5,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4,
    }
    anchors = Stored(d.values((30, 4), 0.2, 0.8))
    operands = [d.fed((1, 30, 4)), d.fed((1, 30, 4), 0, 1), anchors]
    return Case(operands, [Result()] * 4, bytes(flexbuffers.Dumps(settings | changes)))


@pytest.mark.parametrize("changes", [{}, {"use_regular_nms": True, "detections_per_class": 2}])
def test_detection_post_process_matches_litert(changes):
    file, inputs = detection_case(**changes).build("TFLite_Detection_PostProcess")
    assert_close(run(pynn.load(file), *inputs), LiteRT(file)(*inputs))


def test_detection_with_truncated_options_is_refused():
    case = detection_case()
    whole = case.settings
    for part in (*(whole[:size] for size in range(len(whole))), whole[-1:], whole[-2:], whole[-3:]):
        case.settings = part
        with pytest.raises(pynn.Error):
            pynn.load(case.build("TFLite_Detection_PostProcess")[0])


@pytest.mark.parametrize(("padding", "sizes"), [(SAME, (8, 15)), (VALID, (9, 15))])
def test_mediapipe_transposed_convolution_equals_the_builtin(padding, sizes):
    d = Draw()
    x, weights, bias = d.fed((1, 4, 5, 2)), d.stored(3, 3, 3, 2), d.stored(3)
    settings = options("TransposeConv", padding=padding, stride_w=3, stride_h=2)
    builtin = Case([ints(1, *sizes, 3), weights, x, bias], [Result()], settings)
    custom = Case([x, weights, bias], [Result()], struct.pack("<3i", padding + 1, 3, 2))
    actual = run(pynn.load(custom.build("Convolution2DTransposeBias")[0]), x.value)
    assert_close(actual, LiteRT(builtin.build("TRANSPOSE_CONV")[0])(x.value))


def flex(**settings):
    return bytes(flexbuffers.Dumps(settings))


def assert_as_litert(file, inputs):
    assert_close(run(pynn.load(file), *inputs), LiteRT(file, reference=False)(*inputs))


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize(("window", "stride"), [(16, 4), (25, 31), (2, 1)])
def test_the_spectrogram_matches_litert(window, stride, squared):
    settings = flex(window_size=window, stride=stride, magnitude_squared=squared)
    case = Case([Draw().fed((100, 2), -1, 1)], [Result()], settings)
    assert_as_litert(*case.build("AudioSpectrogram"))


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize(
    ("lower", "upper", "bands"), [(20, 4000, 40), (0, 8000.9, 13), (300, 900, 30)]
)
def test_mfcc_matches_litert(lower, upper, bands, fed):
    settings = flex(
        lower_frequency_limit=lower,
        upper_frequency_limit=upper,
        filterbank_channel_count=bands,
        dct_coefficient_count=13,
    )
    case = Case([Draw().fed((2, 3, 257), 0, 9), number(16000)], [Result()], settings)
    assert_as_litert(*case.build("Mfcc", feed_parameters=fed))


@pytest.mark.parametrize("size", [1, 8, 128])
def test_the_hadamard_rotation_matches_litert(size):
    settings = flex(hadamard_size=size, random_binary_vector=[1] * size)
    case = Case([Draw().fed((2, 3, 256))], [Result(shape=(2, 3, 256))], settings)
    assert_as_litert(*case.build("aeq.hadamard_rotation"))


def test_numeric_verify_matches_litert():
    settings = flex(tolerance=1.0, log_if_failed=False)
    case = Case([Draw("int8").fed((9,)), Draw().fed((9,))], [Result()], settings)
    assert_as_litert(*case.build("NumericVerify"))


@pytest.mark.parametrize("key_heads", [1, 2, 4])
@pytest.mark.parametrize("settings", [{}, {"scale": 0.7}])
def test_scaled_dot_product_attention_follows_its_formula(settings, key_heads):
    d = Draw()
    operands = [
        d.fed((1, 3, 4, 8)),
        *(d.fed((1, 5, key_heads, 8)) for _ in "kv"),
        d.fed((1, 1, 3, 5)),
    ]
    file, inputs = Case(operands, [Result()], flex(**settings)).build(
        "odml.scaled_dot_product_attention"
    )
    query, *shared, mask = inputs
    keys, values = (np.repeat(x, 4 // key_heads, axis=2) for x in shared)
    weights = np.exp(
        np.einsum("bqhd,bkhd->bhqk", query, keys) * settings.get("scale", 8**-0.5) + mask
    )
    expected = np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), values)
    assert_close(run(pynn.load(file), *inputs), [expected])


@pytest.mark.parametrize("size", [(2, 2), (3, 2)])
def test_mediapipe_pooling_and_unpooling_match_litert(size):
    settings = struct.pack("<10i", VALID + 1, *size[::-1], *size[::-1], 0, 0, 0, 0, 0)
    model = ModelBuilder()
    main = model.main
    x = Draw().values((1, 6, 4, 3))
    pooled = [main.tensor((1, 6 // size[0], 2, 3)) for _ in range(2)]
    main.add("MaxPoolingWithArgmax2D", [main.input(x.shape)], pooled, settings)
    main.add("MaxUnpooling2D", pooled, [main.output(x.shape)], settings)
    oracle = Interpreter(model_content=model.build())  # only its default delegate has these
    oracle.allocate_tensors()
    oracle.set_tensor(oracle.get_input_details()[0]["index"], x)
    oracle.invoke()
    assert_close(run(pynn.load(model.build()), x), [oracle.get_tensor(main.outputs[0])])


def test_every_missing_operator_is_listed_at_once():
    model = chain("Mystery", "RELU", "LSH_PROJECTION", "Mystery", "FlexErf", "NEG")
    model.root.operatorCodes[-1].builtinCode = 9999
    with pytest.raises(pynn.UnsupportedError) as caught:
        pynn.load(model.build())
    assert set(caught.value.operators) == {"Mystery", "LSH_PROJECTION", "FlexErf", "BUILTIN_9999"}


def test_a_missing_operator_is_listed_when_its_input_has_no_shape():
    model = chain("First", "Second")
    model.main.tensors[1].shape = None
    with pytest.raises(pynn.UnsupportedError) as caught:
        pynn.load(model.build())
    assert set(caught.value.operators) == {"First", "Second"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("edgetpu-custom-op", "Edge TPU"), ("ethos-u", "Ethos-U"), ("FlexErf", "SELECT_TF_OPS")],
)
def test_the_cause_is_named_for_models_made_for_other_runtimes(name, cause):
    with pytest.raises(pynn.UnsupportedError, match=f"{name}.*{cause}"):
        pynn.load(chain(name).build())


@pytest.mark.parametrize("operators", [[], ["SQUEEZE"]])
@pytest.mark.parametrize("dtype", ["string", "uint64", "variant", "resource"])
def test_types_that_pynn_lacks_are_refused_by_name(dtype, operators):
    with pytest.raises(pynn.UnsupportedError, match=f"{dtype}.* tensors"):
        pynn.load(chain(*operators, dtype=dtype).build())


def test_a_custom_layer_keeps_its_name_and_options():
    case = Case([Draw().fed((3,))], [Result()], b"\x00\x01options")
    descriptor = pynn.read(case.build("Mystery")[0]).layers[1].descriptor
    assert descriptor == pynn.layers.Custom("Mystery", b"\x00\x01options")
