"""The examples of README.md and of every page of docs/, in order, in an empty folder.

A ``python`` block is run, or saved if its first line is a comment with a file's name. Of an ``sh``
block, the lines that start with ``pynn`` or run such a file are run. A ``text`` block straight
after one that ran is its output, where ``...`` stands for anything. ``<!-- not run -->`` on the
line before a block exempts it.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import pynn
from pynn._cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```\n*", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"^```python|^pynn ", re.M)


def run_python(code, names):
    if saved := re.match(r"# (\w+\.py)\n", code):
        Path(saved[1]).write_text(code)
    else:
        exec(code, names)
    return not saved


def run_shell(lines):
    ran = False
    for line in lines.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program == "pynn":
            assert main(words) == 0, line
            ran = True
        elif program == "python" and Path(words[0]).is_file():
            result = subprocess.run([sys.executable, *words], capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            print(result.stdout, end="")
            ran = True
    return ran


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(pynn.__file__).parents[1]))
    names, output_at = {"__name__": "__main__"}, None
    for block in BLOCK.finditer(page.read_text()):
        exempt, language, text = block.groups()
        printed = capsys.readouterr().out
        if exempt:
            continue
        if language == "text" and block.start() == output_at:
            pattern = ".*".join(map(re.escape, text.split("...")))
            assert re.fullmatch(pattern, printed, re.S), f"expected:\n{text}\nfound:\n{printed}"
        elif (language == "python" and run_python(text, names)) or (
            language == "sh" and run_shell(text)
        ):
            output_at = block.end()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = BLOCK.sub("", page.read_text())
    for path, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", h).lower().replace(" ", "-") for h in headings
            ]
