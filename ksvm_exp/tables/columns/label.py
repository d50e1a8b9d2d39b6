"""The label column, as classes or as a number."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from ksvm_exp.errors import InputError
from ksvm_exp.tables.cells import is_missing, looks_numeric, spell, split_unit, tidy, to_number
from ksvm_exp.tables.columns.values import Values, read_categories, read_numbers
from ksvm_exp.tables.options import TableOptions

LabelKind = Literal["classes", "number", "auto"]

MAX_CLASSES = 200
_FEW_VALUES = 20  # more numbers than this, not all whole, are a measurement
_BANDS = 5
_STATA_MISSING = re.compile(r"\.[a-zA-Z_]?")  # as SAS writes them too
_PUNCTUATION = re.compile(r"[\s_;:!?*]|[.,](?!\d)|(?<=[^\W\d])-(?=\w)")


@dataclass(frozen=True)
class Label:
    present: NDArray[np.bool_]  # for each row of the file, whether it has a label
    y: NDArray[Any]  # for those rows, positions in `classes` or numbers
    classes: NDArray[Any]  # empty for a number
    warnings: list[str]
    merged: dict[str, str] = field(default_factory=dict)
    is_declared: bool = False  # as classes, by categorical= or by the column's type

    @property
    def has_classes(self) -> bool:
        return len(self.classes) > 0

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """An integer for each row, equal for rows with equal labels."""
        return np.unique(self.y, return_inverse=True)[1]

    @cached_property
    def bands(self) -> NDArray[np.intp]:
        """An integer for each row: its class, or the quintile of a numeric label."""
        if self.has_classes or self.codes.max() < _FEW_VALUES:
            return self.codes
        edges = np.quantile(self.y, np.arange(1, _BANDS) / _BANDS)
        return np.unique(np.searchsorted(edges, self.y), return_inverse=True)[1]


def read_label(
    column: pd.Series,
    options: TableOptions,
    decimal: str | None,
    kind: LabelKind,
    *,
    is_declared: bool,
    number_option: str,
) -> Label:
    """Parse the label. `is_declared` says that categorical= names it, so each value is a class."""
    name = column.name
    if kind == "number":
        if is_declared:
            raise InputError(
                f"categorical={name} asks for classes, and {number_option} for a number. "
                "Leave out one of them."
            )
        return _read_number(column, options, decimal, number_option)

    label = _read_classes(column, options, is_declared)
    count, rows = len(label.classes), len(label.y)
    are_numbers = _are_mostly_numbers(label.classes)
    is_measured = are_numbers and label.classes.dtype.kind != "i" and count > _FEW_VALUES
    if count <= min(MAX_CLASSES, max(rows / 3, 5)) and (is_declared or not is_measured):
        return label
    if kind == "auto" and are_numbers and not is_declared:
        return _read_number(column, options, decimal, number_option)
    limit = f"; at most {MAX_CLASSES} classes are taken" if count > MAX_CLASSES else ""
    as_number = f" To predict it as a number, give {number_option}." if are_numbers else ""
    raise InputError(
        f"The label {name} has {count:,} different values in {rows:,} rows, so it looks like a "
        f"measurement or an id{limit}.{as_number} To name the column of classes, give label=."
    )


def _are_mostly_numbers(classes: NDArray[Any]) -> bool:
    sample = [str(name) for name in classes[:: len(classes) // 200 + 1]]
    split = [split_unit(name) for name in sample]
    units = {unit for _, unit in split}  # many units are codes, such as 1a to 9f
    return len(units) <= 2 and sum(looks_numeric(number) for number, _ in split) > 0.8 * len(split)


def _read_number(
    column: pd.Series, options: TableOptions, decimal: str | None, number_option: str
) -> Label:
    name = column.name
    values = read_numbers(column, options, decimal, is_label=True)
    if values is None:
        words = read_categories(column, options).levels
        found = f"holds text, such as {words[0][:40]!r}" if words else "has no values"
        raise InputError(
            f"The label {name} {found}, and {number_option} needs numbers. Name a column of "
            f"numbers with label=; for classes, leave out {number_option}."
        )
    present = ~np.isnan(values.data)
    warnings = values.warnings + _about_missing(column, present, options)
    if _ends_with_total(values.data[present]):
        last = np.flatnonzero(present)[-1]
        present[last] = False
        warnings.append(
            f"The last {name} ({column.index.name} {column.index[last]}) is the sum of the others, "
            "so its row is left out as a total."
        )
    if values.distinct < 2:
        found = f"only the value {values.data[present][0]:g}" if present.any() else "no values"
        raise InputError(f"The label {name} has {found}. Name the column to predict with label=.")
    y = values.data[present]
    warnings += _about_wild_value(column[present], y) + _about_scale(column[present], y, decimal)
    return Label(present, y, np.array([]), warnings)


def _about_wild_value(column: pd.Series, y: NDArray[np.float64]) -> list[str]:
    squares = (y - np.median(y)) ** 2
    row = int(np.argmax(squares))
    if len(y) < _FEW_VALUES or squares[row] <= squares.sum() / 2:
        return []
    return [
        f"The label {column.name} is {y[row]:g} in {column.index.name} {column.index[row]}, which "
        "is more than half of its variance and can decide the answer. If it is a total or a "
        "mistake, remove it."
    ]


def _ends_with_total(y: NDArray[np.float64]) -> bool:
    if len(y) <= 10 or abs(y[-1]) <= 2 * np.abs(y[:-1]).max():
        return False
    return bool(np.isclose(y[-1], y[:-1].sum(), rtol=1e-3))


def _about_scale(column: pd.Series, y: NDArray[np.float64], decimal: str | None) -> list[str]:
    """Warn if parsing chose the label's unit, which is that of every error and target."""
    if types.is_timedelta64_dtype(column):
        return [
            f"The label {column.name} is read in seconds. Errors and targets are on that scale."
        ]
    if types.is_numeric_dtype(column):
        return []
    cells = [split_unit(tidy(spell(cell)))[0] for cell in column.head(500)]
    if cells[0].endswith("%"):
        return [
            f"The label {column.name} is read as a share, {cells[0]} as {y[0]:g}. Errors and "
            "targets are on that scale."
        ]
    with_point = [place for place, cell in enumerate(cells) if "." in cell]
    reads_both_ways = all(
        to_number(cell, mark) is not None for cell in cells for mark in ("point", "comma")
    )
    if decimal is None and with_point and reads_both_ways:
        return [
            f"The label {column.name} holds {cells[with_point[0]]}, whose point is read as a "
            "decimal mark. If it sets off thousands, give decimal=comma; if not, decimal=point."
        ]
    return []


