"""What a study prints before it starts: its plan, early warnings and a dry run's forecast."""

from collections.abc import Iterable, Iterator, Sequence

from ksvm_exp.analysis.cell_results import is_split
from ksvm_exp.analysis.grid import value_text
from ksvm_exp.analysis.tail import LARGEST_SPLIT_DELTA, trials_needed
from ksvm_exp.parallel.pool import worker_count
from ksvm_exp.parallel.progress import duration
from ksvm_exp.report.terminal import say, warn
from ksvm_exp.report.text.wording import listed, too_few_trials
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.dry_run import Forecast
from ksvm_exp.study.expand import Study
from ksvm_exp.study.memory import gigabytes
from ksvm_exp.study.schedule import CLIMBS
from ksvm_exp.study.search import Search
from ksvm_exp.trial.splitting import expected_fits, has_shortcut


def show_plan(study: Study) -> None:
    """Print what will be measured, over all the study's grids, and what is likely to go wrong."""
    cells = study.cells + [search.typical_cell for search in study.searches]
    labels = [cell.info.labels for cell in cells]
    eps = _numbers((eps for cell in cells for eps in cell.settings.eps), descending=True)
    delta = _numbers((delta for cell in cells for delta in cell.settings.delta), descending=True)
    place = study.config.run.cluster or f"{worker_count(study.config.run.n_jobs)} worker(s)"
    lines = {
        "cells": f"{len(cells):,}: {_names(label['distribution'] for label in labels)} at d = "
        f"{_numbers(label['d'] for label in labels)}",
        "learner": _names(map(_learner_text, cells)),
        "loss": _names(label["loss"] for label in labels if "loss" in label),
        "search": "; ".join(dict.fromkeys(map(_search_text, study.searches))),
        "asked": f"ε = {eps}; δ = {delta}; {_effort(cells)}",
        "out": f"{study.directory}, computed on {place}",
    }
    say(study.config.question)
    for name, text in lines.items():
        if text:
            say(text, f"  {name:<9}")
    if split := _split_cells(cells):
        say(
            f"For δ ≤ {LARGEST_SPLIT_DELTA:g} the run switches to subset simulation (method: "
            f"splitting) in the {len(split)} cell(s) whose risk is exact."
        )
    warn(_early_warnings(cells))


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


def _numbers(values: Iterable[float], descending: bool = False) -> str:
    ordered = sorted(set(values), reverse=descending)
    return ", ".join(map(value_text, ordered))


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
    if forecast.hint:
        say(forecast.hint)
    say("Nothing was written.")


def _early_warnings(cells: Sequence[Cell]) -> Iterator[str]:
    yield from dict.fromkeys(warning for cell in cells for warning in _too_few_trials(cell))
    slow = [
        cell
        for cell in _split_cells(cells)
        if not (cell.problem.learner.fits_batches or has_shortcut(cell.problem))
    ]
    if slow:
        fits = CLIMBS * expected_fits(min(min(cell.settings.delta) for cell in slow))
        yield (
            f"Subset simulation makes {fits:,} fits a rung, and {len(slow)} cell(s) fit them one "
            "at a time. That can take hours; --dry-run estimates it."
        )


def _split_cells(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if is_split(cell.info, min(cell.settings.delta))]


def _too_few_trials(cell: Cell) -> Iterator[str]:
    most = cell.settings.most_trials
    for delta in cell.settings.delta:
        if most < trials_needed(delta) and not is_split(cell.info, delta):
            inexact = " Subset simulation is no help where the risk is not exact."
            yield too_few_trials(delta, most) + (inexact if delta <= LARGEST_SPLIT_DELTA else "")
