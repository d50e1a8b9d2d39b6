"""Do the intervals cover known truths? Repeat whole studies on problems with exact answers.

usage: python -m ksvm_exp calibrate [repeats=8] [problems=[NAME,...]] [seed=0] [n_jobs=-1] [out=DIR]
       python -m ksvm_exp calibrate tables=FOLDER [metric=error] [learner=[NAME,...]] [pilots=4]

  threshold    a hard-margin SVM on the threshold, whose tail has a closed form
  shattered    the construction behind the lower bound d/(32ε), whose risk ties with ε
  test_set     the threshold again, scored on 4,000 test points
  rare_delta   δ = 10⁻⁴ and 10⁻⁶ by subset simulation; it gets 40 of every 300 repeats
  rays         the hard margin on rays, whose risk has an exact law
  least_squares, least_squares_test_set
               least squares on Gaussian inputs, with exact risks and with test points
  backtest     `plan` from 500-row pilots of synthetic problems, one pilot for 10 repeats

With tables=, only `plan` is tried, on a folder or a list of your own files. Each needs 2,000
distinct rows and its label last. The metric is error, auc, rmse or mae.

It takes a minute or two as it is. With out=DIR it also saves every interval as CSV.
The exit status is 1 if a study's coverage is below 95% by a binomial test at 1%.
"""

import math
from pathlib import Path
from typing import Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError, suggest

_DEFAULTS: dict[str, Any] = {"repeats": 8, "problems": None, "seed": 0, "n_jobs": -1, "out": None}
_TABLE_DEFAULTS: dict[str, Any] = {"metric": "error", "learner": "extra_trees", "pilots": 4}
_REPEATS_PER_PILOT = 10


def main(words: list[str]) -> int:
    from ksvm_exp.calibration.backtest_problems import SYNTHETIC_PROBLEMS
    from ksvm_exp.calibration.truths import TRUTHS
    from ksvm_exp.store.files import write_csv
    from ksvm_exp.study.values import check_n_jobs, whole

    options = _options(words)
    repeats = whole("repeats", options["repeats"], least=1, example=300)
    seed, n_jobs = whole("seed", options["seed"], 0, example=1), check_n_jobs(options["n_jobs"])
    if "tables" in options:
        pilots = whole("pilots", options["pilots"], least=1, example=4)
        truths, populations = [], _real_tables(options, seed)
    else:
        names = _problem_names(options["problems"], [truth.name for truth in TRUTHS] + ["backtest"])
        pilots = math.ceil(repeats / _REPEATS_PER_PILOT)
        truths = [truth for truth in TRUTHS if truth.name in names]
        populations = list(SYNTHETIC_PROBLEMS) if "backtest" in names else []
    if options["out"]:
        Path(options["out"]).mkdir(parents=True, exist_ok=True)

    tables, covers = {}, True
    if truths:
        tables["intervals"], tables["coverage"], covers = _studies(truths, repeats, seed, n_jobs)
    if populations:
        tables["backtest"], tables["chances"] = _backtest(populations, pilots, seed, n_jobs)
    if options["out"]:
        for name, table in tables.items():
            write_csv(Path(options["out"], f"{name}.csv"), table)
    return 0 if covers else 1


def _options(words: list[str]) -> dict[str, Any]:
    from ksvm_exp.config.compose import parse_override

    arguments = parse_arguments(words, [*_DEFAULTS, "tables", *_TABLE_DEFAULTS])
    if arguments.operands:
        raise InputError(f"calibrate takes only key=value options, not {arguments.operands[0]}.")
    typed = arguments.options
    places = typed.pop("tables", None)  # a path need not follow Hydra's grammar
    given = dict(parse_override(f"{key}={text}", True) for key, text in typed.items())
    if places is None:
        if misplaced := sorted(given.keys() & _TABLE_DEFAULTS.keys()):
            raise InputError(
                f"{misplaced[0]}= is for a backtest on your tables. Add tables=FOLDER."
            )
        return _DEFAULTS | given
    if not places:
        raise InputError("tables= needs a folder after it.")
    if "repeats" in given or given.get("problems", "backtest") not in ("backtest", ["backtest"]):
        raise InputError("With tables=, leave out problems= and repeats=. For more, give pilots=.")
    given["tables"] = [places] if Path(places).exists() else places.strip("[]").split(",")
    return _DEFAULTS | _TABLE_DEFAULTS | given


