"""Finds and starts the compiled module. The package imports this before anything else."""

import os
import sys
import threading
from importlib.util import find_spec


def _borrow_installed_module() -> None:
    """Extend the path of a checkout, which shadows the installed package but has no binary."""
    path = sys.modules["pynn"].__path__
    for entry in sys.path:
        path.append(os.path.join(entry, "pynn"))
        if find_spec("pynn._core") is not None:
            return
        path.pop()
    raise ImportError(
        f"{path[0]} is pynn's source, and its compiled module is not installed; "
        "run `pip install .` in the checkout"
    )


if find_spec("pynn._core") is None:
    _borrow_installed_module()

from pynn import _core  # noqa: E402

version = _core.version

# Only the main thread receives signals, and in a forked child that is the one which forked.
_core.set_main_thread(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=lambda: _core.set_main_thread(threading.get_ident()))
