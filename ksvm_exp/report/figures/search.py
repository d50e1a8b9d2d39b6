"""N against a searched parameter: the candidates' rough values, and the winner's fresh one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.analysis.names import is_distribution_key
from ksvm_exp.report.content import Content
from ksvm_exp.report.figures.arrangement import Arranger, Series
from ksvm_exp.report.figures.canvas import Canvas, draw_intervals
from ksvm_exp.report.figures.estimates import ESTIMATE, scale_y
from ksvm_exp.report.figures.marks import ARROW_DOWN, ARROW_UP, IN_LEGEND
from ksvm_exp.report.figures.ticks import log_limits, round_ticks, set_ticks

_FIGURES = ("search", "search_2", "search_3", "search_4")
_CANDIDATE: dict[str, Any] = {"markersize": 3, "markeredgewidth": 0}
_WINNER: dict[str, Any] = {"marker": "*", "markersize": 11, "markerfacecolor": "white"}
_NEVER: dict[str, Any] = {"marker": "x", "linestyle": "none"}


def search_figures(content: Content) -> dict[str, Callable[[Arranger], Canvas]]:
    """One figure for each searched key."""
    keys = dict.fromkeys(key for cell in content.cells["info"] for key in cell.search or [])
    named = zip(_FIGURES, keys, strict=False)
    return {name: partial(n_against_searched, key=key) for name, key in named}


def n_against_searched(arranger: Arranger, key: str) -> Canvas:
    content = arranger.content
    cells = [cell for cell in content.cells["info"] if key in (cell.search or [])]
    rows = _candidates(content, key)
    rows = rows[rows["cell"].isin([cell.id for cell in cells])]
    arrangement = arranger.arrange(rows)
    caption = (
        "A candidate's N rests on few trials, and the best of them is flattered by chance. Only "
        "the winner's, measured again on fresh trials, is a result."
    )
    title = f"Search for the {'largest' if is_distribution_key(key) else 'smallest'} N"
    canvas = Canvas(arranger, arrangement, title, key, "samples needed N(ε, δ)", caption)
    if any(len(cell.search) > 1 for cell in cells):
        canvas.notes.append("The candidates also differ in the other searched parameters.")
    if rows.empty:
        canvas.notes.append("The candidates were ranked at another ε or δ; search.csv has them.")
    heights = arrangement.values(*ESTIMATE, *(f"{column}_fresh" for column in ESTIMATE))
    for axes, panel in canvas.panels():
        if all("log" in cell.derived[key] for cell in cells):
            limits = log_limits(panel.values("value"), 0.04)
            axes.set_xscale("log")
            set_ticks(axes.xaxis, round_ticks(*limits))
            axes.set_xlim(limits)
        else:
            set_ticks(axes.xaxis)
        scale_y(axes, heights, logarithmic=not is_distribution_key(key))
        for series, line in panel.lines.items():
            _draw_candidates(canvas, axes, series, line)
            _draw_winner(canvas, axes, series, line[line["winner"].astype(bool)])
    return canvas


def _candidates(content: Content, key: str) -> pd.DataFrame:
    """The rows of search.csv with the key's `value`, and their winner's N as `n_star_fresh`."""
    rows = content.with_cells("search").assign(value=content.tables["search"][key].to_numpy(float))
    identity = [column for column in ("run", "cell", "eps", "delta") if column in rows]
    fresh = content.tables["complexity"][[*identity, *ESTIMATE]]
    return rows.merge(fresh, on=identity, suffixes=("", "_fresh"))


def _draw_candidates(canvas: Canvas, axes: Axes, series: Series, rows: pd.DataFrame) -> None:
    rough = rows[rows["status"] == "rough"]
    draw_intervals(axes, series, rough["value"], rough["n_low"], rough["n_high"], alpha=0.18)
    axes.plot(rough["value"], rough["n_star"], series.marker, color=series.colour, **_CANDIDATE)
    canvas.explain("candidate, rough 95% interval", marker="o", linewidth=0.4, **_CANDIDATE)
    for status, limit, arrow, label in (
        ("above_ladder", "n_low", ARROW_UP, "at least this"),
        ("below_ladder", "n_high", ARROW_DOWN, "at most this"),
    ):
        if len(part := rows[rows["status"] == status]):
            axes.plot(part["value"], part[limit], color=series.colour, clip_on=False, **arrow)
            canvas.explain(label, marker=arrow["marker"], **IN_LEGEND)
    if len(part := rows[rows["status"] == "unreachable"]):
        top, to_edge = np.full(len(part), 0.98), axes.get_xaxis_transform()
        axes.plot(part["value"], top, color=series.colour, transform=to_edge, **_NEVER)
        canvas.explain("no N is enough (top edge)", **_NEVER)


def _draw_winner(canvas: Canvas, axes: Axes, series: Series, rows: pd.DataFrame) -> None:
    for value in rows["value"]:
        axes.axvline(value, color=series.colour, linewidth=0.6, linestyle=":", zorder=1)
    canvas.explain("the winning value", linewidth=0.6, linestyle=":")
    rows = rows.dropna(subset="n_star_fresh")
    if len(rows):
        x, n = rows["value"], rows["n_star_fresh"]
        draw_intervals(axes, series, x, rows["n_low_fresh"], rows["n_high_fresh"], zorder=4)
        axes.plot(x, n, color=series.colour, linestyle="none", zorder=5, **_WINNER)
        canvas.explain("its N on fresh trials, 95% interval", **_WINNER)
