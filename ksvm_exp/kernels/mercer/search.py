"""Look for points on which a function breaks Mercer's condition."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.contract import CONTRACT
from ksvm_exp.kernels.function import wrap
from ksvm_exp.kernels.mercer.finite import NOT_CHECKABLE, PASSED, MercerResult, check_mercer
from ksvm_exp.kernels.mercer.witness import Witness, significant
from ksvm_exp.kernels.validation import Bounds, Matrix, as_bounds, whole_number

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
                    result = MercerResult(NOT_CHECKABLE, str(error).removesuffix(f" {CONTRACT}"))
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
        points = significant(result.witness.points, digits)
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
    """Round points can land on a jump of the function, where hand and machine would disagree."""
    assert isinstance(result.witness, Witness)
    points, K = result.witness.points, result.witness.gram
    try:
        moved = [kernel(points * (1 + step)) for step in (-1e-9, 1e-9)]
    except InputError:
        return False
    return all(np.abs(other - K).max() <= 1e-3 * np.abs(K).max() for other in moved)
