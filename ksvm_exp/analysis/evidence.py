"""What the two methods have in common: curves over the rungs, each with 95% limits."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

OUTSIDE = 0.025  # the chance of missing on each side of a 95% interval
RESAMPLES = 500
ROUNDING = 1e-12  # a risk that ties with ε must count as reaching it


def made_finite(excess: Floats, eps: float = 0.0) -> Floats:
    """A failed fit's excess is infinite. Stand in one that is the largest, and that exceeds ε."""
    ceiling = excess[np.isfinite(excess)].max(initial=1.0 if eps < 1 else 2 * eps)
    return np.minimum(excess, ceiling)


class Band(NamedTuple):
    low: Floats
    middle: Floats
    high: Floats


class Evidence(ABC):
    """What is known of the excess at each rung of one cell."""

    method: str
    rungs: Floats
    count: int  # independent repeats: trials, or climbs

    @abstractmethod
    def supports(self, delta: float) -> bool:
        """Whether there is enough of it to show a tail of at most δ."""

    @abstractmethod
    def quantiles(self, delta: float) -> Band:
        """The 1 − δ quantile of the excess."""

    @abstractmethod
    def tails(self, eps: float) -> Band:
        """P[excess ≥ ε]."""

    @abstractmethod
    def resampled_quantiles(self, delta: float) -> Floats:
        """Shape (RESAMPLES, rungs). Row i of every call comes from the same resample."""

    @abstractmethod
    def resampled_tails(self, eps: float) -> Floats: ...

    def alternatives(self) -> list["Evidence"]:
        """The same evidence, at the ends of what systematic errors leave open."""
        return []
