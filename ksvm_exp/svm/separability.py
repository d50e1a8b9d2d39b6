"""Prove that no hyperplane in feature space separates two classes.

The proof is a point in the convex hulls of both: weights λ ≥ 0 with Σλ = 1, Σ λᵢyᵢ = 0 and
Σ λᵢyᵢ φ(xᵢ) = 0. Least squares only suggests which points to use. The proof stands if the
solution is positive beyond all rounding, or in exact arithmetic, so the columns' units and
origins cannot produce a false one.
"""

import math
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Kernel
from ksvm_exp.kernels.monomials import count_monomials, monomials
from ksvm_exp.svm import tuning
from ksvm_exp.svm.solution import EPSILON, Floats, Indices


def is_proved_inseparable(kernel: Kernel, X: Floats, y: Floats) -> bool:
    """False means only that no proof was found."""
    if _has_contradiction(X, y):
        return True
    degree, d = kernel.polynomial_degree, X.shape[1]
    width = count_monomials(d, degree) if degree else kernel.n_features(d)
    if width is None or width > tuning.MOST_FEATURES_IN_PROOF:
        return False
    n = tuning.MOST_ENTRIES_IN_PROOF // width  # A proof for some of the rows holds for all.
    X, y = X[:n], y[:n]

    features = _features(kernel, X)
    if not np.isfinite(features).all():
        return False
    rows = _suggest_rows(features, y)
    if len(rows) == 0:
        return False
    if _holds_beyond_rounding(_features(kernel, X[rows]), y[rows]):
        return True
    # Points on a grid, or on one line, leave no room for rounding. Only monomials are exact.
    if degree is None or len(rows) > tuning.MOST_POINTS_IN_EXACT_PROOF:
        return False
    return _holds_exactly(X[rows], y[rows], degree)


def _has_contradiction(X: Floats, y: Floats) -> bool:
    """Whether some point carries both labels."""
    positives = {row.tobytes() for row in X[y > 0] + 0.0}  # adding 0 turns −0 into 0
    return any(row.tobytes() in positives for row in X[y < 0] + 0.0)


def _features(kernel: Kernel, X: Floats) -> Floats:
    """Features that give the same classifiers as the kernel, each with a small relative error."""
    degree = kernel.polynomial_degree
    if degree is None:
        try:
            return kernel.features(X)
        except InputError:  # too large for memory, or for float64
            return np.full((len(X), 1), np.inf)
    # The polynomials of a degree are the same in any units, and about any origin.
    centred = X - np.median(X, axis=0)
    return monomials(centred / _column_sizes(centred), degree)[:, 1:]


def _column_sizes(table: Floats) -> Floats:
    sizes = np.abs(table).max(axis=0)
    return np.where(sizes > 0, sizes, 1.0)


def _equations(features: Floats, y: Floats) -> Floats:
    """The matrix A of the conditions Aλ = (1, 0, 0, …)."""
    return np.vstack([np.ones(len(y)), y, features.T * y])


def _suggest_rows(features: Floats, y: Floats) -> Indices:
    """The points that bring the two hulls closest together, or none if they stay apart."""
    from scipy.optimize import nnls

    centred = features - np.median(features, axis=0)
    A = _equations(centred / _column_sizes(centred), y)
    try:
        weights, distance = nnls(A, np.eye(len(A))[0])
    except RuntimeError:  # It ran out of iterations.
        return np.empty(0, np.intp)
    return np.flatnonzero(weights) if distance < math.sqrt(EPSILON) else np.empty(0, np.intp)


def _holds_beyond_rounding(features: Floats, y: Floats) -> bool:
    """Whether the equations are square, and λ stays positive however their entries were rounded."""
    varying = features[:, (features != features[0]).any(axis=0)]
    A = _equations(varying / _column_sizes(varying), y)
    if A.shape[0] != A.shape[1]:
        return False
    try:
        inverse = np.linalg.inv(A)
    except np.linalg.LinAlgError:
        return False
    # For the true matrix, inverse @ A = I − E with |E| ≤ errors. So the true λ differs from the
    # inverse's first column by at most ‖E‖/(1 − ‖E‖) times its largest entry.
    rounding = (len(A) + tuning.ROUNDINGS_IN_FEATURE) * EPSILON
    errors = np.abs(inverse @ A - np.eye(len(A))) + rounding * np.abs(inverse) @ np.abs(A)
    error, weights = errors.sum(axis=1).max(), inverse[:, 0]
    return bool(error < 0.5 and weights.min() > 2 * error * weights.max())


def _holds_exactly(X: Floats, y: Floats, degree: int) -> bool:
    """Solve the equations in whole numbers, by Bareiss's form of Gauss–Jordan elimination."""
    columns = [_whole_numbers(column) for column in X.T]
    labels = np.array([int(label) for label in y], dtype=object)
    equations = [np.append(labels * labels, 1)]  # each with its right-hand side
    for order in range(degree + 1):
        for factors in combinations_with_replacement(columns, order):
            equations.append(np.append(math.prod(factors, start=labels), 0))

    table = np.array(equations, dtype=object)
    rank, last_pivot = 0, 1
    for unknown in range(len(y)):
        candidates = rank + np.flatnonzero(table[rank:, unknown])
        if len(candidates) == 0:  # This point is redundant, and gets the weight 0.
            continue
        table[[rank, candidates[0]]] = table[[candidates[0], rank]]
        pivot_row = table[rank].copy()
        table = (pivot_row[unknown] * table - np.outer(table[:, unknown], pivot_row)) // last_pivot
        table[rank] = pivot_row
        rank, last_pivot = rank + 1, pivot_row[unknown]
    # Each of the first rows now says that last_pivot · λᵢ is its right-hand side.
    is_consistent = not table[rank:, -1].any()
    return is_consistent and all(side * last_pivot >= 0 for side in table[:rank, -1])


def _whole_numbers(column: Floats) -> NDArray[np.object_]:
    """The column in a unit so small that each of its floats is a whole number."""
    fractions = [Fraction(value) for value in column.tolist()]
    denominator = max(fraction.denominator for fraction in fractions)  # all are powers of 2
    return np.array([int(fraction * denominator) for fraction in fractions], dtype=object)
