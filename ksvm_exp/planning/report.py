"""A plan's report: its tables, which the terminal shows too, its page and its figure."""

import json
import math
from typing import Any, cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from ksvm_exp.analysis.grid import records_of
from ksvm_exp.errors import InputError
from ksvm_exp.planning import text
from ksvm_exp.planning.forecast import band_columns
from ksvm_exp.planning.question import METRICS
from ksvm_exp.planning.record import PlanRecord
from ksvm_exp.report import latex, style
from ksvm_exp.report.page.parts import Control, Entry, PageTable, Section, render, whole_table
from ksvm_exp.report.style import COLOURS, GREY, MARKERS, Drawing, shortened
from ksvm_exp.report.text.wording import one_line
from ksvm_exp.report.ticks import log_axis

Entries = dict[str, Entry]  # a row of a table, by heading
Legend = list[tuple[str, Any]]


def plan_page(plan: PlanRecord, drawing: Drawing) -> bytes:
    headline, *details = plan.answer.split("\n")
    scope = "The answer holds for new rows like those of the table."
    status = f"Status: {plan.status}." if len(plan.plans) < 2 else ""
    sections = [differences(plan), _sizes(plan), outlook(plan)]
    sections.append(Section("How the table was read", facts=text.facts(plan)))
    if len(plan.curve):
        note = "Errors are 1 − AUC." if METRICS[plan.metric].is_score else ""
        curve = whole_table("curve", "The curve", plan.curve, note)
        sections.append(Section(curve.title, table=curve, folded=True))
    return render(
        "plan_report.html",
        question=plan.question,
        answer=headline,
        asides=[*details, f"{status} {text.guessing(plan)} {scope}".strip()],
        warnings=plan.warnings,
        drawings=[drawing] if plan.curve["quantile"].notna().any() else [],
        sections=[section for section in sections if section],
        source=text.provenance(plan),
        command=plan.command,
        options=json.dumps(plan.options, indent=2, ensure_ascii=False),
        facts=plan.versions | {"table’s fingerprint": plan.fingerprint},
    )


def notebook_view(plan: PlanRecord) -> str:
    section = differences(plan) or outlook(plan)
    return render(
        "notebook.html",
        question=plan.question,
        answer=plan.answer,
        table=section and section.table,
        asides=[f"Changes to the data: {plan.preprocessing}."],
        warnings=plan.warnings,
    ).decode()


def outlook(plan: PlanRecord) -> Section | None:
    """What to expect at multiples of the table's rows, and at the headline's size."""
    plans, rows = [own for own in plan.each if own.gains], []
    for own in plans:
        sizes = {size["n"]: size for size in [own.at_n_likely, *own.gains] if size}
        rows += [_size_entries(plan, own, sizes[n]) for n in sorted(sizes)]
    if not rows:
        return None
    note = (
        f"Beyond {plans[0].measured_up_to:,} rows these are extrapolated. Brackets hold "
        f"{plan.level:.0%} intervals. The gain is the improvement of the mean over your "
        f"{plan.rows:,} rows."
    )
    if plan.target is not None:
        note += " The chance is that of meeting the target, over all the plausible curves."
    return _with_latex(plan, _table("gains", "What more rows would buy", rows), note, "plan.tex")


def differences(plan: PlanRecord) -> Section | None:
    """Each further learner's paired difference from the first."""
    if plan.differences.empty:
        return None
    metric, rows = METRICS[plan.metric], []
    for size in records_of(plan.differences):
        band = text.difference_band(metric, size, "difference")
        shown = Entry(band, -size["difference"] if metric.is_score else size["difference"])
        chance = Entry(text.chance_text(size["chance_ahead"]), size["chance_ahead"])
        row = {
            "learner": Entry(one_line(size["learner"])),
            "rows": Entry(f"{size['n']:,}", size["n"]),
        }
        rows.append(row | {_difference_heading(plan): shown, "chance ahead": chance})
    note = (
        f"The learners were fitted on the same subsets. Brackets hold {plan.level:.0%} intervals. "
        f"The chance is that of a better mean than {plan.learner}'s."
    )
    if plan.differences["n"].max() >= plan.rows:
        note += f" From {plan.rows:,} rows on, the difference is extrapolated."
    table = _table("differences", "Which learner is ahead", rows)
    return _with_latex(plan, table, note, "differences.tex")


