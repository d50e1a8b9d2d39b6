"""Each finding follows from rows whose N(ε, δ) is known: scale·ln(1/δ)/ε."""

import math

import numpy as np
import pytest

from ksvm_exp.analysis.diagnostics import clear_rise
from ksvm_exp.analysis.finding import Kind
from ksvm_exp.analysis.verdicts import Trend
from ksvm_exp.report.latex import complexity_latex

BOUNDED = {"svm": True, "radius": 1.0}
GAMMA = "distribution.margin.margin"
KNN = {"learner": "knn"}


def test_the_answer_is_the_known_n(cell, report):
    answer = report(cell(5)).data.found[0]
    (row,) = answer["rows"]
    assert answer.kind is Kind.ANSWER
    assert row["n_star"] == pytest.approx(5 * math.log(5) / 0.1, rel=0.03)


def test_independence_is_judged_for_each_distribution(cell, report):
    flat = [cell(3, {"distribution": "margin", "d": d}, **BOUNDED) for d in (2, 64, 2048)]
    growing = [cell(d / 4, {"d": d}, **BOUNDED) for d in (2, 16, 128)]
    said = report(*flat, *growing)
    claim = said.data.found[0]
    assert claim.kind is Kind.INDEPENDENCE_OF_D
    assert [claim[outcome][0].held["distribution"] for outcome in ("holds", "fails")] == [
        "margin",
        "ball",
    ]
    assert [each["trend"] for each in said.every(Kind.GROWTH)] == [Trend.INDEPENDENT, Trend.LINEAR]


def test_an_unresolved_large_d_is_no_evidence_of_independence(cell, report):
    scales = {2: 3, 64: 3, 2048: 3, 4096: 300}
    said = report(*(cell(scale, {"d": d}, **BOUNDED) for d, scale in scales.items()))
    assert not said.every(Kind.INDEPENDENCE_OF_D)
    assert said.one(Kind.GROWTH)["verdict"].reason == "unresolved_at_largest_d"


def test_two_points_carry_no_verdict_and_their_learner_is_named(cell, report):
    svm = [cell(d, {"d": d}) for d in (2, 4, 8)]
    knn = [cell(scale, {"d": d} | KNN) for d, scale in {2: 3, 4: 30, 8: 300}.items()]
    said = report(*svm, *knn)
    assert said.one(Kind.TWO_POINTS_ONLY).cells == tuple(each.info.id for each in knn)
    assert said.one(Kind.GROWTH).cells == tuple(each.info.id for each in svm)


def test_a_sweep_of_parameters_names_the_best_setting_and_those_as_good(cell, report):
    worst, best, equal = (cell(s, {"learner.svm.C": C}) for C, s in {1: 9, 10: 3, 100: 3}.items())
    said = report(worst, best, equal)
    found = said.one(Kind.BEST_LEARNER)
    assert {found["best"]["cell"], *found["close"]} == {best.info.id, equal.info.id}
    assert found["worst"]["cell"] == worst.info.id and not said.every(Kind.RATIO)


@pytest.mark.parametrize(("problems", "first"), [("a", Kind.RATIO), ("abc", Kind.GROWTH)])
def test_learners_lead_only_if_they_outnumber_the_problems(cell, report, problems, first):
    cells = [cell(2, {"distribution": name} | other) for name in problems for other in ({}, KNN)]
    said = report(*cells, eps=(0.2, 0.14, 0.1, 0.07))
    assert said.data.found[0].kind is first and len(said.every(Kind.RATIO)) == len(problems)


def test_a_ratio_is_quoted_from_its_table_at_one_setting(cell, report):
    cells = [cell(2, {"d": d}) for d in (2, 4)] + [cell(2 * d, {"d": d} | KNN) for d in (2, 4)]
    said = report(*cells, eps=(0.2, 0.1))
    found, table = said.one(Kind.RATIO), said.tables["ratios"]
    assert [row["ratio"] for row in found["rows"]] == table.query("eps == 0.1")["ratio"].tolist()
    assert [row["ratio"] for row in found["rows"]] == pytest.approx([2, 4], rel=0.05)
    assert [row["needs"] for row in said.one(Kind.RATIO_RANGE)["rows"]] == ["more"] * 4


