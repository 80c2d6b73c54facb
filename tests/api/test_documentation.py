"""The examples in the pages on the Python API and the command line."""

import re
import shlex
from pathlib import Path

import pytest

from pynn._cli import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["python.md", "command-line.md"])
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    assert blocks
    names = {}
    for language, text in blocks:
        printed = capsys.readouterr().out
        if language == "python":
            exec(text, names)
        elif language == "sh":
            assert all(main(shlex.split(line)[1:]) == 0 for line in text.splitlines())
        else:
            assert printed == text
