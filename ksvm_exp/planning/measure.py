"""The measured learning curve: at each rung, the mean error and how it varies between trials."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ksvm_exp.planning.fits import Fit, Task, run_trial
from ksvm_exp.planning.subsets import trials_at
from ksvm_exp.tables.table import Table
from ksvm_exp.workers import run_local

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Progress = Callable[[int, int], None]  # trials done, trials in all


@dataclass(frozen=True)
class Rung:
    """Failed fits are counted in `statuses`; the other figures are of the fits that ran."""

    n: int
    statuses: Counter[str]
    first_error: str | None
    mean: float
    variance: float  # of the true error between training sets; noisy, so it can be negative
    test_variance: float  # what a finite test set adds to the variance of one fit's score

    @property
    def trials(self) -> int:
        return self.statuses.total()

    @property
    def failed_share(self) -> float:
        return self.statuses["failed"] / self.trials


@dataclass(frozen=True)
class Measurement:
    rows: int
    rungs: list[Rung]
    table_covariance: Floats  # of the rungs' means, had other rows been there to test on
    baseline: float  # the error of always guessing the commonest class


def measure(
    table: Table,
    learner: Any,
    ladder: list[int],
    *,
    trials: int,
    seed: int,
    balanced: bool = False,
    rebalance: bool = False,
    n_jobs: int = 1,
    progress: Progress | None = None,
) -> Measurement:
    tasks = [
        Task(table, learner, rungs, seed, trial, rebalance)
        for trial in range(trials)
        if (rungs := [n for n in ladder if trial < trials_at(n, trials)])
    ]
    fits: list[Fit] = []
    for done, trial_fits in enumerate(run_local(run_trial, tasks, n_jobs), start=1):
        fits += trial_fits
        if progress:
            progress(done, len(tasks))
    fits.sort(key=lambda fit: fit.trial)  # sums must not depend on which worker finished first

    # Balanced error averages over classes; plain error is the same with one class of all rows.
    strata = table.y if balanced else np.zeros(table.rows, dtype=np.intp)
    summaries = [
        _summarise([fit for fit in fits if fit.n == n], strata, table.groups) for n in ladder
    ]
    influences = np.column_stack([influence for _, influence in summaries])
    commonest = np.bincount(table.y).max() / table.rows
    return Measurement(
        rows=table.rows,
        rungs=[rung for rung, _ in summaries],
        table_covariance=_resampling_covariance(influences, table.groups, strata),
        baseline=float(1 - 1 / len(table.classes) if balanced else 1 - commonest),
    )


def _summarise(fits: list[Fit], strata: Codes, groups: Codes) -> tuple[Rung, Floats]:
    """The rung, and how far each row moves its mean."""
    n, rows = fits[0].n, len(strata)
    statuses = Counter(fit.status for fit in fits)
    first_error = next((fit.error for fit in fits if fit.error), None)
    scored = [fit for fit in fits if fit.status != "failed"]
    if len(scored) < 2:
        return Rung(n, statuses, first_error, np.nan, np.nan, np.nan), np.zeros(rows)

    tested, missed = np.zeros(rows), np.zeros(rows)
    for fit in scored:
        tested[fit.test] += 1
        missed[fit.test] += fit.wrong
    difficulty = missed / np.maximum(tested, 1)
    stratum_rows = np.bincount(strata, weights=tested > 0)
    weight = (tested > 0) / (np.maximum(stratum_rows, 1) * np.count_nonzero(stratum_rows))[strata]
    stratum_error = np.bincount(strata, weights=difficulty) / np.maximum(stratum_rows, 1)
    variance, test_variance = _between_trials(scored, difficulty, tested, weight * rows, groups)
    rung = Rung(n, statuses, first_error, float(weight @ difficulty), variance, test_variance)
    return rung, weight * (difficulty - stratum_error[strata])


def _between_trials(
    fits: list[Fit], difficulty: Floats, tested: Floats, weight: Floats, groups: Codes
) -> tuple[float, float]:
    """Split the variance of the fits' scores into that of their true errors, and test noise.

    Once each row's own difficulty is taken off, test rows of different groups have only the
    fit's true error in common, so the mean product of their residuals estimates its variance.
    """
    products, noises = [], []
    for fit in fits:
        rows = fit.test[tested[fit.test] > 1]
        members = np.bincount(groups[rows])
        pairs = len(rows) ** 2 - members @ members
        if not pairs:
            continue
        residual = (fit.wrong[tested[fit.test] > 1] - difficulty[rows]) * weight[rows]
        residual *= np.sqrt(tested[rows] / (tested[rows] - 1))  # the row's mean includes this fit
        squares = np.sum(np.bincount(groups[rows], weights=residual) ** 2)
        products.append((residual.sum() ** 2 - squares) / pairs)
        noises.append(squares / len(rows) ** 2)
    if not products:
        return np.nan, np.nan
    return float(np.mean(products)), float(np.mean(noises))


def _resampling_covariance(influences: Floats, groups: Codes, strata: Codes) -> Floats:
    """The covariance that resampling whole groups of the table would give, in closed form."""
    rows = len(groups)
    membership = sparse.csr_array((np.ones(rows), (groups, np.arange(rows))))
    by_group = membership @ influences
    count = len(by_group)
    covariance = by_group.T @ by_group * count / (count - 1)
    # No errors seen is not the same as no errors: allow for one more group in each class.
    groups_in = np.array([len(np.unique(groups[strata == k])) for k in np.unique(strata)])
    return covariance + np.sum((1 / (len(groups_in) * (groups_in + 1))) ** 2)
