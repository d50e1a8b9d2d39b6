"""The exact N(ε, δ), against values from another program and against fits."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.svm import SVC

from ksvm_exp.analysis.exact_laws import margin_limit_tail
from ksvm_exp.analysis.predicted import contradicted_points, exact_n
from ksvm_exp.distributions import Margin, Rays, Shattered, Threshold
from ksvm_exp.kernels import Gaussian, Linear
from ksvm_exp.learners import SVM

HARD_LINE = SVM(kernel=Linear(), C=math.inf)


@pytest.mark.parametrize(
    ("distribution", "eps", "delta", "expected"),
    [
        (Threshold(), 0.05, 0.1, (22, "threshold")),
        (Threshold(), 0.01, 1e-9, (1026, "threshold")),
        (Shattered(d=8), 0.05, 0.01, (131, "shattered")),
        (Shattered(d=512), 0.05, 0.01, (3018, "shattered")),
        (Shattered(d=8, labels="random"), 0.05, 0.01, (117, "shattered")),
        (Shattered(d=512, labels="random"), 0.05, 0.01, (2137, "shattered")),
        (Shattered(d=8), 0.5, 0.1, (3, "shattered")),  # only a missing origin matters: 0.4³ < δ
        (Rays(d=32, mass=0.172), 0.05, 1e-6, (1127, "rays")),
    ],
)
def test_a_hard_margin_line_has_its_known_n(cell_of, distribution, eps, delta, expected):
    assert exact_n(cell_of(HARD_LINE, distribution), eps, delta, best_risk=0) == expected


@pytest.mark.parametrize(
    ("learner", "margin", "expected"),
    [
        (SVM(), 0.05, [143, 169, 188]),
        (SVM(), 0.1, [57, 69, 77]),
        (SVM(), 0.2, [24, 28, 33]),
        (HARD_LINE, 0.05, [68, 78, 90]),
        (HARD_LINE, 0.1, [28, 33, 37]),
        (HARD_LINE, 0.2, [12, 13, 15]),
    ],
)
def test_margin_in_huge_d_has_the_n_of_the_binomial_law(cell_of, learner, margin, expected):
    cell = cell_of(learner, Margin(d=10**6, margin=margin))
    for eps in (0.2, 0.05):
        answers = [exact_n(cell, eps, delta, best_risk=0) for delta in (0.2, 0.1, 0.05)]
        assert answers == [(n, "margin_limit") for n in expected]


def test_the_binomial_law_is_that_of_libsvm_on_equidistant_points():
    n, same, other = 30, 0.3, 0.28
    tail = 2 * 0.5**n
    for positives in range(1, n):
        y = np.where(np.arange(n) < positives, 1, -1)
        K = np.where(y[:, None] == y, same, other) + (1 - same) * np.eye(n)
        model = SVC(kernel="precomputed", C=1e6, tol=1e-9).fit(K, y)
        predicted = model.predict(np.where(np.array([[1], [-1]]) == y, same, other))
        tail += stats.binom.pmf(positives, n, 0.5) * (predicted.tolist() != [1, -1])
    assert 0.01 < tail == pytest.approx(margin_limit_tail(n, 1, same, other))


@pytest.mark.parametrize(
    ("learner", "distribution", "eps"),
    [
        (SVM(), Margin(d=8192), 0.1),  # d is too small for the limit
        (SVM(C=1), Margin(d=10**6), 0.1),  # C binds
        (SVM(), Margin(d=10**6, noise=0.1), 0.1),
        (SVM(class_weight="balanced"), Margin(d=10**6), 0.1),
        (SVM(kernel=Linear(), C=100), Threshold(), 0.1),
        (SVM(kernel=Gaussian(), C=math.inf), Shattered(d=8), 0.1),
        (HARD_LINE, Threshold(), 0.3),
        (HARD_LINE, Shattered(d=8, mass=1, labels="random"), 0.1),  # the origin is never seen
        (HARD_LINE, Rays(d=10_000), 0.1),  # the law would take too long
    ],
)
def test_no_n_is_predicted_where_no_law_holds(cell_of, learner, distribution, eps):
    n, law = exact_n(cell_of(learner, distribution), eps, 0.1, best_risk=distribution.bayes_risk)
    assert math.isnan(n) and law is None


def test_wilks_limit_is_given_for_log_loss_alone(cell_of):
    cell = cell_of(HARD_LINE, Threshold())
    cell.prediction = {"method": "wilks", "parameters": 11}
    assert exact_n(cell, 0.015, 0.1, best_risk=0)[1] is None
    cell.loss = "log"
    assert exact_n(cell, 0.015, 0.1, best_risk=0) == (576, "wilks")  # χ²(11, 0.9) is 17.275


def test_a_wrong_law_is_contradicted_and_changes_no_measurement(study):
    words = "distribution=shattered d=8 kernel=linear learner.svm.C=inf eps=0.1 delta=0.2"
    results = study(f"{words} trials=60 n.values=[16,24,32,40,48,56,64,96]")
    (answer,) = results.complexity.itertuples()
    assert answer.prediction == "shattered" and answer.n_low <= answer.predicted_n <= answer.n_high
    grid = results._analysis.grid
    assert contradicted_points(grid) == []

    (stored,) = grid.cells
    stored.cell = replace(stored.cell, prediction=stored.cell.prediction | {"mass": 0.11})
    ((point, n),) = contradicted_points(grid)
    assert n < answer.n_low and point.estimate.rounded[0] == answer.n_star
