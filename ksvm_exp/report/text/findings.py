"""The templates of findings on N itself, on learners, and on theory. Intervals are 95%."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import Record, Setting, cell_label
from ksvm_exp.report.text.names import Names, Template
from ksvm_exp.report.text.wording import (
    EXACT_LAWS,
    PREDICTIONS,
    answer_text,
    counted,
    extent,
    held_text,
    interval,
    listed,
    plain_number,
)
from ksvm_exp.scorers import scorer_named

_MOST_NAMED = 3
_GOALS = {"slope": ("calibration slope", "1"), "auc": ("AUC", "its best")}
_SIDES = {
    "more": "needs more samples than",
    "fewer": "needs fewer samples than",
    "undecided": "cannot be told from",
}
_OWN_BEST_RISKS = " Their Lp(H) differ, so fewer samples need not mean a smaller risk."


def _samples(row: Record) -> str:
    """Format a row's N, in rows and in events where its distribution has a prevalence."""
    if pd.isna(row.get("events")) or row["status"] != "resolved":
        return answer_text(row)
    events = interval(row["events"], row["events_low"], row["events_high"], ",.0f")
    return f"{answer_text(row)} rows ({events} events)"


def _goal(finding: Finding, names: Names) -> str:
    """State a setting; for a loss that the user has named, as what it asks of a rule."""
    cell, (eps, delta) = names.info[finding.cells[0]], finding["setting"]
    if "loss" not in cell.labels:
        return f"At {Setting(eps, delta)}"
    measure, best = _GOALS.get(cell.loss, (scorer_named(cell.loss).words, "its best"))
    goal = f"the {measure} to be within ε={eps:g} of {best}"
    return f"For {goal} with probability {1 - delta:.12g} (δ={delta:g})"


def _answer(finding: Finding, names: Names) -> str:
    ends = [f"{_samples(row)} on {names.at_d(row['cell'])}" for row in finding["rows"]]
    sizes = f"runs from {ends[0]} to {ends[-1]}" if len(ends) > 1 else f"is {ends[0]}"
    text = f"{_goal(finding, names)}, N {sizes}."
    if finding["unresolved"]:
        text += f" It is unresolved in {counted(finding['unresolved'], 'other cell')}."
    if finding["elsewhere"]:
        text += f" At the other ε and δ, a resolved N is {extent(finding['elsewhere'])}."
    return text


def _rare_class(finding: Finding, names: Names) -> str:
    common, rare = finding["common"], finding["rare"]
    keys = [key for key in names.keys if common[key] == rare[key]]
    return (
        f"{_goal(finding, names)}, N on {cell_label(rare, [*keys, 'd'])} goes from "
        f"{_samples(common)} at a prevalence of {common['prevalence']:g} to {_samples(rare)} at "
        f"{rare['prevalence']:g}."
    )


def _search_winner(finding: Finding, names: Names) -> str:
    row, ranges = finding["row"], finding["ranges"]
    text = (
        f"{names.subject(row['cell'])}: of {finding['candidates']} candidates, "
        f"{cell_label(row, list(ranges))} seemed to need the "
        f"{'most' if finding['largest'] else 'fewest'} samples. On fresh trials its N is "
        f"{answer_text(row)} ({held_text(row)})"
        f"{', a lower bound on N_H for this learner' if finding['bounds_n_h'] else ''}."
    )
    if finding["near"]:
        spans = listed(f"{key.rpartition('.')[2]}={extent(ends)}" for key, ends in ranges.items())
        text += f" The search cannot tell it from {counted(finding['near'], 'other')}, at {spans}."
    return text


