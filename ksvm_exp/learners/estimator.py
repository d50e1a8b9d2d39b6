"""Any scikit-learn estimator or pipeline as a learner, and kernel ridge as an estimator."""

import math
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_regressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points
from ksvm_exp.kernels import Kernel
from ksvm_exp.learners.base import Fit, FittedLadder, Learner
from ksvm_exp.learners.guarded import (
    Model,
    caught_warnings,
    fit_model,
    global_seed,
    guarded_fit,
    last_step,
    seeded,
    unseeded_parts,
)
from ksvm_exp.learners.regression import fit_kernel_ridge
from ksvm_exp.learners.tuned import TunedSVC
from ksvm_exp.losses import CLASSES, NUMBERS, ZERO_ONE, Loss, Response

_AFFINE = (StandardScaler, MaxAbsScaler, RobustScaler)
_LINEAR = (
    LinearDiscriminantAnalysis,
    linear_model.ElasticNet,
    linear_model.Lasso,
    linear_model.LinearRegression,
    linear_model.LogisticRegression,
    linear_model.Perceptron,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.RidgeClassifier,
    linear_model.SGDClassifier,
    linear_model.SGDRegressor,
    svm.LinearSVC,
    svm.LinearSVR,
)
_TREES = (
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
)
_UNIVERSAL = (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
_UNPENALISED_C = 1e4  # from here on, the penalty of a logistic regression hardly matters


class Boosting(ensemble.HistGradientBoostingClassifier):
    """What `learner=boosting` builds. On a numeric label, the regressor stands in for it."""


@dataclass(frozen=True)
class Estimator(Learner):
    """A learner that fits a clone of `estimator` at each rung."""

    estimator: Any

    @property
    def _core(self) -> Any:
        """The estimator behind any rescaling, which leaves H as it is."""
        if type(self.estimator) is Pipeline:
            *transformers, last = (step for _, step in self.estimator.steps)
            if all(type(step) in _AFFINE for step in transformers):
                return last
        return self.estimator

    @property
    def predicts(self) -> str:
        tagged = hasattr(self.estimator, "__sklearn_tags__")
        return NUMBERS if tagged and is_regressor(self.estimator) else CLASSES

    def gives(self, response: Response) -> bool:
        return super().gives(response) or response in self._further_responses

    @cached_property
    def _further_responses(self) -> list[Response]:
        methods = {Response.SCORE: "decision_function", Response.PROBABILITY: "predict_proba"}
        example = self._fit_example()  # some ensembles know their methods only once fitted
        known = self.estimator if example is None else example.estimator
        return [response for response, method in methods.items() if hasattr(known, method)]

    def _fit_example(self) -> Model | None:
        """A fit to a small noisy sample, on which to try what it does; None if that fails."""
        rng = np.random.default_rng(0)
        X = rng.standard_normal((60, 3))
        y, classes = X.sum(axis=1) + rng.standard_normal(len(X)), None
        if self.predicts == CLASSES:
            y, classes = np.where(y > 0, 1, -1), [-1, 1]
        return guarded_fit(lambda: fit_model(seeded(self.estimator, 0), X, y, classes), 0).value

    @cached_property
    def linear(self) -> bool:
        core = self._core
        claimed = type(core) in _LINEAR or (
            type(core) in (svm.SVC, svm.SVR) and core.kernel == "linear"
        )
        example = self._fit_example() if claimed else None
        return claimed and (example is None or _predicts_by_a_line(example, d=3))

    @property
    def has_several_seeds(self) -> bool:
        return len(unseeded_parts(self.estimator)) > 1

    def for_labels(self, loss: Loss) -> Learner:
        if loss.predicts == CLASSES or type(self.estimator) is not Boosting:
            return self
        regressor = ensemble.HistGradientBoostingRegressor()
        shared = regressor.get_params().keys() & self.estimator.get_params().keys() - {"loss"}
        return Estimator(
            regressor.set_params(**{key: getattr(self.estimator, key) for key in shared})
        )

    def predicted_curve(self, distribution: Distribution) -> dict[str, Any] | None:
        """Wilks's limit holds for a maximum-likelihood fit of a model that is true."""
        is_true = distribution.log_odds_degree == 1 and self.degree == 1
        if is_true and _is_unpenalised_logistic(self._core) and self._core.class_weight is None:
            return {"method": "wilks", "parameters": distribution.d + 1}
        return None

    @property
    def degree(self) -> int | None:
        core = self._core
        unrestricted = getattr(core, "fit_intercept", True) and not getattr(core, "positive", False)
        return 1 if self.linear and unrestricted else None

    @property
    def universal(self) -> bool:
        core = self._core
        if type(core) in _TREES:
            return core.max_depth is None and core.max_leaf_nodes is None
        if type(core) in (svm.SVC, svm.SVR, KernelRidge):
            return core.kernel == "rbf"
        return type(core) in _UNIVERSAL or (
            isinstance(core, TunedSVC) and type(core).fit is TunedSVC.fit
        )

    def as_estimator(self) -> Any:
        return self.estimator

    def n_features(self, d: int) -> float | None:
        if self.linear:
            return d
        if self.universal:
            return math.inf
        steps = self.estimator.steps if type(self.estimator) is Pipeline else []
        if len(steps) < 2 or not Estimator(steps[-1][1]).linear:
            return None
        # A linear rule on transformed features, such as monomials: count them on a few points.
        # If there is one for each point, as with Nyström's method, their number is unknown.
        X = np.random.default_rng(0).random((8, d))
        width = guarded_fit(lambda: clone(self.estimator[:-1]).fit_transform(X).shape[1]).value
        return None if width == len(X) else width

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = ZERO_ONE
    ) -> FittedLadder:
        template = seeded(self.estimator, seed)
        results = [_fit_rung(template, X[:n], y[:n], loss, seed) for n in rungs]
        models, fits = [model for model, _ in results], [fit for _, fit in results]
        return _Models(models, fits, X.shape[1], loss, seed)


