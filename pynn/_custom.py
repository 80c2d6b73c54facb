"""Pickles of models with custom operators that version 0.1 wrote name this module."""

from pynn._runtime.custom import CustomOp

__all__ = ["CustomOp"]
