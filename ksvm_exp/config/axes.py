"""Find the axes in an option's parameters, and step through their combinations.

A list of scalars is an axis. So is a list of lists of scalars, whose values are those lists. A list
that holds a mapping, such as a pipeline's steps, is structure, and may have axes inside it.
"""

import copy
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ksvm_exp.config.user_code import code_digests
from ksvm_exp.errors import InputError

Path = tuple[Any, ...]


@dataclass(frozen=True)
class Choice:
    """One option of a config group, with one value for each of its parameters."""

    name: str
    spec: dict[str, Any]  # as in its YAML file, `_target_` included
    parameters: dict[str, Any]  # by dotted key
    code: dict[str, str]  # the digest of each module of the user's that it runs


def swept_keys(group: str, name: str, spec: dict[str, Any]) -> list[str]:
    return [_dotted(group, name, path) for path, value in _leaves(spec) if isinstance(value, list)]


def count_choices(spec: dict[str, Any]) -> int:
    return math.prod(len(value) for _, value in _leaves(spec) if isinstance(value, list))


def choices(group: str, name: str, spec: dict[str, Any]) -> Iterator[Choice]:
    leaves = dict(_leaves(spec))
    axes = [_values(_dotted(group, name, path), value) for path, value in leaves.items()]
    code = code_digests(f"{group}.{name}", spec)
    for values in itertools.product(*axes):
        concrete = copy.deepcopy(spec)
        for (*parents, last), value in zip(leaves, values, strict=True):
            holder = concrete
            for parent in parents:
                holder = holder[parent]
            holder[last] = value
        keys = (_dotted(group, name, path) for path in leaves)
        yield Choice(name, concrete, dict(zip(keys, values, strict=True)), code)


def _values(key: str, value: Any) -> list[Any]:
    values = value if isinstance(value, list) else [value]
    if not values:
        raise InputError(f"{key} is an empty list. Give it a value; an empty list itself is [[]].")
    if any(isinstance(item, float) and math.isnan(item) for item in values):
        raise InputError(f"{key} cannot be NaN. Give it a number.")
    return list({repr(item): item for item in values}.values())


def _leaves(node: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(node, dict):
        for key, value in node.items():
            is_directive = str(key).startswith("_") and str(key).endswith("_")
            if holds_mapping(value):
                yield from _leaves(value, (*path, key))
            elif not is_directive:
                yield (*path, key), value
    else:
        for position, item in enumerate(node):
            if holds_mapping(item):
                yield from _leaves(item, (*path, position))


def holds_mapping(node: Any) -> bool:
    return isinstance(node, dict) or (isinstance(node, list) and any(map(holds_mapping, node)))


def _dotted(group: str, name: str, path: Path) -> str:
    return ".".join(map(str, (group, name, *path)))
