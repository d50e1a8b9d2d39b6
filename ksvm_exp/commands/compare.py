"""Put several runs in one report, with shared figures and tables. Nothing is trained.

usage: python -m ksvm_exp compare RUN RUN ... [out=DIR] [eps=[0.1,0.05]] [delta=0.1]

Each run is read at its own ε and δ, unless eps or delta is given. The tables gain a `run` column.
DIR must be new, empty or an earlier comparison; the default is runs/compare-<hash>.
"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError

if TYPE_CHECKING:
    from ksvm_exp.analysis.results import Analysis


def main(words: list[str]) -> int:
    arguments = parse_arguments(words, ["out", "eps", "delta"])
    directories = _directories(arguments.operands)
    options = dict(arguments.options)
    named = options.pop("out", None)
    if named == "":
        raise InputError("out= needs a directory, such as out=runs/comparison.")

    from ksvm_exp.config.compose import parse_override
    from ksvm_exp.report import comparison, terminal
    from ksvm_exp.report.content import Content
    from ksvm_exp.store.directory import COMPARISON, check_directory

    view = dict(parse_override(f"{key}={text}", True) for key, text in options.items())
    out = Path(named).expanduser() if named else comparison.default_directory(directories)
    check_directory(out, COMPARISON)
    names = comparison.run_names(directories)
    analyses = dict(zip(names, _analyse(directories, view), strict=True))
    content = Content.of_several(analyses)
    comparison.write_comparison(analyses, content, out)
    terminal.show_comparison(analyses, content)
    print(f"\nTables are in {out}; open {out / 'report.html'}")
    return 0


def _directories(operands: list[str]) -> list[Path]:
    directories = [Path(name).expanduser() for name in operands]
    if len(directories) < 2:
        raise InputError("compare needs two runs or more: python -m ksvm_exp compare RUN RUN")
    resolved = [directory.resolve() for directory in directories]
    for directory, place in zip(directories, resolved, strict=True):
        if resolved.count(place) > 1:
            raise InputError(f"{directory} is given twice. Name each run once.")
    return directories


def _analyse(directories: list[Path], view: dict[str, Any]) -> "list[Analysis]":
    """A parameter that differs between runs gets a column in each, as if it had been swept."""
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
