"""A plan in words: what was understood, the question, the answer, and what more rows buy."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

from ksvm_exp.planning.answer import LEVEL, Answer
from ksvm_exp.planning.result import Plan
from ksvm_exp.tables.table import Table

_NAMES_SHOWN = 40
METRIC_NAMES = {"error": "error", "balanced": "balanced error"}


def understood(table: Table, source: str, read_as: str, learner: str) -> str:
    """What is printed before the first fit."""
    numeric = [name for name in table.features if name not in table.levels]
    counts = [f"{name}: {count:,}" for name, count in table.class_counts.items()]
    lines = {
        "Table": f"{source} ({read_as})",
        "Rows": f"{table.rows:,}",
        "Label": table.label,
        "Classes": _some(counts),
        "Groups": table.group_column and f"{table.n_groups:,}, by {table.group_column}",
        "Numbers": _some(numeric),
        "Categories": _some(table.levels),
        "Left out": _some(f"{name} ({why})" for name, why in table.ignored.items()) or "nothing",
        "Learner": learner,
    }
    return "\n".join(_wrapped(f"{key:<12}", text) for key, text in lines.items() if text)


def question(target: float | None, delta: float, metric: str, learner: str) -> str:
    if target is None:
        return f"What {METRIC_NAMES[metric]} would {learner} reach with more rows?"
    return f"How many rows does {learner} need for {_goal(target, delta, metric)}?"


def answer_sentence(
    answer: Answer,
    *,
    rows: int,
    groups: int,
    target: float | None,
    delta: float,
    metric: str,
    gains: list[dict[str, Any]],
    smallest: int | None,
    largest: int | None,
) -> str:
    """`smallest` and `largest` are the measured sizes at which the learner works."""
    if answer.status == "failed":
        return "There is no answer, because the learner fails on the largest subsets."
    if largest is None:
        cases = f"{rows:,} rows" if groups == rows else f"{rows:,} rows in {groups:,} group(s)"
        return (
            f"This table is too small to tell: its {cases} are too few to train on some and test "
            "on others."
        )
    if target is None:
        return _gains_sentence(gains, delta, metric)
    goal = _goal(target, delta, metric)
    if answer.status == "unreachable":
        last = gains[-1]
        return (
            f"This target looks unreachable with this learner and these columns: even "
            f"{answer.n_low:,} rows are unlikely to give {goal}. With {last['n']:,} rows, expect "
            f"at most {_with_interval(last, 'quantile')}."
        )
    if answer.status == "too_small":
        subject = (
            f"Subsets of up to {largest:,} rows are" if 3 * largest < rows else "This table is"
        )
        outlook = "may be out of reach"
        if answer.n_low:
            outlook = f"probably takes more than {_rounded(answer.n_low):,} rows, and {outlook}"
        return f"{subject} too small to tell how many rows give {goal}: it {outlook}."
    if answer.n_star is None:
        limit = f"upper limit {_rounded(answer.n_high):,}" if answer.n_high else "no upper limit"
        return f"{smallest:,} rows, the fewest that were measured, already give {goal} ({limit})."

    low = f"{_rounded(answer.n_low):,}" if answer.n_low else f"{smallest:,} or fewer"
    span = f"from {low}, with no upper limit, as the curve may level off above the target"
    if answer.n_high:
        span = f"{low} to {_rounded(answer.n_high):,}"
    if answer.status == "measured":
        basis = f"This was measured on subsets of your {rows:,} rows"
        basis += "; the upper limit is extrapolated." if (answer.n_high or 0) > largest else "."
    else:
        basis = f"This is extrapolated: you have {rows:,} rows, and subsets went up to {largest:,}."
    return (
        f"About {_rounded(answer.n_star):,} rows give {goal} ({LEVEL:.0%} interval: {span}). "
        f"{basis}"
    )


def summary(plan: Plan, already_said: Iterable[str] = ()) -> str:
    """What is printed at the end."""
    said = set(already_said)
    blocks = [warning_lines(warning for warning in plan.warnings if warning not in said)]
    if plan.gains:
        kept = f"at most, with probability {percent(1 - plan.delta)}"
        lines = [f"{'Extrapolated':<22}{'mean ' + METRIC_NAMES[plan.metric]:<26}{kept}"]
        for gain in plan.gains:
            size = f"{gain['times']:>3}× {gain['n']:>9,} rows"
            errors = (_with_interval(gain, name) for name in ("mean_error", "quantile"))
            lines.append("{:<22}{:<26}{}".format(size, *errors))
        blocks.append("\n".join([*lines, f"In brackets: {plan.level:.0%} intervals."]))
    blocks.append(printable(plan.answer))
    return "\n\n".join(block for block in blocks if block)


def warning_lines(warnings: Iterable[str]) -> str:
    return "\n".join(printable(f"warning: {warning}") for warning in warnings)


def printable(text: str) -> str:
    """A user's text without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def percent(share: float) -> str:
    return f"{100 * share:.13g}%"


def _goal(target: float, delta: float, metric: str) -> str:
    kind = "a balanced error" if metric == "balanced" else "an error"
    return f"{kind} of at most {percent(target)} with probability {percent(1 - delta)}"


def _gains_sentence(gains: list[dict[str, Any]], delta: float, metric: str) -> str:
    if not gains:
        return "Too few sizes were measured to tell what more rows would buy."
    now, *more = gains
    steps = ", ".join(f"{gain['quantile']:.1%} with {gain['times']}×" for gain in more[:-1])
    return (
        f"With probability {percent(1 - delta)}, your {now['n']:,} rows give "
        f"{'a balanced' if metric == 'balanced' else 'an'} error of at most "
        f"{_with_interval(now, 'quantile')}. Extrapolated, that becomes {steps} and "
        f"{_with_interval(more[-1], 'quantile')} with {more[-1]['times']}× the rows."
    )


def _with_interval(gain: dict[str, Any], name: str) -> str:
    return f"{gain[name]:.1%} ({gain[name + '_low']:.1%} to {gain[name + '_high']:.1%})"


def _rounded(n: int) -> int:
    """Three digits at most; the interval is always wider than that."""
    return round(n, min(0, 2 - int(math.log10(n))))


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
