"""Draw in the span of the sample, so that a huge d costs no more than d = N.

N points span N dimensions. If rotations change neither the distribution nor the learner, turn the
space so that training point i lies in the first i axes (Bartlett's decomposition). A test point
then needs its coordinates on those axes, and one more that holds the rest of its length. All
lengths, and all inner products with training points, have exactly their true law. Inner products
between test points do not, and no learner sees them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ksvm_exp.distributions.base import Distribution, Floats, HeldOut, Labels, Points, block_sizes
from ksvm_exp.losses import TEST_BLOCK


def has_profile(distribution: Distribution) -> bool:
    """Whether it can be drawn in the span. That would bypass its own `sample` or `draw_test`."""
    kind = type(distribution)
    return (
        kind.sample_profile is not Distribution.sample_profile
        and kind.sample is Distribution.sample
        and kind.draw_training is Distribution.draw_training
        and kind.draw_test is Distribution.draw_test
    )


def span_size(n: int) -> int:
    """How many axes rung n is drawn in. Zero columns can change the last bits of a sum, so this
    depends on n alone, and not on how high the ladder goes."""
    return sum(block_sizes(n))


@dataclass(frozen=True)
class Span:
    """A distribution in the coordinates of its first `size` training points."""

    distribution: Distribution
    size: int

    def draw_training(self, n: int, rng_of: Callable[[int], Generator]) -> tuple[Points, Labels]:
        blocks, labels, start = [], [], 0
        for block, count in enumerate(block_sizes(n)):
            rng = rng_of(block)
            profile = self.distribution.sample_profile(count, rng)
            labels.append(self.distribution.loss.draw_labels(self.distribution, profile, rng))
            directions = self._training_directions(start, count, self._free(profile), rng)
            blocks.append(self._points(profile, directions))
            start += count
        return np.concatenate(blocks)[:n], np.concatenate(labels)[:n]

    def draw_test(self, block: int, count: int, rng: Generator) -> HeldOut:
        profile = self.distribution.sample_profile(TEST_BLOCK, rng)
        X = self._points(profile, self._test_directions(self._free(profile), rng))[:count]
        return HeldOut(X, lambda labels: self.distribution.excess_at(profile[:count], labels))

    def _free(self, profile: Floats) -> int:
        """The dimensions in which a point's direction is uniform."""
        return self.distribution.d - (profile.shape[1] - 1)

    def _points(self, profile: Floats, directions: Floats) -> Points:
        directions *= profile[:, -1:]
        return np.hstack([profile[:, :-1], directions])

    def _training_directions(self, start: int, count: int, free: int, rng: Generator) -> Floats:
        """Point i has normals on the i axes before its own, and a χ on that for all the others."""
        width = min(start + count, free)
        normals = np.tril(rng.standard_normal((count, width)), k=start - 1)
        own_axes = np.arange(start, width)  # later points lie in the span of the earlier ones
        normals[own_axes - start, own_axes] = np.sqrt(rng.chisquare(free - own_axes))
        directions = np.zeros((count, min(self.size, free) + 1))
        directions[:, :width] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        return directions

    def _test_directions(self, free: int, rng: Generator) -> Floats:
        """Axes are split off a block at a time, so a point is the same whatever `size` is."""
        directions = np.empty((TEST_BLOCK, min(self.size, free) + 1))
        rest, start = np.ones(TEST_BLOCK), 0
        for count in block_sizes(min(self.size, free)):
            stop = min(start + count, free)
            normals = rng.standard_normal((TEST_BLOCK, stop - start))
            beyond = 2 * rng.standard_gamma((free - stop) / 2, TEST_BLOCK)  # χ², or 0 at the end
            scale = rest / np.sqrt(np.einsum("ij,ij->i", normals, normals) + beyond)
            np.multiply(normals, scale[:, None], out=directions[:, start:stop])
            rest, start = scale * np.sqrt(beyond), stop
        directions[:, -1] = rest
        return directions
