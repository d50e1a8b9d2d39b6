"""The loss that a cell is scored by, and what is known of its risks before any trial."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ksvm_exp.distributions.base import Distribution, Floats, HeldOut
from ksvm_exp.errors import InputError
from ksvm_exp.learners.base import Learner
from ksvm_exp.losses import TEST_BLOCK, Loss, Response, Scorer, enough_test_points
from ksvm_exp.scorers import SCORERS, scorer_named
from ksvm_exp.trial.span import has_profile

AUTO = "auto"
_MOST_TEST_POINTS = 256 * TEST_BLOCK  # a rule's responses at all of them are held at once
_FACT_POINTS = 4 * TEST_BLOCK  # enough for the facts, which only decide on warnings
_PROFILE_FROM_D = 16  # from here on, a profile is much cheaper to draw than a point


def loss_names() -> list[str]:
    """The values of the key `loss`."""
    return [AUTO, *(name for name, scorer in SCORERS.items() if scorer.in_studies)]


@dataclass(frozen=True)
class Objective:
    """A scorer, applied to one distribution and one learner."""

    scorer: Scorer
    own_loss: Loss | None  # the distribution's, if the scorer stands for that
    is_named: bool  # the key `loss` names it, as opposed to `auto`
    exact: bool  # the risks need no test points
    bayes_risk: float
    best_risk: float | None  # Lp(H), or None if the learner's limit has to stand in for it
    best_risk_source: str
    floor_risk: float | None = None
    rarest_share: float = 0.5  # of the classes
    notes: tuple[str, ...] = ()

    @property
    def is_own(self) -> bool:
        """Whether it is the distribution's own loss, for which its closed forms hold."""
        return self.own_loss is not None

    def least_test_points(self, eps: float) -> int:
        """How many test points can tell an excess of ε."""
        if self.own_loss is not None:
            return self.own_loss.least_test_points(eps)
        variance = self.scorer.test_variance(eps, self.rarest_share)
        return min(enough_test_points(eps * eps / variance), _MOST_TEST_POINTS)


def make_objective(distribution: Distribution, learner: Learner, loss: str = AUTO) -> Objective:
    """The objective for a value of the key `loss`. Raise InputError if it does not suit."""
    _check_custom_loss(distribution)
    own = scorer_named("custom" if distribution.loss.is_custom else distribution.loss.standard.name)
    best_risk, source = distribution.best_risk(learner) or (None, "learner_limit")
    if loss in (AUTO, own.name) or (loss, own.name) == ("zero_one", "multiclass"):
        return Objective(
            own,
            own_loss=distribution.loss,
            is_named=loss != AUTO,
            exact=distribution.exact_risk(learner) is not None,
            bayes_risk=float(distribution.bayes_risk),
            best_risk=best_risk,
            best_risk_source=source,
            floor_risk=distribution.floor_risk(learner),
        )
    scorer = scorer_named(loss)
    _check_scorer(scorer, distribution.loss, learner)
    truth, weights = _reference_truth(distribution, 64 * TEST_BLOCK)
    shares = np.average(truth, axis=0, weights=weights)
    if np.count_nonzero(shares) < 2:
        raise InputError(
            f"loss={loss} needs two classes, and {len(truth):,} points of this distribution show "
            "only one. Make the rare class commoner, or use loss=auto."
        )
    bayes_risk, error = (0.0, 0.0) if scorer.best_is_zero else _least_risk(scorer, truth, weights)
    note = (
        f"The Bayes risk under loss={loss} is {bayes_risk:.4g} ± {1.96 * error:.1g}, from "
        f"{len(truth):,} points. Its error cancels in the excess, unless you give best_risk."
    )
    if scorer.best_is_zero or (learner.degree or 0) >= (distribution.log_odds_degree or math.inf):
        reaches_bayes = True
    elif source != "bayes" or learner.universal:
        reaches_bayes = source == "bayes"
    # Otherwise H is known to hold the likeliest class, which is enough if nothing does better.
    elif scorer.response is Response.PROBABILITY:
        reaches_bayes = distribution.bayes_risk == 0
    else:
        reaches_bayes = scorer.score(truth, truth.argmax(axis=1), weights)[0] <= bayes_risk + 1e-12
    return Objective(
        scorer,
        own_loss=None,
        is_named=True,
        exact=learner.linear and distribution.has_line_quadrature,
        bayes_risk=bayes_risk,
        best_risk=bayes_risk if reaches_bayes else None,
        best_risk_source="bayes" if reaches_bayes else "learner_limit",
        rarest_share=float(shares[shares > 0].min()),
        notes=(note,) if error > 1e-4 * bayes_risk + 1e-12 else (),
    )


def _check_custom_loss(distribution: Distribution) -> None:
    """Trials score by the excess over the Bayes risk, so a new cost must bring both with it."""
    loss, kind = distribution.loss, type(distribution)
    has_excess = loss.overrides("excess") or kind.excess_at is not Distribution.excess_at
    has_bayes = loss.overrides("noise_risk") or kind.bayes_risk is not Distribution.bayes_risk
    if loss.overrides("pointwise") and distribution.bayes_risk and not (has_excess and has_bayes):
        raise InputError(
            f"the loss {type(loss).__name__} overrides pointwise, and the labels are noisy. Give "
            "the distribution an excess_at and a bayes_risk that follow that loss."
        )


