import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from ksvm_exp.analysis import laws
from ksvm_exp.analysis.complexity import estimate, last_crossings
from ksvm_exp.analysis.tail import MonteCarloTail, clopper_pearson, trials_needed
from ksvm_exp.analysis.verdicts import CLAIMS

RUNGS = np.round(8 * 2 ** (np.arange(13) / 2))


def plain_tail(risks, rungs=RUNGS, errors=0.0):
    errors, counts = np.zeros_like(risks) + errors, np.full(len(rungs), len(risks))
    return MonteCarloTail(np.asarray(rungs, float), risks, errors, 0, 0, seed=1, counts=counts)


def exponential_risks(trials, seed):
    """P[risk ≥ ε] = exp(−Nε), so N(ε, δ) = ln(1/δ)/ε."""
    return np.random.default_rng(seed).exponential(size=(trials, len(RUNGS))) / RUNGS


@given(st.integers(1, 500), st.floats(0, 1))
def test_tail_limits_are_scipys_exact_interval(trials, share):
    failures = round(share * trials)
    low, _, high = clopper_pearson(np.array([failures]), trials)
    assert_allclose([low[0], high[0]], stats.binomtest(failures, trials).proportion_ci(), atol=1e-9)


@given(st.integers(5, 300), st.floats(0.01, 0.9), st.floats(0.01, 0.2))
def test_quantile_limits_and_tail_limits_tell_the_same_story(trials, delta, eps):
    plain = plain_tail(exponential_risks(trials, trials))
    quantiles, tails = plain.quantiles(delta), plain.tails(eps)
    assert np.array_equal(quantiles.low >= eps, tails.low > delta)
    assert np.array_equal(quantiles.high >= eps, tails.high > delta)
    assert_allclose(
        quantiles.middle, np.quantile(plain.risks, 1 - delta, axis=0, method="median_unbiased")
    )


@pytest.mark.parametrize("stepwise", [False, True])
def test_intervals_cover_a_known_n(stepwise):
    truth = math.log(10) / 0.02
    found = [
        estimate(plain_tail(exponential_risks(300, s)), 0.02, 0.1, stepwise) for s in range(200)
    ]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.95
    assert np.mean([each.n for each in found]) == pytest.approx(truth, rel=0.02)


def test_test_noise_is_kept_out_of_n():
    rng = np.random.default_rng(0)
    true_risks = (1 + 0.05 * rng.standard_normal((2000, len(RUNGS)))) / np.sqrt(RUNGS)
    noisy = true_risks + 0.008 * rng.standard_normal(true_risks.shape)
    truth = ((1 + 0.05 * stats.norm.ppf(0.95)) / 0.1) ** 2
    assert estimate(plain_tail(noisy), 0.1, 0.05, False).n > 1.1 * truth
    assert estimate(plain_tail(noisy, errors=0.008), 0.1, 0.05, False).n == pytest.approx(
        truth, rel=0.02
    )


def test_a_tie_with_eps_and_a_failed_fit_both_count():
    risks = np.array([[0.3 - 0.25], [np.nan], [0.049]])  # the first rounds to just under 0.05
    assert plain_tail(risks, [10]).failures(0.05).tolist() == [2]


def test_n_is_the_last_crossing_and_not_the_first():
    risks = np.tile([0.4, 0.05, 0.2, 0.05], (100, 1))
    assert estimate(plain_tail(risks, [10, 20, 40, 160]), 0.1, 0.1, False).n == pytest.approx(80)


def test_an_unresolved_row_keeps_the_limit_that_is_known():
    plain = plain_tail(exponential_risks(200, 0))
    above, below, few = (
        estimate(plain, *at, False) for at in ((0.001, 0.1), (0.9, 0.1), (0.1, 0.001))
    )
    assert (above.status, above.low) == ("above_ladder", RUNGS[-1] + 1)
    assert (below.status, below.high) == ("below_ladder", RUNGS[0])
    assert few.status == "too_few_trials" and 8 < few.low < math.log(1000) / 0.1
    assert np.isnan([above.n, above.high, below.n, below.low, few.n, few.high]).all()
    assert trials_needed(0.1) == 36  # 0.9³⁶ < 0.025 < 0.9³⁵


def resampled(n, spread=1e-3):
    noise = np.random.default_rng(0).normal(0, spread, (501, len(n)))
    return np.log(n) + noise * (np.arange(501) > 0)[:, None]


