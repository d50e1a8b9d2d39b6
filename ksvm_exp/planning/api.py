"""`plan`: how many rows does my data need? Read the table, set up the learners, and run them."""

import functools
import hashlib
import inspect
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.interrupts import interruptible
from ksvm_exp.parallel.pool import worker_count
from ksvm_exp.parallel.progress import ProgressBar, progress_bar
from ksvm_exp.planning import text
from ksvm_exp.planning.answer import FEWEST_IN_CLASS, RowEstimate, estimate_rows, groups_by_class
from ksvm_exp.planning.diagnostics import check_scaling
from ksvm_exp.planning.learner import (
    DEFAULT_LEARNER,
    Form,
    PlanLearner,
    choose_learner,
    holds,
    may_take_missing,
    name_learners,
    one_line_repr,
)
from ksvm_exp.planning.measure import Experiment, choose_ladder, draw_split, run_trials
from ksvm_exp.planning.question import DEFAULT_TRIALS, METRICS, PlanOptions, is_whole
from ksvm_exp.planning.result import Plan, assemble_plan, write_plan
from ksvm_exp.store.directory import PLAN, claim_directory
from ksvm_exp.tables.options import OPTION_NAMES, Column, TableOptions
from ksvm_exp.tables.sources import load_table
from ksvm_exp.tables.table import Encoder, Table

