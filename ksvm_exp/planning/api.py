"""`plan`: how many rows does my data need?"""

import hashlib
import json
import os
import platform
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone, is_classifier

from ksvm_exp.errors import InputError
from ksvm_exp.planning import cautions, directory
from ksvm_exp.planning import text as plan_text
from ksvm_exp.planning.answer import LEVEL
from ksvm_exp.planning.outcome import Outcome, choose_ladder, work_out
from ksvm_exp.planning.request import DEFAULT_TRIALS, Request, is_whole
from ksvm_exp.planning.result import Plan, curve_table, gains
from ksvm_exp.tables.options import Column, TableOptions
from ksvm_exp.tables.sources import load_table
from ksvm_exp.tables.table import Table
from ksvm_exp.version import __version__

DEFAULT_LEARNER = "extra_trees"
_PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn")
_LISTS = ("ignore", "keep", "categorical", "missing")
_FILE_OPTIONS = ("keep", "categorical", "missing", "decimal", "sep", "header", "skip", "encoding")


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
    **reading: Any,
) -> Plan:
    """How many rows give an error of at most `target`, with probability 1 − `delta`?

    data     a file's path, a DataFrame, or an array of shape (rows, features) with labels `y`
    target   without one, the plan says what 2, 4 and 10 times the rows would buy
    label    the column of classes (default: the last), by name or by position from 1
    groups   a column, or one value a row: rows that share a value are never split up
    ignore   columns to leave out
    learner  the name of a learner option, or any scikit-learn classifier
    metric   "error", or "balanced" for the mean of the classes' errors
    sizes    the training sizes to measure, and `trials` the fits at each
    out      a directory for plan.json, curve.csv and the report; without it nothing is written
    reading  keep, categorical, missing, decimal, sep, header, skip, encoding, sheet

    The result has `answer`, `status`, `n_star`, `n_low`, `n_high`, `curve` and `warnings`.
    """
    if unknown := sorted(reading.keys() - {*_FILE_OPTIONS, "sheet"}):
        raise TypeError(f"plan() got an unexpected keyword argument {unknown[0]!r}")
    names_column = groups is None or isinstance(groups, str) or is_whole(groups)
    reading |= {"label": label, "ignore": ignore, "groups": groups if names_column else None}
    lists: dict[str, Any] = {key: _as_list(reading.get(key)) for key in _LISTS}
    lists["missing"] = [str(marker) for marker in lists["missing"]]
    request = Request(
        target, delta, metric, None if sizes is None else _as_list(sizes), trials, seed
    )
    job = prepare(
        data,
        request,
        TableOptions(**(reading | lists)),
        learner,
        y=y,
        group_values=None if names_column else groups,
    )
    return carry_out(job, n_jobs=n_jobs, out=None if out is None else Path(out).expanduser())


@dataclass(frozen=True)
class Job:
    """A table that has been read and a request that has been checked; nothing is fitted yet."""

    table: Table
    source: str
    read_as: str
    request: Request
    learner: Any
    learner_name: str
    rebalance: bool
    options: dict[str, Any]
    command: str | None
    warnings: list[str]

    def default_directory(self) -> Path:
        asked = [self.table.fingerprint(), self.options, _describe(self.learner)]
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
        return directory.default_directory(self.source, digest)


def prepare(
    data: Any,
    request: Request,
    table_options: TableOptions,
    learner: Any = DEFAULT_LEARNER,
    *,
    y: Any = None,
    group_values: Any = None,
    overrides: Sequence[str] = (),
    config_dirs: Sequence[str] = (),
) -> Job:
    is_named, is_file = isinstance(learner, str), isinstance(data, str | os.PathLike)
    classifier = _build_learner(learner, overrides, config_dirs)
    table, read_as = load_table(data, y, group_values, table_options)
    ladder = choose_ladder(table, request)  # refuses bad sizes before anything is printed

    name = learner if is_named else type(learner).__name__
    asked = {**asdict(request), "learner": learner if is_named else _describe(learner)}
    asked["sizes"] = None if request.sizes is None else ladder
    asked |= asdict(table_options) | {"overrides": overrides, "config_dirs": config_dirs}
    options = {key: value for key, value in asked.items() if value is not None and value != ()}
    options = json.loads(json.dumps(options, default=lambda value: np.asarray(value).tolist()))
    options = {key: value for key, value in options.items() if value != []}
    source = os.fspath(data) if is_file else "your table"
    repeatable = is_file and is_named and y is None and group_values is None
    weighs_classes = any(
        key.endswith("class_weight") and value for key, value in classifier.get_params().items()
    )
    return Job(
        table=table,
        source=source,
        read_as=read_as,
        request=request,
        learner=classifier,
        learner_name=name,
        # A classifier handed over as an object is measured exactly as it is.
        rebalance=request.balanced and is_named and not weighs_classes,
        options=options,
        command=_command(source, options) if repeatable else None,
        warnings=table.warnings
        + cautions.about_table(table, request.target, request.delta, request.balanced),
    )


