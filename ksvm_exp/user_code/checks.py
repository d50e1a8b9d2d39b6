"""Try a user's distribution or kernel on some points, before any trial depends on it.

Each `Check` returns a sentence that names the fault, or None. Most of them test by sampling that
what a distribution declares is true of its samples.
"""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import Floats, Points
from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.kernels import Kernel, check_mercer
from ksvm_exp.kernels.mercer import VIOLATED

_POINTS, _MOST_NUMBERS = 200_000, 10**7
_FEW_POINTS = 151  # unlike any usual d, so that a transposed sample shows
_STANDARD_ERRORS = 5.5  # with some hundred comparisons, a false alarm in 10⁵ distributions
_FALSE_ALARM = 1e-6  # of one Kolmogorov–Smirnov test
_DIRECTIONS = 6

_DISAGREE = (
    "its samples and its scoring disagree: a rule has a risk of {:.4g} on the labels of `sample`, "
    "and would be scored {:.4g}. Draw x in sample_inputs, and describe noisy labels by "
    "flip_probability with its mean bayes_risk, or in regression by noise."
)

Check = Callable[[Distribution], str | None]
Region = Callable[[Points], np.ndarray]

_passed: set[tuple[Check, str]] = set()  # sampling takes a moment, and cells share distributions


def require(check: Check, name: str, distribution: Distribution) -> None:
    """Refuse the distribution called `name` if the check finds a fault, or its code raises."""
    with catching() as caught:
        fault = check(distribution)
    if caught.error is not None:
        fault = cause_of(caught.error)
    if fault:
        raise InputError(f"distribution={name} at d={distribution.d}: {fault}")


def require_agreement(
    name: str, distribution: Distribution, identity: str, exact: bool, in_span: bool
) -> None:
    """Run the sampling checks that a cell relies on, once for each `identity`."""
    checks: list[Check] = [check_order]
    methods = ("sample", "bayes_risk", "excess_at")
    if distribution.loss.is_custom or any(_overrides(distribution, each) for each in methods):
        checks.append(check_labels)
    if exact and distribution.scores_lines:
        checks.append(check_lines)
    if in_span:
        checks.append(check_profile)
    for check in checks:
        if (check, identity) not in _passed:
            require(functools.partial(_check_in_a_trial, check), name, distribution)
            _passed.add((check, identity))


def require_valid_kernel(name: str, kernel: Kernel, X: Points, d: int) -> None:
    """Refuse a kernel that fails on these points, or that violates Mercer's condition there."""
    with catching(lambda error: InputError(f"kernel={name} at d={d}: {error}")):
        kernel(X[:-1], X)
        report = None if kernel.known_valid else check_mercer(kernel, X)
    if report is not None and report.status == VIOLATED:
        raise InputError(f"kernel={name} fails the Mercer check at d={d}.\n{report}")


def _check_in_a_trial(check: Check, distribution: Distribution) -> str | None:
    """Apply a check to the distribution that one trial draws from."""
    drawn = distribution.for_trial(np.random.default_rng(0))
    if drawn.bayes_risk != distribution.bayes_risk:
        return "for_trial must keep the Bayes risk, since all the trials share one Lp(H)."
    return check(drawn)


def _overrides(distribution: Distribution, name: str) -> bool:
    return getattr(type(distribution), name) is not getattr(Distribution, name)


