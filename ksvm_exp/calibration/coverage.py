"""Repeat whole studies, and compare every interval and verdict with the truth.

A repeat goes through a study's own schedule, trials and analysis. Only its rows stay in memory.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.analysis.comparisons import learner_pairs, ratio_of
from ksvm_exp.analysis.grid import Grid, Point, Record, Setting
from ksvm_exp.analysis.laws import FittedLaw, Parameter, fit_laws
from ksvm_exp.analysis.resampling import Z
from ksvm_exp.analysis.verdicts import FEWEST_POINTS, judge_laws
from ksvm_exp.calibration.columns import COLUMNS, Column, cells_of
from ksvm_exp.calibration.truths import Truth
from ksvm_exp.parallel.pool import run_local
from ksvm_exp.parallel.progress import ProgressBar
from ksvm_exp.store.rows import RowStore
from ksvm_exp.study.executor import execute_here
from ksvm_exp.study.runner import Runner

SIGNIFICANCE = 0.01
# The least share that must be right. Resampling is approximate, and order statistics are not.
STANDARDS = {"N": 0.95, "exponent": 0.93, "constant": 0.93, "ratio": 0.93, "verdict": 0.95}

_SEEDS_PER_CALIBRATION = 10**6
_FEWEST_FOR_SPREAD = 10  # repeats
_NO_SPREAD = 1e-9
INTERVAL_COLUMNS = ["quantity", "d", "eps", "delta", "truth", "estimate", "low", "high", "status"]
INTERVAL_COLUMNS += ["problem", "seed", "covered", "law", "case", "logged"]


def repeats_of(column: Column, repeats: int) -> int:
    return math.ceil(round(repeats * column.share, 6))


def repeat_studies(
    columns: Sequence[Column], repeats: int, seed: int, n_jobs: int
) -> Iterator[list[Record]]:
    """Yield each repeat's intervals beside the truth, as it completes."""
    tasks = [
        (column.name, seed * _SEEDS_PER_CALIBRATION + repeat)
        for column in sorted(columns, key=lambda column: column.share)  # the slowest first
        for repeat in range(repeats_of(column, repeats))
    ]
    for column in columns:  # compile here, so that the workers need not
        for cell in cells_of(column):
            cell.problem.learner.prepare()
    return run_local(_repeat, tasks, n_jobs)


def measure(column: Column, seed: int) -> Grid:
    """Run the column's study with this seed."""
    cells = [replace(cell, problem=replace(cell.problem, seed=seed)) for cell in cells_of(column)]
    store = RowStore()
    Runner(store, execute_here, ProgressBar()).measure(cells)
    infos = [cell.info for cell in cells]
    return Grid.of_cells([CellResults(i, store.requests[i.id], store.rows, None) for i in infos])


def _repeat(task: tuple[str, int]) -> list[Record]:
    name, seed = task
    column = next(column for column in COLUMNS if column.name == name)
    records = _records(column, measure(column, seed))
    return [record | {"problem": name, "seed": seed} for record in records]


@functools.cache
def _truth(column: Column, cell_id: str) -> Truth:
    cell = next(cell for cell in cells_of(column) if cell.info.id == cell_id)
    return column.truth(cell.info, getattr(cell.problem.learner, "stride", 1))


@functools.cache
def _crossing(column: Column, cell_id: str, eps: float, delta: float) -> float:
    return _truth(column, cell_id).crossing(eps, delta)


