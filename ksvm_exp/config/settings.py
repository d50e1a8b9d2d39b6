"""The typed settings of a run and of a cell. Each refusal names the key and what to type."""

import math
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn, Self

from ksvm_exp.config.parameters import LARGEST_NUMBER, is_search_range
from ksvm_exp.config.tree import Config
from ksvm_exp.errors import InputError, suggest

MOST_TEST_POINTS = 10**9
_LARGEST_COUNT = 2**53  # beyond it, a table's floats cannot tell whole numbers apart

# For each key that takes a real number: its range as a test and in words, and an example.
_RANGES: dict[str, tuple[Callable[[Any], bool], str, float]] = {
    "eps": (lambda x: 1e-100 <= x <= 1e100, "a positive number (from 1e-100 to 1e+100)", 0.1),
    "delta": (lambda x: 1e-100 <= x < 1, "a number between 0 and 1 (at least 1e-100)", 0.1),
    "n.ratio": (lambda x: 1 < x <= 1e100, "a number above 1, and at most 1e+100", 2),
    "precision": (lambda x: 0 < x < 1, "a number strictly between 0 and 1", 0.05),
    "best_risk": (lambda x: x >= 0, "null, or a risk from 0 up", 0.05),
    "time_limit": (lambda x: x > 0, "null, or a number of seconds above 0", 600),
}
# Hydra's users are used to sweeping these. Why each has one value here:
_NOT_AXES = {
    "seed": "every trial already draws its own sample, so raise trials for more repeats",
    "trials": "the largest gives all that the smaller would",
    "n.max": "the largest gives all that the smaller would",
}


@dataclass(frozen=True)
class Ladder:
    """Rungs from `min` up by `ratio` as far as `max`, or else exactly `values`."""

    min: int
    max: int
    ratio: float
    values: tuple[int, ...] | None

    @classmethod
    def parse(cls, n: Config) -> Self:
        least, most = as_int("n.min", n["min"], 1, 4), as_int("n.max", n["max"], 1, 4096)
        values = None if n["values"] is None else parse_sizes("n.values", n["values"], "[64,256]")
        if most < least and values is None:
            _refuse("n.max", most, f"at least n.min, which is {least}", max(least, 4096))
        return cls(least, most, as_float("n.ratio", n["ratio"]), values)

    @property
    def top(self) -> int:
        return self.values[-1] if self.values else self.max

    @property
    def most_rungs(self) -> int:
        """An upper bound on the number of rungs, found without listing them."""
        if self.values:
            return len(self.values)
        steps = math.log((self.max + 0.5) / self.min) / math.log(self.ratio)
        return min(int(steps) + 1, self.max - self.min + 1)

    @cached_property
    def rungs(self) -> tuple[int, ...]:
        if self.values:
            return self.values
        rungs = [self.min]
        while True:
            # The first power of the ratio that rounds to a new size.
            step = math.ceil(math.log((rungs[-1] + 0.5) / self.min) / math.log(self.ratio))
            size = max(round(self.min * self.ratio**step), rungs[-1] + 1)
            if size > self.max:
                return tuple(rungs)
            rungs.append(size)

    @property
    def grid(self) -> list[Any]:
        """The part of the ladder that enters a cell's id. A row does not depend on `max`."""
        return ["values", *self.values] if self.values else [self.min, self.ratio]


@dataclass(frozen=True)
class RunSettings:
    """The keys that hold for a whole run. docs/config.md explains them."""

    seed: int
    n_jobs: int
    cluster: str | None
    figures: bool
    out: str | None
    time_limit: float | None  # in seconds

    @classmethod
    def parse(cls, config: Config) -> Self:
        cluster, out, limit = config["cluster"], config["out"], config["time_limit"]
        if cluster is not None and not (isinstance(cluster, str) and ":" in cluster):
            _refuse("cluster", cluster, "a Dask scheduler's address", "tcp://127.0.0.1:8786")
        if isinstance(out, list | dict | bool) or out == "":
            _refuse("out", out, "a directory", "runs/mine")
        return cls(
            seed=as_int("seed", config["seed"], least=0, example=1, most=2**63 - 1),
            n_jobs=parse_n_jobs(config["n_jobs"]),
            cluster=cluster,
            figures=_as_bool("figures", config["figures"]),
            out=None if out is None else str(out),
            time_limit=None if limit == math.inf else optional_float("time_limit", limit),
        )


