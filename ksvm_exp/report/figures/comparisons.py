"""N or the risk beside something else: another learner's, published values, and bounds on N_H."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.analysis.finding import Kind
from ksvm_exp.analysis.grid import is_distribution_key
from ksvm_exp.analysis.resampling import Z
from ksvm_exp.errors import InputError
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures import lines
from ksvm_exp.report.figures.facets import Facets
from ksvm_exp.report.figures.lines import DELTA, EPS, ESTIMATE, SAMPLES_NEEDED, D, Mark, XAxis
from ksvm_exp.report.figures.registry import ANSWERS_THE_QUESTION, BACKGROUND, figure, figures
from ksvm_exp.report.ticks import scale_y

_EQUAL = Mark("equal", color="black", lw=0.8)
_OURS = Mark("measured", "ours, 95% interval", marker="o", ls="")
_THEIRS = Mark("published", "published", color="black", marker="_", ms=12, ls="")
_BETWEEN = Mark("between", "N_H lies here", alpha=0.12, lw=0)
_UPPER = Mark("upper", lw=1, ls=(0, (6, 2)))
_SHAPE = Mark("shape", "shape only: (d + ln(1/δ))/ε", lw=1, ls=(0, (1, 1.5)))


def _ratios_relevance(data: ReportData) -> float:
    if "run" in data.keys:  # each run has a baseline of its own
        return 0
    rows = data.tables["ratios"]
    swept = (rows[["d", "eps"]].nunique() > 1).any()
    known = rows[["ratio", "at_least", "at_most"]].notna().any(axis=None)
    return 1.5 * BACKGROUND if swept and known else 0


@figure("ratios", _ratios_relevance)
def ratios(data: ReportData, axes: Sequence[Axes]) -> Facets:
    rows = data.with_cells("ratios")
    rows = rows.assign(
        n_star=rows["ratio"],
        n_low=rows["low"].fillna(rows["at_least"]),
        n_high=rows["high"].fillna(rows["at_most"]),
    )
    axis = D if (rows.groupby("distribution")["d"].nunique() > 1).any() else EPS
    facets = Facets(data, rows, axis, axes)
    baseline = " or ".join(rows["baseline"].unique()) or "the first learner"
    for panel in facets.panels:
        scale_y(panel.axes, [1.0, *facets.values(*ESTIMATE)])
        lines.draw_estimates(panel.lines)
        panel.lines[0].add(Axes.axhline, _EQUAL.but(f"as many as {baseline}"), 1)
    caption = "Each learner is measured against its own Lp(H)."
    title = f"Samples needed, relative to {baseline},"
    return facets.label(title, "ratio of N(ε, δ)", caption, Kind.RATIO)


@figure("published", lambda data: 3 * ANSWERS_THE_QUESTION if len(data.tables["published"]) else 0)
def published(data: ReportData, axes: Sequence[Axes]) -> Facets:
    table = data.tables["published"]
    axis = replace(D, logarithmic=False, categories=tuple(sorted(set(table["d"]))))
    facets = Facets(data, table, axis, axes, apart=["n"])
    series = list(dict.fromkeys(line.series for line in facets.lines))
    for line in facets.lines:
        scale_y(line.axes, facets.values("mean_risk", "published_risk"), logarithmic=False)
        x = line["x"] + 0.8 * ((series.index(line.series) + 1) / (len(series) + 1) - 0.5)
        mean, error = line["mean_risk"], Z * line["mean_risk_se"]
        line.draw(_THEIRS, "published_risk", x=x)
        line.draw(_OURS, mean, mean - error, mean + error, x=x)
    facets.notes += [f"Source: {source}." for source in table["source"]]
    caption = "As in the source, each trial takes its best C."
    return facets.label("Our mean risk beside the published one", "mean risk", caption)


def _bracket_relevance(axis: XAxis, data: ReportData) -> float:
    if _bracket_rows(axis, data)[axis.column].nunique() < 2:
        return 0
    made_to_be_hard = any("near_n_h" in cell.facts for cell in data.cells["info"])
    return ANSWERS_THE_QUESTION if made_to_be_hard else BACKGROUND


@figures({f"bracket_vs_{axis.column}": axis for axis in (D, EPS, DELTA)}, _bracket_relevance)
def bracket(axis: XAxis, data: ReportData, axes: Sequence[Axes]) -> Facets:
    if (rows := _bracket_rows(axis, data)).empty:
        raise InputError(
            "the bracket rests on the distribution with the largest N, which this selection "
            "leaves out. See worst_case.csv for which that is."
        )
    rows = rows.assign(shape=(rows["d"] - np.log(rows["delta"])) / rows["eps"])
    along = [axis.column, "d", *filter(is_distribution_key, data.keys)]
    facets = Facets(data, rows, replace(axis, along=along), axes, coloured=False)
    if axis is not D:
        facets.held.insert(0, f"d = {rows['d'].iloc[0]}")
    for line in facets.lines:
        scale_y(line.axes, facets.values(*ESTIMATE, "n_upper", "shape"), axis.logarithmic)
        lines.draw_estimates([line])
        lower = line["n_star"].fillna(line["n_low"])
        line.add(Axes.fill_between, _BETWEEN, line["x"], lower, line["n_upper"])
        line.draw(_UPPER.but(f"proved: {', '.join(rows['upper_bound'].unique())}"), "n_upper")
        line.draw(_SHAPE, "shape")
    caption = (
        "N_H is the largest N over all separable distributions. The largest that was measured "
        "bounds it from below, and a theorem from above."
    )
    return facets.label("Bracket on N_H", SAMPLES_NEEDED, caption, Kind.BRACKET)


def _bracket_rows(axis: XAxis, data: ReportData) -> pd.DataFrame:
    """Hold the other two of d, ε and δ where they leave most points; if tied, at the hardest."""
    rows = data.with_cells("worst_case").dropna(subset="n_upper")
    rows = rows.sort_values(["d", "eps", "delta"], ascending=[False, True, True])
    others = [key for key in ("d", "eps", "delta") if key != axis.column]
    groups = (group for _, group in rows.groupby(others, sort=False))
    return max(groups, key=lambda group: group[axis.column].nunique(), default=rows)
