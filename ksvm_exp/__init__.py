"""Measure how many samples a learner needs."""

import importlib
from typing import TYPE_CHECKING, Any

from ksvm_exp.errors import InputError, RunError
from ksvm_exp.version import __version__

if TYPE_CHECKING:
    from ksvm_exp.planning.api import plan
    from ksvm_exp.planning.forecast import extrapolate
    from ksvm_exp.study.api import load, run

__all__ = ["InputError", "RunError", "__version__", "extrapolate", "load", "plan", "run"]

# Imported on first use, so that `--help` and the workers start quickly.
_HOMES = {
    "run": "ksvm_exp.study.api",
    "load": "ksvm_exp.study.api",
    "plan": "ksvm_exp.planning.api",
    "extrapolate": "ksvm_exp.planning.forecast",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
