"""Make one cell of those that several grids share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ksvm_exp.errors import InputError
from ksvm_exp.study.blueprints import Blueprint
from ksvm_exp.study.settings import Ladder, Settings


def united(earlier: Blueprint, later: Blueprint, replaces: bool) -> Blueprint:
    """Every ε and δ of the two, with the most trials and rungs, or else those of the later."""
    settings = later.settings if replaces else _the_most(earlier.settings, later.settings)
    delta = _falling([*earlier.settings.delta, *later.settings.delta])
    if earlier.only_eps == later.only_eps:
        eps, only_eps = _falling([*earlier.settings.eps, *later.settings.eps]), earlier.only_eps
    else:
        eps, only_eps = _falling([*_measured_eps(earlier), *_measured_eps(later)]), None
    return replace(earlier, settings=replace(settings, eps=eps, delta=delta), only_eps=only_eps)


def _measured_eps(blueprint: Blueprint) -> tuple[float, ...]:
    return blueprint.settings.eps if blueprint.only_eps is None else (blueprint.only_eps,)


def _falling(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(sorted(set(values), reverse=True))


def _the_most(earlier: Settings, later: Settings) -> Settings:
    _check_same("test_size", earlier.test_size, later.test_size)
    _check_same("sampler", earlier.sampler, later.sampler)
    precisions = [p for p in (earlier.precision, later.precision) if p is not None]
    return replace(
        earlier,
        ladder=_longer(earlier.ladder, later.ladder),
        trials=max(earlier.trials, later.trials),
        max_trials=max(earlier.max_trials, later.max_trials),
        precision=min(precisions, default=None),
    )


def _longer(earlier: Ladder, later: Ladder) -> Ladder:
    if earlier.values and later.values:
        return replace(earlier, values=tuple(sorted({*earlier.values, *later.values})))
    _check_same("n.min, n.ratio or n.values", earlier.grid, later.grid)
    return replace(earlier, max=max(earlier.max, later.max))


def _check_same(keys: str, earlier: Any, later: Any) -> None:
    if earlier != later:
        raise InputError(
            f"this grid shares a cell with an earlier one, but has another {keys}. A cell has only "
            "one: make them agree, or add `replace: true` to have this grid's."
        )
