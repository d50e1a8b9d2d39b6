"""The main table as LaTeX that needs no package."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ksvm_exp.analysis.grid import describe
from ksvm_exp.report.content import Content, one_line, records_of

_MOST_LETTERS, _MOST_ROWS, _GAP = 76, 36, 3  # what fits a page
_SYMBOLS = {"eps": r"\varepsilon", "delta": r"\delta"}
_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        # After a row's end, [ and * would be read as its options; -- and ?` make ligatures.
        **{char: f"{{{char}}}" for char in "[]*"},
        **{"-": "-{}", "`": "{}`", "\\": r"\textbackslash{}", "|": r"\textbar{}"},
        **{"~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}"},
        **{"ε": r"$\varepsilon$", "δ": r"$\delta$", "σ": r"$\sigma$", "γ": r"$\gamma$"},
    }
)


def escape(text: object) -> str:
    return one_line(text).translate(_ESCAPES)


def complexity_latex(content: Content) -> str:
    """One row a cell, and columns along ε or δ, whichever has more values."""
    table = content.tables["complexity"]
    wider = table["delta"].nunique() > table["eps"].nunique()
    across, held = ("delta", "eps") if wider else ("eps", "delta")
    keys, blocks = content.telling_keys, []
    for value, part in table.groupby(held, sort=False):
        answers: dict[str, dict[float | str, str]] = {}
        for row in records_of(part):
            identity = repr([row[key] for key in keys])
            answers.setdefault(identity, {"name": escape(describe(row, keys))})
            answers[identity][row[across]] = _answer(row)
        title = rf"$N(\varepsilon, \delta)$ at ${_SYMBOLS[held]} = {_number(value)}$"
        title += r", with 95\% intervals" + ("" if content.finished else " (unfinished run)")
        most_columns, most_rows, name_share = _layout(list(answers.values()))
        for columns in _chunks(list(part[across].unique()), most_columns):
            heads = ["", *(f"${_SYMBOLS[across]} = {_number(column)}$" for column in columns)]
            rows = [[row.get(key, "") for key in ("name", *columns)] for row in answers.values()]
            blocks += [tabular(title, heads, some, name_share) for some in _chunks(rows, most_rows)]
    return "\n".join(blocks)


def tabular(
    title: str, heads: Sequence[str], rows: Sequence[Sequence[str]], name_share: float | None = None
) -> str:
    """All its text is LaTeX already. The first column wraps at `name_share` of the line."""
    first = "l"
    if name_share:
        first = rf"p{{{name_share:.2f}\linewidth}}"
        rows = [[rf"\raggedright {name}", *rest] for name, *rest in rows]
    head, *body = (" & ".join(row) + r" \\" for row in (heads, *rows))
    lines = [
        r"\begin{center}\small",
        rf"{title}\par\nopagebreak\smallskip",
        rf"\begin{{tabular}}{{{first}{'r' * (len(heads) - 1)}}}",
        *(r"\hline", head, r"\hline", *body, r"\hline"),
        *(r"\end{tabular}", r"\end{center}", ""),
    ]
    return "\n".join(lines)


def _layout(rows: list[dict[float | str, str]]) -> tuple[int, int, float | None]:
    """The columns and rows that fit a page, and the names' share of the line if they must wrap."""
    name = max(len(row["name"]) for row in rows)
    answer = max(len(text) for row in rows for key, text in row.items() if key != "name")
    if columns := max(_MOST_LETTERS - name, 0) // (answer + _GAP):
        return columns, _MOST_ROWS, None
    room = _MOST_LETTERS - answer - 2 * _GAP
    return 1, max(_MOST_ROWS // math.ceil(name / room), 1), room / _MOST_LETTERS


def _answer(row: dict[str, Any]) -> str:
    n, low, high, status = row["n_star"], row["n_low"], row["n_high"], escape(row["status"])
    if row["status"] == "resolved":
        return f"{n:,.0f} [{low:,.0f}, {high:,.0f}]"
    if not math.isnan(low):
        return rf"$\geq$ {low:,.0f} ({status})"
    return status if math.isnan(high) else rf"$\leq$ {high:,.0f} ({status})"


def _number(value: Any) -> str:
    front, _, power = f"{value:g}".partition("e")
    if not power:
        return front
    return ("" if front == "1" else rf"{front} \cdot ") + f"10^{{{int(power)}}}"


def _chunks(items: list[Any], most: int) -> Iterator[list[Any]]:
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return (items[start : start + size] for start in range(0, len(items), size))
