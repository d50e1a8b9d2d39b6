"""The columns of the calibration matrix: one small study for each condition, with its truth."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from ksvm_exp.calibration import learners, truths
from ksvm_exp.config.study import read_config
from ksvm_exp.store.schema import CellInfo
from ksvm_exp.study.cells import Cell, digest
from ksvm_exp.study.expand import make_study
from ksvm_exp.trial.problem import TestSize


@dataclass(frozen=True)
class Column:
    name: str
    study: str  # as on the command line
    truth: Callable[[CellInfo, int], truths.Truth]  # of a cell, and its learner's stride
    fit: learners.FitLines | None = None  # a quicker way to fit, in place of the study's learner
    has_ratio: bool = False  # whether a second learner fits every second point of the first cell
    test_size: int | None = None  # to score on so many test points, although the risk is exact
    hides_best_risk: bool = False  # so that the learner's limit must stand in
    share: float = 1.0  # of the repeats, for a column that is slow


_HARD_LINE = "kernel=linear learner.svm.C=inf"
_THRESHOLD = f"{_HARD_LINE} distribution=threshold trials=200"
_LINEAR_MODEL = "distribution=gaussian_linear learner=least_squares"
_TEN_D = f"{_LINEAR_MODEL} trials=200 d=10 eps=[0.4,0.2,0.1] delta=[0.1,0.05] n.min=32"
_THREE_D = f"{_LINEAR_MODEL} d=[4,8,16] eps=[0.25,0.16,0.1] delta=0.2 trials=40 n.min=18"
_SHATTERED = f"{_HARD_LINE} distribution=shattered eps=0.05 delta=0.1"
_TABLE = (
    "distribution=table distribution.table.path={table} distribution.table.scale=false "
    "learner=least_squares eps=[0.28,0.2,0.14] delta=0.2 trials=60 n.min=16 n.max=256"
)

_FOUR_DELTAS = f"{_LINEAR_MODEL} d=2 eps=0.05 delta=[0.5,0.2,0.05,0.02] trials=400 n.min=16"
_RAYS = f"{_HARD_LINE} trials=200 distribution=rays distribution.rays.mass=0.155"

_smooth = partial(Column, truth=truths.least_squares, fit=learners.normal_equations, has_ratio=True)
_stepped = partial(Column, truth=truths.shattered, fit=learners.seen_axes, has_ratio=True)
_threshold = partial(Column, truth=truths.threshold)


def _loss_columns(loss: str, eps: str, test_size: int) -> tuple[Column, Column]:
    study = (
        "distribution=logit distribution.logit.prevalence=0.4 learner=logistic d=4 "
        f"loss={loss} eps={eps} delta=0.2 trials=30 n.min=45 n.max=362"
    )
    exact = Column(loss, study, truths.logit, learners.discriminant)
    return exact, replace(exact, name=f"{loss}_test_set", test_size=test_size)


MATRIX = (
    _smooth("exact", _THREE_D),
    _smooth("test_noise", _THREE_D, test_size=8),
    _smooth("limit", f"{_THREE_D} n.max=400", hides_best_risk=True),
    _smooth("coarse", f"{_THREE_D} n.values=[18,54,162,486]"),
    _smooth("precision", f"{_THREE_D} d=6 trials=20 precision=0.2 max_trials=400"),
    _smooth("focus", f"{_THREE_D} d=[4,8] eps=[0.25,0.16,0.06] trials=64 focus=true"),
    _smooth("four_deltas", _FOUR_DELTAS, has_ratio=False),
    _stepped("steps", f"{_SHATTERED} d=[8,16,32] eps=[0.1,0.05] delta=0.2 trials=24 n.min=23"),
    _stepped("coarse_steps", f"{_SHATTERED} d=[32,64,128] trials=40 n.values=[10,100,1000]"),
    Column(
        "span",
        f"{_HARD_LINE} distribution=margin distribution.margin.margin=0.2 d=[1e7,1e8,1e9] "
        "eps=0.2 delta=0.2 trials=24 n.min=6 n.max=32",
        truths.margin_in_huge_d,
    ),
    _smooth("table", f"{_TABLE} distribution.table.ignore=group", truth=truths.table),
    _smooth(
        "grouped_table",
        f"{_TABLE} distribution.table.groups=group",
        truth=partial(truths.table, group_size=truths.GROUP_SIZE),
    ),
    *_loss_columns("balanced", "[0.04,0.034,0.028]", test_size=300),
    *_loss_columns("log", "[0.05,0.035,0.025]", test_size=50),
    *_loss_columns("brier", "[0.017,0.013,0.01]", test_size=50),
    *_loss_columns("auc", "[0.03,0.022,0.016]", test_size=100),
    *_loss_columns("slope", "[0.36,0.31,0.27]", test_size=100),
)
COLUMNS = (
    *MATRIX,
    # These fit the shipped learners themselves, and take longer.
    _threshold("threshold", f"{_THRESHOLD} eps=[0.05,0.02,0.01] delta=[0.1,0.05]"),
    Column("shattered", f"{_SHATTERED} trials=200 d=[8,32] n.min=32", truths.shattered),
    _threshold("test_set", f"{_THRESHOLD} eps=[0.05,0.02] delta=[0.1,0.05]", test_size=4000),
    _threshold("rare_delta", f"{_THRESHOLD} eps=[0.05,0.04] delta=[1e-4,1e-6]", share=40 / 300),
    Column("rays", f"{_RAYS} d=4 eps=0.05 delta=0.1 n.min=64", truths.rays, share=100 / 300),
    Column("least_squares", _TEN_D, truths.least_squares),
    Column("least_squares_test_set", _TEN_D, truths.least_squares, test_size=4096),
)


@cache
def cells_of(column: Column) -> list[Cell]:
    """Build the column's cells, once in each process. A repeat changes only their seed."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        rows = pd.DataFrame(truths.table_rows()).add_prefix("x")
        rows.insert(0, "group", [f"g{k}" for k in np.arange(len(rows)) // truths.GROUP_SIZE])
        rows.to_csv(table, index=False)
        # A later override replaces an earlier one of the same key.
        overrides = dict(each.split("=", 1) for each in column.study.split())
        argv = [f"{key}={text.format(table=table)}" for key, text in overrides.items()]
        built = make_study(read_config([*argv, "n_jobs=1", f"out={Path(folder, 'run')}"])).cells
    cells = [_adapted(column, cell, stride=1) for cell in built]
    return [*cells, _adapted(column, built[0], stride=2)] if column.has_ratio else cells


def _adapted(column: Column, cell: Cell, stride: int) -> Cell:
    info, problem = cell.info, cell.problem
    if column.fit is not None or stride > 1:
        stand_in = learners.StandIn(problem.learner, column.fit, stride)
        problem = replace(problem, learner=stand_in, given_objective=problem.objective)
    if stride > 1:
        labels = info.labels | {"learner": "every_second_point"}
        info = replace(info, id=digest(info.id, stride), family=digest(info.family), labels=labels)
    if column.test_size is not None:
        problem = replace(problem, test_size=TestSize(column.test_size, column.test_size))
        info = replace(info, exact=False)
    if column.hides_best_risk:
        info = replace(info, best_risk=None, best_risk_source="learner_limit")
    return replace(cell, info=info, problem=problem, fit_id=info.id)
