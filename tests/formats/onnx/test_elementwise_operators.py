"""The operators that work element by element."""

import pytest
from support.onnx_models import Const, check, floats, run_reference


@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul", "Div"])
def test_arithmetic_broadcasts(operator):
    check(operator, floats(2, 1, 4), Const(floats(3, 1)))


def test_swish():
    check("Swish", floats(2, 5), alpha=0.5, opset=24, oracle=run_reference)
