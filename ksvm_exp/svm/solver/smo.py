"""Sequential minimal optimisation: move the best pair of variables, again and again.

This is reference.py made fast. It updates the gradient instead of computing it anew, and chooses
the pair by the second-order rule of Fan, Chen and Lin (2005). A step costs O(m) where the
active-set method's costs O(m²), which wins when hundreds are free and K is well conditioned.

K and the gradient are both float64, or both float32, which is twice as fast. β is float64.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.svm.jit import INDEX_BITS, compiled, inner, prefer_wide_vectors
from ksvm_exp.svm.solver.tuning import FLAT_PIVOT, OVER_RELAXATION
from ksvm_exp.svm.solver.variables import Variables

_INDEX_BITS_32 = (1 << 13) - 1  # enough for the largest working set


@inner
def _bits(value: Any) -> Any:
    """A float as the integer of the same width. Positive floats are ordered like these."""
    if isinstance(value, np.float32):
        return np.float32(value).view(np.int32)
    else:
        return np.float64(value).view(np.int64)


@inner
def _float(bits: Any) -> Any:
    if isinstance(bits, np.int32):
        return np.int32(bits).view(np.float32)
    else:
        return np.int64(bits).view(np.float64)


@inner
def _tagged(value: Any, index: int) -> Any:
    """A float's bits with an index in the lowest, so that a maximum gives the argmax too."""
    if isinstance(value, np.float32):
        return np.int32(_bits(value) & ~_INDEX_BITS_32 | index)
    else:
        return _bits(value) & ~INDEX_BITS | index


@compiled
def move_pairs(K: NDArray[Any], variables: Variables, tolerance: float, max_steps: int) -> bool:
    """Improve β and its gradient in place. Returns whether the KKT conditions now hold."""
    prefer_wide_vectors()
    beta, gradient, _, lower, upper = variables
    size, real = len(beta), K.dtype.type
    # Urges are measured from a level `high`, so many violations above the gradients that matter.
    # That keeps them positive, and float32 has no digits to spare for more.
    index_bits, headroom = (_INDEX_BITS_32, 2.0) if K.itemsize == 4 else (INDEX_BITS, 1e3)
    relaxation = OVER_RELAXATION if K.itemsize == 4 else 1.0

    # `rising` and `falling` are 0 where a variable can move that way, and ∞ where it cannot.
    diagonal, rising, falling = np.empty(size, real), np.empty(size, real), np.empty(size, real)
    low, high, flat = real(np.inf), real(-np.inf), real(1e-300)
    for k in range(size):
        diagonal[k] = K[k, k]
        rising[k] = 0.0 if beta[k] < upper[k] else np.inf
        falling[k] = 0.0 if beta[k] > lower[k] else np.inf
        low = min(low, gradient[k] + rising[k])
        high = max(high, gradient[k] - falling[k])
        flat = max(flat, real(FLAT_PIVOT * diagonal[k]))
    if high - low <= tolerance and K.itemsize == 4:
        return True
    high = real(low + headroom * (high - low) if K.itemsize == 4 else high + 1)

    i, j, step = 0, 0, 0.0
    nothing, noise = _bits(real(0)), real(tolerance / 2)
    for _ in range(max_steps):
        # Apply the last step, and find the variable that most wants to rise.
        row_i, row_j, best = K[i], K[j], nothing
        for k in range(size):
            gradient[k] += real(step) * (row_i[k] - row_j[k])
            best = max(best, _tagged(high - gradient[k] - rising[k], k))
        if best == nothing:
            return False
        i, step = best & index_bits, 0.0

        # Its partner is the one whose fall gains most: slope² / curvature.
        row_i, low, own = K[i], gradient[i], diagonal[i]
        best, steepest = nothing, nothing
        for k in range(size):
            slope = gradient[k] - low - falling[k]
            curvature = own + diagonal[k] - real(2) * row_i[k]
            useful = slope - noise  # or the noise between two duplicates would win
            gain = useful * abs(useful) / (curvature if curvature > flat else flat)
            best = max(best, _tagged(gain, k))
            steepest = max(steepest, _bits(slope))
        violation = _float(steepest)
        if violation <= tolerance:
            return True
        j, high = best & index_bits, real(low + headroom * violation)

        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        to_minimum = (gradient[j] - low) / max(own + diagonal[j] - 2 * row_i[j], flat)
        step = min(relaxation * to_minimum, room_i, room_j)
        beta[i] = upper[i] if step == room_i else beta[i] + step
        beta[j] = lower[j] if step == room_j else beta[j] - step
        for k in (i, j):
            rising[k] = 0.0 if beta[k] < upper[k] else np.inf
            falling[k] = 0.0 if beta[k] > lower[k] else np.inf
    for k in range(size):
        gradient[k] += step * (K[i, k] - K[j, k])
    return False
