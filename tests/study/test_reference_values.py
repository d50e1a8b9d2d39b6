"""Whole studies against closed forms and independently computed values."""

import math

import numpy as np
import pytest

from ksvm_exp import load

HARD_LINE = "kernel=linear learner.svm.C=inf"


def agrees(row, value, error=0.0):
    """Within three combined standard errors, and the rounding up to a whole N."""
    own = (row.n_high - row.n_low) / 4
    return row.status == "resolved" and abs(row.n_star - value) <= 3 * math.hypot(own, error) + 1


def means_agree(curve, expected):
    means, errors = np.array(expected).T
    return (abs(curve["mean_risk"] - means) < 3 * np.hypot(curve["mean_risk_se"], errors)).all()


@pytest.mark.parametrize(
    "solver", ["learner.svm.C=inf", "learner.svm.C=1e6 learner.svm.solver=libsvm"]
)
def test_the_threshold_has_its_exact_n(study, solver):
    trials = 80 if "libsvm" in solver else 600
    results = study(
        f"distribution=threshold kernel=linear {solver} trials={trials}",
        "eps=[0.05,0.02]",
        "delta=[0.1,0.05]",
    )
    assert all(map(agrees, results.complexity.itertuples(), [22, 29, 57, 74]))
    tail = results.tail
    exact = (1 - 2 * tail["eps"]) ** tail["n"] + (2 * tail["eps"]) ** tail["n"]
    assert exact.between(tail["p_low"], tail["p_high"]).mean() > 0.8


@pytest.mark.parametrize(("labels", "exact"), [("fixed", 285), ("random", 230)])
def test_shattered_has_its_exact_n_ties_included(study, labels, exact):
    results = study(
        f"distribution=shattered distribution.shattered.labels={labels} {HARD_LINE}",
        *("d=32", "eps=0.05", "delta=0.01", "trials=400", "n.min=181"),
    )
    (row,) = results.complexity.itertuples()
    assert agrees(row, exact) and row.n_star == pytest.approx(exact, rel=0.07)
    bounds = results.bounds.set_index("bound")
    assert bounds.loc["lower_vc", "n_bound"] == 20
    assert bounds.loc["lower_confidence", "n_bound"] == pytest.approx(19 * math.log(100))
    assert bounds.loc["upper_svm", "n_bound"] == pytest.approx(66 + 40 * math.log(4**33 * 100))
    assert bounds.loc["upper_svm", "ratio_high"] < 1 < bounds.loc["lower_vc", "ratio_low"]


def test_the_gaussian_kernel_has_its_known_n(study):
    results = study("sweep=rbf_bounded d=[2,8] eps=0.1 delta=0.1 trials=60")
    known = [(15.3, 0.2), (35.0, 0.4), (37.7, 0.8), (67.5, 1.3), (19.7, 0.4), (160, 2)]
    for row, (value, error) in zip(results.complexity.itertuples(), known, strict=True):
        assert agrees(row, value, error), row
    assert set(results.bounds["kind"]) == {"shape"}  # the VC dimension is infinite
    assert results.worst_case["distribution"].tolist() == ["radial", "halfspace"]
    verdicts = results.verdicts.query("distribution == 'halfspace' and claim == 'flat_in_d'")
    assert verdicts[["verdict", "points"]].values.tolist() == [["undecided", 2]]


def test_mean_risks_on_the_ball_and_the_parabola(study):
    ball = study("distribution=ball d=[2,10] n.values=[64,256] trials=60").curve
    assert means_agree(ball, [(0.0524, 12e-4), (0.0198, 4e-4), (0.3478, 17e-4), (0.1850, 11e-4)])
    cubic = study(
        "distribution=parabola kernel=poly n.values=[64,256] trials=60", out="cubic"
    ).curve
    assert means_agree(cubic, [(0.0370, 12e-4), (0.0119, 3e-4)])


def test_a_line_on_the_parabola_stops_short_of_the_best_line(study):
    results = study("distribution=parabola kernel=linear eps=[0.05,0.0018] delta=0.2 trials=40")
    assert results.complexity["status"].tolist() == ["resolved", "unreachable"]
    assert set(results.complexity["best_risk"]) == {1 / 8}
    assert set(results.complexity["best_risk_source"]) == {"exact"}
    limit = study("distribution=parabola kernel=linear n.values=20000 trials=4", out="large").curve
    assert limit["mean_risk"].item() == pytest.approx(0.126881, abs=0.001)


def test_a_hard_margin_on_the_sphere_follows_one_over_eps(study):
    results = study(f"{HARD_LINE} d=5 eps=[0.04,0.02,0.01] delta=0.1 n.min=32 trials=200")
    growth = results.growth.set_index("law")
    assert growth.loc["power_eps", "estimate"] == pytest.approx(1.0, abs=0.12)
    assert growth.loc["mean_risk", "estimate"] == pytest.approx(0.53, abs=0.04)
    assert set(growth.loc["power_d", "status"]) == {"not_identified"}


@pytest.mark.slow
def test_a_rare_delta_switches_to_subset_simulation(study):
    results = study(f"distribution=threshold {HARD_LINE} eps=0.1 delta=[0.1,1e-4] trials=100")
    plain, rare = results.complexity.itertuples()
    assert (plain.method, rare.method) == ("plain", "splitting")
    assert rare.n_star == pytest.approx(math.log(1e-4) / math.log(0.8), rel=0.05)
    assert results.tail.query("method == 'splitting'")["failures"].isna().all()
    assert set(results.curve["trials"]) == {100}
    deeper = load(results.directory, delta=[1e-3, 1e-9]).complexity
    assert deeper["status"].tolist() == ["resolved", "too_few_trials"]


@pytest.mark.slow
def test_subset_simulation_agrees_with_plain_sampling_on_the_sphere(study):
    results = study(f"{HARD_LINE} d=5 n.values=100 eps=[0.1,0.08] delta=1e-3 trials=10")
    tail = results.tail.query("method == 'splitting'")
    assert tail["p"].tolist() == pytest.approx([3.3e-4, 2.64e-3], rel=0.3)


def test_a_line_on_explicit_features_can_reach_the_bayes_risk_of_the_parabola(study):
    results = study("distribution=parabola kernel=[square_first,monomials] n.values=400 trials=3")
    assert set(results.complexity["best_risk_source"]) == {"bayes"}
    assert (results.curve["mean_risk"] < 0.03).all()
