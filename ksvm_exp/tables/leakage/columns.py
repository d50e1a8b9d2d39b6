"""Columns that leak: ids, dates, and those that give the label away."""

import re
from dataclasses import replace
from enum import Enum

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier

from ksvm_exp.tables.cells import looks_like_date, to_number
from ksvm_exp.tables.columns.label import Label
from ksvm_exp.tables.columns.values import Values
from ksvm_exp.tables.options import Roles
from ksvm_exp.tables.table import Encoder, Table

Codes = NDArray[np.intp]

_ID_WORDS = {"id", "uuid", "guid", "identifier"}
_NUMBERING_WORDS = {"index", "idx", "key", "code", "no", "nr", "number", "num", "row", "serial"}
_NAMING_WORDS = {"name", *_NUMBERING_WORDS}
_INDIVIDUALS = {"patient", "subject", "participant", "person", "respondent", "speaker", "animal"}
_INDIVIDUALS |= {"customer", "client", "user", "student", "employee", "household"}
_NUMBERED = {*_INDIVIDUALS, "record", "row", "case", "sample", "order", "item", "account", "mrn"}
_SAMPLE_ROWS = 3000
_COLUMNS_JUDGED = 200
_FEWEST_GRADES = 5  # fewer numbers than this are usually the names of classes


class Leak(Enum):
    """Why a column is no feature. The value is the reason that the user is given."""

    NAMED_ID = "an id, by its name"
    ID_OR_TEXT = "an id or free text"
    ROW_NUMBER = "an id: it numbers the rows"
    UNIQUE_NUMBER = "an id: nearly every row has its own whole number"
    DATES = "dates or times"
    LABEL_COPY = "a copy of the label"

    @property
    def is_id(self) -> bool:
        return self not in (Leak.DATES, Leak.LABEL_COPY)


def find_leak(name: str, values: Values, roles: Roles, label: Label) -> Leak | None:
    """Return the reason to leave out a column that does not describe its rows, if any."""
    unnamed_first = name == roles.names[0] and name in roles.unnamed
    reason = _id_or_date(name, values, unnamed_first, len(roles.unnamed) == 1)
    return reason or (Leak.LABEL_COPY if _copies_label(values, label) else None)


def _id_or_date(name: str, values: Values, unnamed_first: bool, others_named: bool) -> Leak | None:
    present = values.data[~np.isnan(values.data)]
    distinct = values.distinct
    words = _words(name)
    whole = values.levels is not None or bool(np.all(present == np.round(present)))
    if whole and distinct > 2 and (words[-1] in _ID_WORDS or words[0] in _ID_WORDS):
        return Leak.NAMED_ID
    if holds_dates(values):
        return Leak.DATES
    if values.levels is not None:
        return Leak.ID_OR_TEXT if distinct > max(20, len(present) / 2) else None
    if words[-1] in ("date", "timestamp", "datetime") and present.min() >= 10_000:
        return Leak.DATES  # as 20240131, or counted in days or seconds
    is_index = (unnamed_first and others_named) or re.fullmatch(r"Unnamed: 0(\.\d+)?", name)
    if whole and is_index and distinct >= 10:  # with holes, once rows were filtered or sampled
        return Leak.ROW_NUMBER
    if not whole or distinct < max(10, 0.85 * len(present)):
        return None
    steps = np.diff(present)
    if np.mean(steps == 1) > 0.8 or distinct == len(present) == np.ptp(present) + 1:
        return Leak.ROW_NUMBER
    is_named_so = words[-1] in _NUMBERING_WORDS or (len(words) == 1 and words[0] in _NUMBERED)
    if is_named_so or (unnamed_first and np.median(present) >= 1000):
        return Leak.UNIQUE_NUMBER
    return None


def holds_dates(values: Values) -> bool:
    sample = (values.levels or [])[:200]
    return sum(map(looks_like_date, sample)) > 0.8 * len(sample)


def holds_sentences(values: Values) -> bool:
    sample = (values.levels or [])[:200]
    return sum(level.count(" ") >= 3 for level in sample) > 0.5 * len(sample)


def names_individuals(name: str) -> bool:
    """Whether a column is called something like subject, or patient_no."""
    words = _words(name)
    return words[0] in _INDIVIDUALS and words[-1] in _INDIVIDUALS | _NAMING_WORDS


