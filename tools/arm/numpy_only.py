"""A pytest plugin for a Python that has only NumPy: what needs another package is skipped."""

import sys
from collections.abc import Generator
from typing import Any

import pytest

_PRESENT = {"pynn", "numpy", "support", *sys.stdlib_module_names}


def _skip_if_absent(report: Any, call: Any) -> None:
    error = call.excinfo.value if call is not None and call.excinfo is not None else None
    while error is not None and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__
    if error is not None and error.name and error.name.partition(".")[0] not in _PRESENT:
        report.outcome = "skipped"
        report.longrepr = (report.nodeid, 0, f"needs {error.name}")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report() -> Generator[None, Any, None]:
    report = (yield).get_result()
    _skip_if_absent(report, getattr(report, "call", None))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: Any) -> Generator[None, Any, None]:
    _skip_if_absent((yield).get_result(), call)
