"""Successive halving (Jamieson and Talwalkar 2016), with new candidates near the leaders.

Each round gives more trials to fewer candidates, which lie closer together.
Every decision rests on rows that are a function of the seed, so a resumed search takes the same
steps again, and finds their rows stored.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ksvm_exp.analysis.cell_results import CellResults, is_split
from ksvm_exp.analysis.complexity import last_true
from ksvm_exp.analysis.resampling import Floats, Z
from ksvm_exp.analysis.tables import troubled_fits
from ksvm_exp.analysis.tail import clopper_pearson, reaches, trials_needed
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import RowRequest
from ksvm_exp.store.writer import RunWriter
from ksvm_exp.study.cells import Cell, Role, digest
from ksvm_exp.study.runner import Runner, TimeLimitError
from ksvm_exp.study.schedule import limit_fits, usable_rungs
from ksvm_exp.study.search import Position, Search, Values, values_at


class _Round(NamedTuple):
    share: float  # of the search's trials, for each candidate
    kept: int  # how many leaders of the round before stay in
    added: int  # how many new candidates are put beside the first of those


# Where N is a sawtooth, the new candidates find the tooth's tip.
_ROUNDS = (
    _Round(1 / 32, kept=0, added=33),
    _Round(1 / 16, kept=16, added=24),
    _Round(1 / 8, kept=12, added=20),
    _Round(1 / 4, kept=8, added=12),
    _Round(1, kept=4, added=2),
)
CANDIDATES_COST = 13  # of all the rounds together, in cells
_LEAST_TRIALS = 4
_AMPLE_TRIALS = 1000  # to rank candidates at any δ
_FIRST_TOP = 32  # of the first round's ladders
_OUT_OF_REACH = 2.0  # a candidate that is behind the leader by this factor is given up
_LEAST_IN_TAIL = 32  # fewer trials would leave the scale of a rough N's tail too uncertain


def find_winners(searches: list[Search], runner: Runner, writer: RunWriter) -> list[Cell]:
    """Run each search and record it in the manifest. The winners are yet to be measured."""
    winners: dict[str, Cell] = {}
    # The smallest ε and δ first: the others then find most of their rows on its longer ladders.
    for number, search in enumerate(reversed(searches), start=1):
        step = f"search {number} of {len(searches)}" if len(searches) > 1 else "searching"
        halving = _Halving(search, runner, writer, step)
        try:
            best = halving.best_candidate()
        except TimeLimitError:
            cell = _placeholder(search)
        else:
            cell, tried = search.cell_at(best.values, Role.WINNER), halving.candidates
            writer.manifest["searches"].append(
                {
                    "cell": cell.info.id,
                    "goal": search.goal,
                    "eps": search.settings.eps[0],
                    "delta": search.settings.delta[0],
                    "values": best.values,
                    "edges": search.edges(best.values),
                    "candidates": [tried[values].record() for values in sorted(tried)],
                }
            )
        winners[cell.info.id] = cell
    return list(winners.values())[::-1]


def _placeholder(search: Search) -> Cell:
    """What the tables show for a search that the time limit cut short: a cell with no rows."""
    cell, eps, delta = search.typical_cell, list(search.settings.eps), list(search.settings.delta)
    unused_id = digest("no winner", cell.info.id, eps, delta)
    return replace(cell, info=replace(cell.info, id=unused_id, eps=eps, delta=delta))


class RoughN(NamedTuple):
    """An estimate of N, and 95% limits that allow for sampling error alone.

    `status` is "rough", "above_ladder", "below_ladder" or "unreachable". Without an estimate, `n`
    only ranks it: the ladder's top, its foot, or infinity. A limit that is not shown is NaN.
    """

    status: str
    n: float
    low: float = math.nan
    high: float = math.nan


def rough_n(rungs: Floats, excess: Floats, eps: float, delta: float, stepwise: bool) -> RoughN:
    """Estimate N(ε, δ) from too few trials to see δ. `excess` has the shape (trials, rungs).

    This is the peaks-over-threshold method with an exponential tail (Davison and Smith 1990). Of m
    trials, the j-th largest excess falls below ε at a size N_j ≈ N(ε, j/m), and N is nearly linear
    in ln(1/δ). With the threshold u = N_(k+1), and s the mean of N_j − u over j ≤ k,

        N(ε, δ) ≈ u + s·ln(k/(m·δ)).
    """
    trials = len(excess)
    in_tail = max(round(math.e * delta * trials), min(_LEAST_IN_TAIL, trials // 2))
    in_tail = max(min(in_tail, trials - 1), 1)
    largest = np.sort(excess, axis=0)[::-1]
    failures = reaches(largest, eps).sum(axis=0)
    if not failures.any():
        high = rungs[0] if trials >= trials_needed(delta) else math.nan
        return RoughN("below_ladder", rungs[0], high=high)
    if failures[-1] > in_tail / 3:
        surely_failing = rungs[clopper_pearson(failures, trials).low > delta]
        return RoughN("above_ladder", rungs[-1], low=max(surely_failing, default=math.nan))

    ranks = np.minimum(np.arange(1, in_tail + 2), trials)
    last = last_true(failures >= ranks[:, None])
    sizes = np.where(last < 0, rungs[0], rungs[-1])  # N_j, for each rank j
    inside = (last >= 0) & (last < len(rungs) - 1)
    rank, left = ranks[inside], last[inside]
    before, after = largest[rank - 1, left], largest[rank - 1, left + 1]
    level: Any = eps
    if stepwise or np.isinf(before).any() or (after <= 0).any():
        # Such an excess has no slope to follow, but the number of failures has.
        before, after, level = failures[left] + 0.5, failures[left + 1] + 0.5, rank
    share = np.log(before / level) / np.log(before / after)
    sizes[inside] = rungs[left] * (rungs[left + 1] / rungs[left]) ** share

    start = sizes[-1]
    # Sizes beyond the ladder count as far as its top: the usual estimate for censored draws.
    seen = in_tail - failures[-1]
    scale = (sizes[:-1] - start).sum() / seen
    distance = math.log(in_tail / (trials * delta))
    n = max(start + scale * distance, 1.0)
    factor = math.exp(Z * scale / n * math.sqrt((1 + distance**2) / seen))
    return RoughN("rough", n, n / factor, n * factor)


@dataclass(eq=False)
class Candidate:
    """A cell at one point of the intervals, and what its trials have shown so far."""

    position: Position
    values: Values
    cell: Cell  # its settings have the search's one ε and one δ
    top: float  # the size that its ladder is to reach
    trials: int = 0
    round: int = 0  # the last one in which it took part
    rough: RoughN = field(init=False)
    results: CellResults = field(init=False)

    @property
    def ladder(self) -> tuple[int, ...]:
        rungs = usable_rungs(self.cell.info, self.cell.settings)
        return rungs[: sum(n < self.top for n in rungs) + 1]

    @property
    def last_rung(self) -> int:
        return self.cell.info.cut_at or self.cell.settings.ladder.rungs[-1]

    @property
    def request(self) -> RowRequest:
        # Where Lp(H) is unknown, one smaller fit stands in. A cell's own would be most of the cost.
        limit_n, limit_trials = limit_fits(self.cell.info, self.cell.settings)
        return RowRequest(
            self.ladder,
            trials=self.trials,
            limit_n=min(limit_n, self.cell.settings.ladder.top),
            limit_trials=min(limit_trials, 1),
        )

    def estimate(self, rows: Rows) -> None:
        """Read the rows of its request, which must all be stored."""
        info, settings = self.cell.info, self.cell.settings
        (eps,), (delta,) = settings.eps, settings.delta
        self.results = CellResults(info, self.request, rows, settings.best_risk)
        limits = self.results.limits["risk"].dropna()
        if len(limits):
            self.results = CellResults(info, self.request, rows, float(limits.mean()))
        plain = self.results.plain
        assert plain is not None
        if self.results.unreachable(eps):
            self.rough = RoughN("unreachable", math.inf)
        else:
            self.rough = rough_n(plain.rungs, plain.excess, eps, delta, info.stepwise)

    def limit_range(self) -> tuple[float, float]:
        """Limits on the risk that stands in for its unknown Lp(H); none if there is no such fit."""
        fits = self.results.limits.dropna(subset="risk")
        if fits.empty:
            return -math.inf, math.inf
        risk, error = fits["risk"].mean(), 2 * fits["risk_se"].mean()
        return risk - error, risk + error

    @property
    def size(self) -> float:
        """N for the purpose of ranking: infinite where no rung was enough."""
        return math.inf if self.rough.status == "above_ladder" else self.rough.n

    @property
    def last_excess(self) -> float:
        """The mean excess at its top rung, which ranks candidates of equal size."""
        assert self.results.plain is not None
        return float(self.results.plain.excess[:, -1].mean())

    def record(self) -> dict[str, Any]:
        """What the manifest keeps of it."""
        rough = self.rough
        n = rough.n if rough.status == "rough" else math.nan
        n_star, n_low, n_high = (
            None if np.isnan(size) else math.ceil(size) for size in (n, rough.low, rough.high)
        )
        return troubled_fits(self.results) | {
            "values": self.values,
            "n_star": n_star,
            "n_low": n_low,
            "n_high": n_high,
            "status": rough.status,
            "trials": self.trials,
            "round": self.round,
            "best_risk": self.results.best.value,
            "candidate_cell": self.cell.info.id,
        }


class _Halving:
    """Runs one search. `step` is what the progress bar says meanwhile."""

    def __init__(self, search: Search, runner: Runner, writer: RunWriter, step: str) -> None:
        self.search, self.runner, self.writer, self.step = search, runner, writer, step
        self.candidates: dict[tuple[float, ...], Candidate] = {}  # by their values

    def best_candidate(self) -> Candidate:
        keys, typical = len(self.search.intervals), self.search.typical_cell.info
        spacing = (_ROUNDS[0].added - 1) ** (-1 / keys)
        leaders: list[Candidate] = []
        for number, this_round in enumerate(_ROUNDS, start=1):
            if leaders:
                spacing /= 2
                centres = leaders[: math.ceil(this_round.added / (2 * keys))]
                entrants = leaders[: this_round.kept] + self._neighbours(centres, spacing)
            else:
                # A linear learner's risk may peak at N = d, so its first ladder goes beyond that.
                may_peak = typical.linear and not typical.svm
                top = max(_FIRST_TOP, 2 * typical.labels["d"]) if may_peak else _FIRST_TOP
                entrants = [self._at(position, top) for position in _spread(this_round.added, keys)]
            entrants = list(dict.fromkeys(entrants))
            for candidate in entrants:
                candidate.round = number
                wanted = math.ceil(this_round.share * _full_trials(self.search))
                candidate.trials = max(wanted, _LEAST_TRIALS)
            self._measure(entrants)
            leaders = self._leaders(entrants)
            for candidate in leaders:  # more trials will reach further into the tail
                if candidate.rough.status == "rough":
                    candidate.top = max(candidate.top, candidate.rough.n)
        return leaders[0]

    def _at(self, position: Position, top: float) -> Candidate:
        values = values_at(self.search.intervals, position)
        key = tuple(values.values())
        if key not in self.candidates:
            cell = self.search.cell_at(values, Role.CANDIDATE)
            self.writer.add_cells([cell.info])
            self.candidates[key] = Candidate(position, values, cell, top)
        return self.candidates[key]

    def _neighbours(self, centres: list[Candidate], spacing: float) -> list[Candidate]:
        """One step to either side of each centre, along each key."""
        neighbours = []
        for centre in centres:
            for axis in range(len(centre.position)):
                for step in (-spacing, spacing):
                    position = list(centre.position)
                    position[axis] = min(max(position[axis] + step, 0.0), 1.0)
                    neighbours.append(self._at(tuple(position), centre.top))
        return neighbours

    def _measure(self, entrants: list[Candidate]) -> None:
        """Lengthen all ladders together, so that no hopeless candidate is followed far."""
        unfinished = entrants
        while unfinished:
            self.runner.compute(self.step, [(each.cell, each.request) for each in unfinished])
            for candidate in unfinished:
                candidate.estimate(self.writer.rows)
            furthest = math.inf
            if self.search.goal == "smallest":
                self._rule_out_poor_limits(entrants)
                furthest = _OUT_OF_REACH * min(candidate.size for candidate in entrants)
            unfinished = [
                candidate
                for candidate in unfinished
                if candidate.rough.status == "above_ladder"
                and candidate.ladder[-1] < min(furthest, candidate.last_rung)
            ]
            for candidate in unfinished:
                candidate.top = min(2 * candidate.ladder[-1], furthest)

    def _rule_out_poor_limits(self, entrants: list[Candidate]) -> None:
        """Drop candidates whose limit is ε worse than the best, as they reach it soon."""
        best = min(candidate.limit_range()[1] for candidate in entrants)
        for candidate in entrants:
            if candidate.limit_range()[0] >= best + self.search.settings.eps[0]:
                candidate.rough = RoughN("unreachable", math.inf)

    def _leaders(self, entrants: list[Candidate]) -> list[Candidate]:
        """Those still within reach of the best, the best first."""
        ranked = sorted(
            entrants,
            key=lambda candidate: (candidate.size, candidate.last_excess),
            reverse=self.search.goal == "largest",
        )
        best = ranked[0].size
        return [c for c in ranked if best / _OUT_OF_REACH <= c.size <= best * _OUT_OF_REACH]


def _full_trials(search: Search) -> int:
    """The trials of a candidate in the last round: about as much work as the winner's."""
    cell, settings = search.typical_cell.info, search.settings
    trials, (delta,) = settings.trials, settings.delta
    if settings.precision or is_split(cell, delta):  # then `trials` is only where the winner starts
        trials = max(trials, min(math.ceil(10 / delta), settings.max_trials, _AMPLE_TRIALS))
    # Where risks move in steps, a cell's trials are run again for added rungs, and these are not.
    return 2 * trials if cell.stepwise else trials


def _spread(count: int, keys: int) -> list[Position]:
    """Points spread evenly over the unit cube, with its first and last corner."""
    from scipy.stats import qmc  # slow to import

    points = qmc.Sobol(keys, scramble=False).random(count - 1)
    return [*map(tuple, points.tolist()), (1.0,) * keys]
