"""From an experiment to its answers: the rows needed, and the difference from another learner."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize import isotonic_regression, minimize_scalar, nnls

from ksvm_exp.analysis.complexity import last_crossings
from ksvm_exp.losses import Floats
from ksvm_exp.parallel.progress import ProgressBar
from ksvm_exp.planning.forecast import (
    MULTIPLES,
    QUANTILES,
    RUNGS_TO_EXTRAPOLATE,
    PosteriorCurves,
    band_columns,
    covariance_of_means,
    draw_spreads,
    forecast,
)
from ksvm_exp.planning.measure import (
    LARGEST_RUNG,
    Experiment,
    Measurement,
    SubsetFit,
    choose_ladder,
    largest_size,
    measure,
    run_trials,
)
from ksvm_exp.planning.posterior import DRAWS
from ksvm_exp.tables.table import Table

DIFFERENCE_COLUMNS = ["learner", "n", *band_columns("difference"), "chance_ahead"]
FEWEST_IN_CLASS = 10
_FEWEST_REACHING = 0.25  # the share of the curves that must meet the target for an estimate
_POINT_AMONG_REACHING = 2 / 3  # their median was too small on the tables that were tuned on
_EXPONENTS = (0.05, 3.0)  # of the power law
_LIKELY = 0.8  # the share of the plausible curves that meet the target at `n_likely` rows


@dataclass(frozen=True)
class Answer:
    """A number that is None is not known; the status says why.

    measured      n_star lies among the sizes that were trained on
    extrapolated  n_star lies beyond them
    below_ladder  the smallest size already meets the target
    unreachable   hardly any plausible curve meets the target before the horizon
    too_small     the table cannot tell whether, or where, the target is met
    failed        the learner fails on the largest subsets
    no_target     none was asked for
    """

    status: str
    n_star: int | None = None
    n_low: int | None = None
    n_high: int | None = None
    n_likely: int | None = None


@dataclass(frozen=True)
class RowEstimate:
    """An experiment's answer, and what it rests on. The defaults are those before any fit."""

    experiment: Experiment
    answer: Answer = Answer("too_small")
    fits: list[SubsetFit] = field(default_factory=list)
    measurement: Measurement | None = None
    curves: PosteriorCurves | None = None


def estimate_rows(
    experiment: Experiment, n_jobs: int = 1, bar: ProgressBar | None = None
) -> RowEstimate:
    """Run one learner's trials, and find the rows that it needs."""
    table, options = experiment.table, experiment.options
    ladder = choose_ladder(table, options.sizes)
    if not ladder:
        return RowEstimate(experiment)
    fits = run_trials(experiment, ladder, options.trials, n_jobs, bar)
    measurement = measure(experiment, fits)
    curves = forecast(measurement, options.delta, options.seed)
    answer = Answer("no_target" if curves else "failed")
    if curves and options.target_error is not None:
        # A flat curve counts as finished only if enough independent cases were trained on.
        decisive = table.n_groups >= 100 and not stops_short(table, ladder[-1])
        if experiment.metric.scorer.by_class:
            decisive &= min(groups_by_class(table).values()) >= FEWEST_IN_CLASS
        answer = read_answer(curves, options.target_error, can_rule_out=decisive)
    return RowEstimate(experiment, answer, fits, measurement, curves)


def stops_short(table: Table, top: int) -> bool:
    """Whether the user's sizes end at under half of what the table allows."""
    return 2 * top < min(largest_size(table.groups, table.ordered), LARGEST_RUNG)


def groups_by_class(table: Table) -> dict[str, int]:
    """How many independent cases each class has."""
    return {
        str(name): len(np.unique(table.groups[table.y == k]))
        for k, name in enumerate(table.classes)
    }


def read_answer(curves: PosteriorCurves, target: float, *, can_rule_out: bool = True) -> Answer:
    """Find the rows that meet `target`. Only with `can_rule_out` can it be called unreachable."""
    sizes, count = curves.sizes, len(curves.rungs)
    needed = _rows_needed(sizes, curves.quantile, count, target)
    middle, low, high = np.quantile(needed, QUANTILES, method="inverted_cdf")

    # The cross-check assumes no family: the interval must hold what the rungs alone say.
    falling = isotonic_regression(plain_quantiles(curves), increasing=False).x
    plain = last_crossings(sizes[:count], falling[None], target)[0]
    if np.isfinite(plain):
        low, high = min(low, plain), max(high, plain)

    def whole(n: float) -> int | None:
        return math.ceil(max(n, sizes[0])) if n < math.inf else None

    cautious = np.quantile(curves.quantile, _LIKELY, axis=0, keepdims=True)
    likely = max(_rows_needed(sizes, cautious, count, target)[0], middle)
    n_low = math.floor(low) if 0 < low < math.inf else None
    n_low = n_low or curves.fails_at  # a failed fit misses the target
    n_high, n_likely = whole(high), whole(min(likely, high))
    if middle == 0 and not curves.fails_at:
        return Answer("below_ladder", None, None, n_high, n_likely)
    if np.isfinite(needed).mean() >= _FEWEST_REACHING:
        best = max(min(middle, _size_if_reachable(curves, target)), low)
        status = "measured" if best <= sizes[count - 1] else "extrapolated"
        return Answer(status, whole(best), n_low, n_high, n_likely)
    if low < math.inf:
        return Answer("too_small", None, n_low, None)
    if can_rule_out and count >= RUNGS_TO_EXTRAPOLATE:
        return Answer("unreachable", None, int(sizes[-1]), None)
    return Answer("too_small", None, int(sizes[count - 1]), None)


