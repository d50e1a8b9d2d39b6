"""Estimate a study's time and memory from a short pilot that stores nothing."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

from ksvm_exp.analysis.cell_results import is_split
from ksvm_exp.parallel.pool import worker_count
from ksvm_exp.parallel.progress import ProgressBar
from ksvm_exp.store.rows import RowStore
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.executor import execute_here, prepare_learners
from ksvm_exp.study.expand import Study
from ksvm_exp.study.focus import focus_hint, share_with_focus
from ksvm_exp.study.halving import CANDIDATES_COST
from ksvm_exp.study.memory import table_memory, worker_memory
from ksvm_exp.study.runner import COST_EXPONENT, Runner
from ksvm_exp.study.schedule import (
    CLIMBS,
    PILOT_TRIALS,
    Schedule,
    Stage,
    limit_fits,
    look_ahead_trials,
)
from ksvm_exp.trial.splitting import POPULATION, expected_fits
from ksvm_exp.trial.tasks import Climb

_TRIALS = 3
_PILOT_SECONDS = 15.0
_MOST_CELLS = 60  # beyond this, a spread of cells stands for all
_FIXED_SECONDS = 10.0  # starting workers, analysis and figures
_SPREAD = 2.0  # a ladder may end a rung or two from where so few trials put it


@dataclass(frozen=True)
class Forecast:
    seconds: float
    least_seconds: float
    most_seconds: float
    memory: float
    workers: int
    cut_short: int  # cells whose pilot ran out of time
    hint: str | None  # how to save most of the time, if `focus` would


@dataclass(frozen=True)
class _Pilot:
    """How far a few trials went, and the CPU seconds that one of them takes to get there."""

    ladder: tuple[int, ...]
    trial_seconds: float
    finished: bool = False
    exponent: float = COST_EXPONENT  # of a trial's time in its largest N

    def trial_seconds_at(self, n: float) -> float:
        return self.trial_seconds * (n / self.ladder[-1]) ** self.exponent


def forecast(study: Study, progress: ProgressBar) -> Forecast:
    """Pilot each cell, or a spread of them, and scale the pilots' CPU time to the whole study."""
    # Each cell with the cost of its search's candidates, in cells. These never follow `focus`.
    work = [(cell, 0) for cell in study.cells]
    work += [(search.typical_cell, CANDIDATES_COST) for search in study.searches]
    prepare_learners([cell.problem.learner for cell, _ in work], progress)
    sampled = work[:: math.ceil(len(work) / _MOST_CELLS)]
    deadline = time.monotonic() + _PILOT_SECONDS
    likely = most = memory = saved_by_focus = 0.0
    cut_short = 0
    for position, (cell, candidates) in enumerate(sampled):
        own = cell.settings
        pilot = _pilot(cell, (deadline - time.monotonic()) / (len(sampled) - position))
        top = pilot.ladder[-1] if pilot.finished else cell.info.cut_at or own.ladder.top
        # A pilot that was cut short ends somewhere between where it got to and n.max.
        likely_top, trials = math.sqrt(pilot.ladder[-1] * top), _trials(cell)
        share = share_with_focus(cell, max(sum(n <= likely_top for n in own.ladder.rungs), 1))
        made = share if own.focus else 1.0
        seconds = partial(_seconds, cell, pilot)
        as_asked = seconds(likely_top, made * trials)
        # Cells that differ only in their loss share their fits.
        sharing = len({other.info.id for other, _ in work if other.fit_id == cell.fit_id})
        splitting = _splitting_seconds(cell, pilot)
        likely += as_asked / sharing + candidates * seconds(likely_top, trials) + splitting
        saved_by_focus += (as_asked - seconds(likely_top, share * trials)) / sharing
        most += seconds(top, made * own.most_trials) + splitting
        most += candidates * seconds(top, own.most_trials)
        memory = max(memory, worker_memory(cell, max(top, cell.info.looks_to)))
        cut_short += not pilot.finished
    workers, scale = worker_count(study.config.run.n_jobs), len(work) / len(sampled)
    likely_seconds = _FIXED_SECONDS + likely * scale / workers
    with_candidates = [cell for cell, candidates in work for _ in range(1 + candidates)]
    return Forecast(
        seconds=likely_seconds,
        least_seconds=likely_seconds / _SPREAD,
        most_seconds=(_FIXED_SECONDS + most * scale / workers) * _SPREAD,
        memory=workers * memory + table_memory(with_candidates),
        workers=workers,
        cut_short=cut_short,
        hint=focus_hint(likely * scale, 1 - saved_by_focus / likely if likely else 1),
    )


