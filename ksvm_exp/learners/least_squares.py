"""Least squares as a learner, with its own subset simulation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points
from ksvm_exp.distributions.hypotheses import ExactRisk, Population, Rules, Sets
from ksvm_exp.kernels import Linear
from ksvm_exp.learners.base import FittedLadder, Learner
from ksvm_exp.learners.regression import fit_features
from ksvm_exp.losses import NUMBERS, SQUARED, Loss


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

    predicts = NUMBERS
    linear = True
    rotation_invariant = True
    warm_start = True  # each rung extends the factorisation of the last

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


class LeastSquaresPopulation(Population):
    """Subset simulation on `gaussian_linear`, at a cost that does not grow with N.

    Rotating a training set's rows changes no sum of squares. Rotating its inputs about the first
    axis rotates the fit with them, which changes no risk. Together they bring any n × d inputs to
    min(n, d) rows that are zero but for two diagonals (Golub and Kahan 1965). For normal inputs,
    those entries are the lengths of independent normal vectors (Silverstein 1985), and the noise
    stays normal. So a set is three vectors: input i is diagonal[i]·eᵢ + above[i]·eᵢ₊₁, and its
    label has the standard normal noise[i].
    """

    def __init__(
        self, distribution: Distribution, exact_risk: ExactRisk, n: int, size: int, rng: Generator
    ) -> None:
        self.distribution, self.exact_risk, self.n, self.rng = distribution, exact_risk, n, rng
        zeros = np.zeros((size, min(n, distribution.d)))
        sets = self._redrawn([zeros, zeros[:, : distribution.d - 1], zeros], step=1.0)
        super().__init__(sets, rng, step=0.7, limits=(0, 1))

    def propose(self) -> Sets:
        return self._redrawn(self.sets, self.step)

    def _redrawn(self, sets: Sets, step: float) -> Sets:
        """Each normal z becomes √(1 − step²)·z + step·N(0, 1), which leaves its law as it is."""

        def move_normals(values: Floats) -> Floats:
            return math.sqrt(1 - step**2) * values + step * self.rng.standard_normal(values.shape)

        def move_lengths(lengths: Floats, first_dimension: int) -> Floats:
            """Row i holds the lengths of normal vectors in first_dimension − i dimensions."""
            sideways = first_dimension - 1 - np.arange(len(lengths))[:, None]
            chi_squares = 2 * self.rng.standard_gamma(sideways / 2, lengths.shape)
            return np.sqrt(move_normals(lengths) ** 2 + step**2 * chi_squares)

        diagonal, above, noise = (part.T for part in sets)
        return [
            move_lengths(diagonal, self.n).T,
            move_lengths(above, self.distribution.d - 1).T,
            move_normals(noise).T,
        ]

    def evaluate(self, sets: Sets) -> tuple[Floats, Floats]:
        self.statuses["optimal"] += len(sets[0])
        risks = self._risks(sets, self.distribution.noise)
        if self.distribution.noise > 0 or self.n < self.distribution.d:
            return risks, risks
        # Without noise, d points give a perfect fit. Rank them by what noise would do to them.
        return risks, self._risks(sets, noise_level=1.0)

    def _risks(self, sets: Sets, noise_level: float) -> Floats:
        diagonal, above, noise = (part.T for part in sets)
        y = noise_level * noise
        # The label depends on x₁ alone, and only the first input has any.
        y[0] += self.distribution.bayes_rule(diagonal[0][:, None])
        W = shortest_solutions(diagonal, above, y).T  # the later coordinates of w are 0
        return self.exact_risk(
            Rules(lambda X: W @ X[:, : W.shape[1]].T, lambda: (W, np.zeros(len(W))))
        )


def shortest_solutions(diagonal: Floats, above: Floats, y: Floats) -> Floats:
    """For each column, the shortest w with diagonal[i]·w[i] + above[i]·w[i + 1] = y[i]."""
    rows, sets = y.shape
    if len(above) < rows:  # as many equations as unknowns
        w = y / diagonal
        for i in reversed(range(rows - 1)):
            w[i] -= above[i] / diagonal[i] * w[i + 1]
        return w
    # One unknown too many: find any solution, and take out its part that the inputs do not see.
    w, unseen = np.zeros((rows + 1, sets)), np.ones((rows + 1, sets))
    for i in range(rows):
        w[i + 1] = (y[i] - diagonal[i] * w[i]) / above[i]
        unseen[i + 1] = -diagonal[i] * unseen[i] / above[i]
    return w - unseen * (w * unseen).sum(axis=0) / (unseen**2).sum(axis=0)
