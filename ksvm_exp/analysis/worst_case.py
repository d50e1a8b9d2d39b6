"""The bracket on N_H, the largest N of a learner over all distributions.

Any measured distribution bounds it from below. A theorem bounds it from above, over the
distributions that meet the theorem's conditions.
"""

import math
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ksvm_exp.analysis.bounds import least_upper_bound
from ksvm_exp.analysis.evidence import Floats
from ksvm_exp.analysis.grid import Grid, Point, Record
from ksvm_exp.analysis.names import Names, is_distribution_key, keys_as_typed
from ksvm_exp.analysis.setting import Setting
from ksvm_exp.analysis.wording import answer_text, held_text, interval, records_of

_WORST_CASE_COLUMNS = [
    "eps",
    "delta",
    "n_star",
    "n_low",
    "n_high",
    "status",
    "distributions",
    "cell",
    "n_upper",
    "upper_bound",
]
_BRACKET_COLUMNS = [
    "side",
    "a",
    "a_low",
    "a_high",
    "b",
    "b_low",
    "b_high",
    "largest_miss",
    "points",
    "status",
    "cell",
]


def worst_case_table(grid: Grid) -> pd.DataFrame:
    """For each learner, d, ε and δ: the largest measured N, and the least proved upper bound."""
    groups: dict[Hashable, list[Point]] = {}
    for point in grid.points():
        learner = _without_distribution(grid.keys_of(point.measured))
        group = (learner, point.measured.cell.loss, point.eps, point.delta)
        groups.setdefault(group, []).append(point)
    records = (_largest(grid, points) | _upper(points) for points in groups.values())
    return grid.table(records, _WORST_CASE_COLUMNS).astype({"n_upper": float})


def _without_distribution(keys: Record) -> Hashable:
    return tuple(value for key, value in keys.items() if not is_distribution_key(key))


def _largest(grid: Grid, points: list[Point]) -> Record:
    """An unresolved row may be the largest, unless it lies below the ladder."""
    n, low, high = np.array([point.estimate.whole for point in points]).T
    statuses = np.array([point.estimate.status for point in points])
    open_ended = np.isnan(high)
    size = np.where(statuses == "unreachable", math.inf, np.nan_to_num(np.fmax(n, low)))
    if open_ended.any():
        size[~open_ended] = -1
    largest = int(np.argmax(size))
    return grid.keys_of(points[largest].measured) | {
        "eps": points[0].eps,
        "delta": points[0].delta,
        "n_star": n[largest],
        "n_low": np.fmax.reduce(low),
        "n_high": high.max(),
        "status": str(statuses[largest]),
        "distributions": len(points),
        "cell": points[largest].measured.cell.id,
    }


def _upper(points: list[Point]) -> Record:
    """Empty unless the bound covers every distribution on the bracket's other side."""
    bounds = [least_upper_bound(point) for point in points]
    if bounds[0] is None or None in bounds:
        return {}
    bound, samples = bounds[0]  # it depends on the learner alone
    return {"n_upper": samples, "upper_bound": bound.name}


def bracket_table(grid: Grid, worst_case: pd.DataFrame) -> pd.DataFrame:
    """a and b of (a·d + b·ln(1/δ))/ε on both sides, for each line that has several d and δ."""
    cells = {measured.cell.id: measured for measured in grid.cells}
    learners: dict[Hashable, list[Record]] = {}
    for row in records_of(worst_case.dropna(subset="n_upper")):
        measured = cells[row["cell"]]
        if measured.cell.linear:
            keys = keys_as_typed(grid, measured) | {"d": None}
            learners.setdefault(_without_distribution(keys), []).append(row)
    records = []
    for rows in learners.values():
        points = [Point(cells[row["cell"]], row["eps"], row["delta"]) for row in rows]
        terms = np.array([[p.d / p.eps, -math.log(p.delta) / p.eps] for p in points])
        varied = min(len({p.d for p in points}), len({p.delta for p in points})) > 1
        if not varied or len(points) < 3:
            continue
        shared = grid.keys_of(*(point.measured for point in points))
        shared |= {"points": len(points), "cell": rows[0]["cell"]}
        upper = _fit_terms(terms, np.array([[row["n_upper"] for row in rows]]))
        records.append(shared | {"side": "lower"} | _fit_measured(terms, points))
        records.append(shared | {"side": "upper", "status": "exact"} | upper)
    return grid.table(records, _BRACKET_COLUMNS)


def _fit_measured(terms: Floats, points: list[Point]) -> Record:
    if not all(point.estimate.resolved for point in points):
        return {"status": "unresolved_rows"}  # the largest ones, so leaving them out would bias it
    log_n = np.column_stack([p.measured.log_n(p.eps, p.delta) for p in points])
    return {"status": "resolved"} | _fit_terms(terms, np.exp(log_n))


