"""Kernel values in blocks that fit the cache, with a fast path for the Gaussian kernel."""

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian, Kernel
from ksvm_exp.svm import gaussian
from ksvm_exp.svm.solution import Floats, as_floats

_BLOCK_ENTRIES = 1 << 16
_LARGEST_VALUE = 1e150  # its square must not overflow
# ‖x − z‖² as ‖x‖² − 2xᵀz + ‖z‖² cancels. Beyond this ‖x‖²/σ², the kernel's own `gram` is used.
_LARGEST_SQUARE = 200.0


def lift_pair(kernel: Kernel, X: Floats, Z: Floats) -> tuple[Floats, Floats] | None:
    """X and Z as gaussian.py takes them, or None where its fast path does not apply."""
    if type(kernel) is not Gaussian:
        return None
    centre = Z[:32].sum(axis=0) / len(Z[:32])
    right, square = gaussian.lift(Z, centre, float(kernel.sigma), is_left=False)
    # Only Z matters: a point x far from all of Z has kernel values of 0 regardless.
    if square > _LARGEST_SQUARE:
        return None
    left, square = gaussian.lift(X, centre, float(kernel.sigma), is_left=True)
    return (left, right) if square <= _LARGEST_VALUE else None


def gram(kernel: Kernel, X: Floats, Z: Floats) -> Floats:
    """K(X, Z)."""
    lifted = lift_pair(kernel, X, Z)
    if lifted is None:
        return kernel(X, Z)
    return gaussian.gram(*lifted)


def fill_gram(kernel: Kernel, X: Floats, K: Floats) -> None:
    """Write the Gram matrix of X into K."""
    lifted = lift_pair(kernel, X, X)
    if lifted is not None:
        gaussian.fill_gram(*lifted, K)
    else:
        for block in _row_blocks(len(X), X):
            K[block] = kernel(X[block], X)


def weighted_sums(kernel: Kernel, X: Floats, Z: Floats, weights: Floats) -> Floats:
    """K(X, Z) @ weights, without ever holding K. `weights` is a vector or a matrix."""
    sums = np.zeros((len(X), *weights.shape[1:]))
    if len(X) == 0 or len(Z) == 0:
        return sums
    lifted = lift_pair(kernel, X, Z)
    if lifted is not None:
        matrix = as_floats(weights.reshape(len(Z), -1))
        return gaussian.weighted_sums(lifted[1], matrix, lifted[0]).T.reshape(sums.shape)
    with np.errstate(all="ignore"):
        for block in _row_blocks(len(X), Z):
            sums[block] = kernel.gram(X[block], Z) @ weights
            if not np.isfinite(sums[block]).all():
                raise overflow_error(kernel, np.vstack([X[block], Z]))
    return sums


def _row_blocks(n: int, Z: Floats) -> list[slice]:
    # A matrix product in high d needs many rows to reach full speed.
    size = max(_BLOCK_ENTRIES // len(Z), min(4 * Z.shape[1], 256), 32)
    return [slice(start, start + size) for start in range(0, n, size)]


def feature_norms(kernel: Kernel, X: Floats) -> Floats:
    """‖φ(x)‖ for each row. Refuses data on which the kernel overflows."""
    with np.errstate(all="ignore"):
        squares = np.abs(kernel.diagonal(X))
    if not squares.max() <= _LARGEST_VALUE:
        raise overflow_error(kernel, X)
    return np.sqrt(squares)


def overflow_error(kernel: Kernel, X: NDArray[np.floating]) -> InputError:
    if not np.isfinite(X).all():
        return InputError("the points hold NaN or infinity. Remove or impute those values.")
    fault = "overflows" if kernel.known_valid else "overflows or gives NaN"
    return InputError(
        f"kernel {kernel!r} {fault} on coordinates of magnitude up to {np.abs(X).max():.4g}. "
        "Scale the data, or change the kernel's parameters."
    )
