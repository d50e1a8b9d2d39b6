"""Find the axes in an option's parameters, and step through their combinations.

A list of scalars is an axis. So is a list of lists of scalars, whose values are those lists. A list
that holds a mapping, such as a pipeline's steps, is structure, and may have axes inside it.
"""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ksvm_exp.config.given import as_text
from ksvm_exp.config.overrides import GROUPS, Config, holds_mapping
from ksvm_exp.config.user_code import identify_code, locate
from ksvm_exp.errors import InputError

KeyPath = tuple[Any, ...]


@dataclass(frozen=True)
class Choice:
    """One option of a config group, with one value for each of its parameters."""

    group: str
    name: str
    spec: dict[str, Any]  # as in its YAML file, `_target_` included
    code: dict[str, str]  # the digest of each module of the user's that it runs
    doubts: tuple[str, ...]  # why `code` could miss a change
    template: dict[str, Any]  # the spec with what follows d, ε or a search left as it was typed

    @property
    def key(self) -> str:
        """Such as kernel.rbf."""
        return f"{self.group}.{self.name}"

    @property
    def parameters(self) -> dict[str, Any]:
        """Each value by its dotted key, as tables show it."""
        return {dotted(self.key, path): as_text(value) for path, value in leaves(self.spec)}

    @property
    def derived(self) -> dict[str, str]:
        """The text of each parameter that follows d, ε or a search, by its dotted key."""
        values = self.parameters
        typed = {dotted(self.key, path): text for path, text in leaves(self.template)}
        return {key: str(text) for key, text in typed.items() if text != values.get(key)}

    def with_values(self, values: Mapping[str, Any]) -> "Choice":
        """With those of the values, by dotted key, that are its own. The template stays."""
        return replace(self, spec=_with_values(self.key, self.spec, values))


def _with_values(key: str, spec: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    changed = copy.deepcopy(spec)
    for path, _ in leaves(spec):
        if dotted(key, path) in values:
            set_at(changed, path, values[dotted(key, path)])
    return changed


def with_lists_wrapped(grid: Config) -> Config:
    """A grid in which a list is one value wherever its class names it in `list_parameters`."""
    wrapped = copy.deepcopy(grid)
    for group in GROUPS:
        for name, spec in wrapped[group].items():
            target = locate(f"{group}.{name}", spec["_target_"])
            for parameter in getattr(target, "list_parameters", ()):
                value = spec.get(parameter)
                if isinstance(value, list) and not any(isinstance(item, list) for item in value):
                    spec[parameter] = [value]
    return wrapped


def count_choices(spec: dict[str, Any]) -> int:
    """How many combinations its axes have, without listing them."""
    return math.prod(len(value) for _, value in leaves(spec) if isinstance(value, list))


def choices(group: str, name: str, spec: dict[str, Any]) -> Iterator[Choice]:
    """Every combination of the values on an option's axes."""
    key = f"{group}.{name}"
    axes = {dotted(key, path): _values(dotted(key, path), value) for path, value in leaves(spec)}
    code, doubts = identify_code(key, spec)
    for values in itertools.product(*axes.values()):
        chosen = _with_values(key, spec, dict(zip(axes, values, strict=True)))
        yield Choice(group, name, chosen, code, doubts, template=chosen)


def _values(key: str, value: Any) -> list[Any]:
    values = value if isinstance(value, list) else [value]
    if not values:
        raise InputError(f"{key} is an empty list. Give it a value; an empty list itself is [[]].")
    if any(isinstance(item, float) and math.isnan(item) for item in values):
        raise InputError(f"{key} cannot be NaN. Give it a number.")
    return list({repr(item): item for item in values}.values())


def leaves(node: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """The parameters under a node, however deep, each with the keys that lead to it."""
    if isinstance(node, dict):
        for key, value in node.items():
            is_directive = str(key).startswith("_") and str(key).endswith("_")
            if holds_mapping(value):
                yield from leaves(value, (*path, key))
            elif not is_directive:
                yield (*path, key), value
    else:
        for position, item in enumerate(node):
            if holds_mapping(item):
                yield from leaves(item, (*path, position))


def set_at(node: Any, path: KeyPath, value: Any) -> None:
    """Put a value where the keys of `path` lead."""
    for step in path[:-1]:
        node = node[step]
    node[path[-1]] = value


def dotted(key: str, path: KeyPath) -> str:
    """The dotted key of what lies at `path` under `key`."""
    return ".".join(map(str, (key, *path)))
