"""Measure a learning curve: draw subsets, fit at each rung, and summarise the test rows' losses.

A fit gives every test row a loss, whose mean is its error. A row's distance from that mean is its
influence value, from which all the variances here follow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ksvm_exp.errors import InputError
from ksvm_exp.learners.guarded import guarded_fit, seeded
from ksvm_exp.losses import Floats
from ksvm_exp.parallel.pool import run_local
from ksvm_exp.parallel.progress import ProgressBar
from ksvm_exp.planning.learner import PlanLearner, Rows
from ksvm_exp.planning.question import DEFAULT_TRIALS, FOLDS, METRICS, Metric, PlanOptions
from ksvm_exp.tables.table import Table

Scored = list[tuple[NDArray[np.int32], Any]]  # for each fit at one size: test rows, their losses

LARGEST_RUNG = 100_000
_SMALLEST_RUNG = 5
_FEWEST_ROWS = 20
_TEST_ROWS = 5_000  # tested for each fit where the table has them; a whole fold if that is more
_ROWS_PER_RUNG = 250_000  # the training rows that the trials of one large rung may add up to
_UNSEEN_OUTLIERS = 1.4  # most tables show less than the true variance of an unbounded loss


@dataclass(frozen=True)
class Split:
    """One trial's order of the rows: it trains on the front and tests on the back.

    The rows of a group are neighbours in `order`. The last fold is never trained on.
    """

    order: Rows
    boundaries: Rows  # the positions at which groups start, and the end
    pool: int  # the rows in front of the last fold
    ordered: bool  # whether the groups are blocks in time

    def train(self, n: int) -> Rows:
        return np.sort(self.order[:n]) if self.ordered else self.order[:n]

    def test(self, n: int) -> Rows:
        """Rows of groups that the first n rows do not touch."""
        if self.ordered:  # any other block may be next to one that is trained on
            return np.sort(self.order[self.pool :])
        untouched = int(self.boundaries[np.searchsorted(self.boundaries, n)])
        return self.order[max(untouched, min(self.pool, len(self.order) - _TEST_ROWS)) :]


def draw_split(groups: Rows, seed: int, trial: int, ordered: bool = False) -> Split:
    """Each five trials share their folds, so that every row is tested at every rung.

    If the groups are `ordered` in time, a fold is one stretch of time.
    """
    sizes = np.bincount(groups)
    shuffle, fold = divmod(trial, FOLDS)
    if ordered:
        folds = _stretches(len(sizes), shift=shuffle)
    else:
        folds = _deal(sizes, np.random.default_rng([seed, 0, shuffle]))
    rng = np.random.default_rng([seed, 1, trial])
    group_order = rng.permutation(len(sizes))
    group_order = group_order[np.argsort(folds[group_order] == fold, kind="stable")]
    place = np.argsort(group_order)
    rows = np.arange(len(groups)) if ordered else rng.permutation(len(groups))
    return Split(
        order=rows[np.argsort(place[groups[rows]], kind="stable")],
        boundaries=np.concatenate([[0], np.cumsum(sizes[group_order])]),
        pool=int(sizes[folds != fold].sum()),
        ordered=ordered,
    )


def _deal(sizes: Rows, rng: np.random.Generator) -> Rows:
    """Deal groups to folds, the largest first, so that the folds hold about as many rows."""
    shuffled = rng.permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    there_and_back = np.concatenate([np.arange(FOLDS), np.arange(FOLDS)[::-1]])
    folds = np.empty(len(sizes), dtype=np.intp)
    folds[largest_first] = np.resize(there_and_back, len(sizes))
    return folds


def _stretches(blocks: int, shift: int) -> Rows:
    """The fold of each block, where folds are runs of blocks that start `shift` blocks early."""
    return (np.arange(blocks) + shift) % blocks * FOLDS // blocks


def largest_size(groups: Rows, ordered: bool = False) -> int:
    """The most rows that every trial can train on."""
    sizes = np.bincount(groups)
    if ordered:
        choices = [_stretches(len(sizes), shift) for shift in range(len(sizes))]
    else:  # dealt folds differ in their members, never in their sizes
        choices = [_deal(sizes, np.random.default_rng(0))]
    return len(groups) - int(max(np.bincount(folds, weights=sizes).max() for folds in choices))


def choose_ladder(table: Table, sizes: Sequence[Any] | None = None) -> list[int]:
    """The sizes to train on; none if the table is too small to measure anything.

    By default they are √2 apart near the top, where the extrapolation starts, and 2 further down.
    """
    if table.rows < _FEWEST_ROWS or table.n_groups < FOLDS:
        return []
    largest = largest_size(table.groups, table.ordered)
    if sizes is None:
        top, halvings = min(largest, LARGEST_RUNG), [0, 0.5, 1, 1.5, *range(2, 20)]
        return sorted({n for k in halvings if (n := round(top / 2**k)) >= _SMALLEST_RUNG})
    if not sizes:
        raise InputError("sizes is empty. Give some, such as sizes=[20,40,80], or leave it out.")
    for size in sizes:
        is_number = isinstance(size, Real) and not isinstance(size, bool)
        # Allow for rounding, as in the 20.000000000000004 of np.geomspace.
        if not (is_number and abs(size) < math.inf and abs(size - round(size)) <= 1e-6):
            raise InputError(f"sizes must be whole numbers of rows, and one is {size!r}.")
        if not 2 <= round(size) <= largest:
            raise InputError(
                f"sizes must lie between 2 and {largest}, as a fifth of the rows is kept for "
                f"testing, and one is {round(size)}."
            )
    return sorted({round(size) for size in sizes})


def _trials_at(n: int, trials: int) -> int:
    """Large rungs get fewer trials: they cost the most and vary the least."""
    affordable = _ROWS_PER_RUNG * trials // (DEFAULT_TRIALS * n) // FOLDS * FOLDS
    return max(FOLDS, min(trials, affordable))


@dataclass(frozen=True)
class Experiment:
    """One learner's part of a plan, with the table as it was read for that learner."""

    table: Table
    learner: PlanLearner
    options: PlanOptions

    @property
    def metric(self) -> Metric:
        return METRICS[self.options.metric]


