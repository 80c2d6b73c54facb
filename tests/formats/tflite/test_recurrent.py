"""Recurrent operators, whose variable tensors carry state from call to call, against LiteRT."""

import numpy as np
import pytest
from support.tflite_builder import Fused, Scale, options
from support.tflite_cases import (
    Case,
    Draw,
    Fed,
    Result,
    State,
    Stored,
    assert_close,
    assert_follows_litert,
    run,
)

import pynn

BATCH, STEPS, INPUTS, CELLS, PROJECTED = 2, 3, 5, 4, 3
AUXILIARY = ["none", "weighted", "for the backward direction"]


def check_three_calls(name, case):
    model, inputs = case.build(name)
    calls = [[np.roll(value, shift) for value in inputs] for shift in range(3)]
    assert_follows_litert(model, *calls)


def sequence(d, time_major):
    return d.fed((STEPS, BATCH, INPUTS) if time_major else (BATCH, STEPS, INPUTS), -1, 1)


def rnn_operands(d):
    return [d.stored(CELLS, INPUTS), d.stored(CELLS, CELLS), d.stored(CELLS), State((BATCH, CELLS))]


def gates(d, *shape, cifg=False):
    return [None if cifg else d.stored(*shape), *(d.stored(*shape) for _ in range(3))]


def lstm_operands(d, *, cifg=False, peephole=False, projection=False):
    """The 17 weights, and the 2 states."""
    outputs = PROJECTED if projection else CELLS
    weights = [
        *gates(d, CELLS, INPUTS, cifg=cifg),
        *gates(d, CELLS, outputs, cifg=cifg),
        *(gates(d, CELLS, cifg=cifg)[:3] if peephole else [None] * 3),
        *gates(d, CELLS, cifg=cifg),
        *([d.stored(outputs, CELLS), d.stored(outputs)] if projection else [None] * 2),
    ]
    return weights, [State((BATCH, outputs)), State((BATCH, CELLS))]


@pytest.mark.parametrize("activation", [Fused.NONE, Fused.RELU, Fused.RELU6, Fused.TANH])
def test_rnn_follows_litert_from_call_to_call(activation):
    d = Draw()
    settings = options("RNN", fused_activation_function=activation)
    check_three_calls("RNN", Case([d.fed((BATCH, INPUTS)), *rnn_operands(d)], [Result()], settings))


@pytest.mark.parametrize("time_major", [False, True])
def test_sequence_rnn_follows_litert_from_call_to_call(time_major):
    d = Draw()
    settings = options("SequenceRNN", time_major=time_major, fused_activation_function=Fused.TANH)
    case = Case([sequence(d, time_major), *rnn_operands(d)], [Result()], settings)
    check_three_calls("UNIDIRECTIONAL_SEQUENCE_RNN", case)


# In batch-major order, LiteRT's kernel overlooks the backward direction's own input.
@pytest.mark.parametrize(
    ("time_major", "auxiliary"),
    [(False, kind) for kind in AUXILIARY[:2]] + [(True, kind) for kind in AUXILIARY],
)
@pytest.mark.parametrize("merge", [False, True])
def test_bidirectional_rnn_follows_litert_from_call_to_call(time_major, merge, auxiliary):
    d = Draw()
    operands = [sequence(d, time_major), *rnn_operands(d), *rnn_operands(d)]
    operands.append(None if auxiliary == "none" else sequence(d, time_major))
    operands += [d.stored(CELLS, INPUTS) if auxiliary == "weighted" else None for _ in range(2)]
    settings = options(
        "BidirectionalSequenceRNN",
        time_major=time_major,
        merge_outputs=merge,
        fused_activation_function=Fused.TANH,
    )
    case = Case(operands, [Result()] * (1 if merge else 2), settings)
    check_three_calls("BIDIRECTIONAL_SEQUENCE_RNN", case)


