"""Run tasks on a Dask cluster. Nothing here waits without a limit."""

import logging
import platform
import time
import warnings
from asyncio import CancelledError
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ksvm_exp.errors import InputError, RunError, cause_of, raise_if_fatal
from ksvm_exp.study.remote import module_digests, package_versions
from ksvm_exp.trial.problem import Problem
from ksvm_exp.trial.tasks import Task, TaskResult
from ksvm_exp.watchdog import watchdog
from ksvm_exp.workers import Numbered

try:
    import cloudpickle
    import distributed
except ImportError:
    raise InputError("cluster= needs Dask. Install it with: pip install '.[cluster]'") from None

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 30  # for a lost worker to be replaced, or a fresh one to load the package
_TASKS_PER_THREAD = 4
_PYTHON = platform.python_version()


def _worker_function() -> Callable[..., Any]:
    """A nested function travels as code, so it runs even where the package is missing."""

    def compute(versions: dict[str, str], *arguments: Any) -> Any:
        try:
            from ksvm_exp.study.remote import compute_on_cluster
        except ImportError as error:
            return f"it cannot import ksvm_exp {versions['ksvm_exp']} ({error})"
        return compute_on_cluster(versions, *arguments)

    return compute


@contextmanager
def cluster_executor(
    address: str, problems: Sequence[Problem], describe: Callable[[Task], str]
) -> Iterator[Callable[[Sequence[Task]], Numbered[TaskResult]]]:
    with _dask_silenced():
        cluster = _Cluster(address, module_digests(problems), describe)
        try:
            cluster.check_workers(problems)
            yield cluster.execute
        finally:
            cluster.close()


@contextmanager
def _dask_silenced() -> Iterator[None]:
    """Its tracebacks would bury our one-line errors. Some of its loggers have their own level."""
    known = list(logging.root.manager.loggerDict)
    names = [name for name in known if name.startswith("distributed.")]
    levels = {logger: logger.level for logger in map(logging.getLogger, ["distributed", *names])}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL + 1)
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


