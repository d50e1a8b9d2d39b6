"""The short table that opens a summary, in the terminal and in a notebook."""

import numpy as np
import pandas as pd

from ksvm_exp.analysis.grid import Record, describe
from ksvm_exp.analysis.wording import SYMBOLS, answer_text, counted, plain_number, records_of
from ksvm_exp.report.content import Content, one_line

_MOST_ROWS = 12
_WIDTH = 100  # letters
_GAP = 3


def summary_table(content: Content) -> tuple[str, pd.DataFrame]:
    """A heading, and a table of text that fits a terminal."""
    if len(content.tables["published"]) and "run" not in content.keys:
        return _published(content)
    setting, answers = content.settings[0], content.with_cells("complexity")
    keys = [key for key in content.telling_keys if key != "d"]
    answers["subject"] = [one_line(describe(row, keys)) for row in records_of(answers)]
    several_d, subjects = answers["d"].nunique() > 1, answers["subject"].nunique()

    # With d and the subjects on the table's two sides, it has one setting. Otherwise there is
    # room for the values of ε or δ, whichever has more.
    held = list(SYMBOLS)
    if not several_d or subjects == 1:
        across = "delta" if answers["delta"].nunique() > answers["eps"].nunique() else "eps"
        held.remove(across)
    words = []
    for name in held:
        answers, text = content.hold(answers, name)
        words.append(text.replace(" = ", "="))
    heading = f"N(ε, δ) at {', '.join(words)}, with 95% intervals"

    if several_d and subjects > 1:
        table = _pivot(answers.sort_values("d", kind="stable"), "d", "subject")
        table = table[answers["subject"].unique()]
        if _width(table) > _WIDTH:
            stacked = table.rename(columns=lambda name: name.replace(", ", ",\n"))
            table = stacked if _width(stacked) <= _WIDTH else _narrowed(table.T, table.index[-1])
            if table is not stacked and len(table.columns) < len(stacked):
                heading += " (some values of d; complexity.csv has all)"
                table = table[(table != "").any(axis=1)]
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
        by_d = str(table.index[0]).startswith("d=")
        table = table.iloc[_spread(len(table), _MOST_ROWS)] if by_d else table.head(_MOST_ROWS)
    return heading, table


def _label(key: str, value: float | str) -> str:
    return value if isinstance(value, str) else f"{SYMBOLS.get(key, key)}={plain_number(value)}"


def _pivot(answers: pd.DataFrame, down: str, across: str) -> pd.DataFrame:
    lines: dict[str, Record] = {}
    for row in records_of(answers):
        line = lines.setdefault(_label(down, row[down]), {})
        line[_label(across, row[across])] = answer_text(row)
    table = pd.DataFrame(list(lines.values()), index=list(lines)).fillna("")
    if across in SYMBOLS:
        values = sorted(answers[across].unique(), reverse=True)
        table = table[list(dict.fromkeys(_label(across, value) for value in values))]
    return table


def _width(table: pd.DataFrame) -> int:
    columns = (
        max(map(len, [*str(name).splitlines(), *column])) + _GAP for name, column in table.items()
    )
    return 2 + max(map(len, table.index)) + sum(columns)


def _narrowed(table: pd.DataFrame, keep: str) -> pd.DataFrame:
    """As many evenly spread columns as fit, and `keep` among them."""
    for count in range(len(table.columns), 0, -1):
        chosen = {keep, *table.columns[_spread(len(table.columns), count)]}
        narrow = table[[name for name in table.columns if name in chosen]]
        if _width(narrow) <= _WIDTH:
            return narrow
    return table[[keep]] if keep in table else narrow


def _spread(count: int, most: int) -> list[int]:
    """Evenly spread positions, with the last among them."""
    return sorted(round(place) for place in np.linspace(count - 1, 0, most))


def _published(content: Content) -> tuple[str, pd.DataFrame]:
    lines: dict[str, Record] = {}
    for row in records_of(content.tables["published"]):
        name = describe(row, content.telling_keys)
        line = lines.setdefault(name, {"published": f"{row['published_risk']:.3f}"})
        line[f"N={row['n']}"] = f"{row['mean_risk']:.3f} ± {row['mean_risk_se']:.3f}"
    table = pd.DataFrame(list(lines.values()), index=list(lines)).fillna("")
    return "Mean risk at the best C, ± one standard error", table
