"""Real tables for the backtest. Each is large enough to stand for its own population."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from ksvm_exp.calibration.backtest import PILOT_ROWS, TRUE_SIZES
from ksvm_exp.errors import InputError
from ksvm_exp.learners.guarded import caught_warnings, seeded
from ksvm_exp.planning.learner import PlanLearner, choose_learner
from ksvm_exp.planning.metrics import METRICS
from ksvm_exp.planning.preparation import check_label
from ksvm_exp.tables.sources import load_table
from ksvm_exp.tables.table import Table

Floats = NDArray[np.float64]

_FEWEST_ROWS = 4 * PILOT_ROWS  # for a true answer of twice the pilot
_MOST_ROWS = 12_000  # more would only slow the scoring
_PARTS, _FITS_A_PART = 3, 10
# The truth is scored by scikit-learn: its scorer, and the score that stands for no error.
_SCORERS = {
    "error": ("accuracy", 1),
    "auc": ("roc_auc", 1),
    "rmse": ("neg_root_mean_squared_error", 0),
    "mae": ("neg_mean_absolute_error", 0),
}


@dataclass(frozen=True)
class RealTable:
    name: str
    learner: PlanLearner
    metric: str
    table: Table  # shuffled, with no two rows alike

    def draw_pilot(self, rng: np.random.Generator) -> Table:
        return _rows_of(self.table, rng.permutation(self.table.rows)[:PILOT_ROWS])

    def true_errors(self, pilots: int, rng: np.random.Generator) -> dict[int, Floats]:
        """Each third of the table tests ten fits to rows from the other two."""
        rows = np.arange(self.table.rows)
        sizes = [n for n in TRUE_SIZES if 2 * n <= len(rows)]
        errors = np.empty((_PARTS, _FITS_A_PART, len(sizes)))
        for part, test in enumerate(np.array_split(rows, _PARTS)):
            for fit in range(_FITS_A_PART):
                order = rng.permutation(np.setdiff1d(rows, test))
                seed = part * _FITS_A_PART + fit
                errors[part, fit] = [self._error(order[:n], test, seed) for n in sizes]
        return {n: fresh_errors(errors[:, :, k], n, len(rows)) for k, n in enumerate(sizes)}

    def _error(self, train: NDArray[np.intp], test: NDArray[np.intp], seed: int) -> float:
        X, X_test = self.learner.features(self.table, train, test)
        y = self.table.y
        spread = y[train].std() if self.learner.standardise_label else 1
        if self.learner.standardise_label:
            y = (y - y[train].mean()) / spread
        scorer, perfect = _SCORERS[self.metric]
        with caught_warnings():
            model = seeded(self.learner.estimator, seed).fit(X, y[train])
            return float(spread * (perfect - get_scorer(scorer)(model, X_test, y[test])))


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
    if metric not in _SCORERS:
        raise InputError(f"metric={metric} has no backtest. Choose from: {', '.join(_SCORERS)}.")
    chosen = [choose_learner(name, metric) for name in learners]
    populations, left_out = [], []
    for path in _files(places):
        name = path.name.partition(".")[0]
        try:
            table = _population(path, metric, np.random.default_rng([seed, crc32(name.encode())]))
        except InputError as error:
            left_out.append(f"{path.name} is left out: {error}")
            continue
        populations += [RealTable(f"{name}, {each.name}", each, metric, table) for each in chosen]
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


def _population(path: Path, metric: str, rng: np.random.Generator) -> Table:
    label_kind: Any = "number" if METRICS[metric].numeric_label else "classes"
    table, _ = load_table(path, label_kind=label_kind)
    distinct = np.flatnonzero(~pd.DataFrame(table.X).duplicated())
    if len(distinct) < _FEWEST_ROWS:
        raise InputError(f"it has {len(distinct):,} distinct rows, and needs {_FEWEST_ROWS:,}.")
    table = _rows_of(table, rng.permutation(distinct)[:_MOST_ROWS])
    check_label(_rows_of(table, np.arange(PILOT_ROWS)), metric)
    return table


def _rows_of(table: Table, rows: NDArray[np.intp]) -> Table:
    return replace(table, X=table.X[rows], y=table.y[rows], groups=np.arange(len(rows)))
