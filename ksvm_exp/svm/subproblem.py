"""Optimise the variables of one working set, by SMO or by the active-set method."""

import numpy as np

from ksvm_exp.svm import active_set, smo, tuning
from ksvm_exp.svm.free_set import FreeSet, Gram, add_independent
from ksvm_exp.svm.solution import UNCONVERGED, Floats, Indices
from ksvm_exp.svm.variables import Variables


def run_smo(K: Floats, variables: Variables, tolerance: float, max_steps: int) -> bool:
    """Returns whether SMO reached the tolerance. If not, its progress is kept all the same."""
    per_call = tuning.WORK_PER_CALL // (4 * len(K))
    for steps_left in range(max_steps, 0, -per_call):
        if smo.move_pairs(K, variables, tolerance, min(steps_left, per_call)):
            return True
    return False


def give_head_start(K: Floats, variables: Variables) -> bool:
    """A few cheap steps of SMO before the active-set method. Returns whether they were kept."""
    n_free = np.count_nonzero(variables.is_free())
    steps_to_bound = float(variables.upper.max()) * float(K.diagonal().max())
    if n_free < tuning.HEAD_START_FROM or not steps_to_bound <= tuning.HEAD_START_REACH:
        return False
    beta, gradient = variables.beta.copy(), variables.gradient.copy()
    run_smo(K, variables, tuning.ROUGH_TOLERANCE, tuning.HEAD_START_STEPS * int(n_free))
    if np.count_nonzero(variables.is_free()) > tuning.HEAD_START_STRANDED * n_free:
        variables.beta[:], variables.gradient[:] = beta, gradient
        return False
    return True


def run_active_set(gram: Gram, variables: Variables, tolerance: float, rounding: Floats) -> int:
    """Returns the status with which the method ended."""
    size = len(variables.beta)
    order = min(len(gram.rows), size) + 3
    free = FreeSet(np.zeros(size + 2, np.intp), np.empty((order, order)), np.empty(size + 2))
    per_call = max(tuning.WORK_PER_CALL // (2 * gram.rows.size), 1)

    already_free, count = np.flatnonzero(variables.is_free()), 0
    if not gram.is_linear and _factor_at_once(gram.rows, already_free, free.factor):
        count = len(already_free)
        free.members[:count] = already_free
    for start in range(count, len(already_free), per_call):
        count = add_independent(gram, free, count, already_free[start : start + per_call])

    for steps_left in range(tuning.most_active_set_steps(size), 0, -per_call):
        stopping = active_set.Stopping(tolerance, rounding, min(steps_left, per_call))
        status, count = active_set.minimise(gram, variables, free, count, stopping)
        if status != UNCONVERGED:
            break
    return status


def _factor_at_once(K: Floats, members: Indices, factor: Floats) -> bool:
    """Factor the free set by LAPACK, which is much faster. Returns whether it was independent."""
    if not tuning.FEWEST_FOR_LAPACK <= len(members) <= tuning.MOST_FOR_LAPACK:
        return False
    block = K.take(members, axis=0).take(members, axis=1)
    seen_from_anchor = block[1:, 1:] - block[1:, :1]
    seen_from_anchor -= block[:1, 1:] - block[0, 0]
    try:
        upper = np.linalg.cholesky(seen_from_anchor.T).T
    except np.linalg.LinAlgError:
        return False
    factor[1 : len(members), 1 : len(members)] = upper
    smallest_pivots = tuning.FLAT_PIVOT * (block.diagonal()[1:] + block[0, 0])
    return bool((upper.diagonal() ** 2 > smallest_pivots).all())