def _read_classes(column: pd.Series, options: TableOptions, is_declared: bool) -> Label:
    values = read_categories(column, options, keep_case=is_declared)
    is_declared = is_declared or isinstance(column.dtype, pd.CategoricalDtype)
    if not is_declared and (marks := _missing_marks(values.levels or [])):
        values = read_categories(column, replace(options, missing=[*options.missing, *marks]))
    present = ~np.isnan(values.data)
    warnings = _about_missing(column, present, options)

    names, merged = _class_names(values, may_merge=not is_declared and options.merge is not False)
    classes, position = np.unique(names, return_inverse=True)
    y = position[values.data[present].astype(np.intp)]
    if len(classes) < 2:
        found = f"only the class {classes[0]}" if len(classes) else "no values"
        apart = f", or keep {next(iter(merged))!r} apart with merge=false" if merged else ""
        raise InputError(
            f"The label {column.name} has {found}, and two classes are needed. Name the column of "
            f"classes with label={apart}."
        )
    if not is_declared and len(classes) <= MAX_CLASSES:
        warnings += _about_odd_classes(column[present], y, classes)
    return Label(present, y, classes, warnings, merged, is_declared)


def _missing_marks(levels: list[str]) -> list[str]:
    """Find marks such as a dash or #REF! among numeric classes. A word may be a class."""
    marks = [level for level in levels if is_missing(level) and not level.isalpha()]
    others = [level for level in levels if level not in marks]
    return marks if len(others) >= 2 and all(map(looks_numeric, others)) else []


