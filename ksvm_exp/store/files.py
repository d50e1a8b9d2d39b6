"""Write a file so that a crash leaves the old one or the new one, never a part."""

import os
from contextlib import suppress
from pathlib import Path

import pandas as pd

from ksvm_exp.errors import RunError

TEMPORARY_FILES = ".*.[0-9]*.tmp"  # .NAME.PID.tmp
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_atomically(path: Path, content: bytes) -> None:
    # The leading dot hides the unfinished file from Parquet readers.
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(exist_ok=True)
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise RunError(
            f"cannot write {path}: {error.strerror}. What is stored is safe; "
            "once that is mended, the same command carries on."
        ) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_atomically(path, csv_bytes(table))


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Whole numbers are written as such, and no spreadsheet will run a name as a formula."""
    table = table.copy()
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            table[name] = column.map(_as_text)
        elif column.dtype.kind == "f" and _holds_whole_numbers(column):
            table[name] = column.astype("Int64")
    return table.to_csv(index=False, lineterminator="\n").encode()


def _holds_whole_numbers(column: pd.Series) -> bool:
    numbers = column.dropna()
    return bool(((numbers % 1 == 0) & (numbers.abs() <= 2**53)).all())


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
