"""A cluster worker's side: refuse work unless it would give the client's rows."""

import functools
import importlib
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any

from threadpoolctl import threadpool_limits

from ksvm_exp import version
from ksvm_exp.config.source import loaded_digests, source_digest
from ksvm_exp.trial.problem import Problem
from ksvm_exp.trial.tasks import Outcome, perform
from ksvm_exp.workers import on_one_thread

_MODULE = "module "


def environment(problems: Sequence[Problem] = ()) -> dict[str, str]:
    """What these problems' rows depend on, apart from the hardware."""
    names = {name for problem in problems for name in problem.modules} - {"__main__"}
    modules = {_MODULE + name: loaded_digests[name] for name in sorted(names)}
    return {"ksvm_exp": version.__version__, **_package_versions(), **modules}


def perform_remotely(expected: dict[str, str], unpack: Callable[[], Any]) -> Outcome | str | None:
    """A task's outcome, or in words why this worker cannot give it. A list is only unpacked."""
    own = environment()
    for name, wanted in expected.items():
        if name.startswith(_MODULE):
            try:
                module = importlib.import_module(name.removeprefix(_MODULE))
            except Exception as error:  # the user's code
                return f"it cannot import your {name} ({error})"
            # Remembered from the first import, as an edit on disk does not reach a live worker.
            if loaded_digests.setdefault(module.__name__, source_digest(module)) != wanted:
                return f"its copy of your {name} differs, or was edited since the worker started"
        elif own.get(name) != wanted:
            return f"it has {name} version {own.get(name)}, and this run has {wanted}"
    task = unpack()
    _limit_for_good()
    return None if isinstance(task, list) else on_one_thread(perform, task)


@functools.cache
def _package_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in version.NUMERICAL_PACKAGES}


@functools.cache
def _limit_for_good() -> None:
    """Otherwise a task that ends would lift the limit under those on the worker's other threads."""
    threadpool_limits(1)
