"""Where a study's tasks run: on this machine or on a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

from ksvm_exp.config.settings import RunSettings
from ksvm_exp.learners.base import Learner
from ksvm_exp.parallel.jobs import Job, Numbered, Workers
from ksvm_exp.parallel.pool import local_workers
from ksvm_exp.parallel.progress import ProgressBar
from ksvm_exp.store.schema import key_columns
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.runner import Executor
from ksvm_exp.trial.tasks import Task, TaskResult, run_checked, run_task
from ksvm_exp.user_code.identity import SESSION
from ksvm_exp.user_code.reload import check_modules, loaded_digests


@contextmanager
def executor(cells: Sequence[Cell], run: RunSettings, progress: ProgressBar) -> Iterator[Executor]:
    """Yield a function that computes tasks, on the cluster if the settings name one."""
    keys = key_columns([cell.info.labels for cell in cells])
    labels = {cell.info.id: cell.info.labels for cell in cells}
    # The user's modules that a worker has to import. Code from a notebook is sent whole.
    modules = {name for cell in cells for name in cell.problem.modules} - {SESSION}
    digests = {name: loaded_digests[name] for name in sorted(modules)}

    def job(task: Task) -> Job[TaskResult]:
        cell, problem = next(iter(task.problems.items()))
        if cell in labels:
            shown = [key for key in keys if labels[cell].get(key, "none") != "none"]
            name = " ".join(f"{key}={labels[cell][key]}" for key in shown)
        else:  # a search makes further cells as it goes
            name = f"of {problem.distribution!r} and {problem.learner!r}"
        description = f"the cell {name} (N up to {max(task.sizes):,})"
        return Job(partial(run_checked, digests, task), description)

    prepared: set[str] = set()

    def execute(tasks: Sequence[Task]) -> Numbered[TaskResult]:
        learners = {name: each.learner for task in tasks for name, each in task.problems.items()}
        if not run.cluster:
            prepare_learners([learners[name] for name in learners.keys() - prepared], progress)
        prepared.update(learners)
        return run_jobs([job(task) for task in tasks])

    place: AbstractContextManager[Workers]
    if run.cluster:
        from ksvm_exp.parallel.cluster import cluster_workers

        # The problems go along to show that each worker can unpickle them.
        check = partial(check_modules, digests, *(cell.problem for cell in cells))
        place = cluster_workers(run.cluster, Job(check, "a check of the worker"))
    else:
        place = nullcontext(local_workers(run.n_jobs, stamp=digests))
    with place as workers, workers.watched() as run_jobs:
        yield execute


def execute_here(tasks: Sequence[Task]) -> Numbered[TaskResult]:
    """An executor for trusted tasks, in this process and without a watchdog."""
    for position, task in enumerate(tasks):
        yield position, Job(partial(run_task, task), "a trial").run()


def prepare_learners(learners: Iterable[Learner], progress: ProgressBar) -> None:
    """Compile in the parent, so that workers find the code in the cache, and announce that."""
    compiling = [each for each in learners if type(each).prepare is not Learner.prepare]
    if not compiling:
        return
    from numba.core import event  # slow to import

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                progress.note("Compiling the solver, once for this installation.")
                self.announced = True

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):  # not sent when the cache has it
        for learner in compiling:
            learner.prepare()
