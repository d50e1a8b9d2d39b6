"""A plan in words: its question, its answer, and how the table was read."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ksvm_exp.planning.forecast import band_columns
from ksvm_exp.planning.learner import Form
from ksvm_exp.planning.measure import Experiment
from ksvm_exp.planning.question import METRICS, Metric
from ksvm_exp.planning.record import PlanRecord
from ksvm_exp.report.text.wording import listed, one_line
from ksvm_exp.tables.table import MAX_LEVELS

Size = Mapping[Any, Any]  # a row of the curve, or of the differences


def merged(plans: Iterable[PlanRecord], sentences: Callable[[PlanRecord], list[str]]) -> list[str]:
    """Each learner's sentences: once if all have them, and otherwise after the learner's name."""
    lists = {own.learner: sentences(own) for own in plans}
    named = (
        sentence if all(sentence in other for other in lists.values()) else f"{name}: {sentence}"
        for name, own in lists.items()
        for sentence in own
    )
    return list(dict.fromkeys(named))


def facts(plan: PlanRecord, most_names: int = 10**6) -> dict[str, str]:
    """How the table was read, and what became of the fits."""

    def names(items: Iterable[str]) -> str:
        shown = list(items)
        more = f", and {len(shown) - most_names:,} more" if len(shown) > most_names else ""
        return ", ".join(shown[:most_names]) + more

    def left_out(own: PlanRecord) -> list[str]:
        return [names(f"{name} ({why})" for name, why in own.ignored_because.items()) or "nothing"]

    def fits(own: PlanRecord) -> list[str]:
        return [names(f"{status.replace('_', ' ')}: {n:,}" for status, n in own.fits.items())]

    groups = f"{plan.groups:,}, by {plan.group_column}" if plan.group_column else ""
    if plan.options.get("ordered"):
        groups = f"{plan.groups:,} blocks of neighbouring rows"
        groups += f", with each {plan.group_column} in one" if plan.group_column else ""
    found = {
        "Table": f"{plan.source} ({plan.read_as})",
        "Rows": f"{plan.rows:,}",
        "Label": plan.label,
        "Classes": names(f"{name}: {count:,}" for name, count in plan.classes.items()),
        "Groups": groups,
        "Numbers": names(name for name in plan.features if name not in plan.categorical),
        "Categories": names(plan.categorical),
        "Left out": ". ".join(merged(plan.each, left_out)),
        "Learner": names(own.learner for own in plan.each),
        "Changes": plan.preprocessing,
        "Fits": ". ".join(merged(plan.each, fits)) if plan.fits["total"] else "",
    }
    return {name: fact for name, fact in found.items() if fact}


def preprocessing(experiment: Experiment) -> str:
    """All that is changed in the user's data before the learner sees it."""
    learner, table, changes = experiment.learner, experiment.table, []
    if learner.is_encoded and table.has_missing_numbers:
        done = "filled with the median" if learner.fill else "left to the learner"
        changes.append(f"missing numbers are {done}")
    if learner.is_encoded and learner.scale and len(table.levels) < len(table.features):
        changes.append("numbers are standardised (scale=false turns that off)")
    if learner.form is Form.MATRIX and table.levels:
        changes.append(f"categories are one-hot encoded, up to {MAX_LEVELS} a column")
    if learner.form is Form.FRAME and table.levels:
        changes.append("categories are left to the learner, with the dtype category")
    if learner.form is Form.PAIRWISE:
        changes.append("the precomputed matrix is cut to the training rows' columns")
    if learner.standardise_label:
        changes.append("the label is standardised, and predictions are scaled back")
    if learner.rebalance:
        changes.append("the classes are weighted alike")
    return "; ".join(changes) or "none: the learner gets the columns as they were read"


def what_it_got(experiment: Experiment) -> str:
    """Describe the input of a learner that cannot be fitted at all."""
    table = experiment.table
    if experiment.learner.form is not Form.GIVEN:
        return (
            f"It got a matrix of numbers. Preprocessing: {preprocessing(experiment)}. A "
            "Pipeline gets your columns as they are."
        )
    given = "The pipeline got your columns as they are, less the label, groups and ignore=."
    if hasattr(table.given, "columns") and table.levels:
        given += (
            " A vectoriser takes one column of text: wrap it, as in "
            f"make_column_transformer((TfidfVectorizer(), {next(iter(table.levels))!r}))."
        )
    return given


def question(plan: PlanRecord) -> str:
    metric = METRICS[plan.metric]
    goal = "" if plan.target is None else metric.goal(plan.target)
    if len(plan.plans) > 1:
        rows = goal and f", and how many rows give {goal}"
        return f"Which of {listed(plan.plans)} has the best {metric.words}{rows}?"
    if goal:
        return f"How many rows does {plan.learner} need for {goal}?"
    return f"What {metric.words} would {plan.learner} reach with more rows?"