def _best_learner(finding: Finding, names: Names) -> str:
    cells, best, close = finding.cells, finding["best"], finding["close"]
    equals = "" if math.isnan(best["n_star"]) else "= "  # a lone limit brings its own sign
    text = (
        f"On {names.problem(cells[0])} at {held_text(best)}, the best of "
        f"{counted(len(cells), finding['compared'])} is {names.learner(cells[0])}, with "
        f"N {equals}{answer_text(best)}; the {'worst' if len(cells) > 2 else 'other'}, "
        f"{names.learner(cells[-1])}, needs {answer_text(finding['worst'])}."
    )
    if len(close) > _MOST_NAMED:
        text += f" The best is not clearly better than {len(close)} of the others."
    elif close:
        text += f" The best is not clearly better than {names.several(map(names.learner, close))}."
    if (choices := finding["choices"]) > 1:
        share = "all" if finding["wins"] == choices else f"{finding['wins']} of the"
        text += f" The best comes first at {share} {choices} choices of d, ε and δ."
    return text + _OWN_BEST_RISKS * finding["best_risks_differ"]


def _ratio(finding: Finding, names: Names) -> str:
    """The ratios are quoted as the table has them: this learner's N over the baseline's."""
    rows, (place, name, baseline) = finding["rows"], _paired_names(finding, names)
    clauses: list[str] = []
    for side, claim in _SIDES.items():
        if dimensions := [plain_number(row["d"]) for row in rows if row["needs"] == side]:
            clauses.append(f"{claim} {'it' if clauses else baseline} at d={listed(dimensions)}")
    known = [row for row in rows if _ratio_text(row)]
    quoted = listed(
        _ratio_text(row) + (f" at d={plain_number(row['d'])}" if rows[1:] else "")
        for row in (known if len(known) <= _MOST_NAMED else [known[0], known[-1]])
    )
    text = (
        f"At {finding['setting']}{place}, {name} {', and '.join(clauses)}: the ratio is {quoted}."
    )
    return text + _OWN_BEST_RISKS * finding["best_risks_differ"]


def _paired_names(finding: Finding, names: Names) -> tuple[str, str, str]:
    """Name the problem of a comparison, if its two sides share one, and the two sides."""
    row, baseline_d = finding["rows"][0], finding["baseline_d"]
    cells = row["cell"], row["baseline_cell"]
    same_problem = names.problem(cells[0]) == names.problem(cells[1])
    name, baseline = map(names.learner if same_problem else names.subject, cells)
    if "run" in row:
        name = f"{name} (run {row['run']})" if name else f"run {row['run']}"
        run = row["baseline_run"] + (f", d={plain_number(baseline_d)}" if baseline_d else "")
        baseline = f"{baseline} (run {run})" if baseline else f"run {run}"
    return f" on {names.problem(cells[0])}" if same_problem else "", name, baseline


def _ratio_text(row: Record) -> str:
    """Format a ratio with its interval, or else its limits, rounded outwards to stay true."""
    if row["status"] == "resolved":
        return interval(row["ratio"], row["low"], row["high"], ".2f")
    if row["at_least"] == math.inf or row["at_most"] == 0:  # no N is enough for one of the two
        return "zero" if row["at_most"] == 0 else "infinite"
    low, high = _rounded(row["at_least"], np.floor), _rounded(row["at_most"], np.ceil)
    if low and high:
        return f"between {low} and {high}"
    return f"at least {low}" if low else f"at most {high}" if high else ""


def _rounded(limit: float, outwards: Callable[[float], float]) -> str:
    scale = 1 if limit >= 10 else 100
    return "" if pd.isna(limit) else f"{outwards(limit * scale) / scale:,g}"


def _ratio_range(finding: Finding, names: Names) -> str:
    rows, (place, name, baseline) = finding["rows"], _paired_names(finding, names)
    table = pd.DataFrame(rows)
    more, fewer = ((table["needs"] == side).sum() or "none" for side in ("more", "fewer"))
    text = (
        f"Of the {len(rows)} choices of d, ε and δ{place}, {name} clearly needs more samples than "
        f"{baseline} at {more}, and fewer at {fewer}."
    )
    if table["ratio"].isna().all():
        return text
    least = rows[np.nanargmin(table["ratio"].fillna(table["at_most"]))]
    most = rows[np.nanargmax(table["ratio"].fillna(table["at_least"]))]
    varying = [key for key in ("d", "eps", "delta") if table[key].nunique() > 1]
    ends = " to ".join(f"{_ratio_text(row)} ({held_text(row, varying)})" for row in (least, most))
    ratio = "Where it is known, the ratio" if table["ratio"].isna().any() else "The ratio"
    return text if least is most else f"{text} {ratio} runs from {ends}."


