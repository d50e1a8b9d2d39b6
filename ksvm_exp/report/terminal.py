"""What a study or a comparison prints when it is done: a short table, and the main findings."""

import textwrap
from collections.abc import Iterable

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ksvm_exp.analysis.grid import Record, cell_label, records_of
from ksvm_exp.analysis.results import Analysis
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.text.wording import (
    NOT_MEASURED,
    SYMBOLS,
    answer_text,
    counted,
    one_line,
    plain_number,
)

_WIDTH = 100  # of the terminal's text, in letters
_MOST_ROWS = 16
_GAP = 3  # between columns
_LINES = 30  # of a summary, apart from its warnings
_FEWEST_FINDING_LINES = 20


def say(text: str = "", bullet: str = "") -> None:
    print("\n".join(_wrapped(text, bullet)), flush=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(warning, "warning: ")


def print_table(table: pd.DataFrame) -> None:
    """Print a table with its index. Text is never cut, nor read as rich's markup."""
    columns = (Column(Text(str(name)), justify="right") for name in table)
    printed = Table("", *columns, box=None, padding=(0, 1, 0, 2))
    for row in table.itertuples():
        printed.add_row(*(Text(str(entry)) for entry in row))
    Console(width=100 * _WIDTH, force_jupyter=False).print(printed)


def show_results(analysis: Analysis) -> None:
    show_report(ReportData.of(analysis))


def show_report(data: ReportData) -> None:
    """Print the setup, the summary's table, as many findings as fit a screen, and all warnings."""
    heading, table = summary_table(data)
    setup = _wrapped(data.setup, max_lines=3)
    print("", *setup, sep="\n")
    say(f"{heading}:")
    print_table(table)
    say()
    room = max(_LINES - len(setup) - len(table) - 5, _FEWEST_FINDING_LINES)
    for place, finding in enumerate(data.findings):
        room -= len(_wrapped(finding, "- "))
        if room < 0 < place:
            rest = counted(len(data.findings) - place, "more finding")
            say(f"The report, and `findings` in Python, have {rest}.", "- ")
            break
        say(finding, "- ")
    warn(data.warnings)


def _wrapped(text: str, bullet: str = "", max_lines: int | None = None) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
        max_lines=max_lines,
    )


def summary_table(data: ReportData) -> tuple[str, pd.DataFrame]:
    """Return a heading, and a table of text that fits a terminal."""
    if len(data.tables["published"]) and "run" not in data.keys:
        return _published(data)
    setting, answers = data.settings[0], data.with_cells("complexity")
    keys = [key for key in data.varying_keys if key in ("run", *data.names.keys)]
    keys = [key for key in keys if answers[key].nunique() > 1] or keys  # the setup has the rest
    answers["subject"] = [one_line(cell_label(row, keys)) for row in records_of(answers)]
    several_d, subjects = answers["d"].nunique() > 1, answers["subject"].nunique()

    # With d and the subjects on the table's two sides, it has one setting. Otherwise there is
    # room for the values of ε or δ, whichever has more.
    held = list(SYMBOLS)
    if not several_d or subjects == 1:
        across = "delta" if answers["delta"].nunique() > answers["eps"].nunique() else "eps"
        held.remove(across)
    words = []
    for name in held:
        answers, text = data.hold(answers, name)
        words.append(text.replace(" = ", "="))
    heading = f"N(ε, δ) at {', '.join(words)}, with 95% intervals"

    if several_d and subjects > 1:
        table = _pivot(answers.sort_values("d", kind="stable"), "d", "subject")
        table = _fitted(table[answers["subject"].unique()])
        if (table != NOT_MEASURED).to_numpy().sum() < len(answers):
            heading += " (some values of d; complexity.csv has all)"
    elif several_d:
        table = _pivot(answers.sort_values("d", kind="stable"), "d", across)
        heading += f", on {answers['subject'].iloc[0]}"
    else:
        if subjects > _MOST_ROWS:  # so that the best are the ones shown
            answers = answers.sort_values(["n_star", "n_high"], kind="stable")
        table = _pivot(answers, "subject", across)
        heading += f", for d={plain_number(answers['d'].iloc[0])}"
    if len(held) == 1:
        table = _narrowed(table, keep=_label(across, getattr(setting, across)))
    if len(table) > _MOST_ROWS:
        heading += f" ({_MOST_ROWS} of {counted(len(table), 'row')}; complexity.csv has all)"
        by_d = table.index.name == "d"
        table = table.iloc[_spread(len(table), _MOST_ROWS)] if by_d else table.head(_MOST_ROWS)
    return heading, table


def _label(key: str, value: float | str) -> str:
    return value if isinstance(value, str) else f"{SYMBOLS.get(key, key)}={plain_number(value)}"


def _pivot(answers: pd.DataFrame, down: str, across: str) -> pd.DataFrame:
    lines: dict[str, Record] = {}
    for row in records_of(answers):
        line = lines.setdefault(_label(down, row[down]), {})
        line[_label(across, row[across])] = answer_text(row)
    table = pd.DataFrame(list(lines.values()), index=list(lines)).fillna(NOT_MEASURED)
    table.index.name = down
    if across in SYMBOLS:
        values = sorted(answers[across].unique(), reverse=True)
        table = table[list(dict.fromkeys(_label(across, value) for value in values))]
    return table


def _width(table: pd.DataFrame) -> int:
    columns = (
        max(map(len, [*str(name).splitlines(), *column])) + _GAP for name, column in table.items()
    )
    return 3 + max(map(len, table.index)) + sum(columns)


def _fitted(table: pd.DataFrame) -> pd.DataFrame:
    """Rearrange a table of d against subjects until it fits the width, and at last drop some d."""
    stacked = table.rename(columns=lambda name: name.replace(", ", ",\n"))
    for candidate in (table, stacked, table.T):
        if _width(candidate) <= _WIDTH:
            return candidate
    entries = {f"{name}, {d}": text for name, column in table.items() for d, text in column.items()}
    measured = {name: text for name, text in entries.items() if text != NOT_MEASURED}
    if len(measured) <= _MOST_ROWS:
        return pd.DataFrame({"N": measured})
    narrow = _narrowed(table.T, keep=table.index[-1])
    return narrow[(narrow != NOT_MEASURED).any(axis=1)]


def _narrowed(table: pd.DataFrame, keep: str) -> pd.DataFrame:
    """Keep as many evenly spread columns as fit, and `keep` among them."""
    for count in range(len(table.columns), 0, -1):
        chosen = {keep, *table.columns[_spread(len(table.columns), count)]}
        narrow = table[[name for name in table.columns if name in chosen]]
        if _width(narrow) <= _WIDTH:
            return narrow
    return table[[keep]] if keep in table else narrow


def _spread(count: int, most: int) -> list[int]:
    """Return evenly spread positions, with the last among them."""
    return sorted(round(place) for place in np.linspace(count - 1, 0, most))


def _published(data: ReportData) -> tuple[str, pd.DataFrame]:
    lines: dict[str, Record] = {}
    for row in records_of(data.tables["published"]):
        name = cell_label(row, data.varying_keys)
        line = lines.setdefault(name, {"published": f"{row['published_risk']:.3f}"})
        line[f"N={row['n']}"] = f"{row['mean_risk']:.3f} ± {row['mean_risk_se']:.3f}"
    table = pd.DataFrame(list(lines.values()), index=list(lines)).fillna("")
    return "Mean risk at the best C, ± one standard error", table
