"""The figures against the number of samples: learning curves, the tail and support vectors."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.analysis.finding import Kind
from ksvm_exp.analysis.predicted import bayes_optimal_risks
from ksvm_exp.analysis.resampling import Z
from ksvm_exp.errors import InputError
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures.facets import Facets, Panel
from ksvm_exp.report.figures.lines import AT_MOST, Line, Mark, N
from ksvm_exp.report.figures.registry import ANSWERS_THE_QUESTION, BACKGROUND, figure
from ksvm_exp.report.style import GREY
from ksvm_exp.report.text.wording import PREDICTIONS, extent
from ksvm_exp.report.ticks import log_axis, number, round_ticks, scale_y, set_ticks
from ksvm_exp.scorers import Scorer, scorer_named

_MOST_BANDS = 5
_NEAR = 1.5  # the factor within which a peak counts as lying at N = d
_LEAST_RISK = 1e-3  # on the axis that it shares with the support vectors, which are far above it

_MEAN = Mark("measured", "mean risk", marker="o", ms=3)
_BAND = Mark("band", "5% to 95% of trials", alpha=0.15, lw=0)
_TRAINING = Mark("training", "training risk", ls=(0, (3, 1.5)), lw=0.9)
_BEST = Mark("best_risk", "Lp(H)", color="black", ls=(0, (1, 1.5)))
_MEAN_LAW = Mark("mean_law", color="black", ls="-.", lw=0.9)
_FLOOR = Mark("bayes_optimal", "Bayes-optimal floor, as d → ∞", lw=2.5, alpha=0.3, zorder=1)
_PEAK = Mark("interpolation_threshold", "N = d", color=GREY, lw=0.7)
_MOST_TRIALS = Mark("most_trials", marker="o", ms=6, ls="")
_DELTA = Mark("delta", color=GREY, ls=":", lw=0.8)
_TAILS = {
    "plain": _MEAN.but("plain trials, 95% interval"),
    "splitting": _MEAN.but("subset simulation, 95% interval", ms=4, mfc="white", ls="--"),
}
_RISK = _MEAN.but("mean risk, 95% interval", lw=0.8)
_SUPPORT = Mark("support", "mean share of support vectors", marker="o", mfc="white", ls=":", lw=0.8)
_MARGIN = Mark("margin", marker="o", ms=3, lw=0.8)


def loss_of(panel: Panel) -> Scorer:
    """Return the one loss of a panel that has an axis of risk."""
    names = sorted({cell.loss for cell in panel.rows["info"]})
    if len(names) > 1:
        raise InputError(
            f"ax: risks under the losses {' and '.join(names)} cannot share an axis. "
            "Select the cells of one loss, or give an Axes for each panel."
        )
    return scorer_named(names[0])


def _has_curves(data: ReportData) -> float:
    return BACKGROUND if data.tables["curve"]["n"].nunique() != 1 else 0


def _curves_relevance(data: ReportData) -> float:
    rises = bool(data.found) and data.found[0].kind is Kind.CURVE_RISES
    return ANSWERS_THE_QUESTION if rises else _has_curves(data)


@figure("learning_curves", _curves_relevance)
def learning_curves(data: ReportData, axes: Sequence[Axes]) -> Facets:
    rows = data.one_cell_a_line("curve")
    facets = Facets(data, rows, N, axes)
    notes, crowded = facets.notes, any(len(panel.lines) > _MOST_BANDS for panel in facets.panels)
    for panel in facets.panels:
        _risk_axis(facets, panel)
        for line in panel.lines[-1 if crowded else 0 :]:
            high = line["risk_q95"].clip(upper=100 * line.axes.get_ylim()[1])
            # A band at a single size shows only by its edge.
            edge = 4 if len(line.rows) == 1 else 0
            line.add(Axes.fill_between, _BAND, line["n"], line["risk_q05"], high, lw=edge)
        for line in panel.lines:
            _draw_risks(line)
            own = {"color": line.series.colour} if panel.rows["best_risk"].nunique() > 1 else {}
            line.add(Axes.axhline, _BEST, line["best_risk"].iloc[0], **own)
            if any(finding.kind is Kind.CURVE_RISES for finding in data.found):
                _mark_peak(line)
        # The floor depends on the distribution and d alone, so lines of learners share it.
        for line in {line["info"].iloc[0].sample: line for line in panel.lines}.values():
            if (floor := bayes_optimal_risks(line["info"].iloc[0], line["n"])) is not None:
                line.draw(
                    _FLOOR if panel.rows["d"].nunique() > 1 else _FLOOR.but(color=GREY), floor
                )
    _mark_trials(facets.lines, "mean_risk")
    if crowded:
        notes.append("Only the last line of a panel has its band.")
    if (data.tables["complexity"]["best_risk_source"] == "learner_limit").any():
        notes.append("Where Lp(H) is unknown, the learner's risk at a large N stands in.")
    if len(rows) < len(data.tables["curve"]):
        notes.append(f"Of the cells made for one setting, those for {data.settings[0]} are drawn.")
    if failed := int(rows["failed"].sum()):
        notes.append(f"{failed:,} failed fits have no risk, and are not in these curves.")
    if "infinite" in rows and (infinite := int(rows["infinite"].sum())):
        notes.append(f"{infinite:,} fits have an infinite loss, and are not in these curves.")
    caption = "The mean risk over trials, in a band from the 5% to the 95% quantile."
    return facets.label("Learning curves", "", caption, Kind.CURVE_RISES, Kind.PREDICTED_CURVE)


def _risk_axis(facets: Facets, panel: Panel) -> None:
    """Give a panel the axis that all the panels of its loss share."""
    loss = loss_of(panel)

    def values(*columns: str) -> list[float]:
        alike = (other for other in facets.panels if loss_of(other) == loss)
        return [value for other in alike for value in other.values(*columns)]

    top = loss.largest
    if math.isinf(top):  # an unbounded loss has heavy tails, which the axis does not follow
        typical = max(values("risk_q50", "best_risk"), default=0)
        top = 1.3 * min(max(values("mean_risk", "risk_q95"), default=0), 10 * typical) or 1.0
    # Training risks and Lp(H) are often zero, which a logarithmic axis could not show.
    least = min((risk for risk in values("mean_risk") if risk > 0), default=0.1)
    least = min(max(least, min(facets.data.favourites("eps")) / 30), top / 2)
    linear_below = 10.0 ** math.floor(math.log10(least))
    panel.axes.set_yscale("symlog", linthresh=linear_below, linscale=0.4)
    set_ticks(panel.axes.yaxis, [0, *round_ticks(linear_below, top, most=5)])
    panel.axes.set(ylim=(-0.12 * linear_below, top), ylabel=loss.risk_label)
    facets.notes.append(f"The axis of {loss.risk_label} is linear below {number(linear_below)}.")
    if (panel.rows["mean_risk"] > top).any():
        facets.notes.append("Where a few trials are far off, the mean leaves the axis.")


def _draw_risks(line: Line) -> None:
    _draw_beside_theory(line, "predicted_risk", _MEAN, "mean_risk")
    line.draw(_TRAINING, "mean_train_risk", marker="_" if len(line.rows) == 1 else "")
    d, constant = line["d"].iloc[0], line["mean_law"].iloc[0]
    if constant and len((large := line.where(line["n"] >= 2 * d)).rows) > 1:
        large.draw(_MEAN_LAW.but(f"{constant:.2f}·d/N"), constant * d / large["n"])


def _draw_beside_theory(line: Line, theory: str, mark: Mark, *measured: str | pd.Series) -> None:
    """Draw measurements. If the column `theory` predicts them, they are dots and it is the line."""
    predicted = line[theory].notna().any()
    line.draw(mark.but(ls="") if predicted else mark, *measured)
    if predicted:
        label = PREDICTIONS[line["prediction"].dropna().iloc[0]]
        # An infinite mean is drawn as a line that leaves the panel.
        heights = line[theory].clip(upper=100 * line.axes.get_ylim()[1])
        line.draw(Mark(theory, label, ls="-.", lw=0.9), heights)


def _mark_peak(line: Line) -> None:
    """Mark N = d if the line's median peaks near it."""
    median, d = line["risk_q50"].fillna(0).to_numpy(), line["d"].iloc[0]
    rise = median - np.minimum.accumulate(median)
    if rise.max() > 0 and d / _NEAR <= line["n"].iloc[rise.argmax()] <= d * _NEAR:
        line.add(Axes.axvline, _PEAK, d)