def _copies_label(values: Values, label: Label) -> bool:
    """Whether the column is the label under other names or in other units, where it is filled."""
    present = ~np.isnan(values.data)
    if present.sum() < max(20, len(present) / 2):
        return False
    if not label.has_classes and values.levels is None:
        return _squared_correlation(values.data[present], label.y[present]) > 1 - 1e-9
    y = label.codes
    classes = int(y.max()) + 1
    if values.distinct != classes or classes > len(y) / 2:
        return False
    pairs = labels_of_each(pd.factorize(values.data[present])[0], y[present]).sum()
    return bool(pairs == len(np.unique(y[present])) == classes)


def gives_label_away(values: Values, label: Label) -> bool:
    """Whether the column alone leaves under 2% of the error of always guessing the same."""
    rows = _sample_rows(len(label.y))
    tells = _tells_class if label.has_classes else _tells_number
    return tells(values.data[rows], label.y[rows], is_category=values.levels is not None)


def _tells_number(data: NDArray[np.float64], y: NDArray[np.float64], is_category: bool) -> bool:
    present = ~np.isnan(data)
    if present.sum() < max(20, len(y) / 2):
        return False
    data, y = data[present], y[present]
    if is_category:
        if len(np.unique(data)) > len(y) / 5:
            return False
        data = pd.Series(y).groupby(data).transform("mean").to_numpy()
    by_rank = _squared_correlation(rankdata(data), rankdata(y))  # it may be the label's logarithm
    return max(_squared_correlation(data, y), by_rank) >= 0.98


def _tells_class(data: NDArray[np.float64], y: Codes, is_category: bool) -> bool:
    guessing = len(y) - np.bincount(y).max()
    if guessing < 10:
        return False
    if is_category:
        codes = np.nan_to_num(data, nan=-1).astype(int) + 1
        if len(np.unique(codes)) > len(y) / 5:
            return False
        counts = np.zeros((codes.max() + 1, y.max() + 1))
        np.add.at(counts, (codes, y), 1)
        return bool(len(y) - counts.max(axis=1).sum() <= 0.02 * guessing)
    classes = int(y.max()) + 1
    # Sorted by a telling column, the labels change seldom. Most columns are cleared by that.
    if np.count_nonzero(np.diff(y[np.argsort(data)])) > 0.04 * guessing + classes + 1:
        return False
    tree = DecisionTreeClassifier(max_leaf_nodes=classes + 1, random_state=0)
    return bool(np.sum(tree.fit(data[:, None], y).predict(data[:, None]) != y) <= 0.02 * guessing)


def has_ordered_classes(table: Table) -> bool:
    """Whether the classes are numbers that may be amounts, as ratings are and digits are not.

    They are mere names if the features differ between them, and mostly not along their order.
    """
    numbers = [to_number(str(name).replace(",", "."), "point") for name in table.classes]
    if len(numbers) < _FEWEST_GRADES or None in numbers:
        return False
    rows = _sample_rows(table.rows)
    numbers_first = np.argsort([name in table.levels for name in table.features], kind="stable")
    judged = numbers_first[:_COLUMNS_JUDGED]
    part = replace(table, X=table.X[:, judged], features=[table.features[k] for k in judged])
    X = Encoder(part, rows)(rows)[:, :_COLUMNS_JUDGED]
    X = X[:, np.ptp(X, axis=0) > 0]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = table.y[rows]
    grade = rankdata(numbers)[y]
    # Sums of squares, less what chance gives: about 1 for each degree of freedom.
    classes = np.unique(y)
    freedom = (len(classes) - 1) * X.shape[1]
    between = sum(np.sum(X[y == k].sum(axis=0) ** 2) / np.sum(y == k) for k in classes) - freedom
    along = sum(len(y) * _squared_correlation(x, grade) - 1 for x in X.T)
    return bool(between <= 3 * np.sqrt(2 * freedom) or along >= 0.5 * between)


def _sample_rows(count: int) -> Codes:
    return np.random.default_rng(0).permutation(count)[:_SAMPLE_ROWS]


def _squared_correlation(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    return float(np.corrcoef(a, b)[0, 1] ** 2) if np.ptp(a) > 0 and np.ptp(b) > 0 else 0.0


def labels_of_each(codes: Codes, y: Codes) -> Codes:
    """For each code, how many different labels its rows have."""
    classes = y.max() + 1
    return np.bincount(np.unique(codes * classes + y) // classes)


def _words(name: str) -> list[str]:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]
    stem = words[-1].removesuffix("id")
    return [*words[:-1], stem, "id"] if stem != words[-1] and stem in _NUMBERED else words
