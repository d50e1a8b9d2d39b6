"""Fit someone else's scikit-learn estimator, and turn whatever it does into a status."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ksvm_exp.errors import raise_if_fatal
from ksvm_exp.interrupts import raise_if_interrupted
from ksvm_exp.learners.base import failure_message

Value = TypeVar("Value")

# Catching warnings is process-wide, and a cluster's worker may run tasks on several threads.
_WARNINGS = threading.RLock()


@dataclass(frozen=True)
class Attempt(Generic[Value]):
    value: Value | None  # None if it failed
    converged: bool = True
    error: str | None = None


def guarded_fit(fit: Callable[[], Value]) -> Attempt[Value]:
    """Call `fit`. An error or a call of `sys.exit` is a failed attempt; an interrupt is not."""
    try:
        with caught_warnings() as caught:
            value = fit()
        raise_if_interrupted()  # an estimator may catch Ctrl-C and return as if it had finished
    except BaseException as error:
        return Attempt(None, error=failure_message(error))
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return Attempt(value, converged)


@contextmanager
def caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with _WARNINGS, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every random_state that was left open is `seed`."""
    copy = clone(estimator)
    unseeded = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    for value in copy.get_params().values():
        if hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = seed  # a splitter for cross-validation, which `clone` has copied
    return copy.set_params(**dict.fromkeys(unseeded, seed))


def fit_classifier(template: Any, X: Any, y: NDArray[Any], **options: Any) -> Any:
    """A fitted copy of `template`. X is copied, as an estimator may work in place.

    It gets the labels as they are, which its `class_weight` may name. If it refuses those, as
    XGBoost does, it gets them numbered from 0, and its predictions are translated back.
    """
    try:
        return fit_copy(template, X, y, **options)
    except Exception as refusal:
        raise_if_fatal(refusal)
        classes, numbers = np.unique(y, return_inverse=True)
        if classes.tolist() == list(range(len(classes))):
            raise
        try:
            return _Renumbered(fit_copy(template, X, numbers, **options), classes)
        except Exception as error:
            raise_if_fatal(error)
            raise refusal from None


def fit_copy(template: Any, X: Any, y: NDArray[Any], **options: Any) -> Any:
    model = clone(template)
    model.fit(X.copy(), y.copy(), **options)
    return model


@dataclass
class _Renumbered:
    """A classifier that was fitted on the positions of its labels in `classes_`."""

    model: Any
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[np.asarray(self.model.predict(X)).astype(np.intp)]

    def __getattr__(self, name: str) -> Any:
        # Scores and probabilities come in the order of the classes, which is unchanged.
        return getattr(self.model, name)
