"""Run and load studies from Python."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from ksvm_exp.config.also import grids_of
from ksvm_exp.config.given import given_in
from ksvm_exp.config.overrides import GROUPS
from ksvm_exp.errors import InputError, cause_of, raise_if_fatal
from ksvm_exp.interrupts import interruptible
from ksvm_exp.report.progress import notebook_progress
from ksvm_exp.store.manifest import CONFIG
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.grid import Study, make_study
from ksvm_exp.study.request import read_request
from ksvm_exp.study.results import Results, results_of
from ksvm_exp.study.workflow import analyse_run, run_and_report
from ksvm_exp.workers import worker_count


def run(*words: str | os.PathLike[str], **keys: Any) -> Results:
    """Run or resume a study. It prints nothing, but for a progress bar in a notebook.

    Parameters
    ----------
    *words : str or path
        The words of its command line, such as "sweep=smoke", or the path of a config.yaml.
    **keys
        Any key of the config, which wins over the words. A list is an axis. `distribution`,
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
                f"run takes one string a word, and objects by keyword, not a {type(word).__name__}."
                ' Write run("sweep=smoke", "trials=50") or run(distribution=Mine, trials=50).'
            )
    with interruptible():
        invocation = read_request([os.fspath(word) for word in words], keys)
        study = make_study(invocation.config)
        _check_objects_travel(study)
        if keys:  # words cannot name objects, so the command on record is one that resumes
            resuming = [str(study.directory / CONFIG), f"out={study.directory}"]
            invocation = replace(invocation, words=resuming)
        with notebook_progress() as bar:
            completed = run_and_report(invocation, study, bar, _warn)
    results = results_of(completed.analysis)
    return replace(results, warnings=[*study.notes, *results.warnings])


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


def _check_objects_travel(study: Study) -> None:
    if study.settings.cluster is None and worker_count(study.settings.n_jobs) == 1:
        return
    for _, grid in grids_of(study.config):
        for group in GROUPS:
            try:
                cloudpickle.dumps([given.value for given in given_in(grid[group])])
            except Exception as error:  # the user's objects
                raise_if_fatal(error)
                raise InputError(
                    f"{group} cannot be sent to a worker ({cause_of(error)}). Take that out of "
                    "it, or use n_jobs=1."
                ) from None


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=4)
