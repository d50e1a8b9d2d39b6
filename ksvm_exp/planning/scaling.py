"""Does standardising the numbers harm this learner? Repeat a few fits without it, and compare."""

from dataclasses import replace
from typing import Any

from sklearn.base import clone

from ksvm_exp.planning.fits import Experiment, SubsetFit, run_trials
from ksvm_exp.planning.measure import compare
from ksvm_exp.planning.subsets import FOLDS

_LARGEST_RUNG = 500  # keeps the check quick
_STANDARD_ERRORS = 2.5  # the difference must be this clear,
_SHARE = 0.05  # and this share of the error (or of a tenth of a guess's), to be worth a warning
_LIBSVM_STEPS = 100_000


def harm_of_standardising(experiment: Experiment, fits: list[SubsetFit], n_jobs: int) -> list[str]:
    """A warning, or none. `fits` are the plan's own, whose first five trials test every row."""
    table, learner, metric = experiment.table, experiment.learner, experiment.metric
    if learner.columns != "standardised" or len(table.levels) == len(table.features):
        return []
    ladder = {fit.n for fit in fits}
    n = max((n for n in ladder if n <= _LARGEST_RUNG), default=min(ladder))
    unscaled = replace(
        learner, estimator=_with_limited_steps(learner.estimator), columns="unscaled"
    )
    unscaled_fits = run_trials(replace(experiment, learner=unscaled), [n], FOLDS, n_jobs)
    scaled_fits = [fit for fit in fits if fit.n == n and fit.trial < FOLDS]
    scaled, as_they_are, standard_error = compare(scaled_fits, unscaled_fits, table, metric)

    remedy = "Give scale=false (in Python, scale=False) to leave the numbers as they are."
    if as_they_are.failed_share > 0:
        return []
    if scaled.failed_share > 0:
        return [f"This learner fails on standardised numbers, and works without that. {remedy}"]
    harm = scaled.mean - as_they_are.mean
    noticeable = _SHARE * max(scaled.mean, metric.error_of_guessing(table.y) / 10)
    if harm > max(_STANDARD_ERRORS * standard_error, noticeable):
        with_it, without = (metric.number(metric.as_shown(r.mean)) for r in (scaled, as_they_are))
        return [
            f"Standardising the numbers harms this learner: on the same subsets of {n:,} rows, "
            f"its {metric.words} is {with_it} with it and {without} without. {remedy}"
        ]
    return []


def _with_limited_steps(estimator: Any) -> Any:
    """On large raw numbers, an SVM with no limit on its steps can run for hours."""
    unlimited = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "max_iter" and value == -1
    ]
    return clone(estimator).set_params(**dict.fromkeys(unlimited, _LIBSVM_STEPS))
