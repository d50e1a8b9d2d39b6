"""Rows in time order. Neighbours are alike, so a split that parts them makes the error too low."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.tables.columns.label import Label
from ksvm_exp.tables.leakage.columns import Codes

_BLOCKS = 20  # enough to estimate a variance from, and each as long as that allows
_ROWS_JUDGED, _COLUMNS_JUDGED = 20_000, 200
_LEAST_LIKENESS = 0.4  # about the lag-1 autocorrelation of the quarter of columns with the most


def blocks_in_time(groups: Codes, group_column: str | None) -> Codes:
    """Number blocks of neighbouring rows in order. A group goes to the block of its first row."""
    rows = len(groups)
    first_row = np.unique(groups, return_index=True)[1][groups]
    blocks = np.unique(first_row * _BLOCKS // rows, return_inverse=True)[1]
    parted = np.count_nonzero(np.diff(blocks))
    interleaved = np.count_nonzero(np.diff(groups)) > 2 * groups.max()
    if group_column and interleaved and (parted > _BLOCKS + rows / 10 or blocks.max() < 4):
        raise InputError(
            f"The rows of one {group_column} are spread over the whole table, so no split keeps "
            "both them and neighbouring rows together. Leave out ordered=true if the learner must "
            f"work on a new {group_column}, or groups= if it must work at a later time."
        )
    return blocks


def about_neighbours(X: NDArray[np.float64], label: Label, groups: Codes) -> list[str]:
    """Warn if neighbouring rows of different groups are alike beyond what their labels explain.

    This is von Neumann's ratio on ranks: the mean squared step between neighbours in the file,
    over that between neighbours once the rows are sorted by label, with ties in random order.
    """
    ranks = pd.DataFrame(X[:_ROWS_JUDGED, :_COLUMNS_JUDGED]).rank(pct=True).fillna(0.5).to_numpy()
    steps = np.diff(ranks, axis=0)
    # A column by which the file, or each class, was sorted says nothing of time.
    turns = np.minimum(np.sum(steps > 0, axis=0), np.sum(steps < 0, axis=0))
    unsorted = turns >= max(len(label.classes), 1)
    steps = steps[np.diff(groups[:_ROWS_JUDGED]) != 0][:, unsorted]
    if not steps.size:
        return []
    shuffled = np.random.default_rng(0).permutation(len(ranks))
    by_label = shuffled[np.argsort(label.codes[shuffled], kind="stable")]
    expected = np.mean(np.diff(ranks[by_label][:, unsorted], axis=0) ** 2, axis=0)
    shortfall = expected - np.mean(steps**2, axis=0)
    likest = np.argsort(-shortfall)[: -(-len(shortfall) // 4)]
    threshold = max(_LEAST_LIKENESS, 7 / np.sqrt(len(steps)))
    if shortfall[likest].sum() <= threshold * expected[likest].sum():
        return []
    return [
        "Neighbouring rows are more alike than their labels explain. If they are in time order, "
        "give ordered=true; without it the error comes out too low."
    ]
