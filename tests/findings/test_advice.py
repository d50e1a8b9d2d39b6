"""What real studies find, where that depends on what their cells declare."""

import numpy as np
import pytest

from ksvm_exp import load

HARD_LINE = "kernel=linear learner.svm.C=inf"


def test_a_hard_margin_on_noisy_labels_is_unreachable_however_well_it_starts(study, found):
    results = study(f"{HARD_LINE} distribution.halfspace.noise=0.002 eps=0.1 delta=0.2 trials=20")
    assert results.complexity["status"].tolist() == ["unreachable"]
    assert "not_separable" in set(results.trials["status"]) and found(results, "inseparable")


def test_a_radius_that_grows_with_d_does_not_test_the_claim_about_bounded_x(study):
    results = study("distribution=parabola d=[2,3] eps=0.3 delta=0.3 trials=12 n.max=32")
    assert set(results.verdicts["claim"]) == {"linear_in_d"}


def test_only_the_worst_case_for_an_eps_is_held_against_the_lower_bound(study, found):
    words = f"distribution=shattered {HARD_LINE} d=4 delta=0.01 trials=370 n.values=[32,64,128,256]"
    results = study(words, "eps=[0.05,0.005]")  # its mass is 8 times the first
    assert results.complexity["status"].tolist() == ["resolved"] * 2
    rows = [row for each in found(results, "above_lower_bound") for row in each["rows"]]
    assert {row["eps"] for row in rows} == {0.05}


def test_advice_names_the_key_that_would_help(study, found):
    words = f"distribution=shattered {HARD_LINE} d=8 eps=0.05 delta=0.2 trials=40"
    coarse = study(words, "n.values=[16,256]", "precision=0.05")
    assert coarse.complexity["trials"].item() == 40
    assert found(coarse, "imprecise_by_ladder")
    short = study("kernel=linear eps=0.3 delta=0.2 trials=20", out="short")
    (beyond,) = found(load(short.directory, eps=np.array([0.01])), "above_ladder")
    assert beyond["advice"] is None  # no key needs to change


@pytest.mark.slow
def test_a_rare_delta_is_resolved_where_most_risks_are_exactly_zero(study):
    words = f"distribution=margin distribution.margin.margin=0.5 {HARD_LINE} eps=0.05"
    results = study(f"{words} delta=1e-3 trials=3000 n.values=[8,32]")
    assert results.complexity["status"].tolist() == ["resolved"]
    plain, climbed = results.tail.query("n == 8").itertuples()
    assert plain.p_low < climbed.p < plain.p_high
