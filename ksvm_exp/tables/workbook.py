"""An xlsx workbook: choose its sheet, and read the cells as text."""

import io
import warnings
import zipfile
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.tables.cells import spell
from ksvm_exp.tables.contents import Contents
from ksvm_exp.tables.header import Line
from ksvm_exp.tables.layout import lay_out
from ksvm_exp.tables.limits import check_bytes, check_shape
from ksvm_exp.tables.options import TableOptions

_WIDEST_GAP = 100  # a cell beyond so many empty columns is no part of the table


def read_workbook(content: bytes, options: TableOptions) -> Contents:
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
        lines = _read_lines(sheets[title])
    frame, notes = lay_out(lines, options, ragged=True)
    if others := [other for other in sheets if other != title]:
        notes.append(f"other sheets left out ({', '.join(others)})")
    return Contents(frame, ["xlsx", f"sheet {title}", *notes], is_text=True)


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


def _read_lines(sheet: Any) -> list[Line]:
    """The rows that hold something. A text that repeats is still one object here."""
    lines: list[Line] = []
    width = size = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), start=1):
        filled = [place for place, value in enumerate(row) if value is not None]
        if not filled:
            continue
        for place in filled:
            if place > width + _WIDEST_GAP:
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
    return lines
