"""What the figures show, read back from their artists. Few of these tests render anything."""

import json
import shutil
import textwrap
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from ksvm_exp.report import figures
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures import available, registry
from ksvm_exp.report.figures.facets import UNFINISHED, Facets
from ksvm_exp.report.figures.lines import N
from ksvm_exp.report.outputs import remove_outputs, write_outputs
from ksvm_exp.report.ticks import number, round_ticks, ticks_for
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.workflow import analyse_run

FEW = ("delta=0.1", "trials=4")
MAIN = {"learning_curves", "tail", "n_vs_eps", "n_vs_d", "n_vs_delta"}


def words_in(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def artists(owner, gid):
    return owner.findobj(lambda artist: artist.get_gid() == gid)


def points(owner, gid):
    pairs = (pair for line in artists(owner, gid) for pair in line.get_xydata().tolist())
    return sorted(tuple(pair) for pair in pairs if not np.isnan(pair[1]))


def pairs(rows, x, y):
    return sorted(zip(rows[x], rows[y], strict=True))


def colours(figure):
    return {
        text.get_text(): line.get_color()
        for legend in figure.legends
        for text, line in zip(legend.get_texts(), legend.legend_handles, strict=True)
        if hasattr(line, "get_color")
    }


def analysed(results):
    return analyse_run(read_run(results.directory))


def names(analysis):
    return available(ReportData.of(analysis))


def with_tables(analysis, **tables):
    return replace(analysis, tables=analysis.tables | tables)


def test_a_run_has_the_main_figures_and_writes_them_as_png_and_pdf(drawn_run, analysis):
    assert set(names(analysis)) >= MAIN
    assert (drawn_run / "figures" / "n_vs_d.png").read_bytes().startswith(b"\x89PNG")
    assert (drawn_run / "figures" / "n_vs_d.pdf").read_bytes().startswith(b"%PDF")


def test_a_new_figure_is_one_function(copied_run, monkeypatch):
    monkeypatch.setattr(registry, "FIGURES", {})
    monkeypatch.setattr(figures, "FIGURES", registry.FIGURES)
    example = [line for line in figures.__doc__.splitlines() if line.startswith("    ")]
    exec(textwrap.dedent("\n".join(example)), {})

    write_outputs(analyse_run(read_run(copied_run)), figures=True)
    path = copied_run / "figures" / "support_count.pdf"
    assert path.is_file() and path.name in (copied_run / "report.html").read_text(encoding="utf-8")
    remove_outputs(copied_run)
    assert not path.exists()


def test_the_marks_of_n_are_the_rows_of_the_table(draw, analysis):
    delta, figure = ReportData.of(analysis).settings[0].delta, draw(analysis, "n_vs_d")
    assert f"at δ = {delta}" in figure.get_suptitle() and UNFINISHED not in words_in(figure)
    rows = analysis.tables["complexity"].query(f"delta == {delta}")
    resolved, above = rows.dropna(subset="n_star"), rows[rows["status"] == "above_ladder"]
    assert points(figure, "measured") == pairs(resolved, "d", "n_star") != []
    assert points(figure, "at_least") == pairs(above, "d", "n_low") != []


def test_a_tail_ends_where_its_failures_do(draw, analysis):
    figure, tail = draw(analysis, "tail"), analysis.tables["tail"].query("eps == 0.2")
    assert "at ε = 0.2" in figure.get_suptitle()
    seen = tail.query("failures > 0")
    assert points(figure, "measured") == pairs(seen, "n", "p")
    # One arrow a line hangs from the upper limit, and no line leads up to it.
    beyond = tail[tail["n"] > tail["d"].map(seen.groupby("d")["n"].max())]
    limits = points(figure, "at_most")
    assert [n for n, _ in limits] == sorted(beyond.groupby("d")["n"].min()) != []
    assert_allclose([p for _, p in limits], 1 - 0.025 ** (1 / 20))
    others = [line for line in figure.axes[0].lines if line.get_gid() != "at_most"]
    assert not set(limits) & {tuple(xy) for line in others for xy in line.get_xydata()}


def test_theory_is_drawn_where_it_holds(draw, analysis):
    law = points(draw(analysis, "learning_curves"), "mean_law")
    assert {round(n * risk, 9) for n, risk in law} == {0.5 * d for d in (2, 4, 16)}
    figure = draw(analysis, "n_vs_eps")
    assert artists(figure, "pac_shape") and artists(figure, "upper_svm")
    assert not artists(figure, "lower_vc")  # it needs δ ≤ 0.01
    assert not artists(figure, "fit")  # two values of ε are no fit


def test_one_thing_has_one_colour_whatever_is_selected(draw, analysis):
    by_d = [colours(draw(analysis, "tail")), colours(draw(analysis, "n_vs_eps", d=[2, 4]))]
    assert len({(each["d = 2"], each["d = 4"]) for each in by_d}) == 1
    assert colours(draw(analysis, "n_vs_d"))["ε = 0.1"] not in by_d[0].values()


def test_legends_and_notes_are_clear_of_the_data_and_of_each_other(draw, analysis):
    figure = draw(analysis, "n_vs_eps")
    figure.draw_without_rendering()
    parts = [figure.axes[0], *figure.legends, *figure.texts]
    boxes = [part.get_tightbbox() for part in parts]
    for place, box in enumerate(boxes):
        assert 0 <= box.x0 < box.x1 <= figure.bbox.x1 and 0 <= box.y0 < box.y1 <= figure.bbox.y1
        assert place == 0 or not box.overlaps(boxes[0])
    assert not boxes[1].padded(-1).overlaps(boxes[2])


def test_kernels_share_a_panel(study, draw):
    results = study("kernel=poly kernel.poly.degree=[1,2] d=2 eps=0.2 delta=0.3 trials=15")
    analysis = analysed(results)
    # With one d, ε and δ, the other figures of N would be single points.
    assert [name for name in names(analysis) if name.startswith("n_vs")] == ["n_vs_features"]
    tail = draw(analysis, "tail")
    assert len(tail.axes) == 1 and {"degree=1", "degree=2"} <= colours(tail).keys()
    dots = points(draw(analysis, "n_vs_features"), "measured")
    assert dots == list(zip([3, 6], results.complexity["n_star"], strict=True))


def test_a_swept_parameter_may_be_infinite(study, draw):
    results = study("kernel=linear learner.svm.C=[10,inf] d=2 eps=0.2 delta=0.3 trials=15")
    (axes,) = draw(analysed(results), "n_vs_parameter_1").axes
    assert axes.get_xlabel() == "C of svm"
    assert [label.get_text() for label in axes.get_xticklabels()] == ["10", "inf"]


def test_the_tail_reaches_the_smallest_delta(analysis, draw):
    tail = analysis.tables["tail"].query("d == 2")
    rare = 10.0 ** (-10 * tail["n"] / tail["n"].max())
    split = tail.assign(method="splitting", p=rare, p_low=rare / 2, p_high=rare * 2)
    complexity = analysis.tables["complexity"].replace({"delta": {0.2: 1e-9}})
    figure = draw(with_tables(analysis, tail=split, complexity=complexity), "tail")
    assert figure.axes[0].get_ylim()[0] < 1e-10
    assert "subset simulation" in words_in(figure) and "δ = 0.3, 10⁻⁹" in words_in(figure)


def test_panels_that_are_left_out_are_counted(analysis):
    data = ReportData.of(analysis)
    facets = Facets(data, data.with_cells("curve"), N, coloured=False, most_panels=2)
    assert len(facets.figure.axes) == 2 and "Only 2 of 3 panels" in facets.notes[0]


def test_the_published_values_stand_beside_ours(study, draw):
    results = study(
        "distribution=orange kernel=poly kernel.poly.degree=2 learner.svm.C=[0.1,1] d=4",
        *("eps=0.1", "delta=0.3", "trials=2", "n.values=[100]", "best_risk=0.029"),
    )
    analysis = analysed(results)
    figure = draw(analysis, "published")
    assert names(analysis)[0] == "published"
    assert [risk for _, risk in points(figure, "published")] == [0.078]
    ours = results.trials.groupby("trial")["risk"].min().mean()
    assert points(figure, "measured")[0][1] == pytest.approx(ours)


def test_a_run_in_which_every_fit_failed_is_drawn(study, draw):
    results = study(
        "learner=knn learner.knn.n_neighbors=500 d=2 eps=0.2 delta=0.3",
        *("trials=3", "n.values=[32,64]", "best_risk=0"),
    )
    assert results.trials["risk"].isna().all()
    analysis = analysed(results)
    write_outputs(analysis, figures=True)
    assert "6 of 6 fits failed" in (results.directory / "report.html").read_text(encoding="utf-8")
    assert len(points(draw(analysis, "definition"), "off_axis")) == 6


def test_a_run_without_rows_is_drawn_and_marked_unfinished(copied_run, draw, no_figures):
    shutil.rmtree(copied_run / "trials")
    path = copied_run / "manifest.json"
    manifest = json.loads(path.read_text(encoding="utf-8")) | {"state": "running", "scopes": {}}
    path.write_text(json.dumps(manifest), encoding="utf-8")
    analysis = analyse_run(read_run(copied_run))
    assert set(names(analysis)) >= MAIN
    assert all(UNFINISHED in words_in(draw(analysis, name)) for name in names(analysis))
    write_outputs(analysis, figures=True)
    assert "Unfinished run" in (copied_run / "report.html").read_text(encoding="utf-8")
    assert "unfinished run" in (copied_run / "complexity.tex").read_text(encoding="utf-8")


def test_every_status_has_its_mark(every_status, draw):
    figure = draw(every_status, "n_vs_d", delta=[0.3])
    for gid, limits in (("at_least", [1201, 4097]), ("at_most", [4, 7])):
        assert sorted(n for _, n in points(figure, gid)) == limits
    assert len(points(figure, "unreachable")) == len(points(figure, "no_estimate")) == 1


def test_the_definition_shows_each_trial_and_where_the_quantile_crosses(study):
    results = study(
        "distribution=threshold kernel=linear eps=0.1 delta=[0.3,0.2] trials=40 n.min=1"
    )
    assert names(analysed(results))[0] == "definition"
    figure = results.plot("definition", delta=0.2)
    excess, answer = results.trials["excess"], results.complexity.query("delta == 0.2").iloc[0]
    for gid, chosen in (("below_eps", excess < 0.1), ("reached_eps", excess >= 0.1)):
        assert_allclose(sorted(y for _, y in points(figure, gid)), sorted(excess[chosen]))
    # The median-unbiased quantile is Hyndman and Fan's definition 8.
    by_n = results.trials.groupby("n")["excess"]
    expected = [np.quantile(values, 0.8, method="median_unbiased") for _, values in by_n]
    assert_allclose([y for _, y in points(figure, "quantile")], expected)
    assert points(figure, "answer") == [(answer["n_star"], 0.1)]
    assert points(figure, "interval") == [(answer["n_low"], 0.1), (answer["n_high"], 0.1)]


def test_an_exact_law_is_drawn_apart_from_the_measurement(study):
    results = study("distribution=threshold kernel=linear learner.svm.C=inf eps=[0.05,0.02]", *FEW)
    # The least N with (1 − 2ε)^N + (2ε)^N ≤ 0.1.
    assert points(results.plot("n_vs_eps"), "predicted_n") == [(20, 22), (50, 57)]


def test_the_svms_predictions_stand_beside_its_measurements(study):
    results = study("kernel=linear learner.svm.C=inf d=[32,48] eps=0.2 n.values=[50,100,200]", *FEW)
    curve, figure = results.curve, results.plot("support_vectors")
    curve = curve.assign(share=curve["mean_n_support"] / curve["n"])
    columns = {"measured": "mean_risk", "support": "share", "margin": "mean_margin"}
    for gid in (*columns, "predicted_risk", "predicted_support"):
        assert points(figure, gid) == pairs(curve, "n", columns.get(gid, gid)), gid
    assert [bars.get_linestyle() for bars in artists(figure, "interval")] == ["-", "-"]

    figure = results.plot("learning_curves", d=32)
    floor, predicted = (np.array(points(figure, g)) for g in ("bayes_optimal", "predicted_risk"))
    assert floor.shape == (3, 2) and (floor[:, 1] < predicted[:, 1]).all()
    # As d grows, the mean risk of a hard margin reaches 0.2 at N = 1.81·d.
    means = points(results.plot("n_vs_d"), "predicted_mean")
    assert_allclose(means, [(32, 1.81 * 32), (48, 1.81 * 48)], rtol=0.06)


def test_ticks_are_round_and_plainly_written():
    assert round_ticks(8, 120) == [10, 15, 20, 30, 50, 70, 100]
    assert ticks_for([1 / eps for eps in (0.2, 0.14, 0.1, 0.07, 0.05)], 6) == [5, 7, 10, 15, 20]
    assert ticks_for([2, 8, 32, 128]) == [2, 8, 32, 128]
    assert ticks_for([2, 8, 32, 64, 128, 256, 512, 2048, 131072, 1e6]) == [10**k for k in range(7)]
    assert round_ticks(1e-10, 1) == [1e-10, 1e-8, 1e-6, 1e-4, 1e-2, 1]
    written = [number(x) for x in (0, 0.05, 2000, 1e-9, 3e5)]
    assert written == ["0", "0.05", "2,000", "10⁻⁹", "3·10⁵"]
