"""Mercer's condition on finite sets of points: is the Gram matrix positive semi-definite?"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import Kernel, NotFiniteError
from ksvm_exp.kernels.function import as_kernel, wrap
from ksvm_exp.kernels.validation import Bounds, Matrix, as_bounds, as_points, whole_number

Indices = NDArray[np.intp]

PASSED = "no violation found"
VIOLATED = "violated"
NOT_CHECKABLE = "not checkable"
_TRY_EVERY_POINT = 16  # witnesses up to this size are shrunk exhaustively
_PRINTED_MATRIX = 8


@dataclass(frozen=True, eq=False)
class Witness:
    """Points (k, d), their Gram matrix K, and coefficients c with cᵀKc < 0.

    Where the fault is asymmetry, there are two points with K₁₂ ≠ K₂₁, and no coefficients.
    """

    points: Matrix
    gram: Matrix
    coefficients: Matrix | None

    @property
    def value(self) -> float | None:
        """cᵀKc."""
        c = self.coefficients
        return None if c is None else float(c @ self.gram @ c)

    def __str__(self) -> str:
        lines = [f"x{i + 1} = ({_exactly(point)})" for i, point in enumerate(self.points)]
        if self.coefficients is None:
            there, back = self.gram[0, 1], self.gram[1, 0]
            digits = next((n for n in range(4, 17) if f"{there:.{n}g}" != f"{back:.{n}g}"), 17)
            lines.append(f"K(x1, x2) = {there:.{digits}g}, but K(x2, x1) = {back:.{digits}g}")
            return "\n".join(lines)
        if len(self.points) <= _PRINTED_MATRIX:
            digits = self._digits_needed(self.coefficients)
            cells = [[f"{entry:.{digits}g}" for entry in row] for row in self.gram]
            width = max(len(cell) for row in cells for cell in row)
            rows = ["  ".join(cell.rjust(width) for cell in row) for row in cells]
            lines += [f"{'K =' if i == 0 else '   '}  {row}" for i, row in enumerate(rows)]
        lines += [f"c = ({_exactly(self.coefficients)})", f"cᵀKc = {self.value:.3g} < 0"]
        return "\n".join(lines)

    def _digits_needed(self, c: Matrix) -> int:
        """Enough that the printed matrix gives the printed value."""
        exact = c @ self.gram @ c
        for digits in range(4, 17):
            if abs(c @ _significant(self.gram, digits) @ c - exact) < 1e-3 * abs(exact):
                return digits
        return 17


def _exactly(values: Matrix) -> str:
    return ", ".join(repr(float(value) + 0.0).removesuffix(".0") for value in values)


def _significant(values: Matrix, digits: int) -> Matrix:
    return np.reshape([float(f"{value:.{digits}g}") for value in values.flat], values.shape)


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
    # Each pair's least eigenvalue is negative where K(x, x) < 0 or K(x, z)² > K(x, x) K(z, z).
    half = np.diagonal(scaled) / 2
    pair_values = half[:, None] + half - np.hypot(half[:, None] - half, scaled)

    epsilon = _precision_of(kernel, X, K)
    tolerance = len(X) * (epsilon * float(np.abs(values).max()) + _UNDERFLOW / unit)
    if max(-least, -pair_values.min(), asymmetry.max()) > tolerance:
        tolerance = 4 * tolerance + _evaluation_noise(kernel, X, K, epsilon, unit)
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
            rows = _shrink(scaled, floor)
        block = np.ix_(rows, rows)
        witness = Witness(X[rows], K[block], _simple_coefficients(scaled[block]))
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


def _position(mask: Any) -> Indices:
    """The row and the column of the first true entry."""
    return np.unique(np.argwhere(mask)[0])


def _shrink(K: Matrix, floor: float) -> Indices:
    """Few rows of the symmetric K on which its least eigenvalue is still below −floor."""

    def least_eigenvalue(rows: Indices) -> float:
        return float(np.linalg.eigvalsh(K[np.ix_(rows, rows)])[0])

    subset = np.arange(len(K))
    while len(subset) > 1:
        direction = np.linalg.eigh(K[np.ix_(subset, subset)])[1][:, 0]
        ranked = subset[np.argsort(-np.abs(direction), kind="stable")]
        size = len(subset)
        if size > _TRY_EVERY_POINT:
            # Every other point keeps the spread, where the heaviest all crowd in one place.
            candidates = [ranked[: size // 2], ranked[::2], ranked[1::2]]
            fallbacks = [ranked[: size - size // share] for share in (4, 8, 16)]
        else:
            candidates, fallbacks = [np.delete(ranked, i) for i in range(size)], []
        best = min(candidates, key=least_eigenvalue)
        smaller = next((r for r in [best, *fallbacks] if least_eigenvalue(r) < -floor), None)
        if smaller is None:
            break
        subset = smaller
    return np.sort(subset)


def _simple_coefficients(K: Matrix) -> Matrix:
    """Small whole numbers that keep half of the symmetric K's least eigenvalue."""
    values, vectors = np.linalg.eigh(K)
    direction = vectors[:, 0] / vectors[np.argmax(np.abs(vectors[:, 0])), 0]
    sizes = list(range(1, 10)) + [10**power for power in range(1, 12)]
    for largest in sizes:
        c = np.round(largest * direction)
        if c @ K @ c <= 0.5 * values[0] * (c @ c):
            return c
    return direction


