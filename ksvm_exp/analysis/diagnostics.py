"""Warnings: what a reader must know before trusting a run's numbers, and what would mend it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ksvm_exp.analysis.cell_results import CellResults, is_split
from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import Grid, Point, Record, answer_row, grouped, records_of
from ksvm_exp.analysis.laws import FittedLaw
from ksvm_exp.analysis.resampling import Floats
from ksvm_exp.analysis.tables import troubled_fits
from ksvm_exp.analysis.tail import TailEstimator, trials_needed
from ksvm_exp.scorers import scorer_named
from ksvm_exp.store.reader import StoredRun

_SAME_RISK = 5e-4  # relative; a best_risk that is typed to four digits contradicts nothing
_STANDARD_ERRORS = 4
_FEWEST_TRIALS = 20  # for a 95% quantile
_LEAST_RISE = 1.1  # a smaller rise of the risk is not worth a finding
_HEAVY_TAIL_ERROR = 0.25  # of a mean over test points, as a share of it: 16 points carry it


class Override(NamedTuple):
    """A config key that would help, with a value to try if one is known."""

    key: str
    value: float | None = None


def directory_warnings(run: StoredRun, grid: Grid, finished: bool) -> Iterator[Finding]:
    if not finished:
        yield Finding(Kind.UNFINISHED, (results for results in grid.cells if not results.complete))
    for name in run.damaged:
        yield Finding(Kind.DAMAGED_FILE, name=name)
    if len(used := run.manifest["numerical_packages"]) > 1:
        changed = [name for name in used[0] if len({each[name] for each in used}) > 1]
        versions = dict.fromkeys(f"{name} {each[name]}" for name in changed for each in used)
        yield Finding(Kind.MIXED_VERSIONS, versions=list(versions))
    for eps in grid.eps:
        if not any(results.cell.measures(eps) for results in grid.cells):
            yield Finding(Kind.NO_CELL_FOR_EPS, eps=eps)


def unresolved_rows(grid: Grid, ladder: Record, finished: bool) -> Iterator[Finding]:
    """Give one warning for each cause and loss of rows without an N. `ladder` is the key `n`."""
    points = list(grid.points())
    causes = {
        point: (point.estimate.status, _cause(point, finished), point.results.cell.loss)
        for point in points
        if not point.estimate.resolved
    }
    for rows in grouped(sorted(causes, key=causes.__getitem__), causes.get):
        status, kind, _ = causes[rows[0]]
        remedy = _remedy(kind, rows, rows[0].results.cell.ladder or ladder)
        cells = (point.results for point in rows)
        yield Finding(kind, cells, status=status, rows=len(rows), total=len(points), **remedy)


def _cause(point: Point, finished: bool) -> Kind:
    status, results = point.estimate.status, point.results
    if status == "unreachable":
        return Kind.INSEPARABLE if results.cell.inseparable else Kind.UNREACHABLE
    if not finished or results.tail(point.delta) is None:
        return Kind.NOT_YET_RESOLVED
    has_enough_trials = results.request.trials >= trials_needed(point.delta)
    if status == "too_few_trials" and results.request.fewer_trials and has_enough_trials:
        return Kind.OFF_FOCUS
    if status == "too_few_trials" and is_split(results.cell, point.delta):
        return Kind.NEEDS_SPLITTING
    if status == "above_ladder" and _table_is_too_small(point):
        return Kind.FLAT_ON_TABLE
    if status == "above_ladder" and results.cell.loss == "log" and results.plain:
        last_risks = results.plain.risks[: results.plain.counts[-1], -1]
        if np.isinf(last_risks).mean() > point.delta:
            return Kind.STILL_INFINITE
    return Kind(status)


def _whole_ladder(point: Point) -> TailEstimator:
    """Return a point's tail at all its rungs, with those that a focused run has few trials at."""
    results = point.results
    tail = results.plain if results.request.fewer_trials else results.tail(point.delta)
    assert tail is not None
    return tail