def _records(column: Column, grid: Grid) -> Iterator[Record]:
    """Pair each number that a study reports with its true value."""
    for point in grid.points():
        n, low, high = point.estimate.rounded
        found = Parameter("N", n, low, high, point.estimate.status)
        yield _record("N", "N", _place(point), found, math.ceil(_true_n(column, point)), True)
    for point, baseline in learner_pairs(grid):
        truth = _true_n(column, point) / _true_n(column, baseline)
        yield _record("ratio", "ratio", _place(point), ratio_of(point, baseline), truth, True)
    # A law along an axis with a single value has nothing to report.
    laws = [law for law in fit_laws(grid) if not law.points or len(law.swept) != 1]
    for law in laws:
        yield from _law_records(column, law)
    settings = [Setting(eps, delta) for eps in grid.eps for delta in grid.delta]
    for verdict in judge_laws(grid, laws, settings):
        law, claim = verdict.law, verdict.claim
        if len(law.swept) >= FEWEST_POINTS:
            truth = _true_parameters(column, law).get("exponent", math.nan)
            is_true = claim.least <= truth <= claim.most
            yield _record("verdict", "verdict", law.held, law.exponent, truth) | {
                "status": verdict.outcome,
                "covered": verdict.outcome != ("fails" if is_true else "holds"),
            }


def _true_n(column: Column, point: Point, of_law: bool = False) -> float:
    """Return the true N. It counts from the learner's limit if the study's does.

    A law counts from the true Lp(H) instead, except on a table.
    """
    results, eps = point.results, point.eps
    if results.best.source == "learner_limit" and (not of_law or results.cell.population):
        eps += _truth(column, results.cell.id).mean_excess(results.request.limit_n)
    return _crossing(column, results.cell.id, eps, point.delta)


def _true_parameters(column: Column, law: FittedLaw) -> dict[str, float]:
    """Return what the law's fit would give on the true values in its window."""
    if not law.n_points:
        return {}
    if law.axis == "n":
        mean = _truth(column, law.cells[0].cell.id).mean_excess
        means = [mean(int(n)) for n in law.values]
        return {"exponent": -_slope(law.values, means)}
    points = law.fitted_points
    n = np.array([_true_n(column, point, of_law=True) for point in points])
    d, eps, delta = np.array([(point.d, point.eps, point.delta) for point in points]).T
    if law.name == "power_delta":
        return {"exponent": _exponent_with_offset(-np.log(delta), n)}
    if law.axis is not None:
        x = {"d": d, "eps": 1 / eps, "delta": -np.log(delta)}.get(law.axis, law.values)
        return {"exponent": _slope(x, n)}
    if law.name == "pac_split":
        terms = {"a": d, "b": -np.log(delta), "c": np.ones_like(d)}
        terms = {name: x for name, x in terms.items() if name == "c" or np.ptp(x) > 0}
        design = np.column_stack(list(terms.values())) / (n * eps)[:, None]
        return dict(zip(terms, np.linalg.lstsq(design, np.ones_like(n))[0], strict=True))
    misses = np.log(n * eps ** (1 if law.name == "pac" else 2) / (d - np.log(delta)))
    return {"c": math.exp(misses.mean()), "miss_factor": math.exp(misses.std())}


def _law_records(column: Column, law: FittedLaw) -> Iterator[Record]:
    truths, place = _true_parameters(column, law), law.held | {"range": law.record()["range"]}
    for name, found in law.parameters.items():
        truth = truths.get(name, math.nan)
        # Leave out what no study of this grid could give, and what has no known truth.
        if found.status != "not_identified" and not (found.resolved and math.isnan(truth)):
            quantity = "exponent" if name == "exponent" else "constant"
            row = "local" if law.window == "local" else law.name
            logged = law.name in ("pac", "agnostic")
            yield _record(quantity, row, place | {law.name: name}, found, truth, logged)


def _place(point: Point) -> Record:
    return {"cell": point.results.cell.id, "d": point.d, "eps": point.eps, "delta": point.delta}


def _record(
    quantity: str, law: str, place: Record, found: Parameter, truth: float, logged: bool = False
) -> Record:
    return vars(found) | {
        "quantity": quantity,
        "law": law,
        "case": " ".join(str(value) for value in place.values() if value is not None),
        **{key: place[key] for key in ("d", "eps", "delta")},
        "truth": truth,
        "covered": not (found.low > truth or found.high < truth),  # a missing limit excludes none
        "logged": logged,
    }


