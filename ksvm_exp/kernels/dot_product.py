"""Kernels that depend on xᵀz alone, and the monomials that are their finite feature maps."""

import math
from decimal import Decimal

import numpy as np
import psutil

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.validation import Matrix, dense, positive_number, squared_norms, whole_number


def count_monomials(d: int, degree: int) -> int:
    return math.comb(d + degree, d)


def require_memory(rows: int, columns: int) -> None:
    """Refuse a feature matrix that would take more than half of the free memory."""
    # Building it takes a few more rows' worth, for the weights and exponents.
    needed = 8 * (rows + 4) * columns
    if needed < 10**7:  # asking the system would cost more than the features
        return
    free = psutil.virtual_memory().available
    if needed > free / 2:
        count = f"{columns:,}" if columns < 10**18 else f"{Decimal(columns):.3g}"
        raise InputError(
            f"the feature map has {count} features, which for {rows:,} rows take "
            f"{Decimal(needed) / 10**9:.3g} GB, over half of the {free / 1e9:.3g} GB free. "
            "Lower the degree, or use the kernel itself, which never builds the features."
        )


def monomials(X: Matrix, degree: int, *, scaled: bool = False) -> Matrix:
    """The columns 1, x₁, x₂, x₁², x₁x₂, x₂², … up to `degree`.

    If `scaled`, each is multiplied by the root of its coefficient in (xᵀz + 1)^degree.
    """
    n, d = X.shape
    require_memory(n, count_monomials(d, degree))
    features = np.ones((n, count_monomials(d, degree)), order="F")
    weights = np.ones(features.shape[1])
    leading = np.zeros(features.shape[1])  # the exponent of each monomial's first variable
    # Among the monomials of the last degree, those from starts[i] on have no variable before i.
    starts, end = [0] * d + [1], 1
    for j in range(1, degree + 1):
        new_starts = [end]
        for i in range(d):
            source = slice(starts[i], end)
            target = slice(new_starts[-1], new_starts[-1] + end - starts[i])
            np.multiply(features[:, source], X[:, i : i + 1], out=features[:, target])
            led_by_i = np.arange(starts[i], end) < starts[i + 1]
            leading[target] = 1 + leading[source] * led_by_i
            weights[target] = weights[source] * np.sqrt((degree - j + 1) / leading[target])
            new_starts.append(target.stop)
        starts, end = new_starts, new_starts[-1]
    if scaled:
        features *= weights
    return features


def whole_power(values: Matrix, exponent: int) -> Matrix:
    """values ** exponent by repeated squaring, as numpy's power is slow on negative numbers."""
    if exponent == 1:
        return values
    result = np.square(whole_power(values, exponent // 2))
    if exponent % 2:
        result *= values
    return result


class Linear(Kernel):
    """xᵀz, the inner product itself. It has no parameters.

    Examples
    --------
    >>> Linear()([[1, 2]], [[3, 4], [1, 0]])
    array([[11.,  1.]])
    """

    known_valid = True
    rotation_invariant = True
    _degrees = frozenset({1})

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return dense(X @ Z.T)

    def diagonal(self, X: Matrix) -> Matrix:
        return squared_norms(X)

    def _write(self, x: str, z: str) -> str:
        return f"{x}ᵀ{z}"

    def n_features(self, d: int) -> int:
        return d

    def _features(self, X: Matrix) -> Matrix:
        return X.copy()


class Polynomial(Kernel):
    """(xᵀz + 1)^degree.

    Parameters
    ----------
    degree : int, default 3
        At least 1.

    Examples
    --------
    >>> Polynomial(degree=2)([[1, 2]], [[3, 4]])
    array([[144.]])
    >>> Polynomial(degree=3).n_features(d=2)
    10
    """

    known_valid = True
    rotation_invariant = True
    _never_zero = True

    def __init__(self, degree: int = 3) -> None:
        self.degree = whole_number("degree", degree)

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return whole_power(dense(X @ Z.T) + 1.0, self.degree)

    def diagonal(self, X: Matrix) -> Matrix:
        return whole_power(squared_norms(X) + 1.0, self.degree)

    def _write(self, x: str, z: str) -> str:
        return f"({x}ᵀ{z} + 1)^{self.degree}"

    def n_features(self, d: int) -> int:
        return count_monomials(d, self.degree)

    def _features(self, X: Matrix) -> Matrix:
        return monomials(X, self.degree, scaled=True)

    @property
    def _degrees(self) -> frozenset[int]:
        return frozenset(range(self.degree + 1))


class Constant(Kernel):
    """The same positive value for every pair: what `kernel + 1` adds.

    Parameters
    ----------
    value : float, default 1.0

    Examples
    --------
    >>> Constant(2)([[0]], [[1], [5]])
    array([[2., 2.]])
    """

    known_valid = True
    rotation_invariant = True
    _never_zero = True
    _degrees = frozenset({0})

    def __init__(self, value: float = 1.0) -> None:
        self.value = positive_number("value", value)

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return np.full((np.shape(X)[0], np.shape(Z)[0]), self.value)

    def diagonal(self, X: Matrix) -> Matrix:
        return np.full(np.shape(X)[0], self.value)

    def _write(self, x: str, z: str) -> str:
        return f"{self.value:g}"

    def n_features(self, d: int) -> int:
        return 1

    def _features(self, X: Matrix) -> Matrix:
        return np.full((len(X), 1), np.sqrt(self.value))
