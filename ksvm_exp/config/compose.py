"""Compose a study's config as plain data: the defaults, its files, then its overrides.

The result is what config.yaml stores. Its key `also` lists the further grids, each of which
inherits from the main grid whatever it does not state.
"""

import copy
import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ksvm_exp import compat
from ksvm_exp.config.files import (
    BUILT_IN,
    ConfigFile,
    checked_directories,
    compose_files,
    option_file,
    read_config_file,
    read_yaml,
    sweep_files,
)
from ksvm_exp.config.overrides import (
    DELETE,
    GROUPS,
    Override,
    check_shape,
    names_absent_option,
    read_override,
    set_value,
)
from ksvm_exp.config.parameters import EPS, D, evaluate, fold_constants
from ksvm_exp.config.tree import Config, merged, normalised
from ksvm_exp.errors import InputError, suggest
from ksvm_exp.user_code.identity import ObjectRef, extend_search_path

_CELL_KEYS = (*GROUPS, "d")  # typing one of these drops a file's further grids
_WORK_KEYS = ("n", "trials", "precision", "max_trials", "test_size", "sampler", "focus")
_GRID_KEYS = (*_CELL_KEYS, "loss", "eps", "delta", *_WORK_KEYS, "replace")  # that a grid may state


def compose_config(argv: Sequence[str], config_dirs: Sequence[str | Path] = ()) -> Config:
    """The config that some `key=value` arguments give."""
    return compose([read_override(text) for text in argv], checked_directories(config_dirs))


def compose(
    typed: Sequence[Override], directories: list[Path], saved: Path | None = None
) -> Config:
    """The defaults, then a sweep or a `saved` config, then the `typed` overrides."""
    extend_search_path(directories)
    sweep = _sweep_name(typed, saved)
    files = sweep_files(sweep, directories) if sweep else []
    if saved is not None:
        files = [_read_saved(saved, directories)]
    overrides = [*(param for file in files for param in file.params), *typed]

    main = _with_options(sweep, files[0].content if saved else {}, overrides, directories)
    stated_grids, before, after = _further_grids(main.pop("also"), files, typed)
    values = [each for each in overrides if each.key not in (*GROUPS, "sweep", "also")]
    for_further_grids = []
    for key, value, _ in values:
        if stated_grids and names_absent_option(main, key):
            for_further_grids.append((key, value))
        else:
            set_value(main, key, value)
    check_shape(main, default_keys())
    main["question"] = _escaped_question(main)

    grids = [main]
    for position, stated in enumerate(stated_grids):
        with naming_grid(position):
            grids.append(_complete_grid(main, stated, directories, before, after))
    for key, value in for_further_grids:
        if all(names_absent_option(grid, key) for grid in grids):
            set_value(main, key, value)  # refuses it, and names the options that there are

    keep = [D] if all(grid["eps"] == main["eps"] for grid in grids) else [D, EPS]
    config, also = fold_constants(normalised(main), keep), []
    for position, (grid, stated) in enumerate(zip(grids[1:], stated_grids, strict=True)):
        with naming_grid(position):
            also.append(own_part(fold_constants(normalised(grid), keep), config, stated))
    return config | {"also": also}


@functools.cache
def default_keys() -> Config:
    """Every key of one grid, with its default."""
    base = read_yaml(BUILT_IN / "config.yaml")
    del base["defaults"], base["also"]
    return base | dict.fromkeys((*GROUPS, "sweep"))


def _sweep_name(typed: Sequence[Override], saved: Path | None) -> str | None:
    chosen = [override.value for override in typed if override.key == "sweep"]
    if not chosen or chosen[-1] is None:
        return None
    name, *others = _as_mapping("sweep", chosen[-1])
    if others or saved:
        raise InputError("sweep: a run has one sweep or one saved config. Run them one at a time.")
    return name


def _read_saved(path: Path, directories: Sequence[Path]) -> ConfigFile:
    file = read_config_file(path, directories)
    if "defaults" in file.content:
        raise InputError(f"{path} is a sweep. Keep it in DIR/sweep/ and use --config-dir DIR.")
    return file._replace(content=compat.upgrade_config(file.content))


