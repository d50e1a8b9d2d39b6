"""The rows of the bounds table as lines, in the colour of the one series that they are for."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.report.content import Content
from ksvm_exp.report.figures.arrangement import GREY, Arrangement, Series
from ksvm_exp.report.figures.axis import Axis, D
from ksvm_exp.report.figures.canvas import Canvas

_STUB = 0.07  # of the axis, to either side of a lone point
_DASHES = {
    "pac_shape": (1, 1.5),
    "margin_optimal": (1, 1.5, 1, 4),
    "margin_rademacher": (1, 5),
    "lower_vc": (3, 2),
    "lower_confidence": (3, 1.5, 1, 1.5),
    "lower_agnostic": (3, 5),
    "upper_svm": (8, 2),
    "upper_scenario": (5, 1),
    "upper_consistent": (8, 2, 1, 2),
}


def draw_bounds(canvas: Canvas, axis: Axis, ceilings: list[float]) -> list[list[float]]:
    """Returns the heights that each panel needs for them, up to that panel's ceiling."""
    content, arrangement = canvas.content, canvas.arrangement
    heights: list[list[float]] = [[] for _ in arrangement.panels]
    if not arrangement.series or content.tables["bounds"].empty:
        return heights
    candidates = {s: _bounds_by_panel(content, arrangement, s) for s in arrangement.series[::-1]}
    series = max(candidates, key=lambda each: sum(map(len, candidates[each].values())))
    too_high, own = False, False
    for place, table in candidates[series].items():
        for name, rows in table.groupby("bound", sort=False):
            is_shape = rows["kind"].iloc[0] == "shape"
            if is_shape and len(rows) == 1:
                continue  # one point has no shape
            if rows["n_bound"].min() > ceilings[place]:
                too_high = True
                continue
            # At one ε and δ, this shape is the same for every line.
            shared = name == "pac_shape" and axis is D and len(arrangement.held) == 2
            own = own or not shared
            _draw(canvas, canvas.axes[place], axis, GREY if shared else series.colour, rows)
            needed = rows["n_bound"].clip(upper=ceilings[place])
            # Only a shape's slope matters, so it may leave the panel.
            heights[place] += [needed.min()] if is_shape else needed.tolist()
    if own and len(arrangement.series) > 1:
        canvas.notes.append(f"Bounds and shapes are drawn for {series.label} only.")
    if too_high:
        canvas.notes.append("Bounds and shapes far above the data are left to bounds.csv.")
    return heights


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


def _draw(canvas: Canvas, axes: Axes, axis: Axis, colour: str, rows: pd.DataFrame) -> None:
    x, n, row = axis.positions(rows), rows["n_bound"].to_numpy(float), rows.iloc[0]
    if len(x) == 1:  # a stub of the line, so that its dashes still name it
        (left, right), sides = axes.get_xlim(), np.array([-_STUB, _STUB])
        x = x * (right / left) ** sides if axis.logarithmic else x + (right - left) * sides
        n = n.repeat(2)
    dashes = _DASHES.get(row["bound"], (2, 2))
    look: dict[str, Any] = {"color": colour, "linewidth": 1.0, "linestyle": (0, dashes)}
    axes.plot(np.sort(x), n[np.argsort(x)], zorder=1, **look)
    if row["kind"] == "shape":
        kind = "shape only:"
    else:
        kind = "lower bound on N_H:" if row["side"] == "lower" else "upper bound"
    canvas.explain(f"{kind} {row['statement']}", **look)
