"""Fit a support vector classifier or regressor at every rung of a ladder of sample sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian, Kernel, Laplacian, Linear
from ksvm_exp.svm import gram
from ksvm_exp.svm.decision import predict_ladder
from ksvm_exp.svm.hard_margin import mend_hard_margins, on_distinct_rows
from ksvm_exp.svm.solution import (
    OPTIMAL,
    STATUS_NAMES,
    UNCONVERGED,
    Floats,
    Indices,
    Solution,
    as_floats,
)
from ksvm_exp.svm.solver import smo, tuning
from ksvm_exp.svm.solver.dual import Dual
from ksvm_exp.svm.solver.kernel_values import KernelValues
from ksvm_exp.svm.solver.small_fits import solve_small_linear
from ksvm_exp.svm.solver.tuning import TOLERANCE
from ksvm_exp.svm.solver.variables import Variables


def solve_ladder(
    kernel: Kernel, X: Floats, y: Floats, rungs: Sequence[int], C: float | Floats
) -> list[Solution]:
    """Fit X[:n], y[:n] for each n of the ascending `rungs`, each from the last one's solution.

    y holds ±1. C is one positive number or one for each row; ∞ is the hard margin. A rung's
    solution does not depend on later rungs or rows, down to the last bit.
    """
    X, y, sizes, C = checked_ladder(X, y, rungs, C)

    solutions: list[Solution] = []
    if type(kernel) is Linear and X.shape[1] <= tuning.LARGEST_LINEAR_D and isinstance(C, float):
        solutions = _small_linear_rungs(X, y, sizes[sizes <= tuning.SMALL_LINEAR_N], C)
    if len(solutions) == len(sizes):
        return solutions

    is_hard = bool(np.isinf(C).all())
    rest = sizes[len(solutions) :].tolist()
    attempts: Iterator[Solution]
    if is_hard and not solutions:
        attempts = on_distinct_rows(kernel, X, y, rest)
    else:
        dual = Dual(KernelValues(kernel, X), Variables.for_labels(y, C))
        if solutions:
            dual.resume(solutions[-1], int(sizes[len(solutions) - 1]))
        attempts = (dual.solve(n) for n in rest)
    if is_hard:
        return solutions + mend_hard_margins(kernel, X, y, rest, attempts)
    return solutions + list(attempts)


def checked_ladder(
    X: Floats, y: NDArray[np.number], rungs: Sequence[int], C: float | Floats
) -> tuple[Floats, Floats, Indices, float | Floats]:
    """The arguments as the solver needs them, without the rows beyond the top rung."""
    sizes = np.asarray(rungs, dtype=np.intp)
    if sizes[0] < 1 or sizes[-1] > min(len(X), len(y)) or (sizes[1:] < sizes[:-1]).any():
        raise InputError(f"rungs must ascend from 1 to at most {len(X)}, not {sizes.tolist()}.")
    top = sizes[-1]
    C = C[:top] if isinstance(C, np.ndarray) else float(C)
    if not np.all(C > 0):
        raise InputError(f"C must be positive, or inf for a hard margin, not {np.min(C)}.")
    return as_floats(X[:top]), as_floats(y[:top]), sizes, C


def _small_linear_rungs(X: Floats, y: Floats, sizes: Indices, C: float) -> list[Solution]:
    """The leading rungs that the compiled ladder solves. Any trouble is left to `Dual`."""
    if len(sizes) == 0:
        return []
    found = solve_small_linear(X[None], y[None], sizes, C)
    solutions = []
    for rung, beta in enumerate(found.beta[0]):
        if found.status[0, rung] != OPTIMAL:
            break
        support = beta.nonzero()[0]
        solution = Solution(
            support=support,
            dual_coef=beta[support],
            intercept=float(found.intercept[0, rung]),
            status="optimal",
            gap=float(found.gap[0, rung]),
            margin=float(found.margin[0, rung]),
            n_train_errors=int(found.n_train_errors[0, rung]),
        )
        solutions.append(solution)
    return solutions


def solve_linear_batch(X: Floats, y: Floats, C: float) -> tuple[Floats, Floats, NDArray[np.str_]]:
    """Independent small linear fits of X (B, N, d) and y (B, N): w (B, d), b (B,), status (B,)."""
    X, y = as_floats(X), as_floats(y)
    if not C > 0:
        raise InputError(f"C must be positive, or inf for a hard margin, not {C}.")
    n_samples, n, d = X.shape
    W, b = np.empty((n_samples, d)), np.empty(n_samples)
    codes = np.full(n_samples, UNCONVERGED)
    if d <= tuning.LARGEST_LINEAR_D and n <= tuning.SMALL_LINEAR_N_IN_BATCH:
        per_call = max(tuning.WORK_PER_CALL // (n * n * (d + 4)), 1)
        for start in range(0, n_samples, per_call):
            part = slice(start, start + per_call)
            found = solve_small_linear(X[part], y[part], np.array([n], dtype=np.intp), float(C))
            W[part], b[part], codes[part] = found.w[:, 0], found.intercept[:, 0], found.status[:, 0]
    status = np.array(STATUS_NAMES)[codes]
    for s in np.flatnonzero(codes != OPTIMAL):
        (solution,) = solve_ladder(Linear(), X[s], y[s], [n], C)
        if solution.normal is None:
            W[s] = solution.dual_coef @ X[s, solution.support]
        else:
            W[s] = solution.normal
        b[s], status[s] = solution.intercept, solution.status
    return W, b, status


def warm_up(kernel: Kernel) -> None:
    """Compile the loops that this kernel needs, or load them from disk.

    Call this before starting workers, or each of them compiles for itself.
    """
    X, y = np.array([[0.0], [1.0], [2.0], [3.0]]), np.array([-1.0, -1.0, 1.0, 1.0])
    smo.move_pairs(np.eye(4), Variables.for_labels(y, 1.0), tuning.SMO_TOLERANCE, 1)
    if type(kernel) is Linear:
        solve_ladder(kernel, X, y, [4], 1.0)
        solve_ladder(kernel, np.tile(X, tuning.LARGEST_LINEAR_D + 1), y, [3, 4], 1.0)
        return
    # Only the Gaussian kernel has loops of its own. One other kernel stands for all the rest.
    kernel = Gaussian() if type(kernel) is Gaussian else Laplacian()
    for points in (X, np.tile(X, 8)):
        predict_ladder(kernel, points, solve_ladder(kernel, points, y, [3, 4], 1.0), points)
    gram.gram(kernel, X, X)
    # Distant points are all free, which calls for SMO, and then for kept kernel values.
    n = 2 * tuning.CANDIDATES
    solve_ladder(kernel, np.arange(float(n))[:, None], np.resize([-1.0, 1.0], n), [n], 100.0)


# ---- Regression.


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
    X, y, sizes, C = checked_ladder(X, y, rungs, C)
    if not np.isfinite(C).all():
        raise InputError("C must be finite for regression. Try 1.")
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
            outputs = gram.weighted_sums(self.kernel, self.X[:n], self.X[support], beta[support])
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
