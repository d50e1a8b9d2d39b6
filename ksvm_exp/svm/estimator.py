"""The base class of KernelSVC and KernelSVR: input checks, warnings and the fitted function."""

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.kernels import Gaussian, Kernel, as_kernel, check_mercer
from ksvm_exp.kernels.validation import dense
from ksvm_exp.svm import gram
from ksvm_exp.svm.hard_margin import linear_factor
from ksvm_exp.svm.solution import Floats, Indices, as_floats

_LARGEST_DENSE = 2**24  # entries, or 134 MB. A larger sparse table stays sparse.
_PREDICTION_ENTRIES = 2**22
_MERCER_POINTS = 300
_SVC_PARAMETERS = {
    "sigma": "Write kernel=Gaussian(sigma=...).",
    "degree": "Write kernel=Polynomial(degree=...).",
    "coef0": "Write kernel=(Linear() + coef0) ** degree.",
    "tol": "The solver is exact; see gap_ after fitting.",
    "max_iter": "Every fit ends by itself; see status_ after fitting.",
    "random_state": "The solver is deterministic; leave it out.",
    "cache_size": "Leave it out.",
    "shrinking": "Leave it out.",
    "verbose": "Leave it out.",
    "probability": "Wrap it in sklearn.calibration.CalibratedClassifierCV.",
}


class TrainingSet(NamedTuple):
    """The rows, kernel and points that the solver gets."""

    rows: Indices  # of X, in the order of `points`
    kernel: Kernel
    points: Floats  # for a sparse table, only the numbers that `kernel` looks up
    sample: Floats  # some or all of the real points, for checks and messages


