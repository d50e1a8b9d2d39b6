"""What a trial asks of a learner: fit this ladder, then predict with each rung."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points
from ksvm_exp.distributions.hypotheses import Hypotheses, Population
from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.kernels import Gaussian, Kernel, Linear
from ksvm_exp.losses import CLASSES, ZERO_ONE, Loss, Response

Solved = TypeVar("Solved")

# A fit with one of these gives no rule, and counts as exceeding every ε.
FAILED_STATUSES = ("failed", "not_separable")
RULE_ERRORS = (Exception, SystemExit)  # what counts as a failure of someone else's code


def failure_message(error: BaseException) -> str:
    """The text that is stored of an error in a learner."""
    return cause_of(error)[:400]


@dataclass(frozen=True)
class Fit:
    """How the fit at one rung went."""

    # "optimal", "unconverged" or one of FAILED_STATUSES. Where the key `loss` is set, a trial also
    # marks a usable fit as "one_class" (its sample has one) or "separated" (see FittedLadder).
    status: str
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
        with catching(kinds=RULE_ERRORS) as caught:  # a kernel may be anybody's code
            return solve(rungs[:count]), failures
        assert caught.error is not None
        failures.insert(0, Fit.from_error(caught.error))
    return [], failures


class FittedLadder(ABC):
    """One rule for each rung. `which` picks usable rungs by their position."""

    fits: list[Fit]

    @abstractmethod
    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        """Labels as the loss has them, with shape (len(which), len(X))."""

    def scores(self, X: Points, which: Sequence[int]) -> Floats:
        """For two classes, numbers that are higher for the second: shape (len(which), len(X))."""
        raise NotImplementedError

    def log_probabilities(self, X: Points, which: Sequence[int]) -> Floats:
        """ln p̂(class | x), with shape (len(which), len(X), classes)."""
        raise NotImplementedError

    def is_separated(self, position: int) -> bool:
        """Whether it is a logistic fit that has no maximum, as a line separates its sample."""
        return False

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        """For a linear learner, W and b such that it predicts wᵀx + b, or the sign of that."""
        raise NotImplementedError


class Learner(Hypotheses, ABC):
    """A subclass writes `fit_ladder`. The other defaults mean "no" or "unknown"."""

    @abstractmethod
    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = ZERO_ONE
    ) -> FittedLadder:
        """Fit X[:n] for each n in `rungs`. A rung's fit must not depend on later rungs."""

    def gives(self, response: Response) -> bool:
        """Whether its ladders give this: `scores` or `log_probabilities`, beyond `predict`."""
        return response is (Response.LABEL if self.predicts == CLASSES else Response.NUMBER)

    @property
    def warm_start(self) -> bool:
        """Whether a rung's fit depends on the rungs below it, which must then be fitted too."""
        return False

    @property
    def has_several_seeds(self) -> bool:
        """Whether it has more than one random part, each of which gets a seed of its own."""
        return False

    def for_labels(self, loss: Loss) -> "Learner":
        """The variant that predicts this kind of label, where it has one of each kind."""
        return self

    takes_kernel: ClassVar[bool] = False  # if so, it is a dataclass with a field `kernel`

    def with_kernel(self, kernel: Kernel) -> Self:
        return replace(self, kernel=kernel)  # type: ignore[type-var]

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
        """The part of its YAML entry that its rows depend on, which enters a cell's id."""
        return spec

    def extra_memory(self, n: int) -> float:
        """The bytes that a fit to n points needs, where that grows faster than the sample."""
        return 0.0

    def predicted_curve(self, distribution: Distribution) -> dict[str, Any] | None:
        """What analysis/predicted.py needs to predict its learning curve, as plain data."""
        return None

    def kernel_margin_ratio(self, distribution: Distribution) -> float | None:
        """R²/γ² in its kernel's feature space, where a margin is proved."""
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
        """`size` training sets for subset simulation, if it can move them without refitting."""
        return None


@dataclass(frozen=True, kw_only=True)
class KernelLearner(Learner):
    """A learner whose rules are weighted sums of the study's kernel at the training points."""

    kernel: Kernel = field(default_factory=Gaussian)
    takes_kernel = True

    @property
    def linear(self) -> bool:
        kernel = self.kernel
        return type(kernel) is Linear or (kernel.polynomial_degree == 1 and kernel.known_valid)

    @property
    def degree(self) -> int | None:
        return self.kernel.polynomial_degree

    @property
    def universal(self) -> bool:
        return self.kernel.universal

    @property
    def rotation_invariant(self) -> bool:
        return self.kernel.rotation_invariant
