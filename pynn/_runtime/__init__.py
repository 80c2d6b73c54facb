"""Compiled models: their options, ports, calls and profiles."""
