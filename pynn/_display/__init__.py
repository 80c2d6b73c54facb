"""Showing things: reports as tables, plots, and networks as SVG and DOT."""
