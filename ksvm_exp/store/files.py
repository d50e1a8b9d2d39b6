"""Write CSV files and Parquet shards, so that a crash leaves the old file or the new one whole.

A shard is named by a digest of its bytes, so that any damage shows.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ksvm_exp.errors import RunError
from ksvm_exp.store.schema import TABLES

TEMPORARY_FILES = ".*.[0-9]*.tmp"  # .NAME.PID.tmp
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ORIGIN_KEY = b"ksvm_exp"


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
    """A table as CSV, with whole numbers as such, and no text that a spreadsheet would run."""
    columns = {name: _csv_column(column) for name, column in table.items()}
    return pd.DataFrame(columns).to_csv(index=False, lineterminator="\n").encode()


def _csv_column(column: pd.Series) -> Any:
    if not pd.api.types.is_numeric_dtype(column):
        return np.fromiter(map(_as_text, column.tolist()), dtype=object, count=len(column))
    if column.dtype.kind == "f":
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
        missing = np.isnan(numbers)
        known = np.where(missing, 0, numbers)
        if (abs(known) <= 2**53).all() and (known % 1 == 0).all():
            return pd.arrays.IntegerArray(known.astype(np.int64), missing)
    return column.array


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _shard_name(content: bytes) -> str:
    return f"part-{hashlib.sha256(content).hexdigest()[:20]}.parquet"


def write_shard(directory: Path, rows: pa.Table, origin: dict[str, Any]) -> Path:
    rows = rows.replace_schema_metadata({_ORIGIN_KEY: json.dumps(origin)})
    buffer = pa.BufferOutputStream()
    pq.write_table(rows, buffer, compression="zstd")
    content = buffer.getvalue().to_pybytes()
    path = directory / _shard_name(content)
    write_atomically(path, content)
    return path


def origin_of(shard: pa.Table) -> dict[str, Any]:
    """What a shard records of its seed, versions and cells. Those of format 1 record nothing."""
    return dict(json.loads((shard.schema.metadata or {}).get(_ORIGIN_KEY, "{}")))


def read_shards(run_directory: Path) -> Iterator[tuple[Path, pa.Table | None]]:
    """Each shard with its rows, or with None if it is damaged. Its folder names its table."""
    paths = (path for table in TABLES for path in (run_directory / table).glob("[!._]*.parquet"))
    for path in sorted(paths):
        try:
            content = path.read_bytes()
        except FileNotFoundError:  # a run in progress has just replaced it
            continue
        intact = path.name == _shard_name(content)
        yield path, pq.ParquetFile(pa.BufferReader(content)).read() if intact else None


def has_shards(run_directory: Path) -> bool:
    """Whether any file bears the digest of its own bytes, as only a run's shards do."""
    return any(rows is not None for _, rows in read_shards(run_directory))
