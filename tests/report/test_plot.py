"""`results.plot`, and the view in a notebook."""

import io
import subprocess
import sys

import matplotlib
import pytest
from matplotlib.figure import Figure

from ksvm_exp import InputError
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures import available
from ksvm_exp.study.results import results_of


@pytest.fixture(scope="module")
def results(analysis):
    return results_of(analysis)


def dots(axes):
    lines = (line for line in axes.lines if line.get_gid() == "measured")
    return sorted(y for line in lines for y in line.get_ydata() if y == y)


def legend_of(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_every_figure_of_the_run_is_served_and_no_setting_changes(results, analysis):
    before = dict(matplotlib.rcParams.copy())
    names = available(ReportData.of(analysis))
    assert {"n_vs_d", "tail", "bracket_vs_d", "definition"} <= set(names)
    for name in names:
        axes = Figure().subplots()
        assert results.plot(name, axes) is axes.figure and axes.lines
    assert isinstance(results.plot("tail"), Figure)
    assert dict(matplotlib.rcParams.copy()) == before


def test_a_selection_shows_those_rows(results):
    (axes,) = results.plot("n_vs_d", eps=0.1, delta=0.2, d=[2, 4], C=float("inf")).axes
    rows = results.complexity.query("eps == 0.1 and delta == 0.2 and d < 16")
    assert dots(axes) == sorted(rows["n_star"].dropna()) != []
    assert len(results.plot("tail", eps=[0.2, 0.1]).axes) == 2


def test_one_axes_of_the_users_takes_all_the_panels(results):
    figure = Figure(figsize=(5, 3))
    left, right = figure.subplots(1, 2)
    place = left.get_position().bounds
    assert results.plot("n_vs_eps", left, delta=[0.3, 0.2]) is figure
    assert dots(left) == sorted(results.complexity["n_star"].dropna())
    assert {"d = 2", "d = 4", "halfspace, δ=0.3", "halfspace, δ=0.2"} <= set(legend_of(left))
    assert left.get_xlabel() == "1/ε" and left.get_position().bounds == place
    assert figure.axes == [left, right] and not right.lines and not figure.texts


def test_what_the_user_drew_stays_in_view_and_in_the_legend(results):
    axes = Figure().subplots()
    axes.plot([1, 100], [3, 5000], label="my bound")
    results.plot("n_vs_d", axes)
    assert axes.get_xlim()[1] >= 100 and axes.get_ylim()[1] >= 5000
    first = legend_of(axes)
    axes.legend(loc="upper left")
    assert "my bound" in first and len(first) > 2 and legend_of(axes) == first


def test_a_sequence_of_axes_takes_a_panel_each(results):
    figure = Figure()
    grid = figure.subfigures(2)[0].subplots(1, 2)
    assert results.plot("n_vs_eps", grid, delta=[0.3, 0.2]) is figure
    for axes, delta in zip(grid, (0.3, 0.2), strict=True):
        assert dots(axes) == sorted(
            results.complexity.query(f"delta == {delta}")["n_star"].dropna()
        )


def test_it_saves_for_a_paper(results):
    pdf = io.BytesIO()
    results.plot("n_vs_d").savefig(pdf, format="pdf", bbox_inches="tight")
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()


def test_it_shows_in_a_notebook_without_pyplot(results):
    program = (
        "import sys, ksvm_exp; figure = ksvm_exp.load(sys.argv[1]).plot('n_vs_d');"
        "assert figure._repr_png_().startswith(b'\\x89PNG');"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, results.directory], check=True, timeout=120)


@pytest.mark.parametrize(
    ("name", "keys", "advice"),
    [
        ("n_vs_dd", {}, "Did you mean n_vs_d?"),
        ("ratios", {}, "It has: n_vs_d"),
        ("tail", {"esp": 0.1}, "Did you mean eps?"),
        ("tail", {"eps": 0.11}, "The nearest is 0.1. load(directory, eps=0.11)"),
        ("tail", {"d": [2, 15]}, "The nearest is 16"),
        ("tail", {"distribution": "halfspce"}, "Did you mean halfspace?"),
        ("tail", {"noise": 0.1}, "The nearest is 0"),
        ("tail", {"ax": "left"}, "ax must be a Matplotlib Axes"),
    ],
)
def test_what_is_unknown_suggests_the_nearest(name, keys, advice, results):
    with pytest.raises(InputError) as error:
        results.plot(name, **keys)
    assert advice in str(error.value)


def test_the_view_in_a_notebook_is_short_and_has_the_answer(results):
    view = results._repr_html_()
    assert len(view) < 5000 and "C=inf" in view and "n_vs_d" in view
    assert "N(ε, δ) at δ=" in view and view.count("<tr>") == 4
