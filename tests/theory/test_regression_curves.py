"""Predicted learning curves against closed forms and against values computed independently."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from ksvm_exp.analysis.exact_laws import least_squares_tail
from ksvm_exp.analysis.predicted import curve_columns, exact_n, predicted_mean_n
from ksvm_exp.distributions import GaussianLinear, Harmonic
from ksvm_exp.kernels import FunctionKernel, Gaussian, Laplacian, Linear, Polynomial
from ksvm_exp.kernels.spectrum import sphere_spectrum
from ksvm_exp.learners import KernelRidge, LeastSquares


@pytest.fixture
def predicted_excess(cell_of):
    def excess(learner, distribution, sizes):
        columns = curve_columns(cell_of(learner, distribution), sizes)
        return columns["predicted_risk"] - distribution.bayes_risk

    return excess


@pytest.mark.parametrize("d", [2, 3, 30, 200])
def test_the_gaussian_kernels_eigenvalues_on_the_sphere_are_bessel_functions(d):
    eigenvalues, multiplicities = sphere_spectrum(Gaussian(), d)
    k = np.arange(1, 6)
    bessel = math.exp(-2) * special.gamma(d / 2) * special.iv(k + d / 2 - 1, 2)
    assert_allclose(eigenvalues[k], bessel, rtol=1e-7)
    counts = (2 * k + d - 2) / (k + d - 2) * special.comb(k + d - 2, k)
    assert_allclose(multiplicities[k], counts)


# From the eigenlearning equations with the Bessel eigenvalues, solved by another program.
@pytest.mark.parametrize(
    ("d", "expected"), [(4, [0.341, 0.0488, 0.0160, 0.0067]), (30, [1.062, 1.024, 0.716, 0.286])]
)
def test_the_spectrum_gives_the_known_curve(predicted_excess, d, expected):
    excess = predicted_excess(KernelRidge(), Harmonic(d=d), [20, 80, 320, 1000])
    assert_allclose(excess, expected, rtol=0.004)


def test_the_predicted_n_grows_like_d_to_the_degree(cell_of):
    for degree, expected in (1, [24, 50, 104]), (2, [87, 326, 1267]):
        cells = [cell_of(KernelRidge(), Harmonic(d=d, degree=degree)) for d in (8, 16, 32)]
        sizes = [predicted_mean_n(cell, 0.25, best_risk=0.09) for cell in cells]
        assert_allclose(sizes, expected, atol=1)


@pytest.mark.parametrize("d", [3, 8])
def test_the_end_of_a_computed_spectrum_is_no_peak_of_the_risk(predicted_excess, cell_of, d):
    learner, distribution = KernelRidge(ridge=0), Harmonic(d=d)
    assert np.isnan(predicted_excess(learner, distribution, [10**6])).all()
    n = int(predicted_mean_n(cell_of(learner, distribution), 0.3, best_risk=0.09))
    before, at = predicted_excess(learner, distribution, [n - 1, n])
    assert n < 100 and before > 0.3 >= at


def test_a_users_kernel_gets_the_exact_spectrum_if_rotations_leave_it_alone(predicted_excess):
    own = KernelRidge(kernel=FunctionKernel(lambda X, Z: np.exp(2 * X @ Z.T - 2)))
    expected = predicted_excess(KernelRidge(), Harmonic(d=5), [10, 1000])
    assert_allclose(predicted_excess(own, Harmonic(d=5), [10, 1000]), expected)
    stretched = KernelRidge(kernel=FunctionKernel(lambda X, Z: (X * np.arange(1, 6)) @ Z.T))
    assert stretched.predicted_curve(Harmonic(d=5))["sampled_points"] is not None


def test_a_sampled_spectrum_is_near_the_exact_one_and_silent_beyond_its_reach(predicted_excess):
    class OwnHarmonic(Harmonic):
        def sample_inputs(self, n, rng):  # with a sampler of its own, it inherits no closed form
            return super().sample_inputs(n, rng)

    learner, sizes = KernelRidge(kernel=Laplacian()), [10, 40, 80, 4000]
    sampled = predicted_excess(learner, OwnHarmonic(d=4), sizes)
    assert_allclose(sampled[:3], predicted_excess(learner, Harmonic(d=4), sizes[:3]), rtol=0.2)
    assert math.isnan(sampled[3])


def test_a_target_outside_the_kernels_features_is_never_learnt(predicted_excess, cell_of):
    learner, distribution = KernelRidge(kernel=Polynomial(2)), Harmonic(d=5, degree=3)
    assert predicted_excess(learner, distribution, [10**7]) == pytest.approx([1], abs=1e-4)
    assert math.isnan(predicted_mean_n(cell_of(learner, distribution), 0.5, best_risk=0.09))


def test_a_linear_kernel_with_no_ridge_is_predicted_like_least_squares(predicted_excess):
    distribution, sizes = GaussianLinear(d=1000, signal=2), [300, 800, 1000, 1300, 5000]
    by_spectrum = predicted_excess(KernelRidge(kernel=Linear(), ridge=0), distribution, sizes)
    assert_allclose(by_spectrum, predicted_excess(LeastSquares(), distribution, sizes), rtol=0.01)


@pytest.mark.parametrize("n", [3, 30])
def test_the_exact_mean_of_least_squares_is_the_mean_of_numpys_fits(predicted_excess, n):
    distribution, rng = GaussianLinear(d=12, signal=2, noise=0.5), np.random.default_rng(0)
    fits = [np.linalg.lstsq(*distribution.sample(n, rng))[0] for _ in range(2000)]
    excess = np.sum((fits - 2 * np.eye(1, 12)) ** 2, axis=1)
    (mean,) = predicted_excess(LeastSquares(), distribution, [n])
    assert abs(excess.mean() - mean) < 3.5 * excess.std() / math.sqrt(len(excess))


# From the BetaPrime law, solved by another program.
@pytest.mark.parametrize(
    ("d", "expected"), [(5, [100, 218, 535]), (20, [309, 486, 886]), (100, [1295, 1619, 2247])]
)
def test_the_exact_n_of_least_squares(cell_of, d, expected):
    cell = cell_of(LeastSquares(), GaussianLinear(d=d))
    assert [exact_n(cell, 0.1, delta, best_risk=1)[0] for delta in (0.1, 1e-3, 1e-9)] == expected


def test_with_a_weak_signal_the_exact_n_lies_beyond_the_peak(cell_of):
    assert least_squares_tail(4, 0.5, d=50, signal=0.3, noise=1) == pytest.approx(0.002, abs=5e-4)
    assert least_squares_tail(23, 0.5, d=50, signal=0.3, noise=1) == pytest.approx(0.93, abs=5e-3)
    cell = cell_of(LeastSquares(), GaussianLinear(d=50, signal=0.3))
    assert exact_n(cell, 0.5, 0.1, best_risk=1)[0] == 183
