"""Tables across cells: one learner against another, and the worst distribution."""

import copy
import math
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ksvm_exp.analysis.grid import Grid, Point, Record, describe
from ksvm_exp.analysis.laws import Parameter, summarise
from ksvm_exp.analysis.measured import Measured
from ksvm_exp.analysis.names import Names, keys_as_typed

_RATIOS = ["eps", "delta", "baseline", "ratio", "low", "high", "status", "cell", "baseline_cell"]
_WORST = ["eps", "delta", "n_star", "n_low", "n_high", "status", "distributions", "cell"]


def _is_distribution_key(key: str) -> bool:
    return key == "distribution" or key.startswith("distribution.")


def ratio_table(grid: Grid) -> pd.DataFrame:
    """Each learner's N over that of the first one, on the very same samples."""
    return grid.table(_ratio_records(grid), _RATIOS)


def _ratio_records(grid: Grid) -> Iterator[Record]:
    learner_keys = [key for key in Names(grid).keys if not _is_distribution_key(key)]
    baselines: dict[Hashable, Point] = {}
    for point in grid.points():
        measured = point.measured
        baseline = baselines.setdefault((measured.cell.sample, point.eps, point.delta), point)
        if baseline.measured.cell.family == measured.cell.family:
            continue
        ratio = ratio_of(point, baseline)
        yield grid.keys_of(measured) | {
            "eps": point.eps,
            "delta": point.delta,
            "baseline": describe(keys_as_typed(grid, baseline.measured), learner_keys),
            "ratio": ratio.estimate,
            "low": ratio.low,
            "high": ratio.high,
            "status": ratio.status,
            "cell": measured.cell.id,
            "baseline_cell": baseline.measured.cell.id,
        }


def ratio_of(point: Point, baseline: Point) -> Parameter:
    """One N over another; paired, if the two cells train on the same samples."""
    cells = point.measured, baseline.measured
    if cells[0].cell.sample == cells[1].cell.sample:
        trials = min(cell.plain.count if cell.plain else 0 for cell in cells)
        point = point._replace(measured=_first_trials(point.measured, trials))
        baseline = baseline._replace(measured=_first_trials(baseline.measured, trials))
    if not point.estimate.resolved:
        return Parameter("ratio", status=point.estimate.status)
    if not baseline.estimate.resolved:
        return Parameter("ratio", status=f"baseline_{baseline.estimate.status}")
    top, bottom = (p.measured.log_n(p.eps, p.delta) for p in (point, baseline))
    return summarise("ratio", top - bottom, logged=True)


def _first_trials(measured: Measured, trials: int) -> Measured:
    """With equal counts, two cells' resamples pick the same trials, which pairs them."""
    if measured.plain is None or trials in (0, measured.plain.count):
        return measured
    shorter = copy.copy(measured)
    shorter.plain, shorter.estimates = measured.plain.first(trials), {}
    return shorter


def worst_case_table(grid: Grid) -> pd.DataFrame:
    """The largest N over the run's distributions, which estimates the worst case from below."""
    groups: dict[Hashable, list[Point]] = {}
    for point in grid.points():
        keys = grid.keys_of(point.measured)
        rest = tuple(value for key, value in keys.items() if not _is_distribution_key(key))
        groups.setdefault((rest, point.eps, point.delta), []).append(point)
    return grid.table((_worst(grid, points) for points in groups.values()), _WORST)


def _worst(grid: Grid, points: list[Point]) -> Record:
    """An unresolved row may be the worst, unless it lies below the ladder."""
    n, low, high = np.array([point.estimate.whole for point in points]).T
    statuses = np.array([point.estimate.status for point in points])
    open_ended = np.isnan(high)
    size = np.where(statuses == "unreachable", math.inf, np.nan_to_num(np.fmax(n, low)))
    worst = int(np.argmax(np.where(open_ended | ~open_ended.any(), size, -1)))
    return {
        **grid.keys_of(points[worst].measured),
        **{"eps": points[0].eps, "delta": points[0].delta, "status": str(statuses[worst])},
        **{"n_star": n[worst], "n_low": np.fmax.reduce(low), "n_high": high.max()},
        **{"distributions": len(points), "cell": points[worst].measured.cell.id},
    }
