"""Findings that state N itself, and set it beside theory and beside others' values."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ksvm_exp.analysis.bounds import exceeded_bounds
from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import (
    Grid,
    Point,
    Record,
    Setting,
    answer_row,
    grouped,
    records_of,
)
from ksvm_exp.analysis.predicted import complexity_columns, contradicted_points, predicted_mean_n

_MOST_FAMILIES = 3  # beyond that, a table is easier to read than sentences
_NEARLY_LINEAR = 0.1  # the most that the exponent of a straight line in d may differ from 1
_LARGEST_ERROR = 0.1  # of a mean excess that is compared with its prediction, as a share of it
_FAR_FACTOR, _STANDARD_ERRORS = 2, 4
_PREVALENCE = "distribution.logit.prevalence"

_REFERENCES = ["eps", "delta", "n_star", "n_low", "n_high", "status", "reference", "n_reference"]
_REFERENCES += ["ratio", "source", "cell"]

# N for a calibration slope within 0.15 of 1 with probability 0.8, for unpenalised logistic
# regression, by d, prevalence and AUC. pmsims asks only that the slope is at least 0.85.
_SLOPE_SETTING = Setting(0.15, 0.2)
_SLOPE_SIZES: dict[tuple[object, ...], tuple[int, str]] = {
    (10, 0.2, 0.85): (701, "the README of the R package samplesizedev"),
    (20, 0.3, 0.8): (1173, "the site of the R package pmsims"),
}

_ORANGE_SOURCE = "Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, Table 12.2"
# Mean test error on the skin of the orange, by d and polynomial degree.
_ORANGE = {
    4: {1: 0.450, 2: 0.078, 5: 0.180, 10: 0.230},
    10: {1: 0.472, 2: 0.152, 5: 0.370, 10: 0.434},
}
_PUBLISHED = ["n", "mean_risk", "mean_risk_se", "published_risk", "trials", "failed", "source"]


def with_events(complexity: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """Where a distribution states its prevalence, add the positive labels expected among N."""
    prevalences = {results.cell.id: results.cell.facts.get("prevalence") for results in grid.cells}
    if not any(prevalences.values()):
        return complexity
    shares = complexity["cell"].map(prevalences).astype(float)
    sizes = {"events": "n_star", "events_low": "n_low", "events_high": "n_high"}
    return complexity.assign(**{name: shares * complexity[n] for name, n in sizes.items()})


def _where_resolved(
    rows: pd.DataFrame, settings: Sequence[Setting]
) -> tuple[Setting, pd.DataFrame]:
    """Return the first of the ranked settings at which any of these N is resolved, and its rows."""
    resolved = rows[rows["status"] == "resolved"]
    candidates = resolved if len(resolved) else rows
    setting = next(setting for setting in settings if len(setting.rows_of(candidates)))
    return setting, setting.rows_of(rows)


def sample_sizes(
    grid: Grid, complexity: pd.DataFrame, settings: Sequence[Setting]
) -> Iterator[Finding]:
    """For each loss, give N at one setting, and how far it ranges at the others."""
    if not (complexity["status"] == "resolved").any():
        yield Finding(Kind.NOTHING_RESOLVED)
        return
    losses = {results.cell.id: results.cell.labels.get("loss", "") for results in grid.cells}
    for _, rows in complexity.groupby(complexity["cell"].map(losses), sort=False):
        setting, shown = _where_resolved(rows, settings)
        resolved = rows[rows["status"] == "resolved"].sort_values("n_star", kind="stable")
        here = setting.rows_of(resolved) if len(resolved) else shown.head(1)  # its limit, if any
        yield Finding(
            Kind.ANSWER,
            shown["cell"],
            setting=setting,
            rows=records_of(here),
            unresolved=len(shown) - len(here),
            elsewhere=resolved["n_star"].drop(here.index, errors="ignore").tolist(),
        )


def rare_classes(
    grid: Grid, complexity: pd.DataFrame, settings: Sequence[Setting]
) -> Iterator[Finding]:
    """In a sweep of the prevalence, give each learner's N at its largest and least value."""
    if _PREVALENCE not in complexity:
        return
    rows = complexity.dropna(subset=_PREVALENCE).assign(prevalence=complexity[_PREVALENCE])
    held = [key for key in grid.keys if key != _PREVALENCE]
    lines = rows.groupby(held, dropna=False, sort=False)
    for _, line in lines if len(lines) <= 2 * _MOST_FAMILIES else []:
        setting, shown = _where_resolved(line.sort_values("prevalence"), settings)
        if len(shown) > 2:
            rare, common = records_of(shown.iloc[[0, -1]])
            yield Finding(Kind.RARE_CLASS, shown["cell"], setting=setting, common=common, rare=rare)


