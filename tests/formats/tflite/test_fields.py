"""Whatever in the schema can change a result is honoured, or refused by name."""

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support.tflite_builder import Fused, LiteRT, ModelBuilder, Scale, options, table
from support.tflite_cases import Case, Draw, Result, State, Stored, assert_close, ints, run

import pynn

STRIDES = {"stride_w": 1, "stride_h": 1}


def product(d, **fields):
    weights = Stored(Draw("int8").values((8, 16)), Scale(0.002))
    return Case([d.fed((5, 16)), weights, None], [d.result()], options("FullyConnected", **fields))


def test_a_fused_tanh_is_applied_to_a_float_product():
    case = product(Draw(), fused_activation_function=Fused.TANH)
    file, (x,) = case.build("FULLY_CONNECTED")
    expected = np.tanh(x @ case.operands[1].value.T * np.float32(0.002))
    assert_close(run(pynn.load(file), x), [expected])


@pytest.mark.parametrize(
    ("dtype", "fields", "message"),
    [
        ("int8", {"fused_activation_function": Fused.TANH}, "TANH"),
        ("float32", {"fused_activation_function": Fused.SIGN_BIT}, "SIGN_BIT"),
        ("float32", {"fused_activation_function": 9}, "fused activation is 9"),
        ("float32", {"quant_spec": [1, 2, 3]}, "quant_spec"),
    ],
)
def test_a_product_with_other_arithmetic_is_refused(dtype, fields, message):
    with pytest.raises(pynn.UnsupportedError, match=message):
        pynn.load(product(Draw(dtype), **fields).build("FULLY_CONNECTED")[0])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("ADD", options("Add", fused_activation_function=Fused.TANH), "TANH"),
        ("MUL", options("Mul", fused_activation_function=Fused.SIGN_BIT), "SIGN_BIT"),
        ("CONV_2D", options("Conv2D", fused_activation_function=Fused.TANH, **STRIDES), "TANH"),
        ("CONV_2D", options("Conv2D", padding=2, **STRIDES), "padding is 2"),
        ("MIRROR_PAD", options("MirrorPad", mode=2), "mode is 2"),
    ],
)
def test_an_enum_that_pynn_does_not_compute_is_refused(name, settings, message):
    x = Draw().fed((1, 2, 2, 1))
    with pytest.raises(pynn.UnsupportedError, match=f"{name}.*{message}"):
        pynn.load(Case([x, x], [Result()], settings).build(name)[0])


@pytest.mark.parametrize(("name", "kind", "field"), [("SOFTMAX", "Softmax", 1), ("NEG", "Neg", 0)])
def test_an_option_from_a_newer_schema_is_refused(name, kind, field):
    def pack(builder: flatbuffers.Builder):
        builder.StartObject(field + 1)
        builder.PrependInt32Slot(field, 1, 0)
        return builder.EndObject()

    settings = options(kind)
    settings.Pack = pack
    with pytest.raises(pynn.UnsupportedError, match=f"{name}.*option number {field}"):
        pynn.load(Case([Draw().fed((3,))], [Result()], settings).build(name)[0])


@pytest.mark.parametrize(
    ("name", "table_name", "strides"),
    [
        ("CONV_2D", "Conv2D", STRIDES),
        ("TRANSPOSE_CONV", "TransposeConv", STRIDES),
        ("FULLY_CONNECTED", "FullyConnected", {}),
    ],
)
def test_a_layer_without_a_bias_rounds_as_with_one_of_its_bias_type(name, table_name, strides):
    d = Draw("int16")
    x, result = d.fed((1, 9, 9, 8)), d.result(8)
    weights = Stored(Draw("int8").values((8, 1, 1, 8) if strides else (8, 8)), Scale(0.005))
    operands = [ints(1, 9, 9, 8), weights, x] if name == "TRANSPOSE_CONV" else [x, weights]
    results = []
    for dtype in ("int32", "int64"):
        kind = getattr(schema.TensorType, dtype.upper())
        settings = options(table_name, quantized_bias_type=kind, **strides)
        for bias in (None, Stored(np.zeros(8, dtype), Scale(x.scale.scale * 0.005))):
            file, inputs = Case([*operands, bias], [result], settings).build(name)
            results += run(pynn.load(file), *inputs)
    assert_close(results[::2], results[1::2])
    assert np.any(results[0] != results[2])


def test_a_bias_of_another_type_than_the_option_says_is_damage():
    case = product(Draw("int16"), quantized_bias_type=schema.TensorType.INT32)
    case.operands[2] = Stored(np.zeros(8, np.int64), Scale(1e-7))
    with pytest.raises(pynn.FormatError, match="quantized_bias_type"):
        pynn.read(case.build("FULLY_CONNECTED")[0])


