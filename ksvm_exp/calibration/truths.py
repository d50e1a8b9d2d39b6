"""Problems whose N(ε, δ) is known exactly: for a hard-margin linear SVM, and least squares."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ksvm_exp.analysis.predicted import least_squares_tail
from ksvm_exp.calibration.rays_law import rays_tail
from ksvm_exp.distributions import GaussianLinear, Threshold

_LINEAR_SVM = "kernel=linear learner.svm.C=inf trials=200"
_LEAST_SQUARES = "distribution=gaussian_linear learner=least_squares trials=200"
_SHATTERED_MASS = 0.4
_RAYS_MASS = 0.155


class SampledThreshold(Threshold):
    """The threshold, scored on test points: a subclass inherits no closed form."""

    radius = 1.0
    boundary_degree = 1


class SampledGaussianLinear(GaussianLinear):
    """The linear model, scored on test points."""

    best_risk = GaussianLinear.best_risk


def threshold_tail(n: int, eps: float, d: int = 1) -> float:
    """For ε ≤ ¼."""
    return (1 - 2 * eps) ** n + (2 * eps) ** n


def shattered_tail(n: int, eps: float, d: int) -> float:
    """The SVM errs on exactly the unit vectors that it has not seen."""
    unseen = np.arange(d + 1)
    return float(_unseen_law(n, d)[unseen * _SHATTERED_MASS / d >= eps - 1e-12].sum())


@functools.cache
def _unseen_law(n: int, d: int) -> np.ndarray:
    """P[k of the d unit vectors are unseen after n draws], for each k."""
    if n == 0:
        return np.eye(1, d + 1, d)[0]
    before = _unseen_law(n - 1, d)  # cached, as sizes are tried in order
    found = before * np.arange(d + 1) * _SHATTERED_MASS / d
    return before - found + np.r_[found[1:], 0]


@dataclass(frozen=True)
class Truth:
    name: str
    command: str  # the study, as on the command line
    tail: Callable[[int, float, int], float]  # of N, ε and d
    share: float = 1.0  # of the repeats, for a problem that is slow

    @property
    def words(self) -> list[str]:
        return self.command.split()

    def crossing(self, eps: float, delta: float, d: int) -> float:
        """Where the tail falls to δ, between whole sizes. N(ε, δ) is this rounded up."""
        n = 1
        while (after := self.tail(n, eps, d)) > delta:
            n += 1
        before = self.tail(n - 1, eps, d)
        return n - math.log(delta / after) / math.log(before / after)


TRUTHS = (
    Truth(
        "threshold",
        f"{_LINEAR_SVM} distribution=threshold eps=[0.05,0.02,0.01] delta=[0.1,0.05]",
        threshold_tail,
    ),
    Truth(
        "shattered",
        f"{_LINEAR_SVM} distribution=shattered d=[8,32] eps=0.05 delta=0.1 n.min=32",
        shattered_tail,
    ),
    Truth(
        "test_set",
        f"{_LINEAR_SVM} distribution=threshold eps=[0.05,0.02] delta=[0.1,0.05] test_size=4000 "
        f"distribution.threshold._target_={__name__}.SampledThreshold",
        threshold_tail,
    ),
    Truth(
        "rare_delta",
        f"{_LINEAR_SVM} distribution=threshold eps=[0.05,0.04] delta=[1e-4,1e-6]",
        threshold_tail,
        share=40 / 300,
    ),
    Truth(
        "rays",
        f"{_LINEAR_SVM} distribution=rays distribution.rays.mass={_RAYS_MASS} "
        "d=4 eps=0.05 delta=0.1 n.min=64",
        functools.partial(rays_tail, mass=_RAYS_MASS),
        share=100 / 300,
    ),
    Truth(
        "least_squares",
        f"{_LEAST_SQUARES} d=10 eps=[0.4,0.2,0.1] delta=[0.1,0.05] n.min=32",
        functools.partial(least_squares_tail, signal=1.0, noise=1.0),
    ),
    Truth(
        "least_squares_test_set",
        f"{_LEAST_SQUARES} d=10 eps=[0.4,0.2,0.1] delta=[0.1,0.05] n.min=32 "
        f"distribution.gaussian_linear._target_={__name__}.SampledGaussianLinear",
        functools.partial(least_squares_tail, signal=1.0, noise=1.0),
    ),
)
