"""The cavity method's learning curves, against independent values and against our own fits."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ksvm_exp.analysis.cavity import bayes_optimal_risk
from ksvm_exp.analysis.predicted import bayes_optimal_risks, curve_columns, predicted_mean_n
from ksvm_exp.distributions import Halfspace, Margin, Radial
from ksvm_exp.kernels import FunctionKernel, Gaussian, Linear, Mapped, SquareFirst
from ksvm_exp.learners import SVM

SIZES = [50, 100, 200, 400, 800]


# The same equations, solved by another program with the Gaussian kernel's Bessel eigenvalues.
@pytest.mark.parametrize(
    ("kernel", "C", "noise", "expected"),
    [
        (Linear(), math.inf, 0, [0.3337, 0.2678, 0.1892, 0.1138, 0.0609]),
        (Linear(), 1, 0, [0.3423, 0.2743, 0.2042, 0.1415, 0.0940]),
        (Linear(), 10, 0.1, [0.4019, 0.3703, 0.3157, 0.2491, 0.1963]),
        (Gaussian(), 100, 0, [0.3558, 0.2784, 0.2031, 0.1394, 0.0946]),
    ],
)
def test_the_curve_has_its_known_values(cell_of, kernel, C, noise, expected):
    columns = curve_columns(cell_of(SVM(kernel=kernel, C=C), Halfspace(d=100, noise=noise)), SIZES)
    assert columns["prediction"] == "cavity"
    assert_allclose(columns["predicted_risk"], expected, rtol=0.001)


@pytest.mark.parametrize(
    ("learner", "expected"),
    [(SVM(), [1.91, 6.19, 17.5]), (SVM(kernel=Linear(), C=math.inf), [1.81, 4.65, 9.83])],
)
def test_in_high_d_the_n_for_a_mean_risk_is_a_known_multiple_of_d(cell_of, learner, expected):
    cell = cell_of(learner, Halfspace(d=20_000))
    sizes = [predicted_mean_n(cell, eps, best_risk=0) for eps in (0.2, 0.1, 0.05)]
    assert_allclose(np.divide(sizes, 20_000), expected, rtol=0.005)


def test_the_bayes_optimal_floor_has_its_known_values_and_lies_below_the_svm(cell_of):
    assert [bayes_optimal_risk(ratio, 0) for ratio in (1.61, 4.11, 8.68)] == pytest.approx(
        [0.2, 0.1, 0.05], rel=0.002
    )
    assert 1000 * bayes_optimal_risk(1000, 0) == pytest.approx(0.442, abs=0.001)  # Opper, Haussler
    cell = cell_of(SVM(kernel=Linear(), C=1), Halfspace(d=100, noise=0.1))
    floor = bayes_optimal_risks(cell, SIZES)
    assert (floor > 0.1).all() and (floor < curve_columns(cell, SIZES)["predicted_risk"]).all()
    assert bayes_optimal_risks(cell_of(SVM(), Margin(d=100)), SIZES) is None


def test_a_study_measures_what_is_predicted_under_a_schedule_of_c(study):
    curve = study(
        "distribution=halfspace distribution.halfspace.noise=0.05 d=48 kernel=linear trials=60 "
        "learner.svm.C=20 learner.svm.C_exponent=-0.5 n.values=[70,200] eps=0.3 delta=0.3"
    ).curve
    assert_allclose(curve["mean_risk"], curve["predicted_risk"], rtol=0.04)
    assert_allclose(curve["mean_n_support"] / curve["n"], curve["predicted_support"], rtol=0.04)


def test_a_users_kernel_is_predicted_if_rotations_leave_it_alone(cell_of):
    own = SVM(kernel=FunctionKernel(lambda X, Z: np.exp(2 * X @ Z.T - 2)))
    risks = [curve_columns(cell_of(each, Halfspace(d=40)), SIZES) for each in (own, SVM())]
    assert_allclose(risks[0]["predicted_risk"], risks[1]["predicted_risk"], rtol=1e-4)


@pytest.mark.parametrize(
    ("learner", "distribution"),
    [
        (SVM(), Halfspace(d=8)),
        (SVM(), Margin(d=100)),
        (SVM(), Radial(d=100)),
        (SVM(class_weight="balanced"), Halfspace(d=100)),
        (SVM(kernel=Mapped(Linear(), SquareFirst())), Halfspace(d=100)),
        (SVM(kernel=Linear() ** 2), Halfspace(d=100)),  # it cannot express x₁
    ],
)
def test_nothing_is_predicted_beyond_the_methods_reach(cell_of, learner, distribution):
    columns = curve_columns(cell_of(learner, distribution), SIZES)
    assert columns["prediction"] is None
    assert np.isnan([columns["predicted_risk"], columns["predicted_support"]]).all()


@pytest.mark.parametrize(
    ("C", "noise", "is_claimed"),
    [
        (math.inf, 0.2, [True, False]),  # a large noisy sample has no hard margin
        (0.1, 0.0, [False, True]),  # in a small one, the classes' counts set the intercept
    ],
)
def test_a_curve_is_empty_at_the_sizes_where_it_fails(cell_of, C, noise, is_claimed):
    cell = cell_of(SVM(kernel=Linear(), C=C), Halfspace(d=100, noise=noise))
    assert np.isfinite(curve_columns(cell, [100, 2000])["predicted_risk"]).tolist() == is_claimed


def test_a_cell_without_rows_has_an_empty_curve(cell_of):
    assert len(curve_columns(cell_of(SVM(), Halfspace(d=100)), [])["predicted_risk"]) == 0
