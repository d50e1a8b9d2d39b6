"""Fit support vector regression at every rung of a ladder of sample sizes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.svm import blocks
from ksvm_exp.svm.dual import Dual
from ksvm_exp.svm.ladder import checked_ladder
from ksvm_exp.svm.solution import Floats, Solution, as_floats
from ksvm_exp.svm.tuning import TOLERANCE
from ksvm_exp.svm.variables import Variables

_SHARED_BLOCK = 64  # training rows; with the test points of a pass, they fit the cache
_POINTS_PER_PASS = 1024


def solve_regression_ladder(
    kernel: Kernel, X: Floats, y: Floats, rungs: Sequence[int], C: float | Floats, epsilon: float
) -> list[Solution]:
    """Minimise ½‖w‖² + C Σᵢ max(0, |yᵢ − f(xᵢ)| − ε) on X[:n], y[:n] for each n of `rungs`.

    Each rung starts from the last one's solution, and does not depend on later rungs or rows.
    A solution's `n_train_errors` counts the variables at their bound C: every point outside the
    tube is among them.
    """
    if len(rungs) == 0:
        return []
    X, y, sizes, C = checked_ladder(X, y, rungs, C)
    if not np.isfinite(C).all():
        raise InputError("C must be finite for regression. Try 1.")
    if not 0 <= epsilon < np.inf:
        raise InputError(f"epsilon must be finite and at least 0, not {epsilon}.")
    if not np.isfinite(y).all():
        raise InputError("the labels hold NaN or infinity. Remove those rows.")

    solutions = []
    tube = None
    for n in sizes.tolist():
        centre = float(np.median(y[:n]))
        spread = float(np.abs(y[:n] - centre).mean()) or 1.0
        # The first few labels may give a wrong idea of the size of the rest.
        if tube is None or not tube.unit / 4 < spread < tube.unit * 4:
            tube = _Tube(kernel, X, y, C, epsilon, centre=centre, unit=spread)
        solutions.append(tube.solve(n))
    return solutions


def ladder_values(
    kernel: Kernel, X: Floats, solutions: Sequence[Solution], X_test: NDArray[np.floating]
) -> Floats:
    """Each solution's f(x) at each test point, of shape (len(solutions), m).

    A solution's values do not depend on the other solutions, down to the last bit.
    """
    X, X_test = as_floats(X), as_floats(X_test)
    values = np.empty((len(solutions), len(X_test)))
    shared = [_shared_coefficients(kernel, solution) for solution in solutions]
    for row, solution, beta in zip(values, solutions, shared, strict=True):
        is_own = solution.support >= len(beta)
        vectors, weights = X[solution.support[is_own]], solution.dual_coef[is_own]
        if type(kernel) is Linear:
            row[:] = X_test @ (weights @ vectors) + solution.intercept
        else:
            row[:] = blocks.weighted_sums(kernel, X_test, vectors, weights) + solution.intercept

    for start in range(0, len(X_test), _POINTS_PER_PASS):
        points = slice(start, start + _POINTS_PER_PASS)
        for first in range(0, max(map(len, shared), default=0), _SHARED_BLOCK):
            block = slice(first, first + _SHARED_BLOCK)
            K = blocks.gram(kernel, X[block], X_test[points])
            for row, beta in zip(values, shared, strict=True):
                if first < len(beta):
                    row[points] += beta[block] @ K
    return values


def _shared_coefficients(kernel: Kernel, solution: Solution) -> Floats:
    """β on the whole blocks of leading rows, whose kernel values serve every rung at once.

    It is empty if the support vectors are so few that they are cheaper on their own.
    """
    n = int(solution.support.max(initial=-1)) + 1
    if type(kernel) is Linear or 3 * len(solution.support) < n:
        return np.empty(0)
    beta = np.zeros(n)
    beta[solution.support] = solution.dual_coef
    return beta[: n - n % _SHARED_BLOCK]


class _Tube:
    """The dual problem for the labels (y − centre)/unit, since tolerances are for a size of 1.

    Each point has two variables: one pulls f up to y − ε, the other down to y + ε.
    """

    def __init__(
        self,
        kernel: Kernel,
        X: Floats,
        y: Floats,
        C: float | Floats,
        epsilon: float,
        *,
        centre: float,
        unit: float,
    ) -> None:
        self.centre, self.unit = centre, unit
        self.costs = np.broadcast_to(C, len(y)) / unit
        target = (y[:, None] - centre + [-epsilon, epsilon]) / unit
        lower = self.costs[:, None] * [0.0, -1.0]
        upper = self.costs[:, None] * [1.0, 0.0]
        variables = Variables.at_zero(target.ravel(), lower.ravel(), upper.ravel())
        # Here C multiplies every violation on its way into the gap, so SMO needs more digits.
        self.dual = Dual(kernel, np.repeat(X, 2, axis=0), variables, smo_tolerance=TOLERANCE)

    def solve(self, n: int) -> Solution:
        """The solution for the first n points, in the units of y."""
        solution = self.dual.solve(2 * n)
        points = solution.support // 2
        beta = np.zeros(n)
        np.add.at(beta, points, self.unit * solution.dual_coef)
        support = np.flatnonzero(beta)
        return replace(
            solution,
            support=support,
            dual_coef=beta[support],
            intercept=self.centre + self.unit * solution.intercept,
            margin=solution.margin / self.unit,
            n_train_errors=int(np.count_nonzero(np.abs(solution.dual_coef) == self.costs[points])),
        )