# ---- How far below zero rounding alone can push an eigenvalue of a Gram matrix.


_UNDERFLOW = 1e-300
_SAMPLE_ROWS = 64
_NUDGES = 4
_NUDGE_ULPS = 16
_SAFETY = 4
_GROWING_NUDGES = np.geomspace(1e-15, 1e-2, 14)
_JUMP = 0.01  # a larger change is a real jump of the function, and no excuse for it
# Nudging x leaves the rounding of 1 + xᵀz alone when x is tiny, yet a high power magnifies it.
_UNSEEN = 1e-11


def _precision_of(kernel: Kernel, X: Matrix, K: Matrix) -> float:
    """Machine epsilon: that of float32 if a user's function in the kernel evidently uses it."""
    matrices = [] if kernel.known_valid else [K]
    for part in kernel.get_params().values():
        if isinstance(part, Kernel) and not part.known_valid:
            with suppress(InputError):  # a part behind a feature map may refuse these points
                matrices.append(part(X[:_SAMPLE_ROWS]))
    single = any(_looks_single(matrix) for matrix in matrices)
    return float(np.finfo(np.float32 if single else np.float64).eps)


def _looks_single(K: Matrix) -> bool:
    """Every entry fits a float32, and not just because all are round numbers such as 0 and 1."""
    with np.errstate(all="ignore"):
        round_numbers = np.array_equal(K * 16, np.round(K * 16)) and np.abs(K).max() < 2**12
        return np.array_equal(K, K.astype(np.float32)) and not round_numbers


def _evaluation_noise(kernel: Kernel, X: Matrix, K: Matrix, epsilon: float, unit: float) -> float:
    """A bound on the rounding in K itself, in `unit`s, measured by nudging the points' last bits.

    Entries are not always right to the last bit: exp(500) magnifies an error 500 times.
    """
    rng = np.random.default_rng(0)
    jump = _JUMP if epsilon < 1e-10 else 0.5
    noise = 0.0
    for _ in range(_NUDGES):
        try:
            nudged = kernel(X * (1 + epsilon * rng.integers(1, _NUDGE_ULPS, X.shape)))
        except InputError:  # the function is only defined on the exact points
            break
        change = np.abs(nudged / unit - K / unit)
        noise = max(noise, float(np.linalg.norm(change[change < jump])))
    noise = max(_SAFETY * noise, len(X) * _resolution(kernel, X[:_SAMPLE_ROWS], unit))
    return noise + _UNSEEN * float(np.linalg.norm(K / unit))


def _resolution(kernel: Kernel, X: Matrix, unit: float) -> float:
    """The typical least step of an entry, in `unit`s; 0 if most stay put, or jump.

    Near 0, exp(xᵀz) − 1 moves in steps of 2e-16, which are far coarser than the last bits of x.
    """
    K = kernel(X) / unit
    steps = np.zeros_like(K)
    for nudge in _GROWING_NUDGES:
        try:
            change = np.abs(kernel(X * (1 + nudge)) / unit - K)
        except InputError:
            break
        steps = np.where(steps > 0, steps, change)
        if 2 * np.count_nonzero(steps) > steps.size:
            return float(np.median(np.where(steps < _JUMP, steps, 0)))
    return 0.0


# ---- The search for points that break the condition.

DIMENSIONS = (1, 2, 3, 5, 10)
_SCALES = (1, 3, 0.3, 10, 0.1, 30, 0.03, 100, 0.01, 1000, 0.001)
_SIZES = (32, 160)  # small sets first; slight violations only show on many points
_CLEAR = 1e-3  # a witness this negative, against its largest entry, ends the search


