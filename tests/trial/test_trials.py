import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ksvm_exp import RunError
from ksvm_exp.distributions import Ball, GaussianLinear, Halfspace, Parabola, Shattered, Threshold
from ksvm_exp.kernels import Gaussian, Linear, Polynomial
from ksvm_exp.learners import SVM
from ksvm_exp.learners.estimator import Estimator
from ksvm_exp.trial import problem as problems
from ksvm_exp.trial.problem import behaviour, check_behaviour
from ksvm_exp.trial.splitting import run_climb
from ksvm_exp.trial.tasks import run_trial

HARD_LINE = SVM(kernel=Linear(), C=math.inf)


def problem(distribution, learner, test_points=None):
    size = test_points and problems.TestSize(test_points, test_points)
    return problems.Problem(distribution, learner, seed=3, stream=(1, 2), test_size=size)


def table(*arguments):
    return pd.DataFrame(run_trial(*arguments))


def test_samples_are_nested_and_differ_between_trials():
    cell = problem(Ball(d=3, noise=0.1), SVM())
    (small, labels), (large, more) = (
        cell.training_sample(cell.distribution, 0, n) for n in (70, 3000)
    )
    assert np.array_equal(small, large[:70]) and np.array_equal(labels, more[:70])
    assert not np.isin(cell.training_sample(cell.distribution, 1, 70)[0], large).any()
    assert not np.isin(
        cell.distribution.draw_test(0, 4096, cell.rng(0, problems.Purpose.TEST)).X, large
    ).any()


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(), Gaussian()], ids=repr)
def test_a_row_does_not_depend_on_the_rungs_above_it(kernel):
    cell = problem(Parabola(d=6, noise=0.05), SVM(kernel=kernel), 5000)
    short, long = table(cell, 0, [4, 16, 64]), table(cell, 0, [4, 16, 64, 700], [40])
    pd.testing.assert_frame_equal(short, long.head(3), check_exact=True)


@pytest.mark.parametrize("solver", ["native", "libsvm"])
def test_the_risk_is_that_of_scikit_learns_own_fit(solver):
    cell = problem(
        Ball(d=3, noise=0.1), SVM(kernel=Gaussian(sigma=0.8), C=10, solver=solver), 40_000
    )
    (row,) = run_trial(cell, 0, [200])
    X, y = cell.training_sample(cell.distribution, 0, 200)
    model = SVC(C=10, gamma=1 / 0.64).fit(X, y)
    fresh = cell.distribution.sample(100_000, np.random.default_rng(0))
    assert row["risk"] == pytest.approx(1 - model.score(*fresh), abs=0.005)
    assert row["train_risk"] == pytest.approx(1 - model.score(X, y))
    assert row["n_support"] == len(model.support_)
    assert 0 < row["risk_se"] < 0.002 and row["gap"] < 0.01


@pytest.mark.parametrize(
    ("distribution", "learner"),
    [
        (Halfspace(d=4, noise=0.1), SVM(kernel=Linear())),
        (Halfspace(d=4), SVM(kernel=Polynomial(degree=1))),
        (Parabola(d=2), Estimator(make_pipeline(StandardScaler(), LogisticRegression()))),
        (Threshold(noise=0.2), SVM(kernel=Gaussian(sigma=0.2))),
        (Shattered(d=20, labels="random"), HARD_LINE),
        (Shattered(d=20), SVM()),
    ],
    ids=repr,
)
def test_exact_and_sampled_risks_agree(distribution, learner):
    exact = table(problem(distribution, learner), 0, [1, 8, 40])
    sampled = table(problem(distribution, learner, 100_000), 0, [1, 8, 40])
    assert (exact["risk_se"] == 0).all()
    assert (abs(exact["risk"] - sampled["risk"]) <= 4 * sampled["risk_se"] + 1e-5).all()


@pytest.mark.parametrize("learner", [SVM(), SVM(solver="libsvm"), Estimator(LogisticRegression())])
def test_one_class_gives_the_constant_classifier(learner):
    (row,) = run_trial(problem(Halfspace(d=2), learner, 20_000), 0, [1])
    assert (row["status"], row["train_risk"]) == ("optimal", 0)
    assert row["risk"] == pytest.approx(0.5, abs=0.02)


def test_inseparable_data_gives_no_risk_at_a_hard_margin():
    (row,) = run_trial(problem(Threshold(noise=0.3), HARD_LINE), 0, [100])
    assert row["status"] == "not_separable" and math.isnan(row["risk"])


def climbed_tail(cell, n, eps, depth, climbs):
    rows = [run_climb(cell, climb, n, depth) for climb in range(climbs)]
    assert_allclose([sum(row["weights"]) for row in rows], 1)
    return np.mean([np.dot(row["weights"], np.array(row["risks"]) >= eps - 1e-12) for row in rows])


def test_climbs_reach_the_thresholds_exact_tail_at_one_in_a_billion():
    tail = climbed_tail(problem(Threshold(), HARD_LINE), 197, 0.05, 1e-9, climbs=3)
    assert math.log(tail / 0.9**197) == pytest.approx(0, abs=0.8)


def test_climbs_cross_the_steps_of_a_risk_with_ties():
    tail = climbed_tail(problem(Shattered(d=4), HARD_LINE), 120, 0.1, 1e-5, climbs=3)
    assert math.log(tail / (4 * 0.9**120)) == pytest.approx(0, abs=0.8)


def test_a_worker_refuses_code_that_behaves_otherwise_than_at_the_start():
    started = replace(problem(Ball(d=2), SVM()), behaviour=behaviour(problem(Ball(d=2), SVM())))
    check_behaviour(started)
    with pytest.raises(RunError, match="other values in a trial"):
        check_behaviour(replace(started, learner=SVM(kernel=Gaussian(1.01))))


def test_a_change_shows_however_small_the_labels_unit_is():
    tiny = problem(GaussianLinear(d=2, signal=1e-9, noise=1e-9), SVM())
    started = replace(tiny, behaviour=behaviour(tiny))
    with pytest.raises(RunError, match="other values in a trial"):
        check_behaviour(replace(started, distribution=replace(tiny.distribution, signal=2e-9)))
