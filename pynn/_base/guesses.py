"""Telling the user what had to be assumed."""

import inspect
import warnings


def warn_of_guess(message: str) -> None:
    """Warn from the user's own line that called into pynn, so each such line warns once."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("pynn."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
