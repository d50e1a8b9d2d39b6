"""Scouts: a few trials that go on beyond the ladder's top, to see whether the risk rises again.

N(ε, δ) is the size from which on the tail stays low. But the risk often peaks where N is near d or
the number of features (double descent), which may be far beyond the first N that looks enough.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from ksvm_exp.analysis.measured import Measured
from ksvm_exp.store.schema import CellInfo, Scope
from ksvm_exp.study.cells import LOOK_FACTOR

_FEWEST, _MOST, _TRIALS_PER_SCOUT = 3, 8, 25
_STANDARD_ERRORS = 2.5  # a false alarm costs only time, as all the trials then go and look


def count(trials: int) -> int:
    return min(max(trials // _TRIALS_PER_SCOUT, _FEWEST), _MOST, trials)


def rungs(
    cell: CellInfo, ladder: Sequence[int], scope: Scope
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The rungs to visit above the top, and the sizes between rungs where a peak may be narrow."""
    d, top = cell.labels["d"], scope.ladder[-1]
    # Where d is out of reach, go some way beyond the top all the same.
    goal = max(cell.looks_to, LOOK_FACTOR * top) if d > ladder[-1] else cell.looks_to
    reached = sum(n < goal for n in ladder) + 1
    features = int(cell.n_features or d)
    peaks = [n for n in (features, features + 1) if ladder[0] < n < ladder[-1]]
    return (
        tuple(n for n in ladder[:reached] if n > top),
        tuple(n for n in peaks if n not in ladder and n not in scope.added),
    )


def rising(measured: Measured, epsilons: Sequence[float], delta: float) -> set[int]:
    """The sizes at which the scouts do worse than the rung below, and badly enough to matter."""
    plain, sizes = measured.plain, set()
    assert plain is not None
    for n, rows in measured.scouts.groupby("n"):
        below = int(np.searchsorted(plain.rungs, n)) - 1
        # A rise matters for each ε that is met at the rung below and at every rung above.
        tails = [plain.tails(eps).middle[below:] for eps in epsilons]
        met = [eps for eps, tail in zip(epsilons, tails, strict=True) if tail.max() < 0.5]
        excess = np.nan_to_num(rows["risk"].to_numpy(), nan=math.inf) - measured.best.value
        if met and _is_worse(excess, plain.excess[:, below], min(met), delta):
            sizes.add(int(n))
    return sizes


def _is_worse(excess: np.ndarray, before: np.ndarray, eps: float, delta: float) -> bool:
    before = before[np.isfinite(before)]
    if excess.max() > 1e100:  # a failed fit, or next to it
        return True
    error = before.std() * math.sqrt(1 / len(excess) + 1 / len(before))
    quantile = max(excess.max(), excess.mean() - special.ndtri(delta) * excess.std())
    return bool(excess.mean() > before.mean() + _STANDARD_ERRORS * error and quantile >= eps)
