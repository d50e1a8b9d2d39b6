"""The learner of a plan: which estimator it is, and in what form it gets the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from ksvm_exp.errors import InputError
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.tables.encoding import MAX_LEVELS, Encoder
from ksvm_exp.tables.table import Table

DEFAULT_LEARNER = "extra_trees"
# For a numeric label, these names stand for the regressor with the same parameters.
_REGRESSORS = {
    "extra_trees": "sklearn.ensemble.ExtraTreesRegressor",
    "forest": "sklearn.ensemble.RandomForestRegressor",
    "knn": "sklearn.neighbors.KNeighborsRegressor",
}


@dataclass(frozen=True)
class PlanLearner:
    estimator: Any
    name: str
    columns: Literal["standardised", "unscaled", "as given"] = "standardised"
    rebalance: bool = False  # make a classifier weigh all classes alike
    standardise_label: bool = False  # for regressors that have no intercept or assume a scale

    def features(
        self, table: Table, train: NDArray[np.intp], test: NDArray[np.intp]
    ) -> tuple[Any, Any]:
        """X for the training rows and for the test rows."""
        if self.columns == "as given":
            return table.given_rows(train), table.given_rows(test)
        encode = Encoder(table, train, scale=self.columns == "standardised")
        return encode(train), encode(test)

    def preprocessing(self, table: Table) -> str:
        """All that is changed in the user's data before the learner sees it."""
        changes = []
        if self.columns != "as given":
            numbers = table.X[:, [name not in table.levels for name in table.features]]
            if np.isnan(numbers).any():
                changes.append("gaps among numbers are filled with the median")
            if numbers.size and self.columns == "standardised":
                changes.append("numbers are standardised (scale=false turns that off)")
            if table.levels:
                changes.append(f"categories are one-hot encoded, up to {MAX_LEVELS} a column")
        if self.standardise_label:
            changes.append("the label is standardised, and predictions are scaled back")
        if self.rebalance:
            changes.append("the classes are weighted alike")
        return "; ".join(changes) or "none: the learner gets the columns as they were read"


def choose_learner(
    learner: Any,
    metric_name: str,
    scale: bool = True,
    overrides: Sequence[str] = (),
    config_dirs: Sequence[str] = (),
) -> PlanLearner:
    """A named learner is set up for the metric. An object is measured exactly as it is."""
    metric = METRICS[metric_name]
    is_named = isinstance(learner, str)
    if is_named:
        estimator = _build_named(learner, metric.numeric_label, overrides, config_dirs)
    else:
        estimator = _copy_of(learner)
    name = learner if is_named else type(learner).__name__
    _check_suits(estimator, name, metric_name)
    weighs_classes = any(
        key.endswith("class_weight") and value for key, value in estimator.get_params().items()
    )
    columns: Any = "standardised" if scale else "unscaled"
    return PlanLearner(
        estimator,
        name,
        columns="as given" if holds(estimator, Pipeline) else columns,
        rebalance=is_named and metric_name == "balanced" and not weighs_classes,
        standardise_label=is_named and metric.numeric_label,
    )


def holds(estimator: Any, kind: type[Pipeline | ColumnTransformer]) -> bool:
    """Whether it is one of that kind or has one inside, as a search or an ensemble may."""
    return any(isinstance(part, kind) for part in (estimator, *estimator.get_params().values()))


def describe(learner: Any) -> str:
    return " ".join(repr(learner).split())


def _build_named(
    name: str, numeric_label: bool, overrides: Sequence[str], config_dirs: Sequence[str]
) -> Any:
    from ksvm_exp.config.compose import build_classifier

    for word in (f"learner={name}", *overrides):
        _check_one_value(word)
    if numeric_label and name in _REGRESSORS:
        overrides = [f"learner.{name}._target_={_REGRESSORS[name]}", *overrides]
    return build_classifier(name, overrides, config_dirs)


def _check_one_value(word: str) -> None:
    """Hydra's own advice, a list or -m, is for studies."""
    key, _, value = word.partition("=")
    may_be_a_list = "." in key and value.startswith(("[", "{", "'", '"', "$"))
    if "," in value and not may_be_a_list:
        first = value.strip("[]").split(",")[0]
        raise InputError(
            f"{word} gives several values, and a plan takes one. Make one plan for each, "
            f"starting with {key}={first}."
        )


def _copy_of(learner: Any) -> Any:
    try:
        estimator = clone(learner)
        if is_classifier(estimator) or is_regressor(estimator):
            return estimator
    except (TypeError, AttributeError, RuntimeError):
        pass
    raise InputError(
        "learner must be a scikit-learn classifier or regressor, such as LogisticRegression(), or "
        f"a name, such as 'forest', and is {describe(learner)[:100]}."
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
    has_scores = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
    if metric.needs_scores and not has_scores:
        raise InputError(
            f"metric={metric_name} ranks the rows, and learner={name} has neither "
            "decision_function nor predict_proba. Give another learner, or metric=balanced."
        )
