"""The exact risk of a hyperplane on the sphere, by quadrature over the latitude.

Write x₁ = sin α. Given α, the rest of x is uniform on a smaller sphere, so the share of it on the
wrong side of the hyperplane is a Beta distribution function. The integral over α is cut into panels
wherever that share starts, stops or changes fastest, and each panel is smooth.
"""

import numpy as np
from scipy import special

from ksvm_exp.distributions.base import Floats

# Gauss–Legendre nodes on [0, 1], crowded towards the ends, where the integrand has square roots.
_ROOTS, _ROOT_WEIGHTS = np.polynomial.legendre.leggauss(28)
_NODES = (1 + np.sin(_ROOTS * np.pi / 2)) / 2
_WEIGHTS = _ROOT_WEIGHTS * np.cos(_ROOTS * np.pi / 2) * np.pi / 4
_NEGLIGIBLE_LOG_DENSITY = -32.0


def sphere_disagreement(W: Floats, b: Floats, d: int, margin: float) -> Floats:
    """P[sign(wᵀx + b) ≠ sign(x₁)] for x uniform on the sphere given |x₁| ≥ margin.

    W may have fewer than d columns, where the others are zero.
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
