"""Kernel values on a sparse table that is too large to be made dense."""

from typing import Any

import numpy as np

from ksvm_exp.kernels import Kernel
from ksvm_exp.kernels.validation import dense
from ksvm_exp.svm import blocks
from ksvm_exp.svm.solution import Floats

_DENSE_ENTRIES = 2**21  # made dense at a time


def rows_at_a_time(table: Any) -> int:
    return max(_DENSE_ENTRIES // table.shape[1], 1)


def sparse_gram(kernel: Kernel, X: Any, Z: Any) -> Floats:
    """K(X, Z) for two sparse tables."""
    if kernel.known_valid and kernel.rotation_invariant:  # These need only inner products.
        with np.errstate(all="ignore"):
            K = kernel.gram(X, Z)
        if not np.isfinite(K).all():
            raise blocks.overflow_error(kernel, np.concatenate([X.data, Z.data]))
        return K
    K, size = np.empty((X.shape[0], Z.shape[0])), rows_at_a_time(X)
    for top in range(0, X.shape[0], size):
        rows = dense(X[top : top + size])
        for left in range(0, Z.shape[0], size):
            K[top : top + size, left : left + size] = kernel(rows, dense(Z[left : left + size]))
    return K


class OnRows(Kernel):
    """A kernel on the rows of a sparse table. For the solver, a point is the number of a row."""

    known_valid = True  # The estimator checks the kernel itself, on real points.

    def __init__(self, kernel: Kernel, table: Any) -> None:
        self.kernel, self.table = kernel, table

    def points(self) -> Floats:
        """The point for each row. Equal rows get the same number, so that they stay equal."""
        table = self.table
        first: dict[tuple[bytes, bytes], int] = {}
        numbers = np.empty((table.shape[0], 1))
        for i in range(table.shape[0]):
            entries = slice(table.indptr[i], table.indptr[i + 1])
            content = table.indices[entries].tobytes(), table.data[entries].tobytes()
            numbers[i] = first.setdefault(content, i)
        return numbers

    def gram(self, X: Floats, Z: Floats) -> Floats:
        rows, columns = X[:, 0].astype(np.intp), Z[:, 0].astype(np.intp)
        return sparse_gram(self.kernel, self.table[rows], self.table[columns])

    def __repr__(self) -> str:
        return repr(self.kernel)
