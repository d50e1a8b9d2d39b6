"""The bracket on N_H, the largest N of a learner over all distributions.

Any measured distribution bounds it from below. A theorem bounds it from above, over the
distributions that meet the theorem's conditions.
"""

import math
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ksvm_exp.analysis.bounds import bounds_at
from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import (
    Grid,
    Point,
    Record,
    Setting,
    answer_row,
    grouped,
    is_distribution_key,
    keys_as_typed,
    records_of,
)
from ksvm_exp.analysis.laws import fit_sum
from ksvm_exp.analysis.resampling import Floats

MARGIN_BOUND = "upper_leave_one_out"  # it depends on the distribution, and so is none on N_H
_WORST_CASE_COLUMNS = ["eps", "delta", "n_star", "n_low", "n_high", "status", "distributions"]
_WORST_CASE_COLUMNS += ["cell", "n_upper", "upper_bound"]
_BRACKET_COLUMNS = ["side", "a", "a_low", "a_high", "b", "b_low", "b_high", "largest_miss"]
_BRACKET_COLUMNS += ["points", "status", "cell"]


def worst_case_table(grid: Grid) -> pd.DataFrame:
    """For each learner, d, ε and δ: the largest measured N, and the least proved upper bound."""

    def question(point: Point) -> Hashable:
        learner = _without_distribution(grid.keys_of(point.results))
        return learner, point.results.cell.loss, point.eps, point.delta

    records = (_largest(grid, each) | _upper(each) for each in grouped(grid.points(), question))
    return grid.table(records, _WORST_CASE_COLUMNS).astype({"n_upper": float})


def _without_distribution(keys: Record) -> Hashable:
    return tuple(value for key, value in keys.items() if not is_distribution_key(key))


def _learner(grid: Grid, results: CellResults) -> Hashable:
    """Return what the cells of one learner share, whatever their distribution and d."""
    return _without_distribution(keys_as_typed(grid, results) | {"d": None})


def _largest(grid: Grid, points: list[Point]) -> Record:
    """Return the largest N of these points. A row without an upper limit may be the largest."""
    n, low, high = np.array([point.estimate.rounded for point in points]).T
    statuses = np.array([point.estimate.status for point in points])
    open_ended = np.isnan(high)
    size = np.where(statuses == "unreachable", math.inf, np.nan_to_num(np.fmax(n, low)))
    if open_ended.any():
        size[~open_ended] = -1
    largest = points[np.argmax(size)]
    limits = {"n_low": np.fmax.reduce(low), "n_high": high.max(), "distributions": len(points)}
    return grid.keys_of(largest.results) | answer_row(largest) | limits


def _upper(points: list[Point]) -> Record:
    """Return the least upper bound on N_H, if it covers every distribution that was measured."""
    bounds = [
        [
            (math.ceil(samples), bound.name)
            for bound, samples in bounds_at(point)
            if (bound.side, bound.kind) == ("upper", "bound") and bound.name != MARGIN_BOUND
        ]
        for point in points
    ]
    if not all(bounds):
        return {}
    samples, name = min(bounds[0])  # they depend on the learner alone
    return {"n_upper": samples, "upper_bound": name}


def bracket_table(grid: Grid, worst_case: pd.DataFrame) -> pd.DataFrame:
    """Fit a and b of (a·d + b·ln(1/δ))/ε on both sides, for each linear learner."""
    cells = {results.cell.id: results for results in grid.cells if results.cell.linear}
    bounded = records_of(worst_case[worst_case["cell"].isin(cells)].dropna(subset="n_upper"))
    records = []
    for rows in grouped(bounded, lambda row: _learner(grid, cells[row["cell"]])):
        points = [Point(cells[row["cell"]], row["eps"], row["delta"]) for row in rows]
        if len(points) < 3 or min(len({p.d for p in points}), len({p.delta for p in points})) < 2:
            continue
        terms = np.array([[p.d / p.eps, -math.log(p.delta) / p.eps] for p in points])
        shared = grid.keys_of(*(point.results for point in points))
        shared |= {"points": len(points), "cell": rows[0]["cell"]}
        # A bound has no error: its one resample is itself.
        upper = _constants(terms, np.log([[row["n_upper"] for row in rows]] * 2))
        upper |= {f"{name}_{end}": upper[name] for name in "ab" for end in ("low", "high")}
        records.append(shared | {"side": "lower"} | _measured_constants(terms, points))
        records.append(shared | upper | {"side": "upper", "status": "exact"})
    return grid.table(records, _BRACKET_COLUMNS)


