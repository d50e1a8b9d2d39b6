"""Parse one column as categories or as numbers, with its missing values, decimal mark and unit."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api import types

from ksvm_exp.errors import InputError
from ksvm_exp.tables.cells import (
    MISSING_MARKS,
    currency_of,
    is_censored,
    is_missing,
    looks_numeric,
    spell,
    split_unit,
    tidy,
    to_number,
)
from ksvm_exp.tables.options import TableOptions

_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})

_FEW_LEVELS = 12  # so few spellings, as in 1, 2, 3, 4+, are categories even if most are numbers
_CELLS_JUDGED = 200
_LARGEST = 1e30  # trees work in single precision
_MISSING_CODES = (-9999, -999, -99, -9, 999, 9999, 99999)


@dataclass(frozen=True)
class Values:
    """One column: numbers, or codes into `levels` in order of appearance. Missing is NaN."""

    data: NDArray[np.float64]
    levels: list[str] | None = None
    warnings: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)  # a spelling: the level it is read as

    @property
    def distinct(self) -> int:
        return len(np.unique(self.data[~np.isnan(self.data)]))


def read_categories(column: pd.Series, options: TableOptions, keep_case: bool = False) -> Values:
    """Parse categories, merging the spellings that differ only in spaces or capitals.

    Declared categories, as in ARFF or pandas, are taken as they are, even one called NA.
    """
    codes, written = distinct_cells(column)
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    missing = {"", "?"} if is_declared else set(MISSING_MARKS)
    missing |= {mark.casefold() for mark in options.missing}
    tidied = [tidy(cell) for cell in written]
    names = written if is_declared or options.merge is False else tidied
    if is_declared or options.merge is False or keep_case:
        keys = names
    else:
        keys = _without_capitals(tidied, missing)

    spellings: dict[str, list[int]] = {}
    for place, key in enumerate(keys):
        if tidied[place].casefold() not in missing:
            spellings.setdefault(key, []).append(place)
    recoded = np.full(len(written), np.nan)
    levels, merged = [], {}
    for code, places in enumerate(spellings.values()):
        level = names[places[0]]
        levels.append(level)
        for place in places:
            recoded[place] = code
            if len(places) > 1 and written[place] != level:
                merged[written[place]] = level
    return Values(recoded[codes], levels, merged=merged)


def distinct_cells(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's position among the distinct cells, and those cells as text."""
    if types.is_object_dtype(column):  # may hold lists, which cannot be compared
        column = column.map(spell, na_action="ignore")
    codes, distinct = pd.factorize(column)
    # An empty cell has the code −1, so it comes last.
    return codes, [spell(value) for value in distinct.tolist()] + [""]


def _without_capitals(cells: list[str], missing: set[str]) -> list[str]:
    """Fold the case of words and of initials such as Y, but not of short codes such as Aa."""
    are_initials = {cell.casefold() for cell in cells} - missing in _INITIALS
    return [
        cell.casefold() if are_initials or len(cell) > 2 or cell.lower() == "no" else cell
        for cell in cells
    ]


def read_numbers(
    column: pd.Series, options: TableOptions, decimal: str | None, is_label: bool = False
) -> Values | None:
    """The column's numbers, or None if it holds categories. A label may hold nothing else."""
    if types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    numbers = _plain_numbers(column, decimal)
    if numbers is None:
        numbers = _spelt_numbers(_Spellings.of(column, options, is_label), decimal)
    if numbers is None:
        return None
    marked = [to_number(mark, decimal or "point") for mark in options.missing]
    numbers[np.isin(numbers, [value for value in marked if value is not None])] = np.nan
    huge = np.abs(numbers) > _LARGEST
    numbers[huge] = np.nan
    warnings = []
    if huge.any():
        warnings.append(f"{column.name}: {huge.sum()} infinite or huge value(s) count as missing.")
    if code := _missing_code(numbers[~np.isnan(numbers)]):
        warnings.append(
            f"{column.name} holds {code}, far from its other values. If that marks a missing "
            f"value, give missing={code}."
        )
    return Values(numbers + 0.0, warnings=warnings)  # −0 + 0 is 0


