"""The bracket on N_H against d, 1/ε or ln(1/δ), beside the shape of the lecture's lower bound."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ksvm_exp.analysis.grid import describe
from ksvm_exp.analysis.names import is_distribution_key
from ksvm_exp.analysis.wording import SYMBOLS
from ksvm_exp.errors import InputError
from ksvm_exp.report.content import Content
from ksvm_exp.report.figures.arrangement import MOST_PANELS, Arrangement, Arranger, Panel, Series
from ksvm_exp.report.figures.axis import DELTA, EPS, Axis, D
from ksvm_exp.report.figures.canvas import Canvas
from ksvm_exp.report.figures.estimates import ESTIMATE, draw_estimates, scale_x, scale_y

_AXES = {"bracket_vs_d": D, "bracket_vs_eps": EPS, "bracket_vs_delta": DELTA}
_MEASURED = Series("", "#222222", "o")
_UPPER: dict[str, Any] = {"color": "#222222", "linewidth": 1.0, "linestyle": (0, (6, 2))}
_SHAPE: dict[str, Any] = {"color": "#222222", "linewidth": 1.0, "linestyle": (0, (1, 1.5))}
_BETWEEN: dict[str, Any] = {"color": "#DDDDDD", "linewidth": 0}


def bracket_figures(content: Content) -> dict[str, Callable[[Arranger], Canvas]]:
    """One figure for each of d, ε and δ along which the bracket has several points."""
    rows = _brackets(content)
    return {
        name: partial(bracket_against, axis=axis)
        for name, axis in _AXES.items()
        if len(rows) and _longest_line(rows, axis)[axis.column].nunique() > 1
    }


def bracket_against(arranger: Arranger, axis: Axis) -> Canvas:
    brackets = _brackets(arranger.content)
    if brackets.empty:
        raise InputError(
            "the bracket rests on the distribution with the largest N, which this selection "
            "leaves out. See worst_case.csv for which that is."
        )
    rows = _longest_line(brackets, axis)
    rows = rows.assign(shape=(rows["d"] - np.log(rows["delta"])) / rows["eps"])
    held = [f"{SYMBOLS.get(key, key)} = {rows[key].iloc[0]:g}" for key in _others(axis)]
    panels = _panels(arranger.content, rows)
    arrangement = Arrangement(panels, [_MEASURED], held, columns=min(len(panels), 3))
    caption = (
        "N_H is the largest N over all separable distributions. The largest that was measured "
        "bounds it from below, and a theorem from above."
    )
    canvas = Canvas(
        arranger, arrangement, "Bracket on N_H", axis.label, "samples needed N(ε, δ)", caption
    )
    scale_x(canvas, arrangement, axis)
    heights = arrangement.values(*ESTIMATE, "n_upper", "shape")
    for axes, panel in canvas.panels():
        scale_y(axes, heights, axis.logarithmic)
        draw_estimates(canvas, axes, axis, panel)
        _draw_bounds(canvas, axes, axis, panel.lines[_MEASURED])
    return canvas


def _brackets(content: Content) -> pd.DataFrame:
    return content.with_cells("worst_case").dropna(subset="n_upper")


def _others(axis: Axis) -> list[str]:
    return [key for key in ("d", "eps", "delta") if key != axis.column]


def _longest_line(rows: pd.DataFrame, axis: Axis) -> pd.DataFrame:
    """The rows at those values of the other two that have most points; the hardest, if several."""
    hardest_first = rows.sort_values(["d", "eps", "delta"], ascending=[False, True, True])
    lines = [line for _, line in hardest_first.groupby(_others(axis), sort=False)]
    return max(lines, key=lambda line: line[axis.column].nunique())


def _panels(content: Content, rows: pd.DataFrame) -> list[Panel]:
    """One for each learner."""
    keys = [key for key in content.telling_keys if key != "d" and not is_distribution_key(key)]
    titles = [describe(row, keys) for _, row in rows.iterrows()]
    groups = rows.groupby(np.array(titles), sort=False)
    return [Panel(str(title), {_MEASURED: part}) for title, part in groups][:MOST_PANELS]


def _draw_bounds(canvas: Canvas, axes: Axes, axis: Axis, rows: pd.DataFrame) -> None:
    rows = rows.iloc[np.argsort(axis.positions(rows))]
    x = axis.positions(rows)
    axes.fill_between(x, rows["n_star"], rows["n_upper"], **_BETWEEN)
    axes.plot(x, rows["n_upper"], **_UPPER)
    axes.plot(x, rows["shape"], **_SHAPE)
    canvas.explain("N_H lies here", Patch(**_BETWEEN))
    canvas.explain(f"proved: {', '.join(rows['upper_bound'].unique())}", **_UPPER)
    canvas.explain("shape only: (d + ln(1/δ))/ε", **_SHAPE)
