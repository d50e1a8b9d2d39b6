"""Each warning is given where its cause is, and only there, with advice that can help."""

import numpy as np
import pytest

from ksvm_exp.analysis.finding import Kind


def test_a_plain_run_has_no_warning(cell, report):
    assert report(cell(5)).data.warnings == []


@pytest.mark.parametrize(
    ("scale", "top", "ladder", "kind", "advice"),
    [
        (500, 1024, {}, Kind.ABOVE_LADDER, ("n.max", 4096)),
        (500, 1024, {"values": [4]}, Kind.ABOVE_LADDER, ("n.values", None)),
        (500, 64, {}, Kind.ABOVE_LADDER, None),  # it was run for a larger ε, and stopped early
        (0.01, 64, {}, Kind.BELOW_LADDER, ("n.min", 1)),
        (0.26, 64, {}, Kind.NO_LOWER_LIMIT, ("n.min", 1)),
        (0.01, 64, {"values": [4]}, Kind.BELOW_LADDER, ("n.values", None)),
    ],
)
def test_advice_names_the_key_that_would_help(cell, report, scale, top, ladder, kind, advice):
    assert report(cell(scale, top=top), ladder=ladder).one(kind)["advice"] == advice


@pytest.mark.parametrize("scale", [0.2, 0.26, 0.5])  # N is just below, at and above the first rung
def test_a_lower_limit_that_is_not_known_is_empty(cell, report, scale):
    (row,) = report(cell(scale)).tables["complexity"].itertuples()
    assert (row.n_low >= 4) == (not np.isnan(row.n_low)) == (row.status == "resolved")


def test_an_upper_limit_is_quoted_as_the_table_has_it(cell, report):
    said = report(cell(0.01))
    assert said.one(Kind.BELOW_LADDER)["most"] == said.tables["complexity"]["n_high"].item()


def test_larger_sizes_are_advised_only_where_a_table_has_enough_of_them(cell, report):
    table = {"top": 64, "population": 400}
    falling = report(cell(6, **table), ladder={"values": [4]})  # N is 97
    assert falling.one(Kind.ABOVE_LADDER)["advice"] == ("n.values", 200)
    flat = report(cell(lambda draws, n: 0.15 + draws / 100, **table), ladder={"values": [4]})
    reached = flat.one(Kind.FLAT_ON_TABLE)["reached"]
    assert not flat.every(Kind.ABOVE_LADDER) and 0.15 + np.log(5) / 100 < reached < 0.18


@pytest.mark.parametrize(("scale", "beyond"), [(3.9, False), (50, True)])
def test_n_is_said_to_lie_beyond_a_table_only_if_its_lower_limit_does(cell, report, scale, beyond):
    said = report(cell(scale, top=64, population=130, cut_at=64))
    (row,) = said.tables["complexity"].itertuples()
    warning = said.one(Kind.ABOVE_TABLE)
    assert warning["beyond"] == (row.n_low > 64) == beyond and warning["reached"] > row.eps


def test_each_loss_gets_its_own_advice(cell, report):
    table = {"top": 64, "population": 130, "cut_at": 64}
    said = report(cell(50, loss="log", **table), cell(25, {"d": 3}, loss="brier", **table))
    larger, smaller = sorted((w["reached"] for w in said.every(Kind.ABOVE_TABLE)), reverse=True)
    assert larger == pytest.approx(2 * smaller, rel=0.3)


@pytest.mark.parametrize(("to", "kind"), [(16, Kind.ABOVE_LADDER), (64, Kind.STILL_INFINITE)])
def test_larger_sizes_are_not_advised_while_the_log_loss_stays_infinite(cell, report, to, kind):
    risks = cell(lambda draws, n: np.where(n <= to, np.inf, 500 * draws / n), top=64, loss="log")
    assert report(risks).one(kind)["status"] == "above_ladder"


def test_each_cause_of_an_unreachable_n_has_its_own_warning(cell, report):
    said = report(cell(1, inseparable=True), cell(1, {"d": 3}, floor_risk=0.2))
    assert said.one(Kind.INSEPARABLE)["rows"] == 1 and said.one(Kind.UNREACHABLE)["floor"] == 0.2


