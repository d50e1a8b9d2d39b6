"""Compute and store the rows that cells need, a round of tasks at a time."""

import functools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ksvm_exp.parallel.jobs import Numbered
from ksvm_exp.parallel.progress import ProgressBar, duration
from ksvm_exp.store.rows import RowStore
from ksvm_exp.store.schema import RowRequest
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.focus import focus_hint, share_with_focus
from ksvm_exp.study.schedule import STAGE_NAMES, Schedule, Stage
from ksvm_exp.trial.splitting import expected_fits
from ksvm_exp.trial.tasks import Climb, Task, TaskResult, TrialBatch

# Runs tasks somewhere, and yields each one's position and result as it completes.
Executor = Callable[[Sequence[Task]], Numbered[TaskResult]]

COST_EXPONENT = 1.3  # of a fit's time in N, roughly
_TASK_SECONDS = 0.25  # long enough to hide the cost of dispatch
_FEWEST_TASKS = 4
_FEWEST_UNTIMED_TASKS = 64  # where nothing is known yet of a cell's speed
# A look-ahead trial is an ordinary trial at a higher rung, so either table can supply the other.
_SAME_FITS = {"trials": "scouts", "scouts": "trials"}


class TimeLimitError(Exception):
    """The run's `time_limit` has passed, and rows are still missing."""


@dataclass
class _Pace:
    """Seconds per unit of effort, as lately seen. It shapes batches and forecasts, never rows."""

    seconds: float = 0.0
    effort: float = 0.0

    def observe(self, task: Task, seconds: float) -> None:
        self.seconds, self.effort = 0.9 * self.seconds + seconds, 0.9 * self.effort + _effort(task)

    def forecast(self, task: Task) -> float:
        return _effort(task) * (self.seconds / self.effort if self.seconds else 2e-5)


def _effort(task: Task) -> float:
    """A task's cost in units that are comparable within a cell and a table."""
    if isinstance(task, Climb):
        return expected_fits(task.depth) * task.n
    return len(task.trials) * sum((n + 64) ** COST_EXPONENT for n in task.sizes)


