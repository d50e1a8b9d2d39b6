"""A user's function as a kernel."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.validation import Matrix, guarded_gram

_PROBE_ROWS = 5
_PROBE_DIMENSIONS = (2, 1, 4)


def name_of(function: Any) -> str:
    while isinstance(function, partial):  # YAML gives every function as a partial
        function = function.func
    return getattr(function, "__name__", type(function).__name__).strip("<>")


class FunctionKernel(Kernel):
    """function(X, Z), which gives the (n, m) Gram matrix; if `pairwise`, function(x, z), a number.

    Nothing says that it is a valid kernel: ask `check_mercer`.

    Parameters
    ----------
    function : callable
        It takes X (n, d) and Z (m, d), or two points (d,) if `pairwise`.
    pairwise : bool, default False

    Examples
    --------
    >>> FunctionKernel(lambda x, z: min(x[0], z[0]), pairwise=True)([[1], [2]])
    array([[1., 1.],
           [1., 2.]])
    """

    def __init__(self, function: Callable[..., Any], pairwise: bool = False) -> None:
        if not callable(function):
            raise InputError(
                f"function must be callable, not {function!r}. In YAML, write "
                "function: {_target_: module.name, _partial_: true}."
            )
        if not isinstance(pairwise, bool):
            raise InputError(f"pairwise must be true or false, not {pairwise!r}.")
        self.function = function
        self.pairwise = pairwise

    def gram(self, X: Matrix, Z: Matrix) -> Matrix:
        function = self._each_pair if self.pairwise else self.function
        return guarded_gram(function, X, Z, self, self.pairwise)

    def _each_pair(self, X: Matrix, Z: Matrix) -> Matrix:
        values = [[self.function(x.copy(), z.copy()) for z in Z] for x in X]
        return np.reshape(values, (len(X), len(Z)))

    def diagonal(self, X: Matrix) -> Matrix:
        if not self.pairwise:
            return super().diagonal(X)
        return np.array([self.gram(x[None], x[None])[0, 0] for x in np.asarray(X, dtype=float)])

    def _write(self, x: str, z: str) -> str:
        return f"{name_of(self.function)}({x}, {z})"

    def __repr__(self) -> str:
        name = name_of(self.function)
        return f"FunctionKernel({name}{', pairwise=True' if self.pairwise else ''})"


def wrap(value: Any, name: str = "kernel") -> Kernel:
    """A Kernel as it is, or a function as a FunctionKernel, without calling it."""
    if isinstance(value, Kernel):
        return value
    if isinstance(value, type):
        raise InputError(f"{name} is the class {value.__name__}. Write {value.__name__}().")
    if not callable(value):
        example = {"linear": "Linear()", "poly": "Polynomial(degree=3)"}.get(str(value))
        what = f"the number {value}" if isinstance(value, Real) else repr(value)
        raise InputError(
            f"{name} must be a Kernel, such as {example or 'Gaussian(sigma=1.0)'} from "
            f"ksvm_exp.kernels, or a function f(X, Z), not {what}."
        )
    return FunctionKernel(value)


def as_kernel(obj: Any, X: Matrix | None = None) -> Kernel:
    """Pass a Kernel through; wrap a function f(X, Z), once it is seen to keep the (n, m) contract.

    Give X, the points it will meet, to check it on those: a user's subclass, or a composition with
    a function in it, is then checked as well.
    """
    kernel = wrap(obj)
    if X is not None and len(X) and not kernel.known_valid:
        rows = np.linspace(0, len(X) - 1, _PROBE_ROWS).astype(int)
        _probe(kernel, np.asarray(X, dtype=np.float64)[rows])
    elif kernel is not obj:
        _probe_in_some_dimension(obj)
    return kernel


def _probe_in_some_dimension(function: Callable[..., Any]) -> None:
    samples = [
        np.random.default_rng(0).uniform(0.1, 1, (_PROBE_ROWS, d)) for d in _PROBE_DIMENSIONS
    ]
    errors = []
    for points in samples:
        try:
            return _probe(FunctionKernel(function), points)
        except InputError as error:
            errors.append(error)
    # A function that raised may only need another dimension, unless it works on single pairs.
    for failure, points in zip(errors, samples, strict=True):
        if failure.__cause__ is None or _takes_one_pair(function, points):
            raise failure


def _takes_one_pair(function: Callable[..., Any], points: Matrix) -> bool:
    try:
        _probe(FunctionKernel(function, pairwise=True), points)
    except InputError:
        return False
    return True


def _probe(kernel: Kernel, points: Matrix) -> None:
    """Raise unless the kernel takes X and Z of unequal sizes, and treats each pair alone."""

    def evaluate(X: Matrix, Z: Matrix) -> Matrix:
        with np.errstate(all="ignore"):
            return kernel.gram(X, Z)

    part = evaluate(points[:2], points[2:])
    whole = evaluate(points, points)
    if not (np.isfinite(part).all() and np.isfinite(whole).all()):
        return  # reported, with the magnitude, where the values are needed
    if np.abs(part - whole[:2, 2:]).max() > 1e-3 * np.abs(whole).max():
        raise InputError(
            f"kernel {kernel!r} gives different values for the same pair of points in different "
            "calls. Entry (i, j) must depend on X[i] and Z[j] alone."
        )
