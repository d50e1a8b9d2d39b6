"""The features as the user gave them, for a pipeline that prepares its columns itself."""

import os
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ksvm_exp.tables.categories import Values
from ksvm_exp.tables.cells import to_number
from ksvm_exp.tables.contents import Contents
from ksvm_exp.tables.features import Features
from ksvm_exp.tables.labels import Label
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.roles import Roles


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
    has_names = isinstance(data, str | os.PathLike | pd.DataFrame)
    if not has_names and not options.missing:
        return _part_of_array(data, label.present, places)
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


def _parsed_column(values: Values) -> pd.Series:
    """A column of a text file in the dtype that pandas would give it, were the file clean."""
    gaps = np.isnan(values.data)
    if values.levels is None:
        is_whole = np.all(values.data % 1 == 0) and np.abs(values.data).max() < 2**53
        return pd.Series(values.data.astype(np.int64) if is_whole else values.data)
    codes = np.where(gaps, -1, values.data).astype(int)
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
    array = as_array(data)[rows]
    return array if array.ndim == 1 else array[:, places]


def as_array(data: Any) -> NDArray[Any]:
    """NumPy would pad each of a list of texts to the longest."""
    holds_text = isinstance(data, list | tuple) and any(isinstance(row, str) for row in data)
    return np.asarray(data, dtype=object if holds_text else None)


def given_classes(column: pd.Series, label: Label) -> NDArray[Any]:
    """Each class as it stands in its first row, so that True stays True and "1" stays "1"."""
    first_rows = np.unique(label.y, return_index=True)[1]
    values = column[label.present].iloc[first_rows].tolist()
    is_uniform = len({type(value) for value in values}) == 1
    return np.array(values) if is_uniform and np.isscalar(values[0]) else label.classes
