"""The support vector machine as a learner."""

import functools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points, is_number, signs
from ksvm_exp.errors import InputError, suggest
from ksvm_exp.kernels import Gaussian, Kernel, Linear, Polynomial
from ksvm_exp.learners.base import Fit, FittedLadder, KernelLearner, solve_as_far_as_possible
from ksvm_exp.learners.svm_theory import kernel_margin_ratio, svm_prediction
from ksvm_exp.losses import ZERO_ONE, Loss
from ksvm_exp.scorers import Response
from ksvm_exp.svm.solution import Solution

SOLVERS = ("native", "libsvm")
_LARGEST_EXPONENT = 10


@dataclass(frozen=True, kw_only=True)
class SVM(KernelLearner):
    """Minimise ½‖w‖² + CΣξ with a free intercept. A study supplies the kernel.

    Parameters
    ----------
    kernel : Kernel
    C : float
        The penalty of a margin's violation; inf is the hard margin.
    solver : str
        "native", or "libsvm" for scikit-learn's SVC.
    C_exponent : float
        The fit to N points uses C·N^C_exponent.
    class_weight : None or "balanced"
        "balanced" multiplies C by N/(classes·count of the point's class), as in scikit-learn.

    Examples
    --------
    >>> X, y = np.array([[-1.0], [2.0], [0.5]]), np.array([-1.0, 1.0, 1.0])
    >>> ladder = SVM(kernel=Linear(), C=math.inf).fit_ladder(X, y, rungs=[2, 3], seed=0)
    >>> [round(fit.margin, 6) for fit in ladder.fits]
    [1.5, 0.75]
    """

    C: float = 100.0
    solver: str = "native"
    C_exponent: float = 0.0
    class_weight: str | None = None

    def __post_init__(self) -> None:
        if not is_number(self.C) or self.C <= 0:
            raise InputError(f"C must be a positive number or inf, not {self.C}. Try 100.")
        if not is_number(self.C_exponent) or abs(self.C_exponent) > _LARGEST_EXPONENT:
            raise InputError(
                f"C_exponent must be a number from -{_LARGEST_EXPONENT} to {_LARGEST_EXPONENT}, "
                f"not {self.C_exponent}. Try -0.5."
            )
        if self.solver not in SOLVERS:
            raise InputError(
                f"solver cannot be {self.solver}. {suggest(str(self.solver), SOLVERS)}"
            )
        if self.class_weight not in (None, "balanced"):
            raise InputError(f"class_weight must be balanced or null, not {self.class_weight}.")
        if self.solver == "libsvm" and self.hard_margin:
            raise InputError("C cannot be inf with libsvm. Use 1e6, or learner.svm.solver=native.")

    @property
    def hard_margin(self) -> bool:
        return math.isinf(self.C)

    @property
    def is_svm(self) -> bool:
        return self.class_weight is None or self.hard_margin  # weights leave C = ∞ as it is

    @property
    def warm_start(self) -> bool:
        # One rung's solution is a start for the next only if each point keeps its C.
        return self.solver == "native" and not self.C_exponent and self.is_svm

    def gives(self, response: Response) -> bool:
        return response in (Response.LABEL, Response.SCORE)

    @property
    def may_unlearn(self) -> bool:
        return self.C_exponent <= -1 and not self.hard_margin

    def prepare(self) -> None:
        if self.solver == "native":
            from ksvm_exp.svm.ladder import warm_up

            warm_up(self.kernel)

    def identity(self, spec: dict[str, Any]) -> dict[str, Any]:
        # At their defaults these stay out of the id, so that runs without them keep their cells.
        defaults = {"C_exponent": 0, "class_weight": None}
        return {key: value for key, value in spec.items() if (key, value) not in defaults.items()}

    def as_estimator(self) -> Any:
        from ksvm_exp.svm import KernelSVC

        if self.solver != "native":
            raise InputError("learner.svm.solver must be native here. Leave it out.")
        if self.C_exponent:
            raise InputError("learner.svm.C_exponent works only in a study. Leave it out.")
        return KernelSVC(kernel=self.kernel, C=self.C, class_weight=self.class_weight)

    def check_loss(self, loss: Loss) -> None:
        if self.solver == "libsvm" and not loss.has_signed_labels:
            raise InputError("learner.svm.solver=libsvm takes two classes. Use solver=native.")

    def predicted_curve(self, distribution: Distribution) -> dict[str, Any] | None:
        if not self.is_svm:
            return None
        return svm_prediction(self.kernel, self.C, self.C_exponent, distribution)

    def kernel_margin_ratio(self, distribution: Distribution) -> float | None:
        return None if self.linear else kernel_margin_ratio(self.kernel, distribution)

    def penalty_at(self, n: int) -> float:
        return float(self.C) * n ** float(self.C_exponent)

    def _penalties(self, y: Labels) -> float | Floats:
        """C for a sample with these labels: one number, or one for each point."""
        if self.is_svm:
            return self.penalty_at(len(y))
        _, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
        return self.penalty_at(len(y)) * (len(y) / (len(counts) * counts))[classes]

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = ZERO_ONE
    ) -> FittedLadder:
        solve = functools.partial(self._solve, X, y, loss.has_signed_labels)
        solutions, failures = solve_as_far_as_possible(solve, rungs)
        fits = [
            Fit(fit.status, fit.n_train_errors / n, len(fit.support), fit.gap, fit.margin)
            for fit, n in zip(solutions, rungs, strict=False)
        ]
        binary = _SupportVectors if self.solver == "native" else _LibsvmVectors
        ladder = binary if loss.has_signed_labels else _Votes
        return ladder(self.kernel, X, solutions, fits + failures)

    def _solve(self, X: Points, y: Labels, binary: bool, rungs: Sequence[int]) -> list[Any]:
        if self.solver == "libsvm":
            return [
                solve_with_libsvm(self.kernel, X[:n], y[:n], self._penalties(y[:n])) for n in rungs
            ]
        from ksvm_exp.svm.ladder import solve_ladder
        from ksvm_exp.svm.multiclass import solve_multiclass_ladder

        solve = solve_ladder if binary else solve_multiclass_ladder
        parts = [list(rungs)] if self.warm_start else [[n] for n in rungs]
        solutions: list[Any] = []
        for part in parts:
            top = part[-1]
            solutions += solve(self.kernel, X[:top], y[:top], part, self._penalties(y[:top]))
        return solutions

    @property
    def fits_batches(self) -> bool:
        return self.solver == "native" and type(self.kernel) is Linear and self.is_svm

    def fit_lines(self, X: Floats, y: Floats) -> tuple[Floats, Floats, NDArray[np.str_]]:
        from ksvm_exp.svm.ladder import solve_linear_batch

        return solve_linear_batch(X, y, self.penalty_at(X.shape[1]))


