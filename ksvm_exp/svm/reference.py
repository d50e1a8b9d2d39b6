"""The SVM's training in plain NumPy. Read this first: the fast solver is tested against it.

Training minimises ½‖w‖² + C Σₙ ξₙ subject to yₙ(wᵀφ(xₙ) + b) − 1 + ξₙ ≥ 0 and ξₙ ≥ 0, where C
is the lecture's γ. By the representer theorem w = Σₙ αₙ yₙ φ(xₙ), and the α solve the dual:

    maximise  Σₙ αₙ − ½ Σₘ Σₙ αₘ αₙ yₘ yₙ K(xₘ, xₙ)   subject to  0 ≤ αₙ ≤ C  and  Σₙ αₙ yₙ = 0

Sequential minimal optimisation (SMO) improves two of the α at a time, which is the fewest that
can move while Σₙ αₙ yₙ stays 0.
"""

import numpy as np

from ksvm_exp.svm.solution import Floats


def smo(K: Floats, y: Floats, C: float, tolerance: float = 1e-8) -> tuple[Floats, float]:
    """α and b of the classifier h(x) = sign(Σₙ αₙ yₙ K(xₙ, x) + b).

    K is the (N, N) Gram matrix, and y holds both −1 and +1. C = ∞ needs separable data.

    >>> x, y = np.array([0.0, 1.0, 3.0]), np.array([-1.0, -1.0, 1.0])
    >>> alpha, b = smo(np.outer(x, x), y, C=10)
    >>> alpha.round(6), round(b, 6)
    (array([0. , 0.5, 0.5]), -2.0)
    """
    alpha = np.zeros(len(y))
    while True:
        # The intercept that would put each point exactly on its margin.
        b = y - K @ (alpha * y)

        # If αₙyₙ can still rise, the true intercept must be at least bₙ; if it can fall, at most.
        can_rise = np.where(y > 0, alpha < C, alpha > 0)
        can_fall = np.where(y > 0, alpha > 0, alpha < C)
        m = np.argmax(np.where(can_rise, b, -np.inf))
        n = np.argmin(np.where(can_fall, b, np.inf))
        if b[m] - b[n] <= tolerance:  # One intercept suits all points: the KKT conditions.
            return alpha, float(b[m] + b[n]) / 2

        # Raise αₘyₘ and lower αₙyₙ by the same step. Along it the dual is a parabola, with
        # slope bₘ − bₙ and curvature ‖φ(xₘ) − φ(xₙ)‖². Go to its top, or until a bound blocks.
        curvature = K[m, m] - 2 * K[m, n] + K[n, n]
        to_top = (b[m] - b[n]) / curvature if curvature > 0 else np.inf
        room_m = C - alpha[m] if y[m] > 0 else alpha[m]
        room_n = alpha[n] if y[n] > 0 else C - alpha[n]
        step = min(to_top, room_m, room_n)
        alpha[m] += y[m] * step
        alpha[n] -= y[n] * step
