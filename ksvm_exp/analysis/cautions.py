"""What a reader must know before trusting a run's numbers, and the override that mends each."""

import math
from collections.abc import Iterator
from typing import Any

from ksvm_exp.analysis.bounds import bound_warnings
from ksvm_exp.analysis.grid import Grid, Point, named_cells
from ksvm_exp.analysis.measured import is_split
from ksvm_exp.analysis.plain import trials_needed
from ksvm_exp.analysis.surprises import contradictions, not_seen_far_enough, rises
from ksvm_exp.analysis.tables import troubled_fits
from ksvm_exp.store.reader import StoredRun

_UNRESOLVED = ["above_ladder", "above_table", "below_ladder", "no_lower_limit"]
_UNRESOLVED += ["too_few_trials", "unreachable"]
_RUN_AGAIN = "Run the study with these eps and delta, and it will add the rungs."


def cautions(run: StoredRun, grid: Grid, finished: bool, config: dict[str, Any]) -> list[str]:
    notes = []
    if not finished:
        notes.append("This run is unfinished: its numbers rest on the trials stored so far.")
    notes += [
        f"{name} is damaged and left out. Resume the run to recompute it." for name in run.damaged
    ]
    if len(used := run.manifest["numerical_packages"]) > 1:
        versions = {name: list(dict.fromkeys(each[name] for each in used)) for name in used[0]}
        changed = "; ".join(f"{n} {' and '.join(v)}" for n, v in versions.items() if len(v) > 1)
        notes.append(
            f"This directory has been used with different versions ({changed}), so its rows may "
            "not repeat bit for bit. For rows of one version, run with a new out=."
        )
    for eps in grid.eps:
        if not any(measured.cell.measures(eps) for measured in grid.cells):
            notes.append(f"No cell was built for ε={eps:g}. Run the study with that eps.")
    return [
        *notes,
        *contradictions(grid),
        *bound_warnings(grid),
        *rises(grid),
        *_unresolved(grid, config["n"]),
        *_imprecise(grid, config["precision"]),
        *_fits(grid),
        *_limits(grid),
        *not_seen_far_enough(grid),
        *_cut_ladders(grid),
        *dict.fromkeys(note for measured in grid.cells for note in measured.cell.notes),
    ]


def too_few_trials(delta: float, trials: int) -> str:
    return (
        f"δ={delta:g} needs at least {trials_needed(delta):,} plain trials for an upper limit, and "
        f"there are {trials:,}. Use trials={math.ceil(10 / delta)} for a comfortable one."
    )


def _unresolved(grid: Grid, ladder: dict[str, Any]) -> Iterator[str]:
    points = list(grid.points())
    for status in _UNRESOLVED:
        if rows := [point for point in points if point.estimate.status == status]:
            where = named_cells(grid, [point.measured for point in rows])
            remedy = _remedy(status, rows, ladder)
            yield f"{len(rows)} of {len(points)} rows are {status} {where}. {remedy}"


def _remedy(status: str, rows: list[Point], ladder: dict[str, Any]) -> str:
    point = min(rows, key=lambda point: point.delta)
    measured = point.measured
    ladder = measured.cell.ladder or ladder
    if status == "unreachable" and measured.cell.inseparable:
        return "A large enough sample is not separable, so the hard margin fails; use a finite C."
    if status == "unreachable":
        floor = (measured.cell.floor_risk or 0) - measured.best.value
        return (
            f"The SVM converges to an excess of {floor:.3g}, so no N is enough; use a larger eps."
        )
    evidence = measured.evidence(point.delta)
    if evidence is None:
        return "They have no trials yet; resume the run."
    if status == "too_few_trials" and is_split(measured.cell, point.delta):
        return f"Run the study with delta={point.delta:g}, which then uses subset simulation."
    if status == "too_few_trials":
        return too_few_trials(point.delta, evidence.count)
    ladders = [each.rungs for p in rows if (each := p.measured.evidence(p.delta))]
    first, last = max(rungs[0] for rungs in ladders), min(rungs[-1] for rungs in ladders)
    if status == "above_table":
        return "N lies beyond half of the table's rows, if any N is enough. Use a larger eps."
    if status == "no_lower_limit":
        return "The first rung may be enough, so N has no lower limit. " + _lower(first, ladder)
    if status == "below_ladder":
        most = max(row.estimate.whole[2] for row in rows)
        return f"Only an upper limit is known: N is at most {most:,.0f}. " + _lower(first, ladder)
    if all(row.estimate.low <= last for row in rows):
        return "N has no upper limit yet. Use more trials, or a longer ladder. " + _higher(
            last, ladder
        )
    return "N lies beyond the last rung, if any N is enough. " + _higher(last, ladder)


