"""The main table as LaTeX that needs no package."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ksvm_exp.analysis.grid import Record, describe
from ksvm_exp.analysis.wording import STATUSES, records_of
from ksvm_exp.report.content import Content, one_line

# A page of the article class, and text in \footnotesize. Widths are in points.
_PAGE_WIDTH, _MOST_LINES = 345, 48
_DIGIT, _PUNCTUATION, _LETTER, _GAP = 4.25, 2.6, 4.4, 6
_NARROWEST_NAME = 56
_SYMBOLS = {"eps": r"\varepsilon", "delta": r"\delta"}
_SPELLED = {
    "-": "-{}",  # -- and ?` would make ligatures
    "`": "{}`",
    "\\": r"\textbackslash{}",
    "|": r"\textbar{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r"\texttt{\char34}",
}
_MATHEMATICS = {
    "α": r"\alpha",
    "β": r"\beta",
    "γ": r"\gamma",
    "δ": r"\delta",
    "ε": r"\varepsilon",
    "η": r"\eta",
    "λ": r"\lambda",
    "μ": r"\mu",
    "ν": r"\nu",
    "π": r"\pi",
    "σ": r"\sigma",
    "√": r"\surd",
    "∝": r"\propto",
    "∞": r"\infty",
    "≈": r"\approx",
    "≤": r"\leq",
    "≥": r"\geq",
    "−": "-",
}
_SPELLED |= {char: f"${command}$" for char, command in _MATHEMATICS.items()}
_SPELLED |= {char: f"\\{char}" for char in "&%$#_{}"}
_SPELLED |= {char: f"{{{char}}}" for char in "[]*"}  # after a row's end they would be its options
_ESCAPES = str.maketrans(_SPELLED)


def escape(text: object) -> str:
    return one_line(text).translate(_ESCAPES)


def complexity_latex(content: Content) -> str:
    """One row a cell and one column an ε, in a table for each δ.

    A study of δ, which has more values of it than of ε, has δ across the columns instead.
    """
    table = content.with_cells("complexity")
    of_delta = table["delta"].nunique() > table["eps"].nunique()
    across, held = ("delta", "eps") if of_delta else ("eps", "delta")
    keys = content.telling_keys
    subjects = [describe(row, [key for key in keys if key != "d"]) for row in records_of(table)]
    table = table.assign(subject=pd.factorize(pd.Series(subjects))[0])
    table = table.sort_values(["subject", "d"], kind="stable")
    blocks: list[str] = []
    for value in table[held].unique():
        title = rf"$N(\varepsilon, \delta)$ at ${_SYMBOLS[held]} = {_number(value)}$"
        title += r", with 95\% intervals" + ("" if content.finished else " (unfinished run)")
        answers: dict[str, dict[float, Record]] = {}
        for row in records_of(table[table[held] == value]):
            answers.setdefault(describe(row | _following_d(row), keys), {})[row[across]] = row
        blocks += _tables(title, answers, _SYMBOLS[across], content.setup)
    return "\n".join(blocks)


def _following_d(row: Record) -> Record:
    """A row has one d, so it can show the number that a formula in d comes to."""
    cell = row["info"]
    return {key: cell.labels[key] for key, text in cell.derived.items() if "${d}" in text}


def tabular(
    title: str,
    heads: Sequence[str],
    rows: Sequence[Sequence[str]],
    name_share: float | None = None,
    notes: Sequence[str] = (),
) -> str:
    """All its text is LaTeX already. The first column wraps at `name_share` of the line."""
    first = "l"
    if name_share:
        first = rf"p{{{name_share:.2f}\linewidth}}"
        rows = [[rf"\raggedright {name}", *rest] for name, *rest in rows]
    head, *body = (" & ".join(row) + r" \\" for row in (heads, *rows))
    lines = [
        r"\begin{center}\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"{title}\par\nopagebreak\smallskip",
        rf"\begin{{tabular}}{{{first}{'r' * (len(heads) - 1)}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        *(rf"\par\nopagebreak\smallskip {note}" for note in notes),
        r"\end{center}",
    ]
    return "\n".join(lines) + "\n"


def _tables(
    title: str, answers: dict[str, dict[float, Record]], symbol: str, setup: str
) -> Iterator[str]:
    """As few as fit a page each. `answers` has each cell's rows by their column's value."""
    values = sorted({value for line in answers.values() for value in line}, reverse=True)
    rows = {value: [line[value] for line in answers.values() if value in line] for value in values}
    name_width = _LETTER * max(map(len, answers)) + _GAP
    widths = {value: _column_width(rows[value], stacked=False) for value in values}
    # To keep the columns together, names may wrap and intervals may go beneath their N.
    room = _PAGE_WIDTH - min(name_width, max(_NARROWEST_NAME, name_width / 3))
    if stacked := sum(widths.values()) > room:
        widths = {value: _column_width(rows[value], stacked=True) for value in values}
    fitting = len(values) if sum(widths.values()) <= room else int(room / max(widths.values()))
    for columns in _chunks(values, max(fitting, 1)):
        name_room = _PAGE_WIDTH - sum(widths[value] for value in columns)
        # A name that wraps leaves the ends of its lines empty.
        name_lines = 1 if name_width <= name_room else math.ceil(1.3 * name_width / name_room)
        name_share = (name_room - 2 * _GAP) / _PAGE_WIDTH if name_lines > 1 else None
        row_lines = max(name_lines, 2 if stacked else 1)
        heads = ["", *(f"${symbol} = {_number(value)}$" for value in columns)]
        names = [name for name, line in answers.items() if line.keys() & set(columns)]
        for some in _chunks(names, max(_MOST_LINES // row_lines, 1)):
            body, statuses = [], set()
            for name in some:
                body.append([escape(name)])
                for value in columns:
                    row = answers[name].get(value)
                    body[-1].append(_entry(row, widths[value] if stacked else None) if row else "")
                    statuses.add(row["status"] if row else None)
            notes = [
                f"{_mark(status)}{escape(status)}: {escape(words)}."
                for status, words in STATUSES.items()
                if status in statuses
            ]
            yield tabular(title, heads, body, name_share, [*notes, escape(setup)])


def _mark(status: str) -> str:
    """The letter of a status's footnote."""
    return rf"\textsuperscript{{{'abcdefgh'[list(STATUSES).index(status)]}}}"


