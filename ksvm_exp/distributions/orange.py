"""The "skin of the orange" of Hastie, Tibshirani and Friedman."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from ksvm_exp.distributions.base import DimensionError, Distribution, Floats, Labels, Points, signs
from ksvm_exp.distributions.sphere import sample_sphere

_INFORMATIVE = 4
_SKIN = np.array([9.0, 16.0])  # the limits of ‖x‖²
_BEYOND_SKIN = special.chdtrc(_INFORMATIVE, _SKIN)
_SKIN_SHARE = float(_BEYOND_SKIN[0] - _BEYOND_SKIN[1])


@dataclass(frozen=True, kw_only=True)
class Orange(Distribution, shipped=True):
    """Standard normals; in the positive class the first four have 9 ≤ ‖x‖² ≤ 16.

    Parameters
    ----------
    d : int
        At least 4; further coordinates are noise.
    noise : float
        The probability of a flipped label.

    Examples
    --------
    >>> round(Orange().bayes_risk, 3)
    0.029
    """

    d: int = 4
    boundary_degree = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.d < _INFORMATIVE:
            raise DimensionError(f"needs d >= 4, and d={self.d}. Use d=4, or d=10 to add noise.")

    @property
    def bayes_risk(self) -> float:
        return self.risk_from(_SKIN_SHARE / 2)

    def known_facts(self) -> dict[str, Any]:
        return {"published": "orange"} if self.noise == 0 else {}

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        X = rng.standard_normal((n, self.d))
        positive = rng.random(n) < 0.5
        count = int(positive.sum())
        beyond = _BEYOND_SKIN[1] + _SKIN_SHARE * rng.random((count, 1))
        squares = special.chdtri(_INFORMATIVE, beyond)
        X[positive, :_INFORMATIVE] = sample_sphere(count, _INFORMATIVE, rng) * np.sqrt(squares)
        return X

    def bayes_rule(self, X: Points) -> Labels:
        squares = (X[:, :_INFORMATIVE] ** 2).sum(axis=1)
        return signs((_SKIN[0] <= squares) & (squares <= _SKIN[1]))

    def flip_probability(self, X: Points) -> Floats:
        # Some of the negative class falls in the skin too.
        return self.risk_from((self.bayes_rule(X) > 0) * _SKIN_SHARE / (1 + _SKIN_SHARE))