@pytest.mark.parametrize("rank", [1, 2])
def test_svdf_follows_litert_from_call_to_call(rank):
    d, filters, memory = Draw(), CELLS * rank, 3
    operands = [d.fed((BATCH, INPUTS)), d.stored(filters, INPUTS), d.stored(filters, memory)]
    operands += [d.stored(CELLS), State((BATCH, filters * memory))]
    settings = options("SVDF", rank=rank, fused_activation_function=Fused.RELU)
    check_three_calls("SVDF", Case(operands, [Result()], settings))


@pytest.mark.parametrize("form", ["step", "batch major", "time major"])
@pytest.mark.parametrize("feature", ["plain", "cifg", "peephole", "projection", "normalization"])
def test_lstm_follows_litert_from_call_to_call(form, feature):
    d = Draw()
    features = {name: feature == name for name in ("cifg", "peephole", "projection")}
    weights, states = lstm_operands(d, **features)
    rest = [*weights, *states, *(gates(d, CELLS) if feature == "normalization" else [])]
    fields = {"fused_activation_function": Fused.TANH, "cell_clip": 0.8, "proj_clip": 0.6}
    if form == "step":
        case = Case([d.fed((BATCH, INPUTS)), *rest], [Result()], options("LSTM", **fields))
        check_three_calls("LSTM", case)
    else:
        time_major = form == "time major"
        settings = options("UnidirectionalSequenceLSTM", time_major=time_major, **fields)
        case = Case([sequence(d, time_major), *rest], [Result()], settings)
        check_three_calls("UNIDIRECTIONAL_SEQUENCE_LSTM", case)


# With merged outputs in batch-major order, LiteRT's kernel steps past the end of its state.
@pytest.mark.parametrize("auxiliary", AUXILIARY)
@pytest.mark.parametrize(("time_major", "merge"), [(False, False), (True, False), (True, True)])
def test_bidirectional_lstm_follows_litert_from_call_to_call(time_major, merge, auxiliary):
    d = Draw()
    forward, forward_states = lstm_operands(d, peephole=True, projection=True)
    backward, backward_states = lstm_operands(d, projection=True)
    operands = [sequence(d, time_major), *forward, *backward, *forward_states, *backward_states]
    operands.append(None if auxiliary == "none" else sequence(d, time_major))
    operands += [d.stored(CELLS, INPUTS) if auxiliary == "weighted" else None for _ in range(8)]
    settings = options(
        "BidirectionalSequenceLSTM",
        time_major=time_major,
        merge_outputs=merge,
        fused_activation_function=Fused.TANH,
    )
    case = Case(operands, [Result()] * (1 if merge else 2), settings)
    check_three_calls("BIDIRECTIONAL_SEQUENCE_LSTM", case)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_basic_lstm_kernel_follows_litert_from_call_to_call(dtype):
    d = Draw(dtype)
    weights = d.stored(4 * CELLS, INPUTS + CELLS)
    if dtype == "uint8":
        activations, cells = Result(dtype, Scale(1 / 128, 128)), Result("int16", Scale(2**-11))
        values = d.rng.integers(-9999, 9999, 4 * CELLS).astype(np.int32)
        biases = Stored(values, Scale(weights.scale.scale / 128))
    else:
        activations, cells, biases = Result(), Result(), d.stored(4 * CELLS)
    x = Fed(d.values((BATCH, INPUTS)), activations.scale)
    states = [State((BATCH, CELLS), kind.dtype, kind.scale) for kind in (activations, cells)]
    settings = options("LSTM", fused_activation_function=Fused.TANH, kernel_type=1)
    case = Case([x, states[0], weights, biases, states[1]], [activations, cells], settings)
    case.scratch = [activations, cells]
    check_three_calls("LSTM", case)


def test_reset_and_new_streams_start_from_zero():
    d = Draw()
    settings = options("RNN", fused_activation_function=Fused.TANH)
    file, [x] = Case([d.fed((BATCH, INPUTS)), *rnn_operands(d)], [Result()], settings).build("RNN")
    model = pynn.load(file)
    first = run(model, x)
    assert model.stateful
    assert not np.allclose(model(x), first[0])
    assert_close(run(model.stream(), x), first)
    model.reset()
    assert_close(run(model, x), first)
