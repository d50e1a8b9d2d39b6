"""Make options of the objects that `run` is given for a distribution, kernel or learner."""

import copy
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ksvm_exp.config import catalogue
from ksvm_exp.config.axes import count_choices, leaves, set_at
from ksvm_exp.config.describe import describe, short_name
from ksvm_exp.config.given import UNNAMED, given_in
from ksvm_exp.config.overrides import Config, merged
from ksvm_exp.config.selection import read_option
from ksvm_exp.errors import InputError, cause_of, raise_if_fatal
from ksvm_exp.kernels import Gaussian
from ksvm_exp.learners.base import Learner


def options_of(
    group: str, entries: Sequence[tuple[str | None, Any]], directories: Sequence[Path]
) -> Config:
    """{name: spec or changes}, as a config file selects options.

    An object without a name of the user's takes that of the option which builds its class, and
    is written as that option is. So it gives the same cells as the equal command line.
    """
    options: Config = {}
    objects: dict[str, list[tuple[Any, Config]]] = {}
    for name, value in entries:
        if isinstance(value, str) and name in (None, value):
            options[value] = {}
        elif isinstance(value, str):
            _add(options, str(name), *read_option(group, value, directories).values())
        elif isinstance(value, dict) or value is None:
            if name is None:
                raise InputError(f"{group}: a list holds names and objects, not {value!r}.")
            _add(options, name, value or {})
        else:
            value = _as_used(group, value)
            usual_name, spec = _like_its_option(group, value, directories)
            objects.setdefault(name or usual_name, []).append((value, spec))
    for name, described in objects.items():
        _add(options, name, *_joined(described))
    return options


def _add(options: Config, name: str, *specs: Config) -> None:
    """A name that is taken gets a number."""
    for spec in specs:
        free, number = name, 1
        while free in options:
            number += 1
            free = f"{name}_{number}"
        options[free] = spec


def _as_used(group: str, value: Any) -> Any:
    """A learner as a trial sees it: unfitted, and without a kernel of its own."""
    if group != "learner" or isinstance(value, type):
        return value
    if isinstance(value, Learner):
        return value.with_kernel(Gaussian()) if value.takes_kernel else value
    if not hasattr(value, "get_params"):
        return value
    from sklearn.base import clone

    try:
        return clone(value)
    except Exception as error:  # the user's class
        raise_if_fatal(error)
        raise InputError(f"learner: scikit-learn cannot clone it. {cause_of(error)}") from None


def _like_its_option(group: str, value: Any, directories: Sequence[Path]) -> tuple[str, Config]:
    for name, template in _options_naming(group, short_name(value), directories):
        spec = describe(value, template)
        if list(_targets(spec)) == list(_targets(template)):
            return name, spec
    return short_name(value), describe(value)


def _options_naming(
    group: str, class_name: str, directories: Sequence[Path]
) -> Iterator[tuple[str, Config]]:
    for name, path in catalogue.option_files(group, directories).items():
        if f".{class_name}" in path.read_text(encoding="utf-8", errors="replace"):
            yield from read_option(group, name, directories).items()


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        for key in sorted(node, key=str):
            yield from [node[key]] if key == "_target_" else _targets(node[key])
    elif isinstance(node, list):
        for item in node:
            yield from _targets(item)


def _joined(described: list[tuple[Any, Config]]) -> list[Config]:
    """Objects of one name as one option with axes, if they are all the combinations of those."""
    specs = [spec for _, spec in described]
    if len(specs) == 1 or any(given.startswith(UNNAMED) for given in given_in(specs)):
        return specs
    # With every parameter that any of them has, so that a default can be a value on an axis.
    template = functools.reduce(merged, specs)
    full = [describe(value, template) for value, _ in described]
    parameters = [dict(leaves(spec)) for spec in full]
    outlines = [
        _filled(spec, dict.fromkeys(own)) for spec, own in zip(full, parameters, strict=True)
    ]
    if any(outline != outlines[0] for outline in outlines):
        return specs
    axes = {}
    for path, first in parameters[0].items():
        values = list({repr(own[path]): own[path] for own in parameters}.values())
        unwrapped = [value[0] if isinstance(value, list) else value for value in values]
        axes[path] = unwrapped if len(values) > 1 else first
    joined = _filled(full[0], axes)
    return [joined] if count_choices(joined) == len(set(map(repr, parameters))) else specs


def _filled(spec: Config, values: dict[Any, Any]) -> Config:
    filled = copy.deepcopy(spec)
    for path, value in values.items():
        set_at(filled, path, value)
    return filled
