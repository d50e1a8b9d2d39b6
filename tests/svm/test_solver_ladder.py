"""The solver against SVC, linear programming, closed forms and the KKT conditions."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from sklearn.svm import SVC

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian, Laplacian, Linear, Polynomial
from ksvm_exp.svm import reference
from ksvm_exp.svm.ladder import solve_ladder, solve_linear_batch
from ksvm_exp.svm.solver import smo, tuning
from ksvm_exp.svm.solver.dual import Dual
from ksvm_exp.svm.solver.kernel_values import KernelValues
from ksvm_exp.svm.solver.variables import Variables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

KERNELS = [
    Linear(),
    Polynomial(2),
    Polynomial(5),
    Gaussian(),
    Gaussian(0.3),
    Laplacian() + Linear(),
]


def sample(n, d, noise=0.0, seed=0, curved=True):
    """Points of length about 1, labelled by a sphere or a plane."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) / np.sqrt(d)
    y = np.where(np.linalg.norm(X, axis=1) < 0.95 if curved else X[:, 0] > 0, 1.0, -1.0)
    return X, np.where(rng.random(n) < noise, -y, y)


def decide(kernel, X, fit, Z):
    return kernel(Z, X[fit.support]) @ fit.dual_coef + fit.intercept


def dual_objective(kernel, vectors, beta):
    return np.abs(beta).sum() - beta @ kernel(vectors) @ beta / 2


def assert_kkt(kernel, X, y, C, fit, tolerance=3e-6):
    alpha = np.zeros(len(y))
    alpha[fit.support] = fit.dual_coef * y[fit.support]
    values = decide(kernel, X, fit, X)
    assert fit.status == "optimal"
    assert fit.gap < 1e-5
    assert (alpha[fit.support] > 0).all()
    assert (alpha <= C).all()
    assert abs(alpha @ y) <= 1e-9 * alpha.sum()
    assert ((y * values)[alpha < C] >= 1 - tolerance).all()
    assert ((y * values)[alpha > 0] <= 1 + tolerance).all()
    wrong, ties = (values > 0) != (y > 0), np.abs(values) < tolerance
    assert (wrong & ~ties).sum() <= fit.n_train_errors <= (wrong | ties).sum()


