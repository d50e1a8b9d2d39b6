"""Readers for xlsx, Parquet and LIBSVM files, each a library call within the size limits."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sklearn.datasets import load_svmlight_file

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.tables.cells import spell
from ksvm_exp.tables.io.contents import Contents, check_bytes, check_shape, contents_of_frame
from ksvm_exp.tables.io.layout import Line, lay_out
from ksvm_exp.tables.options import Side, TableOptions

_MOST_EMPTY_COLUMNS = 100  # a cell beyond so many empty columns is no part of the table

_LIBSVM_START = re.compile(r"\s*[-+]?[\d.]+([eE][-+]?\d+)?(\s+(qid|\d+):[-+\w.]+)*\s*(#.*)?")
_LIBSVM_QUERY = re.compile(r"\s*\S+\s+qid:([^\s#]+)")


def read_workbook(content: bytes, options: TableOptions) -> Contents:
    import openpyxl  # slow to import

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                "This archive is no .xlsx file. Unpack it, or save it as .xlsx or CSV."
            )
        check_bytes(sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that it skips
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        for sheet in sheets.values():
            sheet.reset_dimensions()  # the stored size of a sheet is often wrong
        title = _choose_sheet(sheets, options.sheet)
        lines, blanks = _sheet_lines(sheets[title])
        unsaved = _formulas_among(blanks, content, title)
    frame, notes = lay_out(lines, options, ragged=True)
    if others := [other for other in sheets if other != title]:
        notes.append(f"other sheets left out ({', '.join(others)})")
    contents = Contents(frame, ["xlsx", f"sheet {title}", *notes], is_text=True)
    if unsaved:
        contents.warnings.append(
            f"{len(unsaved):,} formula(s), from cell {unsaved[0]} on, have no saved result and are "
            "read as missing values. Open the file in a spreadsheet program, and save it again."
        )
    return contents


def _formulas_among(blanks: set[str], content: bytes, title: str) -> list[str]:
    """Return those of these cells that hold a formula. openpyxl reads formulas or results."""
    import openpyxl

    if not blanks:
        return []
    sheet = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[title]
    sheet.reset_dimensions()
    formulas = (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f")
    return [cell.coordinate for cell in formulas if cell.coordinate in blanks]


def _choose_sheet(sheets: dict[str, Any], title: str | None) -> str:
    if title is not None:
        if title not in sheets:
            raise InputError(f"There is no sheet {title!r}. {suggest(title, sheets)}")
        return title
    lengths = {}
    for name, sheet in sheets.items():
        rows = sheet.iter_rows(max_row=100, values_only=True)
        lengths[name] = sum(len(row) - row.count(None) > 1 for row in rows)
    tables = [name for name, length in lengths.items() if length >= 10]
    if len(tables) > 1:
        raise InputError(
            f"Several sheets hold a table: {', '.join(tables)}. Choose one, as in "
            f"sheet={tables[0]!r}."
        )
    return max(lengths, key=lengths.__getitem__)


def _sheet_lines(sheet: Any) -> tuple[list[Line], set[str]]:
    """Return a sheet's filled rows as text, and the cells that are stored without a value."""
    from openpyxl.cell.read_only import EMPTY_CELL
    from openpyxl.utils import get_column_letter

    lines: list[Line] = []
    blanks: set[str] = set()
    width = size = 0
    for number, stored in enumerate(sheet.iter_rows(), start=1):
        row = [cell.value for cell in stored]
        blanks.update(
            cell.coordinate
            for cell in stored
            # A formula whose result is an empty text has another type.
            if cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n"
        )
        filled = [place for place, value in enumerate(row) if value is not None]
        if not filled:
            continue
        for place in filled:
            if place > width + _MOST_EMPTY_COLUMNS:
                raise InputError(
                    f"Cell {get_column_letter(place + 1)}{number} lies far outside the table. "
                    "Delete it, or copy the table to a new sheet."
                )
            width = max(width, place + 1)
        cells = ["" if value is None else spell(value) for value in row[: filled[-1] + 1]]
        lines.append((number, cells))
        size += sum(map(len, cells))
        check_shape(len(lines), width)
        check_bytes(size)
    return lines, blanks


def read_parquet(content: bytes) -> Contents:
    file = pq.ParquetFile(io.BytesIO(content))
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    _check_stored_size(file.metadata)
    _check_size_of_text(content, file.metadata)
    frame = file.read().to_pandas()
    contents = contents_of_frame(frame, "Parquet")
    if not contents.side and not isinstance(frame.index, pd.RangeIndex):
        contents.notes.append("its index left out")
    return contents


def _chunks(metadata: pq.FileMetaData) -> Iterator[tuple[int, pq.ColumnChunkMetaData]]:
    for group in range(metadata.num_row_groups):
        for column in range(metadata.num_columns):
            yield column, metadata.row_group(group).column(column)


def _check_stored_size(metadata: pq.FileMetaData) -> None:
    """Check the unpacked size in Parquet's metadata, which counts each item of a list."""
    size = 0
    for column, chunk in _chunks(metadata):
        bytes_each = max(8, metadata.schema.column(column).length or 0)
        size += max(chunk.total_uncompressed_size, bytes_each * chunk.num_values)
    check_bytes(size)


def _check_size_of_text(content: bytes, metadata: pq.FileMetaData) -> None:
    """Check the decoded size of text. Parquet stores a repeated value once, so a small file can
    stand for gigabytes; a first reading as a dictionary measures it without that memory.
    """
    texts = [(k, chunk) for k, chunk in _chunks(metadata) if chunk.physical_type == "BYTE_ARRAY"]
    if not texts:
        return
    # Arrow cannot read delta encodings as a dictionary, so those come a few rows at a time.
    deltas = {k for k, chunk in texts if any(name.startswith("DELTA") for name in chunk.encodings)}
    file = pq.ParquetFile(io.BytesIO(content), read_dictionary={k for k, _ in texts} - deltas)
    size = 0
    for batch in file.iter_batches(batch_size=64 if deltas else 65_536):
        size += sum(map(_decoded_size, batch.columns))
        check_bytes(size)


def _decoded_size(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_decoded_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return _decoded_size(array.values)
    return int(array.nbytes)


def is_libsvm(start: str) -> bool:
    heads = [" ".join(line.split()[:3]) for line in list(_libsvm_rows(start).values())[:3]]
    return any(":" in head for head in heads) and all(map(_LIBSVM_START.fullmatch, heads))


def read_libsvm(text: str) -> Contents:
    rows = _libsvm_rows(text)
    X, y = load_svmlight_file(io.BytesIO("\n".join(rows.values()).encode()), zero_based=True)
    check_shape(*X.shape)
    first = 0 if X[:, 0].nnz else 1  # most files count from 1
    names = [f"feature_{index}" for index in range(first, X.shape[1])]
    frame = pd.DataFrame(X[:, first:].toarray(), pd.Index(rows, name="line"), names)
    frame["label"] = y

    notes, side = ["LIBSVM"], []
    queries = [match[1] if (match := _LIBSVM_QUERY.match(line)) else None for line in rows.values()]
    if any(queries):
        frame["qid"] = pd.Categorical(queries)
        side.append(Side.QUERY_IDS)
    if any("#" in line for line in rows.values()):
        notes.append("comments after rows left out")
    return Contents(frame, notes, side=side)


def _libsvm_rows(text: str) -> dict[int, str]:
    """The lines that hold more than a comment, by their numbers."""
    lines = enumerate(text.splitlines(), start=1)
    return {number: line for number, line in lines if line.lstrip()[:1] not in ("", "#")}
