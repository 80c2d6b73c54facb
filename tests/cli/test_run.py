"""pynn run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.api import detector, identity, sum_and_difference

import pynn

A, B = np.float32([[1, 2, 3], [4, 5, 6]]), np.ones((2, 3), np.float32)


def test_top_class_comes_first(command):
    outcome = command("run", "colours.armnn", "--labels", "labels.txt", "blue.png", "--top", "2")
    # The softmax of (-1, -1, 1).
    assert outcome.out == "blue  0.7870  (class 2)\nred   0.1065  (class 0)\n"
    assert "--mean" in outcome.err


def test_module_runs_as_a_program(command):
    words = [sys.executable, "-m", "pynn", "run", "colours.armnn", "green.png"]
    assert subprocess.run(words, capture_output=True, text=True).stdout.startswith("class 1 ")


def test_picture_options_change_the_input(command):
    words = ("--mean", "0", "--deviation", "255,1,1", "--channel-order", "BGR", "--json")
    outcome = command("run", "colours.armnn", "blue.png", *words)
    assert outcome.json()["top"][0] == {"index": 0, "label": None, "score": pytest.approx(0.576117)}
    assert outcome.err == ""


def test_several_inputs_come_from_npy_files_or_one_npz(command):
    sum_and_difference().save("pair.armnn")
    np.save("a.npy", A)
    np.save("b.npy", B)
    np.savez("named.npz", b=B, a=A, notes=[0])
    np.savez("ordered.npz", A, B)
    for files in (["a.npy", "b.npy"], ["named.npz"], ["ordered.npz"]):
        outputs = command("run", "pair.armnn", *files, "--json", "--output", "o.npz").json()[
            "outputs"
        ]
        assert [(o["min"], o["max"], o["mean"]) for o in outputs] == [(2, 7, 4.5), (0, 5, 2.5)]
        with np.load("o.npz") as saved:
            np.testing.assert_array_equal(list(saved.values()), [A + B, A - B])
    assert "float32 (2, 3)" in command("run", "pair.armnn", "named.npz").out
    assert "takes 2 inputs" in command("run", "pair.armnn", "a.npy").failure()


def test_floats_for_a_quantized_model_point_to_the_option(command):
    identity((2, 3), "int8", pynn.Quantization(0.5)).save("q.armnn")
    np.save("a.npy", A)
    assert "--float-inputs" in command("run", "q.armnn", "a.npy").failure()
    result = command("run", "q.armnn", "a.npy", "--float-inputs", "--json").json()
    assert result["outputs"][0]["values"] == [1, 2, 3, 4, 5, 6]


def test_without_inputs_the_model_runs_on_zeros(command):
    outcome = command("run", "colours.armnn", "--json")
    assert outcome.json()["outputs"][0]["max"] == pytest.approx(1 / 3)
    assert "zeros" in outcome.err


def test_json_has_no_nan(command):
    identity((2,)).save("same.armnn")
    np.save("nan.npy", [np.nan, np.inf])
    assert (
        command("run", "same.armnn", "nan.npy", "--json").json()["outputs"][0]["values"]
        == [None] * 2
    )


def test_folder_gives_json_lines_and_survives_an_unreadable_picture(command):
    Path("mes photos/été").mkdir(parents=True)
    shutil.copy("red.png", "mes photos/a.PNG")
    Path("mes photos/b.jpg").write_text("broken")
    Path("mes photos/._a.png").touch()
    Path("mes photos/notes.txt").touch()
    shutil.copy("blue.png", "mes photos/été/a.png")
    outcome = command("run", "colours.armnn", "mes photos", "--labels", "labels.txt")
    first, broken, last = map(json.loads, outcome.out.splitlines())
    assert (first["top"][0]["label"], last["top"][0]["label"]) == ("red", "blue")
    assert last["input"] == "mes photos/été/a.png"
    assert "not a picture" in broken["error"]
    assert outcome.status == 1
    assert "2/3 done, 1 failed" in outcome.err

    command("run", "colours.armnn", "mes photos", "--labels", "labels.txt", "--output", "r.jsonl")
    assert Path("r.jsonl").read_text() == outcome.out
    command("run", "colours.armnn", "mes photos", "--output", "r.npz")
    with np.load("r.npz") as saved:
        assert saved.files == ["a/scores", "a:1/scores"]


def test_detector_prints_and_draws_labelled_boxes(command):
    detector().save("ssd.armnn")
    Path("things.txt").write_text("???\ncat\ndog\n")
    Image.new("RGB", (400, 200), "white").save("white.png")
    words = ("run", "ssd.armnn", "white.png", "--labels", "things.txt")
    (found,) = command(*words, "--json", "--draw", "boxes.png").json()["detections"]
    assert found["label"] == "dog"
    assert found["box"] == {"left": 0, "top": 0, "right": 200, "bottom": 100}
    drawn = np.asarray(Image.open("boxes.png"))
    assert np.argwhere(drawn != 255).max(axis=0).tolist()[:2] == [100, 200]
    assert command(*words, "--threshold", "0.2").out.splitlines()[2].split() == [
        *("cat", "0.300", "200", "100", "400", "200")
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.tflite", "absent.tflite: No such file"),
        ("labels.txt", "labels.txt: "),
        ("colours.armnn absent.png", "absent.png: No such file"),
        ("colours.armnn labels.txt", "labels.txt: the file is not a picture"),
        ("colours.armnn text.npy", "not a NumPy file"),
        ("colours.armnn objects.npy", "cannot be read"),
        ("colours.armnn flat.npy", "flat.npy: input 'image': expected shape (1, 8, 8, 3)"),
        ("colours.armnn empty", "no pictures"),
        ("colours.armnn red.png --labels red.png", "not UTF-8"),
        ("colours.armnn red.png --top 0", "whole number"),
        ("colours.armnn red.png --mean 1,2", "3 of them"),
        ("colours.armnn red.png --output out.txt", ".npz or .jsonl"),
        ("colours.armnn red.png --output absent/out.npz", "absent/out.npz: No such file"),
        ("colours.armnn red.png --draw out.png", "needs a detector"),
    ],
)
def test_failure_is_one_clear_line(command, words, message):
    Path("text.npy").write_text("1, 2, 3")
    np.save("objects.npy", np.array([{}]))
    np.save("flat.npy", np.zeros(5))
    Path("empty").mkdir()
    assert message in command("run", *words.split()).failure()


def test_missing_pillow_is_named_with_its_install_command(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    assert "pip install pillow" in command("run", "colours.armnn", "red.png").failure()
