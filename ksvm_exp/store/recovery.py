"""Rebuild what a run needs of its manifest from its shards, when the manifest is lost."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import yaml

from ksvm_exp.errors import InputError
from ksvm_exp.store.manifest import CONFIG, MANIFEST, Manifest, readable_fields
from ksvm_exp.store.shards import origin_of
from ksvm_exp.version import NUMERICAL_PACKAGES

_FORMAT_1_PACKAGES = dict.fromkeys(NUMERICAL_PACKAGES, "unknown") | {"solver": "1"}


def recovered_manifest(directory: Path, shards: Sequence[pa.Table]) -> Manifest:
    """The seed and versions behind these shards. Each shard of format 2 records its own."""
    origins = [origin_of(shard) or _format_1_origin(directory) for shard in shards]
    packages = []
    for origin in origins:
        packages += [used for used in origin["numerical_packages"] if used not in packages]
    # The writer holds every shard against the command, so any one may stand for all here.
    return {
        "seed": origins[0]["seed"],
        "numerics_version": origins[0]["numerics_version"],
        "numerical_packages": packages,
    }


def _format_1_origin(directory: Path) -> Manifest:
    remains = readable_fields(directory)
    seed = remains["seed"] if "seed" in remains else _seed_in_config(directory)
    return {"seed": seed, "numerics_version": 1, "numerical_packages": [_FORMAT_1_PACKAGES]}


def _seed_in_config(directory: Path) -> int:
    try:
        return int(yaml.safe_load((directory / CONFIG).read_bytes())["seed"])
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{directory / MANIFEST} is lost, and {CONFIG} does not say which seed made the stored "
            f"rows. Restore either file, or write the line `seed: N` into {CONFIG}."
        ) from None


def cells_in(shard: pa.Table) -> dict[str, Any]:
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
