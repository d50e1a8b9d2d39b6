"""Check by sampling that what a user's distribution says of itself is true of its samples."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import Floats, Points

_POINTS, _MOST_NUMBERS = 200_000, 10**7
_STANDARD_ERRORS = 5.5  # with some hundred comparisons, a false alarm in 10⁵ distributions
_FALSE_ALARM = 1e-6  # of one Kolmogorov–Smirnov test
_DIRECTIONS = 6

_DISAGREE = (
    "its samples and its scoring disagree: a rule has a risk of {:.4g} on the labels of `sample`, "
    "and would be scored {:.4g}. Draw x in sample_inputs, and describe noisy labels by "
    "flip_probability with its mean bayes_risk, or in regression by noise."
)

Region = Callable[[Points], np.ndarray]


def order_fault(distribution: Distribution, points: int = 1024) -> str | None:
    """Rungs are prefixes of a sample, so a row's place in it must say nothing of the row."""
    from scipy import stats

    rng, count = np.random.default_rng(0), _affordable(points, distribution)
    inputs = np.asarray(distribution.sample_inputs(count, rng), dtype=np.float64)
    for X, y in (
        map(np.asarray, distribution.sample(count, rng)),
        (inputs, distribution.bayes_rule(inputs)),
    ):
        values = np.column_stack([y, X[:, :3], np.linalg.norm(X, axis=1)]).round(9)
        halves = np.array_split(values, 2)
        if stats.ks_2samp(*halves, method="asymp").pvalue.min() < _FALSE_ALARM:
            return (
                "the first and second half of a sample differ, as when one class is stacked on "
                "the other. The rows must be independent: draw each row's class at random."
            )
    return None


def labels_fault(distribution: Distribution, points: int = _POINTS) -> str | None:
    """Trials train on `sample`, and score by `excess_at` on `sample_inputs`.

    So any rule's mean loss on `sample` must be the risk that it is scored with. That is tried for
    the Bayes rule, and for rules that predict one label in some region instead.
    """
    rng = np.random.default_rng(0)
    X, y = (
        np.asarray(part) for part in distribution.sample(_affordable(points, distribution), rng)
    )
    inputs = np.asarray(distribution.sample_inputs(len(X), rng), dtype=np.float64)
    bayes, bayes_on_inputs = (np.asarray(distribution.bayes_rule(each)) for each in (X, inputs))
    if distribution.bayes_risk == 0 and not np.allclose(y, bayes):
        return _DISAGREE.format(distribution.loss.pointwise(y, bayes).mean(), 0)
    labels = distribution.loss.labels[:3] or np.quantile(y, [0.1, 0.9])
    for region in _regions(inputs, rng):
        inside, inputs_inside = region(X), region(inputs)
        for label in labels:
            losses = distribution.loss.pointwise(y, np.where(inside, label, bayes))
            excess = distribution.excess_at(inputs, np.where(inputs_inside, label, bayes_on_inputs))
            scored = distribution.bayes_risk + excess.mean()
            error = math.sqrt((losses.var() + excess.var()) / len(X))
            if abs(losses.mean() - scored) > _STANDARD_ERRORS * error + 5 / len(X):
                return _DISAGREE.format(losses.mean(), scored)
    return None


def _regions(X: Points, rng: Generator) -> Iterator[Region]:
    """Nowhere, everywhere, the outer half, and some halfspaces."""
    yield lambda Z: np.zeros(len(Z), dtype=bool)
    yield lambda Z: np.ones(len(Z), dtype=bool)
    # Just off the median, as on a sphere the lengths differ by rounding alone.
    radius = np.median(np.linalg.norm(X, axis=1)) * (1 + 1e-6)
    yield lambda Z: np.linalg.norm(Z, axis=1) > radius
    for w in [*np.eye(min(X.shape[1], 3), X.shape[1]), *rng.normal(size=(_DIRECTIONS, X.shape[1]))]:
        yield _halfspace(w, float(np.quantile(X @ w, rng.uniform(0.2, 0.8))))


