"""The simplest problem, whose tail is known exactly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import DimensionError, Distribution, Floats, Labels, Points, signs
from ksvm_exp.distributions.hypotheses import ExactRisk, Hypotheses

_SCAN = np.linspace(-1, 1, 4097)
_BISECTIONS = 32


@dataclass(frozen=True, kw_only=True)
class Threshold(Distribution, shipped=True):
    """Uniform on [−1, 1]; positive where x > 0.

    Parameters
    ----------
    d : int
        Always 1.
    noise : float
        The probability of a flipped label.

    Examples
    --------
    >>> Threshold().line_disagreement(np.array([[1.0]]), np.array([-0.2]))
    array([0.1])
    """

    d: int = 1
    radius = 1.0
    boundary_degree = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.d != 1:
            raise DimensionError(f"needs d=1, and d={self.d}. Use d=1, or distribution=halfspace.")

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return rng.uniform(-1, 1, (n, 1))

    def bayes_rule(self, X: Points) -> Labels:
        return signs(X[:, 0] > 0)

    def known_facts(self) -> dict[str, Any]:
        return {"hard_line_law": {"method": "threshold"}}

    def line_disagreement(self, W: Floats, b: Floats) -> Floats:
        slope = W[:, 0]
        with np.errstate(all="ignore"):
            between = np.minimum(np.abs(b / slope), 1) / 2
        return np.where(slope > 0, between, np.where(slope < 0, 1 - between, 0.5))

    def exact_risk(self, learner: Hypotheses) -> ExactRisk | None:
        if learner.is_svm and not learner.linear:
            return lambda rules: self.risk_from(
                self.curve_disagreement(lambda X: rules.predict(X) > 0)
            )
        return super().exact_risk(learner)

    def curve_disagreement(self, predict: Callable[[Points], NDArray[np.bool_]]) -> Floats:
        """The disagreement of smooth rules, one per row of `predict`, from their sign changes."""
        positive = predict(_SCAN[:, None])
        rule, step = np.nonzero(positive[:, 1:] != positive[:, :-1])
        left, right, before = _SCAN[step], _SCAN[step + 1], positive[rule, step]
        for _ in range(_BISECTIONS if len(rule) else 0):
            middle = (left + right) / 2
            unchanged = predict(middle[:, None])[rule, np.arange(len(rule))] == before
            left, right = np.where(unchanged, middle, left), np.where(unchanged, right, middle)
        # Zero is a scan point, so the Bayes rule is constant on each step.
        wrong = positive[:, :-1] != (_SCAN[:-1] >= 0)
        length = wrong.sum(axis=1) * (_SCAN[1] - _SCAN[0])
        np.add.at(length, rule, (_SCAN[step + 1] - right) * signs(~wrong[rule, step]))
        return length / 2
