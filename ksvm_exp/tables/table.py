"""A table that has been read, and its encoding as a matrix of numbers."""

import hashlib
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.tables.io.contents import MAX_CELLS

MAX_LEVELS = 32  # rarer categories of a column share the all-zero code


@dataclass(frozen=True)
class Table:
    """Features, a label and groups.

    Attributes
    ----------
    X : ndarray of shape (rows, features)
        Numbers, or codes into `levels`. A missing value is NaN in both.
    y : ndarray of shape (rows,)
        Positions in `classes`, or the values of a numeric label.
    classes : ndarray of shape (classes,)
        Sorted whole numbers or text. Empty for a numeric label.
    features : list of str
        The names of the columns of `X`.
    groups : ndarray of shape (rows,)
        Rows that share a number are never split between training and test.
    levels : dict
        For each categorical feature, its categories by code.
    ignored : dict
        For each column that is left out, the reason.
    given : DataFrame, array or sparse matrix, optional
        The features as the user gave them, if `load_table` was asked to keep them.
    given_classes : ndarray of shape (classes,), optional
        `classes` in the user's own type, such as bool.
    given_y, given_groups : Series or array, optional
        The labels and the groups as the user gave them, with their index.
    ordered : bool
        Whether `groups` are blocks of neighbouring rows, numbered in time order.

    Examples
    --------
    >>> X, y = np.zeros((3, 1)), np.array([1, 0, 1])
    >>> Table(X, y, np.array(["no", "yes"]), ["x"], groups=np.arange(3)).class_counts
    {'no': 1, 'yes': 2}
    """

    X: NDArray[np.float64]
    y: NDArray[Any]
    classes: NDArray[Any]
    features: list[str]
    groups: NDArray[np.intp]
    levels: dict[str, list[str]] = field(default_factory=dict)
    label: str = "label"
    group_column: str | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    given: Any = None
    given_classes: NDArray[Any] | None = None
    given_y: Any = None
    given_groups: Any = None
    ordered: bool = False

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def has_classes(self) -> bool:
        return len(self.classes) > 0

    @property
    def labels(self) -> NDArray[Any]:
        """Each row's label as the user gave it."""
        if not self.has_classes:
            return self.y
        return self.own_classes[self.y]

    @property
    def own_classes(self) -> NDArray[Any]:
        """`classes` in the user's own type."""
        return self.classes if self.given_classes is None else self.given_classes

    @property
    def has_missing_numbers(self) -> bool:
        is_number = [name not in self.levels for name in self.features]
        return bool(np.any(np.isnan(self.X).any(axis=0) & np.array(is_number)))

    @property
    def class_counts(self) -> dict[str, int]:
        if not self.has_classes:
            return {}
        counts = np.bincount(self.y, minlength=len(self.classes))
        return {str(name): int(count) for name, count in zip(self.classes, counts, strict=True)}

    def given_rows(self, rows: NDArray[np.intp]) -> Any:
        """A copy of these rows of `given`, for a pipeline that prepares the columns itself."""
        return take_rows(self.given, rows)

    def fingerprint(self) -> str:
        """A digest of the values that are learnt from, whatever file they came in."""
        digest = hashlib.sha256(repr(self.X.shape).encode())
        y = self.y.astype(np.int64) if self.has_classes else self.y
        for values in (self.X, y, self.groups.astype(np.int64)):
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()


def take_rows(data: Any, rows: NDArray[np.intp]) -> Any:
    """Return these rows of a list, an array, or a pandas, Arrow or polars object, in its type."""
    if isinstance(data, list):
        return [data[row] for row in rows]
    has_take = hasattr(data, "take") and not isinstance(data, np.ndarray)
    return data.take(rows) if has_take else data[rows]


