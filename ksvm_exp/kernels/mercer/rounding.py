"""How far below zero rounding alone can push an eigenvalue of a Gram matrix."""

from contextlib import suppress

import numpy as np

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.validation import Matrix

_UNDERFLOW = 1e-300
_SAMPLE_ROWS = 64
_NUDGES = 4
_NUDGE_ULPS = 16
_SAFETY = 4
_GROWING_NUDGES = np.geomspace(1e-15, 1e-2, 14)
_JUMP = 0.01  # a larger change is a real jump of the function, and no excuse for it
# Nudging x leaves the rounding of 1 + xᵀz alone when x is tiny, yet a high power magnifies it.
_UNSEEN = 1e-11


def precision_of(kernel: Kernel, X: Matrix, K: Matrix) -> float:
    """Machine epsilon: that of float32 if a user's function in the kernel evidently uses it."""
    matrices = [] if kernel.known_valid else [K]
    for part in kernel.get_params().values():
        if isinstance(part, Kernel) and not part.known_valid:
            with suppress(InputError):  # a part behind a feature map may refuse these points
                matrices.append(part(X[:_SAMPLE_ROWS]))
    single = any(_looks_single(matrix) for matrix in matrices)
    return float(np.finfo(np.float32 if single else np.float64).eps)


def _looks_single(K: Matrix) -> bool:
    """Every entry fits a float32, and not just because all are round numbers such as 0 and 1."""
    with np.errstate(all="ignore"):
        round_numbers = np.array_equal(K * 16, np.round(K * 16)) and np.abs(K).max() < 2**12
        return np.array_equal(K, K.astype(np.float32)) and not round_numbers


def matrix_tolerance(n: int, largest: float, epsilon: float, unit: float) -> float:
    """n · machine epsilon · largest eigenvalue, for a matrix that was divided by `unit`."""
    return n * (epsilon * largest + _UNDERFLOW / unit)


def evaluation_noise(kernel: Kernel, X: Matrix, K: Matrix, epsilon: float, unit: float) -> float:
    """A bound on the rounding in K itself, in `unit`s, measured by nudging the points' last bits.

    Entries are not always right to the last bit: exp(500) magnifies an error 500 times.
    """
    rng = np.random.default_rng(0)
    jump = _JUMP if epsilon < 1e-10 else 0.5
    noise = 0.0
    for _ in range(_NUDGES):
        try:
            nudged = kernel(X * (1 + epsilon * rng.integers(1, _NUDGE_ULPS, X.shape)))
        except InputError:  # the function is only defined on the exact points
            break
        change = np.abs(nudged / unit - K / unit)
        noise = max(noise, float(np.linalg.norm(change[change < jump])))
    noise = max(_SAFETY * noise, len(X) * _resolution(kernel, X[:_SAMPLE_ROWS], unit))
    return noise + _UNSEEN * float(np.linalg.norm(K / unit))


def _resolution(kernel: Kernel, X: Matrix, unit: float) -> float:
    """The typical least step of an entry, in `unit`s; 0 if most stay put, or jump.

    Near 0, exp(xᵀz) − 1 moves in steps of 2e-16, which are far coarser than the last bits of x.
    """
    K = kernel(X) / unit
    steps = np.zeros_like(K)
    for nudge in _GROWING_NUDGES:
        try:
            change = np.abs(kernel(X * (1 + nudge)) / unit - K)
        except InputError:
            break
        steps = np.where(steps > 0, steps, change)
        if 2 * np.count_nonzero(steps) > steps.size:
            return float(np.median(np.where(steps < _JUMP, steps, 0)))
    return 0.0
