"""Which rows stay on one side of every split: those of a named group, and copies of a row."""

import re

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ksvm_exp.errors import InputError
from ksvm_exp.tables.categories import Values, read_categories
from ksvm_exp.tables.copies import find_copies
from ksvm_exp.tables.features import Features
from ksvm_exp.tables.hidden_groups import HiddenGroups, part_of
from ksvm_exp.tables.labels import Label
from ksvm_exp.tables.options import TableOptions
from ksvm_exp.tables.roles import Roles
from ksvm_exp.tables.suspects import Codes, holds_sentences


def read_groups(
    frame: pd.DataFrame, roles: Roles, features: Features, label: Label, options: TableOptions
) -> tuple[Codes, list[str]]:
    """A number for each row, from the user's column of groups and from copies; and warnings."""
    # An id would make every copy look like a new row, whereas a text is copied with its row.
    ids = {name for name, values in features.flagged.items() if not holds_sentences(values)}
    columns = {name: values for name, values in features.used.items() if name not in ids}
    columns = columns or features.used
    many = max(20, len(frame) / 10)  # fewer sentences are the fixed answers of a survey
    has_texts = any(holds_sentences(v) and v.distinct > many for v in columns.values())
    X = np.column_stack([values.data for values in columns.values()])
    copies, about_copies = find_copies(X, label, has_texts)
    hidden = HiddenGroups(columns, label, originals=np.unique(copies, return_index=True)[1])
    if roles.groups is None:
        return copies, about_copies + hidden.warnings(features.flagged, roles.side)

    name = roles.groups
    values = _read_group_names(frame[name], options.group_pattern)
    gaps = np.isnan(values.data)
    warnings = []
    if values.distinct == np.sum(~gaps):
        if gaps.mean() >= 1 / 3:
            raise InputError(
                f"{name} is empty in {gaps.sum():,} of {len(gaps):,} rows and never repeats, as if "
                "cells were merged. Write each row's group into that row."
            )
        advice = hidden.advice_on_part(name, values) if options.group_pattern is None else None
        warnings.append(
            f"No value of {name} repeats, so as groups it keeps no rows together. "
            + (advice or "Name the column that they share, or pick a part with group_pattern=.")
        )
    if gaps.any():
        warnings.append(f"{gaps.sum()} row(s) have no {name}; each is a group of its own.")
    groups = pd.factorize(np.where(gaps, -1 - np.arange(len(gaps)), values.data))[0]
    return _join(groups, copies, warnings), warnings


def _read_group_names(column: pd.Series, pattern: str | None) -> Values:
    values = read_categories(column, TableOptions(), keep_case=True)
    if pattern is None:
        return values
    for code, level in enumerate(values.levels or []):
        if not re.search(pattern, level):
            place = f"{column.index.name} {column.index[np.argmax(values.data == code)]}"
            raise InputError(
                f"group_pattern={pattern!r} is not found in {level[:60]!r} ({column.name}, "
                f"{place}). It must fit every row, as '(.*)_' picks S01 from S01_3."
            )
    parts = part_of(values, pattern)
    if parts.distinct == 1:
        raise InputError(
            f"group_pattern={pattern!r} picks the same part of {column.name} in every row. Put "
            "the part that names the group in the first pair of brackets."
        )
    return parts


def _join(groups: Codes, copies: Codes, warnings: list[str]) -> Codes:
    """Groups that hold copies of one row become one, unless too few would be left."""
    count = int(groups.max()) + 1
    original = np.unique(copies, return_index=True)[1][copies]
    strays = np.count_nonzero(groups[original] != groups)
    if not strays:
        return groups
    links = sparse.coo_array((np.ones(len(groups)), (groups, groups[original])), (count, count))
    left, joined = connected_components(links, directed=False)
    found = f"{strays:,} row(s) repeat a row of another group"
    if left < max(5, count / 2):
        warnings.append(
            f"{found}, so fits are tested on rows they were trained on, and the error comes out "
            "too low. Remove the copies."
        )
        return groups
    warnings.append(f"{found}. Such groups stay on one side, which leaves {left:,} of {count:,}.")
    return pd.factorize(joined[groups])[0]
