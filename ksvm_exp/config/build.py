"""Build the objects that options describe, and name the option when one is refused.

Hydra's `instantiate` is not used: it would evaluate `${...}` a second time, drop the objects that
an ObjectRef carries, and pass lists where scikit-learn requires tuples.
"""

import functools
import inspect
import math
import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ksvm_exp.config.compose import compose_config
from ksvm_exp.config.parameters import (
    LARGEST_NUMBER,
    Axis,
    ComponentSpec,
    Constant,
    components,
    fold_constants,
    parse_parameters,
    with_lists_wrapped,
)
from ksvm_exp.config.tree import Config, dotted, scalars
from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import DimensionError
from ksvm_exp.errors import InputError, catching, cause_of, suggest
from ksvm_exp.kernels import Kernel, as_kernel
from ksvm_exp.learners.base import Learner
from ksvm_exp.user_code.identity import BY_NAME, UNNAMED, ObjectRef, locate, not_stored

_DIRECTIVES = ("_target_", "_args_", "_partial_", "_convert_", "_recursive_")
_DEFAULT_D = 2
# Limits for the shipped distributions and kernels. The variance of a squared loss holds the fourth
# power of a scale, and a distribution's count, such as its classes, sets an array's size.
_LARGEST_SCALE, _LARGEST_COUNT = 1e50, 10_000
_SHIPPED = ("ksvm_exp.distributions.", "ksvm_exp.kernels.")


def build_component(component: ComponentSpec, d: int | None = None) -> Any:
    """The distribution, kernel or learner that a spec of plain values describes."""
    if component.group == "distribution":
        return _build_distribution(component.key, component.spec, d)
    if component.group == "kernel":
        return _build_kernel(component.key, component.spec)
    return _build_learner(component.key, component.spec)


def build_option(
    group: str,
    name: str,
    overrides: Sequence[str] = (),
    config_dirs: Sequence[str | Path] = (),
    d: int | None = None,
) -> Any:
    """One kernel, distribution or learner, outside any study."""
    return _build_single(compose_config([f"{group}={name}", *overrides], config_dirs), group, d)


def build_classifier(
    name: str, overrides: Sequence[str] = (), config_dirs: Sequence[str | Path] = ()
) -> Any:
    """A learner option, with its kernel, as an unfitted scikit-learn classifier or regressor."""
    config = compose_config([f"learner={name}", *overrides], config_dirs)
    learner = _build_single(config, "learner")
    if learner.takes_kernel:
        learner = learner.with_kernel(_build_single(config, "kernel"))
    return learner.as_estimator()


def _build_single(config: Config, group: str, d: int | None = None) -> Any:
    if d is not None:
        config = fold_constants(config | {"d": d}, keep=())
    config = with_lists_wrapped(config)
    if len(config[group]) > 1:
        raise InputError(f"{group}: this command takes one option, with one value a parameter.")
    parameters = parse_parameters(config)
    component = next(components(config, parameters, group))
    for path, value in component.values.items():
        if isinstance(axis := parameters[path], Axis) and len(axis.values) > 1:
            raise InputError(
                f"{dotted(path)} is a list, which means an axis, and this command takes one value. "
                f"To pass a list as one value, write {[[each.written for each in axis.values]]}."
            )
        if not isinstance(value, Constant):
            raise InputError(
                f"{dotted(path)}={value.written} works only in a study. Give it a number here."
            )
    return build_component(component, d)


def build(key: str, node: Any, **extra: Any) -> Any:
    """Call each `_target_` under a node with the values beside it, the innermost first."""
    if isinstance(node, ObjectRef):
        return node.value
    if isinstance(node, str) and node.startswith(UNNAMED):
        raise not_stored(key, node)
    if isinstance(node, list):
        return [build(f"{key}.{position}", item) for position, item in enumerate(node)]
    if not isinstance(node, dict):
        return node
    if node.get("_target_") == BY_NAME and "name" in node:
        return locate(key, node["name"])
    if node.get("_recursive_") is False:
        parts = node
    else:
        parts = {name: build(f"{key}.{name}", value) for name, value in node.items()}
    if "_target_" not in node:
        return parts
    target = locate(key, node["_target_"])
    arguments = {name: value for name, value in parts.items() if name not in _DIRECTIVES}
    if is_built(node):
        if arguments:
            raise InputError(f"{key}.{min(arguments)} cannot be set: {key} is a finished object.")
        return target
    for name, value in arguments.items():
        _check_magnitude(f"{key}.{name}", value, _largest_value(target, name))
        if isinstance(value, list) and wants_tuple(target, name):
            arguments[name] = tuple(value)
    arguments |= extra
    with catching(lambda error: _refusal(key, target, arguments, error)):
        if node.get("_partial_"):
            return functools.partial(target, *parts.get("_args_", ()), **arguments)
        return target(*parts.get("_args_", ()), **arguments)


def is_built(spec: Config) -> bool:
    """Whether a spec holds an instance that was given as it is."""
    return isinstance(spec["_target_"], ObjectRef) and spec["_target_"].is_built


