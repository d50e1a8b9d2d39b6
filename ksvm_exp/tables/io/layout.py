"""Find the table among lines of cells: skip titles and totals, and detect the header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import pandas as pd

from ksvm_exp.errors import InputError
from ksvm_exp.tables.cells import is_missing, looks_numeric, tidy
from ksvm_exp.tables.io.contents import check_shape
from ksvm_exp.tables.options import TableOptions

_SAMPLE_LINES = 300
_CELLS_PER_BLOCK = 500_000
_LONGEST_FOOTER = 10
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|mean|average|avg|median):?")
_BESIDE_TOTAL = re.compile(r"(?i)(sd|std?\.? ?(dev)?|variance|(min|max)(imum)?|count|n)[.:]?")

Line = tuple[int, list[str]]  # its number in the file, and its cells

_COLUMNS_JUDGED = 200
_LONGEST_TITLE = 10
_FURTHER_ROWS = 3  # of a header, below its names
_QUALTRICS = '{"ImportId"'  # opens each cell in the last row of its header


def lay_out(
    lines: Iterable[Line], options: TableOptions, ragged: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """A frame of text, and notes on what was skipped. `ragged` lines omit their empty ends."""
    rest = (line for line in lines if line[0] > (options.skip or 0) and "".join(line[1]).strip())
    sample = list(islice(rest, _SAMPLE_LINES + (options.header_rows or 0)))
    if len(sample) < 2:
        raise InputError("There are no rows of data.")
    if len(sample) <= (options.header_rows or 0):
        raise InputError(
            f"header_rows={options.header_rows} leaves no rows of data, as there are only "
            f"{len(sample):,} lines."
        )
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
    """Yield the lines of data, all of one width. Only a footer may have another width."""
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
    """Build the frame in blocks, as Python's strings take several times the memory of Arrow's."""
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


@dataclass(frozen=True)
class Header:
    names: list[str]  # empty if there are none
    length: int  # the number of lines in front of the first row of data
    line: list[str] | None  # its cells as written, if no row of data could equal them
    notes: list[str]


def find_header(sample: list[Line], width: int, ragged: bool, options: TableOptions) -> Header:
    """Detect titles and names in `sample`, the first filled lines. Most have `width` cells."""
    titles = 0
    if options.skip is None:
        titles = _count_titles(sample, width, ragged)
    if options.skip is None and options.header_rows is None:
        titles += _lines_above_header(sample[titles:], width, ragged)
    notes = [f"{titles} title line(s) skipped"] if titles else []
    (number, line), below = sample[titles], sample[titles + 1 :]
    names, body = [tidy(cell) for cell in line], _tidied(below)
    if names[0] == "#" and len(names) == width + 1:  # as NumPy writes a header
        names = names[1:]
    elif not ragged and len(names) == width - 1 and _has_row_names(body):
        names = ["", *names]

    is_stated = options.header is True or options.header_rows is not None
    if options.header is False or not (is_stated or _is_header(names, body, options)):
        return Header([], titles, None, [*notes, "no header"])
    names[0] = names[0].removeprefix("#").strip()
    named = max((place for place, name in enumerate(names, start=1) if name), default=0)
    if not ragged and (named > width or _overflows(below, len(names))):
        raise InputError(
            f"The header on line {number} has {len(names)} cells, and most rows have {width}. If "
            "commas are also decimal marks, save the file with semicolons; if that line is a "
            "title, pass over it with skip=N."
        )
    further = (options.header_rows or 1) - 1 if is_stated else _count_further_rows(body, options)
    if further > _FURTHER_ROWS:
        notes.append(f"{further:,} more lines skipped as part of the header")
    else:
        notes += [f"line {number} skipped as part of the header" for number, _ in below[:further]]
    is_distinctive = width > 5 or not all(map(looks_numeric, names))
    return Header(names, titles + 1 + further, line if is_distinctive else None, notes)


def _count_further_rows(body: list[list[str]], options: TableOptions) -> int:
    if len(body) < 10:
        return 0
    for count, line in enumerate(body[:_FURTHER_ROWS], start=1):
        if line[0].startswith(_QUALTRICS):
            return count
    for count, line in enumerate(body[:_FURTHER_ROWS]):
        if not _continues_header(line, body[_FURTHER_ROWS:], options):
            return count
    return _FURTHER_ROWS


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _count_titles(sample: list[Line], width: int, ragged: bool) -> int:
    """Count the opening lines that hold words, and far fewer cells than the rows of data."""
    usual = sorted(_filled(cells) for _, cells in sample)[len(sample) * 3 // 4]
    for count, (_, cells) in enumerate(sample[:-1]):
        filled = _filled(cells)
        opens_with_words = not looks_numeric(tidy(next(cell for cell in cells if cell.strip())))
        short = not ragged and len(cells) < width - 1 and filled < usual - 1
        sparse = opens_with_words and (filled == 1 or (filled <= usual / 2 and filled <= 3))
        comment = cells[0].startswith("#") and sample[count + 1][1][0].startswith("#")
        # A short line straight above the data is their header, and must not vanish silently.
        above_data = filled > 2 and any(looks_numeric(tidy(c)) for c in sample[count + 1][1][1:])
        if not (sparse or (comment and len(cells) != width) or (short and not above_data)):
            return count
    return 0


def _lines_above_header(sample: list[Line], width: int, ragged: bool) -> int:
    """Count the lines above the one that names the most numeric columns."""
    body = _tidied(sample[len(sample) // 2 :])
    numeric = [k for k in range(min(width, _COLUMNS_JUDGED)) if _holds_numbers(_column(body, k))]
    scores = []
    for _, line in sample[:_LONGEST_TITLE]:
        cells = [tidy(cell) for cell in line[:_COLUMNS_JUDGED]]
        is_word = [not (is_missing(cell) or looks_numeric(cell)) for cell in cells]
        names_numbers = sum(is_word[k] for k in numeric if k < len(cells))
        if not names_numbers and (ragged or len(line) == width) and _filled(line) > width / 2:
            break
        scores.append((names_numbers, sum(is_word) if names_numbers else 0))
    return scores.index(max(scores)) if scores else 0


def _tidied(lines: list[Line]) -> list[list[str]]:
    """Tidy the first cells of each line, which are enough to detect the header."""
    return [list(map(tidy, cells[:_COLUMNS_JUDGED])) for _, cells in lines if len(cells) > 1]


def _has_row_names(body: list[list[str]]) -> bool:
    """Whether the first column holds row names, above which R writes no cell of the header."""
    return len({row[0] for row in body}) == len(body) and any(row[-1] for row in body)


def _overflows(lines: list[Line], names: int) -> bool:
    return sum(_filled(cells[names:]) > 0 for _, cells in lines) > len(lines) / 2


def _is_header(first: list[str], body: list[list[str]], options: TableOptions) -> bool:
    """Whether `first` holds names: words above numbers, or words that do not recur below."""
    named = [cell for cell in first if cell]
    if len(named) >= 3 and named[:-1] == [str(k) for k in range(len(named) - 1)]:
        # pandas numbers the columns that have no names, but a short row of data can count too.
        is_data = all(cell in _column(body, k) for k, cell in enumerate(first))
        if len(named) > 5 or not is_data:
            return True
    above_numbers = stands_out = blends_in = 0
    for place, cell in enumerate(first):
        values = _column(body, place)
        if not values or _is_missing_or_marked(cell, options):
            continue
        if _holds_numbers(values):
            above_numbers += not looks_numeric(cell)
        elif len(set(values)) <= len(values) / 2:
            recurs = values.count(cell) > 0
            blends_in += recurs
            stands_out += not recurs
    return above_numbers > 0 or stands_out > blends_in


def _continues_header(line: list[str], body: list[list[str]], options: TableOptions) -> bool:
    """Whether the line holds units or a survey's questions: no number, and words unlike below."""
    above_numbers, stands_out, blends_in = [], 0, 0
    for place, cell in enumerate(line):
        values = _column(body, place)
        if cell and _holds_numbers(values):
            above_numbers.append(cell)
        elif not _is_missing_or_marked(cell, options) and 1 < len(set(values)) <= len(values) / 4:
            recurs = cell.casefold() in map(str.casefold, values)
            blends_in += recurs
            stands_out += not recurs
    if any(map(looks_numeric, above_numbers)):
        return False
    words = sum(not _is_missing_or_marked(cell, options) for cell in above_numbers)
    is_units = len(above_numbers) >= 2 and (words > 0 or set(line) == {"-"})
    is_survey = words + stands_out >= 2 and not blends_in
    return is_units or is_survey


def _column(body: list[list[str]], place: int) -> list[str]:
    return [row[place] for row in body if place < len(row) and not is_missing(row[place])]


def _holds_numbers(values: list[str]) -> bool:
    return sum(map(looks_numeric, values[:50])) >= max(1, 0.9 * len(values[:50]))


def _is_missing_or_marked(cell: str, options: TableOptions) -> bool:
    return is_missing(cell) or cell.casefold() in map(str.casefold, options.missing)
