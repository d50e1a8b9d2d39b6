"""One learner's N over another's, and which learner, setting or run needs the fewest samples."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import (
    Grid,
    Point,
    Record,
    Setting,
    answer_row,
    cell_label,
    grouped,
    is_learner_key,
    keys_as_typed,
    learner_keys,
    value_text,
    varying_keys,
)
from ksvm_exp.analysis.laws import Parameter, summarise

_COLUMNS = ["baseline", "ratio", "low", "high", "status", "cell", "baseline_cell"]
_COLUMNS += ["at_least", "at_most", "needs"]


class _Comparison(NamedTuple):
    point: Point
    baseline: Point
    row: Record  # of ratios.csv or run_ratios.csv


def learner_pairs(grid: Grid) -> Iterator[tuple[Point, Point]]:
    """Yield each point of a further learner, with the first learner's point as its baseline."""
    baselines: dict[Hashable, Point] = {}
    for point in grid.points():
        cell = point.results.cell
        place = cell.labels["distribution"], cell.sample, cell.loss, point.eps, point.delta
        baseline = baselines.setdefault(place, point)
        if _family(baseline) != cell.family:
            yield point, baseline


def ratio_of(point: Point, baseline: Point) -> Parameter:
    """Return one N over another. It is paired if the two cells train on the same samples."""
    logs = []
    for each, prefix in ((point, ""), (baseline, "baseline_")):
        if not each.estimate.resolved:
            return Parameter("ratio", status=prefix + each.estimate.status)
        logs.append(each.results.log_n(each.eps, each.delta))
    if refused := [each.status for each in logs if each.status != "resolved"]:
        return Parameter("ratio", status=refused[0])
    return summarise("ratio", logs[0].values - logs[1].values, logged=True)


def _ratio_row(point: Point, baseline: Point) -> Record:
    """An unresolved ratio lies between n_low over the baseline's n_high, and the reverse."""
    ratio = ratio_of(point, baseline)
    least, most, at_least, at_most = ratio.low, ratio.high, math.nan, math.nan
    if not ratio.resolved:
        (low, high), (baseline_low, baseline_high) = _limits(point), _limits(baseline)
        least, most = low / baseline_high, high / baseline_low
        at_least, at_most = least if least > 0 else math.nan, most if most < math.inf else math.nan
    return {
        **_setting(point)._asdict(),
        "ratio": ratio.estimate,
        "low": ratio.low,
        "high": ratio.high,
        "status": ratio.status,
        "cell": point.results.cell.id,
        "baseline_cell": baseline.results.cell.id,
        "at_least": at_least,
        "at_most": at_most,
        "needs": "more" if least > 1 else "fewer" if most < 1 else "undecided",
    }


def _limits(point: Point) -> tuple[float, float]:
    """Return n_low and n_high: NaN where unknown, and infinite if no N is enough."""
    unreachable = point.estimate.status == "unreachable"
    return (math.inf, math.inf) if unreachable else point.estimate.rounded[1:]


def _ratio_findings(
    comparisons: Sequence[_Comparison], settings: Sequence[Setting]
) -> Iterator[Finding]:
    """Compare each two families at the first setting that says something, and at all."""

    def families(each: _Comparison) -> Hashable:
        return _family(each.point), _family(each.baseline), baseline_d(each)

    def baseline_d(each: _Comparison) -> int | None:
        return None if each.point.d == each.baseline.d else each.baseline.d  # as two runs may

    def finding(kind: Kind, some: list[_Comparison], **values: Setting) -> Finding:
        return Finding(
            kind,
            (side.results for each in some for side in (each.point, each.baseline)),
            rows=[each.row for each in some],
            baseline_d=baseline_d(some[0]),
            best_risks_differ=any(_best_risks_differ(each[:2]) for each in some),
            **values,
        )

    for group in grouped(sorted(comparisons, key=lambda each: each.point.d), families):
        informative = [
            _setting(point)
            for point, baseline, row in group
            if (point.estimate.resolved and baseline.estimate.resolved)
            or row["needs"] != "undecided"
        ]
        if not informative:
            continue
        setting = min(informative, key=settings.index)
        shown = [each for each in group if _setting(each.point) == setting]
        yield finding(Kind.RATIO, shown, setting=setting)
        if len(group) > len(shown):
            yield finding(Kind.RATIO_RANGE, group)


# The learners of one run


def ratio_table(grid: Grid) -> pd.DataFrame:
    """Tabulate each learner's N over the first one's, on the same samples and under one loss."""
    table = grid.table((each.row for each in _compare_learners(grid)), ["eps", "delta", *_COLUMNS])
    return table.astype({"at_least": float, "at_most": float})


def _compare_learners(grid: Grid) -> Iterator[_Comparison]:
    naming = learner_keys(grid)
    for point, baseline in learner_pairs(grid):
        name = cell_label(keys_as_typed(grid, baseline.results), naming)
        row = grid.keys_of(point.results) | _ratio_row(point, baseline) | {"baseline": name}
        yield _Comparison(point, baseline, row)


def _problem(grid: Grid, point: Point) -> Hashable:
    """Return a key shared by the points of one distribution and loss."""
    keys = keys_as_typed(grid, point.results)
    return tuple(value for key, value in keys.items() if key != "d" and not is_learner_key(key))


def is_about_learners(grid: Grid) -> bool:
    """Whether the run tries more learners on some problem than it has problems."""
    problems = grouped(grid.points(), partial(_problem, grid))
    return any(len(set(map(_family, points))) > len(problems) for points in problems)


