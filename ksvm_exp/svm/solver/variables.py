"""The dual problem as the fast solver states it, and the certificate of a solution.

With βₙ = αₙyₙ in place of reference.py's α, the problem is

    minimise ½ βᵀKβ − targetᵀβ   subject to   lower ≤ β ≤ upper  and  Σβ = 0

For classification the target is y, and the bounds are [0, C] or [−C, 0]. The gradient is
Kβ − target. At the optimum there is an intercept b such that gradient + b is ≥ 0 wherever β can
rise and ≤ 0 wherever β can fall: the KKT conditions. A variable that can do both is *free*.

Any (w, b) bounds the optimum from above, and any feasible β from below. The distance between the
two is the duality gap, which certifies β however it was found.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.svm.jit import compiled
from ksvm_exp.svm.solution import OPTIMAL, UNCONVERGED, Floats, Indices
from ksvm_exp.svm.solver.tuning import ACCEPTED_GAP, ACCEPTED_ROUNDING, NEGLIGIBLE_INTERCEPT


class Variables(NamedTuple):
    """An entry of each array for each variable. The methods change `beta` and `gradient`."""

    beta: Floats
    gradient: Floats
    target: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def at_zero(cls, target: Floats, lower: Floats, upper: Floats) -> "Variables":
        return cls(np.zeros(len(target)), -target, target, lower, upper)

    @classmethod
    def for_labels(cls, y: Floats, C: float | Floats) -> "Variables":
        return cls.at_zero(y, np.where(y > 0, 0.0, -C), np.where(y > 0, C, 0.0))

    def select(self, which: slice | Indices) -> "Variables":
        """A view for a slice, and a copy for indices."""
        return Variables._make([array[which] for array in self])

    def is_free(self) -> NDArray[np.bool_]:
        return (self.lower < self.beta) & (self.beta < self.upper)


class Certificate(NamedTuple):
    status: int
    violation: float  # of the KKT conditions, at most
    intercept: float
    gap: float  # (primal − dual) / dual
    margin: float
    n_train_errors: int


@compiled
def certify(variables: Variables, rounding: float) -> Certificate:
    """Find the intercept, duality gap and status of β. `rounding` bounds a gradient's error."""
    beta, gradient, target, lower, upper = variables
    # The KKT conditions hold if some intercept lies between the floor and the ceiling.
    floor, ceiling = -np.inf, np.inf
    free_sum, n_free = 0.0, 0
    norm2, reward = 0.0, 0.0  # ‖w‖² and targetᵀβ
    for i in range(len(beta)):
        can_rise, can_fall = beta[i] < upper[i], beta[i] > lower[i]
        floor = max(floor, -gradient[i] if can_rise else -np.inf)
        ceiling = min(ceiling, -gradient[i] if can_fall else np.inf)
        if can_rise & can_fall:
            free_sum -= gradient[i]
            n_free += 1
        norm2 += beta[i] * (gradient[i] + target[i])
        reward += beta[i] * target[i]
    if not np.isfinite(norm2):
        return Certificate(UNCONVERGED, np.inf, 0.0, np.inf, np.nan, len(beta))
    if floor == -np.inf or ceiling == np.inf:  # One class: the constant classifier.
        return Certificate(OPTIMAL, 0.0, floor if ceiling == np.inf else ceiling, 0.0, np.nan, 0)
    intercept = free_sum / n_free if n_free else (floor + ceiling) / 2
    violation = max(floor - ceiling, 0.0)
    if abs(intercept) < NEGLIGIBLE_INTERCEPT:
        intercept = 0.0

    # Two primal points bound the optimum: (w, b) itself and, for classification, (w, b)
    # stretched until the violations vanish. Only the second is feasible when C = ∞.
    stretch = 1 / (1 - min(violation + 2 * NEGLIGIBLE_INTERCEPT, 0.5))
    dual = reward - norm2 / 2
    gap, stretched_gap, errors = 0.0, stretch**2 * norm2 / 2 - dual, 0
    for i in range(len(beta)):
        slope = gradient[i] + intercept
        if slope != 0:
            gap += slope * (beta[i] - (lower[i] if slope > 0 else upper[i]))
        excess = stretch * (slope + target[i]) - target[i]
        if excess != 0:
            stretched_gap -= excess * (lower[i] if excess > 0 else upper[i])
        errors += (slope + target[i] > 0) != (target[i] > 0)
    gap = max(min(gap, stretched_gap), 0.0)
    if dual > 0:
        gap /= dual
    elif gap > 0:
        gap = np.inf

    is_close = min(gap, violation) <= ACCEPTED_GAP and rounding <= ACCEPTED_ROUNDING
    status = OPTIMAL if is_close else UNCONVERGED
    margin = 1 / np.sqrt(norm2) if norm2 > 0 else np.nan
    return Certificate(status, violation, intercept, gap, margin, errors)
