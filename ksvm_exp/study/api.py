"""Run and load studies from Python."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from ksvm_exp.config.overrides import GROUPS
from ksvm_exp.config.study import StudyConfig, read_config
from ksvm_exp.config.tree import object_refs
from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.interrupts import interruptible
from ksvm_exp.parallel.pool import worker_count
from ksvm_exp.parallel.progress import progress_bar
from ksvm_exp.store.manifest import CONFIG
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.expand import make_study
from ksvm_exp.study.results import Results, results_of
from ksvm_exp.study.workflow import analyse_run, run_and_report


def run(*words: str | os.PathLike[str], progress: bool | None = None, **keys: Any) -> Results:
    """Run or resume a study. It prints nothing but its progress.

    Parameters
    ----------
    *words : str or path
        The arguments of its command line, such as "sweep=smoke", or the path of a config.yaml.
    progress : bool, optional
        Whether to show a progress bar. By default it is shown in a notebook, and not in a script.
    **keys
        Any key of the config, which wins over `words`. A list is an axis. `distribution`,
        `kernel` and `learner` take a name, an object, a list of those, or a mapping of names to
        them. A distribution may be a class, which is built for each d; a kernel may be a function
        f(X, Z); a learner may be any scikit-learn estimator or pipeline.

    Returns
    -------
    Results
        The tables as DataFrames, the findings, and `plot`.

    Raises
    ------
    InputError
        For bad input, before any work. It names the key.
    RunError
        For valid work that could not be finished. What is stored is kept.

    Examples
    --------
    >>> from ksvm_exp.kernels import Gaussian
    >>> results = run(
    ...     kernel=[Gaussian(1.0), Gaussian(2.0)], eps=0.2, delta=0.5, trials=10,
    ...     n={"max": 32}, n_jobs=1, figures=False, out="runs/widths",
    ... )
    >>> results.complexity["kernel.rbf.sigma"].tolist()
    [1, 2]
    """
    for word in words:
        if not isinstance(word, str | os.PathLike):
            raise InputError(
                f"run takes strings, and objects by keyword, not a {type(word).__name__}. "
                'Write run("sweep=smoke", "trials=50") or run(distribution=Mine, trials=50).'
            )
    if not isinstance(progress, bool | None):
        raise InputError(f"progress must be True, False or None, not {progress!r}.")
    with interruptible():
        study = make_study(read_config([os.fspath(word) for word in words], keys))
        _check_objects_can_be_sent(study.config)
        if keys:  # a command line cannot name objects, so the one on record resumes the run
            resuming = [str(study.directory / CONFIG), f"out={study.directory}"]
            study = replace(study, config=replace(study.config, argv=resuming))
        with progress_bar(progress) as bar:
            analysis, _ = run_and_report(study, bar, _warn)
    results = results_of(analysis)
    return replace(results, warnings=[*study.warnings, *results.warnings])


def load(
    directory: str | os.PathLike[str],
    *,
    eps: float | Sequence[float] | None = None,
    delta: float | Sequence[float] | None = None,
) -> Results:
    """Analyse a run's stored rows. It changes no file, and runs none of the user's code.

    Parameters
    ----------
    directory : str or path
        A run directory, finished or not.
    eps, delta : float or sequence of floats, optional
        Where to read the rows. By default, at the run's own values.

    Returns
    -------
    Results
        As `run` gives.

    Examples
    --------
    >>> first = run("eps=0.2", "delta=0.5", "trials=10", "n.max=32", "n_jobs=1", "figures=false")
    >>> load(first.directory, eps=0.3).complexity["eps"].tolist()
    [0.3]
    """
    asked = {"eps": eps, "delta": delta}
    view = {key: np.ravel(value).tolist() for key, value in asked.items() if value is not None}
    return results_of(analyse_run(read_run(Path(directory).expanduser()), **view))


def _check_objects_can_be_sent(config: StudyConfig) -> None:
    if config.run.cluster is None and worker_count(config.run.n_jobs) == 1:
        return
    for grid in config.grids:
        for group in GROUPS:
            with catching() as caught:
                cloudpickle.dumps([ref.value for ref in object_refs(grid.written[group])])
            if caught.error is not None:
                raise InputError(
                    f"{group} cannot be sent to a worker ({cause_of(caught.error)}). Take that "
                    "out of it, or use n_jobs=1."
                )


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=4)
