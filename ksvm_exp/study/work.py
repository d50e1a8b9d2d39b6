"""Turn a scope into the tasks that compute its missing rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import Scope
from ksvm_exp.study.cells import Cell
from ksvm_exp.trial.splitting import expected_fits
from ksvm_exp.trial.tasks import Climb, Task, TrialBatch

_TASK_SECONDS = 0.25  # long enough to hide the cost of dispatch
COST_EXPONENT = 1.3  # of a trial's time in its largest N, roughly


def effort(task: Task) -> float:
    """A task's cost in units that are comparable within a cell and a table."""
    if isinstance(task, Climb):
        return expected_fits(task.depth) * task.n
    return len(task.trials) * _trial_effort([*task.ladder[-1:], *task.added])


def _trial_effort(tops: list[int]) -> float:
    return sum((n + 64) ** COST_EXPONENT for n in tops)


@dataclass
class Pace:
    """Seconds per unit of effort, as last seen. It shapes batches and forecasts, never rows."""

    seconds: float = 0.0
    effort: float = 0.0

    def observe(self, seconds: float, effort: float) -> None:
        self.seconds, self.effort = 0.9 * self.seconds + seconds, 0.9 * self.effort + effort

    def forecast(self, effort: float) -> float:
        return effort * (self.seconds / self.effort if self.effort else 2e-5)


def missing_tasks(cell: Cell, scope: Scope, rows: Rows, pace: Pace) -> Iterator[Task]:
    name = cell.info.id
    limits = rows.of("limits", name)
    for trial in np.flatnonzero(~_stored(limits, scope.limit_trials, [scope.limit_n])[:, 0]):
        rung = [scope.limit_n]
        yield TrialBatch(name, "limits", cell.problem, [int(trial)], rung, [], frozenset(rung))
    wanted = _Wanted("trials", scope.trials, scope.ladder, scope.added, below=())
    yield from _missing_trials(cell, wanted, rows, pace)
    wanted = _Wanted("scouts", scope.scouts, scope.scout_ladder, scope.scout_added, scope.ladder)
    yield from _missing_trials(cell, wanted, rows, pace)
    climbs = rows.of("climbs", name)
    stored = set(zip(climbs["n"], climbs["climb"], climbs["depth"], strict=True))
    for n in scope.climb_rungs:
        for climb in range(scope.climbs):
            if (n, climb, scope.depth) not in stored:
                yield Climb(name, cell.problem, climb, n, scope.depth)


class _Wanted(NamedTuple):
    table: str
    trials: int
    ladder: tuple[int, ...]
    added: tuple[int, ...]
    below: tuple[int, ...]  # rungs under `ladder`, which are passed through and not stored


def _missing_trials(cell: Cell, wanted: _Wanted, rows: Rows, pace: Pace) -> Iterator[Task]:
    rungs = np.array(sorted(wanted.ladder + wanted.added))
    gaps = ~_stored(rows.of(wanted.table, cell.info.id), wanted.trials, rungs.tolist())
    alike: dict[bytes, list[int]] = {}
    for trial in np.flatnonzero(gaps.any(axis=1)).tolist():
        alike.setdefault(gaps[trial].tobytes(), []).append(trial)
    for trials in alike.values():
        missing = frozenset(rungs[gaps[trials[0]]].tolist())
        # A warm start depends on the rungs below it, so the ladder is replayed from its foot.
        top = max(missing.intersection(wanted.ladder), default=0)
        ladder = [n for n in wanted.below + wanted.ladder if n <= top]
        added = sorted(missing.intersection(wanted.added))
        each = pace.forecast(_trial_effort([*ladder[-1:], *added]))
        size = max(min(int(_TASK_SECONDS / each), len(trials) // 4), 1)
        for start in range(0, len(trials), size):
            batch = trials[start : start + size]
            yield TrialBatch(
                cell.info.id, wanted.table, cell.problem, batch, ladder, added, missing
            )


def _stored(rows: pd.DataFrame, trials: int, rungs: list[int]) -> np.ndarray:
    """Which of the trials × rungs are among the rows."""
    present = np.zeros((trials, len(rungs)), dtype=bool)
    rows = rows[rows["n"].isin(rungs) & (rows["trial"] < trials)]
    present[rows["trial"], np.searchsorted(rungs, rows["n"])] = True
    return present
