"""Turn the keywords of `run`, objects and all, into the overrides that arguments would give.

An object is written as the spec that builds it, as its option's YAML file would, and so gives the
same cells as the equal command line. One that no spec can build is carried along as an ObjectRef.
"""

import functools
import inspect
import math
import os
import pkgutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ksvm_exp.config.build import is_built, parameters_of, wants_tuple
from ksvm_exp.config.compose import default_keys, listed_grids, naming_grid, read_option
from ksvm_exp.config.files import option_files
from ksvm_exp.config.overrides import GROUPS, MOST_CELLS, Override, too_many_values, unknown_key
from ksvm_exp.config.parameters import count_combinations
from ksvm_exp.config.tree import (
    Config,
    dotted,
    holds_mapping,
    leaves,
    merged,
    object_refs,
    scalars,
    with_values,
)
from ksvm_exp.distributions import Distribution
from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.kernels import Gaussian
from ksvm_exp.learners.base import Learner
from ksvm_exp.user_code.fingerprint import Fingerprint, is_found_by_name
from ksvm_exp.user_code.identity import BY_NAME, SESSION, UNNAMED, ObjectRef
from ksvm_exp.user_code.reload import file_of, is_library, superseded

_LARGEST_LISTED = 100  # values in an array or list that config.yaml writes out
_SCALARS = (type(None), bool, int, float, str)

Entry = tuple[str | None, Any]  # a name or an object, after the name that the user gave it, if any


def read_keywords(
    keywords: Mapping[str, Any],
    typed: Collection[str],
    directories: Sequence[Path],
) -> list[Override]:
    """The overrides that the keywords stand for. `typed` has the keys set by arguments."""
    for key in keywords:
        _check_key(key)
    main = {key: value for key, value in keywords.items() if key != "also"}
    first, *others = _grids(main, typed, directories)
    # Instances that differ in d need a grid for each d.
    further = [{key: grid[key] for key in ("distribution", "d")} for grid in others]
    if keywords.get("also") is not None:
        also = keywords["also"]
        for position, grid in enumerate(listed_grids(list(also) if type(also) is tuple else also)):
            with naming_grid(position):
                further += _grids(grid, (), directories)
    if further and "also" in typed:
        raise InputError(
            "also is given both as a string and by the keywords. Give it as a keyword."
        )
    if further or "also" in keywords:
        first["also"] = further
    return [Override(key, value) for key, value in first.items()]


def _check_key(key: str) -> None:
    defaults = default_keys()
    if key.partition(".")[0] in (*defaults, "also"):
        return
    if key in ("config_dir", "config_dirs"):
        raise InputError(f'{key} is not a config key. Write run("--config-dir", DIR, ...).')
    raise InputError(
        f'{unknown_key(key, defaults)} A dotted key is given as in run(**{{"n.max": 512}}) or '
        'run("n.max=512").'
    )


def _grids(
    keywords: Mapping[str, Any], typed: Collection[str], directories: Sequence[Path]
) -> list[Config]:
    """The keywords as plain data: one grid, or one for each d that the instances bring."""
    keywords = _with_kernel_of_learner(keywords, typed)
    grid = {}
    for key, value in keywords.items():
        if key in ("kernel", "learner"):
            grid[key] = _options_of(key, _entries(key, value), directories)
        elif key != "distribution":
            grid[key] = _plain(key, value)
    if "distribution" not in keywords:
        return [grid]

    by_d: dict[int | None, list[Entry]] = {}
    for name, value in _entries("distribution", keywords["distribution"]):
        brings_d = isinstance(value, Distribution) and "d" not in (*keywords, *typed)
        by_d.setdefault(int(value.d) if brings_d else None, []).append((name, value))
    grids: list[Config] = []
    for d in sorted(by_d, key=lambda d: d or 0):
        own = {"distribution": _options_of("distribution", by_d[d], directories)}
        if d is None:
            grids.append(grid | own)
        elif grids and grids[-1]["distribution"] == own["distribution"] and None not in by_d:
            grids[-1]["d"].append(d)
        else:
            grids.append(grid | own | {"d": [d]})
    return grids


