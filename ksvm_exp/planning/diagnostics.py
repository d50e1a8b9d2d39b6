"""What a reader should know before trusting a plan. Each check yields its warnings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.base import clone

from ksvm_exp.planning.answer import FEWEST_IN_CLASS, RowEstimate, stops_short
from ksvm_exp.planning.forecast import RUNGS_TO_EXTRAPOLATE, PosteriorCurves
from ksvm_exp.planning.measure import LARGEST_RUNG, Experiment, largest_size, measure, run_trials
from ksvm_exp.planning.question import FOLDS, LARGEST_LOG_LOSS
from ksvm_exp.scorers import Response

_TESTED_REACH = 10  # the backtest goes this many times beyond its top rung
_SCALING_RUNG = 500  # the largest at which standardising is checked, to keep that quick
_LIBSVM_STEPS = 100_000
_UNSCALED = "Give scale=false (in Python, scale=False) to leave the numbers as they are."


def warnings_of(estimate: RowEstimate, n_jobs: int = 1) -> list[str]:
    """All the warnings of one learner. Those that need no fit come first."""
    early = [*estimate.experiment.table.warnings, *_check_question(estimate.experiment)]
    scaling = check_scaling(estimate, n_jobs)
    return [*early, *scaling, *_check_fits(estimate), *_check_curve(estimate)]


def _check_question(experiment: Experiment) -> Iterator[str]:
    """Look for a question that is too easy, or that this table can hardly answer."""
    table, options, metric = experiment.table, experiment.options, experiment.metric
    learner = experiment.learner
    if learner.refusal and learner.is_encoded:
        yield (
            f"The pipeline fails on the columns as they are ({learner.refusal}), so they are "
            "prepared for it as for any other learner."
        )
    elif learner.refusal:
        yield (
            f"The pipeline fails on the array ({learner.refusal}), so it gets a DataFrame with the "
            "columns column_1, column_2 and so on."
        )
    guessing, target = metric.error_of_guessing(table), options.target_error
    is_met = target is not None and guessing <= target
    if target and is_met and metric.is_percent and target >= 1 - 1 / len(table.classes):
        yield (
            f"Guessing already meets target={target:g}, which is an error and not an accuracy. For "
            f"an accuracy of {target:g}, give target={1 - target:.6g}."
        )
    elif options.metric == "error" and (is_met or guessing < 0.15):
        yield (
            "Always guessing the commonest class already gives an error of "
            f"{metric.error_text(guessing)}. If the rarer classes matter as much, give "
            "metric=balanced."
        )
    elif is_met:
        yield (
            f"Guessing {metric.guess} already meets target={options.target:g}: its {metric.words} "
            f"is {metric.error_text(guessing)}."
        )
    if table.has_classes:
        name, count = min(table.class_counts.items(), key=lambda item: item[1])
        if count < FEWEST_IN_CLASS:
            yield f"The class {name} has only {count} row(s), so little is known of its error."
    if options.delta < 0.05:
        yield (
            f"For delta={options.delta:g} the answer rests on an assumed shape of the error's "
            "tail, which this few trials cannot check."
        )


def check_scaling(estimate: RowEstimate, n_jobs: int) -> Iterator[str]:
    """Repeat five of the fits without standardising, and see if they do clearly better."""
    experiment, ladder = estimate.experiment, {fit.n for fit in estimate.fits}
    table, learner, metric = experiment.table, experiment.learner, experiment.metric
    has_numbers = len(table.levels) < len(table.features)
    if not (ladder and learner.is_encoded and learner.scale and has_numbers):
        return
    n = max((n for n in ladder if n <= _SCALING_RUNG), default=min(ladder))
    # With no limit on its steps, an SVM can run for hours on large raw numbers.
    limits = {
        name: _LIBSVM_STEPS
        for name, value in learner.estimator.get_params().items()
        if name.rpartition("__")[2] == "max_iter" and value == -1
    }
    raw = replace(learner, estimator=clone(learner.estimator).set_params(**limits), scale=False)
    without = run_trials(replace(experiment, learner=raw), [n], FOLDS, n_jobs)
    scaled = [fit for fit in estimate.fits if fit.n == n and fit.trial < FOLDS]
    if any(fit.error for fit in without):
        return
    if any(fit.error for fit in scaled):
        yield f"This learner fails on standardised numbers, and works without that. {_UNSCALED}"
        return
    error, paired = measure(experiment, scaled).rungs[0].mean, measure(experiment, scaled, without)
    harm, standard_error = paired.rungs[0].mean, np.sqrt(paired.table_covariance.item())
    if harm > max(2.5 * standard_error, 0.05 * error, 0.005 * paired.baseline):
        yield (
            f"Standardising the numbers harms this learner: on the same subsets of {n:,} rows, its "
            f"{metric.words} is {metric.error_text(error)} with it and "
            f"{metric.error_text(error - harm)} without. {_UNSCALED}"
        )


def _check_fits(estimate: RowEstimate) -> Iterator[str]:
    """Count the fits that failed, did not converge, or gave a probability of 0."""
    fits = estimate.fits
    if failed := sorted((fit for fit in fits if fit.error), key=lambda fit: fit.n):
        yield (
            f"{len(failed)} of {len(fits)} fits failed, and count as missing the target. The first "
            f"error, at {failed[0].n:,} rows: {failed[0].error}"
        )
    if unconverged := sum(fit.status == "unconverged" for fit in fits):
        yield f"{unconverged} of {len(fits)} fits did not converge, and count as they stand."
    clipped = [fit.n for fit in fits if np.any(fit.losses == LARGEST_LOG_LOSS)]
    if clipped and estimate.experiment.metric.scorer.response is Response.PROBABILITY:
        yield (
            f"{len(clipped)} of {len(fits)} fits, on up to {max(clipped):,} rows, gave a test "
            "row's class a probability of 0 or nearly so. Its log loss may be infinite, and is "
            f"clipped to {LARGEST_LOG_LOSS:.0f} as in scikit-learn. If that affects the larger "
            "sizes, calibrate the learner (CalibratedClassifierCV), or give metric=brier."
        )
    if any(fit.n == LARGEST_RUNG for fit in fits):
        yield f"Subsets stop at {LARGEST_RUNG:,} rows; the rest is extrapolated."


def _check_curve(estimate: RowEstimate) -> Iterator[str]:
    """Look for reasons to distrust the extrapolation."""
    measurement, curves, answer = estimate.measurement, estimate.curves, estimate.answer
    if not (measurement and curves):
        return
    table, metric, top = estimate.experiment.table, estimate.experiment.metric, curves.rungs[-1]
    if stops_short(table, top.n) and answer.status not in ("measured", "below_ladder"):
        yield (
            f"The sizes stop at {top.n:,} rows, and the table allows "
            f"{largest_size(table.groups, table.ordered):,}. Larger sizes= would measure what is "
            "now only extrapolated, perhaps far off."
        )
    if rises(curves, measurement.unit):
        yield (
            f"The measured {metric.words} gets worse with more rows somewhere. Such curves are "
            "hard to extrapolate, so treat the answer with care."
        )
    if top.mean + 1.645 * np.sqrt(curves.covariance[-1, -1]) > measurement.baseline:
        yield (
            f"The learner is not clearly better than guessing {metric.guess}. A curve that has not "
            "begun to improve cannot show when it will."
        )
    if len(curves.rungs) < RUNGS_TO_EXTRAPOLATE:
        yield f"Nothing is extrapolated from fewer than {RUNGS_TO_EXTRAPOLATE} sizes."
    if answer.n_star and answer.n_star > _TESTED_REACH * top.n:
        yield (
            f"The answer is more than {_TESTED_REACH} times the largest subset, further than the "
            "method was tested. Plan again with larger subsets, or once you have some of the rows."
        )


def rises(curves: PosteriorCurves, unit: float = 1.0) -> bool:
    """Whether some rung has a clearly higher mean error than a smaller one.

    The rungs share their test rows, so their differences are known far better than their levels.
    Comparing intervals, as a study does, would miss most rises.
    """
    measured, variance = curves.measured, np.diag(curves.covariance)
    noise = np.sqrt(np.maximum(variance[:, None] + variance - 2 * curves.covariance, 0))
    return bool(np.triu(measured - measured[:, None] > 3.5 * noise + 0.005 * unit, 1).any())
