"""One classifier for each pair of classes in a sample, as `KernelSVC` needs them."""

from itertools import combinations_with_replacement

import numpy as np

from ksvm_exp.kernels import Kernel
from ksvm_exp.svm import blocks, tuning
from ksvm_exp.svm.ladder import solve_ladder
from ksvm_exp.svm.small_pairs import ClassGroup, PairSolutions, solve_small_pairs
from ksvm_exp.svm.solution import OPTIMAL, STATUS_NAMES, UNCONVERGED, Floats, Indices, as_floats


def solve_pairs(
    kernel: Kernel, X: Floats, labels: Indices, costs: Floats
) -> tuple[PairSolutions, dict[tuple[int, int], Floats]]:
    """For the labels 0, …, k − 1. Also returns the `normal` of each pair that has one.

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
        blocks.feature_norms(kernel, X)  # refuses an overflow
        groups = _small_class_groups(kernel, X, members, summed_costs)
        for first, second in combinations_with_replacement(groups, 2):
            is_same = first is second
            between = first.K if is_same else blocks.gram(kernel, X[first.rows], X[second.rows])
            solve_small_pairs(first, second, as_floats(between), solutions)

    normals = {}
    for a, b in np.argwhere(np.triu(solutions.status != OPTIMAL, 1)).tolist():
        rows = np.sort(np.concatenate([members[a], members[b]]))
        is_a = labels[rows] == a
        y = np.where(is_a if n_classes > 2 else ~is_a, 1.0, -1.0)
        (solution,) = solve_ladder(kernel, X[rows], y, [len(y)], summed_costs[rows])
        beta = np.zeros(len(rows))
        beta[solution.support] = solution.dual_coef
        solutions.beta[np.where(is_a, b - 1, a), rows] = beta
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
        blocks.fill_gram(kernel, X[rows], K)
        groups.append(ClassGroup(np.array(classes), starts, rows, costs[rows], K))
    return groups
