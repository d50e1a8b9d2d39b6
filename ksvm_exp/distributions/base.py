"""What every distribution has, and what it may know of itself."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.hypotheses import ExactRisk, Hypotheses, Population
from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import owner_of
from ksvm_exp.losses import TEST_BLOCK, ZERO_ONE, Loss

Points = NDArray[np.float64]  # (n, d)
Labels = NDArray[np.float64]  # (n,), as the loss wants them
Floats = NDArray[np.float64]

TIE = 1e-10  # far below any step of a risk, and above its rounding
_FIRST_BLOCK, _LARGEST_BLOCK = 64, 1024


def signs(positive: NDArray[np.bool_]) -> Labels:
    """+1 where true and −1 elsewhere; ten times as fast as np.where, which branches."""
    return (np.asarray(positive, dtype=np.int8) * 2 - 1).astype(np.float64)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def block_sizes(n: int) -> Iterator[int]:
    """Fixed blocks that hold at least n things, so that the first ones do not depend on n."""
    drawn = 0
    while drawn < n:
        size = min(max(drawn, _FIRST_BLOCK), _LARGEST_BLOCK)
        yield size
        drawn += size


class DimensionError(InputError):
    """A d that the distribution lacks. The message reads on from the distribution's name."""


class HeldOut(NamedTuple):
    """A block of test points."""

    X: Points
    excess: Callable[[Floats], Floats]  # of predictions at X, one row for each rule
    # In a finite population: the largest N at which each point is still new to the learner.
    unseen_up_to: NDArray[np.intp] | None = None

    def unseen_among(self, count: int, n: int) -> slice | NDArray[np.intp]:
        """Which of the first `count` points a learner has not seen among n training points."""
        if self.unseen_up_to is None:
            return slice(count)
        return np.flatnonzero(self.unseen_up_to[:count] >= n)

    def constant_excess(self, labels: Sequence[int]) -> Floats:
        """The excess of predicting each class at each point, of shape (classes, points)."""
        return self.excess(np.outer(labels, np.ones(len(self.X))))

    def truth(self, labels: Sequence[int]) -> Floats:
        """P[y = class | x], of shape (points, classes); one-hot for the rows of a table.

        Under the 0–1 loss a class's excess is max P − P[class], and the P add up to 1.
        """
        excess = self.constant_excess(labels)
        likeliest = (1 + excess.sum(axis=0)) / len(labels)
        probabilities = (likeliest - excess).T
        return np.where(probabilities > 1e-15, probabilities, 0)  # an impossible class gets 0


class Quadrature(NamedTuple):
    """Weighted points, on which a sum gives an expectation over the distribution."""

    X: Points
    truth: Floats  # (points, 2): the probabilities of −1 and +1
    weights: Floats


