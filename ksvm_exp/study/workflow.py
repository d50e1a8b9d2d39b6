"""The steps of a study from its config to its report, shared by the API and the commands."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ksvm_exp.analysis.grid import Grid
from ksvm_exp.analysis.results import Analysis, analyse
from ksvm_exp.analysis.search import values_to_read_at
from ksvm_exp.config.files import read_yaml, to_yaml
from ksvm_exp.config.overrides import normalised
from ksvm_exp.errors import InputError
from ksvm_exp.losses import loss_named
from ksvm_exp.report.outputs import remove_outputs, write_outputs
from ksvm_exp.report.progress import ProgressBar
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.writer import CONFIG, Command, open_run
from ksvm_exp.study.cells import check_within_loss
from ksvm_exp.study.executors import executor
from ksvm_exp.study.grid import Study
from ksvm_exp.study.halving import find_winners
from ksvm_exp.study.request import Invocation
from ksvm_exp.study.runner import Runner
from ksvm_exp.study.search import make_searches
from ksvm_exp.study.values import check_best_risk, check_delta, check_eps

_KEYS_OF_ANALYSIS = {"eps", "delta", "best_risk", "precision", "n", "question", "sweep"}


@dataclass(frozen=True)
class Completed:
    analysis: Analysis
    new_rows: int


def run_and_report(
    invocation: Invocation,
    study: Study,
    progress: ProgressBar,
    notify: Callable[[Sequence[str]], None],
) -> Completed:
    """Compute what the run directory lacks, then write its tables, figures and report."""
    settings, searches = study.settings, make_searches(study.searches)
    examples = [cell for search in searches for cell in search.examples]
    command = Command(
        line=shlex.join(["python", "-m", "ksvm_exp", *invocation.words]),
        # Neither changes a row, and a repeat elsewhere must not be sent to these places.
        config_yaml=to_yaml(study.config | {"cluster": None, "out": None}),
        config_dirs=[str(path) for path in invocation.config_dirs],
        seed=settings.seed,
        cells=[cell.info for cell in study.cells],
        swept=study.swept,
        candidates=[cell.info for cell in examples],
    )
    with (
        executor(study.cells + examples, settings) as execute,
        open_run(study.directory, command) as writer,
    ):
        notify(study.notes + writer.notes)
        remove_outputs(study.directory)
        runner = Runner(writer, execute, progress)
        cells = study.cells + find_winners(searches, runner)
        writer.set_cells([cell.info for cell in cells])
        runner.measure(cells)
        analysis = analyse_run(writer.finish())
        write_outputs(analysis, settings.figures)
    return Completed(analysis, runner.new_rows)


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
    eps, delta = check_eps(config["eps"]), check_delta(config["delta"])
    best_risk = check_best_risk(config["best_risk"])
    if "eps" in view:
        run = _read_at(run, "eps", eps)
    if "delta" in view:
        run = _read_at(run, "delta", delta)
    for cell in run.cells:
        largest = loss_named(cell.loss).largest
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
