"""Measuring models: summaries, accuracy, and comparisons with other engines."""
