"""Least squares as a learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points
from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.learners.base import Fit, FittedLadder, Learner, Population, solve_as_far_as_possible
from ksvm_exp.learners.factorisations import GrowingQR
from ksvm_exp.learners.least_squares_population import LeastSquaresPopulation
from ksvm_exp.learners.regression import SQUARED, FeatureWeights
from ksvm_exp.losses import NUMBERS, Loss


@dataclass(frozen=True)
class LeastSquares(Learner):
    """The w that minimises ‖Xw − y‖², with no intercept; the shortest, if several do.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.array([[1.0, 1.0], [1.0, -1.0]]), np.array([2.0, 4.0])
    >>> W, b = LeastSquares().fit_ladder(X, y, rungs=[1, 2], seed=0).lines([0, 1])
    >>> W.round(6)
    array([[ 1.,  1.],
           [ 3., -1.]])
    """

    @property
    def predicts(self) -> str:
        return NUMBERS

    @property
    def linear(self) -> bool:
        return True

    @property
    def rotation_invariant(self) -> bool:
        return True

    def as_estimator(self) -> Any:
        from sklearn.linear_model import LinearRegression

        return LinearRegression(fit_intercept=False)

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = SQUARED
    ) -> FittedLadder:
        return fit_features(Linear(), X, y, rungs, ridge=0.0)

    def predicted_curve(self, distribution: Distribution) -> dict[str, Any] | None:
        signal = distribution.known_facts().get("normal_linear_signal")
        if signal is None:
            return None
        return {
            "method": "exact",
            "bayes_risk": distribution.bayes_risk,
            "d": int(distribution.d),
            "signal": signal,
            "noise": float(distribution.noise),
        }

    def population(
        self, distribution: Distribution, n: int, size: int, rng: Generator
    ) -> Population | None:
        score = distribution.exact_risk(self)
        if score is None or "normal_linear_signal" not in distribution.known_facts():
            return None
        return LeastSquaresPopulation(distribution, score, n, size, rng)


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
