"""The one ε and δ at which a run is summarised, chosen without looking at any N."""

from typing import NamedTuple

import pandas as pd


class Setting(NamedTuple):
    eps: float
    delta: float

    def __str__(self) -> str:
        return f"ε={self.eps:g}, δ={self.delta:g}"

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["eps"] == self.eps) & (table["delta"] == self.delta)]


def ranked_settings(answers: pd.DataFrame) -> list[Setting]:
    """Every setting, starting with the one to show where only one can be.

    That is the one measured at the largest d in most families. Among equals it has the most
    resolved rows, then the smallest ε, and then the largest δ, which is the best measured.
    `answers` has the rows of complexity.csv, each with its cell's `family`.
    """
    largest_d = answers.groupby("family")["d"].transform("max")
    merits = answers.assign(
        reaching=answers["family"].where(answers["d"] == largest_d),
        resolved=answers["status"] == "resolved",
    )
    merits = merits.groupby(["eps", "delta"]).agg({"reaching": "nunique", "resolved": "sum"})
    order = merits.sort_values(
        ["reaching", "resolved", "eps", "delta"], ascending=[False, False, True, False]
    )
    return [Setting(float(eps), float(delta)) for eps, delta in order.index]
