"""The recurrent layers against NumPy."""

import itertools

import numpy as np
import pytest
from support.neural import (
    GATES,
    assert_close,
    integer_lstm_weights,
    integers,
    lstm_shapes,
    lstm_slots,
    normal,
    sigmoid,
)
from support.one_layer import assert_steps, real, run

import pynn
from pynn import layers

FEATURES = ["cifg", "peephole", "projection", "norm"]
VARIANTS = [
    " ".join(some) for count in range(5) for some in itertools.combinations(FEATURES, count)
]


def lstm_step(x, output, cell, w, activation=np.tanh, cell_clip=np.inf, projection_clip=np.inf):
    def gate(name, cell):
        total = x @ w[f"input_to_{name}_weights"].T + output @ w[f"recurrent_to_{name}_weights"].T
        total = total + cell * w.get(f"cell_to_{name}_weights", 0)
        if f"{name}_layer_norm_weights" in w:
            total = (total - total.mean(1, keepdims=True)) / total.std(1, keepdims=True)
            total = total * w[f"{name}_layer_norm_weights"]
        return total + w[f"{name}_gate_bias"]

    forget = sigmoid(gate("forget", cell))
    admitted = sigmoid(gate("input", cell)) if "input_gate_bias" in w else 1 - forget
    cell = np.clip(forget * cell + admitted * activation(gate("cell", cell)), -cell_clip, cell_clip)
    hidden = sigmoid(gate("output", cell)) * activation(cell)
    if "projection_weights" in w:
        hidden = hidden @ w["projection_weights"].T + w["projection_bias"]
        hidden = np.clip(hidden, -projection_clip, projection_clip)
    return hidden, cell


def lstm_sequence(x, output, cell, weights):
    outputs = []
    for step in x.swapaxes(0, 1):
        output, cell = lstm_step(step, output, cell, weights)
        outputs.append(output)
    return output, cell, np.stack(outputs, 1)


def float_lstm(features):
    """The output state, the cell state and the weights, for a batch of 2."""
    shapes = lstm_shapes(features)
    weights = {name: normal(*shapes[name], seed=seed) / 2 for seed, name in enumerate(shapes)}
    return normal(2, shapes["recurrent_to_cell_weights"][1]), normal(2, 6, seed=1), weights


