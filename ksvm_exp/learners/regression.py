"""What the native regression learners share: two forms of fitted rule, and ridge regression.

Ridge regression is solved in the features or in the Gram matrix. Either factorisation grows with
the sample, so that a whole ladder costs about one fit.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ksvm_exp.distributions.base import Floats, Labels, Points
from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.learners.base import Fit, FittedLadder, KernelLearner, solve_as_far_as_possible
from ksvm_exp.losses import NUMBERS
from ksvm_exp.svm.solution import EPSILON, Solution

ROWS_AT_ONCE = 256
_FEW_FEATURES = 128  # up to here, a fit in the features is quicker than one in the Gram matrix
_MOST_FEATURES = 4096
_TOLERATED_ERROR = 1e-4  # in a fitted value, as a share of the largest label


class KernelRegressor(KernelLearner):
    """A kernel learner of a numeric label."""

    predicts = NUMBERS
    warm_start = True  # each rung continues from the solution or the factorisation of the last


@dataclass
class FeatureWeights(FittedLadder):
    """Rules wᵀφ(x), where φ is the kernel's finite feature map."""

    kernel: Kernel
    d: int
    weights: list[Floats]
    fits: list[Fit]

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        features = self.kernel.features(X)
        # One product for each rung, as the last bits of a joint one depend on the other rungs.
        return np.array([features @ self.weights[i] for i in which])

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        if type(self.kernel) is Linear:
            return np.array([self.weights[i] for i in which]), np.zeros(len(which))
        return _lines_from_values(self, self.d, which)


@dataclass
class KernelExpansions(FittedLadder):
    """Rules Σⱼ αⱼ·K(xⱼ, x) + b, over the training points X."""

    kernel: Kernel
    X: Points
    solutions: Sequence[Solution]
    fits: list[Fit]

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        from ksvm_exp.svm.decision import ladder_values

        return ladder_values(self.kernel, self.X, [self.solutions[i] for i in which], X)

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        return _lines_from_values(self, self.X.shape[1], which)


def _lines_from_values(ladder: FittedLadder, d: int, which: Sequence[int]) -> tuple[Floats, Floats]:
    """W and b of affine rules, from their values at the origin and at each unit vector."""
    values = ladder.predict(np.eye(d + 1, d, -1), which)
    return values[:, 1:] - values[:, :1], values[:, 0]


def fit_features(
    kernel: Kernel, X: Points, y: Labels, rungs: Sequence[int], ridge: float
) -> FeatureWeights:
    """Minimise ‖φ(X)w − y‖² + ridge·‖w‖² at each rung, for a kernel with a finite feature map."""

    def solve(sizes: Sequence[int]) -> list[tuple[Floats, Fit]]:
        factorisation, solved = GrowingQR(), []
        for n in sizes:
            if n > factorisation.n:
                factorisation.add(kernel.features(X[factorisation.n : n]), y[factorisation.n : n])
            w = factorisation.solve(ridge)
            solved.append((w, Fit("optimal", factorisation.mean_squared_error(w))))
        return solved

    solved, failures = solve_as_far_as_possible(solve, rungs)
    weights, fits = [w for w, _ in solved], [fit for _, fit in solved]
    return FeatureWeights(kernel, X.shape[1], weights, fits + failures)


def fit_kernel_ridge(
    kernel: Kernel, X: Points, y: Labels, rungs: Sequence[int], ridge: float
) -> FittedLadder:
    """Solve (K + ridge·I)α = y at each rung, or the same problem in the features if few."""
    # With no ridge, the Gram matrix of more points than features is singular.
    most_features = _FEW_FEATURES if ridge > 0 else _MOST_FEATURES
    n_features = kernel.n_features(X.shape[1])
    if kernel.known_valid and n_features is not None and n_features <= most_features:
        return fit_features(kernel, X, y, rungs, ridge)

    def solve(sizes: Sequence[int]) -> list[tuple[Solution, Fit]]:
        solved = []
        for alpha, residuals in _dual_coefficients(kernel, X, y, sizes, ridge):
            n = len(alpha)
            rounding = EPSILON * np.abs(alpha) @ np.abs(kernel.diagonal(X[:n]))
            unsolved = np.abs(residuals - ridge * alpha).max()
            is_accurate = rounding + unsolved <= _TOLERATED_ERROR * np.abs(y[:n]).max()
            status = "optimal" if is_accurate else "unconverged"
            solution = Solution(np.arange(n), alpha, 0.0, status, math.nan, math.nan, 0)
            solved.append((solution, Fit(status, float(np.mean(residuals**2)))))
        return solved

    solved, failures = solve_as_far_as_possible(solve, rungs)
    solutions, fits = [solution for solution, _ in solved], [fit for _, fit in solved]
    return KernelExpansions(kernel, X, solutions, fits + failures)


