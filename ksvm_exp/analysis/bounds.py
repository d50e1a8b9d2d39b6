"""Published bounds on N, each given only where its conditions hold."""

import bisect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd
from scipy import special

from ksvm_exp.analysis.grid import Grid, Point, Record, describe, telling_keys
from ksvm_exp.store.schema import CellInfo

_COLUMNS = [
    "eps",
    "delta",
    "bound",
    "side",
    "kind",
    "n_bound",
    "ratio",
    "ratio_low",
    "ratio_high",
    "status",
    "statement",
    "source",
    "cell",
]


@dataclass(frozen=True)
class Bound:
    name: str
    side: str  # "lower" bounds N_H, so one distribution may need less; "upper" holds for this one
    kind: str  # "bound", or "shape" where the constant is unknown or a condition is not met
    statement: str
    source: str
    samples: Callable[[CellInfo, float, float], float | None]  # None where it does not apply


def _pac_shape(cell: CellInfo, eps: float, delta: float) -> float:
    return (cell.labels["d"] - math.log(delta)) / eps


def _lower_vc(cell: CellInfo, eps: float, delta: float) -> float | None:
    if cell.vc_dimension is None or eps > 1 / 8 or delta > 1 / 100:
        return None
    return (cell.vc_dimension - 1) / (32 * eps)


def _lower_confidence(cell: CellInfo, eps: float, delta: float) -> float | None:
    return None if _lower_vc(cell, eps, delta) is None else (eps - 1) / eps * math.log(delta)


def _lower_agnostic(cell: CellInfo, eps: float, delta: float) -> float | None:
    if cell.vc_dimension is None or cell.best_risk == 0 or max(eps, delta) >= 1 / 64:
        return None
    return cell.vc_dimension / (320 * eps**2)


def _upper_consistent(cell: CellInfo, eps: float, delta: float) -> float | None:
    if cell.vc_dimension is None or not cell.separates:
        return None
    return (4 * math.log2(2 / delta) + 8 * cell.vc_dimension * math.log2(13 / eps)) / eps


def _upper_svm(cell: CellInfo, eps: float, delta: float) -> float | None:
    if cell.vc_dimension is None or not cell.separates:
        return None
    return 2 * cell.vc_dimension + 2 * (cell.vc_dimension * math.log(4) - math.log(delta)) / eps


def _upper_scenario(cell: CellInfo, eps: float, delta: float) -> float | None:
    """A hard margin is a convex program with one constraint a sample, in w and b."""
    if not cell.separates:
        return None
    if cell.vc_dimension is not None:
        return scenario_bound(cell.vc_dimension, eps, delta)
    return scenario_bound(cell.n_features + 1, eps, delta) if cell.n_features else None


def scenario_bound(variables: float, eps: float, delta: float) -> float | None:
    """The least N at which P[Binomial(N, ε) < `variables`] is at most δ.

    >>> scenario_bound(9, eps=0.05, delta=0.01)
    344.0
    """

    def is_enough(n: int) -> bool:
        return bool(special.betaincc(variables, n - variables + 1, eps) <= delta)

    enough = 2 * (variables - math.log(delta)) / eps  # by Chernoff's bound
    if enough > 2**53:  # floating point no longer tells N from N + 1
        return None
    sizes = range(int(variables), math.ceil(enough) + 1)
    return float(sizes[bisect.bisect_left(sizes, True, key=is_enough)])


def _margin_optimal(cell: CellInfo, eps: float, delta: float) -> float | None:
    ratio = cell.radius_over_margin_squared
    return (ratio - math.log(delta)) / eps if ratio and cell.separates else None


def _margin_rademacher(cell: CellInfo, eps: float, delta: float) -> float | None:
    """A shape here, as the theorem has no intercept and the SVM has one."""
    ratio = cell.radius_over_margin_squared
    if not ratio or not cell.separates:
        return None
    return ((2 * math.sqrt(ratio) + 3 * math.sqrt(math.log(2 / delta) / 2)) / eps) ** 2


