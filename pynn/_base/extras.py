"""The optional packages, each imported when it is needed."""

import sys
from importlib import import_module
from typing import Any

_DISTRIBUTIONS = {"PIL": "pillow"}


def require(module: str, purpose: str) -> Any:
    """Import `module`, or say what needs it and how to install it."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        name = _DISTRIBUTIONS.get(package, package)
        message = f"{purpose} needs {name}; install it with `pip install {name}`"
        raise ImportError(message, name=package) from error


def is_pillow_image(value: object) -> bool:
    """Whether `value` is a Pillow image, without importing Pillow."""
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)