def answer(plan: PlanRecord) -> str:
    """A headline to act on, and then one short line for each further answer."""
    if len(plan.plans) > 1:
        lines = [_comparison(plan, name) for name in list(plan.plans)[1:]]
        lines += [f"{name}: {each.answer.splitlines()[0]}" for name, each in plan.plans.items()]
        lines += [_test_set(plan, f" of {plan.learner}")]
    elif plan.status == "failed":
        lines = ["There is no answer, because the learner fails on the largest subsets."]
    elif plan.measured_up_to is None:
        groups = "" if plan.groups == plan.rows else f" in {plan.groups:,} group(s)"
        lines = [
            f"This table is too small to tell: its {plan.rows:,} rows{groups} are too few to "
            "train on some and test on others."
        ]
    else:
        lines = [_headline(plan), *_details(plan, plan.measured_up_to), _test_set(plan)]
    return "\n".join(line for line in lines if line)


def _headline(plan: PlanRecord) -> str:
    if plan.target is None:
        return _what_more_rows_buy(plan)
    goal = METRICS[plan.metric].goal(plan.target)
    if plan.at_n_likely is None:
        return f"{_what_more_rows_buy(plan)} No size is safely enough for {goal}."
    chance = f"the chance of reaching it is {chance_text(plan.at_n_likely['chance'])}"
    if plan.more_rows:
        more = f"{plan.more_rows:,} more rows{_in_groups(plan, plan.more_rows)}"
        return f"Collect about {more} for {goal}: with {plan.n_likely:,} in all, {chance}."
    enough = f"{plan.n_likely:,} of your {plan.rows:,}"
    return f"No more rows are needed for {goal}: with {enough}, {chance}."


def _what_more_rows_buy(plan: PlanRecord) -> str:
    if not plan.gains:
        return "Too few sizes were measured to tell what more rows would buy."
    metric = METRICS[plan.metric]
    sizes = plan.gains[1], plan.gains[-1]
    twice, tenfold = (difference_band(metric, size, "gain", _points(metric)) for size in sizes)
    return (
        f"Twice the rows would improve the mean {metric.words} by {twice}, and ten times the rows "
        f"by {tenfold}."
    )


def _details(plan: PlanRecord, largest: int) -> list[str]:
    """The lines below the headline: the best estimate, or why there is none, and its basis."""
    metric, sizes = METRICS[plan.metric], plan.curve.dropna(subset="quantile")["n"].tolist()
    sets = f"in {share_of_sets(plan)}"
    if plan.target is None:
        if not plan.gains:
            return []
        today = f"{metric.bound} {error_band(metric, plan.gains[0], 'quantile')}"
        line = f"Your {plan.rows:,} rows give {metric.article} {metric.words} of {today} {sets}."
    elif plan.status == "unreachable":
        last = plan.gains[-1]
        line = (
            "This target looks unreachable with this learner and these columns, even with "
            f"{plan.n_low:,} rows. With {last['n']:,}, expect {metric.bound} "
            f"{error_band(metric, last, 'quantile')} {sets}."
        )
    elif plan.status == "too_small":
        is_short = 3 * largest < plan.rows
        subject = f"Subsets of up to {largest:,} rows are" if is_short else "This table is"
        least = f"probably takes more than {_rounded(plan.n_low)}, and " if plan.n_low else ""
        line = (
            f"{subject} too small to tell how many rows meet the target {sets}: it {least}may be "
            f"out of reach even with {sizes[-1]:,} rows, which is as far as this plan looks."
        )
    elif plan.n_star is None:
        limit = f"upper limit {_rounded(plan.n_high)}" if plan.n_high else "no upper limit"
        line = (
            f"The best estimate is that {sizes[0]:,} rows, the fewest that were measured, already "
            f"meet the target {sets} ({limit})."
        )
    else:
        low = _rounded(plan.n_low) if plan.n_low else f"{sizes[0]:,} or fewer"
        span = f"{low} to {_rounded(plan.n_high)}" if plan.n_high else f"from {low}, no upper limit"
        lead = "The" if plan.n_likely else "The curve may level off short of it. If not, the"
        line = (
            f"{lead} best estimate is that {_rounded(plan.n_star)} rows meet the target {sets} "
            f"({plan.level:.0%} interval: {span})."
        )
    basis = f"Beyond {largest:,} rows the curve is extrapolated."
    return [line, basis] if sizes[-1] > largest else [line]


