"""The growth laws: N against 1/ε, d and ln(1/δ), and the mean risk against N.

Each is fitted by least squares to `log_n`, which has one column for each point. Its row 0 is
measured and its other rows are resamples, which give the intervals and a test of fit.
"""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np
import pandas as pd

from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.analysis.grid import Grid, Point, Record, grouped
from ksvm_exp.analysis.resampling import RESAMPLES, Floats, Resampled, Z, root_mean_square
from ksvm_exp.scorers import scorer_named

_EXPONENTS = np.linspace(0.02, 3, 597)
_NO_SPREAD = 1e-9  # absolute, as no parameter has a unit
_MISFIT_THAT_MATTERS = math.log(1.1)
_SAMPLING_SHARE = 0.99  # a run has many laws, and few of the true ones should be rejected
_SAMPLES_PER_DIMENSION = 10  # from here on the mean risk is compared with c·d/N

_COLUMNS = ["eps", "delta", "law", "range", "parameter", "estimate", "low", "high", "status"]
_COLUMNS += ["window", "start", "stop", "prefactor", "offset", "family", "points", "fits"]

# A point's value on each axis, as the user gave it.
_AXES: dict[str, Callable[[Point], float]] = {
    "eps": lambda point: point.eps,
    "delta": lambda point: point.delta,
    "d": lambda point: point.d,
    "features": lambda point: point.results.cell.vc_dimension or 0,
    "R²/γ²": lambda point: point.results.cell.radius_over_margin_squared or 0,
}
_GRID_AXES = ("d", "eps", "delta")


@dataclass(frozen=True)
class Parameter:
    """A derived number. It has limits only if its status is "resolved"."""

    name: str
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    status: str = "not_identified"
    prefactor: float = math.nan
    offset: float = math.nan
    fits: bool | None = None  # of its law; None where there is no point to spare for a check
    chance_share: float = 0.0  # how much of its law's squared misfit chance could explain

    @property
    def resolved(self) -> bool:
        return self.status == "resolved"


def summarise(name: str, values: Floats, logged: bool = False) -> Parameter:
    """Return the bootstrap's normal interval, θ ± 1.96·√mean((θ* − θ)²), for values [θ, θ*, …].

    Percentiles of resampled quantiles are ragged, and cover less. A number that no resample
    moves has an error that the resampling cannot see, and gets no interval.
    """
    spread = root_mean_square(values[1:] - values[0])
    limits = values[0] + np.array([0, -Z, Z]) * spread
    estimate, low, high = (np.exp(limits) if logged else limits).tolist()
    if spread < _NO_SPREAD:
        return Parameter(name, estimate, status="no_spread")
    return Parameter(name, estimate, low, high, "resolved")


def _tested(parameter: Parameter, residuals: Floats, parameters: int) -> Parameter:
    """Add the test of fit. It fails if the largest relative residual is over 10% and no chance."""
    if residuals.shape[1] <= parameters:
        return parameter
    misfit = np.abs(residuals[0]).max()
    by_chance = np.quantile(np.abs(residuals[1:] - residuals[0]).max(axis=1), _SAMPLING_SHARE)
    if misfit <= max(by_chance, _MISFIT_THAT_MATTERS):
        return replace(parameter, fits=True)
    return replace(parameter, fits=False, chance_share=(by_chance / misfit) ** 2)


def fit_power(x: Floats, log_n: Floats) -> Parameter:
    """Fit N = prefactor · x^exponent, as a line on log–log axes."""
    if len(set(x)) < 2:
        return Parameter("exponent")
    centred = np.log(x) - np.log(x).mean()
    exponents = (log_n * centred).sum(axis=1) / (centred**2).sum()
    residuals = log_n - log_n.mean(axis=1, keepdims=True) - np.outer(exponents, centred)
    with np.errstate(over="ignore"):
        prefactor = float(np.exp(log_n[0].mean() - exponents[0] * np.log(x).mean()))
    return _tested(replace(summarise("exponent", exponents), prefactor=prefactor), residuals, 2)


def fit_offset_power(x: Floats, log_n: Floats) -> Parameter:
    """Fit N = offset + prefactor · x^exponent, by least relative squares on a grid of exponents."""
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
    return _tested(replace(exponent, prefactor=prefactor, offset=offset), residuals, 3)


