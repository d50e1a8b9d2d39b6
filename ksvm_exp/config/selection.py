"""Select the options of a group: by name, or as a mapping of names to their parameters."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ksvm_exp.config import catalogue
from ksvm_exp.config.files import read_yaml
from ksvm_exp.config.given import Given
from ksvm_exp.config.overrides import Config, merged
from ksvm_exp.errors import InputError


def read_option(group: str, name: str, directories: Sequence[Path]) -> Config:
    """The content of an option's file: {name: spec}."""
    path = catalogue.option_file(group, name, directories)
    entries = read_yaml(path)
    if not entries or not all(map(is_whole, entries.values())):
        raise InputError(f"{path} must hold one named entry: `{name}: {{_target_: module.Class}}`.")
    return entries


def is_whole(spec: Any) -> bool:
    """Whether a spec says what to build, and so needs no option file."""
    return isinstance(spec, dict) and "_target_" in spec


def as_mapping(group: str, value: Any) -> Config:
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


def select(group: str, value: Any, known: Config, directories: Sequence[Path]) -> Config:
    """The specs of the options in `value`. Those that are `known` keep their parameters."""
    specs = {}
    for name, changes in as_mapping(group, value).items():
        if is_whole(changes):
            specs[name] = changes
        elif is_whole(known.get(name)):
            specs[name] = merged(known[name], changes)
        else:
            for entry, spec in read_option(group, name, directories).items():
                specs[entry] = merged(merged(spec, known.get(entry, {})), changes)
    return copy.deepcopy(specs)


def given_again(chosen: Config, saved: Config) -> Config:
    """A bare class or function that a saved config lacks gets back its names and parameters."""
    specs = {}
    for name, spec in chosen.items():
        target = spec["_target_"]
        is_bare = isinstance(target, Given) and spec.keys() == {"_target_"}
        stored = {key: old for key, old in saved.items() if old.get("_target_") == target}
        if not (is_bare and stored):
            specs[name] = spec
        elif name in stored and len(chosen) > 1:
            specs[name] = stored[name] | spec
        else:
            specs |= {key: old | spec for key, old in stored.items()}
    return specs
