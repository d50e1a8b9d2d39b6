"""The real values of a whole ladder of functions on one set of test points.

The rungs share their kernel values. Yet a rung's values do not depend on the other rungs, down to
the last bit, since its terms are always added in the same order and computed in the same blocks.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.svm import blocks, gaussian
from ksvm_exp.svm.solution import Floats, Solution, as_floats

_SHARED_BLOCK = 64  # training rows; with the test points of a pass, they fit the cache
_POINTS_PER_PASS = 1024
_ROWS_PER_SUPPORT_VECTOR = 3  # with more, a solution is cheaper on its support vectors alone


def ladder_values(
    kernel: Kernel, X: Floats, solutions: Sequence[Solution], X_test: NDArray[np.floating]
) -> Floats:
    """Each solution's f(x) at each test point, of shape (len(solutions), m)."""
    X, X_test = as_floats(X), as_floats(X_test)
    values = np.empty((len(solutions), len(X_test)))
    dense: dict[int, Floats] = {}  # β on all rows up to the last support vector, by rung
    for rung, solution in enumerate(solutions):
        support, beta = solution.support, solution.dual_coef
        n = int(support.max(initial=-1)) + 1
        if type(kernel) is Linear:
            values[rung] = X_test @ (beta @ X[support])
        elif n >= _ROWS_PER_SUPPORT_VECTOR * len(support):
            values[rung] = blocks.weighted_sums(kernel, X_test, X[support], beta)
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
    lifted = blocks.lift_pair(kernel, X[:n], X_test)
    if lifted is None:
        return _sums_by_blocks(kernel, X, betas, X_test)
    vectors, points = lifted
    whole_tiles = np.pad(vectors, [(0, -n % gaussian.TILE), (0, 0)])
    weights = np.zeros((len(whole_tiles), len(betas)))
    for column, beta in enumerate(betas):
        weights[: len(beta), column] = beta
    return gaussian.weighted_sums(whole_tiles, weights, points)


def _sums_by_blocks(kernel: Kernel, X: Floats, betas: list[Floats], X_test: Floats) -> Floats:
    """The same for any kernel. Whole blocks of rows are shared, and each β has its own rest."""
    sums = np.empty((len(betas), len(X_test)))
    for row, beta in zip(sums, betas, strict=True):
        rest = slice(len(beta) - len(beta) % _SHARED_BLOCK, len(beta))
        row[:] = blocks.weighted_sums(kernel, X_test, X[rest], beta[rest])
    n = max(len(beta) for beta in betas)
    for start in range(0, len(X_test), _POINTS_PER_PASS):
        points = slice(start, start + _POINTS_PER_PASS)
        for end in range(_SHARED_BLOCK, n + 1, _SHARED_BLOCK):
            block = slice(end - _SHARED_BLOCK, end)
            K = kernel(X[block], X_test[points])
            for row, beta in zip(sums, betas, strict=True):
                if end <= len(beta):
                    row[points] += beta[block] @ K
    return sums
