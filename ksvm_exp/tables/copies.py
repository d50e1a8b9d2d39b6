"""Rows that are copies of one another, as against cases that look alike by chance."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ksvm_exp.tables.labels import Label
from ksvm_exp.tables.suspects import Codes, labels_of_each

_COLUMNS_JUDGED = 50
_CROWD = 10  # so many identical rows with mixed labels are a common kind of case, such as all zeros


def find_copies(X: NDArray[np.float64], label: Label, has_texts: bool) -> tuple[Codes, list[str]]:
    """A number for each row, shared by rows that repeat because they were copied; and warnings.

    With a few coarse columns, different cases look alike by chance, and will do so in new data.
    Those are no copies. They show in repeats that disagree on the label, or that survive
    shuffling each column among the rows with similar labels.
    Whole texts seldom agree by chance.
    """
    y, bands = label.codes, label.bands
    apart = np.arange(len(y))
    rows = _distinct_rows(X)
    if not _repeats(rows) or rows.max() < 20:
        return apart, []
    in_crowd = ((np.bincount(rows) >= _CROWD) & (labels_of_each(rows, y) > 1))[rows]
    rows = pd.factorize(np.where(in_crowd, -1 - apart, rows))[0]
    repeats = _repeats(rows)
    if not repeats:
        return apart, []
    disagreeing = np.sum(labels_of_each(rows, y) - 1)
    rng = np.random.default_rng(0)
    shuffled = [rng.permuted(X[(bands == k) & ~in_crowd], axis=0) for k in np.unique(bands)]
    by_chance = _repeats(_distinct_rows(np.vstack(shuffled)))
    # Rows seldom agree by chance in a fine measurement, so there a few labels may be mistakes.
    is_fine = any(len(np.unique(x)) > rows.max() / 2 for x in X.T[:_COLUMNS_JUDGED])
    is_beyond_chance = has_texts or by_chance <= 0.05 * repeats
    if is_beyond_chance and disagreeing <= (0.25 if is_fine else 0.05) * repeats:
        return rows, [
            f"{repeats:,} row(s) repeat an earlier row. Copies stay on one side, so that no fit "
            "is tested on a row it was trained on."
        ]
    if repeats > 1.2 * by_chance + 0.05 * len(y):
        return apart, [
            f"{repeats:,} rows repeat an earlier row, and are taken as different cases that look "
            "alike. If they are copies, as after oversampling, remove them: they make the error "
            "come out too low."
        ]
    return apart, []


def _repeats(rows: Codes) -> int:
    return len(rows) - int(rows.max()) - 1


def _distinct_rows(X: NDArray[np.float64]) -> Codes:
    return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False))[0]
