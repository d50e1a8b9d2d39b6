"""Mercer's condition in the continuous case: the operator f ↦ ∫ K(·, z) f(z) dp(z)."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.function import as_kernel
from ksvm_exp.kernels.mercer import MercerResult, check_mercer
from ksvm_exp.kernels.validation import Bounds, Matrix, as_bounds, as_points, whole_number

NAMED_DISTRIBUTIONS = ("normal", "uniform")
_QUADRATURE_UP_TO = 2  # dimensions; a grid has too few nodes on each axis beyond
_NORMAL_RANGE = 8.0  # the mass outside is 1e-15
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenvalues, largest first, and the estimated error of each.

    By "quadrature", an error is the largest change from some coarser rules. By "sampling", it is
    one standard error, which leaves out the bias of eigenvalues that are equal or nearly so.
    """

    eigenvalues: Matrix
    errors: Matrix
    method: str
    kernel: Kernel = field(repr=False)
    nodes: Matrix = field(repr=False)
    _coefficients: Matrix = field(repr=False)

    def eigenfunctions(self, X: ArrayLike, count: int = 5) -> Matrix:
        """The first `count` eigenfunctions at X, shape (n, count); each has mean square 1."""
        count = whole_number("count", count, high=len(self.eigenvalues))
        values = self.eigenvalues[:count]
        resolved = np.abs(values) > _rounding(self.eigenvalues)
        if not resolved.all():
            raise InputError(
                f"count is {count}, but only the first {np.argmin(resolved)} eigenvalues differ "
                "from 0, and an eigenvalue of 0 does not determine its eigenfunction."
            )
        K = (self.kernel(X, self.nodes) + self.kernel(self.nodes, X).T) / 2
        return K @ self._coefficients[:, :count] / values

    def check(self) -> MercerResult:
        """Whether an eigenvalue is negative beyond rounding, with a witness if so."""
        # Positive weights do not change the signs of a matrix's eigenvalues.
        return check_mercer(self.kernel, self.nodes, max_points=len(self.nodes))


def mercer_spectrum(
    kernel: Any,
    distribution: Any = "normal",
    *,
    d: int = 1,
    bounds: Bounds | None = None,
    n: int = 1000,
    seed: int = 0,
) -> Spectrum:
    """The spectrum of the kernel's (symmetric part's) integral operator, from up to n nodes.

    Parameters
    ----------
    kernel : Kernel or function f(X, Z)
    distribution : "normal", "uniform", a distribution, or an array of shape (rows, d)
        Standard normal, uniform within `bounds`, an object with `sample_inputs(n, rng)` such as
        a study's distribution, or a sample.
    d : int, default 1
        The dimension of "normal" and "uniform".
    bounds : (low, high), default (−1, 1)
    n : int, default 1000
        The most nodes to use.
    seed : int, default 0

    Returns
    -------
    Spectrum
        `eigenvalues` in descending order, their `errors`, and the `eigenfunctions`.

    Examples
    --------
    >>> from ksvm_exp.kernels import Linear
    >>> float(mercer_spectrum(Linear(), "uniform", n=40).eigenvalues[0].round(3))  # E[x²]
    0.333
    """
    d, n = whole_number("d", d, high=10**5), whole_number("n", n, 16, 10_000)
    rng = np.random.default_rng(whole_number("seed", seed, 0, 2**63))
    named = isinstance(distribution, str)
    if named and distribution not in NAMED_DISTRIBUTIONS:
        advice = suggest(distribution, NAMED_DISTRIBUTIONS)
        raise InputError(f"distribution {distribution!r} is not known. {advice}")
    box = (-1.0, 1.0) if bounds is None else as_bounds(bounds)
    uniform = named and distribution == "uniform"
    if bounds is not None and not (uniform and math.isfinite(box[1] - box[0])):
        raise InputError('bounds must be finite, and go with the distribution "uniform".')
    quadrature = named and d <= _QUADRATURE_UP_TO
    if quadrature:
        nodes, weights = _rule(distribution, d, box, n)
    else:
        nodes = _sample(distribution, d, box, n, rng)
        weights = np.full(len(nodes), 1 / len(nodes))

    kernel = as_kernel(kernel, nodes)
    values, vectors = np.linalg.eigh(_operator(kernel, nodes, weights))
    values, vectors = values[::-1], vectors[:, ::-1]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
    if quadrature:
        coarser = [_rule(distribution, d, box, int(n * share)) for share in (0.5, 0.7)]
        if not uniform:  # a kernel that grows fast has much of its spectrum in the tails
            inner = np.abs(nodes).max(axis=1) < _NORMAL_RANGE - 1
            coarser.append((nodes[inner], weights[inner]))
        errors = np.max([_change(values, _operator(kernel, *rule)) for rule in coarser], axis=0)
    else:
        # To first order, an eigenvalue λ is the sample mean of λ f(x)², with f its eigenfunction.
        errors = np.abs(values) * np.std(vectors**2, axis=0) * math.sqrt(len(nodes))
    return Spectrum(
        values,
        np.maximum(errors, _rounding(values)),
        "quadrature" if quadrature else "sampling",
        kernel,
        nodes,
        np.sqrt(weights)[:, None] * vectors,
    )


