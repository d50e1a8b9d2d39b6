"""Fit support vector regression at every rung of a ladder of sample sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Kernel
from ksvm_exp.svm import blocks
from ksvm_exp.svm.dual import Dual
from ksvm_exp.svm.kernel_values import KernelValues
from ksvm_exp.svm.ladder import checked_ladder
from ksvm_exp.svm.solution import Floats, Solution
from ksvm_exp.svm.tuning import TOLERANCE
from ksvm_exp.svm.variables import Variables


@dataclass(frozen=True)
class RegressionSolution(Solution):
    """`n_train_errors` counts the points whose α is C. All outside the tube are among them."""

    train_error: float  # the mean of (f(xᵢ) − yᵢ)²


def solve_regression_ladder(
    kernel: Kernel, X: Floats, y: Floats, rungs: Sequence[int], C: float | Floats, epsilon: float
) -> list[RegressionSolution]:
    """Minimise ½‖w‖² + C Σᵢ max(0, |yᵢ − f(xᵢ)| − ε) on X[:n], y[:n] for each n of `rungs`.

    Each rung starts from the last one's solution, and does not depend on later rungs or rows.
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
        self.kernel, self.X, self.y = kernel, X, y
        self.costs = np.broadcast_to(C, len(y)) / unit
        target = (y[:, None] - centre + [-epsilon, epsilon]) / unit
        lower = self.costs[:, None] * [0.0, -1.0]
        upper = self.costs[:, None] * [1.0, 0.0]
        variables = Variables.at_zero(target.ravel(), lower.ravel(), upper.ravel())
        # Here C multiplies every violation on its way into the gap, so SMO needs more digits.
        self.dual = Dual(KernelValues(kernel, X, per_point=2), variables, smo_tolerance=TOLERANCE)

    def solve(self, n: int) -> RegressionSolution:
        """The solution for the first n points, in the units of y."""
        solution = self.dual.solve(2 * n)
        points = solution.support // 2
        beta = np.zeros(n)
        np.add.at(beta, points, self.unit * solution.dual_coef)
        support = np.flatnonzero(beta)
        intercept = self.centre + self.unit * solution.intercept
        if solution.status == "optimal":  # The gradients hold Kβ already.
            _, gradient, target, _, _ = self.dual.variables
            outputs = self.unit * (gradient + target)[::2]
        else:
            outputs = blocks.weighted_sums(self.kernel, self.X[:n], self.X[support], beta[support])
        return RegressionSolution(
            support=support,
            dual_coef=beta[support],
            intercept=intercept,
            status=solution.status,
            gap=solution.gap,
            margin=solution.margin / self.unit,
            n_train_errors=int(np.count_nonzero(np.abs(solution.dual_coef) == self.costs[points])),
            train_error=float(np.mean((outputs + intercept - self.y[:n]) ** 2)),
        )
