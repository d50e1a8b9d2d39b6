"""Parquet shards, each named by a digest of its bytes so that any damage shows."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ksvm_exp.store.files import write_atomically
from ksvm_exp.store.schema import TABLES

_ORIGIN_KEY = b"ksvm_exp"


def _name(content: bytes) -> str:
    return f"part-{hashlib.sha256(content).hexdigest()[:20]}.parquet"


def write_shard(directory: Path, rows: pa.Table, origin: dict[str, Any]) -> Path:
    rows = rows.replace_schema_metadata({_ORIGIN_KEY: json.dumps(origin)})
    buffer = pa.BufferOutputStream()
    pq.write_table(rows, buffer, compression="zstd")
    content = buffer.getvalue().to_pybytes()
    path = directory / _name(content)
    write_atomically(path, content)
    return path


def origin_of(shard: pa.Table) -> dict[str, Any]:
    """What a shard records of its seed, versions and cells. Those of format 1 record nothing."""
    return dict(json.loads((shard.schema.metadata or {}).get(_ORIGIN_KEY, "{}")))


def read_shards(directory: Path) -> Iterator[tuple[Path, pa.Table | None]]:
    """Each shard with its rows, or with None if it is damaged."""
    for path in sorted(directory.glob("[!._]*.parquet")):
        try:
            content = path.read_bytes()
        except FileNotFoundError:  # a run in progress has just replaced it
            continue
        intact = path.name == _name(content)
        yield path, pq.ParquetFile(pa.BufferReader(content)).read() if intact else None


def has_shards(run_directory: Path) -> bool:
    """Whether any file bears the digest of its own bytes, as only a run's shards do."""
    paths = (path for table in TABLES for path in (run_directory / table).glob("part-*.parquet"))
    return any(path.name == _name(path.read_bytes()) for path in paths)
