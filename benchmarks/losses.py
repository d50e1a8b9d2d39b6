"""Time the clinical recipe against a plain scikit-learn script, and three losses against one.

usage: python benchmarks/losses.py [TRIALS]

The recipe of docs/losses.md runs as a command, with its imports and figures, at 1,000 trials unless
told otherwise. The script fits five sizes in each trial, and finds each fit's calibration slope on
100,000 test points that it draws once. Its trials all cost the same, so a tenth of them are timed
and the time is scaled up. Times are CPU seconds on one thread.
"""

import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from ksvm_exp import run
from ksvm_exp.distributions import Logit

MODEL = (
    "distribution=logit d=10 distribution.logit.prevalence=0.2 distribution.logit.auc=0.85 "
    "learner=logistic learner.logistic.C=inf n.min=100 delta=0.2 n_jobs=1"
)
SIZES = [300, 450, 600, 750, 900]


def recipe(trials: int) -> tuple[float, float, pd.Series]:
    """Its CPU seconds, its peak memory in MB, and its answer."""
    with tempfile.TemporaryDirectory() as out:
        argv = [*MODEL.split(), "loss=slope", "eps=0.15", f"trials={trials}", f"out={out}"]
        subprocess.run([sys.executable, "-m", "ksvm_exp", *argv], check=True, capture_output=True)
        answer = pd.read_csv(f"{out}/complexity.csv").iloc[0]
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return usage.ru_utime + usage.ru_stime, megabytes, answer


def script_seconds(trials: int) -> float:
    distribution, rng = Logit(d=10, prevalence=0.2, auc=0.85), np.random.default_rng(0)
    X_test, y_test = distribution.sample(100_000, rng)
    start = time.process_time()
    for _ in range(trials):
        X, y = distribution.sample(SIZES[-1], rng)
        for n in SIZES:
            logits = LogisticRegression(C=np.inf).fit(X[:n], y[:n]).decision_function(X_test)
            LogisticRegression(C=np.inf).fit(logits[:, None], y_test)
    return time.process_time() - start


def study_seconds(loss: str, trials: int) -> float:
    """On fixed rungs, so that every loss asks for the same fits."""
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        overrides = f"loss={loss}", f"trials={trials}", f"n.values={SIZES}", f"out={out}"
        run(*MODEL.split(), "eps=0.015", "figures=false", *overrides)
        return time.process_time() - start


def main(trials: int) -> None:
    seconds, megabytes, answer = recipe(trials)
    few = max(trials // 10, 2)
    script = script_seconds(few) * trials / few
    study_seconds("log", 2)  # imports what a study needs
    one, three = study_seconds("log", few), study_seconds("[log,brier,auc]", few)
    n = f"N = {answer['n_star']:.0f} [{answer['n_low']:.0f}, {answer['n_high']:.0f}]"
    print("| Losses | Measured | Target |\n|---|--:|--:|")
    print(f"| The recipe, {trials:,} trials: {n} | {seconds:.0f} s | script: {script:.0f} s |")
    print(f"| Its peak memory | {megabytes:.0f} MB | 600 MB |")
    print(f"| Three losses ({three:.1f} s) over one ({one:.1f} s) | {three / one:.2f}× | 1.5× |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if sys.argv[1:] else 1000)
