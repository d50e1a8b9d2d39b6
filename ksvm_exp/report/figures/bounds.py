"""The rows of the bounds table as lines, in the colour of the one series that they are for."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.report.content import Content
from ksvm_exp.report.figures.arrangement import Arrangement, Series
from ksvm_exp.report.figures.axis import Axis
from ksvm_exp.report.figures.canvas import Canvas

_STUB = 0.07  # of the axis, to either side of a lone point
_DASHES = {
    **{"pac_shape": (1, 1.5), "margin_optimal": (1, 1.5, 1, 4), "margin_rademacher": (1, 5)},
    **{"lower_vc": (3, 2), "lower_confidence": (3, 1.5, 1, 1.5), "lower_agnostic": (3, 5)},
    **{"upper_svm": (8, 2), "upper_consistent": (8, 2, 1, 2)},
}


def draw_bounds(
    canvas: Canvas, content: Content, arrangement: Arrangement, axis: Axis, ceilings: list[float]
) -> list[tuple[int, list[float]]]:
    """Returns each line's panel and the heights that it needs, up to that panel's ceiling."""
    if not arrangement.series or content.tables["bounds"].empty:
        return []
    candidates = {s: _bounds_by_panel(content, arrangement, s) for s in arrangement.series[::-1]}
    series = max(candidates, key=lambda each: sum(map(len, candidates[each].values())))
    drawn, too_high = [], False
    for place, table in candidates[series].items():
        for _, rows in table.groupby("bound", sort=False):
            if len(rows) == 1 and rows["kind"].iloc[0] == "shape":
                continue  # one point has no shape
            if rows["n_bound"].min() > ceilings[place]:
                too_high = True
                continue
            _draw(canvas, canvas.axes[place], axis, series, rows)
            drawn.append((place, rows["n_bound"].clip(upper=ceilings[place]).tolist()))
    if drawn and len(arrangement.series) > 1:
        canvas.notes.append(f"Bounds and shapes are drawn for {series.label} only.")
    if too_high:
        canvas.notes.append("Bounds and shapes far above the data are left to bounds.csv.")
    return drawn


def _bounds_by_panel(
    content: Content, arrangement: Arrangement, series: Series
) -> dict[int, pd.DataFrame]:
    bounds = content.tables["bounds"]
    identity = [key for key in ("run", "cell", "eps", "delta") if key in bounds]
    bounds = bounds[[*identity, "bound", "side", "kind", "n_bound", "statement"]]
    return {
        place: panel.lines[series].merge(bounds, on=identity)
        for place, panel in enumerate(arrangement.panels)
        if series in panel.lines
    }


def _draw(canvas: Canvas, axes: Axes, axis: Axis, series: Series, rows: pd.DataFrame) -> None:
    x, n, row = axis.positions(rows), rows["n_bound"].to_numpy(float), rows.iloc[0]
    if len(x) == 1:  # a stub of the line, so that its dashes still name it
        (left, right), sides = axes.get_xlim(), np.array([-_STUB, _STUB])
        x = x * (right / left) ** sides if axis.logarithmic else x + (right - left) * sides
        n = n.repeat(2)
    dashes = _DASHES.get(row["bound"], (2, 2))
    look: dict[str, Any] = {"color": series.colour, "linewidth": 1.0, "linestyle": (0, dashes)}
    axes.plot(np.sort(x), n[np.argsort(x)], zorder=1, **look)
    kind = "worst-case lower bound" if row["side"] == "lower" else "upper bound"
    canvas.explain(
        f"{'shape only:' if row['kind'] == 'shape' else kind} {row['statement']}", **look
    )
