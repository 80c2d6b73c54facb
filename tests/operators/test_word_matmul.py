"""BatchMatMul of int16 by int16, against the reference kernel."""

import numpy as np
import pytest
from support.elementwise import Case

from pynn import layers


@pytest.mark.parametrize("transpose_y", [False, True])
@pytest.mark.parametrize("transpose_x", [False, True])
@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 1, 1), (5, 17, 3), (40, 300, 33)])
def test_int16_products_broadcast_and_transpose(rows, depth, columns, transpose_x, transpose_y):
    case = Case("int16")
    x = case.input((2, 1, *((depth, rows) if transpose_x else (rows, depth))))
    y = case.input((3, *((columns, depth) if transpose_y else (depth, columns))))
    descriptor = layers.BatchMatMul(transpose_x=transpose_x, transpose_y=transpose_y)
    assert case.check(case.add(descriptor, x, y, reach=10 * depth**0.5)) == ["int16_matmul"]


@pytest.mark.parametrize("value", [-32768, -1, 32767])
def test_the_largest_products_do_not_overflow(value):
    case = Case("int16")
    x, y = case.input((2, 1000)), case.input((1000, 2))
    case.values = [np.full((2, 1000), -32768, "int16"), np.full((1000, 2), value, "int16")]
    case.check(case.add(layers.BatchMatMul(), x, y, reach=30000))
