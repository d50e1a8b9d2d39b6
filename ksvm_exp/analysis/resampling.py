"""The random draws of the one resampling behind every law and ratio.

Each resample repeats the whole estimate: it reweights the trials, corrects them for test noise
again, draws a new Lp(H) and finds each crossing again. A derived number is then computed once
for each resample, so errors that cells share cancel in it, and independent ones add up.

Draws are keyed by what they belong to. Cells that train on the same samples get the same weight
for the same trial, whatever the number of their trials, which pairs them.
"""

import functools
import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]

RESAMPLES = 500
OUTSIDE = 0.025  # the chance of missing on each side of a 95% interval
Z = 1.96

_HARMLESS_BIAS = 0.03  # in a logarithm


class Source(IntEnum):
    """A source of error, which has a random stream of its own."""

    TRIALS = 0
    TEST_NOISE = 1
    LIMIT_FITS = 2
    LIMIT_EXCESS = 3
    RUNGS = 4


class Resampled(NamedTuple):
    """The logarithm of a measured quantity, followed by its value in each resample."""

    values: Floats
    status: str = "resolved"  # or why no law or ratio may rest on it

    def with_bias(self, bias: Floats, cause: str) -> "Resampled":
        """Add a possible bias to each resample. If it outweighs the other errors, say its cause.

        An interval would then rest on a guess at that bias, and could not be held to 95%.
        """
        others = max(root_mean_square(self.values[1:] - self.values[0]), _HARMLESS_BIAS)
        is_cause = self.status == "resolved" and root_mean_square(bias) > others
        return Resampled(self.values + np.r_[0, bias], cause if is_cause else self.status)


def stream(source: Source, *key: int) -> np.random.Generator:
    return np.random.default_rng([int(source), *key])


@functools.lru_cache(maxsize=2)
def trial_weights(seed: int, trials: int) -> NDArray[np.float32]:
    """Return exponential weights of shape (trials, RESAMPLES): Rubin's Bayesian bootstrap (1981).

    The first k rows do not depend on `trials`, so rungs with fewer trials stay paired too.
    """
    return stream(Source.TRIALS, seed).standard_exponential((trials, RESAMPLES), dtype=np.float32)


def student_factor(count: int) -> float:
    """Return t/z, which widens a normal interval to Student's for a mean of `count` values."""
    return float(special.stdtrit(count - 1, 1 - OUTSIDE)) / Z


def root_mean_square(errors: Floats) -> float:
    return math.sqrt(np.mean(errors**2))
