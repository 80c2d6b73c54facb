"""Pickles of models that version 0.1 wrote name this module."""

import pickle
from typing import Any

from pynn._runtime.model import Model


def _unpickle(token: bytes, network: bytes, options: dict[str, Any]) -> Model:
    _, (snapshot,) = pickle.loads(network).__reduce__()
    return Model._unpickle(token, snapshot, options)
