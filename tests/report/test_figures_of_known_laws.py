"""Figures and pages of rows that are drawn from known laws, so that nothing is trained."""

import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from ksvm_exp import InputError
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures import available, draw
from ksvm_exp.report.page.study import study_page
from ksvm_exp.report.plot import plot
from ksvm_exp.scorers import scorer_named

from ..findings.conftest import Cell, made_up
from .test_figures import artists, pairs, points

SWEPT = "distribution.ball.noise"


def data_of(*cells, **keys):
    return ReportData.of(made_up(*cells, **keys))


@pytest.mark.parametrize(
    ("labels", "eps", "first"),
    [
        ([{}], (0.2, 0.1, 0.05), "definition"),
        ([{"learner": "svm"}, {"learner": "knn"}], (0.1,), "definition"),
        ([{"d": 2}, {"d": 4}], (0.2, 0.1, 0.05), "n_vs_d"),
        ([{SWEPT: 0.1}, {SWEPT: 0.2}], (0.2, 0.1, 0.05), "n_vs_parameter_1"),
        ([{SWEPT: 0.1}, {SWEPT: 0.2}], (0.2, 0.14, 0.1, 0.07), "n_vs_eps"),
    ],
)
def test_a_page_opens_with_what_the_study_sweeps(labels, eps, first):
    assert available(data_of(*(Cell(2, each, trials=30) for each in labels), eps=eps))[0] == first


@pytest.mark.parametrize(("peak", "marked"), [(32, True), (128, False)])
def test_a_peak_opens_the_page_and_is_marked_only_at_d(peak, marked):
    def risk(draws, n):
        return draws / n + 0.6 * (n == peak)

    data = data_of(*(Cell(risk, {"d": 32, SWEPT: noise}) for noise in (0.1, 0.2)))
    assert available(data)[0] == "learning_curves"
    lines = artists(draw("learning_curves", data).figure, "interpolation_threshold")
    assert [line.get_xdata()[0] for line in lines] == [32, 32] * marked


def test_a_fitted_line_follows_its_law_and_goes_when_its_points_do():
    data = data_of(*(Cell(d, {"d": d}) for d in (2, 4, 8)))
    d, n = np.transpose(points(draw("n_vs_d", data).figure, "fit"))
    assert_allclose(n, d * np.log(1 / 0.2) / 0.1, rtol=0.1)
    assert not artists(plot(data, "n_vs_d", None, {"d": [2, 4]}), "fit")


def test_an_unresolved_ratio_is_an_arrow_up_from_its_limit():
    svm = [Cell(2, {"d": d}) for d in (2, 8)]
    data = data_of(*svm, Cell(6, {"learner": "knn"}), Cell(200, {"learner": "knn", "d": 8}))
    figure, answers = draw("ratios", data).figure, data.tables["complexity"].query("d == 8")
    ((d, limit),) = points(figure, "at_least")
    assert d == 8 and limit == pytest.approx(answers["n_low"].max() / answers["n_high"].min(), 0.05)
    assert not artists(figure, "no_estimate")


def test_losses_never_share_an_axis_of_risk():
    data = data_of(*(Cell(2, {"loss": name}, loss=name, trials=30) for name in ("brier", "auc")))
    labels = [axes.get_ylabel() for axes in draw("learning_curves", data).figure.axes]
    assert labels == [scorer_named(name).risk_label for name in ("brier", "auc")]
    with pytest.raises(InputError, match="auc and brier"):
        plot(data, "learning_curves", Figure().subplots(), {})
    assert plot(data, "learning_curves", Figure().subplots(), {"loss": "auc"}).axes[0].lines


def test_rungs_with_more_trials_stand_out():
    data = data_of(Cell(2, top=128, full=(23, 32, 45)))
    for name in ("learning_curves", "tail"):
        assert [n for n, _ in points(draw(name, data).figure, "most_trials")] == [23, 32, 45]
    figure = draw("definition", data).figure
    counts = {text.get_position()[0]: int(text.get_text()) for text in artists(figure, "trials")}
    assert counts == dict(pairs(data.tables["curve"], "n", "trials"))
    dots = sum(len(points(figure, gid)) for gid in ("below_eps", "reached_eps", "off_axis"))
    assert dots == sum(counts.values())


def test_the_clinical_figure_has_ten_events_a_variable_and_the_published_size():
    labels = {"distribution": "logit", "learner": "logistic", "learner.logistic.C": "inf"}
    labels |= {"distribution.logit.auc": 0.85, "loss": "slope"}
    facts = {"prevalence": 0.2}
    cells = (Cell(6 * d, labels | {"d": d}, 4096, loss="slope", facts=facts) for d in (5, 10, 20))
    data = data_of(*cells, eps=(0.15,))
    figure = draw(available(data)[0], data).figure
    assert points(figure, "ten_events") == [(5, 250), (10, 500), (20, 1000)]
    assert points(figure, "published") == [(10, 701)]
    assert "loss = slope" in figure.get_suptitle()


