"""Walk, copy and merge a config, which is a tree of mappings and lists."""

import copy
import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ksvm_exp.user_code.identity import ObjectRef

Config = dict[str, Any]
KeyPath = tuple[Any, ...]  # the keys and list positions that lead to a value


def dotted(path: KeyPath) -> str:
    """A path as the dotted key that a user types."""
    return ".".join(map(str, path))


def value_at(node: Any, path: KeyPath) -> Any:
    return functools.reduce(operator.getitem, path, node)


def scalars(node: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value that is neither a mapping nor a list, with its path."""
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from scalars(child, (*path, key))
    else:
        yield path, node


def leaves(node: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each parameter with its path. A list of scalars is one, and a key like `_target_` is none."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        if holds_mapping(child):
            yield from leaves(child, (*path, key))
        elif isinstance(node, dict) and not (str(key).startswith("_") and str(key).endswith("_")):
            yield (*path, key), child


def holds_mapping(node: Any) -> bool:
    """Whether a node is a mapping, or a list with one somewhere in it."""
    return isinstance(node, dict) or (isinstance(node, list) and any(map(holds_mapping, node)))


def object_refs(node: Any) -> list[ObjectRef]:
    return [value for _, value in scalars(node) if isinstance(value, ObjectRef)]


def mapped(function: Callable[[Any], Any], node: Any) -> Any:
    """A copy with the function applied to each scalar."""
    if isinstance(node, dict):
        return {key: mapped(function, child) for key, child in node.items()}
    return [mapped(function, child) for child in node] if isinstance(node, list) else function(node)


def as_text(node: Any) -> Any:
    """A copy with plain text in place of each ObjectRef."""
    return mapped(lambda value: str(value) if isinstance(value, ObjectRef) else value, node)


def normalised(node: Any) -> Any:
    """A copy with `inf` and `nan` as numbers, as on the command line. YAML reads them as text."""
    words = ("inf", "-inf", "nan")
    return mapped(lambda v: float(v) if isinstance(v, str) and v.lower() in words else v, node)


def with_values(node: Config, values: Mapping[KeyPath, Any]) -> Config:
    """A copy with each of the values put at its path."""
    changed = copy.deepcopy(node)
    for path, value in values.items():
        value_at(changed, path[:-1])[path[-1]] = value
    return changed


def merged(base: Any, changes: Any) -> Any:
    """`base` with `changes` laid over it: mappings merge, and anything else replaces."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}