def focused(grid: Grid) -> Iterator[Finding]:
    """Say that the rungs of a focused run differ in their numbers of trials."""
    if cells := [results for results in grid.cells if results.request.fewer_trials]:
        fewest = min(count for results in cells for _, count in results.request.fewer_trials)
        most = [results.request.trials for results in cells if results.request.full_rungs]
        yield Finding(Kind.FOCUSED, cells, most=most, fewest=fewest)


# Beside published values and a rule of thumb


def reference_table(grid: Grid, setting: Setting) -> pd.DataFrame:
    """Set each N beside the reference values that apply. `setting` is the summary's."""
    records = (
        grid.keys_of(point.results)
        | answer_row(point)
        | {"reference": name, "n_reference": float(n), "source": source}
        | {"ratio": point.estimate.rounded[0] / n}
        for point in grid.points()
        for name, n, source in _references(point, setting)
    )
    return grid.table(records, _REFERENCES)


def _references(point: Point, setting: Setting) -> Iterator[tuple[str, float, str]]:
    cell, own_setting = point.results.cell, Setting(point.eps, point.delta)
    if cell.loss == "slope" and (prevalence := cell.facts.get("prevalence")):
        n = math.ceil(10 * point.d / min(prevalence, 1 - prevalence) - 1e-9)
        yield "ten_events", n, "ten samples of the rarer class for each predictor"
        auc = cell.labels.get("distribution.logit.auc")
        published = _SLOPE_SIZES.get((point.d, prevalence, auc))
        is_unpenalised = cell.labels.get("learner.logistic.C") == "inf"
        if published and own_setting == _SLOPE_SETTING and is_unpenalised:
            yield "published", *published
    if cell.prediction and own_setting == setting:  # each takes many solutions of its equations
        n = predicted_mean_n(cell, point.eps, point.results.best.value)
        if not math.isnan(n):
            yield "predicted_mean", n, cell.prediction["method"]


def reference_sizes(references: pd.DataFrame, settings: Sequence[Setting]) -> Iterator[Finding]:
    """Compare N with the rule of ten events a variable, and with published sizes."""
    rule = references[references["reference"] == "ten_events"]
    if len(rule):
        setting, rule = _where_resolved(rule, settings)
        yield Finding(
            Kind.TEN_EVENTS_RULE,
            rule["cell"],
            setting=setting,
            rows=records_of(rule.sort_values("ratio")),
            too_few=int((rule["n_low"] > rule["n_reference"]).sum()),
            too_many=int((rule["n_high"] < rule["n_reference"]).sum()),
        )
    for row in records_of(references[references["reference"] == "published"]):
        inside = not (row["n_low"] > row["n_reference"] or row["n_high"] < row["n_reference"])
        yield Finding(Kind.PUBLISHED_N, [row["cell"]], row=row, inside=inside)


def published_table(grid: Grid) -> pd.DataFrame:
    """Repeat the book's table: each trial takes the C with the least test error, of those swept."""
    return grid.table(_published_records(grid), _PUBLISHED)


def _published_records(grid: Grid) -> Iterator[Record]:
    oranges = [
        results
        for results in grid.cells
        if results.cell.facts.get("published") == "orange" and results.cell.loss == "zero_one"
        if results.cell.svm and results.complete
    ]

    def all_but_c(results: CellResults) -> str:
        return repr([item for item in results.cell.labels.items() if not item[0].endswith(".C")])

    for cells in grouped(oranges, all_but_c):
        labels = cells[0].cell.labels
        degree = {"linear": 1, "poly": labels.get("kernel.poly.degree")}.get(labels["kernel"])
        if (published := _ORANGE.get(labels["d"], {}).get(degree or 0)) is None:
            continue
        rows = pd.concat([results.trials for results in cells])
        best = rows[rows["n"].isin((100, 200))].groupby(["n", "trial"])["risk"].min()
        for n, risks in best.groupby("n"):
            yield grid.keys_of(*cells) | {
                "n": n,
                "mean_risk": risks.mean(),
                "mean_risk_se": risks.sem(),
                "published_risk": published,
                "trials": len(risks),
                "failed": int(np.isnan(risks).sum()),
                "source": _ORANGE_SOURCE,
            }