def _measured_constants(terms: Floats, points: list[Point]) -> Record:
    if not all(point.estimate.resolved for point in points):
        return {"status": "unresolved_rows"}  # the largest ones, so leaving them out would bias it
    logs = [point.results.log_n(point.eps, point.delta) for point in points]
    if refused := [each.status for each in logs if each.status != "resolved"]:
        return {"status": refused[0]}
    return _constants(terms, np.column_stack([each.values for each in logs]))


def _constants(terms: Floats, log_n: Floats) -> Record:
    (a, b), miss = fit_sum("ab", terms, log_n)
    record = {"status": b.status if a.resolved else a.status, "largest_miss": miss}
    for c in (a, b):
        record |= {c.name: c.estimate, f"{c.name}_low": c.low, f"{c.name}_high": c.high}
    return record


def is_about_bounds(grid: Grid) -> bool:
    """Whether some distribution of the run was made, or searched, to be hard."""
    return any(
        {"lower_bound_mass", "near_n_h"} & cell.facts.keys()
        or any(map(is_distribution_key, cell.search or []))
        for cell in (results.cell for results in grid.cells)
    )


def bracket_findings(
    grid: Grid, tables: dict[str, pd.DataFrame], setting: Setting
) -> Iterator[Finding]:
    """Report the bracket at this ε and δ, its constants, and how N stands to the lower bounds."""
    yield from _bracket(grid, tables["worst_case"], setting)
    sides = records_of(tables["bracket"])
    for lower, upper in zip(sides[::2], sides[1::2], strict=True):
        if lower["status"] == "resolved":
            yield Finding(Kind.BRACKET_CONSTANTS, [lower["cell"]], lower=lower, upper=upper)
    yield from _above_lower_bounds(grid, tables["bounds"])


def _bracket(grid: Grid, worst_case: pd.DataFrame, setting: Setting) -> Iterator[Finding]:
    rows = worst_case[(worst_case["status"] == "resolved") & worst_case["n_upper"].notna()]
    rows = rows[rows["n_low"] <= rows["n_upper"]]  # the others get a warning
    if rows.empty:
        return
    shown = setting.rows_of(rows) if len(setting.rows_of(rows)) else rows
    row = records_of(shown.sort_values(["d", "eps", "delta"], ascending=[True, False, False]))[-1]
    learners = {m.cell.id: _learner(grid, m) for m in grid.cells}
    rows = rows[[learners[cell] == learners[row["cell"]] for cell in rows["cell"]]]
    widths = (rows["n_upper"] / rows["n_star"]).tolist()
    yield Finding(Kind.BRACKET, [row["cell"]], row=row, widths=widths)


def _above_lower_bounds(grid: Grid, bounds: pd.DataFrame) -> Iterator[Finding]:
    """Only the construction behind the lower bounds can test them: mass 8ε against a line."""
    masses = {
        results.cell.id: results.cell.facts.get("lower_bound_mass")
        for results in grid.cells
        if results.cell.linear
    }
    rows = bounds.query("side == 'lower' and kind == 'bound' and status == 'resolved'")
    rows = rows[np.isclose(rows["cell"].map(masses).astype(float), 8 * rows["eps"].astype(float))]
    for _, part in rows.groupby("bound", sort=False):
        ordered = records_of(part.sort_values("ratio"))
        crossed = int((part["ratio_high"] < 1).sum())
        yield Finding(Kind.ABOVE_LOWER_BOUND, part["cell"], rows=ordered, crossed=crossed)
