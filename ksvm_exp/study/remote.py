"""A worker's side of a study: refuse work unless it would give the parent's rows."""

import functools
import importlib
import pickle
from collections.abc import Iterable
from importlib import metadata
from typing import Any

from threadpoolctl import threadpool_limits

from ksvm_exp import version
from ksvm_exp.config.source import loaded_digests, source_digest
from ksvm_exp.errors import RunError, cause_of, raise_if_fatal
from ksvm_exp.trial.problem import Problem
from ksvm_exp.trial.tasks import Task, TaskResult, run_task
from ksvm_exp.workers import run_without_exit


class WorkerDiffersError(RunError):
    """A worker has other code than the study's. The message starts with "it" or "its"."""


def module_digests(problems: Iterable[Problem]) -> dict[str, str]:
    """The user's modules that a worker has to import. Code from a notebook is sent whole."""
    names = {name for problem in problems for name in problem.modules} - {"__main__"}
    return {name: loaded_digests[name] for name in sorted(names)}


def package_versions() -> dict[str, str]:
    return {"ksvm_exp": version.__version__, **_library_versions()}


def compute_locally(digests: dict[str, str], task: Task) -> TaskResult:
    """A worker that starts late imports the user's files as they are then, perhaps edited."""
    try:
        _check_modules(digests)
    except WorkerDiffersError as error:
        raise RunError(
            f"a worker cannot run this study: {error}. What is stored is kept; run it again."
        ) from None
    return run_task(task)


def compute_on_cluster(
    versions: dict[str, str], digests: dict[str, str], payload: bytes, description: str
) -> TaskResult | str | None:
    """A pickled task's result, or in words why this worker cannot give it.

    A pickled list is only unpacked, to try the worker before any work.
    """
    try:
        _check_versions(versions)
        _check_modules(digests)
        task = _unpacked(payload)
    except WorkerDiffersError as error:
        return str(error)
    _limit_threads_for_good()
    return None if isinstance(task, list) else run_without_exit(run_task, task, description)


def _check_versions(versions: dict[str, str]) -> None:
    own = package_versions()
    for name, wanted in versions.items():
        if own.get(name) != wanted:
            raise WorkerDiffersError(
                f"it has {name} version {own.get(name)}, and this run has {wanted}"
            )


def _check_modules(digests: dict[str, str]) -> None:
    for name, wanted in digests.items():
        # Remembered from the first import, as an edit on disk does not reach a live worker.
        if name not in loaded_digests:
            try:
                loaded_digests[name] = source_digest(importlib.import_module(name))
            except Exception as error:  # the user's code
                raise_if_fatal(error)
                raise WorkerDiffersError(f"it cannot import your module {name} ({error})") from None
        if loaded_digests[name] != wanted:
            raise WorkerDiffersError(
                f"its copy of your module {name} differs, or was edited since it or the study began"
            )


def _unpacked(payload: bytes) -> Any:
    try:
        return pickle.loads(payload)
    except Exception as error:  # a notebook's class may need a package that is not here
        raise_if_fatal(error)
        raise WorkerDiffersError(f"it cannot load your code ({cause_of(error)})") from None


@functools.cache
def _library_versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in version.NUMERICAL_PACKAGES}
    return libraries | {"solver": str(version.SOLVER_REVISION)}


@functools.cache
def _limit_threads_for_good() -> None:
    """Otherwise a task that ends would lift the limit under those on the worker's other threads."""
    threadpool_limits(1)
