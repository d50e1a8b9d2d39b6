"""Bring an older run's manifest up to the current format. Only the copy in memory changes."""

from typing import Any

_DEFAULT_MASS = 0.4  # of the shattered distribution, in the release that wrote format 1


def from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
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
        return {"lower_bound_mass": labels.get(f"{prefix}mass", _DEFAULT_MASS)}
    if built_in == "Orange" and labels.get(f"{prefix}noise", 0) == 0:
        return {"published": "orange"}
    return {}
