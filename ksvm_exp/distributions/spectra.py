"""A kernel's Mercer spectrum under a regression distribution: exact if known, or else sampled."""

import numpy as np

from ksvm_exp.distributions.base import Distribution
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.kernels.mercer.eigenspaces import (
    Eigenspaces,
    depends_on_angle_alone,
    harmonic_eigenspaces,
    sampled_eigenspaces,
)

_SAMPLED_POINTS = 1000
_LARGEST_SAMPLED_D = 1000


def eigenspaces_under(distribution: Distribution, kernel: Kernel) -> Eigenspaces | None:
    """With the Bayes rule as the target. None where they cannot be had cheaply, or at all."""
    facts, d = distribution.known_facts(), distribution.d
    if "normal_linear_signal" in facts and type(kernel) is Linear:
        power = facts["normal_linear_signal"] ** 2
        return Eigenspaces(np.ones(1), np.array([float(d)]), np.array([power]), 0.0, 0.0)
    try:
        if "harmonic_degree" in facts and depends_on_angle_alone(kernel, d):
            return harmonic_eigenspaces(kernel, d, facts["harmonic_degree"])
        return _from_a_sample(distribution, kernel)
    except InputError:  # the kernel overflows on these points, which the fits will report
        return None


def _from_a_sample(distribution: Distribution, kernel: Kernel) -> Eigenspaces | None:
    rng = np.random.default_rng(0)
    is_table = distribution.population_size() is not None  # whose Bayes rule is unknown
    varies = distribution.for_trial(rng) is not distribution
    if is_table or varies or distribution.d > _LARGEST_SAMPLED_D:
        return None
    X = np.asarray(distribution.sample_inputs(_SAMPLED_POINTS, rng), dtype=np.float64)
    return sampled_eigenspaces(kernel, X, np.asarray(distribution.bayes_rule(X), dtype=np.float64))
