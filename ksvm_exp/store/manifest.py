"""manifest.json: the cells and what produced them, in this format and in the earlier ones."""

import functools
import json
import os
import platform
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ksvm_exp.errors import InputError
from ksvm_exp.scorers import scorer_named
from ksvm_exp.store.directory import RUN, check_format
from ksvm_exp.store.files import has_shards, write_atomically
from ksvm_exp.store.schema import CPU_USES, NAME_KEYS, CellInfo, RowRequest
from ksvm_exp.version import NUMERICAL_PACKAGES, __version__, installed_version

MANIFEST = RUN.marker
CONFIG = "config.yaml"
_OTHER_PACKAGES = ("pandas", "pyarrow", "joblib", "hydra-core", "matplotlib")
_FORMAT_1_MASS = 0.4  # the default of the shattered distribution

Manifest = dict[str, Any]

# What readers and writers rely on. A list stands for any number of such items, and a mapping for
# one with at least these keys; with the key `...`, it stands for any keys.
_NUMBER = (int, float)
_SIZE = (int, type(None))
_LABELS = dict.fromkeys(NAME_KEYS, (str, int))
_CANDIDATE = {
    "values": {...: _NUMBER},
    **dict.fromkeys(("n_star", "n_low", "n_high"), _SIZE),
    **dict.fromkeys(("trials", "round", "failed_fits", "unconverged_fits"), int),
    "status": str,
    "best_risk": _NUMBER,
    "candidate_cell": str,
}
_SEARCH = {
    "cell": str,
    "goal": str,
    "eps": _NUMBER,
    "delta": _NUMBER,
    "values": {...: _NUMBER},
    "edges": {...: str},
    "candidates": [_CANDIDATE],
}
_SHAPE: dict[str, Any] = {
    "format_version": int,
    "numerics_version": int,
    "state": str,
    "versions": dict,
    "machine": dict,
    "numerical_packages": [dict.fromkeys(NUMERICAL_PACKAGES, str)],
    "seed": int,
    "config_dirs": [str],
    "swept": [str],
    "cells": [{"id": str, "labels": _LABELS, "sample": str, "bayes_risk": _NUMBER}],
    "searches": [_SEARCH],
    "scopes": {...: {"ladder": [int], "added": [int], "trials": int}},
    "stored_cells": {...: {"labels": _LABELS, "code": str}},
    "cpu_seconds": {...: dict.fromkeys(CPU_USES, _NUMBER)},
}


class LostManifestError(InputError):
    """The manifest cannot be used. A reader stops at this, and a writer rebuilds it."""

    def __init__(self, directory: Path, fault: str) -> None:
        self.fault = f"{directory / MANIFEST} {fault}."
        super().__init__(
            f"{self.fault} The rows are safe: run the study's command again, or "
            f"`python -m ksvm_exp {directory / CONFIG} out={directory}`, to rebuild it."
            if has_shards(directory)
            else f"{directory} is not a run directory: its {MANIFEST} {fault}."
        )


def is_run(directory: Path) -> bool:
    return (directory / MANIFEST).is_file() or has_shards(directory)


def readable_fields(directory: Path) -> Manifest:
    """The fields of a manifest that are whole, which may be none."""
    try:
        fields = json.loads((directory / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    if not isinstance(fields, dict):
        return {}
    return {key: value for key, value in fields.items() if _has_shape(value, _SHAPE.get(key))}


def read_manifest(directory: Path) -> Manifest:
    """A complete manifest, brought up to the current format in memory."""
    if not (directory / MANIFEST).is_file():
        raise LostManifestError(directory, "is missing")
    manifest = readable_fields(directory)
    check_format(directory, RUN, manifest.get("format_version", 1))
    if not manifest:
        raise LostManifestError(directory, "is empty or damaged")
    try:
        if manifest["format_version"] < 2:
            manifest = from_format_1(manifest)
        if manifest["format_version"] < 3:  # its cells and requests lack only fields with defaults
            manifest["cpu_seconds"] = {}
        if missing := [field for field in _SHAPE if field not in manifest]:
            raise LostManifestError(directory, f"has lost all or part of {', '.join(missing)}")
        is_whole = _entries_agree(manifest)
    except (KeyError, TypeError, AttributeError):
        is_whole = False
    if not is_whole:
        raise LostManifestError(directory, "has an incomplete entry")
    return manifest


def _has_shape(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_has_shape(item, shape[0]) for item in value)
    if not isinstance(shape, dict):
        return shape is None or isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    if ... in shape:
        return all(_has_shape(item, shape[...]) for item in value.values())
    return all(key in value and _has_shape(value[key], part) for key, part in shape.items())


def _entries_agree(manifest: Manifest) -> bool:
    """Whether each winner has its search, and each search its winner among the candidates.

    It raises KeyError or TypeError if a cell or a request cannot be made from its fields.
    """
    cells = [CellInfo(**fields) for fields in manifest["cells"]]
    for cell in cells:
        scorer_named(cell.loss)
    for fields in manifest["scopes"].values():
        RowRequest.from_json(fields).trials_at(0)
    searched = {
        search["cell"]
        for search in manifest["searches"]
        if search["values"] in [candidate["values"] for candidate in search["candidates"]]
    }
    return all(cell.id in searched for cell in cells if cell.search)


def from_format_1(manifest: Manifest) -> Manifest:
    """Format 1 named a cell's built-in distribution, where format 2 lists facts about it."""
    return manifest | {
        "numerical_packages": [used | {"solver": "1"} for used in manifest["numerical_packages"]],
        "cells": [_cell_from_format_1(cell) for cell in manifest["cells"]],
        "searches": manifest.get("searches", []),
    }


def _cell_from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    cell = dict(old)
    prefix = f"distribution.{cell['labels']['distribution']}."
    cell["facts"] = _facts(cell.pop("built_in", None), cell["labels"], prefix)
    cell["derived"] = {f"{prefix}mass": "auto"} if cell["only_eps"] else {}
    dimension = cell["vc_dimension"]  # a line's counts its intercept too
    cell["n_features"] = dimension - 1 if dimension and cell["linear"] else dimension
    return cell


def _facts(built_in: str | None, labels: dict[str, Any], prefix: str) -> dict[str, Any]:
    if built_in == "Halfspace":
        return {"mean_risk_law": 0.5}
    if built_in == "Margin":
        return {"margin_parameter": "margin"}
    if built_in == "Shattered":
        return {"lower_bound_mass": labels.get(f"{prefix}mass", _FORMAT_1_MASS)}
    if built_in == "Orange" and labels.get(f"{prefix}noise", 0) == 0:
        return {"published": "orange"}
    return {}


def write_manifest(directory: Path, manifest: Manifest) -> None:
    text = json.dumps(manifest, indent=1, allow_nan=False)
    write_atomically(directory / MANIFEST, f"{text}\n".encode())


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@functools.cache
def provenance() -> Manifest:
    versions = {name: installed_version(name) for name in (*NUMERICAL_PACKAGES, *_OTHER_PACKAGES)}
    return {
        "versions": {"ksvm_exp": __version__, "python": platform.python_version(), **versions},
        "git_commit": _git_commit(),
        "machine": {"platform": platform.platform(), "cores": os.cpu_count()},
    }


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
