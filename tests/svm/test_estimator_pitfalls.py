"""Small inputs on which an SVM can hang, or be wrong without saying so."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning

from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Gaussian, Linear, Polynomial
from ksvm_exp.svm import KernelSVC, KernelSVR

both = pytest.mark.parametrize("estimator", [KernelSVC, KernelSVR])


def blobs(per_class=50):
    y = np.repeat([-1, 1], per_class)
    return np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None], y


def dot(X, Z):
    return X @ Z.T


@both
def test_gamma_is_refused_with_the_conversion(estimator):
    with pytest.raises(InputError, match=r"Gaussian\(sigma=2\)"):
        estimator(gamma=0.25)
    with pytest.raises(InputError, match=r"Gaussian\(sigma=2\)"):
        estimator().set_params(gamma=0.25)
    with pytest.raises(InputError, match="sigma=2"):
        estimator().set_params(kernel__gamma=0.25)


@both
def test_overflow_names_the_kernel_and_the_magnitude(estimator):
    with pytest.raises(InputError, match=r"Polynomial\(degree=60\) overflows .* 4000"):
        estimator(Polynomial(degree=60)).fit([[1000], [2000], [3000], [4000]], [0, 0, 1, 1])
    model = estimator(Polynomial(degree=60)).fit([[-0.1], [0.1]], [0, 1])
    with pytest.raises(InputError, match=r"overflows .* 1e\+09"):
        model.predict([[1e9]])


@both
def test_unscaled_data_end_unconverged_with_a_hint(estimator):
    X, y = blobs(100)
    with pytest.warns(ConvergenceWarning, match="Scale the data"):
        model = estimator(Polynomial(degree=3)).fit(100 * X, y)
    assert model.status_ == "unconverged"


@both
def test_an_invalid_kernel_ends_and_warns(estimator):
    with pytest.warns(ConvergenceWarning, match=r"not a valid kernel.*-0\.0909"):
        model = estimator(lambda X, Z: np.tanh(X @ Z.T)).fit([[1], [2]], [0, 1])
    assert model.status_ == "unconverged"
    assert np.isnan(model.weight_norm_)


def test_changing_a_users_kernel_leaves_a_fitted_model_alone():
    class Own(Gaussian):
        pass

    kernel, (X, y) = Own(sigma=1.0), blobs(50)
    model = KernelSVC(kernel).fit(X, y)
    before = model.decision_function(X)
    kernel.set_params(sigma=1e-3)
    assert np.array_equal(model.decision_function(X), before)


@pytest.mark.parametrize("name", ["random_state", "cache_size", "shrinking", "verbose"])
def test_the_keywords_of_svc_get_advice(name):
    with pytest.raises(ValueError, match=f"(?i){name} is not a parameter.*leave it out"):
        KernelSVC(**{name: 1})


@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize(
    "function",
    [lambda X, Z: -dot(X, Z), lambda X, Z: dot(X, Z + 1), lambda X, Z: np.sin(dot(X, Z))],
)
def test_any_invalid_kernel_ends(function, C):
    with pytest.warns(ConvergenceWarning, match="not a valid kernel"):
        KernelSVC(function, C=C).fit(*blobs(150))


@both
def test_a_kernel_for_one_pair_of_points_is_explained(estimator):
    with pytest.raises(InputError, match=r"\(n, m\)"):
        estimator(lambda x, z: np.exp(-np.sum((x - z) ** 2))).fit(*blobs())


@both
def test_zero_weights_are_dropped_rows(estimator):
    X, y = blobs()
    kept = np.flatnonzero(np.arange(100) % 3)
    weighted = estimator(dot).fit(X, y, sample_weight=np.arange(100) % 3 > 0)
    dropped = estimator(dot).fit(X[kept], y[kept])
    assert_array_equal(weighted.support_, kept[dropped.support_])
    assert_allclose(weighted.dual_coef_, dropped.dual_coef_)
    assert_allclose(weighted.predict(X), dropped.predict(X))


def test_bagging_works_with_a_function_as_kernel():
    X, y = blobs()
    assert BaggingClassifier(KernelSVC(dot), random_state=0).fit(X, y).score(X, y) > 0.85


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(), Gaussian(), dot])
def test_contradictory_labels_are_not_separable(kernel):
    with pytest.warns(ConvergenceWarning, match="not separable"):
        model = KernelSVC(kernel, C=np.inf).fit([[0], [0], [1], [1]], [0, 1, 0, 1])
    assert model.status_ == "not_separable"
    assert np.isnan(model.margin_)


def test_one_class_gives_the_constant_classifier():
    model = KernelSVC().fit([[0], [1], [2]], ["a", "a", "b"], sample_weight=[1, 1, 0])
    assert model.predict([[2]]).tolist() == ["a"]


def test_a_gaussian_fit_does_not_depend_on_a_shift():
    X, y = blobs()
    near, far = (KernelSVC(C=10).fit(X + shift, y) for shift in (0, 1e6))
    assert_allclose(far.decision_function(X + 1e6), near.decision_function(X), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "weights", "message"),
    [
        (KernelSVC(C=0), None, "C must be positive"),
        (KernelSVC(C=np.nan), None, "C must be positive"),
        (KernelSVC(C="1"), None, "C must be positive"),
        (KernelSVC("rbf"), None, "Gaussian"),
        (KernelSVC(class_weight="even"), None, "balanced"),
        (KernelSVC(class_weight={0: -1}), None, "class_weight must be finite"),
        (KernelSVC(decision_function_shape="all"), None, "ovr"),
        (KernelSVC(), [1, -1], "negative"),
        (KernelSVC(), [0, 0], "zero"),
        (KernelSVR(C=np.inf), None, "finite"),
        (KernelSVR(epsilon=-1), None, "epsilon"),
    ],
)
def test_bad_parameters_are_named(model, weights, message):
    with pytest.raises(InputError, match=message):
        model.fit([[0], [1]], [0, 1], weights)
