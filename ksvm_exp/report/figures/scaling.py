"""N(ε, δ) against one swept thing, with its fitted law and verdict."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.analysis.finding import Kind
from ksvm_exp.analysis.grid import GROUPS, cell_label, is_distribution_key, records_of
from ksvm_exp.analysis.laws import FittedLaw
from ksvm_exp.analysis.verdicts import FEWEST_POINTS, Verdict, trend
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures import lines, theory
from ksvm_exp.report.figures.facets import MOST_OVERLAID, Facets, Panel, learner_keys, whole_run
from ksvm_exp.report.figures.lines import DELTA, EPS, ESTIMATE, SAMPLES_NEEDED, D, Mark, XAxis
from ksvm_exp.report.figures.registry import BACKGROUND, figure, figures
from ksvm_exp.report.text.laws import law_text, trend_text
from ksvm_exp.report.text.sentences import sentence
from ksvm_exp.report.text.wording import listed, one_line
from ksvm_exp.report.ticks import number, scale_y

_FIT = Mark("fit", "fitted power law", lw=5, alpha=0.25, solid_capstyle="butt")
_MOST_ANNOTATIONS = 3  # above each of several panels
_LONGEST_NAME = 10  # letters, beside the end of a line
_PARAMETER_FIGURES = 4
_USUAL_SETTINGS = 3
_MARGIN = XAxis("R²/γ²", "margin_ratio", law="power_margin")
_FEATURES = XAxis("number of features", "features", law="power_features")


def _count_values(axis: XAxis, data: ReportData) -> int:
    """Count an axis's values. One value makes no figure, and counts as none."""
    rows = data.cells if axis.column in data.cells else data.tables["complexity"]
    count = rows[axis.column].nunique()
    return count if count > 1 else 0


def _has_estimates(data: ReportData) -> bool:
    return bool(data.tables["complexity"]["n_star"].notna().any())


@figure("n_vs_d", partial(_count_values, D))
def n_vs_d(data: ReportData, axes: Sequence[Axes]) -> Facets:
    rows = data.with_cells("complexity")
    # A few distributions of one learner share a panel, at the summary's ε and δ.
    if not learner_keys(data) and 1 < rows["family"].nunique() <= MOST_OVERLAID:
        for name in ("eps", "delta"):
            if name not in data.selected:
                rows, _ = data.hold(rows, name)
    return _n_against(D, data, rows, axes)


def _feature_keys(data: ReportData) -> tuple[str, ...]:
    """Return the swept parameters of kernels with finitely many features."""
    finite = data.cells.dropna(subset="features")
    keys = (key for key in data.varying_keys if key.startswith("kernel."))
    return tuple(key for key in keys if finite[key].notna().any())


def _features_relevance(data: ReportData) -> int:
    if not _has_estimates(data) or _FEATURES.law not in set(data.tables["growth"]["law"]):
        return 0
    return len(data.cells.dropna(subset="features")[list(_feature_keys(data))].drop_duplicates())


@figure("n_vs_features", _features_relevance)
def n_vs_features(data: ReportData, axes: Sequence[Axes]) -> Facets:
    axis = replace(_FEATURES, along=_feature_keys(data))
    return _n_against(axis, data, data.with_cells("complexity"), axes)


def _margin_keys(data: ReportData) -> dict[str, str]:
    """Return, for each distribution that has one, the swept key that moves its R²/γ²."""
    moving = {}
    candidates = [key for key in data.varying_keys if "." in key and is_distribution_key(key)]
    for name, cells in data.cells.dropna(subset="margin_ratio").groupby("distribution"):
        for key in (*candidates, "d"):
            others = [other for other in data.varying_keys if other != key]
            ratios = cells.groupby(others, dropna=False)["margin_ratio"]
            # A kernel's margin drifts a little with d, which makes no sweep of it.
            if (ratios.max() / ratios.min()).max() > (1.99 if key == "d" else 1):
                moving[str(name)] = key
                break
    return moving


