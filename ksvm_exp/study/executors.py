"""Where a study's tasks run: on this machine or on a cluster."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager

from ksvm_exp.learners import SVM
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.runner import Executor
from ksvm_exp.study.settings import Settings
from ksvm_exp.trial.tasks import Outcome, Task, perform
from ksvm_exp.workers import run_numbered, worker_count


def place_name(settings: Settings) -> str:
    return settings.cluster or f"{worker_count(settings.n_jobs)} worker(s)"


@contextmanager
def executor(cells: Sequence[Cell], settings: Settings) -> Iterator[Executor]:
    if settings.cluster:
        from ksvm_exp.study.cluster import cluster_executor

        with cluster_executor(settings.cluster, [cell.problem for cell in cells]) as execute:
            yield execute
        return

    def execute_here(tasks: Sequence[Task]) -> Generator[tuple[int, Outcome], None, None]:
        compile_solver(cells)
        return run_numbered(perform, tasks, settings.n_jobs)

    yield execute_here


def compile_solver(cells: Sequence[Cell]) -> None:
    """Once, in the parent, so that the workers find it in the cache."""
    if any(isinstance(cell.problem.learner, SVM) for cell in cells):
        from ksvm_exp.svm.ladder import warm_up

        warm_up()