class _Cluster:
    def __init__(
        self, address: str, digests: dict[str, str], describe: Callable[[Task], str]
    ) -> None:
        self.address = address
        self.digests = digests
        self.describe = describe
        self.known_workers: set[str] = set()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # versions are checked below, worker by worker
                self.client = distributed.Client(
                    address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False
                )
        except ValueError as error:
            raise InputError(f"cluster={address} is not like tcp://HOST:PORT: {error}") from None
        except Exception as error:
            raise_if_fatal(error)
            raise RunError(
                f"cannot reach a Dask scheduler at cluster={address}. Start one with "
                "`dask scheduler`, or check the address."
            ) from None

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone already
            self.client.close(timeout=1)

    def check_workers(self, problems: Sequence[Problem]) -> None:
        self._threads(patience=CONNECT_SECONDS)
        scheduler = self._ask(partial(self.client.run_on_scheduler, platform.python_version))
        _check_python(scheduler, f"the scheduler at {self.address}")
        arguments = (package_versions(), self.digests, _pickled(list(problems)), "")
        replies = self._ask(partial(self.client.run, _worker_function(), *arguments))
        for worker, reply in replies.items():
            _accepted(reply, f"worker {worker}")

    def execute(self, tasks: Sequence[Task]) -> Numbered[TaskResult]:
        waiting = deque(range(len(tasks)))
        running: dict[Any, int] = {}
        # Dask blames every task that a dying worker held, so each of those is tried again alone.
        suspects: list[int] = []
        tried_alone: set[int] = set()
        with watchdog(in_this_process=False) as now_running:
            description = ""
            while waiting or running or suspects:
                threads = self._threads(PATIENCE_SECONDS, last_running=description)
                if suspects and not running:
                    tried_alone.add(suspects[0])
                    running[self._submit(tasks[suspects[0]])] = suspects[0]
                while waiting and not suspects and len(running) < _TASKS_PER_THREAD * threads:
                    position = waiting.popleft()
                    running[self._submit(tasks[position])] = position
                oldest = [self.describe(tasks[position]) for position in running.values()][:threads]
                description = "; ".join(dict.fromkeys(oldest))
                now_running(description)
                for future, reply in self._finished(list(running), description):
                    position = running.pop(future)
                    if not isinstance(reply, distributed.KilledWorker):
                        suspects = [other for other in suspects if other != position]
                        now_running("")
                        yield position, _accepted(reply, "a worker")
                    elif position in tried_alone:
                        raise RunError(
                            f"the worker dies in {self.describe(tasks[position])}: the code "
                            "crashed, ended the process or ran out of memory, as the worker's log "
                            "will show. What is stored is kept."
                        )
                    else:
                        suspects.append(position)

    def _submit(self, task: Task) -> Any:
        arguments = (package_versions(), self.digests, _pickled(task), self.describe(task))
        return self.client.submit(_worker_function(), *arguments, pure=False)

    def _finished(self, futures: list[Any], description: str) -> Iterator[tuple[Any, Any]]:
        """Wait until some futures are done, and yield each with its reply or its KilledWorker."""
        # Not `distributed.wait`: it works through the default client, and ours is not that.
        checked = time.monotonic()
        while not (done := [future for future in futures if future.done()]):
            time.sleep(0.005)
            if time.monotonic() - checked > 1:
                self._threads(PATIENCE_SECONDS, last_running=description)
                checked = time.monotonic()
        for future in done:
            try:
                reply = self._call(partial(self.client.gather, future), CONNECT_SECONDS)
            except TimeoutError:
                return  # being recomputed after the loss of its worker
            except distributed.KilledWorker as error:
                reply = error
            except (InputError, RunError):
                raise
            except (Exception, CancelledError) as error:
                raise_if_fatal(error)
                raise RunError(
                    f"the cluster at {self.address} failed ({cause_of(error)}). What is stored is "
                    "kept, and the same command carries on."
                ) from None
            yield future, reply

    def _threads(self, patience: float, last_running: str = "") -> int:
        """How many threads the workers have. Workers that have just joined are checked."""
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
            self._check_new_workers(new)
        return int(sum(threads.values()))

    def _check_new_workers(self, workers: list[str]) -> None:
        # A library function travels by its name, so any Python can run it.
        ask = partial(self.client.run, platform.python_version, workers=workers, on_error="ignore")
        for worker, version in self._ask(ask).items():
            _check_python(version, f"worker {worker}")
        self.known_workers.update(workers)

    def _ask(self, method: Callable[[], Any]) -> Any:
        try:
            return self._call(method, PATIENCE_SECONDS)
        except (Exception, CancelledError) as error:
            raise_if_fatal(error)
            raise RunError(
                f"lost the scheduler at {self.address}, or its workers do not answer "
                f"({cause_of(error)}). What is stored is kept."
            ) from None

    def _call(self, method: Callable[[], Any], seconds: float) -> Any:
        """Call a client's method on its own event loop, where it can be given a deadline."""

        async def call() -> Any:
            return await method()

        return self.client.sync(call, callback_timeout=seconds)


def _check_python(version: str, who: str) -> None:
    """Code is sent as bytecode, on which another minor version of Python would crash."""
    if version.split(".")[:2] != _PYTHON.split(".")[:2]:
        raise RunError(
            f"{who} cannot run this study: it has Python {version}, and this run has Python "
            f"{_PYTHON}. Start it with the same Python."
        )


def _pickled(value: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:  # a user's object may hold anything, such as an open file
        raise_if_fatal(error)
        raise InputError(
            f"your code cannot be sent to the cluster ({cause_of(error)}). Run it without cluster=."
        ) from None


def _accepted(reply: Any, who: str) -> Any:
    if isinstance(reply, str):
        raise RunError(f"{who} cannot run this study: {reply}. Install the same code on it.")
    return reply