class KernelMachine(BaseEstimator):
    """Functions f(x) = Σⱼ βⱼ k(xⱼ, x) + b on shared support vectors xⱼ."""

    kernel: Any
    C: float
    dual_coef_: Floats

    def __new__(cls, *arguments: Any, **params: Any) -> Self:
        # SVC's keywords get advice here, as scikit-learn wants __init__ to do nothing but store.
        for name, value in params.items():
            if name == "gamma" or name in _SVC_PARAMETERS:
                cls._refuse({name: value})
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

    def _prepare(self, X: Any, weights: Floats) -> TrainingSet:
        """Set up the kernel, and pick the rows that have weight."""
        # The solver grows the sample from its first rows, which should look like the whole.
        rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))
        if len(rows) == 0:
            raise InputError("every sample weight is zero. Give some rows a positive weight.")
        table = X[rows]
        stays_sparse = sparse.issparse(X) and len(rows) * X.shape[1] > _LARGEST_DENSE
        sample = _dense(table[: gram.rows_at_a_time(table)] if stays_sparse else table)
        self.kernel_: Kernel = as_kernel(Gaussian() if self.kernel is None else self.kernel, sample)
        # A copy, so that a later change to the kernel leaves this fit alone.
        with suppress(TypeError, copy.Error):  # a user's may hold what cannot be copied
            self.kernel_ = copy.deepcopy(self.kernel_)

        self._origin = np.zeros(X.shape[1])
        if stays_sparse:
            table.sum_duplicates()
            table.eliminate_zeros()
            on_rows = gram.OnRows(self.kernel_, table)
            return TrainingSet(rows, on_rows, on_rows.points(), sample)
        if linear_factor(self.kernel_):
            # The intercept absorbs any shift of a linear machine, and centred points round less.
            self._origin = np.median(sample, axis=0)
            sample = sample - self._origin
        return TrainingSet(rows, self.kernel_, sample, sample)

    def _keep(self, X: Any, training: TrainingSet, support: Indices, intercepts: Floats) -> None:
        """Store the functions, once `dual_coef_` and `n_support_` are set."""
        self.support_ = support.astype(np.int32)
        stays_sparse = isinstance(training.kernel, gram.OnRows)
        self.support_vectors_ = X[support] if stays_sparse else _dense(X[support])
        self._intercepts = intercepts
        self._normals = None  # w for each function, if this is a linear machine
        if factor := linear_factor(self.kernel_):
            self._normals = factor * self._combine(lambda vectors, beta: beta @ vectors)

    def _combine(self, weighted_sum: Callable[[Any, Floats], Floats]) -> Floats:
        """A row of Σⱼ βⱼ g(xⱼ) for each function, given that sum for any vectors and rows of β."""
        return weighted_sum(self._centred(self.support_vectors_), self.dual_coef_)

    def _centred(self, X: Any) -> Any:
        return _dense(X) - self._origin if self._origin.any() else X

    def _report(self, training: TrainingSet, status: str, gap: float, margins: Floats) -> None:
        """Record how the fits ended, and warn of any trouble."""
        self.intercept_ = self._intercepts.copy()
        if self._normals is not None:
            self.intercept_ -= self._normals @ self._origin
        self.status_, self.gap_ = status, gap
        norms = 1 / margins
        if status == "optimal":  # A margin is then undefined only for a constant function.
            norms[np.isnan(margins)] = 0.0
        self.margin_ = margins if len(margins) > 1 else float(margins[0])
        self.weight_norm_ = norms if len(margins) > 1 else float(norms[0])

        violation = self._mercer_violation(training.sample)
        if violation:
            self.status_, self.gap_ = "unconverged", np.inf
            self.margin_ = self.weight_norm_ = self.margin_ * np.nan  # there is no feature space
            message = (
                f"{self.kernel_!r} is not a valid kernel, so this fit is no optimum and its "
                f"predictions may be meaningless. Mercer's condition is {violation}"
            )
        elif status == "not_separable":
            message = (
                f"the classes are not separable with {self.kernel_!r}, so there is no hard "
                "margin; a soft one was fitted instead. Choose a finite C."
            )
        elif status == "unconverged":
            message = (
                f"the fit is unconverged (relative duality gap {gap:.2g}) with "
                f"{self.kernel_!r} on coordinates up to {np.abs(training.sample).max():.3g}. "
                "Scale the data, for instance with StandardScaler, or lower C."
            )
            if np.isinf(self.C):
                message += " There may be no hard margin, but that could not be proved."
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _mercer_violation(self, points: Floats) -> str:
        if self.kernel_.known_valid:
            return ""
        result = check_mercer(self.kernel_, points, max_points=_MERCER_POINTS)
        return str(result) if result.status == "violated" else ""

    def _value_blocks(self, X: ArrayLike) -> Iterator[Floats]:
        """Every function at every row of X, in blocks of shape (functions, some rows)."""
        check_is_fitted(self)
        table = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        stays_sparse = sparse.issparse(self.support_vectors_)
        width = len(self.support_) if stays_sparse else table.shape[1]
        size = max(_PREDICTION_ENTRIES // max(width, len(self._intercepts)), 1)
        for start in range(0, table.shape[0], size):
            rows = table[start : start + size]
            points = sparse.csr_matrix(rows) if stays_sparse else _dense(rows)
            if self._normals is not None:
                sums = (self._centred(points) @ self._normals.T).T
            else:
                sums = self._combine(partial(self._kernel_sums, points))
            yield sums + self._intercepts[:, None]

    def _kernel_sums(self, points: Any, vectors: Any, beta: Floats) -> Floats:
        if sparse.issparse(vectors):
            return beta @ gram.sparse_gram(self.kernel_, vectors, points)
        return gram.weighted_sums(self.kernel_, points, as_floats(vectors), beta.T).T

    @property
    def alpha_(self) -> Floats:
        """The dual variables α = |dual_coef_|."""
        check_is_fitted(self)
        return np.abs(self.dual_coef_)

    @property
    def coef_(self) -> Floats:
        """w = Σⱼ βⱼ φ(xⱼ), a row for each function, where φ = `kernel_.features` is finite."""
        check_is_fitted(self)
        features, width = self.kernel_.features, self.kernel_.n_features(self.n_features_in_)
        if width is None:
            raise AttributeError(f"coef_ needs a finite feature map; {self.kernel_!r} has none.")
        if len(self.support_) == 0:
            return np.zeros((len(self._intercepts), width))
        if self._normals is None:
            return self._combine(lambda vectors, beta: beta @ features(_dense(vectors)))
        # φ is affine and Σβ = 0, so Σⱼ βⱼ φ(xⱼ) = φ(Σⱼ βⱼ xⱼ) − φ(0).
        factor = linear_factor(self.kernel_)
        assert factor is not None
        sums = self._normals / factor
        return features(sums) - features(np.zeros_like(sums[:1]))


def _dense(X: Any) -> Floats:
    return as_floats(dense(X))


def checked_number(
    name: str, value: Any, requirement: str, is_allowed: Callable[[float], bool]
) -> float:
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
