"""The kernel's values on one training sample, kept from round to round where that pays."""

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.svm import blocks, triangle, tuning
from ksvm_exp.svm.free_set import Gram
from ksvm_exp.svm.jit import aligned
from ksvm_exp.svm.solution import Floats, Indices


class KernelValues:
    """Computes K on the rows of X when asked, and can keep that of the first `n_kept` rows."""

    def __init__(self, kernel: Kernel, X: Floats) -> None:
        self.kernel, self.X = kernel, X
        self.is_linear = type(kernel) is Linear
        self.uses_points = self.is_linear and X.shape[1] <= tuning.LARGEST_LINEAR_D
        self.n_kept, self.kept = 0, np.empty(0)
        # Every working set's Gram matrix goes here. Pages that are never touched cost nothing.
        side = 0 if self.uses_points else min(len(X), tuning.LARGEST_WORKING_SET)
        self.scratch = aligned((side, side)).ravel()

    def outputs(self, rows: slice | Indices, support: Indices, weights: Floats) -> Floats:
        """K[rows, support] @ weights."""
        if self.is_linear:
            return self.X[rows] @ (weights @ self.X[support])
        return blocks.weighted_sums(self.kernel, self.X[rows], self.X[support], weights)

    def gram(self, chosen: Indices) -> Gram:
        """K[chosen, chosen], which is valid until the next call."""
        if self.uses_points:
            return Gram(self.X[chosen].T.copy(), is_linear=True)
        K = self.scratch[: len(chosen) ** 2].reshape(len(chosen), -1)
        blocks.fill_gram(self.kernel, self.X[chosen], K)
        return Gram(K, is_linear=False)

    def keep(self, n: int, n_free: int) -> bool:
        """Keep K on the first n rows, if it fits the budget and enough of it is in use.

        The choice does not depend on the rows beyond n, and so neither does a rung's solution.
        """
        if n > tuning.MOST_KEPT_POINTS:
            self.n_kept, self.kept = 0, np.empty(0)
            return False
        if self.is_linear or n_free < max(tuning.SMO_FROM, n / tuning.KEPT_POINTS_PER_FREE):
            return False
        if self.n_kept == 0:
            self.kept = triangle.empty(min(len(self.X), tuning.MOST_KEPT_POINTS))
        if n > self.n_kept:
            triangle.append_rows(self.kept, self.kernel, self.X[:n], self.n_kept)
            self.n_kept = n
        return True

    def kept_outputs(self, weights: Floats, first: int = 0) -> Floats:
        """K[first:n, :n] @ weights, for n weights."""
        return triangle.multiply(self.kept, weights, first)

    def kept_gram(self, chosen: Indices, scale: float) -> NDArray[np.float32]:
        """scale · K[chosen, chosen] in float32, which is valid until the next call."""
        K = self.scratch.view(np.float32)[: len(chosen) ** 2].reshape(len(chosen), -1)
        triangle.gather(self.kept, chosen, scale, K)
        return K
