"""What theory says of N, drawn beside the measurements: predictions, bounds and rules of thumb."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ksvm_exp.analysis.grid import Record, records_of
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures.facets import Facets, Panel
from ksvm_exp.report.figures.lines import Line, Mark, point_transform
from ksvm_exp.report.style import GREY
from ksvm_exp.report.text.wording import EXACT_LAWS

_PREDICTED = Mark("predicted_n", marker="D", ms=8, mew=0.8, mfc="none", ls="", zorder=4)
_REFERENCES = (
    Mark("predicted_mean", "predicted N for a mean excess of ε (no quantile)", ls="-.", lw=1),
    Mark("ten_events", "ten events a variable", ls="--", lw=1),
    Mark("published", "published", marker="*", ms=12, mfc="none", ls="", zorder=4),
)
# A bound that is not listed gets even dashes.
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
    "upper_leave_one_out": (12, 2),
}
_IN_MARGIN_RATIO = ("margin_optimal", "margin_rademacher", "upper_leave_one_out")
_STUB = 0.07  # of the axis, to either side of a lone point


def with_theory(data: ReportData, answers: pd.DataFrame) -> pd.DataFrame:
    """Give rows of complexity.csv a column for each bound and each kind of reference value."""
    identity = [key for key in ("run", "cell", "eps", "delta") if key in answers]
    for table, kind in (("references", "reference"), ("bounds", "bound")):
        if len(rows := data.tables[table]):
            wide = rows.pivot(index=identity, columns=kind, values=f"n_{kind}")
            answers = answers.join(wide, on=identity)
    return answers


def draw_predictions(facets: Facets, panel: Panel) -> list[float]:
    """Draw each line's `predicted_n` and reference values, and return their heights."""
    laws = pd.concat(line["prediction"] for line in facets.lines).dropna().unique()
    predicted = _PREDICTED.but(f"N by {' or '.join(EXACT_LAWS[law] for law in laws)}")
    for line in panel.lines:
        line.draw(predicted, "predicted_n", transform=point_transform(line, panel.lines))
    marks = [mark for mark in _REFERENCES if mark.gid in panel.lines[0].rows]
    for mark in marks:
        alike: dict[bytes, list[Line]] = {}
        for line in panel.lines:
            curve = line.rows[["x", mark.gid]].dropna()
            alike.setdefault(curve.to_numpy(float).tobytes(), []).append(line)
        for line, *others in alike.values():  # a curve that several lines share is grey
            colour = GREY if others else line.series.colour
            _draw_curve(line, mark, color=colour, transform=point_transform(line, panel.lines))
    for row in records_of(facets.data.tables["references"]):
        if row["reference"] == "published" and row["cell"] in set(panel.rows["cell"]):
            facets.notes.append(f"Published: {row['n_reference']:,.0f}, in {row['source']}.")
    return panel.values("predicted_n", *(mark.gid for mark in marks))


def draw_bounds(facets: Facets, panel: Panel, ceiling: float) -> list[float]:
    """Draw the bounds of the figure's one series that has most, in its colour.

    Returns the heights that the panel needs for them, up to `ceiling`.
    """
    bounds = records_of(facets.data.tables["bounds"].drop_duplicates("bound"))
    if facets.axis.column == "margin_ratio":
        bounds = [bound for bound in bounds if bound["bound"] in _IN_MARGIN_RATIO]
    counts = dict.fromkeys((line.series for line in reversed(facets.lines)), 0)
    for line in facets.lines:
        counts[line.series] += line.rows[[bound["bound"] for bound in bounds]].count().sum()
    chosen, heights = max(counts, key=counts.__getitem__), []
    for line, bound in itertools.product(panel.lines, bounds):
        if line.series == chosen:
            heights += _draw_bound(facets, panel, line, bound, ceiling)
    return heights


def _draw_bound(
    facets: Facets, panel: Panel, line: Line, bound: Record, ceiling: float
) -> list[float]:
    name, is_shape = bound["bound"], bound["kind"] == "shape"
    free_of_d = facets.axis.column == "margin_ratio"
    if free_of_d and not is_shape:
        ceiling = math.inf  # it is what this figure is about, however loose
    # These and (d + ln(1/δ))/ε serve every line, if the lines agree in the other terms.
    terms = ["eps", "delta"] if free_of_d else ["d", "eps", "delta"]
    fixed = all(panel.rows[term].nunique() == 1 for term in terms if term != facets.axis.column)
    if shared := fixed and (free_of_d or name == "pac_shape"):
        line = replace(line, rows=panel.rows.dropna(subset=name).sort_values("x"))
    heights = line[name].dropna()
    if heights.nunique() < 1 + is_shape:  # one point has no shape
        return []
    if heights.min() > ceiling:
        facets.notes.append("Bounds and shapes far above the data are left to bounds.csv.")
        return []
    if not shared and len(facets.series) > 1:
        facets.notes.append(f"Coloured bounds and shapes are those of {line.series.label}.")
    if is_shape:
        facets.notes.append("A shape is drawn with constant 1, and is not a bound.")
    side = "lower bound on N_H:" if bound["side"] == "lower" else "upper bound"
    label = f"{'shape only:' if is_shape else side} {bound['statement']}"
    colour, dashes = GREY if shared else line.series.colour, _DASHES.get(name, (2, 2))
    _draw_curve(line, Mark(name, label, color=colour, ls=(0, dashes), lw=1, zorder=1))
    # Only a shape's slope matters, so it may leave the panel.
    return [heights.min()] if is_shape else heights.clip(upper=ceiling).tolist()


def _draw_curve(line: Line, mark: Mark, **look: Any) -> None:
    """Draw the column that a mark names. A lone point is a stub, so that its dashes name it."""
    line = line.where(line[mark.gid].notna())
    x = line["x"].to_numpy(float)
    if len(x) == 1 and "marker" not in mark.look:
        (left, right), sides = line.axes.get_xlim(), np.array([-_STUB, _STUB])
        is_log = line.axes.get_xscale() == "log"
        x = x * (right / left) ** sides if is_log else x + (right - left) * sides
    line.draw(mark, mark.gid, x=x, **look)
