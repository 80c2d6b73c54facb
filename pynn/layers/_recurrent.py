"""Recurrent layers. They keep nothing: state comes in and goes out on slots."""

from typing import Literal, TypeAlias

from pynn.layers._descriptor import Descriptor

__all__ = [
    "Lstm",
    "QLstm",
    "QuantizedLstm",
    "Recurrence",
    "Rnn",
    "Svdf",
    "UnidirectionalSequenceLstm",
]

GateActivation: TypeAlias = Literal[
    "sigmoid",
    "tanh",
    "relu",
    "linear",
    "leaky_relu",
    "thresholded_relu",
    "scaled_tanh",
    "hard_sigmoid",
    "elu",
    "softsign",
    "soft_relu",
]
CellActivation: TypeAlias = Literal["none", "relu", "relu6", "relu_n1_to_1", "tanh", "sigmoid"]


class Lstm(Descriptor):
    """One step of a long short-term memory, in real arithmetic.

    The inputs are, with the gates in the order input, forget, cell, output:

    ======  ================================================================
    0-2     the input (batch, inputs), the output state and the cell state
    3-6     each gate's input weights, (cells, inputs)
    7-10    each gate's recurrent weights, (cells, outputs)
    11-14   each gate's bias
    15-17   optional peephole weights of the input, forget and output gates
    18-19   optional projection weights, (outputs, cells), and their bias
    20-23   optional layer normalization weights of each gate
    ======  ================================================================

    Leaving out the input gate's tensors couples it to the forget gate (CIFG). The outputs are the
    gates' values side by side, the output state, the cell state and the output.

    Parameters
    ----------
    activation
        Of the cell gate, and of the cell state on its way out.
    cell_clip, projection_clip
        Bounds on the magnitude of the cell state and of the projected output; 0 for none.
    """

    activation: CellActivation = "tanh"
    cell_clip: float = 0.0
    projection_clip: float = 0.0


class QLstm(Descriptor):
    """One step of `Lstm` in fixed point, with the same inputs and its last three outputs.

    Activations and matrices are int8, biases int32, and the other weights int16. The cell state is
    int16, with a power of two from 2**-15 to 2**-9 as its scale.

    Parameters
    ----------
    input_intermediate_scale, forget_intermediate_scale, cell_intermediate_scale, \
output_intermediate_scale
        The scale of each gate's int16 sum, needed only with layer normalization.
    hidden_scale, hidden_zero_point
        Of the cell's output before any projection. With scale 0 they are the output state's.
    """

    cell_clip: float = 0.0
    projection_clip: float = 0.0
    input_intermediate_scale: float = 0.0
    forget_intermediate_scale: float = 0.0
    cell_intermediate_scale: float = 0.0
    output_intermediate_scale: float = 0.0
    hidden_scale: float = 0.0
    hidden_zero_point: int = 0


class QuantizedLstm(Descriptor):
    """One step of a plain LSTM with uint8 weights.

    The inputs are the input, the cell state, the output state, and inputs 3 to 14 of `Lstm`. The
    outputs are the cell state and the output. Activations are uint8 with scale 1/128 and zero
    point 128, and the cell state is int16 with scale 2**-11.
    """


class UnidirectionalSequenceLstm(Descriptor):
    """`Lstm` over a sequence, or `QLstm` if the input is int8, or int16 with int8 weights.

    The input is (batch, steps, inputs), or (batch, inputs) for one step. After the inputs of
    `Lstm` come an optional auxiliary sequence and its weights for each gate. The outputs are the
    last output state, the last cell state and every step's output.

    Parameters
    ----------
    time_major
        The steps are axis 0, and the batch axis 1.
    reverse
        Runs from the last step to the first. Each output stays at its step.
    """

    activation: CellActivation = "tanh"
    cell_clip: float = 0.0
    projection_clip: float = 0.0
    time_major: bool = False
    reverse: bool = False
    input_intermediate_scale: float = 0.0
    forget_intermediate_scale: float = 0.0
    cell_intermediate_scale: float = 0.0
    output_intermediate_scale: float = 0.0
    hidden_scale: float = 0.0
    hidden_zero_point: int = 0


class Rnn(Descriptor):
    """``state = activation(weights @ input + recurrent_weights @ state + bias)`` at each step.

    The inputs are the sequence, as for `UnidirectionalSequenceLstm`, the state, both matrices,
    and optionally the bias, an auxiliary sequence and its weights. The outputs are the last state
    and every step's state.
    """

    activation: CellActivation = "tanh"
    time_major: bool = False
    reverse: bool = False


class Svdf(Descriptor):
    """One step of a filter over features and time, factored into the two.

    The inputs are the input (batch, inputs), the state (batch, filters * memory), the feature
    weights (filters, inputs), the time weights (filters, memory) and an optional bias. The outputs
    are the state and the output.

    Parameters
    ----------
    rank
        How many neighbouring filters add up to one output.
    activation
        An int8 layer ignores it, as TFLite's does.
    """

    rank: int = 1
    activation: CellActivation = "none"


class Recurrence(Descriptor):
    """The step-by-step part of ONNX's RNN, GRU and LSTM.

    The first input (steps, batch, gates * units) is what each gate takes from the sequence, bias
    included, in the order z, r, n for a GRU and i, o, f, g for an LSTM. Then come the recurrent
    weights (gates * units, units) and, optionally, the state, an LSTM's cell state, the recurrent
    bias of a GRU's n, an LSTM's peepholes, and each sample's length. The outputs are every step's
    state, the last state, and an LSTM's last cell state.

    Parameters
    ----------
    reset_after
        A GRU applies its reset gate after the recurrent product, as in PyTorch.
    coupled
        An LSTM's forget gate is 1 - i.
    clip
        Bounds the arguments of the gates' and the candidate's activations; 0 for none.
    gate_activation, candidate_activation, output_activation
        Each has the two parameters after it, which ONNX calls alpha and beta.
    """

    cell: Literal["rnn", "gru", "lstm"] = "rnn"
    reverse: bool = False
    reset_after: bool = False
    coupled: bool = False
    clip: float = 0.0
    gate_activation: GateActivation = "sigmoid"
    gate_a: float = 0.0
    gate_b: float = 0.0
    candidate_activation: GateActivation = "tanh"
    candidate_a: float = 0.0
    candidate_b: float = 0.0
    output_activation: GateActivation = "tanh"
    output_a: float = 0.0
    output_b: float = 0.0
