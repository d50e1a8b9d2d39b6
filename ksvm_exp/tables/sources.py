"""`load_table`: from a file, a DataFrame, or features and labels apart, to a Table."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ksvm_exp.errors import InputError
from ksvm_exp.tables.cells import tidy
from ksvm_exp.tables.columns.label import LabelKind, read_label
from ksvm_exp.tables.columns.values import find_decimal_mark
from ksvm_exp.tables.features import (
    as_array,
    given_classes,
    given_column,
    given_features,
    has_column_names,
    is_arrow_frame,
    read_features,
)
from ksvm_exp.tables.io.contents import Contents, check_shape, contents_of_frame, numbered
from ksvm_exp.tables.io.files import read_file
from ksvm_exp.tables.leakage.columns import has_ordered_classes
from ksvm_exp.tables.leakage.groups import read_groups
from ksvm_exp.tables.options import TableOptions, find_roles
from ksvm_exp.tables.table import Table

_MERGES_LISTED = 30  # of one column


def load_table(
    data: Any,
    y: Any = None,
    group_values: Any = None,
    options: TableOptions | None = None,
    *,
    label_kind: LabelKind = "classes",
    number_option: str = "metric=rmse",
    as_given: bool = False,
) -> tuple[Table, str]:
    """Read a user's table.

    Parameters
    ----------
    data : path, DataFrame (pandas, polars or Arrow), or array or sparse matrix
    y, group_values : array-like of shape (rows,), optional
        The labels and the groups, if they are no columns of `data`.
    options : TableOptions, optional
    label_kind : {"classes", "number", "auto"}
        With "auto", the label is a number if it has too many values to be classes.
    number_option : str
        What the user types for a numeric label, for messages.
    as_given : bool
        Whether the learner prepares its columns itself. Then it gets all that were not set aside
        by an option, from `Table.given_rows`.

    Returns
    -------
    table : Table
    read_as : str
        A few words on how it was read, and on what was passed over.

    Examples
    --------
    >>> frame = pd.DataFrame({"area": [50, 72, 61], "rent": ["1.200,50 €", "980 €", "n/a"]})
    >>> load_table(frame, label_kind="number")[0].y
    array([1200.5,  980. ])
    """
    options = options or TableOptions()
    if y is None and options.label is None and not has_column_names(data):
        raise InputError("An array needs its labels: plan(X, y).")
    contents, options = _with_arguments(_read(data, options, as_given), y, group_values, options)
    try:
        table = _parse(
            data, y, group_values, contents, options, label_kind, number_option, as_given
        )
    except InputError as error:
        raise InputError(" ".join([str(error), *contents.warnings, *contents.hints])) from None
    return table, ", ".join(contents.notes)


def _parse(
    data: Any,
    y: Any,
    group_values: Any,
    contents: Contents,
    options: TableOptions,
    label_kind: LabelKind,
    number_option: str,
    as_given: bool,
) -> Table:
    """Give each column of `contents` its meaning. The other arguments are `load_table`'s."""
    roles = find_roles(list(contents.frame.columns), contents.side, options)
    frame = contents.frame.set_axis(roles.names, axis=1)
    decimal = options.decimal or find_decimal_mark(frame.drop(columns=sorted(roles.ignore)))

    column = frame[roles.label]
    is_declared = roles.label in roles.categorical
    label = read_label(
        column, options, decimal, label_kind, is_declared=is_declared, number_option=number_option
    )
    all_rows, frame = frame, frame[label.present]
    features = read_features(
        frame,
        roles,
        label,
        options,
        decimal,
        has_names=has_column_names(data),
        use_all=as_given,
        untouched=as_given and not contents.is_text,
    )
    groups, about_groups = read_groups(
        frame, roles, features.used, features.flagged, label, options
    )

    warnings = contents.warnings + label.warnings
    warnings += _about_merges({roles.label: label.merged} | features.merged)
    warnings += features.warnings + about_groups
    table = Table(
        X=np.column_stack([values.data for values in features.used.values()]),
        y=label.y,
        classes=label.classes,
        features=list(features.used),
        groups=groups,
        levels={name: v.levels for name, v in features.used.items() if v.levels is not None},
        label=roles.label,
        group_column=roles.groups,
        ignored=features.ignored,
        warnings=warnings,
        ordered=bool(options.ordered),
    )
    if not label.is_declared and has_ordered_classes(table):
        table.warnings.append(_about_ordered_classes(table, number_option))
    if label.has_classes and (y is not None or not isinstance(data, str | os.PathLike)):
        table = replace(table, given_classes=given_classes(column, label))
    if as_given:
        own = given_features(data, contents, roles, features, label, options)
        table = replace(table, given=own)

    def own_column(values: Any, name: str) -> Any:
        written = contents.frame.columns[roles.names.index(name)]
        return given_column(data, values, all_rows[name], written, label)

    if as_given and (y is not None or not contents.is_text):
        own = own_column(y, roles.label)
        if np.asarray(own).ravel().tolist() == table.labels.tolist():  # nothing merged or parsed
            table = replace(table, given_y=own)
    is_whole_column = options.group_pattern is None and not options.ordered
    if roles.groups and is_whole_column and table.n_groups == frame[roles.groups].nunique():
        table = replace(table, given_groups=own_column(group_values, roles.groups))
    return table