def test_each_law_recovers_its_own_parameters():
    d, eps, delta = (a.ravel() for a in np.meshgrid([2.0, 8, 32], [0.1, 0.01], [0.1, 1e-3, 1e-6]))
    terms = laws.fit_terms(d, eps, delta, resampled((0.5 * d - 0.8 * np.log(delta) + 3) / eps))
    assert_allclose([term.estimate for term in terms], [0.5, 0.8, 3])
    power = laws.fit_power(d, resampled(7 * d**0.65))
    assert_allclose([power.estimate, power.prefactor], [0.65, 7])
    offset = laws.fit_offset_power(d, resampled(40 + 3 * d**1.2))
    assert_allclose([offset.estimate, offset.prefactor, offset.offset], [1.2, 3, 40])
    c, miss = laws.fit_constant(np.ones(2), resampled(np.array([2.0, 8.0])))
    assert_allclose([c.estimate, miss.estimate], [4, 2])


def test_a_law_that_the_grid_cannot_identify_gets_no_number():
    one_d, deltas = np.full(2, 5.0), np.array([0.1, 0.01])
    a, b, c = laws.fit_terms(one_d, np.full(2, 0.1), deltas, resampled(np.array([50.0, 70.0])))
    power = laws.fit_power(one_d, resampled(np.array([50.0, 70.0])))
    assert [p.status for p in (a, b, c, power)] == [
        "not_identified",
        "resolved",
        *["not_identified"] * 2,
    ]
    assert b.estimate == pytest.approx(2 / math.log(10))


@pytest.mark.parametrize(
    ("claim", "low", "high", "verdict"),
    [
        ("flat_in_d", -0.09, 0.09, "holds"),
        ("flat_in_d", -0.05, 0.11, "undecided"),
        ("flat_in_d", 0.11, 0.2, "fails"),
        ("linear_in_d", 0.86, 1.14, "holds"),
        ("linear_in_d", 0.5, 1.5, "undecided"),
        ("linear_in_d", 0.5, 0.84, "fails"),
        ("flat_in_d", 0.0, 0.0, "undecided"),
        ("linear_in_d", 0.0, 0.0, "undecided"),
        ("linear_in_d", math.nan, math.nan, "undecided"),
    ],
)
def test_a_verdict_needs_the_whole_interval(claim, low, high, verdict):
    assert CLAIMS[claim].judge(low, high) == verdict


def test_a_risk_that_is_either_flawless_or_useless_is_read_from_its_tail():
    # Each fit is useless with probability exp(−N/30), so N(0.2, 0.1) = 30·ln 10 = 69.
    useless = np.random.default_rng(0).random((4000, 1)) < np.exp(-RUNGS / 30)
    found = estimate(plain_tail(np.where(useless, 0.5, 1e-4)), 0.2, 0.1, stepwise=False)
    assert found.low <= 30 * math.log(10) <= found.high
    assert found.n == pytest.approx(69, abs=2) and found.wide_brackets


@pytest.mark.parametrize("unit", [1e-13, 1e9])
@pytest.mark.parametrize("stepwise", [False, True])
def test_n_does_not_depend_on_the_unit_of_the_risk(unit, stepwise):
    risks = exponential_risks(200, 0)
    usual = estimate(plain_tail(risks, errors=0.002), 0.02, 0.1, stepwise)
    scaled = estimate(plain_tail(unit * risks, errors=unit * 0.002), unit * 0.02, 0.1, stepwise)
    assert scaled.resolved and scaled.by_tail == usual.by_tail
    assert_allclose([scaled.n, scaled.low, scaled.high], [usual.n, usual.low, usual.high])


def test_an_infinite_loss_fails_and_leaves_the_correction_of_the_others_alone():
    risks = exponential_risks(50, 0)
    with_infinite = plain_tail(np.vstack([risks, np.full(len(RUNGS), np.inf)]), errors=0.001)
    without = plain_tail(risks, errors=0.001)
    assert_allclose(with_infinite.excess[:-1], without.excess)
    assert (with_infinite.failures(1e300) == 1).all()
    assert np.isfinite(with_infinite.resampled_tails(np.full(500, 0.02))).all()


def test_limits_widen_where_the_curve_bends_between_far_rungs():
    # The mean excess of least squares in 10 dimensions, 10/(N − 11), reaches 0.5 at N = 31.
    rungs = np.array([14, 56, 224])
    risks = 10 / (rungs - 11) * (1 + 1e-3 * np.random.default_rng(0).normal(size=(100, 1)))
    found = estimate(plain_tail(risks, rungs), 0.5, 0.5, False)
    assert found.n > 35 and found.low < 31 and found.wide_brackets == ((14, 56),)
    straight = estimate(plain_tail(risks * (rungs - 11) / rungs, rungs), 0.5, 0.5, False)
    assert straight.high - straight.low < 0.1 and not straight.wide_brackets


def test_a_crossing_is_the_last_one_and_is_interpolated_on_log_axes():
    curves = np.array([[4, 0.5, 2, 0.5], [0.5, 0.5, 0.5, 0.5], [4, 0.5, 0.5, 2]])
    assert_allclose(last_crossings(np.array([1.0, 2, 4, 16]), curves, 1), [8, 0, np.inf])
