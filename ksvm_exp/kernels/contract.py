"""Hold a user's code to what every kernel promises: a fresh, real (n, m) matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ksvm_exp.errors import InputError, cause_of, raise_if_fatal
from ksvm_exp.kernels.validation import Matrix, dense

CONTRACT = (
    "A kernel takes X of shape (n, d) and Z of shape (m, d), and returns the (n, m) matrix of "
    "all pairs. Wrap a function of one pair of points as FunctionKernel(function, pairwise=True)."
)


def guarded_gram(
    function: Callable[..., Any], X: Matrix, Z: Matrix, kernel: object, advice: str = CONTRACT
) -> Matrix:
    """function(X, Z) as a float64 matrix, or an error that names the kernel and the fault."""
    if not (len(X) and len(Z)):
        return np.empty((len(X), len(Z)))
    try:
        # Copies, so that a function that works in place cannot change the training points.
        result = function(np.array(X), np.array(Z))
        # A copy again: callers may write to it, and the function may have kept it.
        K = np.array(dense(result))
    except Exception as error:
        raise_if_fatal(error)
        raise InputError(
            f"kernel {kernel!r} failed on shapes {np.shape(X)} and {np.shape(Z)} "
            f"({cause_of(error)}). {advice}"
        ) from error
    if K.dtype.kind not in "biuf":
        raise InputError(f"kernel {kernel!r} must return real numbers, not {K.dtype}. {CONTRACT}")
    if K.shape != (len(X), len(Z)):
        raise InputError(
            f"kernel {kernel!r} returned shape {K.shape} for n = {len(X)} and m = {len(Z)}. "
            + CONTRACT
        )
    return K.astype(np.float64, copy=False)