@dataclass(frozen=True, kw_only=True)
class Distribution(ABC):
    """Inputs in d dimensions, labelled by a Bayes rule and then made noisy.

    A subclass writes `sample_inputs` and `bayes_rule`, and sets `loss` unless it has two classes.
    All else is optional knowledge, which buys exact risks, a known Lp(H), bounds and huge d. The
    defaults mean "unknown", and a subclass that changes the sampler goes back to them.

    Parameters
    ----------
    d : int
        The dimension of x.
    noise : float
        The probability of a flipped label, or in regression the noise's standard deviation.

    Examples
    --------
    >>> class Stripe(Distribution):
    ...     def sample_inputs(self, n, rng):
    ...         return rng.uniform(-1, 1, (n, self.d))
    ...     def bayes_rule(self, X):
    ...         return np.where(abs(X[:, 0]) < 0.5, 1, -1)
    >>> X, y = Stripe(d=3, noise=0.1).sample(100, np.random.default_rng(0))
    >>> X.shape, y.shape
    ((100, 3), (100,))
    """

    d: int
    noise: float = 0.0

    loss: ClassVar[Loss] = ZERO_ONE
    risk_moves_in_steps: ClassVar[bool] = False  # as where X is a finite set of points
    shipped: ClassVar[bool] = False  # the package's tests check it, so a study need not

    def __init_subclass__(cls, shipped: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.shipped = shipped
        _drop_inherited_closed_forms(cls)
        parent = cls.__mro__[1]
        if vars(parent).get("shipped") and not _overrides_sampler(cls, parent):
            cls.shipped = True  # it only renames a shipped class, or changes its defaults

    def __post_init__(self) -> None:
        if not isinstance(self.d, Integral) or self.d < 1:
            raise DimensionError(f"needs a whole d >= 1, and d={self.d}. Use d=2.")
        if not is_number(self.noise):
            raise InputError(f"noise must be a number, not {self.noise}. Try 0.1.")
        if isinstance(self.loss, Loss):  # otherwise a study says what is wrong with it
            self.loss.check_noise(self.noise)

    # What it is

    @abstractmethod
    def sample_inputs(self, n: int, rng: Generator) -> Points:
        """n independent points, shape (n, d), drawn with `rng` alone."""

    @abstractmethod
    def bayes_rule(self, X: Points) -> Labels:
        """The best prediction at each point, shape (n,): the likeliest class, or E[y | x]."""

    def flip_probability(self, X: Points) -> Floats:
        """P[y differs from the Bayes rule | x]. Override it together with `bayes_risk`."""
        return np.full(len(X), float(self.noise))

    @property
    def bayes_risk(self) -> float:
        """The risk of the Bayes rule, which no rule can beat."""
        return self.loss.noise_risk(float(self.noise))

    def sample(self, n: int, rng: Generator) -> tuple[Points, Labels]:
        """n independent labelled points."""
        X = np.ascontiguousarray(self.sample_inputs(n, rng), dtype=np.float64)
        return X, self.loss.draw_labels(self, X, rng)

    def excess_at(self, X: Points, predictions: Floats) -> Floats:
        """The expected loss beyond the Bayes rule's, for predictions of shape (..., len(X))."""
        return self.loss.excess(self, X, predictions)

    def for_trial(self, rng: Generator) -> "Distribution":
        """The distribution of one trial, where some of it is drawn anew for each."""
        return self

    # What it may know

    @property
    def radius(self) -> float:
        """The largest ‖x‖; infinite if X is unbounded or nothing is known."""
        return math.inf

    @property
    def boundary_degree(self) -> int | None:
        """The lowest degree of a polynomial that gives the Bayes rule, if known."""
        return None

    @property
    def log_odds_degree(self) -> int | None:
        """The degree of ln(P[y = +1 | x]/P[y = −1 | x]), if that is known to be a polynomial."""
        return None

    def line_disagreement(self, W: Floats, b: Floats) -> Floats:
        """P[sign(wᵀx + b) differs from the Bayes rule] for each row w of W; sign(0) is −1."""
        raise NotImplementedError

    @property
    def scores_lines(self) -> bool:
        """Whether `line_disagreement` gives a line's risk: the noise must be the same for all x."""
        kind = type(self)
        return (
            self.loss.has_signed_labels
            and not self.loss.is_custom
            and kind.line_disagreement is not Distribution.line_disagreement
            and kind.flip_probability is Distribution.flip_probability
            and kind.excess_at is Distribution.excess_at
        )

    def line_quadrature(self, w: Floats, b: float) -> Quadrature:
        """Points along w, each with the class probabilities given its value of wᵀx.

        They give the exact risk of a linear rule under every scorer, even one that jumps where
        wᵀx + b = 0. Define `bayes_quadrature` with it.
        """
        raise NotImplementedError

    def bayes_quadrature(self) -> Quadrature:
        """Points that give the exact Bayes risk under every scorer."""
        raise NotImplementedError

    @property
    def has_line_quadrature(self) -> bool:
        return type(self).line_quadrature is not Distribution.line_quadrature

    def risk_from(self, disagreement: Any) -> Any:
        """The risk of a rule for two classes that differs this often from the Bayes rule."""
        return self.noise + (1 - 2 * self.noise) * disagreement

    def exact_risk(self, learner: Hypotheses) -> ExactRisk | None:
        """A function that gives the risks of this learner's rules without test points."""
        if learner.linear and self.scores_lines:
            return lambda rules: self.risk_from(self.line_disagreement(*rules.lines()))
        return None

    def best_risk(self, learner: Hypotheses) -> tuple[float, str] | None:
        """Lp(H), and its source: "bayes" if H comes as close as that, and otherwise "exact"."""
        if self.population_size() is not None:  # a table's Bayes risk is not known
            return None
        needed = self.boundary_degree
        if learner.universal or (needed is not None and (learner.degree or 0) >= needed):
            return float(self.bayes_risk), "bayes"
        return None

    def floor_risk(self, learner: Hypotheses) -> float | None:
        """The risk to which this learner converges, where that is known to be above Lp(H)."""
        return None

    def is_inseparable(self, learner: Hypotheses) -> bool:
        """Whether a large enough sample is sure to have no rule in H that fits it all."""
        finite = learner.kernel is not None and learner.kernel.n_features(self.d) is not None
        best, _ = self.best_risk(learner) or (self.bayes_risk, "")
        # With infinitely many features any labels can be fitted, unless points repeat.
        return (finite or self.risk_moves_in_steps) and best > 0

    def proved_margin(self) -> float:
        """The margin γ by which some hyperplane separates the noiseless classes."""
        return 0.0

    def known_facts(self) -> dict[str, Any]:
        """What the analysis may compare its results with; see `CellInfo.facts`."""
        return {}

    def sample_profile(self, n: int, rng: Generator) -> Floats:
        """Shape (n, k + 1): the first k coordinates of n points, and the length of the rest.

        Define it if rotating the rest changes neither the law of x nor its label. A study can
        then draw in the span of the sample, whatever d is. `bayes_rule` gets such shorter points.
        """
        raise NotImplementedError

    def rank_for_splitting(
        self, risks: Floats, X: Floats, y: Floats, W: Floats, b: Floats
    ) -> Floats:
        """Scores that order training sets (sets, n, d) as their risks do, and break the ties."""
        return risks

    def population(self, learner: Any, n: int, size: int, rng: Generator) -> Population | None:
        """`size` training sets for subset simulation, where it has a short way to move them."""
        return None

    # What a study asks

    @classmethod
    def auto_parameters(cls, given: dict[str, Any], d: int | None, eps: float) -> dict[str, Any]:
        """Values for the parameters that are given as "auto". Each ε then gets its own cell."""
        return {}

    def identity(self, spec: dict[str, Any]) -> dict[str, Any]:
        """The part of its YAML entry that its rows depend on."""
        return spec

    def for_learner(self, learner: Hypotheses) -> "Distribution":
        """The distribution with its labels as classes or as numbers, where both are possible."""
        return self

    def population_size(self) -> int | None:
        """How many rows there are to draw; None if there is no end to them."""
        return None

    def largest_training_size(self) -> int | None:
        """The most training rows that leave some row to test on; None if there is no end."""
        return None

    def scatters_test_rows(self, count: int) -> bool:
        """Whether this many test rows are a sample from all the groups of a table."""
        return False

    def notes_for_user(self) -> list[str]:
        """Sentences on what was assumed of the user's data, or changed in it."""
        return []

    def draw_training(self, n: int, rng_of: Callable[[int], Generator]) -> tuple[Points, Labels]:
        """A trial's first n training points. `rng_of` gives the stream of each block."""
        blocks = [self.sample(size, rng_of(block)) for block, size in enumerate(block_sizes(n))]
        X, y = (np.concatenate(part) for part in zip(*blocks, strict=True))
        return X[:n], y[:n]

    def draw_test(self, block: int, count: int, rng: Generator) -> HeldOut:
        """The first `count` points of one of a trial's blocks of test points."""
        X = np.ascontiguousarray(self.sample_inputs(TEST_BLOCK, rng), dtype=np.float64)[:count]
        return HeldOut(X, lambda predictions: self.excess_at(X, predictions))


# A subclass that may have changed the sampler inherits none of these from its parent.
CLOSED_FORMS = (
    "radius",
    "boundary_degree",
    "log_odds_degree",
    "line_disagreement",
    "scores_lines",
    "line_quadrature",
    "exact_risk",
    "best_risk",
    "floor_risk",
    "proved_margin",
    "known_facts",
    "sample_profile",
    "rank_for_splitting",
    "population",
)
_SAMPLER = (
    "sample",
    "sample_inputs",
    "bayes_rule",
    "flip_probability",
    "excess_at",
    "for_trial",
    "draw_training",
    "draw_test",
)


def _drop_inherited_closed_forms(cls: type) -> None:
    """Give `cls` the defaults, which mean "unknown", where it cannot trust its parent's forms."""
    for name in CLOSED_FORMS:
        owner = owner_of(cls, name)
        if owner not in (cls, Distribution) and _may_sample_otherwise(cls, owner):
            setattr(cls, name, vars(Distribution)[name])


def _may_sample_otherwise(cls: type, owner: type) -> bool:
    """Whether `cls` may sample otherwise than a parent for which the forms of `owner` hold."""
    for parent in cls.__mro__[1:]:
        is_sampler = issubclass(parent, Distribution) and not inspect.isabstract(parent)
        if not is_sampler or not issubclass(parent, owner):
            continue  # an abstract parent's forms are meant for its subclasses
        if vars(cls).get("shipped") and vars(parent).get("shipped"):
            return True  # each shipped class states the forms that hold for it
        if _overrides_sampler(cls, parent):
            return True
    return False


def _overrides_sampler(cls: Any, parent: Any) -> bool:
    """A shipped sampler runs through helpers, so there every member counts but the parameters."""
    names: Sequence[str] = _SAMPLER
    if vars(parent).get("shipped"):
        passive = {"shipped", "_abc_impl", *getattr(parent, "__dataclass_fields__", ())}
        members = (name for name in dir(parent) if not name.startswith("__"))
        names = [name for name in (*members, "__post_init__") if name not in passive]
    overrides_member = any(owner_of(cls, name) is not owner_of(parent, name) for name in names)
    return overrides_member or not _is_same_loss(cls.loss, parent.loss)


def _is_same_loss(own: Any, inherited: Any) -> bool:
    """Whether `own` is the inherited loss, or a copy or subclass that changes nothing in it."""
    if not all(isinstance(loss, Loss) and not loss.is_custom for loss in (own, inherited)):
        return own is inherited
    return own.standard is inherited.standard and own.labels == inherited.labels
