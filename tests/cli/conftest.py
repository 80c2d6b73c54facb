import pytest
from PIL import Image
from support.api import COLOURS, colour_classifier
from support.command import run_command


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `pynn` in a folder with colours.armnn, labels.txt and a picture of each colour."""
    monkeypatch.chdir(tmp_path)
    colour_classifier().save("colours.armnn")
    (tmp_path / "labels.txt").write_text("\n".join(COLOURS))
    for colour in COLOURS:
        Image.new("RGB", (20, 10), "lime" if colour == "green" else colour).save(f"{colour}.png")

    return lambda *words: run_command(words, capsys)
