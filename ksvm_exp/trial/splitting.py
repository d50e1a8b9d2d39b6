"""Subset simulation: reach a tail of 10⁻⁹ in about 10⁵ fits instead of 10¹⁰.

A population of training sets climbs towards high risk. At each level its best quarter survives and
is cloned, and every clone is moved by redrawing some of its points, as long as its risk stays above
the level. A set that drops out is recorded with the probability that it stands for, so the record
is a weighted sample of the risk, from which P[risk ≥ r] follows for every r at once.
"""

import math
from collections import Counter

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions import Distribution, Halfspace, Shattered
from ksvm_exp.distributions.base import Floats, Labels, Points, is_solved
from ksvm_exp.kernels import Linear
from ksvm_exp.learners import SVM
from ksvm_exp.learners.base import FAILED_STATUSES, Learner
from ksvm_exp.trial.problem import Problem, Purpose
from ksvm_exp.trial.risk import exact_risks
from ksvm_exp.trial.run import Row

POPULATION = 200
_SURVIVING_SHARE = 0.25
_MOVES = 25
_TARGET_ACCEPTANCE = 0.35
_TIE_BREAK = 1e-10  # far below any step of a risk, and above its rounding


def expected_fits(depth: float) -> int:
    return POPULATION * (1 + _MOVES * math.ceil(math.log(depth) / math.log(_SURVIVING_SHARE)))


def is_batched(learner: Learner) -> bool:
    """Whether a whole population is fitted in one call, which is some fifty times faster."""
    return (
        isinstance(learner, SVM) and learner.solver == "native" and type(learner.kernel) is Linear
    )


def run_climb(problem: Problem, climb: int, n: int, depth: float) -> Row:
    """Climb with training sets of size n until the population stands for `depth` or less."""
    population = _Population(problem, n, problem.rng(climb, Purpose.CLIMB, n))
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
        **{"climb": climb, "n": n, "depth": depth, "risks": risks, "weights": weights},
        "fits": statuses.total(),
        "unconverged": statuses["unconverged"],
        "failed": sum(statuses[status] for status in FAILED_STATUSES),
    }


def _next_level(scores: Floats) -> float:
    """Ties drop out together, so the level steps down if they would leave nobody above it."""
    level = np.sort(scores)[int(len(scores) * (1 - _SURVIVING_SHARE)) - 1]
    below_top = scores[scores < scores.max()]
    return float(min(level, below_top.max())) if len(below_top) else math.inf


class _Population:
    def __init__(self, problem: Problem, n: int, rng: Generator) -> None:
        self.problem, self.n, self.rng = problem, n, rng
        self.statuses: Counter[str] = Counter()
        self.redrawn = n / 2  # how many points a move redraws
        self.worlds: list[Distribution] = [problem.distribution] * POPULATION
        if isinstance(problem.distribution, Shattered):
            self.worlds = [problem.distribution.for_trial(rng) for _ in range(POPULATION)]
        self.one_world = self.worlds[0] is problem.distribution
        self.X, self.y = self._draw(n)
        self.risks, self.scores = self._evaluate()

    def clone(self, survivors: NDArray[np.intp]) -> None:
        parents = np.resize(self.rng.permutation(survivors), POPULATION)
        self.X, self.y = self.X[parents], self.y[parents]
        self.risks, self.scores = self.risks[parents], self.scores[parents]
        self.worlds = [self.worlds[parent] for parent in parents]

    def move(self, level: float) -> None:
        count = round(self.redrawn)
        places = np.arange(POPULATION)[:, None], self.rng.integers(self.n, size=(POPULATION, count))
        old_X, old_y = self.X[places], self.y[places]
        self.X[places], self.y[places] = self._draw(count)
        risks, scores = self._evaluate()
        accepted = scores > level
        undone = places[0][~accepted], places[1][~accepted]
        self.X[undone], self.y[undone] = old_X[~accepted], old_y[~accepted]
        self.risks[accepted], self.scores[accepted] = risks[accepted], scores[accepted]
        self.redrawn *= math.exp(accepted.mean() - _TARGET_ACCEPTANCE)
        self.redrawn = min(max(self.redrawn, 1), self.n)

    def _draw(self, count: int) -> tuple[Points, Labels]:
        if self.one_world:
            X, y = self.worlds[0].sample(POPULATION * count, self.rng)
            return X.reshape(POPULATION, count, -1), y.reshape(POPULATION, count)
        samples = [world.sample(count, self.rng) for world in self.worlds]
        return np.stack([X for X, _ in samples]), np.stack([y for _, y in samples])

    def _evaluate(self) -> tuple[Floats, Floats]:
        """Each set's risk (NaN for a failed fit), and the score by which it climbs."""
        distribution, learner = self.problem.distribution, self.problem.learner
        risks, W, b = self._fit_batch() if is_batched(learner) else self._fit_each()
        scores = np.nan_to_num(risks, nan=math.inf)
        if isinstance(distribution, Shattered):
            scores = np.round(scores, 9) + _TIE_BREAK * self._scarcity(distribution)
        elif (flawless := scores < distribution.bayes_risk + _TIE_BREAK).any():
            # Inside a margin all rules tie. Rank them by their risk without it, and by imbalance.
            tilt = Halfspace(d=distribution.d).line_disagreement(W[flawless], b[flawless])
            scores[flawless] = tilt + 1e-3 * np.abs(self.y[flawless].mean(axis=1)) - 2
        return risks, scores

    def _fit_each(self) -> tuple[Floats, Floats, Floats]:
        """Each set's risk, and its hyperplane (W, b) where a linear learner is flawless."""
        learner, risks = self.problem.learner, np.empty(POPULATION)
        W, b = np.zeros((POPULATION, self.problem.distribution.d)), np.zeros(POPULATION)
        for member, world in enumerate(self.worlds):
            seed = int(self.rng.integers(2**31))
            fitted = learner.fit_ladder(self.X[member], self.y[member], [self.n], seed)
            (risks[member],) = exact_risks(world, learner, fitted)
            self.statuses[fitted.fits[0].status] += 1
            if learner.linear and risks[member] < world.bayes_risk + _TIE_BREAK:
                (W[member],), (b[member],) = fitted.lines([0])
        return risks, W, b

    def _fit_batch(self) -> tuple[Floats, Floats, Floats]:
        """The same, all at once."""
        from ksvm_exp.svm.ladder import solve_linear_batch

        assert isinstance(self.problem.learner, SVM)
        W, b, statuses = solve_linear_batch(self.X, self.y, float(self.problem.learner.C))
        self.statuses.update(statuses.tolist())
        usable = np.flatnonzero(~np.isin(statuses, FAILED_STATUSES))
        risks = np.full(POPULATION, np.nan)
        for members in [usable] if self.one_world and len(usable) else usable[:, None]:
            world = self.worlds[members[0]]
            assert is_solved(world)
            risks[members] = world.risk_from(world.line_disagreement(W[members], b[members]))
        return risks, W, b

    def _scarcity(self, distribution: Shattered) -> Floats:
        """In [0, 1], and higher the nearer the seen atoms are to going unseen.

        The risk moves in steps, each too rare to take at once. This ranks the sets within a step.
        """
        atoms = distribution.d + 1
        seen = distribution.atoms_of(self.X) + atoms * np.arange(POPULATION)[:, None]
        counts = np.bincount(seen.ravel(), minlength=atoms * POPULATION).reshape(POPULATION, atoms)
        return np.where(counts > 0, 1 / np.maximum(counts, 1) ** 2, 1).mean(axis=1)