def fit_constant(shape: Floats, log_n: Floats) -> list[Parameter]:
    """Fit N = c · shape. `miss_factor` is exp of the residuals' standard deviation in ln N."""
    if not len(shape):
        return [Parameter("c"), Parameter("miss_factor")]
    log_ratios = log_n - np.log(shape)
    c = summarise("c", log_ratios.mean(axis=1), logged=True)
    if len(shape) == 1:
        return [c, Parameter("miss_factor")]
    miss = summarise("miss_factor", log_ratios.std(axis=1), logged=True)
    c = _tested(c, log_ratios - log_ratios.mean(axis=1, keepdims=True), 1)
    return [c, replace(miss, low=max(miss.low, 1), fits=c.fits)]


def fit_sum(names: Sequence[str], terms: Floats, log_n: Floats) -> tuple[list[Parameter], float]:
    """Fit N = Σ cⱼ·terms[:, j] by least relative squares. Return the cⱼ, and the largest miss."""
    basis, relative = terms / np.exp(log_n[0])[:, None], np.exp(log_n - log_n[0])
    coefficients = relative @ np.linalg.pinv(basis).T
    residuals = relative - coefficients @ basis.T
    fitted = [_tested(c, residuals, len(names)) for c in map(summarise, names, coefficients.T)]
    return fitted, np.abs(residuals[0]).max()


def fit_terms(d: Floats, eps: Floats, delta: Floats, log_n: Floats) -> list[Parameter]:
    """Fit N = (a·d + b·ln(1/δ) + c)/ε."""
    varied = {name: x for name, x in (("a", d), ("b", -np.log(delta))) if len(set(x)) > 1}
    terms = np.column_stack([*varied.values(), np.ones_like(d)])
    parameters = {name: Parameter(name) for name in "abc"}
    # In a ragged grid δ may change only together with d, and then nothing tells a from b.
    if varied and np.linalg.matrix_rank(terms) == terms.shape[1]:
        *slopes, constant = fit_sum([*varied, "c"], terms / eps[:, None], log_n)[0]
        parameters |= {slope.name: slope for slope in slopes}
        if len(varied) == 2:  # a term that does not vary hides in the constant
            parameters["c"] = constant
    return list(parameters.values())


