"""Follow every cell's course, a round of tasks at a time, until all are done."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Protocol

from ksvm_exp.store.writer import RunWriter
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.schedule import Schedule, Stage
from ksvm_exp.study.settings import Settings
from ksvm_exp.study.work import Pace, effort, missing_tasks
from ksvm_exp.trial.tasks import Outcome, Task

# Performs tasks somewhere, and yields each one's position and outcome as it completes.
Executor = Callable[[Sequence[Task]], Generator[tuple[int, Outcome], None, None]]


class Progress(Protocol):
    def begin(self, step: str, work: float) -> None: ...

    def advance(self, work: float) -> None: ...


def run_study(
    cells: Sequence[Cell],
    settings: Settings,
    writer: RunWriter,
    execute: Executor,
    progress: Progress,
) -> int:
    """Compute and store what is missing, and return how many rows that was."""
    by_id = {cell.info.id: cell for cell in cells}
    courses = {
        name: Schedule(cell.info, settings, writer.rows).steps() for name, cell in by_id.items()
    }
    paces: dict[tuple[str, str], Pace] = defaultdict(Pace)
    waiting: dict[str, tuple[Stage, list[Task]]] = {}

    def take_step(name: str) -> None:
        waiting.pop(name, None)
        for stage, scope in courses[name]:
            writer.set_scope(name, scope)
            if tasks := list(missing_tasks(by_id[name], scope, writer.rows, paces[name, "trials"])):
                waiting[name] = stage, tasks
                return

    for name in by_id:
        take_step(name)
    computed = 0
    while waiting:
        stage = min(stage for stage, _ in waiting.values())
        due = [name for name in waiting if waiting[name][0] == stage]
        tasks = [task for name in due for task in waiting[name][1]]
        # Longest first, so that no worker is left alone with a long task at the end.
        tasks.sort(key=lambda task: -paces[task.cell, task.table].forecast(effort(task)))
        forecasts = [paces[task.cell, task.table].forecast(effort(task)) for task in tasks]
        progress.begin(stage.description, sum(forecasts))
        with closing(execute(tasks)) as outcomes:
            for position, outcome in outcomes:
                task = tasks[position]
                writer.add(task.table, task.cell, outcome.rows)
                paces[task.cell, task.table].observe(outcome.seconds, effort(task))
                computed += len(outcome.rows)
                progress.advance(forecasts[position])
        for name in due:
            take_step(name)
    return computed