def _test_set(plan: PlanRecord, whose: str = "") -> str:
    if plan.test_rows is None or plan.test_precision is None:
        return ""
    metric = METRICS[plan.metric]
    width = float(f"{plan.test_precision * (100 if metric.is_percent else 1):.3g}")
    return (
        f"To measure the {metric.words}{whose} to within ± {width:,.13g}{_points(metric)} (95% "
        f"interval), test on {plan.test_rows:,} further rows{_in_groups(plan, plan.test_rows)}."
    )


def _comparison(plan: PlanRecord, name: str) -> str:
    """Which of two learners is ahead, and where they cross."""
    metric, first = METRICS[plan.metric], plan.learner
    rows = plan.differences[plan.differences["learner"] == name]
    measured = rows[rows["n"] < plan.rows]
    if measured.empty:
        return f"{name} and {first} cannot be compared: there is no size at which both were fitted."
    top = measured.to_dict("records")[-1]
    # By size: 1 where it is clearly ahead of the first learner, −1 where behind, and otherwise 0.
    by_size = rows.set_index("n")
    signs = (by_size["difference_high"] < 0).astype(int) - (by_size["difference_low"] > 0)
    states = {
        1: f"{name} is ahead of {first}",
        -1: f"{first} is ahead of {name}",
        0: f"the table cannot tell {name} from {first}",
    }
    difference = difference_band(metric, top, "difference", _points(metric))
    sentences = [
        f"At {top['n']:,} rows {states[signs[top['n']]]}: the mean {metric.words} of {name} minus "
        f"that of {first} is {difference}."
    ]
    clear, last = signs[signs != 0], signs.index[-1]
    changes = np.flatnonzero(np.diff(clear))
    if len(changes):
        before, after = clear.index[changes[-1] :][:2]
        sentences.append(f"They cross between {before:,} and {after:,} rows.")
    if not signs[last]:
        again = " again" if len(changes) else ""
        sentences.append(f"The table cannot tell whether they cross{again} with more rows.")
    elif signs[last] == signs[top["n"]] and last > top["n"]:
        sentences.append(f"They are unlikely to cross from there up to {last:,} rows.")
    if beyond := rows[rows["n"] > plan.rows].to_dict("records"):
        chances = (f"{chance_text(s['chance_ahead'])} at {s['n'] // plan.rows}×" for s in beyond)
        sentences.append(f"The chance that {name} is ahead is {listed(chances)} the rows.")
    return " ".join(sentences)


def guessing(plan: PlanRecord) -> str:
    if plan.baseline_error is None:
        return ""
    metric = METRICS[plan.metric]
    value = metric.error_text(plan.baseline_error)
    return f"Guessing {metric.guess} gives {metric.article} {metric.words} of {value}."


def provenance(plan: PlanRecord) -> str:
    """What is needed to quote a table or a figure."""
    learners = ", ".join(own.learner for own in plan.each)
    return one_line(
        f"{Path(plan.source).name}: {plan.rows:,} rows, label {plan.label}; {learners}; "
        f"{plan.options['trials']} trials, seed {plan.options['seed']}; "
        f"ksvm_exp {plan.versions['ksvm_exp']}."
    )


def chance_text(chance: float) -> str:
    """Print a chance, but never as certain: the curves are only a sample."""
    if chance > 0.99:
        return "over 99%"
    return "under 1%" if chance < 0.01 else f"{chance:.0%}"


def share_of_sets(plan: PlanRecord) -> str:
    return f"{100 * (1 - plan.delta):.13g}% of training sets"


def _in_groups(plan: PlanRecord, rows: int) -> str:
    if plan.group_column is None or plan.options.get("ordered"):
        return ""
    return f", in {max(round(rows * plan.groups / plan.rows), 1):,} new group(s)"


def error_band(metric: Metric, size: Size, name: str) -> str:
    """Print the error in the column `name`, with its interval."""
    value, low, high = (metric.error_text(size[column]) for column in band_columns(name))
    return f"{value} ({high} to {low})" if metric.is_score else f"{value} ({low} to {high})"


def difference_band(metric: Metric, size: Size, name: str, unit: str = "") -> str:
    """Print a gain or a difference, with its interval. That of two AUCs has the other sign."""
    sign = -1 if metric.is_score and name == "difference" else 1
    value, *limits = (sign * size[column] for column in band_columns(name))
    low, high = map(metric.difference, sorted(limits))
    return f"{metric.difference(value)}{unit} ({low} to {high})"


def _points(metric: Metric) -> str:
    return " points" if metric.is_percent else ""


def _rounded(n: int) -> str:
    """Print three digits at most; the interval is always wider than that."""
    return f"{round(n, min(0, 2 - int(math.log10(n)))):,}"
