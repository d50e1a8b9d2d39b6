"""Redo a run's tables, figures and report from its stored rows. Nothing is trained.

usage: python -m ksvm_exp figures [RUN ...] [eps=[0.1,0.05]] [delta=0.1] [best_risk=0.05]

Without RUN, it redoes every run in runs/. An unfinished run is drawn and marked as such.
"""

import sys
from pathlib import Path
from typing import Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError


def main(argv: list[str]) -> int:
    from ksvm_exp.config.compose import parse_override

    arguments = parse_arguments(argv, ["eps", "delta", "best_risk"])
    view = dict(parse_override(f"{key}={text}", True) for key, text in arguments.options.items())
    runs = [run for name in arguments.operands or ["runs"] for run in _runs_in(Path(name))]
    status = 0
    for directory in runs:
        try:
            _redraw(directory, view)
        except InputError as error:
            if len(runs) == 1:
                raise
            print(f"error: {error}", file=sys.stderr)  # one bad run does not hold up the others
            status = 2
    return status


def _runs_in(directory: Path) -> list[Path]:
    from ksvm_exp.store.manifest import is_run

    runs = [directory] if is_run(directory) else sorted(filter(is_run, directory.glob("*")))
    if not runs:
        raise InputError(f"no run in {directory}. Start one: python -m ksvm_exp sweep=rbf_bounded")
    return runs


def _redraw(directory: Path, view: dict[str, Any]) -> None:
    from ksvm_exp.report import terminal
    from ksvm_exp.report.outputs import write_outputs
    from ksvm_exp.store.reader import read_run
    from ksvm_exp.study.workflow import analyse_run

    analysis = analyse_run(read_run(directory), **view)
    print(f"{directory}: {analysis.config['question']}")
    # No lock is taken, so that a run in progress can be looked at.
    write_outputs(analysis, figures=True)
    terminal.show_results(analysis)
    print(f"\nFigures are in {directory / 'figures'}; open {directory / 'report.html'}\n")
