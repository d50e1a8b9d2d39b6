"""Posterior draws of the whole learning curve: its mean, its spread and its 1 − δ quantile.

Where the rungs cannot tell curves apart, they fan out beyond the table, and so does the answer.
`extrapolate` forecasts the mean alone, for a curve that was measured elsewhere.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ksvm_exp.errors import InputError
from ksvm_exp.losses import Floats
from ksvm_exp.planning.measure import Measurement, Rung
from ksvm_exp.planning.posterior import DRAWS, PRIOR, draw_mean_curves, noise_covariance

HORIZON = 100  # curves end at this many times the table's rows
MULTIPLES = (1, 2, 4, 10)
RUNGS_TO_EXTRAPOLATE = 3
LEVEL = 0.9
QUANTILES = (0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2)  # an estimate, and its lower and upper limit

_CANDIDATES = 4000
_TINY = 1e-100  # stands in for a spread of 0
_MOST_FORECASTS = 1000
_LARGEST_SIZE, _LARGEST_ERROR = 1e15, 1e200
_WIDEST_RATIO = 1e9  # between any two sizes


def band_columns(name: str) -> list[str]:
    """The columns that hold an estimate at `QUANTILES`."""
    return [name, f"{name}_low", f"{name}_high"]


@dataclass(frozen=True)
class PosteriorCurves:
    """`mean`, `spread` and `quantile` have one row for each curve, one column for each size."""

    sizes: Floats  # the rungs, then the sizes beyond them
    rungs: list[Rung]
    covariance: Floats  # of the rungs' measured means
    mean: Floats
    spread: Floats  # the standard deviation of the error between training sets
    quantile: Floats  # the error that a share δ of training sets exceed
    floor: Floats  # of shape (curves, 1)
    failed: Floats  # for each size, the share of fits that fail
    fails_at: int | None = None  # the largest measured size at which too many fits fail

    def at(self, n: int) -> "PosteriorCurves":
        """The curves at one size within their range, interpolated on log–log axes."""
        place = np.interp(np.log(n), np.log(self.sizes), np.arange(len(self.sizes)))
        left, right, share = int(place), int(np.ceil(place)), place % 1

        def between(values: Floats) -> Floats:
            return values[:, [left]] ** (1 - share) * values[:, [right]] ** share

        return replace(
            self,
            sizes=np.array([n], dtype=float),
            mean=between(self.mean),
            spread=between(self.spread),
            quantile=between(self.quantile),
            failed=np.array([self.interpolate(self.failed, n)]),
        )

    def chance(self, target: float) -> Floats:
        """For each size, the probability that a fit to so many new rows meets the target."""
        within = share_within(self.mean, self.spread, self.floor, target)
        return within.mean(axis=0) * (1 - self.failed)

    @property
    def measured(self) -> Floats:
        """The rungs' means, as they were measured."""
        return np.array([rung.mean for rung in self.rungs])

    def interpolate(self, values: Floats, n: float) -> float:
        """Read something that is known at each size at a size between them."""
        return float(np.interp(np.log(n), np.log(self.sizes), values))


def forecast(measurement: Measurement, delta: float, seed: int) -> PosteriorCurves | None:
    """Draw curves given the measurement, or return None if the top rung's fits fail."""
    # Only the rungs above the last one at which failed fits alone use up δ can be used.
    fails_at = max(
        (r.n for r in measurement.rungs if r.failed / r.trials >= delta or not np.isfinite(r.mean)),
        default=None,
    )
    rungs = [rung for rung in measurement.rungs if rung.n > (fails_at or 0)]
    if not rungs:
        return None
    rng = np.random.default_rng([seed, 3])
    n = np.array([rung.n for rung in rungs], dtype=float)
    sizes = n
    if len(n) >= RUNGS_TO_EXTRAPOLATE:
        sizes = np.concatenate([n, _sizes_beyond(n[-1], measurement.rows)])
    spread = draw_spreads(rungs, measurement.rows, measurement.unit, sizes, DRAWS, rng)
    covariance = covariance_of_means(measurement, rungs, spread[:, : len(n)])
    measured = np.array([rung.mean for rung in rungs])
    mean, floor = draw_mean_curves(n, measured, covariance, sizes, rng)
    level = widen_upwards(mean[:, [len(n) - 1]], measurement.upward_widening)
    mean, floor = np.minimum(level * mean, measurement.largest), level * floor

    # A failed fit misses every target, which leaves less of δ for the fits that ran.
    failed = np.interp(sizes, n, [rung.failed / rung.trials for rung in rungs])
    quantile = error_quantile(mean, spread, floor, (delta - failed) / (1 - failed))
    quantile = np.minimum(quantile, measurement.largest)
    return PosteriorCurves(
        sizes, rungs, covariance, mean, spread, quantile, floor, failed, fails_at
    )


