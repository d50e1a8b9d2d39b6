import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin

from ksvm_exp.analysis.complexity import last_crossings
from ksvm_exp.planning.answer import fit_power_law, read_answer
from ksvm_exp.planning.diagnostics import rises
from ksvm_exp.planning.forecast import error_quantile, forecast, share_within
from ksvm_exp.planning.learner import PlanLearner
from ksvm_exp.planning.measure import Experiment, Measurement, Rung, measure, run_trials
from ksvm_exp.planning.question import METRICS, PlanOptions
from ksvm_exp.tables.table import Table

SIZES = np.array([50, 100, 200, 400, 800, 1600])


def test_a_power_law_with_a_floor_is_recovered():
    law = fit_power_law(SIZES, 0.1 + 2 / np.sqrt(SIZES))
    assert_allclose([law["floor"], law["scale"], law["exponent"]], [0.1, 2, 0.5], rtol=1e-5)
    assert law["identifiable"]


def test_the_floor_is_never_negative():
    assert fit_power_law(SIZES, 2 / np.sqrt(SIZES) - 0.04)["floor"] == 0


@pytest.mark.parametrize(
    ("n", "error", "noise"),
    [
        (SIZES, np.full(6, 0.2), 1e-3),
        (SIZES, np.linspace(0.1, 0.2, 6), 1e-3),
        (SIZES[:3], 0.1 + 2 / np.sqrt(SIZES[:3]), 1e-6),
        (SIZES, 0.1 + 2 / np.sqrt(SIZES), 0.1),
    ],
    ids=["flat", "rising", "short", "noisy"],
)
def test_a_fit_that_cannot_be_identified_says_so(n, error, noise):
    assert not fit_power_law(n, error, noise)["identifiable"]


def test_the_last_crossing_counts_and_is_exact_for_a_power_law():
    bumpy = np.array([0.3, 0.05, 0.05, 0.2, 0.05, 0.05])
    curves = np.array([30 / SIZES, bumpy, np.full(6, 0.1), np.full(6, 0.11)])
    assert_allclose(last_crossings(SIZES, curves, 0.1), [300, 400 * np.sqrt(2), 0, np.inf])


@pytest.mark.parametrize("shape", [1, 4, 100])
@pytest.mark.parametrize("delta", [0.1, 0.01])
def test_the_quantile_is_that_of_a_gamma_law(shape, delta):
    law = stats.gamma(shape, loc=0.1, scale=0.02 / shape)
    quantile = error_quantile(law.mean(), law.std(), 0.1, delta)
    assert quantile - 0.1 == pytest.approx(law.isf(delta) - 0.1, rel=0.015)
    within = share_within(law.mean(), law.std(), 0.1, law.isf(delta))
    assert 1 - within == pytest.approx(delta, rel=0.05)


@pytest.mark.parametrize("sigma", [1.0, 1.6])
def test_a_few_wild_fits_give_no_chance_of_an_error_near_or_below_the_floor(sigma):
    law = stats.lognorm(sigma, loc=9, scale=12)
    for target in (0.5, 9, 10):
        within = share_within(law.mean(), law.std(), 9, target)
        assert within == pytest.approx(law.cdf(target), abs=1e-9)


class Midpoint(ClassifierMixin, BaseEstimator):
    """Cuts halfway between the classes' means."""

    def fit(self, X, y):
        self.cut_ = (X[y == 0].mean() + X[y == 1].mean()) / 2
        return self

    def predict(self, X):
        return (X[:, 0] > self.cut_).astype(int)


def measure_midpoint(table, n, trials):
    experiment = Experiment(table, PlanLearner(Midpoint(), "midpoint"), PlanOptions())
    return measure(experiment, run_trials(experiment, [n], trials))


def test_the_measured_mean_and_variance_are_those_of_fresh_training_sets():
    rng = np.random.default_rng(0)
    x = rng.permutation(np.linspace(-1, 1, 2000))
    table = Table(x[:, None], (x > 0).astype(int), np.arange(2), ["x"], np.arange(2000))
    measured = measure_midpoint(table, 40, trials=400)
    # With labels cut at 0 on [−1, 1], a rule that cuts at c errs with probability |c|/2.
    fresh = rng.uniform(-1, 1, (20_000, 40))
    errors = np.abs(fresh.mean(1, where=fresh > 0) + fresh.mean(1, where=fresh < 0)) / 4
    assert measured.rungs[0].mean == pytest.approx(errors.mean(), rel=0.12)
    assert measured.rungs[0].variance == pytest.approx(errors.var(), rel=0.3)


