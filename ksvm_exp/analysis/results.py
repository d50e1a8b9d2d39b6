"""Everything that a run's stored rows say: its tables, findings and warnings."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ksvm_exp.analysis import answers, diagnostics
from ksvm_exp.analysis.bounds import bounds_table
from ksvm_exp.analysis.comparisons import is_about_learners, learner_findings, ratio_table
from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.grid import Grid, Setting, ranked_settings
from ksvm_exp.analysis.laws import FittedLaw, fit_laws, growth_table
from ksvm_exp.analysis.search import search_findings, search_table, search_warnings
from ksvm_exp.analysis.tables import complexity_table, curve_table, tail_table
from ksvm_exp.analysis.verdicts import (
    FEWEST_POINTS,
    Verdict,
    capacity,
    growth_along,
    independence_of_d,
    judge_laws,
    mean_curves,
    textbook_formulas,
    two_points_only,
    verdict_table,
)
from ksvm_exp.analysis.worst_case import (
    bracket_findings,
    bracket_table,
    is_about_bounds,
    worst_case_table,
)
from ksvm_exp.scorers import scorer_named
from ksvm_exp.store.reader import StoredRun

MAIN_TABLES = ("curve", "tail", "complexity", "growth")
# Written if not empty. Only a comparison of runs has the last.
FURTHER_TABLES: tuple[str, ...] = ("verdicts", "bounds", "ratios", "worst_case", "bracket")
FURTHER_TABLES += ("search", "published", "references", "run_ratios")


@dataclass(frozen=True)
class Analysis:
    """One run, read at given ε and δ. It holds data only."""

    run: StoredRun
    config: dict[str, Any]
    config_yaml: str
    overridden: tuple[str, ...]  # the keys of `config` that are not as in config.yaml
    grid: Grid
    tables: dict[str, pd.DataFrame]
    laws: list[FittedLaw]
    verdicts: list[Verdict]
    findings: list[Finding]  # the main answer first
    warnings: list[Finding]
    finished: bool

    def summarised_at(self, settings: Sequence[Setting]) -> "Analysis":
        """Pick the headline verdicts by this ranking of settings, which several runs share."""
        verdicts = judge_laws(self.grid, self.laws, settings)
        tables = self.tables | {"verdicts": verdict_table(self.grid, verdicts)}
        return replace(self, verdicts=verdicts, tables=tables)


def analyse(
    run: StoredRun,
    config: dict[str, Any],
    config_yaml: str,
    grid: Grid,
    overridden: Collection[str] = (),
) -> Analysis:
    complexity = answers.with_events(complexity_table(grid), grid)
    worst_case = worst_case_table(grid)
    families = {results.cell.id: results.cell.family for results in grid.cells}
    settings = ranked_settings(complexity.assign(family=complexity["cell"].map(families)))
    laws = fit_laws(grid)
    verdicts = judge_laws(grid, laws, settings)
    tables = {
        "curve": curve_table(grid),
        "tail": tail_table(grid),
        "complexity": complexity,
        "growth": growth_table(grid, laws),
        "verdicts": verdict_table(grid, verdicts),
        "bounds": bounds_table(grid),
        "ratios": ratio_table(grid),
        "worst_case": worst_case,
        "bracket": bracket_table(grid, worst_case),
        "search": search_table(run, grid),
        "published": answers.published_table(grid),
        "references": answers.reference_table(grid, settings[0]),
    }
    finished = run.manifest["state"] == "finished" and all(cell.complete for cell in grid.cells)
    warnings = [
        *diagnostics.directory_warnings(run, grid, finished),
        *diagnostics.wrong_best_risk(grid),
        *answers.contradictions(grid, tables["curve"]),
        *diagnostics.heavy_tailed_losses(grid),
        *diagnostics.trivial_eps(grid),
        *diagnostics.tail_rises(grid),
        *diagnostics.unresolved_rows(grid, config["n"], finished),
        *(diagnostics.missed_precision(grid, config["precision"]) if finished else []),
        *diagnostics.troubled_fit_warnings(grid),
        *diagnostics.learner_limits(grid),
        *(diagnostics.missing_intervals(laws, tables["ratios"]) if finished else []),
        *diagnostics.not_seen_far_enough(grid),
        *diagnostics.table_warnings(grid),
        *search_warnings(run, grid),
    ]
    return Analysis(
        run=run,
        config=config,
        config_yaml=config_yaml,
        overridden=tuple(overridden),
        grid=grid,
        tables=tables,
        laws=laws,
        verdicts=verdicts,
        findings=_findings(grid, tables, laws, verdicts, settings),
        warnings=warnings,
        finished=finished,
    )


def _findings(
    grid: Grid,
    tables: dict[str, pd.DataFrame],
    laws: list[FittedLaw],
    verdicts: list[Verdict],
    settings: Sequence[Setting],
) -> list[Finding]:
    """Collect the findings, starting with those that the study's grid was laid out to show."""
    cells, setting = [results.cell for results in grid.cells], settings[0]
    sweeps_d = len({cell.labels["d"] for cell in cells}) > 2
    epsilons, deltas = (len(set(values)) for values in zip(*settings, strict=True))
    textbook = all(cell.separates and cell.linear for cell in cells) and deltas > 1
    learners = list(learner_findings(grid, settings))
    comparisons = [each for each in learners if each.kind is not Kind.RATIO_RANGE]
    learners_lead = is_about_learners(grid)
    complexity = tables["complexity"]
    answered = bool(learners) or all(cell.search for cell in cells)
    sizes = [] if answered else list(answers.sample_sizes(grid, complexity, settings))
    # On logit the question is how many patients, whatever is swept.
    sizes_lead = "events" in complexity or not (complexity["status"] == "resolved").any()
    # Each topic, after the condition on which it leads.
    topics: list[tuple[bool, Iterable[Finding]]] = [
        (True, answers.published_risks(tables["published"])),
        (True, search_findings(grid, tables, setting)),
        (not sweeps_d, diagnostics.median_rises(tables["curve"])),
        (True, answers.rare_classes(grid, complexity, settings)),
        (True, sizes if sizes_lead else []),
        (True, answers.reference_sizes(tables["references"], settings)),
        (True, capacity(verdicts, tables["bounds"])),
        (is_about_bounds(grid), bracket_findings(grid, tables, setting)),
        (textbook, textbook_formulas(laws)),
        (True, growth_along("power_features", verdicts)),
        (True, comparisons if learners_lead else []),
        (sweeps_d, independence_of_d(verdicts)),
        (True, growth_along("power_margin", verdicts)),
        (sweeps_d, growth_along("power_d", verdicts)),
        (sweeps_d, answers.exact_answers(complexity, settings)),
        (sweeps_d, answers.predicted_means(grid, tables["references"])),
        (sweeps_d, answers.predicted_curves(tables["curve"])),
        (deltas > 3, growth_along("power_delta", verdicts)),
        (epsilons > 3, growth_along("power_eps", verdicts)),
        (True, [] if learners_lead else comparisons),
        (not sweeps_d, [] if sizes_lead else sizes),
        (False, [each for each in learners if each.kind is Kind.RATIO_RANGE]),
        (False, answers.focused(grid)),
        (False, two_points_only(verdicts)),
        (False, mean_curves(laws)),
    ]
    topics.sort(key=lambda topic: not topic[0])
    findings = [finding for _, topic in topics for finding in topic]
    has_verdict = any(verdict.law.n_points >= FEWEST_POINTS for verdict in verdicts)
    if has_verdict and all(scorer_named(cell.loss).zero_one_theorems for cell in cells):
        findings.append(Finding(Kind.LOWER_BOUND_IS_WORST_CASE))
    return findings
