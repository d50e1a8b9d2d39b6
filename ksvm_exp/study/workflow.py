"""The steps of a study from its config to its report, shared by the API and the commands."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ksvm_exp.analysis.grid import Grid
from ksvm_exp.analysis.results import Analysis, analyse
from ksvm_exp.config.compose import read_yaml, to_yaml
from ksvm_exp.config.overrides import normalised
from ksvm_exp.errors import InputError
from ksvm_exp.report.outputs import remove_outputs, write_outputs
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.writer import CONFIG, Command, open_run
from ksvm_exp.study.executors import executor
from ksvm_exp.study.grid import Study
from ksvm_exp.study.request import Request
from ksvm_exp.study.runner import Progress, run_study
from ksvm_exp.study.values import check_best_risk, check_delta, check_eps


@dataclass(frozen=True)
class Completed:
    analysis: Analysis
    new_rows: int


def run_and_report(
    request: Request, study: Study, progress: Progress, notify: Callable[[Sequence[str]], None]
) -> Completed:
    """Compute what the run directory lacks, then write its tables, figures and report."""
    settings = study.settings
    command = Command(
        line=shlex.join(["python", "-m", "ksvm_exp", *request.words]),
        # Neither changes a row, and a repeat elsewhere must not be sent to these places.
        config_yaml=to_yaml({**request.config, "cluster": None, "out": None}),
        config_dirs=[str(path) for path in request.config_dirs],
        seed=settings.seed,
        cells=[cell.info for cell in study.cells],
        swept=study.swept,
    )
    with executor(study.cells, settings) as execute, open_run(study.directory, command) as writer:
        notify(writer.notes)
        remove_outputs(study.directory)
        new_rows = run_study(study.cells, settings, writer, execute, progress)
        analysis = analyse_run(writer.finish())
        write_outputs(analysis, settings.figures)
    return Completed(analysis, new_rows)


def analyse_run(run: StoredRun, **view: Any) -> Analysis:
    """`view` may give another eps, delta or best_risk than the run's config has."""
    path = Path(run.directory, CONFIG)
    config = normalised(read_yaml(path)) | view
    for key in {"eps", "delta", "best_risk", "precision", "n", "question", "sweep"} - config.keys():
        raise InputError(f"{path} has lost its key {key}. Run the study's command again.")
    eps, delta = check_eps(config["eps"]), check_delta(config["delta"])
    grid = Grid.of(run, eps, delta, check_best_risk(config["best_risk"]))
    if not any(grid.points()):
        raise InputError(f"eps: each cell of {run.directory} was built for another ε (mass=auto).")
    return analyse(run, config, path.read_text(encoding="utf-8"), grid)
