"""The raw cells of a file or a DataFrame, and the limits on their number.

Each limit is checked before the memory that it guards is taken.
"""

from dataclasses import dataclass, field

import pandas as pd
from pandas.api import types

from ksvm_exp.errors import InputError
from ksvm_exp.tables.options import Side

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class Contents:
    """What a file or a DataFrame holds, before any column is given a meaning."""

    frame: pd.DataFrame  # its index numbers the lines or rows, for messages
    notes: list[str]  # the format, and whatever was passed over
    is_text: bool = False  # whether the cells are text that has yet to be parsed
    # What each of the last columns is, if they stand beside the table, as its index does.
    side: list[Side] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # added to a refusal, which they may explain

    @property
    def width(self) -> int:
        """The number of columns of the table proper."""
        return self.frame.shape[1] - len(self.side)


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its rows numbered from 1."""
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


def contents_of_frame(frame: pd.DataFrame, form: str) -> Contents:
    """Wrap a frame. An index with a name or with text is kept, since it may name subjects."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    side = [
        numbered(level.to_frame(name="index" if level.name is None else level.name))
        for level in levels
        if level.name is not None or not types.is_numeric_dtype(level)
    ]
    if not side:
        return Contents(numbered(frame), [form])
    both = pd.concat([numbered(frame), *side], axis=1)
    return Contents(both, [form], side=[Side.INDEX] * len(side))


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"Unpacked, the table takes more than the limit of {MAX_BYTES // 10**6:,} MB. "
            "Keep a random sample of its rows, or drop its columns of long text."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns; if each case is a column, make it a row."
        )
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The table has at least {rows:,} rows of {columns:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Keep a random sample of its rows."
        )
