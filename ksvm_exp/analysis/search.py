"""What a run's searches tried and found: search.csv, and its findings and warnings."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import Grid, Record, Setting, is_distribution_key, records_of
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.schema import CellInfo

_TROUBLES = ["failed_fits", "unconverged_fits"]
_COLUMNS = ["eps", "delta", "n_star", "n_low", "n_high", "status", "trials", "round", "winner"]
_COLUMNS += ["at_edge", "best_risk", *_TROUBLES, "candidate_cell", "cell", "near_winner"]


def search_table(run: StoredRun, grid: Grid) -> pd.DataFrame:
    """Tabulate each candidate with the rough N that ranked it. `cell` is that of its winner."""
    records = []
    for search, winner in _searches(run, grid):
        # What merely follows a searched value is known for the winner alone.
        shared = grid.keys_of(winner) | dict.fromkeys(winner.cell.derived)
        shared |= {"eps": search["eps"], "delta": search["delta"], "cell": winner.cell.id}
        for candidate in search["candidates"]:
            won = candidate["values"] == search["values"]
            marks = {"winner": won, "at_edge": won and bool(search["edges"])}
            marks["near_winner"] = _is_near(candidate, _winner(search))
            records.append(shared | candidate | candidate["values"] | marks)
    table = grid.table(records, _COLUMNS)
    return table.astype({"n_star": float, "n_low": float, "n_high": float, "near_winner": bool})


def _searches(run: StoredRun, grid: Grid) -> list[tuple[Record, CellResults]]:
    """Return each search's record in the manifest, with its winner."""
    records = {search["cell"]: search for search in run.manifest.get("searches", [])}
    return [(records[each.cell.id], each) for each in grid.cells if each.cell.id in records]


def _is_near(candidate: Record, winner: Record) -> bool:
    """Whether the intervals of two rough N overlap, so that the search cannot tell them apart."""
    if "unreachable" in (candidate["status"], winner["status"]):
        return bool(candidate["status"] == winner["status"])
    low, high = np.array([[c["n_low"], c["n_high"]] for c in (candidate, winner)], dtype=float).T
    return not (low[0] > high[1] or low[1] > high[0])


def search_findings(
    grid: Grid, tables: dict[str, pd.DataFrame], setting: Setting
) -> Iterator[Finding]:
    """Report each winner at this ε and δ, with its N on fresh trials."""
    searched = {results.cell.id: results.cell.search for results in grid.cells}
    for row in records_of(setting.rows_of(tables["complexity"])):
        keys = searched[row["cell"]]
        if not keys:
            continue
        candidates = tables["search"][tables["search"]["cell"] == row["cell"]]
        near = candidates[candidates["near_winner"]]
        largest = is_distribution_key(keys[0])
        yield Finding(
            Kind.SEARCH_WINNER,
            [row["cell"]],
            row=row,
            largest=largest,
            candidates=len(candidates),
            near=len(near) - 1,
            ranges={key: (near[key].min(), near[key].max()) for key in keys},
            bounds_n_h=largest and pd.notna(row["n_low"]) and row["best_risk_source"] != "given",
        )


def search_warnings(run: StoredRun, grid: Grid) -> Iterator[Finding]:
    """Warn of what makes a winner doubtful."""
    searches = _searches(run, grid)
    at_edge: dict[tuple[str, str], list[CellResults]] = {}
    for search, winner in searches:
        for key, end in search["edges"].items():
            at_edge.setdefault((key, end), []).append(winner)
    for (key, end), winners in at_edge.items():
        yield Finding(Kind.WINNER_AT_EDGE, winners, key=key, end=end)
    for kind, applies in (
        (Kind.CANDIDATES_BEST_RISKS_DIFFER, _best_risks_differ),
        (Kind.CANDIDATES_OFF_LADDER, _all_off_ladder),
        (Kind.CANDIDATES_TIE, _is_tied),
    ):
        if winners := [winner for search, winner in searches if applies(search)]:
            yield Finding(kind, winners)
    candidates = {c["candidate_cell"]: c for search, _ in searches for c in search["candidates"]}
    troubles = {c: sum(each[c] for each in candidates.values()) for c in _TROUBLES}
    if any(troubles.values()):
        yield Finding(Kind.CANDIDATES_FITS, [], **troubles)
    for search, winner in searches:
        if (grid.eps_of(winner), grid.delta_of(winner)) != ([search["eps"]], [search["delta"]]):
            setting, keys = Setting(search["eps"], search["delta"]), list(search["values"])
            yield Finding(Kind.WINNER_CHOSEN_ELSEWHERE, [winner], keys=keys, setting=setting)
            break


def _winner(search: Record) -> Record:
    return next(each for each in search["candidates"] if each["values"] == search["values"])


def _is_tied(search: Record) -> bool:
    """Whether the winner is one of several candidates that no N is known to be enough for."""
    status = _winner(search)["status"]
    alike = sum(each["status"] == status for each in search["candidates"])
    return status != "rough" and alike > 1 and not _all_off_ladder(search)


def _best_risks_differ(search: Record) -> bool:
    risks = [each["best_risk"] for each in search["candidates"] if each["status"] != "unreachable"]
    return bool(search["goal"] == "smallest" and np.ptp(risks or [0]) > search["eps"] / 2)


def _all_off_ladder(search: Record) -> bool:
    return all(each["status"] in ("above_ladder", "below_ladder") for each in search["candidates"])


def values_to_read_at(
    cell: CellInfo, cells: Sequence[CellInfo], key: str, asked: Sequence[float]
) -> list[float]:
    """Return which of the `asked` values of "eps" or "delta" a cell answers for.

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
