"""The option `carry`, against feeding the outputs back by hand on the reference back end."""

import copy
import pickle

import numpy as np
import pytest
from support.backends import FAST_BACKENDS

import pynn
from pynn import layers

HEADS, DEPTH = 2, 16
BACKENDS = [*FAST_BACKENDS, "reference"]


def decoder(batch=None, reader="attention", by_update=False):
    """Attends over all the tokens so far, which are in a cache of (batch, heads, tokens, depth)."""
    network = pynn.Network()
    past = network.input("past_key_values.0.key", (batch, HEADS, None, DEPTH))
    x = network.input("x", (batch, HEADS, None, DEPTH))
    if by_update:
        old, new = (
            network.add(layers.Gather(), network.add(layers.Shape(), t), np.int32([2]))
            for t in (past, x)
        )
        total = network.add(layers.Addition(), old, new)
        present = network.add(layers.CacheUpdate(), past, x, old, total)
    else:
        present = network.add(layers.Concat(-2), past, x)
    network.output("present.0.key", present)
    if reader == "attention":
        network.output("y", network.add(layers.Attention(), x, present, present))
    else:
        network.output("y", network.add(layers.Reduce("sum", axes=(2,)), present))
    return network


def accumulator(names=("sum_in", "sum_out"), shape=(None, 3), x_shape=(None, 3)):
    network = pynn.Network()
    y = network.add(layers.Addition(), network.input("x", x_shape), network.input(names[0], shape))
    network.output(names[1], y)
    network.output("y", y)
    return network


def tokens(count, batch=1, seed=0):
    return np.random.default_rng(seed).normal(size=(batch, HEADS, count, DEPTH)).astype(np.float32)


def kernels(model, *inputs):
    return [step.kernel for step in model.profile(*inputs, runs=1).steps]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("reader", ["attention", "sum"])
