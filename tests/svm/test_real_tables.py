"""Many classes, repeated rows and large sparse tables, and where KernelSVC differs from SVC."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from ksvm_exp.kernels import Gaussian, Laplacian, Linear, Normalized, Polynomial
from ksvm_exp.svm import KernelSVC, KernelSVR, estimator
from ksvm_exp.svm.solver import tuning


@pytest.mark.parametrize(
    ("kernel", "options", "C"),
    [(Gaussian(2), {"gamma": 0.25}, 1), (Linear(), {"kernel": "linear"}, 3)],
)
def test_many_classes_of_any_size_give_the_functions_of_svc(monkeypatch, kernel, options, C):
    monkeypatch.setattr(tuning, "SMALL_CLASS", 40)
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(12), [1, 9, 30, 60, 5, 5, 20, 20, 45, 2, 12, 12]))
    X = rng.normal(size=(len(y), 3)) + rng.normal(size=(12, 3))[y]
    weights = rng.uniform(0.5, 2, len(y))
    ours = KernelSVC(kernel, C=C, decision_function_shape="ovo").fit(X, y, weights)
    svc = SVC(C=C, tol=1e-6, max_iter=10**5, decision_function_shape="ovo", **options).fit(
        X, y, weights
    )
    assert ours.status_ == "optimal"
    assert_array_equal(ours.support_, svc.support_)
    assert_allclose(ours.decision_function(X), svc.decision_function(X), atol=5e-3)
    assert_array_equal(ours.predict(X), svc.predict(X))


def test_one_inseparable_pair_among_many_is_reported():
    X, y = np.arange(12.0)[:, None], [0, 1, 0, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    with pytest.warns(ConvergenceWarning, match="not separable"):
        model = KernelSVC(Linear(), C=np.inf).fit(X, y)
    assert_array_equal(np.isnan(model.margin_), np.arange(15) == 0)
    assert_array_equal(model.predict(X[4:]), y[4:])


def test_repeated_rows_share_their_weight_within_their_bounds():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (400, 2)).astype(float), rng.integers(0, 3, 400)
    ours = KernelSVC(C=0.3, decision_function_shape="ovo").fit(X, y)
    svc = SVC(C=0.3, gamma=1, tol=1e-6, max_iter=10**5, decision_function_shape="ovo").fit(X, y)
    assert_allclose(ours.decision_function(X), svc.decision_function(X), atol=1e-5)
    assert ours.alpha_.max() == 0.3


@pytest.mark.parametrize(
    "kernel",
    [
        Linear(),
        Gaussian(2) + Laplacian(),
        Normalized(Polynomial(2)) + 1,
        lambda X, Z: np.minimum(X[:, None], Z).sum(axis=2),
    ],
)
@pytest.mark.parametrize(("machine", "n_classes"), [(KernelSVC, 2), (KernelSVC, 5), (KernelSVR, 5)])
def test_a_table_that_stays_sparse_gives_the_fit_of_the_dense_one(
    monkeypatch, kernel, machine, n_classes
):
    monkeypatch.setattr(estimator, "_LARGEST_DENSE", 100)
    X = sparse.random(60, 30, density=0.2, format="csr", random_state=0)[np.arange(70) % 60]
    y = np.arange(70) % n_classes
    model, expected = machine(kernel).fit(X, y), machine(kernel).fit(X.toarray(), y)
    assert sparse.issparse(model.support_vectors_)
    method = "decision_function" if machine is KernelSVC else "predict"
    for points in (X, X.toarray()):
        assert_allclose(getattr(model, method)(points), getattr(expected, method)(X), atol=1e-5)


def test_a_sparse_table_with_a_million_columns_is_fitted():
    X, y = sparse.eye(100, 10**6, format="csr"), np.arange(100) % 2
    model = KernelSVC(Linear(), C=10).fit(X, y)
    assert_allclose(model.coef_[0, :100], 2 * y - 1)


def test_balanced_class_weights_count_the_sample_weights():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(40, 2)), np.arange(40) % 2, np.tile([1.0, 3.0], 20)
    ours = KernelSVC(class_weight="balanced").fit(X, y, weights)
    svc = SVC(gamma=1, tol=1e-6, max_iter=10**5, class_weight={0: 2, 1: 2 / 3}).fit(X, y, weights)
    assert_allclose(ours.decision_function(X), svc.decision_function(X), atol=1e-5)


def test_a_decision_value_of_zero_gives_the_first_class():
    model = KernelSVC(Linear()).fit([[-1], [1]], ["a", "b"])
    assert model.decision_function([[0]]) == 0
    assert model.predict([[0]]) == "a"
