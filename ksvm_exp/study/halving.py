"""Successive halving: few trials for many candidates, and more for fewer, closer together.

Every decision rests on rows that are a function of the seed, so a resumed search takes the same
steps again, and finds their rows stored.
"""

import math
from typing import NamedTuple

from ksvm_exp.analysis.measured import is_split
from ksvm_exp.analysis.rough import RoughN
from ksvm_exp.study.candidates import Candidate
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.runner import Runner
from ksvm_exp.study.search import Position, Search


class _Round(NamedTuple):
    share: float  # of the search's trials, for each candidate
    kept: int  # how many leaders of the round before stay in
    added: int  # how many new candidates are put beside the first of those


# About 13 cells' trials in all. Where N is a sawtooth, the new candidates find the tooth's tip.
_ROUNDS = (
    _Round(1 / 32, kept=0, added=33),
    _Round(1 / 16, kept=16, added=24),
    _Round(1 / 8, kept=12, added=20),
    _Round(1 / 4, kept=8, added=12),
    _Round(1, kept=4, added=2),
)
CELLS_PER_SEARCH = 14  # in cost, with the winner's
_LEAST_TRIALS = 4
_AMPLE_TRIALS = 1000  # to rank candidates at any δ
_FIRST_TOP = 32  # of the first round's ladders
_OUT_OF_REACH = 2.0  # a candidate that is behind the leader by this factor is given up


def find_winners(searches: list[Search], runner: Runner) -> list[Cell]:
    """Run each search and record it in the manifest. The winners are yet to be measured."""
    winners = []
    # The smallest ε and δ first: the others then find most of their rows on its longer ladders.
    for number, search in enumerate(reversed(searches), start=1):
        step = f"search {number} of {len(searches)}" if len(searches) > 1 else "searching"
        halving = _Halving(search, runner, step)
        best = halving.best_candidate()
        winners.append(search.winner_at(best.values))
        tried = halving.candidates
        runner.writer.manifest["searches"].append(
            {
                "cell": winners[-1].info.id,
                "goal": search.goal,
                "eps": search.settings.eps[0],
                "delta": search.settings.delta[0],
                "values": best.values,
                "edges": search.edges(best.values),
                "candidates": [tried[values].record() for values in sorted(tried)],
            }
        )
    return winners[::-1]


class _Halving:
    """Runs one search. `step` is what the progress bar says meanwhile."""

    def __init__(self, search: Search, runner: Runner, step: str) -> None:
        self.search, self.runner, self.step = search, runner, step
        self.candidates: dict[tuple[float, ...], Candidate] = {}  # by their values

    def best_candidate(self) -> Candidate:
        keys = len(self.search.intervals)
        spacing = (_ROUNDS[0].added - 1) ** (-1 / keys)
        leaders: list[Candidate] = []
        for number, this_round in enumerate(_ROUNDS, start=1):
            if leaders:
                spacing /= 2
                centres = leaders[: math.ceil(this_round.added / (2 * keys))]
                entrants = leaders[: this_round.kept] + self._neighbours(centres, spacing)
            else:
                top = _first_top(self.search.typical_cell)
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
        values = self.search.values_at(position)
        key = tuple(values.values())
        if key not in self.candidates:
            cell = self.search.candidate_at(values)
            self.runner.writer.add_cells([cell.info])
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
            self.runner.compute(self.step, [(each.cell, each.scope) for each in unfinished])
            for candidate in unfinished:
                candidate.estimate(self.runner.writer.rows)
            furthest = math.inf
            if self.search.goal == "smallest":
                self._rule_out_poor_limits(entrants)
                furthest = _OUT_OF_REACH * min(candidate.size for candidate in entrants)
            unfinished = [
                candidate
                for candidate in unfinished
                if candidate.needs_longer_ladder and candidate.ladder[-1] < furthest
            ]
            for candidate in unfinished:
                candidate.top = min(2 * candidate.ladder[-1], furthest)

    def _rule_out_poor_limits(self, entrants: list[Candidate]) -> None:
        """A useless learner soon reaches its own limit, and must not win by that."""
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


def _first_top(cell: Cell) -> int:
    """Without a margin, a linear learner's risk may peak at N = d, so its ladder passes that."""
    may_peak = cell.info.linear and not cell.info.svm
    return max(_FIRST_TOP, 2 * cell.info.labels["d"]) if may_peak else _FIRST_TOP


def _full_trials(search: Search) -> int:
    """What a candidate of the last round gets: about as much work as the winner will."""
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
