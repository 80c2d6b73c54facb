"""Descriptors of the layers that rearrange data."""
