"""All that a worker needs to know of a cell, and the random streams that it draws from."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.random import Generator, SeedSequence

from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import Labels, Points
from ksvm_exp.learners.base import Learner
from ksvm_exp.trial.span import Span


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
    distribution: Distribution
    learner: Learner
    seed: int
    stream: tuple[int, ...]  # from the distribution alone, so that learners share their samples
    test_size: TestSize | None  # None where the risk is exact
    modules: tuple[str, ...] = ()  # the user's own, which a worker must have too
    in_span: bool = False  # see span.py
    behaviour: tuple[float, ...] = ()  # of the user's code; see behaviour.py

    def rng(self, trial: int, purpose: Purpose, block: int = 0) -> Generator:
        key = (*self.stream, trial, int(purpose), block)
        return np.random.default_rng(SeedSequence(self.seed, spawn_key=key))

    def distribution_of(self, trial: int) -> Distribution:
        return self.distribution.for_trial(self.rng(trial, Purpose.DISTRIBUTION))

    def training_sample(
        self, source: Distribution | Span, trial: int, n: int
    ) -> tuple[Points, Labels]:
        return source.draw_training(n, lambda block: self.rng(trial, Purpose.TRAINING, block))
