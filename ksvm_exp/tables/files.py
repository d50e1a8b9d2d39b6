"""Read a file of any supported kind into a DataFrame whose index numbers its lines or rows."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.tables.cells import spell
from ksvm_exp.tables.contents import Contents, numbered
from ksvm_exp.tables.delimited import read_delimited
from ksvm_exp.tables.layout import Line, lay_out
from ksvm_exp.tables.limits import MAX_BYTES, check_bytes, check_shape
from ksvm_exp.tables.options import TableOptions

_COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ARFF = re.compile(r"(\s*%.*\n)*\s*@relation", re.IGNORECASE)
_LIBSVM_LINE = re.compile(r"\s*[-+]?[\d.]+(e[-+]?\d+)?(\s+(qid|\d+):[-+\w.]+)*\s*(#.*)?")


def read_file(path: Path, options: TableOptions) -> Contents:
    """The cells, and a few words on how they were read. The content decides, not the name."""
    if not path.is_file():
        problem = "is a directory, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    check_bytes(path.stat().st_size)
    try:
        with _COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        check_bytes(len(content))
        frame, form = _read_content(content, options)
        return Contents(frame, [form], is_text=frame.index.name == "line")
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each reader has its own errors for a damaged file
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(f"{path} could not be read: {cause}") from error


def _read_content(content: bytes, options: TableOptions) -> tuple[pd.DataFrame, str]:
    if content.startswith(b"PAR1") and b"\0" in content:
        return _read_parquet(content), "Parquet"
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(content, options)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    text, guess = _decode(content, options.encoding)
    frame, form = _read_text(text, options)
    return frame, f"{form}, encoding={guess} guessed" if guess else form


def _read_text(text: str, options: TableOptions) -> tuple[pd.DataFrame, str]:
    start = text[:100_000]
    if _ARFF.match(start):
        return _read_arff(text), "ARFF"
    if start.lstrip().startswith(('{"', "{\n", "{\r", "[{", "[\n", "[\r", "<?xml", "<!", "<html")):
        raise InputError("This is JSON, XML or HTML. Save the table as CSV, xlsx or Parquet.")
    if _is_libsvm(start):
        return _read_libsvm(text), "LIBSVM"
    return read_delimited(text, options)


def _decode(content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """The text, and its encoding if that had to be guessed."""
    guess = None
    try:
        text = content.decode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"encoding={encoding} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        if encoding:
            raise InputError(f"This is not {encoding} text ({error}).") from None
        text = "\0"
    if text.count("\0") < len(text) / 10:  # padding from a fixed-width export, not UTF-16
        text = text.replace("\0", "")
    if "\0" in text:
        matches = charset_normalizer.from_bytes(content)
        # A few accents fit many code pages equally well; Western Windows is the likeliest.
        tied = [m for m in matches if m.chaos <= matches[0].chaos + 0.02]
        western = any("cp1252" in match.could_be_from_charset for match in tied)
        if matches:
            guess = "cp1252" if western else matches[0].encoding
            text = content.decode(guess)
    if "\0" in text:
        raise InputError(
            "This is not CSV, TSV, xlsx, Parquet, ARFF or LIBSVM. If it is text, give its "
            "encoding, as in encoding=utf-16."
        )
    return text.lstrip("\ufeff").rstrip("\x1a"), guess


def _read_parquet(content: bytes) -> pd.DataFrame:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    return numbered(file.read().to_pandas())


def _read_workbook(content: bytes, options: TableOptions) -> tuple[pd.DataFrame, str]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                "This archive is no .xlsx file. Unpack it, or save it as .xlsx or CSV."
            )
        check_bytes(sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that it skips
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheet = _choose_sheet(book, options.sheet)
        frame, notes = lay_out(_sheet_lines(sheet), options, ragged=True)
    return frame, ", ".join([f"xlsx, sheet {sheet.title}", *notes])


def _choose_sheet(book: Any, name: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is not None:
        if name not in sheets:
            raise InputError(f"There is no sheet {name!r}. {suggest(name, sheets)}")
        return sheets[name]
    lengths = {
        title: sum(sum(map(bool, cells)) > 1 for _, cells in islice(_sheet_lines(sheet), 100))
        for title, sheet in sheets.items()
    }
    tables = [title for title, length in lengths.items() if length >= 10]
    if len(tables) > 1:
        raise InputError(
            f"Several sheets hold a table: {', '.join(tables)}. Choose one, as in "
            f"sheet={tables[0]!r}."
        )
    return sheets[max(lengths, key=lambda title: lengths[title])]


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # the stored size of a sheet is often wrong
    for number, row in enumerate(sheet.iter_rows(values_only=True), start=1):
        yield number, ["" if value is None else spell(value) for value in row]


def _read_arff(text: str) -> pd.DataFrame:
    import arff

    # It has no dates either, and cuts an integer attribute's decimals off.
    text = re.sub(r"(?im)^(\s*@attribute\s.*\s)date\b[^{}\n]*$", r"\1string", text)
    text = re.sub(r"(?im)^(\s*@attribute\s.*\s)integer\s*$", r"\1real", text)
    text = re.sub(r"(?im)^\s*(@relation|@attribute)\s+", r"\1 ", text)
    check_shape(text.count("\n"), len(re.findall(r"(?im)^@attribute ", text)))
    try:
        parsed = arff.loads(text)
    except arff.ArffException as error:
        cause = error.message.replace("%d", str(error.line))  # its own str() fails on a % sign
        raise InputError(f"This is not valid ARFF. {cause[:300]}") from None
    frame = pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]])
    nominal = {name: "category" for name, kind in parsed["attributes"] if isinstance(kind, list)}
    return numbered(frame.astype(nominal))


def _is_libsvm(start: str) -> bool:
    lines = [line for line in start.splitlines() if line.strip() and line.lstrip()[0] != "#"]
    heads = [" ".join(line.split()[:3]) for line in lines[:3]]
    return any(":" in head for head in heads) and all(map(_LIBSVM_LINE.fullmatch, heads))


def _read_libsvm(text: str) -> pd.DataFrame:
    from sklearn.datasets import load_svmlight_file

    content = "\n".join(text.splitlines()).encode()
    X, y = load_svmlight_file(io.BytesIO(content), zero_based=True)
    check_shape(*X.shape)
    first = int(not X[:, 0].nnz)  # most files count from 1
    names = [f"feature_{index}" for index in range(first, X.shape[1])]
    frame = pd.DataFrame(X[:, first:].toarray(), columns=names)
    return numbered(pd.concat([frame, pd.Series(y, name="label")], axis=1))