def _trials(cell: Cell) -> int:
    """A guess at what `precision` will ask for, as if the excess followed a gamma law."""
    settings = cell.settings
    deltas = [delta for delta in settings.delta if not is_split(cell.info, delta)]
    if settings.precision is None or not deltas:
        return settings.trials
    steepness = math.sqrt(cell.info.labels["d"] - 1) - math.log(min(deltas))  # of ln p in ln N
    needed = (2.8 / (steepness * settings.precision)) ** 2 / min(deltas)
    return max(min(math.ceil(needed), settings.max_trials), settings.trials)


def _pilot(cell: Cell, allowance: float) -> _Pilot:
    """Follow the schedule's pilot with fewer trials, for about `allowance` seconds at most."""
    settings, store = cell.settings, RowStore()
    if cell.info.best_risk is None and settings.best_risk is None:  # too slow to measure here
        settings = replace(settings, best_risk=cell.info.bayes_risk)
    runner = Runner(store, execute_here, ProgressBar())
    schedule = Schedule(cell.info, settings, store.rows)
    schedule.pilot_trials = _TRIALS
    deadline, spent = time.monotonic() + allowance, 0.0
    pilot = _Pilot((), 0.0)
    for stage, request in schedule.steps():
        if stage != Stage.PILOT:
            return replace(pilot, finished=True)
        ladder = request.ladder
        if pilot.ladder and time.monotonic() + pilot.trial_seconds_at(ladder[-1]) > deadline:
            break
        runner.compute("", [(cell, request)])
        before, spent = spent, sum(store.cpu_seconds[cell.info.id].values())
        # With a warm start each step fits the whole ladder again, and without it only new rungs.
        seconds = (spent - before if cell.problem.learner.warm_start else spent) / request.trials
        pilot = _Pilot(ladder, seconds, exponent=_exponent(cell, pilot, ladder, seconds))
    return pilot


def _exponent(cell: Cell, last: _Pilot, ladder: tuple[int, ...], seconds: float) -> float:
    """How a trial's time has grown with N. A fit by scikit-learn has a large fixed cost."""
    if cell.problem.learner.warm_start or not last.trial_seconds:
        return COST_EXPONENT
    seen = math.log(seconds / last.trial_seconds) / math.log(ladder[-1] / last.ladder[-1])
    return min(max(seen, 0.5), COST_EXPONENT)


def _seconds(cell: Cell, pilot: _Pilot, top: float, trials: float) -> float:
    """The CPU seconds of a cell's trials and limit, if its ladder ends at `top`."""
    settings, warm_start = cell.settings, cell.problem.learner.warm_start
    seconds = (trials + (PILOT_TRIALS if warm_start else 0)) * pilot.trial_seconds_at(top)
    if cell.info.stepwise:
        seconds *= 3  # rungs are added inside the brackets, and each is fitted from scratch
    limit_n, limit_trials = limit_fits(cell.info, settings)
    seconds += limit_trials * pilot.trial_seconds_at(limit_n)
    if cell.info.looks_to > top and not settings.ladder.values:
        seconds += look_ahead_trials(settings) * pilot.trial_seconds_at(cell.info.looks_to)
    return seconds


def _splitting_seconds(cell: Cell, pilot: _Pilot) -> float:
    """One population's fits at the pilot's top, scaled as if N grew with √ln(1/δ)."""
    depth = min(cell.settings.delta)
    if not is_split(cell.info, depth):
        return 0.0
    climb = Climb({cell.info.id: cell.problem}, 0, pilot.ladder[-1], depth=1.0)
    fit_seconds = dict(execute_here([climb]))[0].fit_seconds / POPULATION
    rungs = 1 / (1 - 1 / cell.settings.ladder.ratio) * math.sqrt(-math.log(depth) / 3)
    return fit_seconds * expected_fits(depth) * CLIMBS * rungs
