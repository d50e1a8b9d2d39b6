"""A plan as HTML: its report, and its short view in a notebook."""

import json
from typing import Any

import pandas as pd

from ksvm_exp.analysis.wording import records_of
from ksvm_exp.planning import sentences
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.planning.result import Plan
from ksvm_exp.planning.text import size_texts
from ksvm_exp.report import latex
from ksvm_exp.report.page.render import render
from ksvm_exp.report.page.tables import Control, Entry, PageTable, entry, whole_table


def plan_page(plan: Plan, png: bytes) -> bytes:
    metric = METRICS[plan.metric]
    sizes = records_of(plan.curve.dropna(subset="quantile"))
    gains = _gains_table(plan)
    note = "Errors are 1 − AUC." if plan.metric == "auc" else ""
    return render(
        "plan.html",
        question=plan.question,
        plan=plan,
        metric=metric.words,
        guessing=sentences.guessing(plan),
        warnings=plan.warnings,
        png=png,
        controls=[_control(plan, sizes)] if sizes else [],
        errors=_errors_table(plan, sizes),
        gains=gains,
        latex=latex.tabular(
            latex.escape(f"{gains.title} (extrapolated, with {plan.level:.0%} intervals)"),
            [latex.escape(head) for head in gains.heads],
            [[latex.escape(each.text) for each in row] for row in gains.rows],
        ),
        understood=_understood(plan),
        curve=whole_table("curve", "The curve", plan.curve, note),
        options=json.dumps(plan.options, indent=2, ensure_ascii=False),
    )


def notebook_view(plan: Plan) -> str:
    return render("plan_view.html", plan=plan, gains=_gains_table(plan)).decode()


def _control(plan: Plan, sizes: list[dict[str, Any]]) -> Control:
    options = {str(size["n"]): f"{size['n']:,} ({size['kind']})" for size in sizes}
    wanted = plan.n_likely or plan.n_star or plan.rows
    chosen = next((size for size in sizes if size["n"] >= wanted), sizes[-1])
    return Control("rows", "Training rows", options, str(chosen["n"]))


def _gains_table(plan: Plan) -> PageTable:
    rows = [_entries(plan, size) for size in plan.gains]
    heads = list(rows[0]) if rows else ["rows"]
    return PageTable(
        "gains", "What more rows would buy", heads, [list(row.values()) for row in rows]
    )


def _errors_table(plan: Plan, sizes: list[dict[str, Any]]) -> PageTable:
    """With the plain mean of the fits beside the figures that are smoothed across sizes."""
    metric = METRICS[plan.metric]
    rows = []
    for size in sizes:
        observed = size["observed_error"]
        text = "not measured" if pd.isna(observed) else metric.number(metric.as_shown(observed))
        first = {"rows": entry(size["n"]), "observed mean": Entry(text, size["n"])}
        rows.append(first | _entries(plan, size))
    return PageTable(
        "errors",
        f"The {metric.words} at each size",
        list(rows[0]) if rows else ["rows"],
        [list(row.values()) for row in rows],
        note="The observed mean is that of the fits at this size. The rest is smoothed over sizes.",
        tags=[str(size["n"]) for size in sizes],
    )


def _entries(plan: Plan, size: dict[str, Any]) -> dict[str, Entry]:
    """Every column sorts by the size, which each of them follows."""
    texts = size_texts(plan, size)
    return {"rows": entry(size["n"])} | {head: Entry(texts[head], size["n"]) for head in texts}


def _understood(plan: Plan) -> dict[str, str]:
    numbers = [name for name in plan.features if name not in plan.categorical]
    facts = {
        "Table": f"{plan.source} ({plan.read_as})",
        "Rows": f"{plan.rows:,}",
        "Groups": f"{plan.groups:,}" if plan.groups != plan.rows else "",
        "Label": plan.label,
        "Classes": ", ".join(f"{name}: {count:,}" for name, count in plan.classes.items()),
        "Numbers": ", ".join(numbers),
        "Categories": ", ".join(plan.categorical),
        "Left out": ", ".join(f"{name} ({why})" for name, why in plan.ignored_because.items()),
        "Learner": plan.learner,
        "Changes": plan.preprocessing,
        "Fits": ", ".join(f"{k.replace('_', ' ')}: {n:,}" for k, n in plan.fits.items()),
    }
    return {name: text for name, text in facts.items() if text}
