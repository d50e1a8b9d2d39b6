"""Kernels that depend on xᵀz alone. Their feature maps are finite."""

import numpy as np

from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.monomials import count_monomials, monomials
from ksvm_exp.kernels.validation import Matrix, dense, positive_number, squared_norms, whole_number


def whole_power(values: Matrix, exponent: int) -> Matrix:
    """By repeated squaring, since numpy's power is many times slower on negative numbers."""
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
