"""The result of one fit, and the array types that the solver uses."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

EPSILON = float(np.finfo(np.float64).eps)
OPTIMAL, UNCONVERGED, NOT_SEPARABLE = range(3)
STATUS_NAMES = ("optimal", "unconverged", "not_separable")


@dataclass(frozen=True)
class Solution:
    """The function f(x) = Σⱼ dual_coef[j] · k(X[support[j]], x) + intercept.

    It predicts +1 where f(x) > 0.
    """

    support: Indices
    dual_coef: Floats  # α·y
    intercept: float
    status: str  # "optimal", "unconverged" or "not_separable"
    gap: float  # (primal − dual) / dual
    margin: float  # 1/‖w‖, or nan where that is undefined
    n_train_errors: int
    # Set where the sum would round a linear f away. Then f(x) = normal @ x + intercept.
    normal: Floats | None = field(default=None, kw_only=True)


def as_floats(values: ArrayLike) -> Floats:
    """The one kind of array that the loops are compiled for: float64, contiguous and writable."""
    return np.require(values, np.float64, ["C", "W"])
