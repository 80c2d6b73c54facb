"""The weights of all kinds of convolution and of fully connected layers, in one form."""

from __future__ import annotations

import math

import numpy as np

from pynn._base.dtypes import Array
from pynn._graph.views import InputSlot, Layer

WEIGHTS, BIAS = 1, 2


def constant_at(end: InputSlot) -> Array | None:
    """The value that feeds an input, if that is a constant."""
    value = None if end.source is None else end.source.value
    return None if value is None else value.numpy()


class Filters:
    """A copy of the weights and bias of a layer that `is_linear`.

    Attributes
    ----------
    taps
        The weights as (groups, outputs of a group, positions, inputs of a group).
    bias
        One for each output: zeros if the layer has none.
    positions
        How many neighbouring pixels each output is sure to sum.
    axis
        That of the outputs in the layer's own weights.
    """

    def __init__(self, layer: Layer) -> None:
        data, weights = layer.inputs[0].source, constant_at(layer.inputs[WEIGHTS])
        assert data is not None
        assert weights is not None
        fields = vars(layer.descriptor)
        is_depthwise = layer.type == "DepthwiseConvolution2d"
        self.axis = 3 if is_depthwise else 0 if fields.get("transpose_weights", True) else 1
        rows = np.moveaxis(weights, self.axis, 0)
        self._shape = rows.shape
        inputs = 1 if is_depthwise else rows.shape[-1]
        shape = data._known_info().shape
        channels = shape[-1] if shape and layer.type != "FullyConnected" else None
        groups = channels // inputs if channels else len(rows) if is_depthwise else 1
        self.taps = rows.reshape(groups, len(rows) // groups, -1, inputs)
        bias = constant_at(layer.inputs[BIAS])
        self.bias = np.zeros(len(rows)) + (0 if bias is None else bias.reshape(-1))
        spreads = layer.type == "TransposeConvolution2d"
        self.positions = 1 if spreads else self.taps.shape[2]
        self._share_of_taps = 1 / math.prod(np.broadcast_to(fields["stride"], 2)) if spreads else 1

    @property
    def rows(self) -> Array:
        """The weights with a row for each output."""
        return self.taps.reshape(len(self.bias), -1)

    @property
    def input_channels(self) -> int:
        """Of all groups together."""
        return int(self.taps.shape[0] * self.taps.shape[3])

    def by_input(self, values: Array) -> Array:
        """One value for each input channel, shaped to broadcast against `taps`."""
        return values.reshape(self.taps.shape[0], 1, 1, -1)

    def in_layer_order(self, values: Array) -> Array:
        """An array like `taps` or `rows`, with the axes of the layer's own weights."""
        return np.moveaxis(values.reshape(self._shape), 0, self.axis)

    def corrected_bias(self, rounded: Array, input_means: Array | None) -> Array:
        """The bias with which the `rounded` rows give outputs of the same mean as before."""
        if input_means is None or self.input_channels % len(input_means):
            return self.bias
        means = self.by_input(np.resize(input_means, self.input_channels).astype(np.float32))
        shift = ((rounded.reshape(self.taps.shape) - self.taps) * means).sum(axis=(2, 3))
        return np.asarray(self.bias - self._share_of_taps * shift.reshape(-1))