def _rounding(values: Matrix) -> float:
    return len(values) * _EPSILON * float(np.abs(values).max())


def _operator(kernel: Kernel, nodes: Matrix, weights: Matrix) -> Matrix:
    """The symmetric matrix W^½ K W^½, which has the eigenvalues of the discretised operator."""
    roots = np.sqrt(weights)
    half = kernel(nodes) * np.outer(roots, roots / 2)
    return half + half.T


def _change(values: Matrix, coarse_operator: Matrix) -> Matrix:
    coarse = np.linalg.eigvalsh(coarse_operator)
    padded = np.concatenate([coarse, np.zeros(len(values) - len(coarse))])
    return np.abs(values - np.sort(padded)[::-1])


def _rule(name: str, d: int, box: Bounds, n: int) -> tuple[Matrix, Matrix]:
    """Nodes (at most n, d) on a grid, and weights that sum to 1."""
    from scipy.special import roots_legendre

    count = n if d == 1 else math.isqrt(n)
    if name == "uniform":
        axis, weights = roots_legendre(count)
        axis = box[0] + (axis + 1) / 2 * (box[1] - box[0])
    else:
        # Even spacing is as exact as Gauss–Hermite on smooth kernels, and far better on rough.
        axis = np.linspace(-_NORMAL_RANGE, _NORMAL_RANGE, count)
        weights = np.exp(-(axis**2) / 2)
    index = np.indices([count] * d).reshape(d, -1).T
    return axis[index], np.prod(weights[index] / weights.sum(), axis=1)


def _sample(distribution: Any, d: int, box: Bounds, n: int, rng: np.random.Generator) -> Matrix:
    if isinstance(distribution, str):
        normal = distribution == "normal"
        return rng.standard_normal((n, d)) if normal else rng.uniform(*box, (n, d))
    if hasattr(distribution, "sample_inputs"):
        return as_points(distribution.sample_inputs(n, rng), "distribution")
    points = as_points(distribution, "distribution")
    if not len(points):
        raise InputError("distribution has no rows. Give at least one point.")
    return points[rng.choice(len(points), n, replace=False)] if len(points) > n else points


# ---- The spectrum by eigenspaces, with a target function's share of each.


_ANGLE_NODES = 768
_HIGHEST_DEGREE = 256
# A larger eigenspace than this is never learnt, and rounding would swamp its share of the trace.
_LARGEST_MULTIPLICITY = 1e12
_NEGLIGIBLE = 1e-13  # share of the trace below which an eigenvalue is rounding
_BIN_RATIO = 1.1  # sampled eigenvalues this close are merged, to keep the record short


@dataclass(frozen=True)
class Eigenspaces:
    """The leading eigenspaces of a kernel under a distribution, and what is left beyond them."""

    eigenvalues: Matrix
    multiplicities: Matrix
    powers: Matrix  # the mean square of the target's projection on each eigenspace
    remaining_trace: float  # the sum of all further eigenvalues
    remaining_power: float  # the mean square of the target outside these eigenspaces
    sampled_points: int | None = None  # how many points it was estimated from; None if exact


def harmonic_eigenspaces(kernel: Kernel, d: int, degree: int) -> Eigenspaces | None:
    """The eigenspaces on the unit sphere, for a target harmonic of this degree and variance 1.

    The kernel must depend on the angle alone. None if it is not positive semi-definite there.
    """
    eigenvalues, multiplicities = sphere_spectrum(kernel, d)
    trace = float(values_at_angles(kernel, d, np.zeros(1))[0])
    if eigenvalues.min() < -math.sqrt(_NEGLIGIBLE) * trace:
        return None
    kept = eigenvalues * np.sqrt(multiplicities) > _NEGLIGIBLE * trace
    powers = np.where(np.arange(len(eigenvalues)) == degree, 1.0, 0.0)
    return Eigenspaces(
        eigenvalues[kept],
        multiplicities[kept],
        powers[kept],
        remaining_trace=max(trace - float(eigenvalues[kept] @ multiplicities[kept]), 0.0),
        remaining_power=1 - powers[kept].sum(),
    )


