import json
from typing import NamedTuple

import pytest
from PIL import Image
from support.api import COLOURS, colour_classifier

from pynn._cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def failure(self):
        """The one line that a failed command printed."""
        assert self.status != 0
        assert self.err.count("\n") == 1, self.err
        return self.err


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `pynn` in a folder with colours.armnn, labels.txt and a picture of each colour."""
    monkeypatch.chdir(tmp_path)
    colour_classifier().save("colours.armnn")
    (tmp_path / "labels.txt").write_text("\n".join(COLOURS))
    for colour in COLOURS:
        Image.new("RGB", (20, 10), "lime" if colour == "green" else colour).save(f"{colour}.png")

    def run(*words):
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run
