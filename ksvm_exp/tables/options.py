"""How to read a table: the user's options, and the roles that they give its columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from enum import Enum
from numbers import Integral
from typing import Any

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.tables.cells import tidy

Column = str | int  # a name, or a position counted from 1 (from the end if negative)

LIST_OPTIONS = ("ignore", "keep", "categorical", "missing")
_MOST_LINES = 10**9  # more than any file within the limit on its size
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DECIMAL_MARKS = {"point": "point", ".": "point", "comma": "comma", ",": "comma"}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table. A value may be given as it was typed, such as "false" or "3".

    Parameters
    ----------
    label : str or int, optional
        The column to predict, by name or by position from 1. The default is the last.
    groups : str or int, optional
        Rows that share a value of this column are never split between training and test.
    ignore, keep, categorical : a column or a list of columns
        Columns to leave out, to use although they were flagged, and to read as categories.
    missing : str or list of str
        Further marks for a missing value.
    decimal : {"point", "comma"}, optional
    sep : str, optional
        One character, or "comma", "semicolon", "tab", "pipe" or "space".
    header : bool, optional
        Whether the first line holds names.
    skip : int, optional
        The number of lines in front of the table.
    encoding, sheet : str, optional
        The encoding of a text file, and the sheet of a workbook.
    header_rows : int, optional
        The number of rows that the header takes. The first of them holds the names.
    group_pattern : str, optional
        A regular expression for the part of the `groups` column that names the group.
    merge : bool, optional
        False keeps apart the spellings that differ only in capitals or spaces.
    ordered : bool, optional
        Whether the rows are in time order. Then neighbours stay on one side of each split.

    Examples
    --------
    >>> options = TableOptions(label="price", missing=-999, header="false")
    >>> options.missing, options.header
    (('-999',), False)
    """

    label: Column | None = None
    groups: Column | None = None
    ignore: Sequence[Column] = ()
    keep: Sequence[Column] = ()
    categorical: Sequence[Column] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    sep: str | None = None
    header: bool | None = None
    skip: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_rows: int | None = None
    group_pattern: str | None = None
    merge: bool | None = None
    ordered: bool | None = None

    def __post_init__(self) -> None:
        checked = {
            "ignore": _as_tuple(self.ignore),
            "keep": _as_tuple(self.keep),
            "categorical": _as_tuple(self.categorical),
            "missing": tuple(str(mark) for mark in _as_tuple(self.missing)),
            "decimal": _as_decimal_mark(self.decimal),
            "header": _as_truth("header", self.header),
            "merge": _as_truth("merge", self.merge),
            "ordered": _as_truth("ordered", self.ordered),
            "skip": _as_count("skip", self.skip, least=0),
            "header_rows": _as_count("header_rows", self.header_rows, least=1),
            "sheet": None if self.sheet is None else str(self.sheet),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.header is False and self.header_rows:
            raise InputError("header=false says that there is no header. Leave out header_rows=.")
        if self.group_pattern is not None:
            _check_pattern(self.group_pattern)


OPTION_NAMES = tuple(option.name for option in fields(TableOptions))


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _as_decimal_mark(value: Any) -> str | None:
    if value is None:
        return None
    if str(value) not in _DECIMAL_MARKS:
        raise InputError(f"decimal must be point or comma, and is {value!r}.")
    return _DECIMAL_MARKS[value]


def _as_truth(name: str, value: Any) -> bool | None:
    if value is None:
        return None
    if str(value).lower() not in _TRUTH:
        raise InputError(f"{name} must be true or false, and is {value!r}.")
    return _TRUTH[str(value).lower()]


def _as_count(name: str, value: Any, least: int) -> int | None:
    if value is None:
        return None
    is_whole = isinstance(value, Integral) or (isinstance(value, str) and value.isdecimal())
    if not is_whole or not least <= int(value) <= _MOST_LINES:
        raise InputError(
            f"{name} must be a number of lines, {least} or more and within the file, and is "
            f"{value!r}."
        )
    return int(value)


def _check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(
            f"group_pattern={pattern!r} is no regular expression: {error}. For all that stands "
            "before the last underscore, give group_pattern='(.*)_'."
        ) from None


class Side(Enum):
    """A column that a file keeps beside its table. The value describes it to the user."""

    INDEX = "the index"
    ROW_WEIGHTS = "the weights of the rows"
    QUERY_IDS = "the ids of the queries"


@dataclass(frozen=True)
class Roles:
    """Which column is which: the label, the groups, and those that the options name."""

    names: list[str]  # one for each column, tidy and distinct
    label: str
    groups: str | None
    ignore: set[str]
    keep: set[str]
    categorical: set[str]
    side: dict[str, Side]
    unnamed: set[str]


def find_roles(columns: Sequence[object], side: list[Side], options: TableOptions) -> Roles:
    """Find the columns that the options name. The last ones, `side`, have no position."""
    names = _distinct_names(columns)
    width = len(names) - len(side)

    def find(option: str) -> str | None:
        column = getattr(options, option)
        return None if column is None else _find(column, names, width, option)

    def find_all(option: str) -> set[str]:
        wanted = getattr(options, option)
        if (one_name := ",".join(map(str, wanted))) in names:  # a name with a comma in it
            return {one_name}
        return {_find(column, names, width, option) for column in wanted}

    roles = Roles(
        names=names,
        label=find("label") or names[width - 1],
        groups=find("groups"),
        ignore=find_all("ignore"),
        keep=find_all("keep"),
        categorical=find_all("categorical"),
        side=dict(zip(names[width:], side, strict=True)),
        unnamed={
            name for name, column in zip(names, columns, strict=True) if not str(column).strip()
        },
    )
    if roles.groups == roles.label:
        raise InputError(f"{roles.label} cannot be both the label and the groups. Check label=.")
    if roles.label in roles.ignore:
        raise InputError(
            f"{roles.label} is the label, so it cannot be ignored. Name another: label=."
        )
    if options.group_pattern is not None and roles.groups is None:
        raise InputError("group_pattern picks a part of a column. Name that column with groups=.")
    return roles


def _distinct_names(columns: Sequence[object]) -> list[str]:
    names: dict[str, None] = {}
    for place, column in enumerate(columns, start=1):
        name = tidy(str(column)) or f"column_{place}"
        while name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)


def _find(column: Column, names: list[str], width: int, option: str) -> str:
    """Find a column by name, by name in any capitals, or by position among the first `width`."""
    wanted = tidy(str(column))
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if len(alike) == 1:
        return alike[0]
    if wanted in ("first", "last"):
        return names[0 if wanted == "first" else width - 1]
    if re.fullmatch(r"-?\d+", wanted):
        position = int(wanted)
        if not 1 <= abs(position) <= width:
            raise InputError(f"{option}={wanted}: columns are counted from 1 to {width}.")
        return names[position - 1 if position > 0 else width + position]
    raise InputError(f"{option}={wanted}: there is no such column. {suggest(wanted, names)[:400]}")
