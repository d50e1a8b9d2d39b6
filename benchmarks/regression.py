"""Time one regression trial against the plain scikit-learn script, and print a Markdown table.

usage: python benchmarks/regression.py [kernel_ridge] [svr]

Both sides fit the same sample at every rung up to N = 2,048, and score each fit on the same test
points, as many as a study would use. Times are CPU seconds on one thread, the best of a few runs.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import kernel_ridge, svm
from threadpoolctl import threadpool_limits

from ksvm_exp.distributions import Harmonic
from ksvm_exp.learners import SVR, KernelRidge
from ksvm_exp.losses import TEST_BLOCK
from ksvm_exp.trial.problem import Problem, Purpose, TestSize
from ksvm_exp.trial.tasks import run_trial

RUNGS = [round(4 * 2 ** (step / 2)) for step in range(19)]
TEST_SIZE = TestSize(TEST_BLOCK, 32 * TEST_BLOCK, per_sample=4)
DIMENSIONS = (4, 30)

# For each: the learner, its counterpart, and how many times as fast the learner should be.
PARTS = {
    "kernel_ridge": (KernelRidge(), kernel_ridge.KernelRidge(alpha=0.1, kernel="rbf", gamma=1), 3),
    "svr": (SVR(), svm.SVR(C=1, epsilon=0.1, gamma=1), 10),
}


def native_trial(problem: Problem) -> list[float]:
    return [row["risk"] for row in run_trial(problem, 0, RUNGS)]


def plain_trial(problem: Problem, model: Any) -> list[float]:
    distribution = problem.distribution
    X, y = problem.training_sample(distribution, 0, RUNGS[-1])
    blocks = range(TEST_SIZE.at(RUNGS[-1]) // TEST_BLOCK)
    streams = [problem.rng(0, Purpose.TEST, block) for block in blocks]
    X_test = np.vstack([distribution.sample_inputs(TEST_BLOCK, rng) for rng in streams])
    target = distribution.bayes_rule(X_test)
    risks = []
    for n in RUNGS:
        m = TEST_SIZE.at(n)
        predictions = model.fit(X[:n], y[:n]).predict(X_test[:m])
        risks.append(distribution.bayes_risk + np.mean((predictions - target[:m]) ** 2))
    return risks


def timed(trial: Callable[..., list[float]], *arguments: Any) -> tuple[float, np.ndarray]:
    seconds = []
    for _ in range(3):
        start = time.process_time()
        risks = trial(*arguments)
        seconds.append(time.process_time() - start)
    return min(seconds), np.array(risks)


def compare(name: str, d: int) -> None:
    learner, model, target = PARTS[name]
    problem = Problem(Harmonic(d=d), learner, seed=0, stream=(0,), test_size=TEST_SIZE)
    native_seconds, native_risks = timed(native_trial, problem)
    plain_seconds, plain_risks = timed(plain_trial, problem, model)
    apart = np.abs(native_risks / plain_risks - 1).max()
    print(
        f"| `{name}`, d = {d} | {native_seconds:.2f} s | {plain_seconds:.2f} s "
        f"| {plain_seconds / native_seconds:.1f}× | {target}× | {apart:.0e} |",
        flush=True,
    )


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"error: no part {min(unknown)}. Choose from: {', '.join(PARTS)}.")
    print("| Trial on `harmonic` | Native | scikit-learn | Ratio | Target | Risks differ by |")
    print("|---|--:|--:|--:|--:|--:|")
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            for dimension in DIMENSIONS:
                compare(part, dimension)
