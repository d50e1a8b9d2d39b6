"""Build the objects that options describe, blaming the right key when one is refused."""

import functools
import inspect
from typing import Any

from ksvm_exp.config.user_code import locate
from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import DimensionError
from ksvm_exp.errors import InputError, suggest
from ksvm_exp.kernels import Kernel, as_kernel
from ksvm_exp.learners.base import Learner

_DIRECTIVES = ("_target_", "_args_", "_partial_", "_convert_", "_recursive_")


def build(key: str, node: Any, **extra: Any) -> Any:
    """As Hydra's `instantiate`, with plain containers throughout."""
    if isinstance(node, list):
        return [build(f"{key}.{position}", item) for position, item in enumerate(node)]
    if not isinstance(node, dict):
        return node
    parts = {name: build(f"{key}.{name}", value) for name, value in node.items()}
    if "_target_" not in node:
        return parts
    target = locate(key, node["_target_"])
    arguments = {name: value for name, value in parts.items() if name not in _DIRECTIVES} | extra
    try:
        if node.get("_partial_"):
            return functools.partial(target, *parts.get("_args_", ()), **arguments)
        return target(*parts.get("_args_", ()), **arguments)
    except DimensionError as error:
        raise InputError(f"{key.replace('.', '=', 1)} {error}") from None
    except Exception as error:  # the target may be anybody's code
        raise _blame(key, target, arguments, error) from None


def _blame(key: str, target: Any, arguments: dict[str, Any], error: Exception) -> InputError:
    if isinstance(error, InputError):
        names_parameter = str(error).split()[0].rstrip("=:") in arguments
        return InputError(f"{key}{'.' if names_parameter else ': '}{error}")
    if isinstance(error, TypeError) and "unexpected keyword" in str(error):
        accepted = set(inspect.signature(target).parameters) - {"d", "kernel"}
        for name in sorted(set(arguments) - set(inspect.signature(target).parameters)):
            advice = suggest(name, accepted) if accepted else "It takes none."
            return InputError(f"{key}.{name} is not a parameter of {target.__name__}. {advice}")
    return InputError(f"{key}: {type(error).__name__}: {error}")


def build_distribution(key: str, spec: dict[str, Any], d: int | None) -> Distribution:
    """Without a d, take the class's own default, or else 2."""
    target = locate(key, spec["_target_"])
    if not (inspect.isclass(target) and issubclass(target, Distribution)):
        raise InputError(
            f"{key}._target_ must be a subclass of ksvm_exp.distributions.Distribution."
        )
    if "d" in spec:
        raise InputError(f"{key}.d cannot be set there. Use the top-level key, as in d=8.")
    return build(key, spec, d=d or getattr(target, "d", 2))


def build_kernel(key: str, spec: dict[str, Any]) -> Kernel:
    target = locate(key, spec["_target_"])
    if inspect.isfunction(target) and _takes_two_samples(target, spec):
        spec = {**spec, "_partial_": True}
    built = build(key, spec)
    try:
        return as_kernel(built)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def _takes_two_samples(function: Any, spec: dict[str, Any]) -> bool:
    """Whether it is a kernel f(X, Z) itself, and not a function that returns one."""
    parameters = inspect.signature(function).parameters.values()
    unfilled = [p for p in parameters if p.default is p.empty and p.name not in spec]
    return "_args_" not in spec and any(p.kind is p.POSITIONAL_OR_KEYWORD for p in unfilled)


def build_learner(key: str, spec: dict[str, Any]) -> Learner:
    built = build(key, spec)
    if isinstance(built, Learner):
        if "kernel" in spec:
            raise InputError(f"{key}.kernel cannot be set there. Use the group, as in kernel=poly.")
        return built
    from ksvm_exp.learners.estimator import Estimator

    _check_classifier(key, built)
    return Estimator(built)


def _check_classifier(key: str, estimator: Any) -> None:
    from sklearn.base import clone, is_regressor

    missing = [name for name in ("fit", "predict", "get_params") if not hasattr(estimator, name)]
    if missing or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)):
        raise InputError(
            f"{key}._target_ must be a scikit-learn classifier, with fit, predict and get_params; "
            f"{type(estimator).__name__} is not."
        )
    try:
        # scikit-learn checks parameters only in fit, which would fail every trial instead.
        for part in (estimator, *clone(estimator).get_params().values()):
            if hasattr(part, "_parameter_constraints") or type(part).__name__ == "TunedSVC":
                part._validate_params()
    except (ValueError, TypeError, RuntimeError, AttributeError) as error:
        words = str(error).split()
        named = words[1].strip("'") if words[:1] == ["The"] else ""
        where = f"{key}.{named}" if named in estimator.get_params(deep=False) else key
        raise InputError(f"{where}: {' '.join(words)}") from None
