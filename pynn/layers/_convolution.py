"""Descriptors of the convolutions and matrix products."""
