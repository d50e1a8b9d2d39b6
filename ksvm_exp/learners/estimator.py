"""Any scikit-learn estimator or pipeline as a learner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.base import clone, is_regressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, RobustScaler, StandardScaler

from ksvm_exp.distributions.base import Floats, Labels, Points
from ksvm_exp.learners.base import Fit, FittedLadder, Learner
from ksvm_exp.learners.guarded import caught_warnings, fit_classifier, fit_copy, guarded_fit, seeded
from ksvm_exp.learners.tuned import TunedSVC
from ksvm_exp.losses import CLASSES, NUMBERS, ZERO_ONE, Loss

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
_UNIVERSAL = (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor, TunedSVC)


@dataclass(frozen=True)
class Estimator(Learner):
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

    @property
    def linear(self) -> bool:
        core = self._core
        return type(core) in _LINEAR or (
            type(core) in (svm.SVC, svm.SVR) and core.kernel == "linear"
        )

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
        return type(core) in _UNIVERSAL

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
        # A linear rule on made features, such as monomials. Their number shows on a few points;
        # if it is that of the points, as for Nyström's, it may be any number.
        X = np.random.default_rng(0).random((8, d))
        width = guarded_fit(lambda: clone(self.estimator[:-1]).fit_transform(X).shape[1]).value
        return None if width == len(X) else width

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = ZERO_ONE
    ) -> FittedLadder:
        template = seeded(self.estimator, seed)
        models, fits = zip(*(_fit_rung(template, X[:n], y[:n], loss) for n in rungs), strict=True)
        return _Models(list(models), list(fits), X.shape[1], loss)


def _fit_rung(template: Any, X: Points, y: Labels, loss: Loss) -> tuple[Any, Fit]:
    def fit_and_score() -> tuple[Any, float]:
        if loss.predicts == NUMBERS:
            model = fit_copy(template, X, y)
        else:
            one_class = (y == y[0]).all()
            model = fit_classifier(DummyClassifier() if one_class else template, X, y.astype(int))
        return model, float(np.mean(loss.pointwise(y, _predict(model, X, loss))))

    attempt = guarded_fit(fit_and_score)
    if attempt.value is None:
        return None, Fit("failed", error=attempt.error)
    model, train_risk = attempt.value
    support = getattr(model, "support_", None)
    status = "optimal" if attempt.converged else "unconverged"
    return model, Fit(status, train_risk, None if support is None else len(support))


def _predict(model: Any, X: Points, loss: Loss) -> Floats:
    predictions = np.asarray(model.predict(X.copy()), dtype=np.float64).reshape(len(X))
    if not loss.accepts(predictions):
        raise ValueError(f"predict must return {loss.valid_labels} for each row, as fit was given")
    return predictions


@dataclass
class _Models(FittedLadder):
    models: list[Any]
    fits: list[Fit]
    d: int
    loss: Loss

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        with caught_warnings():
            return np.array([_predict(self.models[i], X, self.loss) for i in which])

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        # An affine function is known by its values at the origin and at each unit vector.
        values = np.array(
            [self._decide(self.models[i], np.eye(self.d + 1, self.d, -1)) for i in which]
        )
        return values[:, 1:] - values[:, :1], values[:, 0]

    def _decide(self, model: Any, X: Points) -> Floats:
        if self.loss.predicts == NUMBERS or type(model) is DummyClassifier:
            return model.predict(X).astype(np.float64)
        return model.decision_function(X)
