"""What a study prints: its plan, and then a short table with the findings."""

import sys
import textwrap
from collections.abc import Iterable

import pandas as pd

from ksvm_exp.analysis.findings import answer_text, subject_keys
from ksvm_exp.analysis.grid import describe
from ksvm_exp.analysis.results import Analysis

_WIDTH = 100
_MOST_ROWS = 30
_MOST_FINDINGS = 14


def say(text: str = "", bullet: str = "") -> None:
    indent = " " * len(bullet)
    options = {"break_long_words": False, "break_on_hyphens": False}
    print(textwrap.fill(text, _WIDTH, initial_indent=bullet, subsequent_indent=indent, **options))  # type: ignore[arg-type]
    sys.stdout.flush()


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, "warning: ")


def show_results(analysis: Analysis) -> None:
    say()
    if len(analysis.tables["published"]):
        _show_published(analysis)
    else:
        _show_answers(analysis)
    say()
    for finding in analysis.findings[:_MOST_FINDINGS]:
        say(finding, "- ")
    if len(analysis.findings) > _MOST_FINDINGS:
        say(f"The report has {len(analysis.findings) - _MOST_FINDINGS} more findings.", "- ")
    warn(analysis.warnings)


def _show_answers(analysis: Analysis) -> None:
    """One row a cell, and columns along δ or ε, whichever has more values."""
    grid, table = analysis.grid, analysis.tables["complexity"]
    across, held = ("delta", "eps") if len(grid.delta) > len(grid.eps) else ("eps", "delta")
    symbols = {"eps": "ε", "delta": "δ"}
    middle, columns = getattr(grid, held)[len(getattr(grid, held)) // 2], getattr(grid, across)
    if len(columns) > 3:
        columns = columns[0], columns[len(columns) // 2], columns[-1]
    rows = table[(table[held] == middle) & table[across].isin(columns)]
    keys = subject_keys(grid)
    lines: dict[str, dict[str, str]] = {}
    for _, row in rows.iterrows():
        heading = f"{symbols[across]}={row[across]:g}"
        lines.setdefault(describe(row, keys), {})[heading] = answer_text(row)
    say(f"N(ε, δ) at {symbols[held]}={middle:g}, with 95% intervals:")
    print_table(pd.DataFrame.from_dict(lines, orient="index").fillna("").head(_MOST_ROWS))
    if len(lines) > _MOST_ROWS:
        say(f"  and {len(lines) - _MOST_ROWS} more cells in complexity.csv")


def _show_published(analysis: Analysis) -> None:
    lines: dict[str, dict[str, str]] = {}
    for _, row in analysis.tables["published"].iterrows():
        name = describe(row, subject_keys(analysis.grid))
        line = lines.setdefault(name, {"published": f"{row['published_risk']:.3f}"})
        line[f"N={row['n']}"] = f"{row['mean_risk']:.3f} ± {row['mean_risk_se']:.3f}"
    say("Mean risk at the best C, ± one standard error:")
    print_table(pd.DataFrame.from_dict(lines, orient="index").fillna(""))


def print_table(table: pd.DataFrame) -> None:
    rows = [["", *map(str, table.columns)], *([*map(str, row)] for row in table.itertuples())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *values in rows:
        cells = (value.rjust(width + 3) for value, width in zip(values, widths[1:], strict=True))
        print(f"  {name.ljust(widths[0])}{''.join(cells)}")
