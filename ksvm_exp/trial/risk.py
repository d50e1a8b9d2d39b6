"""The risk Lp(ĥ) of fitted rules: exact where a closed form exists, else on test points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import Floats, HeldOut, Points
from ksvm_exp.learners.base import Fit, FittedLadder, Learner
from ksvm_exp.losses import CLASSES, TEST_BLOCK


class Risks(NamedTuple):
    """For each rung. The risk is NaN where the fit gave no rule."""

    values: Floats
    errors: Floats
    test_sizes: Sequence[int]


def exact_risks(distribution: Distribution, learner: Learner, fitted: FittedLadder) -> Risks:
    score, count = distribution.exact_risk(learner), len(fitted.fits)
    assert score is not None
    risks = np.full(count, np.nan)
    if which := _usable(fitted, range(count)):
        risks[which] = score(_Rungs(fitted, which))
    return Risks(_where_usable(fitted, risks), np.zeros(count), [0] * count)


def sampled_risks(
    distribution: Distribution,
    draw_test: Callable[[int, int], HeldOut],
    fitted: FittedLadder,
    rungs: Sequence[int],
    sizes: Sequence[int],
) -> Risks:
    """Rung i is scored on the first sizes[i] test points. `draw_test` takes a block and a count."""
    population = distribution.population_size()
    total, total_of_squares, counts = np.zeros((3, len(sizes)))
    for block, start in enumerate(range(0, min(max(sizes), population or max(sizes)), TEST_BLOCK)):
        which = _usable(fitted, [i for i, size in enumerate(sizes) if size > start])
        if not which:
            break
        # The last bits of a predicted number depend on how many are predicted together.
        can_cut = distribution.loss.predicts == CLASSES or max(sizes) < TEST_BLOCK
        test = draw_test(block, max(sizes) - start if can_cut else TEST_BLOCK)
        for i, excess in zip(
            which, test.excess(_Rungs(fitted, which).predict(test.X)), strict=True
        ):
            excess = excess[: sizes[i] - start]
            if test.unseen_up_to is not None:
                excess = excess[test.unseen_up_to[: len(excess)] >= rungs[i]]
            nonzero = excess[excess != 0]
            total[i] += nonzero.sum()
            total_of_squares[i] += (nonzero**2).sum()
            counts[i] += len(excess)
    for i in _usable(fitted, range(len(sizes))):
        if counts[i] == 0:
            fitted.fits[i] = Fit("failed", error="every test row is a copy of a training row")
        elif not np.isfinite(total_of_squares[i]):
            fitted.fits[i] = Fit("failed", error="its predictions overflow, or are NaN")
    scored = _where_usable(fitted, counts)
    mean = total / scored
    variance = np.maximum(total_of_squares / scored - mean**2, 0)
    if population:  # test rows are drawn from the table without replacement
        variance *= 1 - scored / population
    test_sizes = np.where(np.isnan(scored), sizes, counts).astype(int).tolist()
    return Risks(distribution.bayes_risk + mean, np.sqrt(variance / scored), test_sizes)


def _usable(fitted: FittedLadder, positions: Sequence[int]) -> list[int]:
    return [i for i in positions if fitted.fits[i].usable]


def _where_usable(fitted: FittedLadder, values: Floats) -> Floats:
    return np.where([fit.usable for fit in fitted.fits], values, np.nan)


@dataclass(frozen=True)
class _Rungs:
    """Some rules of a ladder. One that raises as it predicts is marked as failed."""

    fitted: FittedLadder
    which: Sequence[int]

    def predict(self, X: Points) -> Floats:
        try:
            return self.fitted.predict(X, self.which)
        except (Exception, SystemExit) as error:
            failure = Fit.from_error(error)
        if len(self.which) > 1:
            return np.vstack([_Rungs(self.fitted, [i]).predict(X) for i in self.which])
        self.fitted.fits[self.which[0]] = failure
        return np.zeros((1, len(X)))

    def lines(self) -> tuple[Floats, Floats]:
        return self.fitted.lines(self.which)
