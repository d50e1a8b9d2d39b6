"""The Gaussian kernel at speed: a matrix product gives the exponents, and one loop the rest."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ksvm_exp.svm.jit import aligned, compiled, inner, prefer_wide_vectors
from ksvm_exp.svm.solution import Floats

Reals = NDArray[Any]  # float32 or float64

# Taylor series of 2^r, highest power first, each exact to its precision for |r| ≤ ½.
_SERIES_64 = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_SERIES_32 = tuple(np.float32(term) for term in _SERIES_64[-7:])
TILE = 256  # vectors in one matrix product, whose result stays in the cache
_NARROW = 8  # lifted rows are padded to this length


def lift(
    X: Floats, centre: Floats, sigma: float, *, is_left: bool, dtype: DTypeLike = np.float64
) -> tuple[Reals, float]:
    """Rows such that 2^(left(x)ᵀright(z)) = k(x, z), and the largest ‖x − centre‖²/σ²."""
    lifted = np.empty((len(X), max(X.shape[1] + 2, _NARROW)), dtype)
    return lifted, _lift(X, centre, sigma, is_left, lifted)


@compiled
def _lift(X: Floats, centre: Floats, sigma: float, is_left: bool, lifted: Reals) -> float:
    n, d = X.shape
    scale = 1 / (sigma * math.sqrt(math.log(2)))
    largest = 0.0
    for i in range(n):
        square = 0.0
        for k in range(d):
            value = (X[i, k] - centre[k]) * scale
            square += value * value
            lifted[i, k] = 2 * value if is_left else value
        lifted[i, d], lifted[i, d + 1] = (-square, 1.0) if is_left else (1.0, -square)
        for k in range(d + 2, lifted.shape[1]):
            lifted[i, k] = 0.0
        largest = max(largest, square) if square < np.inf else np.inf
    return largest * math.log(2)


@inner
def _exp2(value: float) -> float:
    """2^value, in a form that vectorises: the whole part goes straight into the exponent bits."""
    if isinstance(value, np.float32):
        clipped = value if value > np.float32(-60) else np.float32(-60)
        whole, power = np.rint(clipped), _SERIES_32[0]
        for term in _SERIES_32[1:]:
            power = power * (clipped - whole) + term
        return np.int32(np.float32(power).view(np.int32) + (np.int32(whole) << 23)).view(np.float32)
    else:
        whole, power = np.rint(value), _SERIES_64[0]
        for term in _SERIES_64[1:]:
            power = power * (value - whole) + term
        bits = np.float64(power).view(np.int64) + (np.int64(np.int32(whole)) << 52)
        return np.int64(bits).view(np.float64) if value > -1000 else 0.0


@inner
def gaussian_value(exponent: float) -> float:
    """2^exponent, but 0 if negligible: products with it would be subnormal, which is slow."""
    return _exp2(exponent) if exponent > -100 else 0.0


@inner
def _accumulate(bump: Reals, weights: Reals, sums: Reals) -> None:
    """sums[r] += weights[r] · 2^bump. Most weights of a ladder are 0, and are skipped."""
    prefer_wide_vectors()
    for i in range(len(bump)):
        bump[i] = _exp2(bump[i])
    for r in range(len(sums)):
        weight, total = weights[r], sums[r]
        if weight != 0:
            for i in range(len(bump)):
                total[i] += weight * bump[i]


@compiled
def _add_narrow_bumps(
    vectors: Reals, columns: Reals, weights: Reals, sums: Reals, bump: Reals
) -> None:
    """`_add_bumps` of vectors @ columns. A product this thin is faster inside the loop."""
    prefer_wide_vectors()
    for j in range(len(vectors)):
        v = vectors[j]
        a, b, c, d, e, f, g, h = v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]
        for i in range(len(bump)):
            first = a * columns[0, i] + b * columns[1, i] + c * columns[2, i] + d * columns[3, i]
            last = e * columns[4, i] + f * columns[5, i] + g * columns[6, i] + h * columns[7, i]
            bump[i] = first + last
        _accumulate(bump, weights[j], sums)


@compiled
def _add_bumps(exponents: Reals, weights: Reals, sums: Reals) -> None:
    """sums += weightsᵀ 2^exponents."""
    for j in range(len(exponents)):
        _accumulate(exponents[j], weights[j], sums)


@compiled
def _fill_tile(exponents: Floats, K: Floats, top: int, left: int) -> None:
    """Write 2^exponents into K at (top, left), and into the mirror image of that place."""
    prefer_wide_vectors()
    height, width = exponents.shape
    for i in range(height):
        tile_row, row = exponents[i], K[top + i, left : left + width]
        for j in range(width):
            tile_row[j] = gaussian_value(tile_row[j])
        for j in range(width):
            row[j] = tile_row[j]
    if top != left:
        for j in range(width):
            row = K[left + j, top : top + height]
            for i in range(height):
                row[i] = exponents[i, j]


@compiled
def _exponentiate(exponents: Floats) -> None:
    """Replace each entry of a matrix by 2 to its power."""
    prefer_wide_vectors()
    for i in range(len(exponents)):
        row = exponents[i]
        for j in range(len(row)):
            row[j] = gaussian_value(row[j])


def gram(left: Floats, right: Floats) -> Floats:
    """The kernel's values between two sets of lifted points."""
    K = left @ right.T
    _exponentiate(K)
    return K


def fill_gram(left: Floats, right: Floats, K: Floats) -> None:
    """Write the Gram matrix of points, lifted both ways, into K."""
    size = TILE - 8  # a power of 2 would thrash the cache
    for top in range(0, len(K), size):
        for start in range(0, top + 1, size):
            _fill_tile(left[top : top + size] @ right[start : start + size].T, K, top, start)


def weighted_sums(vectors: Reals, weights: Reals, points: Reals) -> Reals:
    """Σⱼ weights[j, r] k(vector j, point i) at [r, i], in the precision of the lifted arguments."""
    width = min(2 * TILE, -(-len(points) // 64) * 64)
    sums = np.empty((weights.shape[1], len(points)), points.dtype)
    is_narrow = points.shape[1] == _NARROW
    columns = aligned((points.shape[1], width), points.dtype)
    totals = aligned((len(sums), width), points.dtype)
    tile = aligned((1 if is_narrow else TILE, width), points.dtype)
    columns[:] = 0
    for start in range(0, len(points), width):
        count = min(width, len(points) - start)
        columns[:, :count], totals[:] = points[start : start + count].T, 0
        if is_narrow:
            _add_narrow_bumps(vectors, columns, weights, totals, tile[0])
        else:
            for top in range(0, len(vectors), TILE):
                rows = vectors[top : top + TILE]
                exponents = np.matmul(rows, columns, out=tile[: len(rows)])
                _add_bumps(exponents, weights[top : top + TILE], totals)
        sums[:, start : start + count] = totals[:, :count]
    return sums
