"""`not_separable` is a proof, and a hard margin is found whatever the columns' units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from ksvm_exp.kernels import Linear, Mapped, Polynomial, SquareFirst
from ksvm_exp.svm import KernelSVC
from ksvm_exp.svm.decision import predict_ladder
from ksvm_exp.svm.hard_margin import precise_hard_margin
from ksvm_exp.svm.ladder import solve_ladder, solve_linear_batch

pytestmark = pytest.mark.filterwarnings("error")

LINEAR_MACHINES = [Linear(), 2 * Linear(), Polynomial(1)]


def sample(n, d, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, d))
    return X, np.sign(X[:, 0]) * np.where(rng.random(n) < noise, -1, 1)


@pytest.mark.parametrize("kernel", LINEAR_MACHINES)
@pytest.mark.parametrize("width", [1e8, 1e15])
def test_two_long_rows_of_points_are_separated_half_way(kernel, width):
    X = np.array([[0, 0], [1, 0], [0.3, 1], [0.7, 1]]) * [width, 1]
    model = KernelSVC(kernel, C=np.inf).fit(X, [0, 0, 1, 1])
    assert model.status_ == "optimal"
    assert_allclose(model.decision_function(X), [-1, -1, 1, 1])


@pytest.mark.parametrize("kernel", LINEAR_MACHINES)
def test_an_offset_changes_no_linear_machine(kernel):
    X, y = sample(60, 2)
    plain = KernelSVC(Linear(), C=np.inf).fit(X, y)
    shifted = KernelSVC(kernel, C=np.inf).fit(X + 1.7e9, y)
    assert_allclose(shifted.decision_function(X + 1.7e9), plain.decision_function(X), atol=1e-3)
    assert np.linalg.norm(shifted.coef_) == pytest.approx(shifted.weight_norm_)


@pytest.mark.parametrize("kernel", LINEAR_MACHINES)
def test_more_digits_give_the_same_optimum_where_float64_suffices(kernel):
    X, y = sample(80, 6)
    (fast,) = solve_ladder(kernel, X, y, [80], np.inf)
    precise = precise_hard_margin(kernel, X, y)
    assert_array_equal(precise.support, fast.support)
    assert_allclose(precise.dual_coef, fast.dual_coef)
    assert_allclose([precise.intercept, precise.margin], [fast.intercept, fast.margin])


@pytest.mark.parametrize("scale", [1e5, 1e12])
def test_a_huge_column_of_noise_leaves_the_hard_margin_as_a_merely_large_one_does(scale):
    (X, y), (Z, _) = sample(700, 2), sample(2000, 2, seed=1)
    rungs = [10, 30, 200, 700]
    fits = solve_ladder(Linear(), X * [1, scale], y, rungs, np.inf)
    assert {fit.status for fit in fits} == {"optimal"}
    mild = solve_ladder(Linear(), X * [1, 300], y, rungs, np.inf)
    assert_array_equal(
        predict_ladder(Linear(), X * [1, scale], fits, Z * [1, scale]),
        predict_ladder(Linear(), X * [1, 300], mild, Z * [1, 300]),
    )
    (w,), (b,), (status,) = solve_linear_batch(X[None, :200] * [1, scale], y[None, :200], np.inf)
    assert status == "optimal"
    assert (y[:200] * (X[:200] * [1, scale] @ w + b)).min() == pytest.approx(1)


@pytest.mark.parametrize("levels", [12, 20, 30])
def test_on_rays_the_boundary_lies_half_way_to_the_nearest_points_seen(levels):
    rng, d, n = np.random.default_rng(levels), 4, 60
    for _ in range(40):
        X = np.eye(d)[rng.integers(d, size=n)] * 2.5 ** -rng.integers(levels, size=(n, 1))
        X[0], y = 0, np.r_[-1.0, np.ones(n - 1)]
        (w,), (b,), (status,) = solve_linear_batch(X[None], y[None], np.inf)
        assert status == "optimal"
        assert_allclose(-b / w, np.where(X > 0, X, np.inf).min(axis=0) / 2, rtol=1e-5)


@pytest.mark.parametrize(
    ("kernel", "d"),
    [(Linear(), 3), (Linear(), 150), (Polynomial(2), 3), (Mapped(Linear(), SquareFirst()), 3)],
)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e9, 0), (1e-9, 0), (1, 1e6)])
def test_a_proof_survives_rescaling_and_shifting_a_column(kernel, d, scale, shift):
    X, y = sample(60 + 3 * d, d, noise=0.4)
    X[:, 1] = scale * X[:, 1] + shift
    assert solve_ladder(kernel, X, y, [len(y)], np.inf)[0].status == "not_separable"


@pytest.mark.parametrize(("height", "status"), [(0, "not_separable"), (1e-20, "optimal")])
def test_a_point_is_between_two_others_only_if_it_is_exactly_so(height, status):
    X, y = np.array([[0, 0], [0.3, height], [1, 0]]), np.array([-1.0, 1, -1])
    assert solve_ladder(Linear(), X, y, [3], np.inf)[0].status == status


@pytest.mark.parametrize("kernel", [Polynomial(2), Linear() ** 2, lambda X, Z: X @ Z.T])
def test_separable_points_that_float64_cannot_separate_are_unconverged(kernel):
    X = np.array([[0, 0], [1e12, 0], [3e11, 1], [7e11, 1]])
    with pytest.warns(ConvergenceWarning, match="could not be proved"):
        assert KernelSVC(kernel, C=np.inf).fit(X, [0, 0, 1, 1]).status_ == "unconverged"
