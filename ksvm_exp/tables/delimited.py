"""CSV and its relatives: find the separator, and split the text into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ksvm_exp.errors import InputError
from ksvm_exp.tables.contents import Contents
from ksvm_exp.tables.header import Line
from ksvm_exp.tables.layout import lay_out
from ksvm_exp.tables.limits import check_shape
from ksvm_exp.tables.options import TableOptions

# In order of preference: where commas and semicolons both fit, the commas are decimal commas.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])')
_SAMPLE_LINES = 200


def read_delimited(text: str, options: TableOptions) -> Contents:
    if not text or text.isspace():
        raise InputError("The file is empty.")
    separator = SEPARATORS.get(options.sep or "", options.sep)
    if separator == r"\t":
        separator = "\t"
    if separator is not None and len(separator) != 1:
        raise InputError(f"sep must be one character, or one of {', '.join(SEPARATORS)}.")
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() :]

    if _has_quoted_lines(text):
        text = "\n".join("".join(cells) for _, cells in _lines(text, ","))

    start = text[:2_000_000]
    if separator is None:
        separator = max(SEPARATORS.values(), key=lambda sep: _regularity(start, sep, options)[0])
    _, width = _regularity(start, separator, options)
    if width < 2:
        raise InputError(
            "Only one column was found, and a table needs a label and a feature. If there are "
            "more, name the separator, as in sep=semicolon."
        )
    check_shape(text.count("\n"), width)
    frame, notes = lay_out(_lines(text, separator), options)
    name = next((name for name, sep in SEPARATORS.items() if sep == separator), repr(separator))
    return Contents(frame, [f"{name}-separated text", *notes], is_text=True)


def _has_quoted_lines(text: str) -> bool:
    """A spreadsheet that took each line for one cell saves it again inside quotes."""
    lines = text[:100_000].splitlines()[:5]
    return all(re.fullmatch(r'"(?:[^"]|"")*"', line) and "," in line for line in lines)


def _regularity(start: str, separator: str, options: TableOptions) -> tuple[float, int]:
    """The share of lines that split into the commonest number of cells, and that number."""
    widths: list[int] = []
    padded = 0
    try:
        for number, cells in islice(_lines(start, separator), _SAMPLE_LINES + (options.skip or 0)):
            if number > (options.skip or 0) and any(cell.strip() for cell in cells):
                widths.append(len(cells))
                padded += all(cell.rstrip().endswith((",", ";")) for cell in cells[:-1])
    except InputError:
        pass  # the sample may end inside quotes; a real fault is met again on the full read
    common = Counter(width for width in widths if width > 1).most_common(1)
    if not common:
        return 0.0, 1
    width, count = common[0]
    # Spaces occur inside cells, and tabs after commas, so these separate where nothing else does.
    doubtful = separator == " " or padded == len(widths)
    return count / len(widths) * (0.5 if doubtful else 1), width


def _lines(text: str, separator: str) -> Iterator[Line]:
    # StringIO would take four bytes for each character.
    source: Iterator[str] = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    if separator == " ":
        source = (line.replace("\t", " ").strip() for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if reader.line_num > number and _swallows_rows(cells, separator):
                raise csv.Error
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f'Line {number} opens a quote (") that it does not close, or holds a cell of more '
            f"than {csv.field_size_limit():,} characters. Correct that line."
        ) from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines is in truth rows of the table, after a stray quote."""
    for cell in cells:
        inner = [line.count(separator) for line in cell.split("\n")[1:-1]]
        if len(inner) >= 3 and len(set(inner)) == 1 and inner[0] >= max(len(cells) - 1, 1):
            return True
    return False