def widen_upwards(at_top: Floats, widening: float) -> Floats:
    """The factor for each curve that moves those above the median `widening` times as far from it.

    A few outliers rule a mean square. A table that lacks them shows both too low an error and too
    small a standard error, so the truth lies far above a measured RMSE more often than far below.
    """
    above = np.maximum(at_top - np.median(at_top), 0)
    return 1 + (widening - 1) * above / np.maximum(at_top, _TINY)


def _sizes_beyond(top: float, rows: int) -> Floats:
    steps = rows * 2 ** (np.arange(np.floor(4 * np.log2(top / rows)), 4 * np.log2(HORIZON)) / 4)
    sizes = np.unique(np.round([*steps, *(rows * k for k in (*MULTIPLES, HORIZON))]))
    return sizes[sizes > top]


def covariance_of_means(measurement: Measurement, rungs: list[Rung], spreads: Floats) -> Floats:
    """The covariance of the top rungs' measured means, given draws of the spread s at each.

        Σᵢⱼ = Tᵢⱼ + sᵢsⱼ·ρᵢⱼ·√(nᵢnⱼ)/R + sᵢsⱼ·ρᵢⱼ²·√((1 − nᵢ/R)(1 − nⱼ/R)/(kᵢkⱼ))

    The terms are the noise of testing on this table's R rows, that of training on them, and
    that of having only k trials. Nested subsets are correlated by ρᵢⱼ = √(nᵢ/nⱼ), for nᵢ ≤ nⱼ.
    """
    spread = np.median(spreads, axis=0)
    n = np.array([rung.n for rung in rungs], dtype=float)
    trials = np.array([rung.trials - rung.failed for rung in rungs])
    tested_on = measurement.table_covariance[-len(n) :, -len(n) :]
    shared = np.sqrt(np.minimum.outer(n, n) / np.maximum.outer(n, n))
    from_table = spread * np.sqrt(n / measurement.rows)
    from_trials = spread * np.sqrt((1 - n / measurement.rows) / trials)
    trained_on = np.outer(from_table, from_table) * shared
    return tested_on + trained_on + np.outer(from_trials, from_trials) * shared**2


def draw_spreads(
    rungs: list[Rung], rows: int, unit: float, sizes: Floats, draws: int, rng: np.random.Generator
) -> Floats:
    """Draw the sd of the error between training sets at `sizes`, in the shape (draws, sizes).

    Near the top, few rows are left to test on, and one rung's variance is mostly noise. So a
    power law through the upper rungs stands in, and yields to each rung as far as it is precise.
    Errors are counted in units of `unit`, the size of a large one.
    """
    known = [rung for rung in rungs if np.isfinite(rung.variance)]
    if not known:
        return np.zeros((draws, len(sizes)))
    n = np.array([rung.n for rung in known], dtype=float)
    trials = np.array([rung.trials - rung.failed for rung in known])
    # Subsets of one table overlap, and so differ less than fresh samples would.
    overlap = 1 - n / rows
    seen = np.array([rung.variance for rung in known]) / unit**2 / overlap
    noise = np.array([rung.test_variance for rung in known]) / unit**2 / overlap
    noise += (0.3 / rows) ** 2

    def uncertainty(variance: Floats) -> Floats:
        return 2 / (trials - 1) * (variance + noise) ** 2

    def misfit(variance: Floats) -> Floats:
        return (variance * (0.3 + 0.15 * np.log(n[-1] / n) ** 2)) ** 2

    at_top = np.exp(rng.uniform(np.log(0.1 / rows), np.log(0.3), (_CANDIDATES, 1)))
    decay = rng.normal(0.7, 0.2, (_CANDIDATES, 1)).clip(0.3, 1.3)
    law = (at_top * (n / n[-1]) ** -decay) ** 2
    total = uncertainty(law) + misfit(law)
    log_weight = -0.5 * np.sum((seen - law) ** 2 / total + np.log(total), axis=1)
    weight = np.exp(log_weight - log_weight.max())
    chosen = rng.choice(_CANDIDATES, draws, p=weight / weight.sum())

    law, decay = law[chosen], decay[chosen]
    trust = misfit(law) / total[chosen]
    variance = np.maximum(law + trust * (seen - law), 0.05 * law)
    relative_error = np.sqrt(trust * uncertainty(variance)) / variance
    log_spread = (np.log(variance) + relative_error.clip(0, 1) * rng.normal(size=(draws, 1))) / 2
    inside = np.array([np.interp(np.log(sizes), np.log(n), row) for row in log_spread])
    return unit * np.exp(inside) * np.maximum(sizes / n[-1], 1) ** -decay


