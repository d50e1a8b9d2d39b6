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
from ksvm_exp.store import manifest as manifests
from ksvm_exp.store.directory import RUN, claim_directory
from ksvm_exp.store.files import write_atomically
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.rows import Rows, split_by_cell
from ksvm_exp.store.schema import TABLES, CellInfo, Scope, key_columns, key_values
from ksvm_exp.store.shards import has_shards, read_shards, write_shard
from ksvm_exp.version import FORMAT_VERSION, NUMERICAL_PACKAGES, NUMERICS_VERSION

CONFIG = "config.yaml"
FIRST_FLUSH_SECONDS = 1.0


@dataclass(frozen=True)
class Command:
    """What the latest command asks of a run directory."""

    line: str
    config_yaml: str
    config_dirs: list[str]
    seed: int
    cells: list[CellInfo]
    swept: list[str]


@contextmanager
def open_run(directory: Path, command: Command) -> Iterator["RunWriter"]:
    with claim_directory(directory, RUN):
        if not manifests.is_run(directory) and has_shards(directory):
            manifests.read_manifest(directory)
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
        self._unsaved: dict[str, list[pa.Table]] = defaultdict(list)
        self._opened = self._flushed = time.monotonic()
        previous = manifests.read_manifest(directory) if manifests.is_run(directory) else None
        if previous:
            self._check_against(previous, command)
        self.manifest = _new_manifest(command, previous)
        labels = [cell["labels"] for cell in self.manifest["stored_cells"].values()]
        self._columns = key_columns(labels, command.swept)
        manifests.write_manifest(directory, self.manifest)
        write_atomically(directory / CONFIG, command.config_yaml.encode())
        for table in TABLES:
            self._load(table)

    def add(self, table: str, cell: str, rows: Sequence[dict[str, Any]]) -> None:
        part = pa.Table.from_pylist(rows, schema=TABLES[table])
        self._unsaved[table].append(self._with_keys(cell, part))
        self.rows.add(table, cell, part)
        # Shards grow with the run's age: a crash costs a few percent, and files stay few.
        interval = min(max((time.monotonic() - self._opened) / 30, FIRST_FLUSH_SECONDS), 60.0)
        if time.monotonic() - self._flushed > interval:
            self.flush()

    def set_scope(self, cell: str, scope: Scope) -> None:
        self.manifest["scopes"][cell] = asdict(scope)

    def flush(self) -> None:
        for table, parts in self._unsaved.items():
            if parts:
                write_shard(self.directory / table, pa.concat_tables(parts))
                parts.clear()
        manifests.write_manifest(self.directory, self.manifest)
        self._flushed = time.monotonic()

    def finish(self) -> StoredRun:
        self.flush()
        self.manifest.update(state="finished", finished=manifests.now())
        manifests.write_manifest(self.directory, self.manifest)
        return StoredRun(self.directory, self.manifest, self.rows, damaged=[])

    def _check_against(self, previous: manifests.Manifest, command: Command) -> None:
        if previous["seed"] != command.seed:
            raise InputError(
                f"this config conflicts with {self.directory}, which holds seed={previous['seed']} "
                f"where you ask for seed={command.seed}. Use that seed, or another out=."
            )
        if previous["numerics_version"] != NUMERICS_VERSION:
            raise InputError(
                f"{self.directory} holds rows of numerical version {previous['numerics_version']}, "
                f"and this release computes version {NUMERICS_VERSION}; they must not be mixed. "
                "`figures` still reads it. To compute afresh, give another out=."
            )
        old_cells = previous["stored_cells"]
        for cell in command.cells:
            twins = [old for old in old_cells.values() if old["labels"] == cell.labels]
            if cell.id not in old_cells and twins:
                edited = all(twin["code"] != cell.code for twin in twins)
                cause = "your code" if edited else "the ladder's grid, the test size or an option"
                note = f"Stored rows are kept but not reused where {cause} has changed since."
                if note not in self.notes:
                    self.notes.append(note)

    def _load(self, table: str) -> None:
        schema = pa.schema([*self._columns.items(), ("cell", pa.string()), *TABLES[table]])
        for path, shard in read_shards(self.directory / table):
            if shard is None:
                self._set_aside(path)
                continue
            parts = split_by_cell(table, shard)
            for cell, part in parts.items():
                self.rows.add(table, cell, part)
            # A newly swept parameter needs its column in every shard, or readers would miss it.
            if shard.schema.names != schema.names or shard.schema.types != schema.types:
                keyed = [self._with_keys(cell, part) for cell, part in parts.items()]
                if write_shard(path.parent, pa.concat_tables(keyed)) != path:
                    path.unlink()

    def _set_aside(self, path: Path) -> None:
        target = self.directory / "damaged" / f"{path.parent.name}-{path.name}"
        target.parent.mkdir(exist_ok=True)
        path.replace(target)
        self.notes.append(f"{path} is damaged. It is now {target}; its rows will be recomputed.")

    def _with_keys(self, cell: str, rows: pa.Table) -> pa.Table:
        labels = self.manifest["stored_cells"][cell]["labels"]
        values = {**key_values(labels, self._columns), "cell": cell}
        kinds = {**self._columns, "cell": pa.string()}
        for position, (key, value) in enumerate(values.items()):
            rows = rows.add_column(
                position, key, pa.repeat(pa.scalar(value, kinds[key]), len(rows))
            )
        return rows


def _new_manifest(command: Command, previous: manifests.Manifest | None) -> manifests.Manifest:
    previous = previous or {}
    provenance = manifests.provenance()
    numerical = {name: provenance["versions"][name] for name in NUMERICAL_PACKAGES}
    used = previous.get("numerical_packages", [])
    asked = {cell.id: {"labels": cell.labels, "code": cell.code} for cell in command.cells}
    return {
        "format_version": FORMAT_VERSION,
        "numerics_version": NUMERICS_VERSION,
        "state": "unfinished",
        "command": command.line,
        "started": manifests.now(),
        "finished": None,
        **provenance,
        "numerical_packages": used if numerical in used else [*used, numerical],
        "seed": command.seed,
        "config_dirs": command.config_dirs,
        "swept": command.swept,
        "cells": [asdict(cell) for cell in command.cells],
        # Kept until replaced, so that an early interruption leaves the old tables readable.
        "scopes": previous.get("scopes", {}),
        "stored_cells": {**previous.get("stored_cells", {}), **asked},
    }
