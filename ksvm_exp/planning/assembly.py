"""Put a plan's estimate into the fields and the curve of a Plan."""

import platform
from collections import Counter
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from ksvm_exp.planning import sentences
from ksvm_exp.planning.answer import LEVEL, QUANTILES
from ksvm_exp.planning.estimate import Estimate
from ksvm_exp.planning.forecast import MULTIPLES
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.planning.options import PlanOptions
from ksvm_exp.planning.preparation import PreparedPlan
from ksvm_exp.planning.result import Plan
from ksvm_exp.version import __version__

_PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn")
_STATUSES = ("one_class", "unconverged", "failed")
_COUNTS = ("trials", *_STATUSES)
_MEAN = ("mean_error", "mean_error_low", "mean_error_high")
_QUANTILE = ("quantile", "quantile_low", "quantile_high")
_GAIN = ("gain", "gain_low", "gain_high")
_ESTIMATES = (*_MEAN, *_QUANTILE, *_GAIN, "chance")


def assemble_plan(prepared: PreparedPlan, estimate: Estimate) -> Plan:
    table, options, measurement = prepared.table, prepared.options, estimate.measurement
    answer, curves = estimate.answer, estimate.curves
    curve = _curve_table(estimate, options)
    rungs = measurement.rungs if measurement else []
    statuses = sum((rung.statuses for rung in rungs), Counter[str]())
    versions = {"ksvm_exp": __version__, "python": platform.python_version()}
    unworded = Plan(
        question="",
        answer="",
        status=answer.status,
        n_star=answer.n_star,
        n_low=answer.n_low,
        n_high=answer.n_high,
        n_likely=answer.n_likely,
        level=LEVEL,
        target=None if options.target is None else float(options.target),
        delta=float(options.delta),
        metric=options.metric,
        learner=prepared.learner.name,
        preprocessing=prepared.learner.preprocessing(table),
        source=prepared.source,
        read_as=prepared.read_as,
        rows=table.rows,
        label=table.label,
        classes=table.class_counts,
        features=table.features,
        categorical=list(table.levels),
        ignored=list(table.ignored),
        ignored_because=table.ignored,
        groups=table.n_groups,
        baseline_error=measurement.baseline if measurement else None,
        measured_up_to=curves.rungs[-1].n if curves else None,
        gains=_gains(curve, table.rows),
        power_law=asdict(estimate.power_law) if estimate.power_law else None,
        fits={"total": statuses.total()} | {status: statuses[status] for status in _STATUSES},
        first_error=next((rung.first_error for rung in rungs if rung.first_error), None),
        warnings=prepared.warnings + estimate.warnings,
        options=prepared.stored_options,
        command=prepared.command,
        fingerprint=table.fingerprint(),
        versions=versions | {package: version(package) for package in _PACKAGES},
        curve=curve,
    )
    return replace(
        unworded, question=sentences.question(unworded), answer=sentences.answer(unworded)
    )


def _curve_table(estimate: Estimate, options: PlanOptions) -> pd.DataFrame:
    """One row a size. Only measured rows have counts and an `observed_error`."""
    measurement, curves = estimate.measurement, estimate.curves
    rows: dict[int, dict[str, Any]] = {}
    for rung in measurement.rungs if measurement else []:
        rows[rung.n] = {"kind": "measured", "trials": rung.trials, "observed_error": rung.mean}
        rows[rung.n].update({status: rung.statuses[status] for status in _STATUSES})
    if measurement and curves:
        draws = {_MEAN: curves.mean, _QUANTILE: curves.quantile}
        if measurement.rows in curves.sizes:
            draws[_GAIN] = curves.gain_over(measurement.rows)
        columns: dict[str, Any] = {}
        for names, values in draws.items():
            columns.update(zip(names, np.quantile(values, QUANTILES, axis=0), strict=True))
        if options.target_error is not None:
            columns["chance"] = curves.chance(options.target_error)
        for place, n in enumerate(curves.sizes):
            row = rows.setdefault(int(n), {"kind": "extrapolated"})
            row.update({name: values[place] for name, values in columns.items()})

    types = {"n": "int64", "kind": "str"} | dict.fromkeys(_COUNTS, "Int64")
    types |= dict.fromkeys(("observed_error", *_ESTIMATES), "float64")
    table = pd.DataFrame([{"n": n} | row for n, row in rows.items()], columns=list(types))
    table = table.astype(types)
    # A numeric label may be of any size, so only shares are cut to a number of decimals.
    return table.round({"chance": 6} if METRICS[options.metric].numeric_label else 6)


def _gains(curve: pd.DataFrame, rows: int) -> list[dict[str, Any]]:
    """What to expect from the table's rows, and from 2, 4 and 10 times as many."""
    by_size = curve.set_index("n")[list(_ESTIMATES)]
    return [
        {"times": times, "n": times * rows} | by_size.loc[times * rows].dropna().to_dict()
        for times in MULTIPLES
        if times * rows in by_size.index
    ]
