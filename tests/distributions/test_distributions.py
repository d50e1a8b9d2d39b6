import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from ksvm_exp.distributions import Ball, Halfspace, Margin, Orange, Parabola, Radial, Threshold


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("d", "margin"), [(2, 0.1), (2, 0.99), (3, 0.9), (16, 0.1), (1024, 0.2)])
def test_the_margin_sampler_follows_the_truncated_beta_law(d, margin, rng):
    X = Margin(d=d, margin=margin).sample_inputs(5000, rng)
    law = stats.beta(0.5, (d - 1) / 2)
    assert_allclose(np.linalg.norm(X, axis=1), 1)
    assert stats.kstest(law.sf(X[:, 0] ** 2) / law.sf(margin**2), "uniform").pvalue > 0.001


@pytest.mark.parametrize(("kind", "power"), [(Radial, 1), (Ball, 7)])
def test_radii_follow_their_law_and_split_the_classes_evenly(kind, power, rng):
    X, y = kind(d=7).sample(20_000, rng)
    shares = np.linalg.norm(X, axis=1) ** power
    assert stats.kstest(shares, "uniform").pvalue > 0.001
    assert np.array_equal(y > 0, shares <= 0.5)


@pytest.mark.parametrize("d", [2, 3, 5, 128, 1024])
def test_a_line_through_the_origin_errs_by_its_angle(d):
    angles = np.array([0, 1e-6, 0.01, 0.5, 1.5, 3.0, math.pi])
    W = np.zeros((len(angles), d))
    W[:, 0], W[:, -1] = np.cos(angles), np.sin(angles)
    risks = Halfspace(d=d).line_disagreement(3 * W, np.zeros(len(angles)))
    assert_allclose(risks, angles / math.pi, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(("d", "margin", "angle", "b"), [(5, 0, 0.2, 0.1), (1024, 0.2, 1.3, 0.01)])
def test_the_risk_on_the_sphere_agrees_with_adaptive_quadrature(d, margin, angle, b):
    first, rest = stats.beta(0.5, (d - 1) / 2), stats.beta((d - 2) / 2, (d - 2) / 2, -1, 2)

    def wrong(t):
        reach = math.sin(angle) * math.sqrt(1 - t * t)
        share = sum(rest.cdf(-(t * math.cos(angle) + s * b) / reach) for s in (1, -1))
        return share * t * first.pdf(t * t) / first.sf(margin**2)

    expected = integrate.quad(wrong, margin, 1, points=[margin + 0.02, margin + 0.1, 0.5])[0]
    w = np.r_[math.cos(angle), math.sin(angle), np.zeros(d - 2)]
    risk = Margin(d=d, margin=margin).line_disagreement(w[None], np.array([b]))
    assert_allclose(risk, expected, rtol=1e-5)


@pytest.mark.parametrize(
    "distribution",
    [*(Halfspace(d=d) for d in (1, 2, 3)), Margin(d=2), Margin(d=9), Parabola(d=2), Threshold()],
    ids=repr,
)
def test_exact_risks_of_lines_agree_with_counting(distribution, rng):
    d = distribution.d
    W = np.vstack([rng.normal(size=(30, d)), np.eye(d), -np.eye(d), np.zeros((3, d))])
    b = np.r_[rng.normal(size=30) / 2, np.full(2 * d, 0.25), -1, 0, 1]
    X, y = distribution.sample(200_000, rng)
    counted = ((X @ W.T + b > 0) != (y > 0)[:, None]).mean(axis=0)
    assert_allclose(distribution.line_disagreement(W, b), counted, atol=0.005)


def test_a_curve_on_the_threshold_is_scored_by_its_roots():
    def predict(X):
        return np.array([(X[:, 0] > 0.1) & (X[:, 0] < 0.7), X[:, 0] > -1e-5, X[:, 0] > 5])

    assert_allclose(Threshold().curve_disagreement(predict), [0.2, 5e-6, 0.5], rtol=1e-6)


def test_the_best_lines_have_their_known_risks():
    heights = np.array([0.25, 0.312538])
    risks = Parabola(d=2).line_disagreement(np.array([[0, 1.0], [0, 1.0]]), -heights)
    assert_allclose(risks, [1 / 8, 0.126881], atol=1e-6)
    assert Parabola(d=2).svm_line_risk() == pytest.approx(0.126881, abs=1e-6)
    assert Ball(d=2).best_line_disagreement() == pytest.approx(0.392, abs=5e-4)
    assert Orange().bayes_risk == pytest.approx(0.029, abs=5e-4)
