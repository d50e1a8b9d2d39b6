"""Draw estimates along an axis: a point with its interval, or a sign of why there is none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation, Transform

from ksvm_exp.analysis.evidence import Floats
from ksvm_exp.report.content import one_line
from ksvm_exp.report.figures.arrangement import Arrangement, Panel, Series
from ksvm_exp.report.figures.axis import Axis
from ksvm_exp.report.figures.canvas import Canvas, draw_intervals
from ksvm_exp.report.figures.marks import ARROW_DOWN, ARROW_UP, IN_LEGEND
from ksvm_exp.report.figures.ticks import log_limits, round_ticks, set_ticks, ticks_for

ESTIMATE = ["n_star", "n_low", "n_high"]
_LINE: dict[str, Any] = {"linewidth": 0.8, "markersize": 4.5}
_DODGE = 0.06  # inches
_AT_EDGE: dict[str, Any] = {"linestyle": "none", "markersize": 5, "markerfacecolor": "none"}


def draw_estimates(canvas: Canvas, axes: Axes, axis: Axis, panel: Panel) -> None:
    step = min(_DODGE, 4 * _DODGE / len(panel.lines)) if panel.lines else 0
    for place, (series, rows) in enumerate(panel.lines.items()):
        # Marks that would hide one another are set a little apart.
        inches = step * (place - (len(panel.lines) - 1) / 2)
        aside = ScaledTranslation(inches, 0, canvas.figure.dpi_scale_trans)
        x = axis.positions(rows)
        rows, x = rows.iloc[np.argsort(x)], np.sort(x)
        alone = all(len(line) == 1 for line in panel.lines.values())
        _draw_points(canvas, axes, series, x, rows, axes.transData + aside if alone else None)
        _draw_unresolved(canvas, axes, series, x, rows, aside)


def _draw_points(
    canvas: Canvas, axes: Axes, series: Series, x: Floats, rows: pd.DataFrame, to: Transform | None
) -> None:
    value, low, high = rows[ESTIMATE].to_numpy(float).T
    if not np.isnan(value).all():
        look: dict[str, Any] = {"transform": to or axes.transData, "zorder": 3}
        draw_intervals(axes, series, x, np.where(np.isnan(value), np.nan, low), high, **look)
        axes.plot(x, value, color=series.colour, marker=series.marker, **_LINE, **look)
        canvas.explain("measured, 95% interval", marker="o", **_LINE)


def _draw_unresolved(
    canvas: Canvas, axes: Axes, series: Series, x: Floats, rows: pd.DataFrame, aside: Transform
) -> None:
    _, low, high = rows[ESTIMATE].to_numpy(float).T
    status, colour = rows["status"].to_numpy(), series.colour
    never = status == "unreachable"
    unknown = (status != "resolved") & ~never
    above = unknown & ~np.isnan(low)
    below = unknown & ~above & ~np.isnan(high)
    for chosen, limit, arrow, label in (
        (above, low, ARROW_UP, "unresolved: at least this"),
        (below, high, ARROW_DOWN, "unresolved: at most this"),
    ):
        if chosen.any():
            look = {"transform": axes.transData + aside, "clip_on": False, **arrow}
            axes.plot(x[chosen], limit[chosen], color=colour, **look)
            canvas.explain(label, marker=arrow["marker"], **IN_LEGEND)
    for chosen, edge, marker, label in (
        (never, 0.98, "x", "no N is enough (top edge)"),
        (unknown & ~above & ~below, 0.025, "o", "no estimate (bottom edge)"),
    ):
        if chosen.any():
            look = {"marker": marker, "transform": axes.get_xaxis_transform() + aside, **_AT_EDGE}
            axes.plot(x[chosen], np.full(chosen.sum(), edge), color=colour, **look)
            canvas.explain(label, marker=marker, **_AT_EDGE)


def scale_x(canvas: Canvas, arrangement: Arrangement, axis: Axis) -> None:
    lines = [rows for panel in arrangement.panels for rows in panel.lines.values()]
    values = sorted({float(x) for rows in lines for x in axis.positions(rows)})
    for axes in canvas.axes if values else ():
        if axis.logarithmic:
            axes.set_xscale("log")
            set_ticks(axes.xaxis, ticks_for(values, most=7 if arrangement.columns < 3 else 6))
            axes.set_xlim(log_limits(values))
            continue
        if axis.categories:
            names = [f"{v:g}" if isinstance(v, float) else str(v) for v in axis.categories]
            axes.set_xticks(range(len(names)), [one_line(name)[:14] for name in names])
        else:
            set_ticks(axes.xaxis, [round(values[0], 2)] if len(values) == 1 else None)
        room = 0.07 * (values[-1] - values[0]) or 0.5
        axes.set_xlim(values[0] - room, values[-1] + room)


def scale_y(axes: Axes, values: Sequence[float], logarithmic: bool = True) -> None:
    if logarithmic:
        limits = log_limits(values, 0.08)
        axes.set_yscale("log")
        set_ticks(axes.yaxis, round_ticks(*limits))
        axes.set_ylim(limits)
    else:
        set_ticks(axes.yaxis)
        axes.set_ylim(0, 1.08 * max(values, default=100))
