"""Mercer's condition on a finite set of points: is the Gram matrix positive semi-definite?"""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import Kernel, NotFiniteError
from ksvm_exp.kernels.function import as_kernel
from ksvm_exp.kernels.mercer.rounding import evaluation_noise, matrix_tolerance, precision_of
from ksvm_exp.kernels.mercer.witness import Indices, Witness, shrink, simple_coefficients
from ksvm_exp.kernels.validation import Matrix, as_points, whole_number

PASSED = "no violation found"
VIOLATED = "violated"
NOT_CHECKABLE = "not checkable"


@dataclass(frozen=True, eq=False)
class MercerResult:
    """The outcome of a check. What could not be computed is None."""

    status: str  # "no violation found", "violated" or "not checkable"
    detail: str
    symmetric: bool | None = None
    cauchy_schwarz: bool | None = None
    min_eigenvalue: float | None = None
    tolerance: float | None = None
    witness: Witness | None = None

    @property
    def passed(self) -> bool:
        """No violation was found, which is not a proof that there is none."""
        return self.status == PASSED

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        text = f"{self.status}: {self.detail}"
        if self.witness is None:
            return text
        return f"{text} Witness:\n{textwrap.indent(str(self.witness), '  ')}"


def check_mercer(kernel: Any, X: ArrayLike, *, max_points: int = 2000) -> MercerResult:
    """Check a Kernel, or a function f(X, Z), on the points X of shape (n, d).

    Parameters
    ----------
    kernel : Kernel or function f(X, Z)
    X : array of shape (n, d)
    max_points : int, default 2000
        The cost grows as n³, so a fixed random choice of so many rows stands for a larger X.

    Returns
    -------
    MercerResult
        True if the check passed. A violation comes with a `witness`.

    Examples
    --------
    >>> check_mercer(lambda X, Z: np.tanh(X @ Z.T), [[1], [2]]).status
    'violated'
    """
    points = as_points(X)
    max_points = whole_number("max_points", max_points, high=10**6)
    if not len(points):
        raise InputError("X has no rows. Give at least one point.")
    where = f"{len(points):,} point{'s' if len(points) > 1 else ''}"
    if len(points) > max_points:
        points = points[np.random.default_rng(0).choice(len(points), max_points, replace=False)]
        where = f"{max_points:,} of the {where}"
    checked = as_kernel(kernel, points)
    try:
        return _check(checked, points, checked(points), where)
    except NotFiniteError as error:
        return MercerResult(NOT_CHECKABLE, str(error))


def _check(kernel: Kernel, X: Matrix, K: Matrix, where: str) -> MercerResult:
    unit = float(np.abs(K).max()) or 1.0  # work with entries up to 1, which cannot overflow
    scaled = K / unit
    asymmetry = np.abs(scaled - scaled.T)
    scaled = (scaled + scaled.T) / 2
    values = np.linalg.eigvalsh(scaled)
    least = float(values[0])
    pair_values = _least_eigenvalue_of_each_pair(scaled)

    epsilon = precision_of(kernel, X, K)
    tolerance = matrix_tolerance(len(X), float(np.abs(values).max()), epsilon, unit)
    if max(-least, -pair_values.min(), asymmetry.max()) > tolerance:
        tolerance = 4 * tolerance + evaluation_noise(kernel, X, K, epsilon, unit)
    symmetric = bool(asymmetry.max() <= tolerance)
    cauchy_schwarz = bool(pair_values.min() >= -tolerance)

    if kernel.known_valid and not (symmetric and cauchy_schwarz and least >= -tolerance):
        reason = f"{kernel!r} is valid by construction, but rounding swamps it on these points."
        return MercerResult(NOT_CHECKABLE, reason, min_eigenvalue=least * unit)

    witness = None
    detail = (
        f"on {where} the least eigenvalue is {least * unit:.3g} (tolerance {tolerance * unit:.2g})."
    )
    if not symmetric:
        pair = _position(asymmetry == asymmetry.max())
        witness = Witness(X[pair], K[np.ix_(pair, pair)], None)
        detail = f"on {where} the function is not symmetric."
    elif least < -tolerance or not cauchy_schwarz:
        # The smallest set would do in theory, but one that barely fails is no good by hand.
        floor = max(tolerance, -0.01 * least / len(X))
        if np.diagonal(scaled).min() < -floor:
            rows = np.argmin(np.diagonal(scaled), keepdims=True)
        elif pair_values.min() < -floor:
            rows = _position(pair_values == pair_values.min())
        else:
            rows = shrink(scaled, floor)
        block = np.ix_(rows, rows)
        witness = Witness(X[rows], K[block], simple_coefficients(scaled[block]))
        if np.diagonal(scaled).min() < -tolerance:
            detail += " K(x, x) is negative."
        elif cauchy_schwarz:
            detail += " Symmetry and Cauchy–Schwarz hold, but they are not enough."
        else:
            detail += " Cauchy–Schwarz fails."
    status = PASSED if witness is None else VIOLATED
    return MercerResult(
        status, detail, symmetric, cauchy_schwarz, least * unit, tolerance * unit, witness
    )


def _least_eigenvalue_of_each_pair(K: Matrix) -> Matrix:
    """Negative exactly where K(x, x) < 0 or K(x, z)² > K(x, x) K(z, z)."""
    half = np.diagonal(K) / 2
    return half[:, None] + half - np.hypot(half[:, None] - half, K)


def _position(mask: Any) -> Indices:
    return np.unique(np.argwhere(mask)[0])
