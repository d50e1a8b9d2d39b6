"""Analyses of rows that are drawn from known laws, so that nothing has to be trained."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ksvm_exp.analysis.grid import Grid
from ksvm_exp.analysis.results import analyse
from ksvm_exp.report.data import ReportData
from ksvm_exp.store.reader import StoredRun
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import TABLES, CellInfo, RowRequest

LADDER = {"min": 4, "max": 1024, "ratio": 2**0.5, "values": None}


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


class Cell:
    """A cell whose risk at N is `scale`·E/N, for one standard exponential E a trial.

    Each fit scatters about that by 3%. Its N(ε, δ) is scale·ln(1/δ)/ε. A function as `scale`
    gives the risk from E and N instead.
    `columns` fills further columns of its rows. If `full` is given, only those rungs have all the
    trials, as in a focused run. Other keywords are fields of its CellInfo.
    """

    def __init__(self, scale, labels=None, top=1024, trials=200, columns=None, full=None, **fields):
        usual = {"distribution": "ball", "kernel": "none", "learner": "svm", "d": 2}
        labels = usual | (labels or {})
        plain = dict.fromkeys(["only_eps", "floor_risk", "radius", "vc_dimension", "formula"])
        plain |= dict.fromkeys(["inseparable", "stepwise", "linear", "svm", "hard_margin"], False)
        plain |= {"bayes_risk": 0.0, "best_risk": 0.0, "best_risk_source": "bayes", "exact": True}
        self.info = CellInfo(
            id=digest(labels),
            labels=labels,
            family=digest(labels | {"d": None}),
            sample=digest(labels["distribution"], labels["d"]),
            code="",
            **{"separation": 0.0} | plain | fields,
        )
        ladder = tuple(n for n in (round(4 * 2 ** (k / 2)) for k in range(30)) if n <= top)
        fewer = tuple((n, 8) for n in ladder if full and n not in full)
        self.request = RowRequest(ladder=ladder, trials=trials, fewer_trials=fewer)
        # The quantiles of E in a random order, so that the estimates are close to the law's.
        order = np.random.default_rng(int(self.info.sample, 16)).permutation(trials)
        draws = np.repeat(-np.log((order + 0.5) / trials), len(ladder))
        draws *= np.random.default_rng(int(self.info.id, 16)).lognormal(0, 0.03, len(draws))
        n = np.tile(ladder, trials)
        risk = scale(draws, n) if callable(scale) else scale * draws / n
        rows = pd.DataFrame({"trial": np.repeat(range(trials), len(ladder)), "n": n, "risk": risk})
        rows = rows.assign(**{"risk_se": 0.0, "status": "ok", "test_size": 0} | (columns or {}))
        rows = rows.assign(**{name: None for name in TABLES["trials"].names if name not in rows})
        self.rows = pa.Table.from_pandas(rows, TABLES["trials"])


class Report:
    """An analysis with its findings by kind. Every finding and warning must have a sentence."""

    def __init__(self, data):
        self.data, self.tables = data, data.tables
        warnings = [warning for run in data.runs.values() for warning in run.warnings]
        self.all = [*data.found, *warnings]
        self.sentences = dict(zip(self.all, [*data.findings, *data.warnings], strict=True))

    def every(self, kind):
        return [finding for finding in self.all if finding.kind is kind]

    def one(self, kind):
        (finding,) = self.every(kind)
        return finding

    def text(self, kind):
        return self.sentences[self.one(kind)]


def made_up(
    *cells, eps=(0.1,), delta=(0.2,), best_risk=None, ladder=None, precision=None, **manifest
):
    rows = Rows()
    for cell in cells:
        rows.add("trials", cell.info.id, cell.rows)
    manifest = {
        "state": "finished",
        "seed": 7,
        "versions": {"ksvm_exp": "1.0"},
        "numerical_packages": [{}],
        "swept": [],
        "cells": [asdict(cell.info) for cell in cells],
        "scopes": {cell.info.id: asdict(cell.request) for cell in cells},
    } | manifest
    run = StoredRun(Path("made_up"), manifest, rows, [])
    config = {"n": LADDER | (ladder or {}), "precision": precision, "question": "?"}
    return analyse(run, config, "", Grid.of(run, eps, delta, best_risk))


@pytest.fixture(scope="session")
def cell():
    return Cell


@pytest.fixture(scope="session")
def report():
    """Report on made-up cells; or on several runs of them, given as lists by name."""

    def of(*cells, runs=None, **keys):
        if runs is None:
            return Report(ReportData.of(made_up(*cells, **keys)))
        return Report(ReportData.of_several({n: made_up(*c, **keys) for n, c in runs.items()}))

    return of
