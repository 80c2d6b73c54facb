"""Each script runs on LiteRT and on pynn.compat.tflite, and must see the same on both."""

import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from support.tflite_builder import Fused, ModelBuilder, options, table

import pynn
from pynn import demo
from pynn.compat import tflite as ours

# LiteRT's XNNPACK delegate rounds integers in its own way.
EXACT = "BUILTIN_REF"
DIGIT = np.random.default_rng(0).integers(-128, 128, (1, 28, 28, 1), np.int8)
ROWS = np.float32([[-1, 0, 1, 2], [3, 4, -5, 6], [7, 8, 9, 0]])


def plain(value):
    """A form in which equality also compares types."""
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    return type(value), value


def outcome(function, *args, **keywords):
    try:
        function(*args, **keywords)
    except Exception as error:
        return type(error)
    return None


def opened(tflite, content, **keywords):
    resolver = tflite.OpResolverType[EXACT if tflite is litert else "AUTO"]
    return tflite.Interpreter(
        model_content=content, experimental_op_resolver_type=resolver, **keywords
    )


def squares(rows=None):
    """Tensor 0 is x, 1 is x + x, and 2, the output, is the square of that."""
    model = ModelBuilder()
    main = model.main
    x, doubled, y = main.input((rows, 4)), main.tensor((rows, 4)), main.output((rows, 4))
    main.add("ADD", [x, x], [doubled], options("Add"))
    main.add("MUL", [doubled, doubled], [y], options("Mul"))
    return model.build()


def running_sum():
    """A recurrent cell that adds its input, tensor 0, to its state, tensor 1. Gives tensor 3."""
    model = ModelBuilder()
    main = model.main
    x, state = main.input((1, 4)), main.tensor((1, 4), is_variable=True)
    total, y = main.tensor((1, 4)), main.output((1, 4))
    weights = main.constant(np.eye(4, dtype=np.float32))
    bias = main.constant(np.zeros(4, np.float32))
    settings = options("RNN", fused_activation_function=Fused.NONE)
    main.add("RNN", [x, weights, weights, bias, state], [total], settings)
    main.add("NEG", [total], [y])
    return model.build()


def store():
    """The signature "put" stores a - b in a resource variable, and "get" multiplies that by x."""
    model = ModelBuilder()
    put, get = model.main, model.subgraph()
    handles = [graph.tensor((), "resource") for graph in (put, get)]
    for graph, handle in zip((put, get), handles, strict=True):
        graph.add("VAR_HANDLE", [], [handle], options("VarHandle", container="", shared_name="v"))
    b, a, difference = put.input((None,)), put.input((None,)), put.output((None,))
    put.add("SUB", [a, b], [difference], options("Sub"))
    put.add("ASSIGN_VARIABLE", [handles[0], difference], [])
    x, value, y = get.input((None,)), get.tensor(), get.output((None,))
    get.add("READ_VARIABLE", [handles[1]], [value])
    get.add("MUL", [value, x], [y], options("Mul"))
    model.signature("get", get, {"x": x}, {"y": y})
    model.signature("put", put, {"b": b, "a": a}, {"stored": difference})
    return model.build()


def call(interpreter, value):
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], value)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def classify(tflite):
    archive = io.BytesIO(demo.MODEL.read_bytes())
    with zipfile.ZipFile(archive, "a") as labels:
        labels.writestr("more.txt", "zero\none\n")
    interpreter = opened(tflite, archive.getvalue(), num_threads=2)
    yield interpreter.get_tensor_details()
    interpreter.allocate_tensors()
    yield interpreter.get_input_details(), interpreter.get_output_details()
    yield call(interpreter, DIGIT), call(interpreter, DIGIT[:, ::-1])
    yield interpreter.get_signature_list(), interpreter.get_signature_runner()(image=DIGIT)
    yield [interpreter.get_tensor(constant) for constant in range(1, 14)]


