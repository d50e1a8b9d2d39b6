"""`extrapolate`: the forecast of `plan`, for a mean curve that was measured elsewhere."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.planning.answer import QUANTILES
from ksvm_exp.planning.forecast import RUNGS_TO_EXTRAPOLATE
from ksvm_exp.planning.posterior import draw_mean_curves
from ksvm_exp.planning.prior import PRIOR, noise_covariance

Floats = NDArray[np.float64]

_MOST_FORECASTS = 1000
_WIDEST_RATIO = 1e9  # between any two sizes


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
    n, wanted = _numbers("sizes", sizes), _numbers("at", at)
    means, standard_errors = _numbers("errors", errors), _numbers("errors_se", errors_se)
    if np.ndim(errors_se) == 0:
        standard_errors = np.repeat(standard_errors, len(n))
    _check_sizes(n, wanted)
    _check_errors("errors", means, len(n))
    _check_errors("errors_se", standard_errors, len(n))

    standard_errors = _with_doubt_about_zeros(means, standard_errors)
    n, means, standard_errors = _pooled(n, means, standard_errors)
    if len(n) < RUNGS_TO_EXTRAPOLATE:
        raise InputError(
            f"Too few points: close sizes are pooled, which leaves {len(n)}. Give at least "
            f"{RUNGS_TO_EXTRAPOLATE} sizes that are a factor of √2 or more apart."
        )
    if np.all(np.diff(means) > 0) and means[-1] - means[0] > 4 * standard_errors.max():
        warnings.warn(
            "The errors rise with the size. If these are scores, give 1 − score.", stacklevel=2
        )
    distinct, place = np.unique(wanted, return_inverse=True)
    noise = noise_covariance(PRIOR, n, standard_errors)
    curves, _ = draw_mean_curves(n, means, noise, distinct, np.random.default_rng(0))
    middle, low, high = np.quantile(curves, QUANTILES, axis=0)[:, place]
    columns = {
        "n": wanted.astype(np.int64) if np.all(wanted % 1 == 0) else wanted,
        "mean_error": middle,
        "mean_error_low": low,
        "mean_error_high": high,
    }
    return pd.DataFrame(columns)


def _with_doubt_about_zeros(means: Floats, standard_errors: Floats) -> Floats:
    """No error seen is not the same as no error, and 0 ± 0 has no place on log axes."""
    doubt = standard_errors[standard_errors > 0].min(initial=0.01 * means.max())
    return np.where((means == 0) & (standard_errors == 0), doubt, standard_errors)


def _pooled(sizes: Floats, means: Floats, standard_errors: Floats) -> tuple[Floats, Floats, Floats]:
    """Ascending, with close sizes averaged into the steps of √2 for which the prior was fitted.

    Close sizes may share all their noise, so their average is taken to be no more precise.
    """
    steps = np.round(2 * np.log2(sizes / sizes.max()))
    points = pd.DataFrame({"log_n": np.log(sizes), "mean": means, "se": standard_errors})
    pooled = points.groupby(steps).mean()
    return np.exp(pooled["log_n"].to_numpy()), pooled["mean"].to_numpy(), pooled["se"].to_numpy()


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        numbers = np.atleast_1d(np.asarray(values, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, and is {repr(values)[:60]}.") from None
    if numbers.ndim > 1:
        raise InputError(
            f"{name} must hold one number a size, and has shape {numbers.shape}. For scores with "
            "one column a split, give their means as errors and their standard errors as errors_se."
        )
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} holds a missing or infinite value. Leave that size out.")
    return numbers


def _check_sizes(sizes: Floats, at: Floats) -> None:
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


def _check_errors(name: str, values: Floats, count: int) -> None:
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} value(s), and sizes has {count}.")
    if values.min() < 0:
        advice = (
            " For scikit-learn's neg_ scores, give minus the score." if name == "errors" else ""
        )
        raise InputError(f"{name} cannot be negative, and holds {values.min():g}.{advice}")
