"""Descriptors of the normalizations."""
