"""What N is drawn against."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ksvm_exp.analysis.evidence import Floats
from ksvm_exp.analysis.names import is_distribution_key
from ksvm_exp.report.content import PARAMETER_FIGURES, Content


@dataclass(frozen=True)
class Axis:
    figure: str
    label: str
    column: str
    along: tuple[str, ...]  # the columns that vary along it
    law: str | None = None
    position: Callable[[Floats], Floats] = np.asarray
    logarithmic: bool = True
    categories: tuple[object, ...] = ()  # for values that have no place on a line
    notes: tuple[str, ...] = ()

    def positions(self, rows: pd.DataFrame) -> Floats:
        if self.categories:
            return np.array([self.categories.index(v) for v in rows[self.column]], dtype=float)
        return self.position(rows[self.column].to_numpy(float))


EPS = Axis("n_vs_eps", "1/ε", "eps", ("eps",), "power_eps", np.reciprocal)
D = Axis("n_vs_d", "dimension d", "d", ("d",), "power_d")
DELTA = Axis(
    "n_vs_delta", "ln(1/δ)", "delta", ("delta",), "power_delta", lambda p: -np.log(p), False
)


def further_axes(content: Content) -> list[Axis]:
    """The number of features, R²/γ² and the other swept parameters, where the run has them."""
    if content.tables["complexity"]["n_star"].isna().all():
        return []
    growth = content.tables["growth"]
    laws = set(growth["law"])
    parameters = [key for key in content.telling_keys if "." in key]
    cells, axes = content.cells, []
    if "power_features" in laws:
        finite = cells.dropna(subset="features")
        along = tuple(k for k in parameters if k.startswith("kernel.") and finite[k].notna().any())
        axes.append(
            Axis("n_vs_features", "number of features", "features", along, "power_features")
        )
    if "power_margin" in laws:
        fitted = growth[growth["law"] == "power_margin"]
        # A law leaves empty the keys that it runs over.
        along = tuple(k for k in parameters if is_distribution_key(k) and fitted[k].isna().all())
        axes.append(Axis("n_vs_margin", "R²/γ²", "margin_ratio", along, "power_margin"))
    runs = [part for _, part in cells.groupby("run")] if "run" in cells else [cells]
    swept = [
        key
        for key in parameters
        if any(run[key].nunique() > 1 for run in runs) and all(key not in a.along for a in axes)
    ]
    named = zip(PARAMETER_FIGURES, swept, strict=False)
    axes += [_parameter_axis(name, key, cells[key].dropna()) for name, key in named]
    if left := swept[len(PARAMETER_FIGURES) :]:
        axes[-1] = replace(axes[-1], notes=(f"There is no such figure for {', '.join(left)}.",))
    return axes


def _parameter_axis(figure: str, key: str, values: pd.Series) -> Axis:
    values = values.infer_objects()
    if not pd.api.types.is_numeric_dtype(values):
        return Axis(figure, key, key, (key,), logarithmic=False, categories=tuple(values.unique()))
    if not np.isfinite(values).all():
        ordered = tuple(sorted(values.unique()))
        return Axis(figure, key, key, (key,), logarithmic=False, categories=ordered)
    return Axis(figure, key, key, (key,), logarithmic=0 < 10 * values.min() <= values.max())
