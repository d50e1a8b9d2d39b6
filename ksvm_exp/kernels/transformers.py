"""Explicit feature maps, as scikit-learn transformers. None of them learns from the data."""

from collections import Counter
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import finite_features
from ksvm_exp.kernels.dot_product import count_monomials, monomials, require_memory
from ksvm_exp.kernels.validation import Matrix, whole_number


class _FeatureMap(TransformerMixin, BaseEstimator):
    def n_features(self, d: int) -> int:
        """How many columns come out for d going in."""
        raise NotImplementedError

    def _map(self, X: Matrix) -> Matrix:
        raise NotImplementedError

    def _names(self, inputs: list[str]) -> list[str]:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Note the columns of X (n, d), and refuse a map that would not fit in memory."""
        n, d = validate_data(self, X, dtype=np.float64).shape
        require_memory(n, self.n_features(d))
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """The features, of shape (n, n_features(d)). It works without `fit` too."""
        points = validate_data(self, X, dtype=np.float64, reset=False)
        with np.errstate(all="ignore"):
            return finite_features(self._map(points), points, self)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        if input_features is None:
            if not hasattr(self, "n_features_in_"):
                raise InputError("input_features is needed until the map is fitted.")
            numbered = [f"x{i + 1}" for i in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", numbered)
        inputs = [str(name) for name in input_features]
        if len(inputs) != getattr(self, "n_features_in_", len(inputs)):
            raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
        return np.array(self._names(inputs), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class SquareFirst(_FeatureMap):
    """(x₁, x₂, …) → (x₁², x₂, …), which straightens the parabola x₂ = x₁².

    Examples
    --------
    >>> SquareFirst().transform([[3, 5]])  # (n, d) to (n, d)
    array([[9., 5.]])
    """

    def n_features(self, d: int) -> int:
        return d

    def _map(self, X: Matrix) -> Matrix:
        return np.column_stack([X[:, 0] ** 2, X[:, 1:]])

    def _names(self, inputs: list[str]) -> list[str]:
        return [f"{inputs[0]}^2", *inputs[1:]]


class Monomials(_FeatureMap):
    """All C(d + degree, d) monomials up to `degree`: 1, x₁, x₂, x₁², x₁x₂, x₂², …

    Parameters
    ----------
    degree : int, default 3
        At least 1. `transform` maps (n, d) to (n, C(d + degree, d)).

    Examples
    --------
    >>> Monomials(degree=2).transform([[2, 3]])
    array([[1., 2., 3., 4., 6., 9.]])
    """

    def __init__(self, degree: int = 3) -> None:
        self.degree = degree  # checked when used, as scikit-learn requires

    def n_features(self, d: int) -> int:
        return count_monomials(d, whole_number("degree", self.degree))

    def _map(self, X: Matrix) -> Matrix:
        return monomials(X, whole_number("degree", self.degree))

    def _names(self, inputs: list[str]) -> list[str]:
        require_memory(10, self.n_features(len(inputs)))
        return [
            " ".join(inputs[i] + (f"^{p}" if p > 1 else "") for i, p in Counter(term).items())
            or "1"
            for degree in range(int(self.degree) + 1)
            for term in combinations_with_replacement(range(len(inputs)), degree)
        ]


class ScaledMonomials(Monomials):
    """The monomials, weighted so that φ(x)ᵀφ(z) = (xᵀz + 1)^degree.

    Parameters
    ----------
    degree : int, default 3
        At least 1. `transform` maps (n, d) to (n, C(d + degree, d)).

    Examples
    --------
    >>> phi = ScaledMonomials(degree=2).transform([[1, 2], [3, 4]])
    >>> float((phi[0] @ phi[1]).round(6))
    144.0
    """

    def _map(self, X: Matrix) -> Matrix:
        return monomials(X, whole_number("degree", self.degree), scaled=True)
