"""Descriptors of pooling and resizing."""
