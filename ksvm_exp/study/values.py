"""Check a config's top-level values. Each refusal names the key and what to type."""

import math
from typing import Any, NoReturn

from ksvm_exp.config.intervals import is_interval
from ksvm_exp.distributions.base import is_number
from ksvm_exp.errors import InputError
from ksvm_exp.study.settings import Ladder, Settings

SAMPLERS = ("auto", "full", "span")
_SMALLEST_DELTA = 1e-100
# Hydra's habit is to sweep these with -m. Why each has one value here, and what to do instead:
_NOT_AXES = {
    "seed": "every trial already draws its own sample, so raise trials for more repeats",
    "trials": "the largest gives all that the smaller would",
    "n.max": "the largest gives all that the smaller would",
}


def check_settings(config: dict[str, Any]) -> Settings:
    """The top-level keys of one grid, checked."""
    precision, test_size = config["precision"], config["test_size"]
    if not isinstance(config["figures"], bool):
        _refuse("figures", config["figures"], "true or false", "false")
    if config["sampler"] not in SAMPLERS:
        _refuse("sampler", config["sampler"], "auto, full or span", "auto")
    return Settings(
        d=check_d(config["d"]),
        eps=check_eps(config["eps"]),
        delta=check_delta(config["delta"]),
        ladder=_ladder(config["n"]),
        trials=whole("trials", config["trials"], least=1, example=200),
        precision=None if precision is None else _fraction("precision", precision, 0.05),
        max_trials=whole("max_trials", config["max_trials"], least=1, example=20000),
        test_size=None if test_size == "auto" else whole("test_size", test_size, 1, "auto"),
        sampler=config["sampler"],
        best_risk=check_best_risk(config["best_risk"]),
        seed=whole("seed", config["seed"], least=0, example=1),
        n_jobs=check_n_jobs(config["n_jobs"]),
        cluster=_address(config["cluster"]),
        figures=config["figures"],
        out=None if config["out"] is None else _path(config["out"]),
    )


def check_d(values: Any) -> tuple[int, ...]:
    """In rising order; empty for `auto`."""
    return () if values == "auto" else wholes("d", values, least=1, example="[2,8]")


def check_eps(values: Any) -> tuple[float, ...]:
    """In falling order. Whether ε may reach 1 depends on each cell's loss."""
    listed = _listed("eps", values, "[0.1,0.05]")
    for value in listed:
        if not (is_number(value) and 0 < value < math.inf):
            _refuse("eps", value, "a number above 0", 0.1)
    return tuple(sorted(set(map(float, listed)), reverse=True))


def check_delta(values: Any) -> tuple[float, ...]:
    """In falling order."""
    listed = _listed("delta", values, "[0.1,0.05]")
    deltas = tuple(sorted({_fraction("delta", value, 0.1) for value in listed}, reverse=True))
    if min(deltas) < _SMALLEST_DELTA:
        _refuse("delta", min(deltas), f"at least {_SMALLEST_DELTA}", "1e-9")
    return deltas


def check_best_risk(value: Any) -> float | None:
    if value is not None and not (is_number(value) and 0 <= value < math.inf):
        _refuse("best_risk", value, "null, or a risk from 0 up", 0.05)
    return None if value is None else float(value)


def check_n_jobs(value: Any) -> int:
    if whole("n_jobs", value, least=-4096, example=-1) == 0:
        _refuse("n_jobs", 0, "a number of workers, or -1 for every core", -1)
    return int(value)


def whole(key: str, value: Any, least: int, example: Any) -> int:
    if not (is_number(value) and least <= value < 2**63 and value == int(value)):
        wanted = f"a whole number from {least} up" if least >= 0 else "a whole number"
        _refuse(key, value, wanted, example)
    return int(value)


def wholes(key: str, values: Any, least: int, example: Any) -> tuple[int, ...]:
    return tuple(sorted({whole(key, v, least, example) for v in _listed(key, values, example)}))


def _fraction(key: str, value: Any, example: Any) -> float:
    if not (is_number(value) and 0 < value < 1):
        _refuse(key, value, "a number strictly between 0 and 1", example)
    return float(value)


def _listed(key: str, values: Any, example: Any) -> list[Any]:
    if isinstance(values, list | tuple) and not values:
        _refuse(key, [], "a value, or a list of at least one", example)
    return list(values) if isinstance(values, list | tuple) else [values]


def _ladder(n: dict[str, Any]) -> Ladder:
    least, most = whole("n.min", n["min"], 1, 4), whole("n.max", n["max"], 1, 4096)
    values = None if n["values"] is None else wholes("n.values", n["values"], 1, "[64,256]")
    if most < least and values is None:
        _refuse("n.max", most, f"at least n.min, which is {least}", max(least, 4096))
    if not (is_number(n["ratio"]) and 1 < n["ratio"] < math.inf):
        _refuse("n.ratio", n["ratio"], "a number above 1", 2)
    return Ladder(least, most, float(n["ratio"]), values)


def _address(value: Any) -> str | None:
    if value is not None and not (isinstance(value, str) and ":" in value):
        _refuse("cluster", value, "a Dask scheduler's address", "tcp://127.0.0.1:8786")
    return value


def _path(value: Any) -> str:
    if isinstance(value, list | dict | bool) or value == "":
        _refuse("out", value, "a directory", "runs/mine")
    return str(value)


def _refuse(key: str, value: Any, wanted: str, example: Any) -> NoReturn:
    if is_interval(value):
        raise InputError(
            f"{key} cannot be searched: an interval is for a parameter of a distribution, kernel "
            f"or learner. Try {key}={example}."
        )
    if isinstance(value, list) and len(value) > 1 and key in _NOT_AXES:
        raise InputError(
            f"{key} must be one number, not the list {value}: {_NOT_AXES[key]}. "
            f"For a second run, give another {key} and another out."
        )
    shown = "null" if value is None else repr(value)
    raise InputError(f"{key} must be {wanted}, not {shown}. Try {key}={example}.")
