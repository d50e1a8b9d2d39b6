"""Hard margins up a ladder, and the fallbacks where none exists or float64 cannot find it."""

import decimal
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Kernel
from ksvm_exp.kernels.dot_product import count_monomials, monomials
from ksvm_exp.svm.gram import feature_norms
from ksvm_exp.svm.solution import EPSILON, OPTIMAL, Floats, Indices, Solution
from ksvm_exp.svm.solver import tuning
from ksvm_exp.svm.solver.dual import Dual
from ksvm_exp.svm.solver.kernel_values import KernelValues
from ksvm_exp.svm.solver.variables import Variables, certify


def on_distinct_rows(kernel: Kernel, X: Floats, y: Floats, rungs: list[int]) -> Iterator[Solution]:
    """Attempts at hard margins, on the first copy of each row: further copies add no constraint."""
    first: dict[tuple[float, bytes], int] = {}
    for i, label in enumerate(y.tolist()):
        first.setdefault((label, X[i].tobytes()), i)
    rows = np.fromiter(first.values(), np.intp)
    dual = Dual(KernelValues(kernel, X[rows]), Variables.for_labels(y[rows], np.inf))
    for count in np.searchsorted(rows, rungs).tolist():
        solution = dual.solve(count)
        yield replace(solution, support=rows[solution.support])


def mend_hard_margins(
    kernel: Kernel, X: Floats, y: Floats, rungs: list[int], attempts: Iterator[Solution]
) -> list[Solution]:
    """A usable classifier for each rung, given the fast solver's attempts at them.

    That solver's `not_separable` only means that float64 saw no gap between the classes.
    """
    solutions: list[Solution] = []
    for n, attempt in zip(rungs, attempts, strict=True):
        if attempt.status == "not_separable" or not attempt.gap < tuning.USABLE_HARD_MARGIN_GAP:
            return solutions + _after_failure(kernel, X, y, rungs[len(solutions) :])
        if attempt.status != "optimal":
            attempt = precise_hard_margin(kernel, X[:n], y[:n]) or attempt
        solutions.append(attempt)
    return solutions


def _after_failure(kernel: Kernel, X: Floats, y: Floats, rungs: list[int]) -> list[Solution]:
    """Each rung is proved inseparable, or solved with more digits, or else left unconverged."""
    solutions = []
    is_inseparable, soft = False, None
    for n in rungs:
        is_inseparable = is_inseparable or is_proved_inseparable(kernel, X[:n], y[:n])
        if soft is None and not is_inseparable:
            solution = precise_hard_margin(kernel, X[:n], y[:n])
            if solution is not None:
                solutions.append(solution)
                continue
        if soft is None:
            largest_square = feature_norms(kernel, X[:n]).max() ** 2
            C = tuning.FALLBACK_PENALTY / (largest_square or 1.0)
            soft = Dual(KernelValues(kernel, X), Variables.for_labels(y, C))
        status = "not_separable" if is_inseparable else "unconverged"
        solutions.append(replace(soft.solve(n), status=status, gap=np.inf, margin=np.nan))
    return solutions


# ---- A linear machine whose columns differ too much in size for float64.

Decimals = NDArray[Any]
_to_decimals: Callable[[Any], Decimals] = np.frompyfunc(Decimal, 1, 1)


def linear_factor(kernel: Kernel) -> float | None:
    """c if the kernel is c·xᵀz plus a constant, which makes it a linear machine; else None."""
    if not (kernel.known_valid and kernel.polynomial_degree == 1):
        return None
    far = 2.0**40  # so that the constant takes no digits from c
    at_zero, at_far = kernel.diagonal(np.array([[0.0], [far]]))
    return float(at_far - at_zero) / far**2


def precise_hard_margin(kernel: Kernel, X: Floats, y: Floats) -> Solution | None:
    """The optimum for a linear machine. None for other kernels, or if it was not found.

    Inner products square the ratio of the columns' sizes, so a ratio of 10⁸ uses up all 16 digits.
    This is the active-set method with far more digits for the few free points. w itself suits
    float64 at any ratio, so all other points are checked in float64, and the solution carries w.
    """
    factor = linear_factor(kernel)
    if factor is None or min(X.shape) > tuning.LARGEST_PRECISE_D:
        return None
    with decimal.localcontext(prec=tuning.PRECISE_DIGITS):
        free = _FreePoints(X - X[0], y)
        for _ in range(tuning.most_active_set_steps(min(X.shape))):
            w, b = free.hyperplane()
            rounding = 4 * EPSILON * (np.abs(free.X) @ np.abs(w) + abs(b))
            violations = 1 - y * (free.X @ w + b) - rounding
            violations[free.members] = 0
            if not violations.max() > tuning.TOLERANCE:
                return _certified(X, y, free, factor)
            if not free.enter(int(violations.argmax())):
                break
    return None