def _problem_names(asked: Any, known: list[str]) -> list[str]:
    names = known if asked is None else _as_list(asked)
    if not names:
        raise InputError(f"problems is empty. Choose from: {', '.join(known)}.")
    for name in names:
        if name not in known:
            raise InputError(f"problems: {name} is not one. {suggest(str(name), known)}")
    return names


def _real_tables(options: dict[str, Any], seed: int) -> list[Any]:
    from ksvm_exp.calibration.backtest_tables import real_tables
    from ksvm_exp.report.terminal import warn

    learners = [str(name) for name in _as_list(options["learner"])]
    populations, left_out = real_tables(options["tables"], learners, str(options["metric"]), seed)
    warn(left_out)
    return populations


def _studies(truths: list[Any], repeats: int, seed: int, n_jobs: int) -> tuple[Any, Any, bool]:
    import pandas as pd

    from ksvm_exp.calibration import coverage
    from ksvm_exp.report.progress import shown_progress
    from ksvm_exp.report.terminal import print_table, say
    from ksvm_exp.svm.ladder import warm_up

    warm_up()
    parts = []
    with shown_progress() as bar:
        bar.begin("studies", sum(coverage.repeats_of(truth, repeats) for truth in truths))
        for part in coverage.repeat_studies(truths, repeats, seed, n_jobs):
            parts.append(part)
            bar.advance()
    intervals = pd.concat(parts).sort_values(["problem", "seed"], kind="stable")
    summary = coverage.summarise(intervals)
    shown = {
        f"{row.problem}, {row.quantity}": {
            "repeats": row.repeats,
            "intervals": row.intervals,
            "unresolved": row.unresolved,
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


def _backtest(populations: list[Any], pilots: int, seed: int, n_jobs: int) -> tuple[Any, Any]:
    import pandas as pd

    from ksvm_exp.calibration.backtest import run_backtest, summarise, summarise_chances
    from ksvm_exp.report.progress import shown_progress
    from ksvm_exp.report.terminal import print_table, say

    with shown_progress() as bar:
        backtest = run_backtest(populations, pilots, seed, n_jobs, bar)
    summary = summarise(backtest.cases)
    shown = {
        row.problem: {
            "cases": row.cases,
            "coverage": _share(row.coverage, row.coverage_se),
            "upper limit": f"{row.bounded:.0%}",
            "off by": _factor(row.median_error),
            "line off by": _factor(row.line_error),
            "gain covered": f"{row.gain_coverage:.0%}",
        }
        for row in summary.itertuples()
    }
    say(f"Nominal 90% intervals of `plan` against the truth, from {pilots} pilot(s) a problem:")
    print_table(pd.DataFrame.from_dict(shown, orient="index"))
    say("Off by: the median factor between the best estimate, or a log–log line, and the true N.")
    pooled = summary.iloc[-1]
    if pooled["likely_given"]:
        say(
            f"A size likely to be enough was named in {pooled['likely_given']:.0%} of the cases, "
            f"and was enough in {pooled['likely_enough']:.0%} of those."
        )
    chances = summarise_chances(backtest.chances)
    pairs = [f"{row.chance:.0%} for {row.true_chance:.0%}" for row in chances.itertuples()]
    say(f"The mean chance that was given, for the true one: {', '.join(pairs)}.")
    return backtest.cases, backtest.chances


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _share(value: Any, error: Any) -> str:
    return f"{value:.1%} (one repeat)" if math.isnan(error) else f"{value:.1%} ± {error:.1%}"


def _factor(value: Any) -> str:
    return f"×{value:.2f}" if math.isfinite(value) else "unbounded"
