"""`focus=true`: a few trials at every rung, and all of them only where they decide an asked N.

N and its interval are read off the rungs on either side of them. Those rungs are found with ever
more trials, and then their neighbours get all the trials too, until they enclose the whole
interval. Such a rung holds the very rows that a run without `focus` has there, so the choice of
rungs does not flatter the interval.
"""

import math

import numpy as np
from scipy import special

from ksvm_exp.analysis.cell_results import CellResults, is_split
from ksvm_exp.analysis.complexity import last_true
from ksvm_exp.analysis.tail import reaches, trials_needed
from ksvm_exp.study.cells import Cell

FEW_TRIALS = 8
SLOW_SECONDS = 60  # of CPU time, beyond which `focus` is suggested
_GROWTH = 5  # of a rung's trials, from one step to the next
_PLAINLY = 1e-3  # the p-value at which the last rung's failures end a cell early
_RUNGS_PER_EPS, _RUNGS_PER_DELTA = 2, 1  # that get all the trials, typically


def guess_quantile(excess: np.ndarray, share: float) -> float:
    """The excess that `share` of all trials exceed, by a normal tail if these are too few."""
    rank = share * (len(excess) + 1)
    seen = float(np.sort(excess)[-min(max(round(rank), 1), len(excess))])
    if rank >= 1 or math.isinf(seen):
        return seen
    return max(seen, float(excess.mean() - special.ndtri(share) * excess.std()))


def more_trials(results: CellResults, eps: float, delta: float) -> dict[int, int]:
    """The rungs that need more trials to decide N(ε, δ), with how many each is to have."""
    tail, full = results.plain, results.request.trials
    assert tail is not None
    counts, top = tail.counts, len(tail.rungs) - 1
    views = [tail, *tail.alternatives()]
    guesses = np.array([guess_quantile(tail.excess_at(i), delta) for i in range(top + 1)])
    (last,) = last_true(reaches(guesses[None], eps))
    left, right = max(last, 0), min(last + 1, top)  # the last rung that seems to fail, and the next
    fewest = int(min(counts[left], counts[right]))
    if fewest < full:
        failures = min(view.failures(eps)[top] for view in views)
        if last == top and special.bdtrc(failures - 1, fewest, delta) < _PLAINLY:
            return {}
        count = full  # the first of …, 1/25, 1/5 and all of the trials that doubles their number
        while count >= 2 * _GROWTH * fewest:
            count = math.ceil(count / _GROWTH)
        due = [i for i in (left, right) if counts[i] == fewest]
        if count == full:  # the nearer to ε goes first, and shows on which side N lies
            due = [min(due, key=lambda i: abs(guesses[i] - eps))]
        return {int(tail.rungs[i]): count for i in due}

    # The interval starts after the last rung that surely fails, and ends after the last that may.
    bands = [view.quantiles(delta) for view in views]
    limits = np.array([np.min([b.low for b in bands], 0), np.max([b.high for b in bands], 0)])
    surely_fails, may_fail = last_true(reaches(limits, eps) & (counts == full))
    has_upper_limit = full >= trials_needed(delta)
    end = may_fail + 1 if has_upper_limit else right
    thin = np.flatnonzero(counts < full)
    below, above = thin[thin < left][-1:], thin[thin > right][:1]
    due = [*below[below > surely_fails], *above[above <= end]]
    if not due and has_upper_limit:
        # Between far rungs the interval allows for a bend, which only the next rungs can bound.
        found = results.estimate(eps, delta)
        if found.status == "too_few_trials":
            due = [*below, *above]
        elif found.wide_brackets and not found.by_tail:
            due = [i for i in thin if i in (left - 1, right + 1)]
    return {int(tail.rungs[i]): full for i in due}


def share_with_focus(cell: Cell, rungs: int) -> float:
    """A guess at the share of a cell's fits that `focus` would still make, on so many rungs."""
    settings = cell.settings
    if cell.problem.learner.warm_start or is_split(cell.info, min(settings.delta)):
        return 1.0
    full = len(settings.eps) * (_RUNGS_PER_EPS + _RUNGS_PER_DELTA * len(settings.delta))
    return min(full / rungs + FEW_TRIALS / settings.trials, 1.0)


def focus_hint(cpu_seconds: float, share: float) -> str | None:
    """Advice for a slow run, where `focus` would make only `share` of the fits."""
    if cpu_seconds < SLOW_SECONDS or share > 0.5:
        return None
    return (
        f"focus=true would skip about {1 - round(share, 1):.0%} of the trials' fits, by making "
        "most of them only near each asked N. The run then answers only this ε and δ."
    )