@pytest.mark.parametrize(
    ("order", "limit", "needs"), [(1, "at_least", "more"), (-1, "at_most", "fewer")]
)
def test_an_unresolved_n_gives_a_limit_of_the_ratio(cell, report, order, limit, needs):
    svm = [cell(2, {"d": d}) for d in (2, 4)]
    knn = [cell(6, {"d": 2} | KNN), cell(600, {"d": 4} | KNN)]
    first, second = (svm, knn)[::order]
    said = report(*first, *second, eps=(0.2, 0.1))
    n_high = said.tables["complexity"].query("learner == 'svm' and d == 4 and eps == 0.1")["n_high"]
    row = said.one(Kind.RATIO)["rows"][-1]
    assert row[limit] == pytest.approx((1025 / n_high.item()) ** order) and row["needs"] == needs
    assert ("to at least", "from at most")[::order][0] in said.text(Kind.RATIO_RANGE)


def test_a_comparison_of_runs_speaks_of_the_cells_that_it_paired(cell, report):
    rbf, knn, poly = cell(2, {"kernel": "rbf"}), cell(40, KNN), cell(4, {"kernel": "poly"})
    said = report(runs={"learners": [rbf, knn], "poly": [poly]})
    found = said.one(Kind.RATIO)
    assert found.cells == (poly.info.id, rbf.info.id)
    assert found["rows"][0]["ratio"] == said.tables["run_ratios"]["ratio"].item()
    assert found["rows"][0]["ratio"] == pytest.approx(2, rel=0.05)
    assert said.one(Kind.UNPAIRED_CELLS).cells == (knn.info.id,)


def test_the_verdicts_of_compared_runs_are_at_one_setting(cell, report):
    # Alone, the first run would be summarised at ε = 0.1, which the second resolves less often.
    easy = [cell(d, {"d": d}) for d in (2, 4, 8, 16)]
    hard = [cell(6 * d, {"d": d} | KNN) for d in (2, 4, 8, 16)]
    verdicts = report(runs={"a": easy, "b": hard}, eps=(0.2, 0.1)).tables["verdicts"]
    assert verdicts.query("headline and claim == 'linear_in_d'")["eps"].tolist() == [0.2, 0.2]


@pytest.mark.parametrize(
    ("other", "kind"),
    [
        ({"loss": "squared"}, Kind.RUNS_DIFFER_IN_LOSS),
        ({"eps": [0.3]}, Kind.RUNS_SHARE_NO_SETTING),
        ({"trials": 3}, Kind.RUNS_UNRESOLVED),
    ],
)
def test_runs_that_cannot_be_compared_say_why(cell, report, other, kind):
    said = report(runs={"a": [cell(2)], "b": [cell(2, KNN, **other)]})
    assert [finding.kind for finding in said.data.found] == [kind]


def test_a_curve_rises_only_beyond_its_limits():
    middle = np.array([3.0, 1.0, 2.5, 2.0])
    assert clear_rise(middle - 0.5, middle, middle + 0.5) == (1, 2)
    assert clear_rise(middle - 1, middle, middle + 1) is None


def test_a_peak_of_the_risk_is_a_finding_and_a_warning(cell, report):
    peaked = cell(lambda draws, n: np.where(n == 128, 0.4 + draws / 100, draws / n))
    said = report(peaked)
    assert said.data.found[0].kind is Kind.CURVE_RISES
    for kind in (Kind.CURVE_RISES, Kind.TAIL_RISES):
        assert said.one(kind)["peak"]["n"] == 128 > said.one(kind)["dip"]["n"]
        assert not report(cell(1)).every(kind)


def searched(cell, rough_n, record=None, **fields):
    """A winner at σ = 4, and the manifest's record of candidates with these rough N ± 10%."""
    key = "kernel.rbf.sigma"
    labels = {"kernel": "rbf", key: 4.0, "d": 8}
    winner = cell(5, labels, search=[key], derived={key: "interval(0.1,10)"})
    usual = {"status": "rough", "best_risk": 0.0, "failed_fits": 0, "unconverged_fits": 0}
    candidates = [
        usual
        | {"values": {key: sigma}, "candidate_cell": str(sigma)}
        | {"n_star": n, "n_low": 0.9 * n, "n_high": 1.1 * n}
        | fields
        for sigma, n in rough_n.items()
    ]
    search = {"cell": winner.info.id, "eps": 0.1, "delta": 0.2, "values": {key: 4.0}, "edges": {}}
    search |= {"goal": "smallest", "candidates": candidates} | (record or {})
    return winner, {"searches": [search], "swept": [key]}


def test_a_search_gives_the_range_that_it_cannot_tell_from_its_winner(cell, report):
    winner, manifest = searched(cell, {0.2: 300, 0.75: 90, 4.0: 80, 10.0: 85})
    said = report(winner, **manifest)
    found = said.one(Kind.SEARCH_WINNER)
    assert (found["near"], found["ranges"]) == (2, {"kernel.rbf.sigma": (0.75, 10)})
    assert said.tables["search"]["near_winner"].tolist() == [False, True, True, True]
    assert "sigma=4 " in said.data.setup and "d=8" in said.data.setup
    assert "sigma=4 &" in complexity_latex(said.data)


