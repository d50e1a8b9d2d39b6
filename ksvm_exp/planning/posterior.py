"""The prior over mean learning curves, and draws from the posterior given measured means.

    ln error(n) = ln(a + b/(1 + (n/h)^c)) + roughness·g(u),      u = ln(n/top)

The first term is flat up to about h rows, and beyond them a power law with the floor a. The
departure g is a Gaussian process, and top is the largest size that was measured. Prior samples of
the four parameters are resampled by their marginal likelihood, and each is completed by Gaussian
process regression.

The constants of `PRIOR` were fitted by `python -m ksvm_exp.calibration.refit` to curves of the
Learning Curve Database, LCDB 1.1 (Yan, Mohr and Viering 2025; CC BY 4.0).
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from ksvm_exp.losses import Floats

DRAWS = 2000
_CANDIDATES = 2**15  # so many that even precise rungs leave more than a few plausible
_LARGEST_LOG = 50  # keeps the wildest curves from overflowing
_CLEARANCE = 3  # standard errors between the top rung and 0
_FINEST_NOISE = 0.002  # no measured mean is taken as more precise than this share of itself
_LEVEL_SD = 5.0  # of ln(error) at the top: so wide that the measurements alone decide
_SMALL = 1 / 16  # of the top. Below it, a curve says little about what lies beyond the top
_SMALL_SD = 0.5


@dataclass(frozen=True)
class Prior:
    """Each of a curve's four parameters is log-normal, with a median and an sd of its logarithm."""

    exponent: float  # c, the power by which the excess over the floor falls
    exponent_sd: float
    excess: float  # the excess as a share of the top rung's error; 1 or more means no floor
    excess_sd: float
    bend: float  # h/top, below which the curve is flat
    bend_sd: float
    roughness: float  # the size of the departure, for a curve of slope 0
    roughness_sd: float
    roughness_per_slope: float  # steeper curves depart further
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
class PriorSamples:
    """Equally likely draws of the four parameters. Each field has shape (samples, 1)."""

    exponent: Floats
    excess: Floats
    bend: Floats
    roughness: Floats

    def log_errors(self, u: Floats) -> Floats:
        """ln(error/error at the top), of shape (samples, sizes)."""
        bent = self.bend**self.exponent
        falling = (bent + 1) / (bent + np.exp(u) ** self.exponent)
        return np.log(1 - self.excess + self.excess * falling)


def draw_prior(prior: Prior, count: int) -> PriorSamples:
    """Draw the parameters by quasi-Monte Carlo. `count` must be a power of 2."""
    normal = _evenly_spread_normals(count)
    exponent = prior.exponent * np.exp(prior.exponent_sd * normal[0])
    excess = np.minimum(prior.excess * np.exp(prior.excess_sd * normal[1]), 1)
    bend = prior.bend * np.exp(prior.bend_sd * normal[2])
    slope_at_top = excess * exponent / (1 + bend**exponent)
    typical_roughness = prior.roughness + prior.roughness_per_slope * slope_at_top
    roughness = typical_roughness * np.exp(prior.roughness_sd * normal[3])
    return PriorSamples(exponent, excess, bend, roughness)


def _departure_covariance(prior: Prior, u: Floats) -> Floats:
    """The covariance of g at `u`: a Matérn kernel of order 3/2, larger at small sizes."""
    distance = np.abs(u[:, None] - u) / prior.departure_length
    size = np.exp(-prior.departure_growth * np.minimum(u, 0))
    return np.outer(size, size) * (1 + distance) * np.exp(-distance)


def _free_covariance(u: Floats) -> Floats:
    """The covariance of a curve's free level, plus a random walk towards the smallest sizes."""
    below = np.maximum(np.log(_SMALL) - u, 0)
    return _LEVEL_SD**2 + _SMALL_SD**2 * np.minimum.outer(below, below)


def noise_covariance(prior: Prior, sizes: Floats, standard_errors: Floats) -> Floats:
    """The covariance of means of which only standard errors, of shape (..., sizes), are known.

    Neighbouring sizes mostly share their training and test rows, and so part of their noise.
    """
    ratio = np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes)
    shared = ratio**prior.noise_decay
    correlation = (shared + prior.own_noise * np.eye(len(sizes))) / (1 + prior.own_noise)
    return standard_errors[..., :, None] * standard_errors[..., None, :] * correlation


@functools.cache
def _evenly_spread_normals(count: int) -> Floats:
    """Of shape (parameters, samples, 1). Sobol's points cover the prior better than random ones."""
    corners = qmc.Sobol(4, scramble=False).random(count)
    return ndtri(corners + 0.5 / count).T[:, :, None]


@dataclass(frozen=True)
class LogMeans:
    """Measured means on log–log axes. Leading axes, if any, run over curves of the same sizes."""

    u: Floats  # ln(n/top)
    values: Floats  # ln((error + lift)/scale), of shape (..., sizes)
    noise: Floats  # their covariance, of shape (..., sizes, sizes)
    scale: Floats  # error + lift at the top, of shape (..., 1)
    lift: Floats


