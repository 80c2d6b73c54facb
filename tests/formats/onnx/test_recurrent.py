"""RNN, GRU and LSTM."""

import numpy as np
import pytest
from support.onnx_models import Const, check, floats, model, one_node, run_reference

import pynn

CELLS = [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})]
STEPS, INPUTS, UNITS = 4, 3, 19


def operands(operator, directions=1, batch=3, lengths=None):
    width = UNITS * {"RNN": 1, "GRU": 3, "LSTM": 4}[operator]
    shapes = (width, INPUTS), (width, UNITS), (2 * width,)
    weights = [Const(floats(directions, *shape) / 4) for shape in shapes]
    states = [floats(directions, batch, UNITS, seed=i) for i in range(1 + (operator == "LSTM"))]
    return [floats(STEPS, batch, INPUTS), *weights, lengths, *states]


def check_cell(operator, inputs, **attributes):
    check(operator, *inputs, hidden_size=UNITS, outputs=2 + (operator == "LSTM"), **attributes)


@pytest.mark.parametrize(("operator", "attributes"), CELLS)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("lengths", [None, np.int32([4, 2, 2]), np.int32([1, 0, 3])])
def test_directions_and_lengths(operator, attributes, direction, lengths):
    inputs = operands(operator, 1 + (direction == "bidirectional"), lengths=lengths)
    check_cell(operator, inputs, direction=direction, known="rank", **attributes)


@pytest.mark.parametrize(("operator", "attributes"), CELLS)
def test_a_large_batch_without_biases_or_states(operator, attributes):
    check_cell(operator, operands(operator, batch=31)[:3], **attributes)


@pytest.mark.parametrize(("operator", "attributes"), CELLS)
def test_computed_weights_and_a_clip(operator, attributes):
    inputs = [x.value if isinstance(x, Const) else x for x in operands(operator)]
    check_cell(operator, inputs, clip=0.7, **attributes)


@pytest.mark.parametrize("operator", ["RNN", "GRU", "LSTM"])
def test_the_batch_may_come_first(operator):
    x, *weights = operands(operator)[:4]
    check_cell(operator, [x.swapaxes(0, 1), *weights], layout=1, oracle=run_reference)


@pytest.mark.parametrize("coupled", [0, 1])
def test_peepholes_and_coupled_gates(coupled):
    check_cell("LSTM", [*operands("LSTM"), Const(floats(1, 3 * UNITS))], input_forget=coupled)


@pytest.mark.parametrize(
    ("names", "alphas", "betas"),
    [
        ("HardSigmoid Softsign Relu", [0.3], [0.4]),
        ("Sigmoid ScaledTanh Affine", [0.9, 0.5], [0.6, 0.1]),
        ("Softplus Elu LeakyRelu", [0.7, 0.2], None),
        ("Tanh ThresholdedRelu Tanh", [0.1], None),
    ],
)
def test_every_activation(names, alphas, betas):
    check_cell(
        "LSTM",
        operands("LSTM"),
        activations=names.split(),
        activation_alpha=alphas,
        activation_beta=betas,
        tolerance=1e-4,
    )


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_a_length_beyond_the_sequence_is_named(backend):
    x, *weights = operands("GRU")[:4]
    proto = model(*one_node("GRU", x, *weights, np.int32([1, 5, 1]), hidden_size=UNITS))
    with pytest.raises(pynn.InputError, match="sample 1 has length 5, expected 0 to 4"):
        pynn.load(proto.SerializeToString(), backend=backend)(x, np.int32([1, 5, 1]))
