"""The hard margin of a linear machine whose columns differ too much in size for float64.

Inner products square the ratio of the columns' sizes, so a ratio of 10⁸ uses up all 16 digits.
This is the method of active_set.py with far more digits for the few free points. w itself suits
float64 at any ratio, so all other points are checked in float64, and the solution carries w.
"""

import decimal
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.kernels import Kernel
from ksvm_exp.svm import tuning
from ksvm_exp.svm.certificate import certify
from ksvm_exp.svm.solution import EPSILON, OPTIMAL, Floats, Solution
from ksvm_exp.svm.variables import Variables

Decimals = NDArray[Any]
_to_decimals: Callable[[Any], Decimals] = np.frompyfunc(Decimal, 1, 1)


def linear_factor(kernel: Kernel) -> float | None:
    """c if the kernel is c·xᵀz plus a constant, which makes it a linear machine; else None."""
    if not (kernel.known_valid and kernel.polynomial_degree == 1):
        return None
    far = 2.0**40  # so that the constant takes no digits from c
    at_zero, at_far = kernel.diagonal(np.array([[0.0], [far]]))
    return float(at_far - at_zero) / far**2


def precise_hard_margin(kernel: Kernel, X: Floats, y: Floats) -> Solution | None:
    """The optimum for a linear machine. None for other kernels, or if it was not found."""
    factor = linear_factor(kernel)
    if factor is None or min(X.shape) > tuning.LARGEST_PRECISE_D:
        return None
    with decimal.localcontext(prec=tuning.PRECISE_DIGITS):
        free = _FreePoints(X - X[0], y)
        for _ in range(tuning.most_active_set_steps(min(X.shape))):
            w, b = free.hyperplane()
            rounding = 4 * EPSILON * (np.abs(free.X) @ np.abs(w) + abs(b))
            violations = 1 - y * (free.X @ w + b) - rounding
            violations[free.members] = 0
            if not violations.max() > tuning.TOLERANCE:
                return _certified(X, y, free, factor)
            if not free.enter(int(violations.argmax())):
                break
    return None


class _FreePoints:
    """The points on the margin, with `unknowns` (b, β…) and the inverse of [[0, 1ᵀ], [1, K]]."""

    def __init__(self, X: Floats, y: Floats) -> None:
        """X[0] is the origin, and the first member."""
        self.X, self.y = X, y
        self.members = [0]
        self.points = _to_decimals(X[:1])
        self.unknowns = _to_decimals([y[0], 0.0])
        self.inverse = _to_decimals(1 - np.eye(2))

    def hyperplane(self) -> tuple[Floats, float]:
        return (self.unknowns[1:] @ self.points).astype(np.float64), float(self.unknowns[0])

    def enter(self, index: int) -> bool:
        """Raise a violator's α until it reaches the margin. Returns False if it never would."""
        point, label, beta = _to_decimals(self.X[index]), int(self.y[index]), Decimal(0)
        while True:
            products = np.append(_to_decimals([1]), self.points @ point)
            way = self.inverse @ products  # how b and the free β fall as this β rises
            curvature = point @ point - products @ way
            violation = 1 - label * (self.unknowns @ products + beta * (point @ point))
            negligible = Decimal(10) ** (-tuning.PRECISE_DIGITS // 2)
            size = max(point @ point, (self.points * self.points).sum(axis=1).max())
            is_flat = curvature <= negligible * size

            step, blocker = Decimal("inf") if is_flat else violation / curvature, None
            for position, member in enumerate(self.members, start=1):
                if label * int(self.y[member]) * way[position] > negligible:
                    room = self.unknowns[position] / (label * way[position])
                    if room < step:
                        step, blocker = room, position
            if step.is_infinite() or (blocker is not None and len(self.members) == 1):
                return False
            self.unknowns = self.unknowns - label * step * way
            beta += label * step
            if blocker is None:
                self._add(index, beta, way, curvature)
                return True
            self._remove(blocker)

    def _add(self, index: int, beta: Decimal, way: Decimals, curvature: Decimal) -> None:
        self.members.append(index)
        self.points = np.vstack([self.points, _to_decimals(self.X[index])])
        self.unknowns = np.append(self.unknowns, _to_decimals([beta]))
        border = np.append(way, [Decimal(-1)])
        bordered = np.full((len(border), len(border)), Decimal(0))
        bordered[:-1, :-1] = self.inverse
        self.inverse = bordered + np.outer(border, border / curvature)

    def _remove(self, position: int) -> None:
        del self.members[position - 1]
        self.points = np.delete(self.points, position - 1, axis=0)
        self.unknowns = np.delete(self.unknowns, position)
        column = self.inverse[position]
        reduced = self.inverse - np.outer(column, column / column[position])
        self.inverse = np.delete(np.delete(reduced, position, axis=0), position, axis=1)


def _certified(X: Floats, y: Floats, free: _FreePoints, factor: float) -> Solution | None:
    """Judge the hyperplane as it will be used: in float64, on the points as they were given."""
    w, b = free.hyperplane()
    variables = Variables.for_labels(y, np.inf)
    variables.beta[free.members] = free.unknowns[1:].astype(np.float64)
    variables.gradient[:] += free.X @ w + b
    b -= float(X[0] @ w)
    rounding = EPSILON * (np.abs(X) @ np.abs(w) + abs(b))
    may_touch_margin = y * variables.gradient <= rounding + tuning.ACCEPTED_ROUNDING
    certificate = certify(variables, rounding[may_touch_margin].max(initial=0.0))
    if certificate.status != OPTIMAL:
        return None
    support = np.flatnonzero(variables.beta)
    return Solution(
        support=support,
        dual_coef=variables.beta[support] / factor,
        intercept=b + certificate.intercept,
        status="optimal",
        gap=certificate.gap,
        margin=certificate.margin * factor**0.5,
        n_train_errors=certificate.n_train_errors,
        normal=w,
    )
