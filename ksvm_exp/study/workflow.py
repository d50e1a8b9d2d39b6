"""The steps of a study from its config to its report, shared by the API and the commands."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ksvm_exp.analysis.grid import Grid
from ksvm_exp.analysis.results import Analysis, analyse
from ksvm_exp.analysis.search import values_to_read_at
from ksvm_exp.config.compose import question_text
from ksvm_exp.config.files import read_yaml, to_yaml
from ksvm_exp.config.settings import optional_float, parse_levels
from ksvm_exp.config.tree import normalised
from ksvm_exp.errors import InputError
from ksvm_exp.parallel.progress import ProgressBar
from ksvm_exp.report.outputs import remove_outputs, write_outputs
from ksvm_exp.scorers import scorer_named
from ksvm_exp.store.manifest import CONFIG
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.writer import Command, open_run
from ksvm_exp.study.cells import check_best_risk_fits, check_within_loss
from ksvm_exp.study.executor import executor
from ksvm_exp.study.expand import Study
from ksvm_exp.study.halving import find_winners
from ksvm_exp.study.runner import Runner

_KEYS_OF_ANALYSIS = {"eps", "delta", "best_risk", "precision", "n", "question", "sweep"}


def run_and_report(
    study: Study,
    progress: ProgressBar,
    notify: Callable[[Sequence[str]], None],
) -> tuple[Analysis, int]:
    """Compute what the run directory lacks, then write its tables, figures and report.

    Returns the analysis and the number of new rows.
    """
    config, settings, searches = study.config, study.config.run, study.searches
    examples = [cell for search in searches for cell in search.examples]
    command = Command(
        line=shlex.join(["python", "-m", "ksvm_exp", *config.argv]),
        # None of these changes a row, and a repeat elsewhere must not inherit them.
        config_yaml=to_yaml(config.written | dict.fromkeys(["cluster", "out", "time_limit"])),
        config_dirs=[str(path) for path in config.config_dirs],
        seed=settings.seed,
        cells=[cell.info for cell in study.cells],
        swept=config.swept,
        candidates=[cell.info for cell in examples],
    )
    with (
        executor(study.cells + examples, settings, progress) as execute,
        open_run(study.directory, command) as writer,
    ):
        notify(study.warnings + writer.notes)
        remove_outputs(study.directory)
        runner = Runner(writer, execute, progress, settings.time_limit)
        cells = study.cells + find_winners(searches, runner, writer)
        writer.set_cells([cell.info for cell in cells])
        analysis = analyse_run(writer.finish(complete=runner.measure(cells)))
        write_outputs(analysis, settings.figures)
    return analysis, runner.new_rows


def analyse_run(run: StoredRun, **view: Any) -> Analysis:
    """Read each cell at its own ε and δ. `view` may give another eps, delta or best_risk."""
    path = Path(run.directory, CONFIG)
    config = normalised(read_yaml(path)) | view
    if missing := _KEYS_OF_ANALYSIS - config.keys():
        raise InputError(f"{path} has lost its key {min(missing)}. Run the study's command again.")
    if not run.cells:
        raise InputError(
            f"the search in {run.directory} has no winner yet. Run its command again to resume it."
        )
    config["question"] = question_text(config)
    eps, delta = parse_levels("eps", config["eps"]), parse_levels("delta", config["delta"])
    best_risk = optional_float("best_risk", config["best_risk"])
    if "eps" in view:
        run = _read_at(run, "eps", eps)
    if "delta" in view:
        run = _read_at(run, "delta", delta)
    check_best_risk_fits([cell.loss for cell in run.cells if "loss" in cell.labels], best_risk)
    for cell in run.cells:
        largest = scorer_named(cell.loss).largest
        check_within_loss(cell.labels["distribution"], largest, tuple(cell.eps or eps), best_risk)
    grid = Grid.of(run, eps, delta, best_risk)
    if not any(grid.points()):
        raise InputError(f"eps: each cell of {run.directory} was built for another ε (mass=auto).")
    return analyse(run, config, path.read_text(encoding="utf-8"), grid, overridden=view.keys())


def _read_at(run: StoredRun, key: str, asked: Sequence[float]) -> StoredRun:
    """The run as if its cells had been asked for these values of "eps" or "delta"."""
    cells = run.cells
    fields = [asdict(cell) | {key: values_to_read_at(cell, cells, key, asked)} for cell in cells]
    return replace(run, manifest=run.manifest | {"cells": [cell for cell in fields if cell[key]]})
