"""A target that lies in one eigenspace of every rotation-invariant kernel."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import Generator

from ksvm_exp.distributions.base import DimensionError, Distribution, Floats, Labels, Points
from ksvm_exp.distributions.hypotheses import Hypotheses
from ksvm_exp.distributions.sphere import normal_profile, sample_sphere
from ksvm_exp.errors import InputError
from ksvm_exp.losses import Squared


@dataclass(frozen=True, kw_only=True)
class Harmonic(Distribution, shipped=True):
    """Regression on the unit sphere: y is x₁·x₂·…·x_degree, scaled to variance 1, plus noise.

    Parameters
    ----------
    d : int
        The dimension; at least 2, and at least `degree`.
    noise : float
        The standard deviation of y given x.
    degree : int
        How many coordinates are multiplied. Their product is a spherical harmonic of this degree.

    Examples
    --------
    >>> X, y = Harmonic(d=5, degree=3, noise=0.0).sample(100_000, np.random.default_rng(0))
    >>> round(float(y.var()), 1)
    1.0
    """

    noise: float = 0.3
    degree: int = 2

    loss = Squared()
    radius = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        degree = self.degree
        if isinstance(degree, bool) or not isinstance(degree, Integral) or degree < 1:
            raise InputError(f"degree must be a whole number from 1 up, not {degree}. Try 2.")
        least = max(self.degree, 2)
        if self.d < least:
            raise DimensionError(
                f"of degree {degree} needs d >= {least}, and d={self.d}. Use d={least}."
            )

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return sample_sphere(n, self.d, rng)

    def bayes_rule(self, X: Points) -> Labels:
        # The bare product has the variance 1/(d·(d + 2)·(d + 4)·…), with `degree` factors.
        scales = np.sqrt(self.d + 2 * np.arange(self.degree))
        return np.prod(X[:, : self.degree] * scales, axis=1)

    def sample_profile(self, n: int, rng: Generator) -> Floats:
        profile = normal_profile(n, self.degree, self.d, rng)
        return profile / np.linalg.norm(profile, axis=1, keepdims=True)

    @property
    def boundary_degree(self) -> int:
        return self.degree

    def best_risk(self, learner: Hypotheses) -> tuple[float, str] | None:
        reached = 1 if learner.linear else learner.degree
        if learner.universal or (reached is not None and reached >= self.degree):
            return self.bayes_risk, "bayes"
        if reached is not None:  # a harmonic is orthogonal to every polynomial of lower degree
            return self.bayes_risk + 1, "exact"
        return None

    def known_facts(self) -> dict[str, Any]:
        # On the sphere, E (x₁·…·x_k)⁴ = 3^k/(d·(d + 2)·…), with 2k factors.
        factors = self.d + 2.0 * np.arange(2 * self.degree)
        log_kurtosis = np.log(3 * factors[: self.degree] / factors[self.degree :]).sum()
        kurtosis = math.exp(min(log_kurtosis, 700))
        return {"harmonic_degree": int(self.degree), "target_kurtosis": kurtosis}
