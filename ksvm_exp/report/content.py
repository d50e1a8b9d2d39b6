"""The tables that figures and pages are made from, for one run or for several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ksvm_exp.analysis.growth import follows_mean_law
from ksvm_exp.analysis.results import Analysis
from ksvm_exp.store.schema import NAME_KEYS

SYMBOLS = {"eps": "ε", "delta": "δ"}
PARAMETER_FIGURES = tuple(f"n_vs_parameter_{place}" for place in range(1, 5))


@dataclass(frozen=True)
class Content:
    tables: dict[str, pd.DataFrame]
    cells: pd.DataFrame  # one row a cell: its keys, its id, and what figures need of its theory
    keys: list[str]
    finished: bool

    @classmethod
    def of(cls, analysis: Analysis) -> "Content":
        grid = analysis.grid
        cells = pd.DataFrame(
            {
                **grid.keys_of(measured),
                "cell": measured.cell.id,
                "only_eps": measured.cell.only_eps,
                "features": measured.cell.vc_dimension,
                "margin_ratio": measured.cell.radius_over_margin_squared,
                "mean_law": follows_mean_law(measured),
            }
            for measured in grid.cells
        )
        return cls(analysis.tables, cells, grid.keys, analysis.finished)

    @classmethod
    def of_several(cls, analyses: Mapping[str, Analysis]) -> "Content":
        """Every table gains a `run` column, and the key columns of all the runs."""
        parts = {name: cls.of(analysis) for name, analysis in analyses.items()}
        parameters = {key for part in parts.values() for key in part.keys} - set(NAME_KEYS)
        keys = ["run", *NAME_KEYS, *sorted(parameters)]
        tables = {
            table: _stacked({name: part.tables[table] for name, part in parts.items()}, keys)
            for table in next(iter(parts.values())).tables
        }
        cells = _stacked({name: part.cells for name, part in parts.items()}, keys)
        return cls(tables, cells, keys, all(part.finished for part in parts.values()))

    @cached_property
    def telling_keys(self) -> list[str]:
        """The keys that tell cells apart, and the distribution in any case."""
        cells = self.cells
        free = cells[cells["only_eps"].isna()]  # in the other cells, the mass only repeats ε
        return [
            key
            for key in self.keys
            if key == "distribution"
            or (
                cells[key].nunique(dropna=False) > 1
                and (not key.endswith(".mass") or free[key].notna().any())
            )
        ]

    def with_theory(self, name: str) -> pd.DataFrame:
        """A table that has a `cell` column, joined with what `cells` knows."""
        identity = [key for key in ("run", "cell") if key in self.cells]
        theory = self.cells.drop(columns=[key for key in self.keys if key != "run"])
        return self.tables[name].astype(dict.fromkeys(identity, str)).merge(theory, on=identity)

    def favourites(self, name: str) -> list[float]:
        """The values of eps or delta, starting with the one to show when only one can be.

        That is the one that most runs have, then the one with most resolved rows, and then, as in
        the findings, the smallest ε or the largest δ.
        """
        table = self.tables["complexity"]

        def merit(value: float) -> tuple[int, int, float]:
            rows = table[table[name] == value]
            runs = rows["run"].nunique() if "run" in rows else 1
            return runs, (rows["status"] == "resolved").sum(), -value if name == "eps" else value

        return sorted(map(float, table[name].unique()), key=merit, reverse=True)

    def hold(self, rows: pd.DataFrame, name: str) -> tuple[pd.DataFrame, str]:
        """The rows at the favourite eps or delta, and that in words. A run may lack it."""
        values, symbol = self.favourites(name), SYMBOLS[name]
        words = f"{symbol} = {values[0]:g}"
        if "run" not in self.keys:
            return rows[rows[name] == values[0]], words
        chosen = {
            run: next(value for value in values if value in set(part))
            for run, part in self.tables["complexity"].groupby("run", sort=False)[name]
        }
        others = [f"{value:g} for {run}" for run, value in chosen.items() if value != values[0]]
        words += f" (but {', '.join(others)})" if others else ""
        return rows[rows[name] == rows["run"].map(chosen)], words


def _stacked(tables: Mapping[str, pd.DataFrame], keys: Sequence[str]) -> pd.DataFrame:
    rest = [column for column in next(iter(tables.values())) if column not in keys]
    records = [
        {"run": run, **record} for run, table in tables.items() for record in records_of(table)
    ]
    return pd.DataFrame(records, columns=[*keys, *rest]).infer_objects()


def records_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    columns = list(table.columns)
    return [dict(zip(columns, row, strict=True)) for row in table.itertuples(index=False)]


def one_line(text: object) -> str:
    """A user's text with its control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