def _check_scorer(scorer: Scorer, loss: Loss, learner: Learner) -> None:
    """Refuse a scorer that does not suit the labels of `loss`, or the learner's responses."""
    key, response = f"loss={scorer.name}", scorer.response
    if loss.is_custom:
        raise InputError(f"{key} cannot replace the loss {type(loss).__name__}. Use loss=auto.")
    if scorer.predicts != loss.predicts:
        raise InputError(
            f"{key} is for {scorer.predicts}, and these labels are {loss.predicts}. Use loss=auto."
        )
    if scorer.two_classes_only and len(loss.labels) > 2:
        raise InputError(
            f"{key} needs two classes, and there are {len(loss.labels)}. "
            "Use loss=balanced, log or brier."
        )
    ranks_by_probability = response is Response.SCORE and learner.gives(Response.PROBABILITY)
    if not learner.gives(response) and not ranks_by_probability:
        raise InputError(
            f"{key} needs {response.value}, and this learner gives none. Use one that does, such "
            "as learner=logistic, or calibrate it with scikit-learn, as in "
            "learner=CalibratedClassifierCV(SVC()) from Python."
        )


def _least_risk(
    scorer: Scorer, truth: Floats, weights: Floats | None, constant: bool = False
) -> tuple[float, float]:
    """The risk of the best rule, or of the best constant one, and its standard error."""
    known = np.average(truth, axis=0, weights=weights) if constant else truth
    response = scorer.bayes_response(np.broadcast_to(known, truth.shape), weights)
    value, influence = scorer.score(truth, response, weights)
    error = math.sqrt(np.mean(influence**2) / len(truth)) if weights is None else 0.0
    return max(0.0, value), error


def cell_facts(distribution: Distribution, objective: Objective) -> dict[str, Any]:
    """What the analysis may compare a cell's results with: its `CellInfo.facts`.

    Besides the distribution's `known_facts`, these are

    - `constant_risk` and `constant_risk_se`, of the best constant classifier;
    - `target_kurtosis` in regression, E f⁴/(E f²)² of the centred Bayes rule f. On m test points,
      a rule that has not learnt f gets its excess with a relative error of √((kurtosis − 1)/m);
    - `largest_training_size`, the most rows of a table that leave some group to test on.
    """
    facts: dict[str, Any] = {}
    if distribution.loss.labels and not objective.scorer.best_is_zero:
        facts["constant_risk"], facts["constant_risk_se"] = _constant_risk(distribution, objective)
    if not distribution.loss.labels and not objective.exact and not distribution.population_size():
        facts["target_kurtosis"] = _target_kurtosis(distribution)
    if (largest := distribution.largest_training_size()) is not None:
        facts["largest_training_size"] = largest
    # Apart from the prevalence, known facts are laws and published values of its own loss.
    known = distribution.known_facts()
    return facts | {key: known[key] for key in known if objective.is_own or key == "prevalence"}


def _constant_risk(distribution: Distribution, objective: Objective) -> tuple[float, float]:
    if distribution.loss.is_custom:
        excess = _reference_points(distribution).constant_excess(distribution.loss.labels)
        best = excess[np.argmin(excess.mean(axis=1))]
        return objective.bayes_risk + float(best.mean()), float(best.std() / math.sqrt(len(best)))
    truth, weights = _reference_truth(distribution, _FACT_POINTS)
    value, error = _least_risk(objective.scorer, truth, weights, constant=True)
    return value, 0.0 if len(truth) == distribution.population_size() else error


def _target_kurtosis(distribution: Distribution) -> float:
    target = np.asarray(distribution.bayes_rule(_reference_points(distribution).X), dtype=float)
    if np.ptp(target) == 0:
        return 1.0
    squares = ((target - target.mean()) / np.ptp(target)) ** 2
    return float(np.mean(squares**2) / np.mean(squares) ** 2)


def _reference_truth(distribution: Distribution, points: int) -> tuple[Floats, Floats | None]:
    """Class probabilities that stand for the whole distribution, with weights if they are exact."""
    if distribution.has_line_quadrature:
        return distribution.bayes_quadrature()[1:]
    return _reference_points(distribution, points).truth(distribution.loss.labels), None


def _reference_points(distribution: Distribution, points: int = _FACT_POINTS) -> HeldOut:
    """A fixed sample of that many points, or fewer where each takes over 32 numbers."""
    rng = np.random.default_rng(0)
    drawn = distribution.for_trial(rng)
    in_profile = has_profile(drawn) and drawn.d >= _PROFILE_FROM_D
    width = max(1 if in_profile else drawn.d, len(drawn.loss.labels), 32)
    count = max(points * 32 // width, 64)
    if type(drawn).draw_test is Distribution.draw_test:
        sample = drawn.sample_profile if in_profile else drawn.sample_inputs
        X = np.asarray(sample(count, rng), dtype=np.float64)
        return HeldOut(X, lambda predictions: drawn.excess_at(X, predictions))
    starts = range(0, min(count, drawn.population_size() or count), TEST_BLOCK)
    blocks = [drawn.draw_test(block, TEST_BLOCK, rng) for block in range(len(starts))]

    def excess(predictions: Floats) -> Floats:
        parts = np.split(predictions, starts[1:], axis=-1)
        return np.hstack([block.excess(part) for block, part in zip(blocks, parts, strict=True)])

    return HeldOut(np.vstack([block.X for block in blocks]), excess)
