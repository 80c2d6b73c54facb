"""A run of all the ONNX tests fails unless they compare every operator that the reader maps."""

import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ONNX_TESTS = {path.name for path in ROOT.glob("tests/formats/onnx/test_*.py")}
TABLE = re.compile(r"^const pynn_onnx_mapping \w+\[\] = \{$(.*?)^\};", re.M | re.S)

files_run, operators_compared = set(), set()


def mapped_operators():
    sources = (path.read_text() for path in ROOT.glob("csrc/formats/onnx/operators/*.c"))
    tables = [table for source in sources for table in TABLE.findall(source)]
    listed = (ROOT / "csrc/formats/onnx/operators/tables.def").read_text()
    assert len(tables) == listed.count("PYNN_ONNX_TABLE(")
    names = {name for table in tables for name in re.findall(r'\{"([\w.]+)",', table)}
    return {name for name in names if not name.startswith("pynn.")}  # the reader's own steps


@pytest.fixture(autouse=True)
def _report_compared_operators(request):
    """Through the report, since a test may run in another process."""
    yield
    if (support := sys.modules.get("support.onnx_models")) and support.compared:
        request.node.user_properties.append(("onnx_operators", sorted(support.compared)))
        support.compared.clear()


def pytest_runtest_logreport(report):
    if (path := Path(report.fspath)).parent.name == "onnx":
        files_run.add(path.name)
    operators_compared.update(dict(report.user_properties).get("onnx_operators", ()))


def pytest_sessionfinish(session, exitstatus):
    option = session.config.option
    selects = option.keyword or option.markexpr or option.deselect or getattr(option, "lf", False)
    selects = selects or any("::" in word for word in session.config.args)
    if exitstatus or selects or files_run != ONNX_TESTS or hasattr(session.config, "workerinput"):
        return
    if missing := mapped_operators() - operators_compared:
        print(f"\nFAILED: no test compares the ONNX operators {', '.join(sorted(missing))}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
