"""Several classes, as slices of a pie."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ksvm_exp.distributions.base import DimensionError, Distribution, Floats, Labels, Points
from ksvm_exp.distributions.sphere import normal_profile, sample_sphere
from ksvm_exp.losses import Loss, Multiclass


@dataclass(frozen=True, kw_only=True)
class Sectors(Distribution, shipped=True):
    """Uniform on the unit sphere; the class is the sector of the (x₁, x₂) plane that x lies in.

    Parameters
    ----------
    d : int
        At least 2.
    noise : float
        The probability that a label is moved to another class, any of them alike.
    classes : int
        The number of equal sectors, counted from 0 anticlockwise from the x₁ axis.

    Examples
    --------
    >>> Sectors(d=2, classes=4).bayes_rule(np.array([[0.6, 0.8], [-0.6, -0.8]]))
    array([0., 2.])
    """

    classes: int = 3

    radius = 1.0
    boundary_degree = 1  # the class is the one whose middle direction has the largest wᵀx

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.d < 2:
            raise DimensionError(f"needs d >= 2, and d={self.d}. Use d=2.")

    @property
    def loss(self) -> Loss:  # type: ignore[override]
        return Multiclass(self.classes)

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return sample_sphere(n, self.d, rng)

    def bayes_rule(self, X: Points) -> Labels:
        turns = np.arctan2(X[:, 1], X[:, 0]) / (2 * math.pi)
        return np.floor(turns * self.classes) % self.classes

    def sample_profile(self, n: int, rng: Generator) -> Floats:
        profile = normal_profile(n, 2, self.d, rng)
        return profile / np.linalg.norm(profile, axis=1, keepdims=True)