def _exact_n(finding: Finding, names: Names) -> str:
    row, inside, total = finding["row"], finding["inside"], finding["total"]
    law = row["prediction"]
    text = (
        f"At {Setting(row['eps'], row['delta'])}, {EXACT_LAWS[law]} gives "
        f"N = {row['predicted_n']:,.0f} on {names.at_d(row['cell'])}, where {answer_text(row)} was "
        "measured."
    )
    if law == "wilks":
        return f"{text} It is a limit for large N, and tends to be low."
    if total > 1:
        text += f" Its N is within {inside} of the {total} intervals that it applies to."
    if law == "margin_limit":
        text += (
            " It shows why N levels off in d: in huge d all points are equally far apart, and the "
            "SVM fails only if the class counts are so unequal that its intercept gives up the "
            "rarer class."
        )
    return text


def _predicted_mean_n(finding: Finding, names: Names) -> str:
    rows, slope = finding["rows"], finding["slope"]
    last = rows[-1]
    sizes = listed(f"N = {row['n_reference']:,.0f} for d={plain_number(row['d'])}" for row in rows)
    line = f" That tends to a straight line, N ≈ {slope:.2g}·d." if slope else ""
    return (
        f"On {names.subject(last['cell'])}, the mean excess should fall to ε={last['eps']:g} at "
        f"{sizes} ({PREDICTIONS[last['source']]}).{line} The measured N is for the "
        f"{1 - last['delta']:.12g} quantile instead: {answer_text(last)} for "
        f"d={plain_number(last['d'])}."
    )


def _ten_events_rule(finding: Finding, names: Names) -> str:
    rows, too_few, too_many = finding["rows"], finding["too_few"], finding["too_many"]
    text = f"For the calibration slope at {finding['setting']}, "
    text += "the rule of ten events a variable asks for "
    if len(rows) == 1:
        judged = "clearly too few" if too_few else "more than enough" if too_many else ""
        judged = f"is {judged}" if judged else "cannot be told from N"
        return f"{text}{rows[0]['n_reference']:,.0f} rows, which {judged}."
    text += (
        f"clearly too few rows in {too_few} of {len(rows)} cells, and for more than enough in "
        f"{too_many or 'none'}."
    )
    ends = [f"{r['ratio']:.2f} on {names.at_d(r['cell'])}" for r in rows if pd.notna(r["ratio"])]
    return f"{text} N over the rule's runs from {ends[0]} to {ends[-1]}." if ends[1:] else text


def _published_n(finding: Finding, names: Names) -> str:
    row = finding["row"]
    return (
        f"On {names.at_d(row['cell'])}, {Setting(row['eps'], row['delta'])}, our N is "
        f"{answer_text(row)}, and {row['source']} gives {row['n_reference']:,.0f}, which is "
        f"{'within' if finding['inside'] else 'outside'} our interval."
    )


def _published_risks(finding: Finding, names: Names) -> str:
    row = finding["row"]
    return (
        f"With N={row['n']} points, the largest gap between our {finding['rows']} mean risks and "
        f"the published ones is on {cell_label(row, [*names.keys, 'd'])}: {row['mean_risk']:.3f} ± "
        f"{row['mean_risk_se']:.3f} (one standard error) against {row['published_risk']:.3f} "
        f"({row['source']})."
    )


def _for_learner(finding: Finding, names: Names) -> str:
    learner = names.learner(finding.cells[0])
    return f" for {learner}" if learner else ""


def _bracket(finding: Finding, names: Names) -> str:
    row, widths = finding["row"], [float(f"{width:.3g}") for width in finding["widths"]]
    width = "The brackets span factors of" if widths[1:] else "That is a factor of"
    return (
        f"Over separable distributions, N_H{_for_learner(finding, names)} at {held_text(row)} is "
        f"at least {answer_text(row)}, as measured on {names.problem(row['cell'])}, and at most "
        f"{row['n_upper']:,.0f} ({row['upper_bound']}). {width} {extent(widths)}."
    )


