"""Kernel ridge regression as a learner, and the spectrum that predicts its learning curve."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ksvm_exp.distributions.base import Distribution, Labels, Points, is_number
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.kernels.spectrum import (
    Eigenspaces,
    depends_on_angle_alone,
    harmonic_eigenspaces,
    sampled_eigenspaces,
)
from ksvm_exp.learners.base import FittedLadder
from ksvm_exp.learners.regression import ROWS_AT_ONCE, KernelRegressor, fit_kernel_ridge
from ksvm_exp.losses import SQUARED, Loss

_SAMPLED_POINTS = 1000
_LARGEST_SAMPLED_D = 1000


@dataclass(frozen=True, kw_only=True)
class KernelRidge(KernelRegressor):
    """The rule Σⱼ αⱼ·K(xⱼ, x) with α = (K + ridge·I)⁻¹y. A study supplies the kernel.

    Parameters
    ----------
    kernel : Kernel
    ridge : float
        The same at every N, like scikit-learn's `alpha`. With 0, the rule interpolates; a fit
        that rounding then spoils is counted as unconverged.

    Examples
    --------
    >>> X, y = np.array([[0.0], [9.0]]), np.array([3.0, 6.0])
    >>> KernelRidge(ridge=0.5).fit_ladder(X, y, rungs=[2], seed=0).predict(X, [0]).round(6)
    array([[2., 4.]])
    """

    ridge: float = 0.1

    def __post_init__(self) -> None:
        if not is_number(self.ridge) or not 0 <= self.ridge < math.inf:
            raise InputError(f"ridge must be a finite number from 0 up, not {self.ridge}. Try 0.1.")

    @property
    def degree(self) -> int | None:
        degree = self.kernel.polynomial_degree
        # There is no intercept, so the constant must be among the kernel's own features.
        has_constant = degree is not None and self.kernel.diagonal(np.zeros((1, 1)))[0] > 0
        return degree if has_constant else None

    def as_estimator(self) -> Any:
        from ksvm_exp.learners.estimator import KernelRidgeRegressor

        return KernelRidgeRegressor(self.kernel, self.ridge)

    def extra_memory(self, n: int) -> float:
        return 4.0 * n * (n + 8 * ROWS_AT_ONCE)  # half a Gram matrix, and the rows being added

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = SQUARED
    ) -> FittedLadder:
        return fit_kernel_ridge(self.kernel, X, y, rungs, self.ridge)

    def predicted_curve(self, distribution: Distribution) -> dict[str, Any] | None:
        eigenspaces = eigenspaces_under(distribution, self.kernel)
        if eigenspaces is None:
            return None
        spectrum = {key: np.asarray(value).tolist() for key, value in asdict(eigenspaces).items()}
        spectrum["finite_rank"] = self.kernel.polynomial_degree is not None
        bayes_risk, ridge = float(distribution.bayes_risk), float(self.ridge)
        return {"method": "spectrum", "bayes_risk": bayes_risk, "ridge": ridge} | spectrum


def eigenspaces_under(distribution: Distribution, kernel: Kernel) -> Eigenspaces | None:
    """The kernel's eigenspaces with the Bayes rule as target: exact, sampled, or else None."""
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
