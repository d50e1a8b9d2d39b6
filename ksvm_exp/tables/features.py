"""The columns to learn from, and why each of the others is left out."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api import types

from ksvm_exp.errors import InputError
from ksvm_exp.tables import suspects
from ksvm_exp.tables.categories import Values, read_categories
from ksvm_exp.tables.cells import spell
from ksvm_exp.tables.contents import ROW_WEIGHTS
from ksvm_exp.tables.labels import Label
from ksvm_exp.tables.numeric import read_numbers
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.roles import Roles


@dataclass
class Features:
    used: dict[str, Values] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)  # a column: why it is left out
    flagged: dict[str, Values] = field(default_factory=dict)  # ids and the like, used or not
    merged: dict[str, dict[str, str]] = field(default_factory=dict)  # by column
    warnings: list[str] = field(default_factory=list)


def read_features(
    frame: pd.DataFrame,
    roles: Roles,
    label: Label,
    options: TableOptions,
    decimal: str | None,
    *,
    has_names: bool,
    use_all: bool,
    untouched: bool,
) -> Features:
    """Columns that look like ids, dates or the label are flagged, and left out unless `use_all`.

    Without `has_names` none is flagged: the columns of a bare array were chosen as features.
    If the learner gets the columns `untouched`, how they are read here is of no concern to it.
    """
    features = Features()
    for name in roles.names:
        if name == roles.label:
            continue
        if name == roles.groups or name in roles.ignore:
            features.ignored[name] = "it names the groups" if name == roles.groups else "as asked"
            continue
        try:
            values = _read_column(frame[name], name in roles.categorical, options, decimal)
        except InputError:
            if not untouched and name not in roles.side:
                raise
            values = read_categories(frame[name], options)

        is_wanted = name in roles.keep | roles.categorical
        if name in roles.side and not is_wanted:
            features.ignored[name] = roles.side[name]
            if roles.side[name] == ROW_WEIGHTS:
                features.warnings.append(
                    "The rows have weights, which are not used: each counts once."
                )
            else:
                features.flagged[name] = values
            continue
        useless, suspicion = _why_useless(values), None
        if has_names and not useless and not is_wanted:
            suspicion = suspects.why_not_a_feature(name, values, roles, label)
        if suspicion:
            features.flagged[name] = values
            features.warnings += _about_suspect(name, values, suspicion, is_used=use_all)
        if values.merged and not untouched and (use_all or not suspicion):
            features.merged[name] = values.merged
        if (reason := useless or suspicion) and not use_all:
            features.ignored[name] = reason
            continue

        features.used[name] = values
        if not untouched:
            features.warnings += values.warnings
        if not reason and suspects.gives_label_away(values, label):
            features.warnings.append(
                f"{name} alone gives the label away. If it is not known when a prediction is "
                f"needed, leave it out with ignore={name}."
            )
    if not features.used:
        reasons = "; ".join(f"{name} ({why})" for name, why in list(features.ignored.items())[:10])
        apart = ", and merge=false keeps its spellings apart" if features.merged else ""
        raise InputError(f"No column is left to learn from: {reasons}. keep=NAME keeps one{apart}.")
    return features


def _read_column(
    column: pd.Series, is_declared: bool, options: TableOptions, decimal: str | None
) -> Values:
    if is_declared or isinstance(column.dtype, pd.CategoricalDtype) or types.is_bool_dtype(column):
        return read_categories(column, options, keep_case=True)
    values = read_numbers(column, options, decimal)
    if values is None:
        return read_categories(column, options)
    gaps = np.isnan(values.data)
    if values.distinct == 1 and gaps.any():
        # 1 or nothing is a tick box, which filling the gaps would make constant.
        return Values(np.where(gaps, np.nan, 0.0), [spell(float(np.nanmax(values.data)))])
    return values


def _why_useless(values: Values) -> str | None:
    if values.distinct == 0:
        return "empty"
    # One word and gaps, such as a tick or none, are two categories.
    ticked = values.levels is not None and np.isnan(values.data).any()
    return "constant" if values.distinct == 1 and not ticked else None


def _about_suspect(name: str, values: Values, suspicion: str, is_used: bool) -> list[str]:
    if not is_used:
        warning = f"{name} is left out as {suspicion}; keep={name} would use it."
    elif suspects.holds_sentences(values):
        return []
    else:
        warning = f"The learner gets {name}, which looks like {suspicion}; ignore={name} drops it."
    if suspicion.startswith("an id") and values.distinct < np.sum(~np.isnan(values.data)):
        warning += (
            f" Its values repeat: if rows that share one belong together, give groups={name}."
        )
    if suspicion.startswith("dates"):
        warning += " Subsets are random, so a change over time is not measured."
    return [warning]