@dataclass(frozen=True)
class SubsetFit:
    n: int
    trial: int
    status: str  # ok, one_class, unconverged or failed
    test: NDArray[np.int32]
    losses: NDArray[Any] | None  # for each row of `test`; None if it failed or cannot be scored
    error: str | None = None


def run_trials(
    experiment: Experiment,
    ladder: list[int],
    trials: int,
    n_jobs: int = 1,
    bar: ProgressBar | None = None,
) -> list[SubsetFit]:
    """Fit nested subsets of each size in each trial. The fits come in the order of the trials."""
    name, bar = experiment.learner.name, bar or ProgressBar()
    numbers = range(min(trials, _trials_at(ladder[0], trials)))
    bar.begin(f"fitting {name}", len(numbers))
    run_trial = partial(_run_trial, experiment, ladder, trials)
    fits: list[SubsetFit] = []
    for own in run_local(run_trial, numbers, n_jobs, lambda k: f"trial {k} of the learner {name}"):
        fits += own
        bar.advance()
    # Sums must not depend on which worker finished first.
    return sorted(fits, key=lambda fit: fit.trial)


def _run_trial(
    experiment: Experiment, ladder: list[int], trials: int, trial: int
) -> list[SubsetFit]:
    table, learner, metric = experiment.table, experiment.learner, experiment.metric
    split = draw_split(table.groups, experiment.options.seed, trial, table.ordered)
    seed = int(np.random.default_rng([experiment.options.seed, 2, trial]).integers(2**31))
    estimator = seeded(learner.estimator, seed)

    def test_losses(train: Rows, test: Rows) -> NDArray[Any] | None:
        response = learner.respond(estimator, table, train, test, metric.scorer.response)
        return metric.losses(table.y[test], len(table.classes), response)

    fits = []
    for n in (n for n in ladder if trial < _trials_at(n, trials)):
        train, test = split.train(n), split.test(n)
        fit = guarded_fit(partial(test_losses, train, test), seed)
        if fit.error is not None:
            status = "failed"
        elif table.has_classes and np.ptp(table.y[train]) == 0:
            status = "one_class"
        else:
            status = "ok" if fit.converged else "unconverged"
        fits.append(SubsetFit(n, trial, status, test.astype(np.int32), fit.value, fit.error))
    return fits


@dataclass(frozen=True)
class Rung:
    """The fits at one size. Failed ones are counted, and enter no other figure."""

    n: int
    trials: int
    failed: int
    mean: float = np.nan
    variance: float = np.nan  # of the true error between training sets; noisy, so maybe negative
    test_variance: float = np.nan  # what a finite test set adds to the variance of one fit's score
    row_variance: float = np.nan  # that of a score on m test rows, in whole groups, is this/m


@dataclass(frozen=True)
class Measurement:
    rows: int
    rungs: list[Rung]
    table_covariance: Floats  # of the rungs' means, had other rows been there to test on
    baseline: float  # the error of guessing
    largest: float = 1.0  # no error exceeds it
    upward_widening: float = 1.0

    @property
    def unit(self) -> float:
        """The size of a large error: 1 for a share, and for a numeric label what was measured."""
        if np.isfinite(self.largest):
            return 1.0
        return 4 * max(self.rungs[-1].mean, 1e-12 * self.baseline)


