"""Build one option for a command that sweeps nothing."""

from typing import Any

from ksvm_exp.config import axes
from ksvm_exp.config.build import build_distribution, build_kernel, build_learner
from ksvm_exp.config.overrides import Config
from ksvm_exp.errors import InputError
from ksvm_exp.learners import SVM


def build_single(config: Config, group: str, d: int | None = None) -> Any:
    if sum(map(axes.count_choices, config[group].values())) > 1:
        raise InputError(f"{group}: this command takes one option, with one value a parameter.")
    ((name, spec),) = config[group].items()
    key, concrete = f"{group}.{name}", next(axes.choices(group, name, spec)).spec
    if group == "distribution":
        return build_distribution(key, concrete, d)
    return build_kernel(key, concrete) if group == "kernel" else build_learner(key, concrete)


def as_classifier(config: Config) -> Any:
    learner = build_single(config, "learner")
    if not isinstance(learner, SVM):
        return learner.estimator
    if learner.solver != "native":
        raise InputError("learner.svm.solver must be native here. Leave it out.")
    from ksvm_exp.svm import KernelSVC

    return KernelSVC(kernel=build_single(config, "kernel"), C=learner.C)
