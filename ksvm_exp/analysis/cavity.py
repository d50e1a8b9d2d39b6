"""The mean learning curve of an SVM on `halfspace`, by the cavity method. It is an approximation.

Take the kernel's Mercer modes as independent normals, with eigenvalues λₖ and multiplicities pₖ
from degree 1 up, and the intercept as one more mode without a penalty. One mode of degree 1 carries
the label: let s = √d·y·x₁, and take it out of p₁. A new point then has the functional margin
h = m·s + r·g, with g standard normal. Added to the sample, it would get the dual variable
a = clip((1 − h)/V, 0, C), where V is how far its own margin moves for each unit of a. The three
unknowns m, r and V must agree with the N points that are already there:

    D  = N·P[0 < a < C]/V
    m  = N·λ₁·E[a·s]
    r² = N·E[a²]·(Σ pₖ·(λₖ/(1 + λₖD))² + 1/D²)
    V  = Σ pₖ·λₖ/(1 + λₖD) + 1/D

The mean risk is P[h < 0], and the share of support vectors P[h < 1].
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ksvm_exp.analysis.tail import Floats

_SIZES = 2.0 ** np.arange(2, 30, 0.5)  # solved in turn, each from the last one's solution
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_REACH = 6.5  # standard deviations, beyond which a normal has no mass to speak of
_TOLERANCE = 1e-5  # on the logarithm of each equation
# Where the classes' counts set the intercept, it is far from normal, and the equations fail.
_FEWEST_FREE = 8
_LARGEST_INTERCEPT_SHARE = 0.4


class _State(NamedTuple):
    log_unknowns: Floats  # ln m, ln r and ln V
    residuals: Floats  # of the three equations, as logarithms of one side over the other
    risk: float
    support: float
    n_free: float  # the support vectors with 0 < a < C
    intercept_share: float  # of r²


@dataclass(frozen=True)
class CavityEquations:
    """The equations of one kernel, d, label noise and penalty C·N^C_exponent."""

    eigenvalues: tuple[float, ...]
    multiplicities: tuple[float, ...]
    remaining_trace: float  # of modes too faint to be listed, for which λ·D is 0
    noise: float
    C: float
    C_exponent: float

    def state(self, log_unknowns: Floats, n: float) -> _State:
        m, r, V = np.exp(log_unknowns)
        C = self.C * n**self.C_exponent
        s, weights = self._signal_quadrature(m, r, C * V)

        # Given s, (1 − h)/r is normal with mean `gap`, and a is that times r/V, clipped at `cap`.
        gap = (1 - m * s) / r
        is_support, first, second = _positive_part_moments(gap)
        is_free = is_support
        if math.isfinite(C):
            cap = C * V / r
            is_capped, first_beyond, second_beyond = _positive_part_moments(gap - cap)
            is_free = is_support - is_capped
            first, second = first - first_beyond, second - second_beyond - 2 * cap * first_beyond

        eigenvalues, counts = np.array(self.eigenvalues), np.array(self.multiplicities)
        counts[0] -= 1
        n_free = n * float(weights @ is_free)
        D = n_free / V
        shrunk = eigenvalues / (1 + eigenvalues * D)
        new_m = n * eigenvalues[0] * r / V * (weights @ (first * s))
        spread = counts @ shrunk**2 + 1 / D**2
        new_r = r / V * np.sqrt(n * (weights @ second) * spread)
        new_V = counts @ shrunk + self.remaining_trace + 1 / D
        # m may come out negative far from the solution, so its equation takes no logarithm.
        residuals = np.array([np.arcsinh(new_m / m - 1), np.log(new_r / r), np.log(new_V / V)])
        risk, support = float(weights @ special.ndtr(-m * s / r)), float(weights @ is_support)
        return _State(log_unknowns, residuals, risk, support, n_free, 1 / D**2 / spread)

    def _signal_quadrature(self, m: float, r: float, capped_beyond: float) -> tuple[Floats, Floats]:
        """Nodes and weights for s, in panels that resolve the steps at h = 0, 1 and 1 − C·V."""
        steps = np.add.outer([0.0, 1.0, 1 - capped_beyond], [-_REACH * r, 0.0, _REACH * r])
        lowest = -_REACH if self.noise > 0 else 0.0
        edges = np.unique(np.clip([*(steps.ravel() / m), -_REACH, 0.0, _REACH], lowest, _REACH))
        half_widths = np.diff(edges)[:, None] / 2
        s = (edges[:-1, None] + half_widths * (1 + _NODES)).ravel()
        density = 2 * _normal_density(s) * np.where(s > 0, 1 - self.noise, self.noise)
        return s, (half_widths * _WEIGHTS).ravel() * density

    def solve(self, n: float, guess: Floats) -> _State | None:
        """The solution at this size, or None if none is found near the guess."""
        with np.errstate(all="ignore"):
            found = optimize.root(lambda x: self.state(x, n).residuals, guess, tol=_TOLERANCE / 10)
        return self.state(found.x, n) if np.abs(found.fun).max() < _TOLERANCE else None

    def first_guess(self, n: float) -> Floats:
        """For a few points, all support vectors, whose classes' counts set the intercept."""
        trace = np.dot(self.eigenvalues, self.multiplicities) + self.remaining_trace
        a = min(self.C * n**self.C_exponent, 1 / trace)
        m = n * self.eigenvalues[0] * a * (1 - 2 * self.noise) * math.sqrt(2 / math.pi)
        return np.log([m, 0.7, max(1.5 * trace, 1 / a)])


