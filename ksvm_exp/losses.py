"""What a loss is (`Scorer`), and the three that define a distribution's labels (`Loss`).

A scorer compares the `truth` at n test points with a rule's `response` there.

- For k classes, `truth` has shape (n, k) and holds P[y = class | x]. Where only a label was
  observed, as in a table, its row is one-hot. With two classes the second is the positive one.
- For a numeric label, `truth` holds the n labels.

The other losses are in scorers.py, which is where a new one goes.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.errors import InputError

__all__ = ["Multiclass", "Squared", "ZeroOne"]

Floats = NDArray[np.float64]

CLASSES, NUMBERS = "classes", "numbers"
TEST_BLOCK = 4096  # test points are drawn this many at a time
_ERRORS_WANTED = 200  # expected among the test points at the smallest ε


def enough_test_points(rate: float) -> int:
    """Enough test points to see 200 errors at this error rate.

    The steps are coarse, so that most changes of ε leave a cell's id alone.
    """
    points = TEST_BLOCK
    while points * rate < _ERRORS_WANTED:
        points *= 4
    return points


class Response(Enum):
    """What a scorer needs of a rule at each of n points."""

    LABEL = "labels"  # (n,): the position of the predicted class among the k
    SCORE = "scores"  # (n,): any number that is higher for the second of two classes
    PROBABILITY = "probabilities"  # (n, k), as logarithms, so that 1 − 10⁻²⁰ is not rounded to 1
    NUMBER = "numbers"  # (n,): the predicted label


class Score(NamedTuple):
    """A risk, and each test point's influence value: the risk's variance is mean(influence²)/n.

    The risk is NaN where the test points cannot give it, as when they lack a class.
    """

    value: float
    influence: Floats


class Scorer:
    """A subclass writes `losses` if its risk is a mean over points, and otherwise `score`."""

    name: ClassVar[str]  # as typed after `loss=`, and as stored with a run
    words: ClassVar[str]  # its name in a sentence
    response: ClassVar[Response]
    largest: ClassVar[float] = 1.0  # no risk is above it
    two_classes_only: ClassVar[bool] = False
    by_class: ClassVar[bool] = False  # whether the classes count alike, whatever their sizes
    zero_one_theorems: ClassVar[bool] = False  # whether the lecture's bounds and claims apply
    best_is_zero: ClassVar[bool] = False  # whether Lp(H) is 0 for every learner and distribution

    @property
    def predicts(self) -> str:
        """CLASSES or NUMBERS; a learner must predict the same."""
        return NUMBERS if self.response is Response.NUMBER else CLASSES

    @property
    def in_studies(self) -> bool:
        """Whether the key `loss` takes it. A study scores numbers by `Squared` alone."""
        return self.predicts == CLASSES

    @property
    def risk_label(self) -> str:
        """The label of a figure's risk axis."""
        return f"{self.words} Lp(ĥ)"

    def losses(self, truth: Floats, response: NDArray[Any]) -> Floats:
        """A loss for each point. The risk is their mean, or if `by_class` that of class means."""
        value, influence = self.score(truth, response)
        return value + influence

    def score(self, truth: Floats, response: NDArray[Any], weights: Floats | None = None) -> Score:
        """The risk on test points, or on the nodes of a quadrature with these `weights`."""
        losses = self.losses(truth, response)
        value = float(losses.mean() if weights is None else weights @ losses)
        return Score(value, losses - value if math.isfinite(value) else np.zeros(len(truth)))

    def bayes_response(self, truth: Floats, weights: Floats | None = None) -> NDArray[Any]:
        """The response that has the least risk."""
        if self.response is Response.LABEL:
            return np.argmax(truth, axis=1)
        if self.response is Response.PROBABILITY:
            with np.errstate(divide="ignore"):
                return np.log(truth)
        return truth[:, 1] if self.response is Response.SCORE else truth

    def test_variance(self, eps: float, rarest_share: float) -> float:
        """Roughly the variance of the influence values at an excess of ε. It sets the test size."""
        return eps / (2 * rarest_share) if self.by_class else eps