class Encoder:
    """Turns rows of a table into a matrix: the numeric columns, then one column a category.

    Missing values are filled, numbers scaled and categories encoded from `rows` alone.
    scikit-learn's ColumnTransformer does the same, but takes longer than a small fit itself.

    Parameters
    ----------
    table : Table
    rows : ndarray of shape (n,)
        The rows that give the medians, means, scales and categories.
    scale : bool
        Whether numbers are standardised.
    fill : bool
        Whether missing numbers are filled with the median.

    Examples
    --------
    >>> X = np.array([[1.0], [3.0], [np.nan], [6.0]])
    >>> table = Table(X, np.arange(4) % 2, np.arange(2), ["x"], groups=np.arange(4))
    >>> Encoder(table, np.array([0, 1]))(np.array([2, 3]))
    array([[0.],
           [4.]])
    """

    def __init__(
        self, table: Table, rows: NDArray[np.intp], scale: bool = True, fill: bool = True
    ) -> None:
        self._table, self._X = table, table.X
        self._scale, self._fills = scale, fill
        is_category = np.array([name in table.levels for name in table.features])
        self._numeric = np.flatnonzero(~is_category)
        numbers = table.X[np.ix_(rows, self._numeric)]
        self._medians = _medians(numbers)
        numbers = np.where(np.isnan(numbers), self._medians, numbers)
        self._mean = numbers.mean(axis=0)
        varies = np.ptp(numbers, axis=0) > 0
        # A column that is constant here has taught nothing, so it is zero in the test rows too.
        self._factor = varies / np.where(varies, numbers.std(axis=0), 1.0)
        self._levels = {
            column: _commonest(self._codes(rows, column))
            for column in np.flatnonzero(is_category).tolist()
        }

    @property
    def width(self) -> int:
        """The number of columns of the matrix."""
        return len(self._numeric) + sum(len(levels) for levels in self._levels.values())

    def __call__(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """The matrix of these rows, of shape (len(rows), width)."""
        self.check_size(len(rows))
        numbers = self._numbers(rows)
        indicators = [
            self._codes(rows, column)[:, None] == levels for column, levels in self._levels.items()
        ]
        return np.hstack([numbers, *indicators]) if indicators else numbers

    def frame(self, rows: NDArray[np.intp]) -> pd.DataFrame:
        """These rows with the table's names and order of columns, and categories as such."""
        names = self._table.features
        columns = dict(zip(self._numeric.tolist(), self._numbers(rows).T, strict=True))
        for column in self._levels:
            codes = self._codes(rows, column).astype(int)
            columns[column] = pd.Categorical.from_codes(codes, self._table.levels[names[column]])
        return pd.DataFrame({name: columns[column] for column, name in enumerate(names)})

    def check_size(self, rows: int) -> None:
        """Refuse a matrix of so many rows if it has more cells than a table may."""
        if rows * self.width > MAX_CELLS:
            raise InputError(
                f"With a column for each category, {rows:,} rows take {self.width:,} columns and "
                f"{rows * self.width:,} cells, and the limit is {MAX_CELLS:,}. Keep a random "
                "sample of the rows, or leave out columns of categories with ignore=."
            )

    def _numbers(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        numbers = self._X[np.ix_(rows, self._numeric)]
        if self._fills:
            np.copyto(numbers, self._medians, where=np.isnan(numbers))
        if self._scale:
            numbers -= self._mean
            numbers *= self._factor
        return numbers

    def _codes(self, rows: NDArray[np.intp], column: int) -> NDArray[np.float64]:
        """The codes of a column of categories, where a missing value is a category of its own."""
        return np.nan_to_num(self._X[rows, column], nan=-1.0)


def _medians(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isnan(numbers).any():  # nanmedian is many times slower on few rows
        return np.asarray(np.median(numbers, axis=0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a column may be all missing in a subset
        return np.nan_to_num(np.nanmedian(numbers, axis=0))


def _commonest(codes: NDArray[np.float64]) -> NDArray[np.float64]:
    levels, counts = np.unique(codes, return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]])
