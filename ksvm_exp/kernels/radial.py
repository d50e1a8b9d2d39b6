"""Kernels that depend on the distance ‖x − z‖ alone. All of them are universal."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.validation import Matrix, dense, positive_number, squared_norms

# Below these sizes, subtracting coordinates is as fast as a matrix product.
_FEW_COLUMNS = 12
_FEW_ROWS = 16
_SPARSE_CANCELLATION = 1000  # beyond this loss, a sparse pair is done again by subtraction
_SPARSE_PAIRS = 4096  # at a time
_MAX_NU = 50


def squared_distances(X: Matrix, Z: Matrix) -> Matrix:
    """‖xᵢ − zⱼ‖², each to a small relative error wherever the points lie."""
    from scipy.spatial.distance import cdist

    if hasattr(X, "toarray"):
        return _sparse_squared_distances(X, Z)
    if X.shape[1] <= _FEW_COLUMNS or min(len(X), len(Z)) <= _FEW_ROWS:
        return cdist(X, Z, "sqeuclidean")
    centre = Z.mean(axis=0)
    A, B = X - centre, Z - centre
    norms = np.einsum("ij,ij->i", A, A)[:, None] + np.einsum("ij,ij->i", B, B)
    squares = (-2 * A) @ B.T
    squares += norms
    # ‖a‖² + ‖b‖² − 2aᵀb cancels for close pairs, so those are done again by subtraction.
    norms /= 16
    close = ~(squares > norms)
    if np.count_nonzero(close) * X.shape[1] > 4 * squares.size:
        return cdist(X, Z, "sqeuclidean")
    rows, columns = np.nonzero(close)
    squares[rows, columns] = np.square(X[rows] - Z[columns]).sum(axis=1)
    return squares


def _sparse_squared_distances(X: Any, Z: Any) -> Matrix:
    """`squared_distances` for sparse tables, without centring, which would fill in the zeros."""
    norms = squared_norms(X)[:, None] + squared_norms(Z)
    squares = norms - 2 * dense(X @ Z.T)
    rows, columns = np.nonzero(~(squares >= norms / _SPARSE_CANCELLATION))
    for start in range(0, len(rows), _SPARSE_PAIRS):
        i, j = rows[start : start + _SPARSE_PAIRS], columns[start : start + _SPARSE_PAIRS]
        squares[i, j] = squared_norms(X[i] - Z[j])
    return squares


class _Radial(Kernel):
    known_valid = True
    rotation_invariant = True
    universal = True

    def __init__(self, sigma: float = 1.0, **unknown: Any) -> None:
        for name, value in unknown.items():
            self._refuse_parameter(name, value)
        self.sigma = positive_number("sigma", sigma)

    def _refuse_parameter(self, name: str, value: Any) -> None:
        advice = f"{name} is not a parameter of {type(self).__name__}. Give the width as sigma."
        raise InputError(advice)

    def _scaled_squares(self, X: Matrix, Z: Matrix) -> Matrix:
        """‖x − z‖²/σ², in two divisions because σ² itself may overflow or vanish."""
        squares = squared_distances(X, Z)
        squares /= self.sigma
        squares /= self.sigma
        return squares

    def diagonal(self, X: Matrix) -> Matrix:
        return np.ones(np.shape(X)[0])


class Gaussian(_Radial):
    """exp(−‖x − z‖²/σ²), with no factor 2: scikit-learn's gamma is 1/σ².

    Parameters
    ----------
    sigma : float, default 1.0
        The width, in the units of x.

    Examples
    --------
    >>> Gaussian(sigma=2)([[0]], [[0], [2]]).round(3)
    array([[1.   , 0.368]])
    """

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        K = self._scaled_squares(X, Z)
        return np.exp(np.negative(K, out=K), out=K)

    def _write(self, x: str, z: str) -> str:
        sigma = f"{self.sigma:g}"
        return f"exp(−‖{x} − {z}‖²/{f'({sigma})' if 'e' in sigma else sigma}²)"

    def _refuse_parameter(self, name: str, value: Any) -> None:
        if name != "gamma":
            super()._refuse_parameter(name, value)
        advice = "Give sigma instead."
        if isinstance(value, Real) and float(value) > 0:
            advice = f"For gamma={value}, use sigma={float(value) ** -0.5:.6g}."
        raise InputError(
            "gamma is not a parameter of Gaussian, which is exp(−‖x − z‖²/σ²), "
            f"so sigma = 1/√gamma. {advice}"
        )


class Laplacian(_Radial):
    """exp(−‖x − z‖/σ), with the Euclidean norm.

    Parameters
    ----------
    sigma : float, default 1.0
        The width, in the units of x.

    Examples
    --------
    >>> Laplacian(sigma=5)([[0, 0]], [[3, 4]]).round(3)
    array([[0.368]])
    """

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        return np.exp(-np.sqrt(self._scaled_squares(X, Z)))

    def _write(self, x: str, z: str) -> str:
        return f"exp(−‖{x} − {z}‖/{self.sigma:g})"


class Matern(_Radial):
    """2^(1−ν)/Γ(ν) · t^ν K_ν(t) at t = √(2ν)‖x − z‖/σ. Larger ν is smoother; ½ is Laplacian.

    Parameters
    ----------
    sigma : float, default 1.0
        The width, in the units of x.
    nu : float, default 1.5
        The smoothness ν, at most 50.

    Examples
    --------
    >>> Matern(sigma=5, nu=0.5)([[0, 0]], [[3, 4]]).round(3)
    array([[0.368]])
    """

    def __init__(self, sigma: float = 1.0, nu: float = 1.5, **unknown: Any) -> None:
        super().__init__(sigma, **unknown)
        self.nu = positive_number("nu", nu)
        if self.nu > _MAX_NU:
            raise InputError(
                f"nu must be at most {_MAX_NU}, not {nu}. "
                f"The limit of large nu is Gaussian(sigma={math.sqrt(2) * self.sigma:.6g})."
            )

    def _refuse_parameter(self, name: str, value: Any) -> None:
        raise InputError(f"{name} is not a parameter of Matern, which takes sigma and nu.")

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        from scipy.special import kv

        nu = self.nu
        # The value is 0 long before the cap, which keeps ∞ · 0 out.
        t = np.minimum(np.sqrt(2 * nu * self._scaled_squares(X, Z)), 1e4)
        if nu == 0.5:
            return np.exp(-t)
        if nu == 1.5:
            return (1 + t) * np.exp(-t)
        if nu == 2.5:
            return (1 + t + t * t / 3) * np.exp(-t)
        with np.errstate(all="ignore"):
            K = t**nu * kv(nu, t) * (2 ** (1 - nu) / math.gamma(nu))
        # The Bessel function overflows only so near t = 0 that two terms of the series are exact.
        return np.where(np.isfinite(K), K, 1 - t * t / (4 * max(nu - 1, 1)))

    def _write(self, x: str, z: str) -> str:
        nu = self.nu
        shape = {0.5: "exp(−t)", 1.5: "(1 + t)·exp(−t)", 2.5: "(1 + t + t²/3)·exp(−t)"}.get(
            nu, f"2^({1 - nu:g})/Γ({nu:g})·t^{nu:g}·K_{nu:g}(t)"
        )
        return f"[{shape} at t = √{2 * nu:g}·‖{x} − {z}‖/{self.sigma:g}]"
