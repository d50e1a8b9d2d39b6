"""Each scorer against scikit-learn, and its influence values against the spread of samples."""

import math

import numpy as np
import pytest
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from ksvm_exp.scorers import Response, calibration_slope, one_hot, scorer_named


def sample(classes, n=400, seed=0):
    """Labels, and an overconfident model's probabilities, with ties among them."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(n, classes)) + np.arange(classes)[::-1]
    y = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    return y, special.softmax(np.round(1.5 * logits + rng.normal(size=logits.shape)), axis=1)


def respond(scorer, p):
    by_kind = {Response.LABEL: p.argmax(axis=1), Response.SCORE: p[:, 1]}
    return by_kind.get(scorer.response, np.log(p))


def fitted_slope(y, p):
    logits = np.log(p[:, 1:] / p[:, :1])
    return LogisticRegression(C=1e12, tol=1e-10).fit(logits, y).coef_.item()


REFERENCES = {
    "zero_one": lambda y, p: metrics.zero_one_loss(y, p.argmax(axis=1)),
    "balanced": lambda y, p: 1 - metrics.balanced_accuracy_score(y, p.argmax(axis=1)),
    "log": metrics.log_loss,
    "brier": lambda y, p: (
        metrics.brier_score_loss(y, p[:, 1])
        if p.shape[1] == 2
        else sum(metrics.brier_score_loss(y == c, p[:, c]) for c in range(p.shape[1]))
    ),
    "auc": lambda y, p: 1 - metrics.roc_auc_score(y, p[:, 1]),
    "slope": lambda y, p: abs(1 - fitted_slope(y, p)),
}


@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, 2) for name in REFERENCES] + [(name, 4) for name in list(REFERENCES)[:4]],
)
def test_a_score_is_scikit_learns(name, classes):
    scorer, (y, p) = scorer_named(name), sample(classes)
    truth, expected = one_hot(y, classes), pytest.approx(REFERENCES[name](y, p), abs=1e-6)
    assert scorer.score(truth, respond(scorer, p)).value == expected
    losses, strata = scorer.losses(truth, respond(scorer, p)), y * scorer.by_class
    assert np.mean([losses[strata == k].mean() for k in np.unique(strata)]) == expected


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("squared", metrics.mean_squared_error),
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
    ],
)
def test_a_score_of_numbers_is_scikit_learns(name, metric):
    y, predicted = np.random.default_rng(0).normal(size=(2, 50))
    assert scorer_named(name).losses(y, predicted).mean() == pytest.approx(metric(y, predicted))


@pytest.mark.parametrize("name", REFERENCES)
def test_influence_values_give_the_standard_error(name):
    scorer, samples = scorer_named(name), (sample(2, seed=seed) for seed in range(300))
    scores = [scorer.score(one_hot(y, 2), respond(scorer, p)) for y, p in samples]
    claimed = math.sqrt(np.mean([np.mean(score.influence**2) for score in scores]) / 400)
    assert claimed == pytest.approx(np.std([score.value for score in scores]), rel=0.12)


@pytest.mark.parametrize("name", REFERENCES)
def test_class_probabilities_count_like_the_labels_that_they_average(name):
    scorer, (_, p) = scorer_named(name), sample(2, n=50)
    eta, response = np.random.default_rng(1).random(50), respond(scorer, p)
    both_labels = one_hot(np.repeat([0, 1], 50), 2), np.concatenate([response, response])
    weighted = scorer.score(*both_labels, np.r_[1 - eta, eta] / 50).value
    assert scorer.score(np.column_stack([1 - eta, eta]), response).value == pytest.approx(weighted)


def test_a_probability_of_zero_is_infinite_only_for_a_class_that_occurs():
    certain = np.array([[0, -np.inf], [-np.inf, 0]])
    assert scorer_named("log").score(np.eye(2), certain).value == 0
    value, influence = scorer_named("log").score(np.eye(2)[::-1], certain)
    assert value == math.inf and not influence.any()


@pytest.mark.parametrize("logits", [[1, 1, 1, 1], [-1, 1, -2, 2], [1, -1, 0, math.inf]])
def test_a_constant_separating_or_certain_model_has_no_slope(logits):
    assert calibration_slope(one_hot(np.array([0, 1, 0, 1]), 2), np.array(logits)).value == math.inf


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e4, 30), (-1, -12)])
def test_the_slope_is_found_however_far_it_is_from_one(scale, shift):
    logits = np.random.default_rng(0).normal(-9, 3, 2000)  # the positive class is rare
    truth = special.expit(np.outer(logits, [-1, 1]))
    assert calibration_slope(truth, scale * logits + shift).value == pytest.approx(1 / scale)