def _entries(group: str, value: Any) -> list[Entry]:
    """The entries of a group's keyword: one value, a list, or a mapping of names to either."""
    entries: list[Entry] = []
    for name, items in value.items() if isinstance(value, Mapping) else [(None, value)]:
        for item in items if isinstance(items, list | tuple) else [items]:
            plain = _plain(f"{group}.{name}", item) if isinstance(item, Mapping) else item
            entries.append((None if name is None else str(name), plain))
    if not entries or value is None:
        raise InputError(f"{group} needs a name, an object, a list or a mapping, not {value!r}.")
    return entries


def _with_kernel_of_learner(keywords: Mapping[str, Any], typed: Collection[str]) -> Config:
    """Move the kernel of SVM(kernel=...) to the study's `kernel`, from which an SVM gets it."""
    learners = _entries("learner", keywords["learner"]) if "learner" in keywords else []
    kernels = [
        item.kernel for _, item in learners if isinstance(item, Learner) and item.takes_kernel
    ]
    if all(_is_same(kernel, Gaussian()) for kernel in kernels):
        return dict(keywords)
    is_shared = "kernel" in (*keywords, *typed) or any(isinstance(v, str) for _, v in learners)
    if is_shared or not all(_is_same(kernel, kernels[0]) for kernel in kernels):
        raise InputError(
            "learner: every learner that takes a kernel gets those of the study, so one cannot "
            "bring its own here. Leave it out of the learner, and give it as kernel=."
        )
    return {**keywords, "kernel": kernels[0]}


def _plain(key: str, value: Any) -> Any:
    """A keyword's value as YAML would give it. Lists, ranges and arrays are axes."""
    is_parameter = key.partition(".")[0] in GROUPS
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {name: _plain(f"{key}.{name}", item) for name, item in value.items()}
    if (isinstance(value, range) and value[MOST_CELLS:]) or (
        isinstance(value, np.ndarray) and value.size > MOST_CELLS
    ):
        raise too_many_values(key)
    if isinstance(value, np.generic | np.ndarray) or hasattr(value, "to_list"):
        return _plain(key, value.tolist())
    if isinstance(value, tuple) and is_parameter:  # one value, as scikit-learn takes it
        return [_on_axis(value, "")]
    if isinstance(value, list | tuple | range | set):
        if not is_parameter:
            return [_plain(key, item) for item in value]
        return [_on_axis(item, f" {number}") for number, item in enumerate(value, start=1)]
    if type(value) in _SCALARS:
        return value
    if is_parameter:
        return _as_parameter(value)
    raise InputError(f"{key} takes numbers or text, and not a {type(value).__name__}.")


def _on_axis(value: Any, suffix: str) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_on_axis(item, suffix) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if type(value) in _SCALARS else _unnamed(value, suffix=suffix)


# Objects as options


