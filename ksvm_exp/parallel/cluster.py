"""Run jobs on a Dask cluster. Nothing here waits without a limit."""

import functools
import logging
import pickle
import platform
import time
import warnings
from asyncio import CancelledError
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from ksvm_exp import version
from ksvm_exp.errors import InputError, RunError, catching, cause_of
from ksvm_exp.parallel.jobs import Job, Numbered, Result, WorkerDiedError, Workers

try:
    import cloudpickle
    import distributed
except ImportError:
    raise InputError("cluster= needs Dask. Install it with: pip install '.[cluster]'") from None

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 30  # for a lost worker to be replaced, or a fresh one to load the package
_JOBS_PER_THREAD = 4
_PYTHON = platform.python_version()
_DASK_ERRORS = (Exception, CancelledError)


@contextmanager
def cluster_workers(address: str, check: Job[None]) -> Iterator[Workers]:
    """Connect to a scheduler, and refuse it unless `check` passes on every worker."""
    # Dask's loggers are turned off, since their tracebacks would bury our one-line errors.
    names = [name for name in [*logging.root.manager.loggerDict] if name.startswith("distributed.")]
    with ExitStack() as cleanup:
        for logger in map(logging.getLogger, ["distributed", *names]):
            cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        cluster = _Cluster(address)
        cleanup.callback(cluster.close)
        cluster.check_workers(check)
        yield cluster


class _Cluster(Workers):
    deaths_to_blame = 1  # Dask has tried the job on other workers before it reports a death

    def __init__(self, address: str) -> None:
        self.address = address
        self.known_workers: set[str] = set()
        with catching(self._connection_error), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # versions are checked below, worker by worker
            self.client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False
            )

    def _connection_error(self, error: BaseException) -> Exception:
        if isinstance(error, ValueError):
            return InputError(f"cluster={self.address} is not like tcp://HOST:PORT: {error}")
        return RunError(
            f"cannot reach a Dask scheduler at cluster={self.address}. Start one with "
            "`dask scheduler`, or check the address."
        )

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone already
            self.client.close(timeout=1)

    def check_workers(self, check: Job[None]) -> None:
        self._count_threads(patience=CONNECT_SECONDS)
        scheduler = self._ask(self.client.run_on_scheduler, platform.python_version)
        _check_python(scheduler, f"the scheduler at {self.address}")
        for worker, error in self._ask(
            self.client.run, *_call_of(check), on_error="return"
        ).items():
            if error is not None:
                raise RunError(
                    f"worker {worker} cannot run this study, and needs ksvm_exp "
                    f"{version.__version__} and your code as they are here: {error}"
                )

    def attempt(self, jobs: Mapping[int, Job[Result]]) -> Numbered[Result]:
        waiting = deque(jobs)
        running: dict[Any, int] = {}
        killed: list[int] = []  # Dask blames every job that a dying worker held
        description = ""
        while running or (waiting and not killed):
            self._count_threads(PATIENCE_SECONDS, last_running=description)
            while waiting and not killed and len(running) < _JOBS_PER_THREAD * self.count:
                number = waiting.popleft()
                running[self.client.submit(*_call_of(jobs[number]), pure=False)] = number
            description = jobs[min(running.values())].description
            for future, reply in self._finished(list(running), description):
                number = running.pop(future)
                if isinstance(reply, distributed.KilledWorker):
                    killed.append(number)
                else:
                    yield number, reply
        if killed:
            raise WorkerDiedError(
                "the code crashed, ended the process or ran out of memory, as the worker's log "
                "will show",
                killed,
            )

    def _finished(self, futures: list[Any], description: str) -> Iterator[tuple[Any, Any]]:
        """Wait until some futures are done, and yield each with its reply or its KilledWorker."""
        # Not `distributed.wait`: it works through the default client, and ours is not that.
        checked = time.monotonic()
        while not (done := [future for future in futures if future.done()]):
            time.sleep(0.005)
            if time.monotonic() - checked > 1:
                self._count_threads(PATIENCE_SECONDS, last_running=description)
                checked = time.monotonic()
        for future in done:
            with catching(self._failure, kinds=_DASK_ERRORS, unless=(InputError, RunError)):
                try:
                    reply = self._call(CONNECT_SECONDS, self.client.gather, future)
                except TimeoutError:
                    return  # being recomputed after the loss of its worker
                except distributed.KilledWorker as error:
                    reply = error
            yield future, reply

    def _failure(self, error: BaseException) -> RunError:
        return RunError(
            f"the cluster at {self.address} failed, or does not answer ({cause_of(error)}). What "
            "is stored is kept, and the same command carries on."
        )

    def _count_threads(self, patience: float, last_running: str = "") -> None:
        """Wait until there is a worker, check those that have just joined, and set `count`."""
        deadline = time.monotonic() + patience
        while not (threads := self._ask(self.client.nthreads)):
            if time.monotonic() > deadline:
                lost = f" The last were lost in {last_running}." if last_running else ""
                raise RunError(
                    f"the scheduler at {self.address} has no workers.{lost} Start some with "
                    f"`dask worker {self.address}`, then run the same command."
                )
            time.sleep(0.2)
        if new := sorted(threads.keys() - self.known_workers):
            # A library function travels by its name, so any Python can run it.
            ask = partial(self.client.run, platform.python_version, workers=new, on_error="ignore")
            for worker, python in self._ask(ask).items():
                _check_python(python, f"worker {worker}")
            self.known_workers.update(new)
        self.count = int(sum(threads.values()))

    def _ask(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with catching(self._failure, kinds=_DASK_ERRORS):
            return self._call(PATIENCE_SECONDS, partial(method, *arguments, **options))

    def _call(self, seconds: float, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call a client's method on its own event loop, where it can be given a deadline."""

        async def call() -> Any:
            return await method(*arguments)

        return self.client.sync(call, callback_timeout=seconds)


def _check_python(python: str, who: str) -> None:
    """Refuse another minor version of Python, which would crash on our bytecode."""
    if python.split(".")[:2] != _PYTHON.split(".")[:2]:
        raise RunError(
            f"{who} cannot run this study: it has Python {python}, and this run has Python "
            f"{_PYTHON}. Start it with the same Python."
        )


def _call_of(job: Job[Any]) -> tuple[Any, ...]:
    """The function and arguments that run a job on a worker."""

    def run(*arguments: Any) -> Any:  # nested, so it travels as code and a scheduler can load it
        from ksvm_exp.parallel.cluster import run_on_worker

        return run_on_worker(*arguments)

    def refusal(error: BaseException) -> InputError:
        return InputError(
            f"your code cannot be sent to the cluster ({cause_of(error)}). Run it without cluster=."
        )

    with catching(refusal):  # a user's object may hold anything, such as an open file
        return run, _versions(), cloudpickle.dumps(job)


def _versions() -> dict[str, str]:
    return {"ksvm_exp": version.__version__, **version.numerical_packages()}


def run_on_worker(versions: dict[str, str], pickled_job: bytes) -> Any:
    """Run a job, unless this worker has other versions or cannot load it."""
    for name, own in _versions().items():
        if own != versions[name]:
            raise RunError(f"a worker has {name} version {own}, and this run has {versions[name]}.")
    # A notebook's class may need a package that is not here.
    with catching(lambda error: RunError(f"a worker cannot load your code ({cause_of(error)}).")):
        job = pickle.loads(pickled_job)
    _limit_threads_for_good()
    return job.run()


@functools.cache
def _limit_threads_for_good() -> None:
    """Keep BLAS at one thread, so that a job that ends does not lift the limit for the others."""
    threadpool_limits(1)