def _read(data: Any, options: TableOptions, as_given: bool) -> Contents:
    if isinstance(data, str | os.PathLike):
        return read_file(Path(data).expanduser(), options)
    if isinstance(data, pd.DataFrame):
        return contents_of_frame(data, "DataFrame")
    if is_arrow_frame(data):
        return contents_of_frame(pa.table(data).to_pandas(), "DataFrame")
    if sparse.issparse(data):
        check_shape(*data.shape)
        data = data.toarray()
    try:
        array = as_array(data)
    except ValueError:
        raise InputError("The rows of X differ in length.") from None
    if array.ndim > 2 and as_given:  # such as images, which a pipeline gets in their shape
        array = array.reshape(len(array), -1)
    if array.ndim not in (1, 2):
        raise InputError(
            "The data must be a path, a DataFrame, or an array with one row for each case, and "
            f"this {type(data).__name__} has shape {array.shape}."
        )
    frame = pd.DataFrame(array).infer_objects()
    frame.columns = [f"column_{k + 1}" for k in range(frame.shape[1])]
    return Contents(numbered(frame), ["array"])


def _with_arguments(
    contents: Contents, y: Any, group_values: Any, options: TableOptions
) -> tuple[Contents, TableOptions]:
    """Append `y` and `group_values` as columns, and name those columns in the options."""
    if y is not None:
        if options.label is not None:
            raise InputError("Give either y or label=, not both.")
        if isinstance(y, str):
            raise InputError(f"y holds one label for each row. To name a column: label={y!r}.")
        contents, name = _with_column(contents, y, "y", "label")
        options = replace(options, label=name)
    if group_values is not None:
        label = contents.width if options.label is None else options.label
        contents, name = _with_column(contents, group_values, "groups", "groups")
        options = replace(options, label=label, groups=name)
    rows, columns = contents.frame.shape
    check_shape(rows, columns)
    if not rows or columns < 2 or not contents.width:
        raise InputError(
            f"A table needs rows, a label and a feature, and this one has {rows} row(s) and "
            f"{columns} column(s)."
        )
    return contents, options


def _with_column(
    contents: Contents, values: Any, argument: str, default: str
) -> tuple[Contents, str]:
    """Append a column, matched to the rows by position as in scikit-learn, and return its name."""
    frame = contents.frame
    array = np.asarray(values, dtype=object)
    if array.shape not in ((len(frame),), (len(frame), 1)):
        raise InputError(
            f"{argument} must hold one value for each of the {len(frame)} rows, and has shape "
            f"{array.shape}."
        )
    name = getattr(values, "name", None)
    name = tidy(name) if isinstance(name, str) and name.strip() else default
    while name in [tidy(str(column)) for column in frame.columns]:
        name += "_"
    column = pd.Series(array.ravel(), index=frame.index, name=name).infer_objects()
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        column = column.astype("category")
    width = contents.width
    frame = pd.concat([frame.iloc[:, :width], column, frame.iloc[:, width:]], axis=1)
    return replace(contents, frame=frame), name


def _about_ordered_classes(table: Table, number_option: str) -> str:
    return (
        f"The label {table.label} holds {len(table.classes)} different numbers, and each is taken "
        f"as a class. If it is an amount or a rating, {number_option} may be meant; if not, say so "
        f"with categorical={table.label}."
    )


def _about_merges(merged: dict[str, dict[str, str]]) -> list[str]:
    listed = []
    for name, spellings in merged.items():
        pairs = [f"{spelling!r} is read as {level!r}" for spelling, level in spellings.items()]
        if len(pairs) > _MERGES_LISTED:
            pairs[_MERGES_LISTED:] = [f"and {len(pairs) - _MERGES_LISTED:,} more"]
        if pairs:
            listed.append(f"{name}: {', '.join(pairs)}.")
    return [f"{' '.join(listed)} merge=false keeps them apart."] if listed else []
