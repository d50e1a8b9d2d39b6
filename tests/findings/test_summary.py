"""The summary gives one plain answer, at one setting, with what it rests on."""

import re

import pandas as pd
import pytest

from ksvm_exp.analysis.finding import Kind
from ksvm_exp.report import terminal
from ksvm_exp.report.latex import complexity_latex
from ksvm_exp.report.plot import plot


@pytest.fixture(scope="module")
def ragged(cell, report):
    """N is level on one distribution and linear on the other. Large d have fewer settings."""
    svm = {"svm": True, "radius": 1.0}
    margin = {"distribution": "margin", "distribution.margin.margin": 0.2}
    halfspace = {"distribution": "halfspace"}
    return report(
        *(cell(3, margin | {"d": d}, **svm) for d in (4, 8, 16)),
        *(cell(3, margin | {"d": d}, eps=[0.1], **svm) for d in (2000, 50000, 10**6)),
        *(cell(d, halfspace | {"d": d}, **svm) for d in (4, 8, 16)),
        cell(32, halfspace | {"d": 32}, eps=[0.1], delta=[0.2], **svm),
        eps=(0.1, 0.05),
        delta=(0.3, 0.2),
    )


def test_a_ragged_grid_is_summarised_at_the_setting_that_reaches_furthest(ragged, capsys):
    terminal.show_report(ragged.data)
    lines = capsys.readouterr().out.splitlines()
    summary = " ".join(" ".join(lines).split("warning:")[0].split())
    assert len([line for line in lines if not line.startswith(("warning", " " * 9))]) <= 36
    assert max(map(len, lines)) <= 100
    assert set(re.findall(r"ε=([\d.]+), δ=([\d.]+)", summary)) == {("0.1", "0.2")}
    assert "margin=0.2" in summary and "other settings" in summary
    for row in ragged.tables["complexity"].query("eps == 0.1 and delta == 0.2").itertuples():
        assert f"{row.n_star:.0f} [{row.n_low:.0f}, {row.n_high:.0f}]" in summary


def test_a_level_n_gets_one_answer(ragged):
    verdicts = ragged.tables["verdicts"].query("headline and claim == 'flat_in_d'")
    verdicts = verdicts.set_index("distribution")
    assert verdicts["verdict"].to_dict() == {"margin": "holds", "halfspace": "fails"}
    assert verdicts["range"].to_dict() == {"margin": "d=2000..1000000", "halfspace": "d=8..32"}
    said = ragged.text(Kind.INDEPENDENCE_OF_D)
    assert "still grows on halfspace, though it levels off on margin" in said


def test_its_figure_holds_every_cell(ragged):
    figure = plot(ragged.data, "n_vs_d", None, {})
    (axes,) = figure.axes
    drawn = {line.get_marker(): list(line.get_xdata()) for line in axes.lines}
    assert (drawn["o"], drawn["s"]) == ([4, 8, 16, 2000, 50000, 10**6], [4, 8, 16, 32])
    texts = " ".join(text.get_text() for text in figure.findobj(lambda a: hasattr(a, "get_text")))
    assert "N is independent of d" in texts and "d = 2,000 to 10⁶" in texts
    (fit,) = (line for line in axes.lines if line.get_alpha() and line.get_xdata()[0] == 8)
    assert fit.get_ydata()[[0, -1]] == pytest.approx([129, 515], rel=0.05)  # d·ln(1/δ)/ε


def test_what_was_not_measured_is_said_to_be_so(ragged):
    latex = complexity_latex(ragged.data)
    assert latex.count("margin, d=1000000") == 2 and latex.count("halfspace, d=32") == 1
    assert re.search(r"halfspace, d=32 & \d+ \[.*\] & not measured", latex)
    assert terminal.summary_table(ragged.data)[1].loc["d=32", "margin"] == "not measured"


def test_a_sparse_grid_that_is_too_wide_has_a_line_for_each_cell(cell, report):
    cells = [cell(3, {"d": d, "learner.svm.C": d}) for d in range(2, 10)]
    _, table = terminal.summary_table(report(*cells).data)
    assert table.index.tolist() == [f"C={d}, d={d}" for d in range(2, 10)]


def test_a_table_prints_a_users_text_whole_and_as_it_is(capsys):
    name = "[bold]" + "long " * 30 + ":smile:"
    terminal.print_table(pd.DataFrame({"[red]N": ["5 [4, 6]"]}, index=[name]))
    head, row = capsys.readouterr().out.splitlines()
    assert head.split() == ["[red]N"] and name in row and "5 [4, 6]" in row


def test_a_value_that_follows_d_makes_one_line_named_as_typed(study):
    results = study(
        "kernel.rbf.sigma=[1,'${d}'] d=[2,3] eps=0.2 delta=0.3 trials=12 n.values=[4,64]"
    )
    legends = results.plot("n_vs_d").legends
    labels = {text.get_text() for legend in legends for text in legend.get_texts()}
    assert {label for label in labels if "sigma" in label} == {"sigma=1", "sigma=${d}"}
    for picked, lines in (("${d}", 2), (3, 1)):
        (axes,) = results.plot("learning_curves", sigma=picked).axes
        assert sum(line.get_markersize() == 3 for line in axes.lines) == lines


def test_squared_loss_has_its_own_axis_and_its_exact_law_beside_it(study, found):
    results = study(
        "distribution=gaussian_linear distribution.gaussian_linear.signal=3 learner=least_squares",
        *["d=12", "eps=[4,2]", "delta=0.3", "trials=30", "n.values=[3,6,12,24,48]"],
    )
    (axes,) = results.plot("learning_curves").axes
    assert "squared error" in axes.get_ylabel()
    assert axes.get_ylim()[1] > results.curve["risk_q50"].max() > 1
    assert found(results, "curve_rises")[0]["peak"]["n"] == 12
    (law,) = (line for line in axes.lines if line.get_linestyle() == "-.")
    n, risk = law.get_xydata()[-1]
    assert risk == pytest.approx(1 + 12 / (n - 13))  # noise²·(1 + d/(N − d − 1))
