import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from ksvm_exp.report.content import Content
from ksvm_exp.report.figures import available, paint
from ksvm_exp.report.figures.canvas import UNFINISHED
from ksvm_exp.report.figures.marks import ARROW_DOWN, ARROW_UP
from ksvm_exp.report.figures.ticks import number, round_ticks, ticks_for
from ksvm_exp.report.outputs import FIGURES, write_outputs
from ksvm_exp.report.style import MARKERS
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.workflow import analyse_run

MAIN = {"learning_curves", "tail", "n_vs_eps", "n_vs_d", "n_vs_delta"}


def words_in(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def points(axes, keep):
    pairs = (pair for line in axes.lines if keep(line) for pair in line.get_xydata().tolist())
    return sorted(tuple(pair) for pair in pairs if not np.isnan(pair[1]))


def colours(figure):
    entries = (
        pair
        for legend in figure.legends
        for pair in zip(legend.get_texts(), legend.legend_handles, strict=True)
    )
    return {
        text.get_text(): line.get_color() for text, line in entries if hasattr(line, "get_color")
    }


def analysed(results):
    return analyse_run(read_run(results.directory))


@pytest.fixture
def figures(figures_of, analysis):
    return figures_of(analysis)


def test_the_five_main_figures_are_written_as_png_and_pdf(drawn_run):
    for name in MAIN:
        assert (drawn_run / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (drawn_run / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_marks_are_the_rows_of_the_tables(figures, analysis):
    delta = Content.of(analysis).settings[0].delta
    assert f"at δ = {delta}" in words_in(figures["n_vs_d"])
    (axes,) = figures["n_vs_d"].axes
    rows = analysis.tables["complexity"].query(f"delta == {delta}")
    resolved, above = rows.dropna(subset="n_star"), rows[rows["status"] == "above_ladder"]
    assert len(resolved) and len(above)
    dots = points(axes, lambda line: line.get_marker() in ("o", "s"))
    assert dots == sorted(zip(resolved["d"], resolved["n_star"], strict=True))
    arrows = points(axes, lambda line: line.get_marker() is ARROW_UP["marker"])
    assert arrows == sorted(zip(above["d"], above["n_low"], strict=True))

    assert "at ε = 0.2" in words_in(figures["tail"])
    zeros = analysis.tables["tail"].query("eps == 0.2 and failures == 0")
    (axes,) = figures["tail"].axes
    limits = points(axes, lambda line: line.get_marker() is ARROW_DOWN["marker"])
    # One arrow a line, where the failures end.
    last_seen = analysis.tables["tail"].query("eps == 0.2 and failures > 0").groupby("d")["n"].max()
    first_zeros = zeros[zeros["n"] > zeros["d"].map(last_seen)].groupby("d")["n"].min()
    assert [n for n, _ in limits] == sorted(first_zeros) != []
    assert_allclose([p for _, p in limits], 1 - 0.025 ** (1 / 20))


def test_theory_is_drawn_where_it_holds(figures):
    (axes,) = figures["learning_curves"].axes
    theory = points(axes, lambda line: line.get_linestyle() == "-.")
    assert {round(n * risk, 9) for n, risk in theory} == {0.5 * d for d in (2, 4, 16)}

    text = words_in(figures["n_vs_eps"])
    assert "shape only: (d + ln(1/δ))/ε" in text and "upper bound 2·VC" in text
    assert "lower bound" not in text  # it needs δ ≤ 0.01
    assert "exponent" not in text  # two values of ε are no fit


def test_one_thing_has_one_colour_and_legends_are_clear_of_the_data(figures):
    by_d = [colours(figures[name]) for name in ("learning_curves", "tail", "n_vs_eps")]
    assert len({(each["d = 2"], each["d = 16"]) for each in by_d}) == 1
    assert colours(figures["n_vs_d"])["ε = 0.1"] not in by_d[0].values()
    figure = figures["n_vs_eps"]
    for legend in figure.legends:
        box = legend.get_window_extent()
        assert not box.overlaps(figure.axes[0].get_tightbbox())
        assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
    assert all(UNFINISHED not in words_in(figure) for figure in figures.values())


def test_kernels_share_a_panel(study, figures_of):
    results = study("kernel=poly kernel.poly.degree=[1,2] d=2 eps=0.2 delta=0.3 trials=15")
    figures = figures_of(analysed(results))
    # With one d, ε and δ, the other figures would be single points.
    assert {"learning_curves", "tail", "n_vs_features"} == figures.keys() <= set(FIGURES)
    assert len(figures["tail"].axes) == 1
    assert {"degree=1", "degree=2"} <= colours(figures["tail"]).keys()
    dots = points(figures["n_vs_features"].axes[0], lambda line: line.get_marker() == "o")
    assert dots == list(zip([3, 6], results.complexity["n_star"], strict=True))


def test_a_swept_parameter_may_be_infinite(study, figures_of):
    results = study("kernel=linear learner.svm.C=[10,inf] d=2 eps=0.2 delta=0.3 trials=15")
    (axes,) = figures_of(analysed(results))["n_vs_parameter_1"].axes
    assert axes.get_xlabel() == "learner.svm.C"
    assert [label.get_text() for label in axes.get_xticklabels()] == ["10", "inf"]


def test_the_tail_reaches_the_smallest_delta(analysis, figures_of):
    tail = analysis.tables["tail"].query("d == 2")
    rare = 10.0 ** (-10 * tail["n"] / tail["n"].max())
    split = tail.assign(method="splitting", p=rare, p_low=rare / 2, p_high=rare * 2)
    complexity = analysis.tables["complexity"].replace({"delta": {0.2: 1e-9}})
    tables = analysis.tables | {"tail": split, "complexity": complexity}
    figure = figures_of(replace(analysis, tables=tables), "tail")["tail"]
    assert figure.axes[0].get_ylim()[0] < 1e-10
    assert "subset simulation" in words_in(figure) and "δ = 0.3, 10⁻⁹" in words_in(figure)


def test_too_many_panels_are_capped_in_so_many_words(study, figures_of):
    noises = ",".join(f"{step / 100}" for step in range(17))
    results = study(
        f"kernel=linear distribution.halfspace.noise=[{noises}] d=2 eps=0.2 delta=0.3",
        *("trials=2", "n.values=[8,9]"),
    )
    figure = figures_of(analysed(results), "tail")["tail"]
    assert len(figure.axes) == 16
    assert "Only 16 of 17 panels" in words_in(figure)


def test_the_published_values_stand_beside_ours(study, figures_of):
    results = study(
        "distribution=orange kernel=poly kernel.poly.degree=2 learner.svm.C=[0.1,1] d=4",
        *("eps=0.1", "delta=0.3", "trials=2", "n.values=[100]", "best_risk=0.029"),
    )
    (axes,) = figures_of(analysed(results))["published"].axes
    assert [risk for _, risk in points(axes, lambda line: line.get_marker() == "_")] == [0.078]
    ours = results.trials.groupby("trial")["risk"].min().mean()
    assert points(axes, lambda line: line.get_marker() in MARKERS)[0][1] == pytest.approx(ours)


def test_a_run_in_which_every_fit_failed_is_drawn(study):
    results = study(
        "learner=knn learner.knn.n_neighbors=500 d=2 eps=0.2 delta=0.3",
        *("trials=3", "n.values=[32,64]", "best_risk=0"),
    )
    assert results.trials["risk"].isna().all()
    write_outputs(analysed(results), figures=True)
    assert "6 of 6 fits failed" in (results.directory / "report.html").read_text(encoding="utf-8")


def test_a_run_without_rows_is_drawn_and_marked_unfinished(copied_run, figures_of, no_figures):
    shutil.rmtree(copied_run / "trials")
    path = copied_run / "manifest.json"
    manifest = json.loads(path.read_text(encoding="utf-8")) | {"state": "running", "scopes": {}}
    path.write_text(json.dumps(manifest), encoding="utf-8")
    analysis = analyse_run(read_run(copied_run))
    figures = figures_of(analysis)
    assert figures.keys() >= MAIN
    assert all(UNFINISHED in words_in(figure) for figure in figures.values())
    write_outputs(analysis, figures=True)
    assert "Unfinished run" in (copied_run / "report.html").read_text(encoding="utf-8")
    assert "unfinished run" in (copied_run / "complexity.tex").read_text(encoding="utf-8")


def test_every_status_has_its_mark(every_status):
    content = Content.of(every_status).where({"delta": [0.3]})
    figure = paint(available(content)["n_vs_d"], content).figure
    (axes,) = figure.axes
    for arrow, limits in ((ARROW_UP, [1201, 4097]), (ARROW_DOWN, [4, 7])):
        marks = points(axes, lambda line, arrow=arrow: line.get_marker() is arrow["marker"])
        assert sorted(n for _, n in marks) == limits
    assert "no N is enough" in words_in(figure) and "no estimate" in words_in(figure)


def test_ticks_are_round_and_plainly_written():
    assert round_ticks(8, 120) == [10, 15, 20, 30, 50, 70, 100]
    assert ticks_for([1 / eps for eps in (0.2, 0.14, 0.1, 0.07, 0.05)], 6) == [5, 7, 10, 15, 20]
    assert ticks_for([2, 8, 32, 128]) == [2, 8, 32, 128]
    assert ticks_for([2, 8, 32, 64, 128, 256, 512, 2048, 131072, 1e6]) == [10**k for k in range(7)]
    assert round_ticks(1e-10, 1) == [1e-10, 1e-8, 1e-6, 1e-4, 1e-2, 1]
    assert [number(x) for x in (0, 0.05, 2000, 1e-9, 3e5)] == [
        "0",
        "0.05",
        "2,000",
        "10⁻⁹",
        "3·10⁵",
    ]
