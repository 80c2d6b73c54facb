"""The Fourier transform against NumPy."""

import numpy as np
import pytest
from support.neural import assert_close, normal
from support.one_layer import inferred, ints, run

import pynn
from pynn import layers


@pytest.mark.parametrize("length", [(1, 1), (1, 2), (2, 1), (2, 4), (32, 8), (4, 64), (1, 512)])
def test_the_fourier_transform_crops_and_pads_as_numpy_does(length):
    x = normal(2, 5, 11)
    actual = run(layers.Rfft2d(length), x)
    assert actual.dtype == np.complex64
    assert_close(actual, np.fft.rfft2(x.astype(np.float64), length))


def test_the_fourier_length_may_arrive_at_run_time():
    x = normal(4, 8)
    assert_close(run(layers.Rfft2d(), x, ints([4, 8])), np.fft.rfft2(x))
    assert inferred(layers.Rfft2d(), (3, 4, 8), (2,)) == [(3, None, None)]


def test_a_fourier_length_must_be_a_power_of_two():
    with pytest.raises(pynn.ValidationError, match="length is 6, expected a power of two"):
        run(layers.Rfft2d((4, 6)), normal(4, 6))
