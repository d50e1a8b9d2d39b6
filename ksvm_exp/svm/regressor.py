"""Support vector regression, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from ksvm_exp.svm.estimator import KernelMachine, checked_number, checked_weights
from ksvm_exp.svm.ladder import solve_regression_ladder
from ksvm_exp.svm.solution import Floats


class KernelSVR(RegressorMixin, KernelMachine):
    """Minimise ½‖w‖² + C Σᵢ max(0, |yᵢ − f(xᵢ)| − ε), where f(x) = wᵀφ(x) + b.

    Parameters
    ----------
    kernel : Kernel or function f(X, Z), default Gaussian(sigma=1.0)
    C : float, default 1.0
        The cost of a unit of error outside the tube.
    epsilon : float, default 0.1
        The half-width of the tube, in the units of y.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_
        As in scikit-learn's SVR.
    alpha_ : |dual_coef_|
    coef_ : w, where the kernel has a finite feature map
    weight_norm_, margin_ : ‖w‖ and 1/‖w‖
    status_ : "optimal", or "unconverged", which comes with a warning
    gap_ : the relative duality gap
    kernel_ : the Kernel that was used

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> model = KernelSVR(Linear(), C=100, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.predict([[0], [2]]).round(6)  # the flattest line that stays within the tube
    array([0.5, 3.5])
    """

    def __init__(self, kernel: Any = None, *, C: float = 1.0, epsilon: float = 0.1) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n, d) and values y (n,). A row of weight 0 is as good as absent."""
        C = checked_number("C", self.C, "positive and finite", lambda C: 0 < C < np.inf)
        epsilon = checked_number(
            "epsilon", self.epsilon, "finite and at least 0", lambda value: 0 <= value < np.inf
        )
        table, values = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=True
        )
        weights = checked_weights(sample_weight, len(values))
        training = self._prepare(table, weights)
        rows = training.rows

        (solution,) = solve_regression_ladder(
            training.kernel, training.points, values[rows], [len(rows)], C * weights[rows], epsilon
        )

        beta = np.zeros(len(weights))
        beta[rows[solution.support]] = solution.dual_coef
        support = np.flatnonzero(beta)
        self.dual_coef_ = beta[None, support]
        self.n_support_ = np.array([len(support)], dtype=np.int32)
        self._keep(table, training, support, np.array([solution.intercept]))
        self._report(training, solution.status, solution.gap, np.array([solution.margin]))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """f(x) for each row of X (m, d), of shape (m,)."""
        return np.hstack(list(self._value_blocks(X)))[0]
