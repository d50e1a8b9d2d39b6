"""A law is called a misfit only when it is one, and a verdict rests only on what fits."""

import numpy as np
import pandas as pd
import pytest

from ksvm_exp import run
from ksvm_exp.analysis import laws
from ksvm_exp.analysis.scaling import exponent_text
from ksvm_exp.analysis.setting import Setting, ranked_settings
from ksvm_exp.analysis.verdicts import CLAIMS, judge_fit

D = np.array([512, 2048, 16384, 131072, 1e6])


def measured(n, error, seed=0):
    """ln N with this standard error, followed by its resamples."""
    rng = np.random.default_rng(seed)
    seen = np.log(n) + error * rng.standard_normal(len(n))
    return np.vstack([seen, seen + error * rng.standard_normal((500, len(n)))])


@pytest.mark.parametrize("exponent", [0, -0.3, 1])
def test_noise_alone_is_seldom_called_a_misfit(exponent):
    fits = [laws.fit_power(D, measured(50 * D**exponent, 0.1, seed)).fits for seed in range(200)]
    assert fits.count(False) <= 6  # 1% is expected, and 7 of 200 has a chance of 0.4%


@pytest.mark.parametrize(("bump", "error", "fits"), [(1.3, 0.01, False), (1.05, 0.001, True)])
def test_a_misfit_must_be_beyond_chance_and_matter(bump, error, fits):
    n = 50 * np.array([1, 1, bump, 1, 1])
    assert laws.fit_power(D, measured(n, error)).fits is fits


def test_two_points_are_no_fit():
    assert laws.fit_power(D[:2], measured(D[:2], 0.01)).fits is None


def test_a_power_with_an_offset_is_recovered():
    x = np.log(10.0) * np.arange(1, 10)
    fit = laws.fit_offset_power(x, measured(40 + 7 * x**1.5, 0.002))
    assert fit.low < 1.5 < fit.high and fit.fits
    assert (fit.offset, fit.prefactor) == pytest.approx((40, 7), rel=0.05)


def test_the_window_is_the_upper_half_but_at_least_three():
    assert [len(range(count)[laws.upper_half(count)]) for count in range(2, 10)] == [
        2,
        3,
        3,
        3,
        3,
        4,
        4,
        5,
    ]


@pytest.mark.parametrize(
    ("claim", "overall", "local", "verdict"),
    [
        ("flat_in_d", 0.0, [0.4, -0.4], "undecided"),
        ("flat_in_d", -0.4, [-0.1, -0.7], "holds"),
        ("flat_in_d", 0.4, [0.8, 0.0], "undecided"),
        ("flat_in_d", 0.7, [0.4, 1.0], "fails"),
        ("linear_in_d", 1.0, [0.5, 1.5], "undecided"),
        ("linear_in_d", 1.5, [0.5, 2.5], "undecided"),
    ],
)
def test_a_bent_curve_has_a_verdict_only_if_every_part_agrees(claim, overall, local, verdict):
    shared = {"delta": 0.1, "family": "f", "start": 2, "stop": 8, "points": 3}
    rows = [{"law": "local_d", "low": each - 0.02, "high": each + 0.02} for each in local]
    fit = {"law": "power_d", "low": overall - 0.01, "high": overall + 0.01, "fits": False}
    growth = pd.DataFrame(shared | row for row in rows)
    assert judge_fit(CLAIMS[claim], shared | fit, growth) == verdict


def test_an_exponent_that_no_resample_moves_gets_no_interval_of_zero_width():
    fit = {"estimate": -1e-17, "low": -1e-17, "high": 0.0, "fits": True}
    assert exponent_text(fit, pd.DataFrame()) == "exponent 0.00 in every resample"


def test_the_summarys_setting_reaches_the_largest_d_in_most_families():
    rows = [("a", 8, 0.1), ("a", 8, 0.2), ("a", 512, 0.2), ("b", 8, 0.1), ("b", 8, 0.2)]
    answers = pd.DataFrame(rows, columns=["family", "d", "eps"]).assign(delta=0.1)
    answers["status"] = np.where(answers["eps"] == 0.1, "resolved", "above_ladder")
    assert ranked_settings(answers) == [Setting(0.2, 0.1), Setting(0.1, 0.1)]


@pytest.fixture(scope="module")
def least_squares(tmp_path_factory):
    words = "distribution=gaussian_linear learner=least_squares d=4 eps=[4,0.5,0.1,0.02] delta=0.2"
    out = tmp_path_factory.mktemp("laws")
    return run(*words.split(), "trials=150", "n.min=2", "n_jobs=1", "figures=false", f"out={out}")


def test_the_exponent_of_a_learning_curve_is_that_of_its_exact_mean(least_squares):
    (row,) = least_squares.growth.query("law == 'power_n'").itertuples()
    n = least_squares.curve.query("@row.start <= n <= @row.stop")["n"].to_numpy(float)
    # The mean excess of least squares is noise²·d/(N − d − 1).
    exact = -np.polyfit(np.log(n), np.log(4 / (n - 5)), 1)[0]
    assert row.points == len(n) >= 3 and row.fits
    assert abs(row.estimate - exact) < row.high - row.low < 0.3


def test_a_bent_law_gives_its_local_exponents(least_squares):
    growth = least_squares.growth
    assert growth.query("law == 'power_eps'")["fits"].tolist() == [False]
    n = least_squares.complexity.set_index("eps")["n_star"]
    local = growth.query("law == 'local_eps'")
    slopes = np.log(n[local["start"]].to_numpy() / n[local["stop"]].to_numpy()) / np.log(
        local["stop"] / local["start"]
    )
    assert len(local) == 3 and local["estimate"].tolist() == pytest.approx(
        slopes.tolist(), abs=0.06
    )
    (sentence,) = (text for text in least_squares.findings if "1/ε" in text)
    assert "local exponents" in sentence and "exponent 0" not in sentence


def test_regression_is_not_held_against_the_theory_of_two_classes(least_squares):
    assert not {"pac", "pac_split", "agnostic"} & set(least_squares.growth["law"])
    assert "Ω" not in " ".join(least_squares.findings)
