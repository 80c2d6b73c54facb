"""Descriptors of the layers that handle shapes or make new tensors."""