def _class_names(values: Values, may_merge: bool) -> tuple[list[Any], dict[str, str]]:
    """Whole numbers if every level is one, so that 1.0 is 1; and all that was merged."""
    levels = values.levels or []
    whole = []
    for level in levels:
        number = to_number(level, "comma" if "," in level else "point")
        if number is None or not number.is_integer() or abs(number) >= 2**53:
            return levels, values.merged
        whole.append(int(number))
    counts = Counter(whole)
    if len(counts) < len(whole) and not may_merge:
        return levels, values.merged
    merged = {
        level: str(number)
        for level, number in zip(levels, whole, strict=True)
        if counts[number] > 1 and level != str(number)
    }
    return whole, values.merged | merged


def _about_missing(
    column: pd.Series, present: NDArray[np.bool_], options: TableOptions
) -> list[str]:
    absent = int(np.sum(~present))
    if not absent:
        return []
    if options.label is None and 0 < present.mean() < 0.5:
        raise InputError(
            f"The label {column.name} is empty in {absent:,} of {len(present):,} rows. Name the "
            f"column to predict with label=; to use only the other rows, give label={column.name}."
        )
    warning = (
        f"{absent} row(s) without a label are left out, the first at {column.index.name} "
        f"{column.index[np.argmin(present)]}."
    )
    asked = {mark.casefold() for mark in options.missing}
    written = (tidy(spell(cell)) for cell in column[~present].dropna())
    if word := next((w for w in written if w.isalpha() and w.casefold() not in asked), None):
        warning += f" {word!r} is read as a missing value; if it is a value, rename it."
    return [warning]


def _about_odd_classes(column: pd.Series, y: NDArray[np.intp], classes: NDArray[Any]) -> list[str]:
    odd = _odd_classes(classes.tolist(), np.bincount(y))[:10]
    if not odd:
        return []
    names = [str(classes[k]) for k in odd]
    first_rows = [int(np.argmax(y == k)) for k in odd]
    cited = [
        f"{name!r} ({np.sum(y == k)} row(s), from {column.index.name} {column.index[row]})"
        for k, name, row in zip(odd, names, first_rows, strict=True)
    ]
    marks = ",".join(f'"{name}"' if "," in name else name for name in names)
    warning = (
        f"The label {column.name} holds {', '.join(cited)}. If that is a slip, correct it, or "
        f"leave out its rows with missing={marks!r}; if it is a class, say so with "
        f"categorical={column.name}."
    )
    if min(first_rows) == 0 and column.index.name == "line":
        warning += " If the header takes several rows, give their number, as in header_rows=2."
    return [warning]


def _odd_classes(classes: list[Any], counts: NDArray[np.intp]) -> list[int]:
    """Find classes that may be slips: misspelt, far rarer than most, or marks for no value."""
    odd, seen = [], set()
    for k in np.argsort(-counts, kind="stable").tolist():
        name = classes[k]
        bare = _PUNCTUATION.sub("", str(name)) or name
        usual = np.median(np.delete(counts, k))
        is_rare = len(classes) > 2 and counts[k] < 10 and 10 * counts[k] <= usual
        # The ends of a scale, such as ratings of 1 and 9, are rare by nature.
        is_grade = (
            isinstance(name, int) and len(classes) >= 5 and {name - 1, name + 1} & set(classes)
        )
        is_mark = _STATA_MISSING.fullmatch(str(name)) or (
            len(classes) > 2 and is_missing(str(name)) and not str(name).isalpha()
        )
        if bare in seen or is_mark or (is_rare and not is_grade):
            odd.append(k)
        seen.add(bare)
    return odd
