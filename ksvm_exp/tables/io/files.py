"""Read a file: detect its format from its content, and split delimited text into cells."""

import bz2
import csv
import gzip
import io
import lzma
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from ksvm_exp.errors import InputError, catching
from ksvm_exp.tables.io.arff import is_arff, read_arff
from ksvm_exp.tables.io.contents import MAX_BYTES, MAX_COLUMNS, Contents, check_bytes, check_shape
from ksvm_exp.tables.io.formats import is_libsvm, read_libsvm, read_parquet, read_workbook
from ksvm_exp.tables.io.layout import Line, lay_out
from ksvm_exp.tables.options import TableOptions

_COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MARKUP = ('{"', "{\n", "{\r", "[{", "[\n", "[\r", "<?xml", "<!", "<html")
_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19]")
_NOT_TEXT = (
    "This is not CSV, TSV, xlsx, Parquet, ARFF or LIBSVM. If it is text, give its encoding, as in "
    "encoding=cp1251 or encoding=utf-16-le."
)

# In order of preference: where commas and semicolons both fit, the commas are decimal commas.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])')
_SAMPLE_LINES = 200


def read_file(path: Path, options: TableOptions) -> Contents:
    if not path.is_file():
        problem = "is a directory, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")

    def explain(error: BaseException) -> InputError:
        if isinstance(error, InputError):
            return InputError(f"{path.name}: {error}")
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        return InputError(f"{path} could not be read: {cause}")

    with catching(explain):  # each reader has its own errors for a damaged file
        return _read_content(_read_bytes(path), options)


def _read_bytes(path: Path) -> bytes:
    check_bytes(path.stat().st_size)
    if path.suffix.lower() not in _COMPRESSED:
        return path.read_bytes()
    with _COMPRESSED[path.suffix.lower()](path) as file:
        check_bytes(file.seek(MAX_BYTES + 1))  # seeking unpacks, and keeps nothing
        file.seek(0)
        return file.read()


def _read_content(content: bytes, options: TableOptions) -> Contents:
    if not content:
        raise InputError("The file is empty.")
    if content.startswith(b"PAR1") and b"\0" in content:
        return read_parquet(content)
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, options)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    if content[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("This is a tar archive. Unpack it, and name the table inside.")
    text, encoding = _decode(content, options.encoding)
    contents = _read_text(text, options)
    if encoding != "utf-8" and options.encoding is None:
        contents.notes.append(f"encoding={encoding} guessed")
    return contents


def _decode(content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """The text and its encoding: that of its byte-order mark, or the first of these that fits."""
    decoded = UnicodeDammit(content, user_encodings=[encoding] if encoding else ["utf-8", "cp1252"])
    if encoding and len(decoded.tried_encodings) > 1:
        raise InputError(f"encoding={encoding} is unknown, or does not fit. Try utf-8 or cp1252.")
    if decoded.contains_replacement_characters:
        raise InputError(_NOT_TEXT)
    return decoded.unicode_markup or "", decoded.original_encoding


def _read_text(text: str, options: TableOptions) -> Contents:
    # Old exports pad their cells with NUL, and end with Ctrl-Z.
    text = text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
    start = text[:100_000]
    if len(_CONTROL_CHARACTER.findall(start)) > len(start) / 100 and options.sep is None:
        raise InputError(_NOT_TEXT)
    if start.lstrip().startswith(_MARKUP):
        raise InputError("This is JSON, XML or HTML. Save the table as CSV, xlsx or Parquet.")
    if is_arff(text):
        return read_arff(text)
    if is_libsvm(start):
        return read_libsvm(text)
    return read_delimited(text, options)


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
    tried = SEPARATORS.values() if separator is None else [separator]
    splits = {sep: _regularity(start, sep, options) for sep in tried}
    separator = max(splits, key=lambda sep: splits[sep][0])
    _, width = splits[separator]
    if width < 2:
        raise InputError(
            "Only one column was found, and a table needs a label and a feature. If there are "
            "more, name the separator, as in sep=semicolon."
        )
    check_shape(text.count("\n"), width)
    frame, notes = lay_out(_lines(text, separator), options)
    name = next((name for name, sep in SEPARATORS.items() if sep == separator), repr(separator))
    hints = [
        f"The lines were split at each {name}; sep={other} would give {splits[sep][1]} columns."
        for other, sep in SEPARATORS.items()
        if sep in splits and splits[sep][0] >= 0.4 and splits[sep][1] > width
    ]
    return Contents(frame, [f"{name}-separated text", *notes], is_text=True, hints=hints)


def _has_quoted_lines(text: str) -> bool:
    """Whether whole lines are quoted, as a spreadsheet saves those that it took for one cell."""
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
        # The sample may end inside quotes. Any other fault is met again on the full read.
        if (in_first_line := start.partition("\n")[0].count(separator)) >= MAX_COLUMNS:
            return 1.0, in_first_line + 1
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
    reader = csv.reader(
        _within_limit(source, separator), delimiter=separator, skipinitialspace=True
    )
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


def _within_limit(lines: Iterator[str], separator: str) -> Iterator[str]:
    """Refuse a line of too many cells before it is split, which takes many times its memory."""
    cell_end = re.compile(r'"[^"]*+"|( +|' + re.escape(separator) + ")")
    for line in lines:
        if len(line) > MAX_COLUMNS and line.count(separator) >= MAX_COLUMNS:
            ends = (end for end in cell_end.finditer(line) if (end[1] or "")[:1] == separator)
            if next(islice(ends, MAX_COLUMNS, None), None):
                check_shape(1, line.count(separator) + 1)
        yield line


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines is in truth rows of the table, after a stray quote."""
    for cell in cells:
        inner = [line.count(separator) for line in cell.split("\n")[1:-1]]
        if len(inner) >= 3 and len(set(inner)) == 1 and inner[0] >= max(len(cells) - 1, 1):
            return True
    return False
