"""Decide, step by step, which rows a cell needs.

A schedule yields a request for all the rows that it wants so far, and goes on once they are
stored. Each decision looks only at the requested rows, so it does not depend on which worker
finished first, or on what an earlier command left in the directory.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np
from scipy import special

from ksvm_exp.analysis.cell_results import CellResults, is_split
from ksvm_exp.analysis.complexity import Estimate
from ksvm_exp.analysis.tail import MonteCarloTail, quantile_ranks, trials_needed
from ksvm_exp.config.settings import CellSettings
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import CellInfo, RowRequest
from ksvm_exp.study import focus
from ksvm_exp.study.cells import LOOK_FACTOR

PILOT_TRIALS = 16
CLIMBS = 10  # replicates of subset simulation at each rung, to begin with
_LIMIT_FACTOR = 4  # a learner's limit is its risk at this many times the ladder's greatest N
_LIMIT_SHARE = 0.8  # or at this share of a table's rows
_LIMIT_TRIALS = 4
_TABLE_LIMIT_TRIALS = 10, 100  # at least and at most, as each has few rows to be tested on
_TRIALS_PER_LIMIT_TRIAL = 10
_FIRST_TOP = 16
_HOPELESS_TOP = 512  # where no ε can be reached, this still gives a learning curve
_PLAIN_DELTA = 0.1  # where plain trials aim when every δ is left to climbs
_TRIALS_PER_CLIMB = 50  # turns max_trials into a budget of climbs
_LOOK_AHEAD_TRIALS = 3, 8  # at least and at most
_TRIALS_PER_LOOK_AHEAD_TRIAL = 25
_RISE_STANDARD_ERRORS = 2.5  # a false alarm costs only time, as all the trials then go and look


class Stage(IntEnum):
    """Stages run in this order across all cells, so that the time left is known early."""

    LIMIT, PILOT, TRIALS, REFINE, LOOK_AHEAD, CLIMBS = range(6)


STAGE_NAMES = {
    Stage.LIMIT: "measuring the learner's limit",
    Stage.PILOT: "finding each ladder's top",
    Stage.TRIALS: "running the trials",
    Stage.REFINE: "adding rungs or trials",
    Stage.LOOK_AHEAD: "looking beyond the last rung",
    Stage.CLIMBS: "subset simulation",
}
Steps = Iterator[tuple[Stage, RowRequest]]


def usable_rungs(cell: CellInfo, settings: CellSettings) -> tuple[int, ...]:
    """The ladder's rungs, but for those that a table has too few rows for."""
    return tuple(n for n in settings.ladder.rungs if n <= (cell.cut_at or math.inf))


