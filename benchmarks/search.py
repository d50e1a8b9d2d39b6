"""What a search costs beside one cell, and how good its winner is.

usage: python benchmarks/search.py [cost] [seeds]

`cost`, the default, takes about a minute. `seeds` repeats the search for the hardest mass with 20
seeds, against the exact law, and takes about ten. Times are CPU seconds on one worker.
"""

import sys
import tempfile
import time

import numpy as np
import pandas as pd

from ksvm_exp import run
from ksvm_exp.analysis.exact_laws import rays_complexity

HARD_LINE = "kernel=linear learner.svm.C=inf d=8 eps=0.05 delta=0.01 trials=400"
MASSES = "interval(0.05,0.5)"
SEARCHES = [
    (f"distribution=rays {HARD_LINE}", "distribution.rays.mass", MASSES),
    ("distribution=ball d=4 eps=0.1 delta=0.1", "kernel.rbf.sigma", "tag(log,interval(0.1,10))"),
]
# Each distribution's levels, the mass at which its exact N is largest, and a first rung below N.
HARDEST = {"shattered": (1, 0.1, 64), "rays": (12, 0.16, 128)}


def timed(words: str) -> tuple[float, pd.Series]:
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        results = run(*words.split(), "n_jobs=1", "figures=false", f"out={out}")
        return time.process_time() - start, results.complexity.iloc[0]


def cost() -> None:
    print("| Search | Time | Its winner as one cell | Ratio (target: at most 20) |")
    print("|---|--:|--:|--:|")
    for words, key, interval in SEARCHES:
        timed(f"{words} trials=4")  # loads the solver
        seconds, winner = timed(f"{words} {key}={interval}")
        one_cell, _ = timed(f"{words} {key}={winner[key]}")
        ratio = seconds / one_cell
        print(f"| `{key}={interval}` | {seconds:.1f} s | {one_cell:.1f} s | {ratio:.1f}× |")


def seeds() -> None:
    print("| 20 seeds | Winner's exact N | Within 8% of the best | Reported / exact | Covered |")
    print("|---|--:|--:|--:|--:|")
    for name, (levels, hardest, first_rung) in HARDEST.items():
        key = f"distribution.{name}.mass"
        words = f"distribution={name} {HARD_LINE} n.min={first_rung} {key}={MASSES}"
        winners = pd.DataFrame([timed(f"{words} seed={seed}")[1] for seed in range(20)])
        exact = np.array([rays_complexity(0.05, 0.01, 8, mass, levels) for mass in winners[key]])
        best = rays_complexity(0.05, 0.01, 8, hardest, levels)
        ratios = winners["n_star"] / exact
        covered = (winners["n_low"] <= exact) & (exact <= winners["n_high"])
        print(
            f"| `{name}` | {exact.min()} to {exact.max()} of {best} | {sum(exact >= 0.92 * best)} "
            f"| {ratios.mean():.3f} ± {ratios.sem():.3f} | {covered.sum()} |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"cost": cost, "seeds": seeds}
    for part in sys.argv[1:] or ["cost"]:
        parts[part]()
