"""The kernel's values on one training sample, kept from round to round where that pays."""

import math

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.svm import blocks, triangle, tuning
from ksvm_exp.svm.free_set import Gram
from ksvm_exp.svm.jit import aligned
from ksvm_exp.svm.solution import Floats, Indices


class KernelValues:
    """The kernel between variables, of which each row of X has `per_point` in succession.

    Values are computed when asked for, unless those of the first `n_kept` points are kept.
    """

    def __init__(self, kernel: Kernel, X: Floats, per_point: int = 1) -> None:
        self.kernel, self.X, self.per_point = kernel, X, per_point
        self.is_linear = type(kernel) is Linear
        self.uses_points = self.is_linear and X.shape[1] <= tuning.LARGEST_LINEAR_D
        self.n_kept, self.kept = 0, np.empty(0)
        # Every working set's Gram matrix goes here. Pages that are never touched cost nothing.
        side = 0 if self.uses_points else min(per_point * len(X), tuning.LARGEST_WORKING_SET)
        self.scratch = aligned((side, side)).ravel()

    def points(self, variables: Indices) -> Floats:
        return self.X.take(variables // self.per_point, axis=0)

    def first_points(self, n: int) -> Floats:
        """The points of the first n variables."""
        return self.X[:n] if self.per_point == 1 else self.points(np.arange(n))

    def restricted(self, chosen: Indices) -> "KernelValues":
        """For a problem on these variables alone, while this one waits."""
        values = KernelValues(self.kernel, self.points(chosen))
        values.scratch = self.scratch
        return values

    def outputs(self, rows: Indices, support: Indices, weights: Floats) -> Floats:
        """K[rows, support] @ weights."""
        vectors = self.points(support)
        if self.is_linear:
            return self.points(rows) @ (weights @ vectors)
        if self.per_point == 1:
            return blocks.weighted_sums(self.kernel, self.points(rows), vectors, weights)
        distinct, repeats = np.unique(rows // self.per_point, return_inverse=True)
        return blocks.weighted_sums(self.kernel, self.X[distinct], vectors, weights)[repeats]

    def gram(self, chosen: Indices) -> Gram:
        """K[chosen, chosen], which is valid until the next call."""
        if self.uses_points:
            return Gram(self.points(chosen).T.copy(), is_linear=True)
        K = self.scratch[: len(chosen) ** 2].reshape(len(chosen), -1)
        blocks.fill_gram(self.kernel, self.points(chosen), K)
        return Gram(K, is_linear=False)

    def keep(self, n: int, n_free: int) -> bool:
        """Keep K for the first n variables, if it fits the budget and enough of it is in use.

        The choice does not depend on later rows, and so neither does a rung's solution.
        """
        n_points = math.ceil(n / self.per_point)
        if n_points > tuning.MOST_KEPT_POINTS:
            self.n_kept, self.kept = 0, np.empty(0)
            return False
        if self.is_linear or n_points > tuning.KEPT_POINTS_PER_FREE * n_free:
            return False
        if self.n_kept == 0:
            self.kept = triangle.empty(min(len(self.X), tuning.MOST_KEPT_POINTS))
        if n_points > self.n_kept:
            triangle.append_rows(self.kept, self.kernel, self.X[:n_points], self.n_kept)
            self.n_kept = n_points
        return True

    def kept_outputs(self, weights: Floats, first: int = 0) -> Floats:
        """K[first:n, :n] @ weights, for n weights."""
        point = np.arange(len(weights)) // self.per_point
        sums = triangle.multiply(self.kept, np.bincount(point, weights), point[first])
        return sums[point[first:] - point[first]]

    def kept_gram(self, chosen: Indices, scale: float) -> NDArray[np.float32]:
        """scale · K[chosen, chosen] in float32, which is valid until the next call."""
        K = self.scratch.view(np.float32)[: len(chosen) ** 2].reshape(len(chosen), -1)
        triangle.gather(self.kept, chosen // self.per_point, scale, K)
        return K
