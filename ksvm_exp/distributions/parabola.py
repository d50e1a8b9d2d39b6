"""The lecture's example of classes that no line separates."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ksvm_exp.distributions.base import DimensionError, Distribution, Floats, Labels, Points, signs
from ksvm_exp.distributions.hypotheses import Hypotheses
from ksvm_exp.kernels import Kernel, Mapped

_GAUSS_NODES = (1 + np.array([-1, 1]) / math.sqrt(3)) / 2  # exact for quadratics


@dataclass(frozen=True, kw_only=True)
class Parabola(Distribution, shipped=True):
    """Uniform on [−1, 1]^d; positive where x₂ > x₁².

    Parameters
    ----------
    d : int
        At least 2.
    noise : float
        The probability of a flipped label.

    Examples
    --------
    >>> Parabola(d=2).bayes_rule(np.array([[0.0, 0.5], [1.0, 0.5]]))
    array([ 1., -1.])
    """

    boundary_degree = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.d < 2:
            raise DimensionError(
                f"needs d >= 2, and d={self.d}. Use d=2, or distribution=threshold."
            )

    @property
    def radius(self) -> float:
        return math.sqrt(self.d)

    @property
    def scores_lines(self) -> bool:
        return self.d == 2

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return rng.uniform(-1, 1, (n, self.d))

    def bayes_rule(self, X: Points) -> Labels:
        return signs(X[:, 1] > X[:, 0] ** 2)

    def line_disagreement(self, W: Floats, b: Floats) -> Floats:
        """The area between line and parabola, which is piecewise quadratic in x₁."""
        w1, w2 = W[:, :1], np.where(W[:, 1:] == 0, 1e-100, W[:, 1:])
        offset = np.where(~W.any(axis=1) & (b == 0), -1.0, b)[:, None]
        with np.errstate(all="ignore"):
            pivot = -(w1 + np.copysign(np.sqrt(w1**2 - 4 * w2 * offset), w1)) / 2
            kinks = [pivot / w2, offset / pivot, (w2 - offset) / w1, -(w2 + offset) / w1]
        ends = [-np.ones_like(w1), np.ones_like(w1)]
        edges = np.sort(np.clip(np.nan_to_num(np.hstack(kinks + ends)), -1, 1), axis=1)
        widths = np.diff(edges, axis=1)
        area = np.zeros(len(b))
        for node in _GAUSS_NODES:
            x1 = edges[:, :-1] + node * widths
            between = np.abs(np.clip(-(w1 * x1 + offset) / w2, -1, 1) - x1**2)
            area += (between * widths).sum(axis=1) / 2
        return np.where(w2[:, 0] > 0, area / 4, 1 - area / 4)

    def best_risk(self, learner: Hypotheses) -> tuple[float, str] | None:
        if _straightens_parabola(learner.kernel):
            return float(self.bayes_risk), "bayes"
        if learner.degree == 1:
            return self.risk_from(self.best_line_disagreement()), "exact"
        return super().best_risk(learner)

    def floor_risk(self, learner: Hypotheses) -> float | None:
        is_soft_line = learner.is_svm and learner.degree == 1 and not learner.hard_margin
        return self.svm_line_risk() if is_soft_line else None

    def best_line_disagreement(self) -> float:
        # The line x₂ = ¼. Further coordinates only mix lines, so they cannot help.
        return 1 / 8

    def svm_line_risk(self) -> float | None:
        """The risk to which a soft-margin linear SVM converges, if known."""
        if self.noise > 0:
            return None
        height = 0.312538  # the line x₂ = height minimises the expected hinge loss
        return (4 * height**1.5 / 3 + 1 / 3 - height) / 2


def _straightens_parabola(kernel: Kernel | None) -> bool:
    """The lecture's first example: after (x₁², x₂), the parabola is a line."""
    if not isinstance(kernel, Mapped) or not kernel.known_valid:
        return False
    from ksvm_exp.kernels import SquareFirst  # it needs scikit-learn, which is slow to import

    spans_lines = bool(kernel.kernel.polynomial_degree or kernel.kernel.universal)
    return spans_lines and isinstance(kernel.feature_map, SquareFirst)
