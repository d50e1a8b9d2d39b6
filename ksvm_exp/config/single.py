"""Build one option for a command that sweeps nothing."""

from typing import Any

from ksvm_exp.config import axes
from ksvm_exp.config.build import build_distribution, build_kernel, build_learner
from ksvm_exp.config.interpolation import has_interpolation, with_constants_resolved
from ksvm_exp.config.intervals import is_interval
from ksvm_exp.config.overrides import Config
from ksvm_exp.errors import InputError


def build_single(config: Config, group: str, d: int | None = None) -> Any:
    """The one distribution, kernel or learner of a config."""
    if d is not None:
        config = with_constants_resolved(config | {"d": d}, follow_d=False)
    config = axes.with_lists_wrapped(config)
    if sum(map(axes.count_choices, config[group].values())) > 1:
        raise InputError(f"{group}: this command takes one option, with one value a parameter.")
    ((name, spec),) = config[group].items()
    choice = next(axes.choices(group, name, spec))
    for key, value in choice.parameters.items():
        if is_interval(value) or has_interpolation(value):
            raise InputError(f"{key}={value} works only in a study. Give it a number here.")
    if group == "distribution":
        return build_distribution(choice.key, choice.spec, d)
    if group == "kernel":
        return build_kernel(choice.key, choice.spec)
    return build_learner(choice.key, choice.spec)


def as_estimator(config: Config) -> Any:
    """The one learner of a config, with its kernel, as an unfitted scikit-learn estimator."""
    learner = build_single(config, "learner")
    if learner.takes_kernel:
        learner = learner.with_kernel(build_single(config, "kernel"))
    return learner.as_estimator()
