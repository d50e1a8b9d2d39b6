"""Subset simulation: reach a tail of 10⁻⁹ in about 10⁵ fits instead of 10¹⁰.

A population of training sets climbs towards high risk. At each level its best quarter survives and
is cloned, and every clone is moved by redrawing some of its points, as long as its risk stays above
the level. A set that drops out is recorded with the probability that it stands for, so the record
is a weighted sample of the risk, from which P[risk ≥ r] follows for every r at once.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import TIE, Floats, Labels, Points, signs
from ksvm_exp.distributions.hypotheses import Population
from ksvm_exp.learners.base import FAILED_STATUSES
from ksvm_exp.trial.problem import Problem, Purpose
from ksvm_exp.trial.risk import exact_risks
from ksvm_exp.trial.run import Row

POPULATION = 200
_SURVIVING_SHARE = 0.25
_MOVES = 25
_TARGET_ACCEPTANCE = 0.35


def expected_fits(depth: float) -> int:
    return POPULATION * (1 + _MOVES * math.ceil(math.log(depth) / math.log(_SURVIVING_SHARE)))


def shortcut_population(problem: Problem, n: int, size: int, rng: Generator) -> Population | None:
    """One that the learner or the distribution offers, at a cost that hardly grows with N."""
    learner, distribution = problem.learner, problem.distribution
    offered = learner.population(distribution, n, size, rng)
    return offered or distribution.population(learner, n, size, rng)


def has_shortcut(problem: Problem) -> bool:
    return shortcut_population(problem, 4, 1, np.random.default_rng(0)) is not None


def run_climb(problem: Problem, climb: int, n: int, depth: float) -> Row:
    """Climb with training sets of size n until the population stands for `depth` or less."""
    rng = problem.rng(climb, Purpose.CLIMB, n)
    population = shortcut_population(problem, n, POPULATION, rng) or _TrainingSets(problem, n, rng)
    risks: list[float] = []
    weights: list[float] = []
    probability = 1.0
    while True:
        level = _next_level(population.scores) if probability > depth else math.inf
        survives = population.scores > level
        risks += population.risks[~survives].tolist()
        weights += [probability / POPULATION] * int((~survives).sum())
        if not survives.any():
            break
        probability *= survives.mean()
        population.clone(np.flatnonzero(survives))
        for _ in range(_MOVES):
            population.move(level)
    statuses = population.statuses
    return {
        "climb": climb,
        "n": n,
        "depth": depth,
        "risks": risks,
        "weights": weights,
        "fits": statuses.total(),
        "unconverged": statuses["unconverged"],
        "failed": sum(statuses[status] for status in FAILED_STATUSES),
    }


def _next_level(scores: Floats) -> float:
    """Ties drop out together, so the level steps down if they would leave nobody above it."""
    level = np.sort(scores)[int(len(scores) * (1 - _SURVIVING_SHARE)) - 1]
    below_top = scores[scores < scores.max()]
    return float(min(level, below_top.max())) if len(below_top) else math.inf


class _TrainingSets:
    """A population that holds its points, and fits each set anew after a move."""

    def __init__(self, problem: Problem, n: int, rng: Generator) -> None:
        self.problem, self.n, self.rng = problem, n, rng
        self.statuses: Counter[str] = Counter()
        self.redrawn = n / 2  # how many points a move redraws
        self.distributions = [problem.distribution.for_trial(rng) for _ in range(POPULATION)]
        self.all_alike = self.distributions[0] is problem.distribution
        self.X, self.y = self._draw(n)
        self.risks, self.scores = self._evaluate()

    def clone(self, survivors: NDArray[np.intp]) -> None:
        parents = np.resize(self.rng.permutation(survivors), POPULATION)
        self.X, self.y = self.X[parents], self.y[parents]
        self.risks, self.scores = self.risks[parents], self.scores[parents]
        self.distributions = [self.distributions[parent] for parent in parents]

    def move(self, level: float) -> None:
        count = round(self.redrawn)
        chosen = np.arange(POPULATION)[:, None], self.rng.integers(self.n, size=(POPULATION, count))
        old_X, old_y = self.X[chosen], self.y[chosen]
        self.X[chosen], self.y[chosen] = self._draw(count)
        risks, scores = self._evaluate()
        accepted = scores > level
        undone = chosen[0][~accepted], chosen[1][~accepted]
        self.X[undone], self.y[undone] = old_X[~accepted], old_y[~accepted]
        self.risks[accepted], self.scores[accepted] = risks[accepted], scores[accepted]
        self.redrawn *= math.exp(accepted.mean() - _TARGET_ACCEPTANCE)
        self.redrawn = min(max(self.redrawn, 1), self.n)

    def _draw(self, count: int) -> tuple[Points, Labels]:
        if self.all_alike:
            X, y = self.distributions[0].sample(POPULATION * count, self.rng)
            return X.reshape(POPULATION, count, -1), y.reshape(POPULATION, count)
        samples = [each.sample(count, self.rng) for each in self.distributions]
        return np.stack([X for X, _ in samples]), np.stack([y for _, y in samples])

    def _evaluate(self) -> tuple[Floats, Floats]:
        """Each set's risk (NaN for a failed fit), and the score by which it climbs."""
        batched = self.problem.learner.fits_batches
        risks, W, b = self._fit_batch() if batched else self._fit_each()
        failures_first = np.nan_to_num(risks, nan=math.inf)
        scores = self.problem.distribution.rank_for_splitting(failures_first, self.X, self.y, W, b)
        return risks, scores

    def _fit_each(self) -> tuple[Floats, Floats, Floats]:
        """Each set's risk, and its hyperplane (W, b) where a linear learner is flawless."""
        learner, risks = self.problem.learner, np.empty(POPULATION)
        W, b = np.zeros((POPULATION, self.problem.distribution.d)), np.zeros(POPULATION)
        for member, distribution in enumerate(self.distributions):
            X, y, seed = self.X[member], self.y[member], int(self.rng.integers(2**31))
            fitted = learner.fit_ladder(X, y, [self.n], seed, distribution.loss)
            (risks[member],) = exact_risks(distribution, learner, fitted).values
            self.statuses[fitted.fits[0].status] += 1
            if learner.linear and risks[member] < distribution.bayes_risk + TIE:
                (W[member],), (b[member],) = fitted.lines([0])
        return risks, W, b

    def _fit_batch(self) -> tuple[Floats, Floats, Floats]:
        """The same, all at once."""
        learner = self.problem.learner
        W, b, statuses = learner.fit_lines(self.X, self.y)
        self.statuses.update(statuses.tolist())
        usable = np.flatnonzero(~np.isin(statuses, FAILED_STATUSES))
        risks = np.full(POPULATION, np.nan)
        for members in [usable] if self.all_alike and len(usable) else usable[:, None]:
            score = self.distributions[members[0]].exact_risk(learner)
            assert score is not None
            risks[members] = score(_Hyperplanes(W[members], b[members]))
        return risks, W, b


@dataclass(frozen=True)
class _Hyperplanes:
    W: Floats
    b: Floats

    def predict(self, X: Points) -> Floats:
        return signs(self.W @ X.T + self.b[:, None] > 0)

    def lines(self) -> tuple[Floats, Floats]:
        return self.W, self.b
