"""Subset simulation for least squares on `gaussian_linear`, at a cost that does not grow with N.

Rotating a training set's rows changes no sum of squares. Rotating its inputs about the first axis
rotates the fit with them, which changes no risk. Together they bring any n × d inputs to
min(n, d) rows that are zero but for two diagonals (Golub and Kahan 1965). For normal inputs, those
entries are the lengths of independent normal vectors (Silverstein 1985), and the noise stays
normal. So training sets are drawn and moved in that form, and each is then fitted and scored.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import Distribution, Floats
from ksvm_exp.distributions.hypotheses import Scorer

_TARGET_ACCEPTANCE = 0.35


@dataclass(frozen=True)
class BidiagonalSets:
    """Training sets, one in each column. Input i is diagonal[i]·eᵢ + above[i]·eᵢ₊₁."""

    diagonal: Floats  # (min(n, d), sets)
    above: Floats  # (min(n, d − 1), sets)
    noise: Floats  # (min(n, d), sets), standard normal

    def take(self, sets: NDArray[np.intp]) -> "BidiagonalSets":
        return BidiagonalSets(self.diagonal[:, sets], self.above[:, sets], self.noise[:, sets])

    def replaced(self, where: NDArray[np.bool_], others: "BidiagonalSets") -> "BidiagonalSets":
        return BidiagonalSets(
            np.where(where, others.diagonal, self.diagonal),
            np.where(where, others.above, self.above),
            np.where(where, others.noise, self.noise),
        )


class LeastSquaresPopulation:
    """Training sets of size n that climb towards high risk."""

    def __init__(
        self, distribution: Distribution, exact_risk: Scorer, n: int, size: int, rng: Generator
    ) -> None:
        self.distribution, self.exact_risk = distribution, exact_risk
        self.n, self.size, self.rng = n, size, rng
        self.statuses: Counter[str] = Counter()
        self.step = 0.7  # how much of each normal variable a move redraws; 1 is all of it
        rows, d = min(n, distribution.d), distribution.d
        zeros = np.zeros((rows, size))
        self.sets = self._redrawn(BidiagonalSets(zeros, zeros[: d - 1], zeros), step=1.0)
        self.risks, self.scores = self._evaluate(self.sets)

    def clone(self, survivors: NDArray[np.intp]) -> None:
        parents = np.resize(self.rng.permutation(survivors), self.size)
        self.sets = self.sets.take(parents)
        self.risks, self.scores = self.risks[parents], self.scores[parents]

    def move(self, level: float) -> None:
        proposed = self._redrawn(self.sets, self.step)
        risks, scores = self._evaluate(proposed)
        accepted = scores > level
        self.sets = self.sets.replaced(accepted, proposed)
        self.risks = np.where(accepted, risks, self.risks)
        self.scores = np.where(accepted, scores, self.scores)
        self.step = min(self.step * math.exp(accepted.mean() - _TARGET_ACCEPTANCE), 1.0)

    def _redrawn(self, sets: BidiagonalSets, step: float) -> BidiagonalSets:
        """Each normal z becomes √(1 − step²)·z + step·N(0, 1), which leaves its law as it is."""

        def move_normals(values: Floats) -> Floats:
            return math.sqrt(1 - step**2) * values + step * self.rng.standard_normal(values.shape)

        def move_lengths(lengths: Floats, first_dimension: int) -> Floats:
            """Row i holds the lengths of normal vectors in first_dimension − i dimensions."""
            sideways = first_dimension - 1 - np.arange(len(lengths))[:, None]
            chi_squares = 2 * self.rng.standard_gamma(sideways / 2, lengths.shape)
            return np.sqrt(move_normals(lengths) ** 2 + step**2 * chi_squares)

        return BidiagonalSets(
            move_lengths(sets.diagonal, self.n),
            move_lengths(sets.above, self.distribution.d - 1),
            move_normals(sets.noise),
        )

    def _evaluate(self, sets: BidiagonalSets) -> tuple[Floats, Floats]:
        """Each set's risk, and the score by which it climbs."""
        self.statuses["optimal"] += self.size
        risks = self._risks(sets, self.distribution.noise)
        if self.distribution.noise > 0 or self.n < self.distribution.d:
            return risks, risks
        # Without noise, d points give a perfect fit. Rank them by what noise would do to them.
        return risks, self._risks(sets, noise=1.0)

    def _risks(self, sets: BidiagonalSets, noise: float) -> Floats:
        y = noise * sets.noise
        # The label depends on x₁ alone, and only the first input has any.
        y[0] += self.distribution.bayes_rule(sets.diagonal[0][:, None])
        return self.exact_risk(_Slopes(shortest_solutions(sets.diagonal, sets.above, y).T))


@dataclass(frozen=True)
class _Slopes:
    """Fitted rules wᵀx, with w given up to its last coordinate that can differ from 0."""

    W: Floats

    def predict(self, X: Floats) -> Floats:
        return self.W @ X[:, : self.W.shape[1]].T

    def lines(self) -> tuple[Floats, Floats]:
        return self.W, np.zeros(len(self.W))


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
