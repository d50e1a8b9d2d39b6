"""Several classes, one against one: a classifier for each pair of classes, and a vote.

`_solve_pair` fits one pair at any number of sizes. A study calls it for a ladder, through
`solve_multiclass_ladder`, and `KernelSVC` for one size, through `solve_pairs`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel
from ksvm_exp.svm import gram
from ksvm_exp.svm.decision import predict_ladder
from ksvm_exp.svm.ladder import checked_ladder, solve_ladder
from ksvm_exp.svm.solution import (
    OPTIMAL,
    STATUS_NAMES,
    UNCONVERGED,
    Floats,
    Indices,
    Solution,
    as_floats,
)
from ksvm_exp.svm.solver import tuning
from ksvm_exp.svm.solver.small_fits import ClassGroup, PairSolutions, solve_small_pairs

Pair = tuple[int, int]  # the positive class and the negative one

_CLASSIFIERS_PER_PASS = 256
_POINTS_PER_PASS = 8192


@dataclass(frozen=True)
class MulticlassSolution:
    """The classifiers of one rung. The class with most votes wins; on a tie, the lowest."""

    classes: Indices  # those that occur among this rung's rows
    pairs: dict[Pair, Solution]
    n_train_errors: int

    @property
    def support(self) -> Indices:
        """The rows that are a support vector of any pair."""
        supports = [solution.support for solution in self.pairs.values()]
        return np.unique(np.concatenate(supports)) if supports else np.empty(0, np.intp)

    @property
    def status(self) -> str:
        statuses = [solution.status for solution in self.pairs.values()]
        return max(statuses, key=STATUS_NAMES.index, default="optimal")

    @property
    def gap(self) -> float:
        return max((solution.gap for solution in self.pairs.values()), default=0.0)

    @property
    def margin(self) -> float:
        """The narrowest margin of a pair, or nan if one is undefined."""
        margins = [solution.margin for solution in self.pairs.values()]
        return float(np.min(margins)) if margins else np.nan


def _solve_pair(
    kernel: Kernel,
    X: Floats,
    labels: Indices,
    pair: Pair,
    rungs: Sequence[int] | Indices,
    C: float | Floats,
) -> list[Solution]:
    """For each n of `rungs`, the classifier of the rows of X[:n] that are in these two classes."""
    rows = np.flatnonzero((labels == pair[0]) | (labels == pair[1]))
    signs = np.where(labels[rows] == pair[0], 1.0, -1.0)
    counts = np.searchsorted(rows, rungs).tolist()
    costs = C[rows] if isinstance(C, np.ndarray) else C
    solutions = solve_ladder(kernel, X[rows], signs, counts, costs)
    return [replace(solution, support=rows[solution.support]) for solution in solutions]


def solve_multiclass_ladder(
    kernel: Kernel, X: Floats, y: NDArray[np.number], rungs: Sequence[int], C: float | Floats
) -> list[MulticlassSolution]:
    """As `solve_ladder`, for the labels 0, …, k − 1. A rung's rows need not hold every class."""
    X, y, sizes, _ = checked_ladder(X, y, rungs, C)
    labels = y.astype(np.intp)
    classes, first_rows = np.unique(labels, return_index=True)
    first_row = dict(zip(classes.tolist(), first_rows.tolist(), strict=True))

    pairs_by_rung: list[dict[Pair, Solution]] = [{} for _ in sizes]
    for pair in combinations(first_row, 2):
        with_both = np.flatnonzero(sizes > max(first_row[pair[0]], first_row[pair[1]]))
        solutions = _solve_pair(kernel, X, labels, pair, sizes[with_both], C)
        for rung, solution in zip(with_both, solutions, strict=True):
            pairs_by_rung[rung][pair] = solution

    ladder = []
    for n, pairs in zip(sizes, pairs_by_rung, strict=True):
        if len(pairs) == 1:  # Make the higher class positive, to decide f(x) = 0 as KernelSVC does.
            pairs = {pair[::-1]: _negated(solution) for pair, solution in pairs.items()}
        ladder.append(MulticlassSolution(classes[first_rows < n], pairs, n_train_errors=0))
    is_wrong = predict_multiclass_ladder(kernel, X, ladder, X) != labels
    return [
        replace(solution, n_train_errors=int(np.count_nonzero(row[:n])))
        for solution, row, n in zip(ladder, is_wrong, sizes, strict=True)
    ]


def _negated(solution: Solution) -> Solution:
    normal = None if solution.normal is None else -solution.normal
    return replace(
        solution, dual_coef=-solution.dual_coef, intercept=-solution.intercept, normal=normal
    )


