"""What the classifier and the regressor share: input checks, warnings and the fitted function."""

import copy
import warnings
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.kernels import Gaussian, Kernel, Linear, as_kernel, check_mercer
from ksvm_exp.svm import blocks
from ksvm_exp.svm.solution import Floats, Indices, Solution

_LARGEST_DENSE = 2**28  # entries, or 2 GB
_PREDICTION_ENTRIES = 2**22
_MERCER_POINTS = 300
_SVC_PARAMETERS = {
    "sigma": "Write kernel=Gaussian(sigma=...).",
    "degree": "Write kernel=Polynomial(degree=...).",
    "coef0": "Write kernel=(Linear() + coef0) ** degree.",
    "tol": "The solver is exact; see gap_ after fitting.",
    "max_iter": "Every fit ends by itself; see status_ after fitting.",
    "random_state": "The solver is deterministic; leave it out.",
    **dict.fromkeys(("cache_size", "shrinking", "verbose"), "Leave it out."),
    "probability": "Wrap it in sklearn.calibration.CalibratedClassifierCV.",
}


class KernelMachine(BaseEstimator):
    """Functions f(x) = Σⱼ βⱼ k(xⱼ, x) + b on shared support vectors xⱼ."""

    kernel: Any
    dual_coef_: Floats

    def __new__(cls, *arguments: Any, **params: Any) -> Self:
        # SVC's keywords get advice here, as scikit-learn wants __init__ to do nothing but store.
        cls._refuse({k: v for k, v in params.items() if k in ("gamma", *_SVC_PARAMETERS)})
        return super().__new__(cls)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and the kernel's own as `kernel__sigma`."""
        self._refuse(params)
        if any(name.startswith("kernel__") for name in params):
            # A copy, since other estimators may hold the same kernel.
            kernel = params.get("kernel", self.kernel)
            params["kernel"] = Gaussian() if kernel is None else copy.deepcopy(kernel)
        return super().set_params(**params)

    @classmethod
    def _refuse(cls, params: dict[str, Any]) -> None:
        """Raise if one of these is not a parameter."""
        for name, value in params.items():
            if name.partition("__")[0] in cls._get_param_names():
                continue
            advice = _SVC_PARAMETERS.get(name) or suggest(name, cls._get_param_names())
            if name == "gamma":
                is_number = isinstance(value, Real) and float(value) > 0
                sigma = f"{float(value) ** -0.5:.6g}" if is_number else "..."
                advice = (
                    "The Gaussian kernel is exp(−‖x − z‖²/σ²), so sigma = 1/√gamma. "
                    f"Write kernel=Gaussian(sigma={sigma})."
                )
            raise InputError(f"{name} is not a parameter of {cls.__name__}. {advice}")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _prepare(self, X: Any, weights: Floats) -> tuple[Indices, Floats]:
        """Set up the kernel. Returns the rows that have weight, and their points, shuffled.

        The solver climbs through prefixes, which should look like the whole sample.
        """
        rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))
        if len(rows) == 0:
            raise InputError("every sample weight is zero. Give some rows a positive weight.")
        if sparse.issparse(X) and len(rows) * X.shape[1] > _LARGEST_DENSE:
            raise InputError(
                f"X is sparse, and would take {8e-9 * len(rows) * X.shape[1]:.1f} GB when made "
                "dense for the kernel. Reduce its columns first, for instance with TruncatedSVD."
            )
        points = _dense(X[rows])
        self.kernel_: Kernel = as_kernel(Gaussian() if self.kernel is None else self.kernel, points)
        # A copy, so that a later change to the kernel leaves this fit alone.
        with suppress(TypeError, copy.Error):  # a user's may hold what cannot be copied
            self.kernel_ = copy.deepcopy(self.kernel_)
        # The intercept absorbs any shift of a linear machine, and centred points round less.
        is_linear = type(self.kernel_) is Linear
        self._origin = np.median(points, axis=0) if is_linear else np.zeros(X.shape[1])
        return rows, points - self._origin

    def _keep(self, X: Any, support: Indices, coefficients: Any, intercepts: Floats) -> None:
        """Store the functions: `coefficients` has a row for each, and a column for each vector."""
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = _dense(X[support])
        self._coefficients, self._intercepts = coefficients, intercepts
        self.intercept_ = intercepts.copy()
        if type(self.kernel_) is Linear:
            self.intercept_ -= self.coef_ @ self._origin

    def _report(self, solutions: Sequence[Solution], points: Floats) -> None:
        """Record how the fits ended, and warn of any trouble."""
        margins = np.array([solution.margin for solution in solutions])
        is_constant = np.array([s.status == "optimal" for s in solutions]) & np.isnan(margins)
        norms = np.where(is_constant, 0.0, 1 / margins)
        self.margin_ = margins if len(solutions) > 1 else float(margins[0])
        self.weight_norm_ = norms if len(solutions) > 1 else float(norms[0])
        self.gap_ = max(solution.gap for solution in solutions)
        statuses = {solution.status for solution in solutions}
        self.status_ = next(s for s in ("not_separable", "unconverged", "optimal") if s in statuses)

        violation = self._mercer_violation(points)
        if violation:
            self.status_, self.gap_ = "unconverged", np.inf
            self.margin_ = self.weight_norm_ = self.margin_ * np.nan  # there is no feature space
            message = (
                f"{self.kernel_!r} is not a valid kernel, so this fit is no optimum and its "
                f"predictions may be meaningless. Mercer's condition is {violation}"
            )
        elif self.status_ == "not_separable":
            message = (
                f"the classes are not separable with {self.kernel_!r}, so there is no hard "
                "margin; a soft one was fitted instead. Choose a finite C."
            )
        elif self.status_ == "unconverged":
            message = (
                f"the fit is unconverged (relative duality gap {self.gap_:.2g}) with "
                f"{self.kernel_!r} on coordinates up to {np.abs(points).max():.3g}. "
                "Scale the data, for instance with StandardScaler, or lower C."
            )
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _mercer_violation(self, points: Floats) -> str:
        if self.kernel_.known_valid:
            return ""
        result = check_mercer(self.kernel_, points, max_points=_MERCER_POINTS)
        return str(result) if result.status == "violated" else ""

    def _values(self, X: ArrayLike) -> Floats:
        """Every function at every row of X, of shape (n, functions)."""
        check_is_fitted(self)
        points = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        normals = self.coef_ if type(self.kernel_) is Linear else None
        values = np.empty((points.shape[0], len(self._intercepts)))
        size = max(_PREDICTION_ENTRIES // points.shape[1], 1)
        for start in range(0, len(values), size):
            block = _dense(points[start : start + size])
            if normals is not None:
                sums = (block - self._origin) @ normals.T
            else:
                vectors = np.require(self.support_vectors_, np.float64, ["C", "W"])
                sums = blocks.weighted_sums(self.kernel_, block, vectors, self._coefficients.T)
            values[start : start + size] = sums + self._intercepts
        return values

    @property
    def alpha_(self) -> Floats:
        """The dual variables α = |dual_coef_|."""
        check_is_fitted(self)
        return np.abs(self.dual_coef_)

    @property
    def coef_(self) -> Floats:
        """w = Σⱼ βⱼ φ(xⱼ), a row for each function, where φ = `kernel_.features` is finite."""
        check_is_fitted(self)
        width = self.kernel_.n_features(self.n_features_in_)
        if width is None:
            raise AttributeError(f"coef_ needs a finite feature map; {self.kernel_!r} has none.")
        if len(self.support_) == 0:
            return np.zeros((len(self._intercepts), width))
        return self._coefficients @ self.kernel_.features(self.support_vectors_ - self._origin)


def _dense(X: Any) -> Floats:
    return np.require(X.toarray() if sparse.issparse(X) else X, np.float64, ["C", "W"])


def checked_number(name: str, value: Any, requirement: str, is_allowed: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not is_allowed(float(value)):
        raise InputError(f"{name} must be {requirement}, not {value!r}.")
    return float(value)


def checked_weights(sample_weight: ArrayLike | None, n: int) -> Floats:
    given = 1.0 if sample_weight is None else sample_weight
    weights = check_array(
        np.full(n, given) if isinstance(given, Real) else given,
        ensure_2d=False,
        dtype=np.float64,
        input_name="sample_weight",
    )
    if weights.shape != (n,):
        raise InputError(f"sample_weight must have shape ({n},), not {weights.shape}.")
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, and holds {weights.min():g}.")
    return weights
