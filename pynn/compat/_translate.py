"""pynn's options and exceptions, for the callers of other runtimes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pynn import Error

# Those of `pynn.load` that change no port, and that the other runtimes have no setting for.
ENGINE_OPTIONS = (
    "backend",
    "convolution_method",
    "custom_ops",
    "memory_limit",
    "quantize_activations",
    "rounding",
)


def engine_options(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `keywords` that are for `pynn.load`."""
    return {name: value for name, value in keywords.items() if name in ENGINE_OPTIONS}


@contextmanager
def raising(kind: type[Exception]) -> Iterator[None]:
    """Raise `kind` for a fault in a model or its file, with the original as the cause."""
    try:
        yield
    except (Error, OSError) as error:
        raise kind(str(error)) from error