def _dual_coefficients(
    kernel: Kernel, X: Points, y: Labels, rungs: Sequence[int], ridge: float
) -> Iterator[tuple[Floats, Floats]]:
    """For each rung, α and the residuals y − Kα."""
    from ksvm_exp.svm.gram import gram

    def rows(start: int, stop: int) -> Floats:
        """These rows of K + ridge·I, for the first `stop` points."""
        block = gram(kernel, X[start:stop], X[:stop])
        block[np.arange(stop - start), np.arange(start, stop)] += ridge
        return block

    factorisation = GrowingCholesky()
    for n in rungs:
        try:
            for start in range(factorisation.n, n, ROWS_AT_ONCE):
                factorisation.add(rows(start, min(start + ROWS_AT_ONCE, n)))
        except np.linalg.LinAlgError:  # too little ridge, or a kernel that is not valid
            A = rows(0, n)
            alpha = np.linalg.lstsq(A, y[:n])[0].astype(np.float64)
            yield alpha, y[:n] - A @ alpha + ridge * alpha
        else:
            alpha = factorisation.solve(y[:n])
            yield alpha, ridge * alpha


class GrowingQR:
    """Minimise ‖Xw − y‖² + ridge·‖w‖² over the rows added so far.

    Only the triangle R of [X y] = QR is kept: rotating the rows by Q changes no sum of squares.
    """

    def __init__(self) -> None:
        self.n = 0
        self._triangle = np.empty((0, 0))

    def add(self, X: Floats, y: Floats) -> None:
        rows = np.column_stack([X, y])
        if self.n > 0:
            rows = np.vstack([self._triangle, rows])
        self._triangle = np.asarray(np.linalg.qr(rows, mode="r"))
        self.n += len(y)

    def solve(self, ridge: float) -> Floats:
        """The best w; the shortest, if several are as good."""
        d = self._triangle.shape[1] - 1
        R, targets = self._triangle[:d, :d], self._triangle[:d, d]
        if ridge > 0:
            # The shortest (w, u) with Rw + √ridge·u = targets has the w that is wanted.
            R = np.hstack([R, math.sqrt(ridge) * np.eye(len(R))])
        negligible = EPSILON * max(self.n, d)  # as in NumPy's lstsq
        return linalg.lstsq(R, targets, cond=negligible, lapack_driver="gelsy")[0][:d]

    def mean_squared_error(self, w: Floats) -> float:
        residuals = self._triangle[:, :-1] @ w - self._triangle[:, -1]
        return float(residuals @ residuals) / self.n


class GrowingCholesky:
    """Solve Aα = y, for a positive definite A that gains rows and columns.

    The factor L of A = LLᵀ is kept as the blocks of rows in which A was added. New rows leave the
    old ones as they are, and the zeros above the diagonal take no memory.
    """

    def __init__(self) -> None:
        self.n = 0
        # For each block: its rows, L to the left of its square, and L within its square.
        self._blocks: list[tuple[slice, Floats, Floats]] = []

    def add(self, rows: Floats) -> None:
        """Add m rows of A, of shape (m, n + m). Raises LinAlgError unless A stays definite."""
        left = self._solve_lower(rows[:, : self.n].T).T
        square: Floats = np.asarray(np.linalg.cholesky(rows[:, self.n :] - left @ left.T))
        self._blocks.append((slice(self.n, self.n + len(rows)), left, square))
        self.n += len(rows)

    def solve(self, y: Floats) -> Floats:
        return self._solve_upper(self._solve_lower(y))

    def _solve_lower(self, targets: Floats) -> Floats:
        """L⁻¹ targets."""
        solution = np.empty(targets.shape)
        for rows, left, square in self._blocks:
            rest = targets[rows] - left @ solution[: rows.start]
            solution[rows] = linalg.solve_triangular(square, rest, lower=True, check_finite=False)
        return solution

    def _solve_upper(self, targets: Floats) -> Floats:
        """L⁻ᵀ targets."""
        solution = targets.copy()
        for rows, left, square in reversed(self._blocks):
            solution[rows] = linalg.solve_triangular(square.T, solution[rows], check_finite=False)
            solution[: rows.start] -= left.T @ solution[rows]
        return solution
