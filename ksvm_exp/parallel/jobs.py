"""Run jobs on any kind of workers, and find the job that kills its worker."""

import functools
import itertools
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import scipy.linalg  # noqa: F401  (loads its BLAS, which must be there to be limited)
from threadpoolctl import ThreadpoolController

from ksvm_exp.errors import InputError, RunError, catching, cause_of
from ksvm_exp.interrupts import raise_if_interrupted
from ksvm_exp.parallel.watchdog import watchdog

Result = TypeVar("Result")
Numbered = Generator[tuple[int, Result], None, None]


def _callers_sklearn_settings() -> dict[str, Any] | None:
    """What `sklearn.set_config` has set in this thread; None if it was never imported."""
    sklearn = sys.modules.get("sklearn")
    return sklearn.get_config() if sklearn else None


@dataclass(frozen=True)
class Job(Generic[Result]):
    """A call that gives the same result in any process as where the job was made."""

    function: Callable[[], Result]
    description: str  # names it in an error, as in "trial 3 of the learner knn"
    sklearn_settings: dict[str, Any] | None = field(default_factory=_callers_sklearn_settings)

    def run(self) -> Result:
        """Call the function on one thread. Any error, and `sys.exit`, becomes a RunError."""
        with catching(self._blame, kinds=(Exception, SystemExit), unless=(InputError, RunError)):
            settings: AbstractContextManager[Any] = nullcontext()
            if self.sklearn_settings is not None:
                from sklearn import config_context  # slow to import

                settings = config_context(**self.sklearn_settings)
            with settings, one_thread():
                return self.function()

    def _blame(self, error: BaseException) -> RunError:
        if isinstance(error, SystemExit):
            return RunError(f"the code called sys.exit in {self.description} ({cause_of(error)}).")
        return RunError(f"an error in {self.description}: {cause_of(error)}")


class WorkerDiedError(Exception):
    """A worker's process ended. `suspects` numbers the jobs that it held, where that is known."""

    def __init__(self, cause: str, suspects: Sequence[int] = ()) -> None:
        super().__init__(cause)
        self.suspects = list(suspects)


class Workers(ABC):
    """A place where jobs run: this process, a pool of processes, or a cluster."""

    count: int  # how many jobs run at once
    in_this_process = False
    deaths_to_blame = 2  # one may be bad luck, such as another program's use of memory

    @abstractmethod
    def attempt(self, jobs: Mapping[int, Job[Result]]) -> Numbered[Result]:
        """Start the jobs in order, and yield their results until one raises WorkerDiedError."""

    @contextmanager
    def watched(self) -> Iterator[Callable[[Sequence[Job[Any]]], Numbered[Any]]]:
        """Yield a function that runs jobs, and keep one watchdog for all its calls."""
        with watchdog(self.in_this_process) as now_running:
            yield functools.partial(self._run, now_running)

    def _run(self, now_running: Callable[[str], None], jobs: Sequence[Job[Any]]) -> Numbered[Any]:
        """Yield each job's position and result, in order of completion.

        When a worker dies, the jobs that it may have held are run one at a time. A job that keeps
        killing its worker is named in a RunError; otherwise the death costs only time.
        """
        pending = dict(enumerate(jobs))
        suspects: list[int] = []
        deaths = Counter[int]()

        def running() -> list[int]:
            return suspects[:1] or list(itertools.islice(pending, self.count))

        def descriptions() -> str:
            return "; ".join(dict.fromkeys(pending[number].description for number in running()))

        while pending:
            batch = {number: pending[number] for number in suspects[:1] or pending}
            try:
                now_running(descriptions())
                with closing(self.attempt(batch)) as results:
                    for number, result in results:
                        del pending[number]
                        suspects = suspects[1:]
                        now_running("")
                        yield number, result
                        now_running(descriptions())
            except WorkerDiedError as death:
                if not suspects:
                    suspects = death.suspects or running()
                    continue
                deaths[suspects[0]] += 1
                if deaths[suspects[0]] == self.deaths_to_blame:
                    raise RunError(
                        f"the worker dies in {descriptions()}: {death}. What is stored is kept."
                    ) from None


def one_thread() -> AbstractContextManager[Any]:
    """Limit BLAS and OpenMP to one thread, since their number changes the last bits of a sum."""
    return _controller(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> ThreadpoolController:
    """The threaded libraries. Finding them is slow, so it is repeated only after an import."""
    controller = ThreadpoolController()
    raise_if_interrupted()  # an interrupt cuts the search short, and the result would be kept
    return controller