def on_log_axes(sizes: Floats, means: Floats, covariance: Floats, top: float) -> LogMeans:
    at_top = [np.argmax(sizes == top)]
    standard_errors = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    # Near 0 the logarithm would distort the noise, so such a curve is lifted clear of it.
    lowest = _CLEARANCE * standard_errors[..., at_top] + 1e-4 * means.max(axis=-1, keepdims=True)
    lift = np.maximum(lowest + 1e-100 - means[..., at_top], 0)
    means = np.maximum(means + lift, np.maximum(standard_errors, lowest / _CLEARANCE))
    noise = covariance / means[..., :, None] / means[..., None, :]
    noise = noise + _FINEST_NOISE**2 * np.eye(len(sizes))
    scale = means[..., at_top]
    return LogMeans(np.log(sizes / top), np.log(means / scale), noise, scale, lift)


def log_likelihoods(measured: LogMeans, samples: PriorSamples, prior: Prior) -> Floats:
    """Each prior sample's log marginal likelihood, up to a constant: shape (..., samples)."""
    axes, departure_variances = _independent_axes(measured, prior)
    residuals = axes.mT @ (measured.values[..., None] - samples.log_errors(measured.u).T)
    variances = 1 + departure_variances[..., None] * samples.roughness.T**2
    misfit = np.sum(residuals**2 / variances, axis=-2) + np.log(variances).sum(axis=-2)
    return np.linalg.slogdet(axes)[1][..., None] - misfit / 2


def draw_mean_curves(
    sizes: Floats,
    means: Floats,
    covariance: Floats,
    at: Floats,
    rng: np.random.Generator,
    prior: Prior = PRIOR,
) -> tuple[Floats, Floats]:
    """Curves at the sizes `at`, of shape (DRAWS, at), and their floors, of shape (DRAWS, 1)."""
    measured = on_log_axes(sizes, means, covariance, top=sizes.max())
    candidates = draw_prior(prior, _CANDIDATES)
    weights = softmax(log_likelihoods(measured, candidates, prior))
    chosen = rng.choice(_CANDIDATES, DRAWS, p=weights)
    samples = PriorSamples(*(parameter[chosen] for parameter in vars(candidates).values()))
    roughness = samples.roughness

    # Matheron's rule: draw curves from the prior, then move each by the regression on its misses.
    count = len(sizes)
    u = np.concatenate([measured.u, np.log(at / sizes.max())])
    departure, free = _departure_covariance(prior, u), _free_covariance(u)
    curves = samples.log_errors(u) + roughness * _normal(departure, rng)
    curves += _normal(free, rng)
    misses = measured.values - curves[:, :count] - _normal(measured.noise, rng)
    axes, departure_variances = _independent_axes(measured, prior)
    pulls = (misses @ axes / (1 + roughness**2 * departure_variances)) @ axes.T
    curves += pulls @ free[:count] + roughness**2 * (pulls @ departure[:count])

    top = [np.argmax(sizes)]
    curves[:, u > 0] = curves[:, top] + _widened(curves[:, u > 0] - curves[:, top], prior.widening)

    errors = measured.scale * np.exp(curves.clip(max=_LARGEST_LOG))
    lowered = (errors - _excess_level(errors[:, :count], measured) - measured.lift).clip(0)
    # Beyond the top a curve is lowered in proportion, or it would run into 0.
    lowered[:, u > 0] = lowered[:, top] * errors[:, u > 0] / errors[:, top]
    return lowered[:, count:], lowered[:, top] * (1 - samples.excess)


def _widened(changes: Floats, factor: float) -> Floats:
    """Scatter the changes further about their median, but make no falling curve rise."""
    median = np.median(changes, axis=0)
    highest = np.maximum(changes * factor, changes / factor)
    return np.minimum(median + factor * (changes - median), highest)


def _excess_level(errors: Floats, measured: LogMeans) -> float:
    """How far the curves lie above the upper rungs, on the whole.

    Noise that all rungs share is additive. On log axes it seems to change the shape as well, so
    that the prior pulls the level up. A shape says nothing of the level, so that is taken back.
    """
    means = measured.scale * np.exp(measured.values)
    weights = np.exp(measured.u - 2 * measured.values) / np.diag(measured.noise)
    return float(np.average(np.median(errors, axis=0) - means, weights=weights))


def _independent_axes(measured: LogMeans, prior: Prior) -> tuple[Floats, Floats]:
    """Axes (columns) along which departures are independent, and the rest has variance 1.

    Along them the means' covariance is diagonal for every roughness, so that no sample needs a
    matrix inverse of its own. The second result is the departures' variance along each axis.
    """
    whiten = np.linalg.inv(np.linalg.cholesky(measured.noise + _free_covariance(measured.u)))
    departure = whiten @ _departure_covariance(prior, measured.u) @ whiten.mT
    variances, rotation = np.linalg.eigh(departure)
    return whiten.mT @ rotation, variances.clip(0)


def _normal(covariance: Floats, rng: np.random.Generator) -> Floats:
    """Draw normals by the symmetric root, which unlike eigenvectors is the same everywhere."""
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(variances.clip(0)) @ axes.T
    return rng.normal(size=(DRAWS, len(covariance))) @ root
