"""A plan's numbers: the fields of plan.json, and the table of curve.csv."""

import math
import platform
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ksvm_exp.planning.answer import DIFFERENCE_COLUMNS, RowEstimate, fit_power_law
from ksvm_exp.planning.forecast import (
    LEVEL,
    MULTIPLES,
    QUANTILES,
    RUNGS_TO_EXTRAPOLATE,
    PosteriorCurves,
    band_columns,
)
from ksvm_exp.planning.measure import Experiment, Rung
from ksvm_exp.version import __version__

_PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn")
_STATUSES = ("one_class", "unconverged", "failed")
_ESTIMATES = [
    *band_columns("mean_error"),
    *band_columns("quantile"),
    *band_columns("gain"),
    "chance",
]


@dataclass(frozen=True, repr=False, eq=False)
class PlanRecord:
    """The data of a `Plan`, which documents it. Its text, figure and page are made from this."""

    question: str
    answer: str
    status: str
    n_star: int | None
    n_low: int | None
    n_high: int | None
    level: float
    target: float | None
    delta: float
    metric: str
    learner: str
    source: str
    read_as: str
    rows: int
    label: str
    classes: dict[str, int]
    features: list[str]
    categorical: list[str]
    ignored: list[str]
    ignored_because: dict[str, str]
    groups: int
    baseline_error: float | None
    measured_up_to: int | None
    gains: list[dict[str, Any]]
    power_law: dict[str, Any] | None
    fits: dict[str, int]
    first_error: str | None
    warnings: list[str]
    options: dict[str, Any]
    command: str | None
    fingerprint: str
    versions: dict[str, str]
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    directory: Path | None = None
    n_likely: int | None = None
    preprocessing: str = ""
    more_rows: int | None = None
    at_n_likely: dict[str, Any] | None = None
    test_precision: float | None = None
    test_rows: int | None = None
    group_column: str | None = None
    plans: Mapping[str, Self] = field(default_factory=dict)
    differences: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=DIFFERENCE_COLUMNS)
    )

    @property
    def each(self) -> list[Self]:
        """The plan of each learner, be there one or several."""
        return list(self.plans.values()) or [self]

    def to_dict(self) -> dict[str, Any]:
        """The fields of plan.json."""
        skipped = ("curve", "differences", "directory")
        record = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in skipped}
        return record | {"plans": {name: plan.to_dict() for name, plan in self.plans.items()}}


def numbers_of(estimate: RowEstimate) -> dict[str, Any]:
    """The fields of one learner's plan that follow from its experiment."""
    experiment, measurement, curves = estimate.experiment, estimate.measurement, estimate.curves
    table, options, n_likely = experiment.table, experiment.options, estimate.answer.n_likely
    curve = _curve_table(estimate)
    by_size = curve.set_index("n")[_ESTIMATES]
    gains = [
        {"times": times, "n": n} | by_size.loc[n].dropna().to_dict()
        for times in MULTIPLES
        if (n := times * table.rows) in by_size.index
    ]
    fits = sorted(estimate.fits, key=lambda fit: fit.n)
    statuses = Counter(fit.status for fit in fits)
    versions = {"ksvm_exp": __version__, "python": platform.python_version()}
    numbers = asdict(estimate.answer) | {
        "level": LEVEL,
        "target": None if options.target is None else float(options.target),
        "delta": float(options.delta),
        "metric": options.metric,
        "learner": experiment.learner.name,
        "rows": table.rows,
        "label": table.label,
        "classes": table.class_counts,
        "features": table.features,
        "categorical": list(table.levels),
        "ignored": list(table.ignored),
        "ignored_because": table.ignored,
        "groups": table.n_groups,
        "group_column": table.group_column,
        "baseline_error": measurement.baseline if measurement else None,
        "measured_up_to": curves.rungs[-1].n if curves else None,
        "gains": gains,
        "power_law": curves and _power_law(curves),
        "fits": {"total": statuses.total()} | {status: statuses[status] for status in _STATUSES},
        "first_error": next((fit.error for fit in fits if fit.error), None),
        "fingerprint": table.fingerprint(),
        "versions": versions | {package: version(package) for package in _PACKAGES},
        "curve": curve,
    }
    if curves and n_likely:
        columns = _estimates(curves.at(n_likely), curves, experiment).iloc[0].to_dict()
        numbers["at_n_likely"] = {"n": n_likely} | columns
        numbers["more_rows"] = max(n_likely - table.rows, 0)
    if curves:
        today = gains[0]["mean_error"] if gains else curves.rungs[-1].mean
        numbers |= _test_set(curves.rungs[-1], today, experiment)
    return numbers


