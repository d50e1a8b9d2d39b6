"""What `run` and `load` return."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ksvm_exp.analysis.results import Analysis
from ksvm_exp.analysis.tables import trials_table
from ksvm_exp.report.data import ReportData

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _table(name: str) -> Any:
    return property(lambda self: self._analysis.tables[name], doc=f"The rows of {name}.csv.")


@dataclass(frozen=True)
class Results:
    """A run's tables as DataFrames, with its findings and warnings as sentences.

    Attributes
    ----------
    directory : Path
        Where the run is stored.
    finished : bool
        False if the numbers rest on only some of the trials.
    findings, warnings : list of str
        What the study shows, the main answer first, and what to know before quoting it.
    complexity : DataFrame
        N(ε, δ) with its interval and status, in one row for each cell, ε and δ.
    curve, tail, growth, verdicts, bounds, ratios, worst_case, bracket, search : DataFrame
        The rows of the CSV file of that name.
    trials : DataFrame
        One row a fit.

    Examples
    --------
    >>> from ksvm_exp import run
    >>> words = "kernel=linear d=[2,4] eps=0.2 delta=0.3 trials=20 n_jobs=1 figures=false"
    >>> results = run(*words.split())
    >>> results.complexity["d"].tolist()
    [2, 4]
    """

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
    bracket = _table("bracket")
    search = _table("search")

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row a fit: the stored rows that the tables rest on, with their excess."""
        return trials_table(self._analysis.grid)

    def plot(
        self, name: str, ax: "Axes | Sequence[Axes] | None" = None, **selection: Any
    ) -> "Figure":
        """Draw one of the run's figures. No file and no Matplotlib setting is changed.

        Parameters
        ----------
        name : str
            As in the run's figures/ directory, such as "n_vs_d" or "learning_curves".
        ax : Axes or sequence of Axes, optional
            Where to draw. A single Axes takes all the lines; a sequence takes one panel each.
        **selection
            The value, or a list of values, to show of a key: `eps=0.1`, `d=[2, 8]`,
            `learner="svm"`. A parameter goes by its last word, as in `sigma=2`.

        Returns
        -------
        Figure
            A new one, or the one that `ax` belongs to.

        Examples
        --------
        >>> from ksvm_exp import run
        >>> words = "kernel=linear d=[2,4] eps=0.2 delta=0.3 trials=20 n_jobs=1 figures=false"
        >>> figure = run(*words.split()).plot("learning_curves", d=4)
        >>> figure.axes[0].get_xlabel()
        'training samples N'
        """
        from ksvm_exp.report.plot import plot  # matplotlib is slow to import

        return plot(ReportData.of(self._analysis), name, ax, selection)

    def _repr_html_(self) -> str:
        from ksvm_exp.report.page.study import short_view

        return short_view(self._analysis)


def results_of(analysis: Analysis) -> Results:
    data = ReportData.of(analysis)
    findings = [*data.findings, data.setup]
    return Results(analysis.run.directory, analysis.finished, findings, data.warnings, analysis)
