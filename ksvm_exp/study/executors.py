"""Where a study's tasks run: on this machine or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from ksvm_exp.store.schema import key_columns
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.remote import compute_locally, module_digests
from ksvm_exp.study.runner import Executor
from ksvm_exp.study.settings import Settings
from ksvm_exp.trial.tasks import Climb, Task, TaskResult
from ksvm_exp.workers import Numbered, code_stamp, run_numbered, worker_count


def place_name(settings: Settings) -> str:
    return settings.cluster or f"{worker_count(settings.n_jobs)} worker(s)"


@contextmanager
def executor(cells: Sequence[Cell], settings: Settings) -> Iterator[Executor]:
    """Yield a function that computes tasks, on the cluster if the settings name one."""
    problems = [cell.problem for cell in cells]
    describe = _describer(cells)
    if settings.cluster:
        from ksvm_exp.study.cluster import cluster_executor

        with cluster_executor(settings.cluster, problems, describe) as execute:
            yield execute
        return

    digests = module_digests(problems)
    stamp = (digests, code_stamp())  # taken once, so that an edit during the run changes nothing

    def execute_here(tasks: Sequence[Task]) -> Numbered[TaskResult]:
        compile_solver(cells)
        compute = partial(compute_locally, digests)
        return run_numbered(compute, tasks, settings.n_jobs, describe, stamp)

    yield execute_here


def compile_solver(cells: Sequence[Cell]) -> None:
    """Once, in the parent, so that the workers find it in the cache."""
    for learner in {type(cell.problem.learner): cell.problem.learner for cell in cells}.values():
        learner.prepare()


def _describer(cells: Sequence[Cell]) -> Callable[[Task], str]:
    """A function that names a task's cell as the tables do."""
    keys = key_columns([cell.info.labels for cell in cells])
    names = {}
    for cell in cells:
        labels = cell.info.labels
        shown = [key for key in keys if labels.get(key, "none") != "none"]
        names[cell.info.id] = " ".join(f"{key}={labels[key]}" for key in shown)

    def describe(task: Task) -> str:
        problem = task.problem  # a search makes further cells as it goes
        name = names.get(task.cell) or f"of {problem.distribution!r} and {problem.learner!r}"
        largest = task.n if isinstance(task, Climb) else max([*task.ladder, *task.added])
        return f"the cell {name} (N up to {largest:,})"

    return describe