def _options_of(group: str, entries: Sequence[Entry], directories: Sequence[Path]) -> Config:
    """{name: spec or changes}, as a config file selects options.

    An object that the user has not named takes the name of the option that builds its class.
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
    """Add specs under a name, with a number after it where it is taken."""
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

    with catching(lambda e: InputError(f"learner: scikit-learn cannot clone it. {cause_of(e)}")):
        return clone(value)


def _like_its_option(group: str, value: Any, directories: Sequence[Path]) -> tuple[str, Config]:
    """The name and spec of an object, in the form of the option that builds the same classes."""
    for option, path in option_files(group, directories).items():
        if f".{_short_name(value)}" in path.read_text(encoding="utf-8", errors="replace"):
            for name, template in read_option(group, option, directories).items():
                spec = spec_of(value, template)
                if _targets(spec) == _targets(template):
                    return name, spec
    return _short_name(value), spec_of(value)


def _targets(spec: Config) -> list[str]:
    targets = {dotted(path): value for path, value in scalars(spec) if path[-1] == "_target_"}
    return [targets[key] for key in sorted(targets)]


def _joined(described: list[tuple[Any, Config]]) -> list[Config]:
    """Join objects of one name into one option with axes, if they form a full grid."""
    specs = [spec for _, spec in described]
    if len(specs) == 1 or any(ref.startswith(UNNAMED) for ref in object_refs(specs)):
        return specs
    # With every parameter that any of them has, so that a default can be a value on an axis.
    template = functools.reduce(merged, specs)
    full = [spec_of(value, template) for value, _ in described]
    parameters = [dict(leaves(spec)) for spec in full]
    outlines = [
        with_values(spec, dict.fromkeys(own)) for spec, own in zip(full, parameters, strict=True)
    ]
    if any(outline != outlines[0] for outline in outlines):
        return specs
    axes = {}
    for path, first in parameters[0].items():
        values = list({repr(own[path]): own[path] for own in parameters}.values())
        unwrapped = [value[0] if isinstance(value, list) else value for value in values]
        axes[path] = unwrapped if len(values) > 1 else first
    joined = with_values(full[0], axes)
    return [joined] if count_combinations(joined) == len(set(map(repr, parameters))) else specs


# Objects as specs


def spec_of(value: Any, template: Config | None = None) -> Config:
    """The spec of a class, a function or an instance.

    It has the parameters that are not at their defaults, and those that the `template` has. An
    instance that its parameters would not build again is held as it is.

    Examples
    --------
    >>> from ksvm_exp.kernels import Gaussian
    >>> spec_of(Gaussian(2.0))
    {'_target_': 'ksvm_exp.kernels.Gaussian', 'sigma': 2.0}
    """
    template = template or {}
    target, arguments = value, {}
    if isinstance(value, functools.partial) and not value.args:
        target, arguments = value.func, value.keywords
    if _is_definition(target):
        parameters = parameters_of(target).items()
        defaults = {name: p.default for name, p in parameters if p.default is not p.empty}
        arguments = {name: defaults[name] for name in template if name in defaults} | arguments
    elif (found := _constructor_arguments(value, template)) is not None:
        target, arguments = type(value), found
    else:
        return {"_target_": _unnamed(value, is_finished=True)}

    spec: Config = {"_target_": _name_of(target)}
    if template and _stands_for(template["_target_"], target):
        spec["_target_"] = template["_target_"]
    for name, argument in arguments.items():
        if isinstance(argument, tuple) and (wants_tuple(target, name) or name in template):
            argument = list(argument)
        spec[name] = _as_parameter(argument, template.get(name))
    return spec


def _as_parameter(value: Any, template: Any = None) -> Any:
    """One value of a parameter. A list is wrapped, so that it is not taken for an axis."""
    if type(value) is dict and all(type(key) in (str, int) for key in value):
        return {key: _as_parameter(item) for key, item in value.items()}
    described = _as_data(value, template)
    looks_like_an_axis = isinstance(described, list) and not holds_mapping(described)
    return [described] if looks_like_an_axis else described


def _as_data(value: Any, template: Any = None) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and math.isnan(value):
        return {"_target_": BY_NAME, "name": "math.nan"}
    if type(value) in _SCALARS:
        return value
    if type(value) is dict:
        return (
            _as_parameter(value) if all(type(k) in (str, int) for k in value) else _unnamed(value)
        )
    if type(value) in (list, tuple, np.ndarray):
        return _sequence_as_data(value, template)
    if _is_definition(value):
        return {"_target_": BY_NAME, "name": _name_of(value)}
    if isinstance(value, functools.partial):
        return _unnamed(value) if value.args else spec_of(value) | {"_partial_": True}
    spec = spec_of(value, template if isinstance(template, dict) else None)
    # Only the study's own distribution is given its d when it is built.
    return _unnamed(value) if is_built(spec) or isinstance(value, Distribution) else spec


def _sequence_as_data(value: Any, template: Any) -> Any:
    if isinstance(value, np.ndarray):
        if not 0 < value.size <= _LARGEST_LISTED or value.dtype not in (np.float64, np.int64):
            return _unnamed(value)
        return {"_target_": "numpy.array", "_args_": [value.tolist()]}
    if len(value) > _LARGEST_LISTED:
        return _unnamed(value)
    if not (holds_mapping(template) and len(template) == len(value)):
        template = [None] * len(value)
    items = [_as_data(item, like) for item, like in zip(value, template, strict=True)]
    is_step = bool(items) and isinstance(items[0], str) and holds_mapping(items)  # of a pipeline
    if isinstance(value, tuple) and not is_step:
        if holds_mapping(items):
            return _unnamed(value)
        return {"_target_": "builtins.tuple", "_args_": [items]}
    return items


def _unnamed(value: Any, is_finished: bool = False, suffix: str = "") -> ObjectRef:
    """An ObjectRef to an object that cannot be imported by name."""
    return ObjectRef(f"{UNNAMED}{_short_name(value)}{suffix}>", value, is_finished)


def _short_name(value: Any) -> str:
    """What to call an object in a table: its own name, or that of its class."""
    if isinstance(value, functools.partial):
        return _short_name(value.func)
    return str(value.__name__ if _is_definition(value) else type(value).__name__).strip("<>")


def _stands_for(name: str, target: Any) -> bool:
    """Whether a `_target_` names this class or function. No other is imported to find out."""
    if isinstance(name, ObjectRef) or name.rpartition(".")[2] != target.__name__:
        return False
    if name.partition(".")[0] not in sys.modules or name.startswith(f"{SESSION}."):
        return False
    return bool(pkgutil.resolve_name(name) is target)


def _is_definition(value: Any) -> bool:
    """Whether it is a class or a function. A bound method is not, as it holds an instance."""
    return inspect.isclass(value) or inspect.isfunction(value) or is_found_by_name(value)


def _name_of(definition: Any) -> str:
    """Its public name if a worker or a later run can import it, or else an ObjectRef."""
    module, name = definition.__module__, definition.__qualname__
    if is_library(module) and is_found_by_name(definition):
        parts = module.split(".")
        homes = (".".join(parts[:count]) for count in range(1, len(parts) + 1))
        public = (home for home in homes if getattr(sys.modules[home], name, None) is definition)
        return f"{next(public, module)}.{name}"
    if not (is_found_by_name(definition) or definition in superseded):
        return _unnamed(definition)
    if module == SESSION or file_of(sys.modules[module]) is None:
        return ObjectRef(f"{module}.{name}", definition)
    return f"{module}.{name}"


def _constructor_arguments(instance: Any, template: Config) -> dict[str, Any] | None:
    """The fewest arguments that build an equal instance; None if none do."""
    cls, parameters = type(instance), parameters_of(type(instance))
    with catching():  # a class need not keep its arguments
        arguments = _arguments_of(instance)
        required = {name: arguments[name] for name, p in parameters.items() if p.default is p.empty}
        if isinstance(instance, Distribution):
            required["d"] = instance.d
        defaults = _arguments_of(cls(**required))
        needed = {
            name: value
            for name, value in arguments.items()
            if name in required or name in template or not _is_same(value, defaults.get(name))
        }
        if _is_same(cls(**needed), instance):
            if isinstance(instance, Distribution):
                del needed["d"]  # the study gives it
            return needed
    return None


def _arguments_of(instance: Any) -> dict[str, Any]:
    if hasattr(instance, "get_params"):
        return dict(instance.get_params(deep=False))
    return {name: getattr(instance, name) for name in parameters_of(type(instance))}


def _is_same(one: Any, other: Any) -> bool:
    """Whether two values have the same content."""
    if one is other:
        return True
    first, second = Fingerprint(one), Fingerprint(other)
    return first.digest == second.digest and not first.has_unreadable_state
