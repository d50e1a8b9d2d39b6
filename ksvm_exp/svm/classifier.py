"""The support vector classifier, as a scikit-learn estimator."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ksvm_exp.errors import InputError
from ksvm_exp.svm.estimator import KernelMachine, checked_number, checked_weights
from ksvm_exp.svm.multiclass import solve_pairs
from ksvm_exp.svm.solution import STATUS_NAMES, Floats, Indices


class KernelSVC(ClassifierMixin, KernelMachine):
    """Minimise ½‖w‖² + C Σᵢ max(0, 1 − yᵢ f(xᵢ)), where f(x) = wᵀφ(x) + b.

    Several classes get one f for each pair, and a vote, as in scikit-learn's SVC. A single
    class gets the constant classifier.

    Parameters
    ----------
    kernel : Kernel or function f(X, Z), default Gaussian(sigma=1.0)
    C : float, default 1.0
        The cost of a unit of slack. `inf` is the hard margin.
    class_weight : dict, "balanced" or None
        Multiplies C for each class, as `sample_weight` does for each row.
    decision_function_shape : "ovr" or "ovo"
        With several classes, a column for each class or for each pair.
    break_ties : bool, default False
        Settle a tied vote by the decision values, instead of by the order of `classes_`.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_
        As in SVC.
    alpha_ : the dual variables, |dual_coef_|
    coef_ : w, where the kernel has a finite feature map
    weight_norm_, margin_ : ‖w‖ and 1/‖w‖; with several classes, one for each pair
    status_ : "optimal", "unconverged" or "not_separable"; the last two come with a warning
    gap_ : the relative duality gap; with several classes, the largest
    kernel_ : the Kernel that was used

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> model = KernelSVC(Linear(), C=float("inf")).fit([[0], [1], [3]], ["no", "no", "yes"])
    >>> model.status_, model.margin_, model.support_.tolist()
    ('optimal', 1.0, [1, 2])
    >>> model.predict([[1.9], [2.1]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        C: float = 1.0,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n, d) and labels y (n,). A row of weight 0 is as good as absent."""
        C = checked_number("C", self.C, "positive, or inf for a hard margin", lambda C: C > 0)
        if self.decision_function_shape not in ("ovr", "ovo"):
            shape = self.decision_function_shape
            raise InputError(f'decision_function_shape must be "ovr" or "ovo", not {shape!r}.')
        table, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(labels)
        weights = self._with_class_weights(labels, checked_weights(sample_weight, len(labels)))
        training = self._prepare(table, weights)
        rows = training.rows
        self.classes_, codes = np.unique(labels[rows], return_inverse=True)
        solutions, normals = solve_pairs(training.kernel, training.points, codes, C * weights[rows])

        # As in SVC, the support vectors are grouped by class.
        support = np.flatnonzero(solutions.beta.any(axis=0))
        support = support[np.lexsort((rows[support], codes[support]))]
        self.dual_coef_ = solutions.beta[:, support]
        self.n_support_ = np.bincount(codes[support], minlength=len(self.classes_)).astype(np.int32)
        pairs = self._pairs()
        self._keep(table, training, rows[support], solutions.intercept[pairs])
        if self._normals is not None:
            for (a, b), normal in normals.items():
                self._normals[(pairs[0] == a) & (pairs[1] == b)] = normal
        status = STATUS_NAMES[solutions.status[pairs].max()]
        self._report(training, status, float(solutions.gap[pairs].max()), solutions.margin[pairs])
        return self

    def _pairs(self) -> tuple[Indices, Indices]:
        """The lower and the higher class of each function, in SVC's order."""
        return np.triu_indices(max(len(self.classes_), 2), 1)

    def _with_class_weights(self, labels: NDArray[Any], weights: Floats) -> Floats:
        if self.class_weight is None:
            return weights
        classes, codes = np.unique(labels, return_inverse=True)
        if isinstance(self.class_weight, dict):
            factors = compute_class_weight(self.class_weight, classes=classes, y=labels)
            if not (np.isfinite(factors) & (factors >= 0)).all():
                raise InputError(f"class_weight must be finite and ≥ 0, not {self.class_weight}.")
        elif self.class_weight == "balanced":
            totals = np.bincount(codes, weights)
            shares = np.count_nonzero(totals) * totals
            factors = np.divide(totals.sum(), shares, out=np.zeros_like(totals), where=totals > 0)
        else:
            given = self.class_weight
            raise InputError(f'class_weight must be a dict, "balanced" or None, not {given!r}.')
        return weights * factors[codes]

    def _combine(self, weighted_sum: Callable[[Any, Floats], Floats]) -> Floats:
        """A pair's function is the sum of two parts, one from the vectors of each class."""
        if len(self.classes_) <= 2:
            return super()._combine(weighted_sum)
        vectors, ends = self._centred(self.support_vectors_), np.cumsum(self.n_support_)
        of_class = [slice(end - n, end) for n, end in zip(self.n_support_, ends, strict=True)]
        parts = np.stack([weighted_sum(vectors[own], self.dual_coef_[:, own]) for own in of_class])
        lower, higher = self._pairs()
        return parts[lower, higher - 1] + parts[higher, lower]

    def _tally(self, for_lower: NDArray[Any], for_higher: NDArray[Any]) -> Floats:
        """Sum up for each class what its pairs give it. The result is (some rows, classes)."""
        n_classes = len(self.classes_)
        totals = np.zeros((n_classes, for_lower.shape[1]))
        start = 0
        for lower in range(n_classes - 1):
            against_higher = slice(start, start + n_classes - 1 - lower)
            totals[lower] += for_lower[against_higher].sum(axis=0)
            totals[lower + 1 :] += for_higher[against_higher]
            start = against_higher.stop
        return totals.T

    def _votes(self, values: Floats) -> Floats:
        return self._tally(values > 0, values <= 0)

    def _scores(self, values: Floats) -> Floats:
        confidence = self._tally(values, -values)
        tie_break = confidence / (3 * (np.abs(confidence) + 1))  # too small to overturn a vote
        return self._votes(values) + tie_break

    def decision_function(self, X: ArrayLike) -> Floats:
        """f(x) for each row of X (m, d), of shape (m,). It is positive for `classes_[1]`.

        With several classes there is a column for each class ("ovr") or each pair ("ovo").
        """
        check_is_fitted(self)
        blocks = self._value_blocks(X)
        if len(self.classes_) <= 2:
            return np.concatenate([values[0] for values in blocks])
        if self.decision_function_shape == "ovo":
            return np.vstack([values.T for values in blocks])
        return np.vstack([self._scores(values) for values in blocks])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row of X (m, d), of shape (m,)."""
        codes = []
        for values in self._value_blocks(X):
            if len(self.classes_) <= 2:
                codes.append((values[0] > 0).astype(np.intp))
            else:
                scores = self._scores(values) if self.break_ties else self._votes(values)
                codes.append(scores.argmax(axis=1))
        return self.classes_[np.concatenate(codes)]
