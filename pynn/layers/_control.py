"""Descriptors of state, control flow and custom operators."""