@dataclass
class _SupportVectors(FittedLadder):
    """For two classes: the sign of Σⱼ βⱼ·K(xⱼ, x) + b, over the training points X."""

    kernel: Kernel
    X: Points
    solutions: list[Solution]
    fits: list[Fit]
    _predictors: dict[tuple[int, ...], Any] = field(default_factory=dict)

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        from ksvm_exp.svm.decision import LadderPredictor

        key = tuple(which)
        if key not in self._predictors:  # a trial asks the same rungs for block after block
            chosen = [self.solutions[i] for i in which]
            self._predictors = {key: LadderPredictor(self.kernel, self.X, chosen)}
        return signs(self._predictors[key](X))

    def scores(self, X: Points, which: Sequence[int]) -> Floats:
        from ksvm_exp.svm.decision import ladder_values

        return ladder_values(self.kernel, self.X, [self.solutions[i] for i in which], X)

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        d = self.X.shape[1]
        W, b = np.zeros((len(which), d)), np.zeros(len(which))
        for row, solution in enumerate(self.solutions[i] for i in which):
            vectors, b[row] = self.X[solution.support], solution.intercept
            if solution.normal is not None:
                W[row] = solution.normal
            elif type(self.kernel) is Linear:
                W[row] = solution.dual_coef @ vectors
            elif len(vectors):  # an affine function is known by its values at 0 and each eᵢ
                values = solution.dual_coef @ self.kernel.gram(vectors, np.eye(d + 1, d, -1))
                W[row], b[row] = values[1:] - values[0], b[row] + values[0]
        return W, b