def _mark_trials(lines: Sequence[Line], column: str) -> None:
    """Where a line's rungs differ in their trials, as under `focus`, enlarge those with most."""
    if uneven := [line for line in lines if line["trials"].nunique() > 1]:
        most = [line["trials"].max() for line in uneven]
        fewer = [n for line in uneven for n in line["trials"] if n < line["trials"].max()]
        mark = _MOST_TRIALS.but(f"{extent(most)} trials (other rungs: {extent(fewer)})")
        for line, count in zip(uneven, most, strict=True):
            line.where((line["trials"] == count) & (line[column] > 0)).draw(mark, column)


@figure("tail", _has_curves)
def tail(data: ReportData, axes: Sequence[Axes]) -> Facets:
    facets = Facets(data, data.one_cell_a_line("tail"), N, axes)
    deltas = sorted(data.favourites("delta"), reverse=True)
    least = min([deltas[-1], *(p for p in facets.values("p", "p_high") if p > 0)])
    least = max(least, deltas[-1] / 1000)
    bottom, top = least**1.12 / 1.5, least**-0.03
    shown = [number(delta) for delta in deltas]
    shown = shown if len(shown) <= 4 else [*shown[:2], "…", shown[-1]]
    for panel in facets.panels:
        log_axis(panel.axes.yaxis, (bottom, top), round_ticks(bottom, 1))
        for line in panel.lines:
            for method in line["method"].unique():
                _draw_tail(line.where(line["method"] == method), _TAILS[method], bottom)
        for delta in deltas:
            panel.lines[0].add(Axes.axhline, _DELTA.but(f"δ = {', '.join(shown)}"), delta)
    _mark_trials([line.where(line["method"] == "plain") for line in facets.lines], "p")
    caption = "N(ε, δ) is where this probability falls below δ for good."
    return facets.label("The tail", "P[Lp(ĥ) ≥ Lp(H) + ε]", caption)


