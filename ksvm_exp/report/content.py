"""The tables that figures and pages are made from, for one run or for several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from ksvm_exp.analysis.mean_curve import follows_mean_law
from ksvm_exp.analysis.names import GROUPS, keys_as_typed, naming_keys, setup_sentence
from ksvm_exp.analysis.results import Analysis
from ksvm_exp.analysis.rivals import run_sentences
from ksvm_exp.analysis.setting import Setting, ranked_settings
from ksvm_exp.analysis.wording import SYMBOLS, records_of
from ksvm_exp.store.schema import NAME_KEYS

PARAMETER_FIGURES = tuple(f"n_vs_parameter_{place}" for place in range(1, 5))


@dataclass(frozen=True)
class Content:
    tables: dict[str, pd.DataFrame]
    cells: pd.DataFrame  # one row a cell: its keys as typed, its id, and what is known of it
    keys: list[str]
    finished: bool
    findings: list[str]
    selected: tuple[str, ...] = ()  # the keys whose values a user has picked

    @classmethod
    def of(cls, analysis: Analysis) -> "Content":
        grid = analysis.grid
        cells = pd.DataFrame(
            {
                **keys_as_typed(grid, measured),
                "cell": measured.cell.id,
                "family": measured.cell.family,
                "features": measured.cell.vc_dimension,
                "margin_ratio": measured.cell.radius_over_margin_squared,
                "mean_law": measured.cell.facts["mean_risk_law"]
                if follows_mean_law(measured)
                else 0,
                "info": measured.cell,
            }
            for measured in grid.cells
        )
        return cls(analysis.tables, cells, grid.keys, analysis.finished, analysis.findings)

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
        content = cls(tables, cells, keys, all(part.finished for part in parts.values()), [])
        grids = {name: analysis.grid for name, analysis in analyses.items()}
        return replace(content, findings=list(run_sentences(grids, content.settings)))

    @cached_property
    def telling_keys(self) -> list[str]:
        """The keys that tell cells apart, and the distribution in any case."""
        return naming_keys(self.cells, self.keys)

    @cached_property
    def setup(self) -> str:
        return setup_sentence(self.cells["info"])

    @cached_property
    def settings(self) -> list[Setting]:
        """Every ε and δ, starting with those of the summary."""
        answers = self.with_cells("complexity")
        if "run" in answers:
            answers["family"] += answers["run"]
        return ranked_settings(answers)

    def with_cells(self, name: str) -> pd.DataFrame:
        """A table that has a `cell` column, with the keys and other columns of `cells`."""
        identity = [key for key in ("run", "cell") if key in self.cells]
        table = self.tables[name].astype(dict.fromkeys(identity, str))
        own = [column for column in table if column in identity or column not in self.cells]
        return table[own].merge(self.cells, on=identity)

    def one_cell_a_line(self, name: str) -> pd.DataFrame:
        """As `with_cells`, for a table against N.

        A family may have several cells at one d, each built or searched for another ε or δ.
        The one for the setting nearest the summary's is kept.
        """
        rows, answers = self.with_cells(name), self.with_cells("complexity")
        places = {setting: place for place, setting in enumerate(self.settings)}
        answers["place"] = [places[Setting(*pair)] for pair in answers[[*SYMBOLS]].to_numpy()]
        line = [key for key in ("run", "family", "d", "eps") if key in rows]
        best = answers.sort_values("place", kind="stable").drop_duplicates(line)
        return rows.merge(best[[*line, "cell"]])

    def favourites(self, name: str) -> list[float]:
        """The values of eps or delta, starting with the one to show when only one can be."""
        return list(dict.fromkeys(getattr(setting, name) for setting in self.settings))

    def hold(self, rows: pd.DataFrame, name: str) -> tuple[pd.DataFrame, str]:
        """The rows at the favourite eps or delta, and that in words.

        A run, distribution or learner that lacks it is shown at the best that it has.
        """
        values = self.favourites(name)
        rank = rows[name].map({value: place for place, value in enumerate(values)})
        subject = [key for key in ("run", *GROUPS) if key in rows]
        rows = rows[rank == rank.groupby([rows[key] for key in subject]).transform("min")]
        first = next((value for value in values if value in set(rows[name])), values[0])
        named = [key for key in subject if key in self.telling_keys]
        exceptions = dict.fromkeys(
            f"{row[name]:g} for {row.get('run') or ', '.join(row[key] for key in named)}"
            for row in records_of(rows[rows[name] != first])
        )
        words = f"{SYMBOLS[name]} = {first:g}"
        return rows, f"{words} (but {'; '.join(exceptions)})" if exceptions else words

    def where(self, chosen: Mapping[str, Sequence[Any]]) -> "Content":
        """Only the rows with these values of these keys, and the laws that run over them."""
        # A value such as ${d} may be picked as typed, or by a number that it stands for.
        typed, numbers = self.with_cells("complexity"), self.tables["complexity"]
        picked = pd.Series(True, index=numbers.index)
        for key, values in chosen.items():
            picked &= typed[key].isin(values) | numbers[key].isin(values)
        kept = numbers.assign(family=typed["family"])[picked]
        cells = self.cells[self.cells["cell"].isin(kept["cell"])]
        tables = {}
        for name, table in self.tables.items():
            for key in ("cell", "family", *chosen):
                if key in table:
                    table = table[table[key].isna() | table[key].isin(kept[key])]
            tables[name] = table
        return replace(self, tables=tables, cells=cells, selected=tuple(chosen))


def _stacked(tables: Mapping[str, pd.DataFrame], keys: Sequence[str]) -> pd.DataFrame:
    rest = dict.fromkeys(name for table in tables.values() for name in table if name not in keys)
    records = [
        {"run": run, **record} for run, table in tables.items() for record in records_of(table)
    ]
    return pd.DataFrame(records, columns=[*keys, *rest]).infer_objects()


def one_line(text: object) -> str:
    """A user's text with its control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
