"""Expand a config into the cells of a study."""

import itertools
import math
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ksvm_exp.config import axes
from ksvm_exp.config.also import grids_of, naming_grid
from ksvm_exp.config.axes import Choice
from ksvm_exp.config.build import default_d
from ksvm_exp.config.files import read_yaml
from ksvm_exp.config.interpolation import has_interpolation, with_constants_resolved
from ksvm_exp.config.intervals import is_interval
from ksvm_exp.config.overrides import GROUPS, Config
from ksvm_exp.config.user_code import SESSION
from ksvm_exp.errors import InputError
from ksvm_exp.store.manifest import CONFIG, readable_fields
from ksvm_exp.study import memory
from ksvm_exp.study.blueprints import Blueprint, Builder
from ksvm_exp.study.cells import Cell, digest
from ksvm_exp.study.points import GridPoint, intervals_in
from ksvm_exp.study.probes import probed
from ksvm_exp.study.settings import Settings
from ksvm_exp.study.union import united
from ksvm_exp.study.values import check_d, check_eps

# These say how much to compute, where and how; they leave what is being measured alone.
_UNHASHED = ("trials", "precision", "max_trials", "n_jobs", "cluster", "figures", "sampler", "also")
# A question is part of a directory's name, so a reworded one counts as it was first written.
_FIRST_WORDING = {
    "On the distribution behind the lower bound, does N lie between the lower and the upper "
    "bounds?": "On the worst-case distribution, does N lie between the lower and the upper bounds?"
}


@dataclass(frozen=True)
class Study:
    """The union of a config's grids."""

    config: Config  # what its config.yaml must say to repeat it
    settings: Settings  # the main grid's; each cell has its own
    cells: list[Cell]
    searches: list[Blueprint]  # the cells that have an interval in place of a value
    swept: list[str]  # the parameters that get a column, even with one value
    directory: Path
    notes: list[str]  # for the user, before the run


def make_study(config: Config) -> Study:
    """Check a composed config, and build its cells."""
    study = _expand(config)
    if config["sampler"] == "auto" and _continues_full_rows(study):
        study = _expand(config | {"sampler": "full"})
        study.notes.append(f"{study.directory} holds rows of sampler=full, so that is used.")
    return study


def _continues_full_rows(study: Study) -> bool:
    """Whether the run directory has a cell in full that `auto` would draw in the span."""
    in_span = [cell.info for cell in study.cells if cell.info.in_span]
    stored = readable_fields(study.directory).get("stored_cells", {}) if in_span else {}
    if any(cell.id in stored for cell in in_span):
        return False
    if not stored or not (study.directory / CONFIG).is_file():
        return False
    was_full = read_yaml(study.directory / CONFIG).get("sampler", "full") == "full"
    labels = [cell["labels"] for cell in stored.values()]
    return was_full and any(cell.labels in labels for cell in in_span)


def _expand(config: Config) -> Study:
    grids = {position: axes.with_lists_wrapped(grid) for position, grid in grids_of(config)}
    # All of them first: one may reload a user's module that another builds from.
    options = {position: _options(grid, position) for position, grid in grids.items()}
    builder, token = Builder(), secrets.token_hex(8)
    blueprints: dict[str, Blueprint] = {}
    settings = None
    for position, grid in grids.items():
        choices = {
            group: [_afresh_if_in_doubt(choice, token) for choice in listed]
            for group, listed in options[position].items()
        }
        with naming_grid(position):
            for blueprint in _blueprints(grid, choices, builder, len(blueprints)):
                settings = settings or blueprint.settings
                name = blueprint.identity
                if name in blueprints:
                    blueprint = united(blueprints[name], blueprint, grid.get("replace", False))
                blueprints[name] = blueprint
    assert settings is not None

    searches = [blueprint for blueprint in blueprints.values() if blueprint.intervals]
    every_choice = [c for groups in options.values() for listed in groups.values() for c in listed]
    _check_searched(every_choice, searches)
    _check_names(every_choice)
    cells: dict[str, Cell] = {}
    formulas: dict[str, list[str]] = {}
    for blueprint in blueprints.values():
        if not blueprint.intervals:
            cell = blueprint.unprobed_cell({})
            if cell.info.id in cells and blueprint.formulas != formulas[cell.info.id]:
                # Where σ = √d meets σ = 4, each of the two curves needs the point.
                own_id = digest(cell.info.id, blueprint.formulas)
                cell = replace(cell, info=replace(cell.info, id=own_id))
            cells.setdefault(cell.info.id, cell)
            formulas.setdefault(cell.info.id, blueprint.formulas)
    notes = list(dict.fromkeys(_doubt_note(choice) for choice in every_choice if choice.doubts))
    kernels = {repr(choice.spec) for choice in every_choice if choice.group == "kernel"}
    if len(kernels) > 1 and not any(blueprint.takes_kernel for blueprint in blueprints.values()):
        notes.append("The kernels are left out, as no learner here takes one.")
    if cells:
        memory.check_memory(list(cells.values()), settings)
    return Study(
        config,
        settings,
        [probed(cell) for cell in cells.values()],
        searches,
        list(dict.fromkeys(key for grid in grids.values() for key in _swept_keys(grid))),
        _directory(config, settings),
        notes,
    )


