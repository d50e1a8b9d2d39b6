"""Evidence that a function is not a kernel, small enough to check by hand."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels.validation import Matrix

Indices = NDArray[np.intp]

_TRY_EVERY_POINT = 16  # sets up to this size are shrunk exhaustively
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
            if abs(c @ significant(self.gram, digits) @ c - exact) < 1e-3 * abs(exact):
                return digits
        return 17


def _exactly(values: Matrix) -> str:
    return ", ".join(repr(float(value) + 0.0).removesuffix(".0") for value in values)


def significant(values: Matrix, digits: int) -> Matrix:
    return np.reshape([float(f"{value:.{digits}g}") for value in values.flat], values.shape)


def least_eigenvalue(K: Matrix, subset: Indices) -> float:
    return float(np.linalg.eigvalsh(K[np.ix_(subset, subset)])[0])


def shrink(K: Matrix, floor: float) -> Indices:
    """Few rows of the symmetric K on which its least eigenvalue is still below −floor."""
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
        best = min(candidates, key=lambda rows: least_eigenvalue(K, rows))
        smaller = next((r for r in [best, *fallbacks] if least_eigenvalue(K, r) < -floor), None)
        if smaller is None:
            break
        subset = smaller
    return np.sort(subset)


def simple_coefficients(K: Matrix) -> Matrix:
    """Small whole numbers that keep half of the symmetric K's least eigenvalue."""
    values, vectors = np.linalg.eigh(K)
    direction = vectors[:, 0] / vectors[np.argmax(np.abs(vectors[:, 0])), 0]
    sizes = list(range(1, 10)) + [10**power for power in range(1, 12)]
    for largest in sizes:
        c = np.round(largest * direction)
        if c @ K @ c <= 0.5 * values[0] * (c @ c):
            return c
    return direction
