"""How N grows with 1/ε, d and ln(1/δ), with intervals from resampling whole trials."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from ksvm_exp.analysis import laws
from ksvm_exp.analysis.evidence import RESAMPLES, Floats
from ksvm_exp.analysis.grid import Grid, Point, Record
from ksvm_exp.analysis.laws import Parameter
from ksvm_exp.analysis.mean_curve import mean_curve_records
from ksvm_exp.analysis.wording import Row, span
from ksvm_exp.losses import ZeroOne

_COLUMNS = [
    "eps",
    "delta",
    "law",
    "range",
    "parameter",
    "estimate",
    "low",
    "high",
    "status",
    "window",
    "start",
    "stop",
    "prefactor",
    "offset",
    "family",
    "points",
    "fits",
]

# What each axis reads from a point, in the direction in which the problem gets harder.
_AXES: dict[str, Callable[[Point], float]] = {
    "eps": lambda point: 1 / point.eps,
    "delta": lambda point: -math.log(point.delta),
    "d": lambda point: point.d,
    "features": lambda point: point.measured.cell.vc_dimension or 0,
    "R²/γ²": lambda point: point.measured.cell.radius_over_margin_squared or 0,
}


def growth_table(grid: Grid) -> pd.DataFrame:
    table = grid.table([*_Growth(grid).records(), *mean_curve_records(grid)], _COLUMNS)
    numbers = dict.fromkeys(("d", "eps", "delta", "start", "stop"), "float64")
    return table.astype(numbers | {"points": "int64", "fits": "boolean"})


def is_bent(fit: Row) -> bool:
    """Whether a row of growth.csv belongs to a law that was checked and does not fit."""
    return pd.notna(fit["fits"]) and not fit["fits"]


def rows_about(table: pd.DataFrame, fit: Row) -> pd.DataFrame:
    """The rows of growth.csv or verdicts.csv that hold the same things fixed as this row."""
    columns = list(table.columns)
    same = np.ones(len(table), dtype=bool)
    for key in [*columns[: columns.index("delta") + 1], "family"]:
        same &= (table[key].isna() if pd.isna(fit[key]) else table[key] == fit[key]).to_numpy()
    return table[same]


def local_exponents(growth: pd.DataFrame, fit: Row) -> pd.DataFrame:
    """The slopes between neighbouring points, which stand in for a power law that does not fit."""
    local = growth[growth["law"] == fit["law"].replace("power_", "local_")]
    return rows_about(local[(local["start"] >= fit["start"]) & (local["stop"] <= fit["stop"])], fit)


def resolved_window(points: Sequence[Point], axes: Sequence[str]) -> list[Point]:
    """Trim the worst edge of the grid until every row left is resolved.

    Unresolved rows are the largest ones, so dropping them one by one would bias an exponent.
    """
    points = list(points)
    while not all(point.estimate.resolved for point in points):
        edges = []
        for axis in axes:
            position = _AXES[axis]
            values = {position(point) for point in points}
            if len(values) > 1:
                for end in (max(values), min(values)):
                    edges.append([point for point in points if position(point) == end])
        worst = set(max(edges, key=_unresolved_share, default=points))
        points = [point for point in points if point not in worst]
    return points


def _unresolved_share(points: list[Point]) -> float:
    return sum(not point.estimate.resolved for point in points) / len(points)


def grouped(points: Iterable[Point], key: Callable[[Point], Hashable]) -> list[list[Point]]:
    groups: dict[Hashable, list[Point]] = {}
    for point in points:
        groups.setdefault(key(point), []).append(point)
    return list(groups.values())


def _all_but(point: Point, group: str) -> Hashable:
    """Shared by points that differ only in the parameters of one group's option."""
    labels = point.measured.cell.labels
    kept = [(key, value) for key, value in labels.items() if not key.startswith(f"{group}.")]
    return repr(kept), point.eps, point.delta


