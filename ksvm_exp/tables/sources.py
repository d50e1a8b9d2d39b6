"""`load_table`: from a file, a DataFrame, or features and labels apart, to a Table."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ksvm_exp.errors import InputError
from ksvm_exp.tables import given, suspects
from ksvm_exp.tables.cells import tidy
from ksvm_exp.tables.contents import Contents, contents_of_frame, numbered
from ksvm_exp.tables.features import read_features
from ksvm_exp.tables.files import read_file
from ksvm_exp.tables.groups import read_groups
from ksvm_exp.tables.labels import LabelKind, read_label
from ksvm_exp.tables.limits import check_shape
from ksvm_exp.tables.numeric import find_decimal_mark
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.roles import find_roles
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
    data : path, DataFrame, or array or sparse matrix of shape (rows, features)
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
    has_names = isinstance(data, str | os.PathLike | pd.DataFrame)
    if y is None and options.label is None and not has_names:
        raise InputError("An array needs its labels: plan(X, y).")
    contents, options = _with_arguments(_read(data, options), y, group_values, options)
    roles = find_roles(list(contents.frame.columns), contents.side, options)
    frame = contents.frame.set_axis(roles.names, axis=1)
    decimal = options.decimal or find_decimal_mark(frame.drop(columns=sorted(roles.ignore)))

    column = frame[roles.label]
    is_declared = roles.label in roles.categorical
    label = read_label(
        column, options, decimal, label_kind, is_declared=is_declared, number_option=number_option
    )
    frame = frame[label.present]
    features = read_features(
        frame,
        roles,
        label,
        options,
        decimal,
        has_names=has_names,
        use_all=as_given,
        untouched=as_given and not contents.is_text,
    )
    groups, about_groups = read_groups(frame, roles, features, label, options)

    warnings = label.warnings + _about_merges({roles.label: label.merged} | features.merged)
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
    )
    if not label.is_declared and suspects.has_ordered_classes(table):
        table.warnings.append(_about_ordered_classes(table, number_option))
    if label.has_classes and (y is not None or not isinstance(data, str | os.PathLike)):
        table = replace(table, given_classes=given.given_classes(column, label))
    if as_given:
        own = given.given_features(data, contents, roles, features, label, options)
        table = replace(table, given=own)
    return table, ", ".join(contents.notes)


def _read(data: Any, options: TableOptions) -> Contents:
    if isinstance(data, str | os.PathLike):
        return read_file(Path(data).expanduser(), options)
    if isinstance(data, pd.DataFrame):
        return contents_of_frame(data, "DataFrame")
    if sparse.issparse(data):
        check_shape(*data.shape)
        data = data.toarray()
    try:
        array = given.as_array(data)
    except ValueError:
        raise InputError("The rows of X differ in length.") from None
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
    """Labels and groups that were given apart become columns, which the options then name."""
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
    """Rows are matched by position, as in scikit-learn."""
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
