"""Kernel values of dense or sparse points, in blocks that fit the processor's cache."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian, Kernel
from ksvm_exp.kernels.validation import dense
from ksvm_exp.svm.jit import aligned, compiled, inner, prefer_wide_vectors
from ksvm_exp.svm.solution import Floats, as_floats

_BLOCK_ENTRIES = 1 << 16
_DENSE_ENTRIES = 2**21  # of a sparse table, made dense at a time
_LARGEST_VALUE = 1e150  # its square must not overflow
# ‖x − z‖² as ‖x‖² − 2xᵀz + ‖z‖² cancels. Beyond this ‖x‖²/σ², the kernel's own `gram` is used.
_LARGEST_SQUARE = 200.0


def gram(kernel: Kernel, X: Floats, Z: Floats) -> Floats:
    """The matrix K(X, Z)."""
    lifted = lift_pair(kernel, X, Z)
    if lifted is None:
        return kernel(X, Z)
    K = lifted[0] @ lifted[1].T
    _exponentiate(K)
    return K


def fill_gram(kernel: Kernel, X: Floats, K: Floats) -> None:
    """Write the Gram matrix of X into K."""
    lifted = lift_pair(kernel, X, X)
    if lifted is None:
        for block in _row_blocks(len(X), X):
            K[block] = kernel(X[block], X)
        return
    rows, columns = lifted
    size = TILE - 8  # a power of 2 would thrash the cache
    for top in range(0, len(K), size):
        for left in range(0, top + 1, size):
            _fill_tile(rows[top : top + size] @ columns[left : left + size].T, K, top, left)


def weighted_sums(kernel: Kernel, X: Floats, Z: Floats, weights: Floats) -> Floats:
    """K(X, Z) @ weights, without ever holding K. `weights` is a vector or a matrix."""
    sums = np.zeros((len(X), *weights.shape[1:]))
    if len(X) == 0 or len(Z) == 0:
        return sums
    lifted = lift_pair(kernel, X, Z)
    if lifted is not None:
        matrix = as_floats(weights.reshape(len(Z), -1))
        return lifted_sums(lifted[1], matrix, lifted[0]).T.reshape(sums.shape)
    with np.errstate(all="ignore"):
        for block in _row_blocks(len(X), Z):
            sums[block] = kernel.gram(X[block], Z) @ weights
            if not np.isfinite(sums[block]).all():
                raise overflow_error(kernel, np.vstack([X[block], Z]))
    return sums


def _row_blocks(n: int, Z: Floats) -> list[slice]:
    # A matrix product in high d needs many rows to reach full speed.
    size = max(_BLOCK_ENTRIES // len(Z), min(4 * Z.shape[1], 256), 32)
    return [slice(start, start + size) for start in range(0, n, size)]


def feature_norms(kernel: Kernel, X: Floats) -> Floats:
    """‖φ(x)‖ for each row. Refuses data on which the kernel overflows."""
    with np.errstate(all="ignore"):
        squares = np.abs(kernel.diagonal(X))
    if not squares.max() <= _LARGEST_VALUE:
        raise overflow_error(kernel, X)
    return np.sqrt(squares)


def overflow_error(kernel: Kernel, X: NDArray[np.floating]) -> InputError:
    if not np.isfinite(X).all():
        return InputError("the points hold NaN or infinity. Remove or impute those values.")
    fault = "overflows" if kernel.known_valid else "overflows or gives NaN"
    return InputError(
        f"kernel {kernel!r} {fault} on coordinates of magnitude up to {np.abs(X).max():.4g}. "
        "Scale the data, or change the kernel's parameters."
    )


# ---- Sparse tables that are too large to be made dense.


def rows_at_a_time(table: Any) -> int:
    return max(_DENSE_ENTRIES // table.shape[1], 1)


def sparse_gram(kernel: Kernel, X: Any, Z: Any) -> Floats:
    """K(X, Z) for two sparse tables."""
    if kernel.known_valid and kernel.rotation_invariant:  # These need only inner products.
        with np.errstate(all="ignore"):
            K = kernel.gram(X, Z)
        if not np.isfinite(K).all():
            raise overflow_error(kernel, np.concatenate([X.data, Z.data]))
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


# ---- The Gaussian kernel: a matrix product gives the exponents, and a compiled loop the values.

Reals = NDArray[Any]  # float32 or float64

# Taylor series of 2^r, highest power first, each exact to its precision for |r| ≤ ½.
_SERIES_64 = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_SERIES_32 = tuple(np.float32(term) for term in _SERIES_64[-7:])
TILE = 256  # vectors in one matrix product, whose result stays in the cache
_NARROW = 8  # lifted rows are padded to this length
_NARROW_ROW_BYTES = 2048


def lift_pair(kernel: Kernel, X: Floats, Z: Floats) -> tuple[Floats, Floats] | None:
    """X and Z, lifted for the Gaussian kernel's compiled loops; None where those do not apply."""
    if type(kernel) is not Gaussian:
        return None
    centre = Z[:32].sum(axis=0) / len(Z[:32])
    right, square = lift(Z, centre, float(kernel.sigma), is_left=False)
    # Only Z matters: a point x far from all of Z has kernel values of 0 regardless.
    if square > _LARGEST_SQUARE:
        return None
    left, square = lift(X, centre, float(kernel.sigma), is_left=True)
    return (left, right) if square <= _LARGEST_VALUE else None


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


def lifted_sums(vectors: Reals, weights: Reals, points: Reals) -> Reals:
    """Σⱼ weights[j, r] k(vector j, point i) at [r, i], in the precision of the lifted arguments."""
    is_narrow = points.shape[1] == _NARROW
    # The narrow loop reads its columns again for each vector, so they must fit the first cache.
    most_columns = _NARROW_ROW_BYTES // points.itemsize if is_narrow else 2 * TILE
    width = min(most_columns, -(-len(points) // 64) * 64)
    sums = np.empty((weights.shape[1], len(points)), points.dtype)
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
