"""Descriptors of the recurrent layers."""