@pytest.mark.parametrize(("batch", "by_update"), [(1, False), (3, False), (2, True)])
def test_a_carried_cache_gives_what_feeding_it_back_does(backend, reader, batch, by_update):
    network = decoder(None, reader, by_update)
    plain = network.compile(backend="reference")
    stream = network.compile(backend=backend, carry="auto", threads=1).stream()
    past = tokens(0, batch)
    for seed, count in enumerate([5, 1, 1, 0, 1, 40, *[1] * 45]):
        x = tokens(count, batch, seed)
        past, expected = plain(past, x)
        np.testing.assert_allclose(stream(x), expected, rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(stream.state["past_key_values.0.key"], past)


def test_carried_ports_leave_the_model_and_become_its_state():
    model = decoder(batch=1).compile(carry="auto")
    assert [port.name for port in model.inputs + model.outputs] == ["x", "y"]
    assert model.stateful
    assert model.state["past_key_values.0.key"].shape == (1, HEADS, 0, DEPTH)


@pytest.mark.parametrize("backend", FAST_BACKENDS)
def test_a_cache_that_only_attention_reads_grows_in_place(backend):
    model = decoder().compile(carry="auto", backend=backend)
    model.state = {"past_key_values.0.key": tokens(2000, batch=8)}
    assert "append" in kernels(model, tokens(1, batch=8))
    sizes = set()
    for _ in range(30):
        model(tokens(1, batch=8))
        sizes.add(model.memory.arena)
    assert max(sizes) < 1.7 * tokens(2030, batch=8).nbytes
    assert len(sizes) < 5


def test_a_cache_along_the_first_axis_grows_in_place_whatever_reads_it():
    network = pynn.Network()
    rows = network.add(
        layers.Concat(0), network.input("past", (None, 2)), network.input("x", (1, 2))
    )
    network.output("present", rows)
    network.output("all", rows)
    network.output("sum", network.add(layers.Reduce("sum", axes=(0,)), rows))
    model = network.compile(carry="auto")
    values = np.arange(120, dtype=np.float32).reshape(60, 2)
    for count in range(1, 61):
        everything, total = model(values[count - 1 : count])
        np.testing.assert_array_equal(everything, values[:count])
        np.testing.assert_array_equal(total.ravel(), values[:count].sum(0))
    assert "append" in kernels(model, values[:1])


def test_the_axis_that_grows_is_found_behind_a_transpose():
    network = pynn.Network()
    past = network.add(layers.Transpose((1, 0)), network.input("past", (2, None)))
    rows = network.add(layers.Concat(0), past, network.input("x", (1, 2)))
    network.output("present", network.add(layers.Transpose((1, 0)), rows))
    network.output("y", rows)
    model = network.compile(carry="auto")
    assert model([[1, 2]]).tolist() == [[1, 2]]
    assert model([[3, 4]]).tolist() == [[1, 2], [3, 4]]


def test_a_state_whose_shape_depends_on_values_is_carried():
    network = pynn.Network()
    joined = network.add(layers.Concat(0), network.input("past", (None,)), network.input("x", (2,)))
    kept = network.add(layers.Unique(), joined)[0]
    network.output("present", kept)
    network.output("y", kept)
    model = network.compile(carry="auto")
    assert [model(x).tolist() for x in ([1, 1], [2, 1], [3, 2])] == [[1], [1, 2], [1, 2, 3]]


def test_a_state_can_be_saved_restored_and_reset():
    model = decoder().compile(carry="auto")
    first = model(tokens(3))
    saved = model.state
    second = model(tokens(1, seed=1))
    other = model.stream()
    other.state = saved
    np.testing.assert_array_equal(other(tokens(1, seed=1)), second)
    model.reset()
    np.testing.assert_array_equal(model(tokens(3)), first)


def test_the_first_call_sets_the_batch_until_a_reset():
    model = decoder().compile(carry="auto")
    model(tokens(1, batch=2))
    with pytest.raises(pynn.InputError, match=r"carried state, which reset\(\) empties"):
        model(tokens(1, batch=3))
    assert model.state["past_key_values.0.key"].shape == (2, HEADS, 1, DEPTH)
    model.reset()
    assert model(tokens(1, batch=3)).shape[0] == 3


def test_the_batch_may_come_after_time():
    network = pynn.Network()
    x = network.add(
        layers.Reduce("sum", axes=(0,), keep_dims=False), network.input("x", (None, None, 3))
    )
    y = network.add(layers.Addition(), x, network.input("h", (None, 3)))
    network.output("h_out", y)
    network.output("y", y)
    assert network.compile(carry="auto")(np.ones((5, 2, 3), np.float32)).tolist() == [[5] * 3] * 2


@pytest.mark.parametrize(
    "names",
    [("h", "h"), ("h_in", "h_out"), ("h", "h_out"), ("state", "stateN"), ("past_0", "present_0")],
)
def test_auto_pairs_by_name(names):
    model = accumulator(names).compile(carry="auto")
    x = np.float32([[1, 2, 3], [4, 5, 6]])
    assert [model(x).tolist() for _ in range(3)] == [(k * x).tolist() for k in (1, 2, 3)]


@pytest.mark.parametrize(
    ("carry", "message"),
    [
        ("auto", "the inputs are 'x', 'a' and the outputs 'b', 'y'"),
        ("all", "expected 'auto' or a dict"),
        ({"c": "a"}, "there is no output 'c'"),
        ({"b": "c"}, "there is no input 'c'"),
        ({"b": "a", "y": "a"}, "names 'a' more than once"),
    ],
)
def test_a_wrong_pairing_is_explained(carry, message):
    with pytest.raises(pynn.InputError, match=message):
        accumulator(("a", "b")).compile(carry=carry)


def test_an_output_of_another_shape_cannot_be_carried():
    with pytest.raises(pynn.InputError, match=r"'sum_out' is float32 \(2, 3\), and cannot be"):
        accumulator(shape=(1, 3), x_shape=(2, 3)).compile(carry={"sum_out": "sum_in"})


def test_carry_goes_with_pickling_copying_outputs_and_input_shapes():
    x = np.ones((2, 3), np.float32)
    model = accumulator().compile(carry="auto", outputs="all", input_shapes=[(2, 3)])
    model(x)
    for fresh in (pickle.loads(pickle.dumps(model)), copy.copy(model)):
        assert [fresh(x).max() for _ in range(2)] == [1, 2]
    assert model(x).max() == 2


@pytest.mark.parametrize("floats", [False, True])
def test_a_quantized_state_starts_as_real_zeros_and_keeps_its_own_scale(floats):
    def info(scale):
        return pynn.TensorInfo((2,), "int8", pynn.Quantization(scale, -5))

    network = pynn.Network()
    x, h = network.input("x", info(1.0)), network.input("h_in", info(1.0))
    y = network.add(layers.Addition(), x, h, quantization=info(0.5).quantization)
    network.output("h_out", y)
    network.output("y", y)
    model = network.compile(carry="auto", float_inputs=floats, float_outputs=True)
    x = np.float32([1, 2]) if floats else np.int8([-4, -3])
    assert [model(x).tolist() for _ in range(3)] == [[1, 2], [2, 4], [3, 6]]


@pytest.mark.parametrize("reader", ["attention", "sum"])
def test_a_cache_stops_at_the_memory_limit_and_stays_whole(reader):
    limit = 1 << 20
    model = decoder(1, reader).compile(carry="auto", memory_limit=limit, threads=1)
    x, count = tokens(64), 0
    with pytest.raises(pynn.LimitError, match="memory_limit"):  # noqa: PT012
        for count in range(1000):  # noqa: B007
            model(x)
            assert model.memory.arena < limit
    np.testing.assert_array_equal(model.state["past_key_values.0.key"], np.tile(x, (count, 1)))
    assert count * x.nbytes > limit / 3
    model.reset()
    model(x)


def test_a_refused_update_leaves_the_cache_as_it_was():
    network = pynn.Network()
    cache = network.input("cache", (1, HEADS, 4, DEPTH))
    x, at = network.input("x", (1, HEADS, 1, DEPTH)), network.input("at", (1,), "int32")
    network.output("cache", network.add(layers.CacheUpdate(), cache, x, at))
    model = network.compile(carry="auto")
    assert model(tokens(1), [2]) == ()
    with pytest.raises(pynn.InputError, match="do not fit"):
        model(tokens(1), [4])
    np.testing.assert_array_equal(
        model.state["cache"], np.pad(tokens(1), [(0, 0), (0, 0), (2, 1), (0, 0)])
    )