def sphere_spectrum(kernel: Kernel, d: int) -> tuple[Matrix, Matrix]:
    """The eigenvalue and the number of the spherical harmonics of degree 0, 1, 2, ..., for d ≥ 2.

    By the Funk–Hecke formula, degree k has the eigenvalue E[K(x, z)·Pₖ(xᵀz)], where Pₖ is the
    Gegenbauer polynomial with Pₖ(1) = 1.
    """
    # Integrate over the angle, in which even the Laplacian kernel is smooth.
    nodes, weights = _angle_rule()
    reach = min(math.pi / 2, 14 / math.sqrt(d))  # in high d, all angles are nearly right angles
    angles = math.pi / 2 + reach * nodes
    weights = weights * np.sin(angles) ** (d - 2)
    weighted_values = values_at_angles(kernel, d, angles) * weights / weights.sum()

    cosines = np.cos(angles)
    previous, polynomial = np.ones(_ANGLE_NODES), cosines
    eigenvalues, multiplicities = [weighted_values.sum()], [1]
    for k in range(1, _HIGHEST_DEGREE + 1):
        multiplicity = math.comb(k + d - 1, k) - math.comb(k + d - 3, d - 1)
        if multiplicity > _LARGEST_MULTIPLICITY:
            break
        eigenvalues.append(weighted_values @ polynomial)
        multiplicities.append(multiplicity)
        following = ((2 * k + d - 2) * cosines * polynomial - k * previous) / (k + d - 2)
        previous, polynomial = polynomial, following
    return np.array(eigenvalues), np.array(multiplicities, dtype=np.float64)


@functools.cache
def _angle_rule() -> tuple[Matrix, Matrix]:
    from scipy.special import roots_legendre

    return roots_legendre(_ANGLE_NODES)


def values_at_angles(kernel: Kernel, d: int, angles: Matrix) -> Matrix:
    """K(x, z) for unit vectors x and z at each of these angles to one another."""
    if kernel.rotation_invariant:
        d = 2  # the plane of x and z will do, however large d is
    points = np.zeros((len(angles), d))
    points[:, 0], points[:, 1] = np.cos(angles), np.sin(angles)
    return kernel(np.eye(1, d), points)[0]


def depends_on_angle_alone(kernel: Kernel, d: int) -> bool:
    """Whether K(x, z) on the unit sphere is a function of xᵀz. A user's kernel is sampled."""
    if kernel.rotation_invariant:
        return True
    points = np.random.default_rng(0).standard_normal((16, d))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    X, Z = points[:8], points[8:]
    expected = values_at_angles(kernel, d, np.arccos(X @ Z.T).ravel())
    return np.allclose(
        kernel(X, Z).ravel(), expected, rtol=1e-7, atol=1e-9 * np.abs(expected).max()
    )


def sampled_eigenspaces(kernel: Kernel, X: Matrix, target: Matrix) -> Eigenspaces | None:
    """Estimate the eigenspaces from the points X and the target there. None if indefinite."""
    spectrum = mercer_spectrum(kernel, X, n=len(X))
    trace = spectrum.eigenvalues.sum()
    if spectrum.eigenvalues[-1] < -math.sqrt(_NEGLIGIBLE) * trace:
        return None
    eigenvalues = spectrum.eigenvalues[spectrum.eigenvalues > 1e-10 * trace]
    if not len(eigenvalues):
        return None
    powers = (target @ spectrum.eigenfunctions(X, len(eigenvalues)) / len(X)) ** 2
    _, bins = np.unique(np.floor(np.log(eigenvalues) / math.log(_BIN_RATIO)), return_inverse=True)
    multiplicities = np.bincount(bins).astype(np.float64)
    return Eigenspaces(
        np.bincount(bins, eigenvalues) / multiplicities,
        multiplicities,
        np.bincount(bins, powers).astype(np.float64),
        remaining_trace=max(trace - eigenvalues.sum(), 0.0),
        remaining_power=max(np.mean(target**2) - powers.sum(), 0.0),
        sampled_points=len(X),
    )
