"""Expand a config into the cells of a study."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ksvm_exp.config import axes
from ksvm_exp.config.axes import Choice
from ksvm_exp.config.build import build_distribution, build_kernel, build_learner
from ksvm_exp.config.overrides import GROUPS
from ksvm_exp.config.user_code import locate
from ksvm_exp.distributions import Distribution, Shattered
from ksvm_exp.errors import InputError
from ksvm_exp.learners import SVM
from ksvm_exp.learners.base import Learner
from ksvm_exp.study import memory
from ksvm_exp.study.cells import Cell, digest, make_cell
from ksvm_exp.study.probes import probed
from ksvm_exp.study.settings import Settings
from ksvm_exp.study.values import check_settings

# These say how much to compute, and where; they leave what is being measured alone.
_UNHASHED = ("trials", "precision", "max_trials", "n_jobs", "cluster", "figures")


@dataclass(frozen=True)
class Study:
    settings: Settings
    cells: list[Cell]
    swept: list[str]
    directory: Path


def make_study(config: dict[str, Any]) -> Study:
    settings = check_settings(config)
    counts = [sum(map(axes.count_choices, config[group].values())) for group in GROUPS]
    memory.check_grid(counts[0] * counts[1] * counts[2] * max(len(settings.d), 1), settings)
    learners = list(_learners(config))
    cells: dict[str, Cell] = {}
    for source, distribution, only_eps in _distributions(config, settings):
        for kernel, choice, learner in learners:
            cell = make_cell((source, kernel, choice), distribution, learner, settings, only_eps)
            cells.setdefault(cell.info.id, cell)
    memory.check_memory(list(cells.values()), settings)
    swept = [
        key
        for group in GROUPS
        for name, spec in config[group].items()
        for key in axes.swept_keys(group, name, spec)
    ]
    return Study(
        settings, [probed(cell) for cell in cells.values()], swept, _directory(config, settings)
    )


def _directory(config: dict[str, Any], settings: Settings) -> Path:
    if settings.out is not None:
        return Path(settings.out).expanduser()
    hashed = {key: value for key, value in config.items() if key not in _UNHASHED}
    hashed |= {"d": settings.d, "eps": settings.eps, "delta": settings.delta}
    hashed["n"] = settings.ladder.grid
    return Path("runs") / f"{Path(config['sweep'] or 'study').name}-{digest(hashed)[:8]}"


def _choices(config: dict[str, Any], group: str) -> Iterator[tuple[str, Choice]]:
    for name, spec in config[group].items():
        for choice in axes.choices(group, name, spec):
            yield f"{group}.{name}", choice


def _learners(config: dict[str, Any]) -> Iterator[tuple[Choice | None, Choice, Learner]]:
    kernels = [(c, build_kernel(key, c.spec)) for key, c in _choices(config, "kernel")]
    for key, choice in _choices(config, "learner"):
        learner = build_learner(key, choice.spec)
        if isinstance(learner, SVM):
            yield from ((c, choice, replace(learner, kernel=kernel)) for c, kernel in kernels)
        else:
            yield None, choice, learner


def _distributions(
    config: dict[str, Any], settings: Settings
) -> Iterator[tuple[Choice, Distribution, float | None]]:
    for key, choice in _choices(config, "distribution"):
        variants: list[tuple[Choice, float | None]] = [(choice, None)]
        if choice.spec.get("mass") == "auto" and locate(key, choice.spec["_target_"]) is Shattered:
            variants = [(_with_mass_for(key, choice, eps), eps) for eps in settings.eps]
        for d, (variant, only_eps) in itertools.product(settings.d or [None], variants):
            yield variant, build_distribution(key, variant.spec, d), only_eps


def _with_mass_for(key: str, choice: Choice, eps: float) -> Choice:
    if eps > 1 / 8:
        raise InputError(f"{key}.mass=auto is 8ε, so eps must be at most 0.125, not {eps}.")
    mass = round(8 * eps, 12)
    parameters = {**choice.parameters, f"{key}.mass": mass}
    return replace(choice, spec={**choice.spec, "mass": mass}, parameters=parameters)
