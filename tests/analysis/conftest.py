"""Cells whose rows are made by hand or drawn from a known law, with no learner."""

import hashlib
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ksvm_exp.analysis.cell_results import CellResults
from ksvm_exp.store.schema import TABLES, CellInfo, RowRequest

_EMPTY = {name: schema.empty_table().to_pandas() for name, schema in TABLES.items()}


def _fit_rows(risks, rungs, errors):
    trial, n = np.meshgrid(np.arange(len(risks)), np.array(rungs, dtype=int), indexing="ij")
    columns = {"trial": trial, "n": n, "risk": risks, "risk_se": np.broadcast_to(errors, n.shape)}
    rest = dict.fromkeys(["train_risk", "n_support", "gap", "margin", "test_size"], np.nan)
    rest |= {"status": "optimal", "error": None}
    return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()} | rest)


def _hex(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _known_cell(
    risks, rungs, errors=0.0, *, d=1, learner="a", limits=None, limit_n=10**9, fewer=(), **fields
):
    """A cell with these risks (trials, rungs). Its Lp(H) is 0, unless `limits` stand in for it."""
    rungs = [int(n) for n in rungs]
    labels = {"distribution": "known", "kernel": "none", "learner": learner, "d": d}
    plain = dict.fromkeys(["only_eps", "floor_risk", "radius", "vc_dimension", "formula"])
    plain |= dict.fromkeys(
        ["inseparable", "exact", "stepwise", "linear", "svm", "hard_margin"], False
    )
    plain |= {"code": "", "bayes_risk": 0.0, "separation": 0.0, "best_risk_source": "bayes"}
    plain |= {"id": _hex(d, learner, fields), "family": learner, "sample": _hex(d)}
    plain |= {"labels": labels, "best_risk": 0.0 if limits is None else None}
    tables = _EMPTY | {"trials": _fit_rows(risks, rungs, errors)}
    request = {"ladder": tuple(rungs), "trials": len(risks), "fewer_trials": tuple(fewer)}
    if limits is not None:
        tables["limits"] = _fit_rows(np.array(limits)[:, None], [limit_n], 0.0)
        request |= {"limit_n": limit_n, "limit_trials": len(limits)}
    rows = SimpleNamespace(of=lambda table, cell: tables[table])
    return CellResults(CellInfo(**plain | fields), RowRequest(**request), rows, None)


@pytest.fixture(scope="session")
def known_cell():
    return _known_cell
