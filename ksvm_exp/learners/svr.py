"""Support vector regression as a learner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ksvm_exp.distributions.base import Labels, Points, is_number
from ksvm_exp.errors import InputError
from ksvm_exp.learners.base import Fit, FittedLadder, solve_as_far_as_possible
from ksvm_exp.learners.regression import KernelExpansions, KernelRegressor
from ksvm_exp.losses import SQUARED, Loss


@dataclass(frozen=True, kw_only=True)
class SVR(KernelRegressor):
    """Minimise ½‖w‖² + C Σᵢ max(0, |yᵢ − f(xᵢ)| − epsilon), with a free intercept.

    A study supplies the kernel, and scores the fit by its squared error.

    Parameters
    ----------
    kernel : Kernel
    C : float
        The cost of a unit of error outside the tube.
    epsilon : float
        The half-width of the tube, in the units of y. It is not the ε of N(ε, δ).

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.array([[0.0], [9.0]]), np.array([3.0, 6.0])
    >>> SVR(C=10, epsilon=0.5).fit_ladder(X, y, rungs=[2], seed=0).predict(X, [0]).round(6)
    array([[3.5, 5.5]])
    """

    C: float = 1.0
    epsilon: float = 0.1

    def __post_init__(self) -> None:
        if not is_number(self.C) or not 0 < self.C < math.inf:
            raise InputError(f"C must be a positive, finite number, not {self.C}. Try 1.")
        if not is_number(self.epsilon) or not 0 <= self.epsilon < math.inf:
            raise InputError(
                f"epsilon must be a finite number from 0 up, not {self.epsilon}. Try 0.1."
            )

    def as_estimator(self) -> Any:
        from ksvm_exp.svm import KernelSVR

        return KernelSVR(self.kernel, C=self.C, epsilon=self.epsilon)

    def prepare(self) -> None:
        from ksvm_exp.svm.ladder import warm_up

        warm_up(self.kernel)

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = SQUARED
    ) -> FittedLadder:
        from ksvm_exp.svm.ladder import solve_regression_ladder

        C, epsilon = float(self.C), float(self.epsilon)
        solutions, failures = solve_as_far_as_possible(
            lambda part: solve_regression_ladder(self.kernel, X, y, part, C, epsilon), rungs
        )
        fits = [Fit(fit.status, fit.train_error, len(fit.support), fit.gap) for fit in solutions]
        return KernelExpansions(self.kernel, X, solutions, fits + failures)
