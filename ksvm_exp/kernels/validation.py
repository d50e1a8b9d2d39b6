"""Checks of parameters, of points, and of what a user's kernel returns."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.errors import InputError, catching, cause_of

Matrix = NDArray[np.float64]
Bounds = tuple[float, float]

MAX_DEGREE = 1000  # 2 ** 1024 overflows, so nothing much higher can be evaluated


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def positive_number(name: str, value: Any) -> float:
    if not (_is_number(value) and 0 < value < math.inf):
        raise InputError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)


def whole_number(name: str, value: Any, low: int = 1, high: int = MAX_DEGREE) -> int:
    if not (_is_number(value) and low <= value <= high and value == int(value)):
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def as_bounds(bounds: Any) -> Bounds:
    ends = list(bounds) if np.iterable(bounds) else []
    if not (len(ends) == 2 and all(map(_is_number, ends)) and ends[0] < ends[1]):
        raise InputError(f"bounds must be (low, high) with low < high, not {bounds!r}.")
    return float(ends[0]), float(ends[1])


def as_points(X: Any, name: str = "X") -> Matrix:
    """X as a finite float64 array with one point in each row."""
    if hasattr(X, "toarray"):
        raise InputError(f"{name} is sparse. Pass {name}.toarray().")
    try:
        points = np.asarray(X)
        if points.dtype.kind == "c":
            raise TypeError("they are complex")
        points = points.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{name} must be a table of real numbers: {cause}.") from None
    if points.ndim != 2 or points.shape[1] == 0:
        raise InputError(
            f"{name} must have shape (n, d), one point in each row, not {points.shape}. "
            f"For points on a line, use numpy.reshape({name}, (-1, 1))."
        )
    if not np.isfinite(points).all():
        raise InputError(f"{name} contains NaN or infinity. Drop or fill those rows.")
    return points


def dense(X: Any) -> Any:
    return X.toarray() if hasattr(X, "toarray") else X


def squared_norms(X: Any) -> Matrix:
    """‖x‖² for each row of a dense or a sparse table."""
    if hasattr(X, "toarray"):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)


def as_fitted(estimator: Any, points: Matrix) -> Any:
    """The points as a DataFrame, if the estimator was fitted on named columns."""
    if not hasattr(estimator, "feature_names_in_"):
        return points
    import pandas as pd

    return pd.DataFrame(points, columns=estimator.feature_names_in_)


class ContractError(InputError):
    """A user's kernel does not give an (n, m) matrix. Its one argument says what it did."""

    def __str__(self) -> str:
        return self.with_advice("as FunctionKernel(function, pairwise=True)")

    def with_advice(self, how_to_wrap: str) -> str:
        return (
            f"{self.args[0]} A kernel takes X of shape (n, d) and Z of shape (m, d), and returns "
            f"the (n, m) matrix of all pairs. Wrap a function of one pair of points {how_to_wrap}."
        )


def guarded_gram(
    function: Callable[..., Any], X: Matrix, Z: Matrix, kernel: object, pairwise: bool = False
) -> Matrix:
    """function(X, Z) as a float64 matrix, or an error that names the kernel and the fault."""
    if not (len(X) and len(Z)):
        return np.empty((len(X), len(Z)))

    def failure(error: BaseException) -> InputError:
        shapes = f"{np.shape(X)} and {np.shape(Z)}"
        fault = f"kernel {kernel!r} failed on shapes {shapes} ({cause_of(error)})."
        if pairwise:
            return InputError(f"{fault} With pairwise=True it must return one number.")
        return ContractError(fault)

    with catching(failure):
        # Copies, so that a function that works in place cannot change the training points.
        result = function(np.array(X), np.array(Z))
        # A copy again: callers may write to it, and the function may have kept it.
        K = np.array(dense(result))
    if K.dtype.kind not in "biuf":
        raise ContractError(f"kernel {kernel!r} must return real numbers, not {K.dtype}.")
    if K.shape != (len(X), len(Z)):
        raise ContractError(
            f"kernel {kernel!r} returned shape {K.shape} for n = {len(X)} and m = {len(Z)}."
        )
    return K.astype(np.float64, copy=False)
