"""Hard margins up a ladder, and what is done where one does not exist or cannot be found."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ksvm_exp.kernels import Kernel
from ksvm_exp.svm import blocks, tuning
from ksvm_exp.svm.dual import Dual
from ksvm_exp.svm.kernel_values import KernelValues
from ksvm_exp.svm.precise import precise_hard_margin
from ksvm_exp.svm.separability import is_proved_inseparable
from ksvm_exp.svm.solution import Floats, Solution
from ksvm_exp.svm.variables import Variables


def on_distinct_rows(kernel: Kernel, X: Floats, y: Floats, rungs: list[int]) -> Iterator[Solution]:
    """Attempts at hard margins, on the first copy of each row: further copies add no constraint."""
    first: dict[tuple[float, bytes], int] = {}
    for i, label in enumerate(y.tolist()):
        first.setdefault((label, X[i].tobytes()), i)
    rows = np.fromiter(first.values(), np.intp)
    dual = Dual(KernelValues(kernel, X[rows]), Variables.for_labels(y[rows], np.inf))
    for count in np.searchsorted(rows, rungs).tolist():
        solution = dual.solve(count)
        yield replace(solution, support=rows[solution.support])


def mend_hard_margins(
    kernel: Kernel, X: Floats, y: Floats, rungs: list[int], attempts: Iterator[Solution]
) -> list[Solution]:
    """A usable classifier for each rung, given the fast solver's attempts at them.

    That solver's `not_separable` only means that float64 saw no gap between the classes.
    """
    solutions: list[Solution] = []
    for n, attempt in zip(rungs, attempts, strict=True):
        if attempt.status == "not_separable" or not attempt.gap < tuning.USABLE_HARD_MARGIN_GAP:
            return solutions + _after_failure(kernel, X, y, rungs[len(solutions) :])
        if attempt.status != "optimal":
            attempt = precise_hard_margin(kernel, X[:n], y[:n]) or attempt
        solutions.append(attempt)
    return solutions


def _after_failure(kernel: Kernel, X: Floats, y: Floats, rungs: list[int]) -> list[Solution]:
    """Each rung is proved inseparable, or solved with more digits, or else left unconverged."""
    solutions = []
    is_inseparable, soft = False, None
    for n in rungs:
        is_inseparable = is_inseparable or is_proved_inseparable(kernel, X[:n], y[:n])
        if soft is None and not is_inseparable:
            solution = precise_hard_margin(kernel, X[:n], y[:n])
            if solution is not None:
                solutions.append(solution)
                continue
        if soft is None:
            largest_square = blocks.feature_norms(kernel, X[:n]).max() ** 2
            C = tuning.FALLBACK_PENALTY / (largest_square or 1.0)
            soft = Dual(KernelValues(kernel, X), Variables.for_labels(y, C))
        status = "not_separable" if is_inseparable else "unconverged"
        solutions.append(replace(soft.solve(n), status=status, gap=np.inf, margin=np.nan))
    return solutions