class Labelling(Protocol):
    """What a loss needs to know of a distribution."""

    @property
    def noise(self) -> float: ...

    def bayes_rule(self, X: Floats, /) -> Floats: ...

    def flip_probability(self, X: Floats, /) -> Floats: ...


class Loss(Scorer, ABC):
    """A distribution's own loss, which also says what its labels are and how noise changes them.

    Labels and predictions are float arrays, with one point along the last axis.
    """

    @property
    def standard(self) -> "type[Loss]":
        """The class in this module that it is or derives from."""
        return next(kind for kind in type(self).__mro__ if kind.__module__ == __name__)

    def overrides(self, method: str) -> bool:
        """Whether it belongs to a user's subclass that has its own version of this method."""
        return getattr(type(self), method) is not getattr(self.standard, method)

    @property
    def is_custom(self) -> bool:
        """Whether a subclass has changed the cost or the noise, so that no closed form holds."""
        return any(map(self.overrides, ("pointwise", "excess", "draw_labels", "noise_risk")))

    @property
    def has_signed_labels(self) -> bool:
        """Whether the classes are −1 and +1."""
        return self.labels == (-1, 1)

    @property
    def labels(self) -> tuple[int, ...]:
        """The classes in ascending order; none in regression."""
        return ()

    @abstractmethod
    def pointwise(self, y: Floats, predictions: Floats) -> Floats:
        """The loss of each prediction."""

    @abstractmethod
    def draw_labels(self, distribution: Labelling, X: Floats, rng: Generator) -> Floats:
        """The Bayes rule's labels, with noise."""

    @abstractmethod
    def excess(self, distribution: Labelling, X: Floats, predictions: Floats) -> Floats:
        """The expected loss at each point beyond the Bayes rule's, with the noise averaged out."""

    @abstractmethod
    def noise_risk(self, noise: float) -> float:
        """The Bayes risk at this level of noise."""

    @abstractmethod
    def check_noise(self, noise: float) -> None:
        """Raise InputError if this level of noise is impossible."""

    @abstractmethod
    def least_test_points(self, eps: float) -> int:
        """How many test points can tell an excess of ε."""

    @abstractmethod
    def accepts(self, labels: Floats) -> bool:
        """Whether all of these are valid labels."""

    @property
    @abstractmethod
    def valid_labels(self) -> str:
        """What it accepts, in words."""


class _Misclassification(Loss):
    """A wrong class costs 1. A flipped label goes to any of the other classes alike."""

    words = "error"
    response = Response.LABEL
    risk_label = "risk Lp(ĥ)"

    @property
    def most_noise(self) -> float:
        """With this chance of a flip, all classes are equally likely."""
        return 1 - 1 / len(self.labels)

    def losses(self, truth: Floats, response: NDArray[Any]) -> Floats:
        return 1 - truth[np.arange(len(truth)), response]

    def pointwise(self, y: Floats, predictions: Floats) -> Floats:
        return (predictions != y).astype(np.float64)

    def excess(self, distribution: Labelling, X: Floats, predictions: Floats) -> Floats:
        if self.overrides("pointwise"):  # exact without noise; a study refuses it with noise
            return self.pointwise(np.asarray(distribution.bayes_rule(X)), predictions)
        # The Bayes rule's class is this much likelier than any other: |2η − 1| for two classes.
        lead = 1 - np.asarray(distribution.flip_probability(X)) / self.most_noise
        return (predictions != np.asarray(distribution.bayes_rule(X))) * lead

    def noise_risk(self, noise: float) -> float:
        return noise

    def check_noise(self, noise: float) -> None:
        if not 0 <= noise < self.most_noise:
            raise InputError(
                f"noise must be at least 0 and below {self.most_noise:.3g}, not {noise}. Try 0.1."
            )

    def least_test_points(self, eps: float) -> int:
        return enough_test_points(eps)

    def accepts(self, labels: Floats) -> bool:
        return bool(np.isin(labels, self.labels).all())


