"""N(ε, δ): the smallest N from which on the tail stays at or below δ."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.analysis.resampling import Floats
from ksvm_exp.analysis.tail import Band, TailEstimator, reaches

_NARROW_BRACKET = 1.05  # where the tail is followed, rungs are added until they are this close
_STRAIGHT_BRACKET = 1.6  # between closer rungs, a smooth quantile is as good as a straight line
_STEEPEST = 6  # a quantile that falls faster than N⁻⁶ is no line on log–log axes
# In units of ε, what stands in on a log axis for an excess of 0, and for an infinite one.
_ZERO_EXCESS, _INFINITE_EXCESS = 1e-8, 100.0


@dataclass(frozen=True)
class Estimate:
    """N(ε, δ) and its 95% limits as crossings between rungs, not rounded; NaN where unknown."""

    status: str
    method: str
    n: float = math.nan
    low: float = math.nan
    high: float = math.nan
    by_tail: bool = False  # whether the tail was followed down to δ, and not the quantile to ε
    wide_brackets: tuple[tuple[int, int], ...] = ()  # pairs of rungs too far apart to interpolate
    interpolation_error: tuple[float, float] = (0.0, 0.0)  # the least and the most, in ln N

    @property
    def resolved(self) -> bool:
        return self.status == "resolved"

    @property
    def rounded(self) -> tuple[float, float, float]:
        """n_star, n_low and n_high: the crossings, rounded up."""
        n, low, high = np.ceil(np.array([self.n, self.low, self.high]) - 1e-9).tolist()
        return n, low, high

    @property
    def imprecision(self) -> float:
        """The interval's longer arm, as a share of N; zero once it is down to one sample."""
        n, low, high = self.rounded
        return max(high - n, n - low) / n if high - low > 1 else 0.0


def estimate(tail: TailEstimator, eps: float, delta: float, stepwise: bool) -> Estimate:
    """Find where the 1 − δ quantile of the excess and its two limits last cross ε.

    Where that quantile moves in steps or jumps, find where the tail crosses δ instead.
    """
    rungs, top = tail.rungs, len(tail.rungs) - 1
    views = [tail, *tail.alternatives()]
    quantiles = np.array(_envelope([view.quantiles(delta) for view in views]))
    last = last_true(reaches(quantiles, eps))
    by_tail = stepwise or _jumps(rungs, quantiles / eps, last)
    if by_tail:
        tails = np.array(_envelope([view.tails(eps) for view in views]))
        last = last_true(tails > delta)
        crossings, wide, error = _from_tails(tail, tails, delta, last)
    else:
        crossings, wide, error = _from_quantiles(rungs, quantiles / eps, last)

    low, n, high = crossings.tolist()
    if last[0] < 0:  # even the first rung may be enough
        # From 2 down there is no other size to try. Above that, the limit is not known.
        low = 1.0 if rungs[0] <= 2 else math.nan
    elif last[0] == top:
        low = rungs[-1] + 1
    if not tail.supports(delta):
        return Estimate("too_few_trials", tail.method, low=low if last[0] >= 0 else math.nan)
    if last[2] == top:
        return Estimate("above_ladder", tail.method, low=low if last[0] >= 0 else math.nan)
    if last[1] < 0:
        return Estimate("below_ladder", tail.method, high=high if last[2] >= 0 else rungs[0])
    status, low = ("no_lower_limit", low) if math.isnan(low) else ("resolved", min(low, n))
    return Estimate(status, tail.method, n, low, max(high, n), by_tail, tuple(wide), error)


def resampled_log_n(tail: TailEstimator, levels: Floats, delta: float, by_tail: bool) -> Floats:
    """Return ln N in each resample. `levels` is ε plus that resample's error of Lp(H)."""
    if by_tail:
        tails = tail.resampled_tails(levels)
        return np.log(_cross_tails(tail, tails, delta, last_true(tails > delta)))
    heights = _log_heights(
        tail.resampled_quantiles(delta) / np.maximum(levels, _ZERO_EXCESS * levels.max())[:, None]
    )
    return np.log(interpolate_crossing(tail.rungs, heights, last_true(heights >= 0)))


def last_crossings(sizes: Floats, curves: Floats, level: float) -> Floats:
    """Return for each curve (a row) the size from which on it stays at or below `level`.

    It is 0 for a curve that never exceeds the level, and infinite for one that ends above it.
    """
    last = last_true(curves > level)
    heights = np.log(np.clip(curves / level, 1e-9, 1e300))
    inside = interpolate_crossing(sizes, heights, last)
    return np.select([last < 0, last == len(sizes) - 1], [0.0, np.inf], inside)


