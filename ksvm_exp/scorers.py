"""The losses by which studies and plans score a fitted rule, beyond a distribution's own.

To add one, subclass `Scorer` here, above `SCORERS`. losses.py says what its methods are given.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ksvm_exp.losses import SQUARED, ZERO_ONE, Floats, Loss, Multiclass, Response, Score, Scorer


def one_hot(positions: NDArray[Any], classes: int) -> Floats:
    """The `truth` of observed labels, which are given by their positions among the classes."""
    return (positions[:, None] == np.arange(classes)).astype(np.float64)


def _mean(values: Floats, weights: Floats | None) -> Any:
    """The mean over points, which lie along the first axis. Weights add up to 1."""
    return values.mean(axis=0) if weights is None else weights @ values


def _without_influence(value: float, truth: Floats) -> Score:
    """A risk that is infinite or undefined."""
    return Score(value, np.zeros(len(truth)))


class BalancedError(Scorer):
    """The mean over the classes c of P[ĥ(x) ≠ c | y = c]."""

    name = "balanced"
    words = "balanced error"
    response = Response.LABEL
    by_class = True

    def losses(self, truth: Floats, response: NDArray[Any]) -> Floats:
        return ZERO_ONE.losses(truth, response)

    def score(self, truth: Floats, response: NDArray[Any], weights: Floats | None = None) -> Score:
        shares = _mean(truth, weights)
        present = np.flatnonzero(shares)
        if len(present) < 2:
            return _without_influence(math.nan, truth)
        given_class = truth[:, present] / shares[present]
        missed = response[:, None] != present
        errors = _mean(given_class * missed, weights)
        return Score(float(errors.mean()), (given_class * (missed - errors)).mean(axis=1))

    def bayes_response(self, truth: Floats, weights: Floats | None = None) -> NDArray[Any]:
        """The class whose probability is largest relative to its share."""
        shares = _mean(truth, weights)
        return np.argmax(truth / np.where(shares > 0, shares, 1), axis=1)


class LogLoss(Scorer):
    """−E ln p̂(y | x). It is infinite if p̂ is 0 for a class that can occur; nothing is clipped."""

    name = "log"
    words = "log loss"
    response = Response.PROBABILITY
    largest = math.inf

    def losses(self, truth: Floats, response: NDArray[Any]) -> Floats:
        return -np.einsum("ij,ij->i", truth, np.where(truth > 0, response, 0))


class BrierScore(Scorer):
    """E Σ_c (p̂(c | x) − 1{y = c})², halved for two classes, as in scikit-learn."""

    name = "brier"
    words = "Brier score"
    response = Response.PROBABILITY
    largest = 2.0

    def losses(self, truth: Floats, response: NDArray[Any]) -> Floats:
        squares = (np.exp(response) - truth) ** 2 + truth * (1 - truth)
        return squares[:, 1] if truth.shape[1] == 2 else squares.sum(axis=1)


class AreaUnderCurve(Scorer):
    """1 − AUC: the chance that a negative point scores above a positive one, ties counting half.

    The influence values come from the placements of DeLong et al. (1988).
    """

    name = "auc"
    words = "1 − AUC"
    response = Response.SCORE
    risk_label = "1 − AUC"
    two_classes_only = True
    by_class = True

    def losses(self, truth: Floats, response: NDArray[Any]) -> Floats:
        value, influence = self.score(truth, response)
        return value + 2 * influence * (truth @ truth.mean(axis=0))

    def score(self, truth: Floats, response: NDArray[Any], weights: Floats | None = None) -> Score:
        shares = _mean(truth, weights)
        if not shares.all():
            return _without_influence(math.nan, truth)
        negative, positive = (truth / shares).T
        mass = 1 / len(truth) if weights is None else weights
        _, ranks = np.unique(response, return_inverse=True)
        positives_below = _share_below(ranks, positive * mass)
        negatives_above = 1 - _share_below(ranks, negative * mass)
        value = float(_mean(negative * positives_below, weights))
        influence = negative * (positives_below - value) + positive * (negatives_above - value)
        return Score(value, influence)


def _share_below(ranks: NDArray[np.intp], mass: Floats) -> Floats:
    """For each point, the mass of lower rank plus half of the mass that ties with it."""
    at_rank = np.bincount(ranks, weights=mass)
    return (np.cumsum(at_rank) - at_rank / 2)[ranks]


class CalibrationSlope(Scorer):
    """|1 − s|, where s is the slope of the logistic regression of y on logit p̂ (Cox 1958).

    It is infinite where s is not a finite number: p̂ is constant, reaches 0 or 1, or separates
    the classes.
    """

    name = "slope"
    words = "error of the calibration slope"
    response = Response.PROBABILITY
    risk_label = "|1 − calibration slope|"
    largest = math.inf
    two_classes_only = True
    best_is_zero = True

    def score(self, truth: Floats, response: NDArray[Any], weights: Floats | None = None) -> Score:
        if not truth.any(axis=0).all():
            return _without_influence(math.nan, truth)
        slope, influence = calibration_slope(truth, response[:, 1] - response[:, 0], weights)
        return Score(abs(1 - slope), influence if slope > 1 else -influence)

    def test_variance(self, eps: float, rarest_share: float) -> float:
        return 2 * eps / rarest_share


def calibration_slope(truth: Floats, logits: Floats, weights: Floats | None = None) -> Score:
    """The slope s of P[y = +1] = expit(a + s·logit), by Newton's method; inf if there is none."""
    negatives, positives = logits[truth[:, 0] > 0], logits[truth[:, 1] > 0]
    overlap = negatives.max() > positives.min() and positives.max() > negatives.min()
    if not overlap or not np.isfinite(logits).all():
        return _without_influence(math.inf, truth)
    mass = np.full(len(truth), 1 / len(truth)) if weights is None else weights
    centred, y = logits - mass @ logits, truth[:, 1]
    spread = math.sqrt(mass @ centred**2)
    design = np.stack([np.ones(len(y)), centred / spread])
    coefficients = np.array([special.logit(mass @ y), 0.0])
    for _ in range(200):
        fitted = special.expit(coefficients @ design)
        information = (design * (mass * fitted * (1 - fitted))) @ design.T
        if np.linalg.det(information) <= 0:  # the classes overlap by no more than rounding
            break
        inverse = np.linalg.inv(information)
        step = inverse @ (design @ (mass * (y - fitted)))
        length = np.abs(step).max() / (1 + np.abs(coefficients).max())
        coefficients += step / max(1.0, 2 * length)  # a long step may overshoot
        if length < 1e-6:
            influence = inverse[1] @ design * (y - fitted) / spread
            return Score(float(coefficients[1] / spread), influence)
    return _without_influence(math.inf, truth)


