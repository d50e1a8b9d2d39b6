"""Drawing in the span of the sample gives the law of drawing in all d dimensions."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ksvm_exp import InputError
from ksvm_exp.distributions import Ball, Halfspace, Margin, Radial, Sectors
from ksvm_exp.kernels import Gaussian, Linear
from ksvm_exp.learners import SVM
from ksvm_exp.trial import problem as problems
from ksvm_exp.trial.span import Span
from ksvm_exp.trial.tasks import run_trial


def streams(seed):
    return lambda block: np.random.default_rng([seed, block])


@pytest.mark.parametrize(
    "distribution",
    [Halfspace(d=40), Margin(d=300), Radial(d=100), Ball(d=5), Sectors(d=70)],
    ids=repr,
)
def test_inner_products_have_their_true_law(distribution):
    def products(source):
        X, y = source.draw_training(128, streams(0))
        Z = source.draw_test(0, 2000, np.random.default_rng(1)).X
        lengths = np.linalg.norm(Z, axis=1).round(9)
        # Cosines of different pairs are independent, two by two; lengths would tie them together.
        X, Z = (points / np.linalg.norm(points, axis=1, keepdims=True) for points in (X, Z))
        among = (X @ X.T * np.outer(y, y))[np.triu_indices(128, 1)][::8]
        return among, np.einsum("ij,ij->i", Z, X[np.arange(2000) % 128]), lengths

    for short, full in zip(products(Span(distribution, 128)), products(distribution), strict=True):
        assert stats.ks_2samp(short, full).pvalue > 0.001


def test_unit_vectors_have_inner_products_of_variance_one_over_d():
    span = Span(Halfspace(d=10**6), 256)
    X, _ = span.draw_training(256, streams(0))
    Z = span.draw_test(0, 4096, np.random.default_rng(0)).X
    assert X.shape == (256, 258)
    assert_allclose(np.linalg.norm(np.vstack([X, Z]), axis=1), 1)
    assert np.mean((X @ X.T)[np.triu_indices(256, 1)] ** 2) == pytest.approx(1e-6, rel=0.03)
    assert np.mean((Z @ X.T) ** 2) == pytest.approx(1e-6, rel=0.01)


def trial_rows(distribution, learner, test_points, in_span, trial, rungs, added=()):
    size = test_points and problems.TestSize(test_points, test_points)
    problem = problems.Problem(distribution, learner, 0, (1, 2), size, in_span=in_span)
    return pd.DataFrame(run_trial(problem, trial, rungs, added))


def test_a_row_does_not_depend_on_the_rungs_above_it():
    arguments = Radial(d=10**5), SVM(), 500, True, 0
    short, long = trial_rows(*arguments, [16, 64, 91]), trial_rows(*arguments, [16, 64, 91, 130])
    pd.testing.assert_frame_equal(short, long.head(3), check_exact=True)


@pytest.mark.parametrize("in_span", [False, True])
def test_an_added_rung_is_the_same_alone_and_among_others(in_span):
    arguments, added = (Radial(d=300), SVM(), 5000, in_span, 0), [20, 54, 76, 108]
    together = trial_rows(*arguments, [16, 64, 91], added).set_index("n").loc[added]
    alone = pd.concat(trial_rows(*arguments, [], [n]) for n in added).set_index("n")
    pd.testing.assert_frame_equal(together, alone, check_exact=True)


@pytest.mark.parametrize(
    ("learner", "test_points"),
    [(SVM(kernel=Gaussian()), 400), (SVM(kernel=Linear(), C=math.inf), None)],
)
def test_risks_have_the_law_of_the_full_sampler(learner, test_points):
    def risks(in_span):
        cell = Margin(d=90), learner, test_points, in_span
        return [trial_rows(*cell, trial, [24])["risk"].item() for trial in range(40)]

    assert stats.ttest_ind(risks(True), risks(False)).pvalue > 0.001


def test_a_million_dimensions_give_the_known_mean_risk(study):
    words = "distribution=radial d=1000000 n.values=48 trials=40 test_size=2000"
    results = study(words)
    (row,) = results.curve.itertuples()
    # 0.0778 ± 0.0013 is from 500 trials with scikit-learn's SVC.
    assert row.mean_risk == pytest.approx(0.0778, abs=3 * math.hypot(row.mean_risk_se, 0.0013))


@pytest.mark.parametrize("word", ["learner=forest", "kernel=square_first", "distribution=parabola"])
def test_what_a_rotation_changes_keeps_the_full_sampler_and_its_limit(study, word):
    with pytest.raises(InputError, match="too large"):
        study(f"{word} d=1000000000")
    with pytest.raises(InputError, match="rotations"):
        study(f"{word} d=8 sampler=span")
