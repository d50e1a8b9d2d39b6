"""Fit growth laws. `log_n` has one column a point; row 0 is measured and the rest are resamples."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ksvm_exp.analysis.evidence import Floats

_EXPONENTS = np.linspace(0.02, 3, 597)
_MISFIT_THAT_MATTERS = math.log(1.1)
_SAMPLING_SHARE = 0.99  # a run has many laws, and few of the true ones should be rejected


@dataclass(frozen=True)
class Parameter:
    name: str
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    status: str = "not_identified"
    prefactor: float = math.nan
    offset: float = math.nan
    fits: bool | None = None  # of its law; None where there is no point to spare for a check


def summarise(name: str, values: Floats, logged: bool = False) -> Parameter:
    """± 1.96 standard deviations: percentiles of resampled quantiles are ragged and cover less."""
    limits = values[0] + np.array([0, -1.96, 1.96]) * values[1:].std(ddof=1)
    estimate, low, high = (np.exp(limits) if logged else limits).tolist()
    return Parameter(name, estimate, low, high, "resolved")


def _fits(residuals: Floats, parameters: int) -> bool | None:
    """False if the largest relative residual is over 10%, and beyond what resampling gives."""
    if residuals.shape[1] <= parameters:
        return None
    by_chance = np.quantile(np.abs(residuals[1:] - residuals[0]).max(axis=1), _SAMPLING_SHARE)
    return bool(np.abs(residuals[0]).max() <= max(by_chance, _MISFIT_THAT_MATTERS))


def fit_power(x: Floats, log_n: Floats) -> Parameter:
    """N = prefactor · x^exponent."""
    if len(set(x)) < 2:
        return Parameter("exponent")
    centred = np.log(x) - np.log(x).mean()
    exponents = (log_n * centred).sum(axis=1) / (centred**2).sum()
    residuals = log_n - log_n.mean(axis=1, keepdims=True) - np.outer(exponents, centred)
    with np.errstate(over="ignore"):
        prefactor = float(np.exp(log_n[0].mean() - exponents[0] * np.log(x).mean()))
    return replace(summarise("exponent", exponents), prefactor=prefactor, fits=_fits(residuals, 2))


def fit_offset_power(x: Floats, log_n: Floats) -> Parameter:
    """N = offset + prefactor · x^exponent, by least relative squares over a grid of exponents."""
    if len(set(x)) < 3:
        return Parameter("exponent")
    scale = np.exp(log_n[0])
    relative = np.exp(log_n) / scale
    # For each exponent, the two columns of the regression, with shape (exponents, points, 2).
    powers = x ** _EXPONENTS[:, None]
    bases = np.stack([np.ones_like(powers), powers], axis=2) / scale[:, None]
    # All bases share their first column, so the best one explains most by its second.
    second = np.linalg.qr(bases).Q[:, :, 1]
    best = np.abs(relative @ second.T).argmax(axis=1)
    if np.mean((best == 0) | (best == len(_EXPONENTS) - 1)) > 0.025:
        return Parameter("exponent")  # the grid's edge would cut the interval short
    coefficients = np.linalg.pinv(bases[best]) @ relative[:, :, None]
    residuals = relative - (bases[best] @ coefficients)[:, :, 0]
    offset, prefactor = coefficients[0, :, 0].tolist()
    exponent = summarise("exponent", _EXPONENTS[best])
    return replace(exponent, prefactor=prefactor, offset=offset, fits=_fits(residuals, 3))


def fit_constant(shape: Floats, log_n: Floats) -> list[Parameter]:
    """N = c · shape, and the typical factor by which that misses."""
    if not len(shape):
        return [Parameter("c"), Parameter("miss_factor")]
    log_ratios = log_n - np.log(shape)
    c = summarise("c", log_ratios.mean(axis=1), logged=True)
    if len(shape) == 1:
        return [c, Parameter("miss_factor")]
    miss = summarise("miss_factor", log_ratios.std(axis=1), logged=True)
    fits = _fits(log_ratios - log_ratios.mean(axis=1, keepdims=True), 1)
    return [replace(c, fits=fits), replace(miss, low=max(miss.low, 1), fits=fits)]


def fit_terms(d: Floats, eps: Floats, delta: Floats, log_n: Floats) -> list[Parameter]:
    """N = (a·d + b·ln(1/δ) + c)/ε, by least relative squares."""
    terms = {name: x for name, x in (("a", d), ("b", -np.log(delta))) if len(set(x)) > 1}
    columns = np.column_stack([*terms.values(), np.ones_like(d)])
    # In a ragged grid δ may change only together with d, and then nothing tells a from b.
    if not terms or np.linalg.matrix_rank(columns) < columns.shape[1]:
        return [Parameter(name) for name in "abc"]
    basis = columns / (np.exp(log_n[0]) * eps)[:, None]
    relative = np.exp(log_n - log_n[0])
    coefficients = relative @ np.linalg.pinv(basis).T
    fits = _fits(relative - coefficients @ basis.T, basis.shape[1])
    # A term that does not vary hides in the constant, so then c is not identified either.
    names = [*terms, "c"] if len(terms) == 2 else list(terms)
    fitted = {
        name: replace(summarise(name, coefficients[:, i]), fits=fits)
        for i, name in enumerate(names)
    }
    return [fitted.get(name, Parameter(name)) for name in "abc"]


def upper_half(count: int) -> slice:
    """The window for a claim about large values: the upper half of them, but at least three."""
    return slice(max(min(count // 2, count - 3), 0), None)
