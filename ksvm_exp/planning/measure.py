"""The measured learning curve: at each rung, the mean error and how it varies between trials."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ksvm_exp.planning.fits import SubsetFit
from ksvm_exp.planning.metrics import Metric
from ksvm_exp.tables.table import Table

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

# Numeric losses are heavy-tailed, so most tables show less than their true variance.
_UNSEEN_OUTLIERS = 1.4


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
    baseline: float  # the error of guessing
    largest: float = 1.0  # no error exceeds it

    @property
    def unit(self) -> float:
        """The size of a large error: 1 for a share, and for a numeric label what was measured."""
        if np.isfinite(self.largest):
            return self.largest
        return 4 * max(self.rungs[-1].mean, 1e-12 * self.baseline)


def measure(fits: list[SubsetFit], table: Table, metric: Metric) -> Measurement:
    strata = _strata(table, metric)
    ladder = sorted({fit.n for fit in fits})
    summaries = [
        _summarise([fit for fit in fits if fit.n == n], metric, strata, table.groups)
        for n in ladder
    ]
    influences = np.column_stack([influence for _, influence in summaries])
    covariance = _resampling_covariance(influences, table.groups)
    if table.has_classes:
        covariance += _variance_of_one_more_miss(table.groups, strata)
    else:
        covariance *= _UNSEEN_OUTLIERS
    return Measurement(
        rows=table.rows,
        rungs=[rung for rung, _ in summaries],
        table_covariance=covariance,
        baseline=metric.error_of_guessing(table.y),
        largest=metric.largest,
    )


def compare(
    first: list[SubsetFit], second: list[SubsetFit], table: Table, metric: Metric
) -> tuple[Rung, Rung, float]:
    """Two ways of fitting the same subsets, and the standard error of their means' difference."""
    strata = _strata(table, metric)
    first_rung, first_influence = _summarise(first, metric, strata, table.groups)
    second_rung, second_influence = _summarise(second, metric, strata, table.groups)
    variance = _resampling_covariance((first_influence - second_influence)[:, None], table.groups)
    return first_rung, second_rung, float(np.sqrt(variance.item()))


def _strata(table: Table, metric: Metric) -> Codes:
    """A metric averages within each stratum, and then over the strata."""
    return table.y if metric.by_class else np.zeros(table.rows, dtype=np.intp)


def _summarise(
    fits: list[SubsetFit], metric: Metric, strata: Codes, groups: Codes
) -> tuple[Rung, Floats]:
    """The rung, and how far each row moves its mean."""
    n, rows = fits[0].n, len(strata)
    statuses = Counter(fit.status for fit in fits)
    first_error = next((fit.error for fit in fits if fit.error), None)
    scored = [(fit.test, fit.losses) for fit in fits if fit.losses is not None]
    if len(scored) < 2:
        return Rung(n, statuses, first_error, np.nan, np.nan, np.nan), np.zeros(rows)

    scored = metric.over_all_rows(scored, rows)
    tested, lost = np.zeros(rows), np.zeros(rows)
    for test, losses in scored:
        tested[test] += 1
        lost[test] += losses
    difficulty = lost / np.maximum(tested, 1)
    stratum_rows = np.bincount(strata, weights=tested > 0)
    weight = (tested > 0) / (np.maximum(stratum_rows, 1) * np.count_nonzero(stratum_rows))[strata]
    stratum_error = np.bincount(strata, weights=difficulty) / np.maximum(stratum_rows, 1)
    variance, test_variance = _between_trials(scored, difficulty, tested, weight * rows, groups)
    mean = max(float(weight @ difficulty), 0.0)
    rung = Rung(n, statuses, first_error, mean, variance, test_variance)
    return rung, weight * (difficulty - stratum_error[strata])


def _between_trials(
    scored: list[tuple[NDArray[np.int32], Floats]],
    difficulty: Floats,
    tested: Floats,
    weight: Floats,
    groups: Codes,
) -> tuple[float, float]:
    """Split the variance of the fits' scores into that of their true errors, and test noise.

    Once each row's own difficulty is taken off, test rows of different groups have only the
    fit's true error in common, so the mean product of their residuals estimates its variance.
    """
    products, noises = [], []
    for test, losses in scored:
        retested = tested[test] > 1
        rows = test[retested]
        members = np.bincount(groups[rows])
        pairs = len(rows) ** 2 - members @ members
        if not pairs:
            continue
        residual = (losses[retested] - difficulty[rows]) * weight[rows]
        residual *= np.sqrt(tested[rows] / (tested[rows] - 1))  # the row's mean includes this fit
        squares = np.sum(np.bincount(groups[rows], weights=residual) ** 2)
        products.append((residual.sum() ** 2 - squares) / pairs)
        noises.append(squares / len(rows) ** 2)
    if not products:
        return np.nan, np.nan
    return float(np.mean(products)), float(np.mean(noises))


def _resampling_covariance(influences: Floats, groups: Codes) -> Floats:
    """The covariance that resampling whole groups of the table would give, in closed form."""
    rows = len(groups)
    membership = sparse.csr_array((np.ones(rows), (groups, np.arange(rows))))
    by_group = membership @ influences
    count = len(by_group)
    return by_group.T @ by_group * count / (count - 1)


def _variance_of_one_more_miss(groups: Codes, strata: Codes) -> float:
    """No errors seen is not the same as no errors: allow for one more group in each stratum."""
    groups_in = np.array([len(np.unique(groups[strata == k])) for k in np.unique(strata)])
    return float(np.sum((1 / (len(groups_in) * (groups_in + 1))) ** 2))