def _normal_density(t: Floats) -> Floats:
    return np.exp(-(t**2) / 2) / math.sqrt(2 * math.pi)


def _positive_part_moments(mean: Floats) -> tuple[Floats, Floats, Floats]:
    """P[t > 0], E[max(t, 0)] and E[max(t, 0)²], for normal t with this mean and variance 1."""
    positive = special.ndtr(mean)
    first = mean * positive + _normal_density(mean)
    return positive, first, mean * first + positive


@functools.lru_cache(maxsize=4096)
def _solution(equations: CavityEquations, position: int) -> _State | None:
    """The solution at _SIZES[position], by continuation from the sizes below it."""
    n = _SIZES[position]
    if position == 0:
        return equations.solve(n, equations.first_guess(n))
    last, before = _solution(equations, position - 1), _solution(equations, max(position - 2, 0))
    if last is None or before is None:
        return None
    extrapolated = 2 * last.log_unknowns - before.log_unknowns
    return equations.solve(n, extrapolated) or equations.solve(n, last.log_unknowns)


def cavity_curve(equations: CavityEquations, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean risk and the share of support vectors at each size; NaN where nothing is claimed."""
    from scipy.interpolate import CubicSpline

    solved = []
    for position, n in enumerate(_SIZES[: _SIZES.searchsorted(sizes.max(initial=0)) + 2]):
        if state := _solution(equations, position):
            solved.append((n, state.risk, state.support, state.n_free, state.intercept_share))
    if len(solved) < 2:
        return np.full(len(sizes), np.nan), np.full(len(sizes), np.nan)
    logs = np.log(solved)
    spline = CubicSpline(logs[:, 0], logs[:, 1:], extrapolate=False)
    risk, support, n_free, intercept_share = np.exp(spline(np.log(sizes))).T
    holds = (n_free >= _FEWEST_FREE) & (intercept_share <= _LARGEST_INTERCEPT_SHARE)
    return np.where(holds, risk, np.nan), np.where(holds, np.minimum(support, 1), np.nan)


def bayes_optimal_risk(samples_per_dimension: float, noise: float) -> float:
    """The least mean risk, as d → ∞, of a learner that does not know the halfspace's direction.

    With α = N/d and t normal of variance q/(1 − q), the overlap q solves (Opper and Haussler 1991)

        q = 2α·E[(1 − 2·noise)²·φ(t)² / (noise + (1 − 2·noise)·Φ(t))]

    and the best rule differs from the Bayes rule with probability arccos(√q)/π.
    """
    contrast = 1 - 2 * noise
    nodes, weights = np.polynomial.hermite_e.hermegauss(48)

    def residual(angle: float) -> float:
        # One factor φ(t) joins the density of t, which leaves a normal of variance q.
        root_q = math.cos(angle)
        t = root_q * nodes
        ratios = contrast**2 * _normal_density(t) / (noise + contrast * special.ndtr(t))
        return samples_per_dimension * math.sin(angle) * (weights @ ratios) / math.pi - root_q**2

    return noise + contrast * optimize.brentq(residual, 0, math.pi / 2) / math.pi
