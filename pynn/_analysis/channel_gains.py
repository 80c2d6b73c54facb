"""The record, among a model's attachments, of the factors that equalization gave to channels.

It is a JSON object from a tensor's name to hexadecimal bytes, one for each index of the last axis.
Byte k stands for the factor 255 / k, whose inverse is exact in 8 bits.
"""

from __future__ import annotations

import json
from collections.abc import Mapping

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.errors import FormatError
from pynn._network import Network

_ATTACHMENT = "pynn_channel_gains"
_LEVELS = np.float32(255)


def representable(factors: Array) -> Array:
    """Factors from 1 upward, rounded down to those that can be recorded."""
    return np.asarray(_LEVELS / np.ceil(_LEVELS / factors), np.float32)


def attach_gains(network: Network, gains: Mapping[str, Array]) -> None:
    """Record some `representable` factors."""
    record = {
        name: np.rint(_LEVELS / factors).astype(np.uint8).tobytes().hex()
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
    return {name: _LEVELS / np.maximum(each, 1) for name, each in steps.items()}