@pytest.mark.parametrize(
    ("record", "fields", "kind"),
    [
        ({}, {}, None),
        ({"edges": {"kernel.rbf.sigma": "high"}}, {}, Kind.WINNER_AT_EDGE),
        ({"eps": 0.2}, {}, Kind.WINNER_CHOSEN_ELSEWHERE),
        ({}, {"status": "above_ladder"}, Kind.CANDIDATES_OFF_LADDER),
        ({}, {"status": "unreachable"}, Kind.CANDIDATES_TIE),
        ({}, {"failed_fits": 1}, Kind.CANDIDATES_FITS),
    ],
)
def test_a_doubtful_winner_has_a_warning(cell, report, record, fields, kind):
    winner, manifest = searched(cell, {0.2: 300, 4.0: 80}, record, **fields)
    warnings = report(winner, **manifest).data.runs[""].warnings
    assert [warning.kind for warning in warnings] == ([kind] if kind else [])


def test_the_textbook_formula_is_given_only_where_it_fits(cell, report):
    line = {"linear": True, "hard_margin": True}

    def on(risk):
        cells = [
            cell(lambda draws, n, d=d: risk(d, draws) / n, {"d": d}, vc_dimension=d + 1, **line)
            for d in (2, 4, 8)
        ]
        return report(*cells, eps=(0.2, 0.1), delta=(0.4, 0.2, 0.1))

    law = on(lambda d, draws: 0.5 * d + 2 * draws + 1).one(Kind.TEXTBOOK_FORMULA)["law"]
    assert [law.parameters[name].estimate for name in "ab"] == pytest.approx([0.5, 2], rel=0.1)
    assert on(lambda d, draws: d * d * draws / 2).one(Kind.NO_TEXTBOOK_FORMULA)


def test_a_sweep_of_d_says_what_theory_expects_of_each_distribution(cell, report):
    def cavity(d):
        modes = {"eigenvalues": [1 / d], "multiplicities": [d], "remaining_trace": 0.0}
        return modes | {"method": "cavity", "noise": 0.0, "C": None, "C_exponent": 0.0}

    def limit(d):
        kernel = {"own": 1.0, "same": 0.04, "other": -0.04}
        return kernel | {"method": "margin_limit", "margin": 0.2, "d": d}

    said = report(
        *(cell(d / 2, {"d": d}, top=4096, prediction=cavity(d)) for d in (32, 64)),
        cell(0.3, {"distribution": "margin", "d": 10**6}, prediction=limit(10**6)),
        eps=(0.02,),
    )
    # The mean risk of a hard-margin line tends to 0.5·d/N (Opper et al. 1990).
    assert said.one(Kind.PREDICTED_MEAN_N)["slope"] == pytest.approx(0.5 / 0.02, rel=0.05)
    assert "tends to a straight line" in said.text(Kind.PREDICTED_MEAN_N)
    assert said.one(Kind.EXACT_N)["row"]["prediction"] == "margin_limit"
    assert "why N levels off" in said.text(Kind.EXACT_N)


def test_two_close_values_of_d_make_no_straight_line_of_a_square(cell, report):
    def spectrum(d):  # d² equal modes, so that N grows like d²
        modes = {"eigenvalues": [1 / d**2], "multiplicities": [d**2], "powers": [1.0]}
        rest = dict.fromkeys(["ridge", "remaining_trace", "remaining_power", "bayes_risk"], 0.0)
        return modes | rest | {"method": "spectrum", "sampled_points": None, "finite_rank": True}

    said = report(*(cell(d, {"d": d}, loss="squared", prediction=spectrum(d)) for d in (15, 16)))
    found = said.one(Kind.PREDICTED_MEAN_N)
    assert [row["n_reference"] for row in found["rows"]] == [203, 231]  # 0.9·d², rounded up
    assert found["slope"] is None


def test_the_answer_comes_before_the_theory_of_one_cell(cell, report):
    said = report(cell(0.5, prediction={"method": "threshold"}), eps=(0.02,))
    assert [finding.kind for finding in said.data.found[:2]] == [Kind.ANSWER, Kind.EXACT_N]


