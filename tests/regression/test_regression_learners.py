"""The native regressors against NumPy and scikit-learn."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import kernel_ridge, svm
from sklearn.base import clone

from ksvm_exp.analysis.exact_laws import least_squares_tail
from ksvm_exp.distributions import GaussianLinear, Harmonic
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import FunctionKernel, Gaussian, Laplacian, Linear, Polynomial
from ksvm_exp.learners import SVR, KernelRidge, LeastSquares
from ksvm_exp.learners.least_squares import shortest_solutions

RUNGS = [1, 3, 6, 7, 40, 330]
ALL = range(len(RUNGS))
X, y = Harmonic(d=6).sample(RUNGS[-1], np.random.default_rng(0))
X_TEST = Harmonic(d=6).sample_inputs(301, np.random.default_rng(1))


def assert_fits_like(learner, predict_after_fit, atol):
    ladder = learner.fit_ladder(X, y, RUNGS, seed=0)
    for n, fit, values in zip(RUNGS, ladder.fits, ladder.predict(X_TEST, ALL), strict=True):
        expected = predict_after_fit(X[:n], y[:n])
        assert fit.status == "optimal"
        assert_allclose(values, expected(X_TEST), atol=atol)
        assert fit.train_risk == pytest.approx(np.mean((expected(X[:n]) - y[:n]) ** 2), abs=atol)


def test_least_squares_is_numpys_below_at_and_above_d():
    def numpy_fit(X, y):
        return lambda Z: Z @ np.linalg.lstsq(X, y)[0]

    assert_fits_like(LeastSquares(), numpy_fit, atol=1e-9)


def test_least_squares_is_numpys_with_repeated_and_constant_columns():
    table = np.column_stack([X, X[:, 0], X[:, 1] + X[:, 2], np.zeros(len(X))])
    W, _ = LeastSquares().fit_ladder(table, y, RUNGS, seed=0).lines(ALL)
    assert_allclose(W, [np.linalg.lstsq(table[:n], y[:n])[0] for n in RUNGS], atol=1e-9)


@pytest.mark.parametrize(
    "kernel", [Gaussian(), Laplacian(0.5), Linear(), Polynomial(2), Polynomial(5)], ids=repr
)
def test_kernel_ridge_is_scikit_learns(kernel):
    def scikit_learn_fit(X, y):
        model = kernel_ridge.KernelRidge(alpha=0.1, kernel="precomputed").fit(kernel(X), y)
        return lambda Z: model.predict(kernel(Z, X))

    assert_fits_like(KernelRidge(kernel=kernel), scikit_learn_fit, atol=1e-9)


def test_kernel_ridge_solves_the_system_of_an_indefinite_kernel():
    kernel = FunctionKernel(lambda X, Z: np.tanh(3 * X @ Z.T - 1))

    def direct_fit(X, y):
        return lambda Z: kernel(Z, X) @ np.linalg.solve(kernel(X) + 0.1 * np.eye(len(X)), y)

    assert_fits_like(KernelRidge(kernel=kernel), direct_fit, atol=1e-6)


def test_no_ridge_interpolates_and_says_when_rounding_prevents_it():
    circle, labels = Harmonic(d=2).sample(100, np.random.default_rng(0))
    ladder = KernelRidge(ridge=0).fit_ladder(circle, labels, [5, 100], seed=0)
    assert [fit.status for fit in ladder.fits] == ["optimal", "unconverged"]
    assert_allclose(ladder.predict(circle[:5], [0])[0], labels[:5], atol=1e-8)


def test_svr_is_scikit_learns():
    def scikit_learn_fit(X, y):
        return svm.SVR(C=2, epsilon=0.2, gamma=1, tol=1e-8).fit(X, y).predict

    assert_fits_like(SVR(C=2, epsilon=0.2), scikit_learn_fit, atol=1e-3)


@pytest.mark.parametrize(
    "learner", [LeastSquares(), KernelRidge(), KernelRidge(kernel=Polynomial(2)), SVR()], ids=repr
)
def test_a_rung_does_not_depend_on_later_ones_in_any_bit(learner):
    whole = learner.fit_ladder(X, y, [7, 100, 200, 330], seed=0)
    part = learner.fit_ladder(X[:200], y[:200], [7, 100, 200], seed=0)
    assert [fit.train_risk for fit in part.fits] == [fit.train_risk for fit in whole.fits[:3]]
    assert_array_equal(part.predict(X_TEST, [1, 2]), whole.predict(X_TEST, range(4))[1:3])


@pytest.mark.parametrize(
    "learner",
    [LeastSquares(), KernelRidge(kernel=Laplacian(), ridge=2), SVR(C=3, epsilon=0.3)],
    ids=repr,
)
def test_as_an_estimator_it_fits_the_same_rule(learner):
    (expected,) = learner.fit_ladder(X, y, [40], seed=0).predict(X_TEST, [0])
    model = clone(learner.as_estimator()).fit(X[:40], y[:40])
    assert_allclose(model.predict(X_TEST), expected, atol=1e-4)


@pytest.mark.parametrize("learner", [KernelRidge(), SVR(), KernelRidge(ridge=0)], ids=repr)
def test_a_kernel_that_overflows_fails_only_the_rungs_that_it_reaches(learner):
    far = np.vstack([X[:10], np.full((1, 6), 1e200)])
    ladder = learner.with_kernel(Polynomial(4)).fit_ladder(far, y[:11], [10, 11], seed=0)
    assert [fit.status for fit in ladder.fits] == ["optimal", "failed"]
    assert "overflow" in ladder.fits[1].error


@pytest.mark.parametrize(
    "learner", [LeastSquares(), KernelRidge(kernel=Polynomial(1)), SVR(kernel=Linear())], ids=repr
)
def test_the_exact_risk_of_a_line_is_its_mean_squared_error(learner):
    distribution, rng = GaussianLinear(d=4, signal=2, noise=0.5), np.random.default_rng(0)
    ladder = learner.fit_ladder(*distribution.sample(6, rng), [3, 6], seed=0)
    X_new, y_new = distribution.sample(200_000, rng)
    errors = np.mean((ladder.predict(X_new, [0, 1]) - y_new) ** 2, axis=1)

    class BothRules:
        def lines(self):
            return ladder.lines([0, 1])

    assert_allclose(distribution.exact_risk(learner)(BothRules()), errors, rtol=0.015)


def test_the_best_risk_counts_on_no_intercept_that_the_learner_lacks():
    quadratic = Harmonic(d=4, degree=2, noise=0.5)
    assert quadratic.best_risk(KernelRidge(kernel=Polynomial(2))) == (0.25, "bayes")
    assert quadratic.best_risk(LeastSquares()) == (1.25, "exact")
    assert GaussianLinear(d=4).best_risk(LeastSquares()) == (1.0, "bayes")
    assert KernelRidge(kernel=Linear()).degree is None
    assert SVR(kernel=Linear()).degree == 1


@pytest.mark.parametrize("rows", [3, 5])
def test_a_population_fits_its_bidiagonal_sets_as_the_learner_would(rows):
    rng, d = np.random.default_rng(0), 5
    diagonal, above, labels = rng.random((3, rows, 1)) + 0.5
    inputs = np.eye(rows, d) * diagonal + np.eye(rows, d, 1) * above
    (expected,), _ = LeastSquares().fit_ladder(inputs, labels[:, 0], [rows], seed=0).lines([0])
    w = shortest_solutions(diagonal, above[: d - 1], labels)[:, 0]
    assert_allclose(np.pad(w, (0, d - len(w))), expected, atol=1e-12)


@pytest.mark.parametrize(("n", "d"), [(1, 1), (4, 9), (8, 9), (9, 9), (30, 9)])
def test_whole_and_bidiagonal_sets_have_the_exact_law_also_after_moves(n, d):
    distribution, rng = GaussianLinear(d=d, signal=2, noise=0.5), np.random.default_rng(0)
    population = LeastSquares().population(distribution, n, 300, rng)
    for _ in range(3):
        population.step = 0.5
        population.move(level=-math.inf)
    fits = [np.linalg.lstsq(*distribution.sample(n, rng))[0] for _ in range(300)]
    for excess in population.risks - 0.25, np.sum((fits - 2 * np.eye(1, d)) ** 2, axis=1):
        tails = [least_squares_tail(n, value, d, signal=2, noise=0.5) for value in excess]
        assert stats.kstest(tails, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: KernelRidge(ridge=-1), "ridge"),
        (lambda: SVR(C=math.inf), "C"),
        (lambda: SVR(epsilon="wide"), "epsilon"),
        (lambda: GaussianLinear(d=2, signal=math.inf), "signal"),
        (lambda: Harmonic(d=2, degree=1.5), "degree"),
        (lambda: Harmonic(d=2, degree=3), "d >= 3"),
    ],
)
def test_a_bad_parameter_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
