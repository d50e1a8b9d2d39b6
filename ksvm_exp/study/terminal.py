"""What a study prints before it starts."""

from collections.abc import Iterable, Sequence

from ksvm_exp.analysis.wording import listed
from ksvm_exp.report.progress import duration
from ksvm_exp.report.terminal import say
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.dry_run import Forecast
from ksvm_exp.study.executors import place_name
from ksvm_exp.study.grid import Study
from ksvm_exp.study.memory import gigabytes
from ksvm_exp.study.search import Search


def show_plan(study: Study, searches: Sequence[Search]) -> None:
    """A few lines, which take in every grid of the study."""
    cells = study.cells + [search.typical_cell for search in searches]
    labels = [cell.info.labels for cell in cells]
    eps = _numbers((eps for cell in cells for eps in cell.settings.eps), falling=True)
    delta = _numbers((delta for cell in cells for delta in cell.settings.delta), falling=True)
    lines = {
        "cells": f"{len(cells):,}: {_names(label['distribution'] for label in labels)} at d = "
        f"{_numbers(label['d'] for label in labels)}",
        "learner": _names(map(_learner_text, cells)),
        "search": "; ".join(dict.fromkeys(map(_search_text, searches))),
        "asked": f"ε = {eps}; δ = {delta}; {_effort(cells)}",
        "out": f"{study.directory}, computed on {place_name(study.settings)}",
    }
    say(str(study.config["question"]))
    for name, text in lines.items():
        if text:
            say(text, f"  {name:<9}")


def _learner_text(cell: Cell) -> str:
    info = cell.info
    if not info.formula:
        return str(info.labels["learner"])
    text = f"{info.labels['learner']} with {info.labels['kernel']}"
    has_one_formula = not any(key.startswith("kernel.") for key in info.derived)
    return f"{text} = {info.formula}" if has_one_formula else text


def _search_text(search: Search) -> str:
    ranges = (
        f"{key} from {interval.low:g} to {interval.high:g}"
        + (" in whole numbers" if interval.whole else "")
        + (" on a log scale" if interval.log else "")
        for key, interval in search.intervals.items()
    )
    return f"{listed(ranges)}, for the {search.goal} N at each ε and δ"


def _names(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _numbers(values: Iterable[float], falling: bool = False) -> str:
    ordered = sorted(set(values), reverse=falling)
    return ", ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in ordered)


def _effort(cells: Sequence[Cell]) -> str:
    settings = [cell.settings for cell in cells]
    fewest, most = min(each.trials for each in settings), max(each.trials for each in settings)
    trials = f"{most:,} trials" if fewest == most else f"{fewest:,} to {most:,} trials"
    if precisions := [each.precision for each in settings if each.precision]:
        limit = max(each.max_trials for each in settings)
        trials += f", then more until N is within ±{min(precisions):.1%} or {limit:,}"
    return f"N up to {max(each.ladder.top for each in settings):,}; {trials}"


def show_forecast(forecast: Forecast) -> None:
    say()
    say(
        f"Estimated time from scratch: about {duration(forecast.seconds)} on {forecast.workers} "
        f"worker(s) like this machine's; expect {duration(forecast.least_seconds)} to "
        f"{duration(forecast.most_seconds)}."
    )
    say(f"Estimated memory: up to {gigabytes(forecast.memory)} in all.")
    if forecast.cut_short:
        say(f"The pilot was cut short in {forecast.cut_short} cell(s), which may climb to n.max.")
    say("Nothing was written.")