def _remedy(kind: Kind, rows: list[Point], ladder: Record) -> dict[str, Any]:
    """Return the values that the advice for these rows needs.

    `advice` is None where the ladder has the rungs already, and only the run did not need them.
    """
    point = min(rows, key=lambda point: point.delta)
    cell, tails = point.results.cell, map(_whole_ladder, rows)
    match kind:
        case Kind.UNREACHABLE:
            return {"floor": (cell.floor_risk or 0) - point.results.best.value}
        case Kind.TOO_FEW_TRIALS | Kind.NEEDS_SPLITTING:
            return {"delta": point.delta, "trials": _whole_ladder(point).count}
        case Kind.ABOVE_TABLE | Kind.FLAT_ON_TABLE:
            reached = max(
                view.quantiles(row.delta).high[-1]
                for row, tail in zip(rows, tails, strict=True)
                for view in (tail, *tail.alternatives())
            )
            reached = reached if min(row.eps for row in rows) <= reached < math.inf else 0
            return {"table_rows": cell.population, "reached": reached, "beyond": _are_beyond(rows)}
        case Kind.NO_LOWER_LIMIT | Kind.BELOW_LADDER:
            first = int(max(tail.rungs[0] for tail in tails))
            advice = Override("n.min", max(first // 4, 1)) if first <= ladder["min"] else None
            advice = Override("n.values") if ladder["values"] else advice
            most = max(row.estimate.rounded[2] for row in rows)
            return {"first": first, "most": most, "advice": advice}
        case Kind.ABOVE_LADDER:
            last = int(min(tail.rungs[-1] for tail in tails))
            stopped_early = round(last * ladder["ratio"]) + 1 < ladder["max"]
            advice = None if stopped_early else Override("n.max", 4 * int(ladder["max"]))
            if ladder["values"]:
                advice = Override("n.values", cell.population and cell.population // 2)
            return {"beyond": _are_beyond(rows), "advice": advice}
    return {}


def _are_beyond(rows: list[Point]) -> bool:
    """Whether even the lower limit of every N lies beyond its last rung."""
    return all(row.estimate.low > _whole_ladder(row).rungs[-1] for row in rows)


def _table_is_too_small(point: Point) -> bool:
    """Whether the 1 − δ quantile would still exceed ε at half of a table's rows.

    Its lower limit is extended as a power law, at the rate at which the quantile fell over the
    last factor of four in N.
    """
    table_rows, tail = point.results.cell.population, _whole_ladder(point)
    if not table_rows or len(tail.rungs) < 2:
        return False
    low, middle, _ = tail.quantiles(point.delta)
    start = min(int(np.searchsorted(tail.rungs, tail.rungs[-1] / 4)), len(tail.rungs) - 2)
    if not (low[-1] > 0 and middle[start] > 0 and np.isfinite(middle[[start, -1]]).all()):
        return False
    rate = math.log(middle[start] / middle[-1]) / math.log(tail.rungs[-1] / tail.rungs[start])
    return bool(low[-1] * (tail.rungs[-1] / (table_rows / 2)) ** max(rate, 0) >= point.eps)


def missed_precision(grid: Grid, precision: float | None) -> Iterator[Finding]:
    resolved = [point for point in grid.points() if point.estimate.resolved]
    targets = {point: point.results.cell.precision or precision for point in resolved}
    rows = [p for p, target in targets.items() if target and p.estimate.imprecision > target]
    if rows:
        worst = max(rows, key=lambda point: point.estimate.imprecision)
        is_coarse = any(point.estimate.wide_brackets for point in rows)
        yield Finding(
            Kind.IMPRECISE_BY_LADDER if is_coarse else Kind.IMPRECISE,
            (point.results for point in rows),
            rows=len(rows),
            precision=targets[worst],
            worst=worst.estimate.imprecision,
        )


def trivial_eps(grid: Grid) -> Iterator[Finding]:
    """Warn of each ε that the best constant rule may meet, without any sample."""
    excesses = {}
    for point in grid.points():
        facts = point.results.cell.facts
        excess = facts.get("constant_risk", math.inf) - point.results.best.value
        if excess - 3 * facts.get("constant_risk_se", 0) <= point.eps * (1 + _SAME_RISK):
            excesses[point] = max(excess, 0)
    for points in grouped(excesses, lambda point: point.results.cell.loss):
        eps, own = sorted({point.eps for point in points}), [excesses[point] for point in points]
        yield Finding(Kind.TRIVIAL_EPS, (p.results for p in points), eps=eps, excesses=own)


def troubled_fit_warnings(grid: Grid) -> Iterator[Finding]:
    """Count the fits that failed or did not converge, and the trials' degenerate ones."""
    troubles = {results: troubled_fits(results) for results in grid.cells}
    total = sum(sum(map(len, each.fits)) + int(each.climbs["fits"].sum()) for each in grid.cells)
    for kind in (Kind.FAILED_FITS, Kind.UNCONVERGED_FITS):  # named after their columns
        if counts := {each: troubles[each][kind] for each in grid.cells if troubles[each][kind]}:
            fits = [rows for each in counts for rows in each.fits]
            yield Finding(
                kind,
                counts,
                count=sum(counts.values()),
                total=total,
                error=next((error for rows in fits for error in rows["error"].dropna()), None),
                not_separable=sum((rows["status"] == "not_separable").sum() for rows in fits),
            )
    for kind, marks in (
        (Kind.INFINITE_LOSSES, lambda rows: np.isinf(rows["risk"])),
        (Kind.ONE_CLASS_SAMPLES, lambda rows: rows["status"] == "one_class"),
        (Kind.SEPARATED_FITS, lambda rows: rows["status"] == "separated"),
    ):
        sizes = {results: results.trials["n"][marks(results.trials)] for results in grid.cells}
        if sizes := {results: n for results, n in sizes.items() if len(n)}:
            n, trials = np.concatenate(list(sizes.values())), sum(len(r.trials) for r in sizes)
            yield Finding(kind, sizes, count=len(n), total=trials, largest_n=n.max())


def heavy_tailed_losses(grid: Grid) -> Iterator[Finding]:
    """Warn where a few test points carry the mean loss, so that larger ones were likely missed."""
    errors = {results: _test_error_share(results) for results in grid.cells}
    if heavy := {results: error for results, error in errors.items() if error > _HEAVY_TAIL_ERROR}:
        yield Finding(Kind.HEAVY_TAILED_LOSS, heavy, error=min(max(heavy.values()), 1))


def _test_error_share(results: CellResults) -> float:
    """Return the standard error of an unbounded mean loss on the test points, as a share of it.

    If k points carry the mean, that share is about 1/√k. Test points that miss the tail
    understate it, so √((kurtosis − 1)/test_size) of the target counts too, where it is known.
    """
    cell, scorer = results.cell, scorer_named(results.cell.loss)
    rows = results.trials[results.trials["risk"] > cell.bayes_risk]
    if cell.exact or rows.empty or scorer.largest < math.inf or scorer.best_is_zero:
        return 0.0
    measured = (rows["risk_se"] / (rows["risk"] - cell.bayes_risk)).median()
    variance = max(cell.facts.get("target_kurtosis", 1) - 1, 0)
    return float(max(measured, math.sqrt(variance / max(rows["test_size"].max(), 1))))


def wrong_best_risk(grid: Grid) -> Iterator[Finding]:
    """Compare a given best_risk with a known Lp(H), the Bayes risk and the measured risks."""
    cells: dict[tuple[Kind, float], list[CellResults]] = {}
    for results in grid.cells:
        if results.best.source == "given" and (contradiction := _contradiction(results)):
            cells.setdefault(contradiction, []).append(results)
    for (kind, risk), some in cells.items():
        yield Finding(kind, some, given=some[0].best.value, risk=risk)


def _contradiction(results: CellResults) -> tuple[Kind, float] | None:
    given, cell = results.best.value, results.cell
    if cell.best_risk is not None:
        agrees = math.isclose(given, cell.best_risk, rel_tol=_SAME_RISK)
        return None if agrees else (Kind.BEST_RISK_IS_KNOWN, cell.best_risk)
    if given < cell.bayes_risk * (1 - _SAME_RISK):
        return Kind.BEST_RISK_TOO_LOW, cell.bayes_risk
    risks = results.trials.groupby("n")["risk"]
    lower = risks.mean()[risks.mean() + _STANDARD_ERRORS * risks.sem() < given]
    return (Kind.BEST_RISK_TOO_HIGH, float(lower.min())) if len(lower) else None


def learner_limits(grid: Grid) -> Iterator[Finding]:
    """Say where the learner's risk at a large N stands in for an unknown Lp(H)."""
    if cells := [results for results in grid.cells if results.best.source == "learner_limit"]:
        sizes = [results.request.limit_n for results in cells]
        error = max(results.best.error for results in cells)
        yield Finding(Kind.LEARNER_LIMIT, cells, sizes=sizes, error=error)


def missing_intervals(laws: Sequence[FittedLaw], ratios: pd.DataFrame) -> Iterator[Finding]:
    """Warn of each cause for which a law lost points, or a law or a ratio has no interval."""
    for kind in (Kind.LIMIT_TOO_CLOSE, Kind.COARSE_LADDER, Kind.NO_SPREAD):  # named by status
        affected = [
            law
            for law in laws
            if kind in law.left_out or any(p.status == kind for p in law.parameters.values())
        ]
        rows = ratios[ratios["status"] == kind]
        if affected or len(rows):
            cells = [results for law in affected for results in law.cells]
            yield Finding(kind, [*cells, *rows["cell"]], laws=len(affected), ratios=len(rows))


def not_seen_far_enough(grid: Grid) -> Iterator[Finding]:
    """Warn of cells with an N that were not followed to where the risk may peak.

    That is N = d, or N = the learner's number of features.
    """
    answered = dict.fromkeys(p.results for p in grid.points() if not math.isnan(p.estimate.high))
    seen = {results: results.checked_to or 0 for results in answered}
    short_of_d = [each for each in seen if seen[each] < each.cell.labels["d"]]
    if short_of_d:
        yield Finding(Kind.SHORT_OF_D, short_of_d, sizes=[seen[each] for each in short_of_d])
    others = [each for each in seen if each not in short_of_d]
    if short := [each for each in others if seen[each] < (each.cell.n_features or 0)]:
        sizes, features = [seen[each] for each in short], [each.cell.n_features for each in short]
        yield Finding(Kind.SHORT_OF_FEATURES, short, sizes=sizes, features=features)


def table_warnings(grid: Grid) -> Iterator[Finding]:
    """List the n.values that a table is too small for, and what was changed in a user's data."""
    for results in grid.cells:
        cell = results.cell
        if cell.cut_at and cell.ladder and cell.ladder["values"]:
            yield Finding(Kind.SIZES_LEFT_OUT, [results], last=cell.cut_at, rows=cell.population)
    for note in dict.fromkeys(note for results in grid.cells for note in results.cell.notes):
        yield Finding(Kind.DATA_NOTE, (r for r in grid.cells if note in r.cell.notes), note=note)


# Where more samples make a learner worse


def clear_rise(low: Floats, middle: Floats, high: Floats) -> tuple[int, int] | None:
    """Return the positions of a curve's dip and of the peak after it, or None if it never rises.

    A curve rises where its lower limit is above its upper limit at some smaller size.

    >>> middle = np.array([3.0, 1.0, 5.0, 2.0])
    >>> clear_rise(middle - 1, middle, middle + 1)
    (1, 2)
    """
    rounding = 1e-12 * np.abs(middle).max()
    risen = np.flatnonzero(low > np.minimum.accumulate(high) + rounding)
    if not len(risen):
        return None
    peak = int(risen[middle[risen].argmax()])
    return int(middle[:peak].argmin()), peak


def median_rises(curve: pd.DataFrame) -> Iterator[Finding]:
    """Find the highest rise of a median risk to well above the 95% quantile at a smaller size."""
    rises = []
    rows = curve[np.isfinite(curve["risk_q50"].astype(float)) & (curve["trials"] >= _FEWEST_TRIALS)]
    for _, part in rows.groupby("cell", sort=False):
        median, high = part[["risk_q50", "risk_q95"]].to_numpy(float).T
        if rise := clear_rise(median, median, _LEAST_RISE * np.nan_to_num(high, nan=np.inf)):
            rises.append(records_of(part.iloc[list(rise)]))
    if rises:
        rises.sort(key=lambda rise: rise[0]["risk_q50"] - rise[1]["risk_q50"])
        cells, (dip, peak) = [rise[0]["cell"] for rise in rises], rises[0]
        yield Finding(Kind.CURVE_RISES, cells, dip=dip, peak=peak, others=cells[1:])


def tail_rises(grid: Grid) -> Iterator[Finding]:
    """Warn of the cells whose tail falls to δ and then rises, with the numbers of the first."""
    rises = []
    for point in grid.points():
        if plain := point.results.plain:
            low, p, high = plain.tails(point.eps)
            # Only a rise from within δ to clearly above it changes N(ε, δ).
            high = np.where(p <= point.delta, np.maximum(high, point.delta), np.inf)
            if rise := clear_rise(low, p, high):
                dip, peak = ({"n": plain.rungs[place], "p": p[place]} for place in rise)
                rises.append((point.results, {"row": answer_row(point), "dip": dip, "peak": peak}))
    if rises:
        cells = dict.fromkeys(results.cell.id for results, _ in rises)
        yield Finding(Kind.TAIL_RISES, cells, others=list(cells)[1:], **rises[0][1])