def error_quantile(mean: Floats, spread: Floats, floor: Floats, delta: Floats | float) -> Floats:
    """The error that a share `delta` of training sets exceed.

    The excess over the floor is taken to follow a gamma law (in Wilson and Hilferty's form),
    which is exponential where the spread is as large as the excess, and normal where it is small.
    """
    k = _gamma_shape(mean, spread, floor)
    cube_root = 1 - 1 / (9 * k) - ndtri(delta) / (3 * np.sqrt(k))
    return np.maximum(mean + spread * np.sqrt(k) * (np.maximum(cube_root, 0) ** 3 - 1), 0)


def share_within(mean: Floats, spread: Floats, floor: Floats, target: float) -> Floats:
    """The share of training sets whose error is at most `target`, under the same law."""
    k = _gamma_shape(mean, spread, floor)
    cube = 1 + (target - mean) / (np.maximum(spread, _TINY) * np.sqrt(k))
    share = ndtr((np.cbrt(cube) - 1 + 1 / (9 * k)) * 3 * np.sqrt(k))
    share = np.where(cube > 0, share, 0.0)

    # Where a few wild fits make the spread exceed the excess, that law reaches below the floor.
    # A lognormal excess with the same mean and spread does not, and so caps its lower tail.
    excess, room = np.maximum(mean - floor, _TINY), np.maximum(target - floor, _TINY)
    sigma = np.sqrt(np.log1p(np.clip(spread / excess, 1, 1e6) ** 2))
    capped = np.minimum(share, ndtr(np.log(room / excess) / sigma + sigma / 2))
    return np.where((spread > excess) & (target < mean), capped, share)


def _gamma_shape(mean: Floats, spread: Floats, floor: Floats) -> Floats:
    return np.clip(np.maximum(mean - floor, 0) / np.maximum(spread, _TINY), 1, 100) ** 2


def extrapolate(
    sizes: ArrayLike, errors: ArrayLike, errors_se: ArrayLike, at: ArrayLike
) -> pd.DataFrame:
    """Forecast a mean learning curve at other sizes, with a 90% band.

    Parameters
    ----------
    sizes : array of shape (points,)
        The training sizes, in any order. At least three must differ.
    errors : array of shape (points,)
        The mean error at each size, such as 1 − accuracy or an RMSE. Lower must be better.
    errors_se : float or array of shape (points,)
        The standard error of each mean. The band allows for no other noise, such as that of a
        small test set which all the fits share.
    at : float or array of shape (wanted,)
        The sizes to forecast. The band was tested up to 8 times the largest of `sizes`.

    Returns
    -------
    DataFrame
        One row for each of `at`, in that order, with the columns `n`, `mean_error`,
        `mean_error_low` and `mean_error_high`.

    Examples
    --------
    >>> sizes = np.array([50, 100, 200, 400, 800])
    >>> forecast = extrapolate(sizes, 0.1 + 2 / np.sqrt(sizes), 0.002, at=[1600, 3200])
    >>> forecast["mean_error"].round(2).tolist()
    [0.15, 0.14]
    """
    n, wanted = _numbers("sizes", sizes, _LARGEST_SIZE), _numbers("at", at, _LARGEST_SIZE)
    means = _numbers("errors", errors, _LARGEST_ERROR)
    standard_errors = _numbers("errors_se", errors_se, _LARGEST_ERROR)
    if np.ndim(errors_se) == 0:
        standard_errors = np.repeat(standard_errors, len(n))
    _check_curve(n, means, standard_errors, wanted)

    # Without some standard error, a mean of 0 has no place on log axes.
    least = standard_errors[standard_errors > 0].min(initial=0.01 * means.max())
    standard_errors[(means == 0) & (standard_errors == 0)] = least
    n, means, standard_errors = _pooled(n, means, standard_errors)
    if len(n) < RUNGS_TO_EXTRAPOLATE:
        raise InputError(
            f"Too few points: close sizes are pooled, which leaves {len(n)}. Give at least "
            f"{RUNGS_TO_EXTRAPOLATE} sizes that are a factor of √2 or more apart."
        )
    if _look_like_scores(means, standard_errors):
        warnings.warn(
            "The errors rise with the size. If these are scores, give 1 − score.", stacklevel=2
        )
    distinct, place = np.unique(wanted, return_inverse=True)
    unit = max(means.max(), standard_errors.max()) or 1.0  # in which no square overflows
    noise = noise_covariance(PRIOR, n, standard_errors / unit)
    curves, _ = draw_mean_curves(n, means / unit, noise, distinct, np.random.default_rng(0))
    bands = unit * np.quantile(curves, QUANTILES, axis=0)[:, place]
    table = pd.DataFrame(bands.T, columns=band_columns("mean_error"))
    table.insert(0, "n", wanted.astype(np.int64) if np.all(wanted % 1 == 0) else wanted)
    return table


