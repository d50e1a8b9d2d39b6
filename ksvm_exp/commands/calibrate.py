"""Do the intervals cover known truths? Repeat whole studies on problems with exact answers.

usage: python -m ksvm_exp calibrate [repeats=8] [problems=[NAME,...]] [seed=0] [n_jobs=-1] [out=DIR]

  threshold    a hard-margin SVM on the threshold, whose tail has a closed form
  shattered    the worst-case distribution, whose risk moves in steps and ties with ε
  test_set     the threshold again, scored on 4,000 test points
  rare_delta   δ = 10⁻⁴ and 10⁻⁶ by subset simulation; it gets 40 of every 300 repeats
  backtest     `plan` from 500-row pilots; each of its problems gets one pilot for 10 repeats

It takes about a minute as it is. With out=DIR it also saves every interval as CSV.
The exit status is 1 if a study's coverage is below 95% by a binomial test at 1%.
"""

import math
import sys
from pathlib import Path
from typing import Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError, suggest

_DEFAULTS: dict[str, Any] = {"repeats": 8, "problems": None, "seed": 0, "n_jobs": -1, "out": None}
_REPEATS_PER_PILOT = 10


def main(words: list[str]) -> int:
    from ksvm_exp.calibration.truths import TRUTHS
    from ksvm_exp.config.compose import parse_override
    from ksvm_exp.store.files import write_csv
    from ksvm_exp.study.values import check_n_jobs, whole

    arguments = parse_arguments(words, _DEFAULTS)
    if arguments.operands:
        raise InputError(f"calibrate takes only key=value options, not {arguments.operands[0]}.")
    given = (parse_override(f"{key}={text}", True) for key, text in arguments.options.items())
    options = _DEFAULTS | dict(given)
    repeats = whole("repeats", options["repeats"], least=1, example=300)
    seed, n_jobs = whole("seed", options["seed"], 0, example=1), check_n_jobs(options["n_jobs"])
    names = _problem_names(options["problems"], [*(truth.name for truth in TRUTHS), "backtest"])
    if options["out"]:
        Path(options["out"]).mkdir(parents=True, exist_ok=True)

    tables, covers = {}, True
    if truths := [truth for truth in TRUTHS if truth.name in names]:
        tables["intervals"], tables["coverage"], covers = _studies(truths, repeats, seed, n_jobs)
    if "backtest" in names:
        tables["backtest"] = _backtest(math.ceil(repeats / _REPEATS_PER_PILOT), seed, n_jobs)
    for name, table in tables.items() if options["out"] else ():
        write_csv(Path(options["out"], f"{name}.csv"), table)
    return 0 if covers else 1


def _problem_names(asked: Any, known: list[str]) -> list[str]:
    names = known if asked is None else asked if isinstance(asked, list) else [asked]
    for name in names or ["an empty list"]:
        if name not in known:
            raise InputError(f"problems: {name} is not one. {suggest(str(name), known)}")
    return names


def _studies(truths: list[Any], repeats: int, seed: int, n_jobs: int) -> tuple[Any, Any, bool]:
    import pandas as pd

    from ksvm_exp.calibration import coverage
    from ksvm_exp.report.terminal import print_table, say
    from ksvm_exp.svm.ladder import warm_up

    warm_up()
    total, parts = sum(coverage.repeats_of(truth, repeats) for truth in truths), []
    for part in coverage.repeat_studies(truths, repeats, seed, n_jobs):
        parts.append(part)
        if len(parts) % math.ceil(total / 10) == 0:
            print(f"{len(parts)} of {total} studies", file=sys.stderr, flush=True)
    intervals = pd.concat(parts).sort_values(["problem", "seed"], kind="stable")
    summary = coverage.summarise(intervals)
    shown = {
        f"{row.problem}, {row.quantity}": {
            **{"repeats": row.repeats, "intervals": row.intervals, "unresolved": row.unresolved},
            "coverage": _share(row.coverage, row.coverage_se),
            "bias": _share(row.bias, row.bias_se),
            "half-width": f"{row.half_width:.1%}",
        }
        for row in summary.itertuples()
    }
    say("Nominal 95% intervals against the truth (± one standard error):")
    print_table(pd.DataFrame.from_dict(shown, orient="index"))
    short = summary[summary["p_value"] < coverage.SIGNIFICANCE]
    for row in short.itertuples():
        say(f"Coverage of {row.problem}, {row.quantity} is significantly below 95%.")
    if short.empty:
        say("No coverage is significantly below 95% (binomial test at 1%).")
    return intervals, summary, short.empty


def _backtest(pilots: int, seed: int, n_jobs: int) -> Any:
    import pandas as pd

    from ksvm_exp.calibration.backtest import run_backtest, summarise
    from ksvm_exp.report.terminal import print_table, say

    print(f"backtest of plan: {pilots} pilot(s) a problem", file=sys.stderr, flush=True)
    table = run_backtest(pilots, seed, n_jobs)
    shown = {
        row.problem: {
            "cases": int(row.cases),
            "coverage": _share(row.coverage, row.coverage_se),
            "with an upper limit": f"{row.bounded:.0%}",
            "median width": _factor(row.median_width),
            "median error": _factor(row.median_error),
        }
        for row in summarise(table).itertuples()
    }
    say("Nominal 90% intervals of `plan` against the truth:")
    print_table(pd.DataFrame.from_dict(shown, orient="index"))
    return table


def _share(value: float, error: float) -> str:
    return f"{value:.1%} (one repeat)" if math.isnan(error) else f"{value:.1%} ± {error:.1%}"


def _factor(value: float) -> str:
    return f"×{value:.2f}" if math.isfinite(value) else "unbounded"
