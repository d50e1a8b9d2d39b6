"""What the terminal, the figures and the page are made from, for one run or for several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from ksvm_exp.analysis.comparisons import compare_runs
from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import (
    GROUPS,
    Setting,
    keys_as_typed,
    naming_keys,
    ranked_settings,
    records_of,
)
from ksvm_exp.analysis.laws import follows_mean_law
from ksvm_exp.analysis.results import Analysis
from ksvm_exp.report.text.names import Names, setup_sentence
from ksvm_exp.report.text.sentences import sentence
from ksvm_exp.report.text.wording import (
    SYMBOLS,
    extent,
    listed,
)
from ksvm_exp.store.schema import NAME_KEYS


@dataclass(frozen=True)
class ReportData:
    """The tables of one or more analyses, which a figure may narrow, and their sentences."""

    runs: Mapping[str, Analysis]  # by name; a lone run has the name ""
    tables: dict[str, pd.DataFrame]
    cells: pd.DataFrame  # one row a cell: its keys as typed, its id, and what is known of it
    keys: list[str]
    found: list[Finding]  # the findings as data; `findings` words them
    selected: tuple[str, ...] = ()  # the keys whose values a user has picked

    @classmethod
    def of(cls, analysis: Analysis) -> "ReportData":
        grid = analysis.grid
        cells = pd.DataFrame(
            {
                **keys_as_typed(grid, results),
                "cell": results.cell.id,
                "family": results.cell.family,
                "features": results.cell.vc_dimension,
                "margin_ratio": results.cell.radius_over_margin_squared,
                "mean_law": results.cell.facts["mean_risk_law"] if follows_mean_law(results) else 0,
                "info": results.cell,
                "results": results,
            }
            for results in grid.cells
        )
        return cls({"": analysis}, analysis.tables, cells, grid.keys, analysis.findings)

    @classmethod
    def of_several(cls, runs: Mapping[str, Analysis]) -> "ReportData":
        """Stack the runs' tables, and compare the runs. All are summarised at one setting."""
        settings = cls._stack(runs).settings
        data = cls._stack({name: run.summarised_at(settings) for name, run in runs.items()})
        ratios, found = compare_runs({name: run.grid for name, run in runs.items()}, settings)
        return replace(data, tables=data.tables | {"run_ratios": ratios}, found=found)

    @classmethod
    def _stack(cls, runs: Mapping[str, Analysis]) -> "ReportData":
        """Give every table a `run` column, and the key columns of all the runs."""
        parts = {name: cls.of(analysis) for name, analysis in runs.items()}
        parameters = {key for part in parts.values() for key in part.keys} - set(NAME_KEYS)
        keys = ["run", *NAME_KEYS, *sorted(parameters)]
        tables = {
            table: _stacked({name: part.tables[table] for name, part in parts.items()}, keys)
            for table in next(iter(parts.values())).tables
        }
        cells = _stacked({name: part.cells for name, part in parts.items()}, keys)
        return cls(runs, tables, cells, keys, [])

    @property
    def finished(self) -> bool:
        return all(analysis.finished for analysis in self.runs.values())

    @cached_property
    def names(self) -> Names:
        return Names(analysis.grid for analysis in self.runs.values())

    @cached_property
    def findings(self) -> list[str]:
        return [sentence(finding, self.names) for finding in self.found]

    def sentences(self, *kinds: Kind) -> list[str]:
        """Word the findings of these kinds, for a caption."""
        return [sentence(finding, self.names) for finding in self.found if finding.kind in kinds]

    @cached_property
    def warnings(self) -> list[str]:
        """Word the warnings. In a comparison, each starts with the name of its run."""
        warnings = []
        for run, analysis in self.runs.items():
            prefix, names = (f"{run}: ", Names([analysis.grid])) if run else ("", self.names)
            warnings += [prefix + sentence(warning, names) for warning in analysis.warnings]
        return warnings

    @cached_property
    def setup(self) -> str:
        return setup_sentence(self.cells["info"])

    @cached_property
    def source(self) -> str:
        """State what a quoted table or figure needs beside `setup`: trials, seed and version."""
        manifests = [analysis.run.manifest for analysis in self.runs.values()]
        seeds = dict.fromkeys(str(manifest["seed"]) for manifest in manifests)
        versions = dict.fromkeys(m.get("versions", {}).get("ksvm_exp", "") for m in manifests)
        requests = [results.request for results in self.cells["results"]]
        trials = extent([request.trials for request in requests])
        if any(request.fewer_trials for request in requests):
            trials += " near N, and fewer elsewhere (focus)"
        return f"Trials a cell: {trials}; seed {listed(seeds)}; ksvm_exp {listed(versions)}."

    @cached_property
    def varying_keys(self) -> list[str]:
        """The keys that tell cells apart, and the distribution in any case."""
        return naming_keys(self.cells, self.keys)

    @cached_property
    def settings(self) -> list[Setting]:
        """Every ε and δ, starting with those of the summary."""
        answers = self.with_cells("complexity")
        if "run" in answers:
            answers["family"] += answers["run"]
        return ranked_settings(answers)

    def with_cells(self, name: str) -> pd.DataFrame:
        """Join a table that has a `cell` column with the keys and other columns of `cells`."""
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
        """List the values of eps or delta, starting with the one to show when only one can be."""
        return list(dict.fromkeys(getattr(setting, name) for setting in self.settings))

    def hold(self, rows: pd.DataFrame, name: str) -> tuple[pd.DataFrame, str]:
        """Return the rows at the summary's eps or delta, and that value in words.

        A run, distribution or learner that lacks it is shown at the best that it has.
        """
        values = self.favourites(name)
        rank = rows[name].map({value: place for place, value in enumerate(values)})
        subject = [key for key in ("run", *GROUPS) if key in rows]
        rows = rows[rank == rank.groupby([rows[key] for key in subject]).transform("min")]
        first = next((value for value in values if value in set(rows[name])), values[0])
        named = [key for key in subject if key in self.varying_keys]
        exceptions = dict.fromkeys(
            f"{row[name]:g} for {row.get('run') or ', '.join(row[key] for key in named)}"
            for row in records_of(rows[rows[name] != first])
        )
        words = f"{SYMBOLS[name]} = {first:g}"
        return rows, f"{words} (but {'; '.join(exceptions)})" if exceptions else words

    def where(self, chosen: Mapping[str, Sequence[Any]]) -> "ReportData":
        """Keep only the rows with these values of these keys, and the laws that run over them."""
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