_TRIED_ROWS = 200  # of the one fit that shows whether a learner takes a form of the table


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
    test_precision: float | None = None,
    ordered: bool = False,
    progress: bool | None = None,
    **reading: Any,
) -> Plan:
    """How many rows meet `target` with probability 1 − `delta`?

    Parameters
    ----------
    data : path, DataFrame, or array of shape (rows, features)
        The table. A DataFrame may be pandas', polars' or Arrow's. A pipeline
        may also be given a list of texts.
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
    learner : str, scikit-learn estimator, or a list or mapping of them
        The name of a learner option, or any classifier or regressor. A Pipeline gets the
        columns as they are. For others, missing values are filled and categories encoded, unless
        the object takes them itself. Several learners are compared on the same subsets.
    metric : {"error", "balanced", "auc", "log", "brier", "rmse", "mae"}
        "balanced" is the mean of the classes' errors. "log" and "brier" score probabilities.
        The last two are for a numeric label.
    sizes : list of int, optional
        The training sizes to measure. The default goes up to four fifths of the rows.
    trials : int
        The number of fits at each size.
    seed, n_jobs : int
        The answer depends on the seed, and never on the number of workers.
    out : path, optional
        A directory for plan.json, curve.csv and the report. Without it nothing is written.
    scale : bool
        Whether numbers are standardised for a learner that is no Pipeline.
    test_precision : float, optional
        The half-width wanted of a 95% interval for the metric, which sets `test_rows`. The
        default is a tenth of today's error.
    ordered : bool
        Whether the rows are in time order. Then neighbours stay on one side of each split.
    progress : bool, optional
        Whether to show progress. By default it is shown only in a notebook.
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
    if progress not in (None, True, False):
        raise InputError(f"progress must be True or False, and is {progress!r}.")
    groups_is_column = groups is None or isinstance(groups, str) or is_whole(groups)
    reading |= {"label": label, "ignore": ignore, "groups": groups if groups_is_column else None}
    is_single = isinstance(sizes, str) or not isinstance(sizes, Iterable)
    listed: Any = None if sizes is None else [sizes] if is_single else list(sizes)
    prepared = prepare_plan(
        data,
        PlanOptions(target, delta, metric, listed, trials, seed, scale, test_precision),
        TableOptions(**reading, ordered=ordered),
        learner,
        y=y,
        group_values=None if groups_is_column else groups,
    )
    with progress_bar(progress) as bar:
        return prepared.run(n_jobs, None if out is None else Path(out).expanduser(), bar)


@dataclass(frozen=True)
class PreparedPlan:
    """A plan that is ready to run."""

    experiments: list[Experiment]
    is_list: bool  # whether the learners came as a list or a mapping, be it of one
    origin: dict[str, Any]  # the fields source, read_as, options and command of the `Plan`

    def preview(self) -> Plan:
        """The plan before any fit: how the table was read, and the warnings that need no fit."""
        return assemble_plan(list(map(RowEstimate, self.experiments)), self.is_list, self.origin)

    def default_directory(self) -> Path:
        asked = [self.experiments[0].table.fingerprint(), self.origin["options"]]
        asked += [one_line_repr(each.learner.estimator) for each in self.experiments]
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
        stem = re.sub(r"[^\w-]+", "-", Path(self.origin["source"]).stem).strip("-")[:40]
        return Path("runs") / f"plan-{stem or 'table'}-{digest[:8]}"

    def run(self, n_jobs: int, out: Path | None, bar: ProgressBar) -> Plan:
        """Run the trials and write the results. `out` is claimed first, so that no work is lost."""
        if not is_whole(n_jobs) or n_jobs == 0:
            raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
        workers = min(worker_count(n_jobs), self.experiments[0].options.trials)
        with claim_directory(out, PLAN) if out else nullcontext():
            estimates = [self._estimate(each, workers, bar) for each in self.experiments]
            result = assemble_plan(estimates, self.is_list, self.origin, workers)
            if out:
                write_plan(result, out)
        return replace(result, directory=out)

    def _estimate(self, experiment: Experiment, n_jobs: int, bar: ProgressBar) -> RowEstimate:
        """Estimate the rows needed, or refuse a learner that cannot be fitted at all."""
        estimate = estimate_rows(experiment, n_jobs, bar)
        errors = [fit.error for fit in sorted(estimate.fits, key=lambda fit: -fit.n) if fit.error]
        if errors and all(fit.status in ("failed", "one_class") for fit in estimate.fits):
            advice = next(check_scaling(estimate, n_jobs), text.what_it_got(experiment))
            name = f" {experiment.learner.name}" if self.is_list else ""
            raise InputError(f"The learner{name} failed at every size: {errors[0]}\n{advice}")
        return estimate


def prepare_plan(
    data: Any,
    options: PlanOptions,
    table_options: TableOptions,
    learner: Any = DEFAULT_LEARNER,
    *,
    y: Any = None,
    group_values: Any = None,
    overrides: Sequence[str] = (),
    config_dirs: Sequence[str] = (),
) -> PreparedPlan:
    """Check and prepare all that a plan needs, with at most a few small fits."""
    named = name_learners(learner)
    chosen = []
    for name, each in named.items():
        others = tuple(f"learner.{o}." for o in named.values() if isinstance(o, str) and o != each)
        own = [override for override in overrides if not override.lstrip("+").startswith(others)]
        chosen.append(choose_learner(each, options.metric, options.scale, own, config_dirs, name))

    @functools.cache
    def load(as_given: bool) -> tuple[Table, str]:
        is_number = METRICS[options.metric].numeric_label
        return load_table(
            data,
            y,
            group_values,
            table_options,
            label_kind="number" if is_number else "classes",
            number_option=f"metric={options.metric if is_number else 'rmse'}",
            as_given=as_given,
        )

    first, read_as = load(not chosen[0].is_encoded)
    check_label(first, options.metric)
    ladder = choose_ladder(first, options.sizes)
    experiments: list[Experiment] = []
    for each, given in zip(chosen, named.values(), strict=True):
        table = load(not each.is_encoded)[0]
        if each.form is Form.GIVEN:
            table, each = _form_for_pipeline(table, each, options, lambda: load(False)[0])
        elif each.form is Form.MATRIX and not isinstance(given, str):
            each = _form_for_estimator(table, each, options)
        if experiments:  # the groups decide the subsets, which all the learners must share
            table = replace(table, groups=experiments[0].table.groups)
        _check_shape(table, each, ladder)
        experiments.append(Experiment(table, each, options))

    is_list = len(named) > 1 or isinstance(learner, list | tuple | Mapping)
    written = [each if isinstance(each, str) else one_line_repr(each) for each in named.values()]
    asked = asdict(options) | asdict(table_options)
    asked["sizes"] = None if options.sizes is None else ladder
    asked["scale"] = None if options.scale else False
    asked["ordered"] = table_options.ordered or None
    asked["learner"] = written if is_list else written[0]
    asked["overrides"], asked["config_dirs"] = overrides, config_dirs
    plain = json.loads(json.dumps(asked, default=lambda value: np.asarray(value).tolist()))
    stored = {key: value for key, value in plain.items() if value not in (None, [])}
    is_file = isinstance(data, str | os.PathLike)
    source = os.fspath(data) if is_file else "your table"
    is_repeatable = is_file and written == list(named) and y is None and group_values is None
    command = _command(source, stored) if is_repeatable else None
    origin = {"source": source, "read_as": read_as, "options": stored, "command": command}
    return PreparedPlan(experiments, is_list, origin)


def check_label(table: Table, metric_name: str) -> None:
    """Refuse a label that the metric cannot be measured on."""
    if not METRICS[metric_name].scorer.two_classes_only:
        return
    if len(table.classes) > 2:
        raise InputError(
            f"metric={metric_name} needs two classes, and {table.label} has {len(table.classes)}. "
            "Give metric=balanced, or make a label of one class against the rest."
        )
    counts = table.class_counts if table.ordered else groups_by_class(table)
    rarest, count = min(counts.items(), key=lambda item: item[1])
    if count < FEWEST_IN_CLASS:
        are_rows = table.ordered or table.n_groups == table.rows
        raise InputError(
            f"The class {rarest} has only {count} "
            f"{'row(s)' if are_rows else 'separate group(s) of rows'}, which is too few for an "
            f"AUC: it needs at least {FEWEST_IN_CLASS} of each class. Collect more of that class."
        )


def _check_shape(table: Table, learner: PlanLearner, ladder: list[int]) -> None:
    """Refuse a precomputed matrix that is not square, and an encoding that is too large."""
    if learner.form is Form.PAIRWISE and (table.rows != len(table.features) or table.levels):
        raise InputError(
            f"learner={learner.name} takes a precomputed kernel or distance matrix, with a column "
            f"of numbers for each row. This has {table.rows:,} rows with a label and "
            f"{len(table.features):,} columns."
        )
    if learner.form is Form.MATRIX and table.levels and ladder:
        split = draw_split(table.groups, 0, 0, table.ordered)
        Encoder(table, split.train(ladder[-1])).check_size(max(ladder[-1], len(split.test(2))))


def _form_for_estimator(table: Table, learner: PlanLearner, options: PlanOptions) -> PlanLearner:
    """Leave a bare estimator the categories and the missing values that it takes itself."""
    keeps_missing = table.has_missing_numbers and may_take_missing(learner.estimator)
    # Categories such as "1" would pass for numbers, and so be taken by any estimator.
    words = {name: [f"level {each}" for each in levels] for name, levels in table.levels.items()}
    worded = replace(table, levels=words)
    # Without categories, a frame serves only an estimator whose parameters name columns.
    for form in (Form.FRAME, Form.MATRIX) if table.levels else (Form.MATRIX, Form.FRAME):
        for fill in (False, True) if keeps_missing else (True,):
            candidate = replace(learner, form=form, fill=fill)
            if not _error_of_one_fit(worded, candidate, options):
                return candidate
    return learner


def _form_for_pipeline(
    table: Table, learner: PlanLearner, options: PlanOptions, load_encoded: Callable[[], Table]
) -> tuple[Table, PlanLearner]:
    """Give a pipeline the user's columns or, if it fails on them, what release 1.0 gave it."""
    picks_columns = holds(learner.estimator, ColumnTransformer)
    has_fallback = not picks_columns or isinstance(table.given, np.ndarray)
    if has_fallback and (error := _error_of_one_fit(table, learner, options)):
        with suppress(InputError):  # a table of nothing but text cannot be encoded
            if picks_columns:
                frame = pd.DataFrame(table.given.reshape(table.rows, -1), columns=table.features)
                other = replace(table, given=frame), replace(learner, refusal=error)
            else:
                other = load_encoded(), replace(learner, form=Form.MATRIX, refusal=error)
            if not _error_of_one_fit(*other, options):
                return other
    return table, learner


def _error_of_one_fit(table: Table, learner: PlanLearner, options: PlanOptions) -> str | None:
    ladder = choose_ladder(table)
    if not ladder:
        return None
    # A booster takes only so many categories, and few rows may not show them all.
    has_many = any(len(levels) > _TRIED_ROWS for levels in table.levels.values())
    n = ladder[-1] if has_many and learner.form is Form.FRAME else min(ladder[-1], _TRIED_ROWS)
    return run_trials(Experiment(table, learner, options), [n], trials=1)[0].error


def _command(source: str, options: dict[str, Any]) -> str:
    argv = ["python", "-m", "ksvm_exp", "plan", source]
    for key, value in options.items():
        if key == "overrides":
            argv += value
        elif key == "config_dirs":
            for path in value:
                argv += ["--config-dir", path]
        elif isinstance(value, list):
            argv.append(f"{key}={','.join(map(str, value))}")
        else:
            argv.append(f"{key}={str(value).lower() if isinstance(value, bool) else value}")
    return shlex.join(argv)