class _FreePoints:
    """The points on the margin, with `unknowns` (b, β…) and the inverse of [[0, 1ᵀ], [1, K]]."""

    def __init__(self, X: Floats, y: Floats) -> None:
        """X[0] is the origin, and the first member."""
        self.X, self.y = X, y
        self.members = [0]
        self.points = _to_decimals(X[:1])
        self.unknowns = _to_decimals([y[0], 0.0])
        self.inverse = _to_decimals(1 - np.eye(2))

    def hyperplane(self) -> tuple[Floats, float]:
        return (self.unknowns[1:] @ self.points).astype(np.float64), float(self.unknowns[0])

    def enter(self, index: int) -> bool:
        """Raise a violator's α until it reaches the margin. Returns False if it never would."""
        point, label, beta = _to_decimals(self.X[index]), int(self.y[index]), Decimal(0)
        while True:
            products = np.append(_to_decimals([1]), self.points @ point)
            way = self.inverse @ products  # how b and the free β fall as this β rises
            curvature = point @ point - products @ way
            violation = 1 - label * (self.unknowns @ products + beta * (point @ point))
            negligible = Decimal(10) ** (-tuning.PRECISE_DIGITS // 2)
            size = max(point @ point, (self.points * self.points).sum(axis=1).max())
            is_flat = curvature <= negligible * size

            step, blocker = Decimal("inf") if is_flat else violation / curvature, None
            for position, member in enumerate(self.members, start=1):
                if label * int(self.y[member]) * way[position] > negligible:
                    room = self.unknowns[position] / (label * way[position])
                    if room < step:
                        step, blocker = room, position
            if step.is_infinite() or (blocker is not None and len(self.members) == 1):
                return False
            self.unknowns = self.unknowns - label * step * way
            beta += label * step
            if blocker is None:
                self._add(index, beta, way, curvature)
                return True
            self._remove(blocker)

    def _add(self, index: int, beta: Decimal, way: Decimals, curvature: Decimal) -> None:
        self.members.append(index)
        self.points = np.vstack([self.points, _to_decimals(self.X[index])])
        self.unknowns = np.append(self.unknowns, _to_decimals([beta]))
        border = np.append(way, [Decimal(-1)])
        bordered = np.full((len(border), len(border)), Decimal(0))
        bordered[:-1, :-1] = self.inverse
        self.inverse = bordered + np.outer(border, border / curvature)

    def _remove(self, position: int) -> None:
        del self.members[position - 1]
        self.points = np.delete(self.points, position - 1, axis=0)
        self.unknowns = np.delete(self.unknowns, position)
        column = self.inverse[position]
        reduced = self.inverse - np.outer(column, column / column[position])
        self.inverse = np.delete(np.delete(reduced, position, axis=0), position, axis=1)


def _certified(X: Floats, y: Floats, free: _FreePoints, factor: float) -> Solution | None:
    """Judge the hyperplane as it will be used: in float64, on the points as they were given."""
    w, b = free.hyperplane()
    variables = Variables.for_labels(y, np.inf)
    variables.beta[free.members] = free.unknowns[1:].astype(np.float64)
    variables.gradient[:] += free.X @ w + b
    b -= float(X[0] @ w)
    rounding = EPSILON * (np.abs(X) @ np.abs(w) + abs(b))
    may_touch_margin = y * variables.gradient <= rounding + tuning.ACCEPTED_ROUNDING
    certificate = certify(variables, rounding[may_touch_margin].max(initial=0.0))
    if certificate.status != OPTIMAL:
        return None
    support = np.flatnonzero(variables.beta)
    return Solution(
        support=support,
        dual_coef=variables.beta[support] / factor,
        intercept=b + certificate.intercept,
        status="optimal",
        gap=certificate.gap,
        margin=certificate.margin * factor**0.5,
        n_train_errors=certificate.n_train_errors,
        normal=w,
    )


# ---- Proofs that no hyperplane in feature space separates two classes.


def is_proved_inseparable(kernel: Kernel, X: Floats, y: Floats) -> bool:
    """Whether the classes are proved inseparable. False means only that no proof was found.

    The proof is a point in the convex hulls of both: weights λ ≥ 0 with Σλ = 1, Σ λᵢyᵢ = 0 and
    Σ λᵢyᵢ φ(xᵢ) = 0. Least squares only suggests which points to use. The proof stands if the
    solution is positive beyond all rounding, or in exact arithmetic, so the columns' units and
    origins cannot produce a false one.
    """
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
