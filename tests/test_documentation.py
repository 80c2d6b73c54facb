"""The examples of README.md and of every page of docs/, in order, in an empty folder.

A ``python`` block is run, or saved if its first line is a comment with a file's name. Of an ``sh``
block, the lines that start with ``pynn`` or ``python`` are run. A ``text`` block straight after one
that ran is its output, where ``...`` stands for anything.

A block that imports Hugging Face's client or PyTorch starts a test of its own, so that the blocks
before it run without a network or PyTorch. ``make test-pytorch`` installs the latter.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.hub import download_or_skip

import pynn
from pynn._cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n*", re.M | re.S)
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]
NEEDS = {"hub": "from huggingface_hub import", "pytorch": "import torch\n"}
MINILM, SMOLLM = "Xenova/all-MiniLM-L6-v2", "HuggingFaceTB/SmolLM2-135M-Instruct"
DOWNLOADS = {
    "README.md-hub": [(MINILM, "tokenizer.json"), (MINILM, "onnx/model.onnx")],
    "importing.md-hub": [(MINILM, "tokenizer.json"), (MINILM, "onnx/model_quantized.onnx")],
    "streaming.md-pytorch": [(SMOLLM, "tokenizer.json"), (SMOLLM, "model.safetensors")],
}
# Commands that install and build. The C tests build and run the C example.
NOT_RUN = {"", "make", "pip", "cmake", "cc", "./classify"}


def examples():
    """The blocks of each test, by its name."""
    tests = {}
    for page in PAGES:
        name = page.name
        for block in BLOCK.finditer(page.read_text()):
            name = next((f"{page.name}-{n}" for n in NEEDS if NEEDS[n] in block[2]), name)
            if block[1] in ("python", "sh") or name in tests:
                tests.setdefault(name, []).append(block)
    return tests


EXAMPLES = examples()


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
        elif program == "python":
            result = subprocess.run([sys.executable, *words], capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            print(result.stdout, end="")
            ran = True
        else:
            assert program in NOT_RUN, f"no test runs this: {line}"
    return ran


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_run_and_print_what_the_page_shows(name, tmp_path, monkeypatch, capsys):
    if name.endswith("-pytorch"):
        pytest.importorskip("torch", reason="make test-pytorch runs this")
    download_or_skip(DOWNLOADS.get(name, ()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(pynn.__file__).parents[1]))
    names, output_at = {"__name__": "__main__"}, None
    for block in EXAMPLES[name]:
        language, text = block.groups()
        printed = capsys.readouterr().out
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


def test_the_readme_lists_every_written_page():
    readme = (ROOT / "README.md").read_text()
    paths = [page.relative_to(ROOT).as_posix() for page in MANUAL if page.parent.name != "api"]
    assert [path for path in paths if f"({path})" not in readme] == []


def test_the_readme_counts_the_notebooks():
    numbers = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
    count = len(list(ROOT.glob("notebooks/*.ipynb")))
    assert f"{numbers[count]} [notebooks]" in (ROOT / "README.md").read_text()
