"""What `run` and `load` return."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ksvm_exp.analysis.results import Analysis
from ksvm_exp.analysis.tables import trials_table


def _table(name: str) -> Any:
    return property(lambda self: self._analysis.tables[name], doc=f"The rows of {name}.csv.")


@dataclass(frozen=True)
class Results:
    """A run's tables as DataFrames, with its findings and warnings as sentences."""

    directory: Path
    finished: bool
    findings: list[str] = field(repr=False)
    warnings: list[str] = field(repr=False)
    _analysis: Analysis = field(repr=False, compare=False)

    curve = _table("curve")
    tail = _table("tail")
    complexity = _table("complexity")
    growth = _table("growth")
    verdicts = _table("verdicts")
    bounds = _table("bounds")
    ratios = _table("ratios")
    worst_case = _table("worst_case")

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row a fit: the stored rows that the tables rest on, with their excess."""
        return trials_table(self._analysis.grid)


def results_of(analysis: Analysis) -> Results:
    directory = analysis.run.directory
    return Results(directory, analysis.finished, analysis.findings, analysis.warnings, analysis)
