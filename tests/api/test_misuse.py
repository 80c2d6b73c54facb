"""Whatever a caller does wrong is an exception or is harmless, and never a crash."""

import gc
import itertools
import pickle
from contextlib import nullcontext

import numpy as np
import pytest
from support.api import accumulator, chain, identity, sum_and_difference

import pynn
from pynn import _core, demo, layers

BACKENDS = pytest.mark.parametrize("backend", pynn.backends())
USES = pytest.mark.parametrize(
    "use",
    [
        pytest.param(lambda net, _: net.compile(), id="compile"),
        pytest.param(lambda net, _: net.validate_shapes(), id="validate"),
        pytest.param(lambda net, folder: net.save(folder / "net.armnn"), id="save"),
        pytest.param(lambda net, _: net.extract().compile(), id="extract"),
        pytest.param(lambda net, _: pickle.loads(pickle.dumps(net)).compile(), id="pickle"),
    ],
)


@USES
@pytest.mark.parametrize("source", ["shifted", "negated"])
def test_a_cycle_is_refused_until_it_is_broken(source, use, tmp_path):
    net = chain()
    net.tensors[source].connect(net.layers["shifted"].inputs[0])
    with pytest.raises(pynn.ValidationError, match="cycle"):
        use(net, tmp_path)
    with pytest.raises(pynn.ValidationError, match="cycle"):
        _ = net.tensors["relu"].shape
    net.tensors["doubled"].connect(net.layers["shifted"].inputs[0])
    assert net.compile()(np.ones(4)).tolist() == [[-3] * 4]


@USES
@pytest.mark.parametrize("how", ["disconnect", "remove"])
def test_an_unconnected_input_is_refused(how, use, tmp_path):
    net = chain()
    if how == "remove":
        net.layers["shifted"].remove()
    else:
        net.layers["relu"].inputs[0].disconnect()
    with pytest.raises(pynn.ValidationError, match=r"'relu'.*not connected"):
        use(net, tmp_path)


def test_an_unconnected_output_is_refused():
    net = chain()
    net.layers["negated"].remove()
    with pytest.raises(pynn.ValidationError, match=r"'y'.*not connected"):
        net.compile()


@pytest.mark.parametrize(
    "use",
    [
        lambda net, slot: slot.connect(net.layers["relu"].inputs[0]),
        lambda net, slot: net.add(layers.Activation("relu"), slot),
        lambda net, slot: net.output("z", slot),
        lambda net, slot: net.extract(inputs=slot),
        lambda net, slot: net.extract(outputs=slot),
        lambda net, slot: net.compile(outputs=[slot]),
    ],
)
@pytest.mark.parametrize("home", ["another network", "a copy", "a subgraph", "removed"])
def test_a_foreign_slot_is_refused(home, use):
    net = chain()
    owner = {"another network": chain, "a copy": net.copy, "a subgraph": net.add_subgraph}
    slot = owner.get(home, lambda: net)().constant(np.ones(4))
    if home == "removed":
        slot.layer.remove()
    with pytest.raises(pynn.ValidationError, match=r"network|removed"):
        use(net, slot)
    assert net.compile()(np.ones(4)).tolist() == [[-3] * 4]


def test_parts_keep_their_network_and_model_alive():
    layer = chain().layers["shifted"]
    subgraph = chain().add_subgraph()
    constant = pynn.Network().constant(np.float32([1, 2]))
    stream = accumulator().compile().stream()
    gc.collect()
    others = [chain((5, 5)) for _ in range(20)]  # which would take over memory that had been freed
    assert layer.outputs[0].shape == (1, 4) != others[0].outputs[0].shape
    assert subgraph.input("x", (3,)).shape == (3,)
    assert constant.shape == (2,)
    assert stream([1, 1]).tolist() == [11, 21]


def test_a_removed_layer_cannot_be_edited():
    net = chain()
    layer = net.layers["relu"]
    layer.remove()
    with pytest.raises(pynn.ValidationError, match="removed"):
        net.inputs[0].connect(layer.inputs[0])
    with pytest.raises(pynn.ValidationError, match="removed"):
        layer.outputs[0].info = pynn.TensorInfo((1,))


