"""The distribution behind the lower bound of Ehrenfeucht, Haussler, Kearns and Valiant."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import Distribution, Floats, Labels, Points, is_number, signs
from ksvm_exp.distributions.hypotheses import ExactRisk, Hypotheses
from ksvm_exp.distributions.rays import break_ties, count_atoms
from ksvm_exp.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Shattered(Distribution, shipped=True):
    """The origin, and each unit vector with probability mass/d; positive where x ≠ 0.

    Parameters
    ----------
    d : int
        The dimension.
    noise : float
        The probability of a flipped label.
    mass : float
        The probability of all the unit vectors together.
    labels : str
        "fixed", or "random": a fair coin labels each of the d + 1 points anew in every trial.

    Examples
    --------
    >>> Shattered(d=4, mass=0.4).atom_masses
    array([0.6, 0.1, 0.1, 0.1, 0.1])
    """

    mass: float = 0.4
    labels: str = "fixed"
    radius = 1.0
    boundary_degree = 1
    risk_moves_in_steps = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_number(self.mass) or not 0 < self.mass <= 1:
            raise InputError(f"mass must be above 0 and at most 1, or auto, not {self.mass}.")
        if self.labels not in ("fixed", "random"):
            raise InputError(f"labels must be fixed or random, not {self.labels}.")

    @classmethod
    def auto_parameters(cls, given: dict[str, Any], d: int | None, eps: float) -> dict[str, Any]:
        if given.get("mass") != "auto":
            return {}
        if eps > 1 / 8:
            raise InputError(f"mass=auto is 8ε, so eps must be at most 0.125, not {eps}.")
        return {"mass": round(8 * eps, 12)}

    def known_facts(self) -> dict[str, Any]:
        law = {
            "method": "shattered",
            "d": int(self.d),
            "mass": self.mass,
            "random_labels": self.labels == "random",
        }
        return {"lower_bound_mass": self.mass, "hard_line_law": law}

    def proved_margin(self) -> float:
        return self.separation

    @property
    def separation(self) -> float:
        return 1 / (2 * math.sqrt(self.d))

    @cached_property
    def atom_labels(self) -> Labels:
        """The labels of the atoms: the origin first, then e₁ to e_d."""
        return signs(np.arange(self.d + 1) > 0)

    @cached_property
    def atom_masses(self) -> Floats:
        return np.r_[1 - self.mass, np.full(self.d, self.mass / self.d)]

    def for_trial(self, rng: Generator) -> "Shattered":
        if self.labels == "fixed":
            return self
        relabelled = copy.copy(self)
        vars(relabelled)["atom_labels"] = signs(rng.random(self.d + 1) < 0.5)
        return relabelled

    def atom_points(self, atoms: NDArray[np.intp]) -> Points:
        X = np.zeros((len(atoms), self.d))
        X[atoms > 0, atoms[atoms > 0] - 1] = 1.0
        return X

    def atoms_of(self, X: Points) -> NDArray[np.intp]:
        return (X @ np.arange(1.0, self.d + 1)).astype(np.intp)

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return self.atom_points(
            np.where(rng.random(n) < self.mass, rng.integers(self.d, size=n) + 1, 0)
        )

    def bayes_rule(self, X: Points) -> Labels:
        return self.atom_labels[self.atoms_of(X)]

    def atom_disagreement(self, positive: NDArray[np.bool_]) -> Floats:
        """The disagreement of rules given by their predictions on the atoms, one rule a row."""
        return ((positive != (self.atom_labels > 0)) * self.atom_masses).sum(axis=1)

    def line_disagreement(self, W: Floats, b: Floats) -> Floats:
        return self.atom_disagreement(np.column_stack([b, W + b[:, None]]) > 0)

    def exact_risk(self, learner: Hypotheses) -> ExactRisk | None:
        """Score any rule by its predictions on the atoms."""
        if learner.linear:
            return super().exact_risk(learner)
        return lambda rules: self.risk_from(
            self.atom_disagreement(rules.predict(self.atom_points(np.arange(self.d + 1))) > 0)
        )

    def rank_for_splitting(
        self, risks: Floats, X: Floats, y: Floats, W: Floats, b: Floats
    ) -> Floats:
        """The risks, with ties broken in favour of sets whose atoms are nearly unseen."""
        shape = len(X), self.d + 1
        return break_ties(risks, count_atoms(np.arange(len(X))[:, None], self.atoms_of(X), shape))
