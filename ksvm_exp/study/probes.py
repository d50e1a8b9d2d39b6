"""Try a user's distribution or kernel on a few points before any trial depends on it."""

import numpy as np

from ksvm_exp.distributions import Distribution
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Kernel, check_mercer
from ksvm_exp.kernels.mercer.finite import VIOLATED

_POINTS = 151  # unlike any usual d, so that a transposed sample shows


def probe_distribution(key: str, distribution: Distribution) -> None:
    try:
        fault = _distribution_fault(distribution)
    except Exception as error:  # the user's code
        fault = f"{type(error).__name__}: {error}"
    if fault:
        raise InputError(f"{key} at d={distribution.d}: {fault}")


def _distribution_fault(distribution: Distribution) -> str | None:
    X, again = (
        np.asarray(distribution.sample_inputs(_POINTS, np.random.default_rng(0)), dtype=np.float64)
        for _ in range(2)
    )
    if X.shape != (_POINTS, distribution.d):
        return f"sample_inputs(n, rng) must give shape (n, d); for n={_POINTS} it gave {X.shape}."
    if not np.isfinite(X).all():
        return "sample_inputs gave NaN or infinite coordinates."
    if not np.array_equal(X, again):
        return "sample_inputs must draw from its `rng` argument alone, or no run could be repeated."
    if np.linalg.norm(X, axis=1).max() > distribution.radius * (1 + 1e-9):
        return f"sample_inputs gave a point beyond the radius, {distribution.radius}."
    labels = np.asarray(distribution.bayes_rule(X))
    if labels.shape != (_POINTS,) or not np.isin(labels, (-1, 1)).all() or labels.dtype == bool:
        return "bayes_rule(X) must give +1 or −1 for each row, as np.where(inside, 1, -1) does."
    flips = np.asarray(distribution.flip_probability(X))
    if flips.shape != (_POINTS,) or not ((flips >= 0) & (flips <= 0.5)).all():
        return "flip_probability(X) must give a number from 0 to 0.5 for each row."
    kind = type(distribution)
    own_flips = kind.flip_probability is not Distribution.flip_probability
    if own_flips != (kind.bayes_risk is not Distribution.bayes_risk):
        return "define flip_probability and bayes_risk, its mean, together or not at all."
    return None


def probe_kernel(key: str, kernel: Kernel, distribution: Distribution) -> None:
    """Any kernel must accept this d, and one that is not valid by construction is checked."""
    count = 2 if kernel.known_valid else _POINTS
    X = distribution.sample_inputs(count, np.random.default_rng(0))
    try:
        kernel(X[:-1], X)
        report = None if kernel.known_valid else check_mercer(kernel, X)
    except Exception as error:  # the user's code
        raise InputError(f"{key} at d={distribution.d}: {error}") from None
    if report is not None and report.status == VIOLATED:
        raise InputError(f"{key} fails the Mercer check at d={distribution.d}.\n{report}")


def behaviour(distribution: Distribution, kernel: Kernel | None) -> list[str]:
    """A trace of what they compute, which also shows a change in a data file that they read."""
    X, y = distribution.sample(_POINTS, np.random.default_rng(0))
    parts = [X, y, np.array(distribution.bayes_risk), *([kernel.gram(X, X)] if kernel else [])]
    # Few digits, so that another processor's rounding is not taken for a change.
    return [f"{np.dot(np.ravel(part), np.cos(np.arange(part.size))):.6g}" for part in parts]
