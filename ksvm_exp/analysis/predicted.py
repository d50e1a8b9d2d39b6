"""Learning curves from theory, to set beside the measured ones.

A prediction is the small record that a learner's `predicted_curve` gives and a run stores. Its
"method" is "exact" for the law of least squares, or "spectrum" for kernel ridge regression.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import integrate, optimize, special

from ksvm_exp.analysis.evidence import Floats

Prediction = dict[str, Any]

_LARGEST_N = 10**9
_TINY = 1e-300
# A sampled spectrum flatters the learner by about the share of its modes that have been learnt.
_MOST_LEARNT_SHARE = 0.1


def predicted_risks(prediction: Prediction, sizes: Iterable[int]) -> Floats:
    """The mean risk at each size: infinite where the mean is, and NaN where nothing is claimed."""
    mean_excess = _least_squares_mean if prediction["method"] == "exact" else _spectrum_mean
    excess = np.array([mean_excess(prediction, int(n)) for n in sizes])
    return prediction["bayes_risk"] + excess


def predicted_n(prediction: Prediction, eps: float, delta: float, best_risk: float) -> float:
    """The exact N(ε, δ); or, from a spectrum, the N at which the mean excess falls to ε.

    A spectrum says nothing of δ. NaN if the excess is not predicted to get there.
    """
    level = best_risk + eps - prediction["bayes_risk"]
    if level <= 0:
        return math.nan
    if prediction["method"] == "exact":
        d, signal, noise = prediction["d"], prediction["signal"], prediction["noise"]
        return _first_lasting(
            lambda n: least_squares_tail(n, level, d, signal, noise) <= delta, peak=d
        )
    modes = math.ceil(sum(prediction["multiplicities"]))
    return _first_lasting(lambda n: _spectrum_mean(prediction, n) <= level, peak=modes)


def _first_lasting(is_enough: Callable[[int], bool], peak: int) -> float:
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


def least_squares_tail(n: int, eps: float, d: int, signal: float, noise: float) -> float:
    """P[excess ≥ ε] for minimum-norm least squares on n points of `gaussian_linear`.

    The excess is noise²·BetaPrime(min(n, d)/2, (|n − d| + 1)/2), plus for n < d the part of the
    signal outside the sample's span, which is independently signal²·Beta((d − n)/2, n/2).
    """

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


def _least_squares_mean(prediction: Prediction, n: int) -> float:
    d, signal, noise = prediction["d"], prediction["signal"], prediction["noise"]
    missed_signal = signal**2 * max(1 - n / d, 0)
    if noise == 0:
        return missed_signal
    if abs(n - d) <= 1:
        return math.inf
    return missed_signal + noise**2 * min(n, d) / (abs(n - d) - 1)


def _spectrum_mean(prediction: Prediction, n: int) -> float:
    """The eigenlearning equations of Simon, Dickens, Karkada and DeWeese (2023).

    The n samples are shared out between the modes: one of eigenvalue λ is learnt to the extent
    λ/(λ + κ), and the ridge takes up ridge/κ. Modes too faint to be listed act as further ridge.
    """
    eigenvalues, counts = (
        np.array(prediction["eigenvalues"]),
        np.array(prediction["multiplicities"]),
    )
    ridge = prediction["ridge"] + prediction["remaining_trace"]

    def samples_left(log_kappa: float) -> float:
        kappa = math.exp(log_kappa)
        return n - counts @ (eigenvalues / (eigenvalues + kappa)) - ridge / kappa

    highest = math.log(2 * (counts @ eigenvalues + ridge) / n)
    lowest = highest - 100
    # With no ridge and at least as many samples as modes, every mode is learnt in full.
    learnt = np.ones(len(eigenvalues))
    if samples_left(lowest) < 0:
        kappa = math.exp(optimize.brentq(samples_left, lowest, highest))
        learnt = eigenvalues / (eigenvalues + kappa)

    points = prediction["sampled_points"]
    if points is not None and counts @ learnt > _MOST_LEARNT_SHARE * points:
        return math.nan
    spare = n - counts @ learnt**2
    if spare <= 0:
        return math.inf
    missed = (1 - learnt) ** 2 @ np.array(prediction["powers"]) + prediction["remaining_power"]
    return float(n / spare * (missed + prediction["bayes_risk"]) - prediction["bayes_risk"])
