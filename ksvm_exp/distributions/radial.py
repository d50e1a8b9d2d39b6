"""Distributions in the unit ball whose label depends on ‖x‖ alone."""

import functools
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points, signs
from ksvm_exp.distributions.hypotheses import Hypotheses
from ksvm_exp.distributions.sphere import sample_sphere


class _Concentric(Distribution):
    """A uniform direction; positive inside the median radius."""

    radius = 1.0
    boundary_degree = 2

    @abstractmethod
    def _radius_quantile(self, share: Any) -> Any: ...

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return sample_sphere(n, self.d, rng) * self._radius_quantile(rng.random((n, 1)))

    def bayes_rule(self, X: Points) -> Labels:
        return signs(np.einsum("ij,ij->i", X, X) <= self._radius_quantile(0.5) ** 2)

    def sample_profile(self, n: int, rng: Generator) -> Floats:
        return self._radius_quantile(rng.random((n, 1)))

    def best_risk(self, learner: Hypotheses) -> tuple[float, str] | None:
        if learner.degree == 1:
            return self.risk_from(self.best_line_disagreement()), "exact"
        return super().best_risk(learner)

    def best_line_disagreement(self) -> float:
        return _best_cut(self)


@functools.cache
def _best_cut(distribution: _Concentric) -> float:
    """By symmetry the best hyperplane calls a cap x₁ > t negative; search over t."""
    from scipy import optimize

    d = distribution.d
    if d == 1:
        return 0.25
    shares = (np.arange(20_000) + 0.5) / 20_000
    radii, labels = distribution._radius_quantile(shares), signs(shares < 0.5)

    def disagreement(offset: float) -> float:
        in_cap = special.betaincc(0.5, (d - 1) / 2, np.minimum(offset / radii, 1) ** 2) / 2
        return 0.5 + float(np.mean(labels * in_cap))

    offsets = np.linspace(0, min(1, 4 / np.sqrt(d)), 13)
    best = int(np.argmin([disagreement(offset) for offset in offsets]))
    bracket = offsets[max(best - 1, 0)], offsets[min(best + 1, len(offsets) - 1)]
    return float(optimize.minimize_scalar(disagreement, bounds=bracket, method="bounded").fun)


@dataclass(frozen=True, kw_only=True)
class Radial(_Concentric, shipped=True):
    """Uniform direction, radius uniform on [0, 1]; positive where ‖x‖ ≤ ½.

    Parameters
    ----------
    d : int
        The dimension.
    noise : float
        The probability of a flipped label.

    Examples
    --------
    >>> Radial(d=2).bayes_rule(np.array([[0.3, 0.3], [0.6, 0.0]]))
    array([ 1., -1.])
    """

    def _radius_quantile(self, share: Any) -> Any:
        return share


@dataclass(frozen=True, kw_only=True)
class Ball(_Concentric, shipped=True):
    """Uniform in the unit ball; positive where ‖x‖ ≤ 2^(−1/d), which is half of it.

    Parameters
    ----------
    d : int
        The dimension.
    noise : float
        The probability of a flipped label.

    Examples
    --------
    >>> Ball(d=2).bayes_rule(np.array([[0.6, 0.0], [0.8, 0.0]]))
    array([ 1., -1.])
    """

    def _radius_quantile(self, share: Any) -> Any:
        return share ** (1 / self.d)
