"""Read the number of rows that a target needs off the plausible curves."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from ksvm_exp.planning.forecast import RUNGS_TO_EXTRAPOLATE, PlausibleCurves

Floats = NDArray[np.float64]

LEVEL = 0.9
QUANTILES = (0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2)  # an estimate, and its lower and upper limit
_FEWEST_REACHING = 0.25  # the share of the curves that must meet the target for an estimate
_POINT_AMONG_REACHING = 2 / 3  # their median was too small on the tables that were tuned on
LIKELY = 0.8  # the share of the plausible curves that meet the target at `n_likely` rows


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


def read_answer(curves: PlausibleCurves, target: float, *, can_rule_out: bool = True) -> Answer:
    """Without `can_rule_out`, a curve that stays flat may only not have begun to fall."""
    sizes, count = curves.sizes, len(curves.rungs)
    needed = rows_needed(sizes, curves.quantile, count, target)
    middle, low, high = np.quantile(needed, QUANTILES, method="inverted_cdf")

    # The cross-check assumes no family: the interval must hold what the rungs alone say.
    falling = isotonic_regression(plain_quantiles(curves), increasing=False).x
    plain = last_crossings(sizes[:count], falling[None], target)[0]
    if np.isfinite(plain):
        low, high = min(low, plain), max(high, plain)

    def whole(n: float) -> int | None:
        return math.ceil(max(n, sizes[0])) if n < math.inf else None

    cautious = np.quantile(curves.quantile, LIKELY, axis=0, keepdims=True)
    likely = max(rows_needed(sizes, cautious, count, target)[0], middle)
    n_low = math.floor(low) if 0 < low < math.inf else None
    n_high, n_likely = whole(high), whole(min(likely, high))
    if middle == 0:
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


def _size_if_reachable(curves: PlausibleCurves, target: float) -> float:
    """An estimate from the curves that meet the target, for where the median is far out or nowhere.

    A harder target leaves only the steeper curves, so it could get a smaller size than an easier
    one. To prevent that, easier targets are read too, and the largest size counts.
    """
    rungs = len(curves.rungs)
    lowest_errors = curves.quantile[:, rungs - 1 :].min(axis=1)
    others = np.quantile(lowest_errors, np.linspace(_FEWEST_REACHING, 0.75, 21))
    sizes = []
    for each in [target, *others[others > target]]:
        needed = rows_needed(curves.sizes, curves.quantile, rungs, each)
        reaching = needed[np.isfinite(needed)]
        sizes.append(np.quantile(reaching, _POINT_AMONG_REACHING, method="inverted_cdf"))
    return float(max(sizes))


def rows_needed(sizes: Floats, curves: Floats, rungs: int, target: float) -> Floats:
    """For each curve. Beyond the rungs the first crossing counts: one can stop collecting there."""
    best_so_far = np.minimum.accumulate(curves[:, rungs - 1 :], axis=1)
    return last_crossings(sizes, np.hstack([curves[:, : rungs - 1], best_so_far]), target)


def last_crossings(sizes: Floats, curves: Floats, target: float) -> Floats:
    """For each curve, the size from which on it stays at or below the target.

    It is 0 for a curve that never exceeds the target, and infinite for one that ends above it.
    """
    above = curves > target
    last = len(sizes) - 1 - np.argmax(above[:, ::-1], axis=1)
    needed = np.where(above.any(axis=1), np.inf, 0.0)
    crossing = np.flatnonzero(above.any(axis=1) & ~above[:, -1])
    left = last[crossing]
    before = curves[crossing, left]
    after = np.maximum(curves[crossing, left + 1], 1e-9 * target)
    share = np.log(before / target) / np.log(before / after)
    needed[crossing] = sizes[left] * (sizes[left + 1] / sizes[left]) ** share
    return needed


def plain_quantiles(curves: PlausibleCurves) -> Floats:
    """The rungs' measured means plus their margin for δ, not smoothed."""
    count = len(curves.rungs)
    margin = np.median(curves.quantile[:, :count] - curves.mean[:, :count], axis=0)
    return np.array([rung.mean for rung in curves.rungs]) + margin


def rises(curves: PlausibleCurves, unit: float = 1.0) -> bool:
    """Whether some rung has a clearly higher mean error than a smaller one."""
    measured = np.array([rung.mean for rung in curves.rungs])
    variance = np.diag(curves.covariance)
    noise = np.sqrt(np.maximum(variance[:, None] + variance - 2 * curves.covariance, 0))
    return bool(np.triu(measured - measured[:, None] > 3.5 * noise + 0.005 * unit, 1).any())
