"""A family of learning curves, a + b/(1 + (n/h)^c), and its limit for small h, a + b·n^(−c).

A member is flat up to about h rows. Well beyond them it is a power law with the floor a.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar, nnls

Floats = NDArray[np.float64]

_EXPONENTS = (0.05, 3.0)


def shape(relative_n: Floats, exponent: Floats, bend: Floats) -> Floats:
    """The excess at n/top = `relative_n` over the excess at the top; `bend` is h/top."""
    return (bend**exponent + 1) / (bend**exponent + relative_n**exponent)


@dataclass(frozen=True)
class PowerLaw:
    """error = floor + scale·n^(−exponent). Unless `identifiable`, other values fit as well."""

    floor: float
    scale: float
    exponent: float
    identifiable: bool


def fit_power_law(n: ArrayLike, error: ArrayLike, noise: ArrayLike = 1e-6) -> PowerLaw:
    """Least squares with floor ≥ 0 and scale ≥ 0; `noise` is each error's standard deviation.

    Given the exponent the fit is linear, so only that is searched, and no start is needed.
    """
    sizes, errors = np.asarray(n, dtype=float), np.asarray(error, dtype=float)
    weights = 1 / np.broadcast_to(noise, sizes.shape)
    top = sizes.max()

    def solve(exponent: float) -> tuple[Floats, float]:
        design = np.column_stack([np.ones(len(sizes)), (sizes / top) ** -exponent])
        coefficients, distance = nnls(design * weights[:, None], errors * weights)
        return coefficients, distance**2

    grid = np.geomspace(*_EXPONENTS, 80)
    misfit = np.array([solve(exponent)[1] for exponent in grid])
    best = int(np.argmin(misfit))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = minimize_scalar(lambda c: solve(c)[1], bounds=bracket, options={"xatol": 1e-10})
    (floor, excess), _ = solve(found.x)

    plausible = grid[misfit <= misfit.min() + 2.71]  # the exponent's 90% profile interval
    identifiable = (
        len(sizes) >= 4
        and excess > 0
        and grid[0] < plausible.min()
        and plausible.max() < min(grid[-1], 3 * plausible.min())
    )
    return PowerLaw(float(floor), float(excess * top**found.x), float(found.x), bool(identifiable))
