"""What a reader should know before trusting a plan's answer."""

import numpy as np
import pandas as pd

from ksvm_exp.planning.answer import Answer, rises
from ksvm_exp.planning.forecast import RUNGS_TO_EXTRAPOLATE, PlausibleCurves
from ksvm_exp.planning.learner import PlanLearner
from ksvm_exp.planning.measure import Measurement
from ksvm_exp.planning.metrics import METRICS, Metric
from ksvm_exp.planning.options import PlanOptions
from ksvm_exp.planning.subsets import FOLDS, LARGEST_RUNG, largest_size
from ksvm_exp.tables.table import Table

TESTED_REACH = 8  # the backtest goes this many times beyond its table
FEWEST_IN_CLASS = 10


def stops_short(table: Table, top: int) -> bool:
    """Whether the user's sizes end at under half of what the table allows."""
    return 2 * top < min(largest_size(table.groups), LARGEST_RUNG)


def can_rule_out(table: Table, top: int, metric: Metric) -> bool:
    """Whether enough independent cases were trained on to call a flat curve finished."""
    if stops_short(table, top) or table.n_groups < 100:
        return False
    return not metric.by_class or min(groups_by_class(table).values()) >= FEWEST_IN_CLASS


def groups_by_class(table: Table) -> dict[str, int]:
    """How many independent cases each class has."""
    return {
        str(name): len(np.unique(table.groups[table.y == k]))
        for k, name in enumerate(table.classes)
    }


def about_question(table: Table, options: PlanOptions) -> list[str]:
    warnings = _about_guessing(table, options)
    if table.has_classes:
        rarest, count = min(table.class_counts.items(), key=lambda item: item[1])
        if count < FEWEST_IN_CLASS:
            warnings.append(
                f"The class {rarest} has only {count} row(s), so little is known of its error."
            )
    if options.delta < 0.05:
        warnings.append(
            f"For delta={options.delta:g} the answer rests on an assumed shape of the error's "
            "tail, which this few trials cannot check."
        )
    return warnings


def _about_guessing(table: Table, options: PlanOptions) -> list[str]:
    metric, target = METRICS[options.metric], options.target
    guessing = metric.error_of_guessing(table.y)
    is_met = options.target_error is not None and guessing <= options.target_error
    if target is not None and is_met:
        if metric.numeric_label:
            return [
                f"Always guessing {metric.guess} already meets target={target:g}: its "
                f"{metric.words} is {metric.number(guessing)}, in the units of {table.label}."
            ]
        if options.metric == "auc":
            return [f"Guessing already meets target={target:g}: {metric.target_example}."]
        if target >= 1 - 1 / len(table.classes):
            return [
                f"Guessing already meets target={target:g}, which is an error and not an "
                f"accuracy. For an accuracy of {100 * target:g}%, give target={1 - target:.6g}."
            ]
    if options.metric == "error" and (is_met or guessing < 0.15):
        return [
            f"Always guessing the commonest class already gives an error of {guessing:.1%}. If the "
            "rarer classes matter as much, give metric=balanced."
        ]
    return []


def about_columns(learner: PlanLearner, table: Table) -> str:
    """For a learner that cannot be fitted at all: what it was given."""
    if learner.columns == "as given":
        given = "The pipeline got your columns as they are, less the label, groups and ignore=."
        if isinstance(table.given, pd.DataFrame) and table.levels:
            given += (
                " A vectoriser takes one column of text: wrap it, as in "
                f"make_column_transformer((TfidfVectorizer(), {next(iter(table.levels))!r}))."
            )
        return given
    return (
        f"It got a matrix of numbers. Preprocessing: {learner.preprocessing(table)}. A Pipeline "
        "gets your columns as they are."
    )


def about_fits(measurement: Measurement) -> list[str]:
    rungs = measurement.rungs
    total = sum(rung.trials for rung in rungs)
    warnings = []
    if failing := [rung for rung in rungs if rung.first_error]:
        warnings.append(
            f"{sum(rung.statuses['failed'] for rung in rungs)} of {total} fits failed, and count "
            f"as missing the target. The first error, at {failing[0].n:,} rows: "
            f"{failing[0].first_error}"
        )
    if unconverged := sum(rung.statuses["unconverged"] for rung in rungs):
        warnings.append(f"{unconverged} of {total} fits did not converge, and count as they stand.")
    if rungs[-1].n == LARGEST_RUNG:
        warnings.append(f"Subsets stop at {LARGEST_RUNG:,} rows; the rest is extrapolated.")
    return warnings


def about_curve(
    table: Table, metric: Metric, measurement: Measurement, curves: PlausibleCurves, answer: Answer
) -> list[str]:
    top = curves.rungs[-1].n
    warnings = []
    if stops_short(table, top) and answer.status not in ("measured", "below_ladder"):
        warnings.append(
            f"The sizes stop at {top:,} rows, and the table allows {largest_size(table.groups):,}. "
            "Larger sizes= would measure what is now only extrapolated, perhaps far off."
        )
    if rises(curves, measurement.unit):
        warnings.append(
            f"The measured {metric.words} gets worse with more rows somewhere. Such curves are "
            "hard to extrapolate, so treat the answer with care."
        )
    if curves.rungs[-1].mean + 1.645 * np.sqrt(curves.covariance[-1, -1]) > measurement.baseline:
        warnings.append(
            f"The learner is not clearly better than guessing {metric.guess}. A curve that has "
            "not begun to improve cannot show when it will."
        )
    if len(curves.rungs) < RUNGS_TO_EXTRAPOLATE:
        warnings.append(f"Nothing is extrapolated from fewer than {RUNGS_TO_EXTRAPOLATE} sizes.")
    reach = TESTED_REACH * FOLDS // (FOLDS - 1)  # in units of the top rung
    if answer.n_star and answer.n_star > reach * top:
        advice = "" if stops_short(table, top) else " Collect some of the rows, and plan again."
        warnings.append(
            f"The answer is more than {reach} times the largest subset, further than the method "
            f"was tested.{advice}"
        )
    return warnings