def _fit_terms(terms: Floats, sizes: Floats) -> Record:
    """By least relative squares. Row 0 of `sizes` is what was found, and any others resample it."""
    basis = terms / sizes[0][:, None]
    constants = (sizes / sizes[0]) @ np.linalg.pinv(basis).T
    errors = 1.96 * constants[1:].std(axis=0, ddof=1) if len(sizes) > 1 else np.zeros(2)
    record = {"largest_miss": np.abs(basis @ constants[0] - 1).max()}
    for name, constant, error in zip("ab", constants[0], errors, strict=True):
        record |= {
            name: constant,
            f"{name}_low": constant - error,
            f"{name}_high": constant + error,
        }
    return record


def is_about_bounds(grid: Grid) -> bool:
    """Whether some distribution of the run was made, or searched, to be hard."""
    return any(
        {"lower_bound_mass", "near_n_h"} & cell.facts.keys()
        or any(map(is_distribution_key, cell.search or []))
        for cell in (measured.cell for measured in grid.cells)
    )


def sentences(
    grid: Grid, tables: dict[str, pd.DataFrame], setting: Setting | None = None
) -> Iterator[str]:
    """The bracket at this ε and δ, its constants, and how N stands to the lower bounds."""
    names = Names(grid)
    yield from _bracket_sentence(tables["worst_case"], names, setting)
    sides = records_of(tables["bracket"])
    for lower, upper in zip(sides[::2], sides[1::2], strict=True):
        if lower["status"] == "resolved":
            a, b = (interval(lower[c], lower[f"{c}_low"], lower[f"{c}_high"]) for c in "ab")
            yield (
                f"Fitted to (a·d + b·ln(1/δ))/ε{_for(names, lower)}, the largest measured N has "
                f"a = {a} and b = {b}, and the upper bound a = {upper['a']:.2f} and "
                f"b = {upper['b']:.2f}. The two fits miss by up to {lower['largest_miss']:.0%} "
                f"and {upper['largest_miss']:.0%}."
            )
    yield from _lower_bound_sentences(grid, tables["bounds"])


def _for(names: Names, row: Record) -> str:
    learner = names.learner(row["cell"])
    return f" for {learner}" if learner else ""


def _bracket_sentence(
    worst_case: pd.DataFrame, names: Names, setting: Setting | None
) -> Iterator[str]:
    rows = worst_case[(worst_case["status"] == "resolved") & worst_case["n_upper"].notna()]
    rows = rows[rows["n_low"] <= rows["n_upper"]]  # the others get a warning
    if rows.empty:
        return
    shown = setting.rows_of(rows) if setting and len(setting.rows_of(rows)) else rows
    row = records_of(shown.sort_values(["d", "eps", "delta"], ascending=[True, False, False]))[-1]
    rows = rows[rows["cell"].map(names.learner) == names.learner(row["cell"])]
    widths = rows["n_upper"] / rows["n_star"]
    if len(rows) == 1:
        width = f"That is a factor of {widths.min():.2f}."
    else:
        width = f"The brackets span factors of {widths.min():.2f} to {widths.max():.2f}."
    yield (
        f"Over separable distributions, N_H{_for(names, row)} at {held_text(row)} is at least "
        f"{answer_text(row)}, as measured on {names.distribution(row['cell'])}, and at most "
        f"{row['n_upper']:,.0f} ({row['upper_bound']}). {width}"
    )


def _lower_bound_sentences(grid: Grid, bounds: pd.DataFrame) -> Iterator[str]:
    """Only the construction behind the lower bounds can test them: mass 8ε against a line."""
    masses = {
        measured.cell.id: measured.cell.facts.get("lower_bound_mass")
        for measured in grid.cells
        if measured.cell.linear
    }
    rows = bounds.query("side == 'lower' and kind == 'bound' and status == 'resolved'")
    rows = rows[np.isclose(rows["cell"].map(masses).astype(float), 8 * rows["eps"].astype(float))]
    for statement, part in rows.groupby("statement", sort=False):
        ordered = records_of(part.sort_values("ratio"))
        least, most = (
            interval(row["ratio"], row["ratio_low"], row["ratio_high"], ".3g")
            for row in (ordered[0], ordered[-1])
        )
        extent = least if len(part) == 1 else f"from {least} to {most}"
        crossed = (part["ratio_high"] < 1).sum()
        outcome = f"{crossed} rows are on its wrong side" if crossed else "none crosses it"
        yield f"N is {extent} times the lower bound {statement}; {outcome}."