class RootMeanSquaredError(Scorer):
    """√E (ĥ(x) − y)², with influence values by the delta method."""

    name = "rmse"
    words = "RMSE"
    response = Response.NUMBER
    largest = math.inf

    def score(self, truth: Floats, response: NDArray[Any], weights: Floats | None = None) -> Score:
        mean_square, influence = SQUARED.score(truth, response, weights)
        root = math.sqrt(mean_square)
        return Score(root, influence / (2 * root) if root else influence)


class AbsoluteError(Scorer):
    """E |ĥ(x) − y|."""

    name = "mae"
    words = "MAE"
    response = Response.NUMBER
    largest = math.inf

    def losses(self, truth: Floats, response: NDArray[Any]) -> Floats:
        return np.abs(response - truth)


class CustomLoss(Scorer):
    """Stands for a user's subclass of a `Loss` in a stored run. That subclass does the scoring."""

    name = "custom"
    words = "loss"
    response = Response.LABEL
    largest = math.inf
    in_studies = False


# Every class above this line is found here.
_FURTHER = [kind() for kind in Scorer.__subclasses__() if kind is not Loss]
SCORERS = {scorer.name: scorer for scorer in (ZERO_ONE, Multiclass(), *_FURTHER, SQUARED)}


def scorer_named(name: str) -> Scorer:
    """The scorer that a config or a stored cell names."""
    return SCORERS[name]
