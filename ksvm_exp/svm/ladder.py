"""Fit a support vector classifier at every rung of a ladder of sample sizes."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian, Kernel, Linear
from ksvm_exp.svm import blocks, smo, tuning
from ksvm_exp.svm.decision import predict_ladder
from ksvm_exp.svm.dual import Dual
from ksvm_exp.svm.hard_margin import mend_hard_margins, on_distinct_rows
from ksvm_exp.svm.kernel_values import KernelValues
from ksvm_exp.svm.small_linear import solve_small_linear
from ksvm_exp.svm.solution import (
    OPTIMAL,
    STATUS_NAMES,
    UNCONVERGED,
    Floats,
    Indices,
    Solution,
    as_floats,
)
from ksvm_exp.svm.variables import Variables


def solve_ladder(
    kernel: Kernel, X: Floats, y: Floats, rungs: Sequence[int], C: float | Floats
) -> list[Solution]:
    """Fit X[:n], y[:n] for each n of the ascending `rungs`, each from the last one's solution.

    y holds ±1. C is one positive number or one for each row; ∞ is the hard margin. A rung's
    solution does not depend on later rungs or rows, down to the last bit.
    """
    if len(rungs) == 0:
        return []
    X, y, sizes, C = checked_ladder(X, y, rungs, C)

    solutions: list[Solution] = []
    if type(kernel) is Linear and X.shape[1] <= tuning.LARGEST_LINEAR_D and isinstance(C, float):
        solutions = _small_linear_rungs(X, y, sizes[sizes <= tuning.SMALL_LINEAR_N], C)
    if len(solutions) == len(sizes):
        return solutions

    is_hard = bool(np.isinf(C).all())
    rest = sizes[len(solutions) :].tolist()
    attempts: Iterator[Solution]
    if is_hard and not solutions:
        attempts = on_distinct_rows(kernel, X, y, rest)
    else:
        dual = Dual(KernelValues(kernel, X), Variables.for_labels(y, C))
        if solutions:
            dual.resume(solutions[-1], int(sizes[len(solutions) - 1]))
        attempts = (dual.solve(n) for n in rest)
    if is_hard:
        return solutions + mend_hard_margins(kernel, X, y, rest, attempts)
    return solutions + list(attempts)


def checked_ladder(
    X: Floats, y: NDArray[np.number], rungs: Sequence[int], C: float | Floats
) -> tuple[Floats, Floats, Indices, float | Floats]:
    """The arguments as the solver needs them, without the rows beyond the top rung."""
    sizes = np.asarray(rungs, dtype=np.intp)
    if sizes[0] < 1 or sizes[-1] > min(len(X), len(y)) or (sizes[1:] < sizes[:-1]).any():
        raise InputError(f"rungs must ascend from 1 to at most {len(X)}, not {sizes.tolist()}.")
    top = sizes[-1]
    C = C[:top] if isinstance(C, np.ndarray) else float(C)
    if not np.all(C > 0):
        raise InputError(f"C must be positive, or inf for a hard margin, not {np.min(C)}.")
    return as_floats(X[:top]), as_floats(y[:top]), sizes, C


def _small_linear_rungs(X: Floats, y: Floats, sizes: Indices, C: float) -> list[Solution]:
    """The leading rungs that the compiled ladder solves. Any trouble is left to `Dual`."""
    if len(sizes) == 0:
        return []
    found = solve_small_linear(X[None], y[None], sizes, C)
    solutions = []
    for rung, beta in enumerate(found.beta[0]):
        if found.status[0, rung] != OPTIMAL:
            break
        support = beta.nonzero()[0]
        solution = Solution(
            support=support,
            dual_coef=beta[support],
            intercept=float(found.intercept[0, rung]),
            status="optimal",
            gap=float(found.gap[0, rung]),
            margin=float(found.margin[0, rung]),
            n_train_errors=int(found.n_train_errors[0, rung]),
        )
        solutions.append(solution)
    return solutions


def solve_linear_batch(X: Floats, y: Floats, C: float) -> tuple[Floats, Floats, NDArray[np.str_]]:
    """Independent small linear fits of X (B, N, d) and y (B, N): w (B, d), b (B,), status (B,)."""
    X, y = as_floats(X), as_floats(y)
    if X.ndim != 3 or y.shape != X.shape[:2] or y.shape[1] == 0:
        raise InputError(f"X must be (B, N, d) and y (B, N), not {X.shape} and {y.shape}.")
    if not C > 0:
        raise InputError(f"C must be positive, or inf for a hard margin, not {C}.")
    n_samples, n, d = X.shape
    W, b = np.empty((n_samples, d)), np.empty(n_samples)
    codes = np.full(n_samples, UNCONVERGED)
    if d <= tuning.LARGEST_LINEAR_D and n <= tuning.SMALL_LINEAR_N_IN_BATCH:
        per_call = max(tuning.WORK_PER_CALL // (n * n * (d + 4)), 1)
        for start in range(0, n_samples, per_call):
            part = slice(start, start + per_call)
            found = solve_small_linear(X[part], y[part], np.array([n], dtype=np.intp), float(C))
            W[part], b[part], codes[part] = found.w[:, 0], found.intercept[:, 0], found.status[:, 0]
    status = np.array(STATUS_NAMES)[codes]
    for s in np.flatnonzero(codes != OPTIMAL):
        (solution,) = solve_ladder(Linear(), X[s], y[s], [n], C)
        if solution.normal is None:
            W[s] = solution.dual_coef @ X[s, solution.support]
        else:
            W[s] = solution.normal
        b[s], status[s] = solution.intercept, solution.status
    return W, b, status


def warm_up() -> None:
    """Compile every loop that a study needs, or load it from the cache.

    Call this before starting workers.
    """
    X, y = np.array([[0.0], [1.0], [2.0], [3.0]]), np.array([-1.0, -1.0, 1.0, 1.0])
    solve_ladder(Linear(), X, y, [4], 1.0)
    for points in (X, np.tile(X, 8)):
        predict_ladder(Gaussian(), points, solve_ladder(Gaussian(), points, y, [3, 4], 1.0), points)
    # Distant points are all free, which calls for SMO, and then for kept kernel values.
    n = 2 * tuning.CANDIDATES
    solve_ladder(Gaussian(), np.arange(float(n))[:, None], np.resize([-1.0, 1.0], n), [n], 100.0)
    smo.move_pairs(np.eye(4), Variables.for_labels(y, 1.0), tuning.SMO_TOLERANCE, 1)
    blocks.gram(Gaussian(), X, X)
