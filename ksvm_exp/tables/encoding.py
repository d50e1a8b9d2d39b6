"""Fill gaps, scale numbers and encode categories, from the training rows alone.

scikit-learn's ColumnTransformer does the same, but takes longer than a small fit itself.
"""

import warnings

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.tables.table import Table

MAX_LEVELS = 32  # rarer categories of a column share the all-zero code


class Encoder:
    """Turns rows of a table into a matrix: the numeric columns, then one column a category.

    Parameters
    ----------
    table : Table
    rows : ndarray of shape (n,)
        The rows that give the medians, means, scales and categories.
    scale : bool
        Whether numbers are standardised. Their gaps are filled with the median either way.

    Examples
    --------
    >>> X = np.array([[1.0], [3.0], [np.nan], [6.0]])
    >>> table = Table(X, np.arange(4) % 2, np.arange(2), ["x"], groups=np.arange(4))
    >>> Encoder(table, np.array([0, 1]))(np.array([2, 3]))
    array([[0.],
           [4.]])
    """

    def __init__(self, table: Table, rows: NDArray[np.intp], scale: bool = True) -> None:
        self._X = table.X
        self._scale = scale
        is_category = np.array([name in table.levels for name in table.features])
        self._numeric = np.flatnonzero(~is_category)
        numbers = table.X[np.ix_(rows, self._numeric)]
        self._fill = _medians(numbers)
        numbers = np.where(np.isnan(numbers), self._fill, numbers)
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
        numbers = self._X[np.ix_(rows, self._numeric)]
        np.copyto(numbers, self._fill, where=np.isnan(numbers))
        if self._scale:
            numbers -= self._mean
            numbers *= self._factor
        indicators = [
            self._codes(rows, column)[:, None] == levels for column, levels in self._levels.items()
        ]
        return np.hstack([numbers, *indicators]) if indicators else numbers

    def _codes(self, rows: NDArray[np.intp], column: int) -> NDArray[np.float64]:
        return np.nan_to_num(self._X[rows, column], nan=-1.0)  # a gap is a category of its own


def _medians(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a column may be all gaps in a subset
        return np.nan_to_num(np.nanmedian(numbers, axis=0))


def _commonest(codes: NDArray[np.float64]) -> NDArray[np.float64]:
    levels, counts = np.unique(codes, return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]])
