"""A kernel applied after a feature map."""

from typing import Any

import numpy as np

from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.kernels.base import Kernel, finite_features, is_built_in
from ksvm_exp.kernels.function import name_of, wrap
from ksvm_exp.kernels.validation import Matrix, as_fitted, dense


class Mapped(Kernel):
    """kernel(φ(x), φ(z)).

    Parameters
    ----------
    kernel : Kernel or function f(X, Z)
    feature_map : transformer or function
        φ: one of our feature maps, a fitted transformer, or a function from (n, d) to (n, d′).

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear, SquareFirst
    >>> Mapped(Linear(), SquareFirst())([[2, 1]], [[3, 1]])
    array([[37.]])
    """

    def __init__(self, kernel: Any, feature_map: Any) -> None:
        self.kernel = wrap(kernel)
        usable = callable(feature_map) or hasattr(feature_map, "transform")
        if not usable or isinstance(feature_map, type | Kernel):
            raise InputError(
                "feature_map must be a transformer, such as Monomials(degree=3), or a function "
                f"of X, not {feature_map!r}."
            )
        self.feature_map = feature_map
        if self._map_is_ours:
            try:
                feature_map.n_features(1)
            except InputError as error:
                raise InputError(f"feature_map.{error}") from None

    @property
    def _map_is_ours(self) -> bool:
        return is_built_in(type(self.feature_map))

    @property
    def _map_degree(self) -> int | None:
        """The degree, if the map gives all monomials up to it; those maps lose nothing of x."""
        degree = getattr(self.feature_map, "degree", None) if self._map_is_ours else None
        return None if degree is None else int(degree)

    def _map(self, X: Matrix) -> Matrix:
        if self._map_is_ours:
            return self.feature_map._map(np.asarray(X, dtype=np.float64))
        name = name_of(self.feature_map)
        failed = f"feature_map {name} failed on shape {X.shape}"
        with catching(lambda error: InputError(f"{failed} ({cause_of(error)})")):
            points = as_fitted(self.feature_map, X.copy())
            result = getattr(self.feature_map, "transform", self.feature_map)(points)
            features = np.asarray(dense(result), dtype=np.float64)
        if features.ndim != 2 or len(features) != len(X):
            raise InputError(
                f"feature_map {name} returned shape {features.shape} for {X.shape}. "
                "It must give one row of features for each row of X."
            )
        return features

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        features = self._map(X)
        return self.kernel.gram(features, features if Z is X else self._map(Z))

    def diagonal(self, X: Matrix) -> Matrix:
        return self.kernel.diagonal(self._map(X))

    def _write(self, x: str, z: str) -> str:
        name = name_of(self.feature_map)
        if self._map_degree:
            name += f"[{self._map_degree}]"
        return self.kernel._write(f"{name}({x})", f"{name}({z})")

    def n_features(self, d: int) -> int | None:
        if self._map_is_ours:
            return self.kernel.n_features(self.feature_map.n_features(d))
        try:  # a user's map shows its width on one point
            with np.errstate(all="ignore"):
                width = self._map(np.ones((1, d))).shape[1]
        except InputError:
            return None
        return self.kernel.n_features(width)

    def _features(self, X: Matrix) -> Matrix:
        return self.kernel.features(finite_features(self._map(X), X, self))

    @property
    def known_valid(self) -> bool:
        return self._map_is_ours and self.kernel.known_valid

    @property
    def universal(self) -> bool:
        return self._map_degree is not None and self.kernel.universal

    @property
    def _never_zero(self) -> bool:
        return self._map_is_ours and self.kernel._never_zero

    @property
    def _degrees(self) -> frozenset[int] | None:
        inner, degree = self.kernel._degrees, self._map_degree
        if inner is None or degree is None:
            return None
        # One of the monomials is 1, so their products of the top degree include all the lower.
        return frozenset(range(degree * max(inner) + 1))