def test_too_few_trials_are_counted(cell, report):
    assert report(cell(1, trials=10)).one(Kind.TOO_FEW_TRIALS)["trials"] == 10


def test_an_eps_that_a_constant_rule_meets_is_a_warning(cell, report):
    rare = cell(1, facts={"constant_risk": 0.1})
    assert report(rare, eps=(0.2, 0.1, 0.05)).one(Kind.TRIVIAL_EPS)["eps"] == [0.1, 0.2]
    assert not report(rare, eps=(0.05,)).every(Kind.TRIVIAL_EPS)


@pytest.mark.parametrize(
    ("share", "facts", "heavy"),
    [(0.02, {}, False), (0.6, {}, True), (0.02, {"target_kurtosis": 1e6}, True)],
)
def test_a_mean_that_few_test_points_carry_is_a_warning(cell, report, share, facts, heavy):
    columns = {"risk_se": lambda rows: share * rows["risk"], "test_size": 4096}
    said = report(cell(5, loss="squared", exact=False, facts=facts, columns=columns))
    assert bool(said.every(Kind.HEAVY_TAILED_LOSS)) == heavy


def test_degenerate_fits_are_counted(cell, report):
    def status(rows):
        return np.select([rows["n"] == 4, rows["n"] <= 8], ["one_class", "separated"], "ok")

    def risk(draws, n):
        return np.where(n == 4, np.inf, draws / n)

    said = report(cell(risk, loss="log", columns={"status": status}))
    kinds = (Kind.INFINITE_LOSSES, Kind.ONE_CLASS_SAMPLES, Kind.SEPARATED_FITS)
    counts = [(said.one(kind)["count"], said.one(kind)["largest_n"]) for kind in kinds]
    assert counts == [(200, 4), (200, 4), (400, 8)] and not said.every(Kind.FAILED_FITS)


def test_failed_fits_are_counted_with_their_first_error(cell, report):
    columns = {"error": lambda rows: np.where(rows["n"] == 4, "ValueError: no", None)}
    failing = cell(lambda draws, n: np.where(n == 4, np.nan, draws / n), columns=columns)
    found = report(failing).one(Kind.FAILED_FITS)
    assert (found["count"], found["error"]) == (200, "ValueError: no")


@pytest.mark.parametrize(
    ("known", "given", "kind"),
    [
        ({"best_risk": 0.0}, 0.3, Kind.BEST_RISK_IS_KNOWN),
        ({"best_risk": None, "bayes_risk": 0.2}, 0.1, Kind.BEST_RISK_TOO_LOW),
        ({"best_risk": None}, 0.3, Kind.BEST_RISK_TOO_HIGH),
        ({"best_risk": 0.0}, 0.0, None),
    ],
)
def test_a_given_best_risk_is_held_against_what_is_known(cell, report, known, given, kind):
    found = report(cell(1, **known), best_risk=given).all
    assert [each.kind for each in found if "given" in each.values] == ([kind] if kind else [])


def test_cells_that_were_not_followed_to_d_give_each_of_their_last_sizes(cell, report):
    cells = [cell(1, {"d": d}, top=top) for d, top in {8: 64, 2000: 512, 4000: 1024}.items()]
    assert report(*cells).one(Kind.SHORT_OF_D)["sizes"] == [512, 1024]
    wide = report(cell(1, top=64, n_features=100)).one(Kind.SHORT_OF_FEATURES)
    assert wide["features"] == [100]


def test_an_n_beyond_a_proved_bound_is_a_warning_with_both_values(cell, report):
    line = {"linear": True, "hard_margin": True, "vc_dimension": 3}
    row = report(cell(500, top=128, **line), eps=(0.05,)).one(Kind.BOUND_CONTRADICTED)["row"]
    # 85 is the least N with P[Binomial(N, 0.05) ≤ 2] ≤ 0.2.
    assert (row["n_low"], row["n_bound"]) == (129, 85)
    assert not report(cell(1, **line), eps=(0.05,)).every(Kind.BOUND_CONTRADICTED)


