"""The tail P[excess ≥ ε] and the quantiles of the excess at each rung, with 95% limits.

Two estimators give them through the same methods: plain trials, and subset simulation.
"""

import functools
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ksvm_exp.analysis.resampling import (
    OUTSIDE,
    RESAMPLES,
    Floats,
    Source,
    Z,
    stream,
    student_factor,
    trial_weights,
)

LARGEST_SPLIT_DELTA = 1e-3  # up to here, subset simulation measures an exact risk's tail

_TIE = 1e-10  # relative, since an excess has the label's units
_CORRECTION_DOUBT = 0.5  # the correction for test noise is trusted to this share of itself


def tie_level(eps: Any) -> Any:
    """Return the least excess that counts as ε: rounding may put a tie just below it."""
    return eps * (1 - _TIE * np.sign(eps))


def reaches(excess: Floats, eps: float | Floats) -> NDArray[np.bool_]:
    """Whether excess ≥ ε, ties included."""
    return excess >= tie_level(eps)


class Band(NamedTuple):
    """An estimate and its 95% limits, at each rung."""

    low: Floats
    middle: Floats
    high: Floats


def trials_needed(delta: float) -> int:
    """Return the fewest trials k with which no failure shows a tail ≤ δ: (1 − δ)^k ≤ 0.025."""
    return math.ceil(math.log(OUTSIDE) / math.log1p(-delta))


def clopper_pearson(failures: NDArray[np.int64], trials: int | NDArray[np.int64]) -> Band:
    """Return the share of failures, with its exact binomial limits."""
    low = special.betaincinv(np.maximum(failures, 1), trials - failures + 1, OUTSIDE)
    high = special.betaincinv(failures + 1, np.maximum(trials - failures, 1), 1 - OUTSIDE)
    return Band(
        np.where(failures > 0, low, 0), failures / trials, np.where(failures < trials, high, 1)
    )


@functools.lru_cache(maxsize=256)
def quantile_ranks(trials: int, delta: float) -> tuple[int, float, int]:
    """Return the ranks, from the top, of the 1 − δ quantile's lower limit, estimate, upper limit.

    The limits are the binomial ones. The estimate is median-unbiased (Hyndman and Fan's type 8).
    """
    at_most = special.bdtr(np.arange(trials + 1), trials, delta)
    low = int(np.searchsorted(at_most, 1 - OUTSIDE, side="right")) + 1
    high = int(np.searchsorted(at_most, OUTSIDE, side="right"))
    return low, min(max((trials + 1 / 3) * delta + 1 / 3, 1), trials), high


