"""Expand a typed config into the cells and searches of a study, and name its directory."""

import itertools
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ksvm_exp import compat
from ksvm_exp.config.compose import grids_of, naming_grid, own_part
from ksvm_exp.config.files import read_yaml
from ksvm_exp.config.overrides import GROUPS
from ksvm_exp.config.parameters import EPS, ComponentSpec, Expression, components, fold_constants
from ksvm_exp.config.settings import CellSettings
from ksvm_exp.config.study import GridConfig, StudyConfig
from ksvm_exp.errors import InputError
from ksvm_exp.store.manifest import CONFIG, readable_fields
from ksvm_exp.study import memory
from ksvm_exp.study.cells import (
    Cell,
    Role,
    check_best_risk_fits,
    digest,
    draft_cell,
    make_cell,
    merge_key,
)
from ksvm_exp.study.search import Search, make_searches
from ksvm_exp.study.spec import CellSpec, ranges_in

# These keys say how much to compute, and how. They are left out of the directory's name.
_HOW_MUCH = ("trials", "precision", "max_trials", "focus", "time_limit")
_HOW = ("n_jobs", "cluster", "figures", "sampler")


@dataclass(frozen=True)
class Study:
    """The union of a config's grids, checked and ready to run."""

    config: StudyConfig
    cells: list[Cell]
    searches: list[Search]
    directory: Path
    warnings: list[str]  # for the user, before the run


def make_study(config: StudyConfig) -> Study:
    """Check a config, and build its cells. No work is done and nothing is written."""
    study = _expand(config)
    if config.written["sampler"] == "auto" and _continues_full_rows(study):
        study = _expand(replace(config, written=config.written | {"sampler": "full"}))
        study.warnings.append(f"{study.directory} holds rows of sampler=full, so that is used.")
    return study


def _continues_full_rows(study: Study) -> bool:
    """Whether the run directory has a cell in full that `auto` would draw in the span."""
    in_span = [cell.info for cell in study.cells if cell.info.in_span]
    stored = readable_fields(study.directory).get("stored_cells", {}) if in_span else {}
    if not stored or any(cell.id in stored for cell in in_span):
        return False
    if not (study.directory / CONFIG).is_file():
        return False
    was_full = read_yaml(study.directory / CONFIG).get("sampler", "full") == "full"
    labels = [cell["labels"] for cell in stored.values()]
    return was_full and any(cell.labels in labels for cell in in_span)


def _expand(config: StudyConfig) -> Study:
    # List every grid's components before building any, as listing may reload a user's module.
    salt = secrets.token_hex(8)
    listed = [_components(grid, salt) for grid in config.grids]
    every_component = list(itertools.chain(*listed))
    specs, first_settings = _merged_specs(config, listed)
    searched = {key for spec in specs for key in spec.ranges}
    if unused := ranges_in(*every_component).keys() - searched:
        raise InputError(f"{min(unused)} cannot be searched: no learner here takes a kernel.")
    _check_names(every_component)
    check_best_risk_fits([spec.loss for spec in specs if spec.loss], first_settings.best_risk)

    plain = [spec for spec in specs if not spec.ranges]
    if plain:
        memory.check_memory([draft_cell(spec, {}) for spec in plain], config.run)
    return Study(
        config,
        _distinct_cells(plain),
        make_searches([spec for spec in specs if spec.ranges]),
        _directory(config, first_settings),
        _warnings(every_component, specs),
    )


def _components(grid: GridConfig, salt: str) -> list[ComponentSpec]:
    with naming_grid(grid.position):
        groups = [components(grid.written, grid.parameters, group, salt) for group in GROUPS]
        return list(itertools.chain(*groups))


def _merged_specs(
    config: StudyConfig, listed: list[list[ComponentSpec]]
) -> tuple[list[CellSpec], CellSettings]:
    """One spec for each cell of the grids, and the settings that the first had in the main grid."""
    specs: dict[str, CellSpec] = {}
    built: dict[str, Any] = {}
    first_settings = []
    for grid, own in zip(config.grids, listed, strict=True):
        with naming_grid(grid.position):
            for number, spec in enumerate(_grid_specs(config, grid, own, built)):
                if number == 0:
                    memory.check_grid(len(specs) + grid.size, spec.settings)
                    first_settings.append(spec.settings)
                key = merge_key(spec)
                specs[key] = specs[key].merge(spec) if key in specs else spec
    return list(specs.values()), first_settings[0]


