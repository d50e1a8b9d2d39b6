"""All that a worker needs to know of a cell, and the random streams that it draws from."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator, SeedSequence

from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import Labels, Points
from ksvm_exp.errors import RunError
from ksvm_exp.learners.base import Learner
from ksvm_exp.losses import TEST_BLOCK
from ksvm_exp.trial.objective import Objective, make_objective
from ksvm_exp.trial.span import Span, span_size

PROBE_POINTS = 151  # unlike any usual d, so that a transposed sample shows

Row = dict[str, Any]


class Purpose(IntEnum):
    """Part of a stream's key: renumbering these would change every stored row."""

    TRAINING = 0
    TEST = 1
    DISTRIBUTION = 2
    LEARNER = 3
    CLIMB = 4


@dataclass(frozen=True)
class TestSize:
    """Test points at rung n: `per_sample` for each training point, within limits."""

    least: int
    most: int
    per_sample: int = 0

    def at(self, n: int) -> int:
        return min(max(self.least, self.per_sample * n), self.most)


@dataclass(frozen=True)
class Problem:
    """The objects of a cell. Its rows are a pure function of these and a trial's number."""

    distribution: Distribution
    learner: Learner
    seed: int
    stream: tuple[int, ...]  # from the distribution alone, so that learners share their samples
    test_size: TestSize | None  # None where the risk is exact
    modules: tuple[str, ...] = ()  # the user's own, which a worker must have too
    in_span: bool = False  # see span.py
    behaviour: tuple[float, ...] = ()  # of the user's code at the start of the run; see `behaviour`
    given_objective: Objective | None = None  # None stands for the distribution's own loss

    @cached_property
    def objective(self) -> Objective:
        return self.given_objective or make_objective(self.distribution, self.learner)

    def revisions(self) -> list[str]:
        """The corrections that have changed this cell's rows since they were first released.

        They join its id, so that rows from before and after a correction never mix.
        """
        distribution, loss, size = self.distribution, self.distribution.loss, self.test_size
        svm_took_it_for_multiclass = self.learner.is_svm and loss.has_signed_labels
        cost_was_ignored = loss.labels and loss.overrides("pointwise")
        changed = {
            "a seed for each random part": self.learner.has_several_seeds,
            "test rows from all groups": size is not None
            and distribution.scatters_test_rows(min(size.least, TEST_BLOCK)),
            "subclass of a loss": type(loss) is not loss.standard
            and (svm_took_it_for_multiclass or cost_was_ignored),
        }
        return [name for name, applies in changed.items() if applies]

    def rng(self, trial: int, purpose: Purpose, block: int = 0) -> Generator:
        key = (*self.stream, trial, int(purpose), block)
        return np.random.default_rng(SeedSequence(self.seed, spawn_key=key))

    def distribution_of(self, trial: int) -> Distribution:
        return self.distribution.for_trial(self.rng(trial, Purpose.DISTRIBUTION))

    def training_sample(
        self, source: Distribution | Span, trial: int, n: int
    ) -> tuple[Points, Labels]:
        return source.draw_training(n, lambda block: self.rng(trial, Purpose.TRAINING, block))


def fixed_sample(problem: Problem, n: int) -> tuple[Points, Labels]:
    """The same n points in every process."""
    if problem.in_span:
        return Span(problem.distribution, span_size(n)).draw_training(n, np.random.default_rng)
    return problem.distribution.sample(n, np.random.default_rng(0))


def behaviour(problem: Problem) -> tuple[float, ...]:
    """Checksums of what the distribution and kernel compute, which their source may not show."""
    return tuple(_checksum(part) for part in _outputs(problem))


def check_behaviour(problem: Problem) -> None:
    """Refuse to compute rows with other code than the cell's id was made from."""
    if not problem.behaviour:
        return
    for part, expected in zip(_outputs(problem), problem.behaviour, strict=True):
        tolerance = 1e-4 * abs(expected) + 1e-6 * np.abs(part).max()
        if not abs(_checksum(part) - expected) <= tolerance:
            raise RunError(
                "your distribution or kernel gives other values in a trial than at the start of "
                "the run. It may read a file that has changed, or a module's attribute that was "
                "set from outside, which workers do not see. Make that a parameter. What is stored "
                "is kept."
            )


def _outputs(problem: Problem) -> list[Points]:
    X, y = (np.asarray(part) for part in fixed_sample(problem, PROBE_POINTS))
    parts = [X, y, np.array(problem.distribution.bayes_risk)]
    if kernel := problem.learner.kernel:
        parts.append(kernel.gram(X, X))
    return parts


def _checksum(values: Points) -> float:
    return float(np.dot(np.ravel(values), np.cos(np.arange(values.size))))
