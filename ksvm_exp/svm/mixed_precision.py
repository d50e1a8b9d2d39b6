"""SMO in float32 on kept kernel values, with an answer that is good to float64.

SMO's time goes to reading rows of K, so float32 halves it. After a run, every gradient is updated
from the float64 values. The next run therefore corrects the rounding errors of the last, and the
certificate never sees them.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.svm import tuning
from ksvm_exp.svm.kernel_values import KernelValues
from ksvm_exp.svm.solution import Indices
from ksvm_exp.svm.subproblem import run_smo
from ksvm_exp.svm.variables import Variables


class MixedPrecisionSMO:
    """Optimises the variables `chosen`, and keeps the gradients of all variables up to date."""

    def __init__(
        self, values: KernelValues, variables: Variables, chosen: Indices, largest_norm: float
    ) -> None:
        self.values, self.variables, self.chosen = values, variables, chosen
        # K is divided and β multiplied by this, to stay in range. A power of 2 rounds nothing.
        self.unit = 2.0 ** math.frexp(largest_norm**2)[1]
        self.K = values.kept_gram(chosen, 1 / self.unit)
        self._start_run()

    def _start_run(self) -> None:
        part = self.variables.select(self.chosen)
        self.part = Variables(
            beta=self.unit * part.beta,
            gradient=(part.gradient - _free_level(part)).astype(np.float32),
            target=part.target,
            lower=self.unit * part.lower,
            upper=self.unit * part.upper,
        )

    def run(self, tolerance: float, max_steps: int) -> bool:
        """As `run_smo`, in the time of `max_steps` in float64. `accept` keeps the progress."""
        self.part.gradient[:] -= _free_level(self.part)
        K: NDArray[Any] = self.K  # the loop is compiled for float32 too
        return run_smo(K, self.part, tuning.FLOAT32_AIM * tolerance, 2 * max_steps)

    def accept(self) -> bool:
        """Keep the progress if, in float64, it lowered the objective. Returns whether it did."""
        beta, gradient = self.variables.beta, self.variables.gradient
        found = self.part.beta / self.unit
        change = np.zeros(len(beta))
        change[self.chosen] = found - beta[self.chosen]
        outputs = self.values.kept_outputs(change)
        slopes = gradient - _free_level(self.variables) + outputs / 2
        is_better = bool(change @ slopes < 0)
        if is_better:
            beta[self.chosen] = found
            gradient += outputs
        self._start_run()
        return is_better


def _free_level(variables: Variables) -> float:
    """Only differences of gradients matter, and they round least when the free ones are near 0."""
    gradients = variables.gradient[variables.is_free()]
    return float(gradients.mean()) if len(gradients) else 0.0
