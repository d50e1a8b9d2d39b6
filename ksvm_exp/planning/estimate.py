"""From a table and a learner to the rows needed: measure, forecast, read off."""

from dataclasses import dataclass, field

import numpy as np

from ksvm_exp.errors import InputError
from ksvm_exp.planning import cautions
from ksvm_exp.planning.answer import Answer, read_answer
from ksvm_exp.planning.families import PowerLaw, fit_power_law
from ksvm_exp.planning.fits import Experiment, run_trials
from ksvm_exp.planning.forecast import RUNGS_TO_EXTRAPOLATE, PlausibleCurves, forecast
from ksvm_exp.planning.learner import PlanLearner
from ksvm_exp.planning.measure import Measurement, measure
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.planning.options import PlanOptions
from ksvm_exp.planning.scaling import harm_of_standardising
from ksvm_exp.planning.subsets import checked_ladder, default_ladder, largest_size
from ksvm_exp.report.progress import ProgressBar
from ksvm_exp.tables.table import Table

FEWEST_ROWS, FEWEST_GROUPS = 20, 5


@dataclass(frozen=True)
class Estimate:
    """The answer, and what it rests on as far as that could be had."""

    answer: Answer
    measurement: Measurement | None = None
    curves: PlausibleCurves | None = None
    power_law: PowerLaw | None = None
    warnings: list[str] = field(default_factory=list)


def choose_ladder(table: Table, options: PlanOptions) -> list[int]:
    """Empty if the table is too small to measure anything."""
    if table.rows < FEWEST_ROWS or table.n_groups < FEWEST_GROUPS:
        return []
    largest = largest_size(table.groups)
    if options.sizes is None:
        return default_ladder(largest)
    return checked_ladder(options.sizes, largest)


def estimate_rows(
    table: Table,
    learner: PlanLearner,
    options: PlanOptions,
    n_jobs: int = 1,
    bar: ProgressBar | None = None,
) -> Estimate:
    ladder = choose_ladder(table, options)
    if not ladder:
        return Estimate(Answer("too_small"))
    metric = METRICS[options.metric]
    experiment = Experiment(table, learner, metric, options.seed)
    fits = run_trials(experiment, ladder, options.trials, n_jobs, bar)
    measurement = measure(fits, table, metric)
    harm = harm_of_standardising(experiment, fits, n_jobs)
    error = measurement.rungs[-1].first_error
    if error and not any(fit.status in ("ok", "unconverged") for fit in fits):
        advice = harm or [cautions.about_columns(learner, table)]
        raise InputError(f"The learner failed at every size: {error}\n{advice[0]}")

    warnings = harm + cautions.about_fits(measurement)
    curves = forecast(measurement, options.delta, options.seed)
    if curves is None:
        return Estimate(Answer("failed"), measurement, warnings=warnings)
    answer = Answer("no_target")
    if options.target_error is not None:
        decisive = cautions.can_rule_out(table, ladder[-1], metric)
        answer = read_answer(curves, options.target_error, can_rule_out=decisive)
    warnings += cautions.about_curve(table, metric, measurement, curves, answer)
    return Estimate(answer, measurement, curves, _power_law(curves), warnings)


def _power_law(curves: PlausibleCurves) -> PowerLaw | None:
    """A description of the upper rungs' mean errors. The answer does not rest on it."""
    upper = curves.rungs[-7:]
    if len(upper) < RUNGS_TO_EXTRAPOLATE:
        return None
    noise = np.sqrt(np.diag(curves.covariance))[-len(upper) :]
    return fit_power_law([rung.n for rung in upper], [rung.mean for rung in upper], noise)
