"""Descriptors of the layers that take or give indices."""
