"""Open a run directory for a command, and store rows as they arrive."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import yaml

from ksvm_exp.errors import InputError
from ksvm_exp.interrupts import raise_if_interrupted
from ksvm_exp.store.directory import RUN, check_format, claim_directory
from ksvm_exp.store.files import origin_of, read_shards, write_atomically, write_shard
from ksvm_exp.store.manifest import (
    CONFIG,
    MANIFEST,
    LostManifestError,
    Manifest,
    now,
    provenance,
    read_manifest,
    readable_fields,
    write_manifest,
)
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.rows import RowStore, split_by_cell
from ksvm_exp.store.schema import TABLES, CellInfo, key_columns, key_values
from ksvm_exp.version import (
    FORMAT_VERSION,
    NUMERICAL_PACKAGES,
    NUMERICS_VERSION,
    numerical_packages,
)

FIRST_FLUSH_SECONDS = 1.0
# Each shard repeats these fields of the manifest, so that its rows can outlive it.
_ORIGIN = ("format_version", "numerics_version", "numerical_packages", "seed")


@dataclass(frozen=True)
class Command:
    """What the latest command asks of a run directory."""

    line: str
    config_yaml: str
    config_dirs: list[str]
    seed: int
    cells: list[CellInfo]
    swept: list[str]
    candidates: Sequence[CellInfo] = ()  # of a search: they get rows, but no place in the tables


@contextmanager
def open_run(directory: Path, command: Command) -> Iterator["RunWriter"]:
    with claim_directory(directory, RUN):
        writer = RunWriter(directory, command)
        try:
            yield writer
        finally:
            writer.flush()


class RunWriter(RowStore):
    """A store that also saves its rows as shards, and all else in the manifest."""

    def __init__(self, directory: Path, command: Command) -> None:
        super().__init__()
        self.directory = directory
        self.notes: list[str] = []  # what the user should hear before the run starts
        self._unsaved: dict[str, list[tuple[str, pa.Table]]] = defaultdict(list)
        self._opened = self._flushed = time.monotonic()

        # Nothing is changed until the command is known to agree with all that is stored.
        found = dict(read_shards(directory))
        shards = [rows for rows in found.values() if rows is not None]
        previous = self._previous_manifest(shards)
        for origin in (previous, *map(origin_of, shards)):
            if origin:
                self._refuse_conflict(origin, command)
        self._note_changed_cells(previous.get("stored_cells", {}), command.cells)

        self.manifest = _new_manifest(command, previous)
        self.cpu_seconds = self.manifest["cpu_seconds"]
        for shard in shards:
            if not set(shard["cell"].unique().to_pylist()) <= self.manifest["stored_cells"].keys():
                self.manifest["stored_cells"] = _cells_in(shard) | self.manifest["stored_cells"]
        self._columns = self._key_columns()
        write_manifest(directory, self.manifest)
        write_atomically(directory / CONFIG, command.config_yaml.encode())
        for path, rows in found.items():
            if rows is None:
                self._set_aside(path)
            else:
                self.rows.add_shard(path.parent.name, rows)
                self._update_keys(path, rows)

    def add(self, table: str, cell: str, rows: Sequence[dict[str, Any]]) -> None:
        raise_if_interrupted()  # rows computed while a signal arrived may be wrong
        part = pa.Table.from_pylist(rows, schema=TABLES[table])
        self._unsaved[table].append((cell, part))
        self.rows.add(table, cell, part)
        # Shards grow with the run's age: a crash costs a few percent, and files stay few.
        interval = min(max((time.monotonic() - self._opened) / 30, FIRST_FLUSH_SECONDS), 60.0)
        if time.monotonic() - self._flushed > interval:
            self.flush()

    def add_cells(self, cells: Sequence[CellInfo]) -> None:
        """Let `add` take the rows of cells that were not known when the run was opened."""
        self.manifest["stored_cells"] |= _stored_cells(cells)
        columns = self._key_columns()
        if columns != self._columns:
            self._columns = columns
            write_manifest(self.directory, self.manifest)
            for path, shard in read_shards(self.directory):
                if shard is not None:
                    self._update_keys(path, shard)

    def set_cells(self, cells: Sequence[CellInfo]) -> None:
        """Say which cells the tables are to rest on."""
        self.add_cells(cells)
        self.manifest["cells"] = [asdict(cell) for cell in cells]

    def flush(self) -> None:
        for table, parts in self._unsaved.items():
            if parts:
                self._write_shard(table, parts)
                parts.clear()
        self.manifest["scopes"] |= {cell: vars(request) for cell, request in self.requests.items()}
        write_manifest(self.directory, self.manifest)
        self._flushed = time.monotonic()

    def finish(self, complete: bool = True) -> StoredRun:
        """Save everything. A run that is not `complete` stays marked as unfinished."""
        self.flush()
        if complete:
            self.manifest.update(state="finished", finished=now())
            write_manifest(self.directory, self.manifest)
        return StoredRun(self.directory, self.manifest, self.rows, damaged=[])

    def _previous_manifest(self, shards: Sequence[pa.Table]) -> Manifest:
        """The stored manifest or, if that is lost, what the shards say of their origin."""
        try:
            return read_manifest(self.directory)
        except LostManifestError as lost:
            if not shards:
                return {}
            self.notes.append(f"{lost.fault} It is rebuilt, and the stored rows are kept.")
        origins = [origin_of(shard) or _format_1_origin(self.directory) for shard in shards]
        packages = [used for origin in origins for used in origin["numerical_packages"]]
        # Each shard's seed is compared with the command's, so any one may stand for all here.
        return origins[0] | {"numerical_packages": packages, "stored_cells": {}}

    def _refuse_conflict(self, stored: Manifest, command: Command) -> None:
        check_format(self.directory, RUN, stored.get("format_version", 1))
        if stored["seed"] != command.seed:
            raise InputError(
                f"this config conflicts with {self.directory}, which holds seed={stored['seed']} "
                f"where you ask for seed={command.seed}. Use that seed, or another out=."
            )
        if stored["numerics_version"] != NUMERICS_VERSION:
            raise InputError(
                f"{self.directory} holds rows of numerical version {stored['numerics_version']}, "
                f"and this release computes version {NUMERICS_VERSION}; they must not be mixed. "
                "`figures` still reads it. To start over, give another out=."
            )

    def _note_changed_cells(self, stored: dict[str, Any], cells: Sequence[CellInfo]) -> None:
        for cell in cells:
            if cell.id in stored:
                continue
            twins = [old for old in stored.values() if old["labels"] == cell.labels]
            cause = "the ladder's grid, the test size, an option or the way to compute them"
            if all(twin["code"] != cell.code for twin in twins):
                cause = "your code"
            note = f"Stored rows are kept but not reused where {cause} has changed since."
            if twins and note not in self.notes:
                self.notes.append(note)

    def _set_aside(self, path: Path) -> None:
        target = self.directory / "damaged" / f"{path.parent.name}-{path.name}"
        target.parent.mkdir(exist_ok=True)
        path.replace(target)
        self.notes.append(f"{path} is damaged. It is now {target}; its rows will be recomputed.")

    def _key_columns(self) -> dict[str, Any]:
        labels = [cell["labels"] for cell in self.manifest["stored_cells"].values()]
        return key_columns(labels, self.manifest["swept"])

    def _update_keys(self, path: Path, shard: pa.Table) -> None:
        """A newly swept parameter needs its column in every shard, or readers would miss it."""
        table = path.parent.name
        schema = pa.schema([*self._columns.items(), ("cell", pa.string()), *TABLES[table]])
        if shard.schema.names != schema.names or shard.schema.types != schema.types:
            rewritten = self._write_shard(table, list(split_by_cell(table, shard).items()))
            if rewritten != path:
                path.unlink()

    def _write_shard(self, table: str, parts: Sequence[tuple[str, pa.Table]]) -> Path:
        rows = pa.concat_tables(self._with_keys(cell, part) for cell, part in parts)
        origin = {field: self.manifest[field] for field in _ORIGIN}
        origin["stored_cells"] = {cell: self.manifest["stored_cells"][cell] for cell, _ in parts}
        return write_shard(self.directory / table, rows, origin)

    def _with_keys(self, cell: str, rows: pa.Table) -> pa.Table:
        labels = self.manifest["stored_cells"][cell]["labels"]
        values = key_values(labels, self._columns) | {"cell": cell}
        kinds = self._columns | {"cell": pa.string()}
        for position, (key, value) in enumerate(values.items()):
            column = pa.repeat(pa.scalar(value, kinds[key]), len(rows))
            rows = rows.add_column(position, key, column)
        return rows


def _stored_cells(cells: Sequence[CellInfo]) -> dict[str, Any]:
    return {cell.id: {"labels": cell.labels, "code": cell.code} for cell in cells}


def _new_manifest(command: Command, previous: Manifest) -> Manifest:
    packages = [*previous.get("numerical_packages", []), numerical_packages()]
    asked = _stored_cells([*command.cells, *command.candidates])
    return {
        "format_version": FORMAT_VERSION,
        "numerics_version": NUMERICS_VERSION,
        "state": "unfinished",
        "command": command.line,
        "started": now(),
        "finished": None,
        **provenance(),
        "numerical_packages": [used for i, used in enumerate(packages) if used not in packages[:i]],
        "seed": command.seed,
        "config_dirs": command.config_dirs,
        "swept": command.swept,
        "cells": [asdict(cell) for cell in command.cells],
        "searches": [],
        # Kept until replaced, so that an early interruption leaves the old tables readable.
        "scopes": previous.get("scopes", {}),
        "stored_cells": previous.get("stored_cells", {}) | asked,
        "cpu_seconds": previous.get("cpu_seconds", {}),
    }


def _format_1_origin(directory: Path) -> Manifest:
    """A shard of format 1 records nothing, so the seed comes from whatever else is left."""
    try:
        remains = readable_fields(directory)
        if "seed" not in remains:
            remains = yaml.safe_load((directory / CONFIG).read_bytes())
        seed = int(remains["seed"])
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{directory / MANIFEST} is lost, and {CONFIG} does not say which seed made the stored "
            f"rows. Restore either file, or write the line `seed: N` into {CONFIG}."
        ) from None
    packages = dict.fromkeys(NUMERICAL_PACKAGES, "unknown") | {"solver": "1"}
    return {"seed": seed, "numerics_version": 1, "numerical_packages": [packages]}


def _cells_in(shard: pa.Table) -> dict[str, Any]:
    """A shard's cells, as the manifest lists them under `stored_cells`."""
    if origin := origin_of(shard):
        return dict(origin["stored_cells"])
    keys = shard.column_names[: shard.column_names.index("cell")]
    cells = {}
    for row in shard.group_by([*keys, "cell"]).aggregate([]).to_pylist():
        labels = {key: _label(row[key]) for key in keys if row[key] is not None}
        cells[row["cell"]] = {"labels": labels, "code": ""}
    return cells


def _label(value: Any) -> Any:
    """A key column of floats holds 100 as 100.0, and "inf" as a number."""
    if not isinstance(value, float):
        return value
    if math.isinf(value):
        return "inf"
    return int(value) if value.is_integer() else value
