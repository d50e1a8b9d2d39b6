"""What pages are made of: tables, menus and sections, and the templates that show them."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from ksvm_exp.analysis.grid import records_of
from ksvm_exp.report.text.wording import SYMBOLS, one_line

_MOST_ROWS = 1000


class Entry(NamedTuple):
    """One cell of a table."""

    text: str
    order: float | None = None  # what it sorts by; None sorts by the text, and NaN last
    tone: str = ""  # a class of the style sheet


@dataclass(frozen=True)
class PageTable:
    name: str
    title: str
    heads: list[str]
    rows: list[list[Entry]]
    note: str = ""
    tags: list[str] = field(default_factory=list)  # for each row, the choice that shows it
    glossary: Mapping[str, str] = field(default_factory=dict)  # what its heads or words mean


@dataclass(frozen=True)
class Control:
    """A menu. The values chosen in a table's menus, joined by spaces, are the tag to show."""

    name: str
    label: str
    options: dict[str, str]  # value → text
    chosen: str


@dataclass(frozen=True)
class Section:
    """A heading with any of a paragraph, a table with its menus, a download and a list of facts."""

    title: str
    text: str = ""
    table: PageTable | None = None
    controls: Sequence[Control] = ()
    latex: tuple[str, str] | None = None  # a file's name and its text
    facts: Mapping[str, Any] = field(default_factory=dict)
    folded: bool = False


def entry(value: Any, digits: int = 4) -> Entry:
    if isinstance(value, Entry):
        return value
    if pd.isna(value):
        return Entry("")
    if isinstance(value, bool) or not isinstance(value, Real):
        return Entry(one_line(value))
    number = float(value)
    in_full = (number.is_integer() or number >= 1e4) and abs(number) < 1e15
    return Entry(f"{number:,.0f}" if in_full else f"{number:.{digits}g}", number)


def head(column: str, columns: Sequence[str]) -> str:
    """Shorten a parameter's column to its last word, unless another one shares that."""
    last = column.rpartition(".")[2]
    unique = sum(other.rpartition(".")[2] == last for other in columns) == 1
    return SYMBOLS.get(column, last if unique else column)


def whole_table(
    name: str,
    title: str,
    frame: pd.DataFrame,
    note: str = "",
    meanings: Mapping[str, str] | None = None,
) -> PageTable:
    """Show a DataFrame as it is, with the `meanings` of the columns that it has."""
    heads = {str(column): head(str(column), list(map(str, frame))) for column in frame}
    if len(frame) > _MOST_ROWS:
        note += f" These are the first {_MOST_ROWS:,} of the {len(frame):,} rows in {name}.csv."
    rows = [list(map(entry, row.values())) for row in records_of(frame.head(_MOST_ROWS))]
    glossary = {heads[column]: text for column, text in (meanings or {}).items() if column in heads}
    return PageTable(name, title, list(heads.values()), rows, note.strip(), glossary=glossary)


def render(template: str, **values: Any) -> bytes:
    """Fill a template. Everything put into it is escaped."""
    return _ENVIRONMENT.get_template(template).render(**values).encode(errors="replace")


def _data_url(content: bytes | str, media_type: str) -> str:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("ksvm_exp.report.page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["data_url"] = _data_url
