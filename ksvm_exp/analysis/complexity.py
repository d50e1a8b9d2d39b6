"""N(ε, δ): the smallest N from which on the tail stays at or below δ."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.analysis.evidence import RESAMPLES, ROUNDING, Band, Evidence, Floats, made_finite

# Where the tail itself is interpolated, rungs are added until they are this close.
_NARROW_BRACKET = 1.05
_ZERO_EXCESS = 1e-9
_STEEPEST = 6  # a quantile that falls faster than N⁻⁶ is no line on log–log axes


@dataclass(frozen=True)
class Estimate:
    """Crossings between rungs, not yet rounded up; NaN where unknown."""

    status: str
    method: str
    n: float = math.nan
    low: float = math.nan
    high: float = math.nan
    by_tail: bool = False
    wide_brackets: tuple[tuple[int, int], ...] = ()

    @property
    def resolved(self) -> bool:
        return self.status == "resolved"

    @property
    def whole(self) -> tuple[float, float, float]:
        """n_star, n_low and n_high."""
        n, low, high = np.ceil(np.array([self.n, self.low, self.high]) - 1e-9).tolist()
        return n, low, high

    @property
    def imprecision(self) -> float:
        """The interval's longer arm, as a share of N; zero once it is down to one sample."""
        n, low, high = self.whole
        return max(high - n, n - low) / n if high - low > 1 else 0.0


def estimate(evidence: Evidence, eps: float, delta: float, stepwise: bool) -> Estimate:
    """Follow the 1 − δ quantile of the excess down to ε, on log–log axes.

    Where that quantile moves in steps or jumps, follow the tail down to δ instead.
    """
    rungs = evidence.rungs
    views = [evidence, *evidence.alternatives()]
    quantiles = np.array(_envelope([view.quantiles(delta) for view in views]))
    last = _last_failing(quantiles >= eps - ROUNDING)
    by_tail = stepwise or _jumps(rungs, quantiles, last)
    wide: list[tuple[int, int]] = []
    if by_tail:
        tails = np.array(_envelope([view.tails(eps) for view in views]))
        last, crossings = _last_failing(tails > delta), _cross_tails(evidence, tails, delta)
        for curve in np.flatnonzero((last >= 0) & (last < len(rungs) - 1)):
            left, right = int(rungs[last[curve]]), int(rungs[last[curve] + 1])
            if right > max(left + 1, left * _NARROW_BRACKET):
                wide.append((left, right))
                crossings[curve] = (left + 1, max(crossings[curve], left + 1), right)[curve]
    else:
        crossings = _cross_quantiles(rungs, quantiles, eps)

    low, n, high = crossings.tolist()
    if last[0] < 0:  # even the first rung may be enough
        # From 2 down there is no other size to try. Above that, the limit is not known.
        low = 1.0 if rungs[0] <= 2 else math.nan
    elif last[0] == len(rungs) - 1:
        low = rungs[-1] + 1
    if not evidence.supports(delta):
        return Estimate("too_few_trials", evidence.method, low=low if last[0] >= 0 else math.nan)
    if last[2] == len(rungs) - 1:
        return Estimate("above_ladder", evidence.method, low=low if last[0] >= 0 else math.nan)
    if last[1] < 0:
        return Estimate("below_ladder", evidence.method, high=high if last[2] >= 0 else rungs[0])
    if math.isnan(low):
        return Estimate(
            "no_lower_limit", evidence.method, n, low, max(high, n), by_tail, tuple(wide)
        )
    return Estimate("resolved", evidence.method, n, min(low, n), max(high, n), by_tail, tuple(wide))


def resampled_log_n(evidence: Evidence, eps: float, delta: float, point: Estimate) -> Floats:
    """ln N in each resample of whole trials, with systematic doubt added as one more draw."""
    others = evidence.alternatives()
    if point.by_tail:
        curves = [evidence.resampled_tails(eps), *(other.tails(eps).middle for other in others)]
        crossings = _cross_tails(evidence, np.vstack(curves), delta)
    else:
        curves = [evidence.resampled_quantiles(delta), *(o.quantiles(delta).middle for o in others)]
        crossings = _cross_quantiles(evidence.rungs, np.vstack(curves), eps)
    log_n, ends = np.split(np.log(crossings), [RESAMPLES])
    if others:
        log_n += (
            (ends[1] - ends[0]) / (2 * 1.96) * np.random.default_rng(0).standard_normal(RESAMPLES)
        )
    return log_n


def _jumps(rungs: Floats, quantiles: Floats, last: NDArray[np.intp]) -> bool:
    """Whether a curve crosses ε in a jump, as where each fit is either flawless or useless."""
    curves = np.flatnonzero((last >= 0) & (last < len(rungs) - 1))
    left = last[curves]
    before, after = quantiles[curves, left], quantiles[curves, left + 1]
    if np.isinf(before).any() or (after <= _ZERO_EXCESS).any():
        return True
    smooth_fall = np.maximum((rungs[left + 1] / rungs[left]) ** _STEEPEST, 2)
    return bool((before > smooth_fall * after).any())


def _envelope(bands: list[Band]) -> Band:
    lows, highs = [band.low for band in bands], [band.high for band in bands]
    return Band(np.min(lows, axis=0), bands[0].middle, np.max(highs, axis=0))


def _last_failing(failing: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each curve, the position of the last rung that fails; −1 if none does."""
    return np.where(failing, np.arange(failing.shape[1]), -1).max(axis=1)


def _cross_quantiles(rungs: Floats, quantiles: Floats, eps: float) -> Floats:
    last = _last_failing(quantiles >= eps - ROUNDING)
    heights = np.log(np.maximum(made_finite(quantiles, eps), _ZERO_EXCESS) / eps)
    return _interpolate(rungs, heights, last)


def _cross_tails(evidence: Evidence, tails: Floats, delta: float) -> Floats:
    # A tail of zero has no logarithm: stand in a quarter of the least that could have been seen.
    floor = min(1 / evidence.count, delta) / 4 if evidence.method == "plain" else delta / 1000
    heights = np.log(np.where(tails > 0, tails, floor) / delta)
    return _interpolate(evidence.rungs, heights, _last_failing(tails > delta))


def _interpolate(rungs: Floats, heights: Floats, last: NDArray[np.intp]) -> Floats:
    """Where each curve falls through zero after rung `last`, or just beyond the ladder's end."""
    if len(rungs) == 1:
        return np.full(len(heights), rungs[0])
    left = np.clip(last, 0, len(rungs) - 2)
    before, after = (heights[np.arange(len(heights)), left + step] for step in (0, 1))
    beyond = np.where(last < 0, -1.0, 2.0)
    share = np.divide(before, before - after, out=beyond, where=before > after)
    return rungs[left] * (rungs[left + 1] / rungs[left]) ** np.clip(share, -1, 2)
