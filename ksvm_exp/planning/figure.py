"""A plan's figure: the measured curve, its extrapolation, the target and the answer."""

import textwrap
import warnings
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from ksvm_exp.planning.result import Plan
from ksvm_exp.planning.text import METRIC_NAMES, percent, printable
from ksvm_exp.report.style import COLOURS, paper_style, plain_text, save_figure

_MEASURED, _EXTRAPOLATED, _ANSWER, _GREY = COLOURS[0], COLOURS[1], COLOURS[2], COLOURS[7]


def save_plan_figure(plan: Plan, directory: Path) -> Path:
    with paper_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a file's name may be in any script
        return save_figure(plan_figure(plan), directory, "plan")


def plan_figure(plan: Plan) -> Figure:
    figure = Figure(figsize=(7, 4.6))
    axes = figure.subplots()
    heading = textwrap.shorten(printable(f"{Path(plan.source).name}, {plan.learner}"), 85)
    figure.suptitle(plain_text(heading), x=0.01, ha="left", fontweight="bold", fontsize=10)
    axes.set_title(textwrap.fill(plan.answer, 100), loc="left", fontsize=8.5)
    curve = plan.curve.dropna(subset="quantile")
    if curve.empty:
        axes.set_axis_off()
        return figure

    curve = curve[curve["n"] <= _last_size(plan)]
    highest = _highest_error(curve, plan)
    curve = curve.iloc[max(int((curve["quantile_low"] < highest).argmax()) - 1, 0) :]
    _draw_curve(axes, curve, plan)
    axes.axvline(plan.rows, color=_GREY, linewidth=0.8, label=f"your {plan.rows:,} rows")
    axes.set(xscale="log", xlabel="training rows N", ylabel=METRIC_NAMES[plan.metric])
    axes.set_xlim(curve["n"].min() / 1.15, max(curve["n"].max(), plan.rows) * 1.05)
    axes.set_ylim(0, highest)
    if plan.target is not None:
        _draw_answer(axes, plan, plan.target)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda n, _: f"{n:,.0f}"))
    if axes.get_xlim()[1] < 30 * axes.get_xlim()[0]:
        axes.set_xticks(curve["n"][curve["kind"] == "measured"])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda error, _: percent(round(error, 6))))
    figure.legend(loc="outside lower center", ncols=2, fontsize=8)
    return figure


def _last_size(plan: Plan) -> float:
    return max(10 * plan.rows, 1.5 * (plan.n_high or 2 * (plan.n_star or 0)))


def _highest_error(curve: pd.DataFrame, plan: Plan) -> float:
    """The smallest rungs may run off the top, so that the part that matters stays readable."""
    top = curve["quantile_high"][curve["kind"] == "measured"].iloc[-1]
    shown = min(1.05 * curve["quantile_high"].max(), 5 * max(top, plan.target or 0))
    return max(shown, 1.15 * (plan.target or 0), 0.01)


def _draw_curve(axes: Axes, curve: pd.DataFrame, plan: Plan) -> None:
    measured = curve[curve["kind"] == "measured"]
    beyond = curve[curve["n"] >= measured["n"].max()]
    interval = f"{plan.level:.0%} interval"
    axes.errorbar(
        measured["n"],
        measured["quantile"],
        yerr=[
            measured["quantile"] - measured["quantile_low"],
            measured["quantile_high"] - measured["quantile"],
        ],
        fmt="o-",
        color=_MEASURED,
        elinewidth=0.9,
        label=f"measured: not exceeded with probability {percent(1 - plan.delta)} ({interval})",
    )
    axes.plot(measured["n"], measured["observed_error"], "x", color=_GREY, label="measured: mean")
    if len(beyond) > 1:
        label = f"extrapolated ({interval})"
        axes.plot(beyond["n"], beyond["quantile"], "--", color=_EXTRAPOLATED, label=label)
        limits = beyond["quantile_low"], beyond["quantile_high"]
        axes.fill_between(beyond["n"], *limits, color=_EXTRAPOLATED, alpha=0.15, linewidth=0)


def _draw_answer(axes: Axes, plan: Plan, target: float) -> None:
    axes.axhline(target, color="black", linestyle=":", label=f"target {percent(target)}")
    left, right = axes.get_xlim()
    if plan.status in ("unreachable", "failed") or not (plan.n_low or plan.n_high or plan.n_star):
        return
    ends = [plan.n_low or left, plan.n_high or right]
    label = f"rows needed ({plan.level:.0%} interval)"
    axes.plot(ends, [target, target], color=_ANSWER, linewidth=2.5, label=label)
    for end, limit, arrow in zip(ends, (plan.n_low, plan.n_high), "<>", strict=True):
        marker = "|" if limit else arrow
        axes.plot(end, target, marker, color=_ANSWER, markersize=8, clip_on=end > right)
    if plan.n_star:
        axes.plot(plan.n_star, target, "D", color=_ANSWER, markersize=6, markeredgecolor="white")
