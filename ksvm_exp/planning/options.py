"""What a plan is asked, checked before any file is read or any fit is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.planning.subsets import FOLDS

DEFAULT_TRIALS = 25
_SMALLEST_DELTA = 1e-12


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

    def __post_init__(self) -> None:
        if not isinstance(self.metric, str) or self.metric not in METRICS:
            advice = suggest(str(self.metric).lower(), METRICS)
            raise InputError(f"metric={self.metric} is unknown. {advice}")
        if self.target is not None:
            metric = METRICS[self.metric]
            example = metric.target_example
            if not metric.numeric_label:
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
        return None if self.target is None else METRICS[self.metric].as_error(float(self.target))


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _check_range(name: str, value: float, largest: float, example: str) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < largest:
        where = "lie between 0 and 1" if largest == 1 else "be a positive number"
        raise InputError(f"{name} must {where}, and is {value!r}: {example}.")