def test_diagonal_recurrent_weights_stand_for_their_matrices():
    d = Draw()
    gates = [d.stored(4, 5) for _ in range(4)], [d.stored(4) for _ in range(8)]
    operands = [d.fed((2, 3, 5)), *gates[0], *gates[1][:4], None, None, None, *gates[1][4:]]
    operands += [None, None, State((2, 4)), State((2, 4))]
    settings = options(
        "UnidirectionalSequenceLSTM",
        fused_activation_function=Fused.TANH,
        diagonal_recurrent_tensors=True,
    )
    file, inputs = Case(operands, [Result()], settings).build("UNIDIRECTIONAL_SEQUENCE_LSTM")
    assert_close(run(pynn.load(file), *inputs), LiteRT(file)(*inputs))


def test_a_tensor_with_custom_quantization_is_refused():
    model = ModelBuilder()
    details = {"details_type": 1, "details": table("CustomQuantization", custom=[1])}
    x = model.main.input((3,), "int8", quantization=table("QuantizationParameters", **details))
    model.main.add("ABS", [x], [model.main.output((3,), "int8")])
    with pytest.raises(pynn.UnsupportedError, match="custom-quantized"):
        pynn.load(model.build())


def test_an_operator_without_outputs_is_missing_or_else_runs():
    model = ModelBuilder()
    x = model.main.input((3,))
    model.main.add("FlexSave", [x], [])
    model.main.add("NEG", [x], [model.main.output((3,))])
    with pytest.raises(pynn.UnsupportedError, match="FlexSave"):
        pynn.load(model.build())
    seen = []
    save = pynn.CustomOp(lambda x: seen.append(x.tolist()), lambda shape: [])
    pynn.load(model.build(), custom_ops={"FlexSave": save})(np.ones(3, np.float32))
    assert seen == [[1, 1, 1]]


def test_a_vela_model_with_scratch_inputs_gets_the_ethos_u_message():
    model = ModelBuilder()
    main = model.main
    main.add("ethos-u", [main.tensor((64,), "uint8"), main.input((4,))], [main.output((4,))])
    with pytest.raises(pynn.UnsupportedError, match="Ethos-U"):
        pynn.load(model.build())


def test_two_signatures_on_one_subgraph_keep_their_own_names():
    model = ModelBuilder()
    main = model.main
    x, y = main.input((3,)), main.output((3,))
    main.add("NEG", [x], [y])
    model.signature("first", main, {"a": x}, {"b": y})
    model.signature("second", main, {"c": x}, {"d": y})
    for signature, names in {"first": ["a", "b"], "second": ["c", "d"]}.items():
        loaded = pynn.load(model.build(), signature=signature)
        assert [port.name for port in (*loaded.inputs, *loaded.outputs)] == names
        assert loaded(np.ones(3, np.float32)).tolist() == [-1] * 3


@pytest.mark.parametrize(("step", "missing"), [("FlexTensorListSetItem",) * 2, (None, "WHILE")])
def test_a_loop_is_missing_only_if_nothing_in_it_is(step, missing):
    model = ModelBuilder()
    main, condition, body = model.main, model.subgraph(), model.subgraph()
    for graph in model.graphs:
        graph.input((), "bool")
        graph.input((), "variant")
    condition.outputs.append(0)
    body.outputs.append(0)
    if step is None:
        body.outputs.append(1)
    else:
        body.add(step, [1], [body.output((), "variant")])
    settings = options("While", cond_subgraph_index=1, body_subgraph_index=2)
    main.add("WHILE", [0, 1], [main.output((), "bool"), main.output((), "variant")], settings)
    with pytest.raises(pynn.UnsupportedError) as caught:
        pynn.load(model.build())
    assert list(caught.value.operators) == [missing]


def test_sparse_weights_may_have_a_scale_per_channel():
    values = Draw("int8").values((3, 4))
    scale = Scale([0.01, 0.02, 0.03])
    levels = [table("DimensionMetadata", dense_size=size) for size in values.shape]
    sparsity = table(
        "SparsityParameters", traversal_order=[0, 1], block_map=[], dim_metadata=levels
    )
    model = ModelBuilder()
    main = model.main
    dense = main.tensor(values.shape, "int8", scale)
    main.add("DENSIFY", [main.constant(values, scale, sparsity=sparsity)], [dense])
    x, y = main.input((2, 4), "int8", Scale(0.1)), main.output((2, 3), "int8", Scale(0.5))
    main.add("FULLY_CONNECTED", [x, dense, -1], [y], options("FullyConnected"))
    inputs = [Draw("int8", 1).values((2, 4))]
    assert_close(run(pynn.load(model.build()), *inputs), LiteRT(model.build())(*inputs), steps=1)