@pytest.mark.parametrize(
    ("kernel", "options", "data", "C"),
    [
        (Linear(), {"kernel": "linear"}, sample(3000, 5, 0.1, curved=False), 1),
        (Linear(), {"kernel": "linear"}, sample(600, 300, curved=False), 10),
        (Polynomial(3), {"kernel": "poly", "gamma": 1, "coef0": 1}, sample(1000, 4, 0.05), 1),
        (Gaussian(), {"gamma": 1}, sample(4000, 3, 0.05), 10),
        (Gaussian(), {"gamma": 1}, sample(1500, 40, curved=False), 100),
        (Gaussian(0.05), {"gamma": 400}, sample(1000, 2, 0.05), 10),
    ],
)
def test_the_optimum_is_that_of_svc(kernel, options, data, C):
    X, y = data
    Z, _ = sample(2000, X.shape[1], seed=1)
    rungs = [len(y) // 10, len(y) // 2, len(y)]
    for n, fit in zip(rungs, solve_ladder(kernel, X, y, rungs, C), strict=True):
        svc = SVC(C=C, tol=1e-6, **options).fit(X[:n], y[:n])
        theirs = dual_objective(kernel, svc.support_vectors_, svc.dual_coef_[0])
        ours = dual_objective(kernel, X[fit.support], fit.dual_coef)
        assert ours == pytest.approx(theirs, rel=1e-6)
        assert np.mean((decide(kernel, X, fit, Z) > 0) != (svc.predict(Z) > 0)) < 1e-3
        assert fit.margin**-2 == pytest.approx(2 * (np.abs(fit.dual_coef).sum() - ours))
        assert_kkt(kernel, X[:n], y[:n], C, fit)


@pytest.mark.parametrize(
    ("kernel", "data", "C"),
    [
        (Linear(), sample(60, 3, 0.1, curved=False), 1),
        (Linear(), sample(30, 2, curved=False), np.inf),
        (Polynomial(2), sample(60, 2, 0.1), 1),
        (Gaussian(0.5), sample(60, 2, 0.1), 10),
        (Gaussian(), sample(400, 60, curved=False), 100),
    ],
)
def test_the_fast_solver_agrees_with_the_plain_one(kernel, data, C):
    X, y = data
    K = kernel(X)
    alpha, b = reference.smo(K, y, C)
    (fit,) = solve_ladder(kernel, X, y, [len(y)], C)
    assert_array_equal(fit.support, np.flatnonzero(alpha))
    assert_allclose(fit.dual_coef, (alpha * y)[fit.support], rtol=1e-4, atol=1e-4)
    assert_allclose(decide(kernel, X, fit, X), K @ (alpha * y) + b, atol=1e-5)


@settings(max_examples=150)
@given(
    kernel=st.sampled_from(KERNELS),
    n=st.sampled_from([2, 3, 10, 60, 300, 700]),
    d=st.integers(1, 9),
    C=st.sampled_from([1e-3, 0.1, 1.0, 100.0]),
    flaw=st.sampled_from(["none", "duplicates", "constant column", "grid", "one point"]),
    seed=st.integers(0, 1000),
)
def test_kkt_conditions_hold_on_awkward_data(kernel, n, d, C, flaw, seed):
    X, y = sample(n, d, noise=0.1, seed=seed)
    X = np.clip(X, -1.5, 1.5)
    X = {
        "none": X,
        "duplicates": X[np.arange(n) // 3],
        "constant column": np.column_stack([X, np.ones(n)]),
        "grid": X.round(),
        "one point": 0 * X,
    }[flaw]
    rungs = [n // 2, n]
    for size, fit in zip(rungs, solve_ladder(kernel, X, y, rungs, C), strict=True):
        assert_kkt(kernel, X[:size], y[:size], C, fit)


@settings(max_examples=80)
@given(
    kernel=st.sampled_from([Linear(), Polynomial(1), Polynomial(2)]),
    n=st.sampled_from([4, 8, 15, 30, 600]),
    d=st.integers(1, 5),
    noise=st.sampled_from([0, 0.005, 0.3]),
    on_grid=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_not_separable_means_what_linear_programming_says(kernel, n, d, noise, on_grid, seed):
    X, y = sample(n, d, noise, seed, curved=False)
    X = (3 * X).round() if on_grid else X
    A = -y[:, None] * np.column_stack([kernel.features(X), np.ones(n)])
    is_separable = linprog(np.zeros(A.shape[1]), A, -np.ones(n), bounds=(None, None)).success
    (fit,) = solve_ladder(kernel, X, y, [n], np.inf)
    if is_separable:
        assert_kkt(kernel, X, y, np.inf, fit)
    else:
        assert fit.status == "not_separable"


@pytest.mark.parametrize("n", [100, 1500])
@pytest.mark.parametrize("scale", [1e-30, 1e-6, 1e6, 1e30])
@pytest.mark.parametrize("family", [lambda scale: Linear(), Gaussian])
def test_the_hard_margin_does_not_depend_on_the_scale(family, scale, n):
    X, y = sample(n, 3, curved=False)
    (plain,) = solve_ladder(family(1.0), X, y, [n], np.inf)
    (scaled,) = solve_ladder(family(scale), scale * X, y, [n], np.inf)
    assert_kkt(family(scale), scale * X, y, np.inf, scaled)
    assert_array_equal(scaled.support, plain.support)


def test_inseparable_rungs_are_marked_and_still_classify():
    X, y = sample(800, 2, curved=False)
    y[100] *= -1
    X[100] *= 5
    fits = solve_ladder(Linear(), X, y, [100, 101, 800], np.inf)
    assert [fit.status for fit in fits] == ["optimal", "not_separable", "not_separable"]
    assert fits[-1].n_train_errors < 40


@pytest.mark.parametrize("width", [1e-4, 1e-5, 1e-6])
def test_a_very_thin_hard_margin_still_separates(width):
    X = np.array([[width, 0.9], [width, -0.8], [-width, 0.3], [-width, -0.7], [0.9, 0.1]])
    X, y = X @ [[0.6, 0.8], [-0.8, 0.6]], np.sign(X[:, 0])
    (fit,) = solve_ladder(Linear(), X, y, [5], np.inf)
    assert fit.margin == pytest.approx(width, rel=1e-2)
    assert_array_equal(np.sign(decide(Linear(), X, fit, X)), y)


def test_distinct_points_are_never_called_inseparable_under_a_gaussian_kernel():
    X, y = sample(300, 1, noise=0.3)
    assert solve_ladder(Gaussian(), X, y, [300], np.inf)[0].status == "unconverged"


@pytest.mark.parametrize("kernel", [Linear(), Gaussian()])
@pytest.mark.parametrize("label", [-1.0, 1.0])
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_one_class_gives_the_constant_classifier(kernel, label, C):
    X, _ = sample(600, 2)
    for fit in solve_ladder(kernel, X, np.full(600, label), [1, 600], C):
        assert (len(fit.support), fit.intercept, fit.status) == (0, label, "optimal")
        assert fit.n_train_errors == 0


@pytest.mark.parametrize("kernel", [Linear(), Gaussian()])
def test_without_free_vectors_the_intercept_is_that_of_libsvm(kernel):
    X, y = sample(40, 2)[0], np.tile([1.0, -1.0], 20)
    (fit,) = solve_ladder(kernel, X, y, [40], 1e-3)
    assert (np.abs(fit.dual_coef) == 1e-3).all()
    assert fit.intercept == pytest.approx(SVC(kernel=kernel, C=1e-3).fit(X, y).intercept_[0], 1e-5)


@pytest.mark.parametrize(("d", "n"), [(8, 40), (32, 700), (128, 500), (512, 3000)])
@pytest.mark.parametrize("random_labels", [False, True])
def test_shattered_points_give_the_exact_maximum_margin(d, n, random_labels):
    rng = np.random.default_rng(d)
    points = np.vstack([np.zeros(d), np.eye(d)])
    labels = np.r_[-1.0, rng.choice([-1.0, 1.0], d) if random_labels else np.ones(d)]
    drawn = np.where(rng.random(n) < 0.4, rng.integers(1, d + 1, n), 0)
    X, rungs = points[drawn], [n // 4, n // 2, n]
    for size, fit in zip(
        rungs, solve_ladder(Linear(), X, labels[drawn], rungs, np.inf), strict=True
    ):
        expected = np.where(np.isin(np.arange(d + 1), drawn[:size]), labels, -1)
        assert_allclose(decide(Linear(), X, fit, points), expected, atol=1e-9)


def test_a_point_on_the_boundary_is_not_pushed_off_it_by_rounding():
    (fit,) = solve_ladder(Linear(), np.eye(7)[:6], np.tile([1.0, -1.0], 3), [6], np.inf)
    assert fit.intercept == 0


@pytest.mark.parametrize(
    ("kernel", "d", "C"),
    [(Linear(), 3, 1), (Linear(), 80, np.inf), (Gaussian(), 3, 10), (Gaussian(), 30, 100)],
)
def test_a_rung_does_not_depend_on_later_rungs_or_rows(kernel, d, C):
    X, y = sample(1500, d, noise=0.02, curved=False)
    rungs = [5, 64, 400, 700, 1500]
    whole = solve_ladder(kernel, X, y, rungs, C)
    for k in range(1, len(rungs)):
        n = rungs[k - 1]
        fit = solve_ladder(kernel, X[:n].copy(), y[:n].copy(), rungs[:k], C)[-1]
        for name, value in vars(fit).items():
            assert_array_equal(value, getattr(whole[k - 1], name))


@pytest.mark.parametrize(
    ("kernel", "n", "d", "C"), [(Linear(), 4000, 70, 1e3), (Gaussian(100), 3000, 5, 1e6)]
)
def test_many_bounded_vectors_of_a_low_rank_kernel_converge(kernel, n, d, C):
    X, y = sample(n, d, noise=0.1)
    assert_kkt(kernel, X, y, C, solve_ladder(kernel, X, y, [n], C)[0], tolerance=1e-5)


def test_more_free_vectors_than_a_working_set_holds(monkeypatch):
    monkeypatch.setattr(tuning, "LARGEST_WORKING_SET", 320)
    X, y = sample(900, 40, curved=False)
    (fit,) = solve_ladder(Gaussian(), X, y, [900], 100)
    assert len(fit.support) > 400
    assert_kkt(Gaussian(), X, y, 100, fit)


@pytest.mark.parametrize("kernel", [Gaussian(), 1e60 * Laplacian()])
def test_kept_values_give_the_optimum_and_stay_within_their_budget(monkeypatch, kernel):
    monkeypatch.setattr(tuning, "MOST_KEPT_POINTS", 700)
    X, y = sample(900, 60, curved=False)
    dual = Dual(KernelValues(kernel, X), Variables.for_labels(y, 100.0))
    for n, n_kept in [(350, None), (501, 501), (700, 700), (900, 0)]:
        assert_kkt(kernel, X[:n], y[:n], 100, dual.solve(n))
        assert n_kept in (None, dual.values.n_kept)
        assert len(dual.values.kept) <= 700 * 701 / 2


def test_smo_in_float32_sees_a_small_violation_from_its_first_step():
    variables = Variables(
        beta=np.zeros(3),
        gradient=np.array([-1e-6, 0, 0], dtype=np.float32),
        target=np.zeros(3),
        lower=np.full(3, -1.0),
        upper=np.full(3, 1.0),
    )
    assert smo.move_pairs(np.eye(3, dtype=np.float32), variables, 1e-7, 100)
    assert np.ptp(variables.gradient) <= 1e-7


def test_a_kernel_that_float32_cannot_resolve_is_still_solved():
    X, y = sample(700, 60, curved=False)
    kernel = Gaussian() + 1e6
    assert_kkt(kernel, X, y, 100, solve_ladder(kernel, X, y, [700], 100)[0], tolerance=1e-5)


@pytest.mark.parametrize("d", [3, 40])
def test_pausing_for_ctrl_c_loses_nothing(monkeypatch, d):
    monkeypatch.setattr(tuning, "WORK_PER_CALL", 50_000)
    X, y = sample(600, d, noise=0.1)
    assert_kkt(Gaussian(), X, y, 100, solve_ladder(Gaussian(), X, y, [600], 100)[0])


@pytest.mark.parametrize(
    ("kernel", "n", "d", "scale", "C"),
    [
        (Linear(), 1000, 10, 1, 1e4),
        (Linear(), 200, 10, 1, 1e6),
        (Linear(), 500, 10, 1000, 1),
        (Polynomial(3), 1000, 5, 1, 100),
    ],
)
def test_fits_on_which_svc_stalls_are_solved(kernel, n, d, scale, C):
    X, y = sample(n, d, noise=0.1, curved=False)
    X *= scale * np.sqrt(d)
    assert_kkt(kernel, X, y, C, solve_ladder(kernel, X, y, [n], C)[0], tolerance=1e-5)


def test_noisy_gaussian_with_a_huge_c_is_solved():
    X, y = sample(2000, 5, noise=0.1)
    X *= 0.7
    assert_kkt(Gaussian(), X, y, 1e6, solve_ladder(Gaussian(), X, y, [2000], 1e6)[0], 1e-5)


def test_a_fit_beyond_float64_says_so_and_still_classifies():
    X, y = sample(200, 2, noise=0.1, curved=False)
    (fit,) = solve_ladder(Polynomial(3), 100 * np.sqrt(2) * X, y, [200], 1)
    assert fit.status == "unconverged"
    assert fit.gap > 1e-6
    assert fit.n_train_errors < 50


def test_batched_thresholds_fall_midway_between_the_classes():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 200, 1))
    x = X[..., 0]
    W, b, status = solve_linear_batch(X, np.sign(x), np.inf)
    left, right = np.where(x < 0, x, -1).max(axis=1), np.where(x > 0, x, 1).min(axis=1)
    assert set(status) == {"optimal"}
    assert_allclose(-b / W[:, 0], (left + right) / 2, atol=1e-10)
    assert_allclose(W[:, 0], 2 / (right - left), rtol=1e-8)


@pytest.mark.parametrize(("d", "C"), [(3, 1.0), (3, np.inf), (70, 1.0)])
def test_a_batch_is_its_single_fits(d, C):
    samples = [sample(12, d, noise=0.1, seed=seed, curved=False) for seed in range(30)]
    X, y = map(np.array, zip(*samples, strict=True))
    y[0] = 1
    for s, (w, b, status) in enumerate(zip(*solve_linear_batch(X, y, C), strict=True)):
        (fit,) = solve_ladder(Linear(), X[s], y[s], [12], C)
        assert status == fit.status
        assert_allclose(X[s] @ w + b, decide(Linear(), X[s], fit, X[s]), atol=1e-7)


@pytest.mark.parametrize("kernel", [Linear(), Gaussian(), Polynomial()])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_points_that_are_not_finite_are_refused(kernel, value):
    X, y = sample(20, 2)
    X[7, 1] = value
    with pytest.raises(InputError, match="NaN or infinity"):
        solve_ladder(kernel, X, y, [20], 1.0)


@pytest.mark.parametrize(
    ("rungs", "C"), [([0], 1), ([5, 4], 1), ([11], 1), ([5], 0), ([5], np.nan)]
)
def test_bad_rungs_and_costs_are_refused(rungs, C):
    with pytest.raises(InputError, match="must"):
        solve_ladder(Linear(), *sample(10, 2), rungs, C)


def test_the_solver_does_not_import_scikit_learn():
    code = "import sys, ksvm_exp.svm.ladder; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
