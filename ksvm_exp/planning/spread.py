"""How much the error varies between training sets of one size, and the quantile that follows."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from ksvm_exp.planning.measure import Rung

Floats = NDArray[np.float64]

_CANDIDATES = 4000
_TINY = 1e-100  # stands in for a spread of 0


def draw_spreads(
    rungs: list[Rung], rows: int, unit: float, sizes: Floats, draws: int, rng: np.random.Generator
) -> Floats:
    """Plausible standard deviations of the true error at `sizes`, of shape (draws, sizes).

    Near the top, few rows are left to test on, and one rung's variance is mostly noise. So a
    power law through the upper rungs stands in, and yields to each rung as far as it is precise.
    Errors are counted in units of `unit`, the size of a large one.
    """
    known = [rung for rung in rungs if np.isfinite(rung.variance)]
    if not known:
        return np.zeros((draws, len(sizes)))
    n = np.array([rung.n for rung in known], dtype=float)
    trials = np.array([rung.trials - rung.statuses["failed"] for rung in known])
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
    return np.where(cube > 0, share, 0.0)


def _gamma_shape(mean: Floats, spread: Floats, floor: Floats) -> Floats:
    return np.clip(np.maximum(mean - floor, 0) / np.maximum(spread, _TINY), 1, 100) ** 2
