"""The further grids of a study, which inherit from the main grid what they do not state."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ksvm_exp.config.overrides import (
    DELETE,
    GROUPS,
    Config,
    Override,
    names_absent_option,
    normalised,
    set_value,
)
from ksvm_exp.config.selection import select
from ksvm_exp.errors import InputError, suggest

_CELL_KEYS = (*GROUPS, "d")
GRID_KEYS = (
    *_CELL_KEYS,
    "eps",
    "delta",
    "n",
    "trials",
    "precision",
    "max_trials",
    "test_size",
    "sampler",
    "replace",
)


def asks_for_other_cells(change: Override) -> bool:
    """Whether it picks other options or dimensions, and so drops a file's further grids."""
    group, *rest = change.key.split(".")
    removes_option = change.value is DELETE and group in GROUPS and len(rest) == 1
    return change.key in _CELL_KEYS or removes_option


def listed_grids(also: Any) -> list[Config]:
    """The value of `also` as a list of mappings."""
    grids = [also] if isinstance(also, dict) else also
    if not isinstance(grids, list) or not all(isinstance(grid, dict) and grid for grid in grids):
        raise InputError(
            f"also must be a list of grids, not {also!r}. Try also=[{{d:[64,256],trials:50}}]."
        )
    return grids


@contextmanager
def naming_grid(position: int | None) -> Iterator[None]:
    """Say which of the further grids a refusal is about. The main grid has no position."""
    try:
        yield
    except InputError as error:
        if position is None:
            raise
        raise InputError(f"also.{position}: {error}") from None


def complete_grid(
    main: Config,
    stated: Config,
    directories: Sequence[Path],
    before: Sequence[Override],
    after: Sequence[Override],
) -> Config:
    """A whole config: `main`, then the overrides `before`, what is `stated`, and those `after`."""
    grid = copy.deepcopy(main)
    for key in stated:
        _check_key(str(key), main)
    if not isinstance(stated.get("replace", False), bool):
        raise InputError(f"replace must be true or false, not {stated['replace']!r}.")
    for group in GROUPS:
        if group in stated:
            grid[group] = select(group, stated[group], main[group], directories)
    # The others are in the main grid already, and were inherited.
    pending = [change for change in before if names_absent_option(main, change.key)]
    _apply_where_selected(grid, pending)
    for key, value in stated.items():
        if key not in GROUPS:
            set_value(grid, key, normalised(value))
    _apply_where_selected(grid, after)
    return grid


def _check_key(key: str, main: Config) -> None:
    top = key.partition(".")[0]
    if top in GRID_KEYS:
        return
    if top in main or top == "also":
        raise InputError(f"{key} is the same for the whole study, so it cannot be set in a grid.")
    raise InputError(f"{key} is not a key of a grid. {suggest(key, GRID_KEYS)}")


def _apply_where_selected(grid: Config, changes: Sequence[Override]) -> None:
    for change in changes:
        is_for_grids = change.key.partition(".")[0] in GRID_KEYS
        if not is_for_grids or names_absent_option(grid, change.key):
            continue
        if change.value is DELETE:
            set_value(grid, change.key, None)  # the grid may have inherited its absence
        set_value(grid, change.key, change.value)


def own_part(grid: Config, main: Config, stated: Config) -> Config:
    """What config.yaml keeps of a whole grid: the keys that it states, or has its own way."""
    named = {str(key).partition(".")[0] for key in stated}
    # By their text, as an estimator may tell 1 from 1.0.
    differing = {key for key in grid if repr(grid[key]) != repr(main.get(key))}
    return {key: grid[key] for key in GRID_KEYS if key in named | differing}


def grids_of(config: Config) -> Iterator[tuple[int | None, Config]]:
    """The main grid, then each further grid with its position in `also`, as whole configs."""
    main = {key: value for key, value in config.items() if key != "also"}
    yield None, main
    for position, own in enumerate(config["also"]):
        yield position, main | own
