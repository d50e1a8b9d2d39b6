"""What a run's searches tried and found: search.csv, and its sentences and warnings."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ksvm_exp.analysis.grid import Grid, Record, describe, named_cells
from ksvm_exp.analysis.measured import Measured
from ksvm_exp.analysis.names import Names, is_distribution_key
from ksvm_exp.analysis.setting import Setting
from ksvm_exp.analysis.wording import answer_text, held_text, listed, records_of
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.schema import CellInfo

_COLUMNS = [
    "eps",
    "delta",
    "n_star",
    "n_low",
    "n_high",
    "status",
    "trials",
    "round",
    "winner",
    "at_edge",
    "best_risk",
    "failed_fits",
    "unconverged_fits",
    "candidate_cell",
    "cell",
]


def search_table(run: StoredRun, grid: Grid) -> pd.DataFrame:
    """One row a candidate, with the rough N that ranked it. `cell` is that of its winner."""
    records = []
    for search, winner in _searches(run, grid):
        # What merely follows a searched value is known for the winner alone.
        shared = grid.keys_of(winner) | dict.fromkeys(winner.cell.derived)
        shared |= {"eps": search["eps"], "delta": search["delta"], "cell": winner.cell.id}
        for candidate in search["candidates"]:
            won = candidate["values"] == search["values"]
            marks = {"winner": won, "at_edge": won and bool(search["edges"])}
            records.append(shared | candidate | candidate["values"] | marks)
    table = grid.table(records, _COLUMNS)
    return table.astype({"n_star": float, "n_low": float, "n_high": float})


def _searches(run: StoredRun, grid: Grid) -> Iterator[tuple[Record, Measured]]:
    """Each search's record in the manifest, with its winner."""
    records = {search["cell"]: search for search in run.manifest.get("searches", [])}
    for measured in grid.cells:
        if measured.cell.id in records:
            yield records[measured.cell.id], measured


def sentences(grid: Grid, tables: dict[str, pd.DataFrame], setting: Setting) -> Iterator[str]:
    """Each winner at this ε and δ, with its N on fresh trials."""
    names, tried = Names(grid), tables["search"]["cell"].value_counts()
    searched = {measured.cell.id: measured.cell.search for measured in grid.cells}
    for row in records_of(setting.rows_of(tables["complexity"])):
        keys = searched[row["cell"]]
        if not keys:
            continue
        is_largest = is_distribution_key(keys[0])
        bounds_n_h = is_largest and pd.notna(row["n_low"]) and row["best_risk_source"] != "given"
        yield (
            f"{names.subject(row['cell'])}: of {tried[row['cell']]} candidates, "
            f"{describe(row, keys)} seemed to need the {'most' if is_largest else 'fewest'} "
            f"samples. On fresh trials its N is {answer_text(row)} ({held_text(row)})"
            f"{', a lower bound on N_H for this learner' if bounds_n_h else ''}."
        )


def search_warnings(run: StoredRun, grid: Grid) -> Iterator[str]:
    """What makes a winner doubtful."""
    searches = list(_searches(run, grid))
    at_edge: dict[tuple[str, str], list[Measured]] = {}
    for search, winner in searches:
        for key, end in search["edges"].items():
            at_edge.setdefault((key, end), []).append(winner)
    for (key, end), winners in at_edge.items():
        yield (
            f"The winner lies at the {end} edge of the interval of {key} "
            f"{named_cells(grid, winners)}. A better value may lie beyond it: widen the interval, "
            "if the parameter allows."
        )
    if winners := [winner for search, winner in searches if _targets_differ(search)]:
        yield (
            "Each candidate was measured against its own Lp(H), and these differ by more than ε/2 "
            f"{named_cells(grid, winners)}. A poor learner may then win by soon reaching its own "
            "poor limit. To hold all to the same risk, give best_risk=."
        )
    if winners := [winner for search, winner in searches if _is_blind(search)]:
        yield (
            f"No candidate's N lay between the first rung and the last {named_cells(grid, winners)}"
            ", so they were ranked by their mean excess at the last. Widen n.min and n.max."
        )
    if winners := [winner for search, winner in searches if _is_tied(search)]:
        yield (
            f"Several candidates tie with the winner {named_cells(grid, winners)}, as none of them "
            "has an N within the ladder. search.csv shows them by their status."
        )
    for column, trouble in (("failed_fits", "failed"), ("unconverged_fits", "did not converge")):
        counts = {each["candidate_cell"]: each[column] for each in _candidates(searches)}
        if total := sum(counts.values()):
            yield f"{total:,} fits of the candidates {trouble}; search.csv says where."
    for search, winner in searches:
        if (grid.eps_of(winner), grid.delta_of(winner)) != ([search["eps"]], [search["delta"]]):
            yield (
                f"The value of {listed(search['values'])} was chosen at ε={search['eps']:g}, "
                f"δ={search['delta']:g}, and need not be the winner at the ε and δ shown."
            )
            break


def _candidates(searches: list[tuple[Record, Measured]]) -> list[dict[str, Any]]:
    return [candidate for search, _ in searches for candidate in search["candidates"]]


def _contenders(search: Record) -> list[dict[str, Any]]:
    return [each for each in search["candidates"] if each["status"] != "unreachable"]


def _is_tied(search: Record) -> bool:
    """Whether the winner is one of several candidates that no N is known to be enough for."""
    winner = next(each for each in search["candidates"] if each["values"] == search["values"])
    alike = sum(each["status"] == winner["status"] for each in search["candidates"])
    return winner["status"] != "rough" and alike > 1 and not _is_blind(search)


def _targets_differ(search: Record) -> bool:
    risks = [candidate["best_risk"] for candidate in _contenders(search)]
    return search["goal"] == "smallest" and np.ptp(risks or [0]) > search["eps"] / 2


def _is_blind(search: Record) -> bool:
    return all(each["status"].endswith("_ladder") for each in search["candidates"])


def values_to_read_at(
    cell: CellInfo, cells: Sequence[CellInfo], key: str, asked: Sequence[float]
) -> list[float]:
    """Which of the `asked` values of "eps" or "delta" a cell answers for.

    Where a search ran at several, each goes to the winner that was chosen nearest to it.
    """
    if not cell.search:
        return list(asked)
    chosen_at = [
        getattr(other, key)[0]
        for other in cells
        if other.family == cell.family and other.labels["d"] == cell.labels["d"]
    ]

    def nearest(value: float) -> float:
        return min(chosen_at, key=lambda own: abs(math.log(own / value)))

    return [value for value in asked if nearest(value) == getattr(cell, key)[0]]