@dataclass(frozen=True)
class ZeroOne(_Misclassification):
    """Two classes, labelled −1 and +1. It is the loss of a distribution that names no other.

    The distribution's `noise` is the probability of a flipped label.

    Examples
    --------
    >>> ZeroOne().pointwise(np.array([1.0, -1.0]), np.array([1.0, 1.0]))
    array([0., 1.])
    """

    name = "zero_one"
    zero_one_theorems = True
    labels = (-1, 1)
    valid_labels = "+1 or −1"

    def draw_labels(self, distribution: Labelling, X: Floats, rng: Generator) -> Floats:
        flipped = rng.random(len(X)) < distribution.flip_probability(X)
        likelier = np.asarray(distribution.bayes_rule(X), dtype=np.float64)
        return np.where(flipped, -likelier, likelier)


@dataclass(frozen=True)
class Multiclass(_Misclassification):
    """The 0–1 loss for several classes, labelled 0 to `classes` − 1.

    The distribution's `noise` is the probability that a label is moved to another class.

    Parameters
    ----------
    classes : int
        How many there are; at least 2.

    Examples
    --------
    >>> Multiclass(3).labels
    (0, 1, 2)
    """

    classes: int = 3
    name = "multiclass"
    in_studies = False  # it is typed `zero_one`

    def __post_init__(self) -> None:
        if not isinstance(self.classes, Integral) or self.classes < 2:
            raise InputError(f"classes must be a whole number from 2 up, not {self.classes}.")

    @property
    def labels(self) -> tuple[int, ...]:
        return tuple(range(self.classes))

    @property
    def valid_labels(self) -> str:
        return f"a class from 0 to {self.classes - 1}"

    def draw_labels(self, distribution: Labelling, X: Floats, rng: Generator) -> Floats:
        flipped = rng.random(len(X)) < distribution.flip_probability(X)
        shift = flipped * rng.integers(1, self.classes, size=len(X))
        return (np.asarray(distribution.bayes_rule(X), dtype=np.float64) + shift) % self.classes


@dataclass(frozen=True)
class Squared(Loss):
    """The loss (h(x) − y)² of regression.

    The distribution's `bayes_rule` is E[y | x], and its `noise` is the standard deviation of
    the normal noise that is added to that.

    Examples
    --------
    >>> Squared().pointwise(np.array([1.0, 2.0]), np.array([1.0, 5.0]))
    array([0., 9.])
    """

    name = "squared"
    words = "mean squared error"
    response = Response.NUMBER
    largest = math.inf
    in_studies = True
    valid_labels = "a finite number"

    def losses(self, truth: Floats, response: NDArray[Any]) -> Floats:
        return self.pointwise(truth, response)

    def pointwise(self, y: Floats, predictions: Floats) -> Floats:
        return (predictions - y) ** 2

    def draw_labels(self, distribution: Labelling, X: Floats, rng: Generator) -> Floats:
        means = np.asarray(distribution.bayes_rule(X), dtype=np.float64)
        return means + distribution.noise * rng.standard_normal(len(X))

    def excess(self, distribution: Labelling, X: Floats, predictions: Floats) -> Floats:
        return self.pointwise(np.asarray(distribution.bayes_rule(X)), predictions)

    def noise_risk(self, noise: float) -> float:
        return noise**2

    def check_noise(self, noise: float) -> None:
        if not 0 <= noise < math.inf:
            raise InputError(f"noise is a standard deviation from 0 up, not {noise}. Try 0.3.")

    def least_test_points(self, eps: float) -> int:
        # The test noise is a share of the excess itself, so a smaller ε needs no more points.
        return TEST_BLOCK

    def accepts(self, labels: Floats) -> bool:
        return bool(np.isfinite(labels).all())


ZERO_ONE, SQUARED = ZeroOne(), Squared()
