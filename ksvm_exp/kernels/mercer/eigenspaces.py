"""A kernel's Mercer spectrum together with a target function's share of each eigenspace."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.mercer.spectrum import mercer_spectrum
from ksvm_exp.kernels.validation import Matrix

_NODES = 768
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
    """On the unit sphere, for a target that is a harmonic of this degree with mean square 1.

    The kernel must depend on the angle alone. None if it is not positive semi-definite there.
    """
    eigenvalues, multiplicities = sphere_spectrum(kernel, d)
    trace = float(_values_at_angles(kernel, d, np.zeros(1))[0])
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
    nodes, weights = special.roots_legendre(_NODES)
    reach = min(math.pi / 2, 14 / math.sqrt(d))  # in high d, all angles are nearly right angles
    angles = math.pi / 2 + reach * nodes
    weights = weights * np.sin(angles) ** (d - 2)
    weighted_values = _values_at_angles(kernel, d, angles) * weights / weights.sum()

    cosines = np.cos(angles)
    previous, polynomial = np.ones(_NODES), cosines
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


def _values_at_angles(kernel: Kernel, d: int, angles: Matrix) -> Matrix:
    """K(x, z) for unit vectors x and z at each of these angles to one another."""
    if kernel.rotation_invariant:
        d = 2  # the plane of x and z will do, however large d is
    points = np.zeros((len(angles), d))
    points[:, 0], points[:, 1] = np.cos(angles), np.sin(angles)
    return kernel(np.eye(1, d), points)[0]


def depends_on_angle_alone(kernel: Kernel, d: int) -> bool:
    """On the unit sphere. A user's own kernel does not say, so it is tried on random pairs."""
    if kernel.rotation_invariant:
        return True
    points = np.random.default_rng(0).standard_normal((16, d))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    X, Z = points[:8], points[8:]
    expected = _values_at_angles(kernel, d, np.arccos(X @ Z.T).ravel())
    return np.allclose(
        kernel(X, Z).ravel(), expected, rtol=1e-7, atol=1e-9 * np.abs(expected).max()
    )


def sampled_eigenspaces(kernel: Kernel, X: Matrix, target: Matrix) -> Eigenspaces | None:
    """Estimated from a sample X and the target's values there. None if the kernel is indefinite."""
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
