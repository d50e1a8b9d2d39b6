"""Bounds on N for the 0–1 loss, each given only where its conditions hold.

To add one, write its formula as a function and decorate it with `_bound`.
"""

import bisect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd
from scipy import special

from ksvm_exp.analysis.grid import Grid, Point, Record
from ksvm_exp.store.schema import CellInfo

Formula = Callable[[CellInfo, float, float], float | None]  # N at ε and δ, or None if it is silent

_EHKV = "Ehrenfeucht, Haussler, Kearns and Valiant 1989"
_BEHW = "Blumer, Ehrenfeucht, Haussler and Warmuth 1989"
_BHMZ = "Bousquet, Hanneke, Moran and Zhivotovskiy 2020"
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
    samples: Formula


BOUNDS: list[Bound] = []


def _bound(side: str, kind: str, statement: str, source: str) -> Callable[[Formula], Formula]:
    """Enter the decorated formula in `BOUNDS`, under the function's name."""

    def enter(samples: Formula) -> Formula:
        BOUNDS.append(Bound(samples.__name__, side, kind, statement, source, samples))
        return samples

    return enter


@_bound("lower", "shape", "(d + ln(1/δ))/ε", _EHKV)
def pac_shape(cell: CellInfo, eps: float, delta: float) -> float:
    return (cell.labels["d"] - math.log(delta)) / eps


@_bound("lower", "bound", "(VC − 1)/(32ε)", _EHKV)
def lower_vc(cell: CellInfo, eps: float, delta: float) -> float | None:
    if cell.vc_dimension is None or eps > 1 / 8 or delta > 1 / 100:
        return None
    return (cell.vc_dimension - 1) / (32 * eps)


@_bound("lower", "bound", "(1 − ε)·ln(1/δ)/ε", _EHKV)
def lower_confidence(cell: CellInfo, eps: float, delta: float) -> float | None:
    return None if lower_vc(cell, eps, delta) is None else (eps - 1) / eps * math.log(delta)


@_bound("lower", "bound", "VC/(320ε²)", "Anthony and Bartlett 1999")
def lower_agnostic(cell: CellInfo, eps: float, delta: float) -> float | None:
    if cell.vc_dimension is None or cell.best_risk == 0 or max(eps, delta) >= 1 / 64:
        return None
    return cell.vc_dimension / (320 * eps**2)


@_bound("upper", "bound", "(4·log₂(2/δ) + 8·VC·log₂(13/ε))/ε", _BEHW)
def upper_consistent(cell: CellInfo, eps: float, delta: float) -> float | None:
    if cell.vc_dimension is None or not cell.separates:
        return None
    return (4 * math.log2(2 / delta) + 8 * cell.vc_dimension * math.log2(13 / eps)) / eps


@_bound("upper", "bound", "2·VC + 2(VC·ln 4 + ln(1/δ))/ε", _BHMZ)
def upper_svm(cell: CellInfo, eps: float, delta: float) -> float | None:
    if cell.vc_dimension is None or not cell.separates:
        return None
    return 2 * cell.vc_dimension + 2 * (cell.vc_dimension * math.log(4) - math.log(delta)) / eps


@_bound("upper", "bound", "min{N: P[Binomial(N, ε) < VC] ≤ δ}", "Campi and Garatti 2008")
def upper_scenario(cell: CellInfo, eps: float, delta: float) -> float | None:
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


@_bound("upper", "shape", "(R²/γ² + ln(1/δ))/ε", "Hanneke and Kontorovich 2021")
def margin_optimal(cell: CellInfo, eps: float, delta: float) -> float | None:
    ratio = cell.radius_over_margin_squared
    return (ratio - math.log(delta)) / eps if ratio and cell.separates else None


@_bound("upper", "shape", "(2R/γ + 3√(ln(2/δ)/2))²/ε²", "Bartlett and Mendelson 2002")
def margin_rademacher(cell: CellInfo, eps: float, delta: float) -> float | None:
    """Only a shape, as the theorem has no intercept and the SVM has one."""
    ratio = cell.radius_over_margin_squared
    if not ratio or not cell.separates:
        return None
    return ((2 * math.sqrt(ratio) + 3 * math.sqrt(math.log(2 / delta) / 2)) / eps) ** 2


@_bound("upper", "bound", "4R²/(γ²εδ)", "Vapnik and Chapelle 2000")
def upper_leave_one_out(cell: CellInfo, eps: float, delta: float) -> float | None:
    """A hard margin makes at most 4R²/γ² leave-one-out errors; docs/theory.md has the proof.

    So its mean risk is at most 4R²/γ² over N + 1, and Markov's inequality gives the tail.
    """
    ratio = cell.radius_over_margin_squared
    return 4 * ratio / (eps * delta) if ratio and cell.separates else None


def bounds_at(point: Point) -> Iterator[tuple[Bound, float]]:
    """Each bound whose conditions hold at this point, with its N."""
    cell = point.results.cell
    if cell.loss != "zero_one":  # all of these are theorems about two classes
        return
    # A theorem speaks of the excess over the true Lp(H), not over a number of the user's.
    true_excess = point.results.best.value == cell.best_risk
    for bound in BOUNDS:
        samples = bound.samples(cell, point.eps, point.delta)
        if samples and (bound.kind == "shape" or true_excess):
            yield bound, samples


def bounds_table(grid: Grid) -> pd.DataFrame:
    """One row for each answer and each bound that applies to it."""
    records = (record for point in grid.points() for record in _records(grid, point))
    return grid.table(records, _COLUMNS)


def _records(grid: Grid, point: Point) -> Iterator[Record]:
    n, low, high = point.estimate.rounded
    for bound, samples in bounds_at(point):
        yield grid.keys_of(point.results) | {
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
            "cell": point.results.cell.id,
        }


def exceeded_bounds(grid: Grid) -> list[tuple[Point, Bound, float]]:
    """The points whose whole interval lies above a proved upper bound, each with the least one."""
    exceeded = []
    for point in grid.points():
        proved = {
            bound: math.ceil(samples)
            for bound, samples in bounds_at(point)
            if (bound.side, bound.kind) == ("upper", "bound")
        }
        if proved and point.estimate.rounded[1] > min(proved.values()):
            least = min(proved, key=lambda bound: proved[bound])
            exceeded.append((point, least, float(proved[least])))
    return exceeded
