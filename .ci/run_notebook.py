"""Runs the notebook from top to bottom as Colab would, installing hopjax from this repository."""

import tempfile
from pathlib import Path

import nbclient
import nbformat

ROOT = Path(__file__).resolve().parent.parent

notebook = nbformat.read(ROOT / "notebooks/quickstart.ipynb", as_version=4)
# Colab has imported NumPy before the first cell.
address = f"import numpy\nREPOSITORY = {ROOT.as_uri()!r}"
notebook.cells[1].source = notebook.cells[1].source.replace('REPOSITORY = ""', address)
notebook.cells.append(nbformat.v4.new_code_cell("import numba\nnumba.njit(lambda: 1)()"))
with tempfile.TemporaryDirectory() as folder:
    nbclient.NotebookClient(notebook, timeout=600).execute(cwd=folder)
shown = str([cell.get("outputs") for cell in notebook.cells])
assert "<!doctype html>" not in shown, "a page is stored as text too, beside its frame"
assert "Training will run on the" in shown
assert "tensorboard-frame" in shown and "srcdoc" in shown, shown
print("The notebook ran from top to bottom.")
