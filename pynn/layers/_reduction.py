"""Descriptors of the layers that work along an axis."""
