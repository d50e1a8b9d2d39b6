"""What a file or a DataFrame holds, before any column is given a meaning."""

from dataclasses import dataclass, field

import pandas as pd
from pandas.api import types

ROW_WEIGHTS = "the weights of the rows"


@dataclass(frozen=True)
class Contents:
    frame: pd.DataFrame  # its index numbers the lines or rows, for messages
    notes: list[str]  # the format, and whatever was passed over
    is_text: bool = False  # whether the cells are text that has yet to be parsed
    # What each of the last columns is, if they stand beside the table, as its index does.
    side: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        """The number of columns of the table proper."""
        return self.frame.shape[1] - len(self.side)


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its rows numbered from 1."""
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


def contents_of_frame(frame: pd.DataFrame, form: str) -> Contents:
    """An index that does more than number the rows may name subjects, so it is kept."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    side = [
        numbered(level.to_frame(name="index" if level.name is None else level.name))
        for level in levels
        if level.name is not None or not types.is_numeric_dtype(level)
    ]
    if not side:
        return Contents(numbered(frame), [form])
    both = pd.concat([numbered(frame), *side], axis=1)
    return Contents(both, [form], side=["the index"] * len(side))