@pytest.mark.parametrize(
    ("power", "dip", "outcome"), [(2 / 3, 1, "holds"), (1.5, 1, "fails"), (0.9, 0.5, "undecided")]
)
def test_capacity_needs_n_at_most_linear_in_the_margin_ratio(cell, report, power, dip, outcome):
    # With the dip, the exponent is 0.9 over all, but 1.9 between the last two points.
    def with_ratio(ratio, scale, labels):
        line = {"linear": True, "hard_margin": True, "radius": 1.0, "vc_dimension": labels["d"] + 1}
        return cell(scale, labels, separation=ratio**-0.5, **line)

    on_margin = {"distribution": "margin", "d": 1000}
    at_fixed_d = [
        with_ratio(k, factor * (k / 4) ** power, on_margin | {GAMMA: k**-0.5})
        for k, factor in {8: 1, 16: dip, 32: 1}.items()
    ]
    with_d = [with_ratio(4 * d, d, {"d": d}) for d in (2, 8, 32)]
    found = report(*at_fixed_d, *with_d).data.found[0]
    assert (found.kind, found["outcome"], found["above"]) == (Kind.CAPACITY, outcome, 0)
    assert found["at_fixed_d"][0].exponent.estimate == pytest.approx(power, abs=0.05)


def test_the_bracket_on_n_h_takes_no_bound_that_depends_on_the_distribution(cell, report):
    line = {"linear": True, "hard_margin": True, "radius": 1.0, "vc_dimension": 1001}
    said = report(cell(2, {"d": 1000}, separation=0.5, **line))
    bounds = said.tables["bounds"].set_index("bound")["n_bound"]
    assert bounds["upper_leave_one_out"] < bounds["upper_scenario"]
    assert said.tables["worst_case"]["upper_bound"].item() == "upper_scenario"


def on_logit(cell, scale, prevalence=0.2, d=10, loss="slope", C="inf"):
    labels = {"distribution": "logit", "learner": "logistic", "d": d, "loss": loss}
    labels |= {"distribution.logit.prevalence": prevalence, "distribution.logit.auc": 0.85}
    labels["learner.logistic.C"] = C
    return cell(scale, labels, loss=loss, facts={"prevalence": prevalence})


def test_on_logit_n_is_in_events_and_beside_the_rule_and_the_published_value(cell, report):
    said = report(on_logit(cell, 65), eps=(0.15,))  # N is 698
    (row,) = said.data.found[0]["rows"]
    assert row["events"] == pytest.approx(0.2 * row["n_star"])
    assert f" rows ({row['events']:.0f} [" in said.text(Kind.ANSWER)
    rule = said.one(Kind.TEN_EVENTS_RULE)
    assert (rule["rows"][0]["n_reference"], rule["too_few"]) == (500, 1)
    assert said.one(Kind.PUBLISHED_N)["inside"]
    assert not report(on_logit(cell, 65, C=1.0), eps=(0.15,)).every(Kind.PUBLISHED_N)


def test_each_loss_has_its_own_answer_and_is_compared_with_no_other(cell, report):
    said = report(on_logit(cell, 5, loss="log"), on_logit(cell, 2, loss="brier"))
    assert [len(each["rows"]) for each in said.every(Kind.ANSWER)] == [1, 1]
    assert not said.every(Kind.RATIO) and not said.every(Kind.BEST_LEARNER)


def test_a_loss_without_a_resolved_n_is_answered_by_its_limit(cell, report):
    said = report(on_logit(cell, 5, loss="log"), on_logit(cell, 500, loss="brier"))
    assert "N is ≥ 1,025 (above_ladder)" in said.sentences[said.every(Kind.ANSWER)[1]]


def test_each_loss_is_answered_at_an_eps_that_suits_it(cell, report):
    slope, log = on_logit(cell, 65), on_logit(cell, 0.3, loss="log")
    said = report(slope, log, eps=(0.15, 0.015))
    assert said.data.settings[0].eps == 0.015
    settings = [each["setting"] for each in said.every(Kind.ANSWER)]
    assert [each["rows"][0]["status"] for each in said.every(Kind.ANSWER)] == ["resolved"] * 2
    assert settings[0].eps == said.one(Kind.TEN_EVENTS_RULE)["setting"].eps == 0.15


def test_a_sweep_of_the_prevalence_is_reported_from_its_ends(cell, report):
    said = report(*(on_logit(cell, 1 / p, p, loss="balanced") for p in (0.1, 0.4, 0.05)))
    sizes = [said.one(Kind.RARE_CLASS)[end]["n_star"] for end in ("common", "rare")]
    assert sizes == pytest.approx([10 * math.log(5) / p for p in (0.4, 0.05)], rel=0.05)


@pytest.mark.parametrize("power", [-0.5, 0.5])
def test_the_mean_excess_is_said_to_fall_or_to_rise(cell, report, power):
    said = report(cell(lambda draws, n: draws * n**power / 100, top=256))
    curve = said.one(Kind.MEAN_EXCESS_LAW)
    assert (curve["falls"], curve["rises"]) == (power < 0, power > 0)
