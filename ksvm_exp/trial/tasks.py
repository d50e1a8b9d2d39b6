"""The units of work that go to a worker, and what comes back."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from ksvm_exp.trial.behaviour import check_behaviour
from ksvm_exp.trial.problem import Problem
from ksvm_exp.trial.run import Row, run_trial
from ksvm_exp.trial.splitting import run_climb


@dataclass(frozen=True)
class TrialBatch:
    cell: str
    table: str  # where the rows belong
    problem: Problem
    trials: Sequence[int]
    ladder: Sequence[int]
    added: Sequence[int]
    wanted: frozenset[int]  # a replay passes through rungs that are stored already

    def rows(self) -> list[Row]:
        rows = (run_trial(self.problem, trial, self.ladder, self.added) for trial in self.trials)
        return [row for trial_rows in rows for row in trial_rows if row["n"] in self.wanted]


@dataclass(frozen=True)
class Climb:
    cell: str
    problem: Problem
    climb: int
    n: int
    depth: float
    table = "climbs"

    def rows(self) -> list[Row]:
        return [run_climb(self.problem, self.climb, self.n, self.depth)]


Task = TrialBatch | Climb


@dataclass(frozen=True)
class TaskResult:
    rows: list[Row]
    seconds: float


def run_task(task: Task) -> TaskResult:
    start = time.perf_counter()
    check_behaviour(task.problem)
    rows = task.rows()
    return TaskResult(rows, time.perf_counter() - start)
