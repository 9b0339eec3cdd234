"""The notebooks and the sweep run as they stand."""

import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
from jobs import molecules

pytestmark = pytest.mark.usefixtures("as_a_user")
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["molecules", "two_frames"])
def test_a_notebook(name):
    molecules().to_csv("Lipophilicity.csv", index=False)
    notebook = nbformat.read(ROOT / f"examples/{name}.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=".")
    shown = "".join(
        output.get("data", {}).get("text/html", "") for cell in notebook.cells for output in cell.get("outputs", [])
    )
    assert all(part in shown for part in ("<iframe", "prediction", "<svg"))


def test_the_sweep():
    done = subprocess.run(
        [sys.executable, ROOT / "examples/sweep.py", ROOT / "datasets/papers", "field", "8"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and float(done.stdout.split()[-1]) > 0.6, done.stderr