@BACKENDS
def test_dismantling_a_network_leaves_its_model_whole(backend):
    net = chain((None, 4))
    model = net.compile(backend=backend)
    for layer in list(net.layers):
        layer.remove()
    del net, layer
    gc.collect()
    assert model(np.ones((3, 4))).tolist() == [[-3] * 4] * 3
    assert pickle.loads(pickle.dumps(model))(np.ones(4)).tolist() == [[-3] * 4]


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_a_buffer_or_file_may_change_after_loading(backend, tmp_path):
    content = bytearray(demo.FLOAT_MODEL.read_bytes())
    path = tmp_path / "model.tflite"
    path.write_bytes(content)
    sources = content, memoryview(content), path
    models = [pynn.load(source, backend=backend) for source in sources]
    networks = [pynn.read(source) for source in sources]
    x = np.random.default_rng(0).random(models[0].inputs[0].shape, np.float32)
    expected = pynn.load(demo.FLOAT_MODEL, backend=backend)(x)
    content[:] = bytes(len(content))
    path.write_bytes(b"")
    for model in models + [network.compile(backend=backend) for network in networks]:
        np.testing.assert_array_equal(model(x), expected)


def test_an_array_may_change_after_it_became_a_constant():
    net = pynn.Network()
    weights = np.float32([1, 2])
    net.output("y", net.add(layers.Multiplication(), net.input("x", (2,)), weights))
    weights[:] = 0
    assert net.compile()([3, 3]).tolist() == [3, 6]


@BACKENDS
@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize(
    "layer", [layers.Gather(), layers.GatherNd(), layers.ScatterNd()], ids=repr
)
def test_an_index_out_of_range_is_refused(layer, dtype, backend):
    net = pynn.Network()
    updates = [np.ones((1, 8))] if isinstance(layer, layers.ScatterNd) else []
    sources = net.input("x", (4, 8)), net.input("index", (1, 1), dtype), *updates
    net.output("y", net.add(layer, *sources))
    model = net.compile(backend=backend)
    x = np.ones((4, 8))
    for index in (4, -5, np.iinfo(dtype).min, np.iinfo(dtype).max):
        with pytest.raises(pynn.InputError, match=str(index)):
            model(x, [[index]])
    assert model(x, [[3]]).min() == 1


@BACKENDS
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
@pytest.mark.parametrize("function", ["div", "floor_div", "floor_mod"])
def test_integer_division_never_traps(function, dtype, backend):
    net = pynn.Network()
    operands = net.input("a", (1,), dtype), net.input("b", (1,), dtype)
    net.output("y", net.add(layers.ElementwiseBinary(function), *operands))
    model = net.compile(backend=backend)
    with pytest.raises(pynn.InputError, match="division by zero"):
        model([1], [0])
    lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert model([lowest], [-1]).item() in ([0] if function == "floor_mod" else [lowest, highest])


def test_constants_that_divide_by_zero_are_refused():
    net = identity((1,))
    net.output("z", net.add(layers.Division(), np.int32([1]), np.int32([0])))
    with pytest.raises(pynn.InputError, match="division by zero"):
        net.compile()([1])


@pytest.mark.parametrize("kind", [pynn.Model, pynn.Stream, _core.Runner, _core.Network, _core.Slot])
def test_a_model_or_handle_cannot_be_made_empty(kind):
    for make in (kind, lambda: kind.__new__(kind), lambda: object.__new__(kind)):
        with pytest.raises(TypeError):
            make()


def test_an_input_cannot_be_freed_during_its_call():
    x = np.ones((2, 3), np.float32)
    net = sum_and_difference()
    net.output("z", net.add(layers.Custom("Resize"), net.inputs[0]))
    model = net.compile(custom_ops={"Resize": (lambda _: x.resize(10**6), lambda shape: shape)})
    with pytest.raises(ValueError, match="resize"):
        model(x, x)


def test_out_is_refused_exactly_when_it_shares_memory():
    model = sum_and_difference((2,)).compile()
    memory = np.zeros(8, np.float32)
    for starts in itertools.product(range(7), range(0, 7, 3), range(7), range(0, 7, 2)):
        a, b, first, second = (memory[start : start + 2] for start in starts)
        shared = any(np.shares_memory(first, other) for other in (a, b, second)) or any(
            np.shares_memory(second, other) for other in (a, b)
        )
        with pytest.raises(pynn.InputError, match="shares") if shared else nullcontext():
            model(a, b, out=(first, second))
