"""Turn the keywords of `run`, objects and all, into the overrides that words would give."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ksvm_exp.config.also import listed_grids, naming_grid
from ksvm_exp.config.describe import as_parameter, is_same, unnamed
from ksvm_exp.config.objects import options_of
from ksvm_exp.config.overrides import GROUPS, Config, Override, unknown_key
from ksvm_exp.distributions import Distribution
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian
from ksvm_exp.learners.base import Learner


def read_keywords(
    keywords: Mapping[str, Any],
    defaults: Config,
    typed: Collection[str],
    directories: Sequence[Path],
) -> list[Override]:
    """`typed` has the keys that the words beside these keywords set."""
    for key in keywords:
        _check_key(key, defaults)
    main = {key: value for key, value in keywords.items() if key != "also"}
    first, *others = _grids(main, typed, directories)
    # Instances that differ in d need a grid for each d.
    further = [{key: grid[key] for key in ("distribution", "d")} for grid in others]
    if keywords.get("also") is not None:
        also = keywords["also"]
        for position, grid in enumerate(listed_grids(list(also) if type(also) is tuple else also)):
            with naming_grid(position):
                further += _grids(grid, (), directories)
    if further and "also" in typed:
        raise InputError("also is given as a word, and by the keywords. Give it as a keyword.")
    if further or "also" in keywords:
        first["also"] = further
    return [Override(key, value) for key, value in first.items()]


def _check_key(key: str, defaults: Config) -> None:
    if key.partition(".")[0] in (*defaults, "also"):
        return
    if key in ("config_dir", "config_dirs"):
        raise InputError(f'{key} is not a config key. Write run("--config-dir", DIR, ...).')
    refusal = str(unknown_key(key, defaults))
    if "." in refusal.partition("Did you mean")[2]:
        refusal += ' A dotted key is given as in run(**{"n.max": 512}) or run("n.max=512").'
    raise InputError(refusal)


def _grids(
    keywords: Mapping[str, Any], typed: Collection[str], directories: Sequence[Path]
) -> list[Config]:
    """The keywords as plain data: one grid, or one for each d that the instances bring."""
    keywords = _with_kernel_of_learner(keywords, typed)
    grid = {}
    for key, value in keywords.items():
        if key in ("kernel", "learner"):
            grid[key] = options_of(key, _entries(key, value), directories)
        elif key != "distribution":
            grid[key] = _plain(key, value)
    if "distribution" not in keywords:
        return [grid]

    by_d: dict[int | None, list[tuple[str | None, Any]]] = {}
    for name, value in _entries("distribution", keywords["distribution"]):
        brings_d = isinstance(value, Distribution) and "d" not in (*keywords, *typed)
        by_d.setdefault(int(value.d) if brings_d else None, []).append((name, value))
    grids: list[Config] = []
    for d in sorted(by_d, key=lambda d: d or 0):
        own = {"distribution": options_of("distribution", by_d[d], directories)}
        if d is None:
            grids.append(grid | own)
        elif grids and grids[-1]["distribution"] == own["distribution"] and None not in by_d:
            grids[-1]["d"].append(d)
        else:
            grids.append(grid | own | {"d": [d]})
    return grids


def _entries(group: str, value: Any) -> list[tuple[str | None, Any]]:
    """Each name or object, with the name that the user gave it, if any."""
    if isinstance(value, Mapping):
        named = [(str(name), _listed(items)) for name, items in value.items()]
        entries: list[tuple[str | None, Any]] = [(n, item) for n, items in named for item in items]
    else:
        entries = [(None, item) for item in _listed(value)]
    if not entries or value is None:
        raise InputError(f"{group} needs a name, an object, a list or a mapping, not {value!r}.")
    return [
        (name, _plain(f"{group}.{name}", item) if isinstance(item, Mapping) else item)
        for name, item in entries
    ]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _with_kernel_of_learner(keywords: Mapping[str, Any], typed: Collection[str]) -> Config:
    """The kernel inside SVM(kernel=...) is the study's, as that is where an SVM gets its own."""
    learners = _entries("learner", keywords["learner"]) if "learner" in keywords else []
    kernels = [
        item.kernel for _, item in learners if isinstance(item, Learner) and item.takes_kernel
    ]
    if all(is_same(kernel, Gaussian()) for kernel in kernels):
        return dict(keywords)
    is_shared = "kernel" in (*keywords, *typed) or any(isinstance(v, str) for _, v in learners)
    if is_shared or not all(is_same(kernel, kernels[0]) for kernel in kernels):
        raise InputError(
            "learner: every learner that takes a kernel gets those of the study, so one cannot "
            "bring its own here. Leave it out of the learner, and give it as kernel=."
        )
    return {**keywords, "kernel": kernels[0]}


def _plain(key: str, value: Any) -> Any:
    """A keyword's value as YAML would give it. Lists, ranges and arrays are axes."""
    is_parameter = key.partition(".")[0] in GROUPS
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {name: _plain(f"{key}.{name}", item) for name, item in value.items()}
    if isinstance(value, np.generic | np.ndarray) or hasattr(value, "to_list"):
        return _plain(key, value.tolist())
    if isinstance(value, tuple) and is_parameter:  # one value, as scikit-learn takes it
        return [_on_axis(value, "")]
    if isinstance(value, list | tuple | range | set):
        if not is_parameter:
            return [_plain(key, item) for item in value]
        return [_on_axis(item, f" {number}") for number, item in enumerate(value, start=1)]
    if value is None or type(value) in (bool, int, float, str):
        return value
    if is_parameter:
        return as_parameter(value)
    raise InputError(f"{key} takes numbers or text, and not a {type(value).__name__}.")


def _on_axis(value: Any, suffix: str) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_on_axis(item, suffix) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_scalar = value is None or type(value) in (bool, int, float, str)
    return value if is_scalar else unnamed(value, suffix=suffix)
