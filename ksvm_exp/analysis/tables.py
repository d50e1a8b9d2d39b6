"""The tables with rows for each cell: its trials, learning curve, tail and N(ε, δ)."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.analysis.grid import Grid, Point, Record, answer_row
from ksvm_exp.analysis.predicted import complexity_columns, curve_columns
from ksvm_exp.analysis.tail import MonteCarloTail, TailEstimator, reaches
from ksvm_exp.store.schema import TABLES

_CURVE = ["n", "trials", "mean_risk", "mean_risk_se", "risk_q05", "risk_q50", "risk_q95"]
_CURVE += ["mean_train_risk", "mean_n_support", "failed", "unconverged", "best_risk", "cell"]
_CURVE += ["predicted_risk", "prediction", "predicted_support", "mean_margin"]
_TAIL = ["n", "eps", "trials", "failures", "p", "p_low", "p_high", "method", "raw_failures", "cell"]
_COMPLEXITY = ["eps", "delta", "n_star", "n_low", "n_high", "status", "method", "best_risk"]
_COMPLEXITY += ["best_risk_source", "trials", "failed_fits", "unconverged_fits", "cell"]
_COMPLEXITY += ["checked_to", "predicted_n", "prediction"]
_AVERAGED = ("risk", "train_risk", "n_support", "margin")
# Only where the key `loss` is set:
_CURVE_OF_LOSS = ["infinite", "one_class", "separated"]
_COMPLEXITY_OF_LOSS = ["infinite_fits"]


def trials_table(grid: Grid) -> pd.DataFrame:
    measured = [results for results in grid.cells if len(results.trials)] or grid.cells[:1]
    # Column by column: pandas 2.2 warns where a frame to be joined has a column of only NaN.
    fits = {
        name: pd.concat([results.trials[name] for results in measured], ignore_index=True)
        for name in TABLES["trials"].names
    }
    cells = grid.table(
        (grid.keys_of(r) | {"best": r.best.reported, "cell": r.cell.id} for r in measured),
        ["best", "cell"],
    )
    cells = cells.loc[cells.index.repeat([len(results.trials) for results in measured])]
    cells = cells.reset_index(drop=True)
    return cells[grid.keys].assign(**fits, excess=fits["risk"] - cells["best"], cell=cells["cell"])


def curve_table(grid: Grid) -> pd.DataFrame:
    """Means and quantiles are over the finite risks; `failed` and `infinite` count the rest."""
    records = (record for results in grid.cells for record in _curve_records(grid, results))
    return grid.table(records, _CURVE + (_CURVE_OF_LOSS if _has_loss(grid) else []))


def _curve_records(grid: Grid, results: CellResults) -> Iterator[Record]:
    rows = {name: column.to_numpy() for name, column in results.trials.items()}
    sizes = np.unique(rows["n"])
    shared = grid.keys_of(results) | {"best_risk": results.best.reported, "cell": results.cell.id}
    predicted = curve_columns(results.cell, sizes)
    for i, n in enumerate(sizes):
        at = rows["n"] == n
        risks, status = rows["risk"][at], rows["status"][at]
        finite = risks[np.isfinite(risks)]
        quantiles = np.quantile(finite, [0.05, 0.5, 0.95]) if len(finite) else [math.nan] * 3
        spread = finite.std(ddof=1) if len(finite) > 1 else math.nan
        yield shared | {
            "n": n,
            "trials": len(risks),
            "mean_risk_se": spread / math.sqrt(max(len(finite), 1)),
            **dict(zip(["risk_q05", "risk_q50", "risk_q95"], quantiles, strict=True)),
            **{f"mean_{name}": _finite_mean(rows[name][at]) for name in _AVERAGED},
            "failed": np.isnan(risks).sum(),
            "infinite": np.isinf(risks).sum(),
            **{name: (status == name).sum() for name in ("unconverged", "one_class", "separated")},
            "prediction": predicted["prediction"],
            "predicted_risk": predicted["predicted_risk"][i],
            "predicted_support": predicted["predicted_support"][i],
        }


def _finite_mean(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.mean()) if len(finite) else math.nan


def _has_loss(grid: Grid) -> bool:
    return any("loss" in results.cell.labels for results in grid.cells)


def tail_table(grid: Grid) -> pd.DataFrame:
    records = (
        grid.keys_of(results)
        | record
        | {"eps": eps, "method": tail.method, "cell": results.cell.id}
        for results in grid.cells
        if results.best.known
        for eps in grid.eps_of(results)
        for tail in (results.plain, results.splitting)
        if tail is not None
        for record in _tail_records(tail, eps)
    )
    return grid.table(records, _TAIL)


def _tail_records(tail: TailEstimator, eps: float) -> list[Record]:
    low, p, high = tail.tails(eps)
    columns: Record = {"n": tail.rungs.astype(int), "p_low": low, "p_high": high}
    if isinstance(tail, MonteCarloTail):
        passing = ~np.isnan(tail.risks) & ~reaches(tail.risks - tail.best_risk, eps)
        columns |= {"trials": tail.counts, "p": p, "failures": tail.failures(eps)}
        columns["raw_failures"] = tail.counts - passing.sum(axis=0)
    else:
        # Where no replicate got as far as ε, there is an upper limit and no estimate.
        columns |= {"trials": tail.count, "p": np.where(p > 0, p, np.nan)}
    return [dict(zip(columns, row, strict=True)) for row in np.broadcast(*columns.values())]


def complexity_table(grid: Grid) -> pd.DataFrame:
    records = (grid.keys_of(point.results) | _answer(point) for point in grid.points())
    return grid.table(records, _COMPLEXITY + (_COMPLEXITY_OF_LOSS if _has_loss(grid) else []))


def _answer(point: Point) -> Record:
    results, tail = point.results, point.results.tail(point.delta)
    return {
        **answer_row(point),
        **complexity_columns(point),
        **troubled_fits(results),
        "method": point.estimate.method,
        "best_risk": results.best.reported,
        "best_risk_source": results.best.source,
        "trials": tail.count if tail else 0,
        "checked_to": results.checked_to,
        "infinite_fits": sum(int(np.isinf(rows["risk"].to_numpy()).sum()) for rows in results.fits),
    }


def troubled_fits(results: CellResults) -> dict[str, int]:
    """Count the fits that failed or did not converge, over all the tables of a cell."""
    risks = np.concatenate([rows["risk"].to_numpy() for rows in results.fits])
    unconverged = sum((rows["status"].to_numpy() == "unconverged").sum() for rows in results.fits)
    return {
        "failed_fits": int(np.isnan(risks).sum() + results.climbs["failed"].sum()),
        "unconverged_fits": int(unconverged + results.climbs["unconverged"].sum()),
    }
