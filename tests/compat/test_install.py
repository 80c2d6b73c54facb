"""Programs that import another runtime get pynn's drop-in, and only when that is asked for."""

import subprocess
import sys

import pytest

PROGRAM = """
import importlib.metadata, importlib.util, sys
import beside
import pyarmnn, tflite_runtime.interpreter
from ai_edge_litert.interpreter import Interpreter
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
import onnxruntime
assert importlib.util.find_spec("tflite_runtime") and importlib.util.find_spec("onnxruntime")
assert importlib.metadata.version("tflite-runtime") == tflite_runtime.__version__
things = pyarmnn.IRuntime, tflite_runtime.interpreter.Interpreter, Interpreter, InvalidArgument
print(__name__, sys.argv[1:], {thing.__module__.split(".")[0] for thing in things})
sys.exit(3)
"""


def python(*arguments, cwd=None):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize("as_module", [False, True])
def test_a_program_runs_with_its_own_arguments_imports_and_status(tmp_path, as_module):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "beside.py").touch()
    program = ["-m", "program"] if as_module else [tmp_path / "program.py"]
    arguments = ["-m", "--only", "--", "-h"]
    result = python("-m", "pynn.compat", *program, *arguments, cwd=tmp_path if as_module else None)
    assert (result.stdout, result.returncode) == (f"__main__ {arguments} {{'pynn'}}\n", 3), result


@pytest.mark.parametrize(
    ("call", "owner"),
    [
        ("pass", "ai_edge_litert"),
        ("install('onnxruntime')", "ai_edge_litert"),
        ("install()", "pynn"),
    ],
)
def test_nothing_is_replaced_unless_asked(call, owner):
    result = python(
        "-c",
        f"from pynn.compat import install; {call}; {call}\n"
        "from ai_edge_litert.interpreter import Interpreter; print(Interpreter.__module__)",
    )
    assert result.stdout.split(".")[0] == owner, result.stderr


def test_installing_too_late_is_refused():
    result = python("-c", "import ai_edge_litert, pynn.compat; pynn.compat.install()")
    assert "ImportError: ai_edge_litert has been imported already" in result.stderr


def test_a_missing_script_is_named():
    result = python("-m", "pynn.compat", "absent.py")
    assert result.returncode == 2
    assert "there is no file 'absent.py'" in result.stderr
