"""Run tasks on this machine's cores, through joblib."""

import functools
import itertools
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
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads its BLAS, which must be there to be limited)
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.externals.loky.process_executor import BrokenProcessPool, TerminatedWorkerError
from threadpoolctl import ThreadpoolController

from ksvm_exp.errors import InputError, RunError, cause_of, raise_if_fatal
from ksvm_exp.interrupts import interruptible, raise_if_interrupted
from ksvm_exp.watchdog import watchdog

Argument = TypeVar("Argument")
Result = TypeVar("Result")
Numbered = Generator[tuple[int, Result], None, None]

_DEATHS_ALONE = 2  # one may be bad luck, such as another program's use of memory


def worker_count(n_jobs: int) -> int:
    return int(joblib.effective_n_jobs(n_jobs))


def run_local(
    function: Callable[[Argument], Result],
    tasks: Iterable[Argument],
    n_jobs: int,
    describe: Callable[[Argument], str] = lambda task: "a task",
) -> Iterator[Result]:
    """Yield function(task) in order of completion. See `run_numbered`."""
    with closing(run_numbered(function, tasks, n_jobs, describe, code_stamp())) as results:
        yield from (result for _, result in results)


def run_numbered(
    function: Callable[[Argument], Result],
    tasks: Iterable[Argument],
    n_jobs: int,
    describe: Callable[[Argument], str],
    stamp: object,
) -> Numbered[Result]:
    """Yield each task's position and function(task), in order of completion.

    A killed worker costs only time. A result is dropped if an interrupt arrived during its task.

    Parameters
    ----------
    describe : callable
        Names a task that hangs, crashes or exits, as in "trial 3 of the learner knn".
    stamp : object
        Workers are kept from one call to the next only while this is equal; see `code_stamp`.
    """
    pending = dict(enumerate(tasks))
    in_this_process = worker_count(n_jobs) == 1
    with watchdog(in_this_process) as now_running:
        if in_this_process:
            results = _in_this_process(function, pending, describe, now_running)
        else:
            results = _in_workers(function, pending, describe, now_running, n_jobs, stamp)
        yield from results


def _in_this_process(
    function: Callable[[Argument], Result],
    pending: dict[int, Argument],
    describe: Callable[[Argument], str],
    now_running: Callable[[str], None],
) -> Numbered[Result]:
    for number, task in pending.items():
        description = describe(task)
        now_running(description)
        with interruptible():
            result = run_without_exit(function, task, description)
        now_running("")
        yield number, result


def _in_workers(
    function: Callable[[Argument], Result],
    pending: dict[int, Argument],
    describe: Callable[[Argument], str],
    now_running: Callable[[str], None],
    n_jobs: int,
    stamp: object,
) -> Numbered[Result]:
    descriptions = {number: describe(task) for number, task in pending.items()}
    suspects: list[int] = []  # running when a worker died; each is tried alone, to find the cause
    deaths = Counter[int]()
    workers = worker_count(n_jobs)

    def oldest() -> list[int]:
        """Tasks start in order, so these are the ones that are running."""
        return suspects[:1] or list(itertools.islice(pending, workers))

    def announce() -> None:
        now_running("; ".join(dict.fromkeys(descriptions[number] for number in oldest())))

    while pending:
        call = joblib.delayed(_numbered)
        calls = [call(function, n, pending[n], descriptions[n]) for n in suspects[:1] or pending]
        try:
            announce()
            with _pool_results(calls, n_jobs, stamp) as results:
                for number, result in results:
                    del pending[number]
                    suspects = suspects[1:]
                    now_running("")
                    yield number, result
                    announce()
        except TerminatedWorkerError as error:
            if not suspects:
                suspects = oldest()
                continue
            deaths[suspects[0]] += 1
            if deaths[suspects[0]] == _DEATHS_ALONE:
                raise RunError(
                    f"the worker dies in {descriptions[suspects[0]]}: {_cause_of_death(error)}. "
                    "What is stored is kept."
                ) from None
        except (BrokenProcessPool, pickle.PicklingError) as error:
            reason = str(error.__cause__ or error).strip('"\n ').splitlines()[-1]
            raise RunError(
                f"your code cannot be sent to the workers ({reason}). Run with n_jobs=1."
            ) from None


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


@contextmanager
def _pool_results(calls: list[Any], n_jobs: int, stamp: object) -> Iterator[Any]:
    # joblib reuses its workers, with the code that they have imported, while initargs are equal.
    pool = joblib.Parallel(
        n_jobs,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start_worker,
        initargs=(os.getpid(), list(sys.path), Path.cwd(), stamp),
    )
    results = None
    try:
        with _hiding_interrupts():
            results = pool(calls)
        yield results
    finally:
        if results is not None:
            with warnings.catch_warnings(action="ignore"):  # joblib remarks on cancelled tasks
                results.close()


def code_stamp() -> list[tuple[str, int]]:
    """When each of the user's own Python files was last changed.

    These are the files beside any imported module that is not installed, since a method may
    import its neighbour only once it runs in a worker.
    """
    installed = (
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
        f"{Path(__file__).parent}{os.sep}",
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


def _numbered(
    function: Callable[[Argument], Result], number: int, task: Argument, description: str
) -> tuple[int, Result]:
    return number, run_without_exit(function, task, description)


def run_without_exit(
    function: Callable[[Argument], Result], task: Argument, description: str
) -> Result:
    """Call function(task) on one thread. Outside a fit too, sys.exit must not pass for success."""
    try:
        return on_one_thread(function, task)
    except SystemExit as error:
        raise_if_interrupted()
        raise RunError(f"the code called sys.exit in {description} ({cause_of(error)}).") from None
    except (InputError, RunError):
        raise
    except Exception as error:  # as from a user's sampler
        raise_if_fatal(error)
        raise RunError(f"an error in {description}: {cause_of(error)}") from error


def _start_worker(parent: int, search_path: list[str], directory: Path, stamp: object) -> None:
    sys.path[:] = search_path
    os.chdir(directory)
    os.environ.setdefault("PYTHONFAULTHANDLER", "")  # or loky prints a stack at every crash
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """joblib's workers would outlive a parent that is killed outright."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def on_one_thread(function: Callable[[Argument], Result], argument: Argument) -> Result:
    """The number of threads changes the last bits of a sum, so every task gets one."""
    with _controller(len(sys.modules)).limit(limits=1):
        return function(argument)


@functools.lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries is slow, so look again only after an import."""
    controller = ThreadpoolController()
    raise_if_interrupted()  # an interrupt cuts the search short, and the result would be kept
    return controller
