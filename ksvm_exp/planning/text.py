"""What the command prints: how the table was understood, and at the end the result."""

import textwrap
from collections.abc import Iterable
from typing import Any

from ksvm_exp.planning import sentences
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.planning.preparation import PreparedPlan
from ksvm_exp.planning.result import Plan

_NAMES_SHOWN = 40


def understood(prepared: PreparedPlan) -> str:
    table = prepared.table
    label = table.label
    if not table.has_classes:
        label += f", numbers from {table.y.min():,.6g} to {table.y.max():,.6g}"
    lines = {
        "Table": f"{prepared.source} ({prepared.read_as})",
        "Rows": f"{table.rows:,}",
        "Label": label,
        "Classes": _some(f"{name}: {count:,}" for name, count in table.class_counts.items()),
        "Groups": table.group_column and f"{table.n_groups:,}, by {table.group_column}",
        "Numbers": _some(name for name in table.features if name not in table.levels),
        "Categories": _some(table.levels),
        "Left out": _some(f"{name} ({why})" for name, why in table.ignored.items()) or "nothing",
        "Learner": prepared.learner.name,
        "Changes": prepared.learner.preprocessing(table),
    }
    return "\n".join(_wrapped(f"{key:<12}", text) for key, text in lines.items() if text)


def summary(plan: Plan, already_said: Iterable[str] = ()) -> str:
    said = set(already_said)
    blocks = [
        warning_lines(warning for warning in plan.warnings if warning not in said),
        _gains_table(plan),
        sentences.guessing(plan),
        printable(plan.answer),
    ]
    return "\n\n".join(block for block in blocks if block)


def size_texts(plan: Plan, size: dict[str, Any]) -> dict[str, str]:
    """What is expected at one size of the curve, by the heading of each figure."""
    metric = METRICS[plan.metric]
    kept = f"{metric.bound}, with {sentences.probability(plan)}"
    texts = {
        f"mean {metric.words}": sentences.error_with_interval(metric, size, "mean_error"),
        kept: sentences.error_with_interval(metric, size, "quantile"),
    }
    if plan.gains:
        is_today = size["n"] == plan.rows
        gain = "" if is_today else sentences.gain_with_interval(metric, size)
        texts[sentences.gain_heading(metric)] = gain
    if plan.target is not None:
        texts["chance"] = sentences.chance_text(size["chance"])
    return texts


def warning_lines(warnings: Iterable[str]) -> str:
    return "\n".join(printable(f"warning: {warning}") for warning in warnings)


def printable(text: str) -> str:
    """A user's text without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _gains_table(plan: Plan) -> str:
    if not plan.gains:
        return ""
    rows = [["Extrapolated", *size_texts(plan, plan.gains[0])]]
    for size in plan.gains:
        rows.append([f"{size['times']:>2}× {size['n']:>7,} rows", *size_texts(plan, size).values()])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    note = f"In brackets: {plan.level:.0%} intervals."
    if plan.target is not None:
        note += " The chance is that of meeting the target."
    return "\n".join([*lines, note])


def _some(items: Iterable[str]) -> str:
    names = list(items)
    more = f", and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _wrapped(heading: str, text: str) -> str:
    return textwrap.fill(
        printable(text),
        100,
        initial_indent=heading,
        subsequent_indent=" " * len(heading),
        break_long_words=False,
        break_on_hyphens=False,
    )
