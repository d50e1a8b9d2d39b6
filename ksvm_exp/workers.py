"""Run tasks on this machine's cores, through joblib."""

import functools
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from multiprocessing import resource_tracker
from typing import TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads its BLAS, which must be there to be limited)
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import ThreadpoolController

from ksvm_exp.errors import RunError

Task = TypeVar("Task")
Result = TypeVar("Result")

_FRUITLESS_ATTEMPTS = 3


def worker_count(n_jobs: int) -> int:
    return int(joblib.effective_n_jobs(n_jobs))


def run_local(
    function: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int
) -> Iterator[Result]:
    """Yield function(task) in order of completion."""
    with closing(run_numbered(function, tasks, n_jobs)) as results:
        yield from (result for _, result in results)


def run_numbered(
    function: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int
) -> Generator[tuple[int, Result], None, None]:
    """The same, with each task's position. A killed worker costs only time."""
    if worker_count(n_jobs) == 1:
        yield from (_numbered(function, *item) for item in enumerate(tasks))
        return
    pending = dict(enumerate(tasks))
    fruitless = 0
    while pending:
        pool = joblib.Parallel(
            n_jobs,
            backend="loky",
            return_as="generator_unordered",
            batch_size=1,
            initializer=_start_worker,
            initargs=(os.getpid(), list(sys.path)),
        )
        calls = [joblib.delayed(_numbered)(function, *item) for item in pending.items()]
        results = None
        try:
            with _hiding_interrupts():
                results = pool(calls)
            for number, result in results:
                del pending[number]
                fruitless = 0
                yield number, result
        except TerminatedWorkerError:
            fruitless += 1
            if fruitless == _FRUITLESS_ATTEMPTS:
                raise RunError(
                    "the workers keep being killed, most likely for lack of memory. "
                    "Try again with n_jobs=1 or a smaller problem; what is stored is kept."
                ) from None
        finally:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # joblib remarks on the tasks that it cancels
                if results is not None:
                    results.close()


@contextmanager
def _hiding_interrupts() -> Iterator[None]:
    """Workers started here inherit a blocked SIGINT, so Ctrl-C cannot break their imports."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    # Either tracker would unblock the signal as it starts.
    resource_tracker.ensure_running()
    loky_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _numbered(function: Callable[[Task], Result], number: int, task: Task) -> tuple[int, Result]:
    return number, on_one_thread(function, task)


def _start_worker(parent: int, search_path: list[str]) -> None:
    sys.path[:] = search_path
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """joblib's workers would outlive a parent that is killed outright."""
    import psutil

    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    except psutil.NoSuchProcess:
        pass
    os._exit(1)


def on_one_thread(function: Callable[[Task], Result], argument: Task) -> Result:
    """The number of threads changes the last bits of a sum, so every task gets one."""
    with _controller(len(sys.modules)).limit(limits=1):
        return function(argument)


@functools.lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries is slow, so look again only after an import."""
    return ThreadpoolController()
