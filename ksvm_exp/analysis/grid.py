"""A run's cells, the settings (ε, δ) at which each is read, and the keys that tell them apart."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import pandas as pd

from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.analysis.complexity import Estimate
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.schema import NAME_KEYS, key_columns, key_values, with_defaults

Record = dict[str, Any]
Row: TypeAlias = Mapping[str, Any] | pd.Series
_T = TypeVar("_T")

GROUPS = NAME_KEYS[:3]


class Point(NamedTuple):
    """A cell at one ε and δ: one row of complexity.csv."""

    results: CellResults
    eps: float
    delta: float

    @property
    def d(self) -> int:
        return int(self.results.cell.labels["d"])

    @property
    def estimate(self) -> Estimate:
        return self.results.estimate(self.eps, self.delta)


@dataclass(frozen=True)
class Grid:
    cells: list[CellResults]
    eps: tuple[float, ...]  # every value at which some cell is read, descending
    delta: tuple[float, ...]
    keys: list[str]  # the columns that tell the cells apart, with which every table begins
    _key_values: dict[str, Record]  # by cell id

    @classmethod
    def of(
        cls, run: StoredRun, eps: Sequence[float], delta: Sequence[float], best_risk: float | None
    ) -> "Grid":
        """Read a stored run. `eps` and `delta` apply to cells that record none of their own."""
        stated = list({tuple(cell.labels): cell.labels for cell in run.cells}.values())
        cells = [replace(cell, labels=with_defaults(cell.labels, stated)) for cell in run.cells]
        results = [CellResults(cell, run.request(cell), run.rows, best_risk) for cell in cells]
        return cls.of_cells(results, eps, delta, run.manifest["swept"])

    @classmethod
    def of_cells(
        cls,
        results: list[CellResults],
        eps: Sequence[float] = (),
        delta: Sequence[float] = (),
        swept: Iterable[str] = (),
    ) -> "Grid":
        cells = [each.cell for each in results]
        columns = key_columns([cell.labels for cell in cells], swept)
        every_eps = {value for cell in cells for value in cell.eps or eps}
        every_delta = {value for cell in cells for value in cell.delta or delta}
        return cls(
            results,
            tuple(sorted(every_eps, reverse=True)),
            tuple(sorted(every_delta, reverse=True)),
            list(columns),
            {cell.id: key_values(cell.labels, columns) for cell in cells},
        )

    def eps_of(self, results: CellResults) -> list[float]:
        return [eps for eps in results.cell.eps or self.eps if results.cell.measures(eps)]

    def delta_of(self, results: CellResults) -> list[float]:
        return list(results.cell.delta or self.delta)

    def points(self) -> Iterator[Point]:
        for results in self.cells:
            for eps in self.eps_of(results):
                yield from (Point(results, eps, delta) for delta in self.delta_of(results))

    def keys_of(self, *cells: CellResults) -> Record:
        """Return the key columns of these cells, with None where they differ."""
        first, *others = (self._key_values[results.cell.id] for results in cells)
        return {k: v if all(other[k] == v for other in others) else None for k, v in first.items()}

    def table(self, records: Iterable[Record], columns: Sequence[str]) -> pd.DataFrame:
        """Make a table of the key columns, followed by `columns`."""
        return pd.DataFrame(list(records), columns=[*self.keys, *columns]).infer_objects()


def grouped(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    """Group items by `key`, in the order of first appearance."""
    groups: dict[Hashable, list[_T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def value_text(value: object) -> str:
    """Format the value of a key. A float gets at most six digits."""
    return f"{value:g}" if isinstance(value, float) else str(value)


def cell_label(keys: Row, columns: Sequence[str]) -> str:
    """Join the given key columns into a label, such as "margin, rbf, svm, d=8, sigma=0.5"."""
    parts = []
    for key in columns:
        value = keys[key]
        if pd.isna(value) or (key == "kernel" and value == "none"):
            continue
        shown = value_text(value)
        parts.append(shown if key in GROUPS else f"{key.rpartition('.')[2]}={shown}")
    return ", ".join(parts)


def varying_keys(grid: Grid) -> list[str]:
    """Return the key columns that differ between cells, and the distribution in any case."""
    shared = grid.keys_of(*grid.cells)
    return [key for key in grid.keys if shared[key] is None or key == "distribution"]


def records_of(table: pd.DataFrame) -> list[Record]:
    """Return a table's rows as dictionaries; quicker than `to_dict`."""
    columns = list(table.columns)
    return [dict(zip(columns, row, strict=True)) for row in table.to_numpy(object).tolist()]


def answer_row(point: Point) -> Record:
    """Return the columns of complexity.csv that state a point's N."""
    n, low, high = point.estimate.rounded
    place = {"cell": point.results.cell.id, "d": point.d, "eps": point.eps, "delta": point.delta}
    return place | {"n_star": n, "n_low": low, "n_high": high, "status": point.estimate.status}


def keys_as_typed(grid: Grid, results: CellResults) -> Record:
    """Return a cell's key columns. A value that follows d or ε stands as typed, such as "auto"."""
    typed = results.cell.derived
    return {key: typed.get(key, value) for key, value in grid.keys_of(results).items()}


def naming_keys(cells: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """Return the keys that tell these cells apart, and the distribution in any case."""
    return [key for key in keys if key == "distribution" or cells[key].nunique() > 1]


def is_distribution_key(key: str) -> bool:
    return key.partition(".")[0] == "distribution"


def is_learner_key(key: str) -> bool:
    return key.partition(".")[0] in ("kernel", "learner")


def learner_keys(grid: Grid) -> list[str]:
    """Return the keys that tell the learners of a run apart."""
    cells = pd.DataFrame(keys_as_typed(grid, results) for results in grid.cells)
    return list(filter(is_learner_key, naming_keys(cells, grid.keys)))


class Setting(NamedTuple):
    eps: float
    delta: float

    def __str__(self) -> str:
        return f"ε={self.eps:g}, δ={self.delta:g}"

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["eps"] == self.eps) & (table["delta"] == self.delta)]


def ranked_settings(answers: pd.DataFrame) -> list[Setting]:
    """Rank the settings for a summary, without looking at the size of any N.

    The first is the one measured at the largest d in most families. Among equals it has the most
    resolved rows, then the smallest ε, and then the largest δ, which is the best measured.
    `answers` has the rows of complexity.csv, each with its cell's `family`.
    """
    largest_d = answers.groupby("family")["d"].transform("max")
    merits = answers.assign(
        reaching=answers["family"].where(answers["d"] == largest_d),
        resolved=answers["status"] == "resolved",
    )
    merits = merits.groupby(["eps", "delta"]).agg({"reaching": "nunique", "resolved": "sum"})
    order = merits.sort_values(
        ["reaching", "resolved", "eps", "delta"], ascending=[False, False, True, False]
    )
    return [Setting(float(eps), float(delta)) for eps, delta in order.index]