def _escaped_question(main: Config) -> Any:
    """The question, escaped if its `${` is no interpolation, as in LaTeX's ${\\rm N}$."""
    question = main["question"]
    if not isinstance(question, str) or "${" not in question:
        return question
    try:
        evaluate(main, ("question",))
    except InputError:
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", question)
    return question


def question_text(config: Config) -> str:
    """A composed config's question as it is shown, with any escaped `${` restored."""
    question = str(config["question"])
    return re.sub(r"(\\*)\1\\\$\{", r"\1${", question)


# Selecting options


def _with_options(
    sweep: str | None, saved: Config, overrides: Sequence[Override], directories: list[Path]
) -> Config:
    """What the files say, with the options that the overrides select."""
    selected = {key: value for key, value, adds in overrides if key in GROUPS and not adds}
    config = compose_files(sweep, sorted(selected), directories)
    config = merged(config, {key: value for key, value in saved.items() if key not in GROUPS})
    for group in GROUPS:
        stored = _as_mapping(group, saved[group]) if group in saved else {}
        options = config.pop(group, {})
        if group in selected:
            known = merged(options, stored)
            chosen = _select(group, selected[group], known, directories, only_namesake=True)
            options = _with_saved_parameters(chosen, stored)
        elif stored:
            options = _select(group, stored, {}, directories)
        config[group] = options
    for key, value, adds in overrides:
        if key in GROUPS and adds:
            config[key] = merged(_select(key, value, {}, directories), config[key])
    return config


def read_option(group: str, name: str, directories: Sequence[Path]) -> Config:
    """The content of an option's file: {name: spec}."""
    path = option_file(group, name, directories)
    entries = read_yaml(path)
    if not entries or not all(map(_is_whole, entries.values())):
        raise InputError(f"{path} must hold one named entry: `{name}: {{_target_: module.Class}}`.")
    return entries


def _is_whole(spec: Any) -> bool:
    """Whether a spec says what to build, and so needs no option file."""
    return isinstance(spec, dict) and "_target_" in spec


def _as_mapping(group: str, value: Any) -> Config:
    """{name: changes to its parameters}, from a name, a list of names or such a mapping."""
    if isinstance(value, dict) and value:
        for name, changes in value.items():
            if not isinstance(changes, dict | None):
                raise InputError(
                    f"{group}.{name} must hold an option's parameters, not {changes!r}. Write "
                    f"{group}: {{NAME: {{PARAMETER: VALUE}}}}."
                )
        return {str(name): changes or {} for name, changes in value.items()}
    names = value if isinstance(value, list) else [value]
    if not names or not all(isinstance(name, str | int) for name in names):
        raise InputError(f"{group} takes the name of an option. `list` shows them.")
    return {str(name): {} for name in names}


def _select(
    group: str, value: Any, known: Config, directories: Sequence[Path], only_namesake: bool = False
) -> Config:
    """The specs of the options in `value`. Those that are `known` keep their parameters.

    A file gives all its entries. With `only_namesake`, one that has the file's name comes alone.
    """
    specs = {}
    for name, changes in _as_mapping(group, value).items():
        if _is_whole(changes):
            specs[name] = changes
        elif _is_whole(known.get(name)):
            specs[name] = merged(known[name], changes)
        else:
            entries = read_option(group, name, directories)
            for entry in [name] if only_namesake and name in entries else entries:
                specs[entry] = merged(merged(entries[entry], known.get(entry, {})), changes)
    return copy.deepcopy(specs)


def _with_saved_parameters(chosen: Config, saved: Config) -> Config:
    """Give a bare class or function the names and parameters that a saved config has for it."""
    specs = {}
    for name, spec in chosen.items():
        target = spec["_target_"]
        is_bare = isinstance(target, ObjectRef) and spec.keys() == {"_target_"}
        stored = {key: old for key, old in saved.items() if old.get("_target_") == target}
        if not (is_bare and stored):
            specs[name] = spec
        elif name in stored and len(chosen) > 1:
            specs[name] = stored[name] | spec
        else:
            specs |= {key: old | spec for key, old in stored.items()}
    return specs


# Further grids


