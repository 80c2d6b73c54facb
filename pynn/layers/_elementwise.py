"""Descriptors of the layers that work element by element."""
