"""Read a file of any supported kind. Its content decides the kind, not its name."""

import bz2
import gzip
import lzma
import re
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from ksvm_exp.errors import InputError, raise_if_fatal
from ksvm_exp.tables import limits
from ksvm_exp.tables.arff import is_arff, read_arff
from ksvm_exp.tables.contents import Contents
from ksvm_exp.tables.delimited import read_delimited
from ksvm_exp.tables.libsvm import is_libsvm, read_libsvm
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.parquet import read_parquet

_COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MARKUP = ('{"', "{\n", "{\r", "[{", "[\n", "[\r", "<?xml", "<!", "<html")
_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19]")
_NOT_TEXT = (
    "This is not CSV, TSV, xlsx, Parquet, ARFF or LIBSVM. If it is text, give its encoding, as in "
    "encoding=cp1251 or encoding=utf-16-le."
)


def read_file(path: Path, options: TableOptions) -> Contents:
    if not path.is_file():
        problem = "is a directory, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    try:
        return _read_content(_read_bytes(path), options)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except Exception as error:  # each reader has its own errors for a damaged file
        raise_if_fatal(error)
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(f"{path} could not be read: {cause}") from error


def _read_bytes(path: Path) -> bytes:
    limits.check_bytes(path.stat().st_size)
    if path.suffix.lower() not in _COMPRESSED:
        return path.read_bytes()
    with _COMPRESSED[path.suffix.lower()](path) as file:
        limits.check_bytes(file.seek(limits.MAX_BYTES + 1))  # seeking unpacks, and keeps nothing
        file.seek(0)
        return file.read()


def _read_content(content: bytes, options: TableOptions) -> Contents:
    if not content:
        raise InputError("The file is empty.")
    if content.startswith(b"PAR1") and b"\0" in content:
        return read_parquet(content)
    if content.startswith(b"PK\x03\x04"):
        from ksvm_exp.tables.workbook import read_workbook  # openpyxl is slow to import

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