@dataclass
class _Votes(FittedLadder):
    """For several classes: one SVM for each pair of them, and the class with most votes wins."""

    kernel: Kernel
    X: Points
    solutions: list[Any]
    fits: list[Fit]

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        from ksvm_exp.svm.multiclass import predict_multiclass_ladder

        chosen = [self.solutions[i] for i in which]
        return predict_multiclass_ladder(self.kernel, self.X, chosen, X).astype(np.float64)

    def scores(self, X: Points, which: Sequence[int]) -> Floats:
        """With two classes a rung has one pair, or none if its sample has one class."""
        from ksvm_exp.svm.decision import ladder_values

        scores = np.zeros((len(which), len(X)))
        for row, i in enumerate(which):
            for solution in self.solutions[i].pairs.values():
                scores[row] = ladder_values(self.kernel, self.X, [solution], X)[0]
        return scores


# ---- solver=libsvm.


_BLOCK = 512


class _LibsvmVectors(_SupportVectors):
    """Evaluated by the kernel's own `gram`, so that nothing is compiled."""

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        return signs(self.scores(X, which) > 0)

    def scores(self, X: Points, which: Sequence[int]) -> Floats:
        scores = np.empty((len(which), len(X)))
        for row, solution in enumerate(self.solutions[i] for i in which):
            sums = _kernel_sums(self.kernel, X, self.X[solution.support], solution.dual_coef)
            scores[row] = sums + solution.intercept
        return scores


def _kernel_sums(kernel: Kernel, X: Points, vectors: Points, coefficients: Floats) -> Floats:
    if len(vectors) == 0 or len(X) == 0:
        return np.zeros(len(X))
    blocks = (X[start : start + _BLOCK] for start in range(0, len(X), _BLOCK))
    return np.concatenate([kernel(block, vectors) @ coefficients for block in blocks])


def solve_with_libsvm(kernel: Kernel, X: Points, y: Labels, C: float | Floats) -> Solution:
    """Fit scikit-learn's SVC under an iteration cap, and compute its duality gap."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    if abs(y.sum()) == len(y):
        return Solution(np.empty(0, np.intp), np.empty(0), float(y[0]), "optimal", 0.0, math.nan, 0)
    model = SVC(C=1.0, max_iter=200_000 + 50 * len(y), **_svc_kernel(kernel))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(X, y, sample_weight=np.full(len(y), C))
    support, coefficients = model.support_.astype(np.intp), model.dual_coef_[0]
    intercept = float(model.intercept_[0])
    outputs = _kernel_sums(kernel, X, X[support], coefficients)
    squared_norm = float(coefficients @ outputs[support])
    slacks = np.maximum(1 - y * (outputs + intercept), 0)
    primal = squared_norm / 2 + (C @ slacks if isinstance(C, np.ndarray) else C * slacks.sum())
    dual = np.abs(coefficients).sum() - squared_norm / 2
    return Solution(
        support=support,
        dual_coef=coefficients,
        intercept=intercept,
        status="unconverged" if model.fit_status_ else "optimal",
        gap=float((primal - dual) / abs(dual)),
        margin=squared_norm**-0.5 if squared_norm > 0 else math.nan,
        n_train_errors=int(((outputs + intercept > 0) != (y > 0)).sum()),
    )


def _svc_kernel(kernel: Kernel) -> dict[str, Any]:
    if type(kernel) is Linear:
        return {"kernel": "linear"}
    if type(kernel) is Polynomial:
        return {"kernel": "poly", "degree": int(kernel.degree), "gamma": 1.0, "coef0": 1.0}
    if type(kernel) is Gaussian:
        return {"kernel": "rbf", "gamma": 1 / kernel.sigma**2}
    return {"kernel": kernel.gram}
