"""Checks of what an estimator is given."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ksvm_exp.errors import InputError
from ksvm_exp.svm.solution import Floats


def checked_number(
    name: str, value: Any, requirement: str, is_allowed: Callable[[float], bool]
) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not is_allowed(float(value)):
        raise InputError(f"{name} must be {requirement}, not {value!r}.")
    return float(value)


def checked_weights(sample_weight: ArrayLike | None, n: int) -> Floats:
    given = 1.0 if sample_weight is None else sample_weight
    weights = check_array(
        np.full(n, given) if isinstance(given, Real) else given,
        ensure_2d=False,
        dtype=np.float64,
        input_name="sample_weight",
    )
    if weights.shape != (n,):
        raise InputError(f"sample_weight must have shape ({n},), not {weights.shape}.")
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, and holds {weights.min():g}.")
    return weights
