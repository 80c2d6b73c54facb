"""The fast Fourier operator gives the reference kernel's bits."""

import numpy as np
import pytest
from support.backends import FAST_BACKENDS
from support.neural import normal

import pynn
from pynn import layers


@pytest.mark.parametrize("backend", FAST_BACKENDS)
@pytest.mark.parametrize("rows", [1, 3, 4, 5, 67])
@pytest.mark.parametrize(("width", "length"), [(1, 2), (7, 4), (8, 8), (401, 512)])
def test_rows_are_transformed_exactly_as_by_the_reference(backend, rows, width, length):
    x = normal(rows, 1, width)
    network = pynn.Network()
    network.output("bins", network.add(layers.Rfft2d((1, length)), network.input("x", x.shape)))
    model = network.compile(backend=backend, threads=2)
    assert "rfft_" in str(model.profile(x))
    expected = network.compile(backend="reference")(x)
    np.testing.assert_array_equal(model(x).view(np.uint32), expected.view(np.uint32))
