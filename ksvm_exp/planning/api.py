"""`plan`: how many rows does my data need?"""

import inspect
import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.interrupts import interruptible
from ksvm_exp.planning.assembly import assemble_plan
from ksvm_exp.planning.estimate import estimate_rows
from ksvm_exp.planning.learner import DEFAULT_LEARNER
from ksvm_exp.planning.options import DEFAULT_TRIALS, PlanOptions, is_whole
from ksvm_exp.planning.preparation import PreparedPlan, prepare_plan
from ksvm_exp.planning.result import Plan
from ksvm_exp.report.progress import ProgressBar, notebook_progress
from ksvm_exp.store.directory import PLAN, claim_directory
from ksvm_exp.tables.options import OPTION_NAMES, Column, TableOptions
from ksvm_exp.workers import worker_count


@interruptible()
def plan(
    data: Any,
    y: Any = None,
    *,
    target: float | None = None,
    delta: float = 0.1,
    label: Column | None = None,
    groups: Any = None,
    ignore: Column | Sequence[Column] = (),
    learner: Any = DEFAULT_LEARNER,
    metric: str = "error",
    sizes: Iterable[float] | None = None,
    trials: int = DEFAULT_TRIALS,
    seed: int = 0,
    n_jobs: int = 1,
    out: str | os.PathLike[str] | None = None,
    scale: bool = True,
    **reading: Any,
) -> Plan:
    """How many rows meet `target` with probability 1 − `delta`?

    Parameters
    ----------
    data : path, DataFrame, or array of shape (rows, features)
        The table. A pipeline may also be given a list of texts.
    y : array of shape (rows,), optional
        The labels, if they are not a column of `data`.
    target : float, optional
        The error to reach, or for "auc" the AUC. Without one, the plan says what 2, 4 and 10
        times the rows would buy.
    delta : float
        The accepted chance of missing the target.
    label : str or int, optional
        The column to predict, by name or by position from 1. The default is the last.
    groups : str, int or array of shape (rows,), optional
        A column, or one value a row. Rows that share a value are never split up.
    ignore : a column or a list of columns
        Columns to leave out.
    learner : str or scikit-learn estimator
        The name of a learner option, or any classifier or regressor. A Pipeline gets the
        columns as they are. Others get a matrix with gaps filled and categories encoded.
    metric : {"error", "balanced", "auc", "rmse", "mae"}
        "balanced" is the mean of the classes' errors. The last two are for a numeric label.
    sizes : list of int, optional
        The training sizes to measure. The default goes up to four fifths of the rows.
    trials : int
        The number of fits at each size.
    seed, n_jobs : int
        The answer depends on the seed, and never on the number of workers.
    out : path, optional
        A directory for plan.json, curve.csv and the report. Without it nothing is written.
    scale : bool
        Whether the numbers in that matrix are standardised.
    **reading
        How to read the table, such as `missing=-999`: see `ksvm_exp.tables.options.TableOptions`.

    Returns
    -------
    Plan

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> result = plan(*load_iris(return_X_y=True), target=0.15, learner=GaussianNB(), trials=10)
    >>> result.status, result.n_low < result.n_star < result.n_high
    ('measured', True)
    """
    if unknown := sorted(reading.keys() - set(OPTION_NAMES)):
        advice = suggest(unknown[0], {*OPTION_NAMES, *inspect.signature(plan).parameters})
        raise TypeError(f"plan() got an unexpected keyword argument {unknown[0]!r}. {advice}")
    groups_is_column = groups is None or isinstance(groups, str) or is_whole(groups)
    reading |= {"label": label, "ignore": ignore, "groups": groups if groups_is_column else None}
    prepared = prepare_plan(
        data,
        PlanOptions(target, delta, metric, _as_sizes(sizes), trials, seed, scale),
        TableOptions(**reading),
        learner,
        y=y,
        group_values=None if groups_is_column else groups,
    )
    with notebook_progress() as bar:
        return run_plan(prepared, n_jobs, None if out is None else Path(out).expanduser(), bar)


def run_plan(prepared: PreparedPlan, n_jobs: int, out: Path | None, bar: ProgressBar) -> Plan:
    """The directory is claimed before the first fit, so that no work is lost for want of it."""
    if not is_whole(n_jobs) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, and is {n_jobs!r}.")
    workers = min(worker_count(n_jobs), prepared.options.trials)
    with claim_directory(out, PLAN) if out else nullcontext():
        estimate = estimate_rows(prepared.table, prepared.learner, prepared.options, workers, bar)
        result = replace(assemble_plan(prepared, estimate), directory=out)
        if out:
            from ksvm_exp.planning.output import write_plan  # Matplotlib is slow to import

            write_plan(result, out)
    return result


def _as_sizes(sizes: Any) -> list[Any] | None:
    if sizes is None:
        return None
    return list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