def _grid_specs(
    config: StudyConfig, grid: GridConfig, own: list[ComponentSpec], built: dict[str, Any]
) -> Iterator[CellSpec]:
    """A spec for each combination of a grid's axes. ε is an axis if something may follow it."""
    distributions, kernels, learners = ([c for c in own if c.group == group] for group in GROUPS)
    values = [*grid.parameters.values(), *(v for each in own for v in each.values.values())]
    names_eps = any(isinstance(v, Expression) and EPS in v.depends_on for v in values)
    has_auto = any("auto" in each.spec.values() for each in distributions)
    for distribution, d, eps, learner, kernel, loss in itertools.product(
        distributions,
        grid.d or [None],
        grid.eps if names_eps or has_auto else grid.eps[:1],
        learners,
        kernels,
        grid.losses if config.sets_loss else [None],
    ):
        yield CellSpec(grid, config.run, [distribution, kernel, learner], d, eps, loss, built)


def _distinct_cells(specs: list[CellSpec]) -> list[Cell]:
    """Build each cell once. A point on two curves against d gets a twin for the second."""
    cells: dict[str, Cell] = {}
    formulas: dict[str, list[str]] = {}
    for spec in specs:
        cell = make_cell(spec, {})
        if formulas.setdefault(cell.info.id, spec.formulas) != spec.formulas:
            cell = make_cell(spec, {}, role=Role.TWIN)
        cells.setdefault(cell.info.id, cell)
    return list(cells.values())


def _warnings(every_component: list[ComponentSpec], specs: list[CellSpec]) -> list[str]:
    warnings = [
        f"The rows of {each.group}={each.name} are computed again on every call, as a change in "
        f"it could go unseen: {each.blind_spots[0]}."
        for each in every_component
        if each.blind_spots
    ]
    kernels = {repr(each.spec) for each in every_component if each.group == "kernel"}
    if len(kernels) > 1 and not any(spec.takes_kernel for spec in specs):
        warnings.append("The kernels are left out, as no learner here takes one.")
    return list(dict.fromkeys(warnings))


def _check_names(every_component: list[ComponentSpec]) -> None:
    """Refuse two different objects of one name, which the tables could not tell apart."""
    meanings: dict[str, object] = {}
    for each in every_component:
        meaning = each.spec["_target_"], each.digests
        if meanings.setdefault(each.key, meaning) != meaning:
            raise InputError(
                f"{each.group}: different objects in two grids are both called {each.name}. "
                f'Name them, as in {each.group}={{"first": ...}}.'
            )


def _directory(config: StudyConfig, settings: CellSettings) -> Path:
    """`out`, or else a name from a digest of what is measured. Stored runs are found by it."""
    if config.run.out is not None:
        return Path(config.run.out).expanduser()
    # A value that follows a grid's only ε, or the main grid's only d, counts as its number.
    main, *further = (fold_constants(grid) for _, grid in grids_of(config.written))
    folded = fold_constants(main, keep=())
    hashed = {key: value for key, value in folded.items() if key not in _HOW_MUCH + _HOW}
    hashed["d"], hashed["eps"], hashed["delta"] = config.grids[0].d, settings.eps, settings.delta
    hashed["n"] = settings.ladder.grid
    hashed["loss"] = sorted(config.grids[0].losses)
    # A sweep keeps its directory as it gains grids, and so keeps its stored rows.
    sweep = config.written["sweep"]
    if further and sweep is None:
        stated = zip(further, config.written["also"], strict=True)
        parts = [own_part(grid, main, own) for grid, own in stated]
        hashed["also"] = [{key: part[key] for key in part if key != "focus"} for part in parts]
    name = digest(compat.as_first_released(hashed))[:8]
    return Path("runs") / f"{Path(sweep or 'study').name}-{name}"