def measure(
    experiment: Experiment, fits: list[SubsetFit], less: list[SubsetFit] | None = None
) -> Measurement:
    """Summarise the losses of `fits` at each size, or their differences from those of `less`.

    `less` holds another learner's fits to the same subsets. Only subsets that both scored count.
    """
    table, metric = experiment.table, experiment.metric
    # A metric averages within each stratum, and then over the strata.
    strata = table.y if metric.scorer.by_class else np.zeros(table.rows, dtype=np.intp)
    rungs, influences = [], []
    for n in sorted({fit.n for fit in fits}):
        pairs = [(a, b) for a, b in zip(fits, less or fits, strict=True) if a.n == n]
        both = [(a, b) for a, b in pairs if a.losses is not None and b.losses is not None]
        scored = _scored([a for a, _ in both], experiment)
        failed = sum(a.status == "failed" for a, _ in pairs)
        if less:
            others = zip(scored, _scored([b for _, b in both], experiment), strict=True)
            scored = [(test, np.subtract(a, b, dtype=float)) for (test, a), (_, b) in others]
            failed = len(pairs) - len(both)
        rung, influence = _summarise(Rung(n, len(pairs), failed), scored, strata, table.groups)
        rungs.append(rung if less else replace(rung, mean=max(rung.mean, 0.0)))
        influences.append(influence)

    # The covariance that resampling whole groups would give, in closed form.
    membership = sparse.csr_array((np.ones(table.rows), (table.groups, np.arange(table.rows))))
    by_group = membership @ np.column_stack(influences)
    covariance = by_group.T @ by_group * table.n_groups / (table.n_groups - 1)
    if np.isfinite(metric.largest):
        # Allow for one more wrong group, so that seeing no error is not certainty.
        unseen = _variance_of_one_more_miss(table.groups, strata)
        if table.ordered or less:
            # A whole wrong block would add ± 8 points, however many rows there are, and swamp any
            # difference. Here the further group is only as extreme as the most extreme one seen.
            one_row = _variance_of_one_more_miss(np.arange(table.rows), strata)
            unseen = np.clip(np.max(by_group[:, -1] ** 2), one_row, unseen)
        covariance += unseen
    else:
        covariance *= _UNSEEN_OUTLIERS
    baseline = metric.error_of_guessing(table)
    return Measurement(
        table.rows, rungs, covariance, baseline, metric.largest, metric.upward_widening
    )


def _variance_of_one_more_miss(groups: Rows, strata: Rows) -> float:
    """The square of what one more wrong group would add to the mean, summed over the strata."""
    groups_in = np.array([len(np.unique(groups[strata == k])) for k in np.unique(strata)])
    return float(np.sum((1 / (len(groups_in) * (groups_in + 1))) ** 2))


def _scored(fits: list[SubsetFit], experiment: Experiment) -> Scored:
    scored = [(fit.test, fit.losses) for fit in fits] if len(fits) >= 2 else []
    is_rmse = experiment.options.metric == "rmse"
    return _unbiased_rmse(scored, experiment.table.rows) if scored and is_rmse else scored


def _unbiased_rmse(scored: Scored, rows: int) -> Scored:
    """Move each fit's RMSE to the whole table, since the root of a small test set's mean is low.

    Its mean square there is that on its test rows, times how much harder all rows are. The losses
    of an RMSE r lie on the tangent of the square root: r/2 + e²/(2r) for the residual e.
    """
    squares = [(test, (losses - losses.mean() / 2) * 2 * losses.mean()) for test, losses in scored]
    difficulty, tested = _mean_by_row(squares, rows)
    overall = difficulty[tested > 0].mean()
    corrected = []
    for test, own in squares:
        root = math.sqrt(max(own.mean() * overall / (difficulty[test].mean() or 1), 0))
        corrected.append((test, root / 2 + own / (2 * root) if root else own))
    return corrected


def _mean_by_row(scored: Scored, rows: int) -> tuple[Floats, Floats]:
    """Each row's mean loss, which is its difficulty, and how many fits were tested on it."""
    tested, lost = np.zeros(rows), np.zeros(rows)
    for test, losses in scored:
        tested[test] += 1
        lost[test] += losses
    return lost / np.maximum(tested, 1), tested


def _summarise(counts: Rung, scored: Scored, strata: Rows, groups: Rows) -> tuple[Rung, Floats]:
    """Return the rung with its mean and variances, and each row's influence on that mean."""
    rows = len(strata)
    if not scored:
        return counts, np.zeros(rows)
    difficulty, tested = _mean_by_row(scored, rows)
    stratum_rows = np.bincount(strata, weights=tested > 0)
    weight = (tested > 0) / (np.maximum(stratum_rows, 1) * np.count_nonzero(stratum_rows))[strata]
    stratum_error = np.bincount(strata, weights=difficulty) / np.maximum(stratum_rows, 1)
    variance, test_variance = _between_trials(scored, difficulty, tested, weight * rows, groups)
    squares = 0.0
    for test, losses in scored:
        influence = weight[test] * rows * (losses - stratum_error[strata[test]])
        squares += np.sum(np.bincount(groups[test], weights=influence) ** 2)
    figures = float(weight @ difficulty), variance, test_variance, squares / tested.sum()
    rung = Rung(counts.n, counts.trials, counts.failed, *figures)
    return rung, weight * (difficulty - stratum_error[strata])


def _between_trials(
    scored: Scored, difficulty: Floats, tested: Floats, weight: Floats, groups: Rows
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
