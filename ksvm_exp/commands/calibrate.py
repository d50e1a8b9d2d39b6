"""Do the intervals cover known truths? Repeat whole studies on problems with known answers.

usage: python -m ksvm_exp calibrate [repeats=8] [problems=[NAME,...]] [seed=0] [n_jobs=-1] [out=DIR]
       python -m ksvm_exp calibrate tables=FOLDER [metric=error] [learner=[NAME,...]] [pilots=4]
       python -m ksvm_exp calibrate curves=FILE

Each problem is a column of the calibration matrix. `problems=matrix` names all of these:

  exact            least squares at three d and three ε, with exact risks
  test_noise       the same on 8 test points
  limit            the same, with the learner's limit standing in for Lp(H)
  coarse           the same on rungs that are a factor of 3 apart
  precision        the same, with trials added until a precision is met
  focus            the same with focus=true
  four_deltas      the exponent of N in ln(1/δ)
  steps            `shattered`, whose risk moves in steps and ties with ε
  coarse_steps     the same on rungs that are a factor of 10 apart
  span             an SVM on `margin` in huge d, drawn in the span of the sample
  table, grouped_table
                   least squares on a table, without and with groups
  balanced, log, brier, auc, slope
                   each loss on `logit`; log_test_set and so on score it on test points

These fit the shipped learners, at 200 trials:

  threshold, test_set, rare_delta
                   a hard-margin SVM on the threshold: with exact risks, on 4,000 test points,
                   and by subset simulation (40 of every 300 repeats)
  shattered, rays  the same on the two hardest distributions (rays: 100 of every 300 repeats)
  least_squares, least_squares_test_set
  backtest         `plan` from 500-row pilots of synthetic problems, one pilot for 10 repeats

With tables=, only `plan` is tried, on a folder or a list of your own files. Each needs 2,000
distinct rows and its label last. The metric is error, balanced, auc, log, brier, rmse or mae.
With curves=, `plan`'s chance_ahead is tried on the held-out part of LCDB's learning curves.

It takes a few minutes as it is. With out=DIR it also saves every interval as CSV. The exit status
is 1 if, by a test at 1%, N or the verdicts are right less than 95% of the time, or another
interval less than 93%.
"""

import math
from pathlib import Path
from typing import Any

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError, suggest

_DEFAULTS: dict[str, Any] = {"repeats": 8, "problems": None, "seed": 0, "n_jobs": -1, "out": None}
_TABLE_DEFAULTS: dict[str, Any] = {"metric": "error", "learner": "extra_trees", "pilots": 4}
_REPEATS_PER_PILOT = 10


def main(argv: list[str]) -> int:
    from ksvm_exp.calibration.columns import COLUMNS, MATRIX
    from ksvm_exp.calibration.populations import SYNTHETIC_PROBLEMS
    from ksvm_exp.config.settings import as_int, parse_n_jobs
    from ksvm_exp.store.files import write_csv

    options = _options(argv)
    if "curves" in options:
        _backtest_leads(options["curves"])
        return 0
    repeats = as_int("repeats", options["repeats"], least=1, example=300)
    seed, n_jobs = as_int("seed", options["seed"], 0, example=1), parse_n_jobs(options["n_jobs"])
    if "tables" in options:
        pilots = as_int("pilots", options["pilots"], least=1, example=4)
        columns, populations = [], _real_tables(options, seed)
    else:
        known = [column.name for column in COLUMNS] + ["backtest", "matrix"]
        names = _problem_names(options["problems"], known)
        pilots = math.ceil(repeats / _REPEATS_PER_PILOT)
        columns = [c for c in COLUMNS if c.name in names or (c in MATRIX and "matrix" in names)]
        populations = list(SYNTHETIC_PROBLEMS) if "backtest" in names else []
    if options["out"]:
        Path(options["out"]).mkdir(parents=True, exist_ok=True)

    tables, covers = {}, True
    if columns:
        tables["intervals"], tables["coverage"], covers = _studies(columns, repeats, seed, n_jobs)
    if populations:
        tables |= _backtest(populations, pilots, seed, n_jobs)
    if options["out"]:
        for name, table in tables.items():
            write_csv(Path(options["out"], f"{name}.csv"), table)
    return 0 if covers else 1


