"""Decide, step by step, which rows a cell needs.

A schedule yields a scope, which is the rows that it wants so far, and goes on once they are all
stored. Each decision looks only at the rows of that scope, so it does not depend on which worker
finished first, or on what an earlier command left in the directory.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum

import numpy as np
from scipy import special

from ksvm_exp.analysis.complexity import Estimate
from ksvm_exp.analysis.measured import Measured, is_split
from ksvm_exp.analysis.plain import PlainEvidence, quantile_ranks, trials_needed
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import CellInfo, Scope
from ksvm_exp.study import scouts
from ksvm_exp.study.settings import Settings

PILOT_TRIALS = 16
CLIMBS = 10
_LIMIT_FACTOR = 4  # a learner's limit is its risk at this many times the ladder's greatest N
_LIMIT_SHARE = 0.8  # or at this share of a table's rows
_LIMIT_TRIALS = 4
_TABLE_LIMIT_TRIALS = 10, 100  # at least and at most, as each has few rows to be tested on
_TRIALS_PER_LIMIT_TRIAL = 10
_FIRST_TOP = 16
_HOPELESS_TOP = 512  # where no ε can be reached, this still gives a learning curve
_PLAIN_DELTA = 0.1  # where plain trials aim when every δ is left to climbs
_TRIALS_PER_CLIMB = 50  # turns max_trials into a budget of climbs


class Stage(IntEnum):
    """Stages run in this order across all cells, so that the time left is known early."""

    LIMIT = 0
    PILOT = 1
    TRIALS = 2
    REFINE = 3
    SCOUTS = 4
    CLIMBS = 5

    @property
    def description(self) -> str:
        return {
            Stage.LIMIT: "measuring the learner's limit",
            Stage.PILOT: "finding each ladder's top",
            Stage.TRIALS: "running the trials",
            Stage.REFINE: "adding rungs or trials",
            Stage.SCOUTS: "looking beyond the last rung",
            Stage.CLIMBS: "subset simulation",
        }[self]


Steps = Iterator[tuple[Stage, Scope]]


def limit_fits(cell: CellInfo, settings: Settings) -> tuple[int, int]:
    """The size and number of the large fits that stand in for Lp(H); none if that is known."""
    if cell.best_risk is not None or settings.best_risk is not None:
        return 0, 0
    n = _LIMIT_FACTOR * settings.ladder.top
    if cell.population is None:
        return n, _LIMIT_TRIALS
    fewest, most = _TABLE_LIMIT_TRIALS
    trials = min(max(settings.trials // _TRIALS_PER_LIMIT_TRIAL, fewest), most)
    return min(n, int(_LIMIT_SHARE * cell.population)), trials


class Schedule:
    def __init__(self, cell: CellInfo, settings: Settings, rows: Rows) -> None:
        self.cell, self.settings, self.rows = cell, settings, rows
        self.scope = Scope()
        self.rungs = tuple(n for n in settings.ladder.rungs if n <= (cell.cut_at or math.inf))
        self.given_rungs = self.rungs if settings.ladder.values else ()
        self._measured = Measured(cell, self.scope, rows, settings.best_risk)
        self._split_deltas = [delta for delta in settings.delta if is_split(cell, delta)]
        self._plain_deltas = [delta for delta in settings.delta if not is_split(cell, delta)]

    def steps(self, pilot_trials: int = PILOT_TRIALS) -> Steps:
        settings = self.settings
        limit_n, limit_trials = limit_fits(self.cell, settings)
        if limit_trials:
            yield from self._ask(Stage.LIMIT, limit_n=limit_n, limit_trials=limit_trials)
        yield from self._pilot(min(pilot_trials, settings.trials))
        yield from self._ask(Stage.TRIALS, trials=settings.trials)
        yield from self._refine()
        if self._eps and not self.given_rungs:
            yield from self._look_beyond()
        if self._split_deltas and self._eps:
            yield from self._climbs()

    def _ask(self, stage: Stage, **changes: object) -> Steps:
        self.scope = replace(self.scope, **changes)  # type: ignore[arg-type]
        yield stage, self.scope
        self._measured = Measured(self.cell, self.scope, self.rows, self.settings.best_risk)

    @property
    def _eps(self) -> list[float]:
        asked = filter(self.cell.measures, self.settings.eps)
        return [eps for eps in asked if not self._measured.unreachable(eps)]

    @property
    def _plain(self) -> PlainEvidence:
        assert self._measured.plain is not None
        return self._measured.plain

    def _estimates(self, deltas: list[float]) -> list[Estimate]:
        return [self._measured.estimate(eps, delta) for eps in self._eps for delta in deltas]

    def _pilot(self, trials: int) -> Steps:
        first = [n for n in self.rungs if n <= (_FIRST_TOP if self._eps else _HOPELESS_TOP)]
        rungs = self.given_rungs or self.rungs[: max(len(first), 3)]
        yield from self._ask(Stage.PILOT, ladder=rungs, trials=trials)
        while self._eps and (longer := self._longer_ladder(self._pilot_quantile())):
            yield from self._ask(Stage.PILOT, ladder=longer)

    def _pilot_quantile(self) -> float:
        """A guess at the upper limit that all the trials will give for the top rung's quantile."""
        excess, trials = self._plain.excess[:, -1], self.settings.trials
        rank = quantile_ranks(trials, min(self._plain_deltas or [_PLAIN_DELTA]))[2]
        share = max(rank, 1) / (trials + 1)
        seen = float(np.sort(excess)[-max(round(share * (len(excess) + 1)), 1)])
        if share * (len(excess) + 1) >= 1 or math.isinf(seen):
            return seen
        return max(seen, float(excess.mean() - special.ndtri(share) * excess.std()))

    def _longer_ladder(self, top_quantile: float) -> tuple[int, ...] | None:
        """Go higher while the excess is too large, in steps that will seldom overshoot."""
        rungs, current = self.rungs, self.scope.ladder
        shortfall = top_quantile / min(self._eps)
        if shortfall < 1 - 1e-9 or len(current) == len(rungs):
            return None
        factor = min(shortfall ** self._growth_exponent(), 4 if current[-1] < 128 else 2.9)
        return rungs[: max(len(current) + 1, sum(n <= current[-1] * factor for n in rungs))]

    def _growth_exponent(self) -> float:
        """Of N in 1/ε, from how the median excess has fallen over the last rungs."""
        rungs, medians = self._plain.rungs[-3:], np.median(self._plain.excess[:, -3:], axis=0)
        if not math.inf > medians[0] > medians[-1] > 0:
            return 1.0
        exponent = math.log(rungs[-1] / rungs[0]) / math.log(medians[0] / medians[-1])
        return min(max(exponent, 1.0), 1.7)

    def _refine(self) -> Steps:
        while self._eps:
            estimates = self._estimates(self._plain_deltas)
            if longer := self._longer_ladder(self._top_quantile()):
                yield from self._ask(Stage.REFINE, ladder=longer)
            elif midpoints := self._midpoints(estimates):
                yield from self._ask(Stage.REFINE, added=_merged(self.scope.added, midpoints))
            elif trials := self._more_trials(estimates):
                yield from self._ask(Stage.REFINE, trials=trials)
            else:
                return

    def _look_beyond(self) -> Steps:
        """A few trials go on beyond the top. Where their risk rises, all the trials follow."""
        count = scouts.count(self.settings.trials)
        while True:
            ladder, added = scouts.rungs(self.cell, self.rungs, self.scope)
            yield from self._ask(Stage.SCOUTS, scouts=count, scout_ladder=ladder, scout_added=added)
            rising = scouts.rising(self._measured, self._eps, min(self.settings.delta))
            if not rising:
                return
            # The ladder goes to the first rung at or beyond the highest of them.
            needed = sum(n < max(rising) for n in self.rungs) + 1
            longer = self.rungs[: max(needed, len(self.scope.ladder))]
            peaks = _merged(self.scope.added, rising.difference(self.rungs))
            yield from self._ask(Stage.REFINE, ladder=longer, added=peaks)
            yield from self._refine()

    def _top_quantile(self) -> float:
        views = [self._plain, *self._plain.alternatives()]
        delta = min(self._plain_deltas or [_PLAIN_DELTA])
        if not self._plain.supports(delta):
            return float(self._plain.excess[:, -1].max())
        return max(float(view.quantiles(delta).high[-1]) for view in views)

    def _midpoints(self, estimates: list[Estimate]) -> set[int]:
        if self.given_rungs:
            return set()
        brackets = {bracket for estimate in estimates for bracket in estimate.wide_brackets}
        return {max(round(math.sqrt(left * right)), left + 1) for left, right in brackets}

    def _more_trials(self, estimates: list[Estimate]) -> int | None:
        settings, trials = self.settings, self.scope.trials
        if settings.precision is None:
            return None
        reachable = [d for d in self._plain_deltas if trials_needed(d) <= settings.max_trials]
        if reachable and not self._plain.supports(min(reachable)):
            return min(math.ceil(10 / min(reachable)), settings.max_trials)
        return _grown(trials, estimates, settings.precision, settings.max_trials)

    def _climbs(self) -> Steps:
        settings, rungs = self.settings, self.rungs
        # Start at the last rung where the plain trials already show too heavy a tail.
        too_heavy = self._plain.tails(max(self._eps)).low > max(self._split_deltas)
        start = self._plain.rungs[too_heavy].max(initial=rungs[0])
        first = self.given_rungs or (max(n for n in rungs if n <= start),)
        depth, budget = min(self._split_deltas), settings.max_trials // _TRIALS_PER_CLIMB
        yield from self._ask(Stage.CLIMBS, climb_rungs=first, climbs=CLIMBS, depth=depth)
        while True:
            current, estimates = self.scope.climb_rungs, self._estimates(self._split_deltas)
            higher = [n for n in rungs if n > current[-1]]
            if higher and any(estimate.status == "above_ladder" for estimate in estimates):
                yield from self._ask(Stage.CLIMBS, climb_rungs=(*current, higher[0]))
            elif midpoints := self._midpoints(estimates):
                yield from self._ask(Stage.CLIMBS, climb_rungs=_merged(current, midpoints))
            elif climbs := _grown(self.scope.climbs, estimates, settings.precision, budget):
                yield from self._ask(Stage.CLIMBS, climbs=climbs)
            else:
                return


def _merged(rungs: tuple[int, ...], more: set[int]) -> tuple[int, ...]:
    return tuple(sorted({*rungs, *more}))


def _grown(count: int, estimates: list[Estimate], precision: float | None, most: int) -> int | None:
    """How many repeats should bring every N to the precision; None if no more are due."""
    # Where the rungs set an interval's width, more repeats would not narrow it.
    worst = max((e.imprecision for e in estimates if e.resolved and not e.wide_brackets), default=0)
    if precision is None or worst <= precision or count >= most:
        return None
    return min(math.ceil(count * min(max((worst / precision) ** 2, 1.3), 4)), most)
