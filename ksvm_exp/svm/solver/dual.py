"""Solve a large dual problem as a series of small ones, so that memory stays bounded.

The sample grows in *stages*, each a warm start for the next. A stage runs *rounds* until the KKT
conditions hold. A round optimises a working set, and then updates the other variables' gradients.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ksvm_exp.svm.gram import feature_norms
from ksvm_exp.svm.solution import (
    EPSILON,
    NOT_SEPARABLE,
    OPTIMAL,
    STATUS_NAMES,
    UNCONVERGED,
    Floats,
    Indices,
    Solution,
)
from ksvm_exp.svm.solver import tuning
from ksvm_exp.svm.solver.kernel_values import KernelValues
from ksvm_exp.svm.solver.variables import Variables, certify
from ksvm_exp.svm.solver.working_set import (
    History,
    MixedPrecisionSMO,
    give_head_start,
    most_urgent,
    rank_variables,
    run_active_set,
    run_smo,
)


class Dual:
    """The problem of variables.py on its first n variables, where n only ever grows.

    The optimum for n, padded with zeros, is feasible for any larger n, so each `solve` starts
    from the last.
    """

    def __init__(
        self,
        values: KernelValues,
        variables: Variables,
        smo_tolerance: float = tuning.SMO_TOLERANCE,
    ) -> None:
        self.values, self.smo_tolerance = values, smo_tolerance
        self.all_variables = variables
        self.n, self.variables = 0, variables.select(slice(0))
        self.norms = np.empty(len(variables.beta))  # ‖φ(x)‖
        self.history = History()
        self.rounding = 0.0  # the error that float64 may leave in a gradient
        self.tolerance = tuning.TOLERANCE  # what the last round aimed at
        self.round_status = OPTIMAL  # how the last round ended

    def solve(self, n: int) -> Solution:
        """The optimum for n, or else the best that was found."""
        solution = self._run_stages(n)
        if self.rounding > tuning.ACCEPTED_ROUNDING:
            is_soft = np.isfinite(self.variables.upper - self.variables.lower).all()
            if is_soft:
                return self._better_with_smaller_bounds(solution)
        return solution

    def resume(self, start: Solution, n: int) -> None:
        """Warm-start from a solution for the first n variables."""
        self._grow(n)
        self.variables.beta[start.support] = start.dual_coef
        self.variables.gradient[:] += self.values.outputs(
            np.arange(n), start.support, start.dual_coef
        )
        self.history.intercept = start.intercept

    def _run_stages(self, n: int) -> Solution:
        while True:
            self._grow(self._next_stage(n))
            solution = self._run_rounds()
            if self.n == n or solution.status == "not_separable":
                return solution

    def _next_stage(self, n: int) -> int:
        """The next size on the way to n: at most double, and with few enough new violators."""
        size = n
        while size > max(2 * self.n + 1, tuning.CANDIDATES):
            size //= 2
        # New points will violate about as often as the present ones are at their bound C.
        beta, _, _, lower, upper = self.variables
        at_bound = np.count_nonzero(abs(beta) == upper - lower)
        pieces = math.ceil((size - self.n) * at_bound / max(self.n * tuning.VIOLATORS, 1))
        return self.n + math.ceil((size - self.n) / max(pieces, 1))

    def _grow(self, n: int) -> None:
        if n <= self.n:
            return
        new, support = np.arange(self.n, n), np.flatnonzero(self.variables.beta != 0)
        self.n, self.variables = n, self.all_variables.select(slice(n))
        self.norms[new] = feature_norms(self.values.kernel, self.values.points(new))
        beta, gradient = self.variables.beta, self.variables.gradient
        if self._keep_values():
            gradient[new] += self.values.kept_outputs(beta, new[0])
        else:
            gradient[new] += self.values.outputs(new, support, beta[support])

    def _keep_values(self) -> bool:
        """Cache the Gram matrix if enough variables are free for SMO. Returns whether it did."""
        if self.n <= self.history.smo_from:
            return False
        n_free = int(np.count_nonzero(self.variables.is_free()))
        return n_free >= self.history.smo_from and self.values.keep(self.n, n_free)

    def _run_rounds(self) -> Solution:
        """Run rounds until the KKT conditions hold, or a round makes no progress."""
        beta, history = self.variables.beta, self.history
        history.rounds, self.round_status = 0, OPTIMAL
        while True:
            support = np.flatnonzero(beta != 0)
            norms = self.norms[support]
            self.rounding = EPSILON * norms.max(initial=0.0) * float(norms @ np.abs(beta[support]))
            certificate = certify(self.variables, self.rounding)
            slack = self.rounding
            if history.rounds == 0:  # However large the rounding errors, new points get one round.
                slack = min(slack, tuning.LOOSEST_TOLERANCE)
            is_solved = certificate.violation <= 2 * (self.tolerance + slack)
            if is_solved or self.round_status != OPTIMAL:
                break
            if history.rounds > tuning.most_rounds(self.n):
                self.round_status = UNCONVERGED
                break
            # New points can pull the estimate of b far off; the last optimum's is a better guide.
            if history.rounds > 0:
                history.intercept = certificate.intercept
            self.round_status = self._round(certificate.violation)
            history.rounds += 1

        history.intercept, history.last_stage_rounds = certificate.intercept, history.rounds
        status = NOT_SEPARABLE if self.round_status == NOT_SEPARABLE else certificate.status
        return Solution(
            support=support,
            dual_coef=beta[support],
            intercept=certificate.intercept,
            status=STATUS_NAMES[status],
            gap=certificate.gap,
            margin=certificate.margin,
            n_train_errors=certificate.n_train_errors,
        )

    def _round(self, violation: float) -> int:
        """Optimise some variables, and update every gradient. Returns how that ended."""
        n = self.n
        urgency, size = rank_variables(self.variables, self.history)
        # Where the last stage needed a second round, so will this: the first may be rough.
        expects_another = self.history.last_stage_rounds > 1 and size < n
        is_rough = expects_another and violation > tuning.ROUGH_FROM_VIOLATION
        is_kept = self._keep_values()
        if is_kept and self._smo_in_float32_suffices(most_urgent(urgency, size), is_rough):
            return OPTIMAL

        before = self.variables.beta.copy()
        n_near = max(n // tuning.POINTS_PER_NEAR_POINT, tuning.NEAR_MULTIPLE * size)
        if not self.values.is_linear and n >= tuning.NEAR_MULTIPLE * n_near:
            chosen, is_rough = most_urgent(urgency, n_near), False
            status = self._optimise_near(chosen)
        else:
            chosen = most_urgent(urgency, size)
            status = self._optimise_working_set(chosen, is_rough, tries_smo=not is_kept)
        change = self.variables.beta - before
        self._update_others(chosen, change)
        is_stuck = status == OPTIMAL and not change.any() and not is_rough
        return UNCONVERGED if is_stuck else status

    def _update_others(self, chosen: Indices, change: Floats) -> None:
        """Bring the gradients of the variables that were not chosen up to date."""
        beta, gradient, target, _, _ = self.variables
        if self.values.uses_points:
            X = self.values.first_points(self.n)
            gradient[:] = X @ (beta @ X) - target
        elif len(chosen) < self.n:
            is_other = np.ones(self.n, dtype=bool)
            is_other[chosen] = False
            others, moved = np.flatnonzero(is_other), np.flatnonzero(change != 0)
            gradient[others] += self.values.outputs(others, moved, change[moved])

    def _optimise_working_set(self, chosen: Indices, is_rough: bool, tries_smo: bool) -> int:
        """Optimise these variables with the others held still."""
        gram, part = self.values.gram(chosen), self.variables.select(chosen)
        start = part.beta.copy()
        if tries_smo and not gram.is_linear and self._smo_suffices(gram.rows, part, is_rough):
            status, self.tolerance = OPTIMAL, self.smo_tolerance
        else:
            # The rounding error that each of these variables causes, and that of all the others.
            own = EPSILON * self.norms[chosen].max() * self.norms[chosen]
            others = max(self.rounding - float(own @ np.abs(start)), 0.0)
            tolerance = tuning.ROUGH_TOLERANCE if is_rough else tuning.TOLERANCE
            tolerance += min(others, tuning.LOOSEST_TOLERANCE)
            status = run_active_set(gram, part, tolerance, own)
            self.tolerance = tuning.TOLERANCE

        self.variables.beta[chosen] = part.beta
        if not gram.is_linear:  # recompute, without the rounding errors of the single steps
            self.variables.gradient[chosen] += (part.beta - start) @ gram.rows
        return status

    def _smo_suffices(self, K: Floats, part: Variables, is_rough: bool) -> bool:
        """Run SMO as far as it pays. Returns whether the active-set method can be spared."""
        n_free = int(np.count_nonzero(part.is_free()))
        if n_free < self.history.smo_from:
            return give_head_start(K, part) and is_rough and self.history.rounds < 2
        return self._run_smo_phases(partial(run_smo, K, part), n_free, len(K), is_rough)

    def _smo_in_float32_suffices(self, chosen: Indices, is_rough: bool) -> bool:
        """Run float32 SMO on cached values, and update all gradients. Returns whether it ended."""
        n_free = int(np.count_nonzero(self.variables.is_free()))
        smo = MixedPrecisionSMO(self.values, self.variables, chosen, self.norms[chosen].max())
        is_reached = self._run_smo_phases(smo.run, n_free, len(chosen), is_rough)
        self.tolerance = self.smo_tolerance
        if not (smo.accept() and is_reached):
            return False
        # A long run leaves errors of float32 beyond the tolerance. A short second one mends them.
        tolerance = self.smo_tolerance + self.rounding
        if not is_rough and certify(self.variables.select(chosen), 0.0).violation > tolerance:
            is_reached = smo.run(tolerance, tuning.factoring_cost(n_free))
            return smo.accept() and is_reached
        return True

    def _run_smo_phases(
        self, run: Callable[[float, int], bool], n_free: int, size: int, is_rough: bool
    ) -> bool:
        """Run SMO to a rough tolerance and then to the full one. Returns whether it got there.

        SMO finds out quickly which variables are free, but its last digits can be slow. So each
        phase gets about the time that the active-set method would take over it.
        """
        factoring = tuning.factoring_cost(n_free)
        if not run(tuning.ROUGH_TOLERANCE, factoring + tuning.pivoting_cost(n_free, size)):
            self.history.smo_from = int(n_free * tuning.SMO_RETRY_GROWTH)
            return False
        return is_rough or run(self.smo_tolerance + self.rounding, factoring)

    def _optimise_near(self, chosen: Indices) -> int:
        """Run the rounds on the points near the margin alone. The rest then need one update."""
        part = self.variables.select(chosen)
        near = Dual(self.values.restricted(chosen), part, self.smo_tolerance)
        near.n, near.variables, near.norms = len(chosen), part, self.norms[chosen]
        near.history = replace(self.history, last_stage_rounds=2)
        near._run_rounds()
        self.variables.beta[chosen], self.variables.gradient[chosen] = part.beta, part.gradient
        self.history.smo_from, self.tolerance = near.history.smo_from, near.tolerance
        return near.round_status

    def _better_with_smaller_bounds(self, solution: Solution) -> Solution:
        """Where rounding spoils `solution`, refit with a smaller C and return the better one."""
        _, _, target, lower, upper = self.variables
        shrink = tuning.RECOVERED_ROUNDING / self.rounding
        variables = Variables.at_zero(target, shrink * lower, shrink * upper)
        smaller = Dual(self.values.restricted(np.arange(self.n)), variables, self.smo_tolerance)
        candidate = smaller._run_stages(self.n)
        primal, dual = self._objectives(candidate)
        if not primal < self._objectives(solution)[0]:
            return solution
        gap = primal / dual - 1 if dual > 0 else np.inf
        return replace(candidate, status="unconverged", gap=gap)

    def _objectives(self, solution: Solution) -> tuple[float, float]:
        """The primal and the dual objective."""
        _, _, target, lower, upper = self.variables
        support, beta = solution.support, solution.dual_coef
        outputs = self.values.outputs(np.arange(self.n), support, beta)
        slope = outputs + solution.intercept - target
        loss = -slope @ np.where(slope > 0, lower, upper)
        half_norm = abs(beta @ outputs[support]) / 2
        return float(half_norm + loss), float(beta @ target[support] - half_norm)
