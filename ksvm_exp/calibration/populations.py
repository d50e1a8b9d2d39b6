"""What `plan` is backtested on: sources of rows whose true learning curve can be measured.

None of the synthetic problems was tuned on. A real table must be large enough to stand for its
own population.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.learners.guarded import caught_warnings, seeded
from ksvm_exp.losses import Floats
from ksvm_exp.planning.api import check_label
from ksvm_exp.planning.learner import PlanLearner, Rows, choose_learner
from ksvm_exp.planning.question import METRICS
from ksvm_exp.tables.sources import load_table
from ksvm_exp.tables.table import Table

Sample = tuple[Floats, Rows]

PILOT_ROWS = 500
TRUE_SIZES = (250, PILOT_ROWS, 1000, 2000, 4000)
PAIRED_SIZES = (100, 200, 400)  # rungs of a pilot at which learners' differences are judged too
_TEST_ROWS = 20_000  # of a synthetic problem
_FEWEST_ROWS = 4 * PILOT_ROWS  # for a true answer of twice the pilot
_MOST_ROWS = 12_000  # more would only slow the scoring
_PARTS, _FITS_A_PART = 3, 10


@dataclass(frozen=True)
class SyntheticProblem:
    source: str
    sample: Callable[[int, Generator], Sample]
    learner: PlanLearner
    metric: str = "error"

    def draw_pilot(self, rng: Generator) -> Table:
        X, y = self.sample(PILOT_ROWS, rng)
        names = [f"column_{k + 1}" for k in range(X.shape[1])]
        return Table(X, y, np.arange(y.max() + 1), names, groups=np.arange(len(y)))

    def true_errors(self, pilots: int, rng: Generator) -> dict[int, Floats]:
        """Score fits to fresh rows, with none of `plan`'s code. More pilots get more fits."""
        fits = min(10 + 10 * pilots, 200)
        test = self.sample(_TEST_ROWS, rng)
        pipeline = make_pipeline(StandardScaler(), self.learner.estimator)

        def error(n: int) -> float:
            model = seeded(pipeline, int(rng.integers(2**31)))
            return 1 - model.fit(*self.sample(n, rng)).score(*test)

        return {n: np.array([error(n) for _ in range(fits)]) for n in TRUE_SIZES}


def _labelled(X: Floats, positive: NDArray, noise: float, rng: Generator) -> Sample:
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


_QUADRATIC = make_pipeline(PolynomialFeatures(2), RidgeClassifier())
_WIDE_CLUSTERS = partial(clusters, d=80, classes=4, each=1, gap=0.25)
SYNTHETIC_PROBLEMS = (
    SyntheticProblem("rules", rules, PlanLearner(ExtraTreesClassifier(8), "trees")),
    SyntheticProblem("waveform", waveform, PlanLearner(DecisionTreeClassifier(), "tree")),
    SyntheticProblem("spirals", spirals, PlanLearner(KNeighborsClassifier(3), "knn")),
    SyntheticProblem("survey", survey, PlanLearner(LogisticRegression(max_iter=1000), "logistic")),
    SyntheticProblem("saddle", saddle, PlanLearner(_QUADRATIC, "quadratic")),
    SyntheticProblem("wide clusters", _WIDE_CLUSTERS, PlanLearner(GaussianNB(), "naive Bayes")),
)


def _brier(y: Rows, logs: Floats) -> float:
    classes = logs.shape[1]
    total = classes * metrics.mean_squared_error(np.eye(classes)[y], np.exp(logs))
    return float(total / 2 if classes == 2 else total)


# The truth is scored by scikit-learn, from the labels and the learner's response.
_TRUE_ERRORS: dict[str, Callable[[Any, Any], float]] = {
    "error": metrics.zero_one_loss,
    "balanced": lambda y, labels: 1 - metrics.balanced_accuracy_score(y, labels),
    "auc": lambda y, scores: 1 - metrics.roc_auc_score(y, scores),
    "log": lambda y, logs: metrics.log_loss(y, np.exp(logs), labels=range(logs.shape[1])),
    "brier": _brier,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
}


