"""Tables as a page shows them: each entry has its text, and a number to sort by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from ksvm_exp.analysis.wording import SYMBOLS, records_of
from ksvm_exp.report.content import one_line

MOST_ROWS = 1000


class Entry(NamedTuple):
    text: str
    order: float | None = None  # None sorts by the text
    tone: str = ""  # a class of the style sheet


@dataclass(frozen=True)
class PageTable:
    name: str
    title: str
    heads: list[str]
    rows: list[list[Entry]]
    note: str = ""
    tags: list[str] = field(default_factory=list)  # for each row, the choice that shows it
    pinned: int | None = None  # the column that stays in view on a narrow screen


@dataclass(frozen=True)
class Control:
    """A menu. The values chosen in a table's menus, joined by spaces, are the tag to show."""

    name: str
    label: str
    options: dict[str, str]  # value → text
    chosen: str


def entry(value: Any, form: str = ".4g") -> Entry:
    if pd.isna(value):
        return Entry("")
    if isinstance(value, bool) or not isinstance(value, Real):
        return Entry(one_line(value))
    number = float(value)
    whole = number.is_integer() and abs(number) < 1e15 and form.endswith("g")
    return Entry(f"{number:,.0f}" if whole or 1e4 <= number < 1e15 else f"{number:{form}}", number)


def with_interval(value: float, low: float, high: float, form: str) -> Entry:
    if math.isnan(value):
        return Entry("")
    return Entry(f"{value:{form}} [{low:{form}}, {high:{form}}]", float(value))


def head(column: str, columns: Sequence[str]) -> str:
    """A parameter goes by its last word, unless another one shares that."""
    last = column.rpartition(".")[2]
    unique = sum(other.rpartition(".")[2] == last for other in columns) == 1
    return SYMBOLS.get(column, last if unique else column)


def whole_table(name: str, title: str, frame: pd.DataFrame, note: str = "") -> PageTable:
    columns = [str(column) for column in frame]
    if len(frame) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS:,} of the {len(frame):,} rows in {name}.csv."
    rows = [list(map(entry, row.values())) for row in records_of(frame.head(MOST_ROWS))]
    return PageTable(name, title, [head(column, columns) for column in columns], rows, note.strip())