_EHKV = "Ehrenfeucht, Haussler, Kearns and Valiant 1989"
BOUNDS = (
    Bound("pac_shape", "lower", "shape", "(d + ln(1/δ))/ε", _EHKV, _pac_shape),
    Bound("lower_vc", "lower", "bound", "(VC − 1)/(32ε)", _EHKV, _lower_vc),
    Bound("lower_confidence", "lower", "bound", "(1 − ε)·ln(1/δ)/ε", _EHKV, _lower_confidence),
    Bound(
        "lower_agnostic",
        "lower",
        "bound",
        "VC/(320ε²)",
        "Anthony and Bartlett 1999",
        _lower_agnostic,
    ),
    Bound(
        "upper_consistent",
        "upper",
        "bound",
        "(4·log₂(2/δ) + 8·VC·log₂(13/ε))/ε",
        "Blumer, Ehrenfeucht, Haussler and Warmuth 1989",
        _upper_consistent,
    ),
    Bound(
        "upper_svm",
        "upper",
        "bound",
        "2·VC + 2(VC·ln 4 + ln(1/δ))/ε",
        "Bousquet, Hanneke, Moran and Zhivotovskiy 2020",
        _upper_svm,
    ),
    Bound(
        "upper_scenario",
        "upper",
        "bound",
        "min{N: P[Binomial(N, ε) < VC] ≤ δ}",
        "Campi and Garatti 2008",
        _upper_scenario,
    ),
    Bound(
        "margin_optimal",
        "upper",
        "shape",
        "(R²/γ² + ln(1/δ))/ε",
        "Hanneke and Kontorovich 2021",
        _margin_optimal,
    ),
    Bound(
        "margin_rademacher",
        "upper",
        "shape",
        "(2R/γ + 3√(ln(2/δ)/2))²/ε²",
        "Bartlett and Mendelson 2002",
        _margin_rademacher,
    ),
)


def bounds_at(point: Point) -> Iterator[tuple[Bound, float]]:
    """Each bound whose conditions hold at this point, with its N."""
    cell = point.measured.cell
    if cell.loss != "zero_one":  # all of these are theorems about two classes
        return
    # A theorem speaks of the excess over the true Lp(H), not over a number of the user's.
    true_excess = point.measured.best.value == cell.best_risk
    for bound in BOUNDS:
        samples = bound.samples(cell, point.eps, point.delta)
        if samples and (bound.kind == "shape" or true_excess):
            yield bound, samples


def least_upper_bound(point: Point) -> tuple[Bound, float] | None:
    """The proved upper bound that asks for the fewest samples, with that number."""
    proved = [
        (bound, float(math.ceil(samples)))
        for bound, samples in bounds_at(point)
        if bound.side == "upper" and bound.kind == "bound"
    ]
    return min(proved, key=lambda pair: pair[1], default=None)


def bounds_table(grid: Grid) -> pd.DataFrame:
    """One row for each answer and each bound that applies to it."""
    records = (record for point in grid.points() for record in _records(grid, point))
    return grid.table(records, _COLUMNS)


def _records(grid: Grid, point: Point) -> Iterator[Record]:
    n, low, high = point.estimate.whole
    for bound, samples in bounds_at(point):
        yield grid.keys_of(point.measured) | {
            "eps": point.eps,
            "delta": point.delta,
            "bound": bound.name,
            "side": bound.side,
            "kind": bound.kind,
            "n_bound": samples,
            "ratio": n / samples,
            "ratio_low": low / samples,
            "ratio_high": high / samples,
            "status": point.estimate.status,
            "statement": bound.statement,
            "source": bound.source,
            "cell": point.measured.cell.id,
        }


def bound_warnings(grid: Grid) -> Iterator[str]:
    """A warning if some N lies, with its whole interval, above a bound that is proved for it."""
    beyond = []
    for point in grid.points():
        upper = least_upper_bound(point)
        if upper and point.estimate.whole[1] > upper[1]:
            beyond.append((point, *upper))
    if not beyond:
        return
    point, bound, samples = max(beyond, key=lambda each: each[0].estimate.whole[1] / each[2])
    name = describe(grid.keys_of(point.measured), telling_keys(grid))
    others = f" So do {len(beyond) - 1} more rows." if len(beyond) > 1 else ""
    yield (
        f"N is at least {point.estimate.whole[1]:,.0f} ({name}; ε={point.eps:g}, "
        f"δ={point.delta:g}), which contradicts the proved bound {bound.name} of {samples:,.0f}."
        f"{others} Do not rely on it: look for failed or unconverged fits, badly scaled inputs, "
        "or a boundary_degree that the labels do not have."
    )
