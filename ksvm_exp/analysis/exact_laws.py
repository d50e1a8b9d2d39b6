"""The problems on which the tail P[excess ≥ ε] is known exactly, and the N(ε, δ) that follows."""

import functools
import math
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from ksvm_exp.analysis.tail import Floats, reaches, tie_level

_LARGEST_N = 10**9
_LARGEST_SAWTOOTH_N = 10**5
_TINY = 1e-300
_NEGLIGIBLE_TAIL = 1e-24


def first_lasting(is_enough: Callable[[int], bool], peak: int = 1) -> float:
    """The least n from which on `is_enough` holds, for a curve that may rise sharply at `peak`."""
    sizes = np.geomspace(1, _LARGEST_N, 200).astype(int).tolist()
    sizes = sorted({*sizes, min(max(peak, 1), _LARGEST_N)})
    enough = None
    for n in reversed(sizes):
        if is_enough(n):
            enough = n
        elif enough is not None:
            return n + bisect_left(range(n, enough), True, key=is_enough)
    return math.nan if enough is None else enough


def first_enough(is_enough: Callable[[int], bool]) -> float:
    """The least n at which `is_enough` holds, for a curve that only falls; NaN if there is none."""
    enough = 1
    while not is_enough(enough):
        enough *= 2
        if enough > _LARGEST_N:
            return math.nan
    return bisect_left(range(enough), True, lo=enough // 2 + 1, key=is_enough)


def threshold_tail(n: int, eps: float) -> float:
    """The tail of a hard-margin line on `threshold`, for ε ≤ ¼."""
    return (1 - 2 * eps) ** n + (2 * eps) ** n


def least_squares_tail(n: int, eps: float, d: int, signal: float, noise: float) -> float:
    """P[excess ≥ ε] for minimum-norm least squares on n points of `gaussian_linear`.

    The excess is noise²·BetaPrime(min(n, d)/2, (|n − d| + 1)/2), plus for n < d the part of the
    signal outside the sample's span, which is independently signal²·Beta((d − n)/2, n/2).
    """
    from scipy import integrate

    def noise_tail(level: Any) -> Any:
        share = noise**2 / (noise**2 + np.maximum(level, _TINY))
        return special.betainc((abs(n - d) + 1) / 2, min(n, d) / 2, share)

    if n >= d or signal == 0:
        return float(noise_tail(eps))

    def tail_given_span(upper_shares: Floats) -> Floats:
        missed = special.betainccinv((d - n) / 2, n / 2, upper_shares)
        return noise_tail(eps - signal**2 * missed)

    by_signal_alone = special.betaincc((d - n) / 2, n / 2, min(eps / signal**2, 1))
    with_noise, _ = integrate.fixed_quad(tail_given_span, by_signal_alone, 1, n=128)
    return float(by_signal_alone + with_noise)


def margin_limit_tail(n: int, own: float, same: float, other: float) -> float:
    """The tail of a hard-margin SVM on `margin` as d → ∞, for any ε ≤ ½.

    The kernel is then `own` on the diagonal, `same` within a class and `other` between classes.
    With n₊ ~ Binomial(n, ½) positives, the SVM is flawless unless

        (own − same)·|1/n₊ − 1/n₋| ≥ 2·(same − other),

    in which case its intercept gives up the whole rarer class, and the risk is ½.
    """
    # The inequality holds while the rarer class has at most so many points: a quadratic's root.
    scale = (own - same) / (2 * (same - other))
    root = n * scale / (n / 2 + scale + math.hypot(n / 2, scale))
    # At equality f(x) is 0 on the rarer class, and so loses it only if it is positive.
    most_lost = [math.floor(root + 1e-9), max(math.floor(root - 1e-9), 0)]
    return float(special.bdtr(most_lost, n, 0.5).sum())


def margin_limit_n(delta: float, own: float, same: float, other: float) -> float:
    """N(ε, δ) from `margin_limit_tail`. That is a sawtooth in n, so N follows its last tooth."""

    def is_enough(n: int) -> bool:
        return margin_limit_tail(n, own, same, other) <= delta

    # Bisection ends at some tooth. The teeth above δ then end well within half as much again.
    n = first_enough(is_enough)
    if not n <= _LARGEST_SAWTOOTH_N:
        return math.nan
    return 1 + next(size for size in range(int(1.5 * n) + 8, 0, -1) if not is_enough(size))


def shattered_tail(n: int, eps: float, d: int, mass: float, random_labels: bool = False) -> float:
    """The tail of a hard-margin line on `shattered`.

    The SVM labels each unit vector that it has not seen like the origin. That is wrong for all of
    them, or with random labels for each with probability ½. In that case a sample without the
    origin, which has probability mass^n, is counted as exceeding ε.
    """
    if not random_labels:
        return rays_tail(n, eps, d, mass, levels=1)
    tails = _tails_by_draws(d, 1, _least_errors(eps, d, mass), random_labels=True)
    return _mixed_over_draws(tails, n, mass) + mass**n


def rays_tail(n: int, eps: float, d: int, mass: float, levels: int = 12) -> float:
    """The tail of a hard-margin line on `rays`.

    The SVM errs on exactly those points of a ray that are nearer the origin than any it has seen.
    A sample without the origin calls everything positive, and has the risk 1 − mass.

    >>> rays_tail(277, 0.05, d=8, mass=0.155) > 0.01 > rays_tail(278, 0.05, d=8, mass=0.155)
    True
    """
    tails = _tails_by_draws(d, levels, _least_errors(eps, d * levels, mass))
    return _mixed_over_draws(tails, n, mass) + float(reaches(np.array(1 - mass), eps)) * mass**n


def rays_complexity(eps: float, delta: float, d: int, mass: float, levels: int = 12) -> float:
    """The exact N(ε, δ) on `rays`; with one level, that on `shattered`.

    >>> rays_complexity(0.05, 0.01, d=8, mass=0.1, levels=1)
    166
    """
    return first_enough(lambda n: rays_tail(n, eps, d, mass, levels) <= delta)


def _least_errors(eps: float, points: int, mass: float) -> int:
    """How many of the points, which share `mass` equally, weigh at least ε."""
    return max(math.ceil(tie_level(eps) * points / mass), 1)


def _mixed_over_draws(tails: Floats, n: int, mass: float) -> float:
    """Σ tails[j]·P[j of the n draws miss the origin], over the j < n."""
    j = np.arange(min(n, len(tails)))
    log_ways = -special.betaln(j + 1, n - j + 1) - math.log(n + 1)
    log_chances = log_ways + special.xlogy(j, mass) + special.xlog1py(n - j, -mass)
    return float(np.exp(log_chances) @ tails[j])


@functools.lru_cache(maxsize=128)
def _tails_by_draws(d: int, levels: int, least_errors: int, random_labels: bool = False) -> Floats:
    """P[at least so many errors] after 0, 1, 2, … draws from the points off the origin.

    The number of distinct points seen is a Markov chain: the occupancy chain.
    """
    points = d * levels
    seen = np.arange(points + 1)
    if levels > 1:
        tail_given_seen = _hiding_chances(d, levels, least_errors)
    else:
        wrong_if_unseen = 0.5 if random_labels else 1.0
        at_most = np.minimum(least_errors - 1, points - seen)
        tail_given_seen = special.bdtrc(at_most, points - seen, wrong_if_unseen)

    # Once too few points are unseen, the tail is 0 for good. Those states need not be followed.
    tail_given_seen = tail_given_seen[: max(points - least_errors + 1, 1)]
    law = np.eye(1, len(tail_given_seen))[0]
    finds_another = 1 - seen[: len(law)] / points
    tails = [law @ tail_given_seen]
    while tails[-1] > _NEGLIGIBLE_TAIL:
        moved = law * finds_another
        law -= moved
        law[1:] += moved[:-1]
        law[law < _TINY] = 0  # subnormal numbers are slow
        tails.append(law @ tail_given_seen)
    return np.array(tails)


def _hiding_chances(d: int, levels: int, least_errors: int) -> Floats:
    """For each m, the share of the sets of m points that leave at least so many points hidden.

    A point is hidden if it is nearer the origin than all of the set's points on its ray. Given
    the innermost point on each of k rays, with h hidden in all, the other points − h − k are free
    to be in the set or not. So the sets are counted by the polynomial Σ ways·sᵏ·(1 + s)^free.
    """
    points = d * levels
    ways = np.zeros((points + 1, d + 1), dtype=object)  # by free and k, in whole numbers
    on_seen_rays = np.ones(1, dtype=object)  # the ways for k rays to have 0, 1, 2, … free points
    for k in range(d + 1):
        allowed = on_seen_rays[: max(points - least_errors - k + 1, 0)]
        ways[: len(allowed), k] = math.comb(d, k) * allowed
        on_seen_rays = np.convolve(on_seen_rays, np.ones(levels, dtype=object))
    counts = np.zeros(points + 1, dtype=object)
    for row in ways[::-1]:  # Horner's rule in 1 + s
        counts[1:] = counts[1:] + counts[:-1]
        counts[: d + 1] += row
    return np.array([count / math.comb(points, m) for m, count in enumerate(counts)])
