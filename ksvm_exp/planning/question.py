"""What a plan is asked: the metric, the target, and the sizes and trials to measure it with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.scorers import SCORERS, Response, Scorer, one_hot
from ksvm_exp.tables.table import Table

FOLDS = 5  # each trial keeps one of so many parts of the table for testing
DEFAULT_TRIALS = 25
LARGEST_LOG_LOSS = -math.log(np.finfo(float).eps)  # of one row, as in scikit-learn
_SMALLEST_DELTA = 1e-12


@dataclass(frozen=True)
class Metric:
    """A scorer, and how a plan words it. Inside planning/ each is an error: AUC becomes 1 − AUC."""

    scorer: Scorer
    words: str
    article: str
    guess: str  # the best that can be said without the features
    is_percent: bool = False
    is_score: bool = False  # whether users see 1 − error
    upward_widening: float = 1.0  # of a curve's level; see `forecast.widen_upwards`

    @property
    def numeric_label(self) -> bool:
        return self.scorer.response is Response.NUMBER

    @property
    def largest(self) -> float:
        return self.scorer.largest

    @property
    def bound(self) -> str:
        return "at least" if self.is_score else "at most"

    def losses(self, y: NDArray[Any], classes: int, response: NDArray[Any]) -> NDArray[Any] | None:
        """One loss for each test row, or None if these rows cannot be scored."""
        losses = self.scorer.losses(one_hot(y, classes) if classes else y, response)
        if np.isnan(losses).any():
            return None
        if self.scorer.response is Response.PROBABILITY:
            return np.minimum(losses, LARGEST_LOG_LOSS)  # a warning counts the fits that reach it
        return losses.astype(bool) if self.scorer.response is Response.LABEL else losses

    def error_of_guessing(self, table: Table) -> float:
        """The error of the best constant prediction."""
        if not table.has_classes:
            constants = (np.full(table.rows, centre(table.y)) for centre in (np.mean, np.median))
            return min(self.scorer.score(table.y, constant).value for constant in constants)
        shares = np.bincount(table.y) / table.rows
        constant = self.scorer.bayes_response(np.tile(shares, (len(shares), 1)), shares)
        return self.scorer.score(np.eye(len(shares)), constant, shares).value

    def as_shown(self, error: Any) -> Any:
        """Turn an error into the value that users see, or back."""
        return 1 - error if self.is_score else error

    def error_text(self, error: float) -> str:
        """Print an error as the value that users see."""
        value = self.as_shown(error)
        return f"{value:z.1%}" if self.is_percent else self.difference(value)

    def difference(self, value: float) -> str:
        """Print a difference of two values. That of two percentages is in points."""
        if self.is_percent:
            return f"{100 * value:z.1f}"
        if not self.numeric_label:
            return f"{value:z.3f}"
        return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:z#.3g}".rstrip(".")

    def exact_number(self, value: float) -> str:
        return f"{100 * value:.13g}%" if self.is_percent else f"{value:,.13g}"

    def goal(self, target: float) -> str:
        """Word a target, as in "an error of at most 10%"."""
        return f"{self.article} {self.words} of {self.bound} {self.exact_number(target)}"


METRICS = {
    "error": Metric(SCORERS["zero_one"], "error", "an", "the commonest class", is_percent=True),
    "balanced": Metric(SCORERS["balanced"], "balanced error", "a", "one class", is_percent=True),
    "auc": Metric(SCORERS["auc"], "AUC", "an", "at random", is_score=True),
    "log": Metric(SCORERS["log"], "log loss", "a", "the classes' shares"),
    "brier": Metric(SCORERS["brier"], "Brier score", "a", "the classes' shares"),
    # In pilots of four real tables, 5% of the true RMSEs lay beyond 1.45 times the upper margin.
    "rmse": Metric(SCORERS["rmse"], "RMSE", "an", "the mean", upward_widening=1.45),
    "mae": Metric(SCORERS["mae"], "MAE", "an", "the median"),
}


@dataclass(frozen=True)
class PlanOptions:
    """The options of `plan` that are neither about reading the table nor about the learner."""

    target: float | None = None
    delta: float = 0.1
    metric: str = "error"
    sizes: Sequence[float] | None = None
    trials: int = DEFAULT_TRIALS
    seed: int = 0
    scale: bool = True
    test_precision: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.metric, str) or self.metric not in METRICS:
            advice = suggest(str(self.metric).lower(), METRICS)
            raise InputError(f"metric={self.metric} is unknown. {advice}")
        metric = METRICS[self.metric]
        if self.test_precision is not None:
            example = "test_precision=0.02 asks for an interval of ± 0.02"
            _check_range("test_precision", self.test_precision, metric.largest, example)
        if self.target is not None:
            value = 0.9 if metric.is_score else 0.1
            example = f"target={value} asks for {metric.goal(value)}"
            if metric.numeric_label:
                example += ", in the units of the label"
            else:
                example += ". For a numeric label, give metric=rmse or metric=mae"
            _check_range("target", self.target, metric.largest, example)
        _check_range("delta", self.delta, 1, "delta=0.1 asks for probability 90%")
        if self.delta > 0.5:
            raise InputError(
                f"delta is the chance of missing the target, at most 0.5, and is {self.delta}. "
                f"For probability {self.delta:.0%}, give delta={1 - self.delta:.6g}."
            )
        if self.delta < _SMALLEST_DELTA:
            raise InputError(f"delta must be at least {_SMALLEST_DELTA:g}, and is {self.delta}.")
        if not is_whole(self.trials) or not 2 * FOLDS <= self.trials <= 10_000:
            raise InputError(
                f"trials must be a whole number from {2 * FOLDS} to 10000, and is {self.trials!r}."
            )
        if not is_whole(self.seed) or self.seed < 0:
            raise InputError(f"seed must be a whole number, 0 or more, and is {self.seed!r}.")
        if not isinstance(self.scale, bool | np.bool_):
            raise InputError(f"scale must be true or false, and is {self.scale!r}.")

    @property
    def target_error(self) -> float | None:
        return None if self.target is None else METRICS[self.metric].as_shown(float(self.target))


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _check_range(name: str, value: Any, largest: float, example: str) -> None:
    is_number = isinstance(value, Real)
    if not (is_number and 0 < value < min(largest, 1e300)):
        where = f"lie between 0 and {largest:g}" if largest < math.inf else "be a positive number"
        raise InputError(f"{name} must {where}, and is {value!r}: {example}.")
