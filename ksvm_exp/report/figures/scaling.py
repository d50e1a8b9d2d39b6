"""N(ε, δ) against one thing, with the fitted law, its verdict and the bounds."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.analysis.grid import Record
from ksvm_exp.analysis.growth import is_bent, rows_about
from ksvm_exp.analysis.scaling import exponent_text
from ksvm_exp.analysis.verdicts import CLAIMS, FEWEST_POINTS, verdict_words
from ksvm_exp.analysis.wording import records_of
from ksvm_exp.report.content import Content, one_line
from ksvm_exp.report.figures.arrangement import Arrangement, Arranger, Panel, Series
from ksvm_exp.report.figures.axis import DELTA, Axis, D
from ksvm_exp.report.figures.bounds import draw_bounds
from ksvm_exp.report.figures.canvas import Canvas, Remark
from ksvm_exp.report.figures.estimates import ESTIMATE, draw_estimates, scale_x, scale_y
from ksvm_exp.report.figures.ticks import number

_FIT: dict[str, Any] = {"linewidth": 5, "alpha": 0.25, "solid_capstyle": "butt"}
_MOST_LINES_TOGETHER = 6  # from as many panels
_MOST_REMARKS = 3  # above each of several panels
_LONGEST_NAME = 10  # letters, beside the end of a line
_CAPTION = (
    "The samples needed, with 95% intervals. An arrow starts at the limit that is known. "
    "A shape is drawn with constant 1, and is not a bound."
)


def n_against(arranger: Arranger, axis: Axis) -> Canvas:
    arrangement = _arranged(arranger, axis)
    title = f"Samples needed against {axis.label}"
    canvas = Canvas(arranger, arrangement, title, axis.label, "samples needed, N(ε, δ)", _CAPTION)
    # A claim of linearity in ln(1/δ) with an offset is a straight line only on linear axes.
    logarithmic = canvas.same_y = axis is not DELTA
    scale_x(canvas, arrangement, axis)
    for axes, panel in canvas.panels():
        draw_estimates(canvas, axes, axis, panel)
        _draw_fits(canvas, axes, axis, panel)

    heights = [panel.values(*ESTIMATE) for panel in arrangement.panels]
    if logarithmic:
        ceilings = [30 * max(arrangement.values(*ESTIMATE), default=math.inf)] * len(heights)
    else:
        ceilings = [2.5 * max(own, default=math.inf) for own in heights]
    for own, of_bounds in zip(heights, draw_bounds(canvas, axis, ceilings), strict=True):
        own += of_bounds
    everything = [height for own in heights for height in own]
    for axes, own in zip(canvas.axes, heights, strict=False):
        scale_y(axes, everything if logarithmic else own, logarithmic)
    if axis is D and len(arrangement.panels) == 1 and not canvas.borrowed:
        _name_line_ends(canvas.axes[0], arrangement.panels[0])
    canvas.notes += axis.notes
    if arranger.has_rivals and any(map(_best_risks_differ, arrangement.panels)):
        canvas.notes.append(
            "Lp(H) differs between lines: a smaller N need not mean a smaller risk."
        )
    return canvas


def _arranged(arranger: Arranger, axis: Axis) -> Arrangement:
    """Against d, a few distributions of one learner share a panel, at the summary's ε and δ."""
    content = arranger.content
    rows = content.with_cells("complexity").dropna(subset=axis.column)
    if (
        axis is D
        and not arranger.has_rivals
        and 1 < rows["family"].nunique() <= _MOST_LINES_TOGETHER
    ):
        for name in ("eps", "delta"):
            if name not in content.selected:
                rows, _ = content.hold(rows, name)
    elif axis.law and axis is not D:
        # Cells that a further grid adds at one ε or δ would be lone points.
        lengths = rows.groupby(["family", "d"])[axis.column].transform("nunique")
        rows = rows[lengths > 1] if (lengths > 1).any() else rows
    arrangement = arranger.arrange(rows, axis.along)
    together = len(arrangement.series) == 1 and len(arrangement.panels) <= _MOST_LINES_TOGETHER
    return arrangement.in_one_panel() if together and len(arranger.axes) < 2 else arrangement


