"""The exact law of a hard-margin linear SVM's risk on `rays`.

The SVM errs on exactly those points of a ray that are nearer the origin than any it has seen. Each
point has probability q, so the risk is q times their count. With z^k standing for "k given points
are unseen", which has probability (1 − kq)^N, a ray hides exactly j points with z^j·(1 − z), and
all of its points with z^levels. Multiplying these out over the rays gives the tail as a sum.
"""

import bisect
import functools
import math
from decimal import Decimal, localcontext

import numpy as np

_ROUNDING = 1e-12  # a risk that ties with ε counts as reaching it
_SPARE_DIGITS = 120  # beyond those that cancel, for tails down to 10⁻¹⁰⁰


def rays_tail(n: int, eps: float, d: int, mass: float, levels: int = 12) -> float:
    """P[risk ≥ ε] after training on n points.

    With one level this is the law of `shattered`.

    Parameters
    ----------
    n : int
        The size of the training set.
    eps : float
        The risk ε, above 0.
    d, mass, levels
        As in `Rays`.

    Examples
    --------
    >>> rays_tail(277, 0.05, d=8, mass=0.155) > 0.01 > rays_tail(278, 0.05, d=8, mass=0.155)
    True
    """
    if n == 0:
        return 1.0
    points = d * levels
    weights = _weights(d, levels, math.ceil((eps - _ROUNDING) * points / mass))
    # The terms alternate in sign and dwarf their sum, so floating point would not do.
    digits = _SPARE_DIGITS + math.ceil(d * math.log10(2 * levels + 1))
    with localcontext(prec=digits):
        on_rays = Decimal(mass)
        tail = Decimal(0)
        for unseen, weight in weights.items():
            left = on_rays * (points - unseen) / points
            tail += weight * ((1 - on_rays + left) ** n - left**n)  # and the origin is seen
        if 1 - mass >= eps - _ROUNDING:  # without the origin, everything is called positive
            tail += on_rays**n
        return float(tail)


def rays_complexity(eps: float, delta: float, d: int, mass: float, levels: int = 12) -> int:
    """The exact N(ε, δ): the least n at which `rays_tail` is at most δ.

    Examples
    --------
    >>> rays_complexity(0.05, 0.01, d=8, mass=0.1, levels=1)
    166
    """

    def is_enough(n: int) -> bool:
        return rays_tail(n, eps, d, mass, levels) <= delta

    enough = 1
    while not is_enough(enough):
        enough *= 2
    return bisect.bisect_left(range(enough), True, key=is_enough)


@functools.cache
def _weights(d: int, levels: int, least_errors: int) -> dict[int, int]:
    """The coefficient of each z^k, over all the ways to hide at least that many points."""
    weights = np.zeros(d * levels + 1, dtype=object)
    ways = np.ones(1, dtype=object)  # for the seen rays to hide 0, 1, 2, ... points between them
    for seen in range(d + 1):
        hidden = np.concatenate([np.zeros((d - seen) * levels, dtype=object), ways])
        hidden[:least_errors] = 0
        signs = np.array([(-1) ** i * math.comb(seen, i) for i in range(seen + 1)], dtype=object)
        weights += math.comb(d, seen) * np.convolve(hidden, signs)
        ways = np.convolve(ways, np.ones(levels, dtype=object))
    return {unseen: weight for unseen, weight in enumerate(weights) if weight}