def _further_grids(
    from_files: Any, files: Sequence[ConfigFile], typed: Sequence[Override]
) -> tuple[list[Config], list[Override], list[Override]]:
    """What each grid states, and the overrides that take effect before and after that.

    Whatever comes later than the grids themselves is meant for the whole study.
    """
    for override in typed:
        if override.key.startswith("also."):
            raise InputError(f"{override.key} cannot be set alone. Give the whole of also=[...].")
    if values := [override.value for override in typed if override.key == "also"]:
        return [] if values[-1] in (None, DELETE) else listed_grids(values[-1]), list(typed), []
    grids, after = listed_grids(from_files or []), [*_changes_after_also(files), *typed]
    return [] if any(map(_asks_for_other_cells, after)) else grids, [], after


def _changes_after_also(files: Sequence[ConfigFile]) -> list[Override]:
    """The changes made by those files that inherit from the last one to state `also`."""
    changes: list[Override] = []
    for file in files:
        if "also" in file.content:
            changes = []
            continue
        for key, value in file.content.items():
            if key in GROUPS and isinstance(value, dict):  # these are parameters, not a selection
                changes += [Override(f"{key}.{name}", spec) for name, spec in value.items()]
            else:
                changes.append(Override(key, value))
        changes += file.params
        for group in GROUPS:
            if any(name.endswith(group) for name in file.defaults):
                changes.append(Override(group, None))
    return changes


def _asks_for_other_cells(change: Override) -> bool:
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


def _complete_grid(
    main: Config,
    stated: Config,
    directories: Sequence[Path],
    before: Sequence[Override],
    after: Sequence[Override],
) -> Config:
    """A whole config: `main`, then the overrides `before`, what is `stated`, and those `after`."""
    grid = copy.deepcopy(main)
    for key in stated:
        _check_grid_key(str(key), main)
    if not isinstance(stated.get("replace", False), bool):
        raise InputError(f"replace must be true or false, not {stated['replace']!r}.")
    for group in GROUPS:
        if group in stated:
            grid[group] = _select(group, stated[group], main[group], directories)
    # The others are in the main grid already, and were inherited.
    pending = [change for change in before if names_absent_option(main, change.key)]
    _apply_where_selected(grid, pending)
    for key, value in stated.items():
        if key not in GROUPS:
            set_value(grid, key, normalised(value))
    _apply_where_selected(grid, after)
    check_shape({key: grid[key] for key in grid if key != "replace"}, default_keys())
    return grid


def _check_grid_key(key: str, main: Config) -> None:
    top = key.partition(".")[0]
    if top in _GRID_KEYS:
        return
    if top in main or top == "also":
        raise InputError(f"{key} is the same for the whole study, so it cannot be set in a grid.")
    raise InputError(f"{key} is not a key of a grid. {suggest(key, _GRID_KEYS)}")


def _apply_where_selected(grid: Config, changes: Sequence[Override]) -> None:
    for change in changes:
        is_for_grids = change.key.partition(".")[0] in _GRID_KEYS
        if not is_for_grids or names_absent_option(grid, change.key):
            continue
        if change.value is DELETE:
            set_value(grid, change.key, None)  # the grid may have inherited its absence
        set_value(grid, change.key, change.value)


def own_part(grid: Config, main: Config, stated: Config) -> Config:
    """What config.yaml keeps of a whole grid: the keys that it states, or that differ."""
    named = {str(key).partition(".")[0] for key in stated}
    # Compared by repr, as an estimator may tell 1 from 1.0.
    differing = {key for key in grid if repr(grid[key]) != repr(main.get(key))}
    return {key: grid[key] for key in _GRID_KEYS if key in named | differing}


def grids_of(config: Config) -> Iterator[tuple[int | None, Config]]:
    """The main grid, then each further grid with its position in `also`, as whole configs."""
    main = {key: value for key, value in config.items() if key != "also"}
    yield None, main
    for position, own in enumerate(config["also"]):
        yield position, main | own


def parse_override(argument: str, multirun: bool = False) -> tuple[str, Any]:
    """The key and the value of one argument."""
    return read_override(argument, multirun)[:2]
