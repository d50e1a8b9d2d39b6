"""Factorisations that grow with the sample, so that a whole ladder costs about one fit."""

import math

import numpy as np
from scipy import linalg

from ksvm_exp.distributions.base import Floats
from ksvm_exp.svm.solution import EPSILON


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
