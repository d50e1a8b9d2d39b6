"""The laws of a cell's mean learning curve."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from ksvm_exp.analysis import laws
from ksvm_exp.analysis.evidence import OUTSIDE, RESAMPLES, ROUNDING, Floats
from ksvm_exp.analysis.grid import Grid, Record
from ksvm_exp.analysis.laws import Parameter
from ksvm_exp.analysis.measured import Measured
from ksvm_exp.analysis.wording import span

_SAMPLES_PER_DIMENSION = 10  # from here on the mean risk is compared with c·d/N
_LEAST_SIGNAL = 3  # standard errors; a smaller mean excess has no logarithm to speak of
_NO_RUNGS = np.empty(0)


def mean_curve_records(grid: Grid) -> Iterator[Record]:
    """Rows for growth.csv."""
    for measured in grid.cells:
        fixed = grid.keys_of(measured) | {"family": measured.cell.family}
        if follows_mean_law(measured):
            yield fixed | _mean_risk(measured)
        for record in _power_n(measured):
            yield fixed | record


def follows_mean_law(measured: Measured) -> bool:
    """Whether the conditions of Opper et al. (1990) hold, apart from a large d."""
    cell = measured.cell
    return "mean_risk_law" in cell.facts and cell.separates and cell.linear


def _mean_risk(measured: Measured) -> Record:
    """mean risk = c·d/N."""
    d, plain = measured.cell.labels["d"], measured.plain
    unknown = _record("mean_risk", "all", _NO_RUNGS, Parameter("c"))
    if plain is None or plain.count < 2:
        return unknown
    large = plain.rungs >= _SAMPLES_PER_DIMENSION * d
    constants = plain.risks[:, large] * plain.rungs[large] / d
    if not large.any() or np.isnan(constants).any():
        return unknown
    each = constants.mean(axis=1)
    student = special.stdtrit(len(each) - 1, 1 - OUTSIDE)
    c, error = each.mean(), student * each.std(ddof=1) / math.sqrt(len(each))
    fits = None
    if constants.min(axis=0).max() > 0:
        log_means = _log_means(constants, 0, measured)
        fits = laws.fit_constant(np.ones(large.sum()), log_means)[0].fits
    fitted = Parameter("c", c, c - error, c + error, "resolved", fits=fits)
    return _record("mean_risk", "all", plain.rungs[large], fitted)


def _power_n(measured: Measured) -> Iterator[Record]:
    """mean excess = prefactor · N^(−exponent), over the upper half of the ladder."""
    rungs, excess = _clear_excess(measured)
    window = laws.upper_half(len(rungs))
    rungs, excess = rungs[window], excess[:, window]
    if len(rungs) < 2:
        yield _record("power_n", "upper half", _NO_RUNGS, Parameter("exponent"))
        return
    log_means = _log_means(excess, measured.best.error / 1.96, measured)
    exponent = laws.fit_power(1 / rungs, log_means)
    yield _record("power_n", "upper half", rungs, exponent)
    if exponent.fits is False:
        for left in range(len(rungs) - 1):
            pair = slice(left, left + 2)
            slope = laws.fit_power(1 / rungs[pair], log_means[:, pair])
            yield _record("local_n", "local", rungs[pair], slope)


def _clear_excess(measured: Measured) -> tuple[Floats, Floats]:
    """The last stretch of rungs with no failed fit and a mean excess clearly above 0."""
    plain = measured.plain
    if plain is None or plain.count < 2:
        return _NO_RUNGS, np.empty((0, 0))
    excess = plain.risks - measured.best.value
    error = np.hypot(
        excess.std(axis=0, ddof=1) / math.sqrt(plain.count), plain.best_risk_error / 1.96
    )
    clear = excess.mean(axis=0) > _LEAST_SIGNAL * error + ROUNDING
    # Added rungs crowd around each answer, and would pull the window there.
    ladder = np.flatnonzero(np.isin(plain.rungs, measured.scope.ladder))
    stretches = [list(run) for is_clear, run in itertools.groupby(ladder, clear.item) if is_clear]
    last = stretches[-1] if stretches else []
    return plain.rungs[last], excess[:, last]


def _log_means(values: Floats, shared_error: float, measured: Measured) -> Floats:
    """The logarithm of each column's mean, followed by draws from its normal sampling law."""
    means = values.mean(axis=0)
    covariance = np.atleast_2d(np.cov(values.T)) / len(values) + shared_error**2
    rng = np.random.default_rng(int(measured.cell.sample, 16))
    draws = rng.multivariate_normal(
        np.log(means), covariance / np.outer(means, means), RESAMPLES, check_valid="ignore"
    )
    return np.vstack([np.log(means), draws])


def _record(law: str, window: str, rungs: Floats, fitted: Parameter) -> Record:
    record = vars(fitted) | {"law": law, "window": window, "parameter": fitted.name}
    record["points"] = len(rungs)
    if len(rungs):
        record |= {"range": span("n", rungs.tolist()), "start": rungs[0], "stop": rungs[-1]}
    return record
