"""The page of a plan, built from the files in its directory."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ksvm_exp.planning.text import percent
from ksvm_exp.report import latex
from ksvm_exp.report.content import records_of
from ksvm_exp.report.page.render import render
from ksvm_exp.report.page.tables import Control, Entry, Table, entry, whole_table, with_interval
from ksvm_exp.store.files import write_atomically


def write_plan_page(directory: Path) -> Path:
    """Write report.html from plan.json, curve.csv and figures/plan.png, and return its path."""
    plan = json.loads((directory / "plan.json").read_text(encoding="utf-8"))
    curve = pd.read_csv(directory / "curve.csv")
    figure = directory / "figures" / "plan.png"
    sizes = records_of(curve.dropna(subset="quantile"))
    gains = _errors("gains", plan, plan["gains"])
    page = render(
        "plan.html",
        question=plan["question"],
        plan=plan,
        warnings=plan["warnings"],
        png=figure.read_bytes() if figure.is_file() else None,
        controls=[_control(plan, sizes)] if sizes else [],
        errors=_errors("errors", plan, sizes),
        gains=gains,
        latex=latex.tabular(
            latex.escape(f"{gains.title} (extrapolated, with {plan['level']:.0%} intervals)"),
            [latex.escape(head) for head in gains.heads],
            [[latex.escape(each.text) for each in row] for row in gains.rows],
        ),
        understood=_understood(plan),
        curve=whole_table("curve", "The curve", curve),
        options=json.dumps(plan["options"], indent=2, ensure_ascii=False),
    )
    write_atomically(directory / "report.html", page)
    return directory / "report.html"


def _control(plan: dict[str, Any], sizes: list[dict[str, Any]]) -> Control:
    options = {str(size["n"]): f"{size['n']:,} ({size['kind']})" for size in sizes}
    wanted = plan["n_star"] or plan["rows"]
    chosen = next((size for size in sizes if size["n"] >= wanted), sizes[-1])
    return Control("rows", "Training rows", options, str(chosen["n"]))


def _errors(name: str, plan: dict[str, Any], sizes: list[dict[str, Any]]) -> Table:
    def share(size: dict[str, Any], key: str) -> Entry:
        return with_interval(size[key], size[f"{key}_low"], size[f"{key}_high"], ".1%")

    metric = "balanced error" if plan["metric"] == "balanced" else "error"
    heads = ["rows", f"mean {metric}", f"at most, with probability {percent(1 - plan['delta'])}"]
    rows = [[entry(s["n"]), share(s, "mean_error"), share(s, "quantile")] for s in sizes]
    tags = [str(size["n"]) for size in sizes] if name == "errors" else []
    title = "The error at each size" if name == "errors" else "What more rows would buy"
    return Table(name, title, heads, rows, tags=tags)


def _understood(plan: dict[str, Any]) -> dict[str, str]:
    numbers = [name for name in plan["features"] if name not in plan["categorical"]]
    facts = {
        "Table": f"{plan['source']} ({plan['read_as']})",
        "Rows": f"{plan['rows']:,}",
        "Groups": f"{plan['groups']:,}" if plan["groups"] != plan["rows"] else "",
        "Label": plan["label"],
        "Classes": ", ".join(f"{name}: {count:,}" for name, count in plan["classes"].items()),
        "Numbers": ", ".join(numbers),
        "Categories": ", ".join(plan["categorical"]),
        "Left out": ", ".join(f"{name} ({why})" for name, why in plan["ignored_because"].items()),
        "Learner": plan["learner"],
        "Fits": ", ".join(f"{k.replace('_', ' ')}: {n:,}" for k, n in plan["fits"].items()),
    }
    return {name: text for name, text in facts.items() if text}
