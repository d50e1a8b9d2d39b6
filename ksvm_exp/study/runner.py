"""Compute and store the rows that cells need, a round of tasks at a time."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from ksvm_exp.report.progress import ProgressBar
from ksvm_exp.store.schema import Scope
from ksvm_exp.store.writer import RunWriter
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.schedule import Schedule, Stage
from ksvm_exp.study.work import Pace, effort, missing_tasks
from ksvm_exp.trial.tasks import Task, TaskResult

# Runs tasks somewhere, and yields each one's position and result as it completes.
Executor = Callable[[Sequence[Task]], Generator[tuple[int, TaskResult], None, None]]


class Runner:
    """Sends tasks to an executor, and their rows to a run directory."""

    def __init__(self, writer: RunWriter, execute: Executor, progress: ProgressBar) -> None:
        self.writer, self.execute, self.progress = writer, execute, progress
        self.new_rows = 0
        self._paces: dict[tuple[str, str], Pace] = defaultdict(Pace)  # by cell and table

    def measure(self, cells: Sequence[Cell]) -> None:
        """Follow every cell's schedule to its end. The earliest stage that waits goes first."""
        by_id = {cell.info.id: cell for cell in cells}
        schedules = {
            name: Schedule(cell.info, cell.settings, self.writer.rows).steps()
            for name, cell in by_id.items()
        }
        waiting: dict[str, tuple[Stage, list[Task]]] = {}
        due = list(by_id)
        while True:
            for name in due:
                waiting.pop(name, None)
                for stage, scope in schedules[name]:
                    self.writer.set_scope(name, scope)
                    if tasks := self._missing(by_id[name], scope):
                        waiting[name] = stage, tasks
                        break
            if not waiting:
                return
            earliest = min(stage for stage, _ in waiting.values())
            due = [name for name, (stage, _) in waiting.items() if stage == earliest]
            self._run(earliest.description, [task for name in due for task in waiting[name][1]])

    def compute(self, step: str, wanted: Sequence[tuple[Cell, Scope]]) -> None:
        """Store the rows that these scopes lack. `step` is shown on the progress bar."""
        if tasks := [task for cell, scope in wanted for task in self._missing(cell, scope)]:
            self._run(step, tasks)

    def _missing(self, cell: Cell, scope: Scope) -> list[Task]:
        pace = self._paces[cell.info.id, "trials"]
        return list(missing_tasks(cell, scope, self.writer.rows, pace))

    def _run(self, step: str, tasks: list[Task]) -> None:
        # Longest first, so that no worker is left alone with a long task at the end.
        tasks = sorted(tasks, key=self._expected_seconds, reverse=True)
        expected = [self._expected_seconds(task) for task in tasks]
        self.progress.begin(step, sum(expected))
        with closing(self.execute(tasks)) as results:
            for position, result in results:
                task = tasks[position]
                self.writer.add(task.table, task.cell, result.rows)
                self._paces[task.cell, task.table].observe(result.seconds, effort(task))
                self.new_rows += len(result.rows)
                self.progress.advance(expected[position])

    def _expected_seconds(self, task: Task) -> float:
        return self._paces[task.cell, task.table].forecast(effort(task))