def _answer(row: Record) -> list[str]:
    """N and its interval, or else what is known of N."""
    n, low, high = row["n_star"], row["n_low"], row["n_high"]
    if row["status"] == "resolved":
        return [f"{n:,.0f}", f"[{low:,.0f}, {high:,.0f}]"]
    if not math.isnan(n):
        return [f"{n:,.0f}", f"[?, {high:,.0f}]"]
    if not math.isnan(low):
        return [rf"$\geq$ {low:,.0f}"]
    if not math.isnan(high):
        return [rf"$\leq$ {high:,.0f}"]
    return [r"$\infty$" if row["status"] == "unreachable" else "?"]


def _entry(row: Record, stacked_in: float | None) -> str:
    parts = _answer(row)
    mark = "" if row["status"] == "resolved" else _mark(row["status"])
    if stacked_in is None or len(parts) == 1:
        return " ".join(parts) + mark
    lines = rf"\strut {parts[0]}{mark} \par {parts[1]}\strut"
    return rf"\parbox[t]{{{stacked_in - _GAP:.0f}pt}}{{\raggedleft {lines}}}"


def _column_width(rows: list[Record], stacked: bool) -> float:
    widths = [9 * _DIGIT]  # its head
    for row in rows:
        parts = _answer(row)
        text = parts[-1] if stacked else " ".join(parts)
        widths.append(sum(_DIGIT if char.isdigit() else _PUNCTUATION for char in text))
    return math.ceil(max(widths)) + 1 + _GAP


def _number(value: Any) -> str:
    front, _, power = f"{value:g}".partition("e")
    if not power:
        return front
    return ("" if front == "1" else rf"{front} \cdot ") + f"10^{{{int(power)}}}"


def _chunks(items: list[Any], most: int) -> Iterator[list[Any]]:
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return (items[start : start + size] for start in range(0, len(items), size))
