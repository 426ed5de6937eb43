"""The example, in a real kernel, with the package as pip installs it."""

import re
import shutil
import subprocess
import sys

import nbformat
from conftest import ROOT
from nbclient import NotebookClient


def test_the_example_goes_from_a_frame_to_a_ranked_frame(project, monkeypatch):
    shutil.copytree(ROOT / "examples/notebook", project, dirs_exist_ok=True)
    shutil.copytree(ROOT / "python", "package")
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", "site", "./package"], check=True)
    assert (project / "site/amlherd/py.typed").exists()
    monkeypatch.setenv("PYTHONPATH", str(project / "site"))

    sources = re.split(r"^# %%.*\n", (project / "search.py").read_text(), flags=re.MULTILINE)
    check = """
assert result.state == "succeeded" and len(ranked) == len(candidates)
assert ranked.accuracy.is_monotonic_decreasing and ranked.accuracy[0] > 0.95 > ranked.accuracy.min()
assert ranked.C.dtype == candidates.C.dtype and (ranked.gamma.isna() == (ranked.kernel == "linear")).all()
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in [*sources, check]])
    NotebookClient(notebook, timeout=240).execute()

    shown = [output for cell in notebook.cells for output in cell.outputs if output.output_type == "display_data"]
    assert len(shown) == 1
    assert re.match(r'<progress value="6" max="6">.* succeeded: 6 succeeded<br>Best', shown[0].data["text/html"])
