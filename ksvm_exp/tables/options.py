"""What a user can say about a table, where the table itself leaves room for doubt."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from ksvm_exp.errors import InputError

Column = str | int  # a name, or a position counted from 1 (from the end if negative)

LIST_OPTIONS = ("ignore", "keep", "categorical", "missing")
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
        Further marks for a gap.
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

    def __post_init__(self) -> None:
        checked = {
            "ignore": _as_tuple(self.ignore),
            "keep": _as_tuple(self.keep),
            "categorical": _as_tuple(self.categorical),
            "missing": tuple(str(mark) for mark in _as_tuple(self.missing)),
            "decimal": _as_decimal_mark(self.decimal),
            "header": _as_truth("header", self.header),
            "merge": _as_truth("merge", self.merge),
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
    if not is_whole or int(value) < least:
        raise InputError(f"{name} must be a number of lines, {least} or more, and is {value!r}.")
    return int(value)


def _check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(
            f"group_pattern={pattern!r} is no regular expression: {error}. For all that stands "
            "before the last underscore, give group_pattern='(.*)_'."
        ) from None