@pytest.mark.parametrize("copies", [1, 5])
def test_the_tables_own_noise_is_binomial_in_its_groups(copies):
    rng = np.random.default_rng(0)
    side = np.repeat(np.arange(400) % 2, copies)
    y = side ^ np.repeat(rng.permutation(400) < 80, copies)
    table = Table(side[:, None] * 1.0, y, np.arange(2), ["x"], np.repeat(np.arange(400), copies))
    measured = measure_midpoint(table, 200, trials=10)
    assert measured.rungs[0].mean == pytest.approx(0.2)
    assert measured.table_covariance[0, 0] == pytest.approx(0.2 * 0.8 / 400, rel=0.03)


def curves_through(means):
    rungs = [Rung(int(n), 25, 0, mean, 1e-8, 1e-8) for n, mean in zip(SIZES, means, strict=True)]
    return forecast(Measurement(2000, rungs, 1e-6 * np.eye(6), baseline=0.5), delta=0.1, seed=0)


@pytest.mark.parametrize(
    ("n", "status", "factor"), [(300, "measured", 1.1), (6400, "extrapolated", 2)]
)
def test_a_known_curve_gives_its_known_answer(n, status, factor):
    answer = read_answer(curves_through(0.1 + 2 / np.sqrt(SIZES)), 0.1 + 2 / np.sqrt(n))
    assert answer.status == status
    assert n / 3 < answer.n_low < n < (answer.n_high or np.inf)
    assert n / factor < answer.n_star < n * factor


def test_targets_off_the_curve_get_a_status_and_no_number():
    curves = curves_through(0.1 + 2 / np.sqrt(SIZES))
    answers = [read_answer(curves, target) for target in (0.5, 0.095, 0.02)]
    assert [answer.status for answer in answers] == ["below_ladder", "too_small", "unreachable"]
    assert all(answer.n_star is None for answer in answers)
    assert read_answer(curves, 0.02, can_rule_out=False).status == "too_small"


def test_an_rmse_is_widened_upwards_alone():
    rungs = [Rung(int(n), 25, 0, 4 + 20 / np.sqrt(n), 1e-8, 1e-8) for n in SIZES]
    shared_noise = 0.04 * np.ones((6, 6)) + 1e-6 * np.eye(6)
    widening = METRICS["rmse"].upward_widening
    plain, widened = (
        forecast(Measurement(2000, rungs, shared_noise, 9, np.inf, each), delta=0.1, seed=0)
        for each in (1, widening)
    )
    low, middle, high = np.quantile(plain.mean[:, 5], [0.05, 0.5, 0.95])
    expected = [low, middle, middle + widening * (high - middle)]
    assert widening > 1
    assert_allclose(np.quantile(widened.mean[:, 5], [0.05, 0.5, 0.95]), expected, rtol=1e-4)
    assert_allclose(widened.mean / widened.mean[:, [5]], plain.mean / plain.mean[:, [5]])


def test_a_harder_target_does_not_need_fewer_rows():
    curves = curves_through(0.1 + 2 / np.sqrt(SIZES))
    sizes = np.array([read_answer(curves, t).n_star for t in np.linspace(0.16, 0.106, 28)])
    assert (sizes > 0.95 * np.maximum.accumulate(sizes)).all()


def test_a_rising_curve_is_noticed():
    assert rises(curves_through([0.3, 0.2, 0.15, 0.25, 0.2, 0.18]))
    assert not rises(curves_through([0.3, 0.2, 0.15, 0.151, 0.15, 0.149]))


def test_a_size_whose_fits_fail_is_a_lower_limit():
    rungs = [Rung(int(n), 25, 0, 0.1, 1e-8, 1e-8) for n in SIZES]
    rungs[0] = Rung(50, 25, 10, 0.1, 1e-8, 1e-8)
    curves = forecast(Measurement(2000, rungs, 1e-6 * np.eye(6), baseline=0.5), delta=0.1, seed=0)
    answer = read_answer(curves, 0.3)
    assert (answer.status, answer.n_low, answer.n_star) == ("measured", 50, 100)


def test_the_chance_between_two_sizes_follows_a_steep_curve():
    curves = curves_through([0.5, 0.5, 0.5, 0.05, 0.05, 0.05])
    n = read_answer(curves, 0.2).n_likely
    assert 200 < n < 300  # where a straight line between the chances 0 and 1 is below 0.6
    assert curves.at(n).chance(0.2) > 0.8 * 0.9
