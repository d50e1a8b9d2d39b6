"""Choose the working set of a round, and optimise it by SMO or by the active-set method."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.svm.solution import UNCONVERGED, Floats, Indices
from ksvm_exp.svm.solver import active_set, smo, tuning
from ksvm_exp.svm.solver.active_set import FreeSet, Gram, add_independent
from ksvm_exp.svm.solver.kernel_values import KernelValues
from ksvm_exp.svm.solver.variables import Variables

# ---- Choosing: the free variables, and those that are nearest to violating the KKT conditions.


@dataclass
class History:
    """Statistics of the rounds so far, from which the next working set is chosen."""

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


# ---- Optimising.


def run_smo(K: Floats, variables: Variables, tolerance: float, max_steps: int) -> bool:
    """Run SMO in place, and return whether it reached the tolerance within `max_steps`."""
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
    """Run the active-set method in place, and return its status."""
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


class MixedPrecisionSMO:
    """SMO in float32 on the variables `chosen`, with an answer that is good to float64.

    SMO's time goes to reading rows of K, so float32 halves it. After a run, every gradient is
    updated from the cached float64 values. The next run therefore corrects the rounding errors of
    the last, and the certificate never sees them.
    """

    def __init__(
        self, values: KernelValues, variables: Variables, chosen: Indices, largest_norm: float
    ) -> None:
        self.values, self.variables, self.chosen = values, variables, chosen
        # K is divided and β multiplied by this, to stay in range. A power of 2 rounds nothing.
        self.unit = 2.0 ** math.frexp(largest_norm**2)[1]
        self.K = values.kept_gram(chosen, 1 / self.unit)
        self._start_run()

    def _start_run(self) -> None:
        part = self.variables.select(self.chosen)
        self.part = Variables(
            beta=self.unit * part.beta,
            gradient=(part.gradient - _free_level(part)).astype(np.float32),
            target=part.target,
            lower=self.unit * part.lower,
            upper=self.unit * part.upper,
        )

    def run(self, tolerance: float, max_steps: int) -> bool:
        """As `run_smo`, in the time of `max_steps` in float64. `accept` keeps the progress."""
        self.part.gradient[:] -= _free_level(self.part)
        K: NDArray[Any] = self.K  # the loop is compiled for float32 too
        return run_smo(K, self.part, tuning.FLOAT32_AIM * tolerance, 2 * max_steps)

    def accept(self) -> bool:
        """Keep the progress if, in float64, it lowered the objective. Returns whether it did."""
        beta, gradient = self.variables.beta, self.variables.gradient
        found = self.part.beta / self.unit
        change = np.zeros(len(beta))
        change[self.chosen] = found - beta[self.chosen]
        outputs = self.values.kept_outputs(change)
        slopes = gradient - _free_level(self.variables) + outputs / 2
        is_better = bool(change @ slopes < 0)
        if is_better:
            beta[self.chosen] = found
            gradient += outputs
        self._start_run()
        return is_better


def _free_level(variables: Variables) -> float:
    """The mean gradient of the free variables. Subtracting it leaves float32 the most digits."""
    gradients = variables.gradient[variables.is_free()]
    return float(gradients.mean()) if len(gradients) else 0.0
