"""Several classes at every rung of a ladder: one classifier for each pair, and a vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel
from ksvm_exp.svm.decision import predict_ladder
from ksvm_exp.svm.ladder import checked_ladder, solve_ladder
from ksvm_exp.svm.solution import Floats, Indices, Solution, worst_status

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
        return worst_status(solution.status for solution in self.pairs.values())

    @property
    def gap(self) -> float:
        return max((solution.gap for solution in self.pairs.values()), default=0.0)

    @property
    def margin(self) -> float:
        """The narrowest margin of a pair, or nan if one is undefined."""
        margins = [solution.margin for solution in self.pairs.values()]
        return float(np.min(margins)) if margins else np.nan


def solve_multiclass_ladder(
    kernel: Kernel, X: Floats, y: NDArray[np.number], rungs: Sequence[int], C: float
) -> list[MulticlassSolution]:
    """As `solve_ladder`, for the labels 0, …, k − 1. A rung's rows need not hold every class."""
    if len(rungs) == 0:
        return []
    X, labels, sizes, _ = checked_ladder(X, y, rungs, C)
    labels = labels.astype(np.intp)
    classes, first_rows = np.unique(labels, return_index=True)
    first_row = dict(zip(classes.tolist(), first_rows.tolist(), strict=True))

    pairs_by_rung: list[dict[Pair, Solution]] = [{} for _ in sizes]
    for positive, negative in combinations(first_row, 2):
        members = np.flatnonzero((labels == positive) | (labels == negative))
        signs = np.where(labels[members] == positive, 1.0, -1.0)
        with_both = np.flatnonzero(sizes > max(first_row[positive], first_row[negative]))
        counts = np.searchsorted(members, sizes[with_both]).tolist()
        solutions = solve_ladder(kernel, X[members], signs, counts, C)
        for rung, solution in zip(with_both, solutions, strict=True):
            support = members[solution.support]
            pairs_by_rung[rung][positive, negative] = replace(solution, support=support)

    ladder = []
    for n, pairs in zip(sizes, pairs_by_rung, strict=True):
        if len(pairs) == 1:
            pairs = _with_higher_class_positive(pairs)
        ladder.append(MulticlassSolution(classes[first_rows < n], pairs, n_train_errors=0))
    is_wrong = predict_multiclass_ladder(kernel, X, ladder, X) != labels
    return [
        replace(solution, n_train_errors=int(np.count_nonzero(row[:n])))
        for solution, row, n in zip(ladder, is_wrong, sizes, strict=True)
    ]


def _with_higher_class_positive(pairs: dict[Pair, Solution]) -> dict[Pair, Solution]:
    """`KernelSVC` orders just two classes this way, which decides where f(x) is exactly 0."""
    (lower, higher), solution = next(iter(pairs.items()))
    negated = replace(
        solution,
        dual_coef=-solution.dual_coef,
        intercept=-solution.intercept,
        normal=None if solution.normal is None else -solution.normal,
    )
    return {(higher, lower): negated}


def predict_multiclass_ladder(
    kernel: Kernel,
    X: Floats,
    solutions: Sequence[MulticlassSolution],
    X_test: NDArray[np.floating],
) -> Indices:
    """Each solution's class for each test point, of shape (len(solutions), m)."""
    predictions = np.empty((len(solutions), len(X_test)), dtype=np.intp)
    if not solutions:
        return predictions
    n_classes = 1 + max(int(solution.classes[-1]) for solution in solutions)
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