def _look_like_scores(means: Floats, standard_errors: Floats) -> bool:
    """Whether the curve ends clearly above its start, or above it and where accuracies lie."""
    rise = means[-1] - means[0]
    is_clear = rise > 2 * np.hypot(standard_errors[0], standard_errors[-1])
    return bool(is_clear or (rise > 0 and 0.5 < means[-1] <= 1))


def _pooled(sizes: Floats, means: Floats, standard_errors: Floats) -> tuple[Floats, Floats, Floats]:
    """Sort the sizes, and average close ones into the steps of √2 for which the prior was fitted.

    Close sizes may share all their noise, so their average is taken to be no more precise.
    """
    steps = np.round(2 * np.log2(sizes / sizes.max()))
    points = pd.DataFrame({"log_n": np.log(sizes), "mean": means, "se": standard_errors})
    pooled = points.groupby(steps).mean()
    return np.exp(pooled["log_n"].to_numpy()), pooled["mean"].to_numpy(), pooled["se"].to_numpy()


def _numbers(name: str, values: ArrayLike, largest: float) -> Floats:
    try:
        if np.iscomplexobj(values):
            raise TypeError
        numbers: Floats = np.array(np.ma.asarray(values, dtype=float).filled(np.nan), ndmin=1)
    except OverflowError:
        numbers = np.array([2 * largest])
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, and is {repr(values)[:60]}.") from None
    if numbers.ndim > 1:
        raise InputError(
            f"{name} must hold one number a size, and has shape {numbers.shape}. For scores with "
            "one column a split, give their means as errors and their standard errors as errors_se."
        )
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} holds a missing, masked or infinite value. Leave that size out.")
    if np.any(np.abs(numbers) > largest):
        raise InputError(f"{name} holds a number above the limit of {largest:g}.")
    return numbers


def _check_curve(sizes: Floats, errors: Floats, errors_se: Floats, at: Floats) -> None:
    if len(np.unique(sizes)) < RUNGS_TO_EXTRAPOLATE:
        raise InputError(
            f"Too few points: a curve needs at least {RUNGS_TO_EXTRAPOLATE} different sizes, and "
            f"sizes has {len(np.unique(sizes))}."
        )
    if not 1 <= len(at) <= _MOST_FORECASTS:
        raise InputError(f"at takes 1 to {_MOST_FORECASTS:,} sizes, and has {len(at):,}.")
    for name, values in (("sizes", sizes), ("at", at)):
        if values.min() <= 0:
            raise InputError(f"{name} must be positive, and holds {values.min():g}.")
    if max(sizes.max(), at.max()) > _WIDEST_RATIO * min(sizes.min(), at.min()):
        raise InputError(f"sizes and at must lie within a factor of {_WIDEST_RATIO:g}.")
    for name, values in (("errors", errors), ("errors_se", errors_se)):
        if len(values) != len(sizes):
            raise InputError(f"{name} has {len(values)} value(s), and sizes has {len(sizes)}.")
        if values.min() < 0:
            raise InputError(
                f"{name} cannot be negative, and holds {values.min():g}. For scikit-learn's neg_ "
                "scores, give minus the score as errors."
            )
