"""The ladders for several classes and for regression, against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC, SVR

from ksvm_exp.kernels import Gaussian, Linear
from ksvm_exp.svm import KernelSVC
from ksvm_exp.svm.decision import ladder_values
from ksvm_exp.svm.ladder import solve_regression_ladder
from ksvm_exp.svm.multiclass import predict_multiclass_ladder, solve_multiclass_ladder

KERNELS = [(Gaussian(), {"gamma": 1}), (Linear(), {"kernel": "linear"})]


@pytest.mark.parametrize(("kernel", "options"), KERNELS)
def test_each_rung_votes_as_svc_does_even_when_classes_are_missing(kernel, options):
    rng = np.random.default_rng(0)
    y = np.r_[3, 3, 1, 3, 1, rng.integers(0, 5, 295)]
    X, Z = rng.normal(size=(300, 2)) + y[:, None], rng.uniform(-1, 5, (500, 2))
    rungs = [2, 5, 9, 300]
    fits = solve_multiclass_ladder(kernel, X, y, rungs, 2.0)
    predictions = predict_multiclass_ladder(kernel, X, fits, Z)
    assert (predictions[0] == 3).all()
    for n, fit, predicted in zip(rungs[1:], fits[1:], predictions[1:], strict=True):
        svc = SVC(C=2, tol=1e-8, **options).fit(X[:n], y[:n])
        assert_array_equal(predicted, svc.predict(Z))
        assert_array_equal(predicted, KernelSVC(kernel, C=2).fit(X[:n], y[:n]).predict(Z))
        assert_array_equal(fit.support, np.sort(svc.support_))
        assert fit.n_train_errors == np.count_nonzero(svc.predict(X[:n]) != y[:n])
        assert fit.status == "optimal"


@pytest.mark.parametrize(
    ("kernel", "options"), [*KERNELS, (2 * Gaussian(), {"kernel": 2 * Gaussian()})]
)
def test_each_rung_of_a_regression_is_that_of_svr_whatever_comes_later(kernel, options):
    rng = np.random.default_rng(0)
    X, Z = rng.normal(size=(400, 3)), rng.normal(size=(50, 3))
    y = 20 * np.sin(X[:, 0]) + rng.normal(size=400)
    rungs = [1, 21, 150, 400]
    fits = solve_regression_ladder(kernel, X, y, rungs, 3.0, 0.5)
    for n, values in zip(rungs, ladder_values(kernel, X, fits, Z), strict=True):
        svr = SVR(C=3, epsilon=0.5, tol=1e-8, **options).fit(X[:n], y[:n])
        assert_allclose(values, svr.predict(Z), atol=1e-4)
    residuals = ladder_values(kernel, X, fits[-1:], X)[0] - y
    assert fits[-1].train_error == pytest.approx(np.mean(residuals**2))
    shorter = solve_regression_ladder(kernel, X[:150], y[:150], rungs[:3], 3.0, 0.5)
    assert_array_equal(shorter[-1].dual_coef, fits[2].dual_coef)
    alone = ladder_values(kernel, X[:150], shorter[-1:], Z)
    assert_array_equal(alone[0], ladder_values(kernel, X, fits, Z)[2])
