"""Halfspaces on the unit sphere, with and without a margin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from ksvm_exp.distributions.base import TIE, Distribution, Floats, Labels, Points, is_number, signs
from ksvm_exp.distributions.sphere_risk import sphere_disagreement
from ksvm_exp.errors import InputError


def sample_sphere(n: int, d: int, rng: Generator) -> Points:
    X = rng.standard_normal((n, d))
    X /= np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X


@dataclass(frozen=True, kw_only=True)
class Halfspace(Distribution, shipped=True):
    """Uniform on the unit sphere; positive where x₁ > 0.

    Parameters
    ----------
    d : int
        The dimension.
    noise : float
        The probability of a flipped label.

    Examples
    --------
    >>> tilted_by_45_degrees = np.array([[1.0, 1.0, 0.0]])
    >>> Halfspace(d=3).line_disagreement(tilted_by_45_degrees, np.zeros(1)).round(6)
    array([0.25])
    """

    radius = 1.0
    boundary_degree = 1

    @property
    def separation(self) -> float:
        """No point has |x₁| below this."""
        return 0.0

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return sample_sphere(n, self.d, rng)

    def bayes_rule(self, X: Points) -> Labels:
        return signs(X[:, 0] > 0)

    def sample_profile(self, n: int, rng: Generator) -> Floats:
        return _profile(rng.beta(0.5, (self.d - 1) / 2, n), rng)

    def line_disagreement(self, W: Floats, b: Floats) -> Floats:
        return sphere_disagreement(W, b, self.d, self.separation)

    def known_facts(self) -> dict[str, Any]:
        return {"mean_risk_law": 0.5}

    def rank_for_splitting(
        self, risks: Floats, X: Floats, y: Floats, W: Floats, b: Floats
    ) -> Floats:
        """Inside a margin all rules tie. Rank them by their risk without it, and by imbalance."""
        scores, flawless = risks.copy(), risks < self.bayes_risk + TIE
        if flawless.any():
            tilt = sphere_disagreement(W[flawless], b[flawless], self.d, 0.0)
            scores[flawless] = tilt + 1e-3 * np.abs(y[flawless].mean(axis=1)) - 2
        return scores

    def best_line_disagreement(self) -> float | None:
        """None, as a line is the Bayes rule here."""
        return None

    def svm_line_risk(self) -> float | None:
        """None, as the SVM converges to the Bayes rule here."""
        return None


@dataclass(frozen=True, kw_only=True)
class Margin(Halfspace, shipped=True):
    """Uniform on the unit sphere given |x₁| ≥ margin; positive where x₁ > 0.

    Parameters
    ----------
    d : int
        The dimension.
    noise : float
        The probability of a flipped label.
    margin : float
        From 0 to below 1.

    Examples
    --------
    >>> X, y = Margin(d=5, margin=0.2).sample(100, np.random.default_rng(0))
    >>> bool((X[:, 0] * y >= 0.2).all())
    True
    """

    margin: float = 0.1

    # What is known of the halfspace holds here too.
    radius = 1.0
    boundary_degree = 1
    line_disagreement = Halfspace.line_disagreement
    rank_for_splitting = Halfspace.rank_for_splitting

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_number(self.margin) or not 0 <= self.margin < 1:
            raise InputError(f"margin must be at least 0 and below 1, not {self.margin}. Try 0.1.")

    @property
    def separation(self) -> float:
        return float(self.margin)

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        if self.d == 1:
            return sample_sphere(n, 1, rng)
        squares = self._sample_first_squares(n, rng)
        X = np.empty((n, self.d))
        X[:, 0] = np.sqrt(squares) * signs(rng.random(n) < 0.5)
        X[:, 1:] = sample_sphere(n, self.d - 1, rng) * np.sqrt(1 - squares)[:, None]
        return X

    def sample_profile(self, n: int, rng: Generator) -> Floats:
        return _profile(self._sample_first_squares(n, rng), rng)

    def proved_margin(self) -> float:
        return self.separation

    def known_facts(self) -> dict[str, Any]:
        return {"margin_parameter": "margin"}

    def _sample_first_squares(self, n: int, rng: Generator) -> Floats:
        """x₁² is Beta(½, (d−1)/2), here given x₁² ≥ margin²."""
        shape, least = (self.d - 1) / 2, self.margin**2
        kept_share = special.betaincc(0.5, shape, least)
        squares = np.empty(0)
        while len(squares) < n:
            if kept_share > 0.2:
                drawn = rng.beta(0.5, shape, 2 * n)
                drawn = drawn[drawn >= least]
            else:
                # Plain rejection would keep 10⁻¹⁰ of draws at d = 1,024. Draw from the
                # (1−s)^(shape−1) factor of the density instead, and accept by the s^(−½) factor.
                drawn = 1 - (1 - least) * rng.random(2 * n) ** (1 / shape)
                drawn = drawn[rng.random(2 * n) ** 2 * drawn <= least]
            squares = np.concatenate([squares, drawn])
        return squares[:n]


def _profile(first_squares: Floats, rng: Generator) -> Floats:
    """x₁ with a fair sign, and the length that it leaves to the rest of a unit vector."""
    first = np.sqrt(first_squares) * signs(rng.random(len(first_squares)) < 0.5)
    return np.column_stack([first, np.sqrt(1 - first_squares)])
