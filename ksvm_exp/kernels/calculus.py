"""Ways to make a kernel from kernels. Each keeps positive semi-definiteness."""

import math
import re
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import OPERATIONS, Kernel
from ksvm_exp.kernels.dot_product import Constant, monomials, require_memory, whole_power
from ksvm_exp.kernels.function import wrap
from ksvm_exp.kernels.validation import Matrix, positive_number, whole_number

Degrees = frozenset[int] | None

_UNDERFLOW = 1e-280  # smaller values of K(x, x) may have lost digits on the way


def _factor(kernel: Kernel, x: str, z: str) -> str:
    """The formula, in brackets if it has a + or − outside any."""
    text = outside = kernel._write(x, z)
    while (inner := re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", outside)) != outside:
        outside = inner
    return f"({text})" if re.search(" [-+−] ", outside) else text


def _product_degrees(left: Degrees, right: Degrees) -> Degrees:
    if left is None or right is None:
        return None
    return frozenset(i + j for i in left for j in right)


class _Pair(Kernel):
    def __init__(self, left: Any, right: Any) -> None:
        self.left = self._part("left", left)
        self.right = self._part("right", right)

    @staticmethod
    def _part(name: str, value: Any) -> Kernel:
        if isinstance(value, Real):
            return Constant(positive_number(name, value))
        return wrap(value, name)

    @property
    def known_valid(self) -> bool:
        return self.left.known_valid and self.right.known_valid

    @property
    def rotation_invariant(self) -> bool:
        return self.left.rotation_invariant and self.right.rotation_invariant


class Sum(_Pair):
    """left(x, z) + right(x, z), also written `left + right`.

    Parameters
    ----------
    left, right : Kernel, function f(X, Z) or positive number

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> Sum(Linear(), 1)([[1, 2]], [[3, 4]])
    array([[12.]])
    """

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return self.left.gram(X, Z) + self.right.gram(X, Z)

    def diagonal(self, X: Matrix) -> Matrix:
        return self.left.diagonal(X) + self.right.diagonal(X)

    def _write(self, x: str, z: str) -> str:
        return f"{self.left._write(x, z)} + {self.right._write(x, z)}"

    def n_features(self, d: int) -> int | None:
        left, right = self.left.n_features(d), self.right.n_features(d)
        return None if left is None or right is None else left + right

    def _features(self, X: Matrix) -> Matrix:
        require_memory(len(X), self.n_features(X.shape[1]) or 0)
        return np.hstack([self.left.features(X), self.right.features(X)])

    @property
    def universal(self) -> bool:
        return self.known_valid and (self.left.universal or self.right.universal)

    @property
    def _never_zero(self) -> bool:
        return self.known_valid and (self.left._never_zero or self.right._never_zero)

    @property
    def _degrees(self) -> Degrees:
        left, right = self.left._degrees, self.right._degrees
        return None if left is None or right is None else left | right


class Product(_Pair):
    """left(x, z) · right(x, z), also written `left * right`.

    Parameters
    ----------
    left, right : Kernel, function f(X, Z) or positive number

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> Product(Linear(), Linear() + 1)([[1, 2]], [[3, 4]])
    array([[132.]])
    """

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return self.left.gram(X, Z) * self.right.gram(X, Z)

    def diagonal(self, X: Matrix) -> Matrix:
        return self.left.diagonal(X) * self.right.diagonal(X)

    def _write(self, x: str, z: str) -> str:
        return f"{_factor(self.left, x, z)} · {_factor(self.right, x, z)}"

    def n_features(self, d: int) -> int | None:
        left, right = self.left.n_features(d), self.right.n_features(d)
        return None if left is None or right is None else left * right

    def _features(self, X: Matrix) -> Matrix:
        columns = self.n_features(X.shape[1]) or 0
        require_memory(len(X), columns)
        products = self.left.features(X)[:, :, None] * self.right.features(X)[:, None, :]
        return products.reshape(len(X), columns)

    @property
    def universal(self) -> bool:
        return self._never_zero and (self.left.universal or self.right.universal)

    @property
    def _never_zero(self) -> bool:
        return self.left._never_zero and self.right._never_zero

    @property
    def _degrees(self) -> Degrees:
        return _product_degrees(self.left._degrees, self.right._degrees)


class _Derived(Kernel):
    def __init__(self, kernel: Any) -> None:
        self.kernel = wrap(kernel)

    @property
    def known_valid(self) -> bool:
        return self.kernel.known_valid

    @property
    def rotation_invariant(self) -> bool:
        return self.kernel.rotation_invariant

    @property
    def universal(self) -> bool:
        return self.kernel.universal

    @property
    def _never_zero(self) -> bool:
        return self.kernel._never_zero


class Scaled(_Derived):
    """factor · kernel(x, z) for a positive factor, also written `factor * kernel`.

    Parameters
    ----------
    kernel : Kernel or function f(X, Z)
    factor : float, default 1.0

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> Scaled(Linear(), 2)([[1, 2]], [[3, 4]])
    array([[22.]])
    """

    def __init__(self, kernel: Any, factor: float = 1.0) -> None:
        super().__init__(kernel)
        self.factor = positive_number("factor", factor)

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return self.factor * self.kernel.gram(X, Z)

    def diagonal(self, X: Matrix) -> Matrix:
        return self.factor * self.kernel.diagonal(X)

    def _write(self, x: str, z: str) -> str:
        return f"{self.factor:g} · {_factor(self.kernel, x, z)}"

    def n_features(self, d: int) -> int | None:
        return self.kernel.n_features(d)

    def _features(self, X: Matrix) -> Matrix:
        return math.sqrt(self.factor) * self.kernel.features(X)

    @property
    def _degrees(self) -> Degrees:
        return self.kernel._degrees


class Power(_Derived):
    """kernel(x, z)^exponent for a whole exponent, also written `kernel ** exponent`.

    Parameters
    ----------
    kernel : Kernel or function f(X, Z)
    exponent : int, default 2
        At least 1.

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> Power(Linear(), 2)([[1, 2]], [[3, 4]])
    array([[121.]])
    """

    def __init__(self, kernel: Any, exponent: int = 2) -> None:
        super().__init__(kernel)
        try:
            self.exponent = whole_number("exponent", exponent)
        except InputError as error:
            raise InputError(f"{error} Other powers of a kernel need not be kernels.") from None

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return whole_power(self.kernel.gram(X, Z), self.exponent)

    def diagonal(self, X: Matrix) -> Matrix:
        return whole_power(self.kernel.diagonal(X), self.exponent)

    def _write(self, x: str, z: str) -> str:
        return f"({self.kernel._write(x, z)})^{self.exponent}"

    def n_features(self, d: int) -> int | None:
        inner = self.kernel.n_features(d)
        return None if inner is None else math.comb(inner + self.exponent - 1, self.exponent)

    def _features(self, X: Matrix) -> Matrix:
        columns = self.n_features(X.shape[1]) or 0
        require_memory(len(X), columns)
        # The terms of top degree in (φᵀφ + 1)^p are those of (φᵀφ)^p.
        return monomials(self.kernel.features(X), self.exponent, scaled=True)[:, -columns:]

    @property
    def _degrees(self) -> Degrees:
        return reduce(_product_degrees, [self.kernel._degrees] * self.exponent)


class Exp(_Derived):
    """exp(kernel(x, z)): a sum of whole powers with positive weights.

    Parameters
    ----------
    kernel : Kernel or function f(X, Z)

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> Exp(Linear())([[1]], [[0], [1]]).round(3)
    array([[1.   , 2.718]])
    """

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return np.exp(self.kernel.gram(X, Z))

    def diagonal(self, X: Matrix) -> Matrix:
        return np.exp(self.kernel.diagonal(X))

    def _write(self, x: str, z: str) -> str:
        return f"exp({self.kernel._write(x, z)})"

    @property
    def universal(self) -> bool:
        # The powers of the linear terms give every polynomial.
        return self.kernel.universal or 1 in (self.kernel._degrees or ())

    @property
    def _never_zero(self) -> bool:
        return self.known_valid


class Normalized(_Derived):
    """K(x, z)/√(K(x, x) K(z, z)): the cosine in feature space, and 0 where K(x, x) is 0.

    Parameters
    ----------
    kernel : Kernel or function f(X, Z)

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> Normalized(Linear())([[3, 4]], [[2, 0]]).round(6)
    array([[0.6]])
    """

    def _inverse_lengths(self, X: Matrix) -> Matrix:
        squares = self.kernel.diagonal(X)
        with np.errstate(all="ignore"):
            inverse = np.where(np.abs(squares) < _UNDERFLOW, 0.0, 1 / np.sqrt(squares))
        # 1/∞ would hide an overflow as a plausible 0.
        return np.where(np.isfinite(squares), inverse, np.nan)

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return self.kernel.gram(X, Z) * self._inverse_lengths(X)[:, None] * self._inverse_lengths(Z)

    def diagonal(self, X: Matrix) -> Matrix:
        return np.sign(self._inverse_lengths(X))

    def _write(self, x: str, z: str) -> str:
        xz, xx, zz = (_factor(self.kernel, *pair) for pair in ((x, z), (x, x), (z, z)))
        return f"{xz} / √({xx} · {zz})"

    def n_features(self, d: int) -> int | None:
        return self.kernel.n_features(d)

    def _features(self, X: Matrix) -> Matrix:
        return self.kernel.features(X) * self._inverse_lengths(X)[:, None]


OPERATIONS.update(sum=Sum, product=Product, scaled=Scaled, power=Power)
