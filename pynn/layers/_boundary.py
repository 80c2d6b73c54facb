"""Descriptors of the layers where tensors enter and leave a network."""

from pynn.layers._descriptor import Descriptor

__all__ = ["Constant", "Input", "Output"]


class Input(Descriptor):
    """An input of the network, as `Network.input` adds it."""


class Output(Descriptor):
    """An output of the network, as `Network.output` adds it."""


class Constant(Descriptor):
    """A fixed tensor, as `Network.constant` adds it. Its slot's `value` has the data."""