def _options(grid: Config, position: int | None) -> dict[str, list[Choice]]:
    """Each group's choices, once it is clear that there are not too many to list."""
    with naming_grid(position):
        if (count := _count_cells(grid)) > memory.MOST_CELLS:
            raise InputError(
                f"this study is too large: {count:,} cells, and the limit is "
                f"{memory.MOST_CELLS:,}. Sweep fewer values."
            )
        return {
            group: [
                choice
                for name, spec in grid[group].items()
                for choice in axes.choices(group, name, spec)
            ]
            for group in GROUPS
        }


def _count_cells(grid: Config) -> int:
    counts = [sum(map(axes.count_choices, grid[group].values())) for group in GROUPS]
    return math.prod(counts) * max(len(check_d(grid["d"])), 1)


def _blueprints(
    grid: Config, choices: dict[str, list[Choice]], builder: Builder, earlier: int
) -> Iterator[Blueprint]:
    """One for each combination of the grid's axes. A cell may come more than once."""
    eps_values = check_eps(grid["eps"])
    may_follow_eps = has_interpolation(grid) or any(
        "auto" in choice.spec.values() for choice in choices["distribution"]
    )
    combinations = itertools.product(
        choices["distribution"],
        check_d(grid["d"]) or [None],
        eps_values if may_follow_eps else eps_values[:1],
        choices["learner"],
        choices["kernel"],
    )
    for number, (source, d, eps, learner, kernel) in enumerate(combinations):
        point = GridPoint(
            grid, source, kernel, learner, d or default_d(source.key, source.spec), eps
        )
        blueprint = Blueprint.at(point, builder)
        if number == 0:
            memory.check_grid(earlier + _count_cells(grid), blueprint.settings)
        yield blueprint


def _afresh_if_in_doubt(choice: Choice, token: str) -> Choice:
    """A token that no other run has gives its cells ids that no stored row has."""
    if not choice.doubts:
        return choice
    return replace(choice, code=choice.code | {SESSION: choice.code[SESSION] + token})


def _doubt_note(choice: Choice) -> str:
    return (
        f"The rows of {choice.group}={choice.name} are computed afresh on every call, as a change "
        f"in it could go unseen: {choice.doubts[0]}."
    )


def _check_names(choices: list[Choice]) -> None:
    """The tables know an option by its name, so two grids must mean the same by it."""
    meanings: dict[str, object] = {}
    for choice in choices:
        meaning = choice.spec["_target_"], choice.code
        if meanings.setdefault(choice.key, meaning) != meaning:
            raise InputError(
                f"{choice.group}: different objects in two grids are both called {choice.name}. "
                f'Name them, as in {choice.group}={{"first": ...}}.'
            )


def _check_searched(choices: list[Choice], searches: list[Blueprint]) -> None:
    searched = {key for blueprint in searches for key in blueprint.intervals}
    for choice in choices:
        if unused := intervals_in(choice).keys() - searched:
            raise InputError(f"{min(unused)} cannot be searched: no learner here takes a kernel.")


def _swept_keys(grid: Config) -> Iterator[str]:
    for group in GROUPS:
        for path, value in axes.leaves(grid[group]):
            if isinstance(value, list) or is_interval(value) or has_interpolation(value):
                yield axes.dotted(group, path)


def _directory(config: Config, settings: Settings) -> Path:
    if settings.out is not None:
        return Path(settings.out).expanduser()
    # A value that follows the study's only d counts as the number that it comes to.
    main = {key: value for key, value in config.items() if key != "also"}
    resolved = with_constants_resolved(main, follow_d=False)
    hashed = {key: value for key, value in resolved.items() if key not in _UNHASHED}
    hashed["d"], hashed["eps"], hashed["delta"] = settings.d, settings.eps, settings.delta
    hashed["n"] = settings.ladder.grid
    hashed["question"] = _FIRST_WORDING.get(str(config["question"]), config["question"])
    # A sweep keeps its directory as it gains grids, and so keeps its stored rows.
    if config["also"] and config["sweep"] is None:
        hashed["also"] = config["also"]
    return Path("runs") / f"{Path(config['sweep'] or 'study').name}-{digest(hashed)[:8]}"
