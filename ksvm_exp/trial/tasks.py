"""The units of work that go to a worker. A trial draws a sample, fits its nested prefixes, and
scores each fit by one loss or several."""

import functools
import itertools
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ksvm_exp.distributions.base import HeldOut, Labels, Points
from ksvm_exp.learners.base import Fit
from ksvm_exp.trial.problem import Problem, Purpose, Row, check_behaviour
from ksvm_exp.trial.risk import Scoring, no_risk, other_scorers
from ksvm_exp.trial.span import Span, span_size
from ksvm_exp.trial.splitting import run_climb
from ksvm_exp.user_code.reload import check_modules


@dataclass
class TaskResult:
    """The rows of each cell, by its id, and the CPU seconds that they took."""

    rows: dict[str, list[Row]]
    fit_seconds: float = 0.0  # drawing the training sample and fitting it
    score_seconds: float = 0.0  # drawing the test points and scoring them


@dataclass(frozen=True)
class TrialBatch:
    """Some trials of one cell, or of several that differ only in their loss and share the fits."""

    problems: dict[str, Problem]  # by the id of the cell
    table: str  # where the rows belong
    trials: Sequence[int]
    ladder: Sequence[int]  # fitted in order, each from the last where the learner has a warm start
    added: Sequence[int]  # fitted from scratch
    scored: frozenset[int]  # the rungs that give a row; a warm start only passes through the rest

    @property
    def sizes(self) -> list[int]:
        return [*self.ladder, *self.added]

    def run(self) -> TaskResult:
        result = TaskResult({cell: [] for cell in self.problems})
        for trial in self.trials:
            self._run_trial(trial, result)
        return result

    def _run_trial(self, trial: int, result: TaskResult) -> None:
        """Add one trial's rows and times to `result`."""
        problem = next(iter(self.problems.values()))
        distribution, learner = problem.distribution_of(trial), problem.learner
        seed = int(problem.rng(trial, Purpose.LEARNER).integers(2**31))
        for size, ladders in self._ladders_by_span_size(problem.in_span).items():
            source = Span(distribution, size) if problem.in_span else distribution

            # Small rungs share one block of test points, which costs more than their fits.
            @functools.lru_cache(maxsize=1)
            def draw_test(block: int, count: int, source: Any = source) -> HeldOut:
                return source.draw_test(block, count, problem.rng(trial, Purpose.TEST, block))

            started = time.process_time()
            X, y = problem.training_sample(source, trial, max(rungs[-1] for rungs in ladders))
            for rungs in ladders:
                fitted = learner.fit_ladder(X, y, rungs, seed, distribution.loss)
                fitted_at = time.process_time()
                result.fit_seconds += fitted_at - started
                scoring = Scoring(distribution, learner, fitted, rungs, draw_test)
                self._add_rows(result, trial, scoring, X, y)
                started = time.process_time()
                result.score_seconds += started - fitted_at

    def _ladders_by_span_size(self, in_span: bool) -> dict[int, list[list[int]]]:
        """The runs of rungs that are fitted together, by the size of their span, or under 0."""
        ladders = defaultdict(list)
        for part in [self.ladder, *([n] for n in self.added)]:
            for size, rungs in itertools.groupby(part, lambda n: span_size(n) if in_span else 0):
                ladders[size].append(list(rungs))
        return ladders

    def _add_rows(
        self, result: TaskResult, trial: int, scoring: Scoring, X: Points, y: Labels
    ) -> None:
        problems, fits = list(self.problems.values()), scoring.fitted.fits
        scored = {i: n for i, n in enumerate(scoring.rungs) if n in self.scored}
        usable, scorers = tuple(i for i in scored if fits[i].usable), other_scorers(problems)
        risks = [dict(zip(usable, each, strict=True)) for each in scoring.risks(problems, usable)]
        for i, n in scored.items():
            on_sample = scoring.training_risks(scorers, i, X[:n], y[:n]) if i in usable else {}
            for (cell, problem), of_cell in zip(self.problems.items(), risks, strict=True):
                value, error, size, failure = of_cell.get(i) or no_risk(problem, n)
                fit = fits[i] if failure is None else Fit("failed", error=failure)
                measured = {"risk": value, "risk_se": error, "test_size": size}
                row: dict[str, Any] = {"trial": trial, "n": n} | measured | vars(fit)
                if fit.usable and problem.objective.is_named:
                    row["status"] = _degeneracy(scoring, i, y[:n]) or fit.status
                    row["train_risk"] = on_sample.get(problem.objective.scorer, fit.train_risk)
                result.rows[cell].append(row)


def _degeneracy(scoring: Scoring, i: int, y: Labels) -> str | None:
    """The status of a fit that is usable, but whose probabilities mean little."""
    if scoring.distribution.loss.labels and (y == y[0]).all():
        return "one_class"
    return "separated" if scoring.fitted.is_separated(i) else None


def run_trial(
    problem: Problem, trial: int, ladder: Sequence[int], added: Sequence[int] = ()
) -> list[Row]:
    """One trial of one problem, with a row for each rung."""
    scored = frozenset([*ladder, *added])
    return TrialBatch({"": problem}, "trials", [trial], ladder, added, scored).run().rows[""]


@dataclass(frozen=True)
class Climb:
    """One replicate of subset simulation at one rung, down to a tail of `depth`."""

    problems: dict[str, Problem]  # of one cell, as each loss leads the simulation its own way
    climb: int
    n: int
    depth: float
    table = "climbs"

    @property
    def sizes(self) -> list[int]:
        return [self.n]

    def run(self) -> TaskResult:
        ((cell, problem),) = self.problems.items()
        start = time.process_time()
        row = run_climb(problem, self.climb, self.n, self.depth)
        return TaskResult({cell: [row]}, time.process_time() - start)


Task = TrialBatch | Climb


def run_task(task: Task) -> TaskResult:
    for problem in task.problems.values():
        check_behaviour(problem)
    return task.run()


def run_checked(digests: dict[str, str], task: Task) -> TaskResult:
    """What a worker calls. Its imports must stay light: pandas would cost each worker 80 MB."""
    check_modules(digests)  # a worker may start late, and import the user's files after an edit
    return run_task(task)