def _slope(x: Any, y: Any) -> float:
    return stats.linregress(np.log(x), np.log(y)).slope if len(x) > 1 else math.nan


def _exponent_with_offset(x: np.ndarray, n: np.ndarray) -> float:
    def misfit(exponent: float) -> float:
        design = np.column_stack([np.ones_like(x), x**exponent]) / n[:, None]
        return np.sum((design @ np.linalg.lstsq(design, np.ones_like(n))[0] - 1) ** 2)

    return optimize.minimize_scalar(misfit, bounds=(0.02, 3)).x


def summarise(intervals: pd.DataFrame) -> pd.DataFrame:
    """Return the matrix, with one row for each problem and law, and then each quantity pooled."""
    parts = list(intervals.groupby(["problem", "quantity", "law"]))
    parts += [(("pooled", name, None), part) for name, part in intervals.groupby("quantity")]
    rows = [
        {"problem": problem, "quantity": quantity} | _summary(part, quantity) | {"law": law}
        for (problem, quantity, law), part in parts
    ]
    return pd.DataFrame(rows)


def _summary(part: pd.DataFrame, quantity: str) -> Record:
    """Coverage is over the numbers that were given a limit; for verdicts, it is over all."""
    is_verdict = quantity == "verdict"
    given = part if is_verdict else part.dropna(subset=["low", "high"], how="all")
    # Errors are relative. An exponent or a term may be near 0, and then its error is absolute.
    scale = given["truth"].abs().where(given["logged"], given["truth"].abs().clip(lower=1))
    given = given.assign(bias=(given["estimate"] - given["truth"]) / scale)
    repeats = given.groupby(["problem", "seed"])
    coverage, error = given["covered"].mean(), repeats["covered"].mean().sem()
    numbers = {
        "bias": given["bias"].mean(),
        "bias_se": repeats["bias"].mean().sem(),
        "half_width": ((given["high"] - given["low"]) / scale).dropna().median() / 2,
    }
    return {
        "repeats": part.groupby(["problem", "seed"]).ngroups,
        "intervals": len(part),
        "unresolved": int((~part["status"].isin(["resolved", "holds", "fails"])).sum()),
        "coverage": coverage,
        "coverage_se": error,
        **(dict.fromkeys(numbers, math.nan) if is_verdict else numbers),
        "p_value": _p_value(given["covered"], error, repeats.ngroups, STANDARDS[quantity]),
        "spread_ratio": math.nan if is_verdict else _spread_ratio(given),
    }


def _p_value(covered: pd.Series, error: float, repeats: int, standard: float) -> float:
    """Test coverage ≥ standard by a binomial test, on Kish's effective number of intervals.

    The intervals of one repeat are correlated. `error` is the standard error between repeats.
    """
    if covered.all():
        return 1.0
    share = covered.mean()
    count = min(share * (1 - share) / error**2, len(covered)) if error > 0 else repeats
    return float(special.betainc(count * (1 - share), count * share + 1, 1 - standard))


def _spread_ratio(given: pd.DataFrame) -> float:
    """Return the standard error that the intervals claim, over the true one between repeats."""
    ratios, counts = [], []
    for _, case in given[given["status"] == "resolved"].groupby(["problem", "case"]):
        scale: Callable[[Any], Any] = np.log if case["logged"].all() else np.asarray
        true = np.std(scale(case["estimate"]) - scale(case["truth"]))
        if len(case) >= _FEWEST_FOR_SPREAD and true > _NO_SPREAD:
            claimed = np.mean(scale(case["high"]) - scale(case["low"])) / (2 * Z)
            ratios.append(claimed / true * math.sqrt(1 - 1 / len(case)))
            counts.append(len(case))
    return float(np.average(ratios, weights=counts)) if counts else math.nan
