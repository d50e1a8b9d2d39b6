"""The dual problem as the fast solver states it, with βₙ = αₙyₙ in place of reference.py's α.

    minimise ½ βᵀKβ − targetᵀβ   subject to   lower ≤ β ≤ upper  and  Σβ = 0

For classification the target is y, and the bounds are [0, C] or [−C, 0]. The gradient is
Kβ − target. At the optimum there is an intercept b such that gradient + b is ≥ 0 wherever β can
rise and ≤ 0 wherever β can fall: the KKT conditions. A variable that can do both is *free*.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.svm.solution import Floats, Indices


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
