"""Does `plan` tell the truth? Plan from a 500-row pilot, where the true answer is known.

The target is the error that N rows truly give with probability 1 − δ, so the true answer is N.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.preprocessing import StandardScaler

from ksvm_exp.calibration.backtest_problems import HELD_OUT, Problem
from ksvm_exp.planning.answer import QUANTILES, read_answer
from ksvm_exp.planning.forecast import Forecast
from ksvm_exp.planning.outcome import work_out
from ksvm_exp.planning.request import Request
from ksvm_exp.tables.table import Table
from ksvm_exp.workers import run_local

PILOT_ROWS = 500
DELTA = 0.1
_TRUE_SIZES = (250, 1000, 2000, 4000)
_DIGITS_SIZES = (250, 700, 1000, 1400)  # there are 1,797 in all
_TEST_ROWS = 20_000


@dataclass(frozen=True)
class _Task:
    problem: Problem
    repeats: int
    seed: int


def run_backtest(
    repeats: int = 1, seed: int = 0, n_jobs: int = 1, problems: Sequence[Problem] = HELD_OUT
) -> pd.DataFrame:
    """One row for each problem, pilot and true answer. `repeats` is the pilots a problem."""
    tasks = [_Task(problem, repeats, seed) for problem in problems]
    table = pd.concat(run_local(_backtest_problem, tasks, n_jobs))
    return table.sort_values(["problem", "pilot", "n_true"], ignore_index=True)


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem, one for each reach (true answer over pilot), and `pooled` last.

    coverage        the share of intervals for N that hold the truth; an open end holds anything
    coverage_se     its standard error over pilots, as one pilot's answers hit or miss together
    bounded         the share of intervals that have an upper limit
    median_width    n_high / n_low, infinite without an upper limit
    median_error    the factor between n_star and the truth, infinite without an n_star
    error_coverage  the share of intervals for the error at the true N that hold the true error
    error_width     their median width
    """
    reach = pd.cut(
        table["n_true"] / PILOT_ROWS,
        [0, 1, 2, 4, 8],
        labels=["inside the pilot", "up to 2×", "up to 4×", "up to 8×"],
    )
    parts = [*table.groupby("problem"), *table.groupby(reach, observed=True), ("pooled", table)]
    return pd.DataFrame([{"problem": name, **_summary(part)} for name, part in parts])


def _summary(part: pd.DataFrame) -> dict[str, float]:
    by_pilot = part.groupby(["problem", "pilot"])["covered"].mean()
    ratio = part["n_star"] / part["n_true"]
    return {
        "cases": len(part),
        "coverage": part["covered"].mean(),
        "coverage_se": by_pilot.sem(),
        "bounded": part["n_high"].notna().mean(),
        "median_width": (part["n_high"] / part["n_low"]).fillna(np.inf).median(),
        "median_error": np.maximum(ratio, 1 / ratio).fillna(np.inf).median(),
        "error_coverage": part["target"].between(part["error_low"], part["error_high"]).mean(),
        "error_width": (part["error_high"] - part["error_low"]).median(),
    }


def _backtest_problem(task: _Task) -> pd.DataFrame:
    problem = task.problem
    key = [task.seed, crc32(problem.name.encode())]
    fits = min(10 + 10 * task.repeats, 200)
    targets = true_errors(problem, fits, np.random.default_rng([*key, 0]))
    rows = []
    for pilot in range(task.repeats):
        table = draw_pilot(problem, np.random.default_rng([*key, 1, pilot]))
        curves = work_out(table, problem.learner, Request(delta=DELTA, seed=pilot)).curves
        assert curves is not None, "the backtest's learners do not fail"
        rows += [
            {"problem": problem.name, "pilot": pilot, **judge(curves, n_true, target)}
            for n_true, target in targets.items()
        ]
    return pd.DataFrame(rows).astype(dict.fromkeys(("n_star", "n_low", "n_high"), float))


def judge(curves: Forecast, n_true: int, target: float) -> dict[str, object]:
    answer = read_answer(curves, target)
    bands = np.quantile(curves.quantile, QUANTILES[1:], axis=0)
    low, high = (np.interp(np.log(n_true), np.log(curves.sizes), band) for band in bands)
    return {
        "n_true": n_true,
        "target": target,
        "status": answer.status,
        "n_star": answer.n_star,
        "n_low": answer.n_low,
        "n_high": answer.n_high,
        "covered": (answer.n_low or 0) <= n_true <= (answer.n_high or np.inf),
        "error_low": low,
        "error_high": high,
    }


def draw_pilot(problem: Problem, rng: np.random.Generator) -> Table:
    if problem.sample is None:
        X, y = load_digits(return_X_y=True)
        rows = rng.permutation(len(y))[:PILOT_ROWS]
        X, y = X[rows], y[rows]
    else:
        X, y = problem.sample(PILOT_ROWS, rng)
    names = [f"column_{k + 1}" for k in range(X.shape[1])]
    return Table(X, y, np.arange(y.max() + 1), names, groups=np.arange(len(y)))


def true_errors(problem: Problem, fits: int, rng: np.random.Generator) -> dict[int, float]:
    """The error that a share δ of fresh training sets exceed. None of `plan`'s code is used."""
    if problem.sample is None:
        return _true_digits_errors(problem, fits, rng)
    X, y = problem.sample(_TEST_ROWS, rng)
    errors = {
        n: [np.mean(_predict(problem, *problem.sample(n, rng), X, rng) != y) for _ in range(fits)]
        for n in _TRUE_SIZES
    }
    return {n: _upper_quantile(values) for n, values in errors.items()}


def _true_digits_errors(problem: Problem, fits: int, rng: np.random.Generator) -> dict[int, float]:
    """Digits cannot be drawn afresh, so fits are scored on the rows that they leave out.

    Scores on so few rows scatter more than true errors do. Their mean is sound; the scatter
    round it comes from fits to 250 rows, which leave plenty, and is scaled with the mean.
    """
    X, y = load_digits(return_X_y=True)

    def scores(size: int) -> NDArray[np.float64]:
        splits = (np.split(rng.permutation(len(y)), [size]) for _ in range(fits))
        return np.array(
            [np.mean(_predict(problem, X[a], y[a], X[b], rng) != y[b]) for a, b in splits]
        )

    errors = {n: scores(n) for n in _DIGITS_SIZES}
    smallest = errors[_DIGITS_SIZES[0]]
    margin = _upper_quantile(smallest) / smallest.mean()
    return {n: float(margin * values.mean()) for n, values in errors.items()}


def _upper_quantile(errors: Sequence[float] | NDArray[np.float64]) -> float:
    return float(np.quantile(errors, 1 - DELTA, method="median_unbiased"))


def _predict(
    problem: Problem, X: NDArray, y: NDArray, X_test: NDArray, rng: np.random.Generator
) -> NDArray:
    learner = clone(problem.learner)
    if "random_state" in learner.get_params():
        learner.set_params(random_state=int(rng.integers(2**31)))
    scaler = StandardScaler().fit(X)
    varies = scaler.var_ > 0  # as in `plan`, a column that is constant in training is not used
    learner.fit(scaler.transform(X) * varies, y)
    return learner.predict(scaler.transform(X_test) * varies)
