"""Learners that fit a whole ladder in microseconds, so that a study can be repeated many times."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ksvm_exp.distributions.base import Floats, Labels, Points
from ksvm_exp.learners.base import Fit, FittedLadder, Learner
from ksvm_exp.losses import CLASSES, ZERO_ONE, Loss, Response

# From X, y and the sizes of the prefixes, the rules wᵀx + b as W and b.
FitLines = Callable[[Points, Labels, Sequence[int]], tuple[Floats, Floats]]


def _prefix_moments(Z: Floats, sizes: Sequence[int]) -> Floats:
    """Return ZᵀZ over the first n rows for each n, with shape (…, sizes, columns, columns)."""
    return np.stack([np.swapaxes(Z[..., :n, :], -1, -2) @ Z[..., :n, :] for n in sizes], axis=-3)


def normal_equations(X: Points, y: Labels, sizes: Sequence[int]) -> tuple[Floats, Floats]:
    """Least squares without an intercept, for more points than dimensions."""
    moments = _prefix_moments(np.column_stack([X, y]), sizes)
    W = np.linalg.solve(moments[:, :-1, :-1], moments[:, :-1, -1:])[:, :, 0]
    return W.astype(np.float64), np.zeros(len(sizes))


def seen_axes(X: Points, y: Labels, sizes: Sequence[int]) -> tuple[Floats, Floats]:
    """The rule of a hard-margin line on `shattered`: +1 on the unit vectors that it has seen."""
    return np.array([2.0 * X[:n].any(axis=0) for n in sizes]), -np.ones(len(sizes))


def discriminant(X: Points, y: NDArray[np.generic], sizes: Sequence[int]) -> tuple[Floats, Floats]:
    """Fisher's linear discriminant, as a logit. X and y may have a leading axis of samples."""
    classes = np.stack([y <= 0, y > 0], axis=-1)  # type: ignore[operator]
    moments = _prefix_moments(np.concatenate([classes, X], axis=-1), sizes)
    counts = np.diagonal(moments, axis1=-2, axis2=-1)[..., :2] + 0.5  # a class may be missing
    sums = moments[..., :2, 2:]
    means = sums / counts[..., None]
    scatter = moments[..., 2:, 2:] - np.swapaxes(sums, -1, -2) @ means
    covariance = scatter / np.reshape(sizes, (-1, 1, 1))
    W = np.linalg.solve(covariance, (means[..., 1, :] - means[..., 0, :])[..., None])[..., 0]
    return W, np.log(counts[..., 1] / counts[..., 0]) - (W * means.mean(axis=-2)).sum(axis=-1)


@dataclass
class _Lines(FittedLadder):
    W: Floats
    b: Floats
    of_classes: bool
    fits: list[Fit]

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        return self.W[list(which)], self.b[list(which)]

    def scores(self, X: Points, which: Sequence[int]) -> Floats:
        W, b = self.lines(which)
        return W @ X.T + b[:, None]

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        scores = self.scores(X, which)
        return np.where(scores > 0, 1.0, -1.0) if self.of_classes else scores

    def log_probabilities(self, X: Points, which: Sequence[int]) -> Floats:
        return special.log_expit(self.scores(X, which)[:, :, None] * [-1, 1])


@dataclass(frozen=True)
class StandIn(Learner):
    """Takes the place of a shipped linear learner, in a cell that was built for that one.

    It fits with `fit`, or else with the shipped learner, on every `stride`-th point. A stride of 2
    makes a second learner whose law is known, and whose risks are correlated with the first's.
    """

    shipped: Learner
    fit: FitLines | None
    stride: int = 1

    linear = True

    @property
    def predicts(self) -> str:
        return self.shipped.predicts

    @property
    def warm_start(self) -> bool:
        return self.fit is None and self.shipped.warm_start

    def gives(self, response: Response) -> bool:
        return self.shipped.gives(response)

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = ZERO_ONE
    ) -> FittedLadder:
        X, y = np.ascontiguousarray(X[:: self.stride]), np.ascontiguousarray(y[:: self.stride])
        sizes = [math.ceil(n / self.stride) for n in rungs]
        if self.fit is None:
            return self.shipped.fit_ladder(X, y, sizes, seed, loss)
        fits = [Fit("optimal")] * len(sizes)
        return _Lines(*self.fit(X, y, sizes), self.predicts == CLASSES, fits)
