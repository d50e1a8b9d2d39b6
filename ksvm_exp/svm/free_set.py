"""The linear algebra of the active-set method: a Cholesky factor that follows the free set.

The variables `members[:count]` move together, so that their gradients stay equal. The first is
the anchor: it absorbs the others' moves, which keeps Σβ = 0. `factor` is the upper Cholesky factor
of the others' Gram matrix, as seen from the anchor: (φᵢ − φₐ)ᵀ(φⱼ − φₐ).
"""

from typing import NamedTuple

import numpy as np

from ksvm_exp.svm.jit import compiled, inner
from ksvm_exp.svm.solution import EPSILON, Floats, Indices
from ksvm_exp.svm.tuning import FLAT_CURVATURE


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