def _halfspace(w: Floats, level: float) -> Region:
    return lambda Z: Z @ w > level


def lines_fault(distribution: Distribution, points: int = _POINTS) -> str | None:
    """`line_disagreement` against counting, on lines from random ones to nearly the best."""
    rng = np.random.default_rng(0)
    X = np.asarray(
        distribution.sample_inputs(_affordable(points, distribution), rng), dtype=np.float64
    )
    positive = np.asarray(distribution.bayes_rule(X)) > 0
    W, b = _lines(X, positive, rng)
    claimed = np.asarray(distribution.line_disagreement(W.copy(), b.copy()), dtype=np.float64)
    if claimed.shape != b.shape:
        return f"line_disagreement(W, b) must give one number a row of W, not {claimed.shape}."
    counted = np.array([np.mean((X @ w + c > 0) != positive) for w, c in zip(W, b, strict=True)])
    errors = np.sqrt(np.maximum(counted * (1 - counted), 1 / len(X)) / len(X))
    misses = np.nan_to_num(np.abs(claimed - counted) / (errors + 1 / len(X)), nan=math.inf)
    line = int(np.argmax(misses))
    if misses[line] <= _STANDARD_ERRORS:
        return None
    w = np.array2string(W[line], precision=3, threshold=6, separator=", ")
    return (
        f"line_disagreement gives {claimed[line]:.4g} for w={w}, b={b[line]:.3g}, and counting on "
        f"{len(X):,} points gives {counted[line]:.4g} ± {errors[line]:.1g}. It must be "
        "P[sign(wᵀx + b) differs from the Bayes rule] for any line, where sign(0) is −1."
    )


def _lines(X: Points, positive: np.ndarray, rng: Generator) -> tuple[Floats, Floats]:
    """Fits to ever more points, as a learner would make, their opposites, and the constants."""
    centre, scale = X.mean(axis=0), X.std() or 1.0
    W, b = [np.zeros(X.shape[1])] * 2, [-1.0, 1.0]  # a sample of one class gives these
    for n in 2 ** np.arange(1, 13):
        for _ in range(2):
            rows = rng.integers(len(X), size=n)
            w = np.where(positive[rows], 1, -1) @ (X[rows] - centre) / (n * scale**2)
            heights = X[rows] @ w
            # Just off the cut that gives each class its share, so that no point ties with it.
            cut = np.quantile(heights, 1 - positive[rows].mean()) + 1e-3 * rng.normal()
            W += [w, -w]
            b += [-cut, cut]
    return np.array(W), np.array(b)


def profile_fault(distribution: Distribution, points: int = _POINTS) -> str | None:
    """`sample_profile` against the same coordinates of full points, with their labels."""
    from scipy import stats

    rng = np.random.default_rng(0)
    count = _affordable(points, distribution)
    profile = np.asarray(distribution.sample_profile(count, rng))
    if profile.ndim != 2 or len(profile) != count or not 0 < profile.shape[1] <= distribution.d:
        return f"sample_profile(n, rng) must give shape (n, k + 1) with k < d, not {profile.shape}."
    X, k = np.asarray(distribution.sample_inputs(count, rng)), profile.shape[1] - 1
    shortened = np.column_stack([X[:, :k], np.linalg.norm(X[:, k:], axis=1)])
    if not np.allclose(distribution.bayes_rule(shortened), distribution.bayes_rule(X)):
        return "sample_profile needs a bayes_rule that a rotation of the other coordinates keeps."
    if (
        stats.ks_2samp(profile.round(9), shortened.round(9), method="asymp").pvalue.min()
        < _FALSE_ALARM
    ):
        return "sample_profile and sample_inputs draw from different laws."
    return None


def _affordable(points: int, distribution: Distribution) -> int:
    return min(points, max(_MOST_NUMBERS // distribution.d, 20))
