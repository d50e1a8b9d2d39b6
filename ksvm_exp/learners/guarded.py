"""Seed, fit and ask someone else's scikit-learn estimator. Studies and plans both do it here."""

import random
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator

from ksvm_exp.errors import catching
from ksvm_exp.interrupts import raise_if_interrupted
from ksvm_exp.learners.base import failure_message
from ksvm_exp.losses import Floats, Response

Value = TypeVar("Value")

# Warnings and global seeds are process-wide, and a cluster's worker may run several threads.
_PROCESS_STATE = threading.RLock()


@dataclass(frozen=True)
class Attempt(Generic[Value]):
    value: Value | None  # None if it failed
    converged: bool = True
    error: str | None = None


def guarded_fit(fit: Callable[[], Value], seed: int | None = None) -> Attempt[Value]:
    """Call `fit`. An error or a call of `sys.exit` is a failed attempt; an interrupt is not.

    `seed` is for random parts that have no `random_state`; see `global_seed`.
    """
    with catching(kinds=BaseException) as failure:
        with caught_warnings() as caught, global_seed(seed):
            value = fit()
        raise_if_interrupted()  # an estimator may catch Ctrl-C and return as if it had finished
        converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
        return Attempt(value, converged)
    assert failure.error is not None
    return Attempt(None, error=failure_message(failure.error))


@contextmanager
def caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with _PROCESS_STATE, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


@contextmanager
def global_seed(seed: int | None) -> Iterator[None]:
    """Seed NumPy's and Python's global generators for a while.

    An estimator draws from them wherever it has a random part that `seeded` cannot reach.
    """
    if seed is None:
        yield
        return
    with _PROCESS_STATE:
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.seed([seed])  # noqa: NPY002  (as a list, it differs from random_state=seed)
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which each open random_state has a seed of its own. The first gets `seed`."""
    copy = clone(estimator)
    for number, part in enumerate(unseeded_parts(copy)):
        own = int(np.random.default_rng([seed, number]).integers(2**31)) if number else seed
        if hasattr(part, "get_params"):
            part.set_params(random_state=own)
        else:
            part.random_state = own
    return copy


def unseeded_parts(value: Any) -> list[Any]:
    """The estimators and splitters in `value` whose random_state is None, outermost first.

    Lists and mappings are searched too, such as the candidates of a grid search.
    """
    if isinstance(value, type | FrozenEstimator):
        return []
    if hasattr(value, "get_n_splits"):
        shuffles = getattr(value, "shuffle", True)
        return [value] if shuffles and getattr(value, "random_state", 0) is None else []
    own = []
    if hasattr(value, "get_params"):
        parameters = value.get_params(deep=False)
        own = [value] if parameters.get("random_state", 0) is None else []
        value = parameters
    if isinstance(value, dict):
        value = list(value.values())
    inner = value if isinstance(value, list | tuple) else []
    return own + [part for each in inner for part in unseeded_parts(each)]


@dataclass(frozen=True)
class Model:
    """A fitted estimator that gives any response which a scorer needs."""

    estimator: Any  # None if the sample had one class, which is then predicted everywhere
    classes: NDArray[Any] | None = None  # all that can occur, in ascending order
    seen: NDArray[Any] | None = None  # those in the training sample
    renumbered: bool = False  # the estimator knows the classes by their positions in `seen`

    def predict(self, X: Any) -> NDArray[Any]:
        """Labels, as `fit_model` was given them."""
        if self.seen is not None and self.estimator is None:
            return np.repeat(self.seen, _rows(X))
        labels = np.asarray(self.estimator.predict(_copy(X))).reshape(_rows(X))
        if self.seen is not None and self.renumbered:
            return self.seen[labels.astype(np.intp)]
        return labels

    def respond(self, X: Any, response: Response) -> NDArray[Any]:
        """The response in the form that `Response` describes. Raise ValueError if it is invalid."""
        if response is Response.LABEL:
            assert self.classes is not None
            if not np.isin(labels := self.predict(X), self.classes).all():
                raise ValueError("predict must return one of the classes that fit was given")
            return np.searchsorted(self.classes, labels)
        if response is Response.PROBABILITY:
            return self._log_probabilities(X)
        values = self._scores(X) if response is Response.SCORE else self.predict(X)
        values = np.asarray(values, dtype=np.float64).reshape(_rows(X))
        if not np.isfinite(values).all():
            raise ValueError("the learner's predictions hold NaN or infinity")
        return values

    def _scores(self, X: Any) -> Any:
        """The method that scikit-learn's roc_auc prefers."""
        if self.estimator is None:
            return np.zeros(_rows(X))
        if hasattr(self.estimator, "decision_function"):
            return self.estimator.decision_function(_copy(X))
        return np.asarray(self.estimator.predict_proba(_copy(X)))[:, 1]

    def _log_probabilities(self, X: Any) -> Floats:
        """A class that the training sample lacked has the probability 0."""
        assert self.classes is not None and self.seen is not None
        result = np.full((_rows(X), len(self.classes)), -np.inf)
        of_seen = 0.0 if self.estimator is None else _log_probabilities(self.estimator, X)
        result[:, np.searchsorted(self.classes, self.seen)] = of_seen
        return result


