"""What a study is asked to do, once its config has been checked."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Ladder:
    """Rungs from `min` up by `ratio` as far as `max`, or else exactly `values`."""

    min: int
    max: int
    ratio: float
    values: tuple[int, ...] | None

    @property
    def top(self) -> int:
        return self.values[-1] if self.values else self.max

    @property
    def most_rungs(self) -> int:
        """Known without listing them, so that a huge ladder is refused at once."""
        if self.values:
            return len(self.values)
        steps = math.log((self.max + 0.5) / self.min) / math.log(self.ratio)
        return min(int(steps) + 1, self.max - self.min + 1)

    @cached_property
    def rungs(self) -> tuple[int, ...]:
        if self.values:
            return self.values
        rungs = [self.min]
        while True:
            # The first power of the ratio that rounds to a new size.
            step = math.ceil(math.log((rungs[-1] + 0.5) / self.min) / math.log(self.ratio))
            size = max(round(self.min * self.ratio**step), rungs[-1] + 1)
            if size > self.max:
                return tuple(rungs)
            rungs.append(size)

    @property
    def grid(self) -> list[Any]:
        """What a row depends on: the rungs below it, whatever `max` is."""
        return ["values", *self.values] if self.values else [self.min, self.ratio]


@dataclass(frozen=True)
class Settings:
    """A cell's keys, as docs/config.md explains them. Those from `best_risk` on are the study's."""

    d: tuple[int, ...]
    eps: tuple[float, ...]
    delta: tuple[float, ...]
    ladder: Ladder
    trials: int
    precision: float | None
    max_trials: int
    test_size: int | None  # None for auto
    sampler: str  # auto, full or span
    best_risk: float | None
    seed: int
    n_jobs: int
    cluster: str | None
    figures: bool
    out: str | None
