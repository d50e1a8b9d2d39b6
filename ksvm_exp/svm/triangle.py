"""Loops over a symmetric matrix of which only the lower triangle is stored, row after row.

Row i has i + 1 entries, so further rows are appended without moving anything.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel
from ksvm_exp.svm import blocks
from ksvm_exp.svm.gaussian import gaussian_value
from ksvm_exp.svm.jit import compiled, inner, prefer_wide_vectors
from ksvm_exp.svm.solution import Floats, Indices, as_floats

_TILE_HEIGHT, _TILE_WIDTH = 192, 256  # a tile stays in the cache
_STRIP = 128  # rows that are mirrored together, while they are still in the cache
_NEGLIGIBLE = 1e-25  # products of smaller entries would be subnormal in float32, which is slow


def empty(n: int) -> Floats:
    """Room for n rows. Pages that are never touched cost nothing."""
    return np.empty(n * (n + 1) // 2)


@inner
def _start(i: int) -> int:
    """Where row i begins."""
    return i * (i + 1) // 2


def append_rows(triangle: Floats, kernel: Kernel, X: Floats, first: int) -> None:
    """Compute the Gram matrix of X from the row `first` on."""
    lifted = blocks.lift_pair(kernel, X, X)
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
def multiply(triangle: Floats, weights: Floats, first: int) -> Floats:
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
def gather(triangle: Floats, chosen: Indices, scale: float, K: NDArray[Any]) -> None:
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
