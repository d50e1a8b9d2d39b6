"""An active-set method for the dual problem of variables.py.

If we knew which variables are free, one linear system would give the answer. So keep a guess,
and correct it by one variable at a time. Unlike SMO's, the number of steps hardly grows with C.

The free variables `members[:count]` move together, so that their gradients stay equal. The first is
the anchor: it absorbs the others' moves, which keeps Σβ = 0. `factor` is the upper Cholesky factor
of the others' Gram matrix with the anchor as origin, (φᵢ − φₐ)ᵀ(φⱼ − φₐ).
"""

from typing import NamedTuple

import numpy as np

from ksvm_exp.svm.jit import INDEX_BITS, compiled, inner, prefer_wide_vectors
from ksvm_exp.svm.solution import EPSILON, NOT_SEPARABLE, OPTIMAL, UNCONVERGED, Floats, Indices
from ksvm_exp.svm.solver.tuning import (
    FLAT_CURVATURE,
    IMBALANCE,
    LOOSEST_TOLERANCE,
    NEGLIGIBLE_COMPONENT,
    NEGLIGIBLE_ROOM,
)
from ksvm_exp.svm.solver.variables import Variables

# ---- The free set, and the updates of its Cholesky factor.


class Gram(NamedTuple):
    """`rows` is K or, if `is_linear`, the transposed points Xᵀ."""

    rows: Floats
    is_linear: bool | np.bool_


class FreeSet(NamedTuple):
    """Room for the free variables. How many there are is passed beside it, as `count`."""

    members: Indices
    factor: Floats
    direction: Floats  # how each member moves in the present step


@inner
def add_multiple(total: Floats, multiple: float, row: Floats) -> None:
    for i in range(len(row)):
        total[i] += multiple * row[i]


@inner
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inner
def _inner_product(gram: Gram, anchor: int, i: int, j: int) -> float:
    """(φᵢ − φₐ)ᵀ(φⱼ − φₐ)."""
    rows = gram.rows
    if not gram.is_linear:
        return rows[i, j] - rows[i, anchor] - rows[anchor, j] + rows[anchor, anchor]
    total = 0.0
    for k in range(len(rows)):
        total += (rows[k, i] - rows[k, anchor]) * (rows[k, j] - rows[k, anchor])
    return total


@inner
def balance(free: FreeSet, count: int) -> float:
    """Turn the forces in direction[1:count] into the moves that balance them, the anchor's too.

    The half-way result is left in the factor's next column, where a new variable needs it,
    and its squared length is returned.
    """
    factor, direction = free.factor, free.direction
    square = 0.0
    for k in range(1, count):
        factor[k, count] = direction[k] = direction[k] / factor[k, k]
        square += direction[k] ** 2
        add_multiple(direction[k + 1 : count], -direction[k], factor[k, k + 1 : count])
    direction[0] = 0.0
    for k in range(count - 1, 0, -1):
        known = dot(factor[k, k + 1 : count], direction[k + 1 : count])
        direction[k] = (direction[k] - known) / factor[k, k]
        direction[0] -= direction[k]
    return square


@inner
def make_way(gram: Gram, free: FreeSet, count: int) -> float:
    """Find how the free variables move as members[count] falls by 1. Returns the curvature there.

    The curvature is 0 if that point lies in their affine span, to within rounding.
    """
    members, factor, direction = free
    anchor, entering = members[0], members[count]
    for k in range(1, count):
        direction[k] = _inner_product(gram, anchor, entering, members[k])
    explained = balance(free, count)
    direction[0] += 1.0
    direction[count] = -1.0
    curvature = _inner_product(gram, anchor, entering, entering) - explained
    factor[count, count] = np.sqrt(abs(curvature))

    size = 0.0
    for k in range(count + 1):
        i = members[k]
        square = _inner_product(gram, anchor, i, i) if gram.is_linear else abs(gram.rows[i, i])
        size += direction[k] ** 2 * square
    spans_everything = gram.is_linear and count > len(gram.rows)
    if curvature > FLAT_CURVATURE * EPSILON * size and not spans_everything:
        return curvature
    return 0.0


@inner
def remove(free: FreeSet, count: int, position: int) -> None:
    """Take members[position] out, and make the factor triangular again by Givens rotations."""
    members, factor = free.members, free.factor
    for k in range(position, count - 1):
        members[k] = members[k + 1]
    if position == 0:  # The next variable becomes the anchor.
        position = 1
        for k in range(2, count):
            factor[1, k] -= factor[1, 1]
    for k in range(1, count):
        row = factor[k, max(position, k - 1) : count]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for k in range(position, count - 1):
        top, bottom = factor[k, k : count - 1], factor[k + 1, k : count - 1]
        length = np.sqrt(top[0] ** 2 + bottom[0] ** 2)
        cos, sin = top[0] / length, bottom[0] / length
        for j in range(len(top)):
            top[j], bottom[j] = cos * top[j] + sin * bottom[j], cos * bottom[j] - sin * top[j]


@compiled
def add_independent(gram: Gram, free: FreeSet, count: int, candidates: Indices) -> int:
    """Add each candidate that is not in the span of the members. Returns the new count."""
    for i in candidates:
        free.members[count] = i
        if count == 0 or make_way(gram, free, count) > 0:
            count += 1
    return count


# ---- The method.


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
