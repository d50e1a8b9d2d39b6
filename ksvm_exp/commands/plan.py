"""How many rows does my data need?

usage: python -m ksvm_exp plan FILE [target=0.1] [delta=0.1] [option=value ...]

FILE is CSV, TSV, xlsx, Parquet, ARFF or LIBSVM, with one row for each case.

The question
  target=0.1         the error (or AUC) to reach; without it, see what more rows would buy
  delta=0.1          the chance of missing the target that you accept
  metric=NAME        error (default), balanced (for rare classes) or auc; for probabilities,
                     log or brier; for a numeric label, rmse or mae
  learner=NAME       extra_trees (default), forest, boosting or knn; for classes also logistic, svm
                     or svm_cv; for numbers also ridge or svr; or your own with --config-dir DIR.
                     Set parameters as in learner.svm.C=10 kernel=linear
  learner=A,B        compare these on the same subsets
  test_precision=H   find the test rows for a 95% interval of ± H (default: a tenth of the error)
  scale=false        give the learner the numbers as they are (default: standardised)

The columns, by name or by position from 1
  label=COLUMN       what to predict (default: the last column)
  groups=COLUMN      rows that share a value are never split between training and test
  group_pattern=RE   group by a part of that column, such as '(.*)_' for S01_1 and S01_2
  ordered=true       the rows are in time order: neighbours are never split up
  ignore=A,B         leave these out
  keep=A,B           use these although they look like ids
  categorical=A,B    read these as categories although they hold numbers

The file, where it is not read as you meant
  missing=-999,x     further marks for a missing value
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
from typing import TYPE_CHECKING, Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError
from ksvm_exp.tables.options import LIST_OPTIONS, OPTION_NAMES, TableOptions

if TYPE_CHECKING:
    from ksvm_exp.planning.result import Plan

_NAMES_SHOWN = 40
_PLAN_OPTIONS = ("target", "delta", "metric", "sizes", "trials", "seed", "scale", "test_precision")
_OTHERS = ("learner", "kernel", "n_jobs", "out")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def main(argv: list[str]) -> int:
    keys = (*_PLAN_OPTIONS, *OPTION_NAMES, *_OTHERS)
    arguments = parse_arguments(argv, keys, ("learner", "kernel"))
    if len(arguments.operands) != 1:
        given = f", and got {' '.join(arguments.operands)}" if arguments.operands else ""
        raise InputError(f"plan takes one file{given}. Try: plan data.csv target=0.1")
    values = {key: _parse(key, text) for key, text in arguments.options.items()}
    for key in ("target", "test_precision"):
        if values.get("metric") in ("rmse", "mae") and "%" in arguments.options.get(key, ""):
            raise InputError(
                f"For metric={values['metric']}, give {key} in the label's units, not %."
            )
    kernel = [f"kernel={values['kernel']}"] if "kernel" in values else []

    import joblib

    from ksvm_exp.parallel.progress import progress_bar
    from ksvm_exp.planning import text
    from ksvm_exp.planning.api import prepare_plan
    from ksvm_exp.planning.learner import DEFAULT_LEARNER
    from ksvm_exp.planning.question import PlanOptions

    prepared = prepare_plan(
        arguments.operands[0],
        PlanOptions(**{key: values[key] for key in _PLAN_OPTIONS if key in values}),
        TableOptions(**{key: values[key] for key in OPTION_NAMES if key in values}),
        values.get("learner", DEFAULT_LEARNER),
        overrides=[*kernel, *arguments.overrides],
        config_dirs=arguments.config_dirs,
    )
    table, preview = prepared.experiments[0].table, prepared.preview()
    facts = text.facts(preview, _NAMES_SHOWN)
    if not table.has_classes:
        facts["Label"] += f", numbers from {table.y.min():,.6g} to {table.y.max():,.6g}"
    for name, fact in facts.items():
        _show(fact, f"{name:<12}")
    for warning in preview.warnings:
        _show(f"warning: {warning}")

    out = Path(values["out"]).expanduser() if "out" in values else prepared.default_directory()
    # A large table gets fewer workers, as each holds its own subsets and its own model.
    workers = min(joblib.cpu_count(), 4 if table.X.size < 500_000 else 2)
    with progress_bar(True) as bar:
        result = prepared.run(values.get("n_jobs", workers), out, bar)
    for warning in result.warnings:
        if warning not in preview.warnings:
            _show(f"warning: {warning}")
    _show_result(result)
    print(f"\nWritten to {out}")
    return 1 if any(own.status == "failed" for own in result.each) else 0


def _show(text: str, heading: str = "") -> None:
    """Print a line without any control character that it holds. After a heading, wrap it."""
    from ksvm_exp.report.terminal import say
    from ksvm_exp.report.text.wording import one_line

    if heading:
        say(one_line(text), heading)
    else:
        print(one_line(text), flush=True)


def _show_result(plan: "Plan") -> None:
    import pandas as pd

    from ksvm_exp.planning import report, text
    from ksvm_exp.report.terminal import print_table, say

    for section in (report.outlook(plan), report.differences(plan)):
        if section and (table := section.table):
            print(f"\n{section.title}, by {table.heads[0]}:")
            texts = [[entry.text for entry in row] for row in table.rows]
            print_table(pd.DataFrame(texts, columns=table.heads).set_index(table.heads[0]))
            say(section.text)
    for line in ["", text.guessing(plan), "", *plan.answer.split("\n")]:
        _show(line)


def _parse(key: str, text: str) -> Any:
    if key in LIST_OPTIONS:
        return _items(text)
    if not text:
        raise InputError(f"{key}= needs a value after it.")
    if key == "sizes":
        return [_number(key, item) for item in _items(text)]
    if key in ("target", "delta", "trials", "seed", "n_jobs", "test_precision"):
        return _number(key, text)
    if key == "scale":
        return _TRUTH.get(text.lower(), text)
    return text


def _items(text: str) -> list[str]:
    """Split `a,b` or `[a,b]`. An item with a comma in it goes in double quotes."""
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
