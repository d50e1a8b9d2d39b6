"""Many small fits with the linear kernel, wholly in compiled code.

Such a fit takes microseconds, so Python would be most of its cost. A fit that does not end as
optimal is left to the general solver.
"""

from typing import NamedTuple

import numpy as np

from ksvm_exp.svm.active_set import Stopping, minimise
from ksvm_exp.svm.certificate import certify
from ksvm_exp.svm.free_set import FreeSet, Gram, add_multiple, dot
from ksvm_exp.svm.jit import compiled
from ksvm_exp.svm.solution import EPSILON, Floats, Indices
from ksvm_exp.svm.tuning import SMALL_FIT_EXTRA_STEPS, SMALL_FIT_STEPS_PER_POINT, TOLERANCE
from ksvm_exp.svm.variables import Variables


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
    """Fill in all but β, from gradients that are computed afresh."""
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