@pytest.mark.parametrize("factor", [1, 0.2])
def test_rows_are_held_against_the_exact_law_of_least_squares(cell, report, factor):
    def excess(draws, n):  # at d = 2 and unit noise, P[excess ≥ ε] = (1 + ε)^(−(N − 1)/2)
        return factor * np.expm1(2 * draws / (n - 1))

    law = {"method": "exact", "d": 2, "signal": 1.0, "noise": 1.0, "bayes_risk": 0.0}
    said = report(cell(excess, loss="squared", prediction=law))
    assert said.one(Kind.EXACT_N)["row"]["predicted_n"] == 35
    assert said.one(Kind.EXACT_N)["inside"] == (factor == 1)
    for kind in (Kind.LAW_CONTRADICTED, Kind.FAR_FROM_PREDICTION):
        assert bool(said.every(kind)) == (factor != 1)


def test_the_state_of_the_directory_is_a_warning(cell, report):
    versions = [{"numpy": "2.0", "scipy": "1.1"}, {"numpy": "2.1", "scipy": "1.1"}]
    said = report(
        cell(5, only_eps=0.1), eps=(0.2, 0.1), state="running", numerical_packages=versions
    )
    assert said.one(Kind.MIXED_VERSIONS)["versions"] == ["numpy 2.0", "numpy 2.1"]
    assert said.one(Kind.NO_CELL_FOR_EPS)["eps"] == 0.2 and said.every(Kind.UNFINISHED)


def test_an_unfinished_run_is_told_to_resume_and_not_to_change_its_keys(cell, report):
    said = report(cell(500, top=64), cell(5, {"d": 3}, trials=4), state="unfinished")
    statuses = [each["status"] for each in said.every(Kind.NOT_YET_RESOLVED)]
    assert statuses == ["above_ladder", "too_few_trials"]
    assert not said.every(Kind.ABOVE_LADDER) and not said.every(Kind.TOO_FEW_TRIALS)


def test_a_focused_run_answers_its_own_eps_and_says_why_not_another(cell, report):
    said = report(cell(5, full=[64, 91, 128]), eps=(0.1, 0.02))  # N is 81 and 403
    assert said.tables["complexity"]["status"].tolist() == ["resolved", "too_few_trials"]
    assert said.one(Kind.OFF_FOCUS)["rows"] == 1 and not said.every(Kind.TOO_FEW_TRIALS)
    assert (said.one(Kind.FOCUSED)["most"], said.one(Kind.FOCUSED)["fewest"]) == ([200], 8)
    beyond = report(cell(5000, full=[64]))
    assert beyond.one(Kind.ABOVE_LADDER)["advice"] == ("n.max", 4096)


def test_a_missing_best_risk_is_a_warning(cell, report):
    assert report(cell(5, best_risk=None)).one(Kind.NO_BEST_RISK)["rows"] == 1


def test_a_small_delta_that_was_not_run_needs_subset_simulation(cell, report):
    assert report(cell(1), delta=(1e-6,)).one(Kind.NEEDS_SPLITTING)["delta"] == 1e-6


def test_a_missed_precision_is_a_warning(cell, report):
    assert 0.01 < report(cell(5), precision=0.01).one(Kind.IMPRECISE)["worst"] < 0.5
    assert not report(cell(5), precision=0.5).every(Kind.IMPRECISE)


def test_what_a_table_cannot_give_and_what_was_changed_in_it_are_warnings(cell, report):
    table = {"population": 130, "cut_at": 64, "ladder": {"values": [64, 128]}, "notes": ["{a} <b>"]}
    said = report(cell(50, top=64, **table))
    assert said.one(Kind.ABOVE_TABLE)["table_rows"] == 130
    assert said.one(Kind.SIZES_LEFT_OUT)["last"] == 64
    assert said.text(Kind.DATA_NOTE) == "{a} <b>"


def test_fits_that_did_not_converge_or_separate_are_counted(cell, report):
    def status(rows):
        return np.select([rows["n"] == 4, rows["n"] == 6], ["not_separable", "unconverged"], "ok")

    said = report(cell(lambda e, n: np.where(n == 4, np.nan, e / n), columns={"status": status}))
    assert said.one(Kind.FAILED_FITS)["not_separable"] == 200
    assert said.one(Kind.UNCONVERGED_FITS)["count"] == 200
