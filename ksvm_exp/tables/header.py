"""The lines in front of a table's rows: titles, the names of the columns, and lines of units."""

from dataclasses import dataclass

from ksvm_exp.errors import InputError
from ksvm_exp.tables.cells import is_missing, looks_numeric, tidy
from ksvm_exp.tables.options import TableOptions

Line = tuple[int, list[str]]  # its number in the file, and its cells

_COLUMNS_JUDGED = 200
_LONGEST_TITLE = 10
_FURTHER_ROWS = 3  # of a header, below its names
_QUALTRICS = '{"ImportId"'  # opens each cell in the last row of its header


@dataclass(frozen=True)
class Header:
    names: list[str]  # empty if there are none
    length: int  # the number of lines in front of the first row of data
    line: list[str] | None  # its cells as written, if no row of data could equal them
    notes: list[str]


def find_header(sample: list[Line], width: int, ragged: bool, options: TableOptions) -> Header:
    """`sample` holds the first lines that are not empty, and most of them have `width` cells."""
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
    """Lines in front of the table hold words, and far fewer cells than its rows do."""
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
    """Of the lines in front of the first row of numbers, the header names the most columns."""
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
    """Enough of each line to judge the table by."""
    return [list(map(tidy, cells[:_COLUMNS_JUDGED])) for _, cells in lines if len(cells) > 1]


def _has_row_names(body: list[list[str]]) -> bool:
    """R writes no name above them, which leaves its header one cell short."""
    return len({row[0] for row in body}) == len(body) and any(row[-1] for row in body)


def _overflows(lines: list[Line], names: int) -> bool:
    return sum(_filled(cells[names:]) > 0 for _, cells in lines) > len(lines) / 2


def _is_header(first: list[str], body: list[list[str]], options: TableOptions) -> bool:
    """A name stands out from its column: words above numbers, or a word that never recurs."""
    named = [cell for cell in first if cell]
    if len(named) >= 3 and named[:-1] == [str(k) for k in range(len(named) - 1)]:
        # pandas numbers the columns that have no names, but a short row of data can count too.
        is_data = all(cell in _column(body, k) for k, cell in enumerate(first))
        if len(named) > 5 or not is_data:
            return True
    above_numbers = stands_out = blends_in = 0
    for place, cell in enumerate(first):
        values = _column(body, place)
        if not values or _is_gap(cell, options):
            continue
        if _holds_numbers(values):
            above_numbers += not looks_numeric(cell)
        elif len(set(values)) <= len(values) / 2:
            recurs = values.count(cell) > 0
            blends_in += recurs
            stands_out += not recurs
    return above_numbers > 0 or stands_out > blends_in


def _continues_header(line: list[str], body: list[list[str]], options: TableOptions) -> bool:
    """Units, or a survey's questions: a line with no number, whose words do not fit below."""
    above_numbers, stands_out, blends_in = [], 0, 0
    for place, cell in enumerate(line):
        values = _column(body, place)
        if cell and _holds_numbers(values):
            above_numbers.append(cell)
        elif not _is_gap(cell, options) and 1 < len(set(values)) <= len(values) / 4:
            recurs = cell.casefold() in map(str.casefold, values)
            blends_in += recurs
            stands_out += not recurs
    if any(map(looks_numeric, above_numbers)):
        return False
    words = sum(not _is_gap(cell, options) for cell in above_numbers)
    is_units = len(above_numbers) >= 2 and (words > 0 or set(line) == {"-"})
    is_survey = words + stands_out >= 2 and not blends_in
    return is_units or is_survey


def _column(body: list[list[str]], place: int) -> list[str]:
    return [row[place] for row in body if place < len(row) and not is_missing(row[place])]


def _holds_numbers(values: list[str]) -> bool:
    return sum(map(looks_numeric, values[:50])) >= max(1, 0.9 * len(values[:50]))


def _is_gap(cell: str, options: TableOptions) -> bool:
    return is_missing(cell) or cell.casefold() in map(str.casefold, options.missing)
