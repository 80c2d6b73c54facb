"""Finds and starts the compiled module. The package imports this before anything else."""

import _thread
import os
import sys


def _borrow_installed_module() -> None:
    """Extend the path of a checkout, which shadows the installed package but has no binary."""
    from importlib.util import find_spec

    path = sys.modules["pynn"].__path__
    for entry in sys.path:
        path.append(os.path.join(entry, "pynn"))
        if find_spec("pynn._core") is not None:
            return
        path.pop()
    raise ImportError(
        f"{path[0]} is pynn's source, and its compiled module is not installed; "
        "run `pip install .` in the checkout"
    ) from None


def _main_thread() -> int:
    """A program that has not imported `threading`, which is slow to import, has started none."""
    threading = sys.modules.get("threading")
    return int(threading.main_thread().ident) if threading else _thread.get_ident()


try:
    import pynn._core
except ModuleNotFoundError as error:
    if error.name != "pynn._core":
        raise
    _borrow_installed_module()
    import pynn._core

version = pynn._core.version

# Only the main thread receives signals, and in a forked child that is the one which forked.
pynn._core.set_main_thread(_main_thread())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: pynn._core.set_main_thread(_thread.get_ident()))
