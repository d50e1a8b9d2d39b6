"""The tables that describe each cell: its rows, learning curve, tail and N(ε, δ)."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ksvm_exp.analysis.evidence import ROUNDING
from ksvm_exp.analysis.grid import Grid, Point, Record
from ksvm_exp.analysis.measured import Measured
from ksvm_exp.store.schema import TABLES

_CURVE = ["n", "trials", "mean_risk", "mean_risk_se", "risk_q05", "risk_q50", "risk_q95"]
_CURVE += ["mean_train_risk", "mean_n_support", "failed", "unconverged", "best_risk", "cell"]
_CURVE += ["predicted_risk", "prediction"]
_TAIL = ["n", "eps", "trials", "failures", "p", "p_low", "p_high", "method", "raw_failures", "cell"]
_COMPLEXITY = ["eps", "delta", "n_star", "n_low", "n_high", "status", "method", "best_risk"]
_COMPLEXITY += ["best_risk_source", "trials", "failed_fits", "unconverged_fits", "cell"]
_COMPLEXITY += ["checked_to"]


def trials_table(grid: Grid) -> pd.DataFrame:
    parts = [
        measured.trials.assign(
            **grid.keys_of(measured),
            excess=measured.trials["risk"] - measured.best.value,
            cell=measured.cell.id,
        )
        for measured in grid.cells
    ]
    columns = [*grid.keys, *TABLES["trials"].names, "excess", "cell"]
    return pd.concat(parts, ignore_index=True)[columns].infer_objects()


def curve_table(grid: Grid) -> pd.DataFrame:
    """Means and quantiles are over the fits that gave a rule; `failed` counts the rest."""
    parts = [
        _curve(measured).assign(**grid.keys_of(measured))
        for measured in grid.cells
        if not measured.trials.empty
    ]
    if not parts:
        return grid.table([], _CURVE)
    return pd.concat(parts, ignore_index=True)[[*grid.keys, *_CURVE]].infer_objects()


def _curve(measured: Measured) -> pd.DataFrame:
    rows, prediction = measured.trials, measured.cell.prediction
    rows = rows.assign(failed=rows["risk"].isna(), unconverged=rows["status"] == "unconverged")
    rungs = rows.groupby("n")
    risk = rungs["risk"]
    columns = {
        "trials": rungs.size(),
        "mean_risk": risk.mean(),
        "mean_risk_se": risk.sem(),
        "risk_q05": risk.quantile(0.05),
        "risk_q50": risk.quantile(0.5),
        "risk_q95": risk.quantile(0.95),
        "mean_train_risk": rungs["train_risk"].mean(),
        "mean_n_support": rungs["n_support"].mean(),
        "failed": rungs["failed"].sum(),
        "unconverged": rungs["unconverged"].sum(),
        "best_risk": measured.best.value,
        "cell": measured.cell.id,
        "prediction": prediction["method"] if prediction else None,
    }
    curve = pd.DataFrame(columns).reset_index()
    curve["predicted_risk"] = math.nan
    if prediction:
        from ksvm_exp.analysis.predicted import predicted_risks

        curve["predicted_risk"] = predicted_risks(prediction, curve["n"].to_numpy())
    return curve


def tail_table(grid: Grid) -> pd.DataFrame:
    records = (
        {**grid.keys_of(measured), **record, "eps": eps, "cell": measured.cell.id}
        for measured in grid.cells
        for eps in grid.eps_of(measured)
        for record in _tail_records(measured, eps)
    )
    return grid.table(records, _TAIL)


def _tail_records(measured: Measured, eps: float) -> Iterator[Record]:
    if plain := measured.plain:
        band, failures = plain.tails(eps), plain.failures(eps)
        raw = (~(plain.risks - plain.best_risk < eps - ROUNDING)).sum(axis=0)
        for i, n in enumerate(plain.rungs):
            yield {
                "n": int(n),
                "trials": plain.count,
                "method": "plain",
                "failures": failures[i],
                "raw_failures": raw[i],
                "p": band.middle[i],
                "p_low": band.low[i],
                "p_high": band.high[i],
            }
    if splitting := measured.splitting:
        band = splitting.tails(eps)
        for i, n in enumerate(splitting.rungs):
            yield {
                "n": int(n),
                "trials": splitting.count,
                "method": "splitting",
                # Where no climb got as far as ε, there is an upper limit and no estimate.
                "p": band.middle[i] or math.nan,
                "p_low": band.low[i],
                "p_high": band.high[i],
            }


def complexity_table(grid: Grid) -> pd.DataFrame:
    troubles = {measured.cell.id: troubled_fits(measured) for measured in grid.cells}
    records = (
        {**grid.keys_of(point.measured), **_answer(point), **troubles[point.measured.cell.id]}
        for point in grid.points()
    )
    return grid.table(records, _COMPLEXITY)


def _answer(point: Point) -> Record:
    measured, estimate = point.measured, point.estimate
    evidence = measured.evidence(point.delta)
    n_star, n_low, n_high = estimate.whole
    return {
        "eps": point.eps,
        "delta": point.delta,
        "n_star": n_star,
        "n_low": n_low,
        "n_high": n_high,
        "status": estimate.status,
        "method": estimate.method,
        "best_risk": measured.best.value,
        "best_risk_source": measured.best.source,
        "trials": evidence.count if evidence else 0,
        "cell": measured.cell.id,
        "checked_to": measured.checked_to,
    }


def troubled_fits(measured: Measured) -> dict[str, int]:
    """Over the cell's trials, scouts and climbs, and the fits for its learner's limit."""
    fits, climbs = measured.fits, measured.climbs
    failed = sum(rows["risk"].isna().sum() for rows in fits) + climbs["failed"].sum()
    unconverged = np.sum([(rows["status"] == "unconverged").sum() for rows in fits])
    return {
        "failed_fits": int(failed),
        "unconverged_fits": int(unconverged + climbs["unconverged"].sum()),
    }
