"""Run notebooks and store their outputs: ``python tools/store_notebooks.py notebooks/*.ipynb``."""

import base64
import sys
import tempfile

import nbformat
from nbclient import NotebookClient


def portable(output: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """A graph as an image, since viewers strip inline SVG from a notebook they did not run."""
    data = output.get("data", {})
    if "image/svg+xml" in data:
        picture = base64.b64encode(data["image/svg+xml"].encode()).decode()
        data["text/html"] = f'<img alt="The graph" src="data:image/svg+xml;base64,{picture}">'
    if "image/png" in data:
        data.pop("image/jpeg", None)
    return output


def store(path: str) -> None:
    """Keep what a reader wants. Warnings and progress bars tell only of this machine."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False).execute(cwd=folder)
    notebook.metadata = {key: notebook.metadata[key] for key in ("kernelspec", "language_info")}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [portable(o) for o in cell.outputs if o.get("name") != "stderr"]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        store(argument)