def _margin_relevance(data: ReportData) -> int:
    return _count_values(_MARGIN, data) if _has_estimates(data) and _margin_keys(data) else 0


@figure("n_vs_margin", _margin_relevance)
def n_vs_margin(data: ReportData, axes: Sequence[Axes]) -> Facets:
    rows = data.with_cells("complexity")
    for distribution, key in _margin_keys(data).items():  # such a key must not split lines
        rows[key] = rows[key].astype(object).mask(rows["distribution"] == distribution, None)
    return _n_against(_MARGIN, data, rows, axes)


def _swept_parameters(data: ReportData) -> list[str]:
    """Return the swept parameters that no other figure has on its axis."""
    if not _has_estimates(data):
        return []
    taken = [*_margin_keys(data).values()]
    taken += _feature_keys(data) if _features_relevance(data) else ()
    runs = [part for _, part in data.cells.groupby("run")] if "run" in data.cells else [data.cells]
    keys = [key for key in data.varying_keys if "." in key and key not in taken]
    return [key for key in keys if any(run[key].nunique() > 1 for run in runs)]


def _parameter_relevance(place: int, data: ReportData) -> int:
    keys = _swept_parameters(data)
    return data.cells[keys[place]].nunique() if place < len(keys) else 0


@figures({f"n_vs_parameter_{k + 1}": k for k in range(_PARAMETER_FIGURES)}, _parameter_relevance)
def n_vs_parameter(place: int, data: ReportData, axes: Sequence[Axes]) -> Facets:
    keys = _swept_parameters(whole_run(data))
    axis = XAxis.of_parameter(keys[place], whole_run(data).cells[keys[place]])
    left = keys[_PARAMETER_FIGURES:]
    notes = [f"There is no such figure for {listed(left)}."] if left else []
    return _n_against(axis, data, data.with_cells("complexity"), axes, *notes)


def _setting_relevance(axis: XAxis, data: ReportData) -> float:
    """Every study has a few values of ε and δ, so only more than that make a sweep."""
    count = _count_values(axis, data)
    return 1.8 * BACKGROUND if 0 < count <= _USUAL_SETTINGS else count


@figures({"n_vs_eps": EPS, "n_vs_delta": DELTA}, _setting_relevance)
def n_vs_setting(axis: XAxis, data: ReportData, axes: Sequence[Axes]) -> Facets:
    rows = data.with_cells("complexity")
    # Cells that a further grid adds at one ε or δ would be lone points.
    swept = rows.groupby(["family", "d"])[axis.column].transform("nunique") > 1
    return _n_against(axis, data, rows[swept] if swept.any() else rows, axes)


def _n_against(
    axis: XAxis, data: ReportData, rows: pd.DataFrame, axes: Sequence[Axes], *notes: str
) -> Facets:
    placed = rows[axis.column].notna()
    facets = Facets(data, theory.with_theory(data, rows[placed]), axis, axes, overlay=True)
    facets.notes += notes
    if not placed.all():
        names = dict.fromkeys(cell_label(row, GROUPS) for row in records_of(rows[~placed]))
        facets.notes.append(f"Left out, having no known {axis.label}: {'; '.join(names)}.")
    # Linearity in ln(1/δ), with an offset, is a straight line only on linear axes. Panels have
    # one of their own each, and share a logarithmic one.
    logarithmic, heights = axis is not DELTA, []
    for panel in facets.panels:
        lines.draw_estimates(panel.lines)
        _draw_fits(facets, panel)
        own = panel.values(*ESTIMATE) + theory.draw_predictions(facets, panel)
        reach, shown = (30, facets.values(*ESTIMATE)) if logarithmic else (2.5, own)
        ceiling = reach * max(shown, default=math.inf)
        heights.append(own + theory.draw_bounds(facets, panel, ceiling))
    everything = [height for own in heights for height in own]
    for panel, own in zip(facets.panels, heights, strict=True):
        scale_y(panel.axes, everything if logarithmic else own, logarithmic)

    if axis is D and len(facets.panels) == 1 and not axes:
        _name_line_ends(facets.panels[0])
    best_risks = ({frozenset(line["best_risk"]) for line in panel.lines} for panel in facets.panels)
    if learner_keys(data) and any(len(kinds) > 1 for kinds in best_risks):
        facets.notes.append("Lp(H) differs between lines, so a smaller N need not be better.")
    title = f"Samples needed against {axis.label}"
    growth = [f for f in data.found if f.kind is Kind.GROWTH and f["law"].name == axis.law]
    caption = " ".join(sentence(finding, data.names) for finding in growth[:_MOST_ANNOTATIONS])
    return facets.label(title, SAMPLES_NEEDED, caption)


