"""Convolution3d and its transpose run on the 2-D kernels, with the reference kernel's results."""

import numpy as np
import pytest
from support.elementwise import Case

import pynn
from pynn import layers

GEOMETRIES = [
    ((3, 3, 3), {"padding": "same", "activation": "relu"}),
    ((1, 3, 2), {"stride": (2, 1, 2)}),
    ((3, 1, 1), {"padding": "same", "stride": 2}),
    ((2, 2, 3), {"padding": "same", "dilation": (3, 2, 1)}),
]


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
@pytest.mark.parametrize(("size", "settings"), GEOMETRIES)
def test_volumes_run_on_fast_kernels(size, settings, dtype):
    case = Case(dtype)
    weights = case.constant((*size, 3, 5))
    bias = np.linspace(-9, 9, 5, dtype=np.float32)
    volume = case.input((2, 6, 5, 7, 3))
    case.check(
        case.add(layers.Convolution3d(**settings), volume, weights, bias, reach=100),
        tolerance=2e-4,
    )


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
@pytest.mark.parametrize(
    ("size", "settings"),
    [
        *GEOMETRIES,
        ((2, 2, 2), {"stride": 2}),
        ((5, 3, 4), {"stride": (2, 2, 3), "padding": [(3, 1), (0, 1), (2, 0)]}),
        ((3, 2, 1), {"stride": (2, 1, 1), "dilation": (2, 3, 1)}),
        ((1, 1, 1), {"padding": [(2, 1), (0, 0), (0, 0)]}),
        ((1, 1, 1), {"stride": 3, "padding": "same"}),
    ],
)
def test_transposed_volumes_run_on_fast_kernels(size, settings, dtype):
    case = Case(dtype)
    weights = case.constant((*size, 5, 3))
    bias = np.linspace(-9, 9, 5, dtype=np.float32)
    volume = case.input((2, 4, 5, 7, 3))
    case.check(
        case.add(layers.TransposeConvolution3d(**settings), volume, weights, bias, reach=100),
        tolerance=2e-4,
    )


def test_a_transposed_volume_with_channels_first_is_brought_channels_last():
    case = Case("float32")
    descriptor = layers.TransposeConvolution3d(stride=(2, 1, 3), layout="NCDHW")
    volume = case.input((2, 3, 4, 5, 7))
    case.check(case.add(descriptor, volume, case.constant((3, 2, 2, 5, 3))), tolerance=2e-4)


def test_a_dynamic_batch_stays_dynamic():
    network = pynn.Network()
    volume = network.input("volume", (None, 4, 3, 3, 2))
    weights = np.ones((2, 3, 3, 2, 1), np.float32)
    network.output("sums", network.add(layers.Convolution3d(), volume, weights))
    model = network.compile()
    for batch in (0, 1, 3):
        sums = model(np.ones((batch, 4, 3, 3, 2), np.float32))
        np.testing.assert_array_equal(sums, np.full((batch, 3, 1, 1, 1), 36))