def limit_fits(cell: CellInfo, settings: CellSettings) -> tuple[int, int]:
    """The size and number of the large fits that stand in for Lp(H); none if that is known."""
    if cell.best_risk is not None or settings.best_risk is not None:
        return 0, 0
    n = _LIMIT_FACTOR * settings.ladder.top
    if cell.population is None:
        return n, _LIMIT_TRIALS
    fewest, most = _TABLE_LIMIT_TRIALS
    trials = min(max(settings.trials // _TRIALS_PER_LIMIT_TRIAL, fewest), most)
    largest = cell.facts.get("largest_training_size", n)  # leaves a group of rows to test on
    return min(n, largest, int(_LIMIT_SHARE * cell.population)), trials


def look_ahead_trials(settings: CellSettings) -> int:
    fewest, most = _LOOK_AHEAD_TRIALS
    wanted = 0 if settings.focus else settings.trials // _TRIALS_PER_LOOK_AHEAD_TRIAL
    return min(max(wanted, fewest), most, settings.trials)


class Schedule:
    """The requests of one cell, in the order of `Stage`."""

    def __init__(self, cell: CellInfo, settings: CellSettings, rows: Rows) -> None:
        self.cell, self.settings, self.rows = cell, settings, rows
        self.request = RowRequest()
        self.rungs = usable_rungs(cell, settings)
        self.given_rungs = self.rungs if settings.ladder.values else ()
        self._results = CellResults(cell, self.request, rows, settings.best_risk)
        self._split_deltas = [delta for delta in settings.delta if is_split(cell, delta)]
        self._plain_deltas = [delta for delta in settings.delta if not is_split(cell, delta)]
        self._plain_delta = min(self._plain_deltas or [_PLAIN_DELTA])
        # Subset simulation starts where the trials show a heavy tail, and so needs all of them.
        self._focused = settings.focus and not self._split_deltas
        self.pilot_trials = focus.FEW_TRIALS if self._focused else PILOT_TRIALS

    def steps(self) -> Steps:
        settings = self.settings
        limit_n, limit_trials = limit_fits(self.cell, settings)
        if limit_trials:
            yield from self._ask(Stage.LIMIT, limit_n=limit_n, limit_trials=limit_trials)
        yield from self._pilot(min(self.pilot_trials, settings.trials))
        yield from self._ask(Stage.TRIALS, trials=settings.trials)
        yield from self._refine()
        if self._eps and not self.given_rungs:
            yield from self._look_ahead()
        if self._split_deltas and self._eps:
            yield from self._climbs()

    def _ask(self, stage: Stage, counts: dict[int, int] | None = None, **changes: Any) -> Steps:
        """Request the rows so far with these changes, and read them once they are stored.

        Under `focus`, a rung keeps its number of trials unless `counts` gives it another. A new
        rung of the ladder starts with a few, and one that is added between rungs with all.
        """
        old, new = self.request, replace(self.request, **changes)
        if self._focused:
            first = dict.fromkeys(new.ladder, focus.FEW_TRIALS)
            counts = first | {n: old.trials_at(n) for n in old.rungs} | (counts or {})
            fewer = [(n, count) for n, count in sorted(counts.items()) if count < new.trials]
            new = replace(new, fewer_trials=tuple(fewer))
        self.request = new
        yield stage, new
        self._results = CellResults(self.cell, new, self.rows, self.settings.best_risk)

    @property
    def _eps(self) -> list[float]:
        """The asked ε that the learner may reach."""
        asked = filter(self.cell.measures, self.settings.eps)
        return [eps for eps in asked if not self._results.unreachable(eps)]

    @property
    def _plain(self) -> MonteCarloTail:
        assert self._results.plain is not None
        return self._results.plain

    def _estimates(self, deltas: list[float]) -> list[Estimate]:
        return [self._results.estimate(eps, delta) for eps in self._eps for delta in deltas]

    def _pilot(self, trials: int) -> Steps:
        """Lengthen the ladder with a few trials, until its top seems enough for every ε."""
        first = [n for n in self.rungs if n <= (_FIRST_TOP if self._eps else _HOPELESS_TOP)]
        rungs = self.given_rungs or self.rungs[: max(len(first), 3)]
        yield from self._ask(Stage.PILOT, ladder=rungs, trials=trials)
        while self._eps and (longer := self._longer_ladder(self._pilot_quantile())):
            yield from self._ask(Stage.PILOT, ladder=longer)

    def _pilot_quantile(self) -> float:
        """A guess at the upper limit that all the trials will give for the top rung's quantile."""
        trials = self.settings.trials
        rank = quantile_ranks(trials, self._plain_delta)[2]
        return focus.guess_quantile(self._plain.excess[:, -1], max(rank, 1) / (trials + 1))

    def _longer_ladder(self, top_quantile: float) -> tuple[int, ...] | None:
        """A ladder that reaches further if the top's quantile is too large, and None otherwise."""
        rungs, current = self.rungs, self.request.ladder
        shortfall = top_quantile / min(self._eps)
        if shortfall < 1 - 1e-9 or len(current) == len(rungs):
            return None
        factor = min(shortfall ** self._growth_exponent(), 4 if current[-1] < 128 else 2.9)
        return rungs[: max(len(current) + 1, sum(n <= current[-1] * factor for n in rungs))]

    def _growth_exponent(self) -> float:
        """The exponent b in N ∝ (1/ε)^b, from the fall of the median over the last rungs."""
        rungs, medians = self._plain.rungs[-3:], np.nanmedian(self._plain.excess[:, -3:], axis=0)
        if not math.inf > medians[0] > medians[-1] > 0:
            return 1.0
        exponent = math.log(rungs[-1] / rungs[0]) / math.log(medians[0] / medians[-1])
        return min(max(exponent, 1.0), 1.7)

    def _refine(self) -> Steps:
        """Add rungs above and between, and then trials, until each N is as sharp as asked."""
        while self._eps:
            if longer := self._longer_ladder(self._top_quantile()):
                yield from self._ask(Stage.REFINE, ladder=longer)
            elif self._focused and (counts := self._focused_counts()):
                yield from self._ask(Stage.TRIALS, counts)
            elif midpoints := self._midpoints(self._plain_deltas):
                yield from self._ask(Stage.REFINE, added=_merged(self.request.added, midpoints))
            elif trials := self._more_trials():
                yield from self._ask(Stage.REFINE, trials=trials)
            else:
                return

    def _top_quantile(self) -> float:
        """The upper limit on the last rung's 1 − δ quantile, or what stands in with few trials."""
        plain, delta = self._plain, self._plain_delta
        excess = plain.excess_at(-1)
        if len(excess) < self.request.trials:
            return focus.guess_quantile(excess, delta)
        if len(excess) < trials_needed(delta):
            return float(excess.max())
        return max(float(view.quantiles(delta).high[-1]) for view in (plain, *plain.alternatives()))

    def _focused_counts(self) -> dict[int, int]:
        """The most trials that any ε and δ asks for at each rung that needs more."""
        counts: dict[int, int] = {}
        for eps, delta in itertools.product(self._eps, self._plain_deltas):
            for n, count in focus.more_trials(self._results, eps, delta).items():
                counts[n] = max(count, counts.get(n, 0))
        return counts

    def _midpoints(self, deltas: list[float]) -> set[int]:
        """New rungs that halve each bracket across which an estimate cannot interpolate."""
        if self.given_rungs:
            return set()
        brackets = {pair for estimate in self._estimates(deltas) for pair in estimate.wide_brackets}
        return {max(round(math.sqrt(left * right)), left + 1) for left, right in brackets}

    def _more_trials(self) -> int | None:
        """How many trials `precision` now asks for, if more than there are."""
        trials, most = self.request.trials, self.settings.max_trials
        reachable = [delta for delta in self._plain_deltas if trials_needed(delta) <= most]
        if self.settings.precision and reachable and trials < trials_needed(min(reachable)):
            return min(math.ceil(10 / min(reachable)), most)
        return self._grown(trials, self._plain_deltas, most)

    def _grown(self, count: int, deltas: list[float], most: int) -> int | None:
        """How many repeats should bring every N to the precision; None if no more are due."""
        precision = self.settings.precision
        # Where the rungs set an interval's width, more repeats would not narrow it.
        narrowable = [e for e in self._estimates(deltas) if e.resolved and not e.wide_brackets]
        worst = max((estimate.imprecision for estimate in narrowable), default=0)
        if precision is None or worst <= precision or count >= most:
            return None
        return min(math.ceil(count * min(max((worst / precision) ** 2, 1.3), 4)), most)

    def _look_ahead(self) -> Steps:
        """A few trials go on beyond the top. Where their risk rises, all the trials follow.

        N(ε, δ) is the size from which on the tail stays low. But the risk often peaks where N is
        near d or the number of features (double descent), which may be far beyond the first N that
        looks enough. A run directory calls these trials `scouts`.
        """
        count = look_ahead_trials(self.settings)
        while True:
            above, peaks = self._look_ahead_sizes()
            yield from self._ask(
                Stage.LOOK_AHEAD, scouts=count, scout_ladder=above, scout_added=peaks
            )
            by_rung = self._results.look_ahead.groupby("n")["risk"]
            rising = {int(n) for n, risks in by_rung if self._rises(n, risks.to_numpy())}
            if not rising:
                return
            # The ladder goes to the first rung at or beyond the highest of them.
            needed = sum(n < max(rising) for n in self.rungs) + 1
            longer = self.rungs[: max(needed, len(self.request.ladder))]
            added = _merged(self.request.added, rising.difference(self.rungs))
            yield from self._ask(Stage.REFINE, ladder=longer, added=added)
            yield from self._refine()

    def _look_ahead_sizes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The rungs above the top, and the sizes between rungs where a peak may be narrow."""
        cell, rungs, top = self.cell, self.rungs, self.request.ladder[-1]
        goal = cell.looks_to
        if cell.labels["d"] > rungs[-1]:  # d is out of reach, so go some way all the same
            goal = max(goal, LOOK_FACTOR * top)
        features = int(cell.n_features or cell.labels["d"])
        peaks = features, features + 1
        above = [n for n in rungs[: sum(n < goal for n in rungs) + 1] if n > top]
        if self._focused:
            above = [n for n in above if n in above[::-2] or n in peaks]
        known = {*rungs, *self.request.added}
        return tuple(above), tuple(n for n in peaks if rungs[0] < n < rungs[-1] and n not in known)

    def _rises(self, n: int, risks: np.ndarray) -> bool:
        """Whether the look-ahead at n does worse than the rung below, and may exceed an ε."""
        plain = self._plain
        below = int(np.searchsorted(plain.rungs, n)) - 1
        # A rise matters for each ε that is met at the rung below and at every rung above.
        met = [eps for eps in self._eps if plain.tails(eps).middle[below:].max() < 0.5]
        excess = np.nan_to_num(risks, nan=math.inf) - self._results.best.value
        if not met or excess.max() > 1e100:  # a failed fit, or next to it
            return bool(met)
        before = plain.excess[np.isfinite(plain.excess[:, below]), below]
        error = before.std() * math.sqrt(1 / len(excess) + 1 / len(before))  # a two-sample z-test
        normal_quantile = excess.mean() - special.ndtri(min(self.settings.delta)) * excess.std()
        has_risen = excess.mean() > before.mean() + _RISE_STANDARD_ERRORS * error
        return bool(has_risen and max(excess.max(), normal_quantile) >= min(met))

    def _climbs(self) -> Steps:
        """Run subset simulation on ever higher rungs, for the δ that plain trials cannot see."""
        rungs, deltas = self.rungs, self._split_deltas
        # Start at the last rung where the plain trials already show too heavy a tail.
        too_heavy = self._plain.tails(max(self._eps)).low > max(deltas)
        start = self._plain.rungs[too_heavy].max(initial=rungs[0])
        first = self.given_rungs or (max(n for n in rungs if n <= start),)
        budget = self.settings.max_trials // _TRIALS_PER_CLIMB
        yield from self._ask(Stage.CLIMBS, climb_rungs=first, climbs=CLIMBS, depth=min(deltas))
        while True:
            current, estimates = self.request.climb_rungs, self._estimates(deltas)
            higher = [n for n in rungs if n > current[-1]]
            if higher and any(estimate.status == "above_ladder" for estimate in estimates):
                yield from self._ask(Stage.CLIMBS, climb_rungs=(*current, higher[0]))
            elif midpoints := self._midpoints(deltas):
                yield from self._ask(Stage.CLIMBS, climb_rungs=_merged(current, midpoints))
            elif climbs := self._grown(self.request.climbs, deltas, budget):
                yield from self._ask(Stage.CLIMBS, climbs=climbs)
            else:
                return


def _merged(rungs: tuple[int, ...], more: set[int]) -> tuple[int, ...]:
    return tuple(sorted({*rungs, *more}))