def _options(argv: list[str]) -> dict[str, Any]:
    from ksvm_exp.config.compose import parse_override

    arguments = parse_arguments(argv, [*_DEFAULTS, "tables", "curves", *_TABLE_DEFAULTS])
    if arguments.operands:
        raise InputError(f"calibrate takes only key=value options, not {arguments.operands[0]}.")
    typed = arguments.options
    if "curves" in typed:
        if len(typed) > 1 or not Path(typed["curves"]).is_file():
            raise InputError("curves= needs a file of learning curves, and no other option.")
        return dict(typed)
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
    from ksvm_exp.calibration.populations import real_tables
    from ksvm_exp.report.terminal import warn

    learners = [str(name) for name in _as_list(options["learner"])]
    populations, left_out = real_tables(options["tables"], learners, str(options["metric"]), seed)
    warn(left_out)
    return populations


def _studies(columns: list[Any], repeats: int, seed: int, n_jobs: int) -> tuple[Any, Any, bool]:
    import pandas as pd

    from ksvm_exp.calibration import coverage
    from ksvm_exp.parallel.progress import progress_bar
    from ksvm_exp.report.terminal import print_table, say

    parts = []
    with progress_bar(True) as bar:
        bar.begin("studies", sum(coverage.repeats_of(column, repeats) for column in columns))
        for part in coverage.repeat_studies(columns, repeats, seed, n_jobs):
            parts.append(part)
            bar.advance()
    intervals = pd.DataFrame([record for part in parts for record in part])
    intervals = intervals[coverage.INTERVAL_COLUMNS].sort_values(["problem", "seed"], kind="stable")
    summary = coverage.summarise(intervals)
    names = summary["problem"] + ", " + summary["law"].fillna(summary["quantity"])
    shown = {
        name: {
            "repeats": row.repeats,
            "given": f"{1 - row.unresolved / row.intervals:.0%}",
            "coverage": _share(row.coverage, row.coverage_se),
            "bias": _share(row.bias, row.bias_se),
            "half-width": _share(row.half_width, math.nan),
            "spread": "" if math.isnan(row.spread_ratio) else f"{row.spread_ratio:.2f}",
        }
        for name, row in zip(names, summary.itertuples(), strict=True)
    }
    say("Nominal 95% intervals against the truth (± one standard error):")
    print_table(pd.DataFrame.from_dict(shown, orient="index"))
    say(
        "Given: how often there was an interval, or a decided verdict. A verdict's coverage is how "
        "often it was not false. Spread: the standard error that is claimed, over the true one."
    )
    short = summary["p_value"] < coverage.SIGNIFICANCE
    for name, quantity in zip(names[short], summary["quantity"][short], strict=True):
        say(f"Coverage of {name} is significantly below {coverage.STANDARDS[quantity]:.0%}.")
    if not short.any():
        say("No coverage is significantly below its standard (binomial test at 1%).")
    return intervals, summary, not short.any()


def _backtest(populations: list[Any], pilots: int, seed: int, n_jobs: int) -> dict[str, Any]:
    import pandas as pd

    from ksvm_exp.calibration.backtest import (
        run_backtest,
        summarise,
        summarise_chances,
        summarise_differences,
    )
    from ksvm_exp.parallel.progress import progress_bar
    from ksvm_exp.report.terminal import print_table, say

    with progress_bar(True) as bar:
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
    for kind, share in summarise_differences(backtest.differences).items():
        say(f"The interval of the {kind} difference between learners covered {share:.0%}.")
    tables = {"backtest": backtest.cases, "chances": backtest.chances}
    return tables | ({"differences": backtest.differences} if len(backtest.differences) else {})


def _backtest_leads(path: str) -> None:
    from ksvm_exp.calibration import refit
    from ksvm_exp.calibration.backtest import summarise_chances
    from ksvm_exp.report.terminal import print_table, say

    points = refit.read_points(path)
    leads = refit.forecast_leads(points[refit.is_held_out(points)])
    data_sets, scores = leads["openml_id"].nunique(), refit.brier_scores(leads)
    say(f"chance_ahead on {data_sets} held-out data sets, by fifths of its range:")
    print_table(summarise_chances(leads).round(3))
    say(
        f'Its Brier score is {scores["chance"]:.3f}; that of "the leader stays ahead" is '
        f"{scores['leads']:.3f}."
    )


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _share(value: Any, error: Any) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.1%}" if math.isnan(error) else f"{value:.1%} ± {error:.1%}"


def _factor(value: Any) -> str:
    return f"×{value:.2f}" if math.isfinite(value) else "unbounded"
