"""What real files get away with, what travels with them, and how damaged ones are refused."""

import contextlib
import io
import zipfile

import flatbuffers
import numpy as np
import pytest
from support.tflite_builder import ModelBuilder, Scale, options, table
from support.tflite_cases import assert_close, run

import pynn

X = np.array([[1, -2, 3]], np.float32)


def addition():
    """Tensor 2 = tensor 0 + the constant tensor 1."""
    model = ModelBuilder()
    main = model.main
    operands = [main.input((1, 3)), main.constant(np.ones(3, np.float32))]
    main.add("ADD", operands, [main.output((1, 3))], options("Add"))
    return model


def changed(path, value):
    """The addition, with one attribute of its builder replaced."""
    model = addition()
    *parents, last = path.split(".")
    target = model
    for name in parents:
        target = target[int(name)] if name.isdigit() else getattr(target, name)
    setattr(target, last, value)
    return model.build()


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("main.tensors.2.shape", None),
        ("main.tensors.2.shape", [7, 7]),
        ("main.tensors.2.buffer", 99),
        ("main.tensors.2.buffer", 1),
        ("main.tensors.0.name", None),
        ("main.tensors.0.quantization", table("QuantizationParameters", scale=[2.0])),
        ("main.inputs", [0, 1]),
        ("main.operators.0.builtinOptionsType", 0),
        ("root.operatorCodes.0.version", 99),
    ],
)
def test_harmless_sloppiness_is_accepted(path, value):
    assert_close(run(pynn.load(changed(path, value)), X), [X + 1])


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("root.version", 2, "schema version 2"),
        ("graphs", [], "no subgraph"),
        ("main.inputs", [5], "tensor 5"),
        ("main.inputs", [], "not an input"),
        ("main.outputs", [-1], "tensor -1"),
        ("main.operators.0.opcodeIndex", 1, "operator code 1"),
        ("main.operators.0.inputs", [0], "ADD.*lacks input 1"),
        ("main.operators.0.inputs", [0, 1, 1], "at most 2"),
        ("main.operators.0.inputs", [0, 2], "earlier operator"),
        ("main.operators.0.outputs", [], "0 output"),
        ("main.tensors.1.shape", [4], "holds 12 bytes.*takes 16"),
        ("main.tensors.1.shape", [-1], "not known"),
        ("main.tensors.0.shape", [-5], "tensor 0"),
    ],
)
def test_an_inconsistent_file_is_refused_with_the_place(path, value, message):
    with pytest.raises(pynn.FormatError, match=message):
        pynn.read(changed(path, value))


@pytest.mark.parametrize("shape", [[1] * 9, [2**16, 2**16]])
def test_a_shape_beyond_the_limits_is_refused(shape):
    with pytest.raises(pynn.LimitError):
        pynn.read(changed("main.tensors.0.shape", shape))


def test_the_shape_signature_makes_a_dimension_dynamic():
    model = pynn.load(changed("main.tensors.0.shapeSignature", [-1, 3]))
    assert model.inputs[0].shape == model.outputs[0].shape == (None, 3)
    assert_close(run(model, np.tile(X, (4, 1))), [np.tile(X + 1, (4, 1))])


def test_tensors_are_found_by_name_and_by_number():
    tensors = pynn.read(addition().build()).tensors
    assert [tensors[number].name for number in range(3)] == ["tensor0", "tensor1", "tensor2"]
    assert tensors["tensor1"].shape == (3,)


def test_scales_of_plain_integers_play_no_part():
    model = ModelBuilder()
    main = model.main
    x = main.input((3,), "int32", Scale(0.5, 1))
    main.add("MUL", [x, x], [main.output((3,), "int32", Scale(3.0, 2))])
    values = np.array([2, 3, -4], np.int32)
    assert_close(run(pynn.load(model.build()), values), [values**2])


def test_a_bias_may_name_the_quantized_axis_of_its_weights():
    model = ModelBuilder()
    main = model.main
    x = main.input((1, 1, 1, 2), "int8", Scale(1.0))
    weights = main.constant(np.array([[[[2, 3]]]], np.int8), Scale([1.0, 2.0], axis=3))
    bias = main.constant(np.array([1, 2], np.int32), Scale([1.0, 2.0], axis=3))
    settings = options("DepthwiseConv2D", stride_w=1, stride_h=1, depth_multiplier=7)
    main.add(
        "DEPTHWISE_CONV_2D", [x, weights, bias], [main.output((), "int8", Scale(1.0))], settings
    )
    result = pynn.load(model.build())(np.array([[[[4, 5]]]], np.int8))
    assert result.ravel().tolist() == [4 * 2 + 1, (5 * 3 + 2) * 2]


@pytest.mark.parametrize("offsets", ["from the file's start", "from the archive's start"])
def test_a_trailing_zip_is_attached(offsets):
    model = addition().build()
    prefix = model if offsets == "from the file's start" else b""
    stream = io.BytesIO(prefix)
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
        archive.writestr("other.bin", b"\0\1")
        archive.comment = b"a comment"
    files = pynn.load(model + stream.getvalue()[len(prefix) :]).metadata.files
    assert dict(files) == {"labels.txt": b"cat\ndog\n", "other.bin": b"\0\1"}


def test_every_truncation_is_refused_or_changes_nothing():
    file = addition().build()
    refusals = []
    for size in range(1, len(file)):
        try:
            assert_close(run(pynn.load(file[:size]), X), [X + 1])
        except pynn.FormatError as error:
            refusals.append(str(error))
    assert all("truncated" in message for message in refusals)
    assert len(refusals) > len(file) * 0.9


def test_any_damaged_byte_gives_a_model_or_an_error():
    file = addition().build()
    loaded = 0
    for position in range(len(file)):
        for value in (0, 0x7F, 0xFF):
            with contextlib.suppress(pynn.Error):
                damaged = file[:position] + bytes([value]) + file[position + 1 :]
                pynn.load(damaged, memory_limit=1 << 24)
                loaded += 1
    assert 0 < loaded < 3 * len(file)


def test_sharing_a_table_cannot_multiply_the_work():
    class Shared:
        """Packs its table once, however often it is listed."""

        def __init__(self, inner):
            self.inner, self.offset = inner, None

        def Pack(self, builder: flatbuffers.Builder):
            self.offset = self.offset or self.inner.Pack(builder)
            return self.offset

    model = ModelBuilder()
    main = model.main
    main.add("ADD_N", [main.input((1,))] * 2000, [main.output((1,))])
    main.operators = [Shared(main.operators[0])] * 2000
    with pytest.raises(pynn.LimitError, match="reuses"):
        pynn.read(model.build())
