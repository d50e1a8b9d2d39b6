"""Evidence from subset simulation, with limits from the spread between independent climbs."""

import math
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ksvm_exp.analysis.evidence import (
    OUTSIDE,
    RESAMPLES,
    ROUNDING,
    Band,
    Evidence,
    Floats,
    made_finite,
)

LARGEST_SPLIT_DELTA = 1e-3


class _Climb:
    """One climb's weighted sample of the excess."""

    def __init__(self, risks: Floats, weights: Floats, best_risk: float) -> None:
        excess = np.where(np.isnan(risks), np.inf, risks - best_risk)
        order = np.argsort(excess, kind="stable")
        self.excess = excess[order]
        self.tail = np.r_[weights[order][::-1].cumsum()[::-1], 0.0]
        self.last_level = weights[weights == weights.min()].sum()

    def tail_at(self, levels: Floats) -> Floats:
        return self.tail[np.searchsorted(self.excess, levels - ROUNDING)]

    def quantile(self, delta: float) -> float:
        return float(self.excess[max((self.tail > delta).sum() - 1, 0)])


class SplittingEvidence(Evidence):
    method = "splitting"

    def __init__(self, climbs: pd.DataFrame, best_risk: float, seed: int) -> None:
        """`climbs` holds the same number of climbs, all of one depth, at each rung."""
        self.depth = float(climbs["depth"].iloc[0])
        self.rungs = np.unique(climbs["n"]).astype(np.float64)
        self.count = len(climbs) // len(self.rungs)
        self._seed = seed
        self._climbs = [
            [_Climb(*pair, best_risk) for pair in zip(rung["risks"], rung["weights"], strict=True)]
            for _, rung in climbs.groupby("n")
        ]
        self._student = float(special.stdtrit(self.count - 1, 1 - OUTSIDE))

    def supports(self, delta: float) -> bool:
        return delta >= self.depth

    def tails(self, eps: float) -> Band:
        bands = [self._pool(climbs, np.array([eps])) for climbs in self._climbs]
        return Band(*np.array(bands)[:, :, 0].T)

    def quantiles(self, delta: float) -> Band:
        columns = [
            [levels[curve > delta].max(initial=-np.inf) for curve in band]
            for levels, band in self._curves
        ]
        return Band(*np.array(columns).T)

    def resampled_tails(self, eps: float) -> Floats:
        tails = np.array([[c.tail_at(np.array(eps)) for c in climbs] for climbs in self._climbs])
        return np.maximum(tails.mean(axis=1) + self._deviations(tails), 0)

    def resampled_quantiles(self, delta: float) -> Floats:
        each = np.array([[climb.quantile(delta) for climb in climbs] for climbs in self._climbs])
        return self.quantiles(delta).middle + self._deviations(made_finite(each))

    def _deviations(self, values: Floats) -> Floats:
        """Of the mean over resampled climbs, widened so that 1.96 of them make a t interval."""
        picks = np.random.default_rng(self._seed).integers(
            self.count, size=(RESAMPLES, *values.shape)
        )
        means = np.take_along_axis(values[None], picks, axis=2).mean(axis=2)
        widening = math.sqrt(self.count / (self.count - 1)) * self._student / 1.96
        return (means - values.mean(axis=1)) * widening

    @cached_property
    def _curves(self) -> list[tuple[Floats, Band]]:
        levels = [
            np.unique(np.concatenate([*(c.excess for c in cs), [np.inf]])) for cs in self._climbs
        ]
        return [(x, self._pool(climbs, x)) for x, climbs in zip(levels, self._climbs, strict=True)]

    def _pool(self, climbs: list[_Climb], levels: Floats) -> Band:
        tails = np.array([climb.tail_at(levels) for climb in climbs])
        mean = tails.mean(axis=0)
        relative = tails / np.where(mean > 0, mean, 1)
        factor = np.exp(self._student * relative.std(axis=0, ddof=1) / math.sqrt(self.count))
        # Where no climb got to, the tail is known only to be below their last level.
        beyond = np.median([climb.last_level for climb in climbs])
        high = np.where(mean > 0, mean * factor, beyond)
        return Band(np.minimum(mean / factor, 1), np.minimum(mean, 1), np.minimum(high, 1))
