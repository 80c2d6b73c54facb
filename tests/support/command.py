"""Runs the `pynn` command in this process."""

import json
from typing import NamedTuple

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


def run_command(words, capsys):
    try:
        status = main(words)
    except SystemExit as stop:
        status = stop.code
    return Outcome(status, *capsys.readouterr())
