"""What the native regression learners share: the study's kernel, and two forms of fitted rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ksvm_exp.distributions.base import Floats, Points
from ksvm_exp.kernels import Gaussian, Kernel, Linear
from ksvm_exp.learners.base import Fit, FittedLadder, Learner
from ksvm_exp.losses import NUMBERS, Squared
from ksvm_exp.svm.solution import Solution

SQUARED = Squared()


@dataclass(frozen=True, kw_only=True)
class KernelRegressor(Learner):
    """A learner whose rules are weighted sums of the kernel at the training points."""

    kernel: Kernel = field(default_factory=Gaussian)
    takes_kernel = True

    @property
    def predicts(self) -> str:
        return NUMBERS

    @property
    def linear(self) -> bool:
        kernel = self.kernel
        return type(kernel) is Linear or (kernel.polynomial_degree == 1 and kernel.known_valid)

    @property
    def universal(self) -> bool:
        return self.kernel.universal

    @property
    def rotation_invariant(self) -> bool:
        return self.kernel.rotation_invariant


@dataclass
class FeatureWeights(FittedLadder):
    """Rules wᵀφ(x), where φ is the kernel's finite feature map."""

    kernel: Kernel
    d: int
    weights: list[Floats]
    fits: list[Fit]

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        features = self.kernel.features(X)
        # One product for each rung, as the last bits of a joint one depend on the other rungs.
        return np.array([features @ self.weights[i] for i in which])

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        if type(self.kernel) is Linear:
            return np.array([self.weights[i] for i in which]), np.zeros(len(which))
        return _lines_from_values(self, self.d, which)


@dataclass
class KernelExpansions(FittedLadder):
    """Rules Σⱼ αⱼ·K(xⱼ, x) + b, over the training points X."""

    kernel: Kernel
    X: Points
    solutions: Sequence[Solution]
    fits: list[Fit]

    def predict(self, X: Points, which: Sequence[int]) -> Floats:
        from ksvm_exp.svm.values import ladder_values

        return ladder_values(self.kernel, self.X, [self.solutions[i] for i in which], X)

    def lines(self, which: Sequence[int]) -> tuple[Floats, Floats]:
        return _lines_from_values(self, self.X.shape[1], which)


def _lines_from_values(ladder: FittedLadder, d: int, which: Sequence[int]) -> tuple[Floats, Floats]:
    """An affine function is known by its values at the origin and at each unit vector."""
    values = ladder.predict(np.eye(d + 1, d, -1), which)
    return values[:, 1:] - values[:, :1], values[:, 0]
