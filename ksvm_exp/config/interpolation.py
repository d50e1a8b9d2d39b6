"""Resolve `${...}`: at once where it is a constant, and for each cell where it follows an axis.

To see whether a value follows something, that is marked as missing, and OmegaConf is asked.
"""

import copy
import functools
import math
import operator
import re
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

from omegaconf import MISSING, OmegaConf
from omegaconf.errors import InterpolationToMissingValueError

from ksvm_exp.config.axes import KeyPath, leaves, set_at
from ksvm_exp.config.files import explained
from ksvm_exp.config.given import Given, as_text
from ksvm_exp.config.intervals import is_interval
from ksvm_exp.config.overrides import GROUPS, Config
from ksvm_exp.errors import InputError

# Besides the options' parameters, these keys may have another value in each cell.
PER_CELL_KEYS = ("n", "trials", "max_trials", "test_size")
# What `resolve` gives for a value that follows one of the hidden keys.
FOLLOWS = object()

# Registered under our own prefix, as the calling program may have a `mul` of its own.
_PREFIX = "ksvm_exp."
_PICKS_AN_ITEM = re.compile(r"\$\{[\w.]+(\[\d+\]|\.\d+)\}")  # as in ${eps[0]}
_OUR_RESOLVERS = re.compile(r"\$\{\s*(pow|mul)\s*:")


def _check_numbers(name: str, values: Iterable[Any]) -> None:
    for value in values:
        if not isinstance(value, Real) or isinstance(value, bool):
            raise ValueError(f"{name} takes single numbers, not {value!r}.")


def _power(*operands: float) -> float:
    _check_numbers("pow", operands)
    if len(operands) != 2:
        raise ValueError("pow takes a base and an exponent, as in ${pow:${d},0.5}.")
    base, exponent = operands
    try:
        value = math.pow(base, exponent)
    except (ValueError, OverflowError):
        raise ValueError(f"{base} to the power {exponent} is not a finite real number.") from None
    # A count such as n_estimators must stay whole.
    is_whole = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if is_whole else value


def _product(*factors: float) -> float:
    _check_numbers("mul", factors)
    return math.prod(factors)


OmegaConf.register_new_resolver(_PREFIX + "pow", _power, replace=True)
OmegaConf.register_new_resolver(_PREFIX + "mul", _product, replace=True)


def interpolated(node: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    """The path of each text under a node that holds an interpolation."""
    for found, text in _texts(node, path):
        if "${" in text:
            yield found


def has_interpolation(node: Any) -> bool:
    """Whether a node is, or holds, a text with `${...}` in it."""
    return bool(list(interpolated(node)))


def _texts(node: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _texts(value, (*path, key))
    elif isinstance(node, list):
        for position, item in enumerate(node):
            yield from _texts(item, (*path, position))
    elif isinstance(node, str) and not isinstance(node, Given):
        yield path, node


def resolve(config: Config, path: KeyPath, hidden: Iterable[KeyPath] = ()) -> Any:
    """The value at `path`, or FOLLOWS if it depends on a value at one of the `hidden` paths."""
    data = as_text(config)
    for found, text in _texts(config, ()):
        set_at(data, found, _OUR_RESOLVERS.sub(rf"${{{_PREFIX}\1:", text))
    for other in hidden:
        if other != path[: len(other)]:
            set_at(data, other, MISSING)
    with explained(".".join(map(str, path))):
        node: Any = OmegaConf.create(data)
        try:
            for step in path:
                node = node[step]
            if OmegaConf.is_config(node):
                return OmegaConf.to_container(node, resolve=True)
            return node
        except InterpolationToMissingValueError:
            return FOLLOWS


def axes_of(config: Config) -> Iterator[KeyPath]:
    """The paths of the options' parameters that have several values, or are searched."""
    for group in GROUPS:
        for path, value in leaves(config[group], (group,)):
            if isinstance(value, list) or is_interval(value):
                yield path


def with_constants_resolved(config: Config, follow_d: bool = True) -> Config:
    """A grid in which only the interpolations that differ between cells are left as text.

    One that follows d is kept even where d has one value, unless `follow_d` is false.
    """
    for path, text in _texts(config, ()):
        if text == MISSING:
            raise InputError(f"{'.'.join(map(str, path))} is {MISSING}. Give it a value.")
        if any(_is_axis(config, key) for key in re.findall(r"oc\.select:\s*([\w.]+)", text)):
            raise InputError(
                f"{'.'.join(map(str, path))}: oc.select cannot follow an axis. Write ${{KEY}}."
            )
    resolved = copy.deepcopy(config)
    for path in interpolated(config):
        value = _constant_at(config, path, follow_d)
        if value is FOLLOWS and path[0] not in (*GROUPS, *PER_CELL_KEYS):
            raise InputError(
                f"{path[0]} cannot follow a key with several values, as it is not set cell by "
                "cell. Write its values out, or give each case a grid of its own in `also`."
            )
        # An escaped \${...} stays so, to be read the same way from config.yaml.
        if value is not FOLLOWS and not has_interpolation(value):
            set_at(resolved, path, value)
    return resolved


def _is_axis(config: Config, key: str) -> bool:
    if key in ("d", "eps"):
        return isinstance(config[key], list)
    return tuple(key.split(".")) in axes_of(config)


def _constant_at(config: Config, path: KeyPath, follow_d: bool) -> Any:
    if path[0] in ("question", "out"):
        return resolve(config, path)
    # Two options of one group never meet in a cell, so one may copy the other's whole axis.
    hidden = [axis for axis in axes_of(config) if axis[0] != path[0] or axis[1] == path[1]]
    text = str(functools.reduce(operator.getitem, path, config))
    if _PICKS_AN_ITEM.fullmatch(text):
        return resolve(config, path)
    for key in ("d", "eps"):
        if isinstance(config[key], list) and len(config[key]) > 1:
            hidden.append((key,))
    if path[0] in (*GROUPS, *PER_CELL_KEYS) and (follow_d or config["d"] == "auto"):
        hidden.append(("d",))
    return resolve(config, path, hidden)
