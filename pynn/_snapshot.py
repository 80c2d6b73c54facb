"""Pickles of built networks that version 0.1 wrote name this module."""

from pynn._graph.snapshot import _Layer
from pynn._network import Network

__all__ = ["_Layer", "restore"]

restore = Network._unpickle