def _difference_heading(plan: PlanRecord) -> str:
    metric, first = METRICS[plan.metric], shortened(plan.learner, 30)
    return f"mean {metric.words} minus {first}'s{', in points' if metric.is_percent else ''}"


def _sizes(plan: PlanRecord) -> Section | None:
    """A menu of sizes, with the plain mean of the fits beside the smoothed figures."""
    metric = METRICS[plan.metric]
    rows, tags, kinds = [], [], {}
    # Where only some learners have gains, only they have the same columns.
    for own in [own for own in plan.each if own.gains] or plan.each:
        sizes = {size["n"]: size for size in records_of(own.curve.dropna(subset="quantile"))}
        if own.at_n_likely:
            sizes.setdefault(own.n_likely, own.at_n_likely | {"kind": "likely to be enough"})
        for n, size in sorted(sizes.items()):
            error = size.get("observed_error", math.nan)
            shown = "not measured" if math.isnan(error) else metric.error_text(error)
            observed = {"observed mean": Entry(shown, metric.as_shown(error))}
            rows.append(_size_entries(plan, own, size) | observed)
            tags.append(str(n))
            kinds[n] = size["kind"]
    if not rows:
        return None
    options = {str(n): f"{n:,} ({kinds[n]})" for n in sorted(kinds)}
    wanted = plan.rows if len(plan.plans) > 1 else plan.n_likely or plan.rows
    menu = Control("rows", "Training rows", options, str(wanted if wanted in kinds else max(kinds)))
    note = "The observed mean is that of the fits at this size. The rest is smoothed over sizes."
    table = _table("errors", f"The {metric.words} at each size", rows, tags=tags)
    return Section(f"The {metric.words} to expect", note, table, controls=[menu])


def _size_entries(plan: PlanRecord, own: PlanRecord, size: text.Size) -> Entries:
    """What one learner is expected to reach at one size. It is named if there are several."""
    metric = METRICS[plan.metric]
    row = {"learner": Entry(one_line(own.learner))} if len(plan.plans) > 1 else {}
    row["rows"] = Entry(f"{size['n']:,}", size["n"])
    heads = f"mean {metric.words}", f"{metric.bound}, in {text.share_of_sets(plan)}"
    for head, name in zip(heads, ("mean_error", "quantile"), strict=True):
        row[head] = Entry(text.error_band(metric, size, name), metric.as_shown(size[name]))
    if own.gains:
        gain = "" if size["n"] == plan.rows else text.difference_band(metric, size, "gain")
        row["gain, in points" if metric.is_percent else "gain"] = Entry(gain, size["gain"])
    if plan.target is not None:
        row["chance"] = Entry(text.chance_text(size["chance"]), size["chance"])
    return row


def _table(name: str, title: str, rows: list[Entries], **options: Any) -> PageTable:
    return PageTable(name, title, list(rows[0]), [list(row.values()) for row in rows], **options)


def _with_latex(plan: PlanRecord, table: PageTable, note: str, file: str) -> Section:
    """A section with this table, which can be downloaded with what is needed to quote it."""
    source = latex.tabular(
        latex.escape(table.title),
        [latex.escape(head) for head in table.heads],
        [[latex.escape(each.text) for each in row] for row in table.rows],
        notes=[latex.escape(note), latex.escape(text.provenance(plan))],
    )
    return Section(table.title, note, table, latex=(file, source))


def plan_drawing(plan: PlanRecord) -> Drawing:
    title = f"The {METRICS[plan.metric].words} against the number of training rows"
    return Drawing.of(plan_figure(plan), "plan", title, f"{title}. {_note(plan)}")