def check_inputs(distribution: Distribution) -> str | None:
    """Check the shapes, ranges and repeatability of a few inputs and labels."""
    n, loss = min(_FEW_POINTS, max(_MOST_NUMBERS // distribution.d, 3)), distribution.loss
    X, again = (_inputs(distribution, n, np.random.default_rng(0)) for _ in range(2))
    if X.shape != (n, distribution.d):
        return f"sample_inputs(n, rng) must give shape (n, d); for n={n} it gave {X.shape}."
    if not np.isfinite(X).all():
        return "sample_inputs gave NaN or infinite coordinates."
    if not np.array_equal(X, again):
        return "sample_inputs must draw from its `rng` argument alone, or no run could be repeated."
    if np.linalg.norm(X, axis=1).max() > distribution.radius * (1 + 1e-9):
        return f"sample_inputs gave a point beyond the radius, {distribution.radius}."
    labels = np.asarray(distribution.bayes_rule(X))
    if labels.shape != (n,) or labels.dtype.kind not in "iuf" or not loss.accepts(labels):
        advice = (
            ", as np.where(inside, 1, -1) does. For other labels, give the class "
            "`loss = Multiclass(k)` or `loss = Squared()` from ksvm_exp.losses"
        )
        advice = advice if loss.has_signed_labels else ""
        return f"bayes_rule(X) must give {loss.valid_labels} for each row{advice}."
    if not np.array_equal(labels, distribution.bayes_rule(X)):
        return "bayes_rule(X) must not be random. Give noisy labels by noise or flip_probability."
    return _check_noise(distribution, X)


def _check_noise(distribution: Distribution, X: Points) -> str | None:
    own_flips, classes = _overrides(distribution, "flip_probability"), distribution.loss.labels
    if own_flips and not classes:
        return "flip_probability has no meaning in regression. Give its noise by `noise`."
    if own_flips:
        flips, most = np.asarray(distribution.flip_probability(X)), 1 - 1 / len(classes)
        if flips.shape != (len(X),) or not ((flips >= 0) & (flips <= most)).all():
            return f"flip_probability(X) must give a number from 0 to {most:.3g} for each row."
        if not _overrides(distribution, "bayes_risk"):
            return "define flip_probability and bayes_risk, its mean, together or not at all."
    if _overrides(distribution, "sample"):
        first, second = (distribution.sample(len(X), np.random.default_rng(0)) for _ in range(2))
        if not all(map(np.array_equal, first, second)):
            return "sample must draw from its `rng` argument alone, or no run could be repeated."
        if np.shape(first[1]) != (len(X),) or not distribution.loss.accepts(np.asarray(first[1])):
            return f"sample must give {distribution.loss.valid_labels} as each row's label."
    return None


def check_order(distribution: Distribution, points: int = 1024) -> str | None:
    """Check that a sample's two halves follow one law, since rungs are prefixes of it."""
    rng, count = np.random.default_rng(0), _affordable(points, distribution)
    inputs = _inputs(distribution, count, rng)
    for X, y in (
        map(np.asarray, distribution.sample(count, rng)),
        (inputs, distribution.bayes_rule(inputs)),
    ):
        if _halves_differ(np.column_stack([y, X[:, :3], np.linalg.norm(X, axis=1)])):
            return (
                "the first and second half of a sample differ, as when one class is stacked on "
                "the other. The rows must be independent: draw each row's class at random."
            )
    return None


def check_labels(distribution: Distribution, points: int = _POINTS) -> str | None:
    """Check that a rule's mean loss on `sample` is the risk that `excess_at` gives it.

    Trials train on the first and are scored by the second. The rules tried are the Bayes rule, and
    rules that predict one label in some region instead.
    """
    rng = np.random.default_rng(0)
    X, y = map(np.asarray, distribution.sample(_affordable(points, distribution), rng))
    inputs = _inputs(distribution, len(X), rng)
    bayes, bayes_on_inputs = (np.asarray(distribution.bayes_rule(each)) for each in (X, inputs))
    if distribution.bayes_risk == 0 and not _agree(y, bayes):
        return _DISAGREE.format(distribution.loss.pointwise(y, bayes).mean(), 0)
    labels = distribution.loss.labels[:3] or np.quantile(y, [0.1, 0.9])
    # The loss of a typical mistake: a few of those may be missed by chance.
    unit = 1.0 if distribution.loss.labels else float(np.var(y))
    for region in _regions(inputs, rng):
        inside, inputs_inside = region(X), region(inputs)
        for label in labels:
            losses = distribution.loss.pointwise(y, np.where(inside, label, bayes))
            excess = distribution.excess_at(inputs, np.where(inputs_inside, label, bayes_on_inputs))
            scored = distribution.bayes_risk + excess.mean()
            error = math.sqrt((losses.var() + excess.var()) / len(X))
            if abs(losses.mean() - scored) > _STANDARD_ERRORS * error + 5 * unit / len(X):
                return _DISAGREE.format(losses.mean(), scored)
    return None


def _regions(X: Points, rng: Generator) -> Iterator[Region]:
    """Test regions: nowhere, everywhere, the outer half, and some halfspaces."""
    yield lambda Z: np.zeros(len(Z), dtype=bool)
    yield lambda Z: np.ones(len(Z), dtype=bool)
    # Just off the median, as on a sphere the lengths differ by rounding alone.
    radius = np.median(np.linalg.norm(X, axis=1)) * (1 + 1e-6)
    yield lambda Z: np.linalg.norm(Z, axis=1) > radius
    for w in [*np.eye(min(X.shape[1], 3), X.shape[1]), *rng.normal(size=(_DIRECTIONS, X.shape[1]))]:
        yield _halfspace(w, float(np.quantile(X @ w, rng.uniform(0.2, 0.8))))


def _halfspace(w: Floats, level: float) -> Region:
    return lambda Z: Z @ w > level


def check_lines(distribution: Distribution, points: int = _POINTS) -> str | None:
    """Check `line_disagreement` against counting, on lines from random ones to nearly the best."""
    rng = np.random.default_rng(0)
    X = _inputs(distribution, _affordable(points, distribution), rng)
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
    """Test lines: fits to ever more points, their opposites, and the two constant rules."""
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


def check_profile(distribution: Distribution, points: int = _POINTS) -> str | None:
    """Check `sample_profile` against the same coordinates of full points, with their labels."""
    rng, count = np.random.default_rng(0), _affordable(points, distribution)
    profile = np.asarray(distribution.sample_profile(count, rng))
    if profile.ndim != 2 or len(profile) != count or not 0 < profile.shape[1] <= distribution.d:
        return f"sample_profile(n, rng) must give shape (n, k + 1) with k < d, not {profile.shape}."
    X, k = _inputs(distribution, count, rng), profile.shape[1] - 1
    shortened = np.column_stack([X[:, :k], np.linalg.norm(X[:, k:], axis=1)])
    if not _agree(distribution.bayes_rule(shortened), distribution.bayes_rule(X)):
        return "sample_profile needs a bayes_rule that a rotation of the other coordinates keeps."
    if _halves_differ(np.vstack([profile, shortened])):
        return "sample_profile and sample_inputs draw from different laws."
    return None


def _agree(first: Floats, second: Floats) -> bool:
    """Whether two arrays of labels are equal to rounding, whatever their unit."""
    return np.allclose(first, second, atol=1e-8 * float(np.abs(second).max()))


def _halves_differ(columns: Floats) -> bool:
    """Whether a Kolmogorov–Smirnov test tells the two halves of some column apart."""
    from scipy import stats

    # In units of its largest value and to nine digits, so that values equal but for rounding tie.
    largest = np.abs(columns).max(axis=0)
    halves = np.array_split((columns / np.where(largest > 0, largest, 1)).round(9), 2)
    return bool(stats.ks_2samp(*halves, method="asymp").pvalue.min() < _FALSE_ALARM)


def _inputs(distribution: Distribution, n: int, rng: Generator) -> Points:
    return np.asarray(distribution.sample_inputs(n, rng), dtype=np.float64)


def _affordable(points: int, distribution: Distribution) -> int:
    return min(points, max(_MOST_NUMBERS // distribution.d, 20))
