"""Subset simulation (Au and Beck 2001): reach a tail of 10⁻⁹ in about 10⁵ fits, not 10¹⁰.

A population of training sets climbs towards high risk. At each level its best quarter survives and
is cloned, and every clone is moved by redrawing some of its points, as long as its risk stays above
the level. A set that drops out is recorded with the probability that it stands for, so the record
is a weighted sample of the risk, from which P[risk ≥ r] follows for every r at once.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from ksvm_exp.distributions.base import TIE, Floats, Labels, Points, signs
from ksvm_exp.distributions.hypotheses import Population, Rules, Sets
from ksvm_exp.learners.base import FAILED_STATUSES
from ksvm_exp.trial.problem import Problem, Purpose, Row
from ksvm_exp.trial.risk import Scoring

POPULATION = 200
_SURVIVING_SHARE = 0.25
_MOVES = 25


def expected_fits(depth: float) -> int:
    return POPULATION * (1 + _MOVES * math.ceil(math.log(depth) / math.log(_SURVIVING_SHARE)))


def shortcut_population(problem: Problem, n: int, size: int, rng: Generator) -> Population | None:
    """A population from the learner or the distribution whose cost hardly grows with N, if any."""
    if not problem.objective.is_own:
        return None
    learner, distribution = problem.learner, problem.distribution
    offered = learner.population(distribution, n, size, rng)
    return offered or distribution.population(learner, n, size, rng)


def has_shortcut(problem: Problem) -> bool:
    return shortcut_population(problem, 4, 1, np.random.default_rng(0)) is not None


def run_climb(problem: Problem, climb: int, n: int, depth: float) -> Row:
    """Run one replicate at size n, until the population has a probability of `depth` or less."""
    rng = problem.rng(climb, Purpose.CLIMB, n)
    population = shortcut_population(problem, n, POPULATION, rng) or _TrainingSets(problem, n, rng)
    risks: list[float] = []
    weights: list[float] = []
    probability = 1.0
    while True:
        level = _next_level(population.scores) if probability > depth else math.inf
        survives = population.scores > level
        risks += population.recorded_risks()[~survives].tolist()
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
    """The quantile that a quarter of the scores exceed, or lower if ties leave none above it."""
    level = np.sort(scores)[int(len(scores) * (1 - _SURVIVING_SHARE)) - 1]
    below_top = scores[scores < scores.max()]
    return float(min(level, below_top.max())) if len(below_top) else math.inf


class _TrainingSets(Population):
    """Holds each set's points, labels and distribution. A move redraws `step` of its points."""

    def __init__(self, problem: Problem, n: int, rng: Generator) -> None:
        self.problem, self.n, self.rng = problem, n, rng
        distributions = np.array([problem.distribution.for_trial(rng) for _ in range(POPULATION)])
        self.all_alike = distributions[0] is problem.distribution
        super().__init__([*self._draw(distributions, n), distributions], rng, n / 2, (1, n))

    def propose(self) -> Sets:
        X, y, distributions = (part.copy() for part in self.sets)
        count = round(self.step)
        chosen = np.arange(POPULATION)[:, None], self.rng.integers(self.n, size=(POPULATION, count))
        X[chosen], y[chosen] = self._draw(distributions, count)
        return X, y, distributions

    def _draw(self, distributions: Any, count: int) -> tuple[Points, Labels]:
        if self.all_alike:
            X, y = distributions[0].sample(POPULATION * count, self.rng)
            return X.reshape(POPULATION, count, -1), y.reshape(POPULATION, count)
        samples = [each.sample(count, self.rng) for each in distributions]
        return np.stack([X for X, _ in samples]), np.stack([y for _, y in samples])

    def evaluate(self, sets: Sets) -> tuple[Floats, Floats]:
        is_own = self.problem.objective.is_own
        fit = self._fit_batch if is_own and self.problem.learner.fits_batches else self._fit_each
        risks, W, b = fit(*sets)
        scores = np.nan_to_num(risks, nan=math.inf)  # a failed fit exceeds every level
        if is_own:
            scores = self.problem.distribution.rank_for_splitting(scores, sets[0], sets[1], W, b)
        return risks, scores

    def _fit_each(self, X: Floats, y: Floats, distributions: Any) -> tuple[Floats, Floats, Floats]:
        """Each set's risk, and its hyperplane (W, b) where a linear learner is flawless."""
        learner, risks = self.problem.learner, np.full(POPULATION, np.nan)
        W, b = np.zeros((POPULATION, self.problem.distribution.d)), np.zeros(POPULATION)
        for member, distribution in enumerate(distributions):
            seed = int(self.rng.integers(2**31))
            fitted = learner.fit_ladder(X[member], y[member], [self.n], seed, distribution.loss)
            status = fitted.fits[0].status
            if fitted.fits[0].usable:
                scoring = Scoring(distribution, learner, fitted, [self.n])
                ((risk,),) = scoring.risks([self.problem], (0,))
                risks[member], status = risk.value, status if risk.failure is None else "failed"
            self.statuses[status] += 1
            if learner.linear and risks[member] < distribution.bayes_risk + TIE:
                (W[member],), (b[member],) = fitted.lines([0])
        return risks, W, b

    def _fit_batch(self, X: Floats, y: Floats, distributions: Any) -> tuple[Floats, Floats, Floats]:
        """Like `_fit_each`, for a learner that fits all the sets in one call."""
        W, b, statuses = self.problem.learner.fit_lines(X, y)
        self.statuses.update(statuses.tolist())
        usable = np.flatnonzero(~np.isin(statuses, FAILED_STATUSES))
        risks = np.full(POPULATION, np.nan)
        for members in [usable] if self.all_alike and len(usable) else usable[:, None]:
            exact_risk = distributions[members[0]].exact_risk(self.problem.learner)
            risks[members] = exact_risk(_hyperplanes(W[members], b[members]))
        return risks, W, b


def _hyperplanes(W: Floats, b: Floats) -> Rules:
    return Rules(lambda X: signs(W @ X.T + b[:, None] > 0), lambda: (W, b))
