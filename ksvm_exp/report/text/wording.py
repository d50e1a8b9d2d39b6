"""Numbers, lists and statuses as sentences, tables and figures write them."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from ksvm_exp.analysis.grid import Row
from ksvm_exp.analysis.tail import trials_needed

SYMBOLS = {"eps": "ε", "delta": "δ"}
NOT_MEASURED = "not measured"  # a cell at an ε or δ that its grid did not ask for
STATUSES = {
    "above_ladder": "N may lie beyond the largest size tried, or no N may be enough",
    "above_table": "N may lie beyond the largest sample that the table can spare",
    "below_ladder": "N may well be below the smallest size tried",
    "no_lower_limit": "N has an estimate, but may be below the smallest size tried",
    "too_few_trials": "there are too few trials to show a tail as small as δ",
    "unreachable": "the learner converges to an excess of ε or more, so no N is enough",
    "no_best_risk": "Lp(H) is unknown, and the learner's limit could not be measured",
}
PREDICTIONS = {
    "exact": "exact mean risk",
    "spectrum": "prediction from the kernel's spectrum",
    "cavity": "prediction by the cavity method",
}
EXACT_LAWS = {
    "threshold": "the exact law of the threshold",
    "shattered": "the exact law of shattered points",
    "rays": "the exact law of the rays",
    "least_squares": "the exact law of least squares",
    "margin_limit": "the binomial law at d = ∞",
    "wilks": "Wilks's theorem",
}


def interval(estimate: float, low: float, high: float, form: str | None = None) -> str:
    """Format a number with its limits, as in "0.93 [0.91, 0.95]"."""
    form = form or ("z.3f" if 0 < high - low < 0.015 else "z.2f")
    return f"{estimate:{form}} [{low:{form}}, {high:{form}}]"


def answer_text(row: Row) -> str:
    """Format a row's N with its interval, or else its one known limit with its status."""
    status = row["status"]
    if status == "resolved":
        return interval(row["n_star"], row["n_low"], row["n_high"], ",.0f")
    if status == "no_lower_limit":
        return f"{row['n_star']:,.0f} [?, {row['n_high']:,.0f}] ({status})"
    if pd.notna(row["n_low"]):
        return f"≥ {row['n_low']:,.0f} ({status})"
    if pd.notna(row["n_high"]):
        return f"≤ {row['n_high']:,.0f} ({status})"
    return str(status)


def plain_number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e15 else f"{value:g}"


def extent(values: Sequence[float], form: str | None = None) -> str:
    """Format the range of some numbers as in "512 to 1,024", or as one number if they agree."""
    ends = (min(values), max(values))
    return " to ".join(
        dict.fromkeys(f"{end:{form}}" if form else plain_number(end) for end in ends)
    )


def held_text(row: Row, keys: Sequence[str] = ("d", *SYMBOLS)) -> str:
    """Format those of d, ε and δ that a row has, as in "d=8, δ=0.1"."""
    held = (key for key in keys if pd.notna(row.get(key)))
    return ", ".join(f"{SYMBOLS.get(key, key)}={plain_number(row[key])}" for key in held)


def listed(words: Iterable[str]) -> str:
    """Join words as in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def one_line(text: object) -> str:
    """Spell out the control characters in a user's text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def too_few_trials(delta: float, trials: int) -> str:
    """Say how many trials δ needs, before a run or after it."""
    return (
        f"δ={delta:g} needs at least {trials_needed(delta):,} plain trials for an upper limit, and "
        f"there are {trials:,}. Use trials={math.ceil(10 / delta)} for a comfortable one."
    )
