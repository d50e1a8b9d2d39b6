"""An active-set method for the dual problem of variables.py.

If we knew which variables are free, one linear system would give the answer. So keep a guess,
and correct it by one variable at a time. Unlike SMO's, the number of steps hardly grows with C.
"""

from typing import NamedTuple

import numpy as np

from ksvm_exp.svm.free_set import FreeSet, Gram, add_multiple, balance, make_way, remove
from ksvm_exp.svm.jit import INDEX_BITS, compiled, inner, prefer_wide_vectors
from ksvm_exp.svm.solution import NOT_SEPARABLE, OPTIMAL, UNCONVERGED, Floats, Indices
from ksvm_exp.svm.tuning import IMBALANCE, LOOSEST_TOLERANCE, NEGLIGIBLE_COMPONENT, NEGLIGIBLE_ROOM
from ksvm_exp.svm.variables import Variables


class Stopping(NamedTuple):
    """A gradient is taken to be uncertain by tolerance + Σ rounding·|β|."""

    tolerance: float
    rounding: Floats
    max_steps: int


@compiled
def minimise(
    gram: Gram, variables: Variables, free: FreeSet, count: int, stopping: Stopping
) -> tuple[int, int]:
    """Improve β and its gradient in place. Returns the status and the size of the free set."""
    prefer_wide_vectors()
    beta, gradient = variables.beta, variables.gradient
    before, forces = beta.copy(), np.empty(len(free.members))
    shifts, shifted = np.empty(len(gram.rows)), np.empty(len(gram.rows), np.intp)
    for _ in range(stopping.max_steps):
        count = max(count, 1)  # With nothing free, any variable serves as the anchor.
        level = gradient[free.members[0]]
        worst, entering = _worst_violator(variables, level)
        error = 0.0
        for i in range(len(beta)):
            error += stopping.rounding[i] * abs(beta[i])
        allowed = stopping.tolerance + min(error, LOOSEST_TOLERANCE)
        if not worst > allowed:
            return OPTIMAL, count

        imbalance = 0.0
        for k in range(count):
            forces[k] = level - gradient[free.members[k]]
            imbalance = max(imbalance, abs(forces[k]))
        if imbalance > max(allowed, IMBALANCE * worst):  # left by a warm start, or by rounding
            count = _equalise(variables, free, count, forces)
        else:
            count, is_unbounded = _enter(gram, variables, free, count, entering)
            if is_unbounded:
                return NOT_SEPARABLE, count
        _update_gradient(gram, variables, before, shifts, shifted)
    return UNCONVERGED, count


@inner
def _worst_violator(variables: Variables, level: float) -> tuple[float, int]:
    """How far a gradient is on the wrong side of the free ones' level at most, and whose."""
    prefer_wide_vectors()
    beta, gradient, _, lower, upper = variables
    best = 0
    for i in range(len(beta)):
        slope = gradient[i] - level
        can_move = ((slope > 0) & (beta[i] > lower[i])) | ((slope < 0) & (beta[i] < upper[i]))
        bits = int(np.float64(abs(slope) * can_move).view(np.int64))
        best = max(best, bits & ~INDEX_BITS | i)
    i = best & INDEX_BITS
    return abs(gradient[i] - level) if best > INDEX_BITS else 0.0, i


@inner
def _equalise(variables: Variables, free: FreeSet, count: int, forces: Floats) -> int:
    """Newton steps, until the free gradients are equal. Returns the new count."""
    while True:
        for k in range(count):
            free.direction[k] = forces[k] - forces[0]
        balance(free, count)
        step, blocker = _move(variables, free, count, 1.0)
        if blocker < 0:
            return count
        remove(free, count, blocker)
        count -= 1
        for k in range(count):
            forces[k] = (1 - step) * forces[k if k < blocker else k + 1]


@inner
def _enter(
    gram: Gram, variables: Variables, free: FreeSet, count: int, entering: int
) -> tuple[int, bool]:
    """Move a violator until it is satisfied or at its bound, while the free variables make way.

    Returns the new count, and whether the objective falls without end along `free.direction`.
    """
    slope = variables.gradient[entering] - variables.gradient[free.members[0]]
    sign, violation = 1.0 if slope > 0 else -1.0, abs(slope)
    while True:
        free.members[count] = entering
        curvature = make_way(gram, free, count)
        for k in range(count + 1):
            free.direction[k] *= sign
        to_minimum = max(violation, 0.0) / curvature if curvature > 0 else np.inf
        step, blocker = _move(variables, free, count + 1, to_minimum)
        if step == np.inf:
            return count, True
        if blocker < 0:  # It is satisfied, and so becomes free.
            return count + 1, False
        if blocker == count:  # It reached its own bound.
            return count, False
        if count == 1:  # The anchor reached its bound, and was the only free variable.
            free.members[0] = entering
            return count, False
        remove(free, count, blocker)
        count -= 1
        violation -= step * curvature


@inner
def _move(variables: Variables, free: FreeSet, count: int, step: float) -> tuple[float, int]:
    """Step along the direction, or until a bound blocks. Returns step, and blocker or −1."""
    beta, _, _, lower, upper = variables
    members, direction = free.members, free.direction
    largest, blocker = 0.0, -1
    for k in range(count):
        largest = max(largest, abs(direction[k]))
    # On a flat ray, a component that is only rounding error must not pass for a blocker.
    negligible = NEGLIGIBLE_COMPONENT * largest if step == np.inf else 0.0
    for k in range(count):
        i = members[k]
        if abs(direction[k]) > negligible:
            room = ((upper[i] if direction[k] > 0 else lower[i]) - beta[i]) / direction[k]
            if room < step:
                step, blocker = room, k
    if step < np.inf:
        for k in range(count):
            i = members[k]
            beta[i] += step * direction[k]
            bound = upper[i] if direction[k] > 0 else lower[i]
            room = bound - beta[i] if direction[k] > 0 else beta[i] - bound
            if k == blocker or room <= NEGLIGIBLE_ROOM * abs(step * direction[k]):
                beta[i] = bound
    return step, blocker


@inner
def _update_gradient(
    gram: Gram, variables: Variables, before: Floats, shifts: Floats, shifted: Indices
) -> None:
    """gradient += K(β − before), as a sum of multiples `shifts` of the rows `shifted`."""
    prefer_wide_vectors()
    rows, beta, gradient = gram.rows, variables.beta, variables.gradient
    count = len(rows) if gram.is_linear else 0
    for k in range(count):
        shifts[k], shifted[k] = 0.0, k
    for i in range(len(beta)):
        if beta[i] != before[i]:
            if gram.is_linear:
                add_multiple(shifts, beta[i] - before[i], rows[:, i])
            else:
                shifts[count], shifted[count] = beta[i] - before[i], i
                count += 1
            before[i] = beta[i]
    for k in range(0, count - 3, 4):  # Four rows a pass save most of the stores.
        a, b, c, d = shifts[k], shifts[k + 1], shifts[k + 2], shifts[k + 3]
        p, q, r, s = shifted[k], shifted[k + 1], shifted[k + 2], shifted[k + 3]
        for i in range(len(gradient)):
            gradient[i] += a * rows[p, i] + b * rows[q, i] + c * rows[r, i] + d * rows[s, i]
    for k in range(count - count % 4, count):
        add_multiple(gradient, shifts[k], rows[shifted[k]])
