"""Does `plan` tell the truth? Plan from a 500-row pilot, where the true answer is known.

The target is the error that N rows truly give with probability 1 − δ, so the true answer is N.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd

from ksvm_exp.calibration.populations import PILOT_ROWS, TRUE_SIZES, RealTable, SyntheticProblem
from ksvm_exp.errors import RunError
from ksvm_exp.losses import Floats
from ksvm_exp.parallel.pool import run_local
from ksvm_exp.parallel.progress import ProgressBar
from ksvm_exp.planning.answer import estimate_rows, paired_differences, plain_quantiles, read_answer
from ksvm_exp.planning.forecast import QUANTILES, PosteriorCurves, band_columns
from ksvm_exp.planning.measure import Experiment
from ksvm_exp.planning.question import PlanOptions

Population = SyntheticProblem | RealTable  # those of one `source` differ only in their learner
Truth = dict[int, Floats]  # by size, the true errors of many fits

DELTA = 0.1
_LINE_RUNGS = 4
_REACHES = {"inside the pilot": 1, "up to 2×": 2, "up to 4×": 4, "up to 8×": 8}
_TARGET_SHARES = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2)  # of the error at a pilot's top rung
_CHANCE_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1)


class Backtest(NamedTuple):
    cases: pd.DataFrame  # one row for each population, pilot and true answer
    chances: pd.DataFrame  # for targets and sizes, the chance that was given and the true one
    differences: pd.DataFrame  # between learners on one table, with the true one


def run_backtest(
    populations: Sequence[Population],
    pilots: int = 1,
    seed: int = 0,
    n_jobs: int = 1,
    bar: ProgressBar | None = None,
) -> Backtest:
    """Plan from `pilots` samples of each population, and judge the plans by the truth."""
    bar = bar or ProgressBar()
    by_source: dict[str, list[Population]] = {}
    for population in populations:
        by_source.setdefault(population.source, []).append(population)
    tasks = [(learners, pilots, seed) for learners in by_source.values()]
    bar.begin("backtest of plan", len(tasks))
    parts = []
    for part in run_local(_backtest_source, tasks, n_jobs, lambda task: task[0][0].source):
        parts += part
        bar.advance()
    tables = []
    for place in range(len(Backtest._fields)):
        table = pd.concat([part[place] for part in parts if len(part[place])] or [parts[0][place]])
        tables.append(table.sort_values(["problem", "pilot"], kind="stable", ignore_index=True))
    return Backtest(*tables)


def _backtest_source(task: tuple[list[Population], int, int]) -> list[Backtest]:
    """Judge each learner's plan from each pilot, and its difference from the first learner."""
    populations, pilots, seed = task
    key = [seed, crc32(populations[0].source.encode())]
    # With one seed, the learners' true errors are those of the same training sets.
    truths = [each.true_errors(pilots, np.random.default_rng([*key, 0])) for each in populations]
    parts = []
    for pilot in range(pilots):
        table = populations[0].draw_pilot(np.random.default_rng([*key, 1, pilot]))
        options = PlanOptions(delta=DELTA, metric=populations[0].metric, seed=pilot)
        plans = [estimate_rows(Experiment(table, each.learner, options)) for each in populations]
        for population, truth, plan in zip(populations, truths, plans, strict=True):
            name = f"{population.source}, {population.learner.name}"
            if plan.curves is None:
                raise RunError(f"{name}: the learner fails on pilot {pilot}.")
            paired = pd.DataFrame()
            if plan is not plans[0]:
                true = {n: truth[n].mean() - truths[0][n].mean() for n in truth}
                paired = paired_differences(plans[0], plan)
                paired = paired.assign(true_difference=paired["n"].map(true)).dropna()
            tables = [_cases(plan.curves, truth), _chances(plan.curves, truth), paired]
            for frame in tables:
                frame.insert(0, "problem", name)
                frame.insert(1, "pilot", pilot)
            parts.append(Backtest(*tables))
    return parts


