"""Run jobs on this machine's cores, through joblib."""

import os
import pickle
import re
import signal
import site
import sys
import sysconfig
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from pathlib import Path
from typing import TypeVar

import joblib
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.externals.loky.process_executor import BrokenProcessPool, TerminatedWorkerError

from ksvm_exp.errors import RunError
from ksvm_exp.interrupts import interruptible
from ksvm_exp.parallel.jobs import Job, Numbered, Result, WorkerDiedError, Workers

Argument = TypeVar("Argument")


def worker_count(n_jobs: int) -> int:
    return int(joblib.effective_n_jobs(n_jobs))


def run_local(
    function: Callable[[Argument], Result],
    tasks: Iterable[Argument],
    n_jobs: int,
    describe: Callable[[Argument], str] = lambda task: "a task",
) -> Iterator[Result]:
    """Yield function(task) for each task, in order of completion.

    `describe` names a task that hangs, crashes or exits.
    """
    jobs = [Job(partial(function, task), describe(task)) for task in tasks]
    with local_workers(n_jobs).watched() as run, closing(run(jobs)) as results:
        yield from (result for _, result in results)


def local_workers(n_jobs: int, stamp: object = None) -> Workers:
    """This process, or a pool. A pool's processes are reused while `stamp` and the code are equal.

    The user's files are looked at once, here, so that an edit during a run changes nothing.
    """
    count = worker_count(n_jobs)
    return _ThisProcess() if count == 1 else _Pool(count, (stamp, _code_stamp()))


class _ThisProcess(Workers):
    count = 1
    in_this_process = True

    def attempt(self, jobs: Mapping[int, Job[Result]]) -> Numbered[Result]:
        for number, job in jobs.items():
            with interruptible():  # a result is dropped if an interrupt arrived during its job
                result = job.run()
            yield number, result


class _Pool(Workers):
    def __init__(self, count: int, stamp: object) -> None:
        self.count, self.stamp = count, stamp

    def attempt(self, jobs: Mapping[int, Job[Result]]) -> Numbered[Result]:
        # joblib reuses its workers, and the code that they have imported, while initargs are equal.
        pool = joblib.Parallel(
            self.count,
            backend="loky",
            return_as="generator_unordered",
            batch_size=1,
            initializer=_start_worker,
            initargs=(os.getpid(), list(sys.path), Path.cwd(), self.stamp),
        )
        results = None
        try:
            with _hiding_interrupts():
                results = pool([joblib.delayed(_run_numbered)(*item) for item in jobs.items()])
            for result in results:  # noqa: UP028  (`yield from` would close it, with a warning)
                yield result
        except TerminatedWorkerError as error:
            raise WorkerDiedError(_cause_of_death(error)) from None
        except (BrokenProcessPool, pickle.PicklingError) as error:
            reason = str(error.__cause__ or error).strip('"\n ').splitlines()[-1]
            raise RunError(
                f"your code cannot be sent to the workers ({reason}). Run with n_jobs=1."
            ) from None
        finally:
            if results is not None:
                with warnings.catch_warnings(action="ignore"):  # joblib remarks on cancelled tasks
                    results.close()


def _run_numbered(number: int, job: Job[Result]) -> tuple[int, Result]:
    return number, job.run()


def _cause_of_death(error: TerminatedWorkerError) -> str:
    # loky gives the status only in its message, as in "{SIGSEGV(-11)}" or "{EXIT(3)}".
    found = re.search(r"\{(\w+)\((-?\d+)\)", str(error))
    if found is None:
        return "it crashed, or ran out of memory"
    name, status = found[1], int(found[2])
    if name == "SIGKILL":
        return "it was killed, most likely for lack of memory. Try fewer n_jobs or a lower N"
    if status < 0:
        return f"the code crashed with {name} ({signal.strsignal(-status)})"
    return f"the code ended the process with exit status {status}"


def _code_stamp() -> list[tuple[str, int]]:
    """When each of the user's own Python files was last changed.

    These are the files beside any imported module that is not installed, since a method may
    import its neighbour only once it runs in a worker.
    """
    installed = (
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
        f"{Path(__file__).parents[1]}{os.sep}",
    )
    modules = list(sys.modules.values())
    files = [getattr(module, "__dict__", {}).get("__file__") for module in modules]
    own = [file for file in files if isinstance(file, str) and not file.startswith(installed)]
    stamp = []
    for folder in {Path.cwd(), *(Path(file).parent for file in own)}:
        for path in folder.glob("*.py"):
            with suppress(OSError):  # an editor's lock file is a link to nowhere
                stamp.append((str(path), path.stat().st_mtime_ns))
    return sorted(stamp)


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


def _start_worker(parent: int, search_path: list[str], directory: Path, stamp: object) -> None:
    sys.path[:] = search_path
    os.chdir(directory)
    os.environ.setdefault("PYTHONFAULTHANDLER", "")  # or loky prints a stack at every crash
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """End this worker when its parent ends. joblib's would outlive one that is killed."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
