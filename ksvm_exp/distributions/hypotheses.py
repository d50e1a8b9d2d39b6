"""What a distribution is told of a learner, and of the rules that it has fitted."""

from collections import Counter
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel
from ksvm_exp.losses import Floats


class Hypotheses(Protocol):
    """A learner's hypothesis class H. learners/base.py says what each of these means."""

    @property
    def predicts(self) -> str: ...

    @property
    def kernel(self) -> Kernel | None: ...

    @property
    def linear(self) -> bool: ...

    @property
    def degree(self) -> int | None: ...

    @property
    def universal(self) -> bool: ...

    @property
    def is_svm(self) -> bool: ...

    @property
    def hard_margin(self) -> bool: ...


class Rules(Protocol):
    """Some fitted rules, such as one for each rung of a ladder."""

    def predict(self, X: Floats) -> Floats:
        """Each rule's prediction at each point, of shape (rules, len(X))."""

    def lines(self) -> tuple[Floats, Floats]:
        """For a linear learner: W (rules, d) and b (rules,), of the functions wᵀx + b."""


# Gives the exact risk of each rule.
Scorer = Callable[[Rules], Floats]


class Population(Protocol):
    """Training sets of one size with a fit to each, which subset simulation drives to high risk."""

    statuses: Counter[str]  # of all the fits so far

    @property
    def risks(self) -> Floats:
        """NaN for a failed fit. They are read once a level."""

    @property
    def scores(self) -> Floats:
        """What the sets climb by, such as their risks with the ties broken."""

    def clone(self, survivors: NDArray[np.intp]) -> None:
        """Fill the population with copies of these members."""

    def move(self, level: float) -> None:
        """Change each set at random, and undo that where its score falls to `level` or below."""
