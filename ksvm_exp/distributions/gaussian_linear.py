"""The linear model with normal inputs, on which least squares has an exact law."""

import math
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points, is_number
from ksvm_exp.distributions.hypotheses import ExactRisk, Hypotheses, Rules
from ksvm_exp.distributions.sphere import normal_profile
from ksvm_exp.errors import InputError
from ksvm_exp.losses import Squared


@dataclass(frozen=True, kw_only=True)
class GaussianLinear(Distribution, shipped=True):
    """Regression: x is standard normal, and y = signal·x₁ + noise·N(0, 1).

    Parameters
    ----------
    d : int
        The dimension.
    noise : float
        The standard deviation of y given x.
    signal : float
        The slope in x₁.

    Examples
    --------
    >>> import numpy as np
    >>> distribution = GaussianLinear(d=3, signal=2.0, noise=0.5)
    >>> distribution.bayes_rule(np.eye(3)), distribution.bayes_risk
    (array([2., 0., 0.]), 0.25)
    """

    noise: float = 1.0
    signal: float = 1.0

    loss = Squared()
    boundary_degree = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_number(self.signal) or math.isinf(self.signal):
            raise InputError(f"signal must be a finite number, not {self.signal}. Try 1.")

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return rng.standard_normal((n, self.d))

    def bayes_rule(self, X: Points) -> Labels:
        return self.signal * X[:, 0]

    def sample_profile(self, n: int, rng: Generator) -> Floats:
        return normal_profile(n, 1, self.d, rng)

    def exact_risk(self, learner: Hypotheses) -> ExactRisk | None:
        def risks(rules: Rules) -> Floats:
            W, b = rules.lines()
            excess = (W[:, 0] - self.signal) ** 2 + (W[:, 1:] ** 2).sum(axis=1) + b**2
            return self.bayes_risk + excess

        return risks if learner.linear else None

    def best_risk(self, learner: Hypotheses) -> tuple[float, str] | None:
        if learner.linear:  # the Bayes rule needs no intercept
            return self.bayes_risk, "bayes"
        return super().best_risk(learner)

    def known_facts(self) -> dict[str, Any]:
        return {"normal_linear_signal": float(self.signal)}
