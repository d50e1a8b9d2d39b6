"""Distributions over (x, y). Subclass `Distribution` to add one."""

from ksvm_exp.distributions.base import Distribution
from ksvm_exp.distributions.gaussian_linear import GaussianLinear
from ksvm_exp.distributions.harmonic import Harmonic
from ksvm_exp.distributions.logit import Logit
from ksvm_exp.distributions.orange import Orange
from ksvm_exp.distributions.parabola import Parabola
from ksvm_exp.distributions.radial import Ball, Radial
from ksvm_exp.distributions.rays import Rays
from ksvm_exp.distributions.sectors import Sectors
from ksvm_exp.distributions.shattered import Shattered
from ksvm_exp.distributions.sphere import Halfspace, Margin
from ksvm_exp.distributions.table import Table
from ksvm_exp.distributions.threshold import Threshold

__all__ = [
    "Ball",
    "Distribution",
    "GaussianLinear",
    "Halfspace",
    "Harmonic",
    "Logit",
    "Margin",
    "Orange",
    "Parabola",
    "Radial",
    "Rays",
    "Sectors",
    "Shattered",
    "Table",
    "Threshold",
]
