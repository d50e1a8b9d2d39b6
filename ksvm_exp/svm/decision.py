"""Evaluate every rung of a ladder on one set of test points.

Rungs share most of their support vectors, so they share their kernel values too. `predict_ladder`
gives the signs of f(x), which float32 nearly always settles, and `ladder_values` gives f(x) itself.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Gaussian, Kernel, Linear
from ksvm_exp.svm import gram
from ksvm_exp.svm.solution import Floats, Solution, as_floats

_EPSILON_32 = float(np.finfo(np.float32).eps)
_POINTS_PER_PASS = 8192
_SHARED_BLOCK, _POINTS_PER_BLOCK = 64, 1024  # training rows and test points that fit the cache
_ROWS_PER_SUPPORT_VECTOR = 3  # with more, a solution is cheaper on its support vectors alone


def predict_ladder(
    kernel: Kernel, X: Floats, solutions: Sequence[Solution], X_test: NDArray[np.floating]
) -> NDArray[np.bool_]:
    """Where each solution's float64 decision value is positive, of shape (len(solutions), m)."""
    return LadderPredictor(kernel, X, solutions)(X_test)


class LadderPredictor:
    """`predict_ladder` for some solutions, set up once for many blocks of test points."""

    def __init__(self, kernel: Kernel, X: Floats, solutions: Sequence[Solution]) -> None:
        self.kernel, self.solutions = kernel, solutions
        union = np.unique(np.concatenate([each.support for each in solutions])).astype(np.intp)
        self.vectors = as_floats(X[union])
        self.weights = np.zeros((len(union), len(solutions)))  # β, with a column for each rung
        for rung, solution in enumerate(solutions):
            self.weights[np.searchsorted(union, solution.support), rung] = solution.dual_coef
        self.thresholds = -np.array([each.intercept for each in solutions], dtype=np.float64)
        self.weight_totals = np.abs(self.weights).sum(axis=0)
        if type(kernel) is Linear:
            self.normals = self.weights.T @ self.vectors

    def __call__(self, X_test: NDArray[np.floating]) -> NDArray[np.bool_]:
        positive = np.empty((len(self.solutions), len(X_test)), dtype=bool)
        for start in range(0, len(X_test), _POINTS_PER_PASS):
            part = slice(start, start + _POINTS_PER_PASS)
            points = as_floats(X_test[part])
            if type(self.kernel) is Linear:
                positive[:, part] = self.normals @ points.T > self.thresholds[:, None]
            elif type(self.kernel) is Gaussian and len(self.vectors):
                positive[:, part] = self._signs_in_float32(points, float(self.kernel.sigma))
            else:
                positive[:, part] = self._signs(points)
            for rung, solution in enumerate(self.solutions):
                if solution.normal is not None:
                    positive[rung, part] = points @ solution.normal > self.thresholds[rung]
        return positive

    def _signs(self, points: Floats) -> NDArray[np.bool_]:
        sums = gram.weighted_sums(self.kernel, points, self.vectors, self.weights)
        return (sums > self.thresholds).T

    def _signs_in_float32(self, points: Floats, sigma: float) -> NDArray[np.bool_]:
        """The Gaussian kernel's signs, redone in float64 wherever rounding could change one."""
        lift = partial(gram.lift, centre=self.vectors.mean(axis=0), sigma=sigma, dtype=np.float32)
        left, left_square = lift(self.vectors, is_left=True)
        right, right_square = lift(points, is_left=False)
        # The error of one kernel value: that of its exponent, plus that of exp and the sum.
        error = (left_square + right_square) * (2 + np.sqrt(points.shape[1]) / 2)
        error = _EPSILON_32 * (4 + error)
        if not (error < 1e-3 and self.weight_totals.max() < 1e30):
            return self._signs(points)

        values = gram.lifted_sums(left, self.weights.astype(np.float32), right)
        values -= self.thresholds.astype(np.float32)[:, None]
        positive = values > 0
        bounds = (error * self.weight_totals + 1e-30).astype(np.float32)
        doubtful = np.flatnonzero((np.abs(values, out=values) <= bounds[:, None]).any(axis=0))
        positive[:, doubtful] = self._signs(points[doubtful])
        return positive


def ladder_values(
    kernel: Kernel, X: Floats, solutions: Sequence[Solution], X_test: NDArray[np.floating]
) -> Floats:
    """Each solution's f(x) at each test point, of shape (len(solutions), m).

    A rung's values do not depend on the other rungs, down to the last bit, since its terms are
    always added in the same order and computed in the same blocks.
    """
    X, X_test = as_floats(X), as_floats(X_test)
    values = np.empty((len(solutions), len(X_test)))
    dense: dict[int, Floats] = {}  # β on all rows up to the last support vector, by rung
    for rung, solution in enumerate(solutions):
        support, beta = solution.support, solution.dual_coef
        n = int(support.max(initial=-1)) + 1
        if solution.normal is not None:
            values[rung] = X_test @ solution.normal
        elif type(kernel) is Linear:
            values[rung] = X_test @ (beta @ X[support])
        elif n >= _ROWS_PER_SUPPORT_VECTOR * len(support):
            values[rung] = gram.weighted_sums(kernel, X_test, X[support], beta)
        else:
            dense[rung] = np.zeros(n)
            dense[rung][support] = beta
    if dense and len(X_test):
        values[list(dense)] = _dense_sums(kernel, X, list(dense.values()), X_test)
    for row, solution in zip(values, solutions, strict=True):
        row += solution.intercept
    return values


def _dense_sums(kernel: Kernel, X: Floats, betas: list[Floats], X_test: Floats) -> Floats:
    """β @ K(X[:len(β)], X_test) for each β."""
    n = max(len(beta) for beta in betas)
    lifted = gram.lift_pair(kernel, X[:n], X_test)
    if lifted is None:
        return _sums_by_blocks(kernel, X, betas, X_test)
    vectors, points = lifted
    whole_tiles = np.pad(vectors, [(0, -n % gram.TILE), (0, 0)])
    weights = np.zeros((len(whole_tiles), len(betas)))
    for column, beta in enumerate(betas):
        weights[: len(beta), column] = beta
    return gram.lifted_sums(whole_tiles, weights, points)


def _sums_by_blocks(kernel: Kernel, X: Floats, betas: list[Floats], X_test: Floats) -> Floats:
    """`_dense_sums` for any kernel. Whole blocks of rows are shared; each β has its own rest."""
    sums = np.empty((len(betas), len(X_test)))
    for row, beta in zip(sums, betas, strict=True):
        rest = slice(len(beta) - len(beta) % _SHARED_BLOCK, len(beta))
        row[:] = gram.weighted_sums(kernel, X_test, X[rest], beta[rest])
    n = max(len(beta) for beta in betas)
    for start in range(0, len(X_test), _POINTS_PER_BLOCK):
        points = slice(start, start + _POINTS_PER_BLOCK)
        for end in range(_SHARED_BLOCK, n + 1, _SHARED_BLOCK):
            block = slice(end - _SHARED_BLOCK, end)
            K = kernel(X[block], X_test[points])
            for row, beta in zip(sums, betas, strict=True):
                if end <= len(beta):
                    row[points] += beta[block] @ K
    return sums