def _lower(first: float, ladder: dict[str, Any]) -> str:
    if first == 1:
        return "One sample is enough."
    if ladder["values"]:
        return "Add smaller n.values."
    return _RUN_AGAIN if first > ladder["min"] else f"Try n.min={max(int(first) // 4, 1)}."


def _higher(last: float, ladder: dict[str, Any]) -> str:
    if ladder["values"]:
        return "Add larger n.values."
    stopped_early = round(last * ladder["ratio"]) + 1 < ladder["max"]
    return _RUN_AGAIN if stopped_early else f"Try n.max={4 * int(ladder['max'])}."


def _imprecise(grid: Grid, precision: float | None) -> Iterator[str]:
    resolved = [point for point in grid.points() if point.estimate.resolved]
    targets = {point: point.measured.cell.precision or precision for point in resolved}
    rows = [p for p, target in targets.items() if target and p.estimate.imprecision > target]
    if rows:
        worst = max(rows, key=lambda point: point.estimate.imprecision)
        coarse = any(point.estimate.wide_brackets for point in rows)
        remedy = "Put n.values closer together." if coarse else "Raise max_trials."
        yield (
            f"{len(rows)} rows miss precision={targets[worst]:g}, the worst at "
            f"±{worst.estimate.imprecision:.1%} "
            f"{named_cells(grid, [point.measured for point in rows])}. {remedy}"
        )


def _cut_ladders(grid: Grid) -> Iterator[str]:
    """Sizes that were asked for by name. A ladder that is cut elsewhere shows in its status."""
    for measured in grid.cells:
        cell = measured.cell
        if cell.cut_at and cell.ladder and cell.ladder["values"]:
            yield (
                f"n.values beyond {cell.cut_at:,} are left out {named_cells(grid, [measured])}: "
                f"a training set takes at most half of the table's {cell.population:,} rows."
            )


def _fits(grid: Grid) -> Iterator[str]:
    troubles = {measured: troubled_fits(measured) for measured in grid.cells}
    total = sum(sum(map(len, m.fits)) + int(m.climbs["fits"].sum()) for m in grid.cells)
    if cells := [measured for measured in grid.cells if troubles[measured]["failed_fits"]]:
        count = sum(troubles[measured]["failed_fits"] for measured in cells)
        errors = [e for m in cells for rows in m.fits for e in rows["error"].dropna()]
        cause = (
            f"The first error: {errors[0]}" if errors else "They are not separable: use a finite C."
        )
        yield (
            f"{count:,} of {total:,} fits failed, and count as exceeding every ε "
            f"{named_cells(grid, cells)}. {cause} (Failed fits stay stored. After an upgrade, "
            "try them again with a new out=.)"
        )
    if cells := [measured for measured in grid.cells if troubles[measured]["unconverged_fits"]]:
        count = sum(troubles[measured]["unconverged_fits"] for measured in cells)
        yield (
            f"{count:,} of {total:,} fits did not converge, and are scored as they stand "
            f"{named_cells(grid, cells)}. Scaled inputs, a smaller C or more iterations may help."
        )


def _limits(grid: Grid) -> Iterator[str]:
    unknown = [m for m in grid.cells if m.cell.best_risk is None and m.best.source != "given"]
    if cells := [measured for measured in unknown if measured.best.source == "learner_limit"]:
        yield (
            f"Lp(H) is unknown {named_cells(grid, cells)}, so the excess is measured against the "
            f"learner's own risk at N={cells[0].scope.limit_n:,} (learner_limit), which is "
            f"known to ±{max(measured.best.error for measured in cells):.2g}; an ε must be well "
            "above that. It hides any floor above Lp(H). If you know Lp(H), give best_risk=."
        )
    if cells := [measured for measured in unknown if measured.best.source == "bayes"]:
        yield (
            f"Lp(H) is unknown {named_cells(grid, cells)} and the learner's limit could not be "
            "measured, so the excess is over the Bayes risk, which may be lower."
        )
