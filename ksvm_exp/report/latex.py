"""The main table as LaTeX that needs no package."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ksvm_exp.analysis.grid import Record, cell_label, records_of
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.text.wording import NOT_MEASURED, STATUSES, one_line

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


def complexity_latex(data: ReportData) -> str:
    """Lay out N with one row a cell and one column an ε, in a table for each δ.

    A study of δ, which has more values of it than of ε, has δ across the columns instead.
    """
    table = data.with_cells("complexity")
    of_delta = table["delta"].nunique() > table["eps"].nunique()
    across, held = ("delta", "eps") if of_delta else ("eps", "delta")
    searched = {key for cell in data.cells["info"] for key in cell.search or []}
    keys = [key for key in data.keys if key in data.varying_keys or key in searched]
    subjects = [cell_label(row, [key for key in keys if key != "d"]) for row in records_of(table)]
    table = table.assign(subject=pd.factorize(pd.Series(subjects))[0])
    table = table.sort_values(["subject", "d"], kind="stable")
    blocks: list[str] = []
    for value in table[held].unique():
        title = rf"$N(\varepsilon, \delta)$ at ${_SYMBOLS[held]} = {_number(value)}$"
        title += r", with 95\% intervals" + ("" if data.finished else " (unfinished run)")
        answers: dict[str, dict[float, Record]] = {}
        rows = records_of(table[table[held] == value])
        for row, name in zip(rows, _line_names(rows, keys), strict=True):
            answers.setdefault(name, {})[row[across]] = row
        blocks += _tables(title, answers, _SYMBOLS[across], f"{data.setup} {data.source}")
    return "\n".join(blocks)


def _line_names(rows: list[Record], keys: list[str]) -> Iterator[str]:
    """Name each row's line of the table.

    A value that follows d, or was searched, is shown as its number. One that follows ε or δ
    stays as typed, so that its cells share a line.
    """
    numbers: dict[tuple[str, str], set[Any]] = {}
    for row in rows:
        for key in row["info"].derived:
            numbers.setdefault((cell_label(row, keys), key), set()).add(row["info"].labels[key])
    for row in rows:
        cell, line = row["info"], cell_label(row, keys)
        shown = [k for k in cell.derived if k in (cell.search or []) or len(numbers[line, k]) == 1]
        yield cell_label(row | {key: cell.labels[key] for key in shown}, keys)


def tabular(
    title: str,
    heads: Sequence[str],
    rows: Sequence[Sequence[str]],
    name_share: float | None = None,
    notes: Sequence[str] = (),
) -> str:
    """Make a table of text that is LaTeX already. Names wrap at `name_share` of the line."""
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
    """Split the answers into tables that fit a page. `answers` has each line's rows by column."""
    values = sorted({value for line in answers.values() for value in line}, reverse=True)
    rows = {value: [line.get(value) for line in answers.values()] for value in values}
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
                    body[-1].append(_entry(row, widths[value] if stacked else None))
                    statuses.add(row["status"] if row else None)
            notes = [
                f"{_mark(status)}{escape(status)}: {escape(words)}."
                for status, words in STATUSES.items()
                if status in statuses
            ]
            yield tabular(title, heads, body, name_share, [*notes, escape(setup)])


def _mark(status: str) -> str:
    """Return the letter of a status's footnote."""
    return rf"\textsuperscript{{{'abcdefgh'[list(STATUSES).index(status)]}}}"


def _answer(row: Record | None) -> list[str]:
    """Return N and its interval, or else what is known of N, in parts that may be stacked."""
    if row is None:
        return NOT_MEASURED.split()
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


def _entry(row: Record | None, stacked_in: float | None) -> str:
    parts = _answer(row)
    mark = "" if row is None or row["status"] == "resolved" else _mark(row["status"])
    if stacked_in is None or len(parts) == 1:
        return " ".join(parts) + mark
    lines = rf"\strut {parts[0]}{mark} \par {parts[1]}\strut"
    return rf"\parbox[t]{{{stacked_in - _GAP:.0f}pt}}{{\raggedleft {lines}}}"


def _column_width(rows: list[Record | None], stacked: bool) -> float:
    widths = [9 * _DIGIT]  # its head
    for row in rows:
        parts = _answer(row)
        text = parts[-1] if stacked else " ".join(parts)
        widths.append(sum(_DIGIT if char.isalnum() else _PUNCTUATION for char in text))
    return math.ceil(max(widths)) + 1 + _GAP


def _number(value: Any) -> str:
    front, _, power = f"{value:g}".partition("e")
    if not power:
        return front
    return ("" if front == "1" else rf"{front} \cdot ") + f"10^{{{int(power)}}}"


def _chunks(items: list[Any], most: int) -> Iterator[list[Any]]:
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return (items[start : start + size] for start in range(0, len(items), size))