class _Growth:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._log_n = functools.cache(lambda p: p.measured.log_n(p.eps, p.delta))

    def records(self) -> Iterator[Record]:
        points = list(self.grid.points())
        for family in grouped(points, lambda p: p.measured.cell.family):
            for group in grouped(family, lambda p: (p.d, p.delta)):
                yield from self._power("power_eps", group, "eps")
            for group in grouped(family, lambda p: (p.eps, p.delta)):
                yield from self._power("power_d", group, "d")
            for group in grouped(family, lambda p: (p.d, p.eps)):
                yield from self._power("power_delta", group, "delta")
            if family[0].measured.cell.loss == ZeroOne.name:  # these shapes are for two classes
                yield from self._joint(family)
        for law, axis, varied in (
            ("power_features", "features", "kernel"),
            ("power_margin", "R²/γ²", "distribution"),
        ):
            eligible = [point for point in points if _AXES[axis](point)]
            for group in grouped(eligible, functools.partial(_all_but, group=varied)):
                if len(group) == len({_AXES[axis](point) for point in group}) > 1:
                    yield from self._power(law, group, axis)

    def _power(self, law: str, group: list[Point], axis: str) -> Iterator[Record]:
        fit = laws.fit_offset_power if axis == "delta" else laws.fit_power
        fixed = self._fixed(group, [axis])
        resolved = sorted(resolved_window(group, [axis]), key=_AXES[axis])

        def record(law: str, window: str, part: list[Point], fitted: Parameter) -> Record:
            shown = _shown(part, axis) or [math.nan]
            ends = {"start": min(shown), "stop": max(shown)}
            return fixed | _fitted(law, window, part, [axis], fitted) | ends

        windows = {"all": resolved}
        if axis == "d" and len(resolved) > 2:
            windows["upper half"] = _upper_half(group, resolved)
        bent = False
        for window, part in windows.items():
            exponent = fit(_values(part, axis), self._matrix(part))
            bent = bent or exponent.fits is False
            yield record(law, window, part, exponent)
        if bent:
            for pair in map(list, itertools.pairwise(resolved)):
                slope = laws.fit_power(_values(pair, axis), self._matrix(pair))
                yield record(law.replace("power_", "local_"), "local", pair, slope)

    def _joint(self, family: list[Point]) -> Iterator[Record]:
        axes = ["d", "eps", "delta"]
        fixed, resolved = self._fixed(family, axes), resolved_window(family, axes)
        d, eps, delta = (np.array(_shown(resolved, axis), dtype=np.float64) for axis in axes)
        log_n, numerator = self._matrix(resolved), d - np.log(delta)
        for law, parameters in (
            ("pac", laws.fit_constant(numerator / eps, log_n)),
            ("pac_split", laws.fit_terms(d, eps, delta, log_n)),
            ("agnostic", laws.fit_constant(numerator / eps**2, log_n)),
        ):
            for parameter in parameters:
                yield fixed | _fitted(law, "all", resolved, axes, parameter)

    def _fixed(self, group: list[Point], axes: list[str]) -> Record:
        """The keys that a law holds fixed; those that it runs over are empty."""
        cells = list(dict.fromkeys(point.measured for point in group))
        families = {measured.cell.family for measured in cells}
        fixed = self.grid.keys_of(*cells) | {"eps": group[0].eps, "delta": group[0].delta}
        fixed["family"] = families.pop() if len(families) == 1 else None
        return {key: None if key in axes else value for key, value in fixed.items()}

    def _matrix(self, points: list[Point]) -> Floats:
        return np.array([self._log_n(point) for point in points]).reshape(-1, RESAMPLES + 1).T


def _upper_half(group: list[Point], resolved: list[Point]) -> list[Point]:
    """The resolved points in the upper half of the values of d, or else the last three."""
    dimensions = sorted({point.d for point in group})
    least = dimensions[laws.upper_half(len(dimensions))][0]
    return [point for point in resolved if point.d >= min(least, resolved[-3].d)]


def _fitted(law: str, window: str, points: list[Point], axes: list[str], fit: Parameter) -> Record:
    return vars(fit) | {
        "law": law,
        "window": window,
        "parameter": fit.name,
        "range": ", ".join(span(axis, _shown(points, axis)) for axis in axes) if points else "",
        "points": len({tuple(_AXES[axis](point) for axis in axes) for point in points}),
    }


def _values(points: list[Point], axis: str) -> Floats:
    return np.array([_AXES[axis](point) for point in points], dtype=np.float64)


def _shown(points: Sequence[Point], axis: str) -> list[float]:
    """The axis as the user gave it: ε, and not 1/ε."""
    if axis in ("eps", "delta"):
        return [getattr(point, axis) for point in points]
    return [_AXES[axis](point) for point in points]
