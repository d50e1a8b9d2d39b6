"""Whether a learning curve rises, and whether it follows its prediction, in sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ksvm_exp.analysis.evidence import ROUNDING
from ksvm_exp.analysis.names import Names
from ksvm_exp.analysis.wording import plain_number

PREDICTIONS = {"exact": "exact mean risk", "spectrum": "prediction from the kernel's spectrum"}
_FEWEST_TRIALS = 20  # for a 95% quantile
_LARGEST_ERROR = 0.1  # of a mean excess that is held against its prediction, as a share of it


def rises(curve: pd.DataFrame, names: Names) -> Iterator[str]:
    """The highest rise of a median risk to well above the 95% quantile at a smaller size."""
    found = []
    for cell, rows in curve.dropna(subset="risk_q50").groupby("cell", sort=False):
        n, median, high = rows[["n", "risk_q50", "risk_q95"]].to_numpy(float).T
        risen = median > 1.1 * np.minimum.accumulate(high) + ROUNDING
        if risen.any() and rows["trials"].min() >= _FEWEST_TRIALS:
            peak = np.flatnonzero(risen)[median[risen].argmax()]
            start = median[:peak].argmin()
            sentence = (
                f"on {names.subject(str(cell))} at d={plain_number(rows['d'].iloc[0])}, the median "
                f"risk rises from {median[start]:.3g} at N={n[start]:,.0f} to {median[peak]:.3g} "
                f"at N={n[peak]:,.0f}"
            )
            found.append((median[peak] - median[start], sentence))
    if found:
        others = f" It rises in {len(found)} cells in all." if len(found) > 1 else ""
        yield f"More samples can hurt: {max(found)[1]}.{others}"


def predictions(curve: pd.DataFrame) -> Iterator[str]:
    rows = curve.assign(
        measured=curve["mean_risk"] - curve["best_risk"],
        predicted=curve["predicted_risk"] - curve["best_risk"],
    )
    precise = rows["mean_risk_se"] < _LARGEST_ERROR * rows["measured"]
    rows = rows[precise & rows["predicted"].between(0, np.inf, inclusive="neither")]
    for method, part in rows.groupby("prediction", sort=False):
        gaps = (part["measured"] / part["predicted"] - 1).abs()
        errors = part["mean_risk_se"] / part["predicted"]
        yield (
            f"Against the {PREDICTIONS[str(method)]}, the mean excess is typically off by "
            f"{gaps.median():.1%}, with a standard error of {errors.median():.1%}, and at most by "
            f"{gaps.max():.0%} (the {len(part)} points whose standard error is under "
            f"{_LARGEST_ERROR:.0%})."
        )