def assert_all_close(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert_close(one, other)


@pytest.mark.parametrize("features", VARIANTS)
def test_lstm_follows_the_equations(features):
    x, (*state, weights) = normal(2, 5), float_lstm(features)
    output, cell = lstm_step(x, *state, weights, np.tanh, 0.9, 0.6)
    scratch, *actual = run(layers.Lstm("tanh", 0.9, 0.6), x, *state, *lstm_slots(weights))
    assert scratch.shape == (2, 18 if "cifg" in features else 24)
    assert_all_close(actual, [output, cell, output])


@pytest.mark.parametrize(
    ("name", "function"),
    [("none", lambda x: x), ("relu6", lambda x: np.clip(x, 0, 6)), ("sigmoid", sigmoid)],
)
def test_the_activation_applies_to_the_cell_gate_and_the_cell(name, function):
    x, (*state, weights) = normal(2, 5), float_lstm("")
    actual = run(layers.Lstm(name), x, *state, *lstm_slots(weights))
    assert_all_close(actual[1:3], lstm_step(x, *state, weights, function))


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_sequence_runs_in_either_direction_and_layout(time_major, reverse):
    def arranged(sequence):
        sequence = sequence[:, ::-1] if reverse else sequence
        return sequence.swapaxes(0, 1) if time_major else sequence

    x, (*state, weights) = normal(2, 3, 5), float_lstm("peephole projection")
    output, cell, outputs = lstm_sequence(x, *state, weights)
    layer = layers.UnidirectionalSequenceLstm(time_major=time_major, reverse=reverse)
    actual = run(layer, arranged(x), *state, *lstm_slots(weights))
    assert_all_close(actual, [output, cell, arranged(outputs)])


def test_an_auxiliary_input_acts_as_more_columns():
    x, (*state, weights) = normal(2, 3, 5), float_lstm("")
    names = [f"input_to_{gate}_weights" for gate in GATES]
    main = lstm_slots(weights | {name: weights[name][:, :3] for name in names})
    auxiliary = [x[..., 3:], *(weights[name][:, 3:] for name in names)]
    actual = run(layers.UnidirectionalSequenceLstm(), x[..., :3], *state, *main, *auxiliary)
    assert_all_close(actual, lstm_sequence(x, *state, weights))


def test_recurrent_vectors_act_as_diagonal_matrices():
    x, (*state, weights) = normal(2, 3, 5), float_lstm("")
    vectors = {name: weights[name][0] for name in weights if name.startswith("recurrent")}
    actual = run(layers.UnidirectionalSequenceLstm(), x, *state, *lstm_slots(weights | vectors))
    matrices = {name: np.diag(vector) for name, vector in vectors.items()}
    assert_all_close(actual, lstm_sequence(x, *state, weights | matrices))


def dequantized(weights):
    return {name: real(tensor) for name, tensor in weights.items()}


def test_a_float_sequence_uses_dequantized_weights():
    x, (*state, _) = normal(2, 3, 5), float_lstm("")
    weights = integer_lstm_weights("peephole", 0.01, 0.01)
    actual = run(layers.UnidirectionalSequenceLstm(), x, *state, *lstm_slots(weights))
    assert_all_close(actual, lstm_sequence(x, *state, dequantized(weights)))


@pytest.mark.parametrize("features", VARIANTS)
def test_qlstm_is_close_to_the_real_equations(features):
    weights = integer_lstm_weights(features, 0.01, 0.008)
    x = integers((2, 5), "int8", 0.01, 11)
    output = integers((2, 4 if "projection" in features else 6), "int8", 0.008, -9)
    cell = integers((2, 6), "int16", 2**-11, bound=3000)
    layer = layers.QLstm(1.0, 0.3, *[2e-4] * 4, hidden_scale=0.008, hidden_zero_point=-9)
    actual = run(layer, x, output, cell, *lstm_slots(weights))
    reals = real(x), real(output), real(cell), dequantized(weights)
    new_output, new_cell = lstm_step(*reals, np.tanh, 1.0, 0.3)
    assert_steps(actual[0], new_output, output.quantization, 2)
    assert_steps(actual[1], new_cell, cell.quantization, 8)
    np.testing.assert_array_equal(actual[2], actual[0])


@pytest.mark.parametrize("exponent", [-14, -12, -10])
def test_an_int16_sequence_is_close_to_the_real_equations(exponent):
    weights = integer_lstm_weights("", 2**-14, 2**-15, "int64")
    x, output = integers((2, 3, 5), "int16", 2**-14), integers((2, 6), "int16", 2**-15)
    cell = integers((2, 6), "int16", 2.0**exponent, bound=500)
    actual = run(layers.UnidirectionalSequenceLstm(), x, output, cell, *lstm_slots(weights))
    expected = lstm_sequence(real(x), real(output), real(cell), dequantized(weights))
    assert_close(actual[1] * 2.0**exponent, expected[1], 2e-3)
    assert_close(actual[2] * 2.0**-15, expected[2], 2e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"recurrent_to_input_weights": None}, r"\(recurrent_to_input_weights\) must be too"),
        ({"input_gate_bias": None}, r"\(input_gate_bias\) must be too"),
        ({"cell_to_forget_weights": normal(6)}, r"\(cell_to_output_weights\) must be too"),
        ({"cell_gate_bias": None}, "not connected"),
        ({"input_to_cell_weights": normal(6, 4)}, r"expected \(6, 5\)"),
        ({"projection_weights": normal(4, 6)}, r"expected \(6, 4\)"),
    ],
)
def test_inconsistent_weights_are_refused(change, message):
    *state, weights = float_lstm("")
    with pytest.raises(pynn.ValidationError, match=message):
        run(layers.Lstm(), normal(2, 5), *state, *lstm_slots(weights | change))


def test_a_fixed_point_cell_state_needs_a_power_of_two():
    state = integers((2, 6), "int8", 0.01), integers((2, 6), "int16", 0.0003)
    weights = lstm_slots(integer_lstm_weights("", 0.01, 0.01))
    with pytest.raises(pynn.ValidationError, match="power of two"):
        run(layers.QLstm(), integers((2, 5), "int8", 0.01), *state, *weights)


def test_rnn_feeds_each_output_back():
    x, auxiliary, state = normal(3, 2, 5), normal(3, 2, 2), normal(2, 4)
    weights, recurrent, bias, more = normal(4, 5), normal(4, 4), normal(4), normal(4, 2)
    layer = layers.Rnn(time_major=True, reverse=True)
    actual = run(layer, x, state, weights, recurrent, bias, auxiliary, more)
    outputs = np.empty((3, 2, 4))
    for t in (2, 1, 0):
        total = x[t] @ weights.T + auxiliary[t] @ more.T + state @ recurrent.T + bias
        state = outputs[t] = np.tanh(total)
    assert_all_close(actual, [state, outputs])


def test_svdf_filters_features_and_then_time():
    x, state, features, time, bias = (
        normal(2, 5),
        normal(2, 24),
        normal(6, 5),
        normal(6, 4),
        normal(3),
    )
    history = np.dstack([state.reshape(2, 6, 4)[..., 1:], x @ features.T])
    output = np.maximum((history * time).reshape(2, 3, -1).sum(-1) + bias, 0)
    actual = run(layers.Svdf(2, "relu"), x, state, features, time, bias)
    assert_all_close(actual, [history.reshape(2, 24), output])


def test_the_rank_of_svdf_must_divide_its_filters():
    with pytest.raises(pynn.ValidationError, match="divisor of the 6 filters"):
        run(layers.Svdf(4), normal(2, 5), normal(2, 24), normal(6, 5), normal(6, 4))
