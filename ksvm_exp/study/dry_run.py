"""Estimate a study's time and memory from a short pilot that stores nothing."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from ksvm_exp.analysis.measured import is_split
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import TABLES
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.executors import compile_solver
from ksvm_exp.study.memory import table_memory, worker_memory
from ksvm_exp.study.schedule import (
    CLIMBS,
    LIMIT_FACTOR,
    LIMIT_TRIALS,
    PILOT_TRIALS,
    Schedule,
    Stage,
)
from ksvm_exp.study.settings import Settings
from ksvm_exp.study.work import COST_EXPONENT, Pace, missing_tasks
from ksvm_exp.trial.splitting import POPULATION, expected_fits
from ksvm_exp.trial.tasks import Climb, perform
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
        pilot = _pilot(cell, settings, (deadline - time.monotonic()) / (len(sampled) - position))
        top = pilot.top if pilot.finished else settings.ladder.top
        # A pilot that was cut short ends somewhere between where it got to and n.max.
        likely += _seconds(
            cell, settings, pilot, math.sqrt(pilot.top * top), _trials(cell, settings)
        )
        trials = max(settings.trials, settings.max_trials if settings.precision else 0)
        most += _seconds(cell, settings, pilot, top, trials)
        memory = max(memory, worker_memory(cell, settings, top))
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


def _trials(cell: Cell, settings: Settings) -> int:
    """A guess at what `precision` will ask for, as if the excess followed a gamma law."""
    deltas = [delta for delta in settings.delta if not is_split(cell.info, delta)]
    if settings.precision is None or not deltas:
        return settings.trials
    steepness = math.sqrt(cell.info.labels["d"] - 1) - math.log(min(deltas))  # of ln p in ln N
    needed = (2.8 / (steepness * settings.precision)) ** 2 / min(deltas)
    return max(min(math.ceil(needed), settings.max_trials), settings.trials)


def _pilot(cell: Cell, settings: Settings, allowance: float) -> _Pilot:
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
            outcome = on_one_thread(perform, task)
            rows.add("trials", task.cell, pa.Table.from_pylist(outcome.rows, TABLES["trials"]))
            times.append(outcome.seconds)
        pilot = _Pilot(scope.ladder[-1], sorted(times)[len(times) // 2], finished=False)
    return pilot


def _seconds(cell: Cell, settings: Settings, pilot: _Pilot, top: float, trials: int) -> float:
    seconds = (trials + PILOT_TRIALS) * pilot.trial_seconds_at(top)
    if cell.info.stepwise:
        seconds *= 3  # rungs are added inside the brackets, and each is fitted from scratch
    if cell.info.best_risk is None and settings.best_risk is None:
        seconds += LIMIT_TRIALS * pilot.trial_seconds_at(LIMIT_FACTOR * settings.ladder.top)
    if is_split(cell.info, depth := min(settings.delta)):
        # One population's fits at the pilot's top, scaled as if N grew with √ln(1/δ).
        first = on_one_thread(perform, Climb(cell.info.id, cell.problem, 0, pilot.top, depth=1.0))
        rungs = 1 / (1 - 1 / settings.ladder.ratio) * math.sqrt(-math.log(depth) / 3)
        seconds += first.seconds / POPULATION * expected_fits(depth) * CLIMBS * rungs
    return seconds
