"""The learner of a plan: which estimator it is, in what form it gets the table, and its fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.learners.guarded import Model, fit_model
from ksvm_exp.planning.question import METRICS
from ksvm_exp.scorers import Response
from ksvm_exp.tables.table import Encoder, Table, take_rows

Rows = NDArray[np.intp]

DEFAULT_LEARNER = "extra_trees"
# For a numeric label, these names stand for the regressor with the same parameters.
_REGRESSORS = {
    "extra_trees": "sklearn.ensemble.ExtraTreesRegressor",
    "forest": "sklearn.ensemble.RandomForestRegressor",
    "boosting": "sklearn.ensemble.HistGradientBoostingRegressor",
    "knn": "sklearn.neighbors.KNeighborsRegressor",
}


class Form(Enum):
    """The form in which a learner gets the features."""

    MATRIX = auto()  # numbers, with categories one-hot encoded
    FRAME = auto()  # a DataFrame of numbers and categories
    GIVEN = auto()  # the user's own object, as under cross_val_score
    PAIRWISE = auto()  # a kernel or distance matrix, whose columns are the training rows


@dataclass(frozen=True)
class PlanLearner:
    """An estimator, and all that is done to the table for it."""

    estimator: Any
    name: str
    form: Form = Form.MATRIX
    scale: bool = True  # standardise the numbers of a matrix or a frame
    fill: bool = True  # and fill in the missing ones
    rebalance: bool = False  # make a classifier weigh all classes alike
    standardise_label: bool = False  # for regressors that have no intercept or assume a scale
    refusal: str | None = None  # a pipeline's error on the user's own form, if it gets another

    @property
    def is_encoded(self) -> bool:
        return self.form in (Form.MATRIX, Form.FRAME)

    def features(self, table: Table, train: Rows, test: Rows) -> tuple[Any, Any]:
        """X for the training rows and for the test rows."""
        if self.form is Form.GIVEN:
            return table.given_rows(train), table.given_rows(test)
        if self.form is Form.PAIRWISE:
            return table.X[np.ix_(train, train)], table.X[np.ix_(test, train)]
        encoder = Encoder(table, train, self.scale, self.fill)
        encode = encoder.frame if self.form is Form.FRAME else encoder
        return encode(train), encode(test)

    def respond(
        self, estimator: Any, table: Table, train: Rows, test: Rows, response: Response
    ) -> NDArray[Any]:
        """Fit `estimator`, a seeded copy of this learner's, and return its response on `test`."""
        X, X_test = self.features(table, train, test)
        y, fit = table.labels[train], partial(_fit, table, train)
        if self.standardise_label:
            centre, spread = y.mean(), y.std() or 1.0
            model = fit(estimator, X, (y - centre) / spread)
            return centre + spread * model.respond(X_test, response)
        weights = {}
        if self.rebalance and np.ptp(table.y[train]) > 0:
            _, first, positions, counts = np.unique_all(y)
            if hasattr(estimator, "predict_proba"):
                # The best rule for balanced error divides each probability by its class's share.
                probabilities = fit(estimator, X, y).estimator.predict_proba(X_test)
                return table.y[train][first][np.argmax(probabilities / counts, axis=1)]
            if has_fit_parameter(estimator, "sample_weight"):
                weights["sample_weight"] = (counts.mean() / counts)[positions]
            else:
                estimator = clone(estimator).set_params(class_weight="balanced")
        elif self.form is Form.GIVEN and table.given_y is not None:
            y = take_rows(table.given_y, train)
        predicted = fit(estimator, X, y, **weights).respond(X_test, response)
        return _in_table_order(predicted, table, response)


def _fit(table: Table, train: Rows, estimator: Any, X: Any, y: Any, **options: Any) -> Model:
    """Fit with the training rows' groups, if the estimator or a splitter in it asks for them."""
    classes = table.own_classes if table.has_classes else None
    if table.group_column or table.ordered:
        groups = table.groups if table.given_groups is None else table.given_groups
        groups = take_rows(groups, train)
        if has_fit_parameter(estimator, "groups"):
            options["groups"] = groups
        elif _routes_groups(estimator):
            with config_context(enable_metadata_routing=True):
                return fit_model(estimator, X, y, classes, groups=groups)
    return fit_model(estimator, X, y, classes, **options)


