"""The logistic model with normal predictors, as used to plan clinical prediction studies."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from ksvm_exp.distributions.base import Distribution, Floats, Points, Quadrature, is_number, signs
from ksvm_exp.distributions.hypotheses import ExactRisk, Hypotheses
from ksvm_exp.distributions.sphere import normal_profile
from ksvm_exp.errors import InputError
from ksvm_exp.losses import ZERO_ONE
from ksvm_exp.scorers import AreaUnderCurve

_RAREST, _HIGHEST_AUC = 1e-6, 0.999  # the quadrature is accurate within these
_REACH = 9  # standard deviations; beyond them lies a probability of 10⁻¹⁹
_LEGENDRE = np.polynomial.legendre.leggauss(3)
# The AUC's error is of second order in the nodes' spacing. These edges bring it down to 10⁻⁶.
_CENTRAL_EDGES = 1.4 * special.ndtri(np.arange(1, 200) / 200)


@dataclass(frozen=True, kw_only=True)
class Logit(Distribution, shipped=True):
    """x is standard normal, and P[y = +1 | x] = expit(b + β·x₁).

    b and β follow from the prevalence and the AUC. Linear learners get exact risks under every
    loss. A learner that rotations leave unchanged, such as logistic regression, does the same
    however the signal is spread over the d predictors.

    Parameters
    ----------
    d : int
        The number of predictors.
    prevalence : float
        P[y = +1], the share of events.
    auc : float
        The AUC of the true probabilities, which no rule can beat. Above 0.5, and at most 0.999.

    Examples
    --------
    >>> b, beta = Logit(d=10, prevalence=0.2, auc=0.85).coefficients
    >>> round(b, 3), round(beta, 3)
    (-2.074, 1.76)
    """

    prevalence: float = 0.5
    auc: float = 0.8

    boundary_degree = 1
    log_odds_degree = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.noise != 0:
            raise InputError("noise cannot be added to these labels. Lower auc instead.")
        if not is_number(self.prevalence) or not _RAREST <= self.prevalence <= 1 - _RAREST:
            raise InputError(
                f"prevalence must lie between 0 and 1, at least {_RAREST:g} from each, not "
                f"{self.prevalence}. For 20% events, write 0.2."
            )
        if not is_number(self.auc) or not 0.5 < self.auc <= _HIGHEST_AUC:
            raise InputError(
                f"auc must be above 0.5, which is guessing, and at most {_HIGHEST_AUC}, "
                f"not {self.auc}. Try 0.8."
            )

    @property
    def coefficients(self) -> tuple[float, float]:
        """b and β."""
        return _coefficients(float(self.prevalence), float(self.auc))

    def _log_odds(self, X: Points) -> Floats:
        b, beta = self.coefficients
        return b + beta * X[:, 0]

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return rng.standard_normal((n, self.d))

    def sample_profile(self, n: int, rng: Generator) -> Floats:
        return normal_profile(n, 1, self.d, rng)

    def bayes_rule(self, X: Points) -> Floats:
        return signs(self._log_odds(X) > 0)

    def flip_probability(self, X: Points) -> Floats:
        return special.expit(-np.abs(self._log_odds(X)))

    @property
    def bayes_risk(self) -> float:
        nodes = self.bayes_quadrature()
        return float(nodes.weights @ nodes.truth.min(axis=1))

    def known_facts(self) -> dict[str, Any]:
        return {"prevalence": float(self.prevalence)}

    def exact_risk(self, learner: Hypotheses) -> ExactRisk | None:
        def risk(w: Floats, b: float) -> float:
            X, truth, weights = self.line_quadrature(w, b)
            return ZERO_ONE.score(truth, (X @ w + b > 0).astype(np.intp), weights).value

        return (lambda rules: np.array([*map(risk, *rules.lines())])) if learner.linear else None

    def bayes_quadrature(self) -> Quadrature:
        b, beta = self.coefficients
        # The best rules for the plain and the balanced error jump at these values of x₁.
        jumps = [-b / beta, (special.logit(self.prevalence) - b) / beta]
        return _along_first_axis(b, beta, jumps)

    def line_quadrature(self, w: Floats, b: float) -> Quadrature:
        """Let u = wᵀx/‖w‖ and ρ = w₁/‖w‖. Then x₁ = ρ·u + √(1 − ρ²)·g, with g standard normal, so

        P[y = +1 | u] = E expit(b + β·ρ·u + β·√(1 − ρ²)·g).
        """
        intercept, beta = self.coefficients
        length = float(np.linalg.norm(w))
        direction = w / length if length else np.eye(1, len(w))[0]
        along, across = beta * direction[0], beta * float(np.linalg.norm(direction[1:]))
        breaks: Any = []
        if length:  # a steep rule's probabilities change within 1/‖w‖ of its boundary
            distances = 2.0 ** np.arange(-1, 5, 0.5) / length
            distances = distances[distances < 0.25]
            breaks = -b / length + np.r_[0, distances, -distances]
        u, weights = _normal_nodes(abs(along), breaks)
        # The trapezoid rule converges exponentially here, once its step resolves the sigmoid.
        g = np.linspace(-_REACH, _REACH, math.ceil(2 * _REACH * max(1.4, across)) + 1)
        density = special.softmax(-(g**2) / 2)
        log_odds = (intercept + along * u)[:, None] + across * g
        positive = np.minimum(special.expit(log_odds) @ density, 1)
        truth = np.column_stack([1 - positive, positive])
        return Quadrature(np.outer(u, direction), truth, weights)


def _normal_nodes(steepness: float, breaks: Any) -> tuple[Floats, Floats]:
    """Nodes and weights for a standard normal: Gauss–Legendre panels that end at `breaks`."""
    panels = math.ceil(2 * _REACH * max(3, 2 * steepness))
    edges = np.r_[np.linspace(-_REACH, _REACH, panels + 1), _CENTRAL_EDGES, breaks]
    edges = np.unique(np.clip(edges, -_REACH, _REACH))
    half_widths = np.diff(edges)[:, None] / 2
    nodes = (edges[:-1, None] + half_widths * (1 + _LEGENDRE[0])).ravel()
    weights = (half_widths * _LEGENDRE[1]).ravel() * np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


def _along_first_axis(b: float, beta: float, breaks: Any = ()) -> Quadrature:
    x, weights = _normal_nodes(beta, breaks)
    return Quadrature(x[:, None], special.expit(np.outer(b + beta * x, [-1, 1])), weights)


@functools.cache
def _coefficients(prevalence: float, auc: float) -> tuple[float, float]:
    """The b and β that give this prevalence and AUC. Each rises with its coefficient."""
    from scipy.optimize import brentq

    def intercept(beta: float) -> float:
        x, weights = _normal_nodes(beta, [])
        limit = 20 + _REACH * beta
        return brentq(lambda b: weights @ special.expit(b + beta * x) - prevalence, -limit, limit)

    def missing_auc(beta: float) -> float:
        X, truth, weights = _along_first_axis(intercept(beta), beta)
        return auc - 1 + AreaUnderCurve().score(truth, X[:, 0], weights).value

    beta = brentq(missing_auc, 1e-18, 100) if missing_auc(1e-18) > 0 else 1e-18
    return intercept(beta), beta
