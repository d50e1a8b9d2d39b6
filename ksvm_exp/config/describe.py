"""Write an object as the spec that builds it, as its option's YAML file would."""

import functools
import inspect
import math
import pkgutil
import sys
from typing import Any

import numpy as np

from ksvm_exp.config.build import parameters_of, wants_tuple
from ksvm_exp.config.fingerprint import Fingerprint, is_found_by_name
from ksvm_exp.config.given import UNNAMED, Given
from ksvm_exp.config.modules import superseded
from ksvm_exp.config.overrides import Config, holds_mapping
from ksvm_exp.config.source import file_of, is_library
from ksvm_exp.config.user_code import BY_NAME, SESSION
from ksvm_exp.distributions import Distribution
from ksvm_exp.errors import raise_if_fatal

_LARGEST_LISTED = 100  # values in an array or list that config.yaml writes out


def describe(value: Any, template: Config | None = None) -> Config:
    """The spec of a class, a function or an instance.

    It has the parameters that are not at their defaults, and those that the `template` has. An
    instance that its parameters would not build again is held as it is.

    Examples
    --------
    >>> from ksvm_exp.kernels import Gaussian
    >>> describe(Gaussian(2.0))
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
        return {"_target_": unnamed(value, is_built=True)}

    spec: Config = {"_target_": _name_of(target)}
    if template and stands_for(template["_target_"], target):
        spec["_target_"] = template["_target_"]
    for name, argument in arguments.items():
        if isinstance(argument, tuple) and (wants_tuple(target, name) or name in template):
            argument = list(argument)
        spec[name] = as_parameter(argument, template.get(name))
    return spec


def as_parameter(value: Any, template: Any = None) -> Any:
    """One value of a parameter. A list is wrapped, so that it is not taken for an axis."""
    if type(value) is dict and all(type(key) in (str, int) for key in value):
        return {key: as_parameter(item) for key, item in value.items()}
    described = _as_data(value, template)
    return (
        [described] if isinstance(described, list) and not holds_mapping(described) else described
    )


def _as_data(value: Any, template: Any = None) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and math.isnan(value):
        return {"_target_": BY_NAME, "name": "math.nan"}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is dict:
        return as_parameter(value) if all(type(k) in (str, int) for k in value) else unnamed(value)
    if type(value) in (list, tuple, np.ndarray):
        return _sequence_as_data(value, template)
    if _is_definition(value):
        return {"_target_": BY_NAME, "name": _name_of(value)}
    if isinstance(value, functools.partial):
        return unnamed(value) if value.args else describe(value) | {"_partial_": True}
    spec = describe(value, template if isinstance(template, dict) else None)
    is_as_it_is = isinstance(spec["_target_"], Given) and spec["_target_"].is_built
    # Only the study's own distribution is given its d when it is built.
    return unnamed(value) if is_as_it_is or isinstance(value, Distribution) else spec


def _sequence_as_data(value: Any, template: Any) -> Any:
    if isinstance(value, np.ndarray):
        if not 0 < value.size <= _LARGEST_LISTED or value.dtype not in (np.float64, np.int64):
            return unnamed(value)
        return {"_target_": "numpy.array", "_args_": [value.tolist()]}
    if len(value) > _LARGEST_LISTED:
        return unnamed(value)
    if not (holds_mapping(template) and len(template) == len(value)):
        template = [None] * len(value)
    items = [_as_data(item, like) for item, like in zip(value, template, strict=True)]
    is_step = bool(items) and isinstance(items[0], str) and holds_mapping(items)  # of a pipeline
    if isinstance(value, tuple) and not is_step:
        if holds_mapping(items):
            return unnamed(value)
        return {"_target_": "builtins.tuple", "_args_": [items]}
    return items


def unnamed(value: Any, is_built: bool = False, suffix: str = "") -> Given:
    """An object that no name leads to, held as it is."""
    return Given(f"{UNNAMED}{short_name(value)}{suffix}>", value, is_built)


def short_name(value: Any) -> str:
    """What to call an object in a table: its own name, or that of its class."""
    if isinstance(value, functools.partial):
        return short_name(value.func)
    return str(value.__name__ if _is_definition(value) else type(value).__name__).strip("<>")


def stands_for(name: str, target: Any) -> bool:
    """Whether a `_target_` names this class or function. No other is imported to find out."""
    if isinstance(name, Given) or name.rpartition(".")[2] != target.__name__:
        return False
    if name.partition(".")[0] not in sys.modules or name.startswith(f"{SESSION}."):
        return False
    return bool(pkgutil.resolve_name(name) is target)


def _is_definition(value: Any) -> bool:
    """A class or a function. A bound method is none: it holds its instance."""
    is_function = inspect.isfunction(value) or is_found_by_name(value)
    return inspect.isclass(value) or is_function


def _name_of(definition: Any) -> str:
    """Its public name if a worker or a later run can import it, and otherwise a Given."""
    module, name = definition.__module__, definition.__qualname__
    if is_library(module) and is_found_by_name(definition):
        parts = module.split(".")
        homes = (".".join(parts[:count]) for count in range(1, len(parts) + 1))
        public = (home for home in homes if getattr(sys.modules[home], name, None) is definition)
        return f"{next(public, module)}.{name}"
    if not (is_found_by_name(definition) or definition in superseded):
        return unnamed(definition)
    if module == SESSION or file_of(sys.modules[module]) is None:
        return Given(f"{module}.{name}", definition)
    return f"{module}.{name}"


def _constructor_arguments(instance: Any, template: Config) -> dict[str, Any] | None:
    """The fewest arguments that build an equal instance; None if none do."""
    cls, parameters = type(instance), parameters_of(type(instance))
    try:
        arguments = _arguments_of(instance)
        required = {name: arguments[name] for name, p in parameters.items() if p.default is p.empty}
        if isinstance(instance, Distribution) and "d" in parameters:
            required["d"] = instance.d
        defaults = _arguments_of(cls(**required))
        needed = {
            name: value
            for name, value in arguments.items()
            if name in required or name in template or not is_same(value, defaults.get(name))
        }
        if not is_same(cls(**needed), instance):
            return None
    except Exception as error:  # anybody's class, which need not keep its arguments
        raise_if_fatal(error)
        return None
    if isinstance(instance, Distribution):
        return needed if needed.pop("d", None) is not None else None
    return needed


def _arguments_of(instance: Any) -> dict[str, Any]:
    if hasattr(instance, "get_params"):
        return dict(instance.get_params(deep=False))
    return {name: getattr(instance, name) for name in parameters_of(type(instance))}


def is_same(one: Any, other: Any) -> bool:
    """Whether two values have the same content."""
    if one is other:
        return True
    first, second = Fingerprint(one), Fingerprint(other)
    return first.digest == second.digest and not first.has_unreadable_state
