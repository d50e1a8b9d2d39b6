"""manifest.json: the format's version, the cells, and what produced them."""

import functools
import json
import os
import platform
import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from ksvm_exp.errors import InputError
from ksvm_exp.losses import loss_named
from ksvm_exp.store.directory import RUN, check_format
from ksvm_exp.store.files import write_atomically
from ksvm_exp.store.migration import from_format_1
from ksvm_exp.store.schema import NAME_KEYS, CellInfo, Scope
from ksvm_exp.store.shards import has_shards
from ksvm_exp.version import NUMERICAL_PACKAGES, SOLVER_REVISION, __version__

MANIFEST = RUN.marker
CONFIG = "config.yaml"
_OTHER_PACKAGES = ("pandas", "pyarrow", "joblib", "hydra-core", "matplotlib")
# The fields without which a run cannot be read or resumed, and their types.
_FIELDS = {
    "format_version": int,
    "numerics_version": int,
    "state": str,
    "numerical_packages": list,
    "seed": int,
    "config_dirs": list,
    "swept": list,
    "cells": list,
    "scopes": dict,
    "stored_cells": dict,
}

Manifest = dict[str, Any]


class LostManifestError(InputError):
    """The manifest cannot be used. A reader stops at this, and a writer rebuilds it."""

    def __init__(self, message: str, fault: str = "") -> None:
        super().__init__(message)
        self.fault = fault


def is_run(directory: Path) -> bool:
    return (directory / MANIFEST).is_file() or has_shards(directory)


def readable_fields(directory: Path) -> Manifest:
    """Whatever can be read of a manifest, which may be nothing."""
    try:
        fields = json.loads((directory / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    if not isinstance(fields, dict):
        return {}
    return {
        key: value for key, value in fields.items() if isinstance(value, _FIELDS.get(key, object))
    }


def read_manifest(directory: Path) -> Manifest:
    """A complete manifest, brought up to the current format in memory."""
    if not (directory / MANIFEST).is_file():
        raise _lost(directory, "is missing")
    manifest = readable_fields(directory)
    check_format(directory, RUN, manifest.get("format_version", 1))
    if not manifest:
        raise _lost(directory, "is empty or damaged")
    if missing := [field for field in _FIELDS if field not in manifest]:
        raise _lost(directory, f"lacks {', '.join(missing)}")
    try:
        if manifest["format_version"] == 1:
            manifest = from_format_1(manifest)
        _check_entries(manifest)
    except (KeyError, TypeError, AttributeError):
        raise _lost(directory, "has an incomplete entry") from None
    return manifest


def _check_entries(manifest: Manifest) -> None:
    """Raise KeyError, TypeError or AttributeError where something is missing."""
    for fields in manifest["cells"]:
        cell = CellInfo(**fields)
        loss_named(cell.loss)
        _require(cell.labels, NAME_KEYS)
    for fields in manifest["scopes"].values():
        Scope.from_json(fields)
        _require(fields, ("ladder", "added", "trials"))
    for stored in manifest["stored_cells"].values():
        _require(stored, ("labels", "code"))
        _require(stored["labels"], NAME_KEYS)
    for versions in manifest["numerical_packages"]:
        _require(versions, NUMERICAL_PACKAGES)


def _require(fields: dict[str, Any], keys: Iterable[str]) -> None:
    if missing := set(keys) - fields.keys():
        raise KeyError(missing)


def _lost(directory: Path, fault: str) -> LostManifestError:
    if has_shards(directory):
        message = (
            f"{directory / MANIFEST} {fault}. The rows are safe: run the study's command again, "
            f"or `python -m ksvm_exp {directory / CONFIG} out={directory}`, to rebuild it."
        )
    else:
        message = f"{directory} is not a run directory: its {MANIFEST} {fault}."
    return LostManifestError(message, fault)


def write_manifest(directory: Path, manifest: Manifest) -> None:
    text = json.dumps(manifest, indent=1, allow_nan=False)
    write_atomically(directory / MANIFEST, f"{text}\n".encode())


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@functools.cache
def provenance() -> Manifest:
    versions = {name: metadata.version(name) for name in (*NUMERICAL_PACKAGES, *_OTHER_PACKAGES)}
    return {
        "versions": {"ksvm_exp": __version__, "python": platform.python_version(), **versions},
        "git_commit": _git_commit(),
        "machine": {"platform": platform.platform(), "cores": os.cpu_count()},
    }


def numerical_packages() -> dict[str, str]:
    """The versions on which the last digits of a row depend."""
    versions = provenance()["versions"]
    return {name: versions[name] for name in NUMERICAL_PACKAGES} | {"solver": str(SOLVER_REVISION)}


def _git_commit() -> str | None:
    """The commit of this package's own checkout, if it runs from one."""
    root = Path(__file__).resolve().parents[2]
    if not (root / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        result = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return result.stdout.strip() or None
