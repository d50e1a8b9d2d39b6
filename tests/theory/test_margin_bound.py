"""The margin in feature space, and the leave-one-out bound that rests on it."""

import math

import numpy as np
import pytest

from ksvm_exp.distributions import Distribution, Halfspace, Margin, Shattered
from ksvm_exp.kernels import Gaussian, Laplacian, Linear, Polynomial
from ksvm_exp.learners import SVM
from ksvm_exp.svm import KernelSVC


class OffCentre(Distribution):
    """In the unit disc, with a gap of ±0.1 about the line x₁ = 0.4."""

    radius = 1.0

    def sample_inputs(self, n, rng):
        X = rng.uniform(-1, 1, (4 * n + 50, 2))
        return X[(np.linalg.norm(X, axis=1) <= 1) & (abs(X[:, 0] - 0.4) >= 0.1)][:n]

    def bayes_rule(self, X):
        return np.where(X[:, 0] > 0.4, 1.0, -1.0)

    def proved_margin(self):
        return 0.1


def proved_ratio(kernel, distribution):
    if isinstance(kernel, Linear):
        return (distribution.radius / distribution.proved_margin()) ** 2
    return SVM(kernel=kernel).kernel_margin_ratio(distribution)


@pytest.mark.parametrize("kernel", [Gaussian(0.7), Laplacian(), Polynomial(3)])
@pytest.mark.parametrize(
    "distribution",
    [Margin(d=2, margin=0.2), Margin(d=40, margin=0.3), Shattered(d=6, labels="random")],
)
def test_no_sample_has_a_narrower_margin_than_the_proved_one(kernel, distribution):
    rng = np.random.default_rng(0)
    for _ in range(3):
        X, y = distribution.for_trial(rng).sample(200, rng)
        model = KernelSVC(kernel, C=math.inf).fit(X, y)
        ratio = kernel.diagonal(X).max() * model.weight_norm_**2  # 0 if the labels are all alike
        assert ratio <= proved_ratio(kernel, distribution)


@pytest.mark.parametrize("kernel", [Gaussian(0.7), Gaussian(5), Polynomial(2)])
def test_a_users_margin_carries_over_to_the_gaussian_and_polynomial_kernels(kernel):
    X, y = OffCentre(d=2).sample(300, np.random.default_rng(0))
    margin = KernelSVC(kernel, C=math.inf).fit(X, y).margin_
    assert kernel.diagonal(X).max() / margin**2 <= proved_ratio(kernel, OffCentre(d=2)) < math.inf


def test_the_proved_margin_is_reached_on_shattered_and_in_huge_d():
    X, y = Shattered(d=6).sample(500, np.random.default_rng(0))
    margin = KernelSVC(Laplacian(), C=math.inf).fit(X, y).margin_
    assert proved_ratio(Laplacian(), Shattered(d=6)) == pytest.approx(1 / margin**2)
    # The classes' means are √(2(u − v)) apart, with u and v = exp(−2 ± 2γ²).
    squared_margin = (math.exp(-2 + 0.02) - math.exp(-2 - 0.02)) / 2
    assert proved_ratio(Gaussian(), Margin(d=10**6)) == pytest.approx(1 / squared_margin, rel=1e-3)


@pytest.mark.parametrize("distribution", [Halfspace(d=5), Margin(d=5, noise=0.1)])
def test_without_a_margin_there_is_no_ratio(distribution):
    assert proved_ratio(Gaussian(), distribution) is None


@pytest.mark.parametrize(
    ("kernel", "distribution", "n"),
    [
        (Linear(), Margin(d=300, margin=0.35), 6),
        (Linear(), Margin(d=5, margin=0.05), 40),
        (Linear(), Shattered(d=30, mass=0.7), 30),
        (Gaussian(), Margin(d=300, margin=0.15), 16),
        (Polynomial(2), Margin(d=10, margin=0.1), 30),
    ],
)
def test_leave_one_out_errors_stay_within_the_bound(kernel, distribution, n):
    rng, all_errors = np.random.default_rng(0), 0
    learner = SVM(kernel=kernel, C=math.inf)
    for _ in range(6):
        X, y = distribution.sample(n, rng)
        if len(set(y)) == 1:
            continue
        model, K = KernelSVC(kernel, C=math.inf).fit(X, y), kernel(X)
        squared_diameter = (K.diagonal()[:, None] + K.diagonal() - 2 * K).max()
        errors = 0
        for left_out, alpha in zip(model.support_, model.alpha_[0], strict=True):
            others = np.arange(n) != left_out
            fit = learner.fit_ladder(X[others], y[others], [n - 1], seed=0)
            if fit.predict(X[[left_out]], [0])[0, 0] != y[left_out]:
                errors += 1
                assert alpha * squared_diameter >= 1  # the proof's step for each error
        bound_of_sample = squared_diameter / model.margin_**2
        assert errors <= bound_of_sample <= 4 * proved_ratio(kernel, distribution)
        all_errors += errors
    assert all_errors > 0


def test_a_study_gives_the_bound_for_a_hard_margin_alone(study):
    bounds = study(
        "distribution=margin d=5 kernel=[linear,rbf] learner.svm.C=[100,inf] eps=0.2 delta=0.25 "
        "trials=4 n.values=[8] test_size=100"
    ).bounds
    rows = bounds[bounds["bound"] == "upper_leave_one_out"].set_index("kernel")
    assert rows["learner.svm.C"].tolist() == [math.inf] * 2
    assert rows.loc["linear", "n_bound"] == pytest.approx(4 * 100 / (0.2 * 0.25))
    assert rows.loc["rbf", "n_bound"] == pytest.approx(80 * proved_ratio(Gaussian(), Margin(d=5)))
