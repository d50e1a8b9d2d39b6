"""Choose the columns to learn from, and restore them to the form in which the user gave them."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types
from scipy import sparse

from ksvm_exp.errors import InputError
from ksvm_exp.tables.cells import spell, to_number
from ksvm_exp.tables.columns.label import Label
from ksvm_exp.tables.columns.values import Values, read_categories, read_numbers
from ksvm_exp.tables.io.contents import Contents
from ksvm_exp.tables.leakage.columns import Leak, find_leak, gives_label_away, holds_sentences
from ksvm_exp.tables.options import Roles, Side, TableOptions
from ksvm_exp.tables.table import take_rows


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
    """Parse each column, and flag ids, dates and copies of the label, which only `use_all` keeps.

    Without `has_names` none is flagged: the columns of a bare array were chosen as features.
    If the learner gets the columns `untouched`, faults in parsing them are not reported.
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
            features.ignored[name] = roles.side[name].value
            if roles.side[name] is Side.ROW_WEIGHTS:
                features.warnings.append(
                    "The rows have weights, which are not used: each counts once."
                )
            else:
                features.flagged[name] = values
            continue
        useless, leak = _why_useless(values), None
        if has_names and not useless and not is_wanted:
            leak = find_leak(name, values, roles, label)
        if leak:
            features.flagged[name] = values
            features.warnings += _about_leak(name, values, leak, is_used=use_all)
        if values.merged and not untouched and (use_all or not leak):
            features.merged[name] = values.merged
        if (reason := leak.value if leak else useless) and not use_all:
            features.ignored[name] = reason
            continue

        features.used[name] = values
        if not untouched:
            features.warnings += values.warnings
        if not reason and gives_label_away(values, label):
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
    missing = np.isnan(values.data)
    if values.distinct == 1 and missing.any():
        # 1 or nothing is a tick box, which filling in the median would make constant.
        return Values(np.where(missing, np.nan, 0.0), [spell(float(np.nanmax(values.data)))])
    return values


def _why_useless(values: Values) -> str | None:
    if values.distinct == 0:
        return "empty"
    # One word and empty cells, such as a tick or none, are two categories.
    ticked = values.levels is not None and np.isnan(values.data).any()
    return "constant" if values.distinct == 1 and not ticked else None


def _about_leak(name: str, values: Values, leak: Leak, is_used: bool) -> list[str]:
    if not is_used:
        warning = f"{name} is left out as {leak.value}; keep={name} would use it."
    elif holds_sentences(values):
        return []
    else:
        warning = f"The learner gets {name}, which looks like {leak.value}; ignore={name} drops it."
    if leak.is_id and values.distinct < np.sum(~np.isnan(values.data)):
        warning += (
            f" Its values repeat: if rows that share one belong together, give groups={name}."
        )
    if leak is Leak.DATES:
        warning += " Subsets are random, so a change over time is not measured."
    return [warning]


def given_features(
    data: Any,
    contents: Contents,
    roles: Roles,
    features: Features,
    label: Label,
    options: TableOptions,
) -> Any:
    """What the learner would get from the user under `cross_val_score`, after the options."""
    places = [place for place, name in enumerate(roles.names) if name in features.used]
    has_names = has_column_names(data)
    if not has_names and not options.missing:
        return _part_of_array(data, label.present, places)
    if is_arrow_frame(data) and not options.missing and not roles.categorical - {roles.label}:
        chosen = data.select([contents.frame.columns[place] for place in places])
        return take_rows(chosen, np.flatnonzero(label.present))
    columns = []
    for place, (name, values) in zip(places, features.used.items(), strict=True):
        if contents.is_text:
            column = _parsed_column(values)
        else:
            column = contents.frame.iloc[label.present, place].reset_index(drop=True)
            if options.missing:
                column = column.mask(np.isnan(values.data))
        columns.append(column.astype("category") if name in roles.categorical else column)
    frame = pd.concat(columns, axis=1)
    if not isinstance(data, pd.DataFrame):
        return frame.set_axis(list(features.used), axis=1) if has_names else frame.to_numpy()
    return frame.set_axis(data.index[label.present])


def is_arrow_frame(data: Any) -> bool:
    """Whether it is a table of polars, pyarrow or another library with Arrow's interface."""
    is_table = hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
    return is_table and not isinstance(data, pd.DataFrame)


def has_column_names(data: Any) -> bool:
    return isinstance(data, str | os.PathLike | pd.DataFrame) or is_arrow_frame(data)


def given_column(data: Any, values: Any, column: pd.Series, name: Any, label: Label) -> Any:
    """Return the labels or groups in the user's own container, for the rows that have a label.

    `values` is the argument, if they were given apart. Otherwise they are `column` of `data`.
    """
    if values is None and is_arrow_frame(data):
        values = data[name]
    elif values is None and isinstance(data, pd.DataFrame):
        values = column.set_axis(data.index).rename(name)
    elif not hasattr(values, "shape") and not hasattr(values, "take"):
        values = column.to_numpy()
    return take_rows(values, np.flatnonzero(label.present))


def _parsed_column(values: Values) -> pd.Series:
    """A column of a text file in the dtype that pandas would give it, were the file clean."""
    missing = np.isnan(values.data)
    if values.levels is None:
        is_whole = np.all(values.data % 1 == 0) and np.abs(values.data).max() < 2**53
        return pd.Series(values.data.astype(np.int64) if is_whole else values.data)
    codes = np.where(missing, -1, values.data).astype(int)
    levels: list[Any] = values.levels
    if {level.casefold() for level in levels} == {"true", "false"}:
        levels = [level.casefold() == "true" for level in levels]
    elif len(levels) == 1 and (tick := to_number(levels[0], "point")) is not None:
        levels = [tick]
    return pd.Series(np.array([*levels, np.nan], dtype=object)[codes].tolist())


def _part_of_array(data: Any, rows: NDArray[np.bool_], places: list[int]) -> Any:
    """These rows and columns of an array, a sparse matrix, a Series or a list."""
    if sparse.issparse(data):
        return data.tocsr()[np.flatnonzero(rows)][:, places]
    if isinstance(data, pd.Series):
        return data[rows]
    array = as_array(data)
    if array.ndim == 2 and (len(places) < array.shape[1] or not isinstance(data, list)):
        return array[rows][:, places]
    return take_rows(data if isinstance(data, list) else array, np.flatnonzero(rows))


def as_array(data: Any) -> NDArray[Any]:
    """Convert to an array. Texts stay objects, as NumPy would pad each to the longest."""
    holds_text = isinstance(data, list | tuple) and any(isinstance(row, str) for row in data)
    return np.asarray(data, dtype=object if holds_text else None)


def given_classes(column: pd.Series, label: Label) -> NDArray[Any]:
    """Each class as it stands in its first row, so that True stays True and "1" stays "1"."""
    first_rows = np.unique(label.y, return_index=True)[1]
    values = column[label.present].iloc[first_rows].tolist()
    is_uniform = len({type(value) for value in values}) == 1
    return np.array(values) if is_uniform and np.isscalar(values[0]) else label.classes
