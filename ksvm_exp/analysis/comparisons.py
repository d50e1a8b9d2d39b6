"""One learner's N over another's."""

import copy
from collections.abc import Hashable, Iterator

import pandas as pd

from ksvm_exp.analysis.grid import Grid, Point, Record, describe
from ksvm_exp.analysis.laws import Parameter, summarise
from ksvm_exp.analysis.measured import Measured
from ksvm_exp.analysis.names import Names, is_distribution_key, keys_as_typed

_RATIOS = ["eps", "delta", "baseline", "ratio", "low", "high", "status", "cell", "baseline_cell"]


def ratio_table(grid: Grid) -> pd.DataFrame:
    """Each learner's N over that of the first one, on the very same samples."""
    return grid.table(_ratio_records(grid), _RATIOS)


def _ratio_records(grid: Grid) -> Iterator[Record]:
    learner_keys = [key for key in Names(grid).keys if not is_distribution_key(key)]
    baselines: dict[Hashable, Point] = {}
    for point in grid.points():
        measured = point.measured
        sample = measured.cell.labels["distribution"], measured.cell.sample
        baseline = baselines.setdefault((sample, point.eps, point.delta), point)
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
