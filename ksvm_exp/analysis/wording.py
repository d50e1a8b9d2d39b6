"""Numbers and lists as sentences, tables and figures write them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

Row: TypeAlias = Mapping[str, Any] | pd.Series

SYMBOLS = {"eps": "ε", "delta": "δ"}
STATUSES = {
    "above_ladder": "N may lie beyond the largest size tried, or no N may be enough",
    "above_table": "N may lie beyond the largest sample that the table can spare",
    "below_ladder": "N may well be below the smallest size tried",
    "no_lower_limit": "N has an estimate, but may be below the smallest size tried",
    "too_few_trials": "there are too few trials to show a tail as small as δ",
    "unreachable": "the learner converges to an excess of ε or more, so no N is enough",
}


def interval(estimate: float, low: float, high: float, form: str | None = None) -> str:
    form = form or ("z.3f" if 0 < high - low < 0.015 else "z.2f")
    return f"{estimate:{form}} [{low:{form}}, {high:{form}}]"


def answer_text(row: Row) -> str:
    """A row's N with its interval, or what is known of it."""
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


def held_text(row: Row) -> str:
    """Those of d, ε and δ that a row has, as in "d=8, δ=0.1"."""
    held = (key for key in ("d", *SYMBOLS) if pd.notna(row[key]))
    return ", ".join(f"{SYMBOLS.get(key, key)}={plain_number(row[key])}" for key in held)


def listed(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def records_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as dictionaries; quicker than `to_dict`."""
    columns = list(table.columns)
    return [dict(zip(columns, row, strict=True)) for row in table.to_numpy(object).tolist()]


def span(name: str, values: Sequence[float]) -> str:
    """As in "d=8..128"."""
    ends = dict.fromkeys([min(values), max(values)])
    return f"{name}=" + "..".join(f"{end:.0f}" if end >= 1e5 else f"{end:g}" for end in ends)