@dataclass(frozen=True)
class RealTable:
    source: str
    learner: PlanLearner
    metric: str
    table: Table  # shuffled, with no two rows alike

    def draw_pilot(self, rng: Generator) -> Table:
        return _rows_of(self.table, rng.permutation(self.table.rows)[:PILOT_ROWS])

    def true_errors(self, pilots: int, rng: Generator) -> dict[int, Floats]:
        """Each third of the table tests ten fits to rows from the other two."""
        rows = np.arange(self.table.rows)
        sizes = [n for n in (*TRUE_SIZES, *PAIRED_SIZES) if 2 * n <= len(rows)]
        errors = np.empty((_PARTS, _FITS_A_PART, len(sizes)))
        for part, test in enumerate(np.array_split(rows, _PARTS)):
            for fit in range(_FITS_A_PART):
                order = rng.permutation(np.setdiff1d(rows, test))
                seed = part * _FITS_A_PART + fit
                errors[part, fit] = [self._error(order[:n], test, seed) for n in sizes]
        return {n: fresh_errors(errors[:, :, k], n, len(rows)) for k, n in enumerate(sizes)}

    def _error(self, train: Rows, test: Rows, seed: int) -> float:
        estimator, kind = seeded(self.learner.estimator, seed), METRICS[self.metric].scorer.response
        with caught_warnings():
            response = self.learner.respond(estimator, self.table, train, test, kind)
            return float(_TRUE_ERRORS[self.metric](self.table.y[test], response))


def fresh_errors(errors: Floats, n: int, rows: int) -> Floats:
    """What fresh training sets would score on all the rows, from scores of shape (parts, fits).

    Each part's own level is taken off. The scatter that is left is too small, since it is about
    the part's own mean and since its training sets overlap, and is widened to make up for both.
    """
    parts, fits = errors.shape
    overlap = n / (rows * (parts - 1) / parts)
    scatter = errors - errors.mean(axis=1, keepdims=True)
    return (errors.mean() + scatter * np.sqrt(fits / (fits - 1) / (1 - overlap))).ravel()


def real_tables(
    places: Sequence[str], learners: Sequence[str], metric: str, seed: int
) -> tuple[list[RealTable], list[str]]:
    """Each table in these files and folders with each learner, and why others are left out."""
    if metric not in _TRUE_ERRORS:
        raise InputError(f"metric={metric} is unknown. {suggest(metric, _TRUE_ERRORS)}")
    chosen = [choose_learner(name, metric) for name in learners]
    populations, left_out = [], []
    for path in _files(places):
        name = path.name.partition(".")[0]
        try:
            table = _population(path, metric, np.random.default_rng([seed, crc32(name.encode())]))
        except InputError as error:
            left_out.append(f"{path.name} is left out: {error}")
            continue
        populations += [RealTable(name, each, metric, table) for each in chosen]
    if not populations:
        raise InputError("\n".join(["tables= holds no table for a backtest.", *left_out]))
    return populations, left_out


def _files(places: Sequence[str]) -> list[Path]:
    files = []
    for place in places:
        path = Path(place).expanduser()
        if not path.exists():
            raise InputError(f"tables={place} does not exist. Give a folder, or a list of files.")
        files += sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return [path for path in files if path.is_file()]


def _population(path: Path, metric: str, rng: Generator) -> Table:
    label_kind: Any = "number" if METRICS[metric].numeric_label else "classes"
    table, _ = load_table(path, label_kind=label_kind)
    distinct = np.flatnonzero(~pd.DataFrame(table.X).duplicated())
    if len(distinct) < _FEWEST_ROWS:
        raise InputError(f"it has {len(distinct):,} distinct rows, and needs {_FEWEST_ROWS:,}.")
    table = _rows_of(table, rng.permutation(distinct)[:_MOST_ROWS])
    check_label(_rows_of(table, np.arange(PILOT_ROWS)), metric)
    return table


def _rows_of(table: Table, rows: Rows) -> Table:
    return replace(table, X=table.X[rows], y=table.y[rows], groups=np.arange(len(rows)))