def carry_out(job: Job, *, n_jobs: int, out: Path | None, progress: Any = None) -> Plan:
    if not is_whole(n_jobs) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, and is {n_jobs!r}.")
    with directory.claim(out) if out else nullcontext():
        outcome = work_out(
            job.table,
            job.learner,
            job.request,
            rebalance=job.rebalance,
            n_jobs=min(joblib.effective_n_jobs(n_jobs), job.request.trials),
            progress=progress,
        )
        result = replace(_assemble(job, outcome), directory=out)
        if out:
            _write(result, out)
    return result


def _write(result: Plan, out: Path) -> None:
    from ksvm_exp.planning.figure import save_plan_figure
    from ksvm_exp.planning.page import write_plan_page

    with directory.writing(out):
        directory.write_tables(result, out)
        save_plan_figure(result, out / "figures")
        write_plan_page(out)


def _build_learner(learner: Any, overrides: Sequence[str], config_dirs: Sequence[str]) -> Any:
    if isinstance(learner, str):
        from ksvm_exp.config.compose import build_classifier

        return build_classifier(learner, overrides, config_dirs)
    try:
        if is_classifier(classifier := clone(learner)):
            return classifier
    except (TypeError, AttributeError, RuntimeError):
        pass
    raise InputError(
        "learner must be a scikit-learn classifier, such as LogisticRegression(), or a name, such "
        f"as 'forest', and is {_describe(learner)[:100]}."
    )


def _assemble(job: Job, outcome: Outcome) -> Plan:
    table, request, measurement = job.table, job.request, outcome.measurement
    curve = curve_table(measurement, outcome.curves)
    bought = gains(curve, table.rows)
    rungs = measurement.rungs if measurement else []
    usable = [rung.n for rung in outcome.curves.rungs] if outcome.curves else []
    statuses = sum((rung.statuses for rung in rungs), Counter[str]())
    target = None if request.target is None else float(request.target)
    asked: dict[str, Any] = {
        "target": target,
        "delta": float(request.delta),
        "metric": request.metric,
    }
    return Plan(
        question=plan_text.question(**asked, learner=job.learner_name),
        answer=plan_text.answer_sentence(
            outcome.answer,
            **asked,
            rows=table.rows,
            groups=table.n_groups,
            gains=bought,
            smallest=min(usable, default=None),
            largest=max(usable, default=None),
        ),
        **asdict(outcome.answer),
        level=LEVEL,
        **asked,
        learner=job.learner_name,
        source=job.source,
        read_as=job.read_as,
        rows=table.rows,
        label=table.label,
        classes=table.class_counts,
        features=table.features,
        categorical=list(table.levels),
        ignored=list(table.ignored),
        ignored_because=table.ignored,
        groups=table.n_groups,
        baseline_error=measurement.baseline if measurement else None,
        measured_up_to=max(usable, default=None),
        gains=bought,
        power_law=asdict(outcome.power_law) if outcome.power_law else None,
        fits={"total": statuses.total()}
        | {status: statuses[status] for status in ("one_class", "unconverged", "failed")},
        first_error=next((rung.first_error for rung in rungs if rung.first_error), None),
        warnings=job.warnings + outcome.warnings,
        options=job.options,
        command=job.command,
        fingerprint=table.fingerprint(),
        versions={"ksvm_exp": __version__, "python": platform.python_version()}
        | {package: version(package) for package in _PACKAGES},
        curve=curve,
    )


def _command(source: str, options: dict[str, Any]) -> str:
    words = ["python", "-m", "ksvm_exp", "plan", source]
    for key, value in options.items():
        if key == "overrides":
            words += value
        elif key == "config_dirs":
            words += [word for path in value for word in ("--config-dir", path)]
        else:
            words.append(f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}")
    return shlex.join(words)


def _describe(learner: Any) -> str:
    return " ".join(repr(learner).split())


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