def plan_figure(plan: PlanRecord, axes: Axes | None = None) -> Figure:
    """Draw the curves and, below them, any differences. A user's axes get only the curves."""
    if axes is not None:
        if not isinstance(axes, Axes):
            raise InputError(f"ax must be one Matplotlib Axes, and is a {type(axes).__name__}.")
        if legend := _draw_curves(axes, plan):
            texts = style.add_legend(axes, legend, loc="best").get_texts()
            for label in (*texts, axes.yaxis.label):
                label.set_parse_math(False)
        return cast(Figure, axes.figure)
    with style.paper_style(math=False):
        if plan.differences.empty:
            figure = style.PaperFigure(figsize=(7, 3.8))
            legend = _draw_curves(figure.subplots(), plan)
        else:
            figure = style.PaperFigure(figsize=(7, 5.6))
            upper, lower = figure.subplots(2, sharex=True, height_ratios=(3, 2))
            legend = _draw_curves(upper, plan)
            _draw_differences(lower, plan)
            upper.set_xlabel("")
        headline = plan.question if len(plan.plans) > 1 else plan.answer.split("\n")[0]
        notes = [_note(plan), text.provenance(plan)] if legend else []
        style.label_figure(figure, headline, [legend], notes)
    return figure


def _note(plan: PlanRecord) -> str:
    words = METRICS[plan.metric].words
    note = f"Curves show the {words} that is reached in {text.share_of_sets(plan)}."
    if not plan.differences.empty:
        note += " The lower panel is the paired difference of the means."
    bands = " and bands" if any(own.gains for own in plan.each) else ""
    return f"{note} Bars{bands} are {plan.level:.0%} intervals."


def _draw_curves(axes: Axes, plan: PlanRecord) -> Legend:
    """Draw the upper panel, and return its legend, which is empty if there is no curve."""
    metric = METRICS[plan.metric]
    last = 1.5 * (plan.n_high or max(2 * (plan.n_star or 0), plan.n_likely or 0))
    if len(plan.plans) > 1:
        last = 1.2 * max(own.n_likely or 0 for own in plan.each)
    last = max(last, 10 * plan.rows)
    curves = [own.curve.dropna(subset="quantile").query(f"n <= {last}") for own in plan.each]
    drawn = [curve for curve in curves if len(curve)]
    if not drawn:
        axes.set_axis_off()
        return []
    lowest, highest = _error_range(drawn, plan)
    everything = pd.concat(drawn)
    first = everything["n"][everything["quantile_low"] < highest].min() / 2
    first = everything["n"][everything["n"] >= first].min()
    log_axis(axes.xaxis, (first / 1.15, max(everything["n"].max(), plan.rows) * 1.05))
    axes.set_ylim(*sorted([metric.as_shown(lowest), metric.as_shown(highest)]))
    units = f" of {shortened(plan.label, 40)}" if metric.numeric_label else ""
    axes.set(xlabel="training rows N", ylabel=metric.words + units)
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda y, _: metric.exact_number(float(f"{y:.9g}")))
    )

    legend: Legend = []
    for place, (own, curve) in enumerate(zip(plan.each, curves, strict=True)):
        if len(curve):
            shown = metric.as_shown(curve[band_columns("quantile")])
            line = _draw_band(axes, curve["n"], shown, own.measured_up_to, place)
            legend.append((shortened(own.learner, 40), line))
    if any(own.gains for own in plan.each):
        legend.append(("extrapolated", Line2D([], [], color=GREY, linestyle="--")))
    if len(plan.each) == 1:
        observed = metric.as_shown(everything["observed_error"])
        legend.append(("observed mean", axes.plot(everything["n"], observed, "x", color=GREY)[0]))
    legend.append((f"your {plan.rows:,} rows", axes.axvline(plan.rows, color=GREY, linewidth=0.8)))

    assert plan.baseline_error is not None, "a plan with a curve has measured it"
    value = metric.as_shown(plan.baseline_error)
    where = "" if lowest <= plan.baseline_error <= highest else ", off the scale"
    label = f"guessing {metric.guess}: {metric.error_text(plan.baseline_error)}{where}"
    line = axes.axhline(value, color=GREY, ls="-.", linewidth=0.8, label=label, gid="guessing")
    legend.append((label, line))
    if plan.target is not None:
        line = axes.axhline(plan.target, color="black", linestyle=":", gid="target")
        legend.append((f"target {metric.exact_number(plan.target)}", line))
        legend += _draw_answers(axes, plan, plan.target)
    return legend


