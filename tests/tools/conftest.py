import pytest
from support.command import run_command

import pynn


@pytest.fixture
def tool(tmp_path, monkeypatch, capsys):
    """Runs a command line of `pynn` in an empty folder, for its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    return lambda line, *paths: run_command([*line.split(), *map(str, paths)], capsys)


@pytest.fixture
def break_back_ends(monkeypatch):
    """Makes every back end but the reference wrong in one element of the tensors that it names."""
    run = pynn.Model.run

    def install(*names):
        def wrong(model, inputs):
            outputs = run(model, inputs)
            for name in outputs.keys() & set(names) if model.backend != "reference" else ():
                values = outputs[name].reshape(-1)
                values[-1] = values[-1] + 0.1 if values.dtype.kind == "f" else values[-1] ^ 1
            return outputs

        monkeypatch.setattr(pynn.Model, "run", wrong)

    return install
