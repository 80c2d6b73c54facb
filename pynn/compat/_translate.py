"""pynn's exceptions as the types that other runtimes' callers catch."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

from pynn import Error


@contextmanager
def raising(kind: type[Exception]) -> Iterator[None]:
    """Raise `kind` for a fault in a model or its file, with the original as the cause."""
    try:
        yield
    except (Error, OSError) as error:
        raise kind(str(error)) from error
    except struct.error as error:
        raise kind(f"the model file is damaged: {error}") from error
