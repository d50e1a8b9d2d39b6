"""Sequential minimal optimisation: move the best pair of variables, again and again.

This is reference.py made fast. It updates the gradient instead of computing it anew, and chooses
the pair by the second-order rule of Fan, Chen and Lin (2005). A step costs O(m) where the
active-set method's costs O(m²), which wins when hundreds are free and K is well conditioned.
"""

import numpy as np

from ksvm_exp.svm.jit import INDEX_BITS, compiled, prefer_wide_vectors
from ksvm_exp.svm.solution import Floats
from ksvm_exp.svm.tuning import FLAT_PIVOT
from ksvm_exp.svm.variables import Variables


@compiled
def move_pairs(K: Floats, variables: Variables, tolerance: float, max_steps: int) -> bool:
    """Improve β and its gradient in place. Returns whether the KKT conditions now hold."""
    prefer_wide_vectors()
    beta, gradient, _, lower, upper = variables
    size = len(beta)
    # `falling` and `rising` are 0 where a variable can move that way, and ∞ where it cannot.
    diagonal, rising, falling = np.empty(size), np.empty(size), np.empty(size)
    # `high` stays above the gradients that matter, so that the urges below are positive.
    high, flat = -np.inf, 1e-300
    for k in range(size):
        diagonal[k] = K[k, k]
        rising[k] = 0.0 if beta[k] < upper[k] else np.inf
        falling[k] = 0.0 if beta[k] > lower[k] else np.inf
        high = max(high, gradient[k] - falling[k])
        flat = max(flat, FLAT_PIVOT * diagonal[k])
    i, j, step, high = 0, 0, 0.0, high + 1
    for _ in range(max_steps):
        # Apply the last step, and find the variable that most wants to rise.
        row_i, row_j, best = K[i], K[j], 0
        for k in range(size):
            gradient[k] += step * (row_i[k] - row_j[k])
            urge = np.float64(high - gradient[k] - rising[k])
            best = max(best, int(urge.view(np.int64)) & ~INDEX_BITS | k)
        if best == 0:
            return False
        i, step = best & INDEX_BITS, 0.0

        # Its partner is the one whose fall gains most: slope² / curvature.
        row_i, low, own, best, steepest = K[i], gradient[i], diagonal[i], 0, 0
        for k in range(size):
            slope = np.float64(gradient[k] - low - falling[k])
            curvature = own + diagonal[k] - 2 * row_i[k]
            useful = slope - tolerance / 2  # or the noise between two duplicates would win
            gain = np.float64(useful * abs(useful) / (curvature if curvature > flat else flat))
            best = max(best, int(gain.view(np.int64)) & ~INDEX_BITS | k)
            steepest = max(steepest, int(slope.view(np.int64)))
        violation = np.int64(steepest).view(np.float64)
        if violation <= tolerance:
            return True
        j, high = best & INDEX_BITS, low + 1e3 * violation

        curvature = max(own + diagonal[j] - 2 * row_i[j], flat)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min((gradient[j] - low) / curvature, room_i, room_j)
        beta[i] = upper[i] if step == room_i else beta[i] + step
        beta[j] = lower[j] if step == room_j else beta[j] - step
        for k in (i, j):
            rising[k] = 0.0 if beta[k] < upper[k] else np.inf
            falling[k] = 0.0 if beta[k] > lower[k] else np.inf
    for k in range(size):
        gradient[k] += step * (K[i, k] - K[j, k])
    return False
