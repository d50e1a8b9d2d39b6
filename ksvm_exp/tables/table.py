"""A user's table, once it has been read and understood."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class Table:
    """Features, a label and groups.

    Attributes
    ----------
    X : ndarray of shape (rows, features)
        Numbers, or codes into `levels`. A gap is NaN in both.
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
        return (self.classes if self.given_classes is None else self.given_classes)[self.y]

    @property
    def class_counts(self) -> dict[str, int]:
        if not self.has_classes:
            return {}
        counts = np.bincount(self.y, minlength=len(self.classes))
        return {str(name): int(count) for name, count in zip(self.classes, counts, strict=True)}

    def given_rows(self, rows: NDArray[np.intp]) -> Any:
        """A copy of these rows of `given`, for a pipeline that prepares the columns itself."""
        if isinstance(self.given, pd.DataFrame | pd.Series):
            return self.given.take(rows)
        return self.given[rows]

    def fingerprint(self) -> str:
        """A digest of the values that are learnt from, whatever file they came in."""
        digest = hashlib.sha256(repr(self.X.shape).encode())
        y = self.y.astype(np.int64) if self.has_classes else self.y
        for values in (self.X, y, self.groups.astype(np.int64)):
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()