def _power_law(curves: PosteriorCurves) -> dict[str, float] | None:
    """A description of the upper rungs' mean errors. The answer does not rest on it."""
    if len(curves.rungs) < RUNGS_TO_EXTRAPOLATE:
        return None
    sizes, noise = curves.sizes[: len(curves.rungs)], np.sqrt(np.diag(curves.covariance))
    return fit_power_law(sizes[-7:], curves.measured[-7:], noise[-7:])


def _test_set(top: Rung, error: float, experiment: Experiment) -> dict[str, Any]:
    """The half-width h that is wanted, and the (1.96·s/h)² rows that give it, in whole groups."""
    table = experiment.table
    variance, group_rows = top.row_variance, table.rows / table.n_groups
    if np.isfinite(experiment.metric.largest) and min(top.mean, variance) < 1e-12:
        # No spread was seen, as with no errors or a constant rule. That does not show that there
        # is none, so take the binomial variance, with at least one wrong group.
        error = max(error, 1 / (table.n_groups + 1))
        share = min(error, 0.5)
        variance = share * (1 - share) * group_rows
    precision = float(experiment.options.test_precision or error / 10)
    if not precision > 0:
        return {}
    rows = max(math.ceil(min(1.959964 * math.sqrt(variance) / precision, 1e15) ** 2), 1)
    if table.group_column:
        rows = round(math.ceil(rows / group_rows) * group_rows)
    return {"test_precision": precision, "test_rows": rows}


def _estimates(curves: PosteriorCurves, whole: PosteriorCurves, of: Experiment) -> pd.DataFrame:
    """The estimates at each size of `curves`. Gains are over `whole` at the table's rows."""
    draws = {"mean_error": curves.mean, "quantile": curves.quantile}
    if of.table.rows in whole.sizes:
        draws["gain"] = whole.mean[:, whole.sizes == of.table.rows] - curves.mean
    columns = pd.DataFrame(index=curves.sizes.astype(int))
    for name, values in draws.items():
        columns[band_columns(name)] = np.quantile(values, QUANTILES, axis=0).T
    if of.options.target_error is not None:
        columns["chance"] = curves.chance(of.options.target_error)
    return columns


def _curve_table(estimate: RowEstimate) -> pd.DataFrame:
    """One row a size. Only measured rows have counts and an `observed_error`."""
    measurement, curves, experiment = estimate.measurement, estimate.curves, estimate.experiment
    counts = Counter((fit.n, fit.status) for fit in estimate.fits)
    rows: dict[Any, dict[Any, Any]] = {}
    for rung in measurement.rungs if measurement else []:
        rows[rung.n] = {"kind": "measured", "trials": rung.trials, "observed_error": rung.mean}
        rows[rung.n].update({status: counts[rung.n, status] for status in _STATUSES})
    if curves:
        for n, estimates in _estimates(curves, curves, experiment).to_dict("index").items():
            rows.setdefault(n, {"kind": "extrapolated"}).update(estimates)

    types = {"n": "int64", "kind": "str"} | dict.fromkeys(("trials", *_STATUSES), "Int64")
    types |= dict.fromkeys(("observed_error", *_ESTIMATES), "float64")
    table = pd.DataFrame([{"n": n} | row for n, row in rows.items()], columns=list(types))
    # A numeric label may be of any size, so only shares are cut to a number of decimals.
    return table.astype(types).round({"chance": 6} if experiment.metric.numeric_label else 6)
