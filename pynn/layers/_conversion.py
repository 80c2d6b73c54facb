"""Descriptors of the layers that change a tensor's type."""
