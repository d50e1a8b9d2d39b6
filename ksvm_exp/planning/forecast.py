"""Many plausible learning curves, each of which agrees with the measured rungs.

Where the rungs cannot tell curves apart, they fan out beyond the table, and so does the answer.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.planning.measure import Measurement, Rung
from ksvm_exp.planning.posterior import DRAWS, draw_mean_curves
from ksvm_exp.planning.spread import draw_spreads, error_quantile, share_within

Floats = NDArray[np.float64]

HORIZON = 100  # curves end at this many times the table's rows
MULTIPLES = (1, 2, 4, 10)
RUNGS_TO_EXTRAPOLATE = 3


@dataclass(frozen=True)
class PlausibleCurves:
    """`mean`, `spread` and `quantile` have one row for each curve, one column for each size."""

    sizes: Floats  # the rungs, then the sizes beyond them
    rungs: list[Rung]
    covariance: Floats  # of the rungs' measured means
    mean: Floats
    spread: Floats  # the standard deviation of the error between training sets
    quantile: Floats  # the error that a share δ of training sets exceed
    floor: Floats  # of shape (curves, 1)
    failed: Floats  # for each size, the share of fits that fail

    def chance(self, target: float) -> Floats:
        """For each size, the probability that a fit to so many new rows meets the target."""
        within = share_within(self.mean, self.spread, self.floor, target)
        return within.mean(axis=0) * (1 - self.failed)

    def gain_over(self, n: int) -> Floats:
        """How far each curve's mean error lies below its own at n rows, which must be a size."""
        return self.mean[:, self.sizes == n] - self.mean

    def interpolate(self, values: Floats, n: float) -> float:
        """Read something that is known at each size at a size between them."""
        return float(np.interp(np.log(n), np.log(self.sizes), values))


def usable_rungs(measurement: Measurement, delta: float) -> list[Rung]:
    """The rungs above the last one at which failed fits alone use up δ."""
    usable: list[Rung] = []
    for rung in measurement.rungs:
        sound = rung.failed_share < delta and np.isfinite(rung.mean)
        usable = [*usable, rung] if sound else []
    return usable


def forecast(measurement: Measurement, delta: float, seed: int) -> PlausibleCurves | None:
    """None if the learner fails at the top rung."""
    rungs = usable_rungs(measurement, delta)
    if not rungs:
        return None
    rng = np.random.default_rng([seed, 3])
    n = np.array([rung.n for rung in rungs], dtype=float)
    sizes = n
    if len(n) >= RUNGS_TO_EXTRAPOLATE:
        sizes = np.concatenate([n, _sizes_beyond(n[-1], measurement.rows)])
    spread = draw_spreads(rungs, measurement.rows, measurement.unit, sizes, DRAWS, rng)
    covariance = _covariance(measurement, rungs, np.median(spread[:, : len(n)], axis=0))
    measured = np.array([rung.mean for rung in rungs])
    mean, floor = draw_mean_curves(n, measured, covariance, sizes, rng)
    mean = np.minimum(mean, measurement.largest)

    # A failed fit misses every target, which leaves less of δ for the fits that ran.
    failed = np.interp(sizes, n, [rung.failed_share for rung in rungs])
    quantile = error_quantile(mean, spread, floor, (delta - failed) / (1 - failed))
    quantile = np.minimum(quantile, measurement.largest)
    return PlausibleCurves(sizes, rungs, covariance, mean, spread, quantile, floor, failed)


def _sizes_beyond(top: float, rows: int) -> Floats:
    steps = rows * 2 ** (np.arange(np.floor(4 * np.log2(top / rows)), 4 * np.log2(HORIZON)) / 4)
    sizes = np.unique(np.round([*steps, *(rows * k for k in (*MULTIPLES, HORIZON))]))
    return sizes[sizes > top]


def _covariance(measurement: Measurement, rungs: list[Rung], spread: Floats) -> Floats:
    """The table is one sample both to test on and to train on, and the trials are few."""
    n = np.array([rung.n for rung in rungs], dtype=float)
    trials = np.array([rung.trials - rung.statuses["failed"] for rung in rungs])
    tested_on = measurement.table_covariance[-len(n) :, -len(n) :]
    shared = np.sqrt(np.minimum.outer(n, n) / np.maximum.outer(n, n))
    from_table = spread * np.sqrt(n / measurement.rows)
    from_trials = spread * np.sqrt((1 - n / measurement.rows) / trials)
    trained_on = np.outer(from_table, from_table) * shared
    return tested_on + trained_on + np.outer(from_trials, from_trials) * shared**2