def upper_half(count: int) -> slice:
    """Return the window for a claim about large values: their upper half, but at least three."""
    return slice(max(min(count // 2, count - 3), 0), None)


@dataclass(frozen=True, eq=False)
class FittedLaw:
    """One law, fitted over one window. Each of its parameters is a row of growth.csv."""

    name: str
    axis: str | None  # a key of _AXES or "n"; None for a law in d, ε and δ together
    cells: tuple[CellResults, ...]
    held: Record  # the key columns, eps and delta; None for those that it runs over
    points: tuple[Point, ...] = ()  # all that it could run over; none for a law of the mean risk
    window: str = "all"  # or "upper half", or "local" for a slope between two neighbours
    # The values that were fitted: on each axis, one for each point of the window.
    coordinates: dict[str, list[float]] = field(default_factory=dict)
    parameters: dict[str, Parameter] = field(default_factory=dict)
    local: tuple["FittedLaw", ...] = ()  # the slopes inside its window, if it lacks fit
    left_out: frozenset[str] = frozenset()  # why measured points were kept out of the window

    @property
    def family(self) -> str | None:
        """The family of its cells, or None if it runs across families."""
        families = {results.cell.family for results in self.cells}
        return families.pop() if len(families) == 1 else None

    @property
    def subject(self) -> Hashable:
        """What it shares with the same law at other d, ε and δ: its family, or its held keys."""
        return self.family or tuple(v for key, v in self.held.items() if key not in _GRID_AXES)

    @property
    def exponent(self) -> Parameter:
        return self.parameters["exponent"]

    @property
    def fits(self) -> bool | None:
        """Whether it passes the test of fit; None where there is no point to spare for one."""
        return next((p.fits for p in self.parameters.values() if p.fits is not None), None)

    @property
    def lacks_fit(self) -> bool:
        return self.fits is False

    @property
    def n_points(self) -> int:
        return len(set(zip(*self.coordinates.values(), strict=True)))

    @property
    def values(self) -> tuple[float, ...]:
        """The values on its axis that were fitted, ascending."""
        return tuple(sorted(set(self.coordinates.get(self.axis or "", []))))

    @property
    def start(self) -> float:
        return min(self.values, default=math.nan)

    @property
    def stop(self) -> float:
        return max(self.values, default=math.nan)

    @property
    def swept(self) -> tuple[float, ...]:
        """The grid's values on its axis, ascending, whether or not N is resolved there."""
        if self.axis is None or not self.points:
            return self.values
        return tuple(sorted(set(map(_AXES[self.axis], self.points))))

    @property
    def fitted_points(self) -> list[Point]:
        """The points inside its window."""
        inside = set(zip(*self.coordinates.values(), strict=True))
        return [p for p in self.points if tuple(_AXES[a](p) for a in self.coordinates) in inside]

    def spans(self, other: "FittedLaw") -> bool:
        return self.start <= other.start and other.stop <= self.stop

    def record(self) -> Record:
        """Return the columns that all its rows in growth.csv and verdicts.csv share."""
        spans = [_span(axis, values) for axis, values in self.coordinates.items() if values]
        held = {key: math.nan if value is None else value for key, value in self.held.items()}
        return held | {
            "law": self.name,
            "range": ", ".join(spans) if spans or self.points else math.nan,
            "window": self.window,
            "start": self.start,
            "stop": self.stop,
            "family": self.family,
            "points": self.n_points,
        }


def _span(axis: str, values: Sequence[float]) -> str:
    """Format the `range` column of growth.csv, as in "d=8..128"."""
    ends = dict.fromkeys([min(values), max(values)])
    return f"{axis}=" + "..".join(f"{end:.0f}" if end >= 1e5 else f"{end:g}" for end in ends)


def fit_laws(grid: Grid) -> list[FittedLaw]:
    """Fit every law that applies, in the order of growth.csv."""
    fitted = list(_laws_of_n(grid))
    for results in grid.cells:
        held = grid.keys_of(results) | {"eps": None, "delta": None}
        if follows_mean_law(results):
            fitted.append(_fit_mean_risk(FittedLaw("mean_risk", "n", (results,), held)))
        fitted += _fit_power_n(FittedLaw("power_n", "n", (results,), held, window="upper half"))
    return fitted


def growth_table(grid: Grid, fitted: Sequence[FittedLaw]) -> pd.DataFrame:
    records = (
        law.record() | vars(parameter) | {"parameter": name}
        for law in fitted
        for name, parameter in law.parameters.items()
    )
    numbers = dict.fromkeys(("d", "eps", "delta", "start", "stop"), "float64")
    return grid.table(records, _COLUMNS).astype(numbers | {"points": "int64", "fits": "boolean"})


def _laws_of_n(grid: Grid) -> Iterator[FittedLaw]:
    def unfitted(name: str, axis: str | None, group: list[Point]) -> FittedLaw:
        cells = tuple(dict.fromkeys(point.results for point in group))
        held = grid.keys_of(*cells) | {"eps": group[0].eps, "delta": group[0].delta}
        held |= {key: None for key in _GRID_AXES if axis in (key, None)}
        return FittedLaw(name, axis, cells, held, tuple(group))

    points = list(grid.points())
    for family in grouped(points, lambda p: p.results.cell.family):
        for axis in ("eps", "d", "delta"):
            for group in grouped(family, attrgetter(*set(_GRID_AXES) - {axis})):
                yield from _fit_power(unfitted(f"power_{axis}", axis, group), axis)
        if scorer_named(family[0].results.cell.loss).zero_one_theorems:
            yield from _fit_pac_shapes(unfitted("pac", None, family))
    zero_one = [p for p in points if scorer_named(p.results.cell.loss).zero_one_theorems]
    for name, axis, varied in (
        ("power_features", "features", "kernel"),
        ("power_margin", "R²/γ²", "distribution"),
    ):
        eligible = filter(_AXES[axis], zero_one)
        for group in grouped(eligible, functools.partial(_all_but, varied)):
            if len(group) == len(set(map(_AXES[axis], group))) > 1:
                yield from _fit_power(unfitted(name, axis, group), axis)


def _all_but(group: str, point: Point) -> Hashable:
    """Return a key shared by points that differ only in the parameters of this config group."""
    labels = point.results.cell.labels
    kept = [(key, value) for key, value in labels.items() if not key.startswith(f"{group}.")]
    return repr(kept), point.eps, point.delta


def _difficulty(axis: str, point: Point) -> float:
    """Return the x of N ∝ x^exponent: 1/ε, ln(1/δ), or else the axis itself."""
    value = _AXES[axis](point)
    return 1 / value if axis == "eps" else -math.log(value) if axis == "delta" else value


def _fit_power(law: FittedLaw, axis: str) -> list[FittedLaw]:
    """Fit N along one axis: over all of it, and for d over its upper half too."""

    def over(points: Sequence[Point], window: str) -> FittedLaw:
        with_offset = axis == "delta" and window != "local"
        fit = fit_offset_power if with_offset else fit_power
        x = np.array([_difficulty(axis, point) for point in points], dtype=np.float64)
        coordinates = {axis: [_AXES[axis](point) for point in points]}
        exponent = fit(x, _log_n(points)) if len(points) > 1 else Parameter("exponent")
        return _with_fit(replace(law, window=window), coordinates, [exponent])

    law, usable = _usable(law, [axis], fewest=3 if axis == "delta" else 2)
    usable.sort(key=functools.partial(_difficulty, axis))
    windows = [over(usable, "all")]
    if axis == "d" and len(usable) > 2:
        least = min(law.swept[upper_half(len(law.swept))][0], usable[-3].d)
        windows.append(over([point for point in usable if point.d >= least], "upper half"))
    return _with_local_slopes(windows, (over(pair, "local") for pair in itertools.pairwise(usable)))


def _with_local_slopes(windows: list[FittedLaw], slopes: Iterator[FittedLaw]) -> list[FittedLaw]:
    """Where a power law lacks fit, add the slopes between neighbouring points."""
    misfits = [law for law in windows if law.lacks_fit]
    if not misfits:
        return windows
    local = [_allowing_for_selection(slope, misfits) for slope in slopes]
    inside = {law: tuple(each for each in local if law.spans(each)) for law in misfits}
    return [replace(law, local=inside.get(law, ())) for law in windows] + local


def _allowing_for_selection(slope: FittedLaw, misfits: list[FittedLaw]) -> FittedLaw:
    """Widen a local slope's interval, as it is shown only where a law seems not to fit.

    That selects the slopes which chance has pushed away from the law's (the winner's curse). So
    the interval also spans its James–Stein shift, chance_share·(the law's slope − this slope).
    """
    own, shifts = slope.exponent, [0.0]
    for law in filter(lambda law: law.spans(slope), misfits):
        fit = law.exponent
        expected = fit.estimate
        if law.axis == "delta":  # the offset flattens its slope
            x = -np.log(slope.values)
            n = np.maximum(fit.offset + fit.prefactor * x**fit.estimate, 1)
            expected = math.log(n[0] / n[1]) / math.log(x[0] / x[1])
        shifts.append(fit.chance_share * (expected - own.estimate))
    wider = replace(own, low=own.low + min(shifts), high=own.high + max(shifts))
    return replace(slope, name=slope.name.replace("power_", "local_"), parameters={own.name: wider})


def _fit_pac_shapes(law: FittedLaw) -> Iterator[FittedLaw]:
    """Fit the textbook's shapes for two classes, over d, ε and δ together."""
    law, usable = _usable(law, _GRID_AXES, fewest=1)
    coordinates = {axis: [_AXES[axis](point) for point in usable] for axis in _GRID_AXES}
    d, eps, delta = (np.array(values, dtype=np.float64) for values in coordinates.values())
    log_n, numerator = _log_n(usable), d - np.log(delta)
    for name, parameters in (
        ("pac", fit_constant(numerator / eps, log_n)),
        ("pac_split", fit_terms(d, eps, delta, log_n)),
        ("agnostic", fit_constant(numerator / eps**2, log_n)),
    ):
        yield _with_fit(replace(law, name=name), coordinates, parameters)


def _with_fit(
    law: FittedLaw, coordinates: dict[str, list[float]], parameters: list[Parameter]
) -> FittedLaw:
    """Complete a law. If points were left out, that is why a parameter is not identified."""
    by_name = {parameter.name: parameter for parameter in parameters}
    for name, parameter in by_name.items():
        if law.left_out and parameter.status == "not_identified":
            by_name[name] = replace(parameter, status=min(law.left_out))
    return replace(law, coordinates=coordinates, parameters=by_name)


def _usable(law: FittedLaw, axes: Sequence[str], fewest: int) -> tuple[FittedLaw, list[Point]]:
    """Return the points whose N is resolved and not too biased, and record any cause of bias."""
    points = _trimmed(law.points, axes, {p for p in law.points if not p.estimate.resolved})
    if len(points) < fewest:  # then there is no law to warn about
        return law, points
    biased = {p: status for p in points if (status := _resampled(p).status) != "resolved"}
    return replace(law, left_out=frozenset(biased.values())), _trimmed(points, axes, set(biased))


def _trimmed(points: Sequence[Point], axes: Sequence[str], unusable: set[Point]) -> list[Point]:
    """Trim the worst edge of the grid until every point left is usable.

    The unusable N are mostly the largest, so dropping them one by one would bias an exponent.
    """
    window = list(points)
    while unusable.intersection(window):
        edges = []
        for axis in axes:
            positions = {point: _difficulty(axis, point) for point in window}
            hardest, easiest = max(positions.values()), min(positions.values())
            if hardest > easiest:
                edges += [{p for p in window if positions[p] == end} for end in (hardest, easiest)]
        worst = max(edges, key=lambda edge: len(edge & unusable) / len(edge), default=set(window))
        window = [point for point in window if point not in worst]
    return window


def _resampled(point: Point) -> Resampled:
    # A law speaks of the true Lp(H). On a table, though, the learner's limit is the very target.
    beyond_limit = point.results.cell.population is None
    return point.results.log_n(point.eps, point.delta, beyond_limit)


def _log_n(points: Sequence[Point]) -> Floats:
    return np.array([_resampled(point).values for point in points]).reshape(-1, RESAMPLES + 1).T


def follows_mean_law(results: CellResults) -> bool:
    """Whether the conditions of Opper et al. (1990) hold, apart from a large d."""
    cell = results.cell
    return "mean_risk_law" in cell.facts and cell.separates and cell.linear


def _fit_mean_risk(law: FittedLaw) -> FittedLaw:
    """Fit mean risk = c·d/N, where Opper et al. (1990) give c → 0.50."""
    (results,) = law.cells
    d, plain = results.cell.labels["d"], results.plain
    unknown = _with_fit(law, {}, [Parameter("c")])
    if plain is None:
        return unknown
    large = plain.rungs >= _SAMPLES_PER_DIMENSION * d
    errors = np.vstack([np.zeros(len(large)), plain.resampled_mean_errors()])
    constants = ((plain.mean_risks()[0] + errors) * plain.rungs / d)[:, large]
    if not large.any() or np.isnan(constants).any():
        return unknown
    c = summarise("c", constants.mean(axis=1))
    if constants[0].min() > 0:
        logs = np.log(constants[0]) + constants / constants[0] - 1  # to first order
        c = replace(c, fits=fit_constant(np.ones(large.sum()), logs)[0].fits)
    return _with_fit(law, {"n": plain.rungs[large].tolist()}, [c])


def _fit_power_n(law: FittedLaw) -> list[FittedLaw]:
    """Fit mean excess = prefactor · N^(−exponent), over the upper half of the usable rungs."""
    logs = law.cells[0].log_mean_excess()
    rungs = list(itertools.takewhile(lambda n: logs[n].status == "resolved", logs))
    rungs = rungs[upper_half(len(rungs))]
    law = replace(law, left_out=frozenset(each.status for each in logs.values()) - {"resolved"})
    if len(rungs) < 2:
        return [_with_fit(law, {}, [Parameter("exponent")])]

    def over(sizes: Sequence[float], window: str) -> FittedLaw:
        log_means = np.column_stack([logs[int(n)].values for n in sizes])
        exponent = fit_power(1 / np.array(sizes), log_means)
        return _with_fit(replace(law, window=window), {"n": list(sizes)}, [exponent])

    slopes = (over(pair, "local") for pair in itertools.pairwise(rungs))
    return _with_local_slopes([over(rungs, law.window)], slopes)