def _routes_groups(estimator: Any) -> bool:
    with catching():  # some estimators have no routing yet, and say so by raising
        return bool(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    return False


def _in_table_order(predicted: NDArray[Any], table: Table, response: Response) -> NDArray[Any]:
    """A model sorts the classes as they were given, so "10" before "2"; the table by value."""
    order = np.argsort(table.own_classes)
    if response is Response.LABEL:
        return order[predicted]
    if response is Response.PROBABILITY:
        return predicted[:, np.argsort(order)]
    return -predicted if response is Response.SCORE and order[0] else predicted


def name_learners(learners: Any) -> dict[str, Any]:
    """Name each learner of a list or a mapping. Text such as "knn,forest" is a list."""
    if isinstance(learners, Mapping):
        named = {str(name): learner for name, learner in learners.items()}
        if len(named) < len(learners):
            raise InputError("Two learners have names that read the same. Rename one.")
    else:
        if isinstance(learners, str):
            learners = [name.strip() for name in learners.strip("[]").split(",") if name.strip()]
        named = {}
        for learner in learners if isinstance(learners, list | tuple) else [learners]:
            name = stem = learner if isinstance(learner, str) else type(learner).__name__
            count = 1
            while name in named:
                count += 1
                name = f"{stem}_{count}"
            named[name] = learner
    if not named:
        raise InputError("learner is empty. Give one, such as learner=forest, or leave it out.")
    return named


def choose_learner(
    learner: Any,
    metric_name: str,
    scale: bool = True,
    overrides: Sequence[str] = (),
    config_dirs: Sequence[str] = (),
    name: str | None = None,
) -> PlanLearner:
    """Build a named learner and set it up for the metric, or copy an object as it is."""
    metric = METRICS[metric_name]
    is_named = isinstance(learner, str)
    if is_named:
        estimator = _build_named(learner, metric.numeric_label, overrides, config_dirs)
    else:
        estimator = _copy_of(learner)
    name = name or (learner if is_named else type(learner).__name__)
    _check_suits(estimator, name, metric_name)
    form = Form.GIVEN if holds(estimator, Pipeline) else Form.MATRIX
    return PlanLearner(
        estimator,
        name,
        Form.PAIRWISE if get_tags(estimator).input_tags.pairwise else form,
        scale=bool(scale),
        rebalance=is_named and metric_name == "balanced" and _can_rebalance(estimator),
        standardise_label=is_named and metric.numeric_label,
    )


def _can_rebalance(estimator: Any) -> bool:
    """Whether it can be made to weigh the classes alike, and has no weights of its own."""
    parameters = estimator.get_params()
    if any(key.endswith("class_weight") and value for key, value in parameters.items()):
        return False
    takes_weights = "class_weight" in parameters or has_fit_parameter(estimator, "sample_weight")
    return takes_weights or hasattr(estimator, "predict_proba")


def holds(estimator: Any, kind: type) -> bool:
    """Whether it is one of that kind or has one inside, as a search or an ensemble may."""
    return any(isinstance(part, kind) for part in (estimator, *estimator.get_params().values()))


def may_take_missing(estimator: Any) -> bool:
    """Whether it, or an estimator inside it, declares that it takes NaN."""
    for part in (estimator, *estimator.get_params().values()):
        with catching():  # most parameters are no estimators, and have no tags
            if hasattr(part, "fit") and get_tags(part).input_tags.allow_nan:
                return True
    return False


def one_line_repr(learner: Any) -> str:
    return " ".join(repr(learner).split())


def _build_named(
    name: str, numeric_label: bool, overrides: Sequence[str], config_dirs: Sequence[str]
) -> Any:
    from ksvm_exp.config.build import build_classifier

    # Refuse a sweep here, since Hydra's own advice, a list or -m, is for studies.
    for key, _, value in (override.partition("=") for override in overrides):
        may_be_a_list = "." in key and value.startswith(("[", "{", "'", '"', "$"))
        if "," in value and not may_be_a_list:
            raise InputError(
                f"{key}={value} gives several values, and a plan takes one. Make one plan for "
                f"each, starting with {key}={value.strip('[]').split(',')[0]}."
            )
    if numeric_label and name in _REGRESSORS:
        overrides = [f"learner.{name}._target_={_REGRESSORS[name]}", *overrides]
    return build_classifier(name, overrides, config_dirs)


def _copy_of(learner: Any) -> Any:
    with catching() as caught:
        estimator = clone(learner)
        if is_classifier(estimator) or is_regressor(estimator):
            return estimator
    if caught.error and hasattr(learner, "fit") and not isinstance(learner, type):
        raise InputError(
            f"scikit-learn cannot use the learner {type(learner).__name__} as a classifier or "
            f"regressor: {cause_of(caught.error)}"
        )
    raise InputError(
        "learner must be a scikit-learn classifier or regressor, such as LogisticRegression(), or "
        f"a name, such as 'forest', and is {one_line_repr(learner)[:100]}."
    )


def _check_suits(estimator: Any, name: str, metric_name: str) -> None:
    metric = METRICS[metric_name]
    if metric.numeric_label and not is_regressor(estimator):
        raise InputError(
            f"learner={name} predicts classes, and metric={metric_name} needs a regressor. Give "
            f"one such as learner=ridge, {', '.join(_REGRESSORS)} or svr."
        )
    if not metric.numeric_label and not is_classifier(estimator):
        raise InputError(
            f"learner={name} predicts numbers, and metric={metric_name} needs a classifier. For a "
            "numeric label, give metric=rmse or metric=mae."
        )
    if hasattr(estimator, "predict_proba"):
        return
    if metric.scorer.response is Response.PROBABILITY:
        raise InputError(
            f"metric={metric_name} scores probabilities, and learner={name} has no predict_proba. "
            "Wrap it in scikit-learn's CalibratedClassifierCV, or give learner=logistic."
        )
    if metric.scorer.response is Response.SCORE and not hasattr(estimator, "decision_function"):
        raise InputError(
            f"metric={metric_name} ranks the rows, and learner={name} has neither "
            "decision_function nor predict_proba. Give another learner, or metric=balanced."
        )
