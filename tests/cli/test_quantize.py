"""`pynn quantize`, and the accuracy that it and `pynn compare` report."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pynn
from pynn import demo

QUANTIZE = "quantize", str(demo.FLOAT_MODEL), "small.tflite"


@pytest.fixture
def digits(command):
    """Three sevens, and one that is filed as a one."""
    seven = Image.open(demo.PICTURE)
    for i, folder in enumerate(("seven", "Seven_", "7", "one")):
        Path("digits", folder).mkdir(parents=True, exist_ok=True)
        seven.rotate(3 * i).save(f"digits/{folder}/{i}.png")
    return command


def test_it_writes_the_model_and_reports_on_it(digits):
    options = "--calibration digits --ports int8 --labelled --json --plot noise.png"
    outcome = digits(*QUANTIZE, *options.split())
    report = outcome.json()
    assert (report["agreement"], report["accuracy"]) == (1, {"original": 0.75, "quantized": 0.75})
    assert report["size"]["quantized"] < 0.5 * report["size"]["original"]
    assert report["seconds"]["quantized"] > 0
    assert {layer["dtype"] for layer in report["layers"]} == {"int8"}
    assert "calibration data, which flatters" in outcome.err
    assert Path("noise.png").read_bytes().startswith(b"\x89PNG")
    assert "seven" in digits("run", "small.tflite", str(demo.PICTURE), "--top", "1").out

    again = digits("compare", *QUANTIZE[1:], "digits", "--labelled", "--json").json()
    assert (again["accuracy"], again["seconds"]) == (report["accuracy"], None)


def test_the_table_names_what_was_kept_for_a_target(digits):
    options = "--calibration digits --validation digits/7 --keep Softmax --target snr=200dB"
    outcome = digits(*QUANTIZE, *options.split())
    assert "to reach the target" in outcome.err
    assert "same top class" in outcome.out


def test_without_data_only_the_weights_shrink(command):
    assert command(*QUANTIZE, "--json").json()["bytes"] < 0.6 * demo.FLOAT_MODEL.stat().st_size
    assert pynn.load("small.tflite").inputs[0].dtype == np.float32


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--activations int8", "need calibration data"),
        ("--calibration nowhere", "nowhere"),
        ("--calibration wrong.npy", "wrong.npy: input"),
        ("--calibration nan.npy", "nan.npy: input"),
        ("--calibration digits --keep nothing", "no layer 'nothing'"),
        ("--calibration digits --target 0.99", "such as agreement=0.99"),
        ("--calibration digits --target accuracy=99%", "needs --labelled"),
        ("--calibration digits --target accuracy=99% --labelled", "out of reach"),
        ("--calibration digits --ports int9", "expected one or two of"),
        ("--calibration red.png --labelled", "neither a class's number nor one of 'zero'"),
        ("--calibration digits --labels labels.txt", "3 labels for the model's 10 classes"),
        ("--plot noise.png", "need --calibration"),
    ],
)
def test_bad_input_is_refused_and_an_older_file_stays(digits, options, reason):
    np.save("wrong.npy", np.ones((5, 5), np.float32))
    np.save("nan.npy", np.full((28, 28, 1), np.nan, np.float32))
    Path("small.tflite").write_text("older")
    outcome = digits(*QUANTIZE, "--mean=127.5", "--deviation=127.5", *options.split())
    assert reason in outcome.failure()
    assert Path("small.tflite").read_text() == "older"


def test_the_model_is_not_overwritten(command):
    shutil.copy(demo.FLOAT_MODEL, "own.tflite")
    assert "would destroy the input" in command("quantize", "own.tflite", "own.tflite").failure()
