"""Pickles of models that version 0.1 wrote name this module."""

from pynn._runtime.model import _unpickle

__all__ = ["_unpickle"]
