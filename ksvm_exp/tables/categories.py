"""A column as categories: which spellings are one category, and which are gaps."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from ksvm_exp.tables.cells import GAPS, spell, tidy
from ksvm_exp.tables.options import TableOptions

_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


@dataclass(frozen=True)
class Values:
    """One column: numbers, or codes into `levels` in order of first appearance. A gap is NaN."""

    data: NDArray[np.float64]
    levels: list[str] | None = None
    warnings: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)  # a spelling: the level it is read as

    @property
    def distinct(self) -> int:
        return len(np.unique(self.data[~np.isnan(self.data)]))


def read_categories(column: pd.Series, options: TableOptions, keep_case: bool = False) -> Values:
    """Spellings that differ only in spaces are one category, and so are words in any capitals.

    Declared categories, as in ARFF or pandas, are taken as they are, even one called NA.
    """
    codes, written = distinct_cells(column)
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    gaps = {"", "?"} if is_declared else set(GAPS)
    gaps |= {mark.casefold() for mark in options.missing}
    tidied = [tidy(cell) for cell in written]
    names = written if is_declared or options.merge is False else tidied
    if is_declared or options.merge is False or keep_case:
        keys = names
    else:
        keys = _without_capitals(tidied, gaps)

    spellings: dict[str, list[int]] = {}
    for place, key in enumerate(keys):
        if tidied[place].casefold() not in gaps:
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


def _without_capitals(cells: list[str], gaps: set[str]) -> list[str]:
    """In codes as short as Aa the capitals carry meaning, unless they are initials such as Y."""
    are_initials = {cell.casefold() for cell in cells} - gaps in _INITIALS
    return [
        cell.casefold() if are_initials or len(cell) > 2 or cell.lower() == "no" else cell
        for cell in cells
    ]
