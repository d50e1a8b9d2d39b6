"""Predictions of a whole ladder of classifiers on one set of test points.

Rungs share most of their support vectors, so the kernel is evaluated once, against their union.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Gaussian, Kernel, Linear
from ksvm_exp.svm import blocks, gaussian
from ksvm_exp.svm.solution import Floats, Solution, as_floats

_EPSILON_32 = float(np.finfo(np.float32).eps)
_POINTS_PER_PASS = 8192


def predict_ladder(
    kernel: Kernel, X: Floats, solutions: Sequence[Solution], X_test: NDArray[np.floating]
) -> NDArray[np.bool_]:
    """Where each solution's float64 decision value is positive, of shape (len(solutions), m)."""
    positive = np.empty((len(solutions), len(X_test)), dtype=bool)
    if not solutions:
        return positive
    vectors, weights = _shared_vectors(X, solutions)
    thresholds = -np.array([solution.intercept for solution in solutions], dtype=np.float64)

    normals = weights.T @ vectors if type(kernel) is Linear else None
    for start in range(0, len(X_test), _POINTS_PER_PASS):
        part = slice(start, start + _POINTS_PER_PASS)
        points = as_floats(X_test[part])
        if normals is not None:
            np.greater(normals @ points.T, thresholds[:, None], out=positive[:, part])
        elif type(kernel) is Gaussian and len(vectors):
            positive[:, part] = _gaussian_signs(kernel, points, vectors, weights, thresholds)
        else:
            sums = blocks.weighted_sums(kernel, points, vectors, weights)
            positive[:, part] = (sums > thresholds).T
        for rung, solution in enumerate(solutions):
            if solution.normal is not None:
                positive[rung, part] = points @ solution.normal > thresholds[rung]
    return positive


def _shared_vectors(X: Floats, solutions: Sequence[Solution]) -> tuple[Floats, Floats]:
    """The union of the support vectors, and their β with a column for each solution."""
    union = np.unique(np.concatenate([solution.support for solution in solutions])).astype(np.intp)
    weights = np.zeros((len(union), len(solutions)))
    for rung, solution in enumerate(solutions):
        weights[np.searchsorted(union, solution.support), rung] = solution.dual_coef
    return as_floats(X[union]), weights


def _gaussian_signs(
    kernel: Gaussian, points: Floats, vectors: Floats, weights: Floats, thresholds: Floats
) -> NDArray[np.bool_]:
    """Signs from float32, and from float64 wherever rounding could have changed one."""
    centre, sigma, d = vectors.mean(axis=0), float(kernel.sigma), vectors.shape[1]
    left, left_square = gaussian.lift(vectors, centre, sigma, is_left=True, dtype=np.float32)
    right, right_square = gaussian.lift(points, centre, sigma, is_left=False, dtype=np.float32)
    # The error of one kernel value: that of its exponent, plus that of exp and the sum.
    error = _EPSILON_32 * (4 + (left_square + right_square) * (2 + np.sqrt(d) / 2))
    totals = np.abs(weights).sum(axis=0)
    if not (error < 1e-3 and totals.max() < 1e30):
        return (blocks.weighted_sums(kernel, points, vectors, weights) > thresholds).T

    values = gaussian.weighted_sums(left, weights.astype(np.float32), right)
    values -= thresholds.astype(np.float32)[:, None]
    positive = values > 0
    bounds = (error * totals + 1e-30).astype(np.float32)
    doubtful = np.flatnonzero((np.abs(values, out=values) <= bounds[:, None]).any(axis=0))
    exact = blocks.weighted_sums(kernel, points[doubtful], vectors, weights)
    positive[:, doubtful] = (exact > thresholds).T
    return positive