@dataclass(frozen=True)
class CellSettings:
    """What is asked of one cell, and how much work it may take."""

    eps: tuple[float, ...]  # descending, as is delta
    delta: tuple[float, ...]
    ladder: Ladder
    trials: int
    precision: float | None
    max_trials: int
    test_size: int | None  # None for auto
    sampler: str
    best_risk: float | None
    focus: bool = False

    @classmethod
    def parse(cls, config: Config) -> Self:
        if config["sampler"] not in ("auto", "full", "span"):
            _refuse("sampler", config["sampler"], "auto, full or span", "auto")
        test_size = None
        if config["test_size"] != "auto":
            test_size = as_int("test_size", config["test_size"], 1, "auto", most=MOST_TEST_POINTS)
        return cls(
            eps=parse_levels("eps", config["eps"]),
            delta=parse_levels("delta", config["delta"]),
            ladder=Ladder.parse(config["n"]),
            trials=as_int("trials", config["trials"], least=1, example=200),
            precision=optional_float("precision", config["precision"]),
            max_trials=as_int("max_trials", config["max_trials"], least=1, example=20000),
            test_size=test_size,
            sampler=config["sampler"],
            best_risk=optional_float("best_risk", config["best_risk"]),
            focus=_as_bool("focus", config["focus"]),
        )

    @property
    def most_trials(self) -> int:
        """The number of trials that the cell may reach, with those that `precision` adds."""
        return max(self.trials, self.max_trials if self.precision else 0)

    def with_most_work(self, other: "CellSettings") -> Self:
        """Merge the work that two grids ask of one cell: the larger trials and ladder."""
        _require_same("test_size", self.test_size, other.test_size)
        _require_same("sampler", self.sampler, other.sampler)
        if self.ladder.values and other.ladder.values:
            values = tuple(sorted({*self.ladder.values, *other.ladder.values}))
            ladder = replace(self.ladder, values=values)
        else:
            _require_same("n.min, n.ratio or n.values", self.ladder.grid, other.ladder.grid)
            ladder = replace(self.ladder, max=max(self.ladder.max, other.ladder.max))
        return replace(
            self,
            ladder=ladder,
            trials=max(self.trials, other.trials),
            max_trials=max(self.max_trials, other.max_trials),
            precision=min(filter(None, (self.precision, other.precision)), default=None),
            focus=self.focus and other.focus,
        )


def _require_same(keys: str, earlier: Any, later: Any) -> None:
    if earlier != later:
        raise InputError(
            f"this grid shares a cell with an earlier one, but has another {keys}. A cell has only "
            "one: make them agree, or add `replace: true` to have this grid's."
        )


def parse_losses(values: Any) -> tuple[str, ...]:
    """The distinct names of losses, in the order given."""
    from ksvm_exp.trial.objective import loss_names  # slow to import

    listed = _listed("loss", values, "[log,auc]")
    for value in listed:
        if value not in loss_names():
            raise InputError(f"loss={value} does not exist. {suggest(str(value), loss_names())}")
    return tuple(dict.fromkeys(listed))


def parse_levels(key: str, values: Any) -> tuple[float, ...]:
    """The distinct values of "eps" or "delta", in descending order."""
    return descending(as_float(key, value) for value in _listed(key, values, "[0.1,0.05]"))


def parse_sizes(key: str, values: Any, example: str) -> tuple[int, ...]:
    """The distinct values of "d" or "n.values", in ascending order."""
    listed = _listed(key, values, example)
    return tuple(sorted({as_int(key, value, 1, example) for value in listed}))


def parse_n_jobs(value: Any) -> int:
    if as_int("n_jobs", value, least=-4096, example=-1, most=4096) == 0:
        _refuse("n_jobs", 0, "a number of workers, or -1 for every core", -1)
    return int(value)


def descending(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(sorted(set(values), reverse=True))


def as_int(key: str, value: Any, least: int, example: Any, most: int = _LARGEST_COUNT) -> int:
    """The value of `key` as an int, if it is a whole number from `least` to `most`."""
    if isinstance(value, int | float) and value > most:
        _refuse(key, value, f"at most {most:,}", example)
    if not (_is_number(value) and value >= least and value == int(value)):
        wanted = f"a whole number from {least} up" if least >= 0 else "a whole number"
        _refuse(key, value, wanted, example)
    return int(value)


def as_float(key: str, value: Any) -> float:
    """The value of `key` as a float, if it lies in that key's range."""
    is_in_range, wanted, example = _RANGES[key]
    if not (_is_number(value) and is_in_range(value)):
        _refuse(key, value, wanted, example)
    return float(value)


def optional_float(key: str, value: Any) -> float | None:
    return None if value is None else as_float(key, value)


def _as_bool(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        _refuse(key, value, "true or false", "false")
    return value


def _is_number(value: Any) -> bool:
    """Whether it is a real number that a float can hold: no bool, NaN or infinity."""
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and bool(-LARGEST_NUMBER <= value <= LARGEST_NUMBER)


def _listed(key: str, values: Any, example: str) -> list[Any]:
    if isinstance(values, list | tuple) and not values:
        _refuse(key, [], "a value, or a list of at least one", example)
    return list(values) if isinstance(values, list | tuple) else [values]


def _refuse(key: str, value: Any, wanted: str, example: Any) -> NoReturn:
    if is_search_range(value):
        raise InputError(
            f"{key} cannot be searched: an interval is for a parameter of a distribution, kernel "
            f"or learner. Try {key}={example}."
        )
    if isinstance(value, list) and len(value) > 1 and key in _NOT_AXES:
        raise InputError(
            f"{key} must be one number, not the list {value}: {_NOT_AXES[key]}. "
            f"For a second run, give another {key} and another out."
        )
    shown = "null" if value is None else reprlib.repr(value)
    raise InputError(f"{key} must be {wanted}, not {shown}. Try {key}={example}.")