def find_counterexample(
    kernel: Any, *, d: int | Sequence[int] = DIMENSIONS, bounds: Bounds | None = None, seed: int = 0
) -> MercerResult:
    """Check many sets of points, of several shapes and scales, in each dimension d.

    Parameters
    ----------
    kernel : Kernel or function f(X, Z)
    d : int or sequence of int
        The dimensions to try.
    bounds : (low, high), optional
        Keeps every coordinate inside the function's domain.
    seed : int, default 0

    Returns
    -------
    MercerResult
        True if the check passed. A violation comes with a `witness`.

    Examples
    --------
    >>> find_counterexample(lambda X, Z: np.tanh(X @ Z.T), d=1).status
    'violated'
    """
    kernel = wrap(kernel)
    dimensions = [whole_number("d", value, high=10**5) for value in np.ravel(d).tolist()]
    if not dimensions:
        raise InputError("d is empty. Give a dimension, or a list of them.")
    bounds = None if bounds is None else as_bounds(bounds)
    rng = np.random.default_rng(whole_number("seed", seed, 0, 2**63))
    failures: list[MercerResult] = []
    unchecked: list[MercerResult] = []
    refusals: dict[int, InputError] = {}
    passes: list[int] = []
    for size in _SIZES:
        for dimension in dimensions:
            for X in _point_sets(size, dimension, bounds, rng):
                try:
                    result = check_mercer(kernel, X)
                except InputError as error:  # outside the function's domain, or a broken function
                    refusals.setdefault(dimension, error)
                    result = MercerResult(NOT_CHECKABLE, error.args[0])
                if result.passed:
                    passes.append(dimension)
                elif result.witness is None:
                    unchecked.append(result)
                elif _strength(result) > _CLEAR:
                    return _simplify(kernel, result, bounds)
                else:
                    failures.append(result)
        if failures:
            return _simplify(kernel, max(failures, key=_strength), bounds)
    if not passes:
        if len(refusals) == len(set(dimensions)):
            raise refusals[dimensions[0]]
        return unchecked[0]
    listed = ", ".join(str(dimension) for dimension in sorted(set(passes)))
    detail = f"{len(passes)} sets of up to {_SIZES[-1]} points were checked, in d = {listed}."
    if unchecked:
        detail += f" {len(unchecked)} more were not checkable: {unchecked[0].detail}"
    return MercerResult(PASSED, detail, symmetric=True, cauchy_schwarz=True)


def _point_sets(
    n: int, d: int, bounds: Bounds | None, rng: np.random.Generator
) -> Iterator[Matrix]:
    low, high = bounds or (-math.inf, math.inf)
    for scale in _SCALES:
        cloud = rng.standard_normal((n, d)) / math.sqrt(d)
        # Positive coordinates suit many kernels, and evenly spaced ones show oscillation best.
        positive = rng.uniform(0, 2, (n, d)) / math.sqrt(d)
        line = np.outer(np.arange(1, n + 1) / 8, np.eye(1, d))
        for shape in (positive, cloud, line):
            X = scale * shape
            if bounds is None:
                yield X
            elif math.isfinite(high - low):
                # Fold the set into the box, which keeps its small distances.
                yield low + (high - low) * np.abs((X / 2 + 1) % 2 - 1).clip(1e-6, 1 - 1e-6)
            elif math.isfinite(low):
                yield low + np.abs(X)
            else:
                yield high - np.abs(X) if math.isfinite(high) else X


def _strength(result: MercerResult) -> float:
    """How negative the witness is, against its largest entry."""
    witness = result.witness
    if witness is None:
        return 0.0
    K, c = witness.gram / np.abs(witness.gram).max(), witness.coefficients
    return float(abs(K[0, 1] - K[1, 0]) if c is None else -(c @ K @ c) / (c @ c))


def _simplify(kernel: Kernel, result: MercerResult, bounds: Bounds | None) -> MercerResult:
    """Round the witness's points to as few digits as keep it convincing."""
    assert isinstance(result.witness, Witness)
    low, high = bounds or (-math.inf, math.inf)
    for digits in range(1, 7):
        points = _significant(result.witness.points, digits)
        if points.min() < low or points.max() > high:
            continue
        try:
            rounded = check_mercer(kernel, np.unique(points, axis=0))
        except InputError:
            continue
        if _strength(rounded) >= _strength(result) / 2 and _is_stable(kernel, rounded):
            return replace(result, witness=rounded.witness)
    return result


def _is_stable(kernel: Kernel, result: MercerResult) -> bool:
    """Whether the witness stays clear of any jump of the function, so that it checks by hand."""
    assert isinstance(result.witness, Witness)
    points, K = result.witness.points, result.witness.gram
    try:
        moved = [kernel(points * (1 + step)) for step in (-1e-9, 1e-9)]
    except InputError:
        return False
    return all(np.abs(other - K).max() <= 1e-3 * np.abs(K).max() for other in moved)
