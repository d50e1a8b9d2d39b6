"""Everything that a run's stored rows say, at given ε and δ."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ksvm_exp.analysis.bounds import bounds_table
from ksvm_exp.analysis.cautions import cautions
from ksvm_exp.analysis.comparisons import ratio_table
from ksvm_exp.analysis.findings import findings
from ksvm_exp.analysis.grid import Grid
from ksvm_exp.analysis.growth import growth_table
from ksvm_exp.analysis.published import published_table
from ksvm_exp.analysis.search import search_table, search_warnings
from ksvm_exp.analysis.setting import ranked_settings
from ksvm_exp.analysis.tables import complexity_table, curve_table, tail_table
from ksvm_exp.analysis.verdicts import verdict_table
from ksvm_exp.analysis.worst_case import bracket_table, worst_case_table
from ksvm_exp.store.reader import StoredRun

MAIN_TABLES = ("curve", "tail", "complexity", "growth")
# Written if not empty.
FURTHER_TABLES = ("verdicts", "bounds", "ratios", "worst_case", "bracket", "search", "published")


@dataclass(frozen=True)
class Analysis:
    """What reports are drawn from."""

    run: StoredRun
    config: dict[str, Any]
    config_yaml: str
    overridden: tuple[str, ...]  # the keys of `config` that are not as in config.yaml
    grid: Grid
    tables: dict[str, pd.DataFrame]
    findings: list[str]
    warnings: list[str]
    finished: bool


def analyse(
    run: StoredRun,
    config: dict[str, Any],
    config_yaml: str,
    grid: Grid,
    overridden: Collection[str] = (),
) -> Analysis:
    growth, complexity = growth_table(grid), complexity_table(grid)
    families = {measured.cell.id: measured.cell.family for measured in grid.cells}
    settings = ranked_settings(complexity.assign(family=complexity["cell"].map(families)))
    worst_case = worst_case_table(grid)
    tables = {
        "curve": curve_table(grid),
        "tail": tail_table(grid),
        "complexity": complexity,
        "growth": growth,
        "verdicts": verdict_table(grid, growth, settings),
        "bounds": bounds_table(grid),
        "ratios": ratio_table(grid),
        "worst_case": worst_case,
        "bracket": bracket_table(grid, worst_case),
        "search": search_table(run, grid),
        "published": published_table(grid),
    }
    finished = run.manifest["state"] == "finished" and all(cell.complete for cell in grid.cells)
    warnings = cautions(run, grid, finished, config) + list(search_warnings(run, grid))
    return Analysis(
        run=run,
        config=config,
        config_yaml=config_yaml,
        overridden=tuple(overridden),
        grid=grid,
        tables=tables,
        findings=findings(grid, tables, settings),
        warnings=warnings,
        finished=finished,
    )
