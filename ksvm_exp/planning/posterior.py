"""Plausible mean curves: the prior of prior.py, given the measured means and their noise.

Given its member, a curve is a Gaussian process on log–log axes. So each member's likelihood,
and the curves that follow from it, are those of ordinary Gaussian process regression.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ksvm_exp.planning.prior import (
    PRIOR,
    Members,
    Prior,
    departure_covariance,
    free_covariance,
    members_of,
)

Floats = NDArray[np.float64]

DRAWS = 2000
_CANDIDATES = 2**15  # so many that even precise rungs leave more than a few plausible
_LARGEST_LOG = 50  # keeps the wildest curves from overflowing
_CLEARANCE = 3  # standard errors between the top rung and 0
_FINEST_NOISE = 0.002  # no measured mean is taken as more precise than this share of itself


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


def log_likelihoods(measured: LogMeans, members: Members, prior: Prior) -> Floats:
    """How well each member explains the means, up to a constant: shape (..., members)."""
    axes, departure_variances = _independent_axes(measured, prior)
    residuals = axes.mT @ (measured.values[..., None] - members.log_errors(measured.u).T)
    variances = 1 + departure_variances[..., None] * members.roughness.T**2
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
    candidates = members_of(prior, _CANDIDATES)
    weights = softmax(log_likelihoods(measured, candidates, prior))
    members = candidates.take(rng.choice(_CANDIDATES, DRAWS, p=weights))
    roughness = members.roughness

    # Matheron's rule: draw curves from the prior, then move each by the regression on its misses.
    count = len(sizes)
    u = np.concatenate([measured.u, np.log(at / sizes.max())])
    departure, free = departure_covariance(prior, u), free_covariance(u)
    curves = members.log_errors(u) + roughness * _normal(departure, rng)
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
    return lowered[:, count:], lowered[:, top] * (1 - members.excess)


def _widened(changes: Floats, factor: float) -> Floats:
    """Scattered further about their median, but never so that a falling curve would rise."""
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

    Along them the means' covariance is diagonal for every roughness, so that no member needs a
    matrix inverse of its own. The second result is the departures' variance along each axis.
    """
    whiten = np.linalg.inv(np.linalg.cholesky(measured.noise + free_covariance(measured.u)))
    departure = whiten @ departure_covariance(prior, measured.u) @ whiten.mT
    variances, rotation = np.linalg.eigh(departure)
    return whiten.mT @ rotation, variances.clip(0)


def _normal(covariance: Floats, rng: np.random.Generator) -> Floats:
    """The symmetric root is the same on every machine, which eigenvectors are not."""
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(variances.clip(0)) @ axes.T
    return rng.normal(size=(DRAWS, len(covariance))) @ root
