"""Halfspaces on the unit sphere, with and without a margin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from ksvm_exp.distributions.base import TIE, Distribution, Floats, Labels, Points, is_number, signs
from ksvm_exp.errors import InputError


def sample_sphere(n: int, d: int, rng: Generator) -> Points:
    X = rng.standard_normal((n, d))
    X /= np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X


def normal_profile(n: int, k: int, d: int, rng: Generator) -> Floats:
    """The first k coordinates of n standard normal points, and the length of the other d − k."""
    first = rng.standard_normal((n, k))
    return np.column_stack([first, np.sqrt(2 * rng.standard_gamma((d - k) / 2, n))])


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
        return {"mean_risk_law": 0.5, "sphere_margin": 0.0}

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
        return {"margin_parameter": "margin", "sphere_margin": self.separation}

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


# Gauss–Legendre nodes on [0, 1], crowded towards the ends, where the integrand has square roots.
_ROOTS, _ROOT_WEIGHTS = np.polynomial.legendre.leggauss(28)
_NODES = (1 + np.sin(_ROOTS * np.pi / 2)) / 2
_WEIGHTS = _ROOT_WEIGHTS * np.cos(_ROOTS * np.pi / 2) * np.pi / 4
_NEGLIGIBLE_LOG_DENSITY = -32.0


def sphere_disagreement(W: Floats, b: Floats, d: int, margin: float) -> Floats:
    """P[sign(wᵀx + b) ≠ sign(x₁)] for x uniform on the sphere given |x₁| ≥ margin.

    W may have fewer than d columns, where the others are zero.

    Write x₁ = sin α. Given the latitude α, the rest of x is uniform on a smaller sphere, so the
    share of it on the wrong side of the hyperplane is a Beta distribution function. The integral
    over α is cut into smooth panels wherever that share starts, stops or changes fastest.
    """
    along = W[:, 0]
    if d == 1:
        return ((along + b <= 0) * 1.0 + (b - along > 0)) / 2
    across = np.sqrt((W[:, 1:] ** 2).sum(axis=1))
    constant = (along == 0) & (across == 0)
    # By the symmetry x → −x, the negative class is the positive one with b negated.
    missed = _missed_positives(np.tile(along, 2), np.tile(across, 2), np.r_[b, -b], d, margin)
    return np.where(constant, 0.5, (missed[: len(b)] + missed[len(b) :]) / 2)


def _missed_positives(along: Floats, across: Floats, b: Floats, d: int, margin: float) -> Floats:
    edges = _panel_edges(along, across, b, d, margin)
    line, panel = np.nonzero(np.diff(edges, axis=1) > 0)
    start, width = edges[line, panel, None], (edges[line, panel + 1] - edges[line, panel])[:, None]
    latitude = start + width * _NODES
    cosine = np.cos(latitude)
    mass = width * _WEIGHTS * (cosine / np.sqrt(1 - margin**2)) ** (d - 2)
    height = along[line, None] * np.sin(latitude) + b[line, None]
    reach = across[line, None] * cosine
    wrong = (height <= -reach).astype(np.float64)
    cut = np.abs(height) < reach
    shape = (d - 2) / 2
    wrong[cut] = special.betainc(shape, shape, (1 - height[cut] / reach[cut]) / 2) if d > 2 else 0.5
    missed = np.bincount(line, (mass * wrong).sum(axis=1), len(b))
    return missed / np.bincount(line, mass.sum(axis=1), len(b))


def _panel_edges(along: Floats, across: Floats, b: Floats, d: int, margin: float) -> Floats:
    lowest, highest = np.arcsin(margin), np.pi / 2
    if d > 2:
        highest = np.arccos(np.sqrt(1 - margin**2) * np.exp(_NEGLIGIBLE_LOG_DENSITY / (d - 2)))
    # A coordinate of the smaller sphere is never beyond ±1, and hardly ever beyond ±8/√d.
    coordinates = np.array([-1.0, 0.0, 1.0]) * min(1.0, 8 / np.sqrt(d))
    # Solve along·sin α + coordinate·across·cos α + b = 0.
    sideways = across[:, None] * coordinates
    amplitude = np.maximum(np.hypot(along[:, None], sideways), 1e-150)
    angle = np.arcsin(np.clip(-b[:, None] / amplitude, -1, 1))
    phase = np.arctan2(sideways, along[:, None])
    roots = (np.hstack([angle - phase, np.pi - angle - phase]) + np.pi) % (2 * np.pi) - np.pi
    ends = np.broadcast_to([lowest, highest], (len(b), 2))
    return np.sort(np.hstack([ends, np.clip(roots, lowest, highest)]), axis=1)
