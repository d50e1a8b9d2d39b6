import numpy as np
import pytest
from scipy import stats

from ksvm_exp import InputError, run

HARD = "kernel=linear learner.svm.C=inf"
QUICK = "eps=0.2 delta=0.3 trials=12"


@pytest.fixture(scope="module")
def bracketed(tmp_path_factory):
    words = f"{HARD} distribution=[rays,shattered] distribution.rays.mass=auto d=[4,8] eps=0.1"
    words += " delta=[0.3,0.1] trials=80 n.min=8 n_jobs=1 figures=false"
    return run(*words.split(), f"out={tmp_path_factory.mktemp('bracket')}")


def test_the_bracket_runs_from_the_hardest_distribution_to_the_scenario_bound(bracketed, found):
    rows = bracketed.worst_case
    assert set(rows["distribution"]) == {"rays"} and set(rows["upper_bound"]) == {"upper_scenario"}
    assert (stats.binom.cdf(rows["d"], rows["n_upper"], 0.1) <= rows["delta"]).all()
    assert (stats.binom.cdf(rows["d"], rows["n_upper"] - 1, 0.1) > rows["delta"]).all()
    assert (rows["n_upper"] / rows["n_star"]).between(1, 2).all()
    (bracket,) = found(bracketed, "bracket")
    assert bracket["widths"] == (rows["n_upper"] / rows["n_star"]).tolist()


def test_the_constants_are_the_least_relative_squares_fit_to_each_side(bracketed):
    rows, fits = bracketed.worst_case, bracketed.bracket.set_index("side")
    terms = np.column_stack([rows["d"], -np.log(rows["delta"])]) / 0.1
    for side, column, tolerance in (("upper", "n_upper", 1e-9), ("lower", "n_star", 0.1)):
        expected = np.linalg.lstsq(terms / rows[[column]].to_numpy(), np.ones(4))[0]
        assert fits.loc[side, ["a", "b"]].tolist() == pytest.approx(expected, abs=tolerance)
    assert fits.loc["lower", "a_low"] < fits.loc["lower", "a"] < fits.loc["lower", "a_high"]


def test_the_figure_draws_both_sides_and_the_shape(bracketed):
    (axes,) = bracketed.plot("bracket_vs_d").axes
    rows = bracketed.worst_case.query("delta == 0.1")
    drawn = [np.asarray(line.get_ydata(), float) for line in axes.lines]
    for heights in (rows["n_star"], rows["n_upper"], (rows["d"] + np.log(10)) / 0.1):
        assert any(len(y) == 2 and np.allclose(y, heights) for y in drawn)


def test_a_selection_without_the_hardest_distribution_has_no_bracket(bracketed):
    with pytest.raises(InputError, match="leaves out"):
        bracketed.plot("bracket_vs_d", distribution="shattered")


@pytest.mark.parametrize(
    "words",
    [
        "distribution=rays kernel=linear",  # a soft margin
        "distribution=halfspace learner.svm.C=inf",  # infinitely many features
        f"distribution=[rays,parabola] {HARD} n.max=32",  # no line separates one of them
        f"distribution=rays {HARD} best_risk=0.01",
    ],
)
def test_no_upper_bound_is_given_where_its_conditions_fail(study, words):
    assert study(f"{words} {QUICK}").worst_case[["n_upper", "upper_bound"]].isna().all(axis=None)


def test_a_finite_feature_map_has_the_bound_of_its_features(study):
    words = f"distribution=parabola kernel=square_first learner.svm.C=inf {QUICK}"
    (n,) = study(words).worst_case["n_upper"]
    assert stats.binom.cdf(2, n, 0.2) <= 0.3 < stats.binom.cdf(2, n - 1, 0.2)


@pytest.mark.parametrize(
    "words", ["distribution=gaussian_linear learner=least_squares", f"distribution=sectors {HARD}"]
)
def test_the_bounds_are_for_two_classes_only(study, words):
    assert study(f"{words} {QUICK} n.max=16").bounds.empty
