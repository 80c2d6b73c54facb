"""Custom operators, and the operators and types that cannot run."""

import struct

import pytest
from flatbuffers import flexbuffers
from support.tflite_builder import SAME, VALID, LiteRT, ModelBuilder, options
from support.tflite_cases import Case, Draw, Result, Stored, assert_close, ints, run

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