def _name_line_ends(axes: Axes, panel: Panel) -> None:
    """Only where the names are short, and the lines end well apart."""
    ends = {series: line.loc[line["d"].idxmax()] for series, line in panel.lines.items()}
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    heights = np.sort([math.log(end["n_star"]) for end in ends.values()]) / math.log(top / bottom)
    short = all(len(series.label) <= _LONGEST_NAME for series in ends)
    if len(ends) < 2 or not short or not (np.diff(heights) > 0.05).all():
        return
    axes.set_xlim(left, right * (right / left) ** 0.1)
    for series, end in ends.items():
        beside: dict[str, Any] = {"xytext": (7, 0), "textcoords": "offset points", "va": "center"}
        axes.annotate(
            one_line(series.label), (end["d"], end["n_star"]), color=series.colour, **beside
        )


def _best_risks_differ(panel: Panel) -> bool:
    return len({tuple(sorted(set(line["best_risk"]))) for line in panel.lines.values()}) > 1


def _draw_fits(canvas: Canvas, axes: Axes, axis: Axis, panel: Panel) -> None:
    content = canvas.content
    growth = content.tables["growth"]
    laws = growth[(growth["law"] == axis.law) & (growth["points"] >= FEWEST_POINTS)]
    laws = records_of(laws[laws["status"] == "resolved"])
    fits: dict[Series, Record] = {}
    for series, line in panel.lines.items():
        if fit := _fit_of(line, laws, axis, content):
            fits[series] = fit
    wide = len(canvas.axes) == 1
    room = _MOST_LINES_TOGETHER if wide else _MOST_REMARKS
    if fits and len(canvas.arrangement.series) > room:  # only the line that the summary speaks of
        verdicts = {series: _verdicts_of(fit, content) for series, fit in fits.items()}
        chosen = max(reversed(fits), key=lambda series: verdicts[series]["headline"].any())
        fits = {chosen: fits[chosen]}
    for series, fit in fits.items():
        text = exponent_text(fit, growth, brief=True)
        if not is_bent(fit):
            start, stop = axis.position(np.array([fit["start"], fit["stop"]]))
            x = np.geomspace(start, stop, 30)
            n = np.nan_to_num(fit["offset"]) + fit["prefactor"] * x ** fit["estimate"]
            axes.plot(x, n, color=series.colour, **_FIT)
            canvas.explain("fitted power law" + (" with offset" if axis is DELTA else ""), **_FIT)
        if wide and fit["window"] != "all":
            text += f" for d = {number(fit['start'])} to {number(fit['stop'])}"
        verdict = verdict_words(_verdicts_of(fit, content)) or "undecided"
        canvas.remarks[axes].append(Remark(series, text.replace("-", "−"), verdict))


def _fit_of(line: pd.DataFrame, laws: list[Record], axis: Axis, content: Content) -> Record | None:
    """Of two windows, verdicts use the last. A fit to points that are not shown is left out."""
    first = line.iloc[0].to_dict()
    shown = line[axis.column]
    for fit in reversed(laws):
        # A law leaves empty the keys that it runs over.
        keys = ["family", "d"] if pd.notna(fit["family"]) else content.telling_keys
        keys = [key for key in ("run", *keys, "eps", "delta") if key in fit]
        if all(pd.isna(fit[key]) or fit[key] == first[key] for key in keys):
            return fit if shown.min() <= fit["start"] and fit["stop"] <= shown.max() else None
    return None


def _verdicts_of(fit: Record, content: Content) -> pd.DataFrame:
    verdicts = content.tables["verdicts"]
    claims = [claim.name for claim in CLAIMS.values() if claim.law == fit["law"]]
    return rows_about(verdicts[verdicts["claim"].isin(claims)], fit)