def published_risks(published: pd.DataFrame) -> Iterator[Finding]:
    """For each N, find our mean risk that is furthest from the published one."""
    published = published.assign(gap=(published["mean_risk"] - published["published_risk"]).abs())
    for _, rows in published.dropna(subset="gap").sort_values("gap").groupby("n"):
        yield Finding(Kind.PUBLISHED_RISKS, row=records_of(rows)[-1], rows=len(rows))


# Beside theory


def exact_answers(complexity: pd.DataFrame, settings: Sequence[Setting]) -> Iterator[Finding]:
    """Count how often each law's N is within the interval, with an example at the largest d."""
    rows = complexity[(complexity["status"] == "resolved") & complexity["predicted_n"].notna()]
    for _, part in rows.groupby("prediction", sort=False):
        example = max(records_of(_where_resolved(part, settings)[1]), key=lambda row: row["d"])
        inside = int(part["predicted_n"].between(part["n_low"], part["n_high"]).sum())
        yield Finding(Kind.EXACT_N, part["cell"], row=example, inside=inside, total=len(part))


def predicted_means(grid: Grid, references: pd.DataFrame) -> Iterator[Finding]:
    """For the first few families, give the N at which the predicted mean excess falls to ε."""
    families = {results.cell.id: results.cell.family for results in grid.cells}
    means = references[references["reference"] == "predicted_mean"].sort_values("d", kind="stable")
    for rows in grouped(records_of(means), lambda row: families[row["cell"]])[:_MOST_FAMILIES]:
        d, n = np.array([(row["d"], row["n_reference"]) for row in rows[-2:]]).T
        is_straight = np.ptp(np.log(n / d)) < _NEARLY_LINEAR * np.ptp(np.log(d))
        cells, slope = (row["cell"] for row in rows), n[-1] / d[-1] if is_straight else None
        yield Finding(Kind.PREDICTED_MEAN_N, cells, rows=rows[-2:], slope=slope)


def predicted_curves(curve: pd.DataFrame) -> Iterator[Finding]:
    """Say how closely the well-measured mean excesses follow each kind of prediction."""
    rows = _with_excess(curve)
    rows = rows[rows["mean_risk_se"] < _LARGEST_ERROR * rows["measured"]]
    for method, part in rows.groupby("prediction", sort=False):
        gaps = (part["measured"] / part["predicted"] - 1).abs()
        yield Finding(
            Kind.PREDICTED_CURVE,
            part["cell"],
            method=method,
            typical_gap=gaps.median(),
            largest_gap=gaps.max(),
            typical_error=(part["mean_risk_se"] / part["predicted"]).median(),
            largest_error=_LARGEST_ERROR,
            points=len(part),
        )


def _with_excess(curve: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of curve.csv with a finite predicted excess, and the measured one."""
    rows = curve.assign(
        measured=curve["mean_risk"] - curve["best_risk"],
        predicted=curve["predicted_risk"] - curve["best_risk"],
    )
    return rows[rows["predicted"].between(0, np.inf, inclusive="neither")]


def contradictions(grid: Grid, curve: pd.DataFrame) -> Iterator[Finding]:
    """Warn where an N contradicts a proved bound or an exact law, or a curve its prediction."""
    if exceeded := exceeded_bounds(grid):
        point, bound, n = max(exceeded, key=lambda each: each[0].estimate.low / each[2])
        row = answer_row(point) | {"bound": bound.name, "n_bound": n}
        yield Finding(Kind.BOUND_CONTRADICTED, [point.results], row=row, others=len(exceeded) - 1)
    if missed := contradicted_points(grid):
        point = missed[0][0]
        row = answer_row(point) | complexity_columns(point)
        yield Finding(Kind.LAW_CONTRADICTED, [point.results], row=row, others=len(missed) - 1)
    rows = _with_excess(curve)
    gap = (rows["measured"] - rows["predicted"]).abs()
    far = ~(rows["measured"] / rows["predicted"]).between(1 / _FAR_FACTOR, _FAR_FACTOR)
    far &= gap > _STANDARD_ERRORS * rows["mean_risk_se"]
    # Near a peak of the risk a few rungs may be far off by chance, so most of a cell's must be.
    rows = rows[far & (far.groupby(rows["cell"]).transform("mean") > 0.5)]
    if len(rows):
        yield Finding(Kind.FAR_FROM_PREDICTION, rows["cell"], row=records_of(rows)[-1])