def wants_tuple(target: Any, name: str) -> bool:
    """Whether a parameter takes a tuple where YAML, which has none, gives a list."""
    parameter = parameters_of(target).get(name)
    if parameter is not None and isinstance(parameter.default, tuple):
        return True
    accepted = getattr(target, "_parameter_constraints", {}).get(name, ())  # scikit-learn's
    kinds = [kind for kind in accepted if isinstance(kind, type)]
    return tuple in kinds and list not in kinds


def parameters_of(target: Any) -> dict[str, inspect.Parameter]:
    """The parameters that a class or function takes by name."""
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):  # not callable, or written in C
        return {}
    return {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def _largest_value(target: Any, name: str) -> float:
    if not str(getattr(target, "__module__", "")).startswith(_SHIPPED):
        return LARGEST_NUMBER
    is_count = getattr(parameters_of(target).get(name), "annotation", None) is int
    is_distribution = inspect.isclass(target) and issubclass(target, Distribution)
    return _LARGEST_COUNT if is_count and is_distribution else _LARGEST_SCALE


def _check_magnitude(key: str, argument: Any, largest: float) -> None:
    """Refuse a finite number that is too large to compute with."""
    for _, value in scalars(argument):
        if type(value) in (int, float) and largest < abs(value) < math.inf:
            shown = reprlib.repr(value)
            raise InputError(f"{key} must be at most {largest:,g} in size, not {shown}.")


def _refusal(key: str, target: Any, arguments: Config, error: BaseException) -> InputError:
    """Explain why calling `target` failed. A name that it does not take is the likeliest cause."""
    if isinstance(error, InputError):
        return option_error(key, error)
    parameters = parameters_of(target).keys()
    if (unknown := arguments.keys() - parameters) and not _takes_any_keyword(target):
        name, accepted = min(unknown), parameters - {"d", "kernel"}
        advice = suggest(name, accepted) if accepted else "It takes none."
        return InputError(f"{key}.{name} is not a parameter of {target.__name__}. {advice}")
    return InputError(f"{key}: {cause_of(error)}")


def _takes_any_keyword(target: Any) -> bool:
    try:
        return inspect.getfullargspec(target).varkw is not None
    except TypeError:  # not callable, or written in C
        return True


def option_error(key: str, error: InputError) -> InputError:
    """An option's own refusal, led by its key."""
    if isinstance(error, DimensionError):
        return InputError(f"{key.replace('.', '=', 1)} {error}")
    return InputError(f"{key}: {error}")


def default_d(key: str, spec: Config) -> int | None:
    """A distribution's d where the config gives none. None if only its data can tell."""
    return getattr(locate(key, spec["_target_"]), "d", _DEFAULT_D)


def _build_distribution(key: str, spec: Config, d: int | None) -> Distribution:
    target = locate(key, spec["_target_"])
    refusal = InputError(
        f"{key}._target_ must be a subclass of ksvm_exp.distributions.Distribution, or a "
        "function of d that gives one."
    )
    if inspect.isclass(target) and not issubclass(target, Distribution):
        raise refusal
    if "d" in spec:
        raise InputError(f"{key}.d cannot be set there. Use the top-level key, as in d=8.")
    built = build(key, spec, d=d or default_d(key, spec))
    if not isinstance(built, Distribution):
        raise refusal
    if d is not None and built.d != d and not inspect.isclass(target):
        raise InputError(
            f"{key} has d={built.d}, and cannot be built again for d={d}. Give its class, or a "
            "function of d such as `lambda d: Mine(d=d, ...)`."
        )
    return built


def _build_kernel(key: str, spec: Config) -> Kernel:
    """A Kernel, also from a function f(X, Z)."""
    target = locate(key, spec["_target_"])
    if inspect.isfunction(target) and _takes_two_samples(target, spec):
        spec = spec | {"_partial_": True}
    built = build(key, spec)
    try:
        return as_kernel(built)
    except InputError as error:
        raise option_error(key, error) from None


def _takes_two_samples(function: Any, spec: Config) -> bool:
    """Whether it is a kernel f(X, Z) itself, and not a function that returns one."""
    parameters = inspect.signature(function).parameters.values()
    unfilled = [p for p in parameters if p.default is p.empty and p.name not in spec]
    positional = [p for p in unfilled if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return "_args_" not in spec and bool(positional)


def _build_learner(key: str, spec: Config) -> Learner:
    """One of our learners, or any scikit-learn classifier or regressor as one."""
    built = build(key, spec)
    if isinstance(built, Learner):
        if "kernel" in spec:
            raise InputError(f"{key}.kernel cannot be set there. Use the group, as in kernel=poly.")
        return built
    from ksvm_exp.learners.estimator import Estimator

    _check_estimator(key, built)
    return Estimator(built)


def _check_estimator(key: str, estimator: Any) -> None:
    from sklearn.base import BaseEstimator, clone

    if not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
        raise InputError(
            f"{key} must be a scikit-learn classifier or regressor, with fit, predict and "
            f"get_params; {type(estimator).__name__} is not."
        )
    try:
        # scikit-learn checks parameters only in fit, which would fail every trial instead.
        for part in (estimator, *clone(estimator).get_params().values()):
            if isinstance(part, BaseEstimator) and (
                hasattr(part, "_parameter_constraints")
                or type(part)._validate_params is not BaseEstimator._validate_params
            ):
                part._validate_params()
    except (ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise InputError(f"{key}: {' '.join(str(error).split())}") from None
