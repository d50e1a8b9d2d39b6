"""How many rows does my data need?

usage: python -m ksvm_exp plan FILE [target=0.1] [delta=0.1] [option=value ...]

FILE is CSV, TSV, xlsx, Parquet, ARFF or LIBSVM, with one row for each case.

The question
  target=0.1         the error to reach; without it, see what 2, 4 and 10 times the rows buy
  delta=0.1          the chance of missing the target that you accept
  metric=balanced    average the classes' errors, for rare classes (default: error)
  learner=NAME       extra_trees (default), forest, logistic, knn, svm, svm_cv, or your own
                     with --config-dir DIR; set parameters as in learner.svm.C=10 kernel=linear

The columns, by name or by position from 1
  label=COLUMN       the classes (default: the last column)
  groups=COLUMN      rows that share a value are never split between training and test
  ignore=A,B         leave these out
  keep=A,B           use these although they look like ids
  categorical=A,B    read these as categories although they hold numbers

The file, where it is not read as you meant
  missing=-999,x     further marks for a gap
  decimal=comma      or point
  sep=semicolon      or comma, tab, pipe, space, or any one character
  header=false       whether the first line holds names
  skip=3             lines in front of the table
  encoding=cp1251    sheet=NAME

The work
  sizes=50,100,200   the training sizes (default: up to four fifths of the rows)
  trials=25          fits at each size
  seed=0  n_jobs=2   the answer depends on the seed, and never on n_jobs
  out=DIR            default: runs/plan-FILE-HASH
"""

import csv
import sys
from pathlib import Path
from typing import Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError

_REQUEST = ("target", "delta", "metric", "sizes", "trials", "seed")
_LISTS = ("ignore", "keep", "categorical", "missing")
_TABLE = ("label", "groups", *_LISTS, "decimal", "sep", "header", "skip", "encoding", "sheet")
_OTHERS = ("learner", "kernel", "n_jobs", "out")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def main(words: list[str]) -> int:
    arguments = parse_arguments(words, (*_REQUEST, *_TABLE, *_OTHERS), ("learner", "kernel"))
    if len(arguments.operands) != 1:
        given = f", and got {' '.join(arguments.operands)}" if arguments.operands else ""
        raise InputError(f"plan takes one file{given}. Try: plan data.csv target=0.1")
    values = {key: _parse(key, text) for key, text in arguments.options.items()}
    kernel = [f"kernel={values['kernel']}"] if "kernel" in values else []

    from ksvm_exp.planning import api as plan_api
    from ksvm_exp.planning import text as plan_text
    from ksvm_exp.planning.request import Request
    from ksvm_exp.tables.options import TableOptions

    job = plan_api.prepare(
        arguments.operands[0],
        Request(**{key: values[key] for key in _REQUEST if key in values}),
        TableOptions(**{key: values[key] for key in _TABLE if key in values}),
        values.get("learner", plan_api.DEFAULT_LEARNER),
        overrides=[*kernel, *arguments.overrides],
        config_dirs=arguments.config_dirs,
    )
    print(plan_text.understood(job.table, job.source, job.read_as, job.learner_name), flush=True)
    if job.warnings:
        print(plan_text.warning_lines(job.warnings), flush=True)

    out = Path(values["out"]).expanduser() if "out" in values else job.default_directory()
    n_jobs = values.get("n_jobs", _default_workers(job.table.X.size))
    progress = _show_progress if sys.stderr.isatty() else None
    result = plan_api.carry_out(job, n_jobs=n_jobs, out=out, progress=progress)
    print(f"\n{plan_text.summary(result, already_said=job.warnings)}\n\nWritten to {out}")
    return 1 if result.status == "failed" else 0


def _parse(key: str, text: str) -> Any:
    if not text and key not in _LISTS:
        raise InputError(f"{key}= needs a value after it.")
    if key in _LISTS:
        return _items(text)
    if key == "sizes":
        return [_number(key, item) for item in _items(text)]
    if key in ("target", "delta", "trials", "seed", "n_jobs", "skip"):
        return _number(key, text)
    if key == "header":
        return _TRUTH.get(text.lower(), text)
    if key == "decimal":
        return {".": "point", ",": "comma"}.get(text, text)
    return text


def _items(text: str) -> list[str]:
    """`a,b` or `[a,b]`; an item with a comma in it goes in double quotes."""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [item.strip().strip("'") for item in items if item.strip()]


def _number(key: str, text: str) -> float:
    if text.isdecimal():
        return int(text)
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise InputError(f"{key} must be a number, and is {text!r}.") from None
    return int(value) if value.is_integer() else value


def _default_workers(cells: int) -> int:
    """Each worker holds its own subsets and its own model, so large tables get fewer."""
    import joblib

    return min(joblib.cpu_count(), 4 if cells < 500_000 else 2)


def _show_progress(done: int, total: int) -> None:
    line = f"trial {done} of {total}"
    print("\r" + (line if done < total else " " * len(line) + "\r"), end="", file=sys.stderr)
    sys.stderr.flush()
