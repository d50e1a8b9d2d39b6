"""What a trial asks of a learner: fit this ladder, then predict with each rung."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points
from ksvm_exp.distributions.hypotheses import Population
from ksvm_exp.errors import InputError, cause_of, raise_if_fatal
from ksvm_exp.kernels import Kernel
from ksvm_exp.losses import CLASSES, ZERO_ONE, Loss

Solved = TypeVar("Solved")

# A fit with one of these gives no rule, and counts as exceeding every ε.
FAILED_STATUSES = ("failed", "not_separable")


def failure_message(error: BaseException) -> str:
    """What is stored of an error in a learner. An interrupt is raised again instead."""
    raise_if_fatal(error)
    return cause_of(error)[:400]


@dataclass(frozen=True)
class Fit:
    """How the fit at one rung went."""

    status: str  # "optimal", "unconverged", or one of FAILED_STATUSES
    train_risk: float = math.nan
    n_support: int | None = None
    gap: float = math.nan
    margin: float = math.nan
    error: str | None = None

    @classmethod
    def from_error(cls, error: BaseException) -> "Fit":
        return cls("failed", error=failure_message(error))

    @property
    def usable(self) -> bool:
        return self.status not in FAILED_STATUSES


def solve_as_far_as_possible(
    solve: Callable[[Sequence[int]], list[Solved]], rungs: Sequence[int]
) -> tuple[list[Solved], list[Fit]]:
    """The solutions of the longest run of rungs that raises nothing, and a failure for the rest."""
    failures: list[Fit] = []
    for count in range(len(rungs), 0, -1):
        try:
            return solve(rungs[:count]), failures
        except (Exception, SystemExit) as error:  # a kernel may overflow, or be anybody's code
            failures.insert(0, Fit.from_error(error))
    return [], failures


class FittedLadder(ABC):
    """One rule for each rung. `which` picks usable rungs by their position."""

    fits: list[Fit]

    @abstractmethod
    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        """Labels as the loss has them, with shape (len(which), len(X))."""

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        """For a linear learner, W and b such that it predicts wᵀx + b, or the sign of that."""
        raise NotImplementedError


class Learner(ABC):
    """A subclass writes `fit_ladder`. The other defaults mean "no" or "unknown"."""

    @abstractmethod
    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = ZERO_ONE
    ) -> FittedLadder:
        """Fit X[:n] for each n in `rungs`. A rung's fit must not depend on later rungs."""

    @property
    def predicts(self) -> str:
        """CLASSES or NUMBERS."""
        return CLASSES

    takes_kernel: ClassVar[bool] = False  # if so, it is a dataclass with a field `kernel`
    kernel: Kernel | None = None

    def with_kernel(self, kernel: Kernel) -> Self:
        return replace(self, kernel=kernel)  # type: ignore[type-var]

    @property
    def linear(self) -> bool:
        """Whether its rules are affine functions, or their signs, which `lines` can give."""
        return False

    @property
    def degree(self) -> int | None:
        """k if its hypothesis class H is all polynomials of degree ≤ k, or their signs."""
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

    @property
    def rotation_invariant(self) -> bool:
        """Whether it sees only inner products with its training points, and lengths."""
        return False

    @property
    def may_unlearn(self) -> bool:
        """Whether its risk may rise at any N, as under a penalty that outgrows the data."""
        return False

    def prepare(self) -> None:
        """Do once, before workers start, what each of them would otherwise do: compile."""
        return

    def n_features(self, d: int) -> float | None:
        """How many features it fits in d dimensions: infinite, or None if that is unknown."""
        if self.kernel is None:
            return d if self.linear else None
        return self.kernel.n_features(d) or (math.inf if self.universal else None)

    def as_estimator(self) -> Any:
        """The same learner as an unfitted scikit-learn estimator, for `plan`."""
        raise InputError(f"learner {type(self).__name__} works only in a study. Choose another.")

    def check_loss(self, loss: Loss) -> None:
        """Raise InputError if it predicts the right kind of label, and yet cannot learn these."""
        return

    def identity(self, spec: dict[str, Any]) -> dict[str, Any]:
        """The part of its YAML entry that its rows depend on."""
        return spec

    def extra_memory(self, n: int) -> float:
        """The bytes that a fit to n points needs, where that grows faster than the sample."""
        return 0.0

    def predicted_curve(self, distribution: Distribution) -> dict[str, Any] | None:
        """What analysis/predicted.py needs to predict its learning curve, as plain data."""
        return None

    @property
    def fits_batches(self) -> bool:
        """Whether it has `fit_lines`, which makes subset simulation some fifty times faster."""
        return False

    def fit_lines(self, X: Floats, y: Floats) -> tuple[Floats, Floats, NDArray[np.str_]]:
        """W, b and a status for each of the training sets X (sets, n, d) and y (sets, n)."""
        raise NotImplementedError

    def population(
        self, distribution: Distribution, n: int, size: int, rng: Generator
    ) -> Population | None:
        """A population of `size` sets, where it has a shorter way than fitting each set anew."""
        return None
