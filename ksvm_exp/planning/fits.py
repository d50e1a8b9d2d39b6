"""The trials of a plan: fit the learner at each rung, and note its loss on each test row."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import has_fit_parameter

from ksvm_exp.learners.guarded import fit_classifier, fit_copy, guarded_fit, seeded
from ksvm_exp.planning.learner import PlanLearner
from ksvm_exp.planning.metrics import Metric
from ksvm_exp.planning.subsets import draw_split, trials_at
from ksvm_exp.report.progress import ProgressBar
from ksvm_exp.tables.table import Table
from ksvm_exp.workers import run_local

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Experiment:
    """What all the trials of a plan share."""

    table: Table
    learner: PlanLearner
    metric: Metric
    seed: int


@dataclass(frozen=True)
class SubsetFit:
    n: int
    trial: int
    status: str  # ok, one_class, unconverged or failed
    test: NDArray[np.int32]
    losses: NDArray[Any] | None  # for each row of `test`; None if it failed or cannot be scored
    error: str | None = None


@dataclass(frozen=True)
class _Trial:
    experiment: Experiment
    number: int
    ladder: list[int]


def run_trials(
    experiment: Experiment,
    ladder: list[int],
    trials: int,
    n_jobs: int = 1,
    bar: ProgressBar | None = None,
) -> list[SubsetFit]:
    tasks = []
    for number in range(trials):
        if rungs := [n for n in ladder if number < trials_at(n, trials)]:
            tasks.append(_Trial(experiment, number, rungs))
    bar = bar or ProgressBar()
    bar.begin("fitting", len(tasks))
    fits: list[SubsetFit] = []
    for trial_fits in run_local(_run_trial, tasks, n_jobs, _describe):
        fits += trial_fits
        bar.advance()
    # Sums must not depend on which worker finished first.
    return sorted(fits, key=lambda fit: fit.trial)


def _describe(trial: _Trial) -> str:
    return f"trial {trial.number} of the learner {trial.experiment.learner.name}"


def _run_trial(trial: _Trial) -> list[SubsetFit]:
    experiment, number = trial.experiment, trial.number
    table = experiment.table
    split = draw_split(table.groups, experiment.seed, number)
    random_state = int(np.random.default_rng([experiment.seed, 2, number]).integers(2**31))
    estimator = seeded(experiment.learner.estimator, random_state)
    fits = []
    for n in trial.ladder:
        train, test = split.train(n), split.test(n)
        attempt = guarded_fit(partial(_test_losses, experiment, estimator, train, test))
        if attempt.error is not None:
            status = "failed"
        elif _has_one_class(table, train):
            status = "one_class"
        else:
            status = "ok" if attempt.converged else "unconverged"
        fits.append(
            SubsetFit(n, number, status, test.astype(np.int32), attempt.value, attempt.error)
        )
    return fits


def _has_one_class(table: Table, rows: Rows) -> bool:
    return table.has_classes and len(np.unique(table.y[rows])) == 1


def _test_losses(
    experiment: Experiment, estimator: Any, train: Rows, test: Rows
) -> NDArray[Any] | None:
    table, learner, metric = experiment.table, experiment.learner, experiment.metric
    labels = table.labels
    y = labels[train]
    if _has_one_class(table, train):
        constant = np.zeros(len(test)) if metric.needs_scores else np.repeat(y[:1], len(test))
        return metric.losses(labels[test], constant)

    X, X_test = learner.features(table, train, test)
    if metric.numeric_label:
        predicted = _numbers(estimator, X, y, X_test, learner.standardise_label)
    elif metric.needs_scores:
        predicted = _scores(fit_classifier(estimator, X, y), X_test)
    elif learner.rebalance:
        predicted = _rebalanced_classes(estimator, X, y, X_test)
    else:
        predicted = fit_classifier(estimator, X, y).predict(X_test)
    predicted = np.asarray(predicted).reshape(len(test))
    if predicted.dtype.kind == "f" and not np.isfinite(predicted).all():
        raise ValueError("the learner's predictions hold NaN or infinity")
    return metric.losses(labels[test], predicted)


def _numbers(estimator: Any, X: Any, y: NDArray[Any], X_test: Any, standardise: bool) -> Any:
    centre, spread = (y.mean(), y.std() or 1.0) if standardise else (0.0, 1.0)
    predicted = fit_copy(estimator, X, (y - centre) / spread).predict(X_test)
    return centre + spread * np.asarray(predicted, dtype=float)


def _scores(model: Any, X_test: Any) -> Any:
    """Higher for the second class, and from the method that scikit-learn's roc_auc prefers."""
    if hasattr(model, "decision_function"):
        return model.decision_function(X_test)
    return model.predict_proba(X_test)[:, 1]


def _rebalanced_classes(estimator: Any, X: Any, y: NDArray[Any], X_test: Any) -> Any:
    classes, positions, counts = np.unique(y, return_inverse=True, return_counts=True)
    if hasattr(estimator, "predict_proba"):
        # The best rule for balanced error divides each probability by its class's share.
        probabilities = fit_classifier(estimator, X, y).predict_proba(X_test)
        return classes[np.argmax(probabilities / counts, axis=1)]
    if has_fit_parameter(estimator, "sample_weight"):
        weights = (counts.mean() / counts)[positions]
        return fit_classifier(estimator, X, y, sample_weight=weights).predict(X_test)
    return fit_classifier(estimator, X, y).predict(X_test)
