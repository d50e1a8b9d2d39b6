"""A published table beside our own measurement of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ksvm_exp.analysis.grid import Grid, Record
from ksvm_exp.analysis.measured import Measured

SOURCE = "Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, Table 12.2"
# Mean test error on the skin of the orange, by d and polynomial degree.
_ORANGE = {
    4: {1: 0.450, 2: 0.078, 5: 0.180, 10: 0.230},
    10: {1: 0.472, 2: 0.152, 5: 0.370, 10: 0.434},
}
_COLUMNS = ["n", "mean_risk", "mean_risk_se", "published_risk", "trials", "failed", "source"]


def published_table(grid: Grid) -> pd.DataFrame:
    """As in the book, each trial takes the C with the least test error, of those swept."""
    return grid.table(_records(grid), _COLUMNS)


def _records(grid: Grid) -> Iterator[Record]:
    groups: dict[tuple[object, ...], list[Measured]] = {}
    for measured in grid.cells:
        cell = measured.cell
        if cell.facts.get("published") == "orange" and cell.svm and measured.complete:
            others = tuple(item for item in cell.labels.items() if not item[0].endswith(".C"))
            groups.setdefault(others, []).append(measured)
    for cells in groups.values():
        labels = cells[0].cell.labels
        degree = {"linear": 1, "poly": labels.get("kernel.poly.degree")}.get(labels["kernel"])
        if (published := _ORANGE.get(labels["d"], {}).get(degree or 0)) is None:
            continue
        rows = pd.concat([measured.trials for measured in cells])
        best = rows[rows["n"].isin((100, 200))].groupby(["n", "trial"])["risk"].min()
        for n, risks in best.groupby("n"):
            yield grid.keys_of(*cells) | {
                "n": n,
                "mean_risk": risks.mean(),
                "mean_risk_se": risks.sem(),
                "published_risk": published,
                "trials": len(risks),
                "failed": int(np.isnan(risks).sum()),
                "source": SOURCE,
            }
