"""The base class of all kernels: evaluation, known properties, parameters and operators."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.kernels.validation import Matrix, as_points, guarded_gram

# What a built-in kernel knows of itself, which need not hold for a user's subclass of it.
_FACTS = (
    "diagonal",
    "n_features",
    "known_valid",
    "universal",
    "_write",
    "_features",
    "_never_zero",
    "_degrees",
)
_DIAGONAL_BLOCK = 64

# The classes that +, * and ** build. They are subclasses of Kernel, so calculus.py enters them.
OPERATIONS: dict[str, Callable[[Kernel, Any], Kernel]] = {}


class NotFiniteError(InputError):
    """A kernel overflowed, or gave NaN, on finite points."""


class Kernel:
    """A function K(x, z) that behaves like an inner product. A subclass writes `gram`.

    Parameters are the constructor's arguments, kept in attributes of the same names.

    Examples
    --------
    >>> class Minimum(Kernel):
    ...     def gram(self, X, Z):  # (n, d) and (m, d) to (n, m)
    ...         return np.minimum(X[:, None], Z).sum(axis=2)
    >>> (2 * Minimum() + 1)([[1], [2]])
    array([[3., 3.],
           [3., 5.]])
    """

    __array_ufunc__ = None  # lets a numpy scalar times a kernel reach __rmul__

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if is_built_in(cls):
            return
        for name in _FACTS:
            if is_built_in(owner_of(cls, name)):
                setattr(cls, name, vars(Kernel)[name])
        # A study chooses its sampler by this, so a user's class never inherits it.
        if "rotation_invariant" not in vars(cls):
            cls.rotation_invariant = vars(Kernel)["rotation_invariant"]  # type: ignore[method-assign]
        owner = owner_of(cls, "gram")
        if owner is cls or not issubclass(owner, Kernel):  # written here, or in a mixin
            cls.gram = _guarded(vars(owner)["gram"])  # type: ignore[method-assign]

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        """The (n, m) float64 matrix of K(xᵢ, zⱼ) for X (n, d) and Z (m, d), without checks."""
        raise InputError(f"{type(self).__name__} must define gram(self, X, Z).")

    def __call__(self, X: ArrayLike, Z: ArrayLike | None = None) -> Matrix:
        """The Gram matrix of X against Z (by default X), with input and output checked.

        Parameters
        ----------
        X : array of shape (n, d)
        Z : array of shape (m, d), optional

        Returns
        -------
        array of shape (n, m)
        """
        rows = as_points(X)
        columns = rows if Z is None else as_points(Z, "Z")
        if rows.shape[1] != columns.shape[1]:
            raise InputError(
                f"X has {rows.shape[1]} columns and Z has {columns.shape[1]}; they must agree."
            )
        with np.errstate(all="ignore"):
            if len(rows) == len(columns) > 1 and not self.known_valid:
                # Equal sizes can hide a function that was written for one pair of points.
                self.gram(rows[:1], columns[:2])
            K = self.gram(rows, columns)
        if not np.isfinite(K).all():
            magnitude = max(np.abs(rows).max(), np.abs(columns).max())
            fault, advice = "overflows", "Scale the data, or change the kernel's parameters."
            if not (self.known_valid or np.isinf(K).any()):
                fault, advice = "gives NaN", "Keep the points within its domain, or scale them."
            raise NotFiniteError(
                f"kernel {self!r} {fault} on coordinates of magnitude up to {magnitude:.4g}. "
                + advice
            )
        return K

    def diagonal(self, X: Matrix) -> Matrix:
        """K(xᵢ, xᵢ) for each row, of shape (n,)."""
        X = np.asarray(X, dtype=np.float64)
        values = np.empty(len(X))
        for start in range(0, len(X), _DIAGONAL_BLOCK):
            block = X[start : start + _DIAGONAL_BLOCK]
            values[start : start + len(block)] = np.diagonal(self.gram(block, block))
        return values

    @property
    def formula(self) -> str:
        """K(x, z), written out."""
        return self._write("x", "z")

    def _write(self, x: str, z: str) -> str:
        if type(self).formula is not Kernel.formula:  # a subclass states its own
            return self.formula if (x, z) == ("x", "z") else f"({self.formula})({x}, {z})"
        return f"{type(self).__name__}({x}, {z})"

    def n_features(self, d: int) -> int | None:
        """How many columns `features` gives in d dimensions; None if infinite or unknown."""
        return None

    def features(self, X: ArrayLike) -> Matrix:
        """φ(X), such that φ(X) φ(Z)ᵀ is the Gram matrix.

        Parameters
        ----------
        X : array of shape (n, d)

        Returns
        -------
        array of shape (n, n_features(d))

        Examples
        --------
        >>> from ksvm_exp.kernels import Polynomial
        >>> Polynomial(degree=1).features([[2, 3]])
        array([[1., 2., 3.]])
        """
        points = as_points(X)
        if self.n_features(points.shape[1]) is None:
            raise InputError(f"kernel {self!r} has no known finite feature map.")
        with np.errstate(all="ignore"):
            return finite_features(self._features(points), points, self)

    def _features(self, X: Matrix) -> Matrix:
        raise NotImplementedError(f"{type(self).__name__} must define features(self, X).")

    @property
    def known_valid(self) -> bool:
        """Positive semi-definite by construction: no user's function or subclass is in it."""
        return False

    @property
    def universal(self) -> bool:
        """Known to approximate every continuous function on a compact set."""
        return False

    @property
    def rotation_invariant(self) -> bool:
        """Known to depend on xᵀz, ‖x‖ and ‖z‖ alone, and not on the number of columns.

        A study may then draw its points in the span of the sample, which makes a huge d cheap.
        A subclass declares it with `rotation_invariant = True`; it is never inherited.
        """
        return False

    @property
    def _never_zero(self) -> bool:
        """Known to have K(x, x) > 0 everywhere, so that a product with it stays universal."""
        return self.universal

    @property
    def _degrees(self) -> frozenset[int] | None:
        """The j such that the features span exactly the monomials of those degrees j."""
        return None

    @property
    def polynomial_degree(self) -> int | None:
        """k if the features and an intercept span exactly the polynomials of degree ≤ k."""
        degrees = self._degrees
        if degrees is None or len(degrees | {0}) != max(degrees) + 1:
            return None
        return max(degrees)

    def _parameter_names(self) -> list[str]:
        parameters = inspect.signature(type(self)).parameters.values()
        return [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments; if `deep`, those of the parts too, as `part__name`."""
        params = {}
        for name in self._parameter_names():
            if not hasattr(self, name):
                continue
            params[name] = value = getattr(self, name)
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params.update({f"{name}__{key}": v for key, v in value.get_params().items()})
        return params

    def set_params(self, **changes: Any) -> Self:
        """Change parameters in place. A refused value leaves the kernel as it was."""
        params = self.get_params(deep=False)
        if changes and (lost := [name for name in self._parameter_names() if name not in params]):
            raise InputError(
                f"{lost[0]} must be kept as self.{lost[0]} for {type(self).__name__}'s "
                "parameters to be changed."
            )
        for key in sorted(changes, key=lambda key: key.count("__")):
            name, _, inner = key.partition("__")
            if name not in params or (inner and not hasattr(params[name], "set_params")):
                self._refuse_parameter(key, changes[key])
            if inner:
                # A copy, as the same part may sit in other kernels, or twice in this one.
                params[name] = copy.deepcopy(params[name]).set_params(**{inner: changes[key]})
            else:
                params[name] = changes[key]
        if changes:
            vars(self).update(vars(type(self)(**params)))
        return self

    def _refuse_parameter(self, name: str, value: Any) -> None:
        names = self.get_params()
        advice = suggest(name, names) if names else "It has none."
        raise InputError(f"{name} is not a parameter of {type(self).__name__}. {advice}")

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        params = ", ".join(f"{key}={value!r}" for key, value in self.get_params(deep=False).items())
        return f"{type(self).__name__}({params})"

    def __str__(self) -> str:
        return self.formula

    def __add__(self, other: Any) -> Kernel:
        if isinstance(other, Real) and other == 0:  # where the built-in sum() starts
            return self
        return OPERATIONS["sum"](self, other)

    __radd__ = __add__

    def __mul__(self, other: Any) -> Kernel:
        return OPERATIONS["product" if callable(other) else "scaled"](self, other)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Kernel:
        if not (isinstance(divisor, Real) and float(divisor) > 0):
            raise InputError(f"a kernel can only be divided by a positive number, not {divisor}.")
        return self * (1 / float(divisor))

    def __pow__(self, exponent: int) -> Kernel:
        return OPERATIONS["power"](self, exponent)

    def __sub__(self, other: Any = None) -> Kernel:
        raise InputError("a kernel cannot be negated or subtracted: the result need not be one.")

    __rsub__ = __neg__ = __sub__


def finite_features(features: Matrix, X: Matrix, owner: object) -> Matrix:
    if not np.isfinite(features).all():
        raise NotFiniteError(
            f"the features of {owner!r} overflow on coordinates of magnitude up to "
            f"{np.abs(X).max():.4g}. Scale the data, or lower the degree."
        )
    return features


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith(("ksvm_exp.kernels.", "ksvm_exp.svm."))


def owner_of(cls: type, name: str) -> type:
    """The class from which `cls` gets this attribute."""
    return next(owner for owner in cls.__mro__ if name in vars(owner))


def _guarded(method: Any) -> Any:
    """Wrap a subclass's `gram` in the checks that a user's function gets."""

    @functools.wraps(method)
    def gram(self: Kernel, X: Matrix, Z: Matrix) -> Matrix:
        bound = method.__get__(self, type(self)) if hasattr(method, "__get__") else method
        return guarded_gram(bound, X, Z, self)

    return gram
