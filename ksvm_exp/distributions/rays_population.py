"""Subset simulation on `rays`, for a hard-margin line, without a fit in every move.

The sets climb by how many points they leave nearer the origin than any they hold. That count only
steers: the risk that is recorded of a set is that of the learner's own fit to it.
"""

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import TIE, Floats

if TYPE_CHECKING:
    from ksvm_exp.distributions.rays import Rays

Counts = NDArray[np.intp]  # (sets, atoms): how often each set holds each point, the origin first

_TARGET_ACCEPTANCE = 0.35
_SETS_PER_FIT = 25  # enough to hide the cost of a call, and few enough for a large d


def count_atoms(
    owners: NDArray[np.intp], atoms: NDArray[np.intp], shape: tuple[int, ...]
) -> Counts:
    """Count the points `atoms`, each of which belongs to the set that `owners` names."""
    places = (owners * shape[1] + atoms).ravel()
    return np.bincount(places, minlength=math.prod(shape)).reshape(shape)


def break_ties(risks: Floats, counts: Counts) -> Floats:
    """Among equal risks, a set ranks the higher, the fewer copies it has of the points it holds."""
    scarcity = (1 / np.maximum(counts, 1) ** 2).mean(axis=1)
    return np.round(risks, 9) + TIE * scarcity


class RaysPopulation:
    """`size` training sets of n points each."""

    def __init__(self, rays: "Rays", learner: Any, n: int, size: int, rng: Generator) -> None:
        self.rays, self.learner, self.n, self.rng = rays, learner, n, rng
        self.statuses: Counter[str] = Counter()
        self.counts = self._draw(np.full(size, n))
        self.scores = self._score(self.counts)
        self.redrawn = 0.5  # the chance that a move redraws a given point

    @property
    def risks(self) -> Floats:
        parts = np.array_split(self.counts, math.ceil(len(self.counts) / _SETS_PER_FIT))
        return np.concatenate([self._risks_of_fits(part) for part in parts])

    def clone(self, survivors: NDArray[np.intp]) -> None:
        parents = np.resize(self.rng.permutation(survivors), len(self.counts))
        self.counts, self.scores = self.counts[parents], self.scores[parents]

    def move(self, level: float) -> None:
        removed = self.rng.binomial(self.counts, self.redrawn)
        counts = self.counts - removed + self._draw(removed.sum(axis=1))
        scores = self._score(counts)
        accepted = scores > level
        self.counts[accepted], self.scores[accepted] = counts[accepted], scores[accepted]
        self.redrawn *= math.exp(accepted.mean() - _TARGET_ACCEPTANCE)
        self.redrawn = min(max(self.redrawn, 1 / self.n), 1)

    def _draw(self, sizes: NDArray[np.intp]) -> Counts:
        points = self.rays.d * self.rays.levels
        on_rays = self.rng.binomial(sizes, self.rays.mass)
        owners = np.repeat(np.arange(len(sizes)), on_rays)
        atoms = 1 + self.rng.integers(points, size=len(owners))
        counts = count_atoms(owners, atoms, (len(sizes), points + 1))
        counts[:, 0] = sizes - on_rays
        return counts

    def _score(self, counts: Counts) -> Floats:
        rays = self.rays
        seen = (counts[:, 1:] > 0).reshape(len(counts), rays.d, rays.levels)
        hidden = np.where(seen.any(axis=2), seen[:, :, ::-1].argmax(axis=2), rays.levels)
        risks = rays.mass * hidden.mean(axis=1) / rays.levels
        # A set without the origin calls everything positive.
        return break_ties(np.where(counts[:, 0] > 0, risks, 1 - rays.mass), counts)

    def _risks_of_fits(self, counts: Counts) -> Floats:
        """Copies add no constraint to a hard margin, so they only pad the sets to one size."""
        size = np.count_nonzero(counts, axis=1).max()
        atoms = np.concatenate([np.resize(np.flatnonzero(row), size) for row in counts])
        X = self.rays.atom_points(atoms)
        y = self.rays.bayes_rule(X).reshape(len(counts), size)
        W, b, statuses = self.learner.fit_lines(X.reshape(len(counts), size, -1), y)
        self.statuses.update(statuses.tolist())
        has_rule = np.isin(statuses, ["optimal", "unconverged"])
        return np.where(has_rule, self.rays.line_disagreement(W, b), np.nan)