@dataclass(frozen=True)
class MonteCarloTail:
    """Plain trials: binomial limits for a tail, and order statistics for a quantile.

    Test noise widens the spread of the measured risks r. So each is shrunk towards its rung's mean:

        r′ = mean + (r − mean)·√(1 − test variance / variance of r)
    """

    rungs: Floats
    risks: Floats  # (trials, rungs); NaN for a failed fit, and beyond a rung's count
    risk_errors: Floats  # the standard errors from test points
    best_risk: float
    best_risk_error: float  # the half-width of its 95% interval
    seed: int  # of the trials' weights; shared by cells that share samples
    counts: NDArray[np.int64]  # of trials at each rung, which are the first rows of `risks`
    shrinking: float = 1.0  # how much of the correction for test noise is applied
    _quantile_cache: dict[float, Floats] = field(default_factory=dict, init=False)
    method = "plain"

    @property
    def count(self) -> int:
        return int(self.counts.max())

    @cached_property
    def excess(self) -> Floats:
        """The corrected excess: infinite for a failed fit, and NaN beyond a rung's count."""
        risks = self.risks.copy()
        for rung in np.flatnonzero(self._is_noisy):
            finite = np.isfinite(risks[:, rung])
            values = risks[finite, rung]
            noise_share = np.mean(self._test_variances[finite, rung]) / values.var(ddof=1)
            risks[finite, rung] -= _pull(noise_share, self.shrinking) * (values - values.mean())
        failed = np.isnan(risks) & (np.arange(len(risks))[:, None] < self.counts)
        return np.where(failed, np.inf, risks - self.best_risk)

    def excess_at(self, rung: int) -> Floats:
        """Return the excess of the trials that the rung at this position has."""
        return self.excess[: self.counts[rung], rung]

    def alternatives(self) -> list["MonteCarloTail"]:
        """Return the estimator at both ends of what test noise and a measured Lp(H) leave open."""
        return self._alternatives

    def supports(self, delta: float) -> bool:
        """Whether there are enough trials to show a tail of at most δ."""
        return bool(self.counts.min() >= trials_needed(delta))

    def unseen_tail(self, delta: float) -> float:
        """Return a small positive tail, to stand in for an estimate of 0 on a log axis."""
        return min(1 / self.count, delta) / 4

    def failures(self, eps: float) -> NDArray[np.int64]:
        return reaches(self.excess, eps).sum(axis=0)

    def tails(self, eps: float) -> Band:
        return clopper_pearson(self.failures(eps), self.counts)

    def quantiles(self, delta: float) -> Band:
        """Return the 1 − δ quantile of the excess."""
        low, middle, high = np.array([quantile_ranks(k, delta) for k in self.counts.tolist()]).T
        ranked, rungs = self._ranked, np.arange(len(self.rungs))
        above, below, low, high = (
            ranked[ranks.astype(int), rungs]
            for ranks in (np.floor(middle), np.ceil(middle), np.minimum(low, self.counts + 1), high)
        )
        return Band(low, _blend(above, below, middle % 1), high)

    def mean_risks(self) -> tuple[Floats, Floats]:
        """Return each rung's mean risk and its standard error; NaN unless all risks are finite."""
        means, errors = np.full((2, len(self.rungs)), np.nan)
        for rung, count in enumerate(self.counts):
            risks = self.risks[:count, rung]
            if count > 1 and np.isfinite(risks).all():
                means[rung], errors[rung] = risks.mean(), risks.std(ddof=1) / math.sqrt(count)
        return means, errors

    def resampled_mean_errors(self) -> Floats:
        """Return each mean risk's error in each resample, scaled to give Student's interval."""
        means, _ = self.mean_risks()
        errors = np.full((RESAMPLES, len(means)), np.nan)
        for rung in np.flatnonzero(np.isfinite(means)):
            k = self.counts[rung]
            weights = self._weights[:k]
            scale = math.sqrt((k + 1) / (k - 1)) * student_factor(k)
            residuals = self.risks[:k, rung] - means[rung]
            errors[:, rung] = scale * residuals @ weights / weights.sum(axis=0)
        return errors

    def resampled_quantiles(self, delta: float) -> Floats:
        """Return the 1 − δ quantile in each resample, with shape (RESAMPLES, rungs)."""
        if delta not in self._quantile_cache:
            columns = [self._resampled_quantile(rung, delta) for rung in range(len(self.rungs))]
            self._quantile_cache[delta] = np.column_stack(columns) - self.best_risk
        return self._quantile_cache[delta]

    def resampled_tails(self, levels: Floats) -> Floats:
        """Return P[excess ≥ levels[i]] in each resample i, with shape (RESAMPLES, rungs)."""
        risk_levels, columns = self.best_risk + tie_level(levels), []
        for rung, count in enumerate(self.counts):
            # Shrinking keeps the order, so it is enough to stretch the level instead.
            mean, kept = self._resampled_shrinkage[rung]
            thresholds = mean + (risk_levels - mean) / np.maximum(kept, _TIE)
            risks, weights = self._raw(rung), self._weights[:count]
            above = np.flatnonzero(risks >= thresholds.min())
            failing = weights[above] * (risks[above, None] >= thresholds)
            columns.append(failing.sum(axis=0) / weights.sum(axis=0))
        return np.column_stack(columns).astype(np.float64)

    def _raw(self, rung: int) -> Floats:
        return np.nan_to_num(self.risks[: self.counts[rung], rung], nan=np.inf, posinf=np.inf)

    def _resampled_quantile(self, rung: int, delta: float) -> Floats:
        """Return the weighted quantile of the raw risks, shrunk as that resample would."""
        count, risks = self.counts[rung], self._raw(rung)
        rank, weights = quantile_ranks(count, delta)[1], self._weights[:count]
        # No resample reaches further down the order than this.
        top = np.argsort(-risks, kind="stable")[: int(rank + 8 * math.sqrt(rank) + 16)]
        scaled = weights[top] * (count / weights.sum(axis=0))
        ranks = scaled.cumsum(axis=0) + (1 - scaled) / 2  # 1, 2, 3, … if the weights are equal
        after = np.clip((ranks < rank).sum(axis=0), 1, len(top) - 1)
        first, second = (ranks[at, np.arange(RESAMPLES)] for at in (after - 1, after))
        share = np.clip((rank - first) / np.maximum(second - first, _TIE), 0, 1).astype(np.float64)
        quantiles = _blend(risks[top[after - 1]], risks[top[after]], share)
        mean, kept = self._resampled_shrinkage[rung]
        return mean + np.maximum(kept, _TIE) * (quantiles - mean)

    @cached_property
    def _resampled_shrinkage(self) -> list[tuple[Any, Any]]:
        """For each rung, the mean and the share of the spread that is kept, in each resample."""
        # The correction assumes that noise and risks have one shape. Its error has the same sign
        # in every cell, so all cells share this draw.
        strength = 1 + _CORRECTION_DOUBT / Z * stream(Source.TEST_NOISE).standard_normal(RESAMPLES)
        shrinkage: list[tuple[Any, Any]] = [(0.0, 1.0)] * len(self.rungs)
        for rung in np.flatnonzero(self._is_noisy):
            finite = np.flatnonzero(np.isfinite(self.risks[:, rung]))
            risks, weights, k = self.risks[finite, rung], self._weights[finite], len(finite)
            centred = risks - risks.mean()
            moments = np.array([centred, centred**2, self._test_variances[finite, rung]]) @ weights
            shift, square, noise = moments / weights.sum(axis=0, dtype=np.float64)
            variance = (square - shift**2) * (k + 1) / (k - 1)
            shrinkage[rung] = risks.mean() + shift, 1 - _pull(noise / variance, strength)
        return shrinkage

    @property
    def _weights(self) -> NDArray[np.float32]:
        return trial_weights(self.seed, len(self.risks))

    @cached_property
    def _test_variances(self) -> Floats:
        """Zero where a risk is exact or not finite, or its error is unknown."""
        known = np.isfinite(self.risks) & np.isfinite(self.risk_errors)
        return np.where(known, self.risk_errors, 0.0) ** 2

    @cached_property
    def _is_noisy(self) -> NDArray[np.bool_]:
        """For each rung, whether it has test noise, and a spread to take that out of."""
        finite = np.isfinite(self.risks)
        largest = self.risks.max(axis=0, where=finite, initial=-np.inf)
        least = self.risks.min(axis=0, where=finite, initial=np.inf)
        return self._test_variances.any(axis=0) & (largest > least)

    @cached_property
    def _alternatives(self) -> list["MonteCarloTail"]:
        """A stronger correction with Lp(H) at its upper limit, and a weaker one at its lower."""
        if not self._test_variances.any() and self.best_risk_error == 0:
            return []
        return [
            replace(
                self,
                shrinking=1 + side * _CORRECTION_DOUBT,
                best_risk=self.best_risk + side * self.best_risk_error,
            )
            for side in (1, -1)
        ]

    @cached_property
    def _ranked(self) -> Floats:
        """Row k is the k-th largest excess. Row 0 is +∞, and −∞ follows a rung's last trial."""
        ranked = np.full((len(self.risks) + 2, len(self.rungs)), np.inf)
        ranked[1:-1] = -np.sort(np.where(np.isnan(self.excess), np.inf, -self.excess), axis=0)
        ranked[-1] = -np.inf
        return ranked


