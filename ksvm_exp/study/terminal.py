"""What a study prints before it starts."""

from collections.abc import Iterable, Sequence

from ksvm_exp.report.progress import duration
from ksvm_exp.report.terminal import say
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.dry_run import Forecast
from ksvm_exp.study.memory import gigabytes
from ksvm_exp.study.settings import Settings


def show_plan(question: str, cells: Sequence[Cell], settings: Settings, place: str) -> None:
    def listed(values: Iterable[object]) -> str:
        return ", ".join(
            f"{v:g}" if isinstance(v, float) else str(v) for v in dict.fromkeys(values)
        )

    ladder = settings.ladder
    trials = f"{settings.trials:,} a cell"
    if settings.precision:
        trials += (
            f", then more until N is within ±{settings.precision:.1%} or {settings.max_trials:,}"
        )
    kernels = (f"{c.info.labels['kernel']} = {c.info.formula}" for c in cells if c.info.formula)
    facts = {
        "distribution": listed(cell.info.labels["distribution"] for cell in cells),
        "kernel": listed(kernels),
        "learner": listed(cell.info.labels["learner"] for cell in cells),
        "d": listed(cell.info.labels["d"] for cell in cells),
        "eps": listed(settings.eps),
        "delta": listed(settings.delta),
        "n": listed(
            ladder.values or [f"from {ladder.min:,}, as far as needed, up to {ladder.max:,}"]
        ),
        "trials": trials,
        "cells": f"{len(cells):,}, on {place}",
    }
    say(question)
    for name, value in facts.items():
        if value:
            say(value, f"  {name:<13}")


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
