"""Many small fits, wholly in compiled code.

Such a fit takes microseconds, so Python would be most of its cost. A fit that does not end as
optimal is left to the general solver.
"""

from typing import NamedTuple

import numpy as np

from ksvm_exp.svm.jit import compiled, inner
from ksvm_exp.svm.solution import EPSILON, Floats, Indices
from ksvm_exp.svm.solver import tuning
from ksvm_exp.svm.solver.active_set import (
    FreeSet,
    Gram,
    Stopping,
    add_independent,
    add_multiple,
    dot,
    minimise,
)
from ksvm_exp.svm.solver.smo import move_pairs
from ksvm_exp.svm.solver.tuning import SMALL_FIT_EXTRA_STEPS, SMALL_FIT_STEPS_PER_POINT, TOLERANCE
from ksvm_exp.svm.solver.variables import Certificate, Variables, certify

# ---- The linear kernel, on many samples.


class LinearSolutions(NamedTuple):
    """Each array is indexed by the sample, and then by the rung."""

    beta: Floats
    w: Floats
    intercept: Floats
    status: Indices
    gap: Floats
    margin: Floats
    n_train_errors: Indices


def solve_small_linear(X: Floats, y: Floats, rungs: Indices, C: float) -> LinearSolutions:
    """A ladder for each of the samples X[s], y[s]."""
    shape = len(X), len(rungs)
    solutions = LinearSolutions(
        beta=np.zeros((len(X), len(rungs), rungs[-1])),
        w=np.zeros((len(X), len(rungs), X.shape[2])),
        intercept=np.empty(shape),
        status=np.empty(shape, np.intp),
        gap=np.empty(shape),
        margin=np.empty(shape),
        n_train_errors=np.empty(shape, np.intp),
    )
    _solve_each(X, y, rungs, C, solutions.beta)
    _certify_each(X, y, rungs, C, solutions)
    return solutions


@compiled
def _solve_each(X: Floats, y: Floats, rungs: Indices, C: float, betas: Floats) -> None:
    size, d = betas.shape[2], X.shape[2]
    lower, upper, rounding = np.empty(size), np.empty(size), np.empty(size)
    free = FreeSet(np.empty(size + 2, np.intp), np.empty((d + 3, d + 3)), np.empty(size + 2))
    for s in range(len(X)):
        free.members[0] = 0
        count, last_n = np.intp(1), 0
        for r, n in enumerate(rungs):
            beta, gradient, rows = betas[s, r, :n], np.empty(n), np.empty((d, n))
            largest_norm = 0.0
            for i in range(n):
                beta[i] = betas[s, r - 1, i] if i < last_n else 0.0
                lower[i], upper[i] = (0.0, C) if y[s, i] > 0 else (-C, 0.0)
                gradient[i] = -y[s, i]
                square = 0.0
                for k in range(d):
                    rows[k, i] = X[s, i, k]
                    square += rows[k, i] ** 2
                rounding[i] = np.sqrt(square)
                largest_norm = max(largest_norm, rounding[i])
            for i in range(n):
                rounding[i] *= EPSILON * largest_norm
            for k in range(d):
                add_multiple(gradient, dot(rows[k], beta), rows[k])

            variables = Variables(beta, gradient, y[s], lower, upper)
            max_steps = SMALL_FIT_STEPS_PER_POINT * n + SMALL_FIT_EXTRA_STEPS
            stopping = Stopping(TOLERANCE, rounding, max_steps)
            _, count = minimise(Gram(rows, np.bool_(True)), variables, free, count, stopping)
            last_n = n


@compiled
def _certify_each(
    X: Floats, y: Floats, rungs: Indices, C: float, solutions: LinearSolutions
) -> None:
    """Fill in all but β, from gradients that are recomputed."""
    size, d = solutions.beta.shape[2], X.shape[2]
    lower, upper, gradient = np.empty(size), np.empty(size), np.empty(size)
    for s in range(len(X)):
        for r, n in enumerate(rungs):
            beta, w = solutions.beta[s, r, :n], solutions.w[s, r]
            mass, largest_square = 0.0, 0.0
            for i in range(n):
                if beta[i] != 0:
                    square = 0.0
                    for k in range(d):
                        w[k] += beta[i] * X[s, i, k]
                        square += X[s, i, k] ** 2
                    mass += abs(beta[i]) * np.sqrt(square)
                    largest_square = max(largest_square, square)
            for i in range(n):
                lower[i], upper[i] = (0.0, C) if y[s, i] > 0 else (-C, 0.0)
                output = 0.0
                for k in range(d):
                    output += w[k] * X[s, i, k]
                gradient[i] = output - y[s, i]

            rounding = EPSILON * mass * np.sqrt(largest_square)
            certificate = certify(Variables(beta, gradient, y[s], lower, upper), rounding)
            solutions.intercept[s, r] = certificate.intercept
            solutions.status[s, r] = certificate.status
            solutions.gap[s, r] = certificate.gap
            solutions.margin[s, r] = certificate.margin
            solutions.n_train_errors[s, r] = certificate.n_train_errors


# ---- The pairs of many small classes, on shared kernel values. 100 classes make 4,950 pairs.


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

    _compute_gradient(K, variables)  # recompute, without the rounding errors of the single steps
    error = 0.0
    for i in range(n):
        error += rounding[i] * abs(beta[i])
    return certify(variables, error)
