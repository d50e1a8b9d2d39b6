"""A plan's question and its answer, in words."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ksvm_exp.planning.metrics import METRICS, Metric
from ksvm_exp.planning.result import Plan


def question(plan: Plan) -> str:
    if plan.target is None:
        return f"What {METRICS[plan.metric].words} would {plan.learner} reach with more rows?"
    return f"How many rows does {plan.learner} need for {_goal(plan, plan.target)}?"


def answer(plan: Plan) -> str:
    if plan.status == "failed":
        return "There is no answer, because the learner fails on the largest subsets."
    if plan.measured_up_to is None:
        groups = "" if plan.groups == plan.rows else f" in {plan.groups:,} group(s)"
        return (
            f"This table is too small to tell: its {plan.rows:,} rows{groups} are too few to "
            "train on some and test on others."
        )
    if plan.target is None:
        return _gains(plan)
    goal = _goal(plan, plan.target)
    if plan.status == "unreachable":
        return _unreachable(plan, goal)
    if plan.status == "too_small":
        return _too_small(plan, goal, plan.measured_up_to)
    if plan.n_star is None:
        return _below_ladder(plan, goal)
    return _rows_needed(plan, goal, plan.n_star, plan.measured_up_to)


def error_with_interval(metric: Metric, size: Mapping[Any, Any], name: str) -> str:
    """The column `name` of a row of the curve, with its two limits, as the metric shows it."""
    value, low, high = (metric.as_shown(size[name + end]) for end in ("", "_low", "_high"))
    return _with_interval(metric, value, min(low, high), max(low, high))


def gain_with_interval(metric: Metric, size: Mapping[Any, Any]) -> str:
    """A difference of two percentages is in points, and so loses its sign of percent."""
    return _with_interval(metric, size["gain"], size["gain_low"], size["gain_high"]).replace(
        "%", ""
    )


def gain_heading(metric: Metric) -> str:
    return "gain, in points" if "%" in metric.number(0) else "gain"


def chance_text(chance: float) -> str:
    """Never certain: the curves are only a sample."""
    if chance > 0.99:
        return "over 99%"
    return "under 1%" if chance < 0.01 else f"{chance:.0%}"


def guessing(plan: Plan) -> str:
    if plan.baseline_error is None:
        return ""
    metric = METRICS[plan.metric]
    value = metric.number(metric.as_shown(plan.baseline_error))
    return f"Guessing {metric.guess} gives {metric.article} {metric.words} of {value}."


def probability(plan: Plan) -> str:
    return f"probability {100 * (1 - plan.delta):.13g}%"


def _goal(plan: Plan, target: float) -> str:
    metric = METRICS[plan.metric]
    value = f"{metric.bound} {metric.exact_number(target)}"
    return f"{metric.article} {metric.words} of {value} with {probability(plan)}"


def _rows_needed(plan: Plan, goal: str, n_star: int, largest: int) -> str:
    low = _rounded(plan.n_low) if plan.n_low else f"{_sizes(plan)[0]:,} or fewer"
    span = (
        f"{low} to {_rounded(plan.n_high)}" if plan.n_high else f"from {low}, with no upper limit"
    )
    estimate = f"{_rounded(n_star)} rows ({plan.level:.0%} interval: {span})"
    if plan.n_likely:
        lead = (
            f"About {_rounded(plan.n_likely)} rows are likely to be enough for {goal}. "
            f"The best estimate is {estimate}."
        )
    else:
        lead = (
            f"No size up to {_sizes(plan)[-1]:,} rows is safely enough for {goal}, as the curve "
            f"may level off short of that. If it does not, the best estimate is {estimate}."
        )
    if plan.status == "extrapolated":
        basis = (
            f"This is extrapolated from subsets of up to {largest:,} of your {plan.rows:,} rows."
        )
    else:
        basis = f"The best estimate was measured on subsets of your {plan.rows:,} rows"
        has_larger_size = max(plan.n_high or 0, plan.n_likely or 0) > largest
        basis += f"; beyond {largest:,} rows the curve is extrapolated." if has_larger_size else "."
    return f"{lead} {_chances(plan, [n_star, plan.n_likely or _sizes(plan)[-1]])} {basis}"


def _below_ladder(plan: Plan, goal: str) -> str:
    smallest = _sizes(plan)[0]
    limit = f"upper limit {_rounded(plan.n_high)}" if plan.n_high else "no upper limit"
    chances = _chances(plan, [smallest, plan.n_likely or smallest])
    return (
        f"The best estimate is that {smallest:,} rows, the fewest that were measured, already "
        f"give {goal} ({limit}). {chances}"
    )


def _too_small(plan: Plan, goal: str, largest: int) -> str:
    subject = (
        f"Subsets of up to {largest:,} rows are" if 3 * largest < plan.rows else "This table is"
    )
    farthest = _sizes(plan)[-1]
    outlook = f"may be out of reach even with {farthest:,} rows, which is as far as this plan looks"
    if plan.n_low:
        outlook = f"probably takes more than {_rounded(plan.n_low)} rows, and {outlook}"
    chances = _chances(plan, [farthest])
    return f"{subject} too small to tell how many rows give {goal}: it {outlook}. {chances}"


def _unreachable(plan: Plan, goal: str) -> str:
    metric, last = METRICS[plan.metric], plan.gains[-1]
    return (
        f"This target looks unreachable with this learner and these columns: even "
        f"{plan.n_low:,} rows are unlikely to give {goal}. With {last['n']:,} rows, expect "
        f"{metric.bound} {error_with_interval(metric, last, 'quantile')}."
    )


def _gains(plan: Plan) -> str:
    if not plan.gains:
        return "Too few sizes were measured to tell what more rows would buy."
    metric = METRICS[plan.metric]
    now, *more = plan.gains
    steps = [f"{gain_with_interval(metric, size)} with {size['times']}×" for size in more]
    return (
        f"With {probability(plan)}, your {now['n']:,} rows give {metric.article} {metric.words} "
        f"of {metric.bound} {error_with_interval(metric, now, 'quantile')}. Extrapolated, the "
        f"mean {gain_heading(metric).replace(',', '')} is {', '.join(steps[:-1])} and "
        f"{steps[-1]} the rows."
    )


def _chances(plan: Plan, sizes: list[int]) -> str:
    known = plan.curve.dropna(subset="chance")
    chances = {
        _rounded(n): np.interp(np.log(n), np.log(known["n"]), known["chance"]) for n in sizes
    }
    each = [f"{chance_text(chance)} with {n} rows" for n, chance in chances.items()]
    return (
        f"The chance of meeting the target is {' and '.join(each)}, "
        "allowing for doubt about the curve."
    )


def _sizes(plan: Plan) -> list[int]:
    """Those at which the learner works, measured or not."""
    return plan.curve.dropna(subset="quantile")["n"].tolist()


def _with_interval(metric: Metric, value: float, low: float, high: float) -> str:
    return f"{metric.number(value)} ({metric.number(low)} to {metric.number(high)})"


def _rounded(n: int) -> str:
    """Three digits at most; the interval is always wider than that."""
    return f"{round(n, min(0, 2 - int(math.log10(n)))):,}"
