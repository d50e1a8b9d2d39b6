"""The pairs of many small classes, solved in compiled code on shared kernel values.

A hundred classes make 4,950 pairs of some microseconds each, so Python would be most of the cost.
"""

from typing import NamedTuple

import numpy as np

from ksvm_exp.svm import tuning
from ksvm_exp.svm.active_set import Stopping, minimise
from ksvm_exp.svm.certificate import Certificate, certify
from ksvm_exp.svm.free_set import FreeSet, Gram, add_independent, add_multiple
from ksvm_exp.svm.jit import compiled, inner
from ksvm_exp.svm.smo import move_pairs
from ksvm_exp.svm.solution import EPSILON, Floats, Indices
from ksvm_exp.svm.variables import Variables


class ClassGroup(NamedTuple):
    """Some classes in ascending order. That of classes[c] has rows[starts[c] : starts[c + 1]]."""

    classes: Indices
    starts: Indices
    rows: Indices
    costs: Floats  # C for each of these rows
    K: Floats  # their Gram matrix


class PairSolutions(NamedTuple):
    """The classifier of classes a < b, which is positive for a, has the entry [a, b] of each.

    `beta` is laid out as SVC's `dual_coef_`: a column for each row of the sample, and a row for
    each class other than that row's own.
    """

    beta: Floats
    intercept: Floats
    status: Indices
    gap: Floats
    margin: Floats


@compiled
def solve_small_pairs(
    first: ClassGroup, second: ClassGroup, between: Floats, solutions: PairSolutions
) -> None:
    """Each class of `first` against each higher one of `second`; `between` is K on their rows."""
    for p, a in enumerate(first.classes):
        for q, b in enumerate(second.classes):
            if a >= b:
                continue
            top, left = first.starts[p], second.starts[q]
            n_a, n_b = first.starts[p + 1] - top, second.starts[q + 1] - left
            n = n_a + n_b
            K = np.empty((n, n))
            y, lower, upper = np.ones(n), np.zeros(n), np.zeros(n)
            for i in range(n_a):
                _copy(first.K[top + i, top : top + n_a], K[i])
                _copy(between[top + i, left : left + n_b], K[i, n_a:])
                upper[i] = first.costs[top + i]
            for j in range(n_b):
                _copy(between[top : top + n_a, left + j], K[n_a + j])
                _copy(second.K[left + j, left : left + n_b], K[n_a + j, n_a:])
                y[n_a + j], lower[n_a + j] = -1.0, -second.costs[left + j]

            variables = Variables(np.zeros(n), np.empty(n), y, lower, upper)
            certificate = _solve(K, variables)
            for i in range(n_a):
                solutions.beta[b - 1, first.rows[top + i]] = variables.beta[i]
            for j in range(n_b):
                solutions.beta[a, second.rows[left + j]] = variables.beta[n_a + j]
            solutions.intercept[a, b] = certificate.intercept
            solutions.status[a, b] = certificate.status
            solutions.gap[a, b] = certificate.gap
            solutions.margin[a, b] = certificate.margin


@inner
def _copy(source: Floats, destination: Floats) -> None:
    for i in range(len(source)):
        destination[i] = source[i]


@inner
def _compute_gradient(K: Floats, variables: Variables) -> None:
    for i in range(len(K)):
        variables.gradient[i] = -variables.target[i]
    for i in range(len(K)):
        if variables.beta[i] != 0:
            add_multiple(variables.gradient, variables.beta[i], K[i])


@compiled
def _solve(K: Floats, variables: Variables) -> Certificate:
    """SMO from β = 0, and the active-set method if that is slow to finish."""
    beta, _, _, lower, upper = variables
    n, largest = len(K), 0.0
    for i in range(n):
        largest = max(largest, abs(K[i, i]))
    rounding = np.full(n, EPSILON * largest)

    _compute_gradient(K, variables)
    if not move_pairs(K, variables, tuning.SMO_TOLERANCE, tuning.SMALL_PAIR_SMO_STEPS * n):
        already_free, count = np.empty(n, np.intp), 0
        for i in range(n):
            if lower[i] < beta[i] < upper[i]:
                already_free[count] = i
                count += 1
        gram = Gram(K, np.bool_(False))
        free = FreeSet(np.zeros(n + 2, np.intp), np.empty((n + 3, n + 3)), np.empty(n + 2))
        count = add_independent(gram, free, np.intp(0), already_free[:count])
        max_steps = tuning.SMALL_FIT_STEPS_PER_POINT * n + tuning.SMALL_FIT_EXTRA_STEPS
        minimise(gram, variables, free, count, Stopping(tuning.TOLERANCE, rounding, max_steps))

    _compute_gradient(K, variables)  # afresh, without the rounding errors of the single steps
    error = 0.0
    for i in range(n):
        error += rounding[i] * abs(beta[i])
    return certify(variables, error)
