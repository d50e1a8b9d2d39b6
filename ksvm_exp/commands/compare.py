"""Put several runs in one report, with shared figures and tables. Nothing is trained.

usage: python -m ksvm_exp compare RUN RUN ... [out=DIR] [eps=[0.1,0.05]] [delta=0.1]

Each run is read at its own ε and δ, unless eps or delta is given. The tables gain a `run` column,
and run_ratios.csv holds each run against the first.
DIR must be new, empty or an earlier comparison; the default is runs/compare-<hash>.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError

if TYPE_CHECKING:
    from ksvm_exp.analysis.results import Analysis
    from ksvm_exp.report.data import ReportData


def main(argv: list[str]) -> int:
    arguments = parse_arguments(argv, ["out", "eps", "delta"])
    directories = _directories(arguments.operands)
    options = dict(arguments.options)
    named = options.pop("out", None)
    if named == "":
        raise InputError("out= needs a directory, such as out=runs/comparison.")

    from ksvm_exp.config.compose import parse_override
    from ksvm_exp.report import terminal
    from ksvm_exp.report.data import ReportData
    from ksvm_exp.store.directory import COMPARISON, check_directory

    view = dict(parse_override(f"{key}={text}", True) for key, text in options.items())
    out = Path(named).expanduser() if named else _default_directory(directories)
    check_directory(out, COMPARISON)
    names = _run_names(directories)
    analyses = dict(zip(names, _analyse(directories, view), strict=True))
    data = ReportData.of_several(analyses)
    _write(data, out)
    terminal.show_report(data)
    print(f"\nTables are in {out}; open {out / 'report.html'}")
    return 0


def _directories(operands: list[str]) -> list[Path]:
    from ksvm_exp.store.directory import PLAN

    directories = [Path(name).expanduser() for name in operands]
    if len(directories) < 2:
        raise InputError("compare needs two runs or more: python -m ksvm_exp compare RUN RUN")
    resolved = [directory.resolve() for directory in directories]
    for directory, place in zip(directories, resolved, strict=True):
        if resolved.count(place) > 1:
            raise InputError(f"{directory} is given twice. Name each run once.")
        if (directory / PLAN.marker).is_file():
            raise InputError(
                f"{directory} holds a plan, and compare takes the runs of studies. To compare "
                "learners on one table, give `plan` a list, such as learner=[svm,logistic]."
            )
    return directories


def _run_names(directories: Sequence[Path]) -> list[str]:
    """Name each run by its directory, with as many of its parents as tell it from the rest."""
    paths = [directory.resolve().parts for directory in directories]
    names = []
    for path in paths:
        depths = range(1, len(path) + 1)
        unique = (n for n in depths if sum(other[-n:] == path[-n:] for other in paths) == 1)
        names.append(Path(*path[-next(unique, len(path)) :]).as_posix())
    return names


def _default_directory(directories: Sequence[Path]) -> Path:
    text = json.dumps([str(directory.resolve()) for directory in directories])
    return Path("runs", f"compare-{hashlib.sha256(text.encode()).hexdigest()[:8]}")


def _analyse(directories: list[Path], view: dict[str, Any]) -> "list[Analysis]":
    """Analyse each run, with a column for every parameter that differs between the runs."""
    from ksvm_exp.store.reader import read_run
    from ksvm_exp.store.schema import key_columns, with_defaults
    from ksvm_exp.study.workflow import analyse_run

    runs = [read_run(directory) for directory in directories]
    stated = [cell.labels for run in runs for cell in run.cells]
    labels = [with_defaults(each, stated) for each in stated]
    keys = list(key_columns(labels, [key for run in runs for key in run.manifest["swept"]]))
    analyses = []
    for run in runs:
        cells = [
            cell | {"labels": with_defaults(cell["labels"], stated)}
            for cell in run.manifest["cells"]
        ]
        widened = replace(run, manifest=run.manifest | {"swept": keys, "cells": cells})
        analyses.append(analyse_run(widened, **view))
    return analyses


def _write(data: "ReportData", out: Path) -> None:
    from ksvm_exp.report.outputs import replace_report, report_files, table_files
    from ksvm_exp.store.directory import COMPARISON, claim_directory
    from ksvm_exp.version import FORMAT_VERSION

    runs = {name: str(analysis.run.directory) for name, analysis in data.runs.items()}
    marker = json.dumps({"format_version": FORMAT_VERSION, "compared_runs": runs}, indent=1)
    # The marker goes first, so that the same command may finish an interrupted comparison.
    files = {COMPARISON.marker: f"{marker}\n".encode()}
    files |= table_files(data) | report_files(data)
    with claim_directory(out, COMPARISON):
        replace_report(out, files)
