"""A law is called a misfit only when it is one, and a verdict rests only on what fits."""

import numpy as np
import pandas as pd
import pytest

from ksvm_exp.analysis import laws
from ksvm_exp.analysis.grid import Grid, Setting, ranked_settings
from ksvm_exp.analysis.laws import FittedLaw, fit_laws, growth_table
from ksvm_exp.analysis.verdicts import CLAIMS, judge_law, judge_laws, textbook_formulas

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
    def law(exponent, error, fits, local=()):
        fitted = laws.Parameter(
            "exponent", exponent, exponent - error, exponent + error, "resolved", fits=fits
        )
        return FittedLaw(
            "power_d", "d", (), {}, coordinates={"d": [2, 4, 8]},
            parameters={"exponent": fitted}, local=local,
        )  # fmt: skip

    bent = law(overall, 0.01, False, tuple(law(each, 0.02, None) for each in local))
    assert judge_law(CLAIMS[claim], bent)[0] == verdict


def test_the_summarys_setting_reaches_the_largest_d_in_most_families():
    rows = [("a", 8, 0.1), ("a", 8, 0.2), ("a", 512, 0.2), ("b", 8, 0.1), ("b", 8, 0.2)]
    answers = pd.DataFrame(rows, columns=["family", "d", "eps"]).assign(delta=0.1)
    answers["status"] = np.where(answers["eps"] == 0.1, "resolved", "above_ladder")
    assert ranked_settings(answers) == [Setting(0.2, 0.1), Setting(0.1, 0.1)]


@pytest.fixture(scope="module")
def least_squares(known_cell):
    """Its excess in 4 dimensions is χ²(4)/χ²(N − 3), whose mean is 4/(N − 5)."""
    rng, rungs = np.random.default_rng(0), np.round(6 * 2 ** (np.arange(14) / 2))
    risks = rng.chisquare(4, (400, 1)) / rng.chisquare(rungs - 3, (400, len(rungs)))
    cell = known_cell(risks, rungs, d=4, loss="squared")
    grid = Grid.of_cells([cell], eps=[2, 0.5, 0.1, 0.02], delta=[0.2])
    return grid, fit_laws(grid)


def test_the_exponent_of_a_learning_curve_is_that_of_its_exact_mean(least_squares):
    (law,) = (law for law in least_squares[1] if law.name == "power_n")
    n, exponent = np.array(law.values), law.exponent
    exact = -np.polyfit(np.log(n), np.log(4 / (n - 5)), 1)[0]
    assert law.n_points == 7 and law.fits
    assert abs(exponent.estimate - exact) < exponent.high - exponent.low < 0.05


def test_a_bent_law_gives_its_local_exponents(least_squares):
    grid, fitted = least_squares
    (law,) = (law for law in fitted if law.name == "power_eps")
    n = {point.eps: point.estimate.n for point in grid.points()}
    slopes = [np.log(n[e.start] / n[e.stop]) / np.log(e.stop / e.start) for e in law.local]
    assert law.lacks_fit and len(law.local) == 3
    assert [each.exponent.estimate for each in law.local] == pytest.approx(slopes)
    rows = growth_table(grid, fitted).query("law == 'local_eps'")
    assert rows["estimate"].tolist() == pytest.approx(slopes)


def test_local_exponents_cover_where_only_chance_has_bent_the_law(known_cell):
    # N ∝ d exactly, but the middle cell is as far off as one in a thousand would be.
    rng, rungs = np.random.default_rng(0), np.round(32 * 2 ** (np.arange(9) / 2))
    excess = rng.lognormal(0, 0.4, size=(60, 1)) / rungs

    def law_in_d(bump):
        cells = [known_cell(d * k * excess, rungs, d=d) for d, k in ((4, 1), (8, bump), (16, 1))]
        fitted = fit_laws(Grid.of_cells(cells, eps=[0.07], delta=[0.3]))
        return next(law for law in fitted if law.name == "power_d")

    exponent = law_in_d(1).exponent
    error = (exponent.high - exponent.low) / 3.92 * np.log(4) / np.sqrt(2)  # of each ln N
    by_chance, plainly = (law_in_d(np.exp(z * np.sqrt(1.5) * error)).local for z in (3.3, 12))
    assert [each.exponent.low < 1 < each.exponent.high for each in by_chance] == [True, True]
    assert plainly[1].exponent.high < 1 < plainly[0].exponent.low


def test_no_textbook_formula_rests_on_two_values_of_d(known_cell):
    rungs = np.round(8 * 2 ** (np.arange(13) / 2))
    draws = np.random.default_rng(0).exponential(size=(200, 1))
    cells = [known_cell((d * d + draws) / rungs, rungs, d=d) for d in (2, 4, 8)]
    fitted = fit_laws(Grid.of_cells(cells, eps=[0.3, 0.1, 0.05], delta=[0.3, 0.1]))
    (terms,) = (law for law in fitted if law.name == "pac_split")
    assert terms.fits and set(terms.coordinates["d"]) == {2, 4}
    assert not list(textbook_formulas(fitted))


def test_regression_is_not_held_against_the_theory_of_two_classes(least_squares):
    assert not {"pac", "pac_split", "agnostic"} & {law.name for law in least_squares[1]}


@pytest.mark.parametrize(("loss", "applies"), [("zero_one", True), ("log", False), ("auc", False)])
def test_the_lectures_shapes_and_its_claim_are_only_for_0_1_loss(known_cell, loss, applies):
    rng, rungs = np.random.default_rng(0), np.round(8 * 2 ** (np.arange(10) / 2))
    fields = {"loss": loss, "svm": True, "radius": 1.0}
    cells = [
        known_cell(rng.gamma(4, size=(60, 1)) / rungs, rungs, d=d, **fields) for d in (2, 4, 8)
    ]
    grid = Grid.of_cells(cells, eps=[0.1], delta=[0.2])
    fitted = fit_laws(grid)
    claims = {verdict.claim.name for verdict in judge_laws(grid, fitted, [Setting(0.1, 0.2)])}
    assert ("pac" in {law.name for law in fitted}) == ("flat_in_d" in claims) == applies
    assert "linear_in_d" in claims
