"""Published packages, unchanged, answer under pynn as on their own runtimes."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


def answers(*command):
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", ["magika", "openwakeword"])
def test_the_answers_are_the_same(name):
    script = Path(__file__).with_name("applications.py")
    expected, found = answers(script, name), answers("-m", "pynn.compat", script, name)
    assert (found["pynn"], expected["pynn"]) == (True, False)
    assert found["exact"] == expected["exact"]
    np.testing.assert_allclose(found["close"], expected["close"], rtol=1e-3, atol=1e-6)
