"""What a distribution sees of a learner: its hypothesis class, rules and training sets."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel
from ksvm_exp.losses import CLASSES, Floats

_TARGET_ACCEPTANCE = 0.35  # the share of a population's moves that should be accepted


class Hypotheses:
    """What is known of a learner's hypothesis class H. The defaults mean "no" or "unknown"."""

    kernel: Kernel | None = None

    @property
    def predicts(self) -> str:
        """CLASSES or NUMBERS."""
        return CLASSES

    @property
    def linear(self) -> bool:
        """Whether its rules are affine functions, or their signs, which `lines` can give."""
        return False

    @property
    def degree(self) -> int | None:
        """k if H is all polynomials of degree ≤ k, or their signs."""
        return None

    @property
    def universal(self) -> bool:
        """Whether H is known to get arbitrarily close to every Bayes rule."""
        return False

    @property
    def is_svm(self) -> bool:
        """Whether it is the lecture's support vector classifier, of which the theorems speak."""
        return False

    @property
    def hard_margin(self) -> bool:
        """Whether it fails on a sample that it cannot separate."""
        return False


class Rules(NamedTuple):
    """Some fitted rules, such as one for each rung of a ladder."""

    predict: Callable[[Floats], Floats]  # each rule's predictions at X, of shape (rules, len(X))
    lines: Callable[[], tuple[Floats, Floats]]  # of a linear learner: W (rules, d) and b (rules,)


ExactRisk = Callable[[Rules], Floats]  # gives the risk of each rule
Sets = Sequence[NDArray[Any]]  # arrays that hold training sets, one set along the first axis


class Population(ABC):
    """Training sets of one size, which subset simulation drives to high risk.

    A move is a Metropolis step. Its size, `step`, adapts within `limits`.
    """

    def __init__(
        self, sets: Sets, rng: Generator, step: float, limits: tuple[float, float]
    ) -> None:
        self.sets, self.rng, self.step, self.limits = sets, rng, step, limits
        self.statuses: Counter[str] = Counter()  # of all the fits so far
        self.risks, self.scores = self.evaluate(sets)

    @abstractmethod
    def propose(self) -> Sets:
        """A copy of the sets after a random change that leaves their law as it is."""

    @abstractmethod
    def evaluate(self, sets: Sets) -> tuple[Floats, Floats]:
        """Each set's risk (NaN for a failed fit), and its score: the risk with ties broken."""

    def recorded_risks(self) -> Floats:
        """The risks that are stored. They are read once a level."""
        return self.risks

    def clone(self, survivors: NDArray[np.intp]) -> None:
        """Fill the population with copies of these members."""
        parents = np.resize(self.rng.permutation(survivors), len(self.scores))
        self.sets = [part[parents] for part in self.sets]
        self.risks, self.scores = self.risks[parents], self.scores[parents]

    def move(self, level: float) -> None:
        """Change each set at random, and keep the change where its score stays above `level`."""
        proposed = self.propose()
        risks, scores = self.evaluate(proposed)
        accepted = scores > level
        for part, new in zip(self.sets, proposed, strict=True):
            part[accepted] = new[accepted]
        self.risks[accepted], self.scores[accepted] = risks[accepted], scores[accepted]
        step = self.step * math.exp(accepted.mean() - _TARGET_ACCEPTANCE)
        self.step = min(max(step, self.limits[0]), self.limits[1])