def _name_line_ends(panel: Panel) -> None:
    """Write each line's name at its end, if the names are short and the ends well apart."""
    axes = panel.axes
    ends = {line.series: line.rows.iloc[-1] for line in panel.lines}
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    heights = np.sort([math.log(end["n_star"]) for end in ends.values()]) / math.log(top / bottom)
    short = all(len(series.label) <= _LONGEST_NAME for series in ends)
    if len(ends) < 2 or not short or not (np.diff(heights) > 0.05).all():
        return
    axes.set_xlim(left, right * (right / left) ** 0.1)
    for series, end in ends.items():
        name = f"   {one_line(series.label)}"
        axes.text(end["d"], end["n_star"], name, color=series.colour, va="center")


def _draw_fits(facets: Facets, panel: Panel) -> None:
    """Draw each line's power law, and annotate the panel with its verdict and exponent."""
    axis, wide = facets.axis, len(facets.panels) == 1
    found = {line: _law_of(line.rows, axis, facets.data) for line in panel.lines}
    fits = {line: fit for line, fit in found.items() if fit}
    if fits and len(panel.lines) > (MOST_OVERLAID if wide else _MOST_ANNOTATIONS):
        # There is room only for the line that the summary speaks of.
        chosen = max(reversed(fits), key=lambda each: any(v.headline for v in fits[each][1]))
        fits = {chosen: fits[chosen]}
    for line, (law, verdicts) in fits.items():
        if not law.lacks_fit:
            left, right = axis.position(np.array([law.start, law.stop]))
            x, fit = np.geomspace(left, right, 30), law.exponent
            mark = _FIT.but("fitted power law with offset") if axis is DELTA else _FIT
            line.draw(mark, np.nan_to_num(fit.offset) + fit.prefactor * x**fit.estimate, x=x)
        exponent = law_text(law, brief=True).replace("-", "−")
        partial_range = law.window != "all" and law.n_points < len(line.rows)
        if wide and partial_range and not facets.on_users_axes:
            exponent += f" for d = {number(law.start)} to {number(law.stop)}"
        verdict = trend_text(law, trend(verdicts)) or "trend undecided"
        panel.annotations[line.series] = [verdict, exponent]


def _law_of(
    line: pd.DataFrame, axis: XAxis, data: ReportData
) -> tuple[FittedLaw, list[Verdict]] | None:
    """Find a line's power law with its verdicts, unless it was fitted to points not shown."""
    run = data.runs[line["run"].iloc[0] if "run" in line else ""]
    drawn, shown = set(line[["cell", "eps", "delta"]].itertuples(index=False)), line[axis.column]
    for law in reversed(run.laws):  # of two windows, verdicts rest on the later
        if law.name != axis.law or law.n_points < FEWEST_POINTS or not law.exponent.resolved:
            continue
        if drawn <= {(point.results.cell.id, point.eps, point.delta) for point in law.points}:
            in_view = shown.min() <= law.start and law.stop <= shown.max()
            return (law, [each for each in run.verdicts if each.law is law]) if in_view else None
    return None