def _cases(curves: PosteriorCurves, truth: Truth) -> pd.DataFrame:
    """Ask one pilot's curves for the error that each of the true sizes gives."""
    gains = curves.mean[:, curves.sizes == PILOT_ROWS] - curves.mean
    bands = {"error": curves.quantile, "gain": gains}
    cases = []
    for n_true in (n for n in TRUE_SIZES if n in truth and n != PILOT_ROWS):
        target = float(np.quantile(truth[n_true], 1 - DELTA, method="median_unbiased"))
        answer = read_answer(curves, target)
        case = {"n_true": n_true, "target": target} | asdict(answer)
        case["covered"] = (answer.n_low or 0) <= n_true <= (answer.n_high or np.inf)
        case["n_line"] = _size_by_line(curves, target)
        case["true_gain"] = truth[PILOT_ROWS].mean() - truth[n_true].mean()
        for name, draws in bands.items():
            limits = (curves.interpolate(q, n_true) for q in np.quantile(draws, QUANTILES, axis=0))
            case.update(zip(band_columns(name), limits, strict=True))
        cases.append(case)
    sizes = dict.fromkeys(("n_star", "n_low", "n_high", "n_likely"), float)
    return pd.DataFrame(cases).astype(sizes)


def _chances(curves: PosteriorCurves, truth: Truth) -> pd.DataFrame:
    """Given and true chances, for targets that follow from the pilot's error, as a user's do."""
    rows = []
    for target in np.multiply(_TARGET_SHARES, curves.rungs[-1].mean):
        chance = curves.chance(target)
        for n in (n for n in TRUE_SIZES if n in truth):
            rows.append([target, n, curves.interpolate(chance, n), np.mean(truth[n] <= target)])
    return pd.DataFrame(rows, columns=["target", "n", "chance", "true_chance"])


def _size_by_line(curves: PosteriorCurves, target: float) -> float:
    """The size by a straight log–log line through the top rungs; NaN unless that line falls."""
    sizes = curves.sizes[: len(curves.rungs)][-_LINE_RUNGS:]
    errors = plain_quantiles(curves)[-_LINE_RUNGS:]
    if min(*errors, target) <= 0:
        return math.nan
    slope, intercept = np.polyfit(np.log(sizes), np.log(errors), 1)
    log_size = (math.log(target) - intercept) / slope if slope < 0 else math.inf
    return math.exp(log_size) if log_size < 100 else math.nan


def summarise(cases: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem, one for each reach (true answer over pilot), and `pooled` last.

    coverage        the share of intervals for N that hold the truth; an open end holds anything
    coverage_se     its standard error over pilots, as one pilot's answers hit or miss together
    bounded         the share of intervals that have an upper limit
    median_error    the factor between n_star and the truth, infinite without an n_star
    line_error      the same for the log–log line
    likely_given    the share of answers that name a size likely to be enough
    likely_enough   the share of those sizes that are enough
    gain_coverage   the share of intervals for the gain at the true N that hold the true gain
    """
    reach = pd.cut(cases["n_true"] / PILOT_ROWS, [0, *_REACHES.values()], labels=list(_REACHES))
    parts = [*cases.groupby("problem"), *cases.groupby(reach, observed=True)]
    parts += [("beyond the pilot", cases[cases["n_true"] > PILOT_ROWS]), ("pooled", cases)]
    return pd.DataFrame([{"problem": name} | _summary(part) for name, part in parts if len(part)])


def _summary(cases: pd.DataFrame) -> dict[str, Any]:
    def median_factor(column: str) -> float:
        ratio = cases[column] / cases["n_true"]
        return np.maximum(ratio, 1 / ratio).fillna(np.inf).median()

    likely = cases.dropna(subset="n_likely")
    return {
        "cases": len(cases),
        "coverage": cases["covered"].mean(),
        "coverage_se": cases.groupby(["problem", "pilot"])["covered"].mean().sem(),
        "bounded": cases["n_high"].notna().mean(),
        "median_error": median_factor("n_star"),
        "line_error": median_factor("n_line"),
        "likely_given": len(likely) / len(cases),
        "likely_enough": (likely["n_likely"] >= likely["n_true"]).mean(),
        "gain_coverage": cases["true_gain"].between(cases["gain_low"], cases["gain_high"]).mean(),
    }


def summarise_chances(chances: pd.DataFrame) -> pd.DataFrame:
    """Is `chance` calibrated? For each range of it, its mean and the mean of the true chance."""
    ranges = pd.cut(chances["chance"], _CHANCE_EDGES, include_lowest=True)
    by_range = chances.groupby(ranges, observed=True)
    summary = by_range[["chance", "true_chance"]].mean().assign(forecasts=by_range.size())
    return summary.reset_index(drop=True)


def summarise_differences(differences: pd.DataFrame) -> dict[str, float]:
    """The share of the paired intervals that hold the truth, `measured` and `extrapolated`."""
    if differences.empty:
        return {}
    limits = differences["difference_low"], differences["difference_high"]
    kinds = np.where(differences["n"] < PILOT_ROWS, "measured", "extrapolated")
    return differences["true_difference"].between(*limits).groupby(kinds).mean().to_dict()