def _log_probabilities(estimator: Any, X: Any) -> Floats:
    """ln `predict_proba`. Where that has rounded to 0, take the estimator's own logarithms."""
    probabilities = np.asarray(estimator.predict_proba(_copy(X)), dtype=np.float64)
    if not (probabilities >= 0).all() or np.abs(probabilities.sum(axis=1) - 1).max() > 1e-4:
        raise ValueError("predict_proba must return probabilities that add up to 1 in each row")
    with np.errstate(divide="ignore"):
        if probabilities.min() > 1e-10:
            return np.log(probabilities)
        if hasattr(estimator, "decision_function"):
            logits = np.asarray(estimator.decision_function(_copy(X)), dtype=np.float64)
            if logits.ndim == 1:
                logits = np.column_stack([np.zeros(len(logits)), logits])
            if logits.shape == probabilities.shape:
                logarithms = special.log_softmax(logits, axis=1)
                if np.abs(np.exp(logarithms) - probabilities).max() < 1e-6:
                    return logarithms
        # Trees have no finer logarithms, and asking them would double the cost.
        if hasattr(last_step(estimator), "predict_joint_log_proba"):  # naive Bayes
            return np.asarray(estimator.predict_log_proba(_copy(X)), dtype=np.float64)
        return np.log(probabilities)


def last_step(estimator: Any) -> Any:
    """The estimator that predicts, inside any search or pipeline."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    return last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def fit_model(template: Any, X: Any, y: Any, classes: Any = None, **options: Any) -> Model:
    """Fit a copy of `template`: a classifier if all possible `classes` are given, or a regressor.

    A classifier gets the labels as they are, since its `class_weight` may name them. If it refuses
    those, as XGBoost does, it gets them numbered from 0. `options` go to its `fit`.
    """

    def fitted(labels: Any) -> Any:
        estimator = clone(template)
        estimator.fit(_copy(X), _copy(labels), **options)
        return estimator

    if classes is None:
        return Model(fitted(y))
    classes = np.sort(np.asarray(classes))
    seen, positions = np.unique(np.asarray(y), return_inverse=True)
    if len(seen) == 1:
        return Model(None, classes, seen)
    with catching() as refusal:
        return Model(fitted(y), classes, seen)
    if seen.tolist() != list(range(len(seen))):
        with catching():
            return Model(fitted(positions), classes, seen, True)
    assert refusal.error is not None
    raise refusal.error


def _rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)  # a sparse matrix has no len


def _copy(data: Any) -> Any:
    """An estimator may work in place. Frames without `copy`, such as polars', are immutable."""
    return data.copy() if hasattr(data, "copy") else data
