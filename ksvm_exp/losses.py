"""What a wrong prediction costs. A distribution names its loss, and all else asks the loss."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.errors import InputError

__all__ = ["Multiclass", "Squared", "ZeroOne"]

Floats = NDArray[np.float64]

CLASSES, NUMBERS = "classes", "numbers"
TEST_BLOCK = 4096  # test points are drawn this many at a time
_ERRORS_WANTED = 200  # expected among the test points at the smallest ε
_KINDS: dict[str, "type[Loss]"] = {}  # by name


class Labelling(Protocol):
    """What a loss needs to know of a distribution."""

    @property
    def noise(self) -> float: ...

    def bayes_rule(self, X: Floats, /) -> Floats: ...

    def flip_probability(self, X: Floats, /) -> Floats: ...


class Loss(ABC):
    """Labels and predictions are float arrays, with one point along the last axis."""

    name: ClassVar[str]  # as stored with a run
    risk_label: ClassVar[str]  # of a figure's axis
    predicts: ClassVar[str]  # CLASSES or NUMBERS; a learner must predict the same
    largest: ClassVar[float]  # no risk is above it

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _KINDS[cls.name] = cls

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
    def check_noise(self, noise: float) -> None: ...

    @abstractmethod
    def least_test_points(self, eps: float) -> int:
        """How many test points can tell an excess of ε."""

    @abstractmethod
    def accepts(self, labels: Floats) -> bool: ...

    @property
    @abstractmethod
    def valid_labels(self) -> str:
        """What it accepts, in words."""


class _Misclassification(Loss):
    """A wrong class costs 1. A flipped label goes to any of the other classes alike."""

    risk_label = "risk Lp(ĥ)"
    predicts = CLASSES
    largest = 1.0

    @property
    def most_noise(self) -> float:
        """With this chance of a flip, all classes are equally likely."""
        return 1 - 1 / len(self.labels)

    def pointwise(self, y: Floats, predictions: Floats) -> Floats:
        return (predictions != y).astype(np.float64)

    def excess(self, distribution: Labelling, X: Floats, predictions: Floats) -> Floats:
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
        # Coarse steps, so that most changes of ε leave a cell's identity alone.
        points = TEST_BLOCK
        while points * eps < _ERRORS_WANTED:
            points *= 4
        return points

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

    @property
    def labels(self) -> tuple[int, ...]:
        return (-1, 1)

    @property
    def valid_labels(self) -> str:
        return "+1 or −1"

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
    risk_label = "mean squared error Lp(ĥ)"
    predicts = NUMBERS
    largest = math.inf

    @property
    def valid_labels(self) -> str:
        return "a finite number"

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


ZERO_ONE = ZeroOne()


def loss_named(name: str) -> type[Loss]:
    """The kind of loss that a stored cell names."""
    return _KINDS[name]
