"""What someone else's estimator is given, and what is believed of it."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.tree import ExtraTreeClassifier

from ksvm_exp import InputError, run
from ksvm_exp.distributions import Halfspace, Logit
from ksvm_exp.learners import TunedSVC
from ksvm_exp.learners.estimator import Estimator
from ksvm_exp.learners.guarded import fit_model, seeded
from ksvm_exp.scorers import Response

X, Y = Halfspace(d=3, noise=0.1).sample(80, np.random.default_rng(0))


def test_each_random_part_gets_a_seed_of_its_own():
    vote = VotingClassifier([(f"tree{k}", ExtraTreeClassifier()) for k in range(3)])
    candidates = {"model": [vote, ExtraTreeClassifier(), ExtraTreeClassifier(random_state=1)]}
    search = GridSearchCV(Pipeline([("model", None)]), candidates, cv=KFold(shuffle=True))
    copy = seeded(search, 7)
    vote, tree, given = copy.param_grid["model"]
    seeds = [part.random_state for part in (copy.cv, tree, *dict(vote.estimators).values())]
    assert len(set(seeds) - {None}) == 5 and given.random_state == 1
    assert search.cv.random_state is None and Estimator(search).has_several_seeds


def test_a_single_random_part_gets_the_trials_seed():
    search = GridSearchCV(RandomForestClassifier(), {"max_depth": [1]}, cv=KFold())
    assert seeded(search, 7).estimator.random_state == 7
    assert not Estimator(search).has_several_seeds


class HidesItsForest(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.forest_ = RandomForestClassifier(2).fit(X, y)
        return self

    def predict(self, X):
        return self.forest_.predict(X + np.random.normal(0, 0.1, X.shape))  # noqa: NPY002


def test_randomness_out_of_reach_is_seeded_and_the_callers_is_left_alone():
    def predictions(seed):
        return Estimator(HidesItsForest()).fit_ladder(X, Y, [40], seed).predict(X, [0]).tolist()

    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert predictions(1) == predictions(1) != predictions(2)
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_a_claimed_line_is_checked_against_predict(monkeypatch):
    pipeline = make_pipeline(MaxAbsScaler(), RidgeClassifier())
    assert Estimator(pipeline).linear
    monkeypatch.setattr(MaxAbsScaler, "transform", lambda self, X: np.clip(X / self.scale_, -1, 1))
    assert not Estimator(pipeline).linear


def test_probabilities_have_a_column_for_each_class_and_do_not_round_to_zero():
    estimator = make_pipeline(StandardScaler(), LogisticRegression())
    model = fit_model(estimator, X, np.where(Y > 0, "c", "a"), classes=["a", "b", "c"])
    far = np.array([[100.0, 0, 0]])
    (logarithms,) = model.respond(far, Response.PROBABILITY)
    assert model.estimator.predict_proba(far)[0, 0] == 0
    assert logarithms == pytest.approx([-model.estimator.decision_function(far)[0], -np.inf, 0])
    assert model.respond(far, Response.LABEL) == [2]


def test_weights_make_the_tuned_svm_find_a_rare_class():
    X, y = Logit(d=2, prevalence=0.1).sample(600, np.random.default_rng(0))
    recalls = [
        TunedSVC(Cs=[1], widths=[1, 4]).fit(X[:200], y[:200], weights).score(X[y > 0], y[y > 0])
        for weights in (None, np.where(y[:200] > 0, 5, 5 / 9))
    ]
    assert recalls[0] < 0.3 and recalls[1] > 0.55


@pytest.mark.parametrize("distribution", ["halfspace", "gaussian_linear"])
def test_boosting_learns_classes_and_numbers(study, distribution):
    words = "learner=boosting learner.boosting.max_iter=15 n.values=[10,200] trials=2 best_risk=0"
    few, many = study(f"distribution={distribution} {words}").curve["mean_risk"]
    assert many < 0.7 * few


def test_a_boosting_classifier_of_the_users_keeps_its_name_and_stays_a_classifier(tmp_path):
    with pytest.raises(InputError, match="learner=HistGradientBoostingClassifier predicts classes"):
        run(distribution="gaussian_linear", learner=HistGradientBoostingClassifier(), out=tmp_path)