def last_true(failing: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the position of the last True in each row, or −1 if it has none."""
    return np.where(failing, np.arange(failing.shape[1]), -1).max(axis=1)


def interpolate_crossing(sizes: Floats, heights: Floats, last: NDArray[np.intp]) -> Floats:
    """Return where each row of `heights` falls through 0 after position `last`, linearly in ln N.

    Beyond either end, the nearest segment is extended by at most its own length.
    """
    if len(sizes) == 1:
        return np.full(len(heights), sizes[0])
    left = np.clip(last, 0, len(sizes) - 2)
    before, after = (heights[np.arange(len(heights)), left + step] for step in (0, 1))
    beyond = np.where(last < 0, -1.0, 2.0)
    share = np.divide(before, before - after, out=beyond, where=before > after)
    return sizes[left] * (sizes[left + 1] / sizes[left]) ** np.clip(share, -1, 2)


# The crossings of a band's three curves, its wide brackets, and the interpolation error of ln N.
_Crossings = tuple[Floats, list[tuple[int, int]], tuple[float, float]]


def _from_tails(
    tail: TailEstimator, tails: Floats, delta: float, last: NDArray[np.intp]
) -> _Crossings:
    """A stepped tail may cross anywhere in its bracket, so a wide one widens the limits to it."""
    crossings, wide, error = _cross_tails(tail, tails, delta, last), [], (0.0, 0.0)
    for curve in _bracketed(tail.rungs, last):
        left, right = int(tail.rungs[last[curve]]), int(tail.rungs[last[curve] + 1])
        if right > max(left + 1, left * _NARROW_BRACKET):
            wide.append((left, right))
            crossings[curve] = (left + 1, max(crossings[curve], left + 1), right)[curve]
        if curve == 1 and right > left + 1:
            error = math.log(left / crossings[1]), math.log(right / crossings[1])
    return crossings, wide, error


def _from_quantiles(rungs: Floats, relative: Floats, last: NDArray[np.intp]) -> _Crossings:
    """`relative` is the quantile over ε. Where it bends between far rungs, the limits widen."""
    heights = _log_heights(relative)
    crossings = interpolate_crossing(rungs, heights, last)
    if 1 not in _bracketed(rungs, last):
        return crossings, [], (0.0, 0.0)
    left, right = int(rungs[last[1]]), int(rungs[last[1] + 1])
    if right <= max(left + 1, left * _STRAIGHT_BRACKET):
        return crossings, [], (0.0, 0.0)
    usable = np.isfinite(relative[1]) & (relative[1] > _ZERO_EXCESS)
    least, most = _bending_error(np.log(rungs), heights[1], usable, last[1], math.log(crossings[1]))
    if max(-least, most) <= math.log(crossings[2] / crossings[0]) / 2:
        return crossings, [], (least, most)
    return crossings * np.exp([least, 0, most]), [(left, right)], (least, most)


def _bending_error(
    x: Floats, heights: Floats, usable: NDArray[np.bool_], left: int, crossing: float
) -> tuple[float, float]:
    """Bound the error of a crossing that was interpolated between x[left] and x[left + 1].

    By Newton's formula, a parabola through a third point x[k] lies above the chord by
    f[x[left], x[left + 1], x[k]]·(x − x[left])·(x − x[left + 1]). The bound is twice the shift
    that this gives, for the next rung on either side. It is four times that where only one side
    has a rung, since the curve may bend more towards the other.
    """
    right = left + 1
    slope = (heights[right] - heights[left]) / (x[right] - x[left])
    bends = [
        ((heights[k] - heights[left]) / (x[k] - x[left]) - slope) / (x[k] - x[right])
        for k in (left - 1, right + 1)
        if 0 <= k < len(x) and usable[k]
    ]
    safety = 4 if len(bends) == 1 else 2
    # With no third rung, allow for the strongest bend of a parabola that keeps falling.
    bends = bends or [side * slope / (x[right] - x[left]) for side in (1, -1)]
    shifts = safety * np.array([0, *bends]) * (crossing - x[left]) * (x[right] - crossing) / slope
    return max(shifts.min(), x[left] - crossing), min(shifts.max(), x[right] - crossing)


def _jumps(rungs: Floats, relative: Floats, last: NDArray[np.intp]) -> bool:
    """Whether a curve crosses ε in a jump, as where each fit is either flawless or useless."""
    curves = _bracketed(rungs, last)
    left = last[curves]
    before, after = relative[curves, left], relative[curves, left + 1]
    if np.isinf(before).any() or (after <= _ZERO_EXCESS).any():
        return True
    smooth_fall = np.maximum((rungs[left + 1] / rungs[left]) ** _STEEPEST, 2)
    return bool((before > smooth_fall * after).any())


def _bracketed(rungs: Floats, last: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the curves that cross between two rungs."""
    return np.flatnonzero((last >= 0) & (last < len(rungs) - 1))


def _envelope(bands: list[Band]) -> Band:
    lows, highs = [band.low for band in bands], [band.high for band in bands]
    return Band(np.min(lows, axis=0), bands[0].middle, np.max(highs, axis=0))


def _log_heights(relative: Floats) -> Floats:
    return np.log(np.where(relative == np.inf, _INFINITE_EXCESS, relative).clip(_ZERO_EXCESS))


def _cross_tails(
    tail: TailEstimator, tails: Floats, delta: float, last: NDArray[np.intp]
) -> Floats:
    heights = np.log(np.where(tails > 0, tails, tail.unseen_tail(delta)) / delta)
    return interpolate_crossing(tail.rungs, heights, last)
