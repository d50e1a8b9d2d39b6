"""What a plan can measure. Inside planning/ each metric is an error: AUC becomes 1 − AUC.

A metric gives every test row a loss. The mean of the losses is the fit's error, and each row's
distance from that mean says how far the row moves it. The variances of measure.py rest on that.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

Floats = NDArray[np.float64]

# For each fit at one size: its test rows, and their losses.
Scored = list[tuple[NDArray[np.int32], Any]]


class Metric:
    """The share of wrong predictions. The other metrics say how they differ from it."""

    words = "error"
    article = "an"
    bound = "at most"
    guess = "the commonest class"
    target_example = "target=0.1 asks for an error of at most 10%"
    numeric_label = False
    by_class = False  # whether the classes count alike, whatever their sizes
    needs_scores = False
    largest = 1.0

    def losses(self, labels: NDArray[Any], predicted: NDArray[Any]) -> NDArray[Any] | None:
        """One for each test row, or None if these rows cannot be scored."""
        return predicted != labels

    def over_all_rows(self, scored: Scored, rows: int) -> Scored:
        """The losses of one size's fits, where a fit's losses depend on which rows tested it."""
        return scored

    def error_of_guessing(self, y: NDArray[Any]) -> float:
        return float(1 - np.bincount(y).max() / len(y))

    def as_error(self, target: float) -> float:
        return target

    def as_shown(self, error: Any) -> Any:
        """The inverse of `as_error`, also for arrays."""
        return error

    def number(self, value: float) -> str:
        """A shown value, or a difference of two, as it is printed."""
        return f"{value:z.1%}"

    def exact_number(self, value: float) -> str:
        return f"{100 * value:.13g}%"


class BalancedError(Metric):
    words = "balanced error"
    article = "a"
    by_class = True

    def error_of_guessing(self, y: NDArray[Any]) -> float:
        return 1 - 1 / len(np.unique(y))


class AreaUnderCurve(Metric):
    """The chance that a row of the second class scores above one of the first."""

    words = "AUC"
    bound = "at least"
    guess = "at random"
    target_example = "target=0.9 asks for an AUC of at least 0.9"
    by_class = True
    needs_scores = True

    def losses(self, labels: NDArray[Any], predicted: NDArray[Any]) -> Floats | None:
        """From DeLong's placements: the share of the other class that a row is ranked wrongly to.

        A row's placement moves the AUC twice as far as it moves the mean over both classes.
        """
        positive = labels == max(labels)
        if positive.all():
            return None
        ranks = rankdata(predicted)
        positives_below = ranks[~positive] - rankdata(predicted[~positive])
        negatives_below = ranks[positive] - rankdata(predicted[positive])
        placements = np.empty(len(labels))
        placements[~positive] = positives_below / positive.sum()
        placements[positive] = 1 - negatives_below / np.sum(~positive)
        return 2 * placements - placements[positive].mean()

    def error_of_guessing(self, y: NDArray[Any]) -> float:
        return 0.5

    def as_error(self, target: float) -> float:
        return 1 - target

    def as_shown(self, error: Any) -> Any:
        return 1 - error

    def number(self, value: float) -> str:
        return f"{value:z.3f}"

    def exact_number(self, value: float) -> str:
        return f"{value:.13g}"


class MeanAbsoluteError(Metric):
    words = "MAE"
    guess = "the median"
    target_example = "target=5 asks for an error of at most 5, in the units of the label"
    numeric_label = True
    largest = math.inf

    def losses(self, labels: NDArray[Any], predicted: NDArray[Any]) -> Floats:
        return np.abs(predicted - labels)

    def error_of_guessing(self, y: NDArray[Any]) -> float:
        return float(np.mean(np.abs(y - np.median(y))))

    def number(self, value: float) -> str:
        return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:z#.3g}".rstrip(".")

    def exact_number(self, value: float) -> str:
        return f"{value:,.13g}"


class RootMeanSquaredError(MeanAbsoluteError):
    words = "RMSE"
    guess = "the mean"

    def losses(self, labels: NDArray[Any], predicted: NDArray[Any]) -> Floats:
        squares = (predicted - labels) ** 2
        return _tangent_of_root(squares, squares.mean())

    def over_all_rows(self, scored: Scored, rows: int) -> Scored:
        """The root of a small test set's mean is too low, so take each fit's on the whole table.

        A fit's mean square there is that on its test rows, times how much harder all rows are.
        """
        # This undoes the tangent of `losses`, whose mean is the fit's RMSE.
        squares = [(losses - losses.mean() / 2) * 2 * losses.mean() for _, losses in scored]
        tested, hardness = np.zeros(rows), np.zeros(rows)
        for (test, _), own in zip(scored, squares, strict=True):
            tested[test] += 1
            hardness[test] += own
        hardness /= np.maximum(tested, 1)
        overall = hardness[tested > 0].mean()
        return [
            (test, _tangent_of_root(own, own.mean() * overall / (hardness[test].mean() or 1)))
            for (test, _), own in zip(scored, squares, strict=True)
        ]

    def error_of_guessing(self, y: NDArray[Any]) -> float:
        return float(np.std(y))


def _tangent_of_root(squares: Floats, at: float) -> Floats:
    """Losses whose mean is the RMSE, if the mean of the squares is `at`."""
    root = math.sqrt(max(at, 0))
    return root / 2 + squares / (2 * root) if root else squares


METRICS = {
    "error": Metric(),
    "balanced": BalancedError(),
    "auc": AreaUnderCurve(),
    "rmse": RootMeanSquaredError(),
    "mae": MeanAbsoluteError(),
}