def _draw_tail(line: Line, mark: Mark, bottom: float) -> None:
    seen = line["p"] > 0
    line.draw(mark, line["p"].where(seen), line["p_low"].clip(bottom / 2), "p_high")
    # The line ends at the last rung at which a trial reached ε. One arrow stands for the rest.
    next_rung = np.arange(len(seen)) == np.flatnonzero(seen).max(initial=-1) + 1
    line.where(next_rung).draw(AT_MOST.but("none seen from here on: upper limit"), "p_high")


def _svm_curves(data: ReportData) -> pd.DataFrame:
    """Return the curves of SVM classifiers under the error rate, which the bound speaks of."""
    rows = data.one_cell_a_line("curve").dropna(subset="mean_n_support")
    bounded = [cell.svm and scorer_named(cell.loss).zero_one_theorems for cell in rows["info"]]
    return rows.assign(support=rows["mean_n_support"] / rows["n"]).loc[bounded]


@figure("support_vectors", lambda data: 0.7 * BACKGROUND * (_svm_curves(data)["n"].nunique() > 1))
def support_vectors(data: ReportData, axes: Sequence[Axes]) -> Facets:
    rows = _svm_curves(data)
    repeats = 2 if len(axes) != 1 and rows["mean_margin"].notna().any() else 1
    facets = Facets(data, rows, N, axes, repeats=repeats, most_panels=4)
    bottom = max(min([0.1, *facets.values("mean_risk", "support")]), _LEAST_RISK) / 1.3
    count = len(facets.panels) // repeats
    for panel in facets.panels[:count]:
        log_axis(panel.axes.yaxis, (bottom, 1.15), round_ticks(bottom, 1))
        panel.axes.set_ylabel("risk, and share of N")
        for line in panel.lines:
            risk, error = line["mean_risk"], Z * line["mean_risk_se"]
            interval = (risk - error).clip(bottom / 2), risk + error
            _draw_beside_theory(line, "predicted_risk", _RISK, risk.where(risk > 0), *interval)
            _draw_beside_theory(line, "predicted_support", _SUPPORT, "support")
    for panel in facets.panels[count:]:
        scale_y(panel.axes, facets.values("mean_margin"))
        panel.axes.set_ylabel("mean margin 1/‖w‖")
        for line in panel.lines:
            line.draw(_MARGIN, "mean_margin")
    if rows["cell"].nunique() < data.one_cell_a_line("curve")["cell"].nunique():
        facets.notes.append("Only SVM classifiers under the error rate are drawn.")
    caption = (
        "Leaving out a point that is no support vector changes nothing. So the mean risk at N − 1 "
        "is at most the mean share of support vectors at N."
    )
    return facets.label("Risk, support vectors and margin", caption=caption)
