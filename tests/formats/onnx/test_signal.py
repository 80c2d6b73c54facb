"""Fourier transforms, window functions and the mel scale."""

import numpy as np
import pytest
from support.onnx_models import Const, check, floats, model, node, run_reference

import pynn


@pytest.mark.parametrize("length", [None, 1, 8, 7, 30])
@pytest.mark.parametrize(
    ("parts", "inverse", "onesided"), [(1, 0, 0), (2, 0, 0), (1, 0, 1), (2, 1, 0), (2, 1, 1)]
)
def test_transforms_of_any_length(length, parts, inverse, onesided):
    x, given = floats(3, 12, 3, parts), length and np.array(length)
    attributes = {"inverse": inverse, "onesided": onesided, "oracle": run_reference}
    check("DFT", x, given, np.array(1), **attributes)
    check("DFT", x, given and Const(given), axis=-2, opset=17, **attributes)


@pytest.mark.parametrize("stored", [Const, np.asarray])
@pytest.mark.parametrize("length", [16, 25, 1030])
@pytest.mark.parametrize("onesided", [0, 1])
def test_short_time_transform(stored, length, onesided):
    signal, step = floats(2, length + 20, 1), stored(np.array(6))
    attributes = {"onesided": onesided, "oracle": run_reference, "tolerance": 1e-4}
    check("STFT", signal, step, stored(floats(length)), **attributes)
    check("STFT", signal, step, None, stored(np.array(length)), **attributes)


def test_short_time_transform_of_a_complex_signal():
    check("STFT", floats(1, 30, 2), Const(4), Const(floats(8)), onesided=0, oracle=run_reference)


@pytest.mark.parametrize("operator", ["HannWindow", "HammingWindow", "BlackmanWindow"])
@pytest.mark.parametrize("periodic", [0, 1])
def test_windows(operator, periodic):
    check(operator, np.array(9, np.int32), periodic=periodic)


def test_a_hamming_window_of_opset_29_has_its_coefficients():
    check("HammingWindow", Const(8), alpha=0.6, beta=0.4, opset=29, oracle=run_reference)


@pytest.mark.parametrize(("bands", "points"), [(8, 16), (40, 400)])
def test_mel_matrix(bands, points):
    edges = Const(20, np.float32), Const(7600, np.float32)
    check("MelWeightMatrix", Const(bands), Const(points), Const(16000), *edges)


def test_a_last_bin_that_cancels_still_has_a_phase():
    nodes = [node("STFT", ["x", "step", "", "length"], "spectra")]
    inputs = {"x": np.ones((1, 8, 1), np.float32), "step": Const(4), "length": Const(4)}
    spectra = pynn.load(model(nodes, inputs, "spectra").SerializeToString())(inputs["x"])
    real, imaginary = spectra[0, :, -1].T
    assert not real.any()
    assert np.all((imaginary != 0) & (np.abs(imaginary) < 1e-12))