def predict_multiclass_ladder(
    kernel: Kernel,
    X: Floats,
    solutions: Sequence[MulticlassSolution],
    X_test: NDArray[np.floating],
) -> Indices:
    """Each solution's class for each test point, of shape (len(solutions), m)."""
    predictions = np.empty((len(solutions), len(X_test)), dtype=np.intp)
    n_classes = 1 + max((int(solution.classes[-1]) for solution in solutions), default=0)
    # The rungs of one pair share most of their support vectors, so they are predicted together.
    voters = sorted((pair, rung) for rung, fit in enumerate(solutions) for pair in fit.pairs)
    for start in range(0, len(X_test), _POINTS_PER_PASS):
        points = X_test[start : start + _POINTS_PER_PASS]
        votes = np.zeros((len(solutions), n_classes, len(points)), dtype=np.int16)
        for rung, solution in enumerate(solutions):
            votes[rung, solution.classes] = 1  # so that a class which is alone wins
        for first in range(0, len(voters), _CLASSIFIERS_PER_PASS):
            group = voters[first : first + _CLASSIFIERS_PER_PASS]
            classifiers = [solutions[rung].pairs[pair] for pair, rung in group]
            signs = predict_ladder(kernel, X, classifiers, points)
            for ((positive, negative), rung), is_positive in zip(group, signs, strict=True):
                votes[rung, positive] += is_positive
                votes[rung, negative] += ~is_positive
        predictions[:, start : start + _POINTS_PER_PASS] = votes.argmax(axis=1)
    return predictions


# ---- One sample, with the results laid out as in scikit-learn's SVC.


def solve_pairs(
    kernel: Kernel, X: Floats, labels: Indices, costs: Floats
) -> tuple[PairSolutions, dict[tuple[int, int], Floats]]:
    """Fit every pair of the labels 0, …, k − 1. Also returns each `normal` that is set.

    With just two classes, class 1 is the positive one, as in SVC.
    """
    n_classes = max(int(labels.max()) + 1, 2)
    square = n_classes, n_classes
    solutions = PairSolutions(
        beta=np.zeros((n_classes - 1, len(X))),
        intercept=np.zeros(square),
        status=np.full(square, UNCONVERGED, dtype=np.intp),
        gap=np.zeros(square),
        margin=np.zeros(square),
    )
    distinct, copies = _find_copies(X, labels)
    summed_costs = costs.copy()
    for alike in copies:
        summed_costs[alike[0]] = costs[alike].sum()
    members = [distinct[labels[distinct] == label] for label in range(n_classes)]

    if n_classes >= tuning.MANY_CLASSES:
        gram.feature_norms(kernel, X)  # refuses an overflow
        groups = _small_class_groups(kernel, X, members, summed_costs)
        for first, second in combinations_with_replacement(groups, 2):
            is_same = first is second
            between = first.K if is_same else gram.gram(kernel, X[first.rows], X[second.rows])
            solve_small_pairs(first, second, as_floats(between), solutions)

    normals = {}
    distinct_labels = np.full(len(X), -1)  # later copies belong to no pair
    distinct_labels[distinct] = labels[distinct]
    for a, b in np.argwhere(np.triu(solutions.status != OPTIMAL, 1)).tolist():
        pair = (a, b) if n_classes > 2 else (b, a)
        (solution,) = _solve_pair(kernel, X, distinct_labels, pair, [len(X)], summed_costs)
        support = solution.support
        solutions.beta[b - 1, members[a]] = solutions.beta[a, members[b]] = 0.0
        solutions.beta[np.where(labels[support] == a, b - 1, a), support] = solution.dual_coef
        solutions.intercept[a, b] = solution.intercept
        solutions.status[a, b] = STATUS_NAMES.index(solution.status)
        solutions.gap[a, b], solutions.margin[a, b] = solution.gap, solution.margin
        if solution.normal is not None:
            normals[a, b] = solution.normal

    for alike in copies:
        _share_among_copies(solutions.beta, alike, costs)
    return solutions, normals


def _find_copies(X: Floats, labels: Indices) -> tuple[Indices, list[list[int]]]:
    """The first row with each point and label, and the rows of each one that is repeated.

    Copies are one point with the sum of their costs. Left apart, they would crowd the working set.
    """
    rows_of: dict[tuple[int, bytes], list[int]] = {}
    for i, label in enumerate(labels.tolist()):
        rows_of.setdefault((label, X[i].tobytes()), []).append(i)
    distinct = np.array([rows[0] for rows in rows_of.values()], dtype=np.intp)
    return distinct, [rows for rows in rows_of.values() if len(rows) > 1]


def _share_among_copies(beta: Floats, rows: list[int], costs: Floats) -> None:
    """The first row holds the β of all. Fill one row after another up to its own bound."""
    rest = beta[:, rows[0]].copy()
    for row in rows:
        if not rest.any():
            return
        beta[:, row] = np.clip(rest, -costs[row], costs[row])
        rest -= beta[:, row]
        rest[np.abs(rest) < tuning.NEGLIGIBLE_ROOM * np.abs(beta[:, row])] = 0


def _small_class_groups(
    kernel: Kernel, X: Floats, members: list[Indices], costs: Floats
) -> list[ClassGroup]:
    """The small classes, in groups whose Gram matrices fit the processor's cache."""
    grouped: list[list[int]] = []
    room = 0
    for label, rows in enumerate(members):
        if len(rows) > tuning.SMALL_CLASS:
            continue
        if len(rows) > room:
            grouped.append([])
            room = tuning.SMALL_CLASS
        grouped[-1].append(label)
        room -= len(rows)

    groups = []
    for classes in grouped:
        rows = np.concatenate([members[label] for label in classes])
        starts = np.cumsum([0] + [len(members[label]) for label in classes])
        K = np.empty((len(rows), len(rows)))
        gram.fill_gram(kernel, X[rows], K)
        groups.append(ClassGroup(np.array(classes), starts, rows, costs[rows], K))
    return groups
