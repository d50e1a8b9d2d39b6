"""How many rows does my data need?

usage: python -m ksvm_exp plan FILE [target=0.1] [delta=0.1] [option=value ...]

FILE is CSV, TSV, xlsx, Parquet, ARFF or LIBSVM, with one row for each case.

The question
  target=0.1         the error (or AUC) to reach; without it, see what more rows would buy
  delta=0.1          the chance of missing the target that you accept
  metric=NAME        error (default), balanced (for rare classes) or auc;
                     for a numeric label, rmse or mae
  learner=NAME       extra_trees (default), forest or knn; for classes also logistic, svm or
                     svm_cv; for numbers also ridge or svr; or your own with --config-dir DIR.
                     Set parameters as in learner.svm.C=10 kernel=linear
  scale=false        give the learner the numbers as they are (default: standardised)

The columns, by name or by position from 1
  label=COLUMN       what to predict (default: the last column)
  groups=COLUMN      rows that share a value are never split between training and test
  group_pattern=RE   group by a part of that column, such as '(.*)_' for S01_1 and S01_2
  ignore=A,B         leave these out
  keep=A,B           use these although they look like ids
  categorical=A,B    read these as categories although they hold numbers

The file, where it is not read as you meant
  missing=-999,x     further marks for a gap
  decimal=comma      or point
  sep=semicolon      or comma, tab, pipe, space, or any one character
  header=false       whether the first line holds names
  header_rows=2      rows that the header takes
  merge=false        keep apart values that differ only in capitals or spaces
  skip=3             lines in front of the table
  encoding=cp1251    sheet=NAME

The work
  sizes=50,100,200   the training sizes (default: up to four fifths of the rows)
  trials=25          fits at each size
  seed=0  n_jobs=2   the answer depends on the seed, and never on n_jobs
  out=DIR            default: runs/plan-FILE-HASH
"""

import csv
from pathlib import Path
from typing import Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError
from ksvm_exp.tables.options import LIST_OPTIONS, OPTION_NAMES, TableOptions

_PLAN_OPTIONS = ("target", "delta", "metric", "sizes", "trials", "seed", "scale")
_OTHERS = ("learner", "kernel", "n_jobs", "out")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def main(words: list[str]) -> int:
    keys = (*_PLAN_OPTIONS, *OPTION_NAMES, *_OTHERS)
    arguments = parse_arguments(words, keys, ("learner", "kernel"))
    if len(arguments.operands) != 1:
        given = f", and got {' '.join(arguments.operands)}" if arguments.operands else ""
        raise InputError(f"plan takes one file{given}. Try: plan data.csv target=0.1")
    values = {key: _parse(key, text) for key, text in arguments.options.items()}
    if values.get("metric") in ("rmse", "mae") and "%" in arguments.options.get("target", ""):
        raise InputError(f"For metric={values['metric']}, give target in the label's units, not %.")
    kernel = [f"kernel={values['kernel']}"] if "kernel" in values else []

    from ksvm_exp.planning import text
    from ksvm_exp.planning.api import run_plan
    from ksvm_exp.planning.learner import DEFAULT_LEARNER
    from ksvm_exp.planning.options import PlanOptions
    from ksvm_exp.planning.preparation import prepare_plan
    from ksvm_exp.report.progress import shown_progress

    prepared = prepare_plan(
        arguments.operands[0],
        PlanOptions(**{key: values[key] for key in _PLAN_OPTIONS if key in values}),
        TableOptions(**{key: values[key] for key in OPTION_NAMES if key in values}),
        values.get("learner", DEFAULT_LEARNER),
        overrides=[*kernel, *arguments.overrides],
        config_dirs=arguments.config_dirs,
    )
    print(text.understood(prepared), flush=True)
    if prepared.warnings:
        print(text.warning_lines(prepared.warnings), flush=True)

    out = Path(values["out"]).expanduser() if "out" in values else prepared.default_directory()
    n_jobs = values.get("n_jobs", _default_workers(prepared.table.X.size))
    with shown_progress() as bar:
        result = run_plan(prepared, n_jobs, out, bar)
    print(f"\n{text.summary(result, already_said=prepared.warnings)}\n\nWritten to {out}")
    return 1 if result.status == "failed" else 0


def _parse(key: str, text: str) -> Any:
    if key in LIST_OPTIONS:
        return _items(text)
    if not text:
        raise InputError(f"{key}= needs a value after it.")
    if key == "sizes":
        return [_number(key, item) for item in _items(text)]
    if key in ("target", "delta", "trials", "seed", "n_jobs"):
        return _number(key, text)
    if key == "scale":
        return _TRUTH.get(text.lower(), text)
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
