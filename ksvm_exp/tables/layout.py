"""Find the table among lines of cells: past titles and empty rows, with a header or without."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pandas as pd

from ksvm_exp.errors import InputError
from ksvm_exp.tables.header import Line, find_header
from ksvm_exp.tables.limits import check_shape
from ksvm_exp.tables.options import TableOptions

_SAMPLE_LINES = 300
_CELLS_PER_BLOCK = 500_000
_LONGEST_FOOTER = 10
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|mean|average|avg|median):?")
_BESIDE_TOTAL = re.compile(r"(?i)(sd|std?\.? ?(dev)?|variance|(min|max)(imum)?|count|n)[.:]?")


def lay_out(
    lines: Iterable[Line], options: TableOptions, ragged: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """A frame of text, and notes on what was skipped. `ragged` lines omit their empty ends."""
    rest = (line for line in lines if line[0] > (options.skip or 0) and "".join(line[1]).strip())
    sample = list(islice(rest, _SAMPLE_LINES))
    if len(sample) < 2:
        raise InputError("There are no rows of data.")
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1 or ragged)
    width = max(widths, default=1) if ragged else max(widths, key=widths.__getitem__, default=1)

    header = find_header(sample, width, ragged, options)
    notes = header.notes
    rows = _rows(chain(sample[header.length :], rest), width, header.line, ragged, notes)
    frame = _to_frame(rows, width)
    frame.columns = (header.names + [""] * width)[:width]
    if totals := _count_totals(frame):
        notes.append(f"{totals} line(s) of totals skipped, from line {frame.index[-totals]}")
        frame = frame.iloc[:-totals]
    in_use = [bool(name) or (frame.iloc[:, k] != "").any() for k, name in enumerate(frame.columns)]
    return frame if all(in_use) else frame.loc[:, in_use], notes


def _count_totals(frame: pd.DataFrame) -> int:
    """The closing lines that open with a word such as Total or SD, which no other line has."""
    words = []
    for _, row in frame.iloc[:0:-1].head(_LONGEST_FOOTER).iterrows():
        place, cell = next(((k, cell) for k, cell in enumerate(row) if cell.strip()), (0, ""))
        is_summary = _TOTAL.fullmatch(cell.strip()) or _BESIDE_TOTAL.fullmatch(cell.strip())
        if not is_summary or (frame.iloc[:, place] == cell).sum() > 1:
            break
        words.append(cell.strip())
    return len(words) if any(map(_TOTAL.fullmatch, words)) else 0


def _rows(
    lines: Iterator[Line], width: int, header: list[str] | None, ragged: bool, notes: list[str]
) -> Iterator[Line]:
    """The data lines, all of one width. Odd lines are let off only at the end, as a footer."""
    odd: list[Line] = []
    comments = repeats = 0
    for number, cells in lines:
        if cells == header:  # left by joining files
            repeats += 1
            continue
        if len(cells) != width and cells[0].startswith("#"):
            comments += 1
            continue
        if ragged and "".join(cells[width:]).strip():
            raise InputError(
                f"Row {number} has a cell to the right of the table's {width} columns. Delete it, "
                "or give its column a name."
            )
        fits = len(cells) == width or (not "".join(cells[width:]).strip() and len(cells) > width)
        if not (fits or (ragged and len(cells) < width)):
            odd.append((number, cells))
        if odd and (odd[-1][0] != number or len(odd) > _LONGEST_FOOTER or len(cells) > width):
            raise InputError(
                f"Line {odd[0][0]} has {len(odd[0][1])} cells, and most rows have {width}. Give "
                "every row all its cells, with quotes round one that holds the separator. skip=N "
                "passes over N lines of titles, and sep= names the separator."
            )
        if not odd:
            yield number, cells if len(cells) == width else (cells + [""] * width)[:width]
    if repeats:
        notes.append(f"{repeats} repeat(s) of the header skipped")
    if comments:
        notes.append(f"{comments} comment line(s) skipped")
    if odd:
        notes.append(f"{len(odd)} short line(s) at the end skipped, from line {odd[0][0]}")


def _to_frame(rows: Iterator[Line], width: int) -> pd.DataFrame:
    """Built in blocks: Python's strings take several times the memory of Arrow's."""
    blocks, count = [], 0
    while block := list(islice(rows, max(_CELLS_PER_BLOCK // width, 1000))):
        count += len(block)
        check_shape(count, width)
        numbers, cells = zip(*block, strict=True)
        index = pd.Index(numbers, name="line")
        blocks.append(pd.DataFrame(list(cells), index=index, dtype="string[pyarrow]"))
    if not blocks:
        raise InputError("There are no rows of data.")
    return pd.concat(blocks)
