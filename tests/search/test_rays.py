import itertools

import numpy as np
import pytest
from scipy import stats
from sklearn.svm import SVC

from ksvm_exp import InputError
from ksvm_exp.analysis.bounds import scenario_bound
from ksvm_exp.analysis.exact_laws import rays_complexity, rays_tail
from ksvm_exp.distributions import Rays

HARD_LINE = "distribution=rays kernel=linear learner.svm.C=inf"
# At 12 levels and ε = 0.05: d, mass, δ, N and the scenario bound, from an independent computation.
REFERENCE = [
    (2, 0.081, 0.1, 65, 105),
    (2, 0.081, 0.01, 116, 165),
    (2, 0.081, 1e-6, 304, 374),
    (8, 0.155, 0.1, 204, 258),
    (8, 0.155, 0.01, 278, 344),
    (8, 0.155, 1e-6, 511, 608),
    (32, 0.172, 0.1, 665, 807),
    (32, 0.172, 0.01, 787, 949),
    (32, 0.172, 1e-6, 1127, 1339),
]


@pytest.mark.parametrize(("d", "mass", "delta", "n", "upper"), REFERENCE)
def test_the_exact_law_and_the_scenario_bound_have_their_known_values(d, mass, delta, n, upper):
    assert rays_tail(n - 1, 0.05, d, mass) > delta >= rays_tail(n, 0.05, d, mass)
    assert scenario_bound(d + 1, 0.05, delta) == upper
    assert stats.binom.cdf(d, upper - 1, 0.05) > delta >= stats.binom.cdf(d, upper, 0.05)


def test_the_exact_law_is_that_of_libsvm_over_every_small_sample():
    rays = Rays(d=2, levels=2, mass=0.7)
    points, chances = rays.atom_points(np.arange(5)), np.r_[0.3, np.full(4, 0.175)]
    labels, tails = rays.bayes_rule(points), {0.175: 0.0, 0.35: 0.0, 0.5: 0.0}
    for sample in map(list, itertools.product(range(5), repeat=3)):
        predicted = labels[sample[0]]
        if len(set(labels[sample])) == 2:
            svc = SVC(kernel="linear", C=1e6).fit(points[sample], labels[sample])
            predicted = svc.predict(points)
        for eps in tails:
            tails[eps] += chances[sample].prod() * (chances @ (predicted != labels) > eps - 1e-9)
    assert [rays_tail(3, eps, 2, 0.7, levels=2) for eps in tails] == pytest.approx(
        list(tails.values())
    )


@pytest.mark.parametrize(
    ("words", "method", "n"),
    [
        ("delta=0.1 trials=300 n.values=[52,58,65,72,80]", "plain", 65),
        ("delta=1e-6 trials=8 n.values=[280,330]", "splitting", 304),
    ],
)
def test_the_measured_tail_follows_the_exact_law(study, words, method, n):
    results = study(f"{HARD_LINE} d=2 distribution.rays.mass=0.081 eps=0.05 {words}")
    (answer,) = results.complexity.itertuples()
    assert answer.method == method and answer.n_low <= n <= answer.n_high
    tail = results.tail[results.tail["method"] == method]
    exact = [rays_tail(size, 0.05, 2, 0.081) for size in tail["n"]]
    errors = np.log(tail["p_high"] / tail["p"]) / 2
    assert (abs(np.log(tail["p"] / exact)) < 3.5 * errors).all()


def test_any_rule_has_an_exact_risk(study):
    words = "distribution=rays distribution.rays.levels=3 learner=knn d=3 eps=0.1 delta=0.2"
    words += " trials=3 n.values=[60] best_risk=0 distribution.rays.noise=0.1"
    assert (study(words).trials["test_size"] == 0).all()

    class NearOrigin:
        linear = False

        def predict(self, X):
            return np.where(X[:, 0] + X[:, 1] < 0.3, 1.0, -1.0)[None]

    rays = Rays(d=3, levels=3, mass=0.6, noise=0.1)
    X, y = rays.sample(200_000, np.random.default_rng(0))
    (risk,) = rays.exact_risk(NearOrigin())(NearOrigin())
    assert risk == pytest.approx((NearOrigin().predict(X) != y).mean(), abs=0.004)


@pytest.mark.parametrize(("d", "levels"), [(2, 12), (8, 12), (8, 1), (5, 3)])
def test_the_automatic_mass_is_near_the_hardest(d, levels):
    def needed(mass):
        return rays_complexity(0.05, 0.01, d, mass, levels)

    mass = Rays.auto_parameters({"mass": "auto", "levels": levels}, d, 0.05)["mass"]
    # N peaks where a whole number of points weighs just ε.
    peaks = [0.05 * d * levels / count for count in range(d * levels // 8 + 1, d * levels + 1)]
    assert needed(mass) >= 0.97 * max(map(needed, peaks[:: 1 + len(peaks) // 12]))


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"levels": 20}, "floating point"),
        ({"ratio": 100}, "floating point"),
        ({"ratio": 2}, "rounding"),
        ({"levels": 2.5}, "whole number"),
        ({"mass": 0}, "above 0"),
    ],
)
def test_parameters_that_cannot_work_are_refused(parameters, cause):
    with pytest.raises(InputError, match=cause):
        Rays(d=4, **parameters)