class Runner:
    """Sends tasks to an executor, and their rows to a store.

    Cells that differ only in their loss share their fits: a fit that one of them asks for is scored
    and stored for all that may still need it.
    """

    def __init__(
        self,
        store: RowStore,
        execute: Executor,
        progress: ProgressBar,
        time_limit: float | None = None,
    ) -> None:
        self.store, self.execute, self.progress = store, execute, progress
        self.new_rows = 0
        self._deadline = time.monotonic() + (time_limit or math.inf)
        self._out_of_time = False
        self._paces: dict[tuple[str, str], _Pace] = defaultdict(_Pace)  # by fit_id and table

    def measure(self, cells: Sequence[Cell]) -> bool:
        """Follow every cell's schedule to its end. Return False if the time limit came first."""
        by_id = {cell.info.id: cell for cell in cells}
        schedules = {
            name: Schedule(cell.info, cell.settings, self.store.rows).steps()
            for name, cell in by_id.items()
        }
        waiting: dict[str, tuple[Stage, RowRequest]] = {}
        due = list(by_id)
        while True:
            for name in due:
                waiting.pop(name, None)
                for stage, request in schedules[name]:
                    self.store.requests[name] = request
                    if self._missing(name, request) or self._climbs(by_id[name], request):
                        waiting[name] = stage, request
                        break
            if not waiting:
                return not self._out_of_time
            earliest = min(stage for stage, _ in waiting.values())
            due = [name for name, (stage, _) in waiting.items() if stage == earliest]
            wanted = [(by_id[name], waiting[name][1]) for name in due]
            if earliest == Stage.TRIALS and not self._out_of_time:
                self._suggest_focus(wanted)
            try:
                self.compute(STAGE_NAMES[earliest], wanted, [by_id[name] for name in waiting])
            except TimeLimitError:
                return False

    def compute(
        self, step: str, wanted: Sequence[tuple[Cell, RowRequest]], unfinished: Iterable[Cell] = ()
    ) -> None:
        """Store the rows that these requests lack, or raise TimeLimitError.

        The progress bar says `step` meanwhile. `unfinished` cells may ask for rows later.
        """
        sharing: dict[str, dict[str, Cell]] = defaultdict(dict)
        for cell in (*(cell for cell, _ in wanted), *unfinished):
            sharing[cell.fit_id][cell.info.id] = cell
        rungs_of: dict[tuple[str, str], dict[int, set[int]]] = defaultdict(dict)  # of each trial
        tasks: list[tuple[Task, _Pace]] = []
        for cell, request in wanted:
            pace = self._paces[cell.fit_id, "climbs"]
            tasks += [(climb, pace) for climb in self._climbs(cell, request)]
            for (table, n), trials in self._missing(cell.info.id, request).items():
                for trial in trials:
                    rungs_of[cell.fit_id, table].setdefault(trial, set()).add(n)
        for (fit_id, table), rungs in rungs_of.items():
            pace = self._paces[fit_id, table]
            tasks += [(batch, pace) for batch in _batches(sharing[fit_id], table, rungs, pace)]
        if tasks:
            self._run(step, tasks)

    def _missing(self, cell: str, request: RowRequest) -> dict[tuple[str, int], set[int]]:
        """The trials that a request lacks, by table and rung."""
        asked = {
            "limits": {request.limit_n: request.limit_trials},
            "trials": {n: request.trials_at(n) for n in request.rungs},
            "scouts": dict.fromkeys(request.scout_rungs, request.scouts),
        }
        missing: dict[tuple[str, int], set[int]] = {}
        for table, counts in asked.items():
            stored = self.store.rows.trials_by_rung(table, cell)
            lacking = {n: set(range(count)) - stored[n] for n, count in counts.items()}
            if any(lacking.values()) and table in _SAME_FITS:
                made = self.store.rows.select(_SAME_FITS[table], cell, lacking)
                self._add(table, cell, made)
                for row in made:
                    lacking[row["n"]].discard(row["trial"])
            missing |= {(table, n): trials for n, trials in lacking.items() if trials}
        return missing

    def _climbs(self, cell: Cell, request: RowRequest) -> list[Climb]:
        """The replicates of subset simulation that a request lacks."""
        if not request.climbs:
            return []
        climbs = self.store.rows.of("climbs", cell.info.id)
        stored = set(zip(climbs["n"], climbs["climb"], climbs["depth"], strict=True))
        return [
            Climb({cell.info.id: cell.problem}, climb, n, request.depth)
            for n in request.climb_rungs
            for climb in range(request.climbs)
            if (n, climb, request.depth) not in stored
        ]

    def _run(self, step: str, tasks: list[tuple[Task, _Pace]]) -> None:
        # The limit is checked only after a result, so that every command gets somewhere.
        if self.new_rows:
            self._check_time()
        # Longest first, so that no worker is left alone with a long task at the end.
        tasks = sorted(tasks, key=lambda pair: pair[1].forecast(pair[0]), reverse=True)
        expected = [pace.forecast(task) for task, pace in tasks]
        self.progress.begin(step, sum(expected))
        stored = functools.cache(self.store.rows.trials_by_rung)  # no two tasks share a fit
        with closing(self.execute([task for task, _ in tasks])) as results:
            for done, (position, result) in enumerate(results, start=1):
                task, pace = tasks[position]
                table, cells = task.table, len(result.rows)
                for cell, rows in result.rows.items():
                    if cells > 1:  # a fit for another loss may repeat one that this cell has
                        rows = [r for r in rows if r["trial"] not in stored(table, cell)[r["n"]]]
                    seconds = result.fit_seconds / cells, result.score_seconds / cells
                    self.store.add_seconds(table, cell, *seconds)
                    self._add(table, cell, rows)
                pace.observe(task, result.fit_seconds + result.score_seconds)
                self.progress.advance(expected[position])
                if done < len(tasks):
                    self._check_time()

    def _add(self, table: str, cell: str, rows: list[dict[str, Any]]) -> None:
        if rows:
            self.store.add(table, cell, rows)
            self.new_rows += len(rows)

    def _check_time(self) -> None:
        if time.monotonic() >= self._deadline:
            if not self._out_of_time:
                self.progress.note("Stopped at the time limit. The same command carries on.")
            self._out_of_time = True
            raise TimeLimitError

    def _suggest_focus(self, wanted: Sequence[tuple[Cell, RowRequest]]) -> None:
        """Say so if the trials will be slow, to judge by the pilot, and `focus` would skip most."""
        seconds = focused_seconds = 0.0
        for cell, request in wanted:
            name = cell.info.id
            spent, stored = self.store.cpu_seconds.get(name), self.store.rows.arrow("trials", name)
            if spent and len(stored) and not cell.settings.focus:
                lacking = sum(map(len, self._missing(name, request).values()))
                needed = (spent["fitting"] + spent["scoring"]) / len(stored) * lacking
                seconds += needed
                focused_seconds += needed * share_with_focus(cell, len(request.rungs))
        if seconds and (hint := focus_hint(seconds, focused_seconds / seconds)):
            self.progress.note(f"The trials will take about {duration(seconds)} of CPU. {hint}")


def _batches(
    cells: dict[str, Cell], table: str, rungs_of: dict[int, set[int]], pace: _Pace
) -> Iterator[TrialBatch]:
    """Tasks that fit each trial once at its rungs, and score the fits for all the cells."""
    trials_by_rungs = defaultdict(list)
    for trial, rungs in sorted(rungs_of.items()):
        trials_by_rungs[frozenset(rungs)].append(trial)
    problems = {name: cell.problem for name, cell in cells.items()}
    cell = next(iter(cells.values()))
    # The cells' ladders may end at different sizes, and the longest holds all the others.
    longest = max((each.settings.ladder.rungs for each in cells.values()), key=len)
    grid = () if table == "limits" else longest
    for scored, trials in trials_by_rungs.items():
        ladder, added = sorted(scored.intersection(grid)), sorted(scored.difference(grid))
        if ladder and cell.problem.learner.warm_start:
            ladder = [n for n in grid if n <= ladder[-1]]  # each fit depends on those below it
        one_trial = pace.forecast(TrialBatch(problems, table, [0], ladder, added, scored))
        fewest = _FEWEST_TASKS if pace.seconds else _FEWEST_UNTIMED_TASKS
        size = max(min(int(_TASK_SECONDS / one_trial), len(trials) // fewest), 1)
        for start in range(0, len(trials), size):
            yield TrialBatch(problems, table, trials[start : start + size], ladder, added, scored)