def find_decimal_mark(frame: pd.DataFrame) -> str | None:
    """The mark that the table's unambiguous numbers agree on, which settles those like 1,234."""
    marks: list[str] = []
    for _, column in frame.head(500).items():
        if types.is_numeric_dtype(column):
            continue
        cells = [tidy(cell) for cell in distinct_cells(column)[1]]
        cells = [cell for cell in cells if not is_missing(cell)][:100]
        fitting = [
            mark
            for mark in ("point", "comma")
            if all(to_number(cell, mark) is not None for cell in cells)
        ]
        if len(fitting) == 1:
            marks += fitting
        if len(marks) == 50:  # enough of a wide table
            break
    return marks[0] if len(set(marks)) == 1 else None


def _missing_code(present: NDArray[np.float64]) -> int | None:
    for end in (present.min(initial=0), present.max(initial=0)):
        others = present[present != end]
        is_far = len(others) and end and np.max(others / end) < (0.3 if end > 0 else 1e-9)
        if end in _MISSING_CODES and is_far:
            return int(end)
    return None


def _plain_numbers(column: pd.Series, decimal: str | None) -> NDArray[np.float64] | None:
    """Convert a column that is typed as numbers or spelt as programs spell them; else None."""
    if types.is_complex_dtype(column):
        raise InputError(f"{column.name} holds complex numbers. Split it into two columns.")
    if types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if decimal == "comma" or not isinstance(column.dtype, pd.StringDtype):
        return None
    try:
        text = pa.array(column)
        text = pc.if_else(pc.equal(text, ""), None, text)
        if decimal is None and pc.any(pc.match_substring(text, ".")).as_py():
            return None  # 1.234 may be a thousand and more
        return np.array(pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


@dataclass(frozen=True)
class _Spellings:
    """The distinct cells of a column that are not missing, so that each is parsed once."""

    column: pd.Series
    cells: list[str]
    codes: NDArray[np.intp]  # each row's position in `cells`, or −1 for a missing value
    is_label: bool

    @classmethod
    def of(cls, column: pd.Series, options: TableOptions, is_label: bool) -> "_Spellings":
        codes, written = distinct_cells(column)
        tidied = [tidy(cell) for cell in written]
        marks = {mark.casefold() for mark in options.missing}
        filled = np.array(
            [not is_missing(cell) and cell.casefold() not in marks for cell in tidied]
        )
        cells = [tidied[place] for place in np.flatnonzero(filled)]
        return cls(column, cells, np.where(filled, np.cumsum(filled) - 1, -1)[codes], is_label)

    @property
    def may_be_categories(self) -> bool:
        return len(self.cells) <= _FEW_LEVELS and not self.is_label

    def by_row(self, values: list[float | None]) -> NDArray[np.float64]:
        return np.array([*values, None], dtype=float)[self.codes]

    def cite(self, place: int) -> str:
        index = self.column.index
        return f"{self.cells[place][:40]!r} ({index.name} {index[np.argmax(self.codes == place)]})"

    def refusal(self, problem: str, remedy: str) -> InputError:
        name = self.column.name
        if self.is_label:
            return InputError(f"The label {name} {problem}. {remedy}, or name another: label=.")
        return InputError(
            f"{name} {problem}. {remedy}; or give categorical={name} or ignore={name}."
        )


def _spelt_numbers(spellings: _Spellings, decimal: str | None) -> NDArray[np.float64] | None:
    cells = _without_unit(spellings)
    sample = cells[:_CELLS_JUDGED]
    if not any(looks_numeric(cell) or is_censored(cell) for cell in sample):
        return None
    readings = {}
    for mark in ("comma", "point") if decimal == "comma" else ("point", "comma"):
        readings[mark] = [to_number(cell, mark) for cell in cells]
        if decimal and None not in readings[mark]:
            break
    complete = [values for values in readings.values() if None not in values]
    if not complete:
        _refuse_stray_cells(spellings, min(readings.values(), key=lambda read: read.count(None)))
        return None
    if len(complete) == 2 and (doubtful := _doubtful_place(cells)) is not None:
        raise InputError(
            f"{spellings.column.name} holds {spellings.cite(doubtful)}, whose mark may set off "
            "decimals or thousands. Name the decimal mark: decimal=point or decimal=comma."
        )
    _refuse_mixed_signs(spellings, np.array(complete[0]))
    return spellings.by_row(complete[0])


def _refuse_stray_cells(spellings: _Spellings, values: list[float | None]) -> None:
    """Refuse cells that are no numbers, unless they show that the column holds categories."""
    strays = [place for place, value in enumerate(values) if value is None]
    words = [spellings.cells[place] for place in strays]
    if all(map(looks_numeric, words)):
        raise spellings.refusal(
            f"mixes decimal points and decimal commas, as in {spellings.cite(strays[0])}",
            "Correct the file",
        )
    censored = [place for place in strays if is_censored(spellings.cells[place])]
    others = len(strays) - len(censored)
    if censored and others <= 0.2 * len(values) and not spellings.may_be_categories:
        raise spellings.refusal(
            f"holds numbers, but also limits such as {spellings.cite(censored[0])}",
            "Write a number in their place, such as the limit itself",
        )
    # One word, such as "refused", may fill many rows of a column that holds many numbers.
    share_of_rows = np.mean(~np.isnan(spellings.by_row(values))) / np.mean(spellings.codes >= 0)
    mostly_numbers = max(float(share_of_rows), 1 - len(strays) / len(values)) >= 0.8
    # Ids may be whole numbers here and text there, but many decimals show a measurement.
    decimals = sum(value is not None and not value.is_integer() for value in values)
    is_measured = mostly_numbers or decimals >= max(_FEW_LEVELS, len(values) / 4)
    is_numeric = (is_measured and not spellings.may_be_categories) or share_of_rows >= 0.97
    if is_numeric or spellings.is_label:
        marks = words if len(words) <= 5 and "," not in "".join(words) else words[:1]
        raise spellings.refusal(
            f"holds numbers, but also {spellings.cite(strays[0])}",
            f"If that marks a missing value, give missing={','.join(marks)[:100]!r}",
        )


def _without_unit(spellings: _Spellings) -> list[str]:
    """The cells without the unit that all of them have, if they have one."""
    cells = spellings.cells
    has_unit = any(split_unit(cell)[1] for cell in cells[:_CELLS_JUDGED])
    if spellings.may_be_categories or not has_unit:
        return cells
    numbers, units = zip(*map(split_unit, cells), strict=True)
    examples = {unit.casefold(): place for place, unit in enumerate(units)}
    few_have_one = units.count("") >= 0.8 * len(cells)  # slips, which are cited as stray cells
    if few_have_one:
        return cells
    if len(examples) > 1 and all(map(looks_numeric, numbers)):
        if len(examples) > 3:  # codes, such as seats 12A to 12F
            return cells
        cited = " and ".join(map(spellings.cite, examples.values()))
        raise spellings.refusal(
            f"holds numbers with different units, as in {cited}", "Give all the same unit"
        )
    # Stray words beside one unit stay as they are, to be cited.
    return list(numbers) if len(examples.keys() - {""}) == 1 else cells


def _refuse_mixed_signs(spellings: _Spellings, values: NDArray[np.float64]) -> None:
    """Refuse mixed units, such as $5 beside €5, or 12% beside a bare 13."""
    if not re.search(r"[^-+.,\d e]", "".join(spellings.cells)):
        return
    currencies = {currency_of(cell): place for place, cell in enumerate(spellings.cells)}
    currencies.pop("", None)
    places = list(currencies.values())
    is_percent = np.array([cell.endswith("%") for cell in spellings.cells])
    if is_percent.any():
        too_large = ~is_percent & (np.abs(values) > max(1, 2 * np.abs(values[is_percent]).max()))
        if too_large.any():
            places = [int(np.argmax(is_percent)), int(np.argmax(too_large))]
    if len(places) > 1:
        cited = " and ".join(map(spellings.cite, places[:3]))
        raise spellings.refusal(
            f"holds numbers with different units, as in {cited}", "Give all the same unit"
        )


def _doubtful_place(cells: list[str]) -> int | None:
    """Find a cell with an ambiguous mark: 1,234, or 1.234 among others like 987."""
    commas = [place for place, cell in enumerate(cells) if "," in cell]
    points = [place for place, cell in enumerate(cells) if "." in cell]
    if commas:
        return commas[0]
    return points[0] if 3 <= len(points) < len(cells) else None
