"""Synthetic problems for the backtest, which needs no files for them. None was tuned on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ksvm_exp.calibration.backtest import PILOT_ROWS, TRUE_SIZES
from ksvm_exp.learners.guarded import seeded
from ksvm_exp.planning.learner import PlanLearner
from ksvm_exp.tables.table import Table

Sample = tuple[NDArray[np.float64], NDArray[np.intp]]

_TEST_ROWS = 20_000


@dataclass(frozen=True)
class SyntheticProblem:
    name: str
    sample: Callable[[int, Generator], Sample]
    estimator: Any
    metric: str = "error"

    @property
    def learner(self) -> PlanLearner:
        return PlanLearner(self.estimator, self.name)

    def draw_pilot(self, rng: Generator) -> Table:
        X, y = self.sample(PILOT_ROWS, rng)
        names = [f"column_{k + 1}" for k in range(X.shape[1])]
        return Table(X, y, np.arange(y.max() + 1), names, groups=np.arange(len(y)))

    def true_errors(self, pilots: int, rng: Generator) -> dict[int, NDArray[np.float64]]:
        """Of fits to fresh rows, the more the more pilots. None of `plan`'s code is used."""
        fits = min(10 + 10 * pilots, 200)
        test = self.sample(_TEST_ROWS, rng)
        pipeline = make_pipeline(StandardScaler(), self.estimator)

        def error(n: int) -> float:
            model = seeded(pipeline, int(rng.integers(2**31)))
            return 1 - model.fit(*self.sample(n, rng)).score(*test)

        return {n: np.array([error(n) for _ in range(fits)]) for n in TRUE_SIZES}


def _labelled(X: NDArray[np.float64], positive: NDArray, noise: float, rng: Generator) -> Sample:
    return X, (positive ^ (rng.random(len(X)) < noise)).astype(np.intp)


def clusters(n: int, rng: Generator, d: int, classes: int, each: int, gap: float) -> Sample:
    """Each class is a mixture of `each` Gaussians, whose centres are fixed once and for all."""
    centres = np.random.default_rng([d, classes, each]).normal(size=(classes * each, d)) * gap
    cluster = rng.integers(len(centres), size=n)
    return centres[cluster] + rng.normal(size=(n, d)), (cluster % classes).astype(np.intp)


def waveform(n: int, rng: Generator) -> Sample:
    """After Breiman: each of three classes mixes two of three triangular waves, plus noise."""
    waves = np.maximum(6 - np.abs(np.arange(21) - np.array([[6], [10], [14]])), 0)
    y, share = rng.integers(3, size=n).astype(np.intp), rng.random((n, 1))
    return share * waves[y] + (1 - share) * waves[(y + 1) % 3] + rng.normal(size=(n, 21)), y


def spirals(n: int, rng: Generator) -> Sample:
    y, turn = rng.integers(2, size=n).astype(np.intp), 6 * np.pi * np.sqrt(rng.random(n))
    X = turn[:, None] * np.column_stack([np.cos(turn + np.pi * y), np.sin(turn + np.pi * y)])
    return X + rng.normal(scale=0.7, size=(n, 2)), y


def survey(n: int, rng: Generator) -> Sample:
    """Forty yes/no answers of falling importance, and a label that they only make likelier."""
    X = (rng.random((n, 40)) < 0.3).astype(float)
    score = (X - 0.3) @ (6 * (-1) ** np.arange(40) / np.sqrt(np.arange(1, 41)))
    return _labelled(X, score + rng.logistic(size=n) > 2, 0, rng)


def saddle(n: int, rng: Generator) -> Sample:
    X = rng.uniform(-1, 1, (n, 7))
    return _labelled(X, X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] > 0.3 * X[:, 4], 0.01, rng)


def rules(n: int, rng: Generator) -> Sample:
    """Three rules on skewed amounts, among columns that do not matter."""
    X = rng.lognormal(size=(n, 12))
    a, b, c, d, e = X.T[:5]
    return _labelled(X, (a > 2 * b) | (c > 1.5) & (d < 1) | (e > 5), 0, rng)


SYNTHETIC_PROBLEMS = (
    SyntheticProblem("rules, trees", rules, ExtraTreesClassifier(n_estimators=8)),
    SyntheticProblem("waveform, tree", waveform, DecisionTreeClassifier()),
    SyntheticProblem("spirals, knn", spirals, KNeighborsClassifier(3)),
    SyntheticProblem("survey, logistic", survey, LogisticRegression(max_iter=1000)),
    SyntheticProblem(
        "saddle, quadratic", saddle, make_pipeline(PolynomialFeatures(2), RidgeClassifier())
    ),
    SyntheticProblem(
        "wide clusters, naive Bayes",
        partial(clusters, d=80, classes=4, each=1, gap=0.25),
        GaussianNB(),
    ),
)