def _pull(noise_share: Any, strength: Any) -> Any:
    """Return the share of a risk's distance from the mean that the correction removes."""
    return np.minimum(strength * (1 - np.sqrt(np.maximum(1 - noise_share, 0))), 1)


def _blend(above: Floats, below: Floats, share_below: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # 0·∞
        blended = (1 - share_below) * above + share_below * below
    return np.where(share_below == 0, above, np.where(share_below == 1, below, blended))


class _Replicate:
    """One replicate's weighted sample of the excess, as a step function P[excess ≥ level]."""

    def __init__(self, risks: Floats, weights: Floats, best_risk: float) -> None:
        excess = np.where(np.isnan(risks), np.inf, risks - best_risk)
        order = np.argsort(excess, kind="stable")
        self.excess = excess[order]
        self.tail = np.r_[weights[order][::-1].cumsum()[::-1], 0.0]
        self.last_level = weights[weights == weights.min()].sum()

    def tail_at(self, levels: Floats) -> Floats:
        return self.tail[np.searchsorted(self.excess, tie_level(levels))]

    def quantile(self, delta: float) -> float:
        return float(self.excess[max((self.tail > delta).sum() - 1, 0)])


class SplittingTail:
    """Very small tails, from subset simulation (Au and Beck 2001).

    Each replicate gives a weighted sample of the excess. The limits are Student's, on the
    logarithm of the tail, from the spread between independent replicates.
    """

    method = "splitting"

    def __init__(self, climbs: pd.DataFrame, best_risk: float, error: float, seed: int) -> None:
        """`climbs` holds the same number of replicates, all of one depth, at each rung."""
        self.depth = float(climbs["depth"].iloc[0])
        self.rungs = np.unique(climbs["n"]).astype(np.float64)
        self.count = len(climbs) // len(self.rungs)
        self._seed = seed
        self._replicates = [
            [_Replicate(*row, best_risk) for row in zip(at["risks"], at["weights"], strict=True)]
            for _, at in climbs.groupby("n")
        ]
        self._alternatives = [
            SplittingTail(climbs, best_risk + side * error, 0.0, seed) for side in (1, -1) if error
        ]

    def alternatives(self) -> list["SplittingTail"]:
        return self._alternatives

    def supports(self, delta: float) -> bool:
        return delta >= self.depth

    def unseen_tail(self, delta: float) -> float:
        return delta / 1000

    def tails(self, eps: float) -> Band:
        bands = [self._pool(replicates, np.array([eps])) for replicates in self._replicates]
        return Band(*np.array(bands)[:, :, 0].T)

    def quantiles(self, delta: float) -> Band:
        columns = [
            [levels[curve > delta].max(initial=-np.inf) for curve in band]
            for levels, band in self._curves
        ]
        return Band(*np.array(columns).T)

    def resampled_tails(self, levels: Floats) -> Floats:
        tails = np.array([[each.tail_at(levels) for each in rung] for rung in self._replicates])
        tails = tails.transpose(2, 0, 1)
        return np.maximum(tails.mean(axis=2) + self._errors_of_mean(tails), 0)

    def resampled_quantiles(self, delta: float) -> Floats:
        each = np.array([[each.quantile(delta) for each in rung] for rung in self._replicates])
        each = np.minimum(each, each[np.isfinite(each)].max(initial=0.0))
        return self.quantiles(delta).middle + self._errors_of_mean(each[None])

    def _errors_of_mean(self, values: Floats) -> Floats:
        """Bootstrap the mean over the last axis of (1 or RESAMPLES, rungs, replicates).

        The errors are scaled so that ±1.96 standard deviations make Student's interval.
        """
        shape = RESAMPLES, len(self.rungs), self.count
        picks = stream(Source.TRIALS, self._seed).integers(self.count, size=shape)
        means = np.take_along_axis(values, picks, axis=2).mean(axis=2)
        scale = math.sqrt(self.count / (self.count - 1)) * student_factor(self.count)
        return (means - values.mean(axis=2)) * scale

    @cached_property
    def _curves(self) -> list[tuple[Floats, Band]]:
        """For each rung, every excess that was seen, and the pooled tail at each."""
        curves = []
        for replicates in self._replicates:
            levels = np.unique(np.concatenate([*(each.excess for each in replicates), [np.inf]]))
            curves.append((levels, self._pool(replicates, levels)))
        return curves

    def _pool(self, replicates: list[_Replicate], levels: Floats) -> Band:
        tails = np.array([replicate.tail_at(levels) for replicate in replicates])
        mean = tails.mean(axis=0)
        relative = tails / np.where(mean > 0, mean, 1)
        error = relative.std(axis=0, ddof=1) / math.sqrt(self.count)
        factor = np.exp(Z * student_factor(self.count) * error)
        # Where no replicate got to, the tail is known only to be below their last level.
        beyond = np.median([replicate.last_level for replicate in replicates])
        high = np.where(mean > 0, mean * factor, beyond)
        return Band(np.minimum(mean / factor, 1), np.minimum(mean, 1), np.minimum(high, 1))


TailEstimator = MonteCarloTail | SplittingTail
