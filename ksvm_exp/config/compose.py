"""Compose a study's config from its files and overrides, and hand it on as plain data."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ksvm_exp.config import also, catalogue
from ksvm_exp.config.files import read_yaml
from ksvm_exp.config.interpolation import with_constants_resolved
from ksvm_exp.config.overrides import (
    DELETE,
    GROUPS,
    Config,
    Override,
    check_shape,
    merged,
    names_absent_option,
    normalised,
    set_value,
    stated_values,
)
from ksvm_exp.config.selection import as_mapping, given_again, is_whole, read_option, select
from ksvm_exp.config.sweeps import ConfigFile, compose_files, read_config_file, sweep_files
from ksvm_exp.config.user_code import extend_search_path
from ksvm_exp.config.words import read_word
from ksvm_exp.errors import InputError

# A run's own config.yaml has all of these, and a config written by hand does not.
_KEYS_OF_A_SAVED_RUN = {"sweep", "question", "max_trials", "test_size", "cluster", "out"}


def compose_config(
    words: Sequence[str],
    config_dirs: Sequence[str | Path] = (),
    saved: Path | None = None,
    multirun: bool = False,
    keywords: Mapping[str, Any] | None = None,
) -> Config:
    """The defaults, then a sweep or a `saved` config, then the words, then the keywords."""
    directories = catalogue.checked_directories(config_dirs)
    extend_search_path(directories)
    typed = [read_word(word, multirun, directories) for word in words]
    if keywords:
        from ksvm_exp.config.keywords import read_keywords

        typed += read_keywords(keywords, _defaults(), {word.key for word in typed}, directories)
    sweep = _sweep_name(typed, saved)
    files = sweep_files(sweep, directories) if sweep else []
    if saved is not None:
        files = [_read_saved(saved, directories)]
    overrides = [param for file in files for param in file.params] + typed

    main = _with_options(sweep, files[0].content if saved else None, overrides, directories)
    stated_grids, before, after = _further_grids(main.pop("also"), files, typed)
    for_further_grids = []
    for key, value, _ in filter(_is_value, overrides):
        if stated_grids and names_absent_option(main, key):
            for_further_grids.append((key, value))
        else:
            set_value(main, key, value)
    check_shape(main, _defaults())

    config = with_constants_resolved(normalised(main))
    grids = []
    for position, stated in enumerate(stated_grids):
        with also.naming_grid(position):
            grid = also.complete_grid(main, stated, directories, before, after)
            check_shape({key: grid[key] for key in grid if key != "replace"}, _defaults())
            grids.append(with_constants_resolved(normalised(grid)))
    for key, value in for_further_grids:
        if all(names_absent_option(grid, key) for grid in grids):
            set_value(main, key, value)  # refuses it, and names the options that there are
    own_parts = [also.own_part(g, config, s) for g, s in zip(grids, stated_grids, strict=True)]
    return config | {"also": own_parts}


@functools.cache
def _defaults() -> Config:
    """Every key of one grid."""
    base = read_yaml(catalogue.BUILT_IN / "config.yaml")
    del base["defaults"], base["also"]
    return base | dict.fromkeys((*GROUPS, "sweep"))


def _is_value(override: Override) -> bool:
    return override.key not in (*GROUPS, "sweep", "also")


def _sweep_name(typed: Sequence[Override], saved: Path | None) -> str | None:
    chosen = [override.value for override in typed if override.key == "sweep"]
    if not chosen or chosen[-1] is None:
        return None
    name, *others = as_mapping("sweep", chosen[-1])
    if others or saved:
        raise InputError("sweep: a run has one sweep or one saved config. Run them one at a time.")
    return name


def _read_saved(path: Path, directories: Sequence[Path]) -> ConfigFile:
    file = read_config_file(path, directories)
    if "defaults" in file.content:
        raise InputError(f"{path} is a sweep. Keep it in DIR/sweep/ and use --config-dir DIR.")
    if file.content.keys() >= _KEYS_OF_A_SAVED_RUN:
        file.content.setdefault("sampler", "full")  # the only one before there was a choice
    return file


def _with_options(
    sweep: str | None, saved: Config | None, overrides: Sequence[Override], directories: list[Path]
) -> Config:
    """What the files say, with the options that the overrides select."""
    selected = {
        key: as_mapping(key, value) for key, value, adds in overrides if key in GROUPS and not adds
    }
    from_files = {
        group: [name for name, changes in options.items() if not is_whole(changes)]
        for group, options in selected.items()
    }
    saved = saved or {}
    saved_options = {group: as_mapping(group, saved[group]) for group in GROUPS if group in saved}
    for group, names in from_files.items():
        for name in names:
            if not is_whole(saved_options.get(group, {}).get(name)):
                read_option(group, name, directories)  # refuses it more clearly than Hydra
        available = catalogue.option_files(group, directories)
        from_files[group] = [name for name in names if name in available]

    config = compose_files(sweep, from_files, directories)
    config = merged(config, {key: value for key, value in saved.items() if key not in GROUPS})
    for group in GROUPS:
        known = config.get(group, {})
        if group in selected:
            known = merged(known, saved_options.get(group, {}))
            chosen = select(group, selected[group], known, directories)
            config[group] = given_again(chosen, saved_options.get(group, {}))
        elif group in saved_options:
            config[group] = select(group, saved_options[group], {}, directories)
    for key, value, adds in overrides:
        if key in GROUPS and adds:
            config[key] = merged(select(key, value, {}, directories), config[key])
    return config


def _further_grids(
    from_files: Any, files: Sequence[ConfigFile], typed: Sequence[Override]
) -> tuple[list[Config], list[Override], list[Override]]:
    """What each grid states, and the overrides that take effect before and after that.

    Whatever comes later than the grids themselves is meant for the whole study.
    """
    typed_grids = [override for override in typed if override.key == "also"]
    if typed_grids:
        value = typed_grids[-1].value
        grids = [] if value in (None, DELETE) else also.listed_grids(value)
        before, after = list(typed), []
    else:
        grids = also.listed_grids(from_files or [])
        before, after = [], [*_changes_after_also(files), *typed]
        if any(map(also.asks_for_other_cells, after)):
            grids = []
    for override in typed:
        if override.key.startswith("also."):
            raise InputError(f"{override.key} cannot be set alone. Give the whole of also=[...].")
    return grids, before, after


def _changes_after_also(files: Sequence[ConfigFile]) -> list[Override]:
    """What the files change that inherit the one with the further grids."""
    changes: list[Override] = []
    for file in files:
        if "also" in file.content:
            changes = []
            continue
        changes += stated_values(file.content)
        changes += file.params
        for group in GROUPS:
            if any(name.endswith(group) for name in file.defaults):
                changes.append(Override(group, None))
    return changes


def parse_override(word: str, multirun: bool = False) -> tuple[str, Any]:
    """The key and the value of one word."""
    override = read_word(word, multirun)
    return override.key, override.value


def option_names(group: str, config_dirs: Sequence[str | Path] = ()) -> list[str]:
    """The names of a group's options, the user's included."""
    return sorted(catalogue.option_files(group, catalogue.checked_directories(config_dirs)))


def build_option(
    group: str,
    name: str,
    overrides: Sequence[str] = (),
    config_dirs: Sequence[str | Path] = (),
    d: int | None = None,
) -> Any:
    """One kernel, distribution or learner, outside any study."""
    from ksvm_exp.config.single import build_single

    return build_single(compose_config([f"{group}={name}", *overrides], config_dirs), group, d)


def build_classifier(
    name: str, overrides: Sequence[str] = (), config_dirs: Sequence[str | Path] = ()
) -> Any:
    """A learner option as an unfitted scikit-learn classifier or regressor."""
    from ksvm_exp.config.single import as_estimator

    return as_estimator(compose_config([f"learner={name}", *overrides], config_dirs))
