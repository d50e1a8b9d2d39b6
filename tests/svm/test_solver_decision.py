"""Fast kernel sums and predictions against the kernel's own float64 Gram matrix."""

import runpy
import shutil

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ksvm_exp.kernels import Gaussian, Laplacian, Linear, Polynomial
from ksvm_exp.svm import gram, jit
from ksvm_exp.svm.decision import predict_ladder
from ksvm_exp.svm.ladder import solve_ladder


def decide(kernel, X, fit, Z):
    return kernel(Z, X[fit.support]) @ fit.dual_coef + fit.intercept


@pytest.mark.parametrize("d", [1, 6, 7, 40])
@pytest.mark.parametrize(("sigma", "shift"), [(1, 0), (0.3, 1e4), (0.01, 0), (1e4, 0)])
def test_fast_gaussian_values_are_the_kernels_own(d, sigma, shift):
    rng, kernel = np.random.default_rng(0), Gaussian(sigma)
    X, Z = (shift + rng.normal(size=(n, d)) / np.sqrt(d) for n in (600, 300))
    X[0] += 1e9
    K, weights = np.empty((300, 300)), rng.normal(size=300)
    gram.fill_gram(kernel, Z, K)
    assert_allclose(K, kernel(Z), atol=2e-13, rtol=0)
    assert_allclose(gram.weighted_sums(kernel, X, Z, weights), kernel(X, Z) @ weights, atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [2, 20])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(), Gaussian(), Gaussian(0.2), Laplacian()])
def test_predictions_are_the_float64_signs_even_on_the_boundary(kernel, d, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, d)) / np.sqrt(d)
    y = np.sign(X[:, 0] + 0.1 * rng.normal(size=300))
    fits = solve_ladder(kernel, X, y, [1, 30, 300], 100.0)
    # Bisection finds points whose sign float32 cannot tell.
    is_positive = decide(kernel, X, fits[-1], X) > 0
    inside, outside = X[is_positive][:80], X[~is_positive][:80]
    for _ in range(22):
        middle = (inside + outside) / 2
        is_positive = decide(kernel, X, fits[-1], middle)[:, None] > 0
        inside, outside = (
            np.where(is_positive, middle, inside),
            np.where(is_positive, outside, middle),
        )
    Z = np.vstack([rng.normal(size=(8200, d)) / np.sqrt(d), inside, outside]).astype(dtype)
    values = np.array([decide(kernel, X, fit, Z) for fit in fits])
    is_decided = np.abs(values) > 1e-10
    assert (is_decided & (np.abs(values) < 1e-6)).any()
    assert_array_equal(predict_ladder(kernel, X, fits, Z)[is_decided], values[is_decided] > 0)


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(), Gaussian()])
def test_constant_classifiers_need_no_support_vectors(kernel):
    X = np.ones((3, 2))
    fits = [solve_ladder(kernel, X, np.full(3, label), [3], 1.0)[0] for label in (1.0, -1.0)]
    assert predict_ladder(kernel, X, fits, X).tolist() == [[True] * 3, [False] * 3]


def test_compiling_needs_no_writable_cache():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # no file, so nowhere to cache
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["double"])
    assert jit.compiled(namespace["double"])(21) == 42


def test_a_constant_changed_in_another_file_is_compiled_anew(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "main.py").write_text("def value(): return VALUE")
    for value in (1, 2):
        (tmp_path / "solution.py").write_text(f"VALUE = {value}")
        compiled = runpy.run_path(tmp_path / "jit.py")["compiled"]
        namespace = runpy.run_path(tmp_path / "solution.py") | {"__name__": "numba"}
        exec(compile((tmp_path / "main.py").read_text(), tmp_path / "main.py", "exec"), namespace)
        assert compiled(namespace["value"])() == value
    assert len(list(tmp_path.glob("__pycache__/*.nbi"))) == 2
