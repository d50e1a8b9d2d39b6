"""All that precedes a plan's trials: read the table, build the learner, refuse what cannot work."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from ksvm_exp.errors import InputError
from ksvm_exp.planning import cautions
from ksvm_exp.planning.estimate import choose_ladder
from ksvm_exp.planning.fits import Experiment, run_trials
from ksvm_exp.planning.learner import DEFAULT_LEARNER, PlanLearner, choose_learner, describe, holds
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.planning.options import PlanOptions
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.sources import load_table
from ksvm_exp.tables.table import Table

_PROBED_ROWS = 200


@dataclass(frozen=True)
class PreparedPlan:
    table: Table
    source: str
    read_as: str
    learner: PlanLearner
    options: PlanOptions
    stored_options: dict[str, Any]  # every option that has a value, for plan.json
    command: str | None  # None if no command can repeat the plan
    warnings: list[str]

    def default_directory(self) -> Path:
        asked = [self.table.fingerprint(), self.stored_options, describe(self.learner.estimator)]
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
        stem = re.sub(r"[^\w-]+", "-", Path(self.source).stem).strip("-")[:40] or "table"
        return Path("runs") / f"plan-{stem}-{digest[:8]}"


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
    chosen = choose_learner(learner, options.metric, options.scale, overrides, config_dirs)
    label_kind: Any = "number" if METRICS[options.metric].numeric_label else "classes"
    load = partial(load_table, data, y, group_values, table_options, label_kind=label_kind)
    if label_kind == "number":
        load = partial(load, number_option=f"metric={options.metric}")
    table, read_as = load(as_given=chosen.columns == "as given")
    check_label(table, options.metric)
    warnings = []
    # Release 1.0 encoded the columns for every pipeline without a ColumnTransformer.
    may_need_encoding = chosen.columns == "as given" and not holds(
        chosen.estimator, ColumnTransformer
    )
    if may_need_encoding and (error := _error_of_one_fit(table, chosen, options)):
        encoded = replace(chosen, columns="standardised" if options.scale else "unscaled")
        encoded_table = _table_if_readable(load)
        if encoded_table and not _error_of_one_fit(encoded_table, encoded, options):
            table, chosen = encoded_table, encoded
            warnings.append(
                f"The pipeline fails on the columns as they are ({error}), so they are prepared "
                f"for it: {chosen.preprocessing(table)}."
            )
    # It also gave a ColumnTransformer a frame, where the user had given an array.
    if isinstance(table.given, np.ndarray) and holds(chosen.estimator, ColumnTransformer):
        named = replace(table, given=pd.DataFrame(table.given, columns=table.features))
        error = _error_of_one_fit(table, chosen, options)
        if error and not _error_of_one_fit(named, chosen, options):
            table = named
            warnings.append(
                f"The pipeline fails on the array ({error}), so it gets a DataFrame with the "
                "columns column_1, column_2 and so on."
            )

    is_named, is_file = isinstance(learner, str), isinstance(data, str | os.PathLike)
    ladder = choose_ladder(table, options)
    asked = asdict(options) | asdict(table_options)
    asked["sizes"] = None if options.sizes is None else ladder
    asked["scale"] = None if options.scale else False
    asked["learner"] = learner if is_named else describe(learner)
    asked["overrides"], asked["config_dirs"] = overrides, config_dirs
    stored = _as_json(asked)
    source = os.fspath(data) if is_file else "your table"
    is_repeatable = is_file and is_named and y is None and group_values is None
    return PreparedPlan(
        table=table,
        source=source,
        read_as=read_as,
        learner=chosen,
        options=options,
        stored_options=stored,
        command=_command(source, stored) if is_repeatable else None,
        warnings=table.warnings + warnings + cautions.about_question(table, options),
    )


def check_label(table: Table, metric_name: str) -> None:
    if metric_name != "auc":
        return
    if len(table.classes) > 2:
        raise InputError(
            f"metric=auc needs two classes, and {table.label} has {len(table.classes)}. Give "
            "metric=balanced, or make a label of one class against the rest."
        )
    rarest, count = min(cautions.groups_by_class(table).items(), key=lambda item: item[1])
    if count < cautions.FEWEST_IN_CLASS:
        cases = "row(s)" if table.n_groups == table.rows else "separate group(s) of rows"
        raise InputError(
            f"The class {rarest} has only {count} {cases}, which is too few for an AUC: it needs "
            f"at least {cautions.FEWEST_IN_CLASS} of each class. Collect more of that class."
        )


def _error_of_one_fit(table: Table, learner: PlanLearner, options: PlanOptions) -> str | None:
    ladder = choose_ladder(table, replace(options, sizes=None))
    if not ladder:
        return None
    experiment = Experiment(table, learner, METRICS[options.metric], options.seed)
    return run_trials(experiment, [min(ladder[-1], _PROBED_ROWS)], trials=1)[0].error


def _table_if_readable(load: partial[tuple[Table, str]]) -> Table | None:
    try:
        return load()[0]
    except InputError:  # such as a table of nothing but text
        return None


def _as_json(options: dict[str, Any]) -> dict[str, Any]:
    plain = json.loads(json.dumps(options, default=lambda value: np.asarray(value).tolist()))
    return {key: value for key, value in plain.items() if value not in (None, [])}


def _command(source: str, options: dict[str, Any]) -> str:
    words = ["python", "-m", "ksvm_exp", "plan", source]
    for key, value in options.items():
        if key == "overrides":
            words += value
        elif key == "config_dirs":
            for path in value:
                words += ["--config-dir", path]
        elif isinstance(value, list):
            words.append(f"{key}={','.join(map(str, value))}")
        else:
            words.append(f"{key}={str(value).lower() if isinstance(value, bool) else value}")
    return shlex.join(words)
