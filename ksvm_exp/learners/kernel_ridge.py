"""Kernel ridge regression as a learner."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points, is_number
from ksvm_exp.distributions.spectra import eigenspaces_under
from ksvm_exp.errors import InputError
from ksvm_exp.learners.base import Fit, FittedLadder, solve_as_far_as_possible
from ksvm_exp.learners.factorisations import GrowingCholesky
from ksvm_exp.learners.least_squares import fit_features
from ksvm_exp.learners.regression import SQUARED, KernelExpansions, KernelRegressor
from ksvm_exp.losses import Loss
from ksvm_exp.svm.solution import EPSILON, Solution

_ROWS_AT_ONCE = 256
_FEW_FEATURES = 128  # up to here, a fit in the features is quicker than one in the Gram matrix
_MOST_FEATURES = 4096
_TOLERATED_ERROR = 1e-4  # in a fitted value, as a share of the largest label


@dataclass(frozen=True, kw_only=True)
class KernelRidge(KernelRegressor):
    """The rule Σⱼ αⱼ·K(xⱼ, x) with α = (K + ridge·I)⁻¹y. A study supplies the kernel.

    Parameters
    ----------
    kernel : Kernel
    ridge : float
        The same at every N, like scikit-learn's `alpha`. With 0, the rule interpolates; a fit
        that rounding then spoils is counted as unconverged.

    Examples
    --------
    >>> X, y = np.array([[0.0], [9.0]]), np.array([3.0, 6.0])
    >>> KernelRidge(ridge=0.5).fit_ladder(X, y, rungs=[2], seed=0).predict(X, [0]).round(6)
    array([[2., 4.]])
    """

    ridge: float = 0.1

    def __post_init__(self) -> None:
        if not is_number(self.ridge) or not 0 <= self.ridge < math.inf:
            raise InputError(f"ridge must be a finite number from 0 up, not {self.ridge}. Try 0.1.")

    @property
    def degree(self) -> int | None:
        degree = self.kernel.polynomial_degree
        # There is no intercept, so the constant must be among the kernel's own features.
        has_constant = degree is not None and self.kernel.diagonal(np.zeros((1, 1)))[0] > 0
        return degree if has_constant else None

    def as_estimator(self) -> Any:
        from ksvm_exp.learners.kernel_ridge_estimator import KernelRidgeRegressor

        return KernelRidgeRegressor(self.kernel, self.ridge)

    def extra_memory(self, n: int) -> float:
        return 4.0 * n * (n + 8 * _ROWS_AT_ONCE)  # half a Gram matrix, and the rows being added

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = SQUARED
    ) -> FittedLadder:
        # With no ridge, the Gram matrix of more points than features is singular.
        most_features = _FEW_FEATURES if self.ridge > 0 else _MOST_FEATURES
        n_features = self.kernel.n_features(X.shape[1])
        if self.kernel.known_valid and n_features is not None and n_features <= most_features:
            return fit_features(self.kernel, X, y, rungs, self.ridge)
        solved, failures = solve_as_far_as_possible(lambda part: self._solve(X, y, part), rungs)
        solutions, fits = [solution for solution, _ in solved], [fit for _, fit in solved]
        return KernelExpansions(self.kernel, X, solutions, fits + failures)

    def _solve(self, X: Points, y: Labels, rungs: Sequence[int]) -> list[tuple[Solution, Fit]]:
        solved = []
        for alpha, residuals in self._coefficients(X, y, rungs):
            n = len(alpha)
            rounding = EPSILON * np.abs(alpha) @ np.abs(self.kernel.diagonal(X[:n]))
            unsolved = np.abs(residuals - self.ridge * alpha).max()
            is_accurate = rounding + unsolved <= _TOLERATED_ERROR * np.abs(y[:n]).max()
            status = "optimal" if is_accurate else "unconverged"
            solution = Solution(np.arange(n), alpha, 0.0, status, math.nan, math.nan, 0)
            solved.append((solution, Fit(status, float(np.mean(residuals**2)))))
        return solved

    def _coefficients(
        self, X: Points, y: Labels, rungs: Sequence[int]
    ) -> Iterator[tuple[Floats, Floats]]:
        """For each rung, α and the residuals y − Kα."""
        factorisation = GrowingCholesky()
        for n in rungs:
            try:
                for start in range(factorisation.n, n, _ROWS_AT_ONCE):
                    factorisation.add(self._rows(X, start, min(start + _ROWS_AT_ONCE, n)))
            except np.linalg.LinAlgError:  # too little ridge, or a kernel that is not valid
                A = self._rows(X, 0, n)
                alpha = np.linalg.lstsq(A, y[:n])[0].astype(np.float64)
                yield alpha, y[:n] - A @ alpha + self.ridge * alpha
            else:
                alpha = factorisation.solve(y[:n])
                yield alpha, self.ridge * alpha

    def _rows(self, X: Points, start: int, stop: int) -> Floats:
        """These rows of K + ridge·I, for the first `stop` points."""
        from ksvm_exp.svm.blocks import gram

        rows = gram(self.kernel, X[start:stop], X[:stop])
        rows[np.arange(stop - start), np.arange(start, stop)] += self.ridge
        return rows

    def predicted_curve(self, distribution: Distribution) -> dict[str, Any] | None:
        eigenspaces = eigenspaces_under(distribution, self.kernel)
        if eigenspaces is None:
            return None
        prediction = {
            "method": "spectrum",
            "bayes_risk": float(distribution.bayes_risk),
            "ridge": float(self.ridge),
        }
        for name, value in asdict(eigenspaces).items():
            prediction[name] = np.asarray(value).tolist()
        return prediction
