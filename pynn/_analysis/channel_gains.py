"""The record, among a model's attachments, of the factors that equalization gave to channels.

It is a JSON object from a tensor's name to hexadecimal bytes, one for each index of the last axis.
Byte k stands for the factor 2 ** (k / 8).
"""

from __future__ import annotations

import json
from collections.abc import Mapping

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.errors import FormatError
from pynn._network import Network

_ATTACHMENT = "pynn_channel_gains"
_STEPS_PER_DOUBLING = 8


def representable(factors: Array) -> Array:
    """Factors from 1 upward, rounded down to those that can be recorded."""
    steps = np.floor(np.log2(factors) * _STEPS_PER_DOUBLING)
    return np.asarray(2 ** (steps / _STEPS_PER_DOUBLING), np.float32)


def attach_gains(network: Network, gains: Mapping[str, Array]) -> None:
    """Record some `representable` factors."""
    record = {
        name: np.rint(np.log2(factors) * _STEPS_PER_DOUBLING).astype(np.uint8).tobytes().hex()
        for name, factors in gains.items()
    }
    if record:
        network._shared.edited()
        network._handle.attach(_ATTACHMENT.encode(), json.dumps(record).encode())


def attached_gains(network: Network) -> dict[str, Array]:
    """The factors by the names of their tensors."""
    names = network._handle.attachment_names()
    if _ATTACHMENT not in names:
        return {}
    try:
        record = json.loads(network._handle.attachment(names.index(_ATTACHMENT)))
        steps = {
            name: np.frombuffer(bytes.fromhex(text), np.uint8) for name, text in record.items()
        }
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise FormatError(f"the model's metadata {_ATTACHMENT!r} is damaged: {error}") from None
    return {name: 2 ** (each / np.float32(_STEPS_PER_DOUBLING)) for name, each in steps.items()}
