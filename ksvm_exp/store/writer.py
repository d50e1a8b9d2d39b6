"""Open a run directory for a command, and store rows as they arrive."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ksvm_exp.errors import InputError
from ksvm_exp.interrupts import raise_if_interrupted
from ksvm_exp.store.directory import RUN, check_format, claim_directory
from ksvm_exp.store.files import write_atomically
from ksvm_exp.store.manifest import (
    CONFIG,
    MANIFEST,
    LostManifestError,
    Manifest,
    now,
    numerical_packages,
    provenance,
    read_manifest,
    write_manifest,
)
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.recovery import cells_in, recovered_manifest
from ksvm_exp.store.rows import Rows, split_by_cell
from ksvm_exp.store.schema import TABLES, CellInfo, Scope, key_columns, key_values
from ksvm_exp.store.shards import origin_of, read_shards, write_shard
from ksvm_exp.version import FORMAT_VERSION, NUMERICS_VERSION

__all__ = ["CONFIG", "Command", "RunWriter", "open_run"]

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


class RunWriter:
    def __init__(self, directory: Path, command: Command) -> None:
        self.directory = directory
        self.rows = Rows()
        self.notes: list[str] = []  # what the user should hear before the run starts
        self._unsaved: dict[str, list[tuple[str, pa.Table]]] = defaultdict(list)
        self._opened = self._flushed = time.monotonic()

        # Nothing is changed until the command is known to agree with all that is stored.
        found = {path: rows for table in TABLES for path, rows in read_shards(directory / table)}
        shards = {path: rows for path, rows in found.items() if rows is not None}
        previous = self._previous_manifest(list(shards.values()))
        for origin in (previous, *map(origin_of, shards.values())):
            if origin:
                self._refuse_conflict(origin, command)
        self._note_changed_cells(previous.get("stored_cells", {}), command.cells)

        self.manifest = _new_manifest(command, previous)
        for shard in shards.values():
            if not set(shard["cell"].unique().to_pylist()) <= self.manifest["stored_cells"].keys():
                self.manifest["stored_cells"] = cells_in(shard) | self.manifest["stored_cells"]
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
            for table in TABLES:
                for path, shard in read_shards(self.directory / table):
                    if shard is not None:
                        self._update_keys(path, shard)

    def set_cells(self, cells: Sequence[CellInfo]) -> None:
        """Say which cells the tables are to rest on."""
        self.add_cells(cells)
        self.manifest["cells"] = [asdict(cell) for cell in cells]

    def set_scope(self, cell: str, scope: Scope) -> None:
        self.manifest["scopes"][cell] = asdict(scope)

    def flush(self) -> None:
        self._save_rows()
        write_manifest(self.directory, self.manifest)
        self._flushed = time.monotonic()

    def finish(self) -> StoredRun:
        self._save_rows()
        self.manifest.update(state="finished", finished=now())
        write_manifest(self.directory, self.manifest)
        return StoredRun(self.directory, self.manifest, self.rows, damaged=[])

    def _save_rows(self) -> None:
        for table, parts in self._unsaved.items():
            if parts:
                self._write_shard(table, parts)
                parts.clear()

    def _previous_manifest(self, shards: Sequence[pa.Table]) -> Manifest:
        try:
            return read_manifest(self.directory)
        except LostManifestError as lost:
            if not shards:
                return {}
            self.notes.append(
                f"{self.directory / MANIFEST} {lost.fault}. It is rebuilt, and the stored rows "
                "are kept."
            )
            return recovered_manifest(self.directory, shards)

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
                "`figures` still reads it. To compute afresh, give another out=."
            )

    def _note_changed_cells(self, stored: dict[str, Any], cells: Sequence[CellInfo]) -> None:
        for cell in cells:
            if cell.id in stored:
                continue
            twins = [old for old in stored.values() if old["labels"] == cell.labels]
            edited = all(twin["code"] != cell.code for twin in twins)
            cause = "your code" if edited else "the ladder's grid, the test size or an option"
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
    packages = list(previous.get("numerical_packages", []))
    if numerical_packages() not in packages:
        packages.append(numerical_packages())
    asked = _stored_cells([*command.cells, *command.candidates])
    return {
        "format_version": FORMAT_VERSION,
        "numerics_version": NUMERICS_VERSION,
        "state": "unfinished",
        "command": command.line,
        "started": now(),
        "finished": None,
        **provenance(),
        "numerical_packages": packages,
        "seed": command.seed,
        "config_dirs": command.config_dirs,
        "swept": command.swept,
        "cells": [asdict(cell) for cell in command.cells],
        "searches": [],
        # Kept until replaced, so that an early interruption leaves the old tables readable.
        "scopes": previous.get("scopes", {}),
        "stored_cells": previous.get("stored_cells", {}) | asked,
    }
