"""Estimate a study's time and memory from a short pilot that stores nothing."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from ksvm_exp.analysis.measured import is_split
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import TABLES
from ksvm_exp.study import scouts
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.executors import compile_solver
from ksvm_exp.study.memory import table_memory, worker_memory
from ksvm_exp.study.schedule import (
    CLIMBS,
    PILOT_TRIALS,
    Schedule,
    Stage,
    limit_fits,
)
from ksvm_exp.study.settings import Settings
from ksvm_exp.study.work import COST_EXPONENT, Pace, missing_tasks
from ksvm_exp.trial.splitting import POPULATION, expected_fits
from ksvm_exp.trial.tasks import Climb, run_task
from ksvm_exp.workers import on_one_thread, worker_count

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
    cut_short: int


@dataclass(frozen=True)
class _Pilot:
    top: int
    trial_seconds: float
    finished: bool

    def trial_seconds_at(self, n: float) -> float:
        return self.trial_seconds * (n / self.top) ** COST_EXPONENT


def forecast(cells: Sequence[Cell], settings: Settings) -> Forecast:
    compile_solver(cells)
    sampled = cells[:: math.ceil(len(cells) / _MOST_CELLS)]
    deadline = time.monotonic() + _PILOT_SECONDS
    likely = most = memory = 0.0
    cut_short = 0
    for position, cell in enumerate(sampled):
        own = cell.settings
        pilot = _pilot(cell, (deadline - time.monotonic()) / (len(sampled) - position))
        top = pilot.top if pilot.finished else cell.info.cut_at or own.ladder.top
        # A pilot that was cut short ends somewhere between where it got to and n.max.
        likely += _seconds(cell, pilot, math.sqrt(pilot.top * top), _trials(cell))
        most += _seconds(cell, pilot, top, max(own.trials, own.max_trials if own.precision else 0))
        memory = max(memory, worker_memory(cell, max(top, cell.info.looks_to)))
        cut_short += not pilot.finished
    workers = worker_count(settings.n_jobs)
    scale = len(cells) / len(sampled) / workers
    seconds = _FIXED_SECONDS + likely * scale
    return Forecast(
        seconds=seconds,
        least_seconds=seconds / _SPREAD,
        most_seconds=(_FIXED_SECONDS + most * scale) * _SPREAD,
        memory=workers * memory + table_memory(len(cells), settings),
        workers=workers,
        cut_short=cut_short,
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
    settings = cell.settings
    if cell.info.best_risk is None and settings.best_risk is None:  # too slow to measure here
        settings = replace(settings, best_risk=cell.info.bayes_risk)
    rows, deadline = Rows(), time.monotonic() + allowance
    pilot = _Pilot(0, 0.0, finished=False)
    for stage, scope in Schedule(cell.info, settings, rows).steps(pilot_trials=_TRIALS):
        if stage != Stage.PILOT:
            return replace(pilot, finished=True)
        if pilot.top and time.monotonic() + pilot.trial_seconds_at(scope.ladder[-1]) > deadline:
            break
        times = []
        for task in list(missing_tasks(cell, scope, rows, Pace())):  # one trial each
            result = on_one_thread(run_task, task)
            rows.add("trials", task.cell, pa.Table.from_pylist(result.rows, TABLES["trials"]))
            times.append(result.seconds)
        pilot = _Pilot(scope.ladder[-1], sorted(times)[len(times) // 2], finished=False)
    return pilot


def _seconds(cell: Cell, pilot: _Pilot, top: float, trials: int) -> float:
    settings = cell.settings
    seconds = (trials + PILOT_TRIALS) * pilot.trial_seconds_at(top)
    if cell.info.stepwise:
        seconds *= 3  # rungs are added inside the brackets, and each is fitted from scratch
    limit_n, limit_trials = limit_fits(cell.info, settings)
    seconds += limit_trials * pilot.trial_seconds_at(limit_n)
    if cell.info.looks_to > top and not settings.ladder.values:
        seconds += scouts.count(settings.trials) * pilot.trial_seconds_at(cell.info.looks_to)
    if is_split(cell.info, depth := min(settings.delta)):
        # One population's fits at the pilot's top, scaled as if N grew with √ln(1/δ).
        first = on_one_thread(run_task, Climb(cell.info.id, cell.problem, 0, pilot.top, depth=1.0))
        rungs = 1 / (1 - 1 / settings.ladder.ratio) * math.sqrt(-math.log(depth) / 3)
        seconds += first.seconds / POPULATION * expected_fits(depth) * CLIMBS * rungs
    return seconds
