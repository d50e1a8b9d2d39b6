"""A plan's figure: the measured curve, its extrapolation, the target and the answer."""

import io
import textwrap
import warnings
from pathlib import Path
from typing import cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ksvm_exp.errors import InputError
from ksvm_exp.planning import sentences
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.planning.result import Plan
from ksvm_exp.planning.text import printable
from ksvm_exp.report.style import COLOURS, PaperFigure, paper_style, plain_text

FIGURE_NAME = "plan"
_MEASURED, _EXTRAPOLATED, _ANSWER, _GREY = COLOURS[0], COLOURS[1], COLOURS[2], COLOURS[7]


def figure_files(plan: Plan) -> dict[str, bytes]:
    """The PNG and the PDF, by their names in a plan's directory."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with paper_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a file's name may be in any script
        figure = plan_figure(plan)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.savefig(png, format="png")
    stem = f"figures/{FIGURE_NAME}"
    return {f"{stem}.png": png.getvalue(), f"{stem}.pdf": pdf.getvalue()}


def plan_figure(plan: Plan, axes: Axes | None = None) -> Figure:
    """On a user's axes it has their style, and no titles."""
    if axes is not None:
        if not isinstance(axes, Axes):
            raise InputError(f"ax must be one Matplotlib Axes, and is a {type(axes).__name__}.")
        if _draw(axes, plan):
            axes.legend(loc="best", fontsize="x-small")
        return cast(Figure, axes.figure)
    with paper_style():
        figure = PaperFigure(figsize=(7, 5))
        axes = figure.subplots()
        heading = textwrap.shorten(printable(f"{Path(plan.source).name}, {plan.learner}"), 85)
        figure.suptitle(plain_text(heading), x=0.01, ha="left", fontweight="bold", fontsize=10)
        axes.set_title(textwrap.fill(plan.answer, 100), loc="left", fontsize=8.5)
        if _draw(axes, plan):
            figure.legend(loc="outside lower center", ncols=2, fontsize=8)
    return figure


def _draw(axes: Axes, plan: Plan) -> bool:
    """Whether there was a curve to draw."""
    metric = METRICS[plan.metric]
    curve = plan.curve.dropna(subset="quantile")
    if curve.empty:
        axes.set_axis_off()
        return False

    curve = curve[curve["n"] <= _last_size(plan)]
    highest = _highest_error(curve, plan)
    first_in_view = int((curve["quantile_low"] < highest).argmax())
    curve = curve.iloc[max(first_in_view - 1, 0) :]
    _draw_curve(axes, curve, plan)
    axes.axvline(plan.rows, color=_GREY, linewidth=0.8, label=f"your {plan.rows:,} rows")
    _draw_guessing(axes, plan, highest)
    units = f" of {plain_text(printable(plan.label))[:40]}" if metric.numeric_label else ""
    axes.set(xscale="log", xlabel="training rows N", ylabel=metric.words + units)
    axes.set_xlim(curve["n"].min() / 1.15, max(curve["n"].max(), plan.rows) * 1.05)
    axes.set_ylim(*sorted([metric.as_shown(0), metric.as_shown(highest)]))
    if plan.target is not None:
        _draw_answer(axes, plan, plan.target)

    left, right = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 300 * left else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda n, _: f"{n:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: metric.exact_number(value)))
    return True


def _last_size(plan: Plan) -> float:
    upper = plan.n_high or max(2 * (plan.n_star or 0), plan.n_likely or 0)
    return max(10 * plan.rows, 1.5 * upper)


def _highest_error(curve: pd.DataFrame, plan: Plan) -> float:
    """The smallest rungs may run off the axes, so that the part that matters stays readable."""
    metric = METRICS[plan.metric]
    target = 0 if plan.target is None else metric.as_error(plan.target)
    at_top = curve["quantile_high"][curve["kind"] == "measured"].iloc[-1]
    worst = max(curve["quantile_high"].max(), plan.baseline_error or 0)
    highest = min(1.05 * worst, 5 * max(at_top, target))
    return min(max(highest, 1.15 * target), metric.largest)


def _draw_curve(axes: Axes, curve: pd.DataFrame, plan: Plan) -> None:
    metric = METRICS[plan.metric]
    shown = metric.as_shown(curve[["observed_error", "quantile", "quantile_low", "quantile_high"]])
    shown["n"] = curve["n"]
    measured = shown[curve["kind"] == "measured"]
    beyond = shown[shown["n"] >= measured["n"].max()]
    interval = f"{plan.level:.0%} interval"
    label = f"reached with {sentences.probability(plan)} ({interval})"
    axes.plot(measured["n"], measured["quantile"], "o-", color=_MEASURED, label=label)
    limits = measured["quantile_low"], measured["quantile_high"]
    axes.vlines(measured["n"], *limits, color=_MEASURED, linewidth=0.9)
    axes.plot(measured["n"], measured["observed_error"], "x", color=_GREY, label="observed mean")
    if len(beyond) > 1:
        label = f"extrapolated ({interval})"
        axes.plot(beyond["n"], beyond["quantile"], "--", color=_EXTRAPOLATED, label=label)
        limits = beyond["quantile_low"], beyond["quantile_high"]
        axes.fill_between(beyond["n"], *limits, color=_EXTRAPOLATED, alpha=0.15, linewidth=0)


def _draw_guessing(axes: Axes, plan: Plan, highest: float) -> None:
    metric = METRICS[plan.metric]
    assert plan.baseline_error is not None, "a plan with a curve has measured it"
    value = metric.as_shown(plan.baseline_error)
    where = "" if plan.baseline_error <= highest else ", off the scale"
    label = f"guessing {metric.guess}: {metric.number(value)}{where}"
    axes.axhline(value, color=_GREY, linestyle="-.", linewidth=0.8, label=label)


def _draw_answer(axes: Axes, plan: Plan, target: float) -> None:
    label = f"target {METRICS[plan.metric].exact_number(target)}"
    axes.axhline(target, color="black", linestyle=":", label=label)
    left, right = axes.get_xlim()
    if plan.status in ("unreachable", "failed") or not (plan.n_low or plan.n_high or plan.n_star):
        return
    ends = [plan.n_low or left, plan.n_high or right]
    label = f"rows needed ({plan.level:.0%} interval)"
    axes.plot(ends, [target, target], color=_ANSWER, linewidth=2.5, label=label)
    for end, limit, arrow in zip(ends, (plan.n_low, plan.n_high), "<>", strict=True):
        marker = "|" if limit else arrow
        axes.plot(end, target, marker, color=_ANSWER, markersize=8, clip_on=end > right)
    marks = [(plan.n_star, "D", "best estimate"), (plan.n_likely, "s", "likely to be enough")]
    for n, marker, label in marks:
        if n:
            axes.plot(n, target, marker, color=_ANSWER, ms=7, markeredgecolor="white", label=label)
