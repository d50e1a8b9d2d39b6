"""A distribution on which a hard-margin line needs nearly as many samples as it ever can."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import TIE, Distribution, Floats, Labels, Points, is_number, signs
from ksvm_exp.distributions.hypotheses import ExactRisk, Hypotheses, Population, Rules, Sets
from ksvm_exp.errors import InputError

# At 2, the boundary halfway to the nearest point seen would fall on the next point.
_LEAST_RATIO = 2.01
# Of the outermost point's length to the innermost's. Kernel values span its square.
_WIDEST_SPAN = 1e6
_LARGEST_AUTO_MASS = 0.9
_SETS_PER_FIT = 25  # enough to hide the cost of a call, and few enough for a large d

Counts = NDArray[np.intp]  # (sets, atoms): how often each set holds each point, the origin first


@dataclass(frozen=True, kw_only=True)
class Rays(Distribution, shipped=True):
    """The origin is negative, and the points eᵢ/ratio^j for j < levels are positive.

    A hard margin passes halfway between the origin and the nearest point seen on each axis. So it
    gets wrong all the nearer ones, and every axis costs it samples.

    Parameters
    ----------
    d : int
        The dimension, and so the number of rays.
    noise : float
        The probability of a flipped label.
    levels : int
        The number of points on each ray.
    mass : float
        The probability of all the rays together, which their points share equally.
    ratio : float
        How many times farther out each point is than the next; above 2.

    Examples
    --------
    >>> Rays(d=2, levels=3, ratio=4).distances
    array([1.    , 0.25  , 0.0625])
    """

    levels: int = 12
    mass: float = 0.2
    ratio: float = 2.5
    radius = 1.0
    boundary_degree = 1
    risk_moves_in_steps = True

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_levels(self.levels)
        if not is_number(self.mass) or not 0 < self.mass <= 1:
            raise InputError(f"mass must be above 0 and at most 1, or auto, not {self.mass}.")
        if not is_number(self.ratio) or not _LEAST_RATIO <= self.ratio < math.inf:
            raise InputError(
                f"ratio must be at least {_LEAST_RATIO}, not {self.ratio}: the boundary lies "
                "halfway to the nearest point seen, and must clear the next one by more than "
                "rounding. Try 2.5."
            )
        most_levels = 1 + math.floor(math.log(_WIDEST_SPAN, self.ratio) + 1e-9)
        if self.levels > most_levels:
            raise InputError(
                f"levels can be at most {most_levels} at ratio={self.ratio:g}, not {self.levels}. "
                f"The innermost point would lie within {1 / _WIDEST_SPAN:g} of the origin, too "
                "close for floating point to separate the two reliably."
            )

    @classmethod
    def auto_parameters(cls, given: dict[str, Any], d: int | None, eps: float) -> dict[str, Any]:
        """The mass at which a whole number of points, about a third of all, just weigh ε."""
        if given.get("mass") != "auto":
            return {}
        if eps > _LARGEST_AUTO_MASS:
            raise InputError(f"mass=auto needs an eps of at most {_LARGEST_AUTO_MASS}, not {eps}.")
        levels, rays = given.get("levels", cls.levels), d or 2
        _check_levels(levels)
        # By the exact law, N is greatest near this count, and flat around it.
        errors = round(rays * (0.3 * levels + 0.15))
        errors = max(errors, math.ceil(eps * rays * levels / _LARGEST_AUTO_MASS))
        mass = f"{eps * rays * levels / errors:.12g}"
        return {"mass": float(Context(prec=4, rounding=ROUND_CEILING).create_decimal(mass))}

    def known_facts(self) -> dict[str, Any]:
        law = {"method": "rays", "d": int(self.d), "mass": self.mass, "levels": int(self.levels)}
        return {"near_n_h": True, "hard_line_law": law}

    @property
    def distances(self) -> Floats:
        """The distance of each level from the origin, the outermost first."""
        return float(self.ratio) ** -np.arange(self.levels, dtype=np.float64)

    def atom_points(self, atoms: NDArray[np.intp]) -> Points:
        """Points by their numbers: 0 is the origin, and 1 + i·levels + j is level j of ray i."""
        X = np.zeros((len(atoms), self.d))
        rays, levels = np.divmod(atoms[atoms > 0] - 1, self.levels)
        X[atoms > 0, rays] = self.distances[levels]
        return X

    def atoms_of(self, X: Floats) -> NDArray[np.intp]:
        lengths = X.max(axis=-1)
        levels = np.searchsorted(-self.distances, -lengths)
        return np.where(lengths > 0, 1 + X.argmax(axis=-1) * self.levels + levels, 0)

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        on_a_ray = rng.random(n) < self.mass
        atoms = 1 + rng.integers(self.d * self.levels, size=n)
        return self.atom_points(np.where(on_a_ray, atoms, 0))

    def bayes_rule(self, X: Points) -> Labels:
        return signs(np.count_nonzero(X, axis=1) > 0)

    def line_disagreement(self, W: Floats, b: Floats) -> Floats:
        missed = (W[:, :, None] * self.distances + b[:, None, None] <= 0).sum(axis=(1, 2))
        return self._disagreement(b > 0, missed)

    def exact_risk(self, learner: Hypotheses) -> ExactRisk | None:
        """Score any rule by its predictions at the d·levels + 1 points."""
        if learner.linear:
            return super().exact_risk(learner)

        def risks(rules: Rules) -> Floats:
            at_origin = rules.predict(np.zeros((1, self.d)))[:, 0]
            by_level = [rules.predict(distance * np.eye(self.d)) for distance in self.distances]
            missed = (np.hstack(by_level) <= 0).sum(axis=1)
            return self.risk_from(self._disagreement(at_origin > 0, missed))

        return risks

    def _disagreement(self, misses_origin: NDArray[np.bool_], missed: NDArray[np.intp]) -> Floats:
        return misses_origin * (1 - self.mass) + missed * self.mass / (self.d * self.levels)

    def rank_for_splitting(
        self, risks: Floats, X: Floats, y: Floats, W: Floats, b: Floats
    ) -> Floats:
        shape = len(X), self.d * self.levels + 1
        return break_ties(risks, count_atoms(np.arange(len(X))[:, None], self.atoms_of(X), shape))

    def population(self, learner: Any, n: int, size: int, rng: Generator) -> Population | None:
        if learner.hard_margin and learner.fits_batches and self.noise == 0:
            return RaysPopulation(self, learner, n, size, rng)
        return None


def _check_levels(levels: Any) -> None:
    if not isinstance(levels, Integral) or isinstance(levels, bool) or levels < 1:
        raise InputError(f"levels must be a whole number from 1 up, not {levels}. Try 12.")


def count_atoms(
    owners: NDArray[np.intp], atoms: NDArray[np.intp], shape: tuple[int, ...]
) -> Counts:
    """Count the points `atoms`, each of which belongs to the set that `owners` names."""
    places = (owners * shape[1] + atoms).ravel()
    return np.bincount(places, minlength=math.prod(shape)).reshape(shape)


def break_ties(risks: Floats, counts: Counts) -> Floats:
    """Scores that follow the risks, and among equal risks favour sets with few repeated points."""
    scarcity = (1 / np.maximum(counts, 1) ** 2).mean(axis=1)
    return np.round(risks, 9) + TIE * scarcity


class RaysPopulation(Population):
    """Subset simulation of a hard-margin line on `size` training sets, without a fit in each move.

    A set is its `Counts`, and a move redraws each of its points with probability `step`. A set's
    score counts the points that are nearer the origin than any it holds. The score only guides the
    moves: the risk that is recorded is that of the learner's own fit to the set.
    """

    def __init__(self, rays: Rays, learner: Any, n: int, size: int, rng: Generator) -> None:
        self.rays, self.learner, self.rng = rays, learner, rng
        super().__init__([self._draw(np.full(size, n))], rng, step=0.5, limits=(1 / n, 1))

    def recorded_risks(self) -> Floats:
        parts = np.array_split(self.sets[0], math.ceil(len(self.scores) / _SETS_PER_FIT))
        return np.concatenate([self._risks_of_fits(part) for part in parts])

    def propose(self) -> Sets:
        removed = self.rng.binomial(self.sets[0], self.step)
        return [self.sets[0] - removed + self._draw(removed.sum(axis=1))]

    def _draw(self, sizes: NDArray[np.intp]) -> Counts:
        points = self.rays.d * self.rays.levels
        on_rays = self.rng.binomial(sizes, self.rays.mass)
        owners = np.repeat(np.arange(len(sizes)), on_rays)
        atoms = 1 + self.rng.integers(points, size=len(owners))
        counts = count_atoms(owners, atoms, (len(sizes), points + 1))
        counts[:, 0] = sizes - on_rays
        return counts

    def evaluate(self, sets: Sets) -> tuple[Floats, Floats]:
        rays, (counts,) = self.rays, sets
        seen = (counts[:, 1:] > 0).reshape(len(counts), rays.d, rays.levels)
        hidden = np.where(seen.any(axis=2), seen[:, :, ::-1].argmax(axis=2), rays.levels)
        risks = rays.mass * hidden.mean(axis=1) / rays.levels
        risks[counts[:, 0] == 0] = 1 - rays.mass  # without the origin, all is called positive
        return risks, break_ties(risks, counts)

    def _risks_of_fits(self, counts: Counts) -> Floats:
        """The risk of a fit to each set's distinct points, padded to one size with copies."""
        size = np.count_nonzero(counts, axis=1).max()
        atoms = np.concatenate([np.resize(np.flatnonzero(row), size) for row in counts])
        X = self.rays.atom_points(atoms)
        y = self.rays.bayes_rule(X).reshape(len(counts), size)
        W, b, statuses = self.learner.fit_lines(X.reshape(len(counts), size, -1), y)
        self.statuses.update(statuses.tolist())
        has_rule = np.isin(statuses, ["optimal", "unconverged"])
        return np.where(has_rule, self.rays.line_disagreement(W, b), np.nan)
