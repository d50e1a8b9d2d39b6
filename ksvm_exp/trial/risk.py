"""The risk Lp(ĥ) of fitted rules: exact where a closed form exists, else on test points."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ksvm_exp.distributions.base import Distribution, Floats, HeldOut, Labels, Points
from ksvm_exp.distributions.hypotheses import Rules
from ksvm_exp.errors import catching
from ksvm_exp.learners.base import RULE_ERRORS, FittedLadder, Learner, failure_message
from ksvm_exp.losses import CLASSES, TEST_BLOCK, Response, Scorer
from ksvm_exp.scorers import one_hot
from ksvm_exp.trial.problem import Problem

_MOST_RESPONSES = 2**22  # how many numbers of the rules' responses are held at once
_WIDE_MARGIN, _SCORE_DECIMALS = 100, 8  # see `Scoring._without_rounding_errors`

Which = tuple[int, ...]  # positions in a ladder
_Known = dict[tuple[Response | None, Which], NDArray[Any]]  # responses at one set of points


class Risk(NamedTuple):
    """The risk of one rung's rule. If it could not be scored, the value is NaN."""

    value: float
    standard_error: float = 0.0
    test_size: int = 0
    failure: str | None = None


def no_risk(problem: Problem, n: int, failure: str | None = None) -> Risk:
    """What is stored for a rung that gave no rule, or whose rule could not be scored."""
    if problem.test_size is None:
        return Risk(math.nan, failure=failure)
    return Risk(math.nan, math.nan, problem.test_size.at(n), failure)


class _RuleFailed(Exception):
    """A fitted rule raised as it responded. The message is what is stored with its row."""


@dataclass(frozen=True)
class Scoring:
    """Scores one fitted ladder, for problems that differ only in their loss.

    `draw_test` takes the number of a block of test points, and how many of them are needed.
    """

    distribution: Distribution
    learner: Learner
    fitted: FittedLadder
    rungs: Sequence[int]
    draw_test: Callable[[int, int], HeldOut] | None = None  # exact risks need none

    def risks(self, problems: Sequence[Problem], which: Which) -> list[list[Risk]]:
        """For each problem, the risks of the usable rules at `which`.

        They are scored together, to share the test points and the responses. Where that cannot be
        done, or a rule raises, the work is halved until each failure stands alone.
        """
        if not which:
            return [[] for _ in problems]
        try:
            if self._can_share(problems, which):
                score = self._exact_risks if problems[0].test_size is None else self._sampled_risks
                return score(problems, which)
        except _RuleFailed as failure:
            if len(problems) == len(which) == 1:
                return [[no_risk(problems[0], self.rungs[which[0]], str(failure))]]
        if len(which) == 1 or not self._can_share(problems, which[:1]):
            half = len(problems) // 2
            return self.risks(problems[:half], which) + self.risks(problems[half:], which)
        half = len(which) // 2
        lower, upper = self.risks(problems, which[:half]), self.risks(problems, which[half:])
        return [first + second for first, second in zip(lower, upper, strict=True)]

    def _can_share(self, problems: Sequence[Problem], which: Which) -> bool:
        """Whether the problems have the same first block of test points, and memory suffices."""
        first_blocks = {p.test_size and min(p.test_size.least, TEST_BLOCK) for p in problems}
        held = [p.test_size for p in problems if p.test_size and not p.objective.is_own]
        points = max((sum(size.at(self.rungs[i]) for i in which) for size in held), default=0)
        is_small = points * len(self.distribution.loss.labels) <= _MOST_RESPONSES
        return len(first_blocks) == 1 and (is_small or len(which) == 1)

    def training_risks(
        self, scorers: list[Scorer], i: int, X: Points, y: Labels
    ) -> dict[Scorer, float]:
        """Each scorer's risk of rule i on its own training sample; NaN if the rule raises."""
        labels, known = self.distribution.loss.labels, _Known()
        risks = dict.fromkeys(scorers, math.nan)
        for scorer in scorers:
            with contextlib.suppress(_RuleFailed):
                (response,) = self._respond(X, scorer.response, (i,), known)
                truth = one_hot(np.searchsorted(labels, y), len(labels))
                risks[scorer] = scorer.score(truth, response).value
        return risks

    def _respond(self, X: Points, response: Response | None, which: Which, known: _Known) -> Any:
        """The rules' responses at X, which `known` caches. None asks for plain predictions."""
        if response is Response.LABEL:
            labels = self.distribution.loss.labels
            return np.searchsorted(labels, self._respond(X, None, which, known))
        if response is Response.SCORE and not self.learner.gives(response):
            return self._respond(X, Response.PROBABILITY, which, known)[:, :, 1]
        if (response, which) not in known:
            ask = {
                None: self.fitted.predict,
                Response.SCORE: self._scores,
                Response.PROBABILITY: self.fitted.log_probabilities,
            }[response]
            with catching(lambda error: _RuleFailed(failure_message(error)), kinds=RULE_ERRORS):
                known[response, which] = ask(X, which)
        return known[response, which]

    def _scores(self, X: Points, which: Which) -> Floats:
        return np.array([*map(self._without_rounding_errors, self.fitted.scores(X, which), which)])

    def _without_rounding_errors(self, scores: Floats, i: int) -> Floats:
        """With a rare class an SVM often has w = 0. Its scores must tie, not be ranked by noise.

        Under a narrow kernel, tiny differences are real. There the margin 1/‖w‖ is small.
        """
        is_flat = self.learner.takes_kernel and not self.fitted.fits[i].margin < _WIDE_MARGIN
        return scores.round(_SCORE_DECIMALS) if is_flat else scores

    def _exact_risks(self, problems: Sequence[Problem], which: Which) -> list[list[Risk]]:
        scorers = other_scorers(problems)
        of_lines = [self._risks_of_line(scorers, i) for i in which] if scorers else []
        by_scorer = dict(zip(scorers, zip(*of_lines, strict=True), strict=True))
        risks = []
        for objective in (problem.objective for problem in problems):
            values = self._closed_form(which) if objective.is_own else by_scorer[objective.scorer]
            risks.append([Risk(value) for value in values])
        return risks

    def _closed_form(self, which: Which) -> Floats:
        exact_risk = self.distribution.exact_risk(self.learner)
        assert exact_risk is not None
        return exact_risk(
            Rules(lambda X: self._respond(X, None, which, {}), lambda: self.fitted.lines(which))
        )

    def _risks_of_line(self, scorers: list[Scorer], i: int) -> list[float]:
        """A linear rule's responses depend on wᵀx alone, so each risk is an integral over that."""
        (w,), (b,) = self.fitted.lines([i])
        X, truth, weights = self.distribution.line_quadrature(w, float(b))
        heights, known, risks = X @ w + b, _Known(), []
        of_line = {
            Response.LABEL: (heights > 0).astype(np.intp),
            Response.SCORE: self._without_rounding_errors(heights, i),
        }
        for scorer in scorers:
            response = of_line.get(scorer.response)
            if response is None:
                (response,) = self._respond(X, scorer.response, (i,), known)
            risks.append(scorer.score(truth, response, weights).value)
        return risks

    def _sampled_risks(self, problems: Sequence[Problem], which: Which) -> list[list[Risk]]:
        """Go through the test points a block at a time.

        Of the distribution's own loss, only sums of the excess are kept. Any other loss may be no
        mean over points, so its responses are kept and scored together at the end.
        """
        assert self.draw_test is not None
        loss, only_own = self.distribution.loss, not other_scorers(problems)
        sizes = [{i: p.test_size.at(self.rungs[i]) for i in which} for p in problems if p.test_size]
        wanted = max(max(size.values()) for size in sizes)
        available = min(wanted, self.distribution.population_size() or wanted)
        # The last bits of a predicted number depend on how many are predicted together.
        can_cut = (only_own and loss.predicts == CLASSES) or wanted < TEST_BLOCK
        kept: list[dict[int, list[Any]]] = [{i: [] for i in which} for _ in problems]
        for block, start in enumerate(range(0, available, TEST_BLOCK)):
            test, known = self.draw_test(block, wanted - start if can_cut else TEST_BLOCK), _Known()
            truth = np.empty(0) if only_own else test.truth(loss.labels)
            for problem, size, blocks in zip(problems, sizes, kept, strict=True):
                if not (rest := tuple(i for i in which if size[i] > start)):
                    continue
                if is_own := problem.objective.is_own:
                    values = test.excess(self._respond(test.X, None, rest, known))
                else:
                    values = self._respond(test.X, problem.objective.scorer.response, rest, known)
                for i, each in zip(rest, values, strict=True):
                    used = test.unseen_among(size[i] - start, self.rungs[i])
                    blocks[i].append(_sums(each[used]) if is_own else (truth[used], each[used]))
        return [
            [_risk_from_blocks(problem, self.rungs[i], blocks[i]) for i in which]
            for problem, blocks in zip(problems, kept, strict=True)
        ]


