"""Kernel ridge regression with any of this package's kernels, as a scikit-learn estimator."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ksvm_exp.distributions.base import Floats
from ksvm_exp.kernels import Kernel
from ksvm_exp.learners.kernel_ridge import KernelRidge


class KernelRidgeRegressor(RegressorMixin, BaseEstimator):
    """scikit-learn's own would call the kernel once for every pair of points."""

    def __init__(self, kernel: Kernel, ridge: float) -> None:
        self.kernel = kernel
        self.ridge = ridge

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        points, labels = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        learner = KernelRidge(kernel=self.kernel, ridge=self.ridge)
        self.ladder_ = learner.fit_ladder(points, labels.astype(np.float64), [len(labels)], seed=0)
        (fit,) = self.ladder_.fits
        if not fit.usable:
            raise ValueError(fit.error)
        if fit.status == "unconverged":
            message = "Rounding spoils this fit. Use a larger ridge."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.ladder_.predict(validate_data(self, X, dtype=np.float64, reset=False), [0])[0]
