"""N(ε, δ) against one thing, with the fitted law and the bounds."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.analysis.findings import interval
from ksvm_exp.report.content import records_of
from ksvm_exp.report.figures.arrangement import Arranger, Panel, Series
from ksvm_exp.report.figures.axis import DELTA, Axis
from ksvm_exp.report.figures.bounds import draw_bounds
from ksvm_exp.report.figures.canvas import Canvas, Drawing
from ksvm_exp.report.figures.estimates import ESTIMATE, draw_estimates, scale_x, scale_y

Record = dict[str, Any]

_FIT: dict[str, Any] = {"linewidth": 3, "alpha": 0.35, "solid_capstyle": "butt"}
_MOST_EXPONENTS = 3


def n_against(arranger: Arranger, axis: Axis) -> Drawing:
    content = arranger.content
    rows = content.with_theory("complexity").dropna(subset=axis.column)
    arrangement = arranger.arrange(rows, axis.along)
    canvas = Canvas(content, arrangement, f"N against {axis.label}", axis.label, "N(ε, δ)")
    # A claim of linearity in ln(1/δ) with an offset is a straight line only on linear axes.
    logarithmic = canvas.same_y = axis is not DELTA
    scale_x(canvas, arrangement, axis)
    growth = content.tables["growth"]
    fits = records_of(growth[(growth["law"] == axis.law) & (growth["status"] == "resolved")])
    heights = []
    for axes, panel in zip(canvas.axes, arrangement.panels, strict=False):
        draw_estimates(canvas, axes, axis, panel)
        fitted = {}
        for series, line in panel.lines.items():
            if fit := _fit_of(line, fits, [*content.telling_keys, "eps", "delta"]):
                fitted[series] = fit
        _draw_fits(canvas, axes, axis, fitted)
        heights.append(panel.values(*ESTIMATE))
    tallest = [max(own, default=np.inf) for own in heights]
    highest = max((height for own in heights for height in own), default=np.inf)
    ceilings = [30 * highest if logarithmic else 2.5 * own for own in tallest]
    for place, bound in draw_bounds(canvas, content, arrangement, axis, ceilings):
        heights[place] += bound
    everything = [height for own in heights for height in own]
    for axes, own in zip(canvas.axes, heights, strict=False):
        scale_y(axes, everything if logarithmic else own, logarithmic)
    canvas.notes += axis.notes
    if rows[axis.column].nunique() == 1:
        canvas.notes.append(f"There is one value of {axis.label}, so no law is fitted.")
    if any(_best_risks_differ(panel) for panel in arrangement.panels):
        canvas.notes.append(
            "Lp(H) differs between lines: a smaller N need not mean a smaller risk."
        )
    caption = (
        "The samples needed, with 95% intervals. An arrow starts at the limit that is known. "
        "A shape is drawn with constant 1, and is not a bound."
    )
    return canvas.finish(axis.figure, caption)


def _best_risks_differ(panel: Panel) -> bool:
    return len({tuple(sorted(set(line["best_risk"]))) for line in panel.lines.values()}) > 1


def _fit_of(line: pd.DataFrame, fits: list[Record], keys: list[str]) -> Record | None:
    """A law leaves empty the keys that it runs over. Of two windows, verdicts use the last."""
    first = line.iloc[0].to_dict()
    matching = (f for f in fits[::-1] if all(pd.isna(f[k]) or f[k] == first[k] for k in keys))
    return next(matching, None)


def _draw_fits(canvas: Canvas, axes: Axes, axis: Axis, fits: dict[Series, Record]) -> None:
    reach = {}
    for series, fit in fits.items():
        start, stop = axis.position(np.array([fit["start"], fit["stop"]]))
        reach[series] = max(start, stop)
        x = np.geomspace(start, stop, 30)
        n = np.nan_to_num(fit["offset"]) + fit["prefactor"] * x ** fit["estimate"]
        axes.plot(x, n, color=series.colour, **_FIT)
        canvas.explain("fitted power law" + (" with offset" if axis is DELTA else ""), **_FIT)
    # With room for one exponent, it is that of the headline: the fit that reaches furthest.
    shown = [max(reversed(fits), key=reach.__getitem__)] if len(fits) > _MOST_EXPONENTS else fits
    for series in shown:
        fit = fits[series]
        exponent = f"exponent {interval(fit['estimate'], fit['low'], fit['high'])}"
        window = "" if fit["window"] == "all" else f", {fit['range']}"
        canvas.remark(axes, series, exponent + window)
