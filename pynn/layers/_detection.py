"""Descriptors of the detection and signal layers."""
