"""The kernel's values on one training sample, cached between rounds where that saves time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel, Linear
from ksvm_exp.svm.gram import fill_gram, gaussian_value, lift_pair, weighted_sums
from ksvm_exp.svm.jit import aligned, compiled, inner, prefer_wide_vectors
from ksvm_exp.svm.solution import Floats, Indices, as_floats
from ksvm_exp.svm.solver import tuning
from ksvm_exp.svm.solver.active_set import Gram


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
        """The values for a subproblem on these variables. It shares this one's scratch memory."""
        values = KernelValues(self.kernel, self.points(chosen))
        values.scratch = self.scratch
        return values

    def outputs(self, rows: Indices, support: Indices, weights: Floats) -> Floats:
        """K[rows, support] @ weights."""
        vectors = self.points(support)
        if self.is_linear:
            return self.points(rows) @ (weights @ vectors)
        if self.per_point == 1:
            return weighted_sums(self.kernel, self.points(rows), vectors, weights)
        distinct, repeats = np.unique(rows // self.per_point, return_inverse=True)
        return weighted_sums(self.kernel, self.X[distinct], vectors, weights)[repeats]

    def gram(self, chosen: Indices) -> Gram:
        """K[chosen, chosen], which is valid until the next call."""
        if self.uses_points:
            return Gram(self.points(chosen).T.copy(), is_linear=True)
        K = self.scratch[: len(chosen) ** 2].reshape(len(chosen), -1)
        fill_gram(self.kernel, self.points(chosen), K)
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
            most = min(len(self.X), tuning.MOST_KEPT_POINTS)
            self.kept = np.empty(most * (most + 1) // 2)
        if n_points > self.n_kept:
            _append_rows(self.kept, self.kernel, self.X[:n_points], self.n_kept)
            self.n_kept = n_points
        return True

    def kept_outputs(self, weights: Floats, first: int = 0) -> Floats:
        """K[first:n, :n] @ weights, for n weights."""
        point = np.arange(len(weights)) // self.per_point
        sums = _multiply(self.kept, np.bincount(point, weights), point[first])
        return sums[point[first:] - point[first]]

    def kept_gram(self, chosen: Indices, scale: float) -> NDArray[np.float32]:
        """scale · K[chosen, chosen] in float32, which is valid until the next call."""
        K = self.scratch.view(np.float32)[: len(chosen) ** 2].reshape(len(chosen), -1)
        _gather(self.kept, chosen // self.per_point, scale, K)
        return K


# ---- The kept values: K's lower triangle, row after row, so that appending moves nothing.

_TILE_HEIGHT, _TILE_WIDTH = 192, 256  # a tile stays in the cache
_STRIP = 128  # rows that are mirrored together, while they are still in the cache
_NEGLIGIBLE = 1e-25  # products of smaller entries would be subnormal in float32, which is slow


@inner
def _start(i: int) -> int:
    """Where row i begins."""
    return i * (i + 1) // 2


def _append_rows(triangle: Floats, kernel: Kernel, X: Floats, first: int) -> None:
    """Compute the Gram matrix of X from the row `first` on."""
    lifted = lift_pair(kernel, X, X)
    for top in range(first, len(X), _TILE_HEIGHT):
        rows = slice(top, min(top + _TILE_HEIGHT, len(X)))
        for left in range(0, rows.stop, _TILE_WIDTH):
            columns = slice(left, min(left + _TILE_WIDTH, rows.stop))
            if lifted is None:
                _store(triangle, as_floats(kernel(X[rows], X[columns])), top, left, False)
            else:
                _store(triangle, lifted[0][rows] @ lifted[1][columns].T, top, left, True)


@compiled
def _store(triangle: Floats, tile: Floats, top: int, left: int, as_powers: bool) -> None:
    """Write a tile, or 2 to its power, at (top, left), as far as it lies in the triangle."""
    prefer_wide_vectors()
    for i in range(len(tile)):
        row = triangle[_start(top + i) : _start(top + i + 1)][left : left + tile.shape[1]]
        for j in range(len(row)):
            row[j] = gaussian_value(tile[i, j]) if as_powers else tile[i, j]


@compiled
def _multiply(triangle: Floats, weights: Floats, first: int) -> Floats:
    """(K @ weights)[first:]. Each stored entry is read once, and serves its mirror image too."""
    prefer_wide_vectors()
    n = len(weights)
    sums = np.zeros(n)
    for top in range(first, n, 4):
        shared = 0
        if top + 4 <= n:  # Four rows a pass keep the memory busier, and save most of the stores.
            shared = top
            p, q = triangle[_start(top) :], triangle[_start(top + 1) :]
            r, s = triangle[_start(top + 2) :], triangle[_start(top + 3) :]
            a, b, c, d = weights[top], weights[top + 1], weights[top + 2], weights[top + 3]
            sum_p, sum_q, sum_r, sum_s = 0.0, 0.0, 0.0, 0.0
            for j in range(shared):
                sum_p += p[j] * weights[j]
                sum_q += q[j] * weights[j]
                sum_r += r[j] * weights[j]
                sum_s += s[j] * weights[j]
                sums[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
            sums[top], sums[top + 1], sums[top + 2], sums[top + 3] = sum_p, sum_q, sum_r, sum_s
        for i in range(top, min(top + 4, n)):
            row = triangle[_start(i) :]
            for j in range(shared, i):
                sums[i] += row[j] * weights[j]
                sums[j] += row[j] * weights[i]
            sums[i] += row[i] * weights[i]
    return sums[first:]


@compiled
def _gather(triangle: Floats, chosen: Indices, scale: float, K: NDArray[Any]) -> None:
    """Fill the square K with `scale` times the rows and columns `chosen`, which ascend."""
    columns = chosen.astype(np.uint32)  # unsigned, so that no index is checked for its sign
    for top in range(0, len(chosen), _STRIP):
        bottom = min(top + _STRIP, len(chosen))
        for i in range(top, bottom):
            source, row = triangle[_start(chosen[i]) :], K[i, : i + 1]
            for j in range(len(row)):
                value = scale * source[columns[j]]
                row[j] = value if abs(value) > _NEGLIGIBLE else 0.0
        strip = K[top:bottom]
        for j in range(bottom):
            row = K[j, top:bottom]
            for i in range(max(j - top, 0), len(row)):
                row[np.uint32(i)] = strip[np.uint32(i), j]
