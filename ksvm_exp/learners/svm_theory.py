"""What is known of an SVM on a distribution before any fit: its law, and its margin."""

import math
from typing import Any

import numpy as np

from ksvm_exp.distributions.base import Distribution
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian, Kernel, Polynomial
from ksvm_exp.kernels.spectrum import (
    Eigenspaces,
    depends_on_angle_alone,
    harmonic_eigenspaces,
    values_at_angles,
)

_LARGEST_PROBED_D = 1000  # up to which a user's kernel is tried for rotation invariance


def svm_prediction(
    kernel: Kernel, C: float, C_exponent: float, distribution: Distribution
) -> dict[str, Any] | None:
    """The record from which analysis/predicted.py predicts this SVM, or None."""
    facts, d, noise = distribution.known_facts(), int(distribution.d), float(distribution.noise)
    if "hard_line_law" in facts:
        is_hard_line = math.isinf(C) and kernel.known_valid and kernel.polynomial_degree == 1
        return facts["hard_line_law"] if is_hard_line and noise == 0 else None

    modes = _modes_on_sphere(kernel, distribution)
    if modes is None:
        return None
    margin = facts["sphere_margin"]
    if margin == 0:
        from_degree_1 = slice(int(modes.powers.argmax()), None)  # the intercept is degree 0
        return {
            "method": "cavity",
            "eigenvalues": modes.eigenvalues[from_degree_1].tolist(),
            "multiplicities": modes.multiplicities[from_degree_1].tolist(),
            "remaining_trace": modes.remaining_trace,
            "noise": noise,
            "C": None if math.isinf(C) else float(C),
            "C_exponent": float(C_exponent),
        }

    # As d → ∞, two points have the inner product γ² within a class, and −γ² between classes.
    own, same, other = values_at_angles(kernel, d, np.arccos([1, margin**2, -(margin**2)])).tolist()
    # No dual variable then exceeds 2/(own − same), so a larger C acts as a hard margin.
    is_hard = math.isinf(C) or (C_exponent >= 0 and C * (own - same) >= 2)
    if not (is_hard and noise == 0 and own > same > other):
        return None
    kernel_values = {"own": own, "same": same, "other": other}
    return {"method": "margin_limit", "d": d, "margin": margin, **kernel_values}


def kernel_margin_ratio(kernel: Kernel, distribution: Distribution) -> float | None:
    """A proved upper bound on R²/γ² in the kernel's feature space, where R² = max K(x, x)."""
    margin, facts = distribution.proved_margin(), distribution.known_facts()
    if margin <= 0 or distribution.bayes_risk > 0:
        return None

    if modes := _modes_on_sphere(kernel, distribution):
        # x₁ is a mode of degree 1 with mean square 1/d, so its norm is 1/√(d·λ₁).
        own = float(values_at_angles(kernel, distribution.d, np.zeros(1))[0])
        return own / (margin**2 * distribution.d * float(modes.eigenvalues @ modes.powers))

    law = facts.get("hard_line_law", {})
    if law.get("method") == "shattered" and kernel.rotation_invariant and kernel.known_valid:
        return _ratio_on_shattered(kernel, law["d"], law["random_labels"])

    # Anywhere else, let wᵀx + b separate the classes, with ‖w‖ = 1 and |b| ≤ R.
    radius = np.float64(distribution.radius)
    with np.errstate(over="ignore"):
        if type(kernel) is Polynomial:  # its features include √degree·x
            ratio = (1 + radius**2) ** kernel.degree / kernel.degree
        elif type(kernel) is Gaussian:  # (wᵀx + b)·exp(−‖x‖²/σ²) has the squared norm σ²/2 + b²
            sigma = np.float64(kernel.sigma)
            ratio = (sigma**2 / 2 + radius**2) * np.exp(2 * (radius / sigma) ** 2)
        else:
            return None
        ratio /= margin**2
    return float(ratio) if np.isfinite(ratio) else None


def _ratio_on_shattered(kernel: Kernel, d: int, random_labels: bool) -> float | None:
    """The points φ(eᵢ) − φ(0) have the Gram matrix `own`·I + `shared`·11ᵀ.

    The margin is half the length of their mean. Other labels leave at least its part in `own`.
    """
    with np.errstate(all="ignore"):
        K = kernel.gram(np.eye(3, 2, -1), np.eye(3, 2, -1))  # the origin, e₁ and e₂
    own, shared = K[1, 1] - K[1, 2], K[1, 2] - 2 * K[0, 1] + K[0, 0]
    squared_margin = (own / d + (0 if random_labels else shared)) / 4
    return float(K.diagonal().max() / squared_margin) if 0 < squared_margin < math.inf else None


def _modes_on_sphere(kernel: Kernel, distribution: Distribution) -> Eigenspaces | None:
    """The kernel's eigenspaces on `halfspace` or `margin`, if they include that of x₁."""
    d = distribution.d
    may_be_probed = not kernel.known_valid and d <= _LARGEST_PROBED_D
    if "sphere_margin" not in distribution.known_facts() or d < 2:
        return None
    try:
        if not (kernel.rotation_invariant or (may_be_probed and depends_on_angle_alone(kernel, d))):
            return None
        modes = harmonic_eigenspaces(kernel, d, degree=1)
    except InputError:  # the kernel overflows on the sphere, which the fits will report
        return None
    return modes if modes and modes.powers.any() else None
