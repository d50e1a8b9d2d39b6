"""A run's measured cells, with the ε and δ at which they are read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from ksvm_exp.analysis.complexity import Estimate
from ksvm_exp.analysis.measured import Measured
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.schema import NAME_KEYS, key_columns, key_values, with_defaults

Record = dict[str, Any]

_NAMED_CELLS = 3


class Point(NamedTuple):
    """One answer: a cell at one ε and δ."""

    measured: Measured
    eps: float
    delta: float

    @property
    def d(self) -> int:
        return int(self.measured.cell.labels["d"])

    @property
    def estimate(self) -> Estimate:
        return self.measured.estimate(self.eps, self.delta)


@dataclass(frozen=True)
class Grid:
    cells: list[Measured]
    eps: tuple[float, ...]
    delta: tuple[float, ...]
    keys: list[str]
    _key_values: dict[str, Record]

    @classmethod
    def of(
        cls, run: StoredRun, eps: Sequence[float], delta: Sequence[float], best_risk: float | None
    ) -> "Grid":
        """Each cell is read at the ε and δ of its own grid; those given stand in if it has none."""
        stated = list({tuple(cell.labels): cell.labels for cell in run.cells}.values())
        cells = [replace(cell, labels=with_defaults(cell.labels, stated)) for cell in run.cells]
        columns = key_columns([cell.labels for cell in cells], run.manifest["swept"])
        every_eps = {value for cell in cells for value in cell.eps or eps}
        every_delta = {value for cell in cells for value in cell.delta or delta}
        return cls(
            [Measured(cell, run.scope(cell), run.rows, best_risk) for cell in cells],
            tuple(sorted(every_eps, reverse=True)),
            tuple(sorted(every_delta, reverse=True)),
            list(columns),
            {cell.id: key_values(cell.labels, columns) for cell in cells},
        )

    def eps_of(self, measured: Measured) -> list[float]:
        return [eps for eps in measured.cell.eps or self.eps if measured.cell.measures(eps)]

    def delta_of(self, measured: Measured) -> list[float]:
        return list(measured.cell.delta or self.delta)

    def points(self) -> Iterator[Point]:
        for measured in self.cells:
            for eps in self.eps_of(measured):
                yield from (Point(measured, eps, delta) for delta in self.delta_of(measured))

    def keys_of(self, *cells: Measured) -> Record:
        """The key columns of these cells; empty where they differ."""
        first, *others = (self._key_values[measured.cell.id] for measured in cells)
        return {k: v if all(other[k] == v for other in others) else None for k, v in first.items()}

    def table(self, records: Iterable[Record], columns: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame(list(records), columns=[*self.keys, *columns]).infer_objects()


def describe(keys: Record | pd.Series, columns: Sequence[str]) -> str:
    """A cell in words, such as "margin, rbf, svm, d=8, sigma=0.5", from the given key columns."""
    words = []
    for key in columns:
        value = keys[key]
        if pd.isna(value) or (key == "kernel" and value == "none"):
            continue
        shown = f"{value:g}" if isinstance(value, float) else str(value)
        words.append(shown if key in NAME_KEYS[:3] else f"{key.rpartition('.')[2]}={shown}")
    return ", ".join(words)


def telling_keys(grid: Grid) -> list[str]:
    """The key columns that differ between cells, and the distribution in any case."""
    shared = grid.keys_of(*grid.cells)
    return [key for key in grid.keys if shared[key] is None or key == "distribution"]


def named_cells(grid: Grid, cells: Sequence[Measured]) -> str:
    """The first few of these cells, in brackets."""
    unique, keys = list(dict.fromkeys(cells)), telling_keys(grid)
    names = "; ".join(describe(grid.keys_of(cell), keys) for cell in unique[:_NAMED_CELLS])
    rest = len(unique) - _NAMED_CELLS
    return f"({names}; and {rest} more cells)" if rest > 0 else f"({names})"
