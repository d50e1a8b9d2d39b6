"""An SVM that chooses its own C and σ."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from ksvm_exp.distributions.base import is_number
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian


class TunedSVC(ClassifierMixin, BaseEstimator):
    """A Gaussian SVM with C and σ chosen by cross-validation on the training rows alone.

    C is one of `Cs`, and σ is one of `widths` times the root-mean-square distance of the rows
    from their mean. Ties go to the smoother model. After `fit`, see `C_` and `sigma_`.

    Parameters
    ----------
    Cs, widths : sequences of positive numbers
    folds : int
        Of the cross-validation; fewer are used where a class is too small.

    Examples
    --------
    >>> X, y = [[0.0], [0.1], [0.2], [1.0], [1.1], [1.2]], [0, 0, 0, 1, 1, 1]
    >>> TunedSVC().fit(X, y).predict([[0.05], [1.3]])
    array([0, 1])
    """

    def __init__(
        self,
        *,
        Cs: Sequence[float] = (1, 10, 100),
        widths: Sequence[float] = (0.5, 1, 2, 4),
        folds: int = 3,
    ) -> None:
        self.Cs = Cs
        self.widths = widths
        self.folds = folds

    # Empty, but it tells a config that the parameters can be checked before any fit.
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def _validate_params(self) -> None:
        for name, grid in (("Cs", self.Cs), ("widths", self.widths)):
            if np.ndim(grid) != 1 or not len(grid) or not all(is_number(v) and v > 0 for v in grid):
                raise InputError(
                    f"{name} must be a list of positive numbers, not {grid}. "
                    "In a config, wrap it in a second list: [[1,10]]."
                )
        if not isinstance(self.folds, int) or self.folds < 2:
            raise InputError(f"folds must be a whole number from 2 up, not {self.folds}.")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose C and σ, and fit. Weights count both in each fit and in the held-out errors."""
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        check_consistent_length(y, weights)
        spread = float(np.sqrt(X.var(axis=0).sum())) or 1.0
        grid = [(C, w * spread) for C in sorted(self.Cs) for w in sorted(self.widths, reverse=True)]
        folds = min(self.folds, np.unique(y, return_counts=True)[1].min())
        if folds < 2:  # a class with one row cannot be both trained on and held out
            middle = sorted(self.Cs)[len(self.Cs) // 2], sorted(self.widths)[len(self.widths) // 2]
            self.C_, self.sigma_ = middle[0], middle[1] * spread
        else:
            splits = list(StratifiedKFold(folds).split(X, y))
            errors = [_errors(_svm(*pair), X, y, weights, splits) for pair in grid]
            self.C_, self.sigma_ = grid[int(np.argmin(errors))]
        self.model_ = _svm(self.C_, self.sigma_).fit(X, y, weights)
        self.classes_, self.support_ = self.model_.classes_, self.model_.support_
        return self

    def decision_function(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.model_.decision_function(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, dtype=np.float64, reset=False))


def _svm(C: float, sigma: float) -> Any:
    from ksvm_exp.svm import KernelSVC

    return KernelSVC(kernel=Gaussian(sigma=sigma), C=C)


def _errors(model: Any, X: Any, y: Any, weights: Any, splits: list[Any]) -> float:
    """The total weight of the rows that are predicted wrongly when they are held out."""
    wrong = np.zeros(len(y), dtype=bool)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a poor candidate just loses
        for train, held in splits:
            model.fit(X[train], y[train], None if weights is None else weights[train])
            wrong[held] = model.predict(X[held]) != y[held]
    return float(wrong.sum() if weights is None else math.fsum(weights[wrong]))