def learner_findings(grid: Grid, settings: Sequence[Setting]) -> Iterator[Finding]:
    """For each distribution and loss, find the best of its learners, and how two compare."""
    problem = partial(_problem, grid)
    comparisons = list(_compare_learners(grid))
    for points in grouped(grid.points(), problem):
        groups = grouped(points, lambda point: (point.d, point.eps, point.delta))
        groups = [group for group in groups if len(set(map(_family, group))) > 1]
        groups.sort(key=lambda group: (settings.index(_setting(group[0])), -group[0].d))
        labels = {_family(p): p.results.cell.labels for group in groups for p in group}
        kinds = {(label["kernel"], label["learner"]) for label in labels.values()}
        sweeps_parameters = len(kinds) < len(labels)
        if sweeps_parameters or len(labels) > 2:
            yield from _best(groups, "setting" if sweeps_parameters else "learner")
        if not sweeps_parameters:
            own = [each for each in comparisons if problem(each.point) == problem(points[0])]
            yield from _ratio_findings(own, settings)


def _best(groups: list[list[Point]], compared: str) -> Iterator[Finding]:
    """Each group holds the learners at one d, ε and δ. The first with a finite N is reported."""
    groups = [sorted(group, key=_size) for group in groups]
    groups = [group for group in groups if _size(group[0])[0] < math.inf]
    if groups:
        best, *rest = groups[0]
        yield Finding(
            Kind.BEST_LEARNER,
            (point.results for point in groups[0]),
            compared=compared,
            best=answer_row(best),
            worst=answer_row(rest[-1]),
            close=[p.results.cell.id for p in rest if _ratio_row(p, best)["needs"] != "more"],
            wins=sum(_family(group[0]) == _family(best) for group in groups),
            choices=len(groups),
            best_risks_differ=_best_risks_differ(groups[0]),
        )


def _size(point: Point) -> tuple[float, float]:
    """Order points by N, or else by its upper limit, and then by its lower limit."""
    low, high = _limits(point)
    n = high if math.isnan(point.estimate.n) else point.estimate.n
    return math.inf if math.isnan(n) else n, 1 if math.isnan(low) else low


# Several runs


def compare_runs(
    grids: Mapping[str, Grid], settings: Sequence[Setting]
) -> tuple[pd.DataFrame, list[Finding]]:
    """Compare each run with the first. Return the rows of run_ratios.csv, and the findings."""
    (first_name, first), *others = grids.items()
    rows, findings = [], []
    for name, grid in others:
        runs = {"run": name, "baseline_run": first_name}
        comparisons = list(_compare_grids(grid, first, runs))
        rows += [each.row for each in comparisons]
        if ratios := list(_ratio_findings(comparisons, settings)):
            findings += ratios
            for side, (run, other) in enumerate([(name, first_name), (first_name, name)]):
                paired = {_family(each[:2][side]) for each in comparisons}
                if alone := [each for each in grids[run].cells if each.cell.family not in paired]:
                    findings.append(Finding(Kind.UNPAIRED_CELLS, alone, run=run, other=other))
        elif comparisons:
            findings.append(Finding(Kind.RUNS_UNRESOLVED, **runs))
        elif set(map(_loss, grid.points())).isdisjoint(map(_loss, first.points())):
            findings.append(Finding(Kind.RUNS_DIFFER_IN_LOSS, **runs))
        else:
            findings.append(Finding(Kind.RUNS_SHARE_NO_SETTING, setting=settings[0], **runs))
    keys = dict.fromkeys(key for grid in grids.values() for key in grid.keys)
    table = pd.DataFrame(rows, columns=["run", *keys, "eps", "delta", "baseline_run", *_COLUMNS])
    return table.infer_objects(), findings


def _compare_grids(grid: Grid, first: Grid, runs: Record) -> Iterator[_Comparison]:
    """Pair the points that agree in loss, ε, δ, and each key of which the runs share a value."""

    def labels(point: Point) -> dict[str, str]:
        typed = point.results.cell.labels | point.results.cell.derived
        return {key: value_text(value) for key, value in typed.items()}

    def place(point: Point) -> Hashable:
        return _loss(point), _setting(point), *map(labels(point).get, matched)

    ours, theirs = ({item for p in g.points() for item in labels(p).items()} for g in (grid, first))
    matched = {key for key, _ in ours & theirs}
    partners = {place(group[0]): group for group in grouped(first.points(), place)}
    for point in grid.points():
        for baseline in partners.get(place(point), []):
            keys, baseline_keys = grid.keys_of(point.results), first.keys_of(baseline.results)
            differing = [key for key in baseline_keys if baseline_keys[key] != keys.get(key)]
            name = cell_label(baseline_keys, differing or varying_keys(first))
            row = runs | keys | _ratio_row(point, baseline) | {"baseline": name}
            yield _Comparison(point, baseline, row)


def _loss(point: Point) -> str:
    """The 0–1 loss has two names, for two classes and for several."""
    loss = point.results.cell.loss
    return "zero_one" if loss == "multiclass" else loss


def _setting(point: Point) -> Setting:
    return Setting(point.eps, point.delta)


def _family(point: Point) -> str:
    return point.results.cell.family


def _best_risks_differ(points: Sequence[Point]) -> bool:
    """Whether the points' Lp(H) differ by enough to matter at their ε."""
    return bool(np.ptp([point.results.best.value for point in points]) > points[0].eps / 10)
