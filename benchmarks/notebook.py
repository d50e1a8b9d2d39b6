"""Time, in a Jupyter kernel, the manual's first example and calls that find all their rows stored.

usage: python benchmarks/notebook.py

Run it with nothing else running. It needs ipykernel and nbclient.
"""

import json
import re
import statistics
import tempfile

import nbformat
from nbclient import NotebookClient
from release import ROOT
from traitlets.config import Config

TARGET_SECONDS = 2
REPEATS = 5
EXAMPLE_TARGET_SECONDS = 120

FIRST_CALL = """
import time
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from ksvm_exp import run
from ksvm_exp.distributions import Distribution
from ksvm_exp.kernels import Gaussian

class Stripe(Distribution):
    def sample_inputs(self, n, rng):
        return rng.uniform(-1, 1, (n, self.d))

    def bayes_rule(self, X):
        return np.where(abs(X[:, 0]) < 0.5, 1, -1)

def seconds(*words, **keys):
    start = time.perf_counter()
    run(*words, **keys, n_jobs=2, figures=False)
    return time.perf_counter() - start
"""
CALLS = {
    "a class from a cell, an SVM and a forest, 10 trials": """seconds(
        distribution=Stripe, d=[2, 8], kernel=Gaussian(2.0), eps=[0.2, 0.1], trials=10,
        learner={"svm": "svm", "forest": RandomForestClassifier(50)}, n={"max": 256})""",
    "`sweep=smoke`, 200 trials": 'seconds("sweep=smoke", trials=200)',
}


def timed_example() -> str:
    """The first example of the page on notebooks, as a cell that gives its seconds."""
    page = (ROOT / "docs" / "notebooks.md").read_text(encoding="utf-8")
    example = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    return f"import time\nstart = time.perf_counter()\n{example}\ntime.perf_counter() - start"


def main() -> None:
    sources = [f"[{call} for _ in range({1 + REPEATS})]" for call in CALLS.values()]
    cells = [
        nbformat.v4.new_code_cell(source) for source in [timed_example(), FIRST_CALL, *sources]
    ]
    with tempfile.TemporaryDirectory() as directory:
        notebook = NotebookClient(
            nbformat.v4.new_notebook(cells=cells),
            resources={"metadata": {"path": directory}},
            config=Config(KernelManager={"ip": "127.0.0.1"}),
        ).execute()
    print("| Study | First call | Repeated call | Target |\n|---|--:|--:|---|")
    (result,) = [out for out in notebook.cells[0].outputs if out.output_type == "execute_result"]
    seconds = float(result.data["text/plain"])
    verdict = "met" if seconds < EXAMPLE_TARGET_SECONDS else "MISSED"
    print(
        f"| the first example | {seconds:.0f} s | | under {EXAMPLE_TARGET_SECONDS} s: {verdict} |"
    )
    for name, cell in zip(CALLS, notebook.cells[2:], strict=True):
        first, *repeats = json.loads(cell.outputs[-1].data["text/plain"])
        repeated = statistics.median(repeats)
        verdict = "met" if repeated < TARGET_SECONDS else "MISSED"
        print(
            f"| {name} | {first:.1f} s | {repeated:.2f} s | under {TARGET_SECONDS} s: {verdict} |"
        )


if __name__ == "__main__":
    main()
