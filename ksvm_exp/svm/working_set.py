"""Choose the variables that a round optimises: the free ones, and those nearest to violating."""

from dataclasses import dataclass

import numpy as np

from ksvm_exp.svm import tuning
from ksvm_exp.svm.solution import Floats, Indices
from ksvm_exp.svm.variables import Variables


@dataclass
class History:
    """What the rounds so far have shown of a problem, which steers the next one."""

    intercept: float = 0.0  # the best guess of b
    rounds: int = 0  # finished in this stage
    last_stage_rounds: int = 0
    smo_from: int = tuning.SMO_FROM  # raised where K has proved ill-conditioned


def rank_variables(variables: Variables, history: History) -> tuple[Floats, int]:
    """How much each variable belongs in the working set, and the size that it should have."""
    beta, gradient, _, lower, upper = variables
    n = len(beta)
    if n <= tuning.CANDIDATES:
        return np.zeros(n), n
    slope = gradient + history.intercept
    can_rise, can_fall = beta < upper, beta > lower
    urge_to_rise = np.where(can_rise, -slope, -np.inf)
    urge_to_fall = np.where(can_fall, slope, -np.inf)
    urgency = np.maximum(urge_to_rise, urge_to_fall)

    is_free = can_rise & can_fall
    n_free = int(np.count_nonzero(is_free))
    n_violators = int(np.count_nonzero((urgency > 0) & ~is_free))
    wanted = n_free + _candidates(n_free, n_violators, history)
    size = min(wanted - wanted % 8, tuning.LARGEST_WORKING_SET, n)  # 8 floats are a cache line
    if n_free + tuning.CANDIDATES // 2 <= size:
        urgency[is_free] = np.inf
    # This pair alone ensures progress.
    urgency[urge_to_rise.argmax()] = urgency[urge_to_fall.argmax()] = np.inf
    return urgency, size


def _candidates(n_free: int, n_violators: int, history: History) -> int:
    """How many variables join the free ones."""
    if n_free < history.smo_from:
        wanted = 2 * n_violators
    elif history.rounds > 0 or history.last_stage_rounds > 1:
        wanted = n_violators + n_free // tuning.FREE_PER_SPARE_IN_LATER_ROUNDS
    else:
        wanted = n_violators + n_free // tuning.FREE_PER_SPARE
    most = 2 * max(n_free, tuning.VIOLATORS)
    doublings = min(history.rounds // tuning.ROUNDS_PER_DOUBLING, tuning.MOST_DOUBLINGS)
    return min(max(wanted, tuning.CANDIDATES), most) * 2**doublings


def most_urgent(urgency: Floats, size: int) -> Indices:
    n = len(urgency)
    if size >= n:
        return np.arange(n)
    return np.sort(np.argpartition(urgency, n - size)[n - size :])
