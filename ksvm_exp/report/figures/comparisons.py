"""One learner against another, and our measurements against published ones."""

from typing import Any

import numpy as np

from ksvm_exp.report.figures.arrangement import Arranger
from ksvm_exp.report.figures.axis import EPS, D
from ksvm_exp.report.figures.canvas import Canvas, Drawing, draw_intervals
from ksvm_exp.report.figures.estimates import ESTIMATE, draw_estimates, scale_x, scale_y

_THEIRS: dict[str, Any] = {"color": "black", "marker": "_", "markersize": 12, "linestyle": "none"}


def ratios(arranger: Arranger) -> Drawing:
    table = arranger.content.tables["ratios"]
    rows = table.rename(columns=dict(zip(("ratio", "low", "high"), ESTIMATE, strict=True)))
    axis = D if rows.groupby("distribution")["d"].nunique().max() > 1 else EPS
    arrangement = arranger.arrange(rows, axis.along)
    baseline = " or ".join(rows["baseline"].unique())
    title = f"Samples needed, relative to {baseline},"
    canvas = Canvas(arranger.content, arrangement, title, axis.label, "ratio of N(ε, δ)")
    scale_x(canvas, arrangement, axis)
    heights = [1.0, *arrangement.values(*ESTIMATE)]
    for axes, panel in zip(canvas.axes, arrangement.panels, strict=False):
        scale_y(axes, heights)
        axes.axhline(1, color="black", linewidth=0.8)
        draw_estimates(canvas, axes, axis, panel)
    canvas.explain(f"as many as {baseline}", color="black", linewidth=0.8)
    caption = "Paired on the same samples, each learner against its own Lp(H), with 95% intervals."
    return canvas.finish("ratios", caption)


def published(arranger: Arranger) -> Drawing:
    table = arranger.content.tables["published"]
    arrangement = arranger.arrange(table, ["d"], apart=["n"])
    title = "Our mean risk beside the published one"
    canvas = Canvas(arranger.content, arrangement, title, D.label, "mean risk")
    dimensions = sorted(table["d"].unique())
    heights = arrangement.values("mean_risk", "published_risk")
    for axes, panel in zip(canvas.axes, arrangement.panels, strict=False):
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
    caption = "Ours have 95% intervals. As in the source, each trial takes its best C."
    return canvas.finish("published", caption)