def other_scorers(problems: Sequence[Problem]) -> list[Scorer]:
    """The problems' scorers, apart from the distribution's own loss."""
    return [problem.objective.scorer for problem in problems if not problem.objective.is_own]


def _sums(excess: Floats) -> tuple[int, float, float]:
    """The number of points, and the sums of their excess and of its square."""
    nonzero = excess.compress(excess != 0)
    return len(excess), nonzero.sum(), (nonzero**2).sum()


def _risk_from_blocks(problem: Problem, n: int, blocks: list[Any]) -> Risk:
    objective, scorer = problem.objective, problem.objective.scorer
    count = sum(block[0] if objective.is_own else len(block[0]) for block in blocks)
    if count == 0:
        return no_risk(problem, n, "every test row is a copy of a training row")
    if objective.is_own:
        _, excess, mean_square = np.cumsum(blocks, axis=0)[-1] / count
        if not np.isfinite(mean_square):
            return no_risk(problem, n, "its predictions overflow, or are NaN")
        variance = max(mean_square - excess * excess, 0)
    else:
        truth, response = map(np.concatenate, zip(*blocks, strict=True))
        excess, influence = scorer.score(truth, response)
        if math.isnan(excess):
            failure = f"its {count:,} test points hold one class only; try a larger test_size"
            return no_risk(problem, n, failure)
        if objective.bayes_risk > 0 and math.isfinite(excess):
            # The Bayes response on the same points is a control variate for the test noise.
            bayes = scorer.score(truth, scorer.bayes_response(truth))
            excess, influence = excess - bayes.value, influence - bayes.influence
        variance = float(np.mean(influence**2))
    if population := problem.distribution.population_size():
        variance *= 1 - count / population  # test rows are drawn without replacement
    return Risk(objective.bayes_risk + excess, math.sqrt(variance / count), count)
