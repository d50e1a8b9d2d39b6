"""A rough N(ε, δ) from too few trials to see δ, good for ranking a search's candidates.

Of m trials, the j-th largest excess falls below ε at about N(ε, j/m). N is nearly linear in
ln(1/δ), so the largest few of these sizes are like draws from an exponential tail. Their mean gives
its scale, and with that N at any δ.
"""

import math
from dataclasses import dataclass

import numpy as np

from ksvm_exp.analysis.evidence import ROUNDING, Floats

_LEAST_IN_TAIL = 32  # fewer would leave the tail's scale too uncertain


@dataclass(frozen=True)
class RoughN:
    """An estimate of N, and 95% limits that allow for sampling error alone.

    `status` is "rough", "above_ladder", "below_ladder" or "unreachable". Without an estimate, `n`
    is as much as is known: the ladder's top, its foot, or infinity.
    """

    status: str
    n: float
    low: float = math.nan
    high: float = math.nan


def rough_n(rungs: Floats, excess: Floats, eps: float, delta: float, stepwise: bool) -> RoughN:
    """Estimate N(ε, δ) from `excess`, of shape (trials, rungs) and infinite for a failed fit."""
    trials = len(excess)
    in_tail = max(round(math.e * delta * trials), min(_LEAST_IN_TAIL, trials // 2))
    in_tail = max(min(in_tail, trials - 1), 1)
    largest = np.sort(excess, axis=0)[::-1]
    failures = (largest >= eps - ROUNDING).sum(axis=0)
    if not failures.any():
        return RoughN("below_ladder", rungs[0], high=rungs[0])
    if failures[-1] > in_tail / 3:
        return RoughN("above_ladder", rungs[-1], low=rungs[-1])

    ranks = np.minimum(np.arange(1, in_tail + 2), trials)
    sizes = _crossings(rungs, largest, failures, ranks, eps, stepwise)
    start = sizes[-1]
    # Sizes beyond the ladder count as far as its top: the usual estimate for censored draws.
    seen = in_tail - failures[-1]
    scale = (sizes[:-1] - start).sum() / seen
    distance = math.log(in_tail / (trials * delta))
    n = max(start + scale * distance, 1.0)
    factor = math.exp(1.96 * scale / n * math.sqrt((1 + distance**2) / seen))
    return RoughN("rough", n, n / factor, n * factor)


def _crossings(
    rungs: Floats, largest: Floats, failures: Floats, ranks: Floats, eps: float, stepwise: bool
) -> Floats:
    """For each rank from the top, the size from which on the excess of that rank is below ε."""
    failing = failures >= ranks[:, None]
    last = np.where(failing, np.arange(len(rungs)), -1).max(axis=1)
    sizes = np.where(last < 0, rungs[0], rungs[-1])
    inside = (last >= 0) & (last < len(rungs) - 1)
    rank, left = ranks[inside], last[inside]
    before, after = largest[rank - 1, left], largest[rank - 1, left + 1]
    if stepwise or np.isinf(before).any() or (after <= 0).any():
        # Such an excess has no slope to follow, but the number of failures has.
        before, after, level = failures[left] + 0.5, failures[left + 1] + 0.5, rank
    else:
        level = eps
    share = np.log(before / level) / np.log(before / after)
    sizes[inside] = rungs[left] * (rungs[left + 1] / rungs[left]) ** share
    return sizes
