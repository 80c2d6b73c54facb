"""Pickles of loaded networks that version 0.1 wrote name this module."""

from pynn._graph.network import read

__all__ = ["read"]