def test_a_kernel_without_a_known_margin_is_said_to_be_left_out():
    def cell(kernel, margin):
        labels = {"distribution": "margin", "kernel": kernel, "distribution.margin.margin": margin}
        known = {"linear": True, "radius": 1.0, "separation": margin} if kernel == "linear" else {}
        return Cell(0.2 / margin, labels, trials=30, svm=True, hard_margin=True, **known)

    data = data_of(*(cell(k, margin) for k in ("linear", "mine") for margin in (0.1, 0.2)))
    facets = draw("n_vs_margin", data)
    ratios, bounds = np.transpose(points(facets.figure, "upper_leave_one_out"))
    assert_allclose(ratios, [25, 100])
    assert_allclose(bounds, 4 * ratios / (0.1 * 0.2), atol=1)
    for shown in (facets, draw("n_vs_margin", data.where({"kernel": ["mine"]}))):
        assert any("Left out" in note and "mine" in note for note in shown.notes)


def test_the_page_gives_cpu_seconds_and_explains_only_what_it_has():
    cell = Cell(2, trials=30)
    seconds = {"fitting": 12.5, "scoring": 3.25, "limit": 0.0, "look_ahead": 1.0}
    page = study_page(data_of(cell, cpu_seconds={cell.info.id: seconds}), []).decode()
    assert all(f">{number}</td>" in page for number in ("12.5", "3.25", "16.75"))
    assert "<dt>n_star</dt>" in page
    assert not any(f"<dt>{name}</dt>" in page for name in ("predicted_n", "search", "above_ladder"))
    assert "cpu_seconds" not in study_page(data_of(cell), []).decode()


def test_a_cell_says_where_it_was_not_measured():
    cells = Cell(2, eps=[0.2, 0.1], trials=30), Cell(4, {"d": 4}, eps=[0.2], trials=30)
    rows = study_page(data_of(*cells), []).decode().splitlines()
    (absent,) = (row for row in rows if ">not measured<" in row)
    assert 'data-tag="0.1 0.2"' in absent and ">4</td>" in absent


def test_a_search_shades_the_values_that_cannot_be_told_from_its_winner():
    key, rough = "kernel.rbf.sigma", {0.2: 300, 0.75: 90, 4.0: 80, 10.0: 85}
    winner = Cell(5, {"kernel": "rbf", key: 4.0}, search=[key], derived={key: "interval(0.1,10)"})
    usual = {"status": "rough", "best_risk": 0.0, "failed_fits": 0, "unconverged_fits": 0}
    candidates = [
        usual
        | {"values": {key: sigma}, "candidate_cell": str(sigma)}
        | {"n_star": n, "n_low": 0.9 * n, "n_high": 1.1 * n}
        for sigma, n in rough.items()
    ]
    record = {"cell": winner.info.id, "eps": 0.1, "delta": 0.2, "values": {key: 4.0}, "edges": {}}
    searches = [record | {"goal": "smallest", "candidates": candidates}]
    data = data_of(winner, searches=searches, swept=[key])
    figure = draw(available(data)[0], data).figure
    (span,) = artists(figure, "near_winner")
    assert (span.get_x(), span.get_x() + span.get_width()) == (0.75, 10)
    assert points(figure, "candidates") == sorted(rough.items())
    assert points(figure, "winner") == [(4, data.tables["complexity"]["n_star"].item())]


def test_a_comparison_draws_each_run_in_a_colour_of_its_own():
    runs = {
        name: made_up(*(Cell(scale * d, {"d": d}, trials=30) for d in (2, 4)))
        for name, scale in (("first", 1), ("second", 2))
    }
    data = ReportData.of_several(runs)
    for name in ("n_vs_d", "learning_curves"):
        lines = artists(draw(name, data).figure, "measured")
        assert len({line.get_color() for line in lines}) == 2


def test_single_points_do_not_crowd_out_a_sweep():
    swept = [Cell(d, {"d": d, SWEPT: 0.0}, trials=30) for d in (2, 4)]
    learners = itertools.product(("svm", "knn"), (0.1, 0.2))
    lone = [Cell(2, {"d": 64, "learner": name, SWEPT: x}, trials=30) for name, x in learners]
    data = data_of(*swept, *lone)
    facets = draw("n_vs_d", data)
    assert [d for d, _ in points(facets.figure, "measured")] == [2, 4]
    assert any("Left out" in note and "noise=0.2" in note for note in facets.notes)
    assert len(points(plot(data, "n_vs_d", None, {"noise": [0.0, 0.1, 0.2]}), "measured")) == 6
    assert "ratios" not in available(data)  # the learners meet at one d and one ε


def test_a_lone_point_is_not_hidden_by_a_line_through_it():
    line = [Cell(2, {"d": d, SWEPT: 0.0}, trials=30) for d in (2, 4)]
    figure = draw("n_vs_d", data_of(*line, Cell(2, {"d": 4, SWEPT: 0.1}, trials=30))).figure
    ends = [each.get_transform().transform((4, 30)) for each in artists(figure, "measured")]
    assert abs(ends[0][0] - ends[1][0]) > 2  # pixels
