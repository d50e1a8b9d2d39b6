"""What learning curves look like before any rung is seen.

On log–log axes, a curve is a member of the family in families.py, plus a smooth departure from
it. Sizes are given as u = ln(n/top), where top is the largest size that was measured.

The constants of `PRIOR` were fitted by `python -m ksvm_exp.calibration.refit` to curves of the
Learning Curve Database, LCDB 1.1 (Yan, Mohr and Viering 2025; CC BY 4.0).
"""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import qmc

from ksvm_exp.planning.families import shape

Floats = NDArray[np.float64]

_LEVEL_SD = 5.0  # of ln(error) at the top: so wide that the measurements alone decide
_SMALL = 1 / 16  # of the top. Below it, a curve says little about what lies beyond the top
_SMALL_SD = 0.5


@dataclass(frozen=True)
class Prior:
    """Each of a member's four traits is log-normal, with a median and an sd of its logarithm."""

    exponent: float  # c, the power by which the excess over the floor falls
    exponent_sd: float
    excess: float  # the excess as a share of the top rung's error; 1 or more means no floor
    excess_sd: float
    bend: float  # h/top, below which the curve is flat
    bend_sd: float
    roughness: float  # the size of the departure, for a member of slope 0
    roughness_sd: float
    roughness_per_slope: float  # steeper members depart further
    departure_length: float  # the distance in u over which a departure changes
    departure_growth: float  # the power of top/n by which departures grow towards small sizes
    own_noise: float  # the variance that a measured mean has alone, over what it shares
    noise_decay: float  # the power of the sizes' ratio by which the shared noise fades
    widening: float = 1.0  # of the scatter beyond the top, so that real curves are covered


PRIOR = Prior(
    exponent=0.75,
    exponent_sd=0.506,
    excess=0.522,
    excess_sd=1.69,
    bend=0.0285,
    bend_sd=1.77,
    roughness=0.0438,
    roughness_sd=1.67,
    roughness_per_slope=0.628,
    departure_length=3.05,
    departure_growth=0.11,
    own_noise=0.245,
    noise_decay=0.461,
    widening=1.3,
)


@dataclass(frozen=True)
class Members:
    """Members of the family that are all equally likely. Each field has shape (members, 1)."""

    exponent: Floats
    excess: Floats
    bend: Floats
    roughness: Floats

    def log_errors(self, u: Floats) -> Floats:
        """ln(error/error at the top), of shape (members, sizes)."""
        falling = shape(np.exp(u), self.exponent, self.bend)
        return np.log(1 - self.excess + self.excess * falling)

    def take(self, chosen: NDArray[np.intp]) -> "Members":
        return Members(*(trait[chosen] for trait in vars(self).values()))


def members_of(prior: Prior, count: int) -> Members:
    """`count` must be a power of 2."""
    normal = _evenly_spread_normals(count)
    exponent = prior.exponent * np.exp(prior.exponent_sd * normal[0])
    excess = np.minimum(prior.excess * np.exp(prior.excess_sd * normal[1]), 1)
    bend = prior.bend * np.exp(prior.bend_sd * normal[2])
    slope_at_top = excess * exponent / (1 + bend**exponent)
    typical_roughness = prior.roughness + prior.roughness_per_slope * slope_at_top
    roughness = typical_roughness * np.exp(prior.roughness_sd * normal[3])
    return Members(exponent, excess, bend, roughness)


def departure_covariance(prior: Prior, u: Floats) -> Floats:
    """Between the departures at `u`, for a roughness of 1: a Matérn process of order 3/2."""
    distance = np.abs(u[:, None] - u) / prior.departure_length
    size = np.exp(-prior.departure_growth * np.minimum(u, 0))
    return np.outer(size, size) * (1 + distance) * np.exp(-distance)


def free_covariance(u: Floats) -> Floats:
    """Of what no member restricts: a curve's level, and a random walk towards the small sizes."""
    below = np.maximum(np.log(_SMALL) - u, 0)
    return _LEVEL_SD**2 + _SMALL_SD**2 * np.minimum.outer(below, below)


def noise_covariance(prior: Prior, sizes: Floats, standard_errors: Floats) -> Floats:
    """Between means of which only the standard errors, of shape (..., sizes), are known.

    Neighbouring sizes mostly share their training and test rows, and so part of their noise.
    """
    ratio = np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes)
    shared = ratio**prior.noise_decay
    correlation = (shared + prior.own_noise * np.eye(len(sizes))) / (1 + prior.own_noise)
    return standard_errors[..., :, None] * standard_errors[..., None, :] * correlation


@functools.cache
def _evenly_spread_normals(count: int) -> Floats:
    """Of shape (traits, members, 1). Sobol's points cover the prior better than random ones."""
    corners = qmc.Sobol(4, scramble=False).random(count)
    return ndtri(corners + 0.5 / count).T[:, :, None]
