"""The support vector machine as a learner."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.distributions.base import Floats, Labels, Points, is_number, signs
from ksvm_exp.errors import InputError, suggest
from ksvm_exp.kernels import Gaussian, Kernel, Linear
from ksvm_exp.learners.base import Fit, FittedLadder, Learner, solve_as_far_as_possible
from ksvm_exp.losses import ZERO_ONE, Loss
from ksvm_exp.svm.solution import Solution

SOLVERS = ("native", "libsvm")
_LARGEST_EXPONENT = 10


@dataclass(frozen=True, kw_only=True)
class SVM(Learner):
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

    Examples
    --------
    >>> X, y = np.array([[-1.0], [2.0], [0.5]]), np.array([-1.0, 1.0, 1.0])
    >>> ladder = SVM(kernel=Linear(), C=math.inf).fit_ladder(X, y, rungs=[2, 3], seed=0)
    >>> [round(fit.margin, 6) for fit in ladder.fits]
    [1.5, 0.75]
    """

    kernel: Kernel = field(default_factory=Gaussian)
    C: float = 100.0
    solver: str = "native"
    C_exponent: float = 0.0
    takes_kernel = True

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
        if self.solver == "libsvm" and self.hard_margin:
            raise InputError("C cannot be inf with libsvm. Use 1e6, or learner.svm.solver=native.")

    @property
    def hard_margin(self) -> bool:
        return math.isinf(self.C)

    @property
    def linear(self) -> bool:
        return type(self.kernel) is Linear or (self.degree == 1 and self.kernel.known_valid)

    @property
    def degree(self) -> int | None:
        return self.kernel.polynomial_degree

    @property
    def universal(self) -> bool:
        return self.kernel.universal

    @property
    def is_svm(self) -> bool:
        return True

    @property
    def rotation_invariant(self) -> bool:
        return self.kernel.rotation_invariant

    @property
    def may_unlearn(self) -> bool:
        return self.C_exponent <= -1 and not self.hard_margin

    def prepare(self) -> None:
        from ksvm_exp.svm.ladder import warm_up

        warm_up()

    def identity(self, spec: dict[str, Any]) -> dict[str, Any]:
        # Runs from before there was a C_exponent keep their cells.
        return {key: value for key, value in spec.items() if key != "C_exponent" or value != 0}

    def as_estimator(self) -> Any:
        from ksvm_exp.svm import KernelSVC

        if self.solver != "native":
            raise InputError("learner.svm.solver must be native here. Leave it out.")
        if self.C_exponent:
            raise InputError("learner.svm.C_exponent works only in a study. Leave it out.")
        return KernelSVC(kernel=self.kernel, C=self.C)

    def check_loss(self, loss: Loss) -> None:
        if self.solver == "libsvm" and loss != ZERO_ONE:
            raise InputError("learner.svm.solver=libsvm takes two classes. Use solver=native.")

    def penalty_at(self, n: int) -> float:
        return float(self.C) * n ** float(self.C_exponent)

    def fit_ladder(
        self, X: Points, y: Labels, rungs: Sequence[int], seed: int, loss: Loss = ZERO_ONE
    ) -> FittedLadder:
        solve = functools.partial(self._solve, X, y, loss == ZERO_ONE)
        solutions, failures = solve_as_far_as_possible(solve, rungs)
        fits = [
            Fit(fit.status, fit.n_train_errors / n, len(fit.support), fit.gap, fit.margin)
            for fit, n in zip(solutions, rungs, strict=False)
        ]
        ladder = _SupportVectors if loss == ZERO_ONE else _Votes
        return ladder(self.kernel, X, solutions, fits + failures)

    def _solve(self, X: Points, y: Labels, binary: bool, rungs: Sequence[int]) -> list[Any]:
        if self.solver == "libsvm":
            from ksvm_exp.learners.libsvm import solve_with_libsvm

            return [solve_with_libsvm(self.kernel, X[:n], y[:n], self.penalty_at(n)) for n in rungs]
        from ksvm_exp.svm.ladder import solve_ladder
        from ksvm_exp.svm.multiclass import solve_multiclass_ladder

        solve = solve_ladder if binary else solve_multiclass_ladder
        # One rung's solution is a start for the next only if both have the same C.
        parts = [[n] for n in rungs] if self.C_exponent else [list(rungs)]
        solutions: list[Any] = []
        for part in parts:
            top = part[-1]
            solutions += solve(self.kernel, X[:top], y[:top], part, self.penalty_at(top))
        return solutions

    @property
    def fits_batches(self) -> bool:
        return self.solver == "native" and type(self.kernel) is Linear

    def fit_lines(self, X: Floats, y: Floats) -> tuple[Floats, Floats, NDArray[np.str_]]:
        from ksvm_exp.svm.ladder import solve_linear_batch

        return solve_linear_batch(X, y, self.penalty_at(X.shape[1]))


@dataclass
class _SupportVectors(FittedLadder):
    kernel: Kernel
    X: Points
    solutions: list[Solution]
    fits: list[Fit]

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        from ksvm_exp.svm.decision import predict_ladder

        return signs(predict_ladder(self.kernel, self.X, [self.solutions[i] for i in which], X))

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