def _fit_rung(template: Any, X: Points, y: Labels, loss: Loss, seed: int) -> tuple[Any, Fit]:
    def fit_and_score() -> tuple[Model, float]:
        if loss.predicts == NUMBERS:
            model = fit_model(template, X, y)
        else:
            model = fit_model(template, X, y.astype(int), loss.labels)
        return model, float(np.mean(loss.pointwise(y, _predict(model, X, loss))))

    attempt = guarded_fit(fit_and_score, seed)
    if attempt.value is None:
        return None, Fit("failed", error=attempt.error)
    model, train_risk = attempt.value
    support = getattr(model.estimator, "support_", None)
    status = "optimal" if attempt.converged else "unconverged"
    return model, Fit(status, train_risk, None if support is None else len(support))


def _predict(model: Model, X: Points, loss: Loss) -> Floats:
    predictions = np.asarray(model.predict(X), dtype=np.float64)
    if not loss.accepts(predictions):
        raise ValueError(f"predict must return {loss.valid_labels} for each row, as fit was given")
    return predictions


def _line(model: Model, d: int) -> tuple[Floats, float]:
    """w and b of an affine function, from its values at the origin and at each unit vector."""
    X = np.eye(d + 1, d, -1)
    if model.classes is None or model.estimator is None:
        values = model.predict(X).astype(np.float64)
    else:
        values = model.estimator.decision_function(X)
    return values[1:] - values[0], values[0]


def _predicts_by_a_line(model: Model, d: int) -> bool:
    """Check `_line` against `predict`, near the training points and far from them."""
    X = np.random.default_rng(1).standard_normal((400, d)) * np.geomspace(0.1, 1000, 400)[:, None]
    w, b = _line(model, d)
    heights, predictions = X @ w + b, model.predict(X)
    if model.classes is None:
        return bool(np.abs(predictions - heights).max() <= 1e-6 * np.abs(heights).max())
    return bool(np.array_equal(predictions > 0, heights > 0))


def _is_unpenalised_logistic(estimator: Any) -> bool:
    if not isinstance(estimator, linear_model.LogisticRegression):
        return False
    has_penalty = getattr(estimator, "penalty", "l2") is not None
    return not has_penalty or getattr(estimator, "C", 0) >= _UNPENALISED_C


@dataclass
class _Models(FittedLadder):
    models: list[Any]  # a Model, or None where the fit failed
    fits: list[Fit]
    d: int
    loss: Loss
    seed: int

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        return self._ask(X, which, lambda model: _predict(model, X, self.loss))

    def scores(self, X: Points, which: Sequence[int]) -> Floats:
        return self._ask(X, which, lambda model: model.respond(X, Response.SCORE))

    def log_probabilities(self, X: Points, which: Sequence[int]) -> Floats:
        return self._ask(X, which, lambda model: model.respond(X, Response.PROBABILITY))

    def _ask(self, X: Points, which: Sequence[int], ask: Callable[[Model], Floats]) -> Floats:
        # An estimator may predict at random, so each block of points gets a seed of its own.
        seed, answers = zlib.crc32(X[:1].tobytes(), self.seed), []
        with caught_warnings():
            for i in which:
                with global_seed(seed):
                    answers.append(ask(self.models[i]))
        return np.array(answers)

    def is_separated(self, position: int) -> bool:
        estimator = last_step(self.models[position].estimator)
        return self.fits[position].train_risk == 0 and _is_unpenalised_logistic(estimator)

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        W, b = zip(*(_line(self.models[i], self.d) for i in which), strict=True)
        return np.array(W), np.array(b)


class KernelRidgeRegressor(RegressorMixin, BaseEstimator):
    """Kernel ridge for `plan`. scikit-learn's would call our kernels once for each pair."""

    def __init__(self, kernel: Kernel, ridge: float) -> None:
        self.kernel = kernel
        self.ridge = ridge

    def fit(self, X: Any, y: Any) -> Self:
        points, labels = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        labels = labels.astype(np.float64)
        self.ladder_ = fit_kernel_ridge(self.kernel, points, labels, [len(labels)], self.ridge)
        (fit,) = self.ladder_.fits
        if not fit.usable:
            raise ValueError(fit.error)
        if fit.status == "unconverged":
            message = "Rounding spoils this fit. Use a larger ridge."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.ladder_.predict(validate_data(self, X, dtype=np.float64, reset=False), [0])[0]