def _error_range(curves: list[pd.DataFrame], plan: PlanRecord) -> tuple[float, float]:
    """The errors to show. The smallest rungs may run off, so that the rest stays readable."""
    metric = METRICS[plan.metric]
    target = [] if plan.target is None else [metric.as_shown(plan.target)]
    at_top = [curve["quantile_high"][curve["kind"] == "measured"].iloc[-1] for curve in curves]
    everything = pd.concat(curves)
    best = min([everything["quantile_low"].min(), everything["observed_error"].min(), *target])
    today = max([*at_top, *target])
    worst = max(everything["quantile_high"].max(), plan.baseline_error or 0, today)
    span = min(worst - best, 4 * (today - best)) or worst or 1.0
    lowest = 0 if best < span / 4 else best - span / 20
    return lowest, min(best + 1.05 * span, metric.largest)


def _draw_band(axes: Axes, n: pd.Series, values: pd.DataFrame, top: Any, place: int) -> Line2D:
    """Draw an estimate and its two limits: with bars up to the size `top`, and then as a band."""
    colour, marker = COLOURS[place % 7], MARKERS[place % len(MARKERS)]
    (middle, low, high), inside, beyond = values.to_numpy().T, n <= top, n >= top
    (line,) = axes.plot(n[inside], middle[inside], color=colour, marker=marker, gid="measured")
    axes.vlines(n[inside], low[inside], high[inside], color=colour, linewidth=0.9)
    axes.plot(n[beyond], middle[beyond], "--", color=colour, gid="extrapolated")
    axes.fill_between(n[beyond], low[beyond], high[beyond], color=colour, alpha=0.13, lw=0)
    return line


def _draw_answers(axes: Axes, plan: PlanRecord, target: float) -> Legend:
    """Mark the rows needed on the target's line: for one learner, with their interval."""
    ring: dict[str, Any] = {"markeredgecolor": "white", "zorder": 4}
    if len(plan.each) > 1:
        for place, own in enumerate(plan.each):
            axes.plot(own.n_likely or math.nan, target, "*", c=COLOURS[place % 7], ms=13, **ring)
        key = Line2D([], [], color=GREY, marker="*", ms=9, linestyle="")
        return [("likely to be enough", key)] if any(own.n_likely for own in plan.each) else []
    if plan.status in ("unreachable", "failed") or not (plan.n_low or plan.n_high or plan.n_star):
        return []
    (left, right), colour = axes.get_xlim(), COLOURS[2]
    ends = [max(plan.n_low or left, left), min(plan.n_high or right, right)]
    (line,) = axes.plot(ends, [target, target], color=colour, linewidth=2.5, gid="rows_needed")
    legend: Legend = [(f"rows needed ({plan.level:.0%} interval)", line)]
    for end, limit, arrow in zip(ends, (plan.n_low, plan.n_high), "<>", strict=True):
        axes.plot(end, target, "|" if end == limit else arrow, color=colour, ms=8, clip_on=False)
    marks = [(plan.n_star, "D", "best estimate"), (plan.n_likely, "s", "likely to be enough")]
    for n, marker, label in marks:
        if n:
            legend.append((label, axes.plot(n, target, marker, color=colour, ms=7, **ring)[0]))
    return legend


def _draw_differences(axes: Axes, plan: PlanRecord) -> None:
    metric = METRICS[plan.metric]
    factor = 100 if metric.is_percent else -1 if metric.is_score else 1
    in_view = plan.differences[plan.differences["n"] >= axes.get_xlim()[0]]
    for place, name in enumerate(plan.plans):
        rows = in_view[in_view["learner"] == name]
        if len(rows):
            values = factor * rows[band_columns("difference")]
            _draw_band(axes, rows["n"], values, rows["n"][rows["n"] < plan.rows].max(), place)
    axes.axhline(0, color=COLOURS[0], linewidth=0.8)
    axes.axvline(plan.rows, color=GREY, linewidth=0.8)
    axes.set(xlabel="training rows N", ylabel=style.wrapped(_difference_heading(plan), 1.6, 9))
