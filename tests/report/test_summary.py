"""The summary gives one plain answer, at one setting, with what it rests on."""

import re

import pytest

from ksvm_exp import run
from ksvm_exp.report import terminal
from ksvm_exp.report.content import Content
from ksvm_exp.report.latex import complexity_latex

HARD_LINE = "kernel=linear learner.svm.C=inf"


@pytest.fixture(scope="module")
def ragged(tmp_path_factory):
    """A line on the sphere needs N ∝ d. With a margin of 0.2, N has a bound that is free of d."""
    words = (
        f"{HARD_LINE} distribution=[margin,halfspace] distribution.margin.margin=0.2 d=[4,8,16] "
        "eps=[0.1,0.05] delta=[0.3,0.2] trials=60 n_jobs=1 figures=false"
    )
    further = (
        "also=[{distribution:margin,d:[2000,50000,1000000],eps:0.1,n:{max:64}},"
        "{distribution:halfspace,d:32,eps:0.1,delta:0.2}]"
    )
    return run(*words.split(), further, f"out={tmp_path_factory.mktemp('ragged')}")


def test_a_ragged_grid_is_summarised_at_the_setting_that_reaches_furthest(ragged, capsys):
    terminal.show_results(ragged._analysis)
    lines = capsys.readouterr().out.splitlines()
    summary = " ".join(" ".join(lines).split("warning:")[0].split())
    assert len([line for line in lines if not line.startswith(("warning", " " * 9))]) <= 26
    assert max(map(len, lines)) <= 100
    assert set(re.findall(r"ε=([\d.]+), δ=([\d.]+)", summary)) == {("0.1", "0.2")}
    assert "C=inf" in summary and "margin=0.2" in summary and "other settings" in summary
    for row in ragged.complexity.query("eps == 0.1 and delta == 0.2 and n_low > 0").itertuples():
        assert f"{row.n_star:.0f} [{row.n_low:.0f}, {row.n_high:.0f}]" in summary


def test_a_level_or_falling_n_gets_one_answer(ragged):
    verdicts = ragged.verdicts.query("headline and claim == 'flat_in_d'").set_index("distribution")
    assert verdicts["verdict"].to_dict() == {"margin": "holds", "halfspace": "fails"}
    assert verdicts["range"].to_dict() == {"margin": "d=2000..1000000", "halfspace": "d=8..32"}
    assert verdicts["points"].tolist() == [3, 3]
    assert "still grows on halfspace, though it levels off on margin" in " ".join(ragged.findings)


def test_its_figure_and_table_hold_every_cell(ragged):
    figure = ragged.plot("n_vs_d")
    (axes,) = figure.axes
    drawn = {line.get_marker(): line.get_xdata().tolist() for line in axes.lines}
    assert (drawn["o"], drawn["s"]) == ([4, 8, 16, 2000, 50000, 10**6], [4, 8, 16, 32])
    texts = [text.get_text() for text in figure.texts]
    assert "margin: N is independent of d" in texts and any(
        "for d = 2,000 to 10⁶" in text for text in texts
    )
    (fit,) = (line for line in axes.lines if line.get_alpha() and line.get_xdata()[0] == 8)
    n = ragged.complexity.query("distribution == 'halfspace' and eps == 0.1 and delta == 0.2")
    assert fit.get_ydata()[[0, -1]] == pytest.approx(n["n_star"].iloc[[1, -1]], rel=0.15)
    latex = complexity_latex(Content.of(ragged._analysis))
    assert latex.count("margin, d=1000000") == 2 and latex.count("halfspace, d=32") == 1


def test_two_points_carry_no_verdict(study):
    results = study(f"{HARD_LINE} d=[4,32] eps=0.1 delta=0.3 trials=30")
    assert results.verdicts["low"].min() > 0.5  # the slope itself is clear
    assert results.verdicts[["verdict", "points"]].drop_duplicates().values.tolist() == [
        ["undecided", 2]
    ]
    said = " ".join(results.findings)
    assert "independent" not in said and "three values" in said


def test_a_sweep_of_parameters_names_the_best_setting(study):
    words = "kernel=linear learner.svm.C=[0.01,0.1,100] d=4 eps=0.1 delta=0.3 trials=20 n.max=512"
    results = study(words)
    best = results.complexity.set_index("learner.svm.C")["n_star"][100]
    assert f"the best of 3 settings is C=100, with N = {best:.0f} [" in results.findings[0]
    assert "times" not in " ".join(results.findings)


def test_two_learners_get_the_range_of_their_ratios(study):
    words = "kernel=[poly,linear] kernel.poly.degree=5 d=[6,8] eps=[0.2,0.1] delta=0.3 trials=20"
    results = study(words)
    inverse = 1 / results.ratios["ratio"]
    assert "linear needs fewer samples than poly in all 4 comparisons" in results.findings[0]
    assert f"from {inverse.min():.2f} to {inverse.max():.2f} times" in results.findings[0]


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


def test_squared_loss_has_its_own_axis_and_its_exact_law_beside_it(study):
    results = study(
        "distribution=gaussian_linear distribution.gaussian_linear.signal=3 learner=least_squares",
        *["d=12", "eps=[4,2]", "delta=0.3", "trials=30", "n.values=[3,6,12,24,48]"],
    )
    (axes,) = results.plot("learning_curves").axes
    assert "squared error" in axes.get_ylabel()
    assert axes.get_ylim()[1] > results.curve["risk_q50"].max() > 1
    assert results.findings[0].startswith("More samples can hurt")
    (law,) = (line for line in axes.lines if line.get_linestyle() == "-.")
    n, risk = law.get_xydata()[-1]
    assert risk == pytest.approx(1 + 12 / (n - 13))  # noise²·(1 + d/(N − d − 1))
