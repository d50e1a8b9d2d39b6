"""The figures against N: learning curves and the tail."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ksvm_exp.analysis.curve_shape import PREDICTIONS
from ksvm_exp.losses import loss_named
from ksvm_exp.report.figures.arrangement import GREY, Arrangement, Arranger, Series
from ksvm_exp.report.figures.canvas import Canvas, draw_intervals
from ksvm_exp.report.figures.marks import ARROW_DOWN, IN_LEGEND
from ksvm_exp.report.figures.ticks import log_limits, number, round_ticks, set_ticks

_SAMPLES = "training samples N"
_MOST_BANDS = 5
_TRAINING: dict[str, Any] = {"linestyle": (0, (3, 1.5)), "linewidth": 0.9}
_BEST: dict[str, Any] = {"linestyle": (0, (1, 1.5)), "linewidth": 1.3}
_PLAIN: dict[str, Any] = {"markersize": 3}
_SPLIT: dict[str, Any] = {"markerfacecolor": "white", "linestyle": "--"}
_THEORY: dict[str, Any] = {"linestyle": "-.", "linewidth": 0.9}


def learning_curves(arranger: Arranger) -> Canvas:
    content = arranger.content
    rows = content.one_cell_a_line("curve")
    failed = int(rows["failed"].sum())
    arrangement = arranger.arrange(rows)
    losses = {loss_named(cell.loss) for cell in content.cells["info"]}
    label = " or ".join(sorted({loss.risk_label for loss in losses}))
    caption = "The mean risk over trials, in a band from the 5% to the 95% quantile."
    canvas = Canvas(arranger, arrangement, "Learning curves", _SAMPLES, label, caption)
    top = _highest_risk(arrangement, max(loss.largest for loss in losses))
    risks = [risk for risk in arrangement.values("mean_risk") if risk > 0]
    # Training risks and Lp(H) are often zero, which a logarithmic axis could not show.
    least = min(max(min(risks, default=0.1), min(content.favourites("eps")) / 30), top / 2)
    linear_below = 10.0 ** math.floor(math.log10(least))
    _samples_axis(canvas, arrangement)
    crowded = any(len(panel.lines) > _MOST_BANDS for panel in arrangement.panels)
    for axes, panel in canvas.panels():
        axes.set_yscale("symlog", linthresh=linear_below, linscale=0.4)
        set_ticks(axes.yaxis, [0, *round_ticks(linear_below, top, most=5)])
        axes.set_ylim(-0.12 * linear_below, top)
        same_best = len({rows["best_risk"].iloc[0] for rows in panel.lines.values()}) == 1
        for series, line in list(panel.lines.items())[-1 if crowded else 0 :]:
            _draw_band(canvas, axes, series, line)
        for series, line in panel.lines.items():
            _draw_risks(canvas, axes, series, line)
            colour = "black" if same_best else series.colour
            axes.axhline(line["best_risk"].iloc[0], color=colour, **_BEST)
            canvas.explain("Lp(H)", color="black", **_BEST)
    if arrangement.panels:
        canvas.notes.append(f"The risk axis is linear below {number(linear_below)}.")
    if crowded:
        canvas.notes.append("Only the last line of a panel has its band.")
    if any(mean > top for mean in arrangement.values("mean_risk")):
        canvas.notes.append("Where a few trials are far off, the mean leaves the axis.")
    if (content.tables["complexity"]["best_risk_source"] == "learner_limit").any():
        canvas.notes.append("Where Lp(H) is unknown, the learner's risk at a large N stands in.")
    if len(rows) < len(content.tables["curve"]):
        setting = content.settings[0]
        canvas.notes.append(f"Of the cells made for one setting, those for {setting} are drawn.")
    if failed:
        canvas.notes.append(f"{failed:,} failed fits have no risk, and are not in these curves.")
    return canvas


def _highest_risk(arrangement: Arrangement, largest: float) -> float:
    """An unbounded loss has heavy tails, so its axis does not follow the band all the way up."""
    if math.isfinite(largest):
        return largest
    typical = max(filter(math.isfinite, arrangement.values("risk_q50", "best_risk")), default=0)
    highest = max(arrangement.values("mean_risk", "risk_q95"), default=0)
    return 1.3 * min(highest, 10 * typical) or 1.0


def _draw_band(canvas: Canvas, axes: Axes, series: Series, rows: pd.DataFrame) -> None:
    n, low, high = rows[["n", "risk_q05", "risk_q95"]].to_numpy(float).T
    axes.fill_between(n, low, high, color=series.colour, alpha=0.15, linewidth=0)
    if len(n) == 1:
        draw_intervals(axes, series, n, low, high)
    canvas.explain("5% to 95% of trials", Patch(color=GREY, alpha=0.2, linewidth=0))


def _draw_risks(canvas: Canvas, axes: Axes, series: Series, rows: pd.DataFrame) -> None:
    n, mean, training = rows[["n", "mean_risk", "mean_train_risk"]].to_numpy(float).T
    predicted = rows["predicted_risk"].to_numpy(float)
    # Beside a prediction the measurements are dots, so that the line is the theory's alone.
    measured = _PLAIN if np.isnan(predicted).all() else _PLAIN | {"linestyle": "none"}
    axes.plot(n, mean, color=series.colour, marker=series.marker, **measured)
    axes.plot(n, training, color=series.colour, marker="_" if len(n) == 1 else "", **_TRAINING)
    canvas.explain("mean risk", marker="o", **measured)
    canvas.explain("training risk", **_TRAINING)
    if not np.isnan(predicted).all():
        # An infinite mean is drawn as a line that leaves the panel.
        axes.plot(n, predicted.clip(max=100 * axes.get_ylim()[1]), color=series.colour, **_THEORY)
        canvas.explain(PREDICTIONS[rows["prediction"].iloc[0]], **_THEORY)
    d, constant = rows["d"].iloc[0], rows["mean_law"].iloc[0]
    if constant and (large := n[n >= 2 * d]).size > 1:
        axes.plot(large, constant * d / large, color="black", **_THEORY)
        canvas.explain(f"{constant:.2f}·d/N", color="black", **_THEORY)


def tail(arranger: Arranger) -> Canvas:
    content = arranger.content
    arrangement = arranger.arrange(content.one_cell_a_line("tail"))
    caption = "The tail with 95% intervals. N(ε, δ) is where it falls below δ for good."
    canvas = Canvas(arranger, arrangement, "The tail", _SAMPLES, "P[Lp(ĥ) ≥ Lp(H) + ε]", caption)
    deltas = sorted(content.favourites("delta"), reverse=True)
    least = min([deltas[-1], *(p for p in arrangement.values("p", "p_high") if p > 0)])
    bottom = max(least, deltas[-1] / 1000)
    bottom, top = bottom**1.12 / 1.5, bottom**-0.03
    _samples_axis(canvas, arrangement)
    for axes, panel in canvas.panels():
        axes.set_yscale("log")
        set_ticks(axes.yaxis, round_ticks(bottom, 1))
        axes.set_ylim(bottom, top)
        for delta in deltas:
            axes.axhline(delta, color=GREY, linestyle=":", linewidth=0.8)
        for series, line in panel.lines.items():
            for method, rows in line.groupby("method"):
                _draw_tail(canvas, axes, series, rows, method == "splitting", bottom)
        listed = [number(delta) for delta in deltas]
        listed = listed if len(listed) <= 4 else [*listed[:2], "…", listed[-1]]
        canvas.explain(f"δ = {', '.join(listed)}", linestyle=":", linewidth=0.8)
    return canvas


def _draw_tail(
    canvas: Canvas, axes: Axes, series: Series, rows: pd.DataFrame, split: bool, bottom: float
) -> None:
    n, p, low, high = rows[["n", "p", "p_low", "p_high"]].to_numpy(float).T
    seen = p > 0
    look = _SPLIT if split else _PLAIN
    draw_intervals(axes, series, n[seen], low[seen].clip(bottom / 2), high[seen])
    p = np.where(seen, p, np.nan)
    axes.plot(n, p, color=series.colour, marker=series.marker, **look)
    method = "subset simulation" if split else "plain trials"
    canvas.explain(f"{method}, 95% interval", marker="o", **look)
    if not seen[-1]:
        # One arrow stands for all the rungs after the last one at which a trial reached ε.
        first = np.flatnonzero(seen).max(initial=-1) + 1
        if first > 0:  # a hairline leads the eye to it
            ends = [p[first - 1], high[first]]
            axes.plot(n[first - 1 : first + 1], ends, color=series.colour, linewidth=0.4)
        axes.plot(n[first], high[first], color=series.colour, **ARROW_DOWN)
        label = "none seen from here on: upper limit"
        canvas.explain(label, marker=ARROW_DOWN["marker"], **IN_LEGEND)


def _samples_axis(canvas: Canvas, arrangement: Arrangement) -> None:
    limits = log_limits(arrangement.values("n"), 0.04)
    for axes in canvas.axes[: len(arrangement.panels)]:
        axes.set_xscale("log")
        set_ticks(axes.xaxis, round_ticks(*limits, most=7 if arrangement.columns < 3 else 5))
        axes.set_xlim(limits)
