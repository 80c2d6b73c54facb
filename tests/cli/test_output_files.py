"""No command loses a file."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.api import detector

import pynn


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        "run colours.armnn in.npz --output in.npz",
        "run colours.armnn in.npz --output soft.npz",
        "run colours.armnn in.npz --output hard.npz",
        "run colours.armnn photos --output photos/../photos/in.npz",
        "run colours.armnn red.png --labels names.jsonl --output names.jsonl",
        "run ssd.armnn red.png --draw ./red.png",
        "run ssd.armnn photos --draw photos",
        "convert colours.armnn colours.armnn --release 20.08",
        "validate model colours.armnn red.png --plot red.png",
        "compare colours.armnn colours.armnn red.png --plot red.png",
        "bench model colours.armnn --log-file colours.armnn",
    ],
)
def test_an_output_that_is_an_input_is_refused(command, words):
    detector().save("ssd.armnn")
    np.savez("in.npz", np.zeros((1, 8, 8, 3), np.float32))
    os.symlink("in.npz", "soft.npz")
    os.link("in.npz", "hard.npz")
    shutil.copy("labels.txt", "names.jsonl")
    Path("photos").mkdir()
    for source, name in (("in.npz", "in.npz"), ("red.png", "a.png"), ("blue.png", "a.boxes.png")):
        shutil.copy(source, f"photos/{name}")
    before = contents()
    assert "would destroy the input" in command(*words.split()).failure()
    assert contents() == before


def test_two_results_cannot_share_a_file(command):
    words = "bench model colours.armnn --log-file a.png --plot ./a.png"
    assert "two results" in command(*words.split()).failure()


@pytest.mark.parametrize("inputs", ["typo.png", "typo.png other.png"])
@pytest.mark.parametrize("output", ["old.jsonl", "old.npz"])
def test_a_file_changes_only_once_there_is_a_result(command, inputs, output):
    Path(output).write_text("a day's work")
    before = contents()
    assert command("run", "colours.armnn", *inputs.split(), "--output", output).status == 1
    assert contents() == before


def test_failures_before_the_first_result_are_recorded(command):
    command("run", "colours.armnn", "typo.png", "red.png", "--output", "r.jsonl")
    lines = map(json.loads, Path("r.jsonl").read_text().splitlines())
    assert ["error" in line for line in lines] == [True, False]


@pytest.mark.parametrize("output", ["r.jsonl", "r.npz"])
def test_a_write_error_stops_the_run_and_keeps_the_finished_lines(command, output):
    program = (
        "import resource, sys; from pynn._cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); sys.exit(main())"
    )
    words = ["run", "colours.armnn", *["red.png"] * 60, "--mean", "0", "--output", output]
    before = contents()
    child = subprocess.run([sys.executable, "-B", "-c", program, *words], capture_output=True)
    assert (child.returncode, child.stderr) == (
        1,
        f"pynn: error: {output}: File too large\n".encode(),
    )
    if output == "r.npz":
        assert contents() == before
    else:
        assert [json.loads(line)["input"] for line in Path(output).read_text().splitlines()] == [
            "red.png"
        ] * 3


def test_sigterm_leaves_no_partial_file(command, monkeypatch):
    calls = iter([lambda: None, lambda: signal.raise_signal(signal.SIGTERM)])
    monkeypatch.setattr(pynn.Model, "reset", lambda model: next(calls)())
    before = contents()
    assert command("run", "colours.armnn", "red.png", "blue.png", "--output", "r.npz").status == 143
    assert contents() == before
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_folder_run_follows_links_once_and_counts_what_it_skips(command):
    for folder in ("photos", "elsewhere"):
        Path(folder).mkdir()
    shutil.copy("red.png", "elsewhere")
    os.symlink("../elsewhere", "photos/linked")
    os.symlink("../photos", "elsewhere/loop")
    for name in ("notes.txt", "raw.cr2", ".hidden.png"):
        Path("photos", name).touch()
    outcome = command("run", "colours.armnn", "photos")
    assert outcome.json()["input"] == "photos/linked/red.png"
    assert "skipped 1 hidden and 2 file(s) of other kinds and 1 repeated folder(s)" in outcome.err
