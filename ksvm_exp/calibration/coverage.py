"""Repeat whole studies through the real pipeline, and hold their intervals against the truth."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ksvm_exp.calibration.truths import Truth
from ksvm_exp.study.api import run
from ksvm_exp.workers import run_local

NOMINAL = 0.95
SIGNIFICANCE = 0.01
_SEEDS_PER_CALIBRATION = 10**6


def repeat_studies(
    truths: Sequence[Truth], repeats: int, seed: int, n_jobs: int
) -> Iterator[pd.DataFrame]:
    """Each repeat's intervals beside the truth, as it completes."""
    tasks = [
        (truth, seed * _SEEDS_PER_CALIBRATION + repeat)
        for truth in sorted(truths, key=lambda truth: truth.share)  # the slowest first
        for repeat in range(repeats_of(truth, repeats))
    ]
    return run_local(_repeat, tasks, n_jobs)


def repeats_of(truth: Truth, repeats: int) -> int:
    return math.ceil(round(repeats * truth.share, 6))


def _repeat(task: tuple[Truth, int]) -> pd.DataFrame:
    truth, seed = task
    with tempfile.TemporaryDirectory() as out:
        results = run(*truth.words, f"seed={seed}", "n_jobs=1", "figures=false", f"out={out}")
    answers = results.complexity
    answers = answers.assign(
        crossing=[truth.crossing(row.eps, row.delta, row.d) for row in answers.itertuples()]
    )
    sizes = answers.rename(columns={"n_star": "estimate", "n_low": "low", "n_high": "high"})
    sizes = sizes.assign(quantity="N", truth=np.ceil(answers["crossing"]))
    table = pd.concat([sizes, pd.DataFrame(list(_exponents(results.growth, answers)))])
    # A missing limit excludes nothing; `unresolved` counts such rows.
    covered = ~(table["low"] > table["truth"]) & ~(table["high"] < table["truth"])
    columns = ["quantity", "d", "eps", "delta", "truth", "estimate", "low", "high", "status"]
    return table[columns].assign(problem=truth.name, seed=seed, covered=covered)


def _exponents(growth: pd.DataFrame, answers: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """The truth is the slope of the exact N over the window that the fit used."""
    for law, axis, held, sign in (("power_eps", "eps", "d", -1), ("power_d", "d", "eps", 1)):
        for _, row in growth[(growth["law"] == law) & (growth["status"] == "resolved")].iterrows():
            alike = (answers[held] == row[held]) & (answers["delta"] == row["delta"])
            window = answers[alike & answers[axis].between(row["start"], row["stop"])]
            slope = np.polyfit(np.log(window[axis]), np.log(window["crossing"]), 1)[0]
            yield {**row, "quantity": "exponent", "truth": sign * slope}


def summarise(intervals: pd.DataFrame) -> pd.DataFrame:
    """Bias and width are relative to the truth. Standard errors are over whole repeats."""
    rows = []
    for (problem, quantity), part in intervals.groupby(["problem", "quantity"]):
        rows.append({"problem": problem, "quantity": quantity} | _summary(part))
    for quantity, part in intervals.groupby("quantity"):
        rows.append({"problem": "pooled", "quantity": quantity} | _summary(part))
    return pd.DataFrame(rows)


def _summary(part: pd.DataFrame) -> dict[str, Any]:
    part = part.assign(bias=part["estimate"] / part["truth"] - 1)
    repeats = part.groupby(["problem", "seed"])
    # Treating a repeat's intervals as independent only makes this test readier to object.
    p_value = special.bdtr(int(part["covered"].sum()), len(part), NOMINAL)
    return {
        "repeats": repeats.ngroups,
        "intervals": len(part),
        "unresolved": int((part["status"] != "resolved").sum()),
        "coverage": part["covered"].mean(),
        "coverage_se": repeats["covered"].mean().sem(),
        "bias": part["bias"].mean(),
        "bias_se": repeats["bias"].mean().sem(),
        "half_width": ((part["high"] - part["low"]) / part["truth"]).median() / 2,
        "p_value": p_value,
    }
