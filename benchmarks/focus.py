"""What one N(0.1, 0.1) costs with `focus`, against release 1.1 and against a hand-written script.

usage: python benchmarks/focus.py [--trials=200] [knn] [forest] [boosting] [mlp]

The distribution is `ball`, since a tree learns `halfspace` with its first split. Each way runs in a
process of its own on one thread, two at once, and its CPU time leaves out the imports. A short run
without `focus` counts the fits for each stored row, and its rows are compared with the release's.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from release import RELEASE_1_1, ROOT, environment_of, released_checkout
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from ksvm_exp import run
from ksvm_exp.distributions import Ball

D, EPS, DELTA = 3, 0.1, 0.1
TRIALS_WITHOUT_FOCUS = 20  # the fewer the trials, the more a repeated fit would weigh
LEARNERS = {
    "knn": KNeighborsClassifier(3),
    "forest": RandomForestClassifier(25),
    "boosting": HistGradientBoostingClassifier(max_iter=40),
    "mlp": MLPClassifier((32,), learning_rate_init=0.01),
}


def study(name: str, trials: int, **keys: bool) -> list[float]:
    """N with its interval. The run is left in the directory `run`."""
    results = run(
        distribution="ball",
        d=D,
        learner={name: LEARNERS[name]},
        eps=EPS,
        delta=DELTA,
        trials=trials,
        n_jobs=1,
        figures=False,
        out="run",
        **keys,
    )
    return results.complexity[["n_star", "n_low", "n_high"]].to_numpy(float)[0].tolist()


def focused_study(name: str, trials: int) -> list[float]:
    return study(name, trials, focus=True)


def counted_fits(name: str, trials: int) -> list[float]:
    """How often a study without `focus` calls the learner's `fit`."""
    learner = type(LEARNERS[name])
    with mock.patch.object(learner, "fit", autospec=True, side_effect=learner.fit) as fit:
        study(name, min(trials, TRIALS_WITHOUT_FOCUS))
    return [fit.call_count]


def two_stage_script(name: str, trials: int) -> list[float]:
    """Double N with three fits a step, then run all the trials at three sizes.

    It has no interval and no look-ahead, and it is told that Lp(H) is 0.
    """
    distribution, rng = Ball(d=D), np.random.default_rng(0)

    def risk(n: int) -> float:
        (X, y), (X_test, y_test) = distribution.sample(n, rng), distribution.sample(5000, rng)
        return 1 - clone(LEARNERS[name]).fit(X, y).score(X_test, y_test)

    n = 16
    while max(risk(n) for _ in range(3)) >= EPS:
        n *= 2
    sizes = [n // 2, round(n / math.sqrt(2)), n]
    quantiles = [np.quantile([risk(n) for _ in range(trials)], 1 - DELTA) for n in sizes]
    slope, intercept = np.polyfit(np.log(quantiles), np.log(sizes), 1)
    return [math.exp(intercept + slope * math.log(EPS))]


WAYS = {way.__name__: way for way in (study, focused_study, two_stage_script, counted_fits)}


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    answer: list[float]
    rows: dict[str, pd.DataFrame]  # by table

    def __str__(self) -> str:
        n, *limits = (f"{value:.0f}" for value in self.answer)
        interval = f" [{', '.join(limits)}]" if limits else ""
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB, N = {n}{interval}"


def measure(way: str, name: str, trials: int, checkout: Path) -> Measured:
    """Run one of WAYS in a process of its own, with that checkout's package."""
    command = [sys.executable, Path(__file__).resolve(), f"--way={way}", f"--trials={trials}", name]
    environment = environment_of(checkout) | {"OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
    with tempfile.TemporaryDirectory() as directory:
        child = subprocess.Popen(command, cwd=directory, env=environment, stdout=subprocess.PIPE)
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"failed: {way} {name}")
        tables = {shard.parent for shard in Path(directory).glob("run/*/*.parquet")}
        rows = {table.name: pd.read_parquet(table).set_index(["trial", "n"]) for table in tables}
    seconds, answer = json.loads(printed)
    return Measured(seconds, usage.ru_maxrss / 1000, answer, rows)


def equal_rows(new: Measured, old: Measured) -> str:
    """How many of the fits that both runs stored have the same row, bit for bit."""
    equal = shared = 0
    for table in new.rows.keys() & old.rows.keys():
        ours, theirs = new.rows[table].align(old.rows[table], join="inner")
        equal += ((ours == theirs) | (ours.isna() & theirs.isna())).all(axis=1).sum()
        shared += len(ours)
    return f"{equal} of {shared}"


def main(names: list[str], trials: int) -> None:
    print(
        "| Learner | Release 1.1 | `focus` | Script | Time, of 1.1's (target 0.25) "
        "| Of the script's | Memory (1) | Interval's width (1.25) "
        "| Without `focus`: fits a row (1.05) | Rows equal to 1.1's |"
    )
    print("|---" + "|--:" * 9 + "|")
    with released_checkout(commit=RELEASE_1_1) as release, ThreadPoolExecutor(2) as pool:
        started = {
            name: [
                pool.submit(measure, way, name, trials, release if way == "study" else ROOT)
                for way in WAYS
            ]
            for name in names
        }
        for name, futures in started.items():
            old, new, script, counted = (future.result() for future in futures)
            ratios = [
                new.seconds / old.seconds,
                new.seconds / script.seconds,
                new.megabytes / old.megabytes,
                (new.answer[2] - new.answer[1]) / (old.answer[2] - old.answer[1]),
                counted.answer[0] / sum(map(len, counted.rows.values())),
            ]
            shown = [name, old, new, script, *(f"{ratio:.2f}" for ratio in ratios)]
            print("|", *(f"{each} |" for each in shown), equal_rows(counted, old), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=list(LEARNERS))
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--way", choices=WAYS, help="run this alone, and print its time and answer")
    options = parser.parse_args()
    if unknown := set(options.learners) - set(LEARNERS):
        parser.error(f"no learner {min(unknown)}. Choose from: {', '.join(LEARNERS)}.")
    if options.way:
        started = time.process_time()
        answer = WAYS[options.way](options.learners[0], options.trials)
        print(json.dumps([time.process_time() - started, answer]))
    else:
        main(options.learners, options.trials)
