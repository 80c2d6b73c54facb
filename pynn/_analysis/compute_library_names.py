"""Compute Library's names for back ends and types, beside pynn's own."""

from collections.abc import Iterable

from pynn._base.errors import InputError
from pynn._runtime.model import backends

_GPUS = ("cl", "gc")


def choose(what: str, value: str, choices: Iterable[str]) -> str:
    """The choice that `value` spells, in any case."""
    known = {choice.lower(): choice for choice in choices}
    if str(value).lower() not in known:
        raise InputError(f"{what} is {value!r}, expected one of {', '.join(known.values())}")
    return known[str(value).lower()]


def backend_of(target: str) -> str:
    """The back end for a target: its own name, "auto" for the fastest, or "NEON" for Arm's."""
    available = backends()
    if target in available:
        return target
    name = target.lower()
    for backend in available:
        if name in ("auto", backend) or (name == "neon" and backend.startswith("neon")):
            return backend
    reason = "is a GPU, and pynn runs on the CPU" if name in _GPUS else "is not one of this CPU's"
    raise InputError(f"target {target!r} {reason}; choose from {', '.join(available)}")