def resize(tflite):
    for declared in (None, 1):
        interpreter = opened(tflite, squares(declared))
        yield outcome(interpreter.resize_tensor_input, 0, [2, 4], strict=True)
        yield outcome(interpreter.resize_tensor_input, 0, [1, 5], strict=True)
        for shape in ([3, 4], [3, 4], [2, 2], [1, 4]):
            interpreter.resize_tensor_input(0, shape)
            interpreter.allocate_tensors()
            yield interpreter.get_tensor_details()
            yield call(interpreter, ROWS[: shape[0], : shape[1]])


def views(tflite):
    interpreter = opened(tflite, squares())
    interpreter.allocate_tensors()
    x, y = interpreter.tensor(0), interpreter.tensor(2)
    for row in ROWS:
        x()[0] = row
        interpreter.invoke()
        yield y().copy()
    interpreter.get_tensor(2)[...] = 0
    yield y().copy(), call(interpreter, ROWS[:1]), x().copy()
    held = y()[0, 1:]
    yield outcome(interpreter.invoke), outcome(interpreter.allocate_tensors)
    del held
    yield outcome(interpreter.invoke)


def preserved_intermediates(tflite):
    interpreter = opened(tflite, demo.MODEL.read_bytes(), experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    call(interpreter, DIGIT)
    yield [interpreter.get_tensor(number) for number in range(14, 23)]


def recurrent_state(tflite):
    interpreter = opened(tflite, running_sum())
    interpreter.allocate_tensors()
    yield call(interpreter, ROWS[:1]), call(interpreter, ROWS[1:2]), interpreter.get_tensor(1)
    interpreter.allocate_tensors()
    yield call(interpreter, ROWS[:1])
    interpreter.reset_all_variables()
    yield call(interpreter, ROWS[:1])
    interpreter.set_tensor(1, ROWS[2:])
    yield call(interpreter, ROWS[:1])


def signatures(tflite):
    interpreter = opened(tflite, store())
    put, get = map(interpreter.get_signature_runner, ("put", "get"))
    yield interpreter.get_signature_list(), put.get_input_details(), get.get_output_details()
    for size in (4, 2):
        yield put(a=ROWS[0, :size], b=ROWS[1, :size]), get(x=ROWS[2, :size])
    yield outcome(put, a=ROWS[0]), outcome(get, z=ROWS[0]), outcome(get, x=np.zeros(2))
    yield [outcome(interpreter.get_signature_runner, key) for key in (None, "absent")]


def private_details(tflite):
    for content in (squares(), store(), demo.MODEL.read_bytes()):
        interpreter = opened(tflite, content)
        yield interpreter._get_ops_details(), interpreter._get_full_signature_list()
        yield (
            interpreter._get_tensor_details(1, 0),
            outcome(interpreter._get_tensor_details, 999, 0),
        )


def resized_output(tflite):
    interpreter = opened(tflite, squares())
    for details in (*interpreter.get_input_details(), *interpreter.get_output_details()):
        interpreter.resize_tensor_input(details["index"], [2, 4])
    interpreter.allocate_tensors()
    yield call(interpreter, ROWS[:2])


def blockwise(tflite):
    model = ModelBuilder()
    scales = model.main.constant(np.float16([[0.5, 2], [1, 4]]))
    quantization = table(
        "QuantizationParameters",
        details_type=schema.QuantizationDetails.BlockwiseQuantization,
        details=table("BlockwiseQuantization", scales=scales, zero_points=-1, block_size=32),
    )
    weights = model.main.tensor(
        (2, 64), "int4", quantization=quantization, buffer=model.buffer(bytes(range(64)))
    )
    inputs = [model.main.input((1, 64)), weights, -1]
    model.main.add(
        "FULLY_CONNECTED", inputs, [model.main.output((1, 2))], options("FullyConnected")
    )
    yield opened(tflite, model.build()).get_tensor_details()[weights]


def mistakes(tflite):
    content = squares()
    for keywords in (
        {},
        {"model_path": "absent.tflite"},
        {"model_content": b"not a model at all"},
        {"model_content": content, "model_path": demo.MODEL},
        {"model_content": content, "num_threads": 0},
        {"model_content": content, "num_threads": 1.5},
        {"model_content": content, "experimental_op_resolver_type": 9},
        {"model_content": content, "threads": 1},
        {"model_path": demo.MODEL},
    ):
        yield outcome(tflite.Interpreter, **keywords)
    interpreter = opened(tflite, content)
    yield outcome(interpreter.invoke), outcome(interpreter.set_tensor, 0, ROWS[:1])
    yield outcome(interpreter.get_tensor, 2)
    interpreter.allocate_tensors()
    for value in (ROWS, ROWS[0], ROWS[:1].astype(float), ROWS[:1].tolist(), None):
        yield outcome(interpreter.set_tensor, 0, value)
    yield outcome(interpreter.set_tensor, 99, ROWS[:1]), outcome(interpreter.get_tensor, 99)
    yield outcome(interpreter.get_tensor, -1), outcome(interpreter.get_tensor_details, 1)
    interpreter.resize_tensor_input(0, [2, 4])
    yield outcome(interpreter.invoke)

    model = ModelBuilder()
    model.main.add("Unknown", [model.main.input((1,))], [model.main.output((1,))])
    interpreter = opened(tflite, model.build())
    yield interpreter.get_input_details(), outcome(interpreter.allocate_tensors)


@pytest.mark.parametrize(
    "script",
    [
        classify,
        resize,
        views,
        preserved_intermediates,
        recurrent_state,
        signatures,
        private_details,
        resized_output,
        blockwise,
        mistakes,
    ],
)
def test_script_sees_what_it_sees_on_litert(script):
    for step, (found, expected) in enumerate(zip(script(ours), script(litert), strict=True)):
        assert plain(found) == plain(expected), f"step {step}"


@pytest.mark.parametrize("through_view", [False, True])
def test_an_intermediate_is_that_of_the_last_call(through_view):
    interpreter = opened(ours, squares())
    interpreter.allocate_tensors()
    with pytest.raises(ValueError, match="until invoke"):
        interpreter.get_tensor(1)
    if through_view:
        interpreter.tensor(0)()
    for row in ROWS[:, np.newaxis]:
        call(interpreter, row)
        interpreter.set_tensor(0, row + 100)
        np.testing.assert_array_equal(interpreter.get_tensor(1), row + row)


def test_an_intermediate_of_a_model_with_state_must_be_preserved():
    usual, preserving = (
        opened(ours, running_sum(), experimental_preserve_all_tensors=all_) for all_ in (0, 1)
    )
    for interpreter in (usual, preserving):
        interpreter.allocate_tensors()
        call(interpreter, ROWS[:1])
        call(interpreter, ROWS[:1])
    np.testing.assert_array_equal(preserving.get_tensor(2), 2 * ROWS[:1])
    with pytest.raises(ValueError, match="experimental_preserve_all_tensors"):
        usual.get_tensor(2)


def test_resizing_dynamic_sizes_or_to_the_same_shape_compiles_nothing(monkeypatch):
    interpreter = opened(ours, squares())
    interpreter.allocate_tensors()
    monkeypatch.delattr(pynn.Network, "compile")
    for rows in (3, 3, 2):
        interpreter.resize_tensor_input(0, [rows, 4])
        interpreter.allocate_tensors()
        np.testing.assert_array_equal(call(interpreter, ROWS[:rows]), 4 * ROWS[:rows] ** 2)


def test_loading_a_delegate_raises_what_scripts_catch():
    with pytest.raises(ValueError, match="only on the CPU"):
        ours.load_delegate("libedgetpu.so.1", {"device": "usb"})
    with pytest.raises(ValueError, match="only on the CPU"):
        ours.Delegate("libedgetpu.so.1")


def test_pynns_options_are_taken():
    model = ModelBuilder()
    model.main.add("Twice", [model.main.input((1, 4))], [model.main.output((1, 4))])
    interpreter = opened(ours, model.build(), custom_ops={"Twice": lambda x: 2 * x})
    interpreter.allocate_tensors()
    np.testing.assert_array_equal(call(interpreter, ROWS[:1]), 2 * ROWS[:1])