def _size_if_reachable(curves: PosteriorCurves, target: float) -> float:
    """An estimate from the curves that meet the target, for where the median is far out or nowhere.

    A harder target leaves only the steeper curves, so it could get a smaller size than an easier
    one. To prevent that, easier targets are read too, and the largest size counts.
    """
    rungs = len(curves.rungs)
    lowest_errors = curves.quantile[:, rungs - 1 :].min(axis=1)
    others = np.quantile(lowest_errors, np.linspace(_FEWEST_REACHING, 0.75, 21))
    sizes = []
    for each in [target, *others[others > target]]:
        needed = _rows_needed(curves.sizes, curves.quantile, rungs, each)
        reaching = needed[np.isfinite(needed)]
        sizes.append(np.quantile(reaching, _POINT_AMONG_REACHING, method="inverted_cdf"))
    return float(max(sizes))


def _rows_needed(sizes: Floats, curves: Floats, rungs: int, target: float) -> Floats:
    """Each curve's crossing. Beyond the rungs the first counts: one can stop collecting there."""
    best_so_far = np.minimum.accumulate(curves[:, rungs - 1 :], axis=1)
    return last_crossings(sizes, np.hstack([curves[:, : rungs - 1], best_so_far]), target)


def plain_quantiles(curves: PosteriorCurves) -> Floats:
    """The rungs' measured means plus their margin for δ, not smoothed."""
    count = len(curves.rungs)
    margin = np.median(curves.quantile[:, :count] - curves.mean[:, :count], axis=0)
    return curves.measured + margin


def fit_power_law(n: ArrayLike, error: ArrayLike, noise: ArrayLike = 1e-6) -> dict[str, float]:
    """Fit floor + scale·n^(−exponent) by least squares; `noise` is each error's standard deviation.

    Floor and scale are at least 0. Unless `identifiable`, other values fit as well.
    Given the exponent the fit is linear, so only that is searched, and no start is needed.
    """
    sizes, errors = np.asarray(n, dtype=float), np.asarray(error, dtype=float)
    weights = 1 / np.broadcast_to(noise, sizes.shape)
    top = sizes.max()

    def solve(exponent: float) -> tuple[Floats, float]:
        design = np.column_stack([np.ones(len(sizes)), (sizes / top) ** -exponent])
        coefficients, distance = nnls(design * weights[:, None], errors * weights)
        return coefficients, distance**2

    grid = np.geomspace(*_EXPONENTS, 80)
    misfit = np.array([solve(exponent)[1] for exponent in grid])
    best = int(np.argmin(misfit))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = minimize_scalar(lambda c: solve(c)[1], bounds=bracket, options={"xatol": 1e-10})
    (floor, excess), _ = solve(found.x)

    plausible = grid[misfit <= misfit.min() + 2.71]  # the exponent's 90% profile interval
    identifiable = (
        len(sizes) >= 4
        and excess > 0
        and grid[0] < plausible.min()
        and plausible.max() < min(grid[-1], 3 * plausible.min())
    )
    law = {"floor": float(floor), "scale": float(excess * top**found.x), "exponent": float(found.x)}
    return law | {"identifiable": bool(identifiable)}


def paired_differences(first: RowEstimate, other: RowEstimate) -> pd.DataFrame:
    """`other`'s mean error less `first`'s, at each rung and at multiples of the table's rows.

    At a rung it is the observed difference, with Student's interval from the covariance of the
    paired losses. Only sizes at which both learners work have a row.
    """
    table, rows = first.experiment.table, []
    if first.measurement and other.measurement and first.curves and other.curves:
        rng = np.random.default_rng([first.experiment.options.seed, 4])
        paired = measure(first.experiment, other.fits, less=first.fits)
        rungs = paired.rungs[-min(len(first.curves.rungs), len(other.curves.rungs)) :]
        n = np.array([rung.n for rung in rungs], dtype=float)
        unit = max(first.measurement.unit, other.measurement.unit)
        spreads = draw_spreads(rungs, table.rows, unit, n, DRAWS, rng)
        errors = np.sqrt(np.diag(covariance_of_means(paired, rungs, spreads)))
        student = stats.t(table.n_groups - 1)
        for rung, error in zip(rungs, errors, strict=True):
            ahead = student.cdf(-rung.mean / error) if error else (1 - np.sign(rung.mean)) / 2
            rows.append([rung.n, rung.mean, *rung.mean + error * student.ppf(QUANTILES[1:]), ahead])

        beyond = [times * table.rows for times in MULTIPLES]
        if beyond[-1] in first.curves.sizes and beyond[-1] in other.curves.sizes:
            at_top = rungs[-1].mean + errors[-1] * student.rvs(DRAWS, random_state=rng)
            both = (first.curves, other.curves)
            means = [each.mean[:, np.isin(each.sizes, [n[-1], *beyond])] for each in both]
            draws = extend_difference(at_top, means[0], means[1], rng)
            for size, column in zip(beyond, draws.T, strict=True):
                rows.append([size, *np.quantile(column, QUANTILES), np.mean(column < 0)])
    frame = pd.DataFrame(rows, columns=DIFFERENCE_COLUMNS[1:], dtype=float).astype({"n": "int64"})
    return frame.dropna().assign(learner=other.experiment.learner.name)[DIFFERENCE_COLUMNS]


def extend_difference(
    at_top: Floats, first: Floats, other: Floats, rng: np.random.Generator
) -> Floats:
    """Draw the difference beyond the top rung, from draws of it there and of both mean curves.

        D(n) = D(top) + [other(n) − other(top)] − [first(n) − first(top)]

    The curves have shape (draws, sizes), with the top first. They change independently: on
    LCDB's curves, a correlation between them forecast no better.
    """
    other = rng.permutation(other)
    return at_top[:, None] + (other[:, 1:] - other[:, :1]) - (first[:, 1:] - first[:, :1])
