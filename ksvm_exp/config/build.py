"""Build the objects that options describe, blaming the right key when one is refused."""

import functools
import inspect
from collections.abc import Collection
from typing import Any

from ksvm_exp.config.given import UNNAMED, Given
from ksvm_exp.config.user_code import BY_NAME, locate, not_stored
from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import DimensionError
from ksvm_exp.errors import InputError, cause_of, raise_if_fatal, suggest
from ksvm_exp.kernels import Kernel, as_kernel
from ksvm_exp.learners.base import Learner

_DIRECTIVES = ("_target_", "_args_", "_partial_", "_convert_", "_recursive_")
_DEFAULT_D = 2


def build(key: str, node: Any, **extra: Any) -> Any:
    """As Hydra's `instantiate`, with plain containers throughout."""
    if isinstance(node, Given):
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
        if isinstance(value, list) and wants_tuple(target, name):
            arguments[name] = tuple(value)
    arguments |= extra
    try:
        if node.get("_partial_"):
            return functools.partial(target, *parts.get("_args_", ()), **arguments)
        return target(*parts.get("_args_", ()), **arguments)
    except Exception as error:  # the target may be anybody's code
        raise_if_fatal(error)
        raise _blame(key, target, arguments, error) from None


def is_built(spec: dict[str, Any]) -> bool:
    """Whether a spec holds an instance that was given as it is."""
    return isinstance(spec["_target_"], Given) and spec["_target_"].is_built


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


def _blame(key: str, target: Any, arguments: dict[str, Any], error: Exception) -> InputError:
    if isinstance(error, InputError):
        return blame_input(key, arguments, error)
    if isinstance(error, TypeError) and "unexpected keyword" in str(error):
        parameters = parameters_of(target).keys()
        if unknown := arguments.keys() - parameters:
            name, accepted = min(unknown), parameters - {"d", "kernel"}
            advice = suggest(name, accepted) if accepted else "It takes none."
            return InputError(f"{key}.{name} is not a parameter of {target.__name__}. {advice}")
    return InputError(f"{key}: {cause_of(error)}")


def blame_input(key: str, parameters: Collection[str], error: InputError) -> InputError:
    """An option's own refusal, led by its key."""
    if isinstance(error, DimensionError):
        return InputError(f"{key.replace('.', '=', 1)} {error}")
    first_word = str(error).partition(" ")[0].partition("=")[0].rstrip(":")
    separator = "." if first_word in parameters else ": "
    return InputError(f"{key}{separator}{error}")


def default_d(key: str, spec: dict[str, Any]) -> int | None:
    """A distribution's d where the config gives none. None if only its data can tell."""
    return getattr(locate(key, spec["_target_"]), "d", _DEFAULT_D)


def build_distribution(key: str, spec: dict[str, Any], d: int | None) -> Distribution:
    """Without a d, take the class's own default, or else 2."""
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


def build_kernel(key: str, spec: dict[str, Any]) -> Kernel:
    """A Kernel, also from a function f(X, Z)."""
    target = locate(key, spec["_target_"])
    if inspect.isfunction(target) and _takes_two_samples(target, spec):
        spec = spec | {"_partial_": True}
    built = build(key, spec)
    try:
        return as_kernel(built)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def _takes_two_samples(function: Any, spec: dict[str, Any]) -> bool:
    """Whether it is a kernel f(X, Z) itself, and not a function that returns one."""
    parameters = inspect.signature(function).parameters.values()
    unfilled = [p for p in parameters if p.default is p.empty and p.name not in spec]
    positional = [p for p in unfilled if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return "_args_" not in spec and bool(positional)


def build_learner(key: str, spec: dict[str, Any]) -> Learner:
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
    from sklearn.base import clone

    if not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
        raise InputError(
            f"{key} must be a scikit-learn classifier or regressor, with fit, predict and "
            f"get_params; {type(estimator).__name__} is not."
        )
    try:
        # scikit-learn checks parameters only in fit, which would fail every trial instead.
        for part in (estimator, *clone(estimator).get_params().values()):
            if _checks_its_parameters(part):
                part._validate_params()
    except (ValueError, TypeError, RuntimeError, AttributeError) as error:
        words = str(error).split()
        named = words[1].strip("'") if words[:1] == ["The"] else ""
        where = f"{key}.{named}" if named in estimator.get_params(deep=False) else key
        raise InputError(f"{where}: {' '.join(words)}") from None


def _checks_its_parameters(part: Any) -> bool:
    """By scikit-learn's table of constraints, or with a method of its own."""
    from sklearn.base import BaseEstimator

    if not isinstance(part, BaseEstimator):
        return False
    has_own_method = type(part)._validate_params is not BaseEstimator._validate_params
    return hasattr(part, "_parameter_constraints") or has_own_method
