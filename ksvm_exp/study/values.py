"""Check a config's top-level values. Each refusal names the key and what to type."""

import math
from typing import Any, NoReturn

from ksvm_exp.distributions.base import is_number
from ksvm_exp.errors import InputError
from ksvm_exp.study.settings import Ladder, Settings

_SMALLEST_DELTA = 1e-100


def check_settings(config: dict[str, Any]) -> Settings:
    trials = whole("trials", config["trials"], least=1, example=200)
    precision, best_risk = config["precision"], config["best_risk"]
    if not isinstance(config["figures"], bool):
        _refuse("figures", config["figures"], "true or false", "false")
    auto_test = config["test_size"] == "auto"
    return Settings(
        d=() if config["d"] == "auto" else wholes("d", config["d"], least=1, example="[2,8]"),
        eps=check_eps(config["eps"]),
        delta=check_delta(config["delta"]),
        ladder=_ladder(config["n"]),
        trials=trials,
        precision=None if precision is None else _fraction("precision", precision, 0.05),
        max_trials=whole("max_trials", config["max_trials"], least=1, example=20000),
        test_size=None if auto_test else whole("test_size", config["test_size"], 1, "auto"),
        best_risk=check_best_risk(best_risk),
        seed=whole("seed", config["seed"], least=0, example=1),
        n_jobs=check_n_jobs(config["n_jobs"]),
        cluster=_address(config["cluster"]),
        figures=config["figures"],
        out=None if config["out"] is None else _path(config["out"]),
    )


def check_eps(values: Any) -> tuple[float, ...]:
    return _fractions("eps", values)


def check_delta(values: Any) -> tuple[float, ...]:
    deltas = _fractions("delta", values)
    if min(deltas) < _SMALLEST_DELTA:
        _refuse("delta", min(deltas), f"at least {_SMALLEST_DELTA}", "1e-9")
    return deltas


def check_best_risk(value: Any) -> float | None:
    if value is not None and not (is_number(value) and 0 <= value < 1):
        _refuse("best_risk", value, "null, or a risk from 0 to below 1", 0.05)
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


def _fractions(key: str, values: Any) -> tuple[float, ...]:
    checked = {_fraction(key, value, 0.1) for value in _listed(key, values, "[0.1,0.05]")}
    return tuple(sorted(checked, reverse=True))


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
    shown = "null" if value is None else repr(value)
    raise InputError(f"{key} must be {wanted}, not {shown}. Try {key}={example}.")
