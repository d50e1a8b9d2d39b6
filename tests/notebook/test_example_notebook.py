"""The example runs in a real Jupyter kernel, with two workers."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml
from nbclient import NotebookClient
from traitlets.config import Config

from ksvm_exp import __version__, load
from ksvm_exp.learners import SVM

ROOT = Path(__file__).parents[2]
# Run after the example's own cells, in the same kernel and so with the same workers.
AGAIN = """
from pathlib import Path
shards = set(Path("runs/stripe/trials").iterdir())
assert run(**study).trials.equals(results.trials)
assert set(Path("runs/stripe/trials").iterdir()) == shards
"""
EDITED = """
class Stripe(Stripe):
    def bayes_rule(self, X):
        return np.ones(len(X))

run(**study | {"distribution": Stripe, "d": 2}).trials.to_csv("edited.csv")
"""


@pytest.mark.slow
def test_the_example_runs_resumes_and_follows_an_edit(tmp_path):
    SVM().prepare()  # or the first cell would also announce that it compiles
    notebook = nbformat.read(ROOT / "examples" / "own_distribution.ipynb", as_version=4)
    notebook.cells += [nbformat.v4.new_code_cell(source) for source in (AGAIN, EDITED)]
    NotebookClient(
        notebook,
        timeout=600,
        resources={"metadata": {"path": tmp_path}},
        config=Config(KernelManager={"ip": "127.0.0.1"}),
    ).execute()

    shown = [
        [kind for output in cell.outputs for kind in output.get("data", ["text"])]
        for cell in notebook.cells
        if cell.cell_type == "code"
    ]
    _, study, _, figure, paper, *_ = shown
    assert study.count("text/html") == 2 and "text" not in study  # one bar, and the results
    assert "image/png" in figure and "image/png" in paper
    assert (tmp_path / "stripe.pdf").read_bytes().startswith(b"%PDF")
    # With one class there is nothing to get wrong, so an old row or a stale worker would show.
    assert set(pd.read_csv(tmp_path / "edited.csv")["risk"]) == {0}
    assert set(load(tmp_path / "runs" / "stripe").complexity["distribution"]) == {"Stripe"}


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    assert citation["version"] == __version__
