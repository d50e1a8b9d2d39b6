"""Run and load studies from Python."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ksvm_exp.errors import InputError
from ksvm_exp.report.progress import Silent
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.grid import make_study
from ksvm_exp.study.request import read_request
from ksvm_exp.study.results import Results, results_of
from ksvm_exp.study.workflow import analyse_run, run_and_report


def run(*words: str | os.PathLike[str]) -> Results:
    """Run or resume a study, given the words of its command line. It prints nothing.

    For example, `run("sweep=rbf_bounded", "trials=50")`. Bad input raises `InputError`.
    """
    if not all(isinstance(word, str | os.PathLike) for word in words):
        raise InputError('run takes one string a word, as in run("sweep=smoke", "trials=50").')
    request = read_request([os.fspath(word) for word in words])
    return results_of(run_and_report(request, make_study(request.config), Silent(), _warn).analysis)


def load(
    directory: str | os.PathLike[str],
    *,
    eps: float | Sequence[float] | None = None,
    delta: float | Sequence[float] | None = None,
) -> Results:
    """Analyse a run's stored rows, at its own ε and δ or at others. It changes no file."""
    asked = {"eps": eps, "delta": delta}
    view = {key: np.ravel(value).tolist() for key, value in asked.items() if value is not None}
    return results_of(analyse_run(read_run(Path(directory).expanduser()), **view))


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=4)
