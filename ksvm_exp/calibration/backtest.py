"""Does `plan` tell the truth? Plan from a 500-row pilot, where the true answer is known.

The target is the error that N rows truly give with probability 1 − δ, so the true answer is N.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ksvm_exp.errors import RunError
from ksvm_exp.planning.answer import QUANTILES, plain_quantiles, read_answer
from ksvm_exp.planning.estimate import estimate_rows
from ksvm_exp.planning.forecast import PlausibleCurves
from ksvm_exp.planning.learner import PlanLearner
from ksvm_exp.planning.options import PlanOptions
from ksvm_exp.report.progress import ProgressBar
from ksvm_exp.tables.table import Table
from ksvm_exp.workers import run_local

Floats = NDArray[np.float64]

PILOT_ROWS = 500
TRUE_SIZES = (250, PILOT_ROWS, 1000, 2000, 4000)
DELTA = 0.1
_LINE_RUNGS = 4
_REACHES = {"inside the pilot": 1, "up to 2×": 2, "up to 4×": 4, "up to 8×": 8}
_TARGET_SHARES = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2)  # of the error at a pilot's top rung
_CHANCE_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1)


class Population(Protocol):
    """A source of rows and a learner, whose true curve can be measured."""

    @property
    def name(self) -> str: ...

    @property
    def learner(self) -> PlanLearner: ...

    @property
    def metric(self) -> str: ...

    def draw_pilot(self, rng: np.random.Generator) -> Table: ...

    def true_errors(self, pilots: int, rng: np.random.Generator) -> dict[int, Floats]:
        """By size, the true errors of many fits. PILOT_ROWS is among the sizes."""


@dataclass(frozen=True)
class Backtest:
    cases: pd.DataFrame  # one row for each population, pilot and true answer
    chances: pd.DataFrame  # for targets and sizes, the chance that was given and the true one


def run_backtest(
    populations: Sequence[Population],
    pilots: int = 1,
    seed: int = 0,
    n_jobs: int = 1,
    bar: ProgressBar | None = None,
) -> Backtest:
    bar = bar or ProgressBar()
    bar.begin("backtest of plan", len(populations))
    parts = []
    tasks = [(population, pilots, seed) for population in populations]
    for part in run_local(_backtest_one, tasks, n_jobs, lambda task: task[0].name):
        parts += part
        bar.advance()
    return joined(parts)


def joined(parts: list[Backtest]) -> Backtest:
    cases = pd.concat([part.cases for part in parts])
    chances = pd.concat([part.chances for part in parts])
    return Backtest(
        cases.sort_values(["problem", "pilot", "n_true"], ignore_index=True),
        chances.sort_values(["problem", "pilot", "target", "n"], ignore_index=True),
    )


def _backtest_one(task: tuple[Population, int, int]) -> list[Backtest]:
    population, pilots, seed = task
    # The learners of one table are tried on the same pilots.
    key = [seed, crc32(population.name.partition(",")[0].encode())]
    truth = population.true_errors(pilots, np.random.default_rng([*key, 0]))
    parts = []
    for pilot in range(pilots):
        table = population.draw_pilot(np.random.default_rng([*key, 1, pilot]))
        options = PlanOptions(delta=DELTA, metric=population.metric, seed=pilot)
        curves = estimate_rows(table, population.learner, options).curves
        if curves is None:
            raise RunError(f"{population.name}: the learner fails on pilot {pilot}.")
        parts.append(judge(curves, truth, population.name, pilot))
    return parts


def judge(curves: PlausibleCurves, truth: dict[int, Floats], name: str, pilot: int) -> Backtest:
    """Ask one pilot's curves for the error that each of the true sizes gives."""
    error_bands = np.quantile(curves.quantile, QUANTILES[1:], axis=0)
    gain_bands = np.quantile(curves.gain_over(PILOT_ROWS), QUANTILES, axis=0)
    cases = []
    for n_true in sorted(truth.keys() - {PILOT_ROWS}):
        target = float(np.quantile(truth[n_true], 1 - DELTA, method="median_unbiased"))
        answer = read_answer(curves, target)
        case: dict[str, Any] = {"problem": name, "pilot": pilot, "n_true": n_true}
        case |= {"target": target, "status": answer.status}
        case |= {"n_star": answer.n_star, "n_low": answer.n_low, "n_high": answer.n_high}
        case["covered"] = (answer.n_low or 0) <= n_true <= (answer.n_high or np.inf)
        for column, band in zip(("error_low", "error_high"), error_bands, strict=True):
            case[column] = curves.interpolate(band, n_true)
        case["n_likely"], case["n_line"] = answer.n_likely, _size_by_line(curves, target)
        for column, band in zip(("gain", "gain_low", "gain_high"), gain_bands, strict=True):
            case[column] = curves.interpolate(band, n_true)
        case["true_gain"] = truth[PILOT_ROWS].mean() - truth[n_true].mean()
        cases.append(case)
    chances = _chances(curves, truth)
    sizes = dict.fromkeys(("n_star", "n_low", "n_high", "n_likely"), float)
    return Backtest(pd.DataFrame(cases).astype(sizes), chances.assign(problem=name, pilot=pilot))


def _chances(curves: PlausibleCurves, truth: dict[int, Floats]) -> pd.DataFrame:
    """These targets follow from the pilot, as a user's do. True errors would all be reachable."""
    rows = []
    for share in _TARGET_SHARES:
        target = share * curves.rungs[-1].mean
        chance = curves.chance(target)
        for n, errors in truth.items():
            given, true = curves.interpolate(chance, n), np.mean(errors <= target)
            rows.append({"target": target, "n": n, "chance": given, "true_chance": true})
    return pd.DataFrame(rows)


def _size_by_line(curves: PlausibleCurves, target: float) -> float:
    """The rival: a straight line on log–log axes through the top rungs. NaN unless it falls."""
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
    median_width    n_high / n_low, infinite without an upper limit
    median_error    the factor between n_star and the truth, infinite without an n_star
    line_error      the same for the log–log line
    likely_given    the share of answers that name a size likely to be enough
    likely_enough   the share of those sizes that are enough
    error_coverage  the share of intervals for the error at the true N that hold the true error
    error_width     their median width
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
        "median_width": (cases["n_high"] / cases["n_low"]).fillna(np.inf).median(),
        "median_error": median_factor("n_star"),
        "line_error": median_factor("n_line"),
        "likely_given": len(likely) / len(cases),
        "likely_enough": (likely["n_likely"] >= likely["n_true"]).mean(),
        "error_coverage": cases["target"].between(cases["error_low"], cases["error_high"]).mean(),
        "error_width": (cases["error_high"] - cases["error_low"]).median(),
        "gain_coverage": cases["true_gain"].between(cases["gain_low"], cases["gain_high"]).mean(),
    }


def summarise_chances(chances: pd.DataFrame) -> pd.DataFrame:
    """Is `chance` calibrated? For each range of it, its mean and the mean of the true chance."""
    ranges = pd.cut(chances["chance"], _CHANCE_EDGES, include_lowest=True)
    by_range = chances.groupby(ranges, observed=True)
    summary = by_range[["chance", "true_chance"]].mean().assign(forecasts=by_range.size())
    return summary.reset_index(drop=True)
