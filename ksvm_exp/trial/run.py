"""One trial: draw a sample, fit its nested prefixes, and score each fit."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import HeldOut
from ksvm_exp.trial.problem import Problem, Purpose
from ksvm_exp.trial.risk import exact_risks, sampled_risks
from ksvm_exp.trial.span import Span, span_size

Row = dict[str, Any]


def run_trial(
    problem: Problem, trial: int, ladder: Sequence[int], added: Sequence[int] = ()
) -> list[Row]:
    """One row for each rung. `ladder` is fitted in order; each `added` rung starts afresh."""
    distribution = problem.distribution_of(trial)
    parts = [list(ladder)] if ladder else []
    parts += [[n] for n in added]
    if not problem.in_span:
        return list(_rows(problem, trial, distribution, distribution, parts))
    parts_by_size = defaultdict(list)
    for part in parts:
        for size, rungs in itertools.groupby(part, key=span_size):
            parts_by_size[size].append(list(rungs))
    rows: list[Row] = []
    for size, parts_of_size in parts_by_size.items():
        rows += _rows(problem, trial, distribution, Span(distribution, size), parts_of_size)
    return rows


def _rows(
    problem: Problem,
    trial: int,
    distribution: Distribution,
    source: Distribution | Span,
    parts: list[list[int]],
) -> Iterator[Row]:
    @functools.lru_cache(maxsize=1)  # small rungs share one block, which costs more than their fits
    def draw_test(block: int, count: int) -> HeldOut:
        return source.draw_test(block, count, problem.rng(trial, Purpose.TEST, block))

    X, y = problem.training_sample(source, trial, max(rungs[-1] for rungs in parts))
    seed = int(problem.rng(trial, Purpose.LEARNER).integers(2**31))
    for rungs in parts:
        fitted = problem.learner.fit_ladder(X, y, rungs, seed, distribution.loss)
        if problem.test_size is None:
            risks = exact_risks(distribution, problem.learner, fitted)
        else:
            sizes = [problem.test_size.at(n) for n in rungs]
            risks = sampled_risks(distribution, draw_test, fitted, rungs, sizes)
        for n, risk, error, size, fit in zip(rungs, *risks, fitted.fits, strict=True):
            row = {"trial": trial, "n": n, "risk": risk, "risk_se": error, "test_size": size}
            yield row | vars(fit)
