"""One learner against another, and our measurements against published ones."""

from typing import Any

import numpy as np

from ksvm_exp.report.figures.arrangement import Arranger
from ksvm_exp.report.figures.axis import EPS, D
from ksvm_exp.report.figures.canvas import Canvas, draw_intervals
from ksvm_exp.report.figures.estimates import ESTIMATE, draw_estimates, scale_x, scale_y

_THEIRS: dict[str, Any] = {"color": "black", "marker": "_", "markersize": 12, "linestyle": "none"}


def ratios(arranger: Arranger) -> Canvas:
    table = arranger.content.with_cells("ratios")
    rows = table.rename(columns={"ratio": "n_star", "low": "n_low", "high": "n_high"})
    axis = D if (rows.groupby("distribution")["d"].nunique() > 1).any() else EPS
    arrangement = arranger.arrange(rows, axis.along)
    baseline = " or ".join(rows["baseline"].unique()) or "the first learner"
    title = f"Samples needed, relative to {baseline},"
    caption = "Paired on the same samples, each learner against its own Lp(H), with 95% intervals."
    canvas = Canvas(arranger, arrangement, title, axis.label, "ratio of N(ε, δ)", caption)
    scale_x(canvas, arrangement, axis)
    heights = [1.0, *arrangement.values(*ESTIMATE)]
    for axes, panel in canvas.panels():
        scale_y(axes, heights)
        axes.axhline(1, color="black", linewidth=0.8)
        draw_estimates(canvas, axes, axis, panel)
    canvas.explain(f"as many as {baseline}", color="black", linewidth=0.8)
    return canvas


def published(arranger: Arranger) -> Canvas:
    table = arranger.content.tables["published"]
    arrangement = arranger.arrange(table, ["d"], apart=["n"])
    title = "Our mean risk beside the published one"
    caption = "Ours have 95% intervals. As in the source, each trial takes its best C."
    canvas = Canvas(arranger, arrangement, title, D.label, "mean risk", caption)
    dimensions = sorted(table["d"].unique())
    heights = arrangement.values("mean_risk", "published_risk")
    for axes, panel in canvas.panels():
        scale_y(axes, heights, logarithmic=False)
        axes.set_xticks(range(len(dimensions)), [f"{d:g}" for d in dimensions])
        axes.set_xlim(-0.5, len(dimensions) - 0.5)
        for series, rows in panel.lines.items():
            shift = (arrangement.series.index(series) + 1) / (len(arrangement.series) + 1) - 0.5
            x = np.searchsorted(dimensions, rows["d"]) + 0.8 * shift
            mean, error = rows["mean_risk"], 1.96 * rows["mean_risk_se"]
            axes.plot(x, rows["published_risk"], **_THEIRS)
            draw_intervals(axes, series, x, mean - error, mean + error)
            axes.plot(x, mean, color=series.colour, marker=series.marker, linestyle="none")
    canvas.explain("published", **_THEIRS)
    canvas.notes.append(f"Source: {table['source'].iloc[0]}.")
    return canvas