def _bracket_constants(finding: Finding, names: Names) -> str:
    lower, upper = finding["lower"], finding["upper"]
    a, b = (interval(lower[c], lower[f"{c}_low"], lower[f"{c}_high"]) for c in "ab")
    return (
        f"Fitted to (a·d + b·ln(1/δ))/ε{_for_learner(finding, names)}, the largest measured N has "
        f"a = {a} and b = {b}, and the upper bound a = {upper['a']:.2f} and b = {upper['b']:.2f}. "
        f"The two fits miss by up to {lower['largest_miss']:.0%} and {upper['largest_miss']:.0%}."
    )


def _above_lower_bound(finding: Finding, names: Names) -> str:
    rows, crossed = finding["rows"], finding["crossed"]
    least, most = (
        f"{interval(row['ratio'], row['ratio_low'], row['ratio_high'], '.3g')} ({held_text(row)})"
        for row in (rows[0], rows[-1])
    )
    times = least if len(rows) == 1 else f"from {least} to {most}"
    return (
        f"On {names.several(map(names.subject, finding.cells))}, N is {times} times the lower "
        f"bound {rows[0]['statement']}; it is below that bound in {crossed or 'none'} of "
        f"{counted(len(rows), 'row')}."
    )


TEMPLATES: dict[Kind, Template] = {
    # What N is
    Kind.ANSWER: _answer,
    Kind.NOTHING_RESOLVED: "No N(ε, δ) was resolved; the warnings say why.",
    Kind.RARE_CLASS: _rare_class,
    Kind.SEARCH_WINNER: _search_winner,
    Kind.FOCUSED: (
        "With focus, some sizes have as few as {fewest} trials<, and only those near each N have "
        "all {most:range}> (see `trials` in the curve and the tail). Away from N, curves are rough."
    ),
    Kind.CURVE_RISES: (
        "More samples can hurt: on {cell:at_d}, the median risk rises from {dip[risk_q50]:.3g} at "
        "N={dip[n]:,} to {peak[risk_q50]:.3g} at N={peak[n]:,}.< It also rises in other cells "
        "{others:named}.>"
    ),
    # Learners and runs against each other
    Kind.BEST_LEARNER: _best_learner,
    Kind.RATIO: _ratio,
    Kind.RATIO_RANGE: _ratio_range,
    Kind.UNPAIRED_CELLS: (
        "Some cells of run {run} have no partner in run {other}, and are in no comparison "
        "{cells:named}."
    ),
    Kind.RUNS_UNRESOLVED: "{run} and {baseline_run} cannot be compared: too few N are resolved.",
    Kind.RUNS_DIFFER_IN_LOSS: "{run} and {baseline_run} cannot be compared: their losses differ.",
    Kind.RUNS_SHARE_NO_SETTING: (
        "{run} and {baseline_run} have no ε and δ in common on any cell. To read both at one "
        "setting, add eps={setting.eps:g} delta={setting.delta:g}."
    ),
    # Measurements beside theory and others' values
    Kind.EXACT_N: _exact_n,
    Kind.PREDICTED_MEAN_N: _predicted_mean_n,
    Kind.PREDICTED_CURVE: (
        "The mean excess is typically within {typical_gap:.1%} of the {method:prediction}, and at "
        "worst within {largest_gap:.1%} {cells:named}. That is over the {points:count size} at "
        "which its standard error is under {largest_error:.0%}, typically {typical_error:.1%}."
    ),
    Kind.TEN_EVENTS_RULE: _ten_events_rule,
    Kind.PUBLISHED_N: _published_n,
    Kind.PUBLISHED_RISKS: _published_risks,
    Kind.BRACKET: _bracket,
    Kind.BRACKET_CONSTANTS: _bracket_constants,
    Kind.ABOVE_LOWER_BOUND: _above_lower_bound,
    Kind.LOWER_BOUND_IS_WORST_CASE: (
        "Ω((d + ln(1/δ))/ε) bounds N_H, over all distributions: a lower N on one refutes nothing."
    ),
}
