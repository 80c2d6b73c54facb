"""Data and NumPy formulas for the tests of the convolution, pooling and recurrent layers."""

import numpy as np

from support.one_layer import quantized


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def integers(shape, dtype, scale, zero_point=0, axis=None, bound=None, seed=0):
    """A quantized tensor over its type's whole range, or within `bound` of 0."""
    low, high = (-bound, bound) if bound else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    values = np.random.default_rng([seed, *shape]).integers(low, high, shape, endpoint=True)
    return quantized(values, dtype, scale, zero_point, axis)


def channels_first(array):
    return np.ascontiguousarray(np.moveaxis(array, -1, 1))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def assert_close(actual, expected, tolerance=1e-5):
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


GATES = ("input", "forget", "cell", "output")


def lstm_shapes(features, inputs=5, cells=6):
    """The shape of each weight of an LSTM with these features, by the name of its input."""
    outputs = 4 if "projection" in features else cells
    shapes = {}
    for gate in GATES[1:] if "cifg" in features else GATES:
        shapes[f"input_to_{gate}_weights"] = (cells, inputs)
        shapes[f"recurrent_to_{gate}_weights"] = (cells, outputs)
        shapes[f"{gate}_gate_bias"] = (cells,)
        if "peephole" in features and gate != "cell":
            shapes[f"cell_to_{gate}_weights"] = (cells,)
        if "norm" in features:
            shapes[f"{gate}_layer_norm_weights"] = (cells,)
    if "projection" in features:
        shapes |= {"projection_weights": (outputs, cells), "projection_bias": (outputs,)}
    return shapes


def lstm_slots(weights):
    """Named weights in the order of the slots from 3 on."""
    names = [
        *(f"input_to_{gate}_weights" for gate in GATES),
        *(f"recurrent_to_{gate}_weights" for gate in GATES),
        *(f"{gate}_gate_bias" for gate in GATES),
        *(f"cell_to_{gate}_weights" for gate in GATES if gate != "cell"),
        "projection_weights",
        "projection_bias",
        *(f"{gate}_layer_norm_weights" for gate in GATES),
    ]
    return [weights.get(name) for name in names]


def integer_lstm_weights(features, input_scale, hidden_scale, bias_type="int32", **sizes):
    weights = {}
    for seed, (name, shape) in enumerate(lstm_shapes(features, **sizes).items()):
        if name == "projection_bias":
            arguments = {"dtype": bias_type, "scale": hidden_scale * 0.004, "bound": 5000}
        elif name.endswith("bias"):
            scale = 3e-5 / 1024 if "norm" in features else input_scale * 0.004
            arguments = {"dtype": bias_type, "scale": scale, "bound": int(0.5 / scale)}
        elif len(shape) == 1:
            arguments = {"dtype": "int16", "scale": 3e-5}
        else:
            arguments = {"dtype": "int8", "scale": 0.004, "bound": 127}
        weights[name] = integers(shape, seed=seed, **arguments)
    return weights
