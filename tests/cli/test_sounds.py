"""pynn run on sound files."""

import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from support.api import identity

SAMPLES = np.int16([[16384, 0], [-8192, -8192], [0, 0], [4096, 4096], [16384, 16384]])
MONO = [0.25, -0.25, 0, 0.125, 0.5]


@pytest.fixture
def run(command):
    """Runs a model that gives back its input on a stereo sound of 8 kHz."""
    Path("sounds").mkdir()
    with wave.open("sounds/a.wav", "wb") as sound:
        sound.setparams((2, 2, 8000, 0, "NONE", ""))
        sound.writeframes(SAMPLES.tobytes())

    def run(shape, *words, dtype="float32", path="sounds/a.wav"):
        identity(shape, dtype).save("same.armnn")
        return command("run", "same.armnn", path, "--json", "--output", "o.npz", *words)

    return run


@pytest.mark.parametrize(
    ("shape", "dtype", "expected"),
    [
        ((5,), "float32", MONO),
        ((1, 6, 1), "float32", np.reshape([*MONO, 0], (1, 6, 1))),
        ((1, 3), "float32", [[MONO[:3]], [[*MONO[3:], 0]]]),
        ((1, 5), "int16", [np.multiply(MONO, 32768)]),
    ],
)
def test_a_sound_is_mixed_to_mono_and_cut_into_windows(run, shape, dtype, expected):
    assert run(shape, "--sample-rate", "8000", dtype=dtype).err == ""
    with np.load("o.npz") as saved:
        assert saved["y"].tolist() == np.asarray(expected).tolist()


def test_classes_are_ranked_by_their_mean_over_the_windows(run):
    top = run((1, 3), "--labels", "labels.txt", path="sounds").json()["top"]
    assert [(t["label"], t["score"]) for t in top] == [
        ("red", 0.1875),
        ("green", 0.125),
        ("blue", 0),
    ]


def test_the_rate_is_checked_or_said_to_be_unknown(run):
    assert "takes 16000 Hz, but the sound has 8000" in run((5,), "--sample-rate", "16000").failure()
    assert "sound's 8000 Hz; --sample-rate" in run((5,)).err


def test_problems_are_named(run, monkeypatch):
    assert "not a waveform" in run((1, 49, 10)).failure()
    Path("text.wav").write_text("not a sound")
    assert "text.wav: the sound cannot be read" in run((5,), path="text.wav").failure()
    monkeypatch.setitem(sys.modules, "soundfile", None)
    assert "pip install soundfile" in run((5,)).failure()
